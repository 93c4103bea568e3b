//! Walks one tree of folders, or one archive, and collects its captures and the archives in it.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::archive::{explain_unsupported, has_archive_name};
use super::capture::{Capture, CaptureFiles, Discovery, Find};
use super::folders::{Folders, ResolvedInput};
use super::listing::FolderListing;
use super::runs::Runs;
use super::shard::Shard;
use super::standalone;
use super::traces::Traces;
use crate::model::InputFile;
use crate::schema::Table;
use crate::{Error, Result};

/// A download that the walk needed is kept for the conversion up to this size.
const KEPT_COPY_BYTES: u64 = 1 << 16;

/// Every dataset has this folder beside those of its tables.
const DATASET_FOLDER: &str = "_wavelake";

/// An input, or the part of one that lies in an archive.
#[derive(Debug)]
pub struct SearchRequest {
    /// The input's position.
    pub input: usize,
    pub path: PathBuf,
    /// The folder from which names start, if not `path`.
    pub root: Option<PathBuf>,
    /// The name of the one capture that is wanted, if an earlier search listed it.
    pub name: Option<String>,
    pub labels: BTreeMap<String, String>,
}

/// An archive with all that is wanted from it, so that it is unpacked once.
#[derive(Debug)]
pub struct PendingArchive {
    pub file: InputFile,
    pub requests: Vec<SearchRequest>,
}

/// What one request found, in all shards.
#[derive(Default)]
struct Findings {
    /// The request's path, resolved.
    path: PathBuf,
    captures: Vec<Capture>,
    look_alikes: Vec<Error>,
    /// Each archive, and the path that is wanted in it.
    archives: Vec<(InputFile, PathBuf)>,
}

#[derive(Default)]
pub struct Walk {
    folders: Folders,
    traces: Traces,
    runs: Runs,
    /// The keys of the captures met so far, in all shards, with their labels.
    seen: FxHashMap<(PathBuf, usize), BTreeMap<String, String>>,
    found: Discovery,
    archives: Vec<PendingArchive>,
    /// Positions in `archives`, by path.
    archive_positions: FxHashMap<PathBuf, usize>,
    /// The datasets that it came by. They hold no profiler output.
    pub datasets: Vec<PathBuf>,
}

impl Walk {
    pub fn of_archive(archive: &Path, files: Vec<InputFile>) -> Self {
        Self {
            folders: Folders::of_archive(archive, files),
            ..Self::default()
        }
    }

    pub fn finish(mut self) -> (Discovery, Vec<PendingArchive>) {
        // A part of a run would count twice beside the whole.
        let is_in_other = |part: &Capture| {
            part.key_of_whole()
                .is_some_and(|key| self.seen.contains_key(&key))
        };
        self.found.captures.retain(|capture| !is_in_other(capture));
        (self.found, self.archives)
    }

    /// Says whether there was anything to report, in any shard: a capture or a failure.
    pub fn search(&mut self, request: &SearchRequest, shard: Shard) -> bool {
        let earlier_failures = self.found.failures.len();
        let Findings {
            path,
            captures,
            look_alikes,
            archives,
        } = match self.find(request) {
            Ok(findings) => findings,
            Err(failure) => {
                self.found.failures.push(failure);
                return true;
            }
        };

        // A look-alike is a failure only if its input has nothing else.
        let has_captures = !captures.is_empty();
        let is_part_of_input = request.root.as_ref().is_some_and(|root| *root != path);
        if has_captures || !archives.is_empty() || is_part_of_input {
            self.found.passed_over.extend(look_alikes);
        } else {
            self.found.failures.extend(look_alikes);
        }

        for capture in captures {
            self.add(capture, shard);
        }
        let mut has_other_shards = false;
        for (file, wanted) in archives {
            if shard.has(&name_of(&file.path, &path), file.size) {
                let inner = SearchRequest {
                    input: request.input,
                    path: wanted,
                    root: Some(path.clone()),
                    name: request.name.clone(),
                    labels: request.labels.clone(),
                };
                self.defer(file, inner);
            } else {
                has_other_shards = true;
            }
        }
        has_captures || has_other_shards || self.found.failures.len() > earlier_failures
    }

    /// Keeps a capture of this shard, unless an earlier input had it.
    fn add(&mut self, capture: Capture, shard: Shard) {
        match self.seen.entry(capture.key()) {
            Entry::Vacant(entry) => {
                entry.insert(capture.labels.clone());
                if shard.has(&capture.name, capture.size_for_shard()) {
                    self.found.captures.push(capture);
                }
            }
            Entry::Occupied(first)
                if !capture.labels.is_empty() && capture.labels != *first.get() =>
            {
                let reason = "two inputs give it different labels. It gets those of the first";
                let explanation = Error::input(capture.path().display(), reason);
                self.found.passed_over.push(explanation);
            }
            Entry::Occupied(_) => {}
        }
    }

    fn find(&mut self, request: &SearchRequest) -> Result<Findings> {
        let mut findings = Findings::default();
        let finds;
        match self.folders.resolve(&request.path)? {
            ResolvedInput::Folder(folder) => {
                finds = self.descend(&folder, &mut findings.archives);
                findings.path = folder;
            }
            ResolvedInput::File(file) => {
                finds = self.captures_with_file(&file);
                findings.path = file;
            }
            ResolvedInput::InArchive(archive, path) => {
                finds = Vec::new();
                findings.archives.push((archive, path.clone()));
                findings.path = path;
            }
        }
        let root = request.root.as_ref().unwrap_or(&findings.path);
        for find in finds {
            match find {
                Find::Capture(files) => {
                    let name = request.name.clone();
                    let name = name.unwrap_or_else(|| name_of(files.path(), root));
                    let link = files
                        .trace()
                        .map(|trace| self.runs.link(trace, &mut self.folders));
                    findings.captures.push(Capture {
                        name,
                        labels: request.labels.clone(),
                        files,
                        link,
                    });
                }
                Find::LookAlike(explanation) => findings.look_alikes.push(explanation),
            }
        }
        let unreadable = self.folders.take_unreadable_keys();
        findings.look_alikes.extend(unreadable);
        self.folders.check(&findings.path)?;

        if request.name.is_some() {
            findings
                .captures
                .retain(|capture| capture.path() == findings.path);
            findings
                .archives
                .retain(|(_, wanted)| *wanted == findings.path);
            findings.look_alikes.clear();
        }
        Ok(findings)
    }

