//! Joins the lines of a row whose quoted text holds line breaks, as a marker's may.

use super::cells::split;
use super::row::CsvHeader;
use crate::model::Diagnostic;

/// Past either, the lines are taken for damage.
const MAX_LINES: usize = 64;
const MAX_BYTES: usize = 1 << 16;

/// The latest lines, as long as they make no row.
#[derive(Default)]
pub struct Fragments {
    /// Each line ends in a line break.
    text: String,
    first_line: usize,
    /// Of the lines that are not blank.
    count: usize,
}

impl Fragments {
    pub fn add(&mut self, line: &str, number: usize) {
        if self.count == 0 {
            self.first_line = number;
        }
        self.count += 1;
        self.text.push_str(line);
        self.text.push('\n');
    }

    pub fn add_blank_line(&mut self) {
        if self.count > 0 && !self.is_full() {
            self.text.push('\n');
        }
    }

    pub fn is_full(&self) -> bool {
        self.count >= MAX_LINES || self.text.len() > MAX_BYTES
    }

    /// Takes the row that this line completes. It must be valid CSV, so that a line that was cut
    /// off does not swallow the next row.
    pub fn row_ending_in(&mut self, line: &str, header: &CsvHeader) -> Option<String> {
        if self.count == 0 {
            return None;
        }
        let row = format!("{}{line}", self.text);
        let is_whole = split(&row, header.separator)?.len() == header.names.len();
        is_whole.then(|| {
            *self = Self::default();
            row
        })
    }

    /// Drops the lines, and says so if there were any.
    pub fn discard(&mut self, header: &CsvHeader) -> Option<Diagnostic> {
        (self.count > 0).then(|| {
            let lost = std::mem::take(self);
            let message = format!(
                "line {} lacks the {} fields of the header and is left out",
                lost.first_line,
                header.names.len()
            );
            Diagnostic::data_loss("bad_row", message).times(lost.count)
        })
    }
}
