//! The page of a dataset with several captures: one row for each, and what changed between those of one kernel.

use maud::{Markup, html};

use super::capture::{kernel_name, notes, state_bar};
use super::table::Kind::*;
use super::table::{Column, table};
use super::words::{MISSING, counted, decimal, grouped, shown};
use crate::Result;
use crate::analysis::SummaryOptions;
use crate::catalog::Capture;
use crate::catalog::Catalog;
use crate::catalog::frames::{Row, rows};

const ROWS: usize = 10;
const A: Column = ("a", "A", Decimal);
const B: Column = ("b", "B", Decimal);
const CHANGE: Column = ("change", "B − A", Change);
const KERNEL: &[Column] = &[
    ("item", "whole kernel", Code),
    A,
    B,
    ("change", "B − A", Signed),
    ("change_percent", "%", Signed),
];
const CLASSES: &[Column] = &[("item", "cycles per wave, by class", Class), A, B, CHANGE];
const OPCODES: &[Column] = &[
    ("item", "cycles per wave, by opcode", Code),
    A,
    B,
    ("change_hits", "change in hits", Signed),
    ("change_stall_cycles", "change in stall", Signed),
    CHANGE,
];

/// As many rows of `overview` as fit in `room` bytes, out of `all` captures. Those in `pages` are links.
pub fn index<'a>(
    overview: impl Iterator<Item = Row<'a>>,
    all: usize,
    pages: &[&Capture],
    mut room: usize,
) -> Markup {
    let line = |facts: Row| {
        let (id, name) = (
            facts.text("capture_id").unwrap_or_default(),
            shown(facts.text("name").unwrap_or(""), 120),
        );
        let has_page = pages.iter().any(|page| page.id == id);
        let or_missing = |text: Option<String>| text.unwrap_or(MISSING.to_owned());
        html! {
            tr {
                td.text.name {
                    @if has_page { a href={ "#capture-" (id) } { (name) } } @else { (name) }
                    small { (shown(id, 16)) " " (kernel_name(facts, 60).unwrap_or_default()) }
                }
                td.text { (or_missing(facts.gpu().map(|gpu| shown(&gpu, 20)))) }
                td { (or_missing(facts.integer("waves").map(grouped))) }
                td { (or_missing(facts.integer("span_cycles").map(grouped))) }
                td { (or_missing(facts.number("cycles_per_iteration").map(decimal))) }
                td.text { (or_missing(facts.text("limiter").or(facts.text("status")).map(|text| shown(text, 40)))) }
                td { (state_bar(facts)) }
            }
        }
    };
    let fits = |line: &Markup| {
        room.checked_sub(line.0.len())
            .map(|left| room = left)
            .is_some()
    };
    let lines: Vec<_> = overview.map(line).take_while(fits).collect();
    html! {
        section {
            header { h2 { "Captures" } }
            .wide { table {
                thead { tr {
                    th.text { "capture" } th.text { "GPU" } th { "waves" } th { "span cycles" }
                    th { "cycles/iteration" } th.text { "limiter" } th.text { "exec, stall, wait, idle" }
                } }
                tbody { @for line in &lines { (line) } }
            } }
            @if all > lines.len() { p.note { "Left out of this list: " (counted(all - lines.len(), "capture")) "." } }
        }
    }
}

/// Each capture against `baseline` or, without one, against the first that ran the same kernel.
/// Two captures are compared whatever they ran. A capture comes with its kernel's name.
pub fn pairs<T: Copy + PartialEq>(
    captures: &[(T, Option<&str>)],
    baseline: Option<T>,
) -> Vec<(T, T)> {
    let first_alike = |kernel| {
        captures
            .iter()
            .find(|(_, other)| *other == kernel || captures.len() == 2)
    };
    let pair = |&(capture, kernel): &(T, _)| {
        Some((
            baseline.or(first_alike(kernel).map(|first| first.0))?,
            capture,
        ))
    };
    captures
        .iter()
        .filter_map(pair)
        .filter(|(a, b)| a != b)
        .collect()
}

pub fn comparison(
    catalog: &Catalog,
    sides: [&Capture; 2],
    options: &SummaryOptions,
) -> Result<Markup> {
    let options = SummaryOptions {
        operands: sides.map(|side| side.id.clone()).into(),
        ..options.clone()
    };
    let answer = catalog
        .of(sides.map(Capture::clone).into())
        .summary("compare", &options)?;
    let level = |level| {
        let is_measured = |row: &Row| row.number("a").or(row.number("b")).is_some();
        rows(&answer.frame)
            .filter(|row| row.text("level") == Some(level))
            .filter(is_measured)
            .collect::<Vec<_>>()
    };
    Ok(html! {
        section.comparison {
            header { h2 { "Comparison" } }
            @for (letter, side) in ["A", "B"].iter().zip(sides) {
                p.side { span.tag { (letter) } (shown(&side.name, 200)) " · " code { (shown(&side.id, 16)) } }
            }
            (notes(answer.notes().iter()))
            .pair { div { (table(&level("kernel"), KERNEL, ROWS)) } div { (table(&level("class"), CLASSES, ROWS)) } }
            (table(&level("opcode"), OPCODES, ROWS))
        }
    })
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
