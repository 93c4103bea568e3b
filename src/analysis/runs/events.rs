//! A run's kernels, copies, calls and ranges as plain records, for the summaries that follow time.
//!
//! Runs are read a few at a time, so memory follows the largest run and not the lake.

use std::collections::HashMap;
use std::num::NonZeroI64;
use std::rc::Rc;

use polars::prelude::*;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::analysis::shared::frames::integers;
use crate::analysis::shared::scope::Scope;
use crate::analysis::shared::spans::Span;
use crate::catalog::engine::failed;
use crate::catalog::stream::each_batch;
use crate::catalog::timeline::has_times;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

/// Runs are read together until they have this many events.
const BATCH_EVENTS: u64 = 200_000;

/// A thread or a correlation id. The profilers write 0 for none.
pub type Id = Option<NonZeroI64>;

/// A position in [`Names`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(usize);

/// Holds each text once.
#[derive(Default)]
pub struct Names {
    positions: FxHashMap<Rc<str>, Name>,
    texts: Vec<Rc<str>>,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        if let Some(&name) = self.positions.get(text) {
            return name;
        }
        let (name, text) = (Name(self.texts.len()), Rc::<str>::from(text));
        self.texts.push(text.clone());
        self.positions.insert(text, name);
        name
    }

    pub fn text(&self, name: Name) -> &str {
        &self.texts[name.0]
    }
}

/// A kernel, copy, call or range that has usable times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Event {
    /// In nanoseconds.
    pub span: Span,
    pub correlation: Id,
    pub tid: Id,
    pub name: Name,
    /// A range's kind.
    pub kind: Name,
    /// A kernel's GPU comes first. A copy has its source and its target.
    pub agents: [Option<i32>; 2],
}

/// The events of one capture. Tables that were not asked for are empty.
pub struct Run<'a> {
    pub capture: &'a StoredCapture,
    pub names: &'a Names,
    pub kernels: Vec<Event>,
    pub copies: Vec<Event>,
    /// In the order of their correlation ids.
    pub calls: Vec<Event>,
    /// Those on the host, in the order of their correlation ids.
    pub ranges: Vec<Event>,
}

impl Run<'_> {
    /// The call that started a kernel or a copy.
    pub fn call_of(&self, work: &Event) -> Option<&Event> {
        correlated(&self.calls, work)
    }

    /// The range that a kernel or a copy names, as it does where calls were not traced.
    pub fn range_of(&self, work: &Event) -> Option<&Event> {
        correlated(&self.ranges, work)
    }
}

fn correlated<'a>(events: &'a [Event], work: &Event) -> Option<&'a Event> {
    let wanted = Some(work.correlation?);
    let first = events.partition_point(|event| event.correlation < wanted);
    events
        .get(first)
        .filter(|event| event.correlation == wanted)
}

/// Hands over each capture of `scope` with its events in `tables`, and notes what is not there.
pub fn each_run(scope: &Scope, tables: &[Table], mut take: impl FnMut(Run)) -> Result<()> {
    let mut left_out = vec![0; tables.len()];
    for captures in batches(scope.catalog.captures()?, tables) {
        let catalog = scope.catalog.of(captures.to_vec());
        let mut reader = EventReader::default();
        for (&table, left_out) in tables.iter().zip(&mut left_out) {
            *left_out += reader.read(&catalog, table)?;
        }
        captures.iter().for_each(|one| take(reader.run(one)));
    }
    for (&table, left_out) in tables.iter().zip(left_out) {
        if left_out > 0 {
            let name = table.name();
            scope.note(format!(
                "rows of `{name}` that have no times, begin at 0 or end before they begin are \
                left out: {left_out}"
            ));
        }
        if let Some(note) = scope.catalog.left_out(table)? {
            scope.note(note);
        }
    }
    Ok(())
}

fn batches<'a>(captures: &'a [StoredCapture], tables: &[Table]) -> Vec<&'a [StoredCapture]> {
    let mut events = 0_u64;
    let fills_batch = |capture: &StoredCapture| {
        let counts = tables.iter().filter_map(|&table| capture.row_count(table));
        events = counts.fold(events, u64::saturating_add);
        let is_full = events >= BATCH_EVENTS;
        if is_full {
            events = 0;
        }
        is_full
    };
    captures.split_inclusive(fills_batch).collect()
}

