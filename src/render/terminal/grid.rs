//! Aligns the columns of a frame. Every table on a terminal is drawn here.

use arrow_array::ArrayRef;
use polars::prelude::{Column, DataFrame, Expr, IntoLazy};
use unicode_width::UnicodeWidthStr;

use super::numbers::Notation;
use super::text::{Screen, shortened, wrapped};
use crate::Result;
use crate::analysis::answer::{record_batch, with_table_types};
use crate::analysis::layout::duration;
use crate::catalog::engine::{collect, failed};
use crate::printable::printable;
use crate::render::cell::Cell;

// What a column keeps of its width, however narrow the screen is.
const TEXT_WIDTH: usize = 64;
const LAST_TEXT_WIDTH: usize = 11;
const SOURCE_WIDTH: usize = 14;
const INSTRUCTION_WIDTH: usize = 28;
/// No disassembly is longer. Another column called `text` may hold a whole file.
const LONGEST_INSTRUCTION: usize = 240;
const GAP: &str = "  ";

/// A table as lines of text.
pub struct Grid {
    /// The columns' names, and the rule under them.
    pub header: [String; 2],
    /// The lines of each row.
    pub rows: Vec<Vec<String>>,
}

impl Screen {
    /// All columns under their own names, even if the screen is too narrow for them.
    pub fn full_table(self, frame: &DataFrame) -> Result<Grid> {
        Ok(self.draw(text_columns(frame, Style::Full)?))
    }

    /// The given `columns`, fitted to the screen: those without a value are left out, units in
    /// names are abbreviated, and nulls are blank.
    pub fn narrow_table(self, frame: &DataFrame, columns: &[Expr]) -> Result<Grid> {
        let selected = collect(frame.clone().lazy().select(columns))?;
        let has_values = |column: &&Column| column.is_empty() || column.null_count() < column.len();
        let columns = selected.columns().iter().filter(has_values).cloned();
        let shown = DataFrame::new(selected.height(), columns.collect()).map_err(failed)?;
        Ok(self.draw(text_columns(&shown, Style::Narrow)?))
    }

    fn draw(self, columns: Vec<TextColumn>) -> Grid {
        let widths = self.fit(&columns);
        let line_up = |cells: Vec<Vec<String>>| line_up(&columns, &widths, &cells);
        let sized = || columns.iter().zip(&widths);
        let names = sized().map(|(column, &width)| vec![shortened(&column.name, width)]);
        let rule = widths.iter().map(|&width| vec!["-".repeat(width)]);
        let row = |row| line_up(sized().map(|(it, &width)| it.lines(row, width)).collect());
        let height = columns.first().map_or(0, |column| column.cells.len());
        Grid {
            header: [names.collect(), rule.collect()].map(|cells| line_up(cells).concat()),
            rows: (0..height).map(row).collect(),
        }
    }

    /// The width of each column. The widest give way first, until the table fits.
    fn fit(self, columns: &[TextColumn]) -> Vec<usize> {
        let room = self
            .width()
            .saturating_sub(GAP.len() * columns.len().saturating_sub(1));
        let under = |cap: usize| {
            columns
                .iter()
                .map(move |it| it.width.min(cap.max(it.least_width)))
        };
        let widest = columns.iter().map(|column| column.width).max().unwrap_or(0);
        let mut caps = (0..=widest.min(room)).rev();
        let cap = caps.find(|&cap| under(cap).sum::<usize>() <= room);
        // In a pipe an instruction stays on one line, where a search finds it.
        let width = |(fitted, column): (usize, &TextColumn)| match column.content {
            Content::Instruction if !self.has_known_width() => column.width,
            _ => fitted,
        };
        under(cap.unwrap_or(0)).zip(columns).map(width).collect()
    }
}

impl Grid {
    pub fn narrow(frame: &DataFrame, columns: &[Expr]) -> Result<Self> {
        Screen::default().narrow_table(frame, columns)
    }

    pub fn into_lines(self) -> Vec<String> {
        let rows = self.rows.into_iter().flatten();
        self.header.into_iter().chain(rows).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Full,
    Narrow,
}

/// What a column holds, which decides how it gives way.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// It never does.
    Number,
    /// It is wrapped, and so keeps its operands.
    Instruction,
    /// `file:line` loses the end of the file's name.
    Source,
    /// It loses its end.
    Text,
}

