//! One Parquet file of a table, and the errors that name it.

use std::fmt::Display;
use std::sync::Arc;

use super::layout::update_key;
use crate::Error;
use crate::schema::Table;
use crate::storage::Storage;

/// One Parquet file of a table.
#[derive(Clone, Debug)]
pub struct TableFile {
    /// A path or URL that other engines can open.
    pub uri: String,
    /// `None` for a compacted file, which holds several captures in the order of their ids.
    pub capture_id: Option<String>,
    pub(super) key: String,
    /// Whether it was added to a compacted capture.
    pub(super) is_of_update: bool,
    pub(super) storage: Arc<dyn Storage>,
}

impl TableFile {
    pub(super) fn new(storage: &Arc<dyn Storage>, key: String, capture_id: Option<&str>) -> Self {
        Self {
            uri: storage.uri(&key),
            capture_id: capture_id.map(str::to_owned),
            key,
            is_of_update: false,
            storage: storage.clone(),
        }
    }

    pub(super) fn is_compacted(&self) -> bool {
        self.capture_id.is_none()
    }

    /// What another client needs to sign its requests as wavelake does, if the file is in S3.
    #[cfg(all(feature = "cloud", feature = "query"))]
    pub fn s3_access(&self) -> Option<crate::storage::cloud::aws::S3Access> {
        self.storage.s3_access()
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        Error::damaged(format!(
            "{} is damaged ({cause}). {}",
            self.uri,
            self.remedy()
        ))
    }

    pub fn missing(&self) -> Error {
        Error::damaged(format!("{} is missing. {}", self.uri, self.remedy()))
    }

    fn remedy(&self) -> String {
        match &self.capture_id {
            None => "Restore it from a copy, or compact the original dataset again".to_owned(),
            Some(id) if self.is_of_update => format!(
                "Delete {}, and convert its capture again",
                self.storage.uri(&update_key(Table::Captures, id))
            ),
            Some(_) => "Convert its capture again with --force".to_owned(),
        }
    }
}
