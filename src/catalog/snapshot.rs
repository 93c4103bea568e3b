//! The datasets behind a catalog, as they were when it was opened.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;

use super::stored_capture::{self, Filter, StoredCapture};
use crate::Result;
use crate::dataset::lake::Partition;
use crate::dataset::{TableFile, TemporaryDataset};
use crate::schema::Table;

/// All catalogs that are made from one share it.
pub struct Snapshot {
    /// One dataset, or those of a folder in the order of their paths.
    pub partitions: Vec<Partition>,
    /// For each of them, the files of the table `captures`. Of a capture's rows the first counts, so
    /// updates come first.
    pub capture_files: Vec<Vec<TableFile>>,
    /// Their rows, which are read when first needed.
    census: OnceLock<Census>,
    uncommitted: OnceLock<usize>,
    /// Labels of captures that a folder's label replaced by another value, as far as they were read.
    pub overruled_labels: AtomicUsize,
    /// The tables scanned so far, in which damage is looked for if a query fails.
    scanned: Mutex<BTreeSet<Table>>,
    /// Keeps a temporary dataset from being removed.
    _temporary: Option<TemporaryDataset>,
}

/// The captures of all partitions.
pub struct Census {
    /// By name and then id. One that is in several partitions belongs to the first.
    pub captures: Vec<StoredCapture>,
    /// How many captures the files of each partition hold.
    pub sizes: Vec<usize>,
}

impl Census {
    /// How many captures are left out because an earlier partition has them too.
    pub fn duplicates(&self) -> usize {
        self.sizes.iter().sum::<usize>() - self.captures.len()
    }
}

impl Snapshot {
    pub fn new(partitions: Vec<Partition>, temporary: Option<TemporaryDataset>) -> Result<Self> {
        let list = |Partition { dataset, .. }: &Partition| -> Result<Vec<TableFile>> {
            Ok([dataset.updated_capture_files()?, dataset.capture_files()?].concat())
        };
        Ok(Self {
            capture_files: partitions.iter().map(list).collect::<Result<_>>()?,
            partitions,
            census: OnceLock::new(),
            uncommitted: OnceLock::new(),
            overruled_labels: AtomicUsize::new(0),
            scanned: Mutex::default(),
            _temporary: temporary,
        })
    }

    pub fn census(&self) -> Result<&Census> {
        if let Some(census) = self.census.get() {
            return Ok(census);
        }
        let census = self.read(&self.capture_files, &|_, _| true)?;
        Ok(self.census.get_or_init(|| census))
    }

    /// `None` if it has not been needed yet.
    pub fn known_census(&self) -> Option<&Census> {
        self.census.get()
    }

    /// The wanted captures in some of each partition's `files`.
    pub fn read(&self, files: &[Vec<TableFile>], is_wanted: Filter) -> Result<Census> {
        let read = |(position, files): (usize, &Vec<TableFile>)| {
            stored_capture::read(
                &self.partitions[position].dataset,
                position,
                files,
                is_wanted,
            )
        };
        let found: Vec<_> = files
            .par_iter()
            .enumerate()
            .map(read)
            .collect::<Result<_>>()?;
        let sizes = found.iter().map(Vec::len).collect();
        let mut captures: Vec<_> = found.into_iter().flatten().collect();
        // The sort is stable, so the first partition's capture is the one that stays.
        captures.sort_by(|a, b| a.id.cmp(&b.id));
        captures.dedup_by(|a, b| a.id == b.id);
        captures.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Census { captures, sizes })
    }

    /// The number of captures that were begun, but have no row in `captures`.
    pub fn uncommitted(&self) -> Result<usize> {
        if let Some(&count) = self.uncommitted.get() {
            return Ok(count);
        }
        let mut count = 0;
        for (partition, files) in self.partitions.iter().zip(&self.capture_files) {
            count += partition.dataset.uncommitted(files)?.len();
        }
        Ok(*self.uncommitted.get_or_init(|| count))
    }

    pub fn scanned(&self) -> MutexGuard<'_, BTreeSet<Table>> {
        self.scanned.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
