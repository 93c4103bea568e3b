//! The findings on a terminal: a paragraph for each.

use polars::prelude::DataFrame;
use serde::Deserialize;

use super::rules::MATRIX_BOUND;
use crate::Result;
use crate::analysis::layout::{GroupName, Layout, Section};
use crate::analysis::next::NextCommand;
use crate::analysis::shared::scope::Scope;
use crate::analysis::shared::words::counted;
use crate::catalog::records::records;

// What is shown when `--top` is not given.
const GROUPS: usize = 10;
const FINDINGS_OF_EACH_GROUP: usize = 1;

#[derive(Deserialize)]
struct Row<'a> {
    group: usize,
    rank: i64,
    rule: &'a str,
    at_most_percent: Option<f64>,
    address: Option<i64>,
    text: Option<&'a str>,
    source: Option<&'a str>,
    evidence: &'a str,
    remedy: &'a str,
    see: &'a str,
}

/// The screen of `rows`, and the command that shows more of the first.
pub fn of(scope: &Scope, rows: &DataFrame) -> Result<(Layout, Option<NextCommand>)> {
    let rows: Vec<Row> = records(rows)?;
    let is_single = scope.groups.len() == 1;
    let (most_findings, most_groups) = match scope.options.top {
        Some(top) => (top, usize::MAX),
        None if is_single => (usize::MAX, 1),
        None => (FINDINGS_OF_EACH_GROUP, GROUPS),
    };

    let (mut sections, mut shown) = (Vec::new(), 0);
    for findings in rows.chunk_by(|a, b| a.group == b.group).take(most_groups) {
        let name = &scope.groups[findings[0].group].name;
        if !is_single || scope.is_pooled() {
            sections.push(Section::titled(name.heading()));
        }
        sections.extend(findings.iter().take(most_findings).map(paragraph));
        shown += findings.len().min(most_findings);
    }
    if scope.options.top.is_none() && shown < rows.len() {
        let more = counted(rows.len() - shown, "more finding");
        sections.push(Section::titled(format!(
            "({more}: --top N shows N of each, --format csv shows all)"
        )));
    }

    let next = rows.first().map(|first| {
        let next = NextCommand::new(first.see.split(' '));
        match &scope.groups[first.group].name {
            GroupName::Capture { id, .. } if !is_single => next.on_capture(id),
            _ => next,
        }
    });
    Ok((Layout::Sections(sections), next))
}

fn paragraph(row: &Row) -> Section {
    let bound = row.at_most_percent.map(|percent| {
        let subject = if row.rule == MATRIX_BOUND {
            "a better schedule "
        } else {
            ""
        };
        let percent = percent.ceil();
        format!(": {subject}could save at most {percent:.0}% of the kernel's time")
    });
    let title = format!("{}. {}{}", row.rank, row.rule, bound.unwrap_or_default());
    let address = row.address.map(|address| format!("{address:#x}"));
    let place = [address.as_deref(), row.source, row.text];
    let place = Vec::from_iter(place.into_iter().flatten()).join(", ");

    let mut section = Section::titled(title);
    if !place.is_empty() {
        section = section.text("  Where", place);
    }
    section
        .text("  Evidence", row.evidence)
        .text("  Remedy", format!("{} See `{}`.", row.remedy, row.see))
}
