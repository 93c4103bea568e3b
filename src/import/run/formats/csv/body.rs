//! Makes rows of the lines below a header, and notes what is wrong with them.

use std::io;

use super::block::Line;
use super::cells::{join, split_row};
use super::ending::{LastCells, LastRow};
use super::fragments::Fragments;
use super::lines::LineEnd;
use super::row::{CsvColumn, CsvHeader, CsvRow, normalise};
use crate::Result;
use crate::model::Diagnostic;

pub struct Body<'a> {
    header: &'a CsvHeader,
    /// The column whose text may break the rules of CSV.
    free_text: CsvColumn,
    /// Of the latest line, from 1.
    line_number: usize,
    last_cells: LastCells,
    fragments: Fragments,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Body<'a> {
    pub fn new(
        header: &'a CsvHeader,
        free_text: CsvColumn,
        header_line: usize,
        header_end: LineEnd,
    ) -> Self {
        let is_cut = header_end == LineEnd::EndOfFile;
        Self {
            header,
            free_text,
            line_number: header_line,
            last_cells: LastCells::new(header),
            fragments: Fragments::default(),
            diagnostics: Vec::from_iter(is_cut.then(|| maybe_cut(header_line))),
        }
    }

    /// Takes the next line, and visits the row that it ends, if any.
    pub fn add(&mut self, line: Line, visit: impl FnOnce(&CsvRow) -> Result<()>) -> Result<()> {
        self.line_number += 1;
        let header = self.header;
        let joined = self.fragments.row_ending_in(line.text, header);
        let text = joined.as_deref().unwrap_or(line.text);
        // A lone quote at the end of the file is the start of a row.
        if is_blank(text, header) && (line.end == LineEnd::Break || text != "\"") {
            self.fragments.add_blank_line();
            return Ok(());
        }
        let (source, cells);
        let row = if let (Some(cells), None) = (line.cells, &joined) {
            CsvRow::new(text, cells, header)
        } else if let Some(texts) =
            split_row(text, header.separator, header.names.len(), self.free_text.0)
        {
            (source, cells) = join(texts);
            CsvRow::new(&source, &cells, header)
        } else {
            if self.fragments.is_full() {
                self.discard_fragments();
            }
            self.fragments.add(text, self.line_number);
            return Ok(());
        };
        self.discard_fragments();
        if repeats_header(&row, header, self.free_text)
            || (line.end == LineEnd::EndOfFile && !self.keeps_last_row(text, &row))
        {
            return Ok(());
        }
        self.last_cells.note(text, header);
        visit(&row)?;
        if let Some(refusal) = row.into_refusal() {
            let message = format!("line {}: {refusal}", self.line_number);
            self.report(Diagnostic::data_loss("bad_value", message));
        }
        Ok(())
    }

    /// `failure` is what ended the text early.
    pub fn finish(mut self, failure: Option<io::Error>) -> Vec<Diagnostic> {
        if let Some(cause) = failure {
            let message = format!("cannot be read after line {}: {cause}", self.line_number);
            self.report(Diagnostic::data_loss("damaged_csv", message));
        }
        self.discard_fragments();
        self.diagnostics
    }

    /// Judges a row without a line break, and reports any doubt.
    fn keeps_last_row(&mut self, line: &str, row: &CsvRow) -> bool {
        let judged = self.last_cells.judge(line, row, self.header);
        match judged {
            LastRow::Whole => {}
            LastRow::Uncertain => self.report(maybe_cut(self.line_number)),
            LastRow::Cut => self.report(cut(self.line_number)),
        }
        judged != LastRow::Cut
    }

    fn discard_fragments(&mut self) {
        if let Some(lost) = self.fragments.discard(self.header) {
            self.report(lost);
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        diagnostic.merge_into(&mut self.diagnostics);
    }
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
