//! `ranges`: host and GPU time of each ROCTx range, PyTorch operator and annotation.

mod sweep;

use polars::prelude::*;

use self::sweep::{Key, Launch, Tallies, Tally, outermost_first, sweep};
use super::doubts::{MIXED_RUNS, note_doubts};
use super::events::{Event, Run, RunReader, Work, each_batch_of_runs};
use super::frame_of;
use super::names::Names;
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::{Layout, duration};
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::frames::{FrameSteps, col_list, percent, sums, union_by_name};
use crate::analysis::shared::groups::group_columns;
use crate::analysis::shared::scope::Scope;
use crate::analysis::shared::spans::length;
use crate::analysis::shared::words::counted;
use crate::analysis::summary::Summary;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const RANGES: Summary = Summary {
    name: "ranges",
    question: "Host and GPU time of each ROCTx range or PyTorch operator",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), RANGE].concat(),
    run,
};

const RANGE: SummaryColumns = columns! {
    /// Such as `range`, `operator` or `annotation`, as in the table `ranges`.
    kind: String,
    /// The user's text, or the operator.
    range_name: String,
    /// The ranges of that name.
    calls: Int64,
    /// The time in which one of them was open, summed over the threads.
    host_ns: Int64,
    /// The part of it in which no other range was open inside.
    self_host_ns: Int64,
    /// The kernels launched in them, or in a range inside. Null if no kernel's launch is known.
    kernels: Int64,
    /// The sum of those kernels' times, whenever they ran.
    gpu_ns: Int64,
    /// The same without the kernels of the ranges inside.
    self_gpu_ns: Int64,
    /// `gpu_ns`, as a share of the time of all kernels.
    gpu_percent: Float64,
    /// The sum of the times of the copies started in them, or in a range inside. Null if no
    /// copy's start is known.
    copy_ns: Int64,
};

const REMEDY: &str = "mark them with ROCTx, and record them with `rocprofv3 --runtime-trace`";

/// A row for one capture.
struct RangeRow<'a> {
    capture_id: &'a str,
    kind: &'a str,
    range_name: &'a str,
    calls: i64,
    host_ns: i64,
    self_host_ns: i64,
    kernels: Option<i64>,
    gpu_ns: Option<i64>,
    self_gpu_ns: Option<i64>,
    copy_ns: Option<i64>,
}

/// The time of all kernels of one capture.
struct KernelTime {
    capture_id: String,
    all_gpu_ns: i64,
}

/// Some kernels, for a note.
#[derive(Default)]
struct Kernels {
    count: usize,
    time_ns: i64,
}

#[derive(Default)]
struct Ranges {
    /// The fields of [`RangeRow`], for each batch of runs.
    frames: Vec<LazyFrame>,
    kernel_times: Vec<KernelTime>,
    launched_outside: Kernels,
    launch_unknown: Kernels,
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_runs(catalog, options, Table::Ranges, REMEDY)?;
    let tables = [
        Table::Ranges,
        Table::ApiCalls,
        Table::Dispatches,
        Table::MemoryCopies,
    ];
    note_doubts(&scope, &[MIXED_RUNS])?;
    let mut ranges = Ranges::default();
    each_batch_of_runs(&scope, &tables, |batch| ranges.add(batch))?;
    let (outside, unknown) = (&ranges.launched_outside, &ranges.launch_unknown);
    outside.note(&scope, "launched outside any range of the launching thread");
    unknown.note(&scope, "in no range, since the launch call was not traced");

    let shown = col_list(&[
        "gpu_ns",
        "gpu_percent",
        "self_gpu_ns",
        "kernels",
        "host_ns",
        "self_host_ns",
        "calls",
        "range_name",
    ]);
    scope.answer(ranges.ranked(&scope)?, Layout::TablePerGroup(shown))
}

impl Kernels {
    fn add(&mut self, kernel: &Work) {
        self.count += 1;
        self.time_ns = self.time_ns.saturating_add(length(kernel.span));
    }

    fn note(&self, scope: &Scope, what: &str) {
        if self.count > 0 {
            let kernels = counted(self.count, "kernel");
            let time = duration(self.time_ns as f64);
            scope.note(format!("{kernels} ({time} of GPU time) {what}"));
        }
    }
}

impl Ranges {
    fn add(&mut self, batch: &mut RunReader) -> Result<()> {
        let (runs, ranges) = (batch.runs()?, batch.ranges()?);
        let mut rows = Vec::new();
        for (run, ranges) in runs.iter().zip(&ranges) {
            rows.extend(self.rows_of(run, ranges, &batch.names));
        }
        self.frames.push(to_frame(&rows)?.lazy());
        Ok(())
    }

