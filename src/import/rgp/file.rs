//! Checked access to the parts of an `.rgp` file, which can be gigabytes long and is never read
//! whole.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use crate::import::seekable::seekable;
use crate::model::InputFile;
use crate::scratch::ScratchFile;

/// For a chunk that is held in memory. Token streams are not.
const MAX_CHUNK_BYTES: u64 = 512 << 20;

pub struct RgpFile {
    path: PathBuf,
    _unpacked: Option<ScratchFile>,
    pub size: u64,
}

/// Some bytes of the file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ByteRange {
    pub offset: u64,
    pub size: u64,
    /// If they are compressed with zstd.
    pub unpacked_size: Option<u64>,
}

impl ByteRange {
    pub fn new(offset: u64, size: u64) -> Self {
        Self {
            offset,
            size,
            unpacked_size: None,
        }
    }

    pub fn content_size(self) -> u64 {
        self.unpacked_size.unwrap_or(self.size)
    }
}

impl RgpFile {
    pub fn open(file: &InputFile) -> io::Result<Self> {
        let (path, _unpacked) = seekable(file)?;
        Ok(Self {
            size: path.metadata()?.len(),
            path,
            _unpacked,
        })
    }

    pub fn contains(&self, span: ByteRange) -> bool {
        span.offset
            .checked_add(span.size)
            .is_some_and(|end| end <= self.size)
    }

    /// Gives no more than the span's stated size, and fails at its end if there is less.
    pub fn reader(&self, span: ByteRange) -> io::Result<Box<dyn Read + Send>> {
        if !self.contains(span) {
            return Err(io::Error::other("it lies outside the file"));
        }
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(span.offset))?;
        let stored = file.take(span.size);
        let content: Box<dyn Read + Send> = if span.unpacked_size.is_some() {
            Box::new(zstd::Decoder::new(stored)?)
        } else {
            Box::new(stored)
        };
        Ok(Box::new(SizedReader {
            content: content.take(span.content_size()),
            size: span.content_size(),
        }))
    }

    pub fn read(&self, span: ByteRange) -> io::Result<Vec<u8>> {
        let size = span.content_size();
        if size > MAX_CHUNK_BYTES {
            return Err(io::Error::other(format!(
                "it claims {size} bytes, past the limit of {} MiB",
                MAX_CHUNK_BYTES >> 20
            )));
        }
        // Memory follows what is really there, not what is claimed.
        let mut bytes = Vec::new();
        self.reader(span)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Content that has to be as long as its chunk claims.
struct SizedReader<R> {
    content: io::Take<R>,
    size: u64,
}

impl<R: Read> Read for SizedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.content.read(buffer)?, self.content.limit()) {
            (0, missing @ 1..) if !buffer.is_empty() => Err(io::Error::other(format!(
                "it claims {} bytes but holds {}",
                self.size,
                self.size - missing
            ))),
            (length, _) => Ok(length),
        }
    }
}

/// Little-endian fields of a record. Each is `None` if the record is too short for it.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    pub fn u8(self, at: usize) -> Option<u8> {
        self.0.get(at).copied()
    }

    pub fn u16(self, at: usize) -> Option<u16> {
        self.array(at).map(u16::from_le_bytes)
    }

    pub fn u32(self, at: usize) -> Option<u32> {
        self.array(at).map(u32::from_le_bytes)
    }

    pub fn i32(self, at: usize) -> Option<i32> {
        self.array(at).map(i32::from_le_bytes)
    }

    pub fn u64(self, at: usize) -> Option<u64> {
        self.array(at).map(u64::from_le_bytes)
    }

    pub fn u128(self, at: usize) -> Option<u128> {
        self.array(at).map(u128::from_le_bytes)
    }

    /// A count or size.
    pub fn usize(self, at: usize) -> Option<usize> {
        self.u32(at).map(|value| value as usize)
    }

    pub fn part(self, at: usize, size: usize) -> Option<Self> {
        self.0.get(at..)?.get(..size).map(Self)
    }

    /// Ends at the first NUL, if there is one.
    pub fn text(self, at: usize, size: usize) -> Option<String> {
        let bytes = self.part(at, size)?.0.split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(bytes).trim().to_owned())
    }

    pub fn records(
        self,
        at: usize,
        count: usize,
        size: usize,
    ) -> Option<impl Iterator<Item = Fields<'a>> + use<'a>> {
        let table = self
            .part(at, count.checked_mul(size)?)
            .filter(|_| size > 0)?;
        Some(table.0.chunks_exact(size).map(Self))
    }
}
