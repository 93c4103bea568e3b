//! The first page of a report on several captures: a row for each, and what changed between them.

use maud::{Markup, html};
use polars::prelude::{IntoLazy, col, lit};

use super::heading::state_bar;
use super::table::Style::*;
use super::table::{ColumnSpec, table};
use super::words::{MISSING, counted, decimal, grouped, notes, shown};
use crate::Result;
use crate::analysis::options::SummaryOptions;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::render::summary_rows::{OverviewRow, VerdictRow};

const LIST_BYTES: usize = 400_000;
const LIST_ROWS: usize = 500;

const ROWS: usize = 10;
const A: ColumnSpec = ("a", "A", Decimal);
const B: ColumnSpec = ("b", "B", Decimal);
const CHANGE: ColumnSpec = ("change", "B − A", Change);
const KERNEL: &[ColumnSpec] = &[
    ("item", "whole kernel", Code),
    A,
    B,
    ("change", "B − A", Signed),
    ("change_percent", "%", Signed),
];
const CLASSES: &[ColumnSpec] = &[("item", "cycles per wave, by class", Class), A, B, CHANGE];
const OPCODES: &[ColumnSpec] = &[
    ("item", "cycles per wave, by opcode", Code),
    A,
    B,
    ("change_hits", "change in hits", Signed),
    ("change_stall_cycles", "change in stall", Signed),
    CHANGE,
];

pub struct IndexPage<'a> {
    pub catalog: &'a Catalog,
    pub options: &'a SummaryOptions,
    pub traces: &'a [StoredCapture],
    /// Those of them that have a page of their own. Only these are compared.
    pub paged: &'a [StoredCapture],
    /// Whether the first is the baseline that the user chose.
    pub has_baseline: bool,
}

impl IndexPage<'_> {
    pub fn markup(&self, report_notes: &[String]) -> Result<Markup> {
        let listed = &self.traces[..LIST_ROWS.min(self.traces.len())];
        let overview = self
            .catalog
            .of(listed.to_vec())
            .summary("overview", self.options)?;
        // `overview` keeps the order of its captures.
        let facts: Vec<OverviewRow> = records(&overview.frame)?;
        let comparable: Vec<_> = (0..self.paged.len())
            .filter(|&position| self.paged[position].has_waves_and_code())
            .map(|position| (position, facts[position].kernel_name))
            .collect();
        let pairs = pairs(&comparable, self.has_baseline.then_some(0));
        Ok(html! {
            .title {
                h1 { (counted(self.traces.len(), "thread trace")) }
                (notes(report_notes.iter()))
            }
            (self.list(&facts))
            @for &(a, b) in &pairs { (self.comparison([&self.paged[a], &self.paged[b]])?) }
            @if pairs.is_empty() {
                p.note {
                    "No two of the captures with a page ran the same kernel. "
                    code { "--baseline" } " compares any."
                }
            }
        })
    }

    /// As many captures as fit in [`LIST_BYTES`].
    fn list(&self, facts: &[OverviewRow]) -> Markup {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for (position, (capture, facts)) in self.traces.iter().zip(facts).enumerate() {
            let row = list_row(capture, facts, position < self.paged.len());
            bytes += row.0.len();
            if bytes > LIST_BYTES {
                break;
            }
            rows.push(row);
        }
        let left_out = self.traces.len() - rows.len();
        html! {
            section {
                header { h2 { "Captures" } }
                .wide { table {
                    thead { tr {
                        th.text { "capture" } th.text { "GPU" } th { "waves" } th { "span cycles" }
                        th { "cycles/iteration" } th.text { "limiter" }
                        th.text { "exec, stall, wait, idle" }
                    } }
                    tbody { @for row in &rows { (row) } }
                } }
                @if left_out > 0 {
                    p.note { "Left out of this list: " (counted(left_out, "capture")) "." }
                }
            }
        }
    }

    fn comparison(&self, sides: [&StoredCapture; 2]) -> Result<Markup> {
        let operands = sides.map(|side| side.id.clone()).into();
        let options = SummaryOptions {
            operands,
            ..self.options.clone()
        };
        let catalog = self.catalog.of(sides.map(StoredCapture::clone).into());
        let answer = catalog.summary("compare", &options)?;
        let verdict: &VerdictRow = &records(&answer.frame)?[0];
        let level = |name: &str, columns| {
            let is_measured = col("a").is_not_null().or(col("b").is_not_null());
            let rows = answer
                .frame
                .clone()
                .lazy()
                .filter(col("level").eq(lit(name)).and(is_measured));
            table(&collect(rows)?, columns, ROWS)
        };
        Ok(html! {
            section.comparison {
                header { h2 { "Comparison" } }
                @for (letter, side) in ["A", "B"].iter().zip(sides) {
                    p.side {
                        span.tag { (letter) }
                        (shown(&side.name, 200)) " · " code { (shown(&side.id, 16)) }
                    }
                }
                p.verdict {
                    b { (verdict.sentence()) ". " }
                    "That is the measure because " (verdict.reason) "."
                }
                (notes(answer.notes().iter()))
                .pair { div { (level("kernel", KERNEL)?) } div { (level("class", CLASSES)?) } }
                (level("opcode", OPCODES)?)
            }
        })
    }
}

fn list_row(capture: &StoredCapture, facts: &OverviewRow, has_page: bool) -> Markup {
    let name = shown(&capture.name, 120);
    let kernel = shown(facts.demangled_name.unwrap_or_default(), 60);
    let or_missing = |text: Option<String>| text.unwrap_or(MISSING.to_owned());
    html! {
        tr {
            td.text.name {
                @if has_page { a href={ "#capture-" (capture.id) } { (name) } } @else { (name) }
                small { (shown(&capture.id, 16)) " " (kernel) }
            }
            td.text { (or_missing(facts.gpu().map(|gpu| shown(&gpu, 20)))) }
            td { (or_missing(facts.waves.map(grouped))) }
            td { (or_missing(facts.span_cycles.map(grouped))) }
            td { (or_missing(facts.cycles_per_iteration.map(decimal))) }
            td.text { (or_missing(facts.limiter.or(facts.status).map(|text| shown(text, 40)))) }
            td { (state_bar(facts)) }
        }
    }
}

/// Pairs each capture with `baseline` or, without one, with the first that ran the same kernel.
/// Just two captures are paired whatever they ran. Each comes with its kernel's name.
fn pairs(captures: &[(usize, Option<&str>)], baseline: Option<usize>) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for &(capture, kernel) in captures {
        let first_alike = captures
            .iter()
            .find(|other| other.1 == kernel || captures.len() == 2);
        let other = baseline.or(first_alike.map(|first| first.0));
        pairs.extend(
            other
                .filter(|&other| other != capture)
                .map(|other| (other, capture)),
        );
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn captures_are_compared_with_the_first_of_their_kernel_unless_told() {
        let captures = [
            (1, Some("gemm")),
            (2, Some("copy")),
            (3, Some("gemm")),
            (4, Some("gemm")),
        ];
        assert_eq!(pairs(&captures, None), [(1, 3), (1, 4)]);
        assert_eq!(pairs(&captures, Some(3)), [(3, 1), (3, 2), (3, 4)]);
        assert_eq!(pairs(&captures[..2], None), [(1, 2)]);
    }
}
