//! `_wavelake/dataset.json`: the schema version, and the names of the compacted files.
//!
//! It needs no checksum, because it is parsed strictly and all its words are names. A flipped bit
//! gives invalid JSON, an unknown key or version, or the name of a file that is not there.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::layout::is_id;
use crate::schema::{self, Table};
use crate::{Error, Result};

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub schema_version: u32,
    /// While `compact` writes the dataset: a random number that stands for that run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
    /// By table, in the order of the capture ids.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub compacted: BTreeMap<String, Vec<CompactedFile>>,
}

impl Manifest {
    /// That of an empty dataset of the newest version.
    pub fn new() -> Self {
        Self {
            schema_version: schema::VERSION,
            unfinished: None,
            compacted: BTreeMap::new(),
        }
    }

    pub fn parse(content: &[u8], uri: &str) -> Result<Self> {
        let damaged = |cause: &dyn Display| {
            Error::damaged(format!(
                "{uri} is damaged ({cause}). Restore it from a copy"
            ))
        };
        // The version is read first, since it says how to read the rest.
        let json: serde_json::Value =
            serde_json::from_slice(content).map_err(|cause| damaged(&cause))?;
        if let Some(version) = json["schema_version"].as_u64()
            && version > schema::VERSION.into()
        {
            return Err(Error::dataset(format!(
                "{uri} says schema version {version}, and this wavelake knows version {}. \
                 Upgrade wavelake",
                schema::VERSION
            )));
        }
        let manifest: Self = serde_json::from_value(json).map_err(|cause| damaged(&cause))?;
        if manifest.schema_version == 0 {
            return Err(damaged(&"there is no schema version 0"));
        }
        let is_table = |name: &str| Table::ALL.iter().any(|table| table.name() == name);
        match manifest.compacted.keys().find(|name| !is_table(name)) {
            Some(name) => Err(damaged(&format_args!("there is no table `{name}`"))),
            None => Ok(manifest),
        }
    }

    pub fn files(&self, table: Table) -> &[CompactedFile] {
        self.compacted.get(table.name()).map_or(&[], Vec::as_slice)
    }

    /// The index in [`Manifest::files`] of the only file that can hold the capture.
    pub fn index_of(&self, table: Table, capture_id: &str) -> Option<usize> {
        let files = self.files(table);
        let index = files.partition_point(|file| file.last.as_str() < capture_id);
        (files.get(index)?.first.as_str() <= capture_id).then_some(index)
    }
}

/// A file with the rows of whole captures, named after their first and last id. The ranges of one
/// table's files do not overlap.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct CompactedFile {
    pub first: String,
    pub last: String,
}

impl CompactedFile {
    pub fn key(&self, table: Table) -> String {
        format!("{}/{}", table.name(), String::from(self.clone()))
    }
}

impl From<CompactedFile> for String {
    fn from(file: CompactedFile) -> Self {
        format!("{}-{}.parquet", file.first, file.last)
    }
}

impl TryFrom<String> for CompactedFile {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let ids = name.strip_suffix(".parquet");
        match ids.and_then(|ids| ids.split_once('-')) {
            Some((first, last)) if is_id(first) && is_id(last) => Ok(Self {
                first: first.into(),
                last: last.into(),
            }),
            _ => Err("a compacted file is named after two capture ids"),
        }
    }
}
