//! Reads one JSON file of a folder. Any failure becomes the diagnostic for a lost file.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::fault::{JsonFault, Parsed};
use crate::model::{Diagnostic, InputFile, too_large};

/// For a file whose content is held in memory. The largest seen in use are tens of megabytes.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// For a file whose lists are spilled. A wave of the most instructions allowed is about this large.
pub const MAX_SPILLED_FILE_BYTES: u64 = 64 << 30;

/// Hands the file's whole text to `parse`.
pub fn parse_file<T>(
    file: &InputFile,
    parse: impl FnOnce(&str) -> Parsed<T>,
) -> Result<T, Diagnostic> {
    let content = file.read(MAX_FILE_BYTES);
    let content = content.map_err(|cause| unreadable(file, &cause))?;
    parse(&encoding_rs::UTF_8.decode(&content).0).map_err(|fault| malformed(file, &fault))
}

/// Lets `scan` read the file's text, as UTF-8. Refuses more than `limit` bytes.
pub fn scan_file<T>(
    file: &InputFile,
    limit: u64,
    scan: impl FnOnce(&mut dyn Read) -> Parsed<T>,
) -> Result<T, Diagnostic> {
    if file.size > limit {
        return Err(unreadable(file, &too_large(limit)));
    }
    let opened = file.open().map_err(|cause| unreadable(file, &cause))?;
    let mut content = WatchedReader {
        content: opened.take(limit + 1),
        failure: None,
    };
    let mut text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(&mut content);
    let scanned = scan(&mut text);
    // Damaged gzip gives malformed text first, and its own error only at the end.
    if scanned.is_err() && file.is_gzipped() {
        _ = io::copy(&mut content, &mut io::sink());
    }
    let is_too_large = content.content.limit() == 0;
    match (content.failure).or_else(|| is_too_large.then(|| too_large(limit))) {
        Some(cause) => Err(unreadable(file, &cause)),
        None => scanned.map_err(|fault| malformed(file, &fault)),
    }
}

/// Ends where its content fails, and keeps the error.
struct WatchedReader<R> {
    content: R,
    failure: Option<io::Error>,
}

impl<R: Read> Read for WatchedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.failure.is_none() {
            match self.content.read(buffer) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => self.failure = Some(cause),
                length => return length,
            }
        }
        Ok(0)
    }
}

fn unreadable(file: &InputFile, cause: &io::Error) -> Diagnostic {
    lost(file, "unreadable_file", &format!("unreadable ({cause})"))
}

fn malformed(file: &InputFile, fault: &JsonFault) -> Diagnostic {
    lost(file, "malformed_file", &fault.to_string())
}

fn lost(file: &InputFile, kind: &'static str, cause: &str) -> Diagnostic {
    let message =
        format!("{cause}, so what it held is left out. Copy it again, or convert the .att files");
    Diagnostic::data_loss(kind, message).in_file(&file.name())
}
