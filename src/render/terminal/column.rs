//! A column of a table as text, and how it gives way on a narrow screen.

use arrow_array::ArrayRef;
use polars::prelude::DataFrame;
use unicode_width::UnicodeWidthStr;

use super::numbers::Notation;
use super::text::{shortened, wrapped};
use crate::Result;
use crate::analysis::answer::{record_batch, with_table_types};
use crate::analysis::layout::duration;
use crate::printable::printable;
use crate::render::cell::Cell;

// What a column keeps of its width, unless the screen itself is narrower.
const TEXT_WIDTH: usize = 64;
const LAST_TEXT_WIDTH: usize = 11;
const SOURCE_WIDTH: usize = 14;
const INSTRUCTION_WIDTH: usize = 28;
/// No disassembly is longer. Another column called `text` may hold a whole file.
const LONGEST_INSTRUCTION: usize = 240;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Full,
    Narrow,
}

/// What a column holds, which decides how it gives way.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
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

pub struct TextColumn {
    /// Its name, in one line or two.
    pub heading: Vec<String>,
    pub cells: Vec<String>,
    pub content: Content,
    widest_cell: usize,
    kept_width: usize,
}

pub fn text_columns(frame: &DataFrame, style: Style) -> Result<Vec<TextColumn>> {
    let batch = record_batch(&with_table_types(frame)?)?;
    let fields = batch.schema_ref().fields().iter().zip(batch.columns());
    let columns = fields.enumerate().map(|(position, (field, values))| {
        let name = printable(field.name()).into_owned();
        let content = Content::of(&name, values);
        let cells = cell_texts(&name, values, style);
        let is_last = position + 1 == batch.num_columns();
        TextColumn {
            heading: match style {
                Style::Full => vec![name],
                Style::Narrow => vec![abbreviated(&name)],
            },
            widest_cell: cells.iter().map(|cell| cell.width()).max().unwrap_or(0),
            kept_width: match (content, style) {
                (Content::Number, _) | (_, Style::Full) => TEXT_WIDTH,
                (Content::Instruction, _) => INSTRUCTION_WIDTH,
                (Content::Source, _) => SOURCE_WIDTH,
                (Content::Text, _) if is_last => LAST_TEXT_WIDTH,
                (Content::Text, _) => TEXT_WIDTH,
            },
            cells,
            content,
        }
    });
    Ok(columns.collect())
}

impl TextColumn {
    /// The width at which nothing is cut.
    pub fn width(&self) -> usize {
        let heading = self.heading.iter().map(|line| line.width());
        heading.fold(self.widest_cell, usize::max)
    }

    pub fn least_width(&self) -> usize {
        self.width().min(self.kept_width)
    }

    /// The name in two lines, if that makes the column narrower.
    pub fn broken_heading(&self) -> Option<[String; 2]> {
        let name = self.heading.concat();
        let breaks = name.match_indices(['_', '/', ' ']);
        let halves = breaks.map(|(at, _)| name.split_at(at + 1));
        let halves = halves.map(|(first, second)| [first.trim_end(), second]);
        let width = |halves: &[&str; 2]| halves[0].width().max(halves[1].width());
        let narrowest = halves.min_by_key(width)?;
        let is_narrower = width(&narrowest).max(self.widest_cell) < self.width();
        is_narrower.then(|| narrowest.map(str::to_owned))
    }

    /// One cell in `width` columns of the terminal.
    pub fn lines(&self, row: usize, width: usize) -> Vec<String> {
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
