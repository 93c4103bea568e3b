//! A file to import, wherever it is kept.

use std::borrow::Cow;
use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;

/// Brings a file that is not on a local disk onto one.
pub trait Fetch: Debug + Send + Sync {
    /// The local copy, made on the first call.
    fn local_path(&self) -> io::Result<PathBuf>;

    /// The first `length` stored bytes, or all of a shorter file, if they are cheaper to get than
    /// the copy.
    fn start(&self, _length: u64) -> Option<io::Result<Vec<u8>>> {
        None
    }

    /// Deletes the copy, if it can be made again.
    fn release(&self) {}
}

#[derive(Clone, Debug)]
pub struct InputFile {
    /// The path as the user knows it. It is a real one only when `fetch` is `None`.
    pub path: PathBuf,
    /// Stored size, before any gzip is undone.
    pub size: u64,
    pub fetch: Option<Arc<dyn Fetch>>,
}

impl InputFile {
    pub fn name(&self) -> Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    /// The name that patterns are matched against: in lower case, and without `.gz`.
    pub fn plain_name(&self) -> String {
        let mut name = self.name().to_ascii_lowercase();
        if self.is_gzipped() {
            name.truncate(name.len() - ".gz".len());
        }
        name
    }

    pub fn is_gzipped(&self) -> bool {
        self.path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }

    /// A path that other libraries and programs can open.
    pub fn local_path(&self) -> io::Result<Cow<'_, Path>> {
        Ok(match &self.fetch {
            Some(fetch) => fetch.local_path()?.into(),
            None => self.path.as_path().into(),
        })
    }

    pub fn release(&self) {
        self.fetch.iter().for_each(|fetch| fetch.release());
    }

    /// The content, with gzip undone.
    pub fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        let file = File::open(self.local_path()?)?;
        Ok(if self.is_gzipped() {
            Box::new(MultiGzDecoder::new(file))
        } else {
            Box::new(file)
        })
    }

    /// The whole content, with gzip undone. Refuses more than `limit` bytes.
    pub fn read(&self, limit: u64) -> io::Result<Vec<u8>> {
        if self.size > limit {
            return Err(too_large(limit));
        }
        let mut content = Vec::with_capacity(self.size as usize + 1);
        self.open()?.take(limit + 1).read_to_end(&mut content)?;
        if content.len() as u64 > limit {
            Err(too_large(limit))
        } else {
            Ok(content)
        }
    }
}

/// The error for content of more than `limit` bytes.
pub fn too_large(limit: u64) -> io::Error {
    io::Error::other(format!(
        "it is larger than the limit of {} MiB",
        limit >> 20
    ))
}
