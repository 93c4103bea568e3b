//! S3, GCS and Azure through `object_store`, behind blocking calls. This is the only async code.

pub mod aws;
mod bucket;
mod explain;
mod listing;
#[cfg(any(test, feature = "query"))]
mod s3_access;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use futures::StreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt, PutMode, PutPayload, UpdateVersion};
use tempfile::NamedTempFile;

pub use self::bucket::{Bucket, Object, split_url};
use self::bucket::{unless_absent, until_answered, wait};
use super::{EndLength, Entries, FileEnd, Storage};
use crate::scratch::Scratch;
use crate::{Error, Result};

/// A dataset under a prefix of a bucket.
#[derive(Debug)]
pub struct Cloud {
    bucket: Bucket,
    /// Empty, or ending in a slash.
    prefix: String,
    staging: std::sync::OnceLock<Scratch>,
}

impl Cloud {
    pub fn open(url: &str) -> Result<Self> {
        let (bucket, prefix) = split_url(url)?;
        Ok(Self::new(Bucket::open(&bucket)?, prefix))
    }

    pub fn new(bucket: Bucket, prefix: &str) -> Self {
        let prefix = if prefix.is_empty() {
            String::new()
        } else {
            format!("{prefix}/")
        };
        Self {
            bucket,
            prefix,
            staging: Default::default(),
        }
    }

    /// The key within the bucket of a key within the dataset.
    fn bucket_key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

impl Storage for Cloud {
    fn uri(&self, key: &str) -> String {
        self.bucket.url_of(&self.bucket_key(key))
    }

    #[cfg(feature = "query")]
    fn s3_access(&self) -> Option<aws::S3Access> {
        self.bucket.s3_access.clone()
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let files = self.list_with_times(folder)?;
        Ok(files.into_iter().map(|(name, _)| name).collect())
    }

    fn list_with_times(&self, folder: &str) -> Result<Vec<(String, SystemTime)>> {
        let (objects, _) = self.bucket.list_folder(&self.bucket_key(folder))?;
        let named = |object: &Object| Some((object.key.rsplit_once('/')?.1.into(), object.written));
        Ok(objects.iter().filter_map(named).collect())
    }

    fn entries(&self, folder: &str) -> Result<Entries> {
        let folder = self.bucket_key(folder);
        let (objects, folders) = self.bucket.list_folder(folder.trim_end_matches('/'))?;
        let name = |key: &str| key.rsplit('/').next().unwrap_or(key).to_owned();
        Ok(Entries {
            files: objects.iter().map(|object| name(&object.key)).collect(),
            folders: folders.iter().map(|key| name(key)).collect(),
        })
    }

    fn below(&self, folder: &str) -> Arc<dyn Storage> {
        let prefix = self.bucket_key(folder);
        Arc::new(Self::new(self.bucket.clone(), prefix.trim_end_matches('/')))
    }

    fn exists(&self, key: &str) -> Result<bool> {
        Ok(self.bucket.find(&self.bucket_key(key))?.is_some())
    }

    fn has_folder(&self, folder: &str) -> Result<bool> {
        self.bucket
            .request("list", &self.bucket_key(folder), async |store, path| {
                Ok(store.list(Some(path)).next().await.transpose()?.is_some())
            })
    }

    fn read(&self, key: &str) -> Result<Option<Bytes>> {
        self.bucket
            .request("read", &self.bucket_key(key), async |store, path| {
                unless_absent(async { store.get(path).await?.bytes().await }.await)
            })
    }

    fn read_end(&self, key: &str, length: EndLength) -> Result<Option<FileEnd>> {
        self.bucket
            .request("read", &self.bucket_key(key), async |store, path| {
                // The size comes with the start of the answer, and most files are wanted whole.
                let Some(whole) = unless_absent(store.get(path).await)? else {
                    return Ok(None);
                };
                let size = whole.meta.size;
                let start = size.saturating_sub(length(size));
                let wanted = if start == 0 {
                    whole
                } else {
                    let options = GetOptions::new()
                        .with_range(Some(start..size))
                        .with_if_match(whole.meta.e_tag.clone());
                    drop(whole);
                    store.get_opts(path, options).await?
                };
                let bytes = wanted.bytes().await?;
                Ok(Some(FileEnd { bytes, size }))
            })
    }

    fn open(&self, key: &str) -> Result<Option<File>> {
        let mut copy = tempfile::tempfile()
            .map_err(Error::io("create a temporary file for", self.uri(key)))?;
        Ok(self
            .bucket
            .download(&self.bucket_key(key), &mut copy)?
            .map(|_| copy))
    }

    fn stage(&self) -> Result<NamedTempFile> {
        let folder = match self.staging.get() {
            Some(scratch) => scratch.path(),
            None => Scratch::new()
                .map(|scratch| self.staging.get_or_init(|| scratch))?
                .path(),
        };
        NamedTempFile::new_in(folder).map_err(Error::io("create a file in", folder.display()))
    }

    fn publish(&self, files: Vec<(String, NamedTempFile)>) -> Result<()> {
        const AT_ONCE: usize = 8;
        let uploads = files
            .iter()
            .map(|(key, file)| self.bucket.upload(self.bucket_key(key), file.path()));
        let uploads = futures::stream::iter(uploads).buffer_unordered(AT_ONCE);
        // Each runs to its end, so that none arrives after this call has failed.
        let results: Vec<_> = wait(uploads.collect());
        results.into_iter().collect()
    }

    fn publish_if(&self, key: &str, expected: Option<&[u8]>, file: NamedTempFile) -> Result<bool> {
        let content =
            std::fs::read(file.path()).map_err(Error::io("read", file.path().display()))?;
        self.bucket
            .request("write", &self.bucket_key(key), async |store, path| {
                put_if(store, path, expected, content.into()).await
            })
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.bucket
            .request("delete", &self.bucket_key(key), async |store, path| {
                unless_absent(until_answered(async || store.delete(path).await).await).map(drop)
            })
    }
}

/// Writes an object only if it now holds `expected`, or is absent for `None`. Says whether it did.
async fn put_if(
    store: &dyn ObjectStore,
    path: &Path,
    expected: Option<&[u8]>,
    content: PutPayload,
) -> object_store::Result<bool> {
    use object_store::Error::{AlreadyExists, Precondition};

    let mut mode = PutMode::Create;
    if let Some(expected) = expected {
        let Some(current) = unless_absent(store.get(path).await)? else {
            return Ok(false);
        };
        mode = PutMode::Update(UpdateVersion {
            e_tag: current.meta.e_tag.clone(),
            version: current.meta.version.clone(),
        });
        if current.bytes().await? != expected {
            return Ok(false);
        }
    }
    let put = async || {
        store
            .put_opts(path, content.clone(), mode.clone().into())
            .await
    };
    match until_answered(put).await {
        Err(AlreadyExists { .. } | Precondition { .. }) => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

/// For a local failure in the middle of a request.
fn local_failure(cause: io::Error) -> object_store::Error {
    object_store::Error::Generic {
        store: "temporary file",
        source: cause.into(),
    }
}
