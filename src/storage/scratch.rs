//! Temporary folders for unpacked archives, downloads and uploads. They can hold gigabytes, so those that a killed
//! process left behind are removed by the next one.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Once;

use tempfile::{NamedTempFile, TempDir};

use crate::{Error, Result};

const PREFIX: &str = "wavelake-scratch-";

/// Locked for as long as its folder is in use.
const LOCK: &str = "in-use";

/// A folder under `TMPDIR` that is removed when dropped.
#[derive(Debug)]
pub struct Scratch {
    _lock: File,
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        static SWEEP: Once = Once::new();
        let parent = std::env::temp_dir();
        SWEEP.call_once(|| remove_abandoned(&parent));
        Self::new_in(&parent).map_err(Error::io("create a temporary folder in", parent.display()))
    }

    fn new_in(parent: &Path) -> io::Result<Self> {
        let folder = TempDir::with_prefix_in(PREFIX, parent)?;
        let lock = NamedTempFile::new_in(&folder)?;
        // It gets its name only once it is locked. Without locks it gets none, and the folder is never swept.
        let is_locked = lock.as_file().try_lock().is_ok();
        let _lock = if is_locked {
            lock.persist(folder.path().join(LOCK))?
        } else {
            lock.into_file()
        };
        Ok(Self { _lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes());
        let lock = || {
            File::options()
                .read(true)
                .write(true)
                .open(entry.path().join(LOCK))
        };
        if is_ours && lock().is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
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
