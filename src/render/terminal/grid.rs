//! Aligns the columns of a frame. Every table on a terminal is drawn here.

use polars::prelude::{Column, DataFrame, Expr, IntoLazy};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::text::WIDTH;
use crate::Result;
use crate::analysis::answer::{record_batch, with_table_types};
use crate::catalog::engine::{collect, failed};
use crate::printable::printable;
use crate::render::cell::Cell;

/// The widest that any cell gets.
const CELL_WIDTH: usize = 64;
/// Text in the last column keeps at least this much, however wide the others are.
const LAST_TEXT_WIDTH: usize = 11;
const GAP: &str = "  ";

/// A table as lines of text.
pub struct Grid {
    /// The columns' names, and the rule under them.
    pub header: [String; 2],
    pub rows: Vec<String>,
}

impl Grid {
    /// All columns under their own names, however wide that gets.
    pub fn full(frame: &DataFrame) -> Result<Self> {
        Self::new(frame, usize::MAX)
    }

    /// The given `columns`, fitted to the terminal: those without a value are left out, units in
    /// names are abbreviated, null text is blank, and text in the last column is cut.
    pub fn narrow(frame: &DataFrame, columns: &[Expr]) -> Result<Self> {
        let selected = collect(frame.clone().lazy().select(columns))?;
        let has_values = |column: &&Column| column.is_empty() || column.null_count() < column.len();
        let columns = selected
            .columns()
            .iter()
            .filter(has_values)
            .map(abbreviated);
        Self::new(
            &DataFrame::new(selected.height(), columns.collect()).map_err(failed)?,
            WIDTH,
        )
    }

    fn new(frame: &DataFrame, line_width: usize) -> Result<Self> {
        let batch = record_batch(&with_table_types(frame)?)?;
        let mut lines = vec![String::new(); batch.num_rows() + 2];
        for (position, field) in batch.schema_ref().fields().iter().enumerate() {
            let is_number = field.data_type().is_numeric();
            let is_last_text = position + 1 == batch.num_columns() && !is_number;
            let room = line_width
                .saturating_sub(lines[1].len())
                .clamp(LAST_TEXT_WIDTH, CELL_WIDTH);
            let limit = if is_last_text { room } else { CELL_WIDTH };

            let mut cells = vec![shortened(&printable(field.name()), limit), String::new()];
            for row in 0..batch.num_rows() {
                let cell = Cell::of(batch.column(position), row);
                cells.push(shortened(&cell_text(cell, field.name()), limit));
            }
            let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
            cells[1] = "-".repeat(width);
            for (line, cell) in lines.iter_mut().zip(&cells) {
                let padding = " ".repeat(width - cell.width());
                let [left, right] = if is_number {
                    [&padding, cell]
                } else {
                    [cell, &padding]
                };
                line.extend([left.as_str(), right, GAP]);
            }
        }
        let mut lines = lines.iter().map(|line| line.trim_end().to_owned());
        let header = std::array::from_fn(|_| lines.next().unwrap_or_default());
        Ok(Self {
            header,
            rows: lines.collect(),
        })
    }

    pub fn into_lines(self) -> Vec<String> {
        self.header.into_iter().chain(self.rows).collect()
    }
}

fn abbreviated(column: &Column) -> Column {
    let name = column.name();
    let name = name
        .strip_suffix("_cycles")
        .unwrap_or(name)
        .replace("_percent", "%");
    match column.str() {
        Ok(texts) => {
            let texts: Vec<_> = texts.iter().map(Option::unwrap_or_default).collect();
            Column::new(name.into(), texts)
        }
        Err(_) => column.clone().with_name(name.into()),
    }
}

fn cell_text(cell: Cell, column: &str) -> String {
    let is_address = column == "address" || column.ends_with("_address");
    // Two decimals would show a small value as zero.
    let needs_exponent = |value: f64| value != 0.0 && !(0.005..1e18).contains(&value.abs());
    match cell {
        Cell::Null => "null".to_owned(),
        Cell::Bool(value) => value.to_string(),
        Cell::Integer(value) if is_address => format!("{value:#x}"),
        Cell::Integer(value) => value.to_string(),
        Cell::Float(value) if column.ends_with("_hz") => format!("{value:.0}"),
        Cell::Float(value) if needs_exponent(value) => format!("{value:.2e}"),
        Cell::Float(value) => format!("{value:.2}"),
        Cell::Text(text) => printable(text).into_owned(),
    }
}

/// Cuts text to `limit` columns of the terminal, in which some characters take two.
fn shortened(text: &str, limit: usize) -> String {
    if text.width() <= limit {
        return text.to_owned();
    }
    let mut width = 0;
    let fitting = text.chars().take_while(|character| {
        width += character.width().unwrap_or(0);
        width < limit
    });
    fitting.chain(['…']).collect()
}
