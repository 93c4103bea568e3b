//! A dataset in a folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::flush::run_together;
use super::{EndLength, Entries, FileEnd, STAGING_FOLDER, Storage};
use crate::scratch::Scratch;
use crate::{Error, Result};

#[derive(Debug)]
pub struct Local {
    root: PathBuf,
    /// This writer's own folder within the staging folder.
    staging: OnceLock<Scratch>,
}

impl Local {
    pub fn new(root: &str) -> Self {
        Self {
            root: root.into(),
            staging: OnceLock::new(),
        }
    }

    fn staging(&self) -> Result<&Path> {
        if let Some(scratch) = self.staging.get() {
            return Ok(scratch.path());
        }
        let parent = self.root.join(STAGING_FOLDER);
        fs::create_dir_all(&parent).map_err(Error::io("create the folder", parent.display()))?;
        let scratch = Scratch::new_in(&parent)?;
        Ok(self.staging.get_or_init(|| scratch).path())
    }

    /// The entries of a folder that are no folders themselves.
    fn files_in(&self, folder: &str) -> Result<Vec<fs::DirEntry>> {
        let entries = fs::read_dir(self.root.join(folder)).and_then(Iterator::collect);
        let entries = unless_absent(entries).map_err(Error::io("list", self.uri(folder)))?;
        let mut files: Vec<fs::DirEntry> = entries.unwrap_or_default();
        files.retain(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir()));
        Ok(files)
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

    fn local_folder(&self) -> Option<&Path> {
        Some(&self.root)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self.files_in(folder)?.iter().map(name_of).collect())
    }

    fn list_with_times(&self, folder: &str) -> Result<Vec<(String, SystemTime)>> {
        // A file may be deleted between the listing and the question.
        let with_time =
            |entry: &fs::DirEntry| Some((name_of(entry), entry.metadata().ok()?.modified().ok()?));
        Ok(self
            .files_in(folder)?
            .iter()
            .filter_map(with_time)
            .collect())
    }

    fn entries(&self, folder: &str) -> Result<Entries> {
        let listed = fs::read_dir(self.root.join(folder)).and_then(Iterator::collect);
        let listed: Option<Vec<fs::DirEntry>> =
            unless_absent(listed).map_err(Error::io("list", self.uri(folder)))?;
        let mut entries = Entries::default();
        for entry in listed.unwrap_or_default() {
            let is_file = match entry.file_type() {
                Ok(kind) if !kind.is_symlink() => !kind.is_dir(),
                _ => fs::metadata(entry.path()).is_ok_and(|target| !target.is_dir()),
            };
            match is_file {
                true => entries.files.push(name_of(&entry)),
                false => entries.folders.push(name_of(&entry)),
            }
        }
        Ok(entries)
    }

    fn below(&self, folder: &str) -> Arc<dyn Storage> {
        Arc::new(Self::new(&self.uri(folder)))
    }

    fn exists(&self, key: &str) -> Result<bool> {
        let found = unless_absent(fs::metadata(self.root.join(key)));
        Ok(found
            .map_err(Error::io("look for", self.uri(key)))?
            .is_some())
    }

    fn has_folder(&self, folder: &str) -> Result<bool> {
        self.exists(folder)
    }

    fn read(&self, key: &str) -> Result<Option<Bytes>> {
        let content = unless_absent(fs::read(self.root.join(key)));
        Ok(content
            .map_err(Error::io("read", self.uri(key)))?
            .map(Bytes::from))
    }

    fn read_end(&self, key: &str, length: EndLength) -> Result<Option<FileEnd>> {
        let end = self.open(key)?.map(|file| read_end(file, length));
        end.transpose().map_err(Error::io("read", self.uri(key)))
    }

    fn open(&self, key: &str) -> Result<Option<File>> {
        unless_absent(File::open(self.root.join(key))).map_err(Error::io("read", self.uri(key)))
    }

    fn stage(&self) -> Result<NamedTempFile> {
        let folder = self.staging()?;
        // A temporary file's default mode would hide the dataset from other users.
        let file = tempfile::Builder::new()
            .rand_bytes(12)
            .make_in(folder, |path| File::create_new(path));
        file.map_err(Error::io("create a file in", folder.display()))
    }

    fn publish(&self, files: Vec<(String, NamedTempFile)>) -> Result<()> {
        let synced = run_together(files, |(key, file)| (file.as_file().sync_data(), key, file));
        let files = synced.into_iter().map(|(sync, key, file)| match sync {
            Ok(()) => Ok((key, file)),
            Err(cause) => Err(Error::io("write", self.uri(&key))(cause)),
        });
        let mut folders = BTreeSet::new();
        for (key, file) in files.collect::<Result<Vec<_>>>()? {
            let path = self.prepare(&key)?;
            file.persist(&path)
                .map_err(|failed| Error::io("write", path.display())(failed.error))?;
            folders.extend(path.parent().map(Path::to_owned));
        }
        run_together(Vec::from_iter(folders), |folder| sync_folder(&folder))
            .into_iter()
            .collect()
    }

    fn publish_if(&self, key: &str, expected: Option<&[u8]>, file: NamedTempFile) -> Result<bool> {
        let path = self.prepare(key)?;
        let published = file.as_file().sync_data().and_then(|()| match expected {
            Some(expected) => {
                unless_absent(replace(&path, expected, file)).map(Option::unwrap_or_default)
            }
            None => match file.persist_noclobber(&path) {
                Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => Ok(false),
                outcome => Ok(outcome.map(|_| true)?),
            },
        });
        let published = published.map_err(Error::io("write", path.display()))?;
        sync_folder(path.parent().unwrap_or(&self.root)).map(|()| published)
    }

    fn delete(&self, key: &str) -> Result<()> {
        let path = self.root.join(key);
        let deleted =
            unless_absent(fs::remove_file(&path)).map_err(Error::io("delete", path.display()))?;
        deleted.and(path.parent()).map_or(Ok(()), sync_folder)
    }
}

fn name_of(entry: &fs::DirEntry) -> String {
    entry.file_name().to_string_lossy().into_owned()
}

fn read_end(mut file: File, length: EndLength) -> io::Result<FileEnd> {
    let size = file.metadata()?.len();
    let length = length(size).min(size);
    if length < size {
        file.seek(SeekFrom::Start(size - length))?;
    }
    let mut bytes = vec![0; length as usize];
    file.read_exact(&mut bytes)?;
    Ok(FileEnd {
        bytes: bytes.into(),
        size,
    })
}

fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

/// Replaces a file if it holds `expected`. Writers that expect the same content lock the same file,
/// and the later one then finds another file under its name.
fn replace(path: &Path, expected: &[u8], file: NamedTempFile) -> io::Result<bool> {
    let current = open_to_lock(path)?;
    // Some cluster file systems have no locks, and a lock on Windows would block the read below.
    if cfg!(unix) {
        let _ = current.lock();
    }
    Ok(fs::read(path)? == expected && file.persist(path).map(|_| true)?)
}

/// NFS locks only files that are open for writing, which another user's file may not allow.
pub fn open_to_lock(path: &Path) -> io::Result<File> {
    let writable = File::options().read(true).write(true).open(path);
    writable.or_else(|_| File::open(path))
}

fn sync_folder(folder: &Path) -> Result<()> {
    // Windows cannot open a folder, and journals renames by itself.
    let synced = if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all())
    } else {
        Ok(())
    };
    synced.map_err(Error::io("sync", folder.display()))
}
