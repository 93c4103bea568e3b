//! Temporary folders: for unpacked archives, downloads, and a dataset's unfinished files.
//!
//! They can hold gigabytes, so none may outlive its process unnoticed. A signal handler can remove
//! them all, and each is locked while in use, so that another process can tell an abandoned one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tempfile::{NamedTempFile, TempDir};

use crate::{Error, Result};

const PREFIX: &str = "wavelake-scratch-";

/// The file that is locked for as long as its folder is in use.
const LOCK: &str = "in-use";

/// A folder that is removed when dropped.
#[derive(Debug)]
pub struct Scratch {
    // The fields are dropped in this order.
    _lock: File,
    folder: TempDir,
    _registration: Registration,
}

impl Scratch {
    /// A folder under `TMPDIR`. The first call removes those that killed processes left there.
    pub fn new() -> Result<Self> {
        static SWEEP: Once = Once::new();
        let parent = std::env::temp_dir();
        SWEEP.call_once(|| remove_abandoned(&parent));
        Self::new_in(&parent)
    }

    pub fn new_in(parent: &Path) -> Result<Self> {
        Self::create(parent).map_err(Error::io("create a temporary folder in", parent.display()))
    }

    fn create(parent: &Path) -> io::Result<Self> {
        let mut registry = registry();
        if registry.is_closed {
            return Err(io::Error::other("the process is ending"));
        }
        let folder = TempDir::with_prefix_in(PREFIX, parent)?;
        let lock = NamedTempFile::new_in(&folder)?;
        // The file gets its name only once it is locked, and so never on a file system without
        // locks. A folder that is in use therefore cannot look abandoned.
        let lock = match lock.as_file().try_lock() {
            Ok(()) => lock.persist(folder.path().join(LOCK))?,
            Err(_) => lock.into_file(),
        };
        registry.folders.push(folder.path().to_owned());
        Ok(Self {
            _lock: lock,
            _registration: Registration(folder.path().to_owned()),
            folder,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A temporary file that other programs can open by its path. It is removed when dropped.
#[derive(Debug)]
pub struct ScratchFile {
    file: NamedTempFile,
    _folder: Scratch,
}

impl ScratchFile {
    pub fn new() -> io::Result<Self> {
        let folder = Scratch::new().map_err(io::Error::other)?;
        Ok(Self {
            file: NamedTempFile::new_in(folder.path())?,
            _folder: folder,
        })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }
}

impl Write for ScratchFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// What the lock in a temporary folder says about the process that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FolderOwner {
    Running,
    Gone,
    /// There is no lock, or it cannot be tried.
    Unknown,
}

impl FolderOwner {
    pub fn of(folder: &Path) -> Self {
        // NFS locks only files that are open for writing.
        let lock = File::options()
            .read(true)
            .write(true)
            .open(folder.join(LOCK));
        match lock.map(|lock| lock.try_lock()) {
            Ok(Ok(())) => Self::Gone,
            Ok(Err(fs::TryLockError::WouldBlock)) => Self::Running,
            _ => Self::Unknown,
        }
    }
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX);
        if is_ours && FolderOwner::of(&entry.path()) == FolderOwner::Gone {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// The temporary folders of this process.
struct Registry {
    folders: Vec<PathBuf>,
    is_closed: bool,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
        folders: Vec::new(),
        is_closed: false,
    });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes a folder out of the registry when dropped.
#[derive(Debug)]
struct Registration(PathBuf);

impl Drop for Registration {
    fn drop(&mut self) {
        registry().folders.retain(|folder| *folder != self.0);
    }
}

/// Removes all of wavelake's temporary files, for a process that is about to end by a signal.
///
/// Work that is under way fails, and so does later work that needs such a file. No dataset is
/// harmed. Call this from an ordinary thread, not from within a signal handler.
pub fn remove_temporary_files() {
    /// Another thread may add a file while a folder is being emptied.
    const ATTEMPTS: usize = 100;
    let mut registry = registry();
    registry.is_closed = true;
    for folder in &registry.folders {
        for _ in 0..ATTEMPTS {
            if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_whose_owner_is_gone_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let live = Scratch::new_in(parent.path()).unwrap();
        let [abandoned, foreign] = [PREFIX, "other"].map(|name| parent.path().join(name));
        for folder in [&abandoned, &foreign] {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join(LOCK), "").unwrap();
        }
        remove_abandoned(parent.path());
        assert_eq!(
            [live.path(), &abandoned, &foreign].map(Path::exists),
            [true, false, true]
        );
    }
}
