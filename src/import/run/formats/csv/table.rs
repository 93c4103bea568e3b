//! Reads a CSV file by column name, as the profiler wrote it or as a spreadsheet saved it again.

use std::io::Read;

use super::block::{BLOCK_BYTES, SplitBlock};
use super::body::Body;
use super::cells::split;
use super::lines::{LineEnd, LineReader, lines_of, text_of};
use super::row::{CsvColumn, CsvHeader, CsvRow, normalise};
use crate::import::run::parsing::Parsing;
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
    /// The number of the header's line, from 1.
    header_line: usize,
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
        let mut line_count = 0;
        let mut fewest_missing = required.to_vec();
        while line_count < MAX_LINES_ABOVE_HEADER
            && let Some(block) = lines.next_block(0).map(text_of)
            && let Some((line, header_end)) = lines_of(&block).next()
        {
            line_count += 1;
            for separator in SEPARATORS {
                let cells = split(&block[line.clone()], separator).unwrap_or_default();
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
                        header_line: line_count,
                        header_end,
                    });
                }
                if missing.len() < fewest_missing.len() {
                    fewest_missing = missing;
                }
            }
        }
        if let Some(cause) = lines.failure {
            return Err(Error::io("read", file.path.display())(cause));
        }
        let reason = if line_count == 0 {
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
        parsing: Parsing,
        mut visit: impl FnMut(&CsvRow) -> Result<()>,
    ) -> Result<Vec<Diagnostic>> {
        let header = &self.header;
        let mut body = Body::new(header, free_text, self.header_line, self.header_end);
        parsing.each(
            std::iter::from_fn(|| self.lines.next_block(BLOCK_BYTES)),
            |block| SplitBlock::new(block, header),
            |block| {
                block
                    .lines()
                    .try_for_each(|line| body.add(line, &mut visit))
            },
        )?;
        let found = body.finish(self.lines.failure).into_iter();
        Ok(found.map(|it| it.in_file(&self.file_name)).collect())
    }
}
