//! Walks inputs and groups their files into captures.

mod archive;
mod folders;
#[cfg(feature = "cloud")]
mod remote;
mod runs;
mod search;
mod traces;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::folders::fetch_all;
pub use self::search::{Input, Search, Shard};
pub use self::traces::TraceFiles;
use crate::Error;
use crate::import::run::{Link, Origin};
use crate::model::InputFile;

/// One traced dispatch, one `.rgp` file, or one profiled process's files.
#[derive(Clone, Debug)]
pub struct Capture {
    name: String,
    pub(crate) files: CaptureFiles,
    /// For a thread trace: the way to its run.
    pub(crate) link: Option<Link>,
}

#[derive(Clone, Debug)]
pub enum CaptureFiles {
    Trace(TraceFiles),
    Run(Arc<Origin>),
    Rgp(InputFile),
}

impl CaptureFiles {
    fn path(&self) -> &Path {
        match self {
            Self::Trace(trace) => trace.path(),
            Self::Run(origin) => &origin.run.main().1.path,
            Self::Rgp(file) => &file.path,
        }
    }

    /// A merged file holds several processes.
    fn key(&self) -> (PathBuf, Option<usize>) {
        (
            self.path().to_owned(),
            if let Self::Run(origin) = self {
                origin.run.process
            } else {
                None
            },
        )
    }

    /// Of the files that are this capture's alone.
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Trace(trace) => {
                let engines = trace
                    .raw
                    .iter()
                    .flat_map(|raw| &raw.engines)
                    .map(|(_, file)| file);
                trace
                    .ui
                    .iter()
                    .flat_map(|ui| ui.files())
                    .chain(engines)
                    .map(|file| file.size)
                    .sum()
            }
            Self::Run(origin) => origin.run.files_read().map(|(_, file)| file.size).sum(),
            Self::Rgp(file) => file.size,
        }
    }

    pub(crate) fn trace(&self) -> Option<&TraceFiles> {
        if let Self::Trace(trace) = self {
            Some(trace)
        } else {
            None
        }
    }
}

impl Capture {
    /// The capture's path from the last component of its input on.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its folder or main file. Given as an input, it finds this capture again.
    pub fn path(&self) -> &Path {
        self.files.path()
    }

    /// The stored size of its files in bytes, without those that it shares with other captures.
    pub fn input_bytes(&self) -> u64 {
        self.files.size()
    }
}

/// What [`discover`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Discovery {
    /// In a fixed order, each once.
    pub captures: Vec<Capture>,
    /// Inputs that could not be read or held no capture.
    pub failures: Vec<Error>,
    /// What was met on the way that looks like a capture but is none, and why.
    pub passed_over: Vec<Error>,
}

/// Finds the captures in files, folders, archives and object stores. A file stands for the capture that it is part of.
///
/// An archive stays unpacked in a temporary folder until its captures are dropped, so give a few at a time.
pub fn discover(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Discovery {
    let mut all = Discovery::default();
    for found in Search::new(
        inputs.into_iter().map(|input| Input::new(input.as_ref())),
        Shard::WHOLE,
    ) {
        all.captures.extend(found.captures);
        all.failures.extend(found.failures);
        all.passed_over.extend(found.passed_over);
    }
    all
}

/// A capture, or the explanation of a look-alike.
type Find = Result<CaptureFiles, Error>;
