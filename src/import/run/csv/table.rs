//! Reads rocprofv3's CSV by column name, as written or as a spreadsheet saved it again.
//!
//! The writer quotes kernel names but does not escape the quotes in them, which derails a CSV parser for the rest
//! of the file. So a row is one line, and a line that is not valid CSV is taken apart from both ends.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use super::numbers;
use crate::import::output::Output;
use crate::import::run::open_text;
use crate::model::{Diagnostic, InputFile};
use crate::{Error, Result};

const MAX_LINE_BYTES: usize = 16 << 20;
const MAX_LINES_ABOVE_HEADER: usize = 100;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Table {
    lines: Lines,
    file: InputFile,
    separator: u8,
    /// In lower case.
    header: Vec<String>,
}

/// A column that may be absent.
#[derive(Clone, Copy)]
pub struct Column(Option<usize>);

impl Table {
    /// Finds the header: the first line that names one of the `required` columns, which must name them all.
    pub fn open(file: &InputFile, required: &[&str]) -> Result<Self> {
        let mut lines = Lines {
            reader: BufReader::with_capacity(1 << 16, open_text(file)?),
            number: 0,
        };
        let mut line = Vec::new();
        let refuse = |reason: String| Err(Error::input(file.path.display(), reason));
        let mut missing = required.to_vec();
        while lines.number < MAX_LINES_ABOVE_HEADER
            && lines
                .next(&mut line)
                .map_err(Error::io("read", file.path.display()))?
        {
            let line = String::from_utf8_lossy(&line);
            for separator in SEPARATORS {
                let header: Vec<_> = split(&line, separator)
                    .iter()
                    .flatten()
                    .map(|name| normalise(name))
                    .collect();
                let absent: Vec<_> = required
                    .iter()
                    .copied()
                    .filter(|name| !header.contains(&normalise(name)))
                    .collect();
                if absent.is_empty() {
                    return Ok(Self {
                        lines,
                        file: file.clone(),
                        separator,
                        header,
                    });
                } else if absent.len() < missing.len() {
                    missing = absent;
                }
            }
        }
        if lines.number == 0 {
            return refuse(
                "the file is empty; the profiler may have been stopped before it wrote its output"
                    .into(),
            );
        }
        refuse(format!(
            "this is not rocprofv3's CSV: no header names the column {}",
            missing.join(", ")
        ))
    }

    /// The first of these columns that the file has.
    pub fn column(&self, names: &[&str]) -> Column {
        Column(names.iter().find_map(|name| {
            self.header
                .iter()
                .position(|known| *known == normalise(name))
        }))
    }

    /// Visits each row. `free` is the column whose text may break the rules of CSV.
    pub fn each(
        mut self,
        free: Column,
        out: &mut Output,
        mut visit: impl FnMut(&Row, &mut Output) -> Result<()>,
    ) -> Result<()> {
        let (mut bytes, name) = (Vec::new(), self.file.name());
        loop {
            match self.lines.next(&mut bytes) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(cause) => {
                    let message =
                        format!("cannot be read after line {}: {cause}", self.lines.number);
                    out.report(Diagnostic::data_loss("damaged_csv", message).in_file(&name));
                    return Ok(());
                }
            }
            let line = String::from_utf8_lossy(&bytes);
            if line
                .bytes()
                .all(|byte| byte == self.separator || byte == b'"' || byte.is_ascii_whitespace())
            {
                continue;
            }
            let number = self.lines.number;
            let Some(cells) = cells(&line, self.separator, self.header.len(), free.0) else {
                let message = format!(
                    "line {number} lacks the {} fields of the header and is left out",
                    self.header.len()
                );
                out.report(Diagnostic::data_loss("bad_row", message).in_file(&name));
                continue;
            };
            // Files that were joined repeat the header.
            if free.0.is_some_and(|free| {
                cells[free].len() < 16 && normalise(&cells[free]) == self.header[free]
            }) {
                continue;
            }
            let row = Row {
                cells,
                header: &self.header,
                separator: self.separator,
                fault: Default::default(),
            };
            visit(&row, out)?;
            if let Some(fault) = row.fault.into_inner() {
                out.report(
                    Diagnostic::data_loss("bad_value", format!("line {number}: {fault}"))
                        .in_file(&name),
                );
            }
        }
    }
}

pub struct Row<'a> {
    cells: Vec<Cow<'a, str>>,
    header: &'a [String],
    separator: u8,
    /// The first cell that could not be read.
    fault: std::cell::OnceCell<String>,
}

