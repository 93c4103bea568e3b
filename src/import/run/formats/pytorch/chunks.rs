//! Cuts a trace's text into chunks, where an event seems to start.

use std::io::{self, Read};

use super::scan::starts_event;

pub const CHUNK_BYTES: usize = 256 << 10;

pub struct Chunk {
    pub text: String,
    /// Whether it seems to start with an event. Only the chunk before it can confirm that.
    pub starts_with_event: bool,
}

pub struct Chunks<R> {
    text: R,
    chunk_bytes: usize,
    /// What came after the last cut.
    rest: Vec<u8>,
    is_cut_at_event: bool,
    has_ended: bool,
    /// What ended the text early.
    pub failure: Option<io::Error>,
}

impl<R: Read> Chunks<R> {
    /// `text` is UTF-8.
    pub fn new(text: R, chunk_bytes: usize) -> Self {
        Self {
            text,
            chunk_bytes,
            rest: Vec::new(),
            is_cut_at_event: false,
            has_ended: false,
            failure: None,
        }
    }
}

impl<R: Read> Iterator for Chunks<R> {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        if self.has_ended {
            return None;
        }
        let mut bytes = std::mem::take(&mut self.rest);
        bytes.reserve(self.chunk_bytes);
        let mut part = self.text.by_ref().take(self.chunk_bytes as u64);
        self.failure = part.read_to_end(&mut bytes).err();
        self.has_ended = part.limit() > 0 || self.failure.is_some();

        let starts_with_event = self.is_cut_at_event;
        if !self.has_ended {
            let event = memchr::memrchr_iter(b'{', &bytes).find(|&at| starts_event(&bytes, at));
            self.is_cut_at_event = event.is_some();
            self.rest = bytes.split_off(event.unwrap_or_else(|| last_character(&bytes)));
        }
        // Only a failure can end the text within a character.
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|cut| String::from_utf8_lossy(cut.as_bytes()).into_owned());
        Some(Chunk {
            text,
            starts_with_event,
        })
    }
}

/// Where the last character starts, which may be incomplete.
fn last_character(bytes: &[u8]) -> usize {
    let is_continuation = |byte: &u8| byte & 0b1100_0000 == 0b1000_0000;
    let start = bytes.iter().rposition(|byte| !is_continuation(byte));
    start.unwrap_or(0)
}
