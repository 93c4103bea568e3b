//! `timeline`: how busy each GPU was, and what the host did while it was idle.

mod columns;
mod gaps;
mod gpu;
mod rows;
mod screen;

use polars::prelude::*;

use self::columns::{GAP, GPU, shown_gaps, shown_gpus};
use self::gaps::GapRow;
use self::gpu::GpuRow;
use self::rows::Rows;
use super::doubts::{MERGED_PASSES, MIXED_RUNS, note_doubts, with_counted_launches};
use super::events::each_batch_of_runs;
use super::frame_of;
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::layout::Layout;
use crate::analysis::options::{Level, SummaryOptions};
use crate::analysis::shared::frames::{FrameSteps, any_row, integers, only_if, percent, sums};
use crate::analysis::shared::groups::group_columns;
use crate::analysis::shared::scope::Scope;
use crate::analysis::summary::Summary;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const TIMELINE: Summary = Summary {
    name: "timeline",
    question: "How busy each GPU was, and what the host did in the longest gaps",
    operands: &[],
    flags: &["--by", "--level gpu", "--level gap"],
    columns: |options| match options.level {
        Some(Level::Gap) => [group_columns(options), GAP].concat(),
        _ => [group_columns(options), GPU].concat(),
    },
    run,
};

const REMEDY: &str = "record them with `rocprofv3 --runtime-trace`";

/// `--level gap` lists this many gaps of each GPU, unless `--top` asks for more.
const LISTED_GAPS: usize = 100;
/// The gaps on the screen of a single run, unless `--top` is given.
const SHOWN_GAPS: usize = 10;

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_runs(catalog, options, Table::Dispatches, REMEDY)?;
    if options.level == Some(Level::Gap) {
        return list_gaps(&scope);
    }
    let is_one_run = scope.groups.len() == 1 && !scope.is_pooled();
    if !is_one_run || options.order_by.is_some() {
        let gpus = Timeline::read(&scope, 0)?.gpus;
        return scope.answer(gpus, Layout::RowPerGroup(shown_gpus()));
    }
    let count = options.top.unwrap_or(SHOWN_GAPS);
    let timeline = Timeline::read(&scope, count)?;
    let mut sections = timeline.gpu_sections()?;
    sections.extend(timeline.gap_section(count));
    scope.answer(timeline.gpus, Layout::Sections(sections))
}

fn list_gaps(scope: &Scope) -> Result<Answer> {
    let count = scope.options.top.unwrap_or(0).max(LISTED_GAPS);
    let Timeline { gpus, gaps } = Timeline::read(scope, count)?;
    let all = integers(&gpus, "gaps")?.sum().unwrap_or(0);
    if let (None, left_out @ 1..) = (scope.options.top, all - gaps.height() as i64) {
        scope.note(format!(
            "the {count} longest gaps of each GPU are listed, which leaves out {left_out}; \
            --top lists more"
        ));
    }
    if all == 0 && gpus.height() > 0 {
        scope.note("no GPU was idle between its first kernel and its last");
    }
    scope.answer(gaps, Layout::TablePerGroup(shown_gaps()))
}

/// The rows of both levels, in the order of their groups.
pub struct Timeline {
    gpus: DataFrame,
    /// The longest first.
    gaps: DataFrame,
}

impl Timeline {
    /// Explains the `gap_count` longest gaps of each GPU in each capture.
    pub fn read(scope: &Scope, gap_count: usize) -> Result<Self> {
        let mut tables = vec![Table::Dispatches, Table::MemoryCopies, Table::ApiCalls];
        tables.extend((gap_count > 0).then_some(Table::Ranges));

        note_doubts(scope, &[MIXED_RUNS])?;
        let mut rows = Rows::without(note_doubts(scope, &[MERGED_PASSES])?);
        each_batch_of_runs(scope, &tables, |batch| rows.add(batch, gap_count))?;
        rows.doubts().for_each(|note| scope.note(note));
        if !rows.gpus.is_empty() && !with_counted_launches(scope)?.captures()?.is_empty() {
            scope.note("collecting counters runs kernels one at a time, and adds gaps of its own");
        }
        let timeline = Self {
            gpus: pooled_gpus(scope, &rows.gpus)?,
            gaps: ranked_gaps(scope, &rows.gaps)?,
        };
        timeline.note_lack_of_calls(scope)?;
        Ok(timeline)
    }

    fn note_lack_of_calls(&self, scope: &Scope) -> Result<()> {
        let mut captures = scope.catalog.captures()?.iter();
        let recorded_none = captures.all(|one| one.row_count(Table::ApiCalls) == Some(0));
        if recorded_none && any_row(&self.gpus, col("gaps").gt(lit(0)))? {
            scope.note(format!(
                "without the host's calls, the gaps are not explained; {REMEDY}"
            ));
        }
        Ok(())
    }
}

fn pooled_gpus(scope: &Scope, rows: &[GpuRow]) -> Result<DataFrame> {
    let rows = frame_of!(
        rows,
        [
            capture_id,
            agent_id,
            kernels,
            begin_ns,
            span_ns,
            busy_ns,
            kernel_ns,
            gaps,
            longest_gap_ns,
            host_wait_ns,
            copy_ns,
            exposed_copy_ns,
            launch_delay_p50_ns,
            launch_delay_max_ns,
        ]
    )?;
    let mut figures = sums(&[
        "kernels",
        "span_ns",
        "busy_ns",
        "kernel_ns",
        "gaps",
        "host_wait_ns",
        "copy_ns",
        "exposed_copy_ns",
    ]);
    let name = || col("name").min();
    figures.extend([
        only_if(name().eq(col("name").max()), name()).alias("gpu"),
        col("begin_ns").min(),
        col("longest_gap_ns").max(),
        col("launch_delay_p50_ns").median(),
        col("launch_delay_max_ns").max(),
    ]);
    let agent = ["capture_id", "agent_id"];
    let names = scope.table(Table::Agents)?;
    let names = names.aggregate(&agent, [col("name").min()]);
    let gpus = scope
        .with_group(rows.lazy().left_join_using(names, &agent))
        .aggregate(&["group", "agent_id"], figures)
        .with_columns([
            (col("span_ns") - col("busy_ns")).alias("idle_ns"),
            percent("busy_ns", "span_ns").alias("busy_percent"),
        ]);
    scope.ranked(gpus, &["agent_id"])
}

fn ranked_gaps(scope: &Scope, rows: &[GapRow]) -> Result<DataFrame> {
    let rows = frame_of!(
        rows,
        [
            capture_id,
            agent_id,
            begin_ns,
            offset_ns,
            gap_ns,
            host_wait_ns,
            copy_ns,
            tid,
            function,
            function_ns,
            range_name,
            previous_kernel,
            next_kernel,
        ]
    )?;
    let order = ["-gap_ns", "begin_ns", "agent_id", "capture_id"];
    scope.ranked(scope.with_group(rows.lazy()), &order)
}