impl Content {
    fn of(name: &str, values: &ArrayRef) -> Self {
        match last_word(name) {
            _ if values.data_type().is_numeric() => Self::Number,
            "text" => Self::Instruction,
            "source" => Self::Source,
            _ => Self::Text,
        }
    }
}

fn last_word(name: &str) -> &str {
    name.rsplit(['_', ' ']).next().unwrap_or(name)
}

struct TextColumn {
    name: String,
    cells: Vec<String>,
    content: Content,
    /// The width at which nothing is cut.
    width: usize,
    least_width: usize,
}

fn text_columns(frame: &DataFrame, style: Style) -> Result<Vec<TextColumn>> {
    let batch = record_batch(&with_table_types(frame)?)?;
    let fields = batch.schema_ref().fields().iter().zip(batch.columns());
    let columns = fields.enumerate().map(|(position, (field, values))| {
        let name = printable(field.name()).into_owned();
        let content = Content::of(&name, values);
        let cells = cell_texts(&name, values, style);
        let name = match style {
            Style::Full => name,
            Style::Narrow => abbreviated(&name),
        };
        let width = cells.iter().map(|cell| cell.width());
        let width = width.fold(name.width(), usize::max);
        let is_last = position + 1 == batch.num_columns();
        let least_width = match (content, style) {
            (Content::Number, _) | (_, Style::Full) => TEXT_WIDTH,
            (Content::Instruction, _) => INSTRUCTION_WIDTH,
            (Content::Source, _) => SOURCE_WIDTH,
            (Content::Text, _) if is_last => LAST_TEXT_WIDTH,
            (Content::Text, _) => TEXT_WIDTH,
        };
        TextColumn {
            name,
            cells,
            content,
            width,
            least_width,
        }
    });
    Ok(columns.collect())
}

impl TextColumn {
    fn lines(&self, row: usize, width: usize) -> Vec<String> {
        const HANGING: &str = "  ";
        let cell = &self.cells[row];
        match (self.content, cell.rsplit_once(':')) {
            _ if cell.width() <= width => vec![cell.clone()],
            (Content::Number, _) => vec![cell.clone()],
            (Content::Instruction, _) => {
                let mut lines = wrapped(cell, width - HANGING.len());
                for line in &mut lines[1..] {
                    line.insert_str(0, HANGING);
                }
                lines
            }
            (Content::Source, Some((file, line))) if line.width() + 1 < width => {
                let file = shortened(file, width - line.width() - 1);
                vec![format!("{file}:{line}")]
            }
            _ => vec![shortened(cell, width)],
        }
    }
}

/// Sets the cells of one row side by side. A cell can have several lines.
fn line_up(columns: &[TextColumn], widths: &[usize], cells: &[Vec<String>]) -> Vec<String> {
    let line = |number: usize| {
        let mut line = String::new();
        for ((column, width), cell) in columns.iter().zip(widths).zip(cells) {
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

fn abbreviated(name: &str) -> String {
    let without_unit = name.strip_suffix("_cycles").or(name.strip_suffix("_ns"));
    without_unit.unwrap_or(name).replace("_percent", "%")
}

fn cell_texts(name: &str, values: &ArrayRef, style: Style) -> Vec<String> {
    let cells = || (0..values.len()).map(|row| Cell::of(values, row));
    let floats = cells().filter_map(|cell| match cell {
        Cell::Float(value) => Some(value),
        _ => None,
    });
    let notation = match style {
        _ if name.ends_with("_hz") => Notation::Decimals(0),
        Style::Narrow => Notation::Brief,
        Style::Full => Notation::showing_all(floats),
    };
    let is_duration = style == Style::Narrow && name.ends_with("_ns");
    let text = |cell| match cell {
        Cell::Null if style == Style::Narrow => String::new(),
        Cell::Null => "null".to_owned(),
        Cell::Bool(value) => value.to_string(),
        Cell::Integer(value) if last_word(name) == "address" => format!("{value:#x}"),
        Cell::Integer(value) if is_duration => duration(value as f64),
        Cell::Float(value) if is_duration => duration(value),
        Cell::Integer(value) => value.to_string(),
        Cell::Float(value) => notation.write(value),
        Cell::Text(text) if last_word(name) == "text" => {
            shortened(&printable(text), LONGEST_INSTRUCTION)
        }
        Cell::Text(text) => printable(text).into_owned(),
    };
    cells().map(text).collect()
}
