//! The overview of one capture, on one screen.

use polars::prelude::*;

use crate::Result;
use crate::analysis::shared::costs;
use crate::analysis::shared::facts::{NO_CLOCK, coverage};
use crate::analysis::shared::scope::Scope;
use crate::analysis::shared::screen::{WIDTH, aligned, cut, heading, labelled};
use crate::analysis::{hotspots, states};
use crate::catalog::frames::{Row, rows};
use crate::schema::Table;

const INDENT: usize = 11;
const CLASSES: usize = 5;
const INSTRUCTIONS: usize = 8;

pub fn lines(
    scope: &Scope,
    group: Row,
    loops: &DataFrame,
    classes: &DataFrame,
    instructions: &DataFrame,
) -> Result<Vec<String>> {
    let kernel = group.text("demangled_name").unwrap_or("not known");
    let source = group
        .text("source")
        .map(|source| format!("read from {source}"));
    let gpu = [
        group.gpu().or(Some("not known".to_owned())),
        source,
        group.text("status").map(str::to_owned),
    ];
    let shares = |shares: &mut dyn Iterator<Item = Option<(&str, f64)>>| {
        joined(shares.map(|share| share.map(|(name, share)| format!("{name} {share:.1}%"))))
    };
    let mut states = states::SHARES
        .iter()
        .map(|name| name.split('_').nth(1).zip(group.number(name)));
    let mut top_classes = rows(classes)
        .take(CLASSES)
        .map(|row| row.text("class").zip(row.number("share_percent")));
    let facts = [
        ("Capture", Some(heading(scope, &scope.groups[0]))),
        ("Kernel", Some(cut(kernel, WIDTH - INDENT))),
        ("GPU", joined(gpu.into_iter())),
        (
            "Coverage",
            Some(format!(
                "{} traced in detail{}",
                coverage(group),
                executed(group).unwrap_or_default()
            )),
        ),
        ("Span", span(group)),
        ("States", shares(&mut states)),
        ("Main loop", main_loop(scope, group, rows(loops).next())),
        ("Matrix", matrix(group)),
        ("Classes", shares(&mut top_classes)),
    ];
    let facts = facts
        .into_iter()
        .filter_map(|(label, text)| Some(labelled(label, INDENT, &text?)));
    let mut lines: Vec<_> = facts.flatten().collect();
    if instructions.height() > 0 {
        lines.push(String::new());
        let top = instructions.head(Some(scope.options.top.unwrap_or(INSTRUCTIONS)));
        lines.extend(aligned(&top, &hotspots::view(costs::shown())?)?);
    }
    let conclusion = match group.text("limiter").zip(group.text("limiter_reason")) {
        Some((costs::UNKNOWN, reason)) => format!("not known. {reason}"),
        Some((limiter, reason)) => format!("{limiter}, most likely. {reason}"),
        None => {
            "not known, as there is no traced instruction to judge by. See `quality`.".to_owned()
        }
    };
    lines.push(String::new());
    lines.extend(labelled("Limiter", INDENT, &conclusion));
    Ok(lines)
}

fn joined(parts: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(parts.flatten().collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

fn executed(group: Row) -> Option<String> {
    let all = group.integer("instructions")?;
    Some(
        match all.saturating_sub(group.integer("stitched_instructions")?) {
            0 => format!("; {all} instructions"),
            unknown => format!("; {all} instructions, {unknown} of them unknown"),
        },
    )
}

fn span(group: Row) -> Option<String> {
    let cycles = group.integer("span_cycles")?;
    let Some((ns, hz)) = group.number("span_ns").zip(group.number("shader_hz")) else {
        return Some(format!("{cycles} cycles; {NO_CLOCK}"));
    };
    let assumed = if group.integer("clock_assumed") == Some(1) {
        " (assumed)"
    } else {
        ""
    };
    Some(format!(
        "{cycles} cycles on the longest engine; {:.2} µs over all, at {:.3} GHz{assumed}",
        ns / 1e3,
        hz / 1e9
    ))
}

fn main_loop(scope: &Scope, group: Row, found: Option<Row>) -> Option<String> {
    let Some(found) = found else {
        let was_sought = scope.groups[0]
            .captures
            .iter()
            .all(|capture| capture.row_count(Table::Instructions).is_some());
        let is_sure = was_sought
            && group.integer("instructions")? == group.integer("stitched_instructions")?;
        return Some(
            if is_sure {
                "none with a tenth of the waves' lifetime"
            } else {
                "none found"
            }
            .to_owned(),
        );
    };
    let range = found
        .integer("head_address")
        .zip(found.integer("tail_address"));
    let figure = |name, words: &str| found.number(name).map(|value| format!("{value:.1}{words}"));
    let parts = [
        range.map(|(head, tail)| format!("{head:#x} to {tail:#x}")),
        found.text("source").map(str::to_owned),
        figure("share_percent", "% of lifetime"),
        figure("iterations_per_wave", " iterations"),
        figure("cycles_per_iteration", " cycles each"),
    ];
    joined(parts.into_iter())
}

fn matrix(group: Row) -> Option<String> {
    let count = group
        .integer("matrix_instructions")
        .filter(|&count| count > 0)?;
    let parts = [
        Some(format!("{count} instructions")),
        group
            .number("matrix_simd_percent")
            .map(|busy| format!("{busy:.1}% of each SIMD's time")),
        group
            .number("matrix_wave_percent")
            .map(|busy| format!("{busy:.1}% of a wave's time in the main loop")),
    ];
    joined(parts.into_iter())
}
