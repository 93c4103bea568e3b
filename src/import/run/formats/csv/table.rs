//! Reads a CSV file by column name, as the profiler wrote it or as a spreadsheet saved it again.

use std::borrow::Cow;
use std::io::Read;

use super::cells::{split, split_row};
use super::ending::{LastCells, LastRow};
use super::fragments::Fragments;
use super::lines::{LineEnd, LineReader};
use super::row::{CsvColumn, CsvHeader, CsvRow, normalise};
use crate::import::run::text::open_text;
use crate::model::{Diagnostic, InputFile};
use crate::{Error, Result};

const MAX_LINES_ABOVE_HEADER: usize = 100;
/// How much of a file is read to see whether it starts with some header.
const PEEK_BYTES: u64 = 4096;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct CsvTable {
    lines: LineReader,
    file_name: String,
    header: CsvHeader,
    /// The columns' names as the file spells them.
    spelled_names: Vec<String>,
    header_end: LineEnd,
}

impl CsvTable {
    /// Finds the header, which is the first line that names all `required` columns.
    pub fn open(file: &InputFile, required: &[&str]) -> Result<Self> {
        Self::find_header(file, open_text(file)?, required)
    }

    /// A quick test for a file that is most likely something else.
    pub fn starts_with_header(file: &InputFile, required: &[&str]) -> bool {
        open_text(file)
            .and_then(|text| Self::find_header(file, Box::new(text.take(PEEK_BYTES)), required))
            .is_ok()
    }

    fn find_header(file: &InputFile, text: Box<dyn Read>, required: &[&str]) -> Result<Self> {
        let mut lines = LineReader::new(text);
        let mut bytes = Vec::new();
        let mut fewest_missing = required.to_vec();
        while lines.number < MAX_LINES_ABOVE_HEADER {
            let next = lines.next(&mut bytes);
            let Some(header_end) = next.map_err(Error::io("read", file.path.display()))? else {
                break;
            };
            let line = text_of(&bytes);
            for separator in SEPARATORS {
                let cells = split(&line, separator).unwrap_or_default();
                let names = cells.iter().map(|name| normalise(name)).collect();
                let header = CsvHeader { separator, names };
                let mut missing = required.to_vec();
                missing.retain(|names| !names.split('|').any(|name| header.column(name).exists()));
                if missing.is_empty() {
                    let file_name = file.name().into_owned();
                    return Ok(Self {
                        lines,
                        file_name,
                        header,
                        spelled_names: cells.iter().map(|name| name.trim().to_owned()).collect(),
                        header_end,
                    });
                }
                if missing.len() < fewest_missing.len() {
                    fewest_missing = missing;
                }
            }
        }
        let reason = if lines.number == 0 {
            "the file is empty; the profiler may have been stopped before it wrote its output"
                .to_owned()
        } else {
            let missing = fewest_missing.join(", ").replace('|', " or ");
            format!(
                "this is not the CSV of rocprofv3 or rocprof-compute: no header names the column \
                 {missing}"
            )
        };
        Err(Error::input(file.path.display(), reason))
    }

    /// The first of these columns that the file has.
    pub fn column(&self, names: &[&str]) -> CsvColumn {
        CsvColumn(names.iter().find_map(|name| self.header.column(name).0))
    }

    /// The column of each name.
    pub fn columns<const N: usize>(&self, names: [&str; N]) -> [CsvColumn; N] {
        names.map(|name| self.header.column(name))
    }

    /// The column whose text the profiler takes from the user or the system, and does not escape.
    pub fn free_text(&self) -> CsvColumn {
        self.column(&[
            "Kernel_Name",
            "Product_Name",
            "Function",
            "Instruction_Comment",
            "Direction",
        ])
    }

    pub fn spelled_names(&self) -> &[String] {
        &self.spelled_names
    }

    /// Visits each row, and returns what was wrong with the file. The text of the column
    /// `free_text` may break the rules of CSV.
    pub fn each(
        mut self,
        free_text: CsvColumn,
        mut visit: impl FnMut(&CsvRow) -> Result<()>,
    ) -> Result<Vec<Diagnostic>> {
        let header = &self.header;
        let mut diagnostics = Vec::new();
        let mut report = |found: Diagnostic| {
            found.in_file(&self.file_name).merge_into(&mut diagnostics);
        };
        if self.header_end == LineEnd::EndOfFile {
            report(maybe_cut(self.lines.number));
        }
        let mut last_cells = LastCells::new(header);
        let mut fragments = Fragments::default();
        let mut bytes = Vec::new();
        loop {
            let line_end = match self.lines.next(&mut bytes) {
                Ok(Some(line_end)) => line_end,
                Ok(None) => break,
                Err(cause) => {
                    let message =
                        format!("cannot be read after line {}: {cause}", self.lines.number);
                    report(Diagnostic::data_loss("damaged_csv", message));
                    break;
                }
            };
            let (mut line, number) = (text_of(&bytes), self.lines.number);
            if let Some(joined) = fragments.row_ending_in(&line, header) {
                line = joined.into();
            }
            // A lone quote at the end of the file is the start of a row.
            if is_blank(&line, header) && (line_end == LineEnd::Break || line != "\"") {
                fragments.add_blank_line();
                continue;
            }
            let cells = split_row(&line, header.separator, header.names.len(), free_text.0);
            if (cells.is_some() || fragments.is_full())
                && let Some(lost) = fragments.discard(header)
            {
                report(lost);
            }
            let Some(cells) = cells else {
                fragments.add(&line, number);
                continue;
            };
            let row = CsvRow::new(cells, header);
            if repeats_header(&row, header, free_text) {
                continue;
            }
            if line_end == LineEnd::EndOfFile {
                match last_cells.judge(&line, &row, header) {
                    LastRow::Whole => {}
                    LastRow::Uncertain => report(maybe_cut(number)),
                    LastRow::Cut => {
                        report(cut(number));
                        break;
                    }
                }
            }
            last_cells.note(&line, header);
            visit(&row)?;
            if let Some(refusal) = row.into_refusal() {
                report(Diagnostic::data_loss(
                    "bad_value",
                    format!("line {number}: {refusal}"),
                ));
            }
        }
        if let Some(lost) = fragments.discard(header) {
            report(lost);
        }
        Ok(diagnostics)
    }
}

/// A line is valid unless the file was read only in part, and the strict check is much faster.
fn text_of(line: &[u8]) -> Cow<'_, str> {
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed)
}

fn is_blank(line: &str, header: &CsvHeader) -> bool {
    line.bytes()
        .all(|byte| byte == header.separator || byte == b'"' || byte.is_ascii_whitespace())
}

/// Files that were joined repeat the header. One column is enough to tell.
fn repeats_header(row: &CsvRow, header: &CsvHeader, column: CsvColumn) -> bool {
    column.0.is_some_and(|index| {
        let (text, name) = (row.text(column), &header.names[index]);
        text.len() == name.len() && normalise(text) == *name
    })
}

fn cut(line_number: usize) -> Diagnostic {
    let message = format!(
        "the file is cut off within line {line_number}, which is left out. Copy it again once the \
         profiler has ended"
    );
    Diagnostic::data_loss("cut_row", message)
}

fn maybe_cut(line_number: usize) -> Diagnostic {
    let message = format!(
        "the file ends in line {line_number} without the line break that the profiler writes. If \
         no other program has saved it, it is cut off, and its last value may lack digits"
    );
    Diagnostic::warning("no_final_line_break", message)
}
