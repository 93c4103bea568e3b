//! Where a dataset is kept: a few operations on keys such as `waves/0123.parquet`, each atomic
//! by itself.

#[cfg(feature = "cloud")]
pub mod cloud;
#[cfg(test)]
pub mod faulty;
mod flush;
mod local;

use std::fmt::Debug;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use tempfile::NamedTempFile;

pub use self::local::open_to_lock;
use crate::{Error, Result};

/// The folder of a dataset in which local files are written before they get their names.
pub const STAGING_FOLDER: &str = "_wavelake/tmp";

/// The last bytes of a file.
#[cfg_attr(not(feature = "query"), allow(dead_code))]
pub struct FileEnd {
    pub bytes: Bytes,
    /// Of the whole file.
    pub size: u64,
}

/// The names of what lies directly in a folder, in no order.
#[derive(Default)]
pub struct Entries {
    pub files: Vec<String>,
    /// With links to folders, and links to nothing.
    pub folders: Vec<String>,
}

/// Chooses from a file's size how many bytes of its end to read.
pub type EndLength<'a> = &'a dyn Fn(u64) -> u64;

pub trait Storage: Debug + Send + Sync {
    /// The path or URL by which users and other engines know `key`.
    fn uri(&self, key: &str) -> String;

    /// The dataset's folder, unless it is in an object store.
    fn local_folder(&self) -> Option<&Path> {
        None
    }

    /// What another client needs to sign its requests as this storage does, if that is in S3.
    #[cfg(all(feature = "cloud", feature = "query"))]
    fn s3_access(&self) -> Option<cloud::aws::S3Access> {
        None
    }

    /// The names of the files directly in `folder`, in no order. Empty if there is no such folder.
    fn list(&self, folder: &str) -> Result<Vec<String>>;

    /// As [`Storage::list`], with the time at which each file was written.
    fn list_with_times(&self, folder: &str) -> Result<Vec<(String, SystemTime)>>;

    /// The files and folders directly in `folder`. Empty if there is no such folder.
    fn entries(&self, folder: &str) -> Result<Entries>;

    /// The storage of a folder within this one. It shares this one's connections.
    fn below(&self, folder: &str) -> Arc<dyn Storage>;

    fn exists(&self, key: &str) -> Result<bool>;

    fn has_folder(&self, folder: &str) -> Result<bool>;

    /// `None` if there is no such file, here and below.
    fn read(&self, key: &str) -> Result<Option<Bytes>>;

    /// Only a query's check of its files needs it.
    #[cfg_attr(not(feature = "query"), allow(dead_code))]
    fn read_end(&self, key: &str, length: EndLength) -> Result<Option<FileEnd>>;

    /// The content as a local file, for what may not fit in memory.
    fn open(&self, key: &str) -> Result<Option<File>>;

    /// A local file to fill and then publish. It vanishes when dropped.
    fn stage(&self) -> Result<NamedTempFile>;

    /// Makes each file appear whole under its key, in any order. They are all durable on return.
    fn publish(&self, files: Vec<(String, NamedTempFile)>) -> Result<()>;

    /// Publishes a small file only if `key` now holds `expected`, or nothing for `None`. Says
    /// whether it did.
    fn publish_if(&self, key: &str, expected: Option<&[u8]>, file: NamedTempFile) -> Result<bool>;

    /// Succeeds also when there is nothing to delete.
    fn delete(&self, key: &str) -> Result<()>;
}

/// The storage at a path or URL. Nothing is read or created yet.
pub fn open(location: &str) -> Result<Arc<dyn Storage>> {
    // Often a variable that is not set. It must not stand for the current folder.
    if location.is_empty() {
        return Err(Error::dataset("the path of the dataset is empty"));
    }
    if !is_url(location) {
        return Ok(Arc::new(local::Local::new(location)));
    }
    #[cfg(feature = "cloud")]
    return Ok(Arc::new(cloud::Cloud::open(location)?));
    #[cfg(not(feature = "cloud"))]
    Err(without_cloud())
}

/// Whether `location` starts like `s3://`.
pub fn is_url(location: &str) -> bool {
    location
        .split_once("://")
        .is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.chars().all(char::is_alphanumeric))
}

#[cfg(not(feature = "cloud"))]
pub fn without_cloud() -> Error {
    Error::Usage(
        "this wavelake cannot open URLs: it was built without the feature `cloud`".to_owned(),
    )
}

/// Runs operations that mostly wait for a disk or a server, several at a time. Keeps their order.
pub fn concurrently<T: Sync, R: Send>(
    items: &[T],
    operation: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    const THREADS: usize = 16;
    let run = |share: &[T]| share.iter().map(&operation).collect::<Result<Vec<R>>>();
    let mut shares = items.chunks(items.len().div_ceil(THREADS).max(1));
    let Some(first) = shares.next() else {
        return Ok(Vec::new());
    };
    std::thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| run(share))).collect();
        let mut results = run(first)?;
        for other in others {
            results.extend(
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
            );
        }
        Ok(results)
    })
}
