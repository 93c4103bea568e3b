//! The rows of a summary as an HTML table.

use maud::{Markup, html};

use super::palette::{FAMILIES, family};
use super::words::{MISSING, counted, decimal, grouped, sentence, shown, signed};
use crate::catalog::frames::Row;

/// How a column is shown.
#[derive(Clone, Copy)]
pub enum Kind {
    Sentence,
    Code,
    /// With the colour of its instructions.
    Class,
    Count,
    Decimal,
    /// A percentage, with a bar that is to scale with the table's others.
    Share,
    /// A percentage, with a bar that is full at 100.
    Busy,
    /// A link to the instruction in the listing, whose `code_id` is in the named column.
    Address(&'static str),
    Signed,
    /// A change in cycles, with a bar to the left or right that is to scale with the table's others.
    Change,
}

/// The column of the summary, its heading and its kind.
pub type Column = (&'static str, &'static str, Kind);

/// The first `limit` rows, and how many more there are. Columns without a value are left out.
pub fn table(rows: &[Row], columns: &[Column], limit: usize) -> Markup {
    let (rows, rest) = rows.split_at(limit.min(rows.len()));
    let has_value = |name| {
        rows.iter()
            .any(|row| row.text(name).is_some() || row.number(name).is_some())
    };
    let columns: Vec<_> = columns
        .iter()
        .filter(|(name, ..)| has_value(name))
        .collect();
    let is_text = |kind| {
        matches!(
            kind,
            Kind::Sentence | Kind::Code | Kind::Class | Kind::Address(_)
        )
    };
    let largest = |name| {
        rows.iter()
            .filter_map(|row| row.number(name))
            .map(f64::abs)
            .fold(f64::MIN_POSITIVE, f64::max)
    };
    html! {
        @if !rows.is_empty() {
            .wide { table {
                thead { tr { @for (_, heading, kind) in &columns { th.text[is_text(*kind)] { (heading) } } } }
                tbody {
                    @for &row in rows {
                        tr {
                            @for &&(name, _, kind) in &columns {
                                td.text[is_text(kind)] {
                                    (cell(row, name, kind, largest(name)).unwrap_or(html! { (MISSING) }))
                                }
                            }
                        }
                    }
                }
            } }
        }
        @if !rest.is_empty() { p.note { "Left out: " (counted(rest.len(), "more row")) "." } }
    }
}

fn cell(row: Row, name: &str, kind: Kind, largest: f64) -> Option<Markup> {
    Some(match kind {
        Kind::Sentence => html! { span.sentence { (sentence(row.text(name)?)) } },
        Kind::Code => html! { code { (shown(row.text(name)?, 100)) } },
        Kind::Class => {
            let class = row.text(name)?;
            html! { i class={ "c-" (FAMILIES[family(class)].name) } {} (shown(class, 40)) }
        }
        Kind::Count => html! { (grouped(row.integer(name)?)) },
        Kind::Decimal => html! { (decimal(row.number(name)?)) },
        Kind::Share | Kind::Busy => {
            let (share, largest) = (
                row.number(name)?,
                if matches!(kind, Kind::Busy) {
                    100.0
                } else {
                    largest
                },
            );
            html! { (decimal(share)) "%" span.bar style={ "--w:" (width(share / largest)) } {} }
        }
        Kind::Address(code_id) => {
            html! { a href="#" data-code=[row.integer(code_id)] { code { (format!("{:#x}", row.integer(name)?)) } } }
        }
        Kind::Signed => html! { (signed(row.number(name)?)) },
        Kind::Change => {
            let change = row.number(name)?;
            html! { (signed(change)) span.change.less[change < 0.0] style={ "--w:" (width(change / largest)) } {} }
        }
    })
}

/// A fraction as a CSS width.
pub fn width(fraction: f64) -> String {
    format!("{:.0}%", 100.0 * fraction.abs().min(1.0))
}
