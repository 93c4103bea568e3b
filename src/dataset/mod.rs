//! The dataset: its layout, its Parquet files, and the commit that makes a capture appear whole.
//!
//! `docs/dataset.md` states the rules.

mod claim;
mod commit;
mod compact;
mod create;
mod layout;
mod parquet;
mod read;
mod verify;

use std::io::Write;
use std::sync::{Arc, RwLock};

use serde::Serialize;
use tempfile::NamedTempFile;

pub use self::claim::Recipe;
pub use self::commit::{Committed, RowCounts, label_batch};
pub use self::compact::FILE_BYTES;
use self::layout::{MANIFEST, Manifest, Part, capture_id_of, key};
pub use self::parquet::TableWriter;
pub use self::verify::Finding;
use crate::schema::{self, Table};
use crate::storage::{self, Storage, concurrently};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Dataset {
    storage: Arc<dyn Storage>,
    manifest: Arc<Manifest>,
    kept: Arc<read::Kept>,
    /// Locked while the dataset is being created.
    exists: Arc<RwLock<bool>>,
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
    #[cfg(feature = "query")]
    pub fn exists(location: &str) -> bool {
        storage::open(location)
            .and_then(|storage| storage.exists(MANIFEST))
            .unwrap_or(false)
    }

    pub fn open(location: &str) -> Result<Self> {
        Self::existing(storage::open(location)?)?.ok_or_else(|| {
            Error::dataset(format!(
                "{location} is not a wavelake dataset: it has no {MANIFEST}. Make one with `wavelake convert INPUT -o DATASET`"
            ))
        })
    }

    /// `None` if there is no manifest. One that this version cannot follow is an error.
    pub fn existing(storage: Arc<dyn Storage>) -> Result<Option<Self>> {
        let Some(content) = storage.read(MANIFEST)? else {
            return Ok(None);
        };
        let manifest = parse_manifest(&content, &*storage)?;
        if manifest.unfinished.is_some() {
            return Err(Error::busy(format!(
                "{} is being written by `wavelake compact`. If that has stopped, run it again",
                storage.uri("")
            )));
        }
        Ok(Some(Self::with(storage, manifest)))
    }

    fn with(storage: Arc<dyn Storage>, manifest: Manifest) -> Self {
        Self {
            storage,
            manifest: manifest.into(),
            kept: Arc::default(),
            exists: Arc::new(true.into()),
        }
    }

    fn list_tables(&self) -> Result<Vec<(Table, Vec<String>)>> {
        ask_about_each(&*self.storage, Table::ALL, |&table| {
            Ok((table, self.storage.list(table.name())?))
        })
    }

    /// The files of `captures`, the compacted ones first. A capture exists only if it is a row of one.
    pub fn capture_files(&self) -> Result<Vec<TableFile>> {
        let mut names = self.storage.list(Table::Captures.name())?;
        names.sort();
        let single = names
            .iter()
            .filter_map(|name| capture_id_of(name))
            .map(|id| self.file(Table::Captures, id));
        Ok(self
            .compacted_files(Table::Captures)
            .chain(single)
            .collect())
    }

    /// The files that may hold these captures' rows of `table`: compacted ones, then the others in the order of the ids.
    #[cfg(any(test, feature = "query"))]
    pub fn table_files(&self, table: Table, capture_ids: &[&str]) -> Result<Vec<TableFile>> {
        /// Up to this many, asking for each file is cheaper than listing a folder that may hold a million.
        const FEW: usize = 16;
        let listed = (capture_ids.len() > FEW)
            .then(|| self.storage.list(table.name()))
            .transpose()?;
        let listed = listed.map(rustc_hash::FxHashSet::from_iter);
        let places: std::collections::BTreeSet<_> = capture_ids
            .iter()
            .filter_map(|id| self.manifest.place_of(table, id))
            .collect();
        let mut files: Vec<_> = places
            .into_iter()
            .map(|at| self.part(table, &self.manifest.parts(table)[at]))
            .collect();
        for &id in capture_ids {
            let exists = match &listed {
                Some(names) => names.contains(&layout::file_name(id)),
                None => self.storage.exists(&key(table, id))?,
            };
            files.extend(exists.then(|| self.file(table, id)));
        }
        Ok(files)
    }

    fn file(&self, table: Table, capture_id: &str) -> TableFile {
        let key = key(table, capture_id);
        TableFile {
            uri: self.storage.uri(&key),
            capture_id: Some(capture_id.to_owned()),
            key,
        }
    }

    fn part(&self, table: Table, part: &Part) -> TableFile {
        let key = part.key(table);
        TableFile {
            uri: self.storage.uri(&key),
            capture_id: None,
            key,
        }
    }

    fn compacted_files(&self, table: Table) -> impl Iterator<Item = TableFile> {
        self.manifest
            .parts(table)
            .iter()
            .map(move |part| self.part(table, part))
    }

    fn writer(&self, table: Table, capture_id: &str) -> Result<TableWriter> {
        TableWriter::new(table, &*self.storage, key(table, capture_id))
    }

    fn stage_json(&self, key: &str, value: &impl Serialize) -> Result<NamedTempFile> {
        let mut file = self.storage.stage()?;
        file.write_all(&json_line(value))
            .map_err(Error::io("write", self.storage.uri(key)))?;
        Ok(file)
    }

    fn busy(&self, key: &str) -> Error {
        Error::busy(format!(
            "other writers keep changing {}. Run this again",
            self.storage.uri(key)
        ))
    }
}

impl TableFile {
    fn remedy(&self) -> &'static str {
        match self.capture_id {
            Some(_) => "Convert its capture again with --force",
            None => "Restore it from a copy, or compact the original dataset again",
        }
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::damaged(format!(
            "{} is damaged ({cause}). {}",
            self.uri,
            self.remedy()
        ))
    }

    fn missing(&self) -> Error {
        Error::damaged(format!("{} is missing. {}", self.uri, self.remedy()))
    }
}

fn json_line(value: &impl Serialize) -> Vec<u8> {
    format!("{}\n", serde_json::json!(value)).into_bytes()
}

fn parse_manifest(content: &[u8], storage: &dyn Storage) -> Result<Manifest> {
    let uri = storage.uri(MANIFEST);
    let damaged = |cause| {
        Error::damaged(format!(
            "{uri} is damaged ({cause}). Restore it from a copy"
        ))
    };
    // The version is read first, since it says how to read the rest.
    let manifest: serde_json::Value = serde_json::from_slice(content).map_err(damaged)?;
    match manifest
        .get("schema_version")
        .and_then(serde_json::Value::as_u64)
    {
        Some(version) if version != u64::from(schema::VERSION) => Err(Error::dataset(format!(
            "{uri} says schema version {version}, and this wavelake knows version {}. Upgrade wavelake",
            schema::VERSION
        ))),
        _ => serde_json::from_value(manifest).map_err(damaged),
    }
}

/// On a disk, starting threads takes longer than the questions.
fn ask_about_each<T: Sync, R: Send>(
    storage: &dyn Storage,
    items: &[T],
    ask: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if storage::is_url(&storage.uri("")) {
        concurrently(items, ask)
    } else {
        items.iter().map(ask).collect()
    }
}
