//! A run's kernels, copies, calls and ranges as plain records, for the summaries that follow time.
//!
//! Runs are read a few at a time, and of them only the kernels and copies are held. So memory
//! follows the launches of the largest run, and neither its calls nor the lake.

use std::collections::BTreeMap;
use std::num::NonZeroI64;

use polars::prelude::*;
use rustc_hash::FxHashMap;

use super::names::{Name, Names};
use crate::Result;
use crate::analysis::shared::frames::only_if;
use crate::analysis::shared::scope::{Scope, left_out};
use crate::analysis::shared::spans::Span;
use crate::analysis::shared::words::counted;
use crate::catalog::engine::failed;
use crate::catalog::stream::each_batch;
use crate::catalog::timeline::has_times;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

/// Runs are read together until they have this many events.
const BATCH_EVENTS: u64 = 200_000;

/// The profilers write 0 for none.
pub type Correlation = Option<NonZeroI64>;

/// In place of an `agent_id` that was not recorded.
pub const NO_AGENT: i32 = i32::MIN;

/// A call or a range that has usable times.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// In nanoseconds.
    pub span: Span,
    pub correlation: Correlation,
    pub tid: Option<i64>,
    pub name: Name,
    /// A range's kind. For a call it means nothing.
    pub kind: Name,
}

/// A kernel or a copy that has usable times.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub span: Span,
    pub correlation: Correlation,
    /// The thread that started it.
    pub tid: Option<i64>,
    pub name: Name,
    /// A kernel's GPU comes first. A copy has its source and its target.
    pub agents: [i32; 2],
    /// The times of the call that started it. A usable begin is not 0, which saves a word.
    call: Option<(NonZeroI64, i64)>,
}

impl Work {
    /// The times of the call that started it, if that was traced.
    pub fn call(&self) -> Option<Span> {
        self.call.map(|(begin, end)| (begin.get(), end))
    }
}

/// What the GPUs did in one capture.
pub struct Run<'a> {
    pub capture: &'a StoredCapture,
    pub kernels: Vec<Work>,
    pub copies: Vec<Work>,
}

/// Some captures that are read together. Each list that it gives has an item for each.
pub struct RunReader<'a> {
    captures: &'a [StoredCapture],
    catalog: Catalog,
    pub names: Names,
    /// How many rows of each table have no usable times.
    untimed: BTreeMap<Table, usize>,
}

