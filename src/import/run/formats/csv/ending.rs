//! Judges a last row that has no line break after it.
//!
//! The profilers end every row with one, so the file may be cut within that row's last cell. But
//! some editors and spreadsheets save a whole file in the same way.

use super::row::{CsvColumn, CsvHeader, CsvRow};

/// Past this begin, an end that has lost a digit lies before the begin.
const MIN_REAL_TIME_NS: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LastRow {
    Whole,
    Cut,
    /// Nothing shows whether its last cell has all its digits.
    Uncertain,
}

/// What the rows so far have had in their last cell.
pub struct LastCells {
    any_filled: bool,
    any_empty: bool,
    /// Whether all were fractions as rocprofv3 prints them.
    all_printed_floats: bool,
}

impl LastCells {
    pub fn new(header: &CsvHeader) -> Self {
        Self {
            any_filled: false,
            any_empty: header.names.last().is_some_and(String::is_empty),
            all_printed_floats: true,
        }
    }

    pub fn note(&mut self, line: &str, header: &CsvHeader) {
        let cell = last_cell(line, header);
        self.any_filled |= !cell.is_empty();
        self.any_empty |= cell.is_empty();
        self.all_printed_floats = self.all_printed_floats && is_printed_float(cell);
    }

    pub fn judge(&self, line: &str, row: &CsvRow, header: &CsvHeader) -> LastRow {
        let cell = last_cell(line, header);
        let is_whole_if = |is_whole| {
            if is_whole {
                LastRow::Whole
            } else {
                LastRow::Cut
            }
        };
        if cell.is_empty() {
            return is_whole_if(self.any_empty);
        }
        if cell.starts_with('"') || cell.ends_with('"') {
            return is_whole_if(cell.len() > 1 && cell.ends_with('"'));
        }
        if self.any_filled && self.all_printed_floats && !is_printed_float(cell) {
            return LastRow::Cut;
        }
        let last = CsvColumn(Some(header.names.len() - 1));
        if header.column("End_Timestamp").0 == last.0
            && let Some(begin) = row.integer_if_any(header.column("Start_Timestamp"))
        {
            match row.integer_if_any(last) {
                Some(end) if end >= begin && begin >= MIN_REAL_TIME_NS => return LastRow::Whole,
                Some(end) if end >= begin => {}
                // A mean, as rocprof-compute writes it.
                None if cell.contains('.') => {}
                _ => return LastRow::Cut,
            }
        }
        LastRow::Uncertain
    }
}

/// The text after the last separator, with its quotes.
fn last_cell<'a>(line: &'a str, header: &CsvHeader) -> &'a str {
    let separator = line.bytes().rposition(|byte| byte == header.separator);
    line[separator.map_or(0, |at| at + 1)..].trim()
}

/// Whether it is spelled like `512.000000` or `7.96993434e-02`.
fn is_printed_float(cell: &str) -> bool {
    cell.split_once('.').is_some_and(|(_, fraction)| {
        let printed = if fraction.contains('e') {
            "96993434e-02"
        } else {
            "000000"
        };
        fraction.len() == printed.len()
    })
}
