//! A storage double for tests. It counts operations, and lets a test fail one or act between two.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::{EndLength, Entries, FileEnd, Storage};
use crate::{Error, Result};

pub struct Faulty {
    inner: Arc<dyn Storage>,
    steps: AtomicUsize,
    /// Called with a running number around each operation, which fails if this returns false.
    step: Box<dyn Fn(usize) -> bool + Send + Sync>,
}

impl std::fmt::Debug for Faulty {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(formatter)
    }
}

impl Faulty {
    pub fn new(
        inner: Arc<dyn Storage>,
        step: impl Fn(usize) -> bool + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            inner,
            steps: AtomicUsize::new(0),
            step: Box::new(step),
        })
    }

    pub fn steps(&self) -> usize {
        self.steps.load(Ordering::SeqCst)
    }

    fn step(&self) -> Result<()> {
        let goes_on = (self.step)(self.steps.fetch_add(1, Ordering::SeqCst));
        goes_on
            .then_some(())
            .ok_or_else(|| Error::dataset("injected fault"))
    }

    /// A failure after a write is a lost answer: the write has happened.
    fn write<T>(&self, operation: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = self.step().and_then(|()| operation())?;
        self.step().map(|()| result)
    }
}

impl Storage for Faulty {
    fn uri(&self, key: &str) -> String {
        self.inner.uri(key)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.step().and_then(|()| self.inner.list(folder))
    }

    fn list_with_times(&self, folder: &str) -> Result<Vec<(String, SystemTime)>> {
        self.step()
            .and_then(|()| self.inner.list_with_times(folder))
    }

    fn local_folder(&self) -> Option<&Path> {
        self.inner.local_folder()
    }

    fn read_end(&self, key: &str, length: EndLength) -> Result<Option<FileEnd>> {
        self.step().and_then(|()| self.inner.read_end(key, length))
    }

    fn entries(&self, folder: &str) -> Result<Entries> {
        self.step().and_then(|()| self.inner.entries(folder))
    }

    fn below(&self, folder: &str) -> Arc<dyn Storage> {
        self.inner.below(folder)
    }

    fn exists(&self, key: &str) -> Result<bool> {
        self.step().and_then(|()| self.inner.exists(key))
    }

    fn has_folder(&self, folder: &str) -> Result<bool> {
        self.step().and_then(|()| self.inner.has_folder(folder))
    }

    fn read(&self, key: &str) -> Result<Option<Bytes>> {
        self.step().and_then(|()| self.inner.read(key))
    }

    fn open(&self, key: &str) -> Result<Option<File>> {
        self.step().and_then(|()| self.inner.open(key))
    }

    fn stage(&self) -> Result<NamedTempFile> {
        self.step().and_then(|()| self.inner.stage())
    }

    fn publish(&self, files: Vec<(String, NamedTempFile)>) -> Result<()> {
        files
            .into_iter()
            .try_for_each(|file| self.write(|| self.inner.publish(vec![file])))
    }

    fn publish_if(&self, key: &str, expected: Option<&[u8]>, file: NamedTempFile) -> Result<bool> {
        self.write(|| self.inner.publish_if(key, expected, file))
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.write(|| self.inner.delete(key))
    }
}
