//! The rows of a summary as an HTML table.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use maud::{Markup, html};
use polars::prelude::{AnyValue, DataFrame};

use super::links::Links;
use super::palette::{class_colour, swatch};
use super::words::{
    MISSING, address, bytes, counted, decimal, duration, grouped, sentence, shown, signed,
};
use crate::Result;
use crate::catalog::engine::failed;
use crate::isa::demangle;

const CODE_CHARACTERS: usize = 120;
/// Set aside with each row of a listing, for the row that may stand for a gap before it.
const GAP_BYTES: usize = 50;

/// How a column's values are shown.
#[derive(Clone, Copy)]
pub enum Style {
    Sentence,
    /// One word, such as a verdict.
    Word,
    Code,
    /// A kernel's symbol, which is demangled.
    Kernel,
    /// With the colour of its instructions.
    Class,
    Address,
    Count,
    /// A number that names something, and so has no separators.
    Id,
    Decimal,
    Nanoseconds,
    Bytes,
    /// A percentage, with a bar that is to scale with the table's others.
    Share,
    /// A percentage, with a bar that is full at 100.
    Busy,
    Signed,
    /// A change for the worse or better, with a bar to the right or left.
    Change,
}

/// Where a cell leads.
#[derive(Clone, Copy)]
pub enum Target {
    /// The instruction whose `code_id` is in this column.
    Instruction(&'static str),
    /// The costliest instruction of the class that this column names.
    Class(&'static str),
    /// The same for a mnemonic.
    Opcode(&'static str),
    /// The same for the row's `mnemonic` within its `class`.
    OpcodeInClass,
    /// The same for the row's `source_file` and `source_line`.
    Line,
    /// The stretch of a run whose begin and length are in these columns.
    Time(&'static str, &'static str),
}

/// A column of a summary, as a table shows it.
#[derive(Clone, Copy)]
pub struct Column {
    name: &'static str,
    heading: &'static str,
    style: Style,
    /// With the position of its page among the table's links.
    target: Option<(Target, usize)>,
}

pub const fn column(name: &'static str, heading: &'static str, style: Style) -> Column {
    Column {
        name,
        heading,
        style,
        target: None,
    }
}

impl Column {
    pub const fn to(self, target: Target) -> Self {
        let target = Some((target, 0));
        Self { target, ..self }
    }

    /// Links into side B of a comparison.
    pub const fn to_b(self, target: Target) -> Self {
        let target = Some((target, 1));
        Self { target, ..self }
    }

    fn is_text(&self) -> bool {
        use Style::*;
        matches!(
            self.style,
            Sentence | Word | Code | Kernel | Class | Address
        )
    }
}

/// The first `limit` rows, and how many more there are. Columns without a value are left out.
pub fn table(
    all_rows: &DataFrame,
    columns: &[Column],
    limit: usize,
    links: &[&Links],
) -> Result<Markup> {
    let rows = &all_rows.head(Some(limit));
    let mut cells_by_column = Vec::new();
    for column in columns {
        if rows.column(column.name).map_err(failed)?.null_count() < rows.height() {
            cells_by_column.push((column, cells(rows, column, links)?));
        }
    }
    let headings = html! {
        @for (column, _) in &cells_by_column { th.text[column.is_text()] { (column.heading) } }
    };
    let body = html! {
        @for row in 0..rows.height() { tr { @for (_, cells) in &cells_by_column { (cells[row]) } } }
    };
    let left_out = all_rows.height() - rows.height();
    Ok(html! {
        @if rows.height() > 0 { (sortable(headings, body)) }
        @if left_out > 0 { p.note { "Left out: " (counted(left_out, "more row")) "." } }
    })
}

/// The frame of a table that script/tables.js sorts, filters and folds.
pub fn sortable(headings: Markup, rows: Markup) -> Markup {
    html! { .rows tabindex="0" { table { thead { tr { (headings) } } tbody { (rows) } } } }
}

fn cells(rows: &DataFrame, column: &Column, links: &[&Links]) -> Result<Vec<Markup>> {
    let values = (0..rows.height()).map(|row| value(rows, column.name, row));
    let values: Vec<_> = values.collect::<Result<_>>()?;
    let sizes = values.iter().filter_map(AnyValue::extract).map(f64::abs);
    let largest = sizes.fold(f64::MIN_POSITIVE, f64::max);

    let mut cells = Vec::new();
    for (row, value) in values.iter().enumerate() {
        let Some(content) = content(value, column.style, largest) else {
            cells.push(html! { td.text[column.is_text()] { (MISSING) } });
            continue;
        };
        let link = match column.target {
            Some((target, page)) => link(rows, row, target, links[page])?,
            None => None,
        };
        // A rounded figure with a unit does not sort as it reads.
        let has_unit = matches!(column.style, Style::Nanoseconds | Style::Bytes);
        let exact = value.extract::<f64>().filter(|_| has_unit);
        cells.push(html! {
            td.text[column.is_text()] data-exact=[exact] {
                @if let Some(link) = link { a href=(link) { (content) } } @else { (content) }
            }
        });
    }
    Ok(cells)
}

fn value<'a>(rows: &'a DataFrame, column: &str, row: usize) -> Result<AnyValue<'a>> {
    let values = rows.column(column).map_err(failed)?;
    values.as_materialized_series().get(row).map_err(failed)
}

fn link(rows: &DataFrame, row: usize, target: Target, links: &Links) -> Result<Option<String>> {
    let integer = |column| Ok::<_, crate::Error>(value(rows, column, row)?.extract::<i64>());
    let named = |key, column| {
        let name = value(rows, column, row)?;
        Ok::<_, crate::Error>(name.get_str().map(|name| links.with(key, shown(name, 60))))
    };
    match target {
        Target::Instruction(column) => Ok(integer(column)?.map(|id| links.instruction(id))),
        Target::Class(column) => named("class", column),
        Target::Opcode(column) => named("opcode", column),
        Target::OpcodeInClass => {
            let class = value(rows, "class", row)?;
            let both = named("opcode", "mnemonic")?.zip(class.get_str());
            Ok(both.map(|(link, class)| format!("{link}&class={}", shown(class, 60))))
        }
        Target::Time(begin, length) => {
            let time = integer(begin)?.zip(integer(length)?);
            Ok(time.map(|(begin, length)| links.time(begin, length)))
        }
        Target::Line => {
            let file = value(rows, "source_file", row)?;
            let key = links.line_key(file.get_str(), integer("source_line")?);
            Ok(key.map(|key| links.with("line", key)))
        }
    }
}

/// `None` for a null. Bars are to scale with `largest`.
fn content(value: &AnyValue, style: Style, largest: f64) -> Option<Markup> {
    let (text, integer) = (|| value.get_str(), || value.extract::<i64>());
    let number = || value.extract::<f64>();
    let code = |text: &str| html! { code { (shown(text.trim(), CODE_CHARACTERS)) } };
    let with_bar = |share: f64, whole: f64| {
        html! { (decimal(share)) "%" span.bar style={ "--w:" (width(share / whole)) } {} }
    };
    Some(match style {
        Style::Sentence => html! { span.sentence { (sentence(text()?)) } },
        Style::Word => html! { (shown(text()?, 40)) },
        Style::Code => code(text()?),
        Style::Kernel => code(&demangle(text()?)),
        Style::Class => html! { (swatch(class_colour(text()?))) (shown(text()?, 40)) },
        Style::Address => code(&address(integer()?)),
        Style::Count => html! { (grouped(integer()?)) },
        Style::Id => html! { (integer()?) },
        Style::Decimal => html! { (decimal(number()?)) },
        Style::Nanoseconds => html! { (duration(number()?)) },
        Style::Bytes => html! { (bytes(integer()?)) },
        Style::Share => with_bar(number()?, largest),
        Style::Busy => with_bar(number()?, 100.0),
        Style::Signed => html! { (signed(number()?)) },
        Style::Change => html! { (signed(number()?)) (change_bar(number()?, largest)) },
    })
}

/// It goes to the right for more and to the left for less, and is to scale with `largest`.
pub fn change_bar(change: f64, largest: f64) -> Markup {
    let bar = format!("--w:{}", width(change / largest.max(f64::MIN_POSITIVE)));
    html! { span.change.less[change < 0.0] style=(bar) {} }
}

/// The first of a listing's `rows` that fit in `room` bytes, in the order of their keys.
pub fn fitting<K: Ord>(
    rows: impl Iterator<Item = (K, Markup)>,
    mut room: usize,
) -> BTreeMap<K, Markup> {
    let mut kept = BTreeMap::new();
    for (key, row) in rows {
        if let Entry::Vacant(entry) = kept.entry(key) {
            let Some(left) = room.checked_sub(row.0.len() + GAP_BYTES) else {
                break;
            };
            room = left;
            entry.insert(row);
        }
    }
    kept
}

/// Stands for rows that a listing skips.
pub fn gap() -> Markup {
    html! { tr.gap { td colspan="8" { "⋯" } } }
}

/// A fraction as a CSS width.
pub fn width(fraction: f64) -> String {
    format!("{:.0}%", 100.0 * fraction.abs().min(1.0))
}

#[cfg(test)]
mod tests {
    use polars::df;

    use super::*;

    #[test]
    fn an_unknown_column_is_an_error_and_an_empty_one_is_left_out() {
        let rows = df!("hits" => [1234], "text" => [None::<&str>]).unwrap();
        let columns = [
            column("hits", "hits", Style::Count),
            column("text", "instruction", Style::Code),
        ];
        let markup = table(&rows, &columns, 5, &[]).unwrap().0;
        assert!(
            markup.contains("1,234") && !markup.contains("instruction"),
            "{markup}"
        );
        assert!(table(&rows, &[column("hit", "hits", Style::Count)], 5, &[]).is_err());
    }
}
