//! Accounts for the files that are named after a run, but that no format reads.

use std::io::{BufRead, BufReader};

use super::text::{first_bytes, open_text};
use super::unread;
use crate::model::{Diagnostic, InputFile};

/// What the file's rows are, if it is a CSV of records that has any.
pub fn topic(file: &InputFile) -> Option<&'static str> {
    let has_rows = |_: &&str| first_bytes(file).trim_ascii_end().contains(&b'\n');
    unread::topic_of_csv(&file.plain_name()).filter(has_rows)
}

/// Says what is left unread in the file. `None` if it holds nothing.
pub fn describe(file: &InputFile) -> Option<Diagnostic> {
    if file.size == 0 {
        return None;
    }
    let name = file.plain_name();
    let note = if let Some(topic) = unread::topic_of_csv(&name) {
        match count_rows(file) {
            Some(0) => return None,
            Some(rows) => unread::records(topic).times(rows),
            None => unread::records(topic),
        }
    } else if name.ends_with(".db-wal") {
        let message = "holds changes that are not yet in the database, and is not read. Convert \
                       again once the program that writes it has ended";
        Diagnostic::data_loss("unfinished_database", message)
    } else {
        Diagnostic::info("other_file", "is named after the run, and is not read")
    };
    Some(note.in_file(&file.name()))
}

/// The lines after the header that are not blank, or `None` if the file cannot be read.
fn count_rows(file: &InputFile) -> Option<usize> {
    let mut text = BufReader::new(open_text(file).ok()?);
    let (mut lines, mut is_blank) = (0_usize, true);
    loop {
        let buffer = text.fill_buf().ok()?;
        if buffer.is_empty() {
            return Some(lines.saturating_sub(1));
        }
        for &byte in buffer {
            if byte == b'\n' || byte == b'\r' {
                is_blank = true;
            } else if is_blank && byte.is_ascii_alphanumeric() {
                is_blank = false;
                lines += 1;
            }
        }
        let length = buffer.len();
        text.consume(length);
    }
}