#[derive(Default)]
struct EventReader {
    names: Names,
    /// By table, and then by the capture's id.
    events: HashMap<Table, FxHashMap<String, Vec<Event>>>,
}

impl EventReader {
    /// Returns how many rows have no usable times.
    fn read(&mut self, catalog: &Catalog, table: Table) -> Result<usize> {
        let mut left_out = 0;
        if catalog.captures()?.iter().any(|one| one.has_rows(table)) {
            each_batch(event_rows(catalog, table)?, |rows| {
                left_out += rows.height() - self.add(table, rows)?;
                Ok(())
            })?;
        }
        Ok(left_out)
    }

    /// Returns how many of the rows it added.
    fn add(&mut self, table: Table, rows: DataFrame) -> Result<usize> {
        let usable = rows.column("has_times").and_then(Column::bool);
        let rows = usable.and_then(|usable| rows.filter(usable));
        let mut rows = rows.map_err(failed)?;
        rows.rechunk_mut();

        let text = |name| rows.column(name).and_then(Column::str).map_err(failed);
        let (captures, names, kinds) = (text("capture_id")?, text("name")?, text("kind")?);
        let integer = |name| integers(&rows, name);
        let (begins, ends) = (integer("begin_ns")?, integer("end_ns")?);
        let (correlations, tids) = (integer("correlation_id")?, integer("tid")?);
        let agents = [integer("agent")?, integer("other_agent")?];

        let of_captures = self.events.entry(table).or_default();
        for row in 0..rows.height() {
            let event = Event {
                span: begins.get(row).zip(ends.get(row)).unwrap_or_default(),
                correlation: correlations.get(row).and_then(NonZeroI64::new),
                tid: tids.get(row).and_then(NonZeroI64::new),
                name: self.names.intern(names.get(row).unwrap_or_default()),
                kind: self.names.intern(kinds.get(row).unwrap_or_default()),
                agents: agents.each_ref().map(|ids| ids.get(row)?.try_into().ok()),
            };
            let capture = captures.get(row).unwrap_or_default();
            match of_captures.get_mut(capture) {
                Some(events) => events.push(event),
                None => drop(of_captures.insert(capture.to_owned(), vec![event])),
            }
        }
        Ok(rows.height())
    }

    fn run<'a>(&'a mut self, capture: &'a StoredCapture) -> Run<'a> {
        let mut take = |table| {
            let of_table = self.events.get_mut(&table);
            let events = of_table.and_then(|of_captures| of_captures.remove(&capture.id));
            events.unwrap_or_default()
        };
        let [calls, ranges] = [Table::ApiCalls, Table::Ranges].map(|table| {
            let mut events = take(table);
            events.sort_by_key(|event| event.correlation);
            events
        });
        Run {
            kernels: take(Table::Dispatches),
            copies: take(Table::MemoryCopies),
            calls,
            ranges,
            capture,
            names: &self.names,
        }
    }
}

/// The rows of one of the four tables, under the same column names.
fn event_rows(catalog: &Catalog, table: Table) -> Result<LazyFrame> {
    let no_text = || lit(NULL).cast(DataType::String);
    let no_agent = || lit(NULL).cast(DataType::Int32);
    let mut rows = catalog.table(table)?;
    let [name, kind, agent, other_agent] = match table {
        Table::Dispatches => [col("kernel_name"), no_text(), col("agent_id"), no_agent()],
        Table::MemoryCopies => {
            let (source, target) = (col("source_agent_id"), col("target_agent_id"));
            [col("direction"), no_text(), source, target]
        }
        Table::Ranges => {
            // It repeats an annotation of the host, with the times of its kernels.
            rows = rows.filter(col("kind").neq(lit("gpu_annotation")));
            [col("name"), col("kind"), no_agent(), no_agent()]
        }
        _ => [col("name"), no_text(), no_agent(), no_agent()],
    };
    Ok(rows.select([
        col("capture_id"),
        has_times().alias("has_times"),
        col("begin_ns"),
        col("end_ns"),
        col("correlation_id"),
        col("tid"),
        name.alias("name"),
        kind.alias("kind"),
        agent.alias("agent"),
        other_agent.alias("other_agent"),
    ]))
}
