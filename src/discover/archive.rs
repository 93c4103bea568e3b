//! Unpacks an archive into a temporary folder, which lasts as long as any of its files is in use.
//!
//! No path from the archive is created on disk and no link is made, so nothing can lead outside.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Fetch, InputFile};
use crate::scratch::Scratch;
use crate::{Error, Result};

const MAX_BYTES: u64 = 64 << 30;
const MAX_ENTRIES: usize = 1_000_000;
const MAX_PATH_BYTES: usize = 4096;
const MAX_DEPTH: usize = 64;
/// Room in a tar stream for the headers and padding of one entry.
const TAR_ENTRY_OVERHEAD_BYTES: u64 = 2048;
const WRITE_BUFFER_BYTES: u64 = 1 << 18;

/// Past `SMALL_BYTES`, an archive may hold this many times its own size. Trace JSON compresses by
/// some tens of times.
const MAX_RATIO: u64 = 500;
const SMALL_BYTES: u64 = 1 << 30;

/// The longest chain of links that is followed.
const MAX_LINKS: usize = 8;

#[derive(Clone, Copy)]
enum ArchiveFormat {
    Tar,
    TarGzip,
    TarZstd,
    Zip,
}

fn format_of(path: &Path) -> Option<ArchiveFormat> {
    use ArchiveFormat::*;
    let endings = [
        (".tar", Tar),
        (".tar.gz", TarGzip),
        (".tgz", TarGzip),
        (".tar.zst", TarZstd),
        (".tzst", TarZstd),
        (".zip", Zip),
    ];
    let name = path.file_name()?;
    endings
        .into_iter()
        .find(|(end, _)| ends_with(name, end))
        .map(|(_, format)| format)
}

/// In any letter case.
fn ends_with(name: &OsStr, end: &str) -> bool {
    let name = name.as_encoded_bytes();
    name[name.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes())
}

pub fn has_archive_name(path: &Path) -> bool {
    format_of(path).is_some()
}

/// If the name is that of an archive that cannot be unpacked: the message that says so.
pub fn explain_unsupported(path: &Path) -> Option<Error> {
    const ENDINGS: [&str; 7] = [
        ".tar.xz", ".txz", ".tar.bz2", ".tbz2", ".tar.lz4", ".7z", ".rar",
    ];
    let reason =
        "this kind of archive is not opened. Unpack it, or pack it as .tar.gz, .tar.zst or .zip";
    let name = path.file_name()?;
    let is_unsupported = ENDINGS.iter().any(|end| ends_with(name, end));
    is_unsupported.then(|| Error::input(path.display(), reason))
}

#[derive(Debug)]
struct Member {
    copy: PathBuf,
    _folder: Arc<Scratch>,
}

impl Fetch for Member {
    fn local_path(&self) -> io::Result<PathBuf> {
        Ok(self.copy.clone())
    }
}

/// Returns the files, with paths below the archive's own, and a note on each kind of entry that was
/// left out.
pub fn unpack(archive: &InputFile) -> Result<(Vec<InputFile>, Vec<Error>)> {
    let limit = archive
        .size
        .saturating_mul(MAX_RATIO)
        .clamp(SMALL_BYTES, MAX_BYTES);
    let mut unpacker = Unpacker {
        scratch: Arc::new(Scratch::new()?),
        limit,
        bytes: 0,
        entries: 0,
        folders: FxHashMap::default(),
        files: BTreeMap::new(),
        links: BTreeMap::new(),
        outside: Vec::new(),
    };
    let unpacked = archive
        .local_path()
        .and_then(File::open)
        .map(BufReader::new)
        .and_then(|file| match format_of(&archive.path) {
            Some(ArchiveFormat::Zip) => unpacker.zip(file),
            Some(ArchiveFormat::TarGzip) => {
                unpacker.tar(flate2::bufread::MultiGzDecoder::new(file))
            }
            Some(ArchiveFormat::TarZstd) => unpacker.tar(zstd::Decoder::with_buffer(file)?),
            Some(ArchiveFormat::Tar) | None => unpacker.tar(file),
        });
    archive.release();
    unpacked.map_err(Error::io("unpack", archive.path.display()))?;
    Ok(unpacker.finish(&archive.path))
}

struct Unpacker {
    scratch: Arc<Scratch>,
    limit: u64,
    bytes: u64,
    entries: usize,
    /// Each folder of the archive is a numbered folder on disk. Files keep their names.
    folders: FxHashMap<PathBuf, PathBuf>,
    /// Each file's copy and size. Of two entries with one path the later counts, as with `tar`.
    files: BTreeMap<PathBuf, (PathBuf, u64)>,
    links: BTreeMap<PathBuf, PathBuf>,
    /// Entries whose path or link leads out of the archive.
    outside: Vec<PathBuf>,
}

