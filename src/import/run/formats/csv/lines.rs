//! Reads text line by line, with any line ending.

use std::io::{self, BufRead, BufReader, Read};

const MAX_LINE_BYTES: usize = 16 << 20;
const BUFFER_BYTES: usize = 1 << 16;

/// How a line ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineEnd {
    /// With LF, CRLF or CR.
    Break,
    EndOfFile,
}

pub struct LineReader {
    reader: BufReader<Box<dyn Read>>,
    /// Of the latest line, from 1.
    pub number: usize,
}

impl LineReader {
    pub fn new(text: Box<dyn Read>) -> Self {
        Self {
            reader: BufReader::with_capacity(BUFFER_BYTES, text),
            number: 0,
        }
    }

    /// Puts the next line into `line`. Returns `None` if there is none.
    pub fn next(&mut self, line: &mut Vec<u8>) -> io::Result<Option<LineEnd>> {
        line.clear();
        let end = loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                if line.is_empty() {
                    return Ok(None);
                }
                break LineEnd::EndOfFile;
            }
            let length = memchr::memchr2(b'\n', b'\r', buffer).unwrap_or(buffer.len());
            let line_break = buffer.get(length).copied();
            line.extend_from_slice(&buffer[..length]);
            self.reader
                .consume(length + usize::from(line_break.is_some()));
            if line.len() > MAX_LINE_BYTES {
                let limit = MAX_LINE_BYTES >> 20;
                return Err(io::Error::other(format!(
                    "a line is longer than {limit} MiB"
                )));
            }
            if line_break == Some(b'\r') && self.reader.fill_buf()?.first() == Some(&b'\n') {
                self.reader.consume(1);
            }
            if line_break.is_some() {
                break LineEnd::Break;
            }
        };
        self.number += 1;
        Ok(Some(end))
    }
}