    fn rows_of<'a>(
        &mut self,
        run: &Run<'a>,
        ranges: &[Event],
        names: &'a Names,
    ) -> Vec<RangeRow<'a>> {
        let times = run.kernels.iter().map(|kernel| length(kernel.span));
        self.kernel_times.push(KernelTime {
            capture_id: run.capture.id.clone(),
            all_gpu_ns: times.fold(0, i64::saturating_add),
        });

        let mut launches = self.launches(run, ranges);
        let tallies = tally(ranges, &mut launches);
        for launch in launches
            .iter()
            .filter(|one| one.is_kernel && !one.is_placed)
        {
            self.launched_outside.add(launch.work);
        }
        let has_kernels = launches.iter().any(|launch| launch.is_kernel);
        let has_copies = launches.iter().any(|launch| !launch.is_kernel);
        let row = |((kind, name), tally): (Key, Tally)| RangeRow {
            capture_id: &run.capture.id,
            kind: names.text(kind),
            range_name: names.text(name),
            calls: tally.calls,
            host_ns: tally.totals.host_ns,
            self_host_ns: tally.self_host_ns,
            kernels: has_kernels.then_some(tally.totals.kernels),
            gpu_ns: has_kernels.then_some(tally.totals.gpu_ns),
            self_gpu_ns: has_kernels.then_some(tally.self_gpu_ns),
            copy_ns: has_copies.then_some(tally.totals.copy_ns),
        };
        tallies.into_iter().map(row).collect()
    }

    /// The kernels and copies whose call or range is known.
    fn launches<'a>(&mut self, run: &'a Run, ranges: &'a [Event]) -> Vec<Launch<'a>> {
        let mut launches = Vec::with_capacity(run.kernels.len() + run.copies.len());
        for (works, is_kernel) in [(&run.kernels, true), (&run.copies, false)] {
            for work in works {
                let has_call = work.call().is_some();
                let range = range_named_by(work, ranges).filter(|_| !has_call);
                if has_call || range.is_some() {
                    launches.push(Launch {
                        work,
                        range,
                        is_kernel,
                        is_placed: false,
                    });
                } else if is_kernel {
                    self.launch_unknown.add(work);
                }
            }
        }
        launches
    }

    fn ranked(mut self, scope: &Scope) -> Result<DataFrame> {
        let all_kernels = frame_of!(self.kernel_times, [capture_id, all_gpu_ns])?;
        let all_kernels = scope.per_group(all_kernels.lazy(), sums(&["all_gpu_ns"]));
        // This one gives the columns where there is no run.
        self.frames.push(to_frame(&[])?.lazy());
        let rows = union_by_name(self.frames)?;
        let figures = sums(&[
            "calls",
            "host_ns",
            "self_host_ns",
            "kernels",
            "gpu_ns",
            "self_gpu_ns",
            "copy_ns",
        ]);
        let mut ranges = scope.with_group(rows);
        if scope.is_pooled() {
            ranges = ranges.aggregate(&["group", "kind", "range_name"], figures);
        }
        let ranges = ranges
            .left_join_using(all_kernels, &["group"])
            .with_columns([
                percent("gpu_ns", "all_gpu_ns").alias("gpu_percent"),
                col("kind").eq(lit("python")).alias("is_frame"),
            ]);
        // Dozens of Python frames enclose each operator, and would push them all off the screen.
        let order = ["is_frame", "-gpu_ns", "-host_ns", "range_name", "kind"];
        scope.ranked(ranges, &order)
    }
}

fn to_frame(rows: &[RangeRow]) -> Result<DataFrame> {
    frame_of!(
        rows,
        [
            capture_id,
            kind,
            range_name,
            calls,
            host_ns,
            self_host_ns,
            kernels,
            gpu_ns,
            self_gpu_ns,
            copy_ns,
        ]
    )
}

/// `ranges` are in the order of their correlation ids.
fn range_named_by<'a>(work: &Work, ranges: &'a [Event]) -> Option<&'a Event> {
    let wanted = Some(work.correlation?);
    let first = ranges.partition_point(|range| range.correlation < wanted);
    ranges.get(first).filter(|one| one.correlation == wanted)
}

/// A range holds the launches of its own thread or, if it has none, those of every thread.
fn tally(ranges: &[Event], launches: &mut [Launch]) -> Tallies {
    let mut ranges: Vec<_> = ranges.iter().collect();
    ranges.sort_by_key(|range| (range.tid, outermost_first(range)));
    let (threadless, ranges) = ranges.split_at(ranges.partition_point(|one| one.tid.is_none()));

    let mut tallies = Tallies::default();
    launches.sort_unstable_by_key(|launch| (launch.tid(), launch.order()));
    for of_thread in ranges.chunk_by(|a, b| a.tid == b.tid) {
        let tid = of_thread[0].tid;
        let first = launches.partition_point(|launch| launch.tid() < tid);
        let end = launches.partition_point(|launch| launch.tid() <= tid);
        sweep(of_thread, &mut launches[first..end], &mut tallies);
    }
    if !threadless.is_empty() {
        launches.sort_unstable_by_key(Launch::order);
        sweep(threadless, launches, &mut tallies);
    }
    tallies
}