impl Unpacker {
    fn tar(&mut self, content: impl Read) -> io::Result<()> {
        // This also bounds what no entry declares: long names, and what follows the last entry.
        let max_bytes = self.limit + TAR_ENTRY_OVERHEAD_BYTES * MAX_ENTRIES as u64;
        let mut archive = tar::Archive::new(content.take(max_bytes));
        for entry in archive.entries()? {
            let mut entry = entry?;
            let (path, kind, size) = (
                entry.path()?.into_owned(),
                entry.header().entry_type(),
                entry.size(),
            );
            self.count(&path, size)?;
            if kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous() {
                self.file(&path, size, &mut entry)?;
            } else if let Some(target) = entry.link_name()? {
                self.link(&path, &target, kind.is_symlink())?;
            }
        }
        // Read to the end, where the compressor's checksum is.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
    }

    fn zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            // Some Windows programs write their own separator.
            let (name, size) = (entry.name()?.replace('\\', "/"), entry.size());
            self.count(name.as_ref(), size)?;
            if entry.is_symlink() {
                let target = io::read_to_string(entry.take(MAX_PATH_BYTES as u64))?;
                self.link(name.as_ref(), target.as_ref(), true)?;
            } else if !name.ends_with('/') {
                self.file(name.as_ref(), size, &mut entry)?;
            }
        }
        Ok(())
    }

    /// Adds an entry to the totals, and fails if that passes a limit.
    fn count(&mut self, path: &Path, size: u64) -> io::Result<()> {
        (self.bytes, self.entries) = (self.bytes.saturating_add(size), self.entries + 1);
        let excess = if self.bytes > self.limit {
            format!(
                "more than {} MiB, the limit for an archive of its size",
                self.limit >> 20
            )
        } else if self.entries > MAX_ENTRIES {
            format!("more than {MAX_ENTRIES} entries")
        } else if path.as_os_str().len() > MAX_PATH_BYTES || path.components().count() > MAX_DEPTH {
            format!("a path of more than {MAX_PATH_BYTES} bytes or {MAX_DEPTH} folders")
        } else {
            return Ok(());
        };
        Err(io::Error::other(format!(
            "it holds {excess}. If you trust it, unpack it and give the folder"
        )))
    }

    fn file(&mut self, path: &Path, size: u64, content: &mut dyn Read) -> io::Result<()> {
        let inside = inside(path);
        let Some((folder, name)) = inside
            .as_ref()
            .and_then(|path| path.parent().zip(path.file_name()))
        else {
            self.outside.push(path.to_owned());
            return Ok(());
        };
        if !self.folders.contains_key(folder) {
            let numbered = self.scratch.path().join(self.folders.len().to_string());
            fs::create_dir(&numbered)?;
            self.folders.insert(folder.to_owned(), numbered);
        }
        let copy = self.folders[folder].join(name);
        let mut file = io::BufWriter::with_capacity(
            size.min(WRITE_BUFFER_BYTES) as usize + 1,
            File::create(&copy)?,
        );
        if io::copy(&mut content.take(size + 1), &mut file)? != size {
            return Err(io::Error::other(format!(
                "{} is cut off or damaged. Copy the archive again",
                path.display()
            )));
        }
        io::Write::flush(&mut file)?;
        self.files.insert(folder.join(name), (copy, size));
        Ok(())
    }

    /// A hard link names its target from the archive's root, a symbolic one from its own folder.
    fn link(&mut self, path: &Path, target: &Path, is_symbolic: bool) -> io::Result<()> {
        self.count(target, 0)?;
        let ends = inside(path).and_then(|path| match is_symbolic {
            true if target.has_root() => None,
            true => Some((inside(&path.parent()?.join(target))?, path)),
            false => Some((inside(target)?, path)),
        });
        match ends {
            Some((target, path)) => drop(self.links.insert(path, target)),
            None => self.outside.push(path.to_owned()),
        }
        Ok(())
    }

    fn finish(self, archive: &Path) -> (Vec<InputFile>, Vec<Error>) {
        let linked = self
            .links
            .iter()
            .filter(|(path, _)| !self.files.contains_key(*path));
        let linked = linked.filter_map(|(path, target)| {
            let mut chain =
                std::iter::successors(Some(target), |link| self.links.get(*link)).take(MAX_LINKS);
            Some((path, chain.find_map(|target| self.files.get(target))?))
        });
        let file = |(path, (copy, size)): (&PathBuf, &(PathBuf, u64))| InputFile {
            path: archive.join(path),
            size: *size,
            fetch: Some(Arc::new(Member {
                copy: copy.clone(),
                _folder: self.scratch.clone(),
            })),
        };
        let files: Vec<_> = self.files.iter().chain(linked).map(file).collect();
        let mut notes = Vec::new();
        if let Some(first) = self.outside.first() {
            let (count, first) = (self.outside.len(), first.display());
            let reason = format!(
                "left out entries that lead outside the archive ({count}, such as {first})"
            );
            notes.push(Error::input(archive.display(), reason));
        }
        if let Some(nested) = files.iter().find(|file| has_archive_name(&file.path)) {
            notes.push(Error::input(
                nested.path.display(),
                "archives within an archive are not opened. Unpack the outer one",
            ));
        }
        (files, notes)
    }
}

/// The path from the archive's root, or `None` if it leads outside. A leading slash is dropped, as
/// `tar` does.
fn inside(path: &Path) -> Option<PathBuf> {
    let mut inside = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => inside.push(name),
            Component::ParentDir if !inside.pop() => return None,
            _ => {}
        }
    }
    Some(inside)
}
