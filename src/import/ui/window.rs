//! The part of a text that is in memory while the text is scanned.

use std::io::Read;

use super::file::MAX_FILE_BYTES;

/// Read at a time: little enough to stay in the processor's cache. Tests and fuzzing read less, so
/// that short texts cross many ends of windows.
const READ_BYTES: usize = if cfg!(any(test, fuzzing)) {
    300
} else {
    64 << 10
};

pub struct TextWindow<'a> {
    /// `None` once it has ended. An error counts as the end, and is for its owner to report.
    source: Option<&'a mut dyn Read>,
    buffer: Vec<u8>,
    /// The bytes of `buffer` that are yet to be scanned.
    at: usize,
    end: usize,
    /// The bytes of the text before `buffer`.
    passed: usize,
}

impl<'a> TextWindow<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self {
            source: Some(source),
            buffer: Vec::new(),
            at: 0,
            end: 0,
            passed: 0,
        }
    }

    /// What is in memory and not yet scanned.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.at..self.end]
    }

    /// All that is in memory, and where [`Self::rest`] starts in it.
    #[inline]
    pub fn with_scanned(&self) -> (&[u8], usize) {
        (&self.buffer[..self.end], self.at)
    }

    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// How many bytes of the text have been scanned.
    #[inline]
    pub fn position(&self) -> usize {
        self.passed + self.at
    }

    /// What has been scanned since `position`, if it is still in memory.
    pub fn since(&self, position: usize) -> Option<&[u8]> {
        Some(&self.buffer[position.checked_sub(self.passed)?..self.at])
    }

    /// Makes [`Self::rest`] longer, to twice its length at least. Returns whether it could.
    #[cold]
    pub fn read_more(&mut self) -> bool {
        let kept = self.end - self.at;
        let Some(source) = self
            .source
            .as_mut()
            .filter(|_| kept as u64 <= MAX_FILE_BYTES)
        else {
            return false;
        };
        self.buffer.copy_within(self.at..self.end, 0);
        (self.passed, self.at, self.end) = (self.passed + self.at, 0, kept);
        self.buffer.resize(READ_BYTES.max(2 * kept), 0);
        while self.end < self.buffer.len() {
            match source.read(&mut self.buffer[self.end..]) {
                Ok(length @ 1..) => self.end += length,
                _ => {
                    self.source = None;
                    break;
                }
            }
        }
        self.end > kept
    }
}
