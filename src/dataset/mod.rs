//! The dataset: its layout, its Parquet files, and the commit that makes a capture appear whole.
//!
//! `docs/dataset.md` states the rules.

#[cfg(any(test, feature = "query"))]
mod check;
mod claim;
mod commit;
mod compact;
pub mod condition;
mod create;
mod ddl;
mod file;
pub mod label_order;
pub mod lake;
mod layout;
mod leftovers;
mod manifest;
mod origins;
mod parquet;
mod read;
mod row;
mod temporary;
#[cfg(test)]
mod tests;
mod update;
mod verify;

use std::io::Write;
use std::sync::{Arc, RwLock};

use serde::Serialize;
use tempfile::NamedTempFile;

#[cfg(feature = "query")]
pub use self::check::counts_in;
pub use self::claim::Recipe;
pub use self::commit::{Transaction, label_batch};
pub use self::compact::{Compaction, Compactor};
pub use self::condition::Condition;
pub use self::ddl::{Ddl, Dialect};
#[cfg(feature = "query")]
pub use self::ddl::{duckdb_literal, duckdb_select, duckdb_view};
pub use self::file::TableFile;
use self::layout::{MANIFEST, capture_id_of, key};
use self::manifest::{CompactedFile, Manifest};
use self::parquet::TableWriter;
pub use self::row::{CommittedRow, RowCounts};
pub use self::temporary::TemporaryDataset;
pub use self::update::comes_from_update;
pub use self::verify::{Finding, FindingKind, Verification, Verifier};
use crate::schema::Table;
use crate::storage::{self, Storage, concurrently};
use crate::{Error, Result};

/// An open dataset. Clones share what has been read.
#[derive(Clone, Debug)]
pub struct Dataset {
    storage: Arc<dyn Storage>,
    manifest: Arc<Manifest>,
    cache: Arc<read::Cache>,
    /// Locked while the dataset is being created.
    exists: Arc<RwLock<bool>>,
    /// Whether there was no dataset when this writer began.
    is_new: bool,
}

/// Whether there is a dataset at a path or URL. It may be damaged, unfinished or too new to open.
pub fn is_dataset(location: &str) -> Result<bool> {
    storage::open(location)?.exists(MANIFEST)
}

pub fn no_dataset(location: &str) -> Error {
    Error::dataset(format!(
        "{location} is not a wavelake dataset: it has no {MANIFEST}. \
         Make one with `wavelake convert INPUT -o DATASET`"
    ))
}

impl Dataset {
    pub fn open(location: &str) -> Result<Self> {
        Self::existing(storage::open(location)?)?.ok_or_else(|| no_dataset(location))
    }

    /// `None` if there is no manifest. One that this version cannot follow is an error.
    pub fn existing(storage: Arc<dyn Storage>) -> Result<Option<Self>> {
        let Some(content) = storage.read(MANIFEST)? else {
            return Ok(None);
        };
        let manifest = Manifest::parse(&content, &storage.uri(MANIFEST))?;
        if manifest.unfinished.is_some() {
            return Err(Error::busy(format!(
                "{} is being written by `wavelake compact`. If that has stopped, run it again",
                storage.uri("")
            )));
        }
        Ok(Some(Self::new(storage, manifest)))
    }

    fn new(storage: Arc<dyn Storage>, manifest: Manifest) -> Self {
        Self {
            storage,
            manifest: manifest.into(),
            cache: Arc::default(),
            exists: Arc::new(true.into()),
            is_new: false,
        }
    }

    /// Whether it is in a folder, and not in an object store.
    pub fn is_local(&self) -> bool {
        self.storage.local_folder().is_some()
    }

    /// The schema version of all its files.
    pub fn version(&self) -> u32 {
        self.manifest.schema_version
    }

    /// The tables of its schema version.
    fn tables(&self) -> Vec<Table> {
        Table::all_in(self.version()).collect()
    }

    /// The names of the files in each table's folder.
    fn list_tables(&self) -> Result<Vec<(Table, Vec<String>)>> {
        ask_about_each(&*self.storage, &self.tables(), |&table| {
            Ok((table, self.storage.list(table.name())?))
        })
    }

    /// The files of `captures`, the compacted ones first. A capture exists if it is a row of one.
    pub fn capture_files(&self) -> Result<Vec<TableFile>> {
        let mut names = self.storage.list(Table::Captures.name())?;
        names.sort();
        let ids = names.iter().filter_map(|name| capture_id_of(name));
        let loose = ids.map(|id| self.file(Table::Captures, id));
        Ok(self.compacted_files(Table::Captures).chain(loose).collect())
    }

    /// The loose file of one capture, which may not exist.
    fn file(&self, table: Table, capture_id: &str) -> TableFile {
        TableFile::new(&self.storage, key(table, capture_id), Some(capture_id))
    }

    fn compacted_file(&self, table: Table, file: &CompactedFile) -> TableFile {
        TableFile::new(&self.storage, file.key(table), None)
    }

    fn compacted_files(&self, table: Table) -> impl Iterator<Item = TableFile> {
        let files = self.manifest.files(table).iter();
        files.map(move |file| self.compacted_file(table, file))
    }

    /// The only compacted file of `table` that can hold the capture.
    fn compacted_file_with(&self, table: Table, capture_id: &str) -> Option<TableFile> {
        let index = self.manifest.index_of(table, capture_id)?;
        Some(self.compacted_file(table, &self.manifest.files(table)[index]))
    }

    fn writer(&self, table: Table, key: String) -> Result<TableWriter> {
        TableWriter::new(table, self.version(), &*self.storage, key)
    }

    fn stage_json(&self, key: &str, value: &impl Serialize) -> Result<NamedTempFile> {
        let mut file = self.storage.stage()?;
        file.write_all(&json_line(value))
            .map_err(Error::io("write", self.storage.uri(key)))?;
        Ok(file)
    }

    fn contended(&self, key: &str) -> Error {
        Error::busy(format!(
            "other writers keep changing {}. Run this again",
            self.storage.uri(key)
        ))
    }
}

fn json_line(value: &impl Serialize) -> Vec<u8> {
    format!("{}\n", serde_json::json!(value)).into_bytes()
}

/// Asks an object store concurrently. On a disk, starting threads takes longer than the questions.
fn ask_about_each<T: Sync, R: Send>(
    storage: &dyn Storage,
    items: &[T],
    ask: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    match storage.local_folder() {
        Some(_) => items.iter().map(ask).collect(),
        None => concurrently(items, ask),
    }
}

/// Reads and decodes many small files: on all cores from a disk, and concurrently from a store.
fn read_each<T: Sync, R: Send>(
    storage: &dyn Storage,
    items: &[T],
    read: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    use rayon::prelude::*;

    /// Fewer files are not worth waking another thread.
    const FILES_PER_TASK: usize = 8;
    match storage.local_folder() {
        Some(_) => items
            .par_iter()
            .with_min_len(FILES_PER_TASK)
            .map(&read)
            .collect(),
        None => concurrently(items, read),
    }
}
