//! A checksum of a whole file, since Parquet's CRCs cover neither page headers nor the footer.
//!
//! It is the footer's key-value entry `wavelake.checksum`: 16 hex digits of the XXH3 hash of the
//! file with zeros in place of those digits. It is found by its bytes, so that a damaged footer
//! is never parsed.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use memchr::memmem;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::DEFAULT_CREATED_BY;
use xxhash_rust::xxh3::Xxh3Default;

use crate::cancel::checkpoint;

const KEY: &str = "wavelake.checksum";
const ZEROS: &str = "0000000000000000";

/// The key as the footer has it, up to the value: Thrift's bytes for "a string of 16" follow it.
const KEY_IN_FOOTER: &str = "wavelake.checksum\x18\x10";

/// The two ends of `created_by`.
const LIBRARY_MARK: &str = "parquet-rs version";
const WRITER_MARK: &str = "(build wavelake)";

/// The entry and `created_by` lie within this many bytes of a file's end.
const TAIL_BYTES: u64 = 4 << 10;

/// Bytes written or hashed at a time.
const BLOCK_BYTES: usize = 64 << 10;

/// What a file's checksum says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checksum {
    Right,
    Wrong,
    /// The first release wrote the file, or another program rewrote it.
    Absent,
}

pub fn created_by() -> String {
    format!("{DEFAULT_CREATED_BY} {WRITER_MARK}")
}

/// The footer's entry, for [`ChecksumWriter::finish`] to fill in.
pub fn blank_entry() -> KeyValue {
    KeyValue::new(KEY.to_owned(), ZEROS.to_owned())
}

/// Buffers and hashes a file on its way out.
pub struct ChecksumWriter<W> {
    file: W,
    hasher: Xxh3Default,
    buffer: Vec<u8>,
    is_in_footer: bool,
}

impl<W: Write> ChecksumWriter<W> {
    pub fn new(file: W) -> Self {
        Self {
            file,
            hasher: Xxh3Default::new(),
            buffer: Vec::new(),
            is_in_footer: false,
        }
    }

    /// Keeps all that follows in memory, where the checksum can be filled in.
    pub fn begin_footer(&mut self) {
        self.is_in_footer = true;
    }

    pub fn finish(mut self) -> io::Result<W> {
        let digits = find_digits(&self.buffer).expect("the footer has the blank entry");
        self.hasher.update(&self.buffer);
        self.buffer[digits].copy_from_slice(digits_of(&self.hasher).as_bytes());
        self.file.write_all(&self.buffer)?;
        Ok(self.file)
    }
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= BLOCK_BYTES && !self.is_in_footer {
            self.hasher.update(&self.buffer);
            self.file.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(bytes.len())
    }

    /// Does nothing: only [`ChecksumWriter::finish`] completes the file.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Checks a file in memory.
pub fn check(content: &[u8]) -> Checksum {
    let (body, tail) = content.split_at(content.len().saturating_sub(TAIL_BYTES as usize));
    let mut hasher = Xxh3Default::new();
    hasher.update(body);
    check_tail(hasher, tail)
}

/// Checks a file of any size. Fails if the calling thread's work is cancelled.
pub fn check_file(mut file: impl Read + Seek) -> io::Result<Checksum> {
    let mut body_bytes = file.seek(SeekFrom::End(0))?.saturating_sub(TAIL_BYTES);
    file.rewind()?;
    let mut hasher = Xxh3Default::new();
    let mut block = vec![0; BLOCK_BYTES];
    while body_bytes > 0 {
        checkpoint().map_err(io::Error::other)?;
        block.truncate(body_bytes.min(BLOCK_BYTES as u64) as usize);
        file.read_exact(&mut block)?;
        hasher.update(&block);
        body_bytes -= block.len() as u64;
    }
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    Ok(check_tail(hasher, &tail))
}

/// `hasher` has seen all that comes before `tail`.
fn check_tail(mut hasher: Xxh3Default, tail: &[u8]) -> Checksum {
    if let Some(digits) = find_digits(tail) {
        hasher.update(&tail[..digits.start]);
        hasher.update(ZEROS.as_bytes());
        hasher.update(&tail[digits.end..]);
        if tail[digits] == *digits_of(&hasher).as_bytes() {
            return Checksum::Right;
        }
    }
    // A flipped bit, also one in the key, leaves two of these. A file of the first release has
    // only the library's name, and one that another program rewrote has at most the key.
    let marks = [KEY_IN_FOOTER, LIBRARY_MARK, WRITER_MARK];
    let is_present = |mark: &&str| memmem::rfind(tail, mark.as_bytes()).is_some();
    match marks.into_iter().filter(is_present).count() {
        0 | 1 => Checksum::Absent,
        _ => Checksum::Wrong,
    }
}

fn find_digits(tail: &[u8]) -> Option<Range<usize>> {
    let start = memmem::rfind(tail, KEY_IN_FOOTER.as_bytes())? + KEY_IN_FOOTER.len();
    Some(start..start + ZEROS.len()).filter(|digits| digits.end <= tail.len())
}

fn digits_of(hasher: &Xxh3Default) -> String {
    format!("{:016x}", hasher.digest())
}
