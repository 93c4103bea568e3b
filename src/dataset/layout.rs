//! The names of a dataset's files, and its manifest. All of this is the dataset format, and must never change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::schema::{self, Table};

pub const MANIFEST: &str = "_wavelake/dataset.json";
pub const CLAIMS: &str = "_wavelake/claims";

/// The id in the name of the file without rows that keeps a table's glob from being empty.
pub const PLACEHOLDER_ID: &str = "0000000000000000";

#[derive(Debug, Deserialize, Serialize)]
pub struct Manifest {
    pub schema_version: u32,
    /// While `compact` writes the dataset: a random number that stands for that run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
    /// By table, in order.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub compacted: BTreeMap<String, Vec<Part>>,
}

impl Manifest {
    pub fn new() -> Self {
        Self {
            schema_version: schema::VERSION,
            unfinished: None,
            compacted: BTreeMap::new(),
        }
    }

    pub fn parts(&self, table: Table) -> &[Part] {
        self.compacted.get(table.name()).map_or(&[], Vec::as_slice)
    }

    /// The place in [`Manifest::parts`] of the only file that can hold the capture.
    pub fn place_of(&self, table: Table, capture_id: &str) -> Option<usize> {
        let parts = self.parts(table);
        let place = parts.partition_point(|part| part.last.as_str() < capture_id);
        parts
            .get(place)
            .filter(|part| part.first.as_str() <= capture_id)
            .map(|_| place)
    }
}

/// A compacted file: the rows of whole captures, in the order of their ids. Those of one table do not overlap.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Part {
    pub first: String,
    pub last: String,
}

impl Part {
    pub fn key(&self, table: Table) -> String {
        format!("{}/{}", table.name(), String::from(self.clone()))
    }
}

impl From<Part> for String {
    fn from(part: Part) -> Self {
        format!("{}-{}.parquet", part.first, part.last)
    }
}

impl TryFrom<String> for Part {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name
            .strip_suffix(".parquet")
            .and_then(|ids| ids.split_once('-'))
        {
            Some((first, last)) if is_id(first) && is_id(last) => Ok(Self {
                first: first.into(),
                last: last.into(),
            }),
            _ => Err("a compacted file is named after two capture ids"),
        }
    }
}

pub fn file_name(capture_id: &str) -> String {
    format!("{capture_id}.parquet")
}

pub fn key(table: Table, capture_id: &str) -> String {
    format!("{}/{}", table.name(), file_name(capture_id))
}

pub fn claim_key(capture_id: &str) -> String {
    format!("{CLAIMS}/{capture_id}")
}

pub fn capture_id_of(file_name: &str) -> Option<&str> {
    file_name.strip_suffix(".parquet").filter(|id| is_id(id))
}

fn is_id(text: &str) -> bool {
    text.len() == PLACEHOLDER_ID.len()
        && text != PLACEHOLDER_ID
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
