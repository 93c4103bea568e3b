//! The `table` format: an answer as lines for a terminal, in the form that its [`Layout`] names.

mod checks;
mod column;
mod comparison;
mod folded;
mod grid;
mod numbers;
mod overview;
mod per_group;
mod sections;
mod table;
mod text;

use std::io::{self, Write};

pub use self::table::TABLE_ROWS;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::layout::Layout;
use crate::printable::printable;

pub fn write(answer: &Answer, mut out: impl Write) -> io::Result<()> {
    for line in lines(answer).map_err(io::Error::other)? {
        writeln!(out, "{}", printable(&line))?;
    }
    Ok(())
}

fn lines(answer: &Answer) -> Result<Vec<String>> {
    match &answer.layout {
        Layout::Table { title, hidden } => table::lines(answer, title, hidden),
        Layout::RowPerGroup(columns) => per_group::rows(answer, columns),
        Layout::TablePerGroup(columns) => per_group::tables(answer, columns),
        Layout::Narrow(columns) => per_group::narrow(answer, columns),
        Layout::Sections(sections) => sections::lines(answer, sections),
        Layout::Checks => checks::lines(answer),
        Layout::Comparison(details) => comparison::lines(answer, details),
        Layout::FoldedStacks => folded::lines(answer),
        Layout::Overview(details) => overview::lines(answer, details),
    }
}
