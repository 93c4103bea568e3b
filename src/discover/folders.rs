//! Lists folders, each once, since a capture's files lie in several and many captures share them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::model::InputFile;
use crate::{Error, Result};

/// What a folder holds, each list in the order of its names.
#[derive(Debug, Default)]
pub struct Listing {
    pub files: Vec<InputFile>,
    pub folders: Vec<PathBuf>,
}

/// What an INPUT names.
pub enum Target {
    File(PathBuf),
    Folder(PathBuf),
}

#[derive(Default)]
pub struct Folders {
    listings: FxHashMap<PathBuf, Rc<Listing>>,
}

impl Folders {
    /// The input as a path without `.` and `..`, so that the folders around it can be found.
    pub fn resolve(&mut self, input: &Path) -> Result<Target> {
        let resolve = || match (fs::metadata(input)?.is_dir(), input.parent(), input.file_name()) {
            // A link to a file belongs to the capture around the link.
            (false, Some(parent), Some(name)) => {
                Ok(Target::File(Path::new(".").join(parent).canonicalize()?.join(name)))
            }
            _ => input.canonicalize().map(Target::Folder),
        };
        resolve().map_err(Error::io("read", input.display()))
    }

    /// The same for all paths that lead to one folder.
    pub fn identity(&self, folder: &Path) -> PathBuf {
        folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
    }

    pub fn list(&mut self, folder: &Path) -> Result<Rc<Listing>> {
        if let Some(listing) = self.listings.get(folder) {
            return Ok(listing.clone());
        }
        let mut listing = list_local(folder).map_err(Error::io("list", folder.display()))?;
        listing.files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        listing.folders.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Ok(self.listings.entry(folder.to_owned()).or_insert(Rc::new(listing)).clone())
    }

    /// For folders that are only looked into on the chance of related files. The walk reports its own failures.
    pub fn peek(&mut self, folder: &Path) -> Rc<Listing> {
        self.list(folder).unwrap_or_default()
    }
}

/// Follows links. Broken ones, pipes and devices are passed over, and so are the `._*` companions that macOS adds.
fn list_local(folder: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b"._") {
            continue;
        }
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_dir() {
            listing.folders.push(path);
            continue;
        }
        match if kind.is_symlink() { fs::metadata(&path) } else { entry.metadata() } {
            Ok(found) if found.is_file() => listing.files.push(InputFile { path, size: found.len(), fetch: None }),
            Ok(found) if found.is_dir() => listing.folders.push(path),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !kind.is_symlink() => return Err(error),
            _ => {}
        }
    }
    Ok(listing)
}
