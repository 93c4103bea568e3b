//! Aligns the columns of a frame, and fits them to the screen. Every table is drawn here.
//!
//! A table that is too wide first narrows its texts, then breaks its headings, and at last
//! continues each row on a further line.

use polars::prelude::{Column, DataFrame, Expr, IntoLazy};
use unicode_width::UnicodeWidthStr;

use super::column::{Content, Style, TextColumn, text_columns};
use super::text::{Screen, shortened};
use crate::Result;
use crate::catalog::engine::{collect, failed};

const GAP: &str = "  ";
/// Starts the further lines of a row.
const CONTINUATION: &str = "    ";

/// A table as lines of text.
pub struct Grid {
    /// The columns' names, and the rule under them.
    pub header: Vec<String>,
    /// The lines of each row.
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    pub fn into_lines(self) -> Vec<String> {
        let rows = self.rows.into_iter().flatten();
        self.header.into_iter().chain(rows).collect()
    }
}

impl Screen {
    /// All columns under their own names.
    pub fn full_table(self, frame: &DataFrame) -> Result<Grid> {
        Ok(self.draw(&text_columns(frame, Style::Full)?))
    }

    /// The given `columns`: those without a value are left out, units in names are abbreviated, and
    /// nulls are blank.
    pub fn narrow_table(self, frame: &DataFrame, columns: &[Expr]) -> Result<Grid> {
        let selected = collect(frame.clone().lazy().select(columns))?;
        let has_values = |column: &&Column| column.is_empty() || column.null_count() < column.len();
        let columns = selected.columns().iter().filter(has_values).cloned();
        let shown = DataFrame::new(selected.height(), columns.collect()).map_err(failed)?;
        let mut columns = text_columns(&shown, Style::Narrow)?;
        break_headings(&mut columns, self.width());
        Ok(self.draw(&columns))
    }

    fn draw(self, columns: &[TextColumn]) -> Grid {
        let height = columns.first().map_or(0, |column| column.cells.len());
        let mut grid = Grid {
            header: Vec::new(),
            rows: vec![Vec::new(); height],
        };
        let (mut rest, mut indent) = (columns, "");
        while !rest.is_empty() {
            let room = self.width() - indent.len();
            let band;
            (band, rest) = rest.split_at(self.count_side_by_side(rest, room));
            let band = Band {
                columns: band,
                widths: self.fit(band, room),
                indent,
            };
            grid.header.extend(band.header());
            for (row, lines) in grid.rows.iter_mut().enumerate() {
                lines.extend(band.row(row));
            }
            indent = CONTINUATION;
        }
        grid
    }

    /// How many of `columns` go on one line. In a pipe all do, so that a search finds a whole row.
    fn count_side_by_side(self, columns: &[TextColumn], room: usize) -> usize {
        if !self.has_known_width() {
            return columns.len();
        }
        let fits = |&count: &usize| least_width(&columns[..count]) <= room;
        (1..=columns.len()).take_while(fits).last().unwrap_or(1)
    }

    /// The width of each column. The widest give way first, until they fit.
    fn fit(self, columns: &[TextColumn], room: usize) -> Vec<usize> {
        let under = |cap: usize| {
            let width = move |it: &TextColumn| cap.clamp(it.least_width(), it.width()).min(room);
            columns.iter().map(width)
        };
        let widest = columns.iter().map(TextColumn::width).max().unwrap_or(0);
        let mut caps = (0..=widest.min(room)).rev();
        let cap = caps.find(|&cap| side_by_side(under(cap)) <= room);
        // In a pipe, neither an instruction nor its source is worth cutting or wrapping.
        let width = |(fitted, column): (usize, &TextColumn)| match column.content {
            Content::Instruction | Content::Source if !self.has_known_width() => column.width(),
            _ => fitted,
        };
        under(cap.unwrap_or(0)).zip(columns).map(width).collect()
    }
}

fn side_by_side(widths: impl Iterator<Item = usize>) -> usize {
    let with_gaps: usize = widths.map(|width| width + GAP.len()).sum();
    with_gaps.saturating_sub(GAP.len())
}

fn least_width(columns: &[TextColumn]) -> usize {
    side_by_side(columns.iter().map(TextColumn::least_width))
}

/// Gives headings a second line, unless the columns fit `room` without.
fn break_headings(columns: &mut [TextColumn], room: usize) {
    // An instruction does better on a line of its own.
    let has_instruction = columns.iter().any(|it| it.content == Content::Instruction);
    if has_instruction || least_width(columns) <= room {
        return;
    }
    for column in columns {
        if let Some(lines) = column.broken_heading() {
            column.heading = lines.into();
        }
    }
}

/// The columns that stand side by side.
struct Band<'a> {
    columns: &'a [TextColumn],
    widths: Vec<usize>,
    indent: &'a str,
}

impl Band<'_> {
    fn sized(&self) -> impl Iterator<Item = (&TextColumn, usize)> {
        self.columns.iter().zip(self.widths.iter().copied())
    }

    fn header(&self) -> Vec<String> {
        let heights = self.columns.iter().map(|column| column.heading.len());
        let height = heights.max().unwrap_or(0);
        let heading = |(column, width): (&TextColumn, usize)| {
            let mut lines = vec![String::new(); height - column.heading.len()];
            lines.extend(column.heading.iter().map(|line| shortened(line, width)));
            lines.push("-".repeat(width));
            lines
        };
        self.line_up(&Vec::from_iter(self.sized().map(heading)))
    }

    fn row(&self, row: usize) -> Vec<String> {
        let cells = self.sized().map(|(column, width)| column.lines(row, width));
        let mut lines = self.line_up(&Vec::from_iter(cells));
        lines.retain(|line| self.indent.is_empty() || !line.is_empty());
        lines
    }

    /// Sets cells side by side. A cell can have several lines.
    fn line_up(&self, cells: &[Vec<String>]) -> Vec<String> {
        let line = |number: usize| {
            let mut line = self.indent.to_owned();
            for ((column, width), cell) in self.sized().zip(cells) {
                let text = cell.get(number).map_or("", String::as_str);
                let padding = " ".repeat(width.saturating_sub(text.width()));
                line.extend(match column.content {
                    Content::Number => [&padding, text, GAP],
                    _ => [text, &padding, GAP],
                });
            }
            line.trim_end().to_owned()
        };
        let height = cells.iter().map(Vec::len).max().unwrap_or(0);
        (0..height).map(line).collect()
    }
}
