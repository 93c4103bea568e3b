//! What a search finds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::traces::TraceFiles;
use crate::Error;
use crate::import::run::{RunLink, SharedRun};
use crate::import::standalone::StandaloneFile;

/// One traced dispatch, one `.rgp` file, or one profiled process's files.
#[derive(Clone, Debug)]
pub struct Capture {
    pub(super) name: String,
    pub(super) labels: BTreeMap<String, String>,
    pub(crate) files: CaptureFiles,
    /// For a thread trace: the runs that it may come from.
    pub(crate) link: Option<RunLink>,
}

impl Capture {
    /// The capture's path from the last component of its input on.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The labels that its [`Input`](crate::Input) gave it.
    pub fn labels(&self) -> &BTreeMap<String, String> {
        &self.labels
    }

    /// Its folder or main file. Given as an input, it finds this capture again.
    pub fn path(&self) -> &Path {
        self.files.path()
    }

    /// The stored size of its files in bytes, without those that it shares with other captures.
    pub fn input_bytes(&self) -> u64 {
        match &self.files {
            CaptureFiles::Trace(trace) => trace.own_files().map(|file| file.size).sum(),
            CaptureFiles::Run(shared) => shared
                .run
                .preferred()
                .files
                .iter()
                .map(|file| file.size)
                .sum(),
            CaptureFiles::Standalone(standalone) => standalone.file.size,
        }
    }

    /// The size that chooses its shard. It does not grow when a release reads more of its files.
    pub(super) fn size_for_shard(&self) -> u64 {
        let CaptureFiles::Run(shared) = &self.files else {
            return self.input_bytes();
        };
        let files = shared.run.preferred().files.fingerprinted();
        files.iter().map(|file| file.size).sum()
    }

    /// What tells it from the other captures of a search: its path, and its position in a file
    /// that holds several processes.
    pub(super) fn key(&self) -> (PathBuf, usize) {
        let process = match &self.files {
            CaptureFiles::Run(shared) => shared.run.process(),
            CaptureFiles::Trace(_) | CaptureFiles::Standalone(_) => 0,
        };
        (self.path().to_owned(), process)
    }

    /// If it is one file of a run: the key of that run's first capture.
    pub(super) fn key_of_whole(&self) -> Option<(PathBuf, usize)> {
        match &self.files {
            CaptureFiles::Run(shared) => Some((shared.run.part_of.clone()?, 0)),
            CaptureFiles::Trace(_) | CaptureFiles::Standalone(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum CaptureFiles {
    Trace(TraceFiles),
    Run(Arc<SharedRun>),
    Standalone(StandaloneFile),
}

impl CaptureFiles {
    pub(super) fn path(&self) -> &Path {
        match self {
            Self::Trace(trace) => trace.path(),
            Self::Run(shared) => shared.run.path(),
            Self::Standalone(standalone) => &standalone.file.path,
        }
    }

    pub(crate) fn trace(&self) -> Option<&TraceFiles> {
        match self {
            Self::Trace(trace) => Some(trace),
            Self::Run(_) | Self::Standalone(_) => None,
        }
    }
}

/// What [`discover`](crate::discover()) found.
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

/// Something in a folder that the user should hear of.
pub enum Find {
    Capture(CaptureFiles),
    /// It looks like a capture but is none. The error says what it is.
    LookAlike(Error),
}

impl Find {
    pub(super) fn is_capture_at(&self, path: &Path) -> bool {
        matches!(self, Self::Capture(files) if files.path() == path)
    }
}
