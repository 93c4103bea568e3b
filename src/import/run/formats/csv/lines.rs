//! Reads text in whole lines, which end in LF, CRLF or CR.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use memchr::{memchr2, memrchr2};

const MAX_LINE_BYTES: usize = 16 << 20;

/// How a line ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineEnd {
    Break,
    EndOfFile,
}

pub struct LineReader {
    reader: BufReader<Box<dyn Read>>,
    /// What ended the text early. All whole lines before it were returned.
    pub failure: Option<io::Error>,
}

impl LineReader {
    pub fn new(text: Box<dyn Read>) -> Self {
        Self {
            reader: BufReader::new(text),
            failure: None,
        }
    }

    /// The next `bytes` bytes, and the rest of the line that follows them. `None` at the end.
    pub fn next_block(&mut self, bytes: usize) -> Option<Vec<u8>> {
        if self.failure.is_some() {
            return None;
        }
        let mut block = Vec::with_capacity(bytes + bytes / 16);
        let mut first_part = self.reader.by_ref().take(bytes as u64);
        let read = first_part.read_to_end(&mut block);
        let last_line = memrchr2(b'\n', b'\r', &block).map_or(0, |at| at + 1);
        if let Err(cause) = read.and_then(|_| self.finish_line(&mut block, last_line)) {
            self.failure = Some(cause);
            block.truncate(last_line);
        }
        (!block.is_empty()).then_some(block)
    }

    /// Appends the rest of the line that starts at `start` in the block, with its line break.
    fn finish_line(&mut self, block: &mut Vec<u8>, start: usize) -> io::Result<()> {
        loop {
            let buffer = self.reader.fill_buf()?;
            let line_break = memchr2(b'\n', b'\r', buffer);
            if block.len() - start + line_break.unwrap_or(buffer.len()) > MAX_LINE_BYTES {
                let limit = MAX_LINE_BYTES >> 20;
                return Err(io::Error::other(format!(
                    "a line is longer than {limit} MiB"
                )));
            }
            let length = line_break.map_or(buffer.len(), |at| at + 1);
            block.extend_from_slice(&buffer[..length]);
            self.reader.consume(length);
            if line_break.is_some() || length == 0 {
                break;
            }
        }
        if block.ends_with(b"\r") && self.reader.fill_buf()?.starts_with(b"\n") {
            block.push(b'\n');
            self.reader.consume(1);
        }
        Ok(())
    }
}

/// A block is valid UTF-8 already, and the strict check is much faster than the lossy one.
pub fn text_of(block: Vec<u8>) -> String {
    String::from_utf8(block)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}

/// Where each line of a block lies, without its line break.
pub fn lines_of(block: &str) -> impl Iterator<Item = (Range<usize>, LineEnd)> {
    let (block, mut at) = (block.as_bytes(), 0);
    std::iter::from_fn(move || {
        let (start, rest) = (at, &block[at..]);
        let Some(length) = memchr2(b'\n', b'\r', rest) else {
            at = block.len();
            return (!rest.is_empty()).then_some((start..at, LineEnd::EndOfFile));
        };
        at += length + 1 + usize::from(rest[length..].starts_with(b"\r\n"));
        Some((start..start + length, LineEnd::Break))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line, and whether it has a line break.
    fn read(reader: &mut LineReader, block_bytes: usize) -> Vec<(String, bool)> {
        let mut lines = Vec::new();
        while let Some(block) = reader.next_block(block_bytes).map(text_of) {
            for (range, end) in lines_of(&block) {
                lines.push((block[range].to_owned(), end == LineEnd::Break));
            }
        }
        lines
    }

    #[test]
    fn a_block_may_end_anywhere() {
        let text = "a,b\r\n\r\nµs\r\rc\n\n\rlast";
        let lines = ["a,b", "", "µs", "", "c", "", "", "last"];
        let expected = lines.map(|line| (line.to_owned(), line != "last"));
        for block_bytes in 0..=text.len() + 1 {
            let mut reader = LineReader::new(Box::new(text.as_bytes()));
            assert_eq!(read(&mut reader, block_bytes), expected, "{block_bytes}");
        }
    }

    #[test]
    fn the_lines_before_an_endless_one_are_read() {
        let mut reader = LineReader::new(Box::new(b"a\nb\n".chain(io::repeat(b'c'))));
        let expected = ["a", "b"].map(|line| (line.to_owned(), true));
        assert_eq!(read(&mut reader, 100), expected);
        let failure = reader.failure.unwrap().to_string();
        assert_eq!(failure, "a line is longer than 16 MiB");
    }
}
