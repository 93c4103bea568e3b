//! The names of a dataset's files. They are part of the dataset format, and must never change.

use crate::schema::Table;

pub const METADATA_FOLDER: &str = "_wavelake";
pub const MANIFEST: &str = "_wavelake/dataset.json";
pub const CLAIMS: &str = "_wavelake/claims";

/// The id in the name of the file without rows that keeps a table's glob from being empty.
pub const PLACEHOLDER_ID: &str = "0000000000000000";

pub fn file_name(capture_id: &str) -> String {
    format!("{capture_id}.parquet")
}

pub fn key(table: Table, capture_id: &str) -> String {
    format!("{}/{}", table.name(), file_name(capture_id))
}

/// Where the rows lie that replace compacted ones. No glob of a table's files may match it.
pub fn update_folder(table: Table) -> String {
    format!("{METADATA_FOLDER}/updated_{}", table.name())
}

pub fn update_key(table: Table, capture_id: &str) -> String {
    format!("{}/{}", update_folder(table), file_name(capture_id))
}

pub fn claim_key(capture_id: &str) -> String {
    format!("{CLAIMS}/{capture_id}")
}

/// `None` unless this is the name of one capture's file.
pub fn capture_id_of(file_name: &str) -> Option<&str> {
    file_name.strip_suffix(".parquet").filter(|id| is_id(id))
}

pub fn is_id(text: &str) -> bool {
    text.len() == PLACEHOLDER_ID.len()
        && text != PLACEHOLDER_ID
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
