//! Lists folders, each once, since a capture's files lie in several and many captures share them. A folder is on a
//! disk, in an object store or in an archive.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::archive::has_archive_name;
#[cfg(feature = "cloud")]
use super::remote::Remote;
use crate::model::InputFile;
use crate::{Error, Result, storage};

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
    /// An archive, and its own path or one that goes on inside it.
    Packed(InputFile, PathBuf),
}

#[derive(Default)]
pub struct Folders {
    listings: FxHashMap<PathBuf, Rc<Listing>>,
    /// `listings` are those of one archive, whose captures have no files outside it.
    pub is_archive: bool,
    #[cfg(feature = "cloud")]
    remote: Remote,
}

fn is_url(path: &Path) -> bool {
    path.to_str().is_some_and(storage::is_url)
}

/// Downloads those of the files that need it, several at a time.
pub fn fetch_all<'a>(files: impl IntoIterator<Item = &'a InputFile>) -> Result<()> {
    let remote: Vec<_> = files
        .into_iter()
        .filter(|file| file.fetch.is_some() && is_url(&file.path))
        .collect();
    storage::concurrently(&remote, |file| {
        file.local_path()
            .map(drop)
            .map_err(Error::io("read", file.path.display()))
    })
    .map(drop)
}

impl Folders {
    pub fn of_archive(archive: &Path, files: Vec<InputFile>) -> Self {
        let mut folders = Self {
            is_archive: true,
            ..Self::default()
        };
        folders.add_tree(archive, files);
        folders
    }

    /// The input as a path without `.` and `..`, so that the folders around it can be found.
    pub fn resolve(&mut self, input: &Path) -> Result<Target> {
        if self.is_archive {
            self.resolve_listed(input)
        } else if is_url(input) {
            self.resolve_url(input)
        } else {
            resolve_local(input).map_err(Error::io("read", input.display()))
        }
    }

    fn resolve_listed(&mut self, input: &Path) -> Result<Target> {
        if self.listings.contains_key(input) {
            return Ok(Target::Folder(input.to_owned()));
        }
        let is_file = self
            .peek(input.parent().unwrap_or(input))
            .files
            .iter()
            .any(|file| file.path == input);
        is_file
            .then(|| Target::File(input.to_owned()))
            .ok_or_else(|| Error::input(input.display(), "not in the archive"))
    }

    /// The same for all paths that lead to one folder.
    pub fn identity(&self, folder: &Path) -> PathBuf {
        let canonical = (!self.is_archive && !is_url(folder)).then(|| folder.canonicalize().ok());
        canonical.flatten().unwrap_or_else(|| folder.to_owned())
    }

    pub fn list(&mut self, folder: &Path) -> Result<Rc<Listing>> {
        let listing = match self.listings.get(folder) {
            Some(listing) => return Ok(listing.clone()),
            None if self.is_archive => Listing::default(),
            #[cfg(feature = "cloud")]
            None if is_url(folder) => self.remote.list(folder)?,
            None => list_local(folder).map_err(Error::io("list", folder.display()))?,
        };
        Ok(self.keep(folder.to_owned(), listing))
    }

    /// For folders that are only looked into on the chance of related files. The walk reports its own failures.
    pub fn peek(&mut self, folder: &Path) -> Rc<Listing> {
        self.list(folder).unwrap_or_default()
    }

    /// Passes over the `._*` companions that macOS adds.
    fn keep(&mut self, folder: PathBuf, mut listing: Listing) -> Rc<Listing> {
        let is_wanted = |path: &Path| {
            !path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
        };
        listing.files.retain(|file| is_wanted(&file.path));
        listing.folders.retain(|path| is_wanted(path));
        listing
            .files
            .sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        listing
            .folders
            .sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        self.listings
            .entry(folder)
            .or_insert(Rc::new(listing))
            .clone()
    }

    /// Makes the listings of `root` and of all folders below it from their files.
    fn add_tree(&mut self, root: &Path, files: Vec<InputFile>) {
        let mut tree = FxHashMap::from_iter([(root.to_owned(), Listing::default())]);
        for file in files {
            let parent = file.path.parent().unwrap_or(root).to_owned();
            let new: Vec<_> = parent
                .ancestors()
                .take_while(|folder| !tree.contains_key(*folder))
                .collect();
            for folder in new.into_iter().rev() {
                tree.entry(folder.parent().unwrap_or(root).to_owned())
                    .or_default()
                    .folders
                    .push(folder.to_owned());
                tree.insert(folder.to_owned(), Listing::default());
            }
            tree.entry(parent).or_default().files.push(file);
        }
        for (folder, listing) in tree {
            self.keep(folder, listing);
        }
    }
}

#[cfg(feature = "cloud")]
impl Folders {
    fn resolve_url(&mut self, input: &Path) -> Result<Target> {
        let url = self.remote.normalise(input)?;
        for archive in url
            .ancestors()
            .filter(|path| is_url(path) && has_archive_name(path))
        {
            if let Some(file) = self.remote.file(archive)? {
                return Ok(Target::Packed(file, url));
            }
        }
        let files = self.remote.tree(&url)?;
        if files.is_empty() {
            let absent = Error::input(url.display(), "there is no such object, and none below it");
            return self
                .remote
                .file(&url)?
                .map(|_| Target::File(url))
                .ok_or(absent);
        }
        // The walk reads each of these, and would wait for them one by one. It also meets any failure again.
        let _ = fetch_all(
            files
                .iter()
                .filter(|file| file.plain_name() == crate::import::ui::INDEX),
        );
        self.add_tree(&url, files);
        Ok(Target::Folder(url))
    }

    /// Fails if a request did while the captures at `root` were looked for.
    pub fn check(&mut self, root: &Path) -> Result<()> {
        if is_url(root) && !self.is_archive {
            self.remote.check(root)
        } else {
            Ok(())
        }
    }
}

#[cfg(not(feature = "cloud"))]
impl Folders {
    fn resolve_url(&mut self, _: &Path) -> Result<Target> {
        Err(storage::without_cloud())
    }

    pub fn check(&mut self, _: &Path) -> Result<()> {
        Ok(())
    }
}

fn resolve_local(input: &Path) -> io::Result<Target> {
    // A link to a file belongs to the capture around the link.
    let in_canonical_folder = |file: &Path| match file.parent().zip(file.file_name()) {
        Some((parent, name)) => Ok(Path::new(".").join(parent).canonicalize()?.join(name)),
        None => file.canonicalize(),
    };
    if let Some(archive) = input
        .ancestors()
        .find(|path| has_archive_name(path) && path.is_file())
    {
        let file = InputFile {
            path: in_canonical_folder(archive)?,
            size: fs::metadata(archive)?.len(),
            fetch: None,
        };
        let inner = input.components().skip(archive.components().count());
        let path = file.path.components().chain(inner).collect();
        return Ok(Target::Packed(file, path));
    }
    if fs::metadata(input)?.is_dir() {
        input.canonicalize().map(Target::Folder)
    } else {
        in_canonical_folder(input).map(Target::File)
    }
}

/// Follows links. Broken ones, pipes and devices are passed over.
fn list_local(folder: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_dir() {
            listing.folders.push(path);
            continue;
        }
        match if kind.is_symlink() {
            fs::metadata(&path)
        } else {
            entry.metadata()
        } {
            Ok(found) if found.is_file() => listing.files.push(InputFile {
                path,
                size: found.len(),
                fetch: None,
            }),
            Ok(found) if found.is_dir() => listing.folders.push(path),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !kind.is_symlink() => {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(listing)
}
