//! Where a dataset is kept: a few operations on keys such as `waves/0123.parquet`, each atomic by itself.

#[cfg(feature = "cloud")]
pub mod cloud;
#[cfg(test)]
pub mod faulty;
mod flush;
mod local;
mod scratch;

use std::fmt::Debug;
use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use tempfile::NamedTempFile;

pub use self::scratch::Scratch;
use crate::Result;

/// The folder of a dataset in which local files are written before they get their names.
pub const STAGING_FOLDER: &str = "_wavelake/tmp";

pub trait Storage: Debug + Send + Sync {
    /// The path or URL by which users and other engines know `key`.
    fn uri(&self, key: &str) -> String;

    /// The names of the files directly in `folder`, in no order. None if there is no such folder.
    fn list(&self, folder: &str) -> Result<Vec<String>>;

    fn exists(&self, key: &str) -> Result<bool>;

    fn has_folder(&self, folder: &str) -> Result<bool>;

    fn read(&self, key: &str) -> Result<Option<Bytes>>;

    /// The content as a local file, for what may not fit in memory.
    fn open(&self, key: &str) -> Result<Option<File>>;

    /// A local file to fill and hand to [`Storage::publish`] or [`Storage::publish_if`]. It vanishes when dropped.
    fn stage(&self) -> Result<NamedTempFile>;

    /// Makes each file appear whole under its key, in any order. They are all durable on return.
    fn publish(&self, files: Vec<(String, NamedTempFile)>) -> Result<()>;

    /// Publishes a small file only if `key` now holds `expected`, or nothing for `None`. Says whether it did.
    fn publish_if(&self, key: &str, expected: Option<&[u8]>, file: NamedTempFile) -> Result<bool>;

    /// Succeeds also when there is nothing to delete.
    fn delete(&self, key: &str) -> Result<()>;
}

pub fn open(location: &str) -> Result<Arc<dyn Storage>> {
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
pub fn without_cloud() -> crate::Error {
    crate::Error::Usage(
        "this wavelake cannot open URLs: it was built without the feature `cloud`".to_owned(),
    )
}

/// Runs operations that mostly wait for a disk or a server, several at a time. The results are in order.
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
