//! Inputs in an object store. A file is downloaded when it is first read, and its copy goes with its last capture.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use tempfile::{NamedTempFile, TempPath};

use super::folders::Listing;
use crate::model::{Fetch, InputFile};
use crate::storage::Scratch;
use crate::storage::cloud::{Bucket, Object, split_url};
use crate::{Error, Result};

#[derive(Default)]
pub struct Remote {
    origins: FxHashMap<String, Arc<Origin>>,
}

#[derive(Debug)]
struct Origin {
    bucket: Bucket,
    scratch: Scratch,
    /// The first request that failed while captures were being looked for.
    failure: OnceLock<String>,
}

impl Origin {
    fn file(self: &Arc<Self>, object: Object) -> InputFile {
        let (path, size) = (self.bucket.url_of(&object.key).into(), object.size);
        let download = Download {
            origin: self.clone(),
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

impl Remote {
    fn locate(&mut self, url: &Path) -> Result<(Arc<Origin>, String)> {
        let url = url.to_string_lossy();
        let (bucket, key) = split_url(&url)?;
        if !self.origins.contains_key(&bucket) {
            let origin = Origin {
                bucket: Bucket::open(&bucket)?,
                scratch: Scratch::new()?,
                failure: OnceLock::new(),
            };
            self.origins.insert(bucket.clone(), Arc::new(origin));
        }
        Ok((self.origins[&bucket].clone(), key.to_owned()))
    }

    /// The URL as the paths of its files spell it.
    pub fn normalise(&mut self, url: &Path) -> Result<PathBuf> {
        self.locate(url)
            .map(|(origin, key)| origin.bucket.url_of(&key).into())
    }

    pub fn file(&mut self, url: &Path) -> Result<Option<InputFile>> {
        let (origin, key) = self.locate(url)?;
        Ok(if key.is_empty() {
            None
        } else {
            origin.bucket.find(&key)?.map(|object| origin.file(object))
        })
    }

    /// All files below a folder.
    pub fn tree(&mut self, url: &Path) -> Result<Vec<InputFile>> {
        let (origin, key) = self.locate(url)?;
        let objects = origin
            .bucket
            .list_tree(&key)?
            .into_iter()
            .filter(|object| object.key != key);
        Ok(objects.map(|object| origin.file(object)).collect())
    }

    pub fn list(&mut self, url: &Path) -> Result<Listing> {
        let (origin, key) = self.locate(url)?;
        let (objects, folders) = origin.bucket.list_folder(&key).inspect_err(|error| {
            // Access is often granted to one prefix only, and then there is nothing to find around it.
            if !matches!(error, Error::Io { cause, .. } if cause.kind() == io::ErrorKind::PermissionDenied) {
                origin.failure.get_or_init(|| error.to_string());
            }
        })?;
        let files = objects
            .into_iter()
            .map(|object| origin.file(object))
            .collect();
        Ok(Listing {
            files,
            folders: folders
                .iter()
                .map(|key| origin.bucket.url_of(key).into())
                .collect(),
        })
    }

    /// After a failed request files may have been grouped wrongly, so nothing found in that bucket can be trusted.
    pub fn check(&mut self, url: &Path) -> Result<()> {
        self.locate(url)?
            .0
            .failure
            .get()
            .map_or(Ok(()), |failure| Err(Error::input(url.display(), failure)))
    }
}

#[derive(Debug)]
struct Download {
    copy: Mutex<Option<TempPath>>,
    origin: Arc<Origin>,
    object: Object,
}

impl Download {
    fn download(&self) -> io::Result<TempPath> {
        let mut copy = NamedTempFile::new_in(self.origin.scratch.path())?;
        match self
            .origin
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
            let url = self.origin.bucket.url_of(&self.object.key);
            self.origin
                .failure
                .get_or_init(|| format!("cannot read {url}: {cause}"));
        })?;
        Ok(copy.insert(downloaded).to_path_buf())
    }

    fn release(&self) {
        *self.copy.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