    fn defer(&mut self, file: InputFile, request: SearchRequest) {
        let position = *self
            .archive_positions
            .entry(file.path.clone())
            .or_insert(self.archives.len());
        match self.archives.get_mut(position) {
            Some(archive) => archive.requests.push(request),
            None => self.archives.push(PendingArchive {
                file,
                requests: vec![request],
            }),
        }
    }

    fn descend(&mut self, root: &Path, archives: &mut Vec<(InputFile, PathBuf)>) -> Vec<Find> {
        let mut pending = vec![root.to_owned()];
        let mut visited = FxHashSet::default();
        let mut finds = Vec::new();
        while let Some(folder) = pending.pop() {
            // Links can form a loop. The first name of a folder counts, even if it is a link's,
            // since a `capture_id` can depend on it.
            if !visited.insert(self.folders.identity(&folder)) {
                continue;
            }
            let listing = match self.folders.list(&folder) {
                Ok(listing) => listing,
                Err(failure) => {
                    self.found.failures.push(failure);
                    continue;
                }
            };
            pending.extend(folders_to_enter(&listing).rev().cloned());
            if is_dataset(&listing) {
                self.datasets.push(folder.clone());
            }
            finds.extend(unread_entries(&listing).map(Find::LookAlike));
            let traces = self.traces_in(&folder);
            // A `ui_output` folder has thousands of JSON files, and none of them is a run.
            let is_ui_output = traces.iter().any(|find| find.is_capture_at(&folder));
            finds.extend(traces);
            finds.extend(
                self.runs
                    .with_files_in(&folder, !is_ui_output, &mut self.folders),
            );
            for file in &listing.files {
                finds.extend(standalone::in_walk(file));
                if !self.folders.is_archive && has_archive_name(&file.path) {
                    archives.push((file.clone(), file.path.clone()));
                }
                if file.size > KEPT_COPY_BYTES {
                    file.release();
                }
            }
        }
        finds
    }

    /// The captures that a file is part of. Its content decides only if its name does not.
    fn captures_with_file(&mut self, path: &Path) -> Vec<Find> {
        let folder = path.parent().unwrap_or(path);
        let mut traces = self.traces_in(folder);
        traces.retain(|find| match find {
            Find::Capture(files) => files.trace().is_some_and(|trace| trace.contains(path)),
            Find::LookAlike(_) => true,
        });
        let listing = self.folders.peek(folder);
        let Some(file) = listing.file(path) else {
            return traces;
        };
        if let Some(explanation) = explain_unsupported(path) {
            return vec![Find::LookAlike(explanation)];
        }
        if let Some(find) = standalone::by_name(file) {
            return vec![find];
        }
        let mut others = self.runs.by_name(file, &mut self.folders);
        let is_in_trace = traces.iter().any(|find| matches!(find, Find::Capture(_)));
        if others.is_empty() && !is_in_trace {
            others = match standalone::by_content(file) {
                Some(find) => vec![find],
                None => self.runs.by_content(file, &mut self.folders),
            };
        }
        if others.is_empty() { traces } else { others }
    }

    fn traces_in(&mut self, folder: &Path) -> Vec<Find> {
        let traces = self.traces.with_files_in(folder, &mut self.folders);
        let find = |trace| match trace {
            Ok(trace) => Find::Capture(CaptureFiles::Trace(trace)),
            Err(explanation) => Find::LookAlike(explanation),
        };
        traces.into_iter().map(find).collect()
    }
}

/// Explains the entries that may stand for captures, but cannot be read.
fn unread_entries(listing: &FolderListing) -> impl Iterator<Item = Error> {
    let links = listing.broken_links.iter().map(|(link, cause)| {
        let reason = format!("left out, since this link cannot be followed: {cause}");
        Error::input(link.display(), reason)
    });
    let files = listing.files.iter();
    links.chain(files.filter_map(|file| explain_unsupported(&file.path)))
}

fn is_dataset(listing: &FolderListing) -> bool {
    let mut folders = listing.folders.iter();
    folders.any(|folder| folder.ends_with(DATASET_FOLDER))
}

/// All subfolders, except those that belong to a dataset.
fn folders_to_enter(listing: &FolderListing) -> impl DoubleEndedIterator<Item = &PathBuf> {
    let is_dataset = is_dataset(listing);
    listing.folders.iter().filter(move |folder| {
        let is_table = || {
            Table::ALL
                .iter()
                .any(|table| folder.ends_with(table.name()))
        };
        !(is_dataset && (folder.ends_with(DATASET_FOLDER) || is_table()))
    })
}

/// The capture's path from the input's last component on, or its own name if it lies elsewhere.
fn name_of(capture: &Path, input: &Path) -> String {
    let name = match input.parent() {
        Some(parent) if capture.starts_with(input) => capture.strip_prefix(parent).ok(),
        _ => capture.file_name().map(Path::new),
    };
    name.unwrap_or(capture)
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
