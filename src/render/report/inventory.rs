//! What the selected captures hold: all that is needed to list them and to choose among them.

use std::collections::HashMap;

use polars::prelude::DataFrame;
use serde::Deserialize;

use super::{Context, run};
use crate::Result;
use crate::analysis::shared::costs::UNKNOWN;
use crate::catalog::labels::value_order;
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

/// The most captures that are listed.
const LISTED: usize = 2_000;

pub struct Inventory {
    /// By name, or the latest first if they have an order.
    pub entries: Vec<Entry>,
    /// The selected captures, listed or not.
    pub total: usize,
}

pub struct Entry {
    pub capture: StoredCapture,
    /// Its value of the label that puts captures in order, or else its `captured_at`.
    pub when: Option<String>,
    pub contents: Contents,
    pub facts: Facts,
}

pub enum Contents {
    Trace {
        /// Its row of that summary.
        overview: DataFrame,
    },
    Run,
    /// Nothing that a page could show.
    Empty,
}

/// From a thread trace's row of `overview`.
#[derive(Default, Deserialize)]
pub struct Facts {
    capture_id: String,
    pub kernel_name: Option<String>,
    pub span_cycles: Option<i64>,
    limiter: Option<String>,
}

impl Entry {
    pub fn is_trace(&self) -> bool {
        matches!(self.contents, Contents::Trace { .. })
    }

    pub fn is_empty(&self) -> bool {
        matches!(self.contents, Contents::Empty)
    }

    /// Whether it has traced waves, most of whose instructions were found in its code.
    pub fn has_known_code(&self) -> bool {
        let limiter = self.facts.limiter.as_deref();
        self.capture.has_waves_and_code() && limiter.is_some_and(|name| name != UNKNOWN)
    }
}

/// The rows that a run's page is made from.
pub fn run_events(capture: &StoredCapture) -> u64 {
    let tables = run::CONTENTS.iter();
    tables
        .filter_map(|(table, ..)| capture.row_count(*table))
        .sum()
}

pub fn has_kernel_times(capture: &StoredCapture) -> bool {
    !capture.is_trace() && capture.has_rows(Table::Dispatches)
}

impl Inventory {
    /// How many captures could have a page. One that is not listed is taken to.
    pub fn worth_a_page(&self) -> usize {
        self.total - self.entries.iter().filter(|entry| entry.is_empty()).count()
    }

    /// `wanted` are the ids of captures that are listed in any case.
    pub fn read(context: &Context, order_key: Option<&str>, wanted: &[&str]) -> Result<Self> {
        let catalog = context.catalog;
        let times = catalog
            .labels()?
            .values(order_key.unwrap_or("captured_at"))?;
        let mut captures = catalog.captures()?.to_vec();
        let total = captures.len();
        if order_key.is_some() {
            let time = |capture: &StoredCapture| times.get(&capture.id);
            captures.sort_by(|a, b| match time(a).zip(time(b)) {
                Some((a, b)) => value_order(b, a),
                None => time(b).cmp(&time(a)),
            });
        }
        let later = captures.split_off(LISTED.min(total));
        captures.extend(later.into_iter().filter(|one| wanted.contains(&&*one.id)));

        let mut overviews = overviews(&catalog.of(captures.clone()), context)?;
        let entry = |capture: StoredCapture| {
            let (contents, facts) = match overviews.remove(&capture.id) {
                Some((overview, facts)) => (Contents::Trace { overview }, facts),
                None if run_events(&capture) > 0 => (Contents::Run, Facts::default()),
                None => (Contents::Empty, Facts::default()),
            };
            Entry {
                when: times.get(&capture.id).cloned(),
                capture,
                contents,
                facts,
            }
        };
        let entries = captures.into_iter().map(entry).collect();
        Ok(Self { entries, total })
    }
}

/// The row of `overview` for each thread trace, by its id.
fn overviews(listed: &Catalog, context: &Context) -> Result<HashMap<String, (DataFrame, Facts)>> {
    let mut traces = listed.traced()?;
    if traces.is_empty() {
        return Ok(HashMap::new());
    }
    traces.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
    let rows = listed
        .of(traces)
        .summary("overview", &context.options)?
        .frame;
    let facts = (0..).zip(records::<Facts>(&rows)?);
    let with_row =
        |(row, facts): (_, Facts)| (facts.capture_id.clone(), (rows.slice(row, 1), facts));
    Ok(facts.map(with_row).collect())
}