impl Row<'_> {
    /// Empty if the file lacks the column.
    pub fn text(&self, column: Column) -> &str {
        column.0.map_or("", |index| self.cells[index].trim())
    }

    pub fn integer(&self, column: Column) -> Option<i64> {
        let text = Some(self.digits(column)).filter(|text| !text.is_empty())?;
        numbers::integer(&text)
            .inspect_err(|why| self.refuse(column, why))
            .ok()
    }

    pub fn float(&self, column: Column) -> Option<f64> {
        numbers::float(&self.digits(column), self.separator)
            .inspect_err(|why| self.refuse(column, why))
            .ok()
    }

    /// The cell without thousands separators. The row's long numbers show which mark those are.
    fn digits(&self, column: Column) -> Cow<'_, str> {
        let text = self.text(column);
        let mark = || {
            self.cells
                .iter()
                .filter(|cell| cell.len() < 64)
                .find_map(|cell| numbers::grouping(cell.trim()))
        };
        let may_be_grouped = text.bytes().take(4).any(|byte| !byte.is_ascii_digit());
        may_be_grouped
            .then(mark)
            .flatten()
            .and_then(|mark| numbers::ungroup(text, mark))
            .map_or(text.into(), Cow::Owned)
    }

    pub fn named(&self, name: &str) -> Column {
        Column(
            self.header
                .iter()
                .position(|known| *known == normalise(name)),
        )
    }

    /// Reports that a cell cannot be used.
    pub fn refuse(&self, column: Column, why: &str) {
        let name = column.0.map_or("", |index| &self.header[index]);
        self.fault.get_or_init(|| {
            format!(
                "{name} is left out, since \"{:.40}\" {why}",
                self.text(column)
            )
        });
    }
}

fn normalise(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace([' ', '-'], "_")
}

struct Lines {
    reader: BufReader<Box<dyn Read>>,
    number: usize,
}

impl Lines {
    /// Lines end with LF, CRLF or CR. Returns false at the end of the file.
    fn next(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        loop {
            let buffer = self.reader.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let (length, ending) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
            line.extend_from_slice(&buffer[..length]);
            self.reader.consume(length + usize::from(end.is_some()));
            if line.len() > MAX_LINE_BYTES {
                return Err(io::Error::other(format!(
                    "a line is longer than {} MiB",
                    MAX_LINE_BYTES >> 20
                )));
            }
            if ending == Some(b'\r') && self.reader.fill_buf()?.first() == Some(&b'\n') {
                self.reader.consume(1);
            }
            if end.is_some() || length == 0 {
                let found = end.is_some() || !line.is_empty();
                self.number += usize::from(found);
                return Ok(found);
            }
        }
    }
}

/// Exactly `count` cells, or nothing.
fn cells(
    line: &str,
    separator: u8,
    count: usize,
    free: Option<usize>,
) -> Option<Vec<Cow<'_, str>>> {
    if let Some(mut cells) = split(line, separator)
        && cells
            .get(count..)
            .is_some_and(|extra| extra.iter().all(|cell| cell.is_empty()))
    {
        cells.truncate(count);
        return Some(cells);
    }
    let (free, separator) = (free?, char::from(separator));
    let mut before = line.splitn(free + 1, separator).collect::<Vec<_>>();
    let mut after = before
        .pop()?
        .rsplitn(count - free, separator)
        .collect::<Vec<_>>();
    let name = after.pop()?.trim().strip_prefix('"')?.strip_suffix('"')?;
    let plain = |cell| Cow::Borrowed(str::trim(cell).trim_matches('"'));
    let cells: Vec<_> = before
        .into_iter()
        .map(plain)
        .chain([name.into()])
        .chain(after.into_iter().rev().map(plain))
        .collect();
    (cells.len() == count).then_some(cells)
}

/// The cells of a line that is valid CSV.
fn split(line: &str, separator: u8) -> Option<Vec<Cow<'_, str>>> {
    let (mut cells, mut rest) = (Vec::with_capacity(24), line);
    loop {
        if let Some(quoted) = rest.trim_start_matches(' ').strip_prefix('"') {
            let mut end = memchr::memchr(b'"', quoted.as_bytes())?;
            let first_quote = end;
            while quoted[end + 1..].starts_with('"') {
                end += 2 + memchr::memchr(b'"', &quoted.as_bytes()[end + 2..])?;
            }
            let text = &quoted[..end];
            // The one place where C++ has two quotes in a row. Escaped, it has four.
            let is_literal =
                |text: &str| text.contains("operator\"\"") && !text.contains("operator\"\"\"\"");
            cells.push(if end == first_quote || is_literal(text) {
                text.into()
            } else {
                text.replace("\"\"", "\"").into()
            });
            rest = quoted[end + 1..].trim_start_matches(' ');
        } else {
            let end = memchr::memchr(separator, rest.as_bytes()).unwrap_or(rest.len());
            cells.push(rest[..end].into());
            rest = &rest[end..];
        }
        if rest.is_empty() {
            return Some(cells);
        }
        rest = rest.strip_prefix(char::from(separator))?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_same_with_its_quotes_escaped_or_not() {
        let names = [
            r#"f<"a">(int, int)"#,
            r#"f<"a","b">"#,
            r#"ends with ""#,
            r#"operator""_k(char)"#,
            r#"a",1,"b"#,
        ];
        for name in names {
            for written in [name.to_owned(), name.replace('"', "\"\"")] {
                let line = format!("1,\"Agent 2\",\"{written}\",\"SQ_WAVES\",64");
                assert_eq!(
                    cells(&line, b',', 5, Some(2)).unwrap(),
                    ["1", "Agent 2", name, "SQ_WAVES", "64"]
                );
            }
        }
    }

    #[test]
    fn a_row_cut_off_in_or_after_its_name_is_refused() {
        for line in [r#"1,"f(int, int, int"#, r#"1,"f(int, int, int)",2"#, "1"] {
            assert_eq!(cells(line, b',', 4, Some(1)), None, "{line}");
        }
    }
}