/// Hands over the captures of `scope` in batches, and notes what of `tables` is not there.
pub fn each_batch_of_runs(
    scope: &Scope,
    tables: &[Table],
    mut take: impl FnMut(&mut RunReader) -> Result<()>,
) -> Result<()> {
    let all = scope.catalog.captures()?;
    let mut untimed = BTreeMap::<Table, usize>::new();
    for captures in batches(all, tables) {
        let mut reader = RunReader {
            captures,
            catalog: scope.catalog.of(captures.to_vec()),
            names: Names::default(),
            untimed: BTreeMap::new(),
        };
        take(&mut reader)?;
        for (table, count) in reader.untimed {
            *untimed.entry(table).or_default() += count;
        }
    }
    for (table, count) in untimed.into_iter().filter(|&(_, count)| count > 0) {
        scope.note(format!(
            "left out {} of `{}` whose times are missing, begin at 0 or run backwards",
            counted(count, "row"),
            table.name()
        ));
    }
    if let Some(remedy) = left_out(all, tables) {
        scope.note(remedy);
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

impl<'a> RunReader<'a> {
    /// The kernels and copies, each with the call that started it.
    pub fn runs(&mut self) -> Result<Vec<Run<'a>>> {
        let mut kernels = self.work(Table::Dispatches)?;
        let mut copies = self.work(Table::MemoryCopies)?;
        self.each_event(Table::ApiCalls, |run, call| {
            assign_call(&mut kernels[run], &call);
            assign_call(&mut copies[run], &call);
        })?;
        let run = |((capture, kernels), copies)| Run {
            capture,
            kernels,
            copies,
        };
        let parts = self.captures.iter().zip(kernels).zip(copies);
        Ok(parts.map(run).collect())
    }

    /// The ranges on the host, in the order of their correlation ids.
    pub fn ranges(&mut self) -> Result<Vec<Vec<Event>>> {
        let mut ranges = self.hold(Table::Ranges, |range, _| range)?;
        for of_run in &mut ranges {
            of_run.sort_by_key(|range| range.correlation);
        }
        Ok(ranges)
    }

    /// Streams the calls, or the ranges on the host, each with the position of its capture.
    pub fn each_event(&mut self, table: Table, mut take: impl FnMut(usize, Event)) -> Result<()> {
        self.each_row(table, |run, event, _| take(run, event))
    }

    /// In the order of their correlation ids.
    fn work(&mut self, table: Table) -> Result<Vec<Vec<Work>>> {
        let mut work = self.hold(table, |event, agents| Work {
            span: event.span,
            correlation: event.correlation,
            tid: event.tid,
            name: event.name,
            agents,
            call: None,
        })?;
        for of_run in &mut work {
            of_run.sort_unstable_by_key(|work| work.correlation);
        }
        Ok(work)
    }

    fn hold<T>(&mut self, table: Table, keep: fn(Event, [i32; 2]) -> T) -> Result<Vec<Vec<T>>> {
        // Growing would need the room twice. If a damaged count is refused, the scan names it.
        let with_room = |capture: &StoredCapture| {
            let mut list = Vec::new();
            let _ = list.try_reserve_exact(capture.row_count(table).unwrap_or(0) as usize);
            list
        };
        let mut lists: Vec<_> = self.captures.iter().map(with_room).collect();
        self.each_row(table, |run, event, agents| {
            lists[run].push(keep(event, agents))
        })?;
        Ok(lists)
    }

    fn each_row(
        &mut self,
        table: Table,
        mut take: impl FnMut(usize, Event, [i32; 2]),
    ) -> Result<()> {
        if !self.captures.iter().any(|one| one.has_rows(table)) {
            return Ok(());
        }
        let ids = self.captures.iter().map(|one| one.id.as_str());
        let positions: FxHashMap<_, _> = ids.zip(0..).collect();
        let mut untimed = 0;
        each_batch(event_rows(&self.catalog, table)?, |all| {
            let usable = all.column("has_times").and_then(Column::bool);
            let mut rows = usable.and_then(|mask| all.filter(mask)).map_err(failed)?;
            untimed += all.height() - rows.height();
            let rows = rows.rechunk_mut();
            each_event_in(rows, &positions, &mut self.names, &mut take).map_err(failed)
        })?;
        self.untimed.insert(table, untimed);
        Ok(())
    }
}

/// `rows` are one chunk of [`event_rows`] that have times. `positions` are those of their captures.
fn each_event_in(
    rows: &DataFrame,
    positions: &FxHashMap<&str, usize>,
    names: &mut Names,
    mut take: impl FnMut(usize, Event, [i32; 2]),
) -> PolarsResult<()> {
    if rows.height() == 0 {
        return Ok(());
    }
    let texts = |name| PolarsResult::Ok(rows.column(name)?.str()?.iter());
    let integers = |name| rows.column(name)?.i64()?.cont_slice();
    let agents = |name| rows.column(name)?.i32()?.cont_slice();
    let (begins, ends) = (integers("begin_ns")?, integers("end_ns")?);
    let correlations = integers("correlation_id")?;
    let (agents, other_agents) = (agents("agent")?, agents("other_agent")?);
    let mut tids = rows.column("tid")?.i64()?.iter();
    let (mut own_names, mut kinds) = (texts("name")?, texts("kind")?);

    for (row, capture) in texts("capture_id")?.enumerate() {
        let mut intern = |text: Option<&str>| text.map_or(Name::default(), |it| names.intern(it));
        let event = Event {
            span: (begins[row], ends[row]),
            correlation: NonZeroI64::new(correlations[row]),
            tid: tids.next().flatten(),
            name: intern(own_names.next().flatten()),
            kind: intern(kinds.next().flatten()),
        };
        if let Some(&run) = capture.and_then(|id| positions.get(id)) {
            take(run, event, [agents[row], other_agents[row]]);
        }
    }
    Ok(())
}

/// Gives `call` to the work that has its correlation id, unless an earlier call had the same.
fn assign_call(all: &mut [Work], call: &Event) {
    if call.correlation.is_none() {
        return;
    }
    let first = all.partition_point(|work| work.correlation < call.correlation);
    let is_its = |work: &&mut Work| work.correlation == call.correlation && work.call.is_none();
    for work in all[first..].iter_mut().take_while(is_its) {
        work.call = NonZeroI64::new(call.span.0).map(|begin| (begin, call.span.1));
        work.tid = call.tid;
    }
}

/// One of a copy's two agents, as far as it tells which GPU copied.
fn agent_of_copy(column: &str) -> Expr {
    const NO_GPU: i32 = -1;
    let goes = |direction: &str| col("direction").eq(lit(direction));
    // Some builds of rocprof-sys write the target on both sides, which here leaves only the host.
    let names_one = col("source_agent_id").eq(col("target_agent_id"));
    when(goes("host_to_host"))
        .then(lit(NO_GPU))
        .when(goes("device_to_host").and(names_one))
        .then(lit(NULL))
        .otherwise(col(column))
        .cast(DataType::Int32)
}

/// The rows of one of the four tables, under the same column names.
fn event_rows(catalog: &Catalog, table: Table) -> Result<LazyFrame> {
    let no_text = || lit(NULL).cast(DataType::String);
    let no_agent = || lit(NO_AGENT).cast(DataType::Int32);
    let mut rows = catalog.table(table)?;
    let [name, kind, agent, other_agent] = match table {
        Table::Dispatches => [col("kernel_name"), no_text(), col("agent_id"), no_agent()],
        Table::MemoryCopies => {
            let [source, target] = ["source_agent_id", "target_agent_id"].map(agent_of_copy);
            [col("direction"), no_text(), source, target]
        }
        Table::Ranges => {
            // It repeats an annotation of the host, with the times of its kernels.
            rows = rows.filter(col("kind").neq(lit("gpu_annotation")));
            [col("name"), col("kind"), no_agent(), no_agent()]
        }
        _ => [col("name"), no_text(), no_agent(), no_agent()],
    };
    // ROCTx gives thread 0 to a range of the whole process. PyTorch gives it to a thread that it
    // knows nothing of, such as that of a progress bar, and whose frames hold no other's launches.
    let is_a_thread = match table {
        Table::Ranges => col("tid").neq(lit(0)).or(col("kind").neq(lit("range"))),
        Table::ApiCalls => col("tid").is_not_null(),
        _ => col("tid").neq(lit(0)),
    };
    Ok(rows.select([
        col("capture_id"),
        has_times().alias("has_times"),
        col("begin_ns").fill_null(lit(0_i64)),
        col("end_ns").fill_null(lit(0_i64)),
        col("correlation_id").fill_null(lit(0_i64)),
        only_if(is_a_thread, col("tid")).alias("tid"),
        name.fill_null(lit("")).alias("name"),
        kind.alias("kind"),
        agent.fill_null(no_agent()).alias("agent"),
        other_agent.fill_null(no_agent()).alias("other_agent"),
    ]))
}
