//! `table` format: aligned columns for a terminal.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use polars::prelude::DataFrame;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Cell;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::engine::failed;
use crate::printable::printable;

/// Rows shown when `--top` is not given: in all, and at least for each capture.
pub const ROWS: usize = 40;
const ROWS_PER_GROUP: usize = 10;
const TEXT_WIDTH: usize = 64;

pub(super) fn write(answer: &Answer, mut out: impl Write) -> io::Result<()> {
    let lines = match &answer.screen {
        Some(lines) => lines
            .iter()
            .map(|line| printable(line).into_owned())
            .collect(),
        None => lines(answer).map_err(io::Error::other)?,
    };
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))
}

/// The rows as aligned lines, with a last line that counts those left out. A screen may embed them.
pub(crate) fn lines(answer: &Answer) -> Result<Vec<String>> {
    let mut shown = answer.frame.clone();
    if !answer.limited && shown.height() > ROWS {
        let groups = answer.first_rows(1).map_err(failed)?.height();
        shown = answer
            .first_rows((ROWS / groups).max(ROWS_PER_GROUP))
            .map_err(failed)?;
        shown = shown.head(Some(ROWS * ROWS_PER_GROUP));
    }
    let left_out = answer.frame.height() - shown.height() + answer.unfetched;
    let shown = shown.drop_many(&answer.details);
    let mut lines = match answer.heading.as_slice() {
        [] => aligned(&Answer::new(shown)?.to_record_batch()?),
        heading => sections(&shown, heading)?,
    };
    if left_out > 0 {
        let (rows, each) = (
            if left_out == 1 { "row" } else { "rows" },
            if answer.is_grouped() { " of each" } else { "" },
        );
        lines.push(format!(
            "({left_out} more {rows}: --top N shows N{each}, --format csv shows all)"
        ));
    }
    Ok(lines)
}

fn sections(rows: &DataFrame, heading: &[String]) -> Result<Vec<String>> {
    let headings = Answer::new(rows.select(heading).map_err(failed)?)?.to_record_batch()?;
    // Names are long, so they go last, where they push no number off the screen.
    let mut columns = rows.drop_many(heading).into_columns();
    columns.sort_by_key(|column| {
        ["name", "kernel_name", "function"].contains(&column.name().as_str())
    });
    let mut lines = aligned(
        &Answer::new(DataFrame::new(rows.height(), columns).map_err(failed)?)?.to_record_batch()?,
    );
    let mut above = String::new();
    for (row, line) in lines.split_off(2).into_iter().enumerate() {
        let cells = headings
            .columns()
            .iter()
            .map(|column| match Cell::of(column, row) {
                Cell::Text(text) => printable(text),
                _ => "null".into(),
            });
        let title = cells.collect::<Vec<_>>().join("  ");
        if title != above {
            lines.extend(
                (row > 0)
                    .then(String::new)
                    .into_iter()
                    .chain([title.clone()]),
            );
        }
        lines.push(line);
        above = title;
    }
    Ok(lines)
}

fn aligned(rows: &RecordBatch) -> Vec<String> {
    let mut lines = vec![String::new(); rows.num_rows() + 2];
    for (field, column) in rows.schema_ref().fields().iter().zip(rows.columns()) {
        let mut cells = vec![shortened(&printable(field.name())), String::new()];
        cells.extend((0..rows.num_rows()).map(|row| text(Cell::of(column, row), field.name())));
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        cells[1] = "-".repeat(width);
        for (line, cell) in lines.iter_mut().zip(&cells) {
            let padding = " ".repeat(width - cell.width());
            let parts = if field.data_type().is_numeric() {
                [&padding, cell]
            } else {
                [cell, &padding]
            };
            line.extend([parts[0].as_str(), parts[1], "  "]);
        }
    }
    lines
        .iter()
        .map(|line| line.trim_end().to_owned())
        .collect()
}

fn text(cell: Cell, column: &str) -> String {
    match cell {
        Cell::Null => "null".to_owned(),
        Cell::Bool(value) => value.to_string(),
        Cell::Integer(value) if column == "address" || column.ends_with("_address") => {
            format!("{value:#x}")
        }
        Cell::Integer(value) => value.to_string(),
        Cell::Float(value) if column.ends_with("_hz") => format!("{value:.0}"),
        // Two decimals would show a small value as zero.
        Cell::Float(value) if value != 0.0 && !(0.005..1e18).contains(&value.abs()) => {
            format!("{value:.2e}")
        }
        Cell::Float(value) => format!("{value:.2}"),
        Cell::Text(text) => shortened(&printable(text)),
    }
}

fn shortened(text: &str) -> String {
    if text.width() <= TEXT_WIDTH {
        return text.to_owned();
    }
    let mut width = 0;
    let fitting = text.chars().take_while(|character| {
        width += character.width().unwrap_or(0);
        width < TEXT_WIDTH
    });
    fitting.chain(['…']).collect()
}
