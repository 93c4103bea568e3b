//! A dataset in a folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::{STAGING_FOLDER, Storage};
use crate::{Error, Result};

#[derive(Debug)]
pub struct Local {
    root: PathBuf,
}

impl Local {
    pub fn new(root: &str) -> Self {
        Self { root: root.into() }
    }

    /// The path of `key`, with its folder made.
    fn prepare(&self, key: &str) -> Result<PathBuf> {
        let path = self.root.join(key);
        let folder = path.parent().unwrap_or(&self.root);
        if !folder.is_dir() {
            fs::create_dir_all(folder).map_err(Error::io("create the folder", folder.display()))?;
        }
        Ok(path)
    }
}

impl Storage for Local {
    fn uri(&self, key: &str) -> String {
        self.root.join(key).to_string_lossy().into_owned()
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let names = fs::read_dir(self.root.join(folder)).and_then(|entries| {
            let files = entries.filter(|entry| !entry.as_ref().is_ok_and(|e| e.file_type().is_ok_and(|t| t.is_dir())));
            files.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        });
        Ok(unless_absent(names).map_err(Error::io("list", self.uri(folder)))?.unwrap_or_default())
    }

    fn exists(&self, key: &str) -> Result<bool> {
        let found = unless_absent(fs::metadata(self.root.join(key)));
        Ok(found.map_err(Error::io("look for", self.uri(key)))?.is_some())
    }

    fn read(&self, key: &str) -> Result<Option<Bytes>> {
        let content = unless_absent(fs::read(self.root.join(key)));
        Ok(content.map_err(Error::io("read", self.uri(key)))?.map(Bytes::from))
    }

    fn stage(&self) -> Result<NamedTempFile> {
        let folder = self.root.join(STAGING_FOLDER);
        self.prepare(&format!("{STAGING_FOLDER}/file"))?;
        // Opened like any file, since a temporary file's default mode would hide the dataset from other users.
        let file = tempfile::Builder::new().rand_bytes(12).make_in(&folder, |path| File::create_new(path));
        file.map_err(Error::io("create a file in", folder.display()))
    }

    fn publish(&self, files: Vec<(String, NamedTempFile)>) -> Result<()> {
        sync_together(&files, |(key, file)| file.as_file().sync_data().map_err(Error::io("write", self.uri(key))))?;
        let mut folders = BTreeSet::new();
        for (key, file) in files {
            let path = self.prepare(&key)?;
            file.persist(&path).map_err(|failed| Error::io("write", path.display())(failed.error))?;
            folders.extend(path.parent().map(Path::to_owned));
        }
        sync_together(&Vec::from_iter(folders), |folder| {
            sync_folder(folder).map_err(Error::io("sync", folder.display()))
        })
    }

    fn create_if_absent(&self, key: &str, content: &[u8]) -> Result<bool> {
        let path = self.prepare(key)?;
        let mut file = self.stage()?;
        let written = file.write_all(content).and_then(|()| file.as_file().sync_data());
        match written.and_then(|()| file.persist_noclobber(&path).map_err(|failed| failed.error)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            outcome => outcome.map(|_| true).map_err(Error::io("write", path.display())),
        }
    }

    fn delete(&self, key: &str) -> Result<()> {
        unless_absent(fs::remove_file(self.root.join(key))).map(drop).map_err(Error::io("delete", self.uri(key)))
    }
}

fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Syncs that wait at the same time share one flush of the disk.
fn sync_together<T: Sync>(items: &[T], sync: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let Some((first, rest)) = items.split_first() else { return Ok(()) };
    std::thread::scope(|scope| {
        let others: Vec<_> = rest.iter().map(|item| scope.spawn(|| sync(item))).collect();
        sync(first)?;
        others.into_iter().try_for_each(|other| other.join().expect("a sync does not panic"))
    })
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    // Windows cannot open a folder, and journals renames by itself.
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
