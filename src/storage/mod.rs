//! Where a dataset is kept: a few operations on keys such as `waves/0123.parquet`, each atomic by itself.

mod local;

use std::fmt::Debug;
use std::sync::Arc;

use bytes::Bytes;
use tempfile::NamedTempFile;

use crate::Result;

/// The folder of a dataset in which local files are written before they get their names.
pub const STAGING_FOLDER: &str = "_wavelake/tmp";

pub trait Storage: Debug + Send + Sync {
    /// The path or URL by which users and other engines know `key`.
    fn uri(&self, key: &str) -> String;

    /// The names of the files directly in `folder`, in no order. None if there is no such folder.
    fn list(&self, folder: &str) -> Result<Vec<String>>;

    fn exists(&self, key: &str) -> Result<bool>;

    fn read(&self, key: &str) -> Result<Option<Bytes>>;

    /// A local file to fill and hand to [`Storage::publish`]. It vanishes when dropped.
    fn stage(&self) -> Result<NamedTempFile>;

    /// Makes each file appear whole under its key, in any order. They are all durable on return.
    fn publish(&self, files: Vec<(String, NamedTempFile)>) -> Result<()>;

    /// Makes `content` appear whole under `key`, unless something is there. Says whether it did.
    fn create_if_absent(&self, key: &str, content: &[u8]) -> Result<bool>;

    /// Succeeds also when there is nothing to delete.
    fn delete(&self, key: &str) -> Result<()>;
}

pub fn open(location: &str) -> Result<Arc<dyn Storage>> {
    Ok(Arc::new(local::Local::new(location)))
}
