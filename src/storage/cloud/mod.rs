//! S3, GCS and Azure through `object_store`, behind blocking calls. This is the only async code.

pub mod aws;
mod bucket;
mod explain;

use std::fs::File;
use std::io;

use bytes::Bytes;
use futures::StreamExt;
use object_store::{ObjectStoreExt, PutMode, PutPayload, UpdateVersion};
use tempfile::NamedTempFile;

pub use self::bucket::{Bucket, Object, split_url};
use self::bucket::{unless_absent, until_answered, wait};
use super::{Scratch, Storage};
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

    fn full(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

impl Storage for Cloud {
    fn uri(&self, key: &str) -> String {
        self.bucket.url_of(&self.full(key))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let (objects, _) = self.bucket.list_folder(&self.full(folder))?;
        Ok(objects
            .iter()
            .filter_map(|object| Some(object.key.rsplit_once('/')?.1.to_owned()))
            .collect())
    }

    fn exists(&self, key: &str) -> Result<bool> {
        Ok(self.bucket.find(&self.full(key))?.is_some())
    }

    fn has_folder(&self, folder: &str) -> Result<bool> {
        self.bucket
            .request("list", &self.full(folder), async |store, path| {
                Ok(store.list(Some(path)).next().await.transpose()?.is_some())
            })
    }

    fn read(&self, key: &str) -> Result<Option<Bytes>> {
        self.bucket
            .request("read", &self.full(key), async |store, path| {
                unless_absent(async { store.get(path).await?.bytes().await }.await)
            })
    }

    fn open(&self, key: &str) -> Result<Option<File>> {
        let mut copy = tempfile::tempfile()
            .map_err(Error::io("create a temporary file for", self.uri(key)))?;
        Ok(self
            .bucket
            .download(&self.full(key), &mut copy)?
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
            .map(|(key, file)| self.bucket.upload(self.full(key), file.path()));
        // Each runs to its end, so that none arrives after this call has failed.
        wait(
            futures::stream::iter(uploads)
                .buffer_unordered(AT_ONCE)
                .collect::<Vec<_>>(),
        )
        .into_iter()
        .collect()
    }

    fn publish_if(&self, key: &str, expected: Option<&[u8]>, file: NamedTempFile) -> Result<bool> {
        let content =
            std::fs::read(file.path()).map_err(Error::io("read", file.path().display()))?;
        self.bucket
            .request("write", &self.full(key), async |store, path| {
                let mode = match expected {
                    None => PutMode::Create,
                    Some(expected) => {
                        let Some(current) = unless_absent(store.get(path).await)? else {
                            return Ok(false);
                        };
                        let (e_tag, version) =
                            (current.meta.e_tag.clone(), current.meta.version.clone());
                        if current.bytes().await? != expected {
                            return Ok(false);
                        }
                        PutMode::Update(UpdateVersion { e_tag, version })
                    }
                };
                let content = PutPayload::from(content);
                match until_answered(async || {
                    store
                        .put_opts(path, content.clone(), mode.clone().into())
                        .await
                })
                .await
                {
                    Err(
                        object_store::Error::AlreadyExists { .. }
                        | object_store::Error::Precondition { .. },
                    ) => Ok(false),
                    outcome => outcome.map(|_| true),
                }
            })
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.bucket
            .request("delete", &self.full(key), async |store, path| {
                unless_absent(until_answered(async || store.delete(path).await).await).map(drop)
            })
    }
}

/// For a local failure in the middle of a request.
fn local_failure(cause: io::Error) -> object_store::Error {
    object_store::Error::Generic {
        store: "temporary file",
        source: cause.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Seek, Write};

    use super::*;

    #[test]
    fn a_file_of_several_parts_comes_back_whole() {
        let storage = Cloud::new(Bucket::in_memory(), "a b");
        for length in [0, 5, bucket::PART_BYTES, 2 * bucket::PART_BYTES + 3] {
            let (mut file, mut content) = (storage.stage().unwrap(), vec![0; length as usize]);
            fastrand::Rng::with_seed(length).fill(&mut content);
            file.write_all(&content).unwrap();
            storage.publish(vec![("t/f".to_owned(), file)]).unwrap();
            let (mut copy, mut read) = (storage.open("t/f").unwrap().unwrap(), Vec::new());
            copy.rewind()
                .and_then(|()| copy.read_to_end(&mut read))
                .unwrap();
            assert!(read == content, "{length}");
        }
        assert_eq!(storage.list("t").unwrap(), ["f"]);
        assert!(storage.open("t/g").unwrap().is_none());
    }
}
