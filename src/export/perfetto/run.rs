//! The trace of a run: its kernels and copies, and the host's calls and ranges that started them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use polars::prelude::*;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::proto::{DebugAnnotation, TrackEvent};
use super::writer::{Lanes, NestedSlices, TraceWriter, TrackId, TrackPosition};
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
use crate::catalog::stream::each_batch;
use crate::catalog::timeline::has_times;
use crate::catalog::{Catalog, StoredCapture};
use crate::export::destination::Destination;
use crate::schema::Table;
use crate::{Error, Result};

const TABLES: [Table; 4] = [
    Table::Dispatches,
    Table::MemoryCopies,
    Table::ApiCalls,
    Table::Ranges,
];

// The ranks of the tracks under the root. GPUs come first, by their `agent_id`.
const COPIES_RANK: i64 = 1 << 20;
const HOST_RANK: i64 = 2 << 20;

/// The kind of range that is not on the host.
const GPU_ANNOTATION: &str = "gpu_annotation";

pub fn has_events(capture: &StoredCapture) -> bool {
    TABLES.iter().any(|&table| capture.has_rows(table))
}

/// A run that is known to have an event with times.
pub struct RunTrace {
    /// It has one capture selected.
    capture: Catalog,
    untimed_rows: i64,
}

#[derive(Deserialize)]
struct Kernel<'a> {
    kernel_name: &'a str,
    agent_id: i64,
    stream_id: Option<i64>,
    queue_id: Option<i64>,
    begin_ns: u64,
    end_ns: u64,
    correlation_id: Option<i64>,
    dispatch_id: Option<i64>,
    grid_size: Option<i64>,
    workgroup_size: Option<i64>,
}

#[derive(Deserialize)]
struct MemoryCopy<'a> {
    direction: &'a str,
    begin_ns: u64,
    end_ns: u64,
    correlation_id: Option<i64>,
    bytes: Option<i64>,
    source_agent_id: Option<i64>,
    target_agent_id: Option<i64>,
}

/// A call or a range.
#[derive(Deserialize)]
struct HostEvent<'a> {
    /// The call's domain, or the range's kind.
    category: &'a str,
    name: &'a str,
    track: &'a str,
    begin_ns: u64,
    end_ns: u64,
    correlation_id: Option<i64>,
    detail: Option<&'a str>,
}

impl RunTrace {
    pub fn select(capture: Catalog) -> Result<Self> {
        #[derive(Deserialize)]
        struct Counts {
            rows: i64,
            timed: i64,
        }

        let (mut rows, mut timed) = (0, 0);
        for table in TABLES {
            let counts = collect(capture.table(table)?.select([
                len().cast(DataType::Int64).alias("rows"),
                has_times().cast(DataType::Int64).sum().alias("timed"),
            ]))?;
            for counts in records::<Counts>(&counts)? {
                (rows, timed) = (rows + counts.rows, timed + counts.timed);
            }
        }
        if timed == 0 {
            return Err(Error::Query(format!(
                "no launch of {} has times; `rocprofv3 --kernel-trace` records them",
                capture.captures()?[0].name
            )));
        }
        Ok(Self {
            capture,
            untimed_rows: rows - timed,
        })
    }

    /// Returns what the user should know about the trace.
    pub fn write(&self, destination: &mut Destination) -> Result<Vec<String>> {
        let (mut writer, name) = (
            TraceWriter::new(destination)?,
            &self.capture.captures()?[0].name,
        );
        let root = writer.track(TrackPosition {
            parent: None,
            rank: 0,
            name: name.clone(),
        })?;
        let mut builder = RunBuilder {
            writer,
            root,
            started: FxHashSet::default(),
        };
        builder.add_kernels(self.timed(Table::Dispatches)?)?;
        builder.add_copies(self.timed(Table::MemoryCopies)?)?;
        builder.add_host_events(self.host_events()?)?;

        let slices = builder.writer.slices;
        let mut notes = vec![format!("wrote {slices} slices of the run {name}")];
        if let untimed @ 1.. = self.untimed_rows {
            notes.push(format!(
                "rows that have no times, begin at 0 or end before they begin are left out: {untimed}"
            ));
        }
        for table in TABLES {
            notes.extend(self.capture.left_out(table)?);
        }
        Ok(notes)
    }

    fn timed(&self, table: Table) -> Result<LazyFrame> {
        Ok(self.capture.table(table)?.filter(has_times()))
    }

    /// The rows of [`HostEvent`], track by track, each after those that enclose it.
    fn host_events(&self) -> Result<LazyFrame> {
        let rows = |table, category: &str, detail: Expr| -> Result<LazyFrame> {
            Ok(self.timed(table)?.select([
                col(category).alias("category"),
                col("name"),
                col("tid"),
                col("begin_ns"),
                col("end_ns"),
                col("correlation_id"),
                detail.alias("detail"),
            ]))
        };
        let ranges = rows(Table::Ranges, "kind", col("detail"))?;
        let calls = rows(Table::ApiCalls, "domain", lit(NULL).cast(DataType::String))?;
        let is_on_gpu = || col("category").eq(lit(GPU_ANNOTATION));
        let track = when(is_on_gpu())
            .then(lit("annotations on the GPU"))
            .when(col("tid").is_null())
            .then(lit("no thread"))
            .otherwise(lit("thread ") + col("tid").cast(DataType::String));

        // The sort is stable, so a call is inside a range of its very times.
        let keys = [is_on_gpu(), col("tid"), col("begin_ns"), col("end_ns")];
        let order = SortMultipleOptions::new()
            .with_order_descending_multi([true, false, false, true])
            .with_maintain_order(true);
        let events = concat([ranges, calls], UnionArgs::default()).map_err(failed)?;
        let events = events.sort_by_exprs(keys, order);
        Ok(events.with_column(track.alias("track")))
    }
}

