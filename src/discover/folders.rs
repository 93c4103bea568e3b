//! Lists folders on a disk, in an object store or in an archive. Listings are cached, since a
//! capture's files lie in several folders and many captures share them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::archive::has_archive_name;
use super::listing::FolderListing;
#[cfg(feature = "cloud")]
use super::remote::Buckets;
use crate::model::InputFile;
use crate::{Error, Result, storage};

/// What an INPUT names.
pub enum ResolvedInput {
    File(PathBuf),
    Folder(PathBuf),
    /// An archive, and its own path or one that goes on inside it.
    InArchive(InputFile, PathBuf),
}

#[derive(Default)]
pub struct Folders {
    listings: FxHashMap<PathBuf, Rc<FolderListing>>,
    /// `listings` are those of one archive, whose captures have no files outside it.
    pub is_archive: bool,
    #[cfg(feature = "cloud")]
    remote: Buckets,
}

pub fn is_url(path: &Path) -> bool {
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
    pub fn resolve(&mut self, input: &Path) -> Result<ResolvedInput> {
        if self.is_archive {
            self.resolve_listed(input)
        } else if is_url(input) {
            self.resolve_url(input)
        } else {
            resolve_local(input).map_err(Error::io("read", input.display()))
        }
    }

    fn resolve_listed(&mut self, input: &Path) -> Result<ResolvedInput> {
        if self.listings.contains_key(input) {
            return Ok(ResolvedInput::Folder(input.to_owned()));
        }
        match self.peek(input.parent().unwrap_or(input)).file(input) {
            Some(file) => Ok(ResolvedInput::File(file.path.clone())),
            None => Err(Error::input(input.display(), "not in the archive")),
        }
    }

    /// A path that is the same for all paths that lead to the folder.
    pub fn identity(&self, folder: &Path) -> PathBuf {
        let canonical = (!self.is_archive && !is_url(folder)).then(|| folder.canonicalize().ok());
        canonical.flatten().unwrap_or_else(|| folder.to_owned())
    }

    pub fn list(&mut self, folder: &Path) -> Result<Rc<FolderListing>> {
        let listing = match self.listings.get(folder) {
            Some(listing) => return Ok(listing.clone()),
            None if self.is_archive => FolderListing::default(),
            #[cfg(feature = "cloud")]
            None if is_url(folder) => self.remote.list(folder)?,
            None => FolderListing::of_local(folder).map_err(Error::io("list", folder.display()))?,
        };
        Ok(self.cache(folder.to_owned(), listing))
    }

    /// Lists a folder that may hold related files, and takes a failure for an empty folder. The
    /// walk reports the failure if it gets there.
    pub fn peek(&mut self, folder: &Path) -> Rc<FolderListing> {
        self.list(folder).unwrap_or_default()
    }

    fn cache(&mut self, folder: PathBuf, mut listing: FolderListing) -> Rc<FolderListing> {
        listing.tidy();
        self.listings
            .entry(folder)
            .or_insert(Rc::new(listing))
            .clone()
    }

    /// Makes the listings of `root` and of all folders below it from their files.
    fn add_tree(&mut self, root: &Path, files: Vec<InputFile>) {
        let mut tree = FxHashMap::from_iter([(root.to_owned(), FolderListing::default())]);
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
                tree.insert(folder.to_owned(), FolderListing::default());
            }
            tree.entry(parent).or_default().files.push(file);
        }
        for (folder, listing) in tree {
            self.cache(folder, listing);
        }
    }
}

#[cfg(feature = "cloud")]
impl Folders {
    fn resolve_url(&mut self, input: &Path) -> Result<ResolvedInput> {
        let url = self.remote.normalise(input)?;
        for archive in url
            .ancestors()
            .filter(|path| is_url(path) && has_archive_name(path))
        {
            if let Some(file) = self.remote.file(archive)? {
                return Ok(ResolvedInput::InArchive(file, url));
            }
        }
        let files = self.remote.tree(&url)?;
        if files.is_empty() {
            let absent = Error::input(url.display(), "there is no such object, and none below it");
            return self
                .remote
                .file(&url)?
                .map(|_| ResolvedInput::File(url))
                .ok_or(absent);
        }
        // The walk would download the indexes one by one. It meets any failure again.
        let _ = fetch_all(
            files
                .iter()
                .filter(|file| file.plain_name() == crate::import::ui::INDEX),
        );
        self.add_tree(&url, files);
        Ok(ResolvedInput::Folder(url))
    }

    pub fn take_unreadable_keys(&self) -> Vec<Error> {
        self.remote.take_unreadable_keys()
    }

    /// Fails if any request failed while the captures at `root` were searched for.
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
    fn resolve_url(&mut self, _: &Path) -> Result<ResolvedInput> {
        Err(storage::without_cloud())
    }

    pub fn take_unreadable_keys(&self) -> Vec<Error> {
        Vec::new()
    }

    pub fn check(&mut self, _: &Path) -> Result<()> {
        Ok(())
    }
}

fn resolve_local(input: &Path) -> io::Result<ResolvedInput> {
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
        return Ok(ResolvedInput::InArchive(file, path));
    }
    if fs::metadata(input)?.is_dir() {
        input.canonicalize().map(ResolvedInput::Folder)
    } else {
        in_canonical_folder(input).map(ResolvedInput::File)
    }
}
