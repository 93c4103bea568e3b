//! The screen of `overview` for one run: busy and idle time, the top kernels and the longest gaps.

use polars::prelude::DataFrame;

use super::timeline::Timeline;
use super::{api_calls, copies, samples};
use crate::Result;
use crate::analysis::dispatches;
use crate::analysis::layout::{Layout, Section};
use crate::analysis::shared::scope::Scope;
use crate::schema::Table;

/// The rows of each table, unless `--top` is given.
const ROWS: usize = 5;

/// `None` unless the scope is a single capture that has no waves, and something to show here.
pub fn screen(scope: &Scope) -> Result<Option<Layout>> {
    let ([group], [capture]) = (&scope.groups[..], scope.catalog.captures()?) else {
        return Ok(None);
    };
    if scope.is_pooled() || scope.options.order_by.is_some() || capture.has_rows(Table::Waves) {
        return Ok(None);
    }
    let count = scope.options.top.unwrap_or(ROWS);
    let table = |title: &str, rows: DataFrame, columns| {
        Section::titled(title).table(rows.head(Some(count)), columns, count)
    };

    let mut sections = Vec::new();
    if capture.has_rows(Table::Dispatches) {
        let timeline = Timeline::read(scope, count)?;
        sections.extend(timeline.gpu_sections()?);
        let kernels = dispatches::ranked(scope)?;
        sections.push(table("Top kernels", kernels, dispatches::shown()));
        sections.extend(timeline.gap_section(count));
    } else {
        if capture.has_rows(Table::ApiCalls) {
            sections.push(table(
                "Top calls",
                api_calls::ranked(scope)?,
                api_calls::shown(),
            ));
        }
        if capture.has_rows(Table::MemoryCopies) {
            sections.push(table("Copies", copies::ranked(scope)?, copies::shown()));
        }
    }
    if samples::has_samples(capture) {
        let rows = samples::ranked(scope, None)?;
        sections.push(table(
            "Most sampled instructions",
            rows,
            samples::shown(None),
        ));
    }
    if sections.is_empty() {
        return Ok(None);
    }
    sections.insert(0, Section::titled(group.name.heading()));
    Ok(Some(Layout::Sections(sections)))
}
