//! A block of lines, split into cells. This needs nothing but the header, so any thread can do it.

use std::ops::Range;

use super::cells::{Cell, split_in_place};
use super::lines::{LineEnd, lines_of, text_of};
use super::row::CsvHeader;

/// Tests cut even a small file into many blocks.
pub const BLOCK_BYTES: usize = if cfg!(any(test, fuzzing)) {
    200
} else {
    128 << 10
};

pub struct SplitBlock {
    text: String,
    lines: Vec<LinePosition>,
    cells: Vec<Cell>,
}

struct LinePosition {
    text: Range<usize>,
    end: LineEnd,
    cells: Range<usize>,
}

pub struct Line<'a> {
    pub text: &'a str,
    pub end: LineEnd,
    /// `None` unless the line is a whole row that has no quote within a cell.
    pub cells: Option<&'a [Cell]>,
}

impl SplitBlock {
    pub fn new(block: Vec<u8>, header: &CsvHeader) -> Self {
        let text = text_of(block);
        let (mut lines, mut cells) = (Vec::new(), Vec::with_capacity(text.len() / 8));
        for (range, end) in lines_of(&text) {
            let (line, first) = (&text[range.clone()], cells.len());
            if !split_in_place(line, header.separator, header.names.len(), &mut cells) {
                cells.truncate(first);
            }
            lines.push(LinePosition {
                text: range,
                end,
                cells: first..cells.len(),
            });
        }
        Self { text, lines, cells }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines.iter().map(|line| Line {
            text: &self.text[line.text.clone()],
            end: line.end,
            cells: (!line.cells.is_empty()).then(|| &self.cells[line.cells.clone()]),
        })
    }
}
