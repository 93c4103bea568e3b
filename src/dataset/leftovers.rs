//! What stopped writers leave behind, and how it is removed beside running ones.
//!
//! Two locks tell the two apart. A writer locks its own temporary folder for as long as it runs.
//! And it shares a lock on the manifest from a capture's claim to its row, so whoever holds that
//! lock alone knows that no uncommitted file is still needed. An object store has no locks, so
//! nothing is removed there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Dataset;
use super::layout::{MANIFEST, claim_key, key};
use crate::schema::Table;
use crate::scratch::FolderOwner;
use crate::storage::{STAGING_FOLDER, open_to_lock};
use crate::{Error, Result};

/// What no lock speaks for is removed once it has been untouched for this long.
const STALE_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// The first release takes neither lock, and can write only this schema version.
const VERSION_OF_UNLOCKED_WRITERS: u32 = 1;

/// A file or folder that no committed capture needs.
pub enum Leftover {
    /// A table's file of a capture that has no row of `captures`.
    Uncommitted(Table, String),
    /// A table's file that its capture's row does not count.
    Uncounted(Table, String),
    /// The claim of a capture that has no row of `captures`.
    Claim(String),
    /// An entry of the staging folder whose writer is not known to be running.
    Temporary(String),
    /// The key of a file that wavelake did not write. It is never removed.
    Foreign(String),
}

impl Leftover {
    pub fn key(&self) -> String {
        match self {
            Self::Uncommitted(table, id) | Self::Uncounted(table, id) => key(*table, id),
            Self::Claim(id) => claim_key(id),
            Self::Temporary(name) => format!("{STAGING_FOLDER}/{name}"),
            Self::Foreign(key) => key.clone(),
        }
    }

    /// What it is, and what to do, to follow its path.
    pub fn description(&self) -> &'static str {
        match self {
            Self::Uncommitted(..) => {
                "belongs to a capture that was never committed, yet other engines see its rows. \
                 Convert that capture again"
            }
            Self::Uncounted(..) => {
                "is left from a convert that stopped while it added this table to its capture. \
                 Run that convert again"
            }
            Self::Claim(_) => {
                "marks a capture that was begun but never committed, or whose file in captures/ \
                 is lost. Convert that capture again"
            }
            Self::Temporary(_) => "is temporary, and may be deleted when no writer is running",
            Self::Foreign(_) => {
                "is not a file of this dataset, and other engines may trip over it. Move it away"
            }
        }
    }
}

/// What came of an attempt to remove a leftover.
pub enum Removal {
    Removed,
    /// With the reason, if there is more to say than its description.
    Kept(Option<&'static str>),
}

const TOO_YOUNG: &str = "its writer may still be running, so it is removed when it is a day old";

impl Dataset {
    /// Keeps [`Cleaner`] from removing uncommitted files, until the result is dropped.
    pub(super) fn lock_for_commit(&self) -> Option<File> {
        let manifest = File::open(self.storage.local_folder()?.join(MANIFEST)).ok()?;
        // Where there are no locks, the cleaner gets none either.
        manifest.lock_shared().ok().map(|()| manifest)
    }

    pub(super) fn temporary_leftovers(&self) -> Result<Vec<Leftover>> {
        let mut names = match self.storage.local_folder() {
            Some(root) => unowned_entries(&root.join(STAGING_FOLDER)),
            // A copy of a dataset from a disk may have brought some.
            None => self.storage.list(STAGING_FOLDER)?,
        };
        names.sort();
        Ok(names.into_iter().map(Leftover::Temporary).collect())
    }
}

fn unowned_entries(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| FolderOwner::of(&entry.path()) != FolderOwner::Running)
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect()
}

/// Removes leftovers. While it exists, writers wait before they commit.
pub struct Cleaner<'a> {
    dataset: &'a Dataset,
    /// The locked manifest, or why it could not be locked.
    lock: Result<File, &'static str>,
}

impl<'a> Cleaner<'a> {
    pub fn new(dataset: &'a Dataset) -> Self {
        Self {
            dataset,
            lock: lock_alone(dataset),
        }
    }

    /// A capture's files must come before its claim.
    pub fn remove(&self, leftover: &Leftover) -> Result<Removal> {
        let (table, capture_id) = match leftover {
            Leftover::Foreign(_) => return Ok(Removal::Kept(None)),
            Leftover::Temporary(_) => return self.remove_temporary(leftover),
            Leftover::Uncommitted(table, id) | Leftover::Uncounted(table, id) => (Some(*table), id),
            Leftover::Claim(id) => (None, id),
        };
        if let Err(reason) = self.lock {
            return Ok(Removal::Kept(Some(reason)));
        }
        // A writer may have finished since the leftover was found.
        let is_needed = match table {
            Some(table) => self.is_counted(table, capture_id)?,
            // The claim keeps a writer with another recipe from adopting the files.
            None => self.has_files(capture_id)?,
        };
        if is_needed {
            return Ok(Removal::Kept(None));
        }
        let is_stale = self.path_of(leftover).is_some_and(|path| is_stale(&path));
        if self.dataset.version() == VERSION_OF_UNLOCKED_WRITERS && !is_stale {
            return Ok(Removal::Kept(Some(TOO_YOUNG)));
        }
        self.dataset.storage.delete(&leftover.key())?;
        Ok(Removal::Removed)
    }

    fn remove_temporary(&self, leftover: &Leftover) -> Result<Removal> {
        let Some(path) = self.path_of(leftover) else {
            return Ok(Removal::Kept(None));
        };
        match FolderOwner::of(&path) {
            FolderOwner::Gone => {}
            FolderOwner::Unknown if is_stale(&path) => {}
            _ => return Ok(Removal::Kept(Some(TOO_YOUNG))),
        }
        let removed = if path.is_dir() {
            fs::remove_dir_all(&path)
        } else {
            fs::remove_file(&path)
        };
        match removed {
            // Otherwise another process has removed it.
            Err(cause) if path.exists() => Err(Error::io("delete", path.display())(cause)),
            _ => Ok(Removal::Removed),
        }
    }

    fn is_counted(&self, table: Table, capture_id: &str) -> Result<bool> {
        let row = self.dataset.committed(capture_id)?;
        Ok(row.is_some_and(|row| row.rows(table) > 0))
    }

    fn has_files(&self, capture_id: &str) -> Result<bool> {
        for table in self.dataset.tables() {
            if self.dataset.storage.exists(&key(table, capture_id))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn path_of(&self, leftover: &Leftover) -> Option<PathBuf> {
        Some(self.dataset.storage.local_folder()?.join(leftover.key()))
    }
}

fn lock_alone(dataset: &Dataset) -> Result<File, &'static str> {
    const NO_LOCK: &str = "without a file lock it cannot be told from a running writer's work; \
                           `wavelake compact` makes a copy without it";
    let path = dataset
        .storage
        .local_folder()
        .ok_or(NO_LOCK)?
        .join(MANIFEST);
    let manifest = open_to_lock(&path).or(Err(NO_LOCK))?;
    match manifest.try_lock() {
        Ok(()) => Ok(manifest),
        Err(fs::TryLockError::WouldBlock) => Err("a writer is committing, so try again later"),
        Err(fs::TryLockError::Error(_)) => Err(NO_LOCK),
    }
}

fn is_stale(path: &Path) -> bool {
    let modified = fs::symlink_metadata(path).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STALE_AFTER))
}
