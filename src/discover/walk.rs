//! Walks one tree of folders, or one archive, and collects its captures and the archives that it meets.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::archive::has_archive_name;
use super::folders::{Folders, Target};
use super::runs::Runs;
use super::traces::Traces;
use super::{Capture, CaptureFiles, Discovery, Find, Shard};
use crate::model::InputFile;

/// A download that the walk needed is kept for the conversion up to this size.
const KEPT_COPY_BYTES: u64 = 1 << 16;

/// An input, or the part of one that lies in an archive.
#[derive(Debug)]
pub struct Request {
    /// The input's position.
    pub input: usize,
    pub path: PathBuf,
    /// The folder from which names start, if not `path`.
    pub root: Option<PathBuf>,
    /// The name of the one capture that is wanted, if an earlier search listed it.
    pub name: Option<String>,
}

/// An archive with all that is wanted from it, so that it is unpacked once.
#[derive(Debug)]
pub struct Packed {
    pub file: InputFile,
    pub requests: Vec<Request>,
}

#[derive(Default)]
pub struct Walk {
    folders: Folders,
    traces: Traces,
    runs: Runs,
    seen: FxHashSet<(PathBuf, Option<usize>)>,
    found: Discovery,
    archives: Vec<Packed>,
    archive_places: FxHashMap<PathBuf, usize>,
}

impl Walk {
    pub fn of_archive(archive: &Path, files: Vec<InputFile>) -> Self {
        Self {
            folders: Folders::of_archive(archive, files),
            ..Self::default()
        }
    }

    pub fn finish(self) -> (Discovery, Vec<Packed>) {
        (self.found, self.archives)
    }

    /// Says whether there was anything to report, in any shard: a capture or a failure.
    pub fn search(&mut self, request: &Request, shard: Shard) -> bool {
        let (earlier_failures, mut archives) = (self.found.failures.len(), Vec::new());
        let searched = self.folders.resolve(&request.path).and_then(|target| {
            let (path, finds) = match target {
                Target::Folder(folder) => (folder.clone(), self.descend(folder, &mut archives)),
                Target::File(file) => (file.clone(), self.around(&file)),
                Target::Packed(file, path) => {
                    archives.push((file, path.clone()));
                    (path, Vec::new())
                }
            };
            let mut captures = Vec::new();
            for find in finds {
                captures.push(find.map(|files| self.capture(files, request, &path)));
            }
            self.folders.check(&path).map(|()| (path, captures))
        });
        let Ok((path, mut captures)) = searched.map_err(|error| self.found.failures.push(error))
        else {
            return true;
        };
        if request.name.is_some() {
            captures.retain(|find| find.as_ref().is_ok_and(|capture| capture.path() == path));
            archives.retain(|(_, wanted)| *wanted == path);
        }

        let has_captures = captures.iter().any(Result::is_ok);
        let is_part_of_more = has_captures
            || !archives.is_empty()
            || request.root.as_ref().is_some_and(|root| *root != path);
        for find in captures {
            match find {
                Ok(capture) => {
                    let is_wanted = self.seen.insert(capture.files.key())
                        && shard.has(&capture.name, capture.files.size());
                    self.found.captures.extend(is_wanted.then_some(capture));
                }
                Err(explanation) if is_part_of_more => self.found.passed_over.push(explanation),
                Err(explanation) => self.found.failures.push(explanation),
            }
        }
        let mut has_other_shards = false;
        for (file, wanted) in archives {
            if shard.has(&name_of(&file.path, &path), file.size) {
                self.defer(
                    file,
                    Request {
                        path: wanted,
                        root: Some(path.clone()),
                        name: request.name.clone(),
                        ..*request
                    },
                );
            } else {
                has_other_shards = true;
            }
        }
        has_captures || has_other_shards || self.found.failures.len() > earlier_failures
    }

    fn capture(&mut self, files: CaptureFiles, request: &Request, path: &Path) -> Capture {
        let name = request
            .name
            .clone()
            .unwrap_or_else(|| name_of(files.path(), request.root.as_deref().unwrap_or(path)));
        let link = files
            .trace()
            .map(|trace| self.runs.link(trace, &mut self.folders));
        Capture { name, files, link }
    }

    fn defer(&mut self, file: InputFile, request: Request) {
        let place = *self
            .archive_places
            .entry(file.path.clone())
            .or_insert(self.archives.len());
        match self.archives.get_mut(place) {
            Some(packed) => packed.requests.push(request),
            None => self.archives.push(Packed {
                file,
                requests: vec![request],
            }),
        }
    }

    fn descend(&mut self, root: PathBuf, archives: &mut Vec<(InputFile, PathBuf)>) -> Vec<Find> {
        let (mut pending, mut visited, mut finds) = (vec![root], FxHashSet::default(), Vec::new());
        while let Some(folder) = pending.pop() {
            // Ends loops of links.
            if !visited.insert(self.folders.identity(&folder)) {
                continue;
            }
            match self.folders.list(&folder) {
                Ok(listing) => {
                    let is_dataset = listing
                        .folders
                        .iter()
                        .any(|child| child.ends_with("_wavelake"));
                    let is_table = |child: &Path| is_dataset && is_part_of_a_dataset(child);
                    pending.extend(
                        listing
                            .folders
                            .iter()
                            .rev()
                            .filter(|child| !is_table(child))
                            .cloned(),
                    );
                    finds.extend(self.with_files_in(&folder));
                    finds.extend(self.runs.with_files_in(&folder, &mut self.folders));
                    let packed = listing
                        .files
                        .iter()
                        .filter(|file| !self.folders.is_archive && has_archive_name(&file.path));
                    archives.extend(packed.map(|file| (file.clone(), file.path.clone())));
                    listing
                        .files
                        .iter()
                        .filter(|file| file.size > KEPT_COPY_BYTES)
                        .for_each(InputFile::release);
                }
                Err(error) => self.found.failures.push(error),
            }
        }
        finds
    }

    /// The captures that `file` is part of.
    fn around(&mut self, file: &Path) -> Vec<Find> {
        let mut finds = self.with_files_in(file.parent().unwrap_or(file));
        finds.retain(|find| {
            find.as_ref().map_or(true, |files| {
                files.trace().is_some_and(|trace| trace.contains(file))
            })
        });
        let of_run = self
            .runs
            .with_file(file, finds.iter().any(Result::is_ok), &mut self.folders);
        if of_run.is_empty() { finds } else { of_run }
    }

    fn with_files_in(&mut self, folder: &Path) -> Vec<Find> {
        let traces = self.traces.with_files_in(folder, &mut self.folders);
        traces
            .into_iter()
            .map(|trace| trace.map(CaptureFiles::Trace))
            .collect()
    }
}

fn is_part_of_a_dataset(folder: &Path) -> bool {
    folder.ends_with("_wavelake")
        || crate::schema::Table::ALL
            .iter()
            .any(|table| folder.ends_with(table.name()))
}

fn name_of(capture: &Path, input: &Path) -> String {
    let below_input = capture
        .starts_with(input)
        .then(|| capture.strip_prefix(input.parent()?).ok())
        .flatten();
    let name = below_input
        .or_else(|| capture.file_name().map(Path::new))
        .unwrap_or(capture);
    name.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