struct RunBuilder<'a, 'd> {
    writer: TraceWriter<'a, 'd>,
    root: TrackId,
    /// The correlation ids of the kernels and copies. An arrow leads to them from the host.
    started: FxHashSet<i64>,
}

impl RunBuilder<'_, '_> {
    fn add_kernels(&mut self, kernels: LazyFrame) -> Result<()> {
        let columns = cols([
            "kernel_name",
            "agent_id",
            "stream_id",
            "queue_id",
            "begin_ns",
            "end_ns",
            "correlation_id",
            "dispatch_id",
            "grid_size",
            "workgroup_size",
        ]);
        let (mut gpus, mut streams) = (BTreeMap::new(), BTreeMap::new());
        each_batch(by_begin(kernels.select([columns.as_expr()])), |rows| {
            for kernel in records::<Kernel>(&rows)? {
                let agent = kernel.agent_id;
                let gpu = match gpus.entry(agent) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => *new.insert(self.track(agent, format!("GPU {agent}"))?),
                };
                let (kind, number) = match (kernel.stream_id, kernel.queue_id) {
                    (None, Some(queue)) => ("queue", queue),
                    (stream, _) => ("stream", stream.unwrap_or(0)),
                };
                let lanes = streams.entry((agent, kind, number)).or_insert_with(|| {
                    Lanes::new(TrackPosition::under(
                        gpu,
                        number,
                        format!("{kind} {number}"),
                    ))
                });
                let arguments = [
                    ("dispatch_id", kernel.dispatch_id),
                    ("grid_size", kernel.grid_size),
                    ("workgroup_size", kernel.workgroup_size),
                ];
                self.started.extend(kernel.correlation_id);
                let event = self.event(
                    "kernel",
                    kernel.kernel_name,
                    kernel.correlation_id,
                    &arguments,
                )?;
                self.writer
                    .slice(lanes, kernel.begin_ns..kernel.end_ns, event)?;
            }
            Ok(())
        })
    }

    fn add_copies(&mut self, copies: LazyFrame) -> Result<()> {
        let mut lanes = Lanes::new(TrackPosition::under(self.root, COPIES_RANK, "copies"));
        each_batch(by_begin(copies), |rows| {
            for copy in records::<MemoryCopy>(&rows)? {
                let arguments = [
                    ("bytes", copy.bytes),
                    ("source_agent_id", copy.source_agent_id),
                    ("target_agent_id", copy.target_agent_id),
                ];
                self.started.extend(copy.correlation_id);
                let event = self.event("copy", copy.direction, copy.correlation_id, &arguments)?;
                self.writer
                    .slice(&mut lanes, copy.begin_ns..copy.end_ns, event)?;
            }
            Ok(())
        })
    }

    fn add_host_events(&mut self, events: LazyFrame) -> Result<()> {
        let mut tracks = Vec::<(String, NestedSlices)>::new();
        each_batch(events, |rows| {
            for row in records::<HostEvent>(&rows)? {
                if tracks.last().is_none_or(|(name, _)| name != row.track) {
                    let rank = HOST_RANK + tracks.len() as i64;
                    let position = TrackPosition::under(self.root, rank, row.track);
                    tracks.push((row.track.to_owned(), self.writer.nested_track(position)?));
                }
                let mut event = self.event(row.category, row.name, row.correlation_id, &[])?;
                if let Some(detail) = row.detail {
                    let argument = DebugAnnotation::text(self.writer.intern("detail")?, detail);
                    event.debug_annotations.push(argument);
                }
                let last = tracks.len() - 1;
                self.writer
                    .nested_slice(&mut tracks[last].1, row.begin_ns..row.end_ns, event)?;
            }
            Ok(())
        })?;
        for (_, track) in &mut tracks {
            self.writer.end_slices(track, u64::MAX)?;
        }
        Ok(())
    }

    fn track(&mut self, rank: i64, name: String) -> Result<TrackId> {
        self.writer
            .track(TrackPosition::under(self.root, rank, name))
    }

    /// Arguments that are not known are left out.
    fn event(
        &mut self,
        category: &str,
        name: &str,
        correlation_id: Option<i64>,
        arguments: &[(&str, Option<i64>)],
    ) -> Result<TrackEvent> {
        let flow = correlation_id.filter(|id| *id != 0 && self.started.contains(id));
        let mut event = TrackEvent {
            category_iids: Some(self.writer.intern(category)?),
            name_iid: Some(self.writer.intern(name)?),
            flow_ids: Vec::from_iter(flow.map(|id| id as u64)),
            ..TrackEvent::default()
        };
        for &(name, value) in arguments
            .iter()
            .chain(&[("correlation_id", correlation_id)])
        {
            if let Some(value) = value {
                let argument = DebugAnnotation::new(self.writer.intern(name)?, value);
                event.debug_annotations.push(argument);
            }
        }
        Ok(event)
    }
}

fn by_begin(rows: LazyFrame) -> LazyFrame {
    let stable = SortMultipleOptions::new().with_maintain_order(true);
    rows.sort(["begin_ns", "end_ns"], stable)
}
