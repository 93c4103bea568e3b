//! Finds the captures of a batch: first those outside archives, then those of each archive, which
//! is unpacked only shortly before its turn.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use xxhash_rust::xxh3::xxh3_64;

use super::archive;
use super::capture::Discovery;
use super::shard::Shard;
use super::walk::{PendingArchive, SearchRequest, Walk};
use crate::{Error, Result};

/// Archives unpacked at the same time, ahead of the conversion.
const MAX_ARCHIVES_AHEAD: usize = 8;

const NO_CAPTURE: &str =
    "no capture found. Give profiler output, such as the folder that `rocprofv3 --att -d` wrote";

/// Finds the captures in files, folders, archives and object stores. A file stands for the capture
/// that it is part of.
///
/// An archive stays unpacked in a temporary folder until its captures are dropped. For many
/// archives, use a [`Search`].
pub fn discover(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Discovery {
    let inputs = inputs.into_iter().map(|input| Input::new(input.as_ref()));
    let mut all = Discovery::default();
    for found in Search::new(inputs, Shard::WHOLE) {
        all.captures.extend(found.captures);
        all.failures.extend(found.failures);
        all.passed_over.extend(found.passed_over);
    }
    all
}

/// A file, folder, archive or URL to search for captures.
#[derive(Clone, Debug)]
pub struct Input {
    path: PathBuf,
    name: Option<String>,
    labels: BTreeMap<String, String>,
}

impl Input {
    /// All captures at or below `path`. A file stands for the capture that it is part of.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            name: None,
            labels: BTreeMap::new(),
        }
    }

    /// One capture that an earlier search found, given by its [`path`](crate::Capture::path) and
    /// [`name`](crate::Capture::name).
    pub fn named(path: impl Into<PathBuf>, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..Self::new(path)
        }
    }

    /// Gives each capture of this input a row in `labels`.
    #[must_use]
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    /// The share to take of this input's captures. A named capture is in `shard` wholly or not at
    /// all, which is decided without reading anything.
    fn share(&self, shard: Shard) -> Option<Shard> {
        let Some(name) = &self.name else {
            return Some(shard);
        };
        let path_hash = xxh3_64(self.path.as_os_str().as_encoded_bytes());
        shard.has(name, path_hash).then_some(Shard::WHOLE)
    }
}

/// Finds captures lazily, for batches with more archives than a disk can hold unpacked.
///
/// The first [`Discovery`] has the captures outside archives, and each further one those of one
/// archive. An archive stays unpacked until its captures are dropped.
#[derive(Debug)]
pub struct Search {
    outside_archives: Option<Discovery>,
    archives: std::vec::IntoIter<PendingArchive>,
    unpacking: VecDeque<JoinHandle<SearchedArchive>>,
    /// By position: the inputs that have given neither a capture nor a failure so far.
    unanswered: BTreeMap<usize, PathBuf>,
    /// The datasets among the folders that were walked.
    #[cfg_attr(not(feature = "query"), expect(dead_code))]
    datasets: Vec<PathBuf>,
}

impl Search {
    /// Searches `inputs` for the captures of `shard`. Folders are walked now, and archives later.
    pub fn new(inputs: impl IntoIterator<Item = Input>, shard: Shard) -> Self {
        let mut walk = Walk::default();
        let mut unanswered = BTreeMap::new();
        for (position, input) in inputs.into_iter().enumerate() {
            let Some(shard) = input.share(shard) else {
                continue;
            };
            let request = SearchRequest {
                input: position,
                path: input.path,
                root: None,
                name: input.name,
                labels: input.labels,
            };
            if !walk.search(&request, shard) {
                unanswered.insert(position, request.path);
            }
        }
        let datasets = std::mem::take(&mut walk.datasets);
        let (found, archives) = walk.finish();
        Self {
            outside_archives: Some(found),
            archives: archives.into_iter(),
            unpacking: VecDeque::new(),
            unanswered,
            datasets,
        }
    }

    /// Also reports each dataset that the search came by, for a user who may have meant those.
    #[cfg(feature = "query")]
    pub(crate) fn reporting_datasets(mut self) -> Self {
        let reason = "this dataset is not read, since profiler output lies beside it. Name the \
                      dataset itself, or move the profiler output away";
        let explain = |dataset: &PathBuf| Error::input(dataset.display(), reason);
        if let Some(found) = &mut self.outside_archives {
            found.passed_over.extend(self.datasets.iter().map(explain));
        }
        self
    }

    fn unpack_ahead(&mut self) {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let free = cores
            .min(MAX_ARCHIVES_AHEAD)
            .saturating_sub(self.unpacking.len());
        for archive in self.archives.by_ref().take(free) {
            self.unpacking
                .push_back(thread::spawn(move || search_archive(&archive)));
        }
    }
}

impl Iterator for Search {
    type Item = Discovery;

    fn next(&mut self) -> Option<Discovery> {
        self.unpack_ahead();
        if let Some(found) = self.outside_archives.take() {
            return Some(found);
        }
        if let Some(thread) = self.unpacking.pop_front() {
            let searched = thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            for input in searched.answered_inputs {
                self.unanswered.remove(&input);
            }
            return Some(searched.found);
        }
        let failures: Vec<_> = std::mem::take(&mut self.unanswered)
            .into_values()
            .map(|input| Error::input(input.display(), NO_CAPTURE))
            .collect();
        (!failures.is_empty()).then(|| Discovery {
            failures,
            ..Discovery::default()
        })
    }
}

/// Waits for the unpacking threads, so that no unpacked archive outlives the process.
impl Drop for Search {
    fn drop(&mut self) {
        for thread in self.unpacking.drain(..) {
            drop(thread.join());
        }
    }
}

#[derive(Debug)]
struct SearchedArchive {
    found: Discovery,
    /// The positions of the inputs for which it gave a capture or a failure.
    answered_inputs: Vec<usize>,
}

fn search_archive(archive: &PendingArchive) -> SearchedArchive {
    // A decompressor may panic on damaged bytes.
    let failure = match catch_unwind(AssertUnwindSafe(|| unpack_and_walk(archive))) {
        Ok(Ok(searched)) => return searched,
        Ok(Err(failure)) => failure,
        Err(_) => Error::input(
            archive.file.path.display(),
            "the archive cannot be decoded. Copy it again",
        ),
    };
    SearchedArchive {
        found: Discovery {
            failures: vec![failure],
            ..Discovery::default()
        },
        answered_inputs: archive
            .requests
            .iter()
            .map(|request| request.input)
            .collect(),
    }
}

fn unpack_and_walk(archive: &PendingArchive) -> Result<SearchedArchive> {
    let (files, notes) = archive::unpack(&archive.file)?;
    let mut walk = Walk::of_archive(&archive.file.path, files);
    let mut answered_inputs = Vec::new();
    for request in &archive.requests {
        if walk.search(request, Shard::WHOLE) {
            answered_inputs.push(request.input);
        }
    }
    let (mut found, _) = walk.finish();
    found.passed_over.extend(notes);
    Ok(SearchedArchive {
        found,
        answered_inputs,
    })
}
