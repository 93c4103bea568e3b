//! One row of a CSV file, with its cells as text or numbers.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::cells::Cell;
use super::numbers;

/// Longer cells are text, and are not searched for a thousands separator.
const MAX_NUMBER_BYTES: usize = 64;

/// A column that may be absent.
#[derive(Clone, Copy)]
pub struct CsvColumn(pub Option<usize>);

impl CsvColumn {
    pub fn exists(self) -> bool {
        self.0.is_some()
    }
}

/// A file's separator, and the names of its columns.
pub struct CsvHeader {
    pub separator: u8,
    /// As [`normalise`] spells them.
    pub names: Vec<String>,
}

impl CsvHeader {
    pub fn column(&self, name: &str) -> CsvColumn {
        let name = normalise(name);
        CsvColumn(self.names.iter().position(|known| *known == name))
    }
}

/// One spelling for all the ways to write a column's name.
pub fn normalise(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace([' ', '-'], "_")
}

pub struct CsvRow<'a> {
    /// The text in which the cells lie.
    source: &'a str,
    cells: &'a [Cell],
    header: &'a CsvHeader,
    /// The thousands separator that its numbers show, if any.
    grouping: OnceCell<Option<char>>,
    /// Why the first cell that could not be used was left out.
    refusal: OnceCell<String>,
}

impl<'a> CsvRow<'a> {
    /// There must be a cell for each of the header's names.
    pub fn new(source: &'a str, cells: &'a [Cell], header: &'a CsvHeader) -> Self {
        Self {
            source,
            cells,
            header,
            grouping: OnceCell::new(),
            refusal: OnceCell::new(),
        }
    }

    pub fn column(&self, name: &str) -> CsvColumn {
        self.header.column(name)
    }

    /// Without the spaces around it. Empty if the file lacks the column.
    pub fn text(&self, column: CsvColumn) -> &str {
        self.untrimmed(column).trim()
    }

    pub fn untrimmed(&self, column: CsvColumn) -> &str {
        column
            .0
            .map_or("", |index| self.cells[index].text(self.source))
    }

    /// `None` for an empty cell, and for one that is refused.
    #[inline]
    pub fn integer(&self, column: CsvColumn) -> Option<i64> {
        self.cells[column.0?]
            .plain_integer()
            .or_else(|| self.parse(column, numbers::integer))
    }

    /// For a cell without which the row is left out.
    pub fn needed_integer(&self, column: CsvColumn) -> Option<i64> {
        let value = self.integer(column);
        if value.is_none() {
            self.refuse(column, "is not a number; its row is left out too");
        }
        value
    }

    /// For a cell that may well hold something else.
    pub fn integer_if_any(&self, column: CsvColumn) -> Option<i64> {
        numbers::integer(&self.ungrouped(column)).ok()
    }

    /// For a cell that may have decimals, which are rounded away.
    pub fn mean_of_integers(&self, column: CsvColumn) -> Option<i64> {
        self.parse(column, |text| {
            numbers::rounded_mean(text, self.header.separator)
        })
    }

    #[inline(never)]
    fn parse(
        &self,
        column: CsvColumn,
        parse: impl Fn(&str) -> Result<i64, &'static str>,
    ) -> Option<i64> {
        let text = self.ungrouped(column);
        if text.is_empty() {
            return None;
        }
        parse(&text)
            .inspect_err(|why| self.refuse(column, why))
            .ok()
    }

    pub fn small_integer(&self, column: CsvColumn) -> Option<i32> {
        let small = i32::try_from(self.integer(column)?);
        small
            .inspect_err(|_| self.refuse(column, "is too large"))
            .ok()
    }

    pub fn float(&self, column: CsvColumn) -> Option<f64> {
        numbers::float(&self.ungrouped(column), self.header.separator)
            .inspect_err(|why| self.refuse(column, why))
            .ok()
    }

    /// The cell without thousands separators, if a number in the row shows which mark they are.
    fn ungrouped(&self, column: CsvColumn) -> Cow<'_, str> {
        let text = self.text(column);
        if !numbers::may_be_grouped(text) {
            return text.into();
        }
        let grouping = self.grouping.get_or_init(|| {
            let mut numbers = self
                .cells
                .iter()
                .map(|cell| cell.text(self.source))
                .filter(|cell| cell.len() < MAX_NUMBER_BYTES);
            numbers.find_map(|cell| numbers::grouping(cell.trim()))
        });
        grouping
            .and_then(|mark| numbers::ungroup(text, mark))
            .map_or(text.into(), Cow::Owned)
    }

    /// Notes that a cell cannot be used. `why` completes the sentence `"text" ...`.
    pub fn refuse(&self, column: CsvColumn, why: &str) {
        let name = column.0.map_or("", |index| &self.header.names[index]);
        let text = self.text(column);
        self.refusal
            .get_or_init(|| format!("{name} is left out, since \"{text:.40}\" {why}"));
    }

    pub fn into_refusal(self) -> Option<String> {
        self.refusal.into_inner()
    }
}
