//! `ranges`: host and GPU time of each ROCTx range, PyTorch operator and annotation.

mod sweep;

use polars::prelude::*;

use self::sweep::{Launch, Tallies, outermost_first, sweep};
use super::events::{Event, Run, each_run};
use super::frame_of;
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::{Layout, duration};
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::frames::{FrameSteps, col_list, percent, sums};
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
struct RangeRow {
    capture_id: String,
    kind: String,
    range_name: String,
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
    rows: Vec<RangeRow>,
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
    let mut ranges = Ranges::default();
    each_run(&scope, &tables, |run| ranges.add(&run))?;
    ranges.launched_outside.note(&scope, "launched outside");
    ranges
        .launch_unknown
        .note(&scope, "not tied to a call or to");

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
    fn add(&mut self, kernel: &Event) {
        self.count += 1;
        self.time_ns = self.time_ns.saturating_add(length(kernel.span));
    }

    fn note(&self, scope: &Scope, relation: &str) {
        if self.count > 0 {
            let kernels = counted(self.count, "kernel");
            let time = duration(self.time_ns as f64);
            scope.note(format!("{relation} any range: {kernels}, with {time}"));
        }
    }
}

impl Ranges {
    fn add(&mut self, run: &Run) {
        let mut launches = self.launches(run);
        let tallies = tally(&run.ranges, &mut launches);
        let outside = launches
            .iter()
            .filter(|one| one.is_kernel && !one.is_placed);
        outside.for_each(|launch| self.launched_outside.add(launch.work));

        let has_kernels = launches.iter().any(|launch| launch.is_kernel);
        let has_copies = launches.iter().any(|launch| !launch.is_kernel);
        let capture_id = || run.capture.id.clone();
        self.rows
            .extend(tallies.into_iter().map(|((kind, name), tally)| RangeRow {
                capture_id: capture_id(),
                kind: run.names.text(kind).to_owned(),
                range_name: run.names.text(name).to_owned(),
                calls: tally.calls,
                host_ns: tally.totals.host_ns,
                self_host_ns: tally.self_host_ns,
                kernels: has_kernels.then_some(tally.totals.kernels),
                gpu_ns: has_kernels.then_some(tally.totals.gpu_ns),
                self_gpu_ns: has_kernels.then_some(tally.self_gpu_ns),
                copy_ns: has_copies.then_some(tally.totals.copy_ns),
            }));
        let times = run.kernels.iter().map(|kernel| length(kernel.span));
        self.kernel_times.push(KernelTime {
            capture_id: capture_id(),
            all_gpu_ns: times.fold(0, i64::saturating_add),
        });
    }

    /// The kernels and copies whose call or range is known.
    fn launches<'a>(&mut self, run: &'a Run) -> Vec<Launch<'a>> {
        let mut launches = Vec::new();
        for (works, is_kernel) in [(&run.kernels, true), (&run.copies, false)] {
            for work in works {
                let call = run.call_of(work);
                match call.or_else(|| run.range_of(work)) {
                    Some(launcher) => launches.push(Launch {
                        launcher,
                        is_from_call: call.is_some(),
                        work,
                        is_kernel,
                        is_placed: false,
                    }),
                    None if is_kernel => self.launch_unknown.add(work),
                    None => {}
                }
            }
        }
        launches
    }

    fn ranked(self, scope: &Scope) -> Result<DataFrame> {
        let all_kernels = frame_of!(self.kernel_times, [capture_id, all_gpu_ns])?;
        let all_kernels = scope.per_group(all_kernels.lazy(), sums(&["all_gpu_ns"]));
        let rows = frame_of!(
            self.rows,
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
        )?;
        drop(self.rows);
        let figures = sums(&[
            "calls",
            "host_ns",
            "self_host_ns",
            "kernels",
            "gpu_ns",
            "self_gpu_ns",
            "copy_ns",
        ]);
        let ranges = scope
            .with_group(rows.lazy())
            .aggregate(&["group", "kind", "range_name"], figures)
            .left_join_using(all_kernels, &["group"])
            .with_column(percent("gpu_ns", "all_gpu_ns").alias("gpu_percent"));
        scope.ranked(ranges, &["-gpu_ns", "-host_ns", "range_name", "kind"])
    }
}

/// A range holds the launches of its own thread or, if it has none, those of every thread.
fn tally(ranges: &[Event], launches: &mut [Launch]) -> Tallies {
    let mut ranges: Vec<_> = ranges.iter().collect();
    ranges.sort_by_key(|range| (range.tid, outermost_first(range)));
    let (threadless, ranges) = ranges.split_at(ranges.partition_point(|one| one.tid.is_none()));

    let mut tallies = Tallies::default();
    launches.sort_unstable_by_key(|launch| (launch.launcher.tid, launch.order()));
    for of_thread in ranges.chunk_by(|a, b| a.tid == b.tid) {
        let tid = of_thread[0].tid;
        let first = launches.partition_point(|launch| launch.launcher.tid < tid);
        let end = launches.partition_point(|launch| launch.launcher.tid <= tid);
        sweep(of_thread, &mut launches[first..end], &mut tallies);
    }
    if !threadless.is_empty() {
        launches.sort_unstable_by_key(Launch::order);
        sweep(threadless, launches, &mut tallies);
    }
    tallies
}
