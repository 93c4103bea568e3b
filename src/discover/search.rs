//! Finds the captures of a batch: first those that lie open, then those of each archive, which is unpacked only
//! shortly before its turn.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::thread::JoinHandle;

use xxhash_rust::xxh3::xxh3_64;

use super::walk::{Packed, Request, Walk};
use super::{Discovery, archive};
use crate::Error;

/// Archives unpacked at the same time, ahead of the conversion.
const MAX_ARCHIVES_AHEAD: usize = 8;

/// A file, folder, archive or URL to search for captures.
#[derive(Clone, Debug)]
pub struct Input {
    path: PathBuf,
    name: Option<String>,
}

impl Input {
    /// All captures at or below `path`. A file stands for the capture that it is part of.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            name: None,
        }
    }

    /// One capture that an earlier search found, given by its [`path`](crate::Capture::path) and
    /// [`name`](crate::Capture::name).
    pub fn named(path: impl Into<PathBuf>, name: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            name: Some(name.into()),
        }
    }
}

/// A share of a batch. The shares of one batch are disjoint, and together hold all its captures.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// The whole batch.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Share `index` of `count`, or `None` if there is no such share.
    ///
    /// Schedulers count from 0 or from 1, so 0 and `count` are the same shard.
    pub fn new(index: u64, count: u64) -> Option<Self> {
        (index <= count && count > 0).then(|| Self {
            index: index % count,
            count,
        })
    }

    /// Goes by the capture alone, so that shards agree wherever it is mounted and whatever else arrives meanwhile.
    pub(super) fn has(self, name: &str, size: u64) -> bool {
        self.count == 1 || xxh3_64(format!("{name} {size}").as_bytes()) % self.count == self.index
    }
}

/// Finds captures lazily, for batches with more archives than a disk can hold unpacked.
///
/// The first [`Discovery`] has the captures outside archives, and each further one those of one
/// archive. An archive stays unpacked until its captures are dropped.
#[derive(Debug)]
pub struct Search {
    open: Option<Discovery>,
    archives: std::vec::IntoIter<Packed>,
    unpacking: VecDeque<JoinHandle<(Discovery, Vec<usize>)>>,
    /// By position: the inputs in which nothing was found so far, neither a capture nor a failure.
    fruitless: BTreeMap<usize, PathBuf>,
}

impl Search {
    /// Searches `inputs` for the captures of `shard`. Folders are walked now, and archives later.
    pub fn new(inputs: impl IntoIterator<Item = Input>, shard: Shard) -> Self {
        let (mut walk, mut fruitless) = (Walk::default(), BTreeMap::new());
        for (input, Input { path, name }) in inputs.into_iter().enumerate() {
            // A listed capture is sharded before anything is read.
            let shard = match &name {
                Some(name) if !shard.has(name, xxh3_64(path.as_os_str().as_encoded_bytes())) => {
                    continue;
                }
                Some(_) => Shard::WHOLE,
                None => shard,
            };
            if !walk.search(
                &Request {
                    input,
                    path: path.clone(),
                    root: None,
                    name,
                },
                shard,
            ) {
                fruitless.insert(input, path);
            }
        }
        let (open, archives) = walk.finish();
        Self {
            open: Some(open),
            archives: archives.into_iter(),
            unpacking: VecDeque::new(),
            fruitless,
        }
    }
}

impl Iterator for Search {
    type Item = Discovery;

    fn next(&mut self) -> Option<Discovery> {
        let ahead = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_ARCHIVES_AHEAD);
        let next = self
            .archives
            .by_ref()
            .take(ahead.saturating_sub(self.unpacking.len()));
        self.unpacking
            .extend(next.map(|packed| std::thread::spawn(|| search_archive(packed))));
        if let Some(open) = self.open.take() {
            return Some(open);
        }
        if let Some(thread) = self.unpacking.pop_front() {
            let (found, fruitful) = thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            for input in fruitful {
                self.fruitless.remove(&input);
            }
            return Some(found);
        }
        let reason = "no capture found. Give profiler output, such as the folder that `rocprofv3 --att -d` wrote";
        let fruitless = std::mem::take(&mut self.fruitless).into_values();
        let failures: Vec<_> = fruitless
            .map(|input| Error::input(input.display(), reason))
            .collect();
        (!failures.is_empty()).then(|| Discovery {
            failures,
            ..Discovery::default()
        })
    }
}

/// Waits, so that no unpacked archive outlives the process.
impl Drop for Search {
    fn drop(&mut self) {
        self.unpacking
            .drain(..)
            .for_each(|thread| drop(thread.join()));
    }
}

/// Also returns the inputs for which something was found.
fn search_archive(Packed { file, requests }: Packed) -> (Discovery, Vec<usize>) {
    let search = || {
        let (files, notes) = archive::unpack(&file)?;
        let mut walk = Walk::of_archive(&file.path, files);
        let fruitful = requests
            .iter()
            .filter(|request| walk.search(request, Shard::WHOLE));
        let fruitful = fruitful.map(|request| request.input).collect();
        let (mut found, _) = walk.finish();
        found.passed_over.extend(notes);
        Ok((found, fruitful))
    };
    let undecodable = |_| {
        Err(Error::input(
            file.path.display(),
            "the archive cannot be decoded. Copy it again",
        ))
    };
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(search))
        .unwrap_or_else(undecodable)
        .unwrap_or_else(|failure| {
            let inputs = requests.iter().map(|request| request.input).collect();
            (
                Discovery {
                    failures: vec![failure],
                    ..Discovery::default()
                },
                inputs,
            )
        })
}
