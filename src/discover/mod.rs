//! Walks inputs and groups their files into captures.

mod folders;
mod runs;
mod traces;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::folders::{Folders, Target};
use self::runs::Runs;
pub use self::traces::TraceFiles;
use self::traces::Traces;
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
        (self.path().to_owned(), if let Self::Run(origin) = self { origin.run.process } else { None })
    }

    pub(crate) fn trace(&self) -> Option<&TraceFiles> {
        if let Self::Trace(trace) = self { Some(trace) } else { None }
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

/// Finds the captures in files and folders. A file stands for the capture that it is part of.
pub fn discover(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Discovery {
    let mut walk = Walk::default();
    for input in inputs {
        walk.input(input.as_ref());
    }
    walk.found
}

#[derive(Default)]
struct Walk {
    folders: Folders,
    traces: Traces,
    runs: Runs,
    seen: FxHashSet<(PathBuf, Option<usize>)>,
    found: Discovery,
}

/// A capture, or the explanation of a look-alike.
type Find = Result<CaptureFiles, Error>;

impl Walk {
    fn input(&mut self, input: &Path) {
        let earlier_failures = self.found.failures.len();
        let (root, finds) = match self.folders.resolve(input) {
            Ok(Target::Folder(folder)) => (folder.clone(), self.descend(folder)),
            Ok(Target::File(file)) => (file.clone(), self.around(&file)),
            Err(error) => return self.found.failures.push(error),
        };
        let has_captures = finds.iter().any(Result::is_ok);
        for find in finds {
            match find {
                Ok(files) if self.seen.insert(files.key()) => {
                    let link = files.trace().map(|trace| self.runs.link(trace, &mut self.folders));
                    self.found.captures.push(Capture { name: name_of(files.path(), &root), files, link });
                }
                Ok(_) => {}
                Err(explanation) if has_captures => self.found.passed_over.push(explanation),
                Err(explanation) => self.found.failures.push(explanation),
            }
        }
        if !has_captures && self.found.failures.len() == earlier_failures {
            let reason = "no capture found. Give profiler output, such as the folder that `rocprofv3 --att -d` wrote";
            self.found.failures.push(Error::input(input.display(), reason));
        }
    }

    fn descend(&mut self, root: PathBuf) -> Vec<Find> {
        let (mut pending, mut visited, mut finds) = (vec![root], FxHashSet::default(), Vec::new());
        while let Some(folder) = pending.pop() {
            // Ends loops of links.
            if !visited.insert(self.folders.identity(&folder)) {
                continue;
            }
            match self.folders.list(&folder) {
                Ok(listing) => {
                    let is_dataset = listing.folders.iter().any(|child| child.ends_with("_wavelake"));
                    let is_table = |child: &Path| is_dataset && is_part_of_a_dataset(child);
                    pending.extend(listing.folders.iter().rev().filter(|child| !is_table(child)).cloned());
                    finds.extend(self.with_files_in(&folder));
                    finds.extend(self.runs.with_files_in(&folder, &mut self.folders));
                }
                Err(error) => self.found.failures.push(error),
            }
        }
        finds
    }

    /// The captures that `file` is part of.
    fn around(&mut self, file: &Path) -> Vec<Find> {
        let mut finds = self.with_files_in(file.parent().unwrap_or(file));
        finds
            .retain(|find| find.as_ref().map_or(true, |files| files.trace().is_some_and(|trace| trace.contains(file))));
        let of_run = self.runs.with_file(file, finds.iter().any(Result::is_ok), &mut self.folders);
        if of_run.is_empty() { finds } else { of_run }
    }

    fn with_files_in(&mut self, folder: &Path) -> Vec<Find> {
        let traces = self.traces.with_files_in(folder, &mut self.folders);
        traces.into_iter().map(|trace| trace.map(CaptureFiles::Trace)).collect()
    }
}

fn is_part_of_a_dataset(folder: &Path) -> bool {
    folder.ends_with("_wavelake") || crate::schema::Table::ALL.iter().any(|table| folder.ends_with(table.name()))
}

fn name_of(capture: &Path, input: &Path) -> String {
    let below_input = capture.starts_with(input).then(|| capture.strip_prefix(input.parent()?).ok()).flatten();
    let name = below_input.or_else(|| capture.file_name().map(Path::new)).unwrap_or(capture);
    name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
