//! The rows of a summary as an HTML table.

use maud::{Markup, html};
use polars::prelude::{AnyValue, DataFrame, Series};

use super::palette::{FAMILIES, family};
use super::words::{MISSING, counted, decimal, grouped, sentence, shown, signed};
use crate::Result;
use crate::catalog::engine::failed;

/// How a column's values are shown.
#[derive(Clone, Copy)]
pub enum Style {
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
    /// A change in cycles, with a bar to the left or right, to scale with the table's others.
    Change,
}

/// The name of a summary's column, its heading and its style.
pub type ColumnSpec = (&'static str, &'static str, Style);

/// The first `limit` rows, and how many more there are. Columns without a value are left out.
pub fn table(rows: &DataFrame, specs: &[ColumnSpec], limit: usize) -> Result<Markup> {
    let first_rows = rows.head(Some(limit));
    let mut columns = Vec::new();
    for &spec in specs {
        columns.push(HtmlColumn::new(&first_rows, spec)?);
    }
    columns.retain(|column| column.values.null_count() < column.values.len());
    let left_out = rows.height() - first_rows.height();
    Ok(html! {
        @if first_rows.height() > 0 {
            .wide { table {
                thead { tr {
                    @for column in &columns { th.text[column.is_text()] { (column.heading) } }
                } }
                tbody {
                    @for row in 0..first_rows.height() {
                        tr {
                            @for column in &columns {
                                td.text[column.is_text()] {
                                    (column.cell(row).unwrap_or(html! { (MISSING) }))
                                }
                            }
                        }
                    }
                }
            } }
        }
        @if left_out > 0 { p.note { "Left out: " (counted(left_out, "more row")) "." } }
    })
}

struct HtmlColumn<'a> {
    heading: &'static str,
    style: Style,
    values: &'a Series,
    /// What an address links to.
    code_ids: Option<&'a Series>,
}

impl<'a> HtmlColumn<'a> {
    fn new(rows: &'a DataFrame, (name, heading, style): ColumnSpec) -> Result<Self> {
        let column = |name| {
            rows.column(name)
                .map(|found| found.as_materialized_series())
        };
        let code_ids = match style {
            Style::Address(code_ids) => Some(column(code_ids).map_err(failed)?),
            _ => None,
        };
        Ok(Self {
            heading,
            style,
            values: column(name).map_err(failed)?,
            code_ids,
        })
    }

    fn is_text(&self) -> bool {
        matches!(
            self.style,
            Style::Sentence | Style::Code | Style::Class | Style::Address(_)
        )
    }

    /// The size of the largest number, which bars are to scale with.
    fn largest(&self) -> f64 {
        let numbers = (0..self.values.len()).filter_map(|row| value(self.values, row).extract());
        numbers.map(f64::abs).fold(f64::MIN_POSITIVE, f64::max)
    }

    /// `None` for a null.
    fn cell(&self, row: usize) -> Option<Markup> {
        let cell = value(self.values, row);
        let (text, integer) = (|| cell.get_str(), || cell.extract::<i64>());
        let number = || cell.extract::<f64>();
        let with_bar = |share: f64, whole: f64| {
            html! { (decimal(share)) "%" span.bar style={ "--w:" (width(share / whole)) } {} }
        };
        Some(match self.style {
            Style::Sentence => html! { span.sentence { (sentence(text()?)) } },
            Style::Code => html! { code { (shown(text()?, 100)) } },
            Style::Class => {
                let class = text()?;
                html! { i class={ "c-" (FAMILIES[family(class)].name) } {} (shown(class, 40)) }
            }
            Style::Count => html! { (grouped(integer()?)) },
            Style::Decimal => html! { (decimal(number()?)) },
            Style::Share => with_bar(number()?, self.largest()),
            Style::Busy => with_bar(number()?, 100.0),
            Style::Address(_) => {
                let code_id = value(self.code_ids?, row).extract::<i64>();
                html! { a href="#" data-code=[code_id] { code { (format!("{:#x}", integer()?)) } } }
            }
            Style::Signed => html! { (signed(number()?)) },
            Style::Change => {
                let change = number()?;
                let bar = format!("--w:{}", width(change / self.largest()));
                html! { (signed(change)) span.change.less[change < 0.0] style=(bar) {} }
            }
        })
    }
}

fn value(column: &Series, row: usize) -> AnyValue<'_> {
    column.get(row).unwrap_or(AnyValue::Null)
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
        let specs = [
            ("hits", "hits", Style::Count),
            ("text", "instruction", Style::Code),
        ];
        let markup = table(&rows, &specs, 5).unwrap().0;
        assert!(
            markup.contains("1,234") && !markup.contains("instruction"),
            "{markup}"
        );
        assert!(table(&rows, &[("hit", "hits", Style::Count)], 5).is_err());
    }
}
