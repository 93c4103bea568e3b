//! Inputs in an object store. A file is downloaded when it is first read, and its copy is deleted
//! when the last capture that uses it is dropped.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use tempfile::{NamedTempFile, TempPath};

use super::listing::FolderListing;
use crate::model::{Fetch, InputFile};
use crate::scratch::Scratch;
use crate::storage::cloud::{Bucket, Object, split_url};
use crate::{Error, Result};

#[derive(Default)]
pub struct Buckets {
    by_url: FxHashMap<String, Arc<OpenBucket>>,
}

#[derive(Debug)]
struct OpenBucket {
    bucket: Bucket,
    scratch: Scratch,
    /// The first request that failed while captures were being looked for.
    failure: OnceLock<String>,
}

impl OpenBucket {
    fn file(self: &Arc<Self>, object: Object) -> InputFile {
        let (path, size) = (self.bucket.url_of(&object.key).into(), object.size);
        let download = Download {
            source: self.clone(),
            object,
            copy: Mutex::default(),
        };
        InputFile {
            path,
            size,
            fetch: Some(Arc::new(download)),
        }
    }
}

impl Buckets {
    fn locate(&mut self, url: &Path) -> Result<(Arc<OpenBucket>, String)> {
        let url = url.to_string_lossy();
        let (bucket, key) = split_url(&url)?;
        if !self.by_url.contains_key(&bucket) {
            let source = OpenBucket {
                bucket: Bucket::open(&bucket)?,
                scratch: Scratch::new()?,
                failure: OnceLock::new(),
            };
            self.by_url.insert(bucket.clone(), Arc::new(source));
        }
        Ok((self.by_url[&bucket].clone(), key.to_owned()))
    }

    /// The URL as the paths of its files spell it.
    pub fn normalise(&mut self, url: &Path) -> Result<PathBuf> {
        self.locate(url)
            .map(|(source, key)| source.bucket.url_of(&key).into())
    }

    pub fn file(&mut self, url: &Path) -> Result<Option<InputFile>> {
        let (source, key) = self.locate(url)?;
        Ok(if key.is_empty() {
            None
        } else {
            source.bucket.find(&key)?.map(|object| source.file(object))
        })
    }

    /// All files below a folder.
    pub fn tree(&mut self, url: &Path) -> Result<Vec<InputFile>> {
        let (source, key) = self.locate(url)?;
        let objects = source
            .bucket
            .list_tree(&key)?
            .into_iter()
            .filter(|object| object.key != key);
        Ok(objects.map(|object| source.file(object)).collect())
    }

    pub fn list(&mut self, url: &Path) -> Result<FolderListing> {
        let (source, key) = self.locate(url)?;
        let (objects, folders) = source.bucket.list_folder(&key).inspect_err(|error| {
            // Access is often granted to one prefix only. Then there is nothing around it.
            if !is_access_denied(error) {
                source.failure.get_or_init(|| error.to_string());
            }
        })?;
        let files = objects
            .into_iter()
            .map(|object| source.file(object))
            .collect();
        Ok(FolderListing {
            files,
            folders: folders
                .iter()
                .map(|key| source.bucket.url_of(key).into())
                .collect(),
            broken_links: Vec::new(),
        })
    }

    /// Explains the keys that the listings since the last call could not include.
    pub fn take_unreadable_keys(&self) -> Vec<Error> {
        let buckets = self.by_url.values();
        buckets
            .flat_map(|source| source.bucket.take_unreadable_keys())
            .collect()
    }

    /// Fails if any request to the bucket has failed, since files may then be grouped wrongly.
    pub fn check(&mut self, url: &Path) -> Result<()> {
        self.locate(url)?
            .0
            .failure
            .get()
            .map_or(Ok(()), |failure| Err(Error::input(url.display(), failure)))
    }
}

fn is_access_denied(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.kind() == io::ErrorKind::PermissionDenied)
}

#[derive(Debug)]
struct Download {
    copy: Mutex<Option<TempPath>>,
    source: Arc<OpenBucket>,
    object: Object,
}

impl Download {
    fn download(&self) -> io::Result<TempPath> {
        let mut copy = NamedTempFile::new_in(self.source.scratch.path())?;
        match self
            .source
            .bucket
            .download(&self.object.key, copy.as_file_mut())
        {
            Ok(Some(size)) if size == self.object.size => Ok(copy.into_temp_path()),
            Ok(_) => Err(io::Error::other(
                "it has changed since it was listed. Run this again",
            )),
            Err(Error::Io { cause, .. }) => Err(cause),
            Err(error) => Err(io::Error::other(error)),
        }
    }
}

impl Fetch for Download {
    fn local_path(&self) -> io::Result<PathBuf> {
        let mut copy = self.copy.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(path) = &*copy {
            return Ok(path.to_path_buf());
        }
        let downloaded = self.download().inspect_err(|cause| {
            let url = self.source.bucket.url_of(&self.object.key);
            self.source
                .failure
                .get_or_init(|| format!("cannot read {url}: {cause}"));
        })?;
        Ok(copy.insert(downloaded).to_path_buf())
    }

    fn start(&self, length: u64) -> Option<io::Result<Vec<u8>>> {
        let (source, key) = (&self.source, &self.object.key);
        let start = match length.min(self.object.size) {
            0 => Ok(Vec::new()),
            length => source.bucket.read_start(key, length),
        };
        // An unrelated object that may not be read is no reason to give up its neighbours.
        if let Err(error) = &start
            && !is_access_denied(error)
        {
            source.failure.get_or_init(|| error.to_string());
        }
        Some(start.map_err(io::Error::other))
    }

    fn release(&self) {
        *self.copy.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
