//! The dataset: its layout, its Parquet files, and the commit that makes a capture appear whole.
//!
//! `docs/dataset.md` states the rules.

mod commit;
mod parquet;

use std::sync::Arc;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};

pub use self::commit::{Recipe, Transaction};
pub use self::parquet::TableWriter;
use crate::schema::{self, Table};
use crate::storage::{self, Storage};
use crate::{Error, Result};

const MANIFEST: &str = "_wavelake/dataset.json";

/// The id in the name of the file without rows that keeps a table's glob from being empty.
const PLACEHOLDER_ID: &str = "0000000000000000";

#[derive(Debug, Deserialize, Serialize)]
struct Manifest {
    schema_version: u32,
}

#[derive(Clone, Debug)]
pub struct Dataset {
    storage: Arc<dyn Storage>,
}

/// One Parquet file of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableFile {
    /// A path or URL that other engines can open.
    pub uri: String,
    /// `None` for a compacted file, which holds several captures in the order of their ids.
    pub capture_id: Option<String>,
    key: String,
}

impl Dataset {
    pub fn exists(location: &str) -> bool {
        storage::open(location).and_then(|storage| storage.exists(MANIFEST)).unwrap_or(false)
    }

    pub fn open(location: &str) -> Result<Self> {
        let dataset = Self { storage: storage::open(location)? };
        if dataset.is_initialised()? {
            return Ok(dataset);
        }
        Err(Error::Dataset(format!(
            "{location} is not a wavelake dataset: it has no {MANIFEST}. Make one with `wavelake convert INPUT -o DATASET`"
        )))
    }

    pub fn open_or_create(location: &str) -> Result<Self> {
        let dataset = Self { storage: storage::open(location)? };
        if !dataset.is_initialised()? {
            dataset.initialise()?;
        }
        Ok(dataset)
    }

    /// Whether the manifest is there. One that this version cannot follow is an error.
    fn is_initialised(&self) -> Result<bool> {
        let Some(content) = self.storage.read(MANIFEST)? else { return Ok(false) };
        let uri = self.storage.uri(MANIFEST);
        let manifest: Manifest = serde_json::from_slice(&content)
            .map_err(|cause| Error::Dataset(format!("{uri} is damaged ({cause}). Restore it from a copy")))?;
        if manifest.schema_version != schema::VERSION {
            return Err(Error::Dataset(format!(
                "{uri} says schema version {}, and this wavelake knows version {}. Upgrade wavelake",
                manifest.schema_version,
                schema::VERSION
            )));
        }
        Ok(true)
    }

    /// Safe to repeat and to race: every writer writes the same files, the manifest last.
    fn initialise(&self) -> Result<()> {
        for &table in Table::ALL {
            let placeholder = file_name(PLACEHOLDER_ID);
            let Some(stray) = self.storage.list(table.name())?.into_iter().find(|name| *name != placeholder) else {
                continue;
            };
            if self.is_initialised()? {
                return Ok(());
            }
            let stray = self.storage.uri(&format!("{}/{stray}", table.name()));
            return Err(Error::Dataset(format!(
                "{stray} is in the way: a dataset needs that folder for a table. Choose another output folder"
            )));
        }
        let placeholders = Table::ALL.iter().map(|&table| self.writer(table, PLACEHOLDER_ID)?.finish());
        self.storage.publish(placeholders.collect::<Result<_>>()?)?;
        let manifest = serde_json::json!(Manifest { schema_version: schema::VERSION });
        self.storage.create_if_absent(MANIFEST, format!("{manifest}\n").as_bytes()).map(drop)
    }

    /// The files of `captures`. A capture exists only if it is a row of one.
    pub fn capture_files(&self) -> Result<Vec<TableFile>> {
        let mut names = self.storage.list(Table::Captures.name())?;
        names.sort();
        Ok(names.iter().filter_map(|name| capture_id_of(name)).map(|id| self.file(Table::Captures, id)).collect())
    }

    /// The files that hold these captures' rows of `table`, in the order of `capture_ids`.
    pub fn table_files(&self, table: Table, capture_ids: &[&str]) -> Result<Vec<TableFile>> {
        /// Up to this many, asking for each file is cheaper than listing a folder that may hold a million.
        const FEW: usize = 16;
        let listed = (capture_ids.len() > FEW).then(|| self.storage.list(table.name())).transpose()?;
        let listed = listed.map(rustc_hash::FxHashSet::from_iter);
        let mut files = Vec::new();
        for &id in capture_ids {
            let file = self.file(table, id);
            let exists = match &listed {
                Some(names) => names.contains(&file_name(id)),
                None => self.storage.exists(&file.key)?,
            };
            files.extend(exists.then_some(file));
        }
        Ok(files)
    }

    /// All rows of a small file. None if it is gone.
    pub fn read(&self, _table: Table, file: &TableFile) -> Result<Vec<RecordBatch>> {
        let Some(content) = self.storage.read(&file.key)? else { return Ok(Vec::new()) };
        parquet::read(content).map_err(|cause| {
            Error::Dataset(format!("{} is damaged ({cause}). Convert its capture again with --force", file.uri))
        })
    }

    /// One capture's rows of a small table.
    pub fn rows_of(&self, table: Table, capture_id: &str) -> Result<Vec<RecordBatch>> {
        self.read(table, &self.file(table, capture_id))
    }

    fn file(&self, table: Table, capture_id: &str) -> TableFile {
        let key = key(table, capture_id);
        TableFile { uri: self.storage.uri(&key), capture_id: Some(capture_id.to_owned()), key }
    }

    fn writer(&self, table: Table, capture_id: &str) -> Result<TableWriter> {
        TableWriter::new(table, &*self.storage, key(table, capture_id))
    }
}

fn file_name(capture_id: &str) -> String {
    format!("{capture_id}.parquet")
}

fn key(table: Table, capture_id: &str) -> String {
    format!("{}/{}", table.name(), file_name(capture_id))
}

fn capture_id_of(file_name: &str) -> Option<&str> {
    let id = file_name.strip_suffix(".parquet")?;
    (id.len() == PLACEHOLDER_ID.len() && id != PLACEHOLDER_ID && id.bytes().all(|b| b.is_ascii_hexdigit()))
        .then_some(id)
}
