//! The content of one folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::model::InputFile;

/// What a folder holds, each list in the order of its names.
#[derive(Debug, Default)]
pub struct FolderListing {
    pub files: Vec<InputFile>,
    pub folders: Vec<PathBuf>,
    /// Links that cannot be followed, each with the cause.
    pub broken_links: Vec<(PathBuf, io::Error)>,
}

impl FolderListing {
    /// Lists a folder on a disk. Follows links, and passes over pipes and devices.
    pub fn of_local(folder: &Path) -> io::Result<Self> {
        let mut listing = Self::default();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type()?);
            if kind.is_dir() {
                listing.folders.push(path);
                continue;
            }
            let is_link = kind.is_symlink();
            let metadata = if is_link {
                fs::metadata(&path)
            } else {
                entry.metadata()
            };
            match metadata {
                Ok(found) if found.is_file() => listing.files.push(InputFile {
                    path,
                    size: found.len(),
                    fetch: None,
                }),
                Ok(found) if found.is_dir() => listing.folders.push(path),
                Ok(_) => {}
                Err(cause) if is_link => listing.broken_links.push((path, cause)),
                // It was deleted after the folder was read.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(listing)
    }

    /// Sorts the lists, and drops the `._*` companions that macOS adds.
    pub fn tidy(&mut self) {
        let is_companion = |path: &Path| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
        };
        self.files.retain(|file| !is_companion(&file.path));
        self.folders.retain(|path| !is_companion(path));
        self.files
            .sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        self.folders
            .sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        self.broken_links.sort_by(|(a, _), (b, _)| a.cmp(b));
    }

    pub fn file(&self, path: &Path) -> Option<&InputFile> {
        let position = self
            .files
            .binary_search_by_key(&path.as_os_str(), |file| file.path.as_os_str());
        self.files.get(position.ok()?)
    }
}
