//! `dispatches`: calls and time of each kernel, for each capture.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::{FrameSteps, count, count_where, integers, only_if, over, percent};
use super::shared::groups::CAPTURE_COLUMNS;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const DISPATCHES: Summary = Summary {
    name: "dispatches",
    question: "Calls and time of each kernel",
    operands: &[],
    flags: &[],
    columns: |_| [CAPTURE_COLUMNS, KERNEL].concat(),
    run,
};

const KERNEL: SummaryColumns = columns! {
    /// The kernel.
    kernel_name: String,
    /// How often it was launched.
    calls: Int64,
    /// The sum of `end_ns - begin_ns`, over the launches that have times. One that begins at 0, or
    /// ends before it begins, has none. Null if no launch has.
    total_ns: Int64,
    /// The mean of those.
    mean_ns: Float64,
    /// The shortest.
    min_ns: Int64,
    /// The longest.
    max_ns: Int64,
    /// The total, as a share of the capture's summed kernel time. Kernels can overlap, so this is
    /// not a share of wall time.
    share_percent: Float64,
};

const REMEDY: &str = "record them with `rocprofv3 --kernel-trace`";

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_runs(catalog, options, Table::Dispatches, REMEDY)?;
    // The profiler sometimes fails to read a clock, which gives 0 or a time out of order.
    let is_possible = || {
        col("begin_ns")
            .gt(lit(0))
            .and(col("end_ns").gt_eq(col("begin_ns")))
    };
    let duration = || only_if(is_possible(), col("end_ns") - col("begin_ns"));
    let is_timed = || {
        col("begin_ns")
            .is_not_null()
            .and(col("end_ns").is_not_null())
    };
    let figures = [
        count().alias("calls"),
        count_where(is_timed().not()).alias("untimed"),
        count_where(is_timed().and(is_possible().not())).alias("mistimed"),
        duration().sum().alias("total_ns"),
        duration().mean().alias("mean_ns"),
        duration().min().alias("min_ns"),
        duration().max().alias("max_ns"),
    ];
    // A kernel without timestamps took an unknown time, not none.
    let total = only_if(col("min_ns").is_not_null(), col("total_ns")).alias("total_ns");
    let share = percent("total_ns", over(col("total_ns").sum(), &["capture_id"])?);
    let kernels = scope
        .table(Table::Dispatches)?
        .aggregate(&["capture_id", "kernel_name"], figures)
        .with_column(total)
        .with_column(share.alias("share_percent"));
    let ranked = scope.ranked(scope.with_group(kernels), &["-total_ns", "kernel_name"])?;

    if let Some(untimed @ 1..) = integers(&ranked, "untimed")?.sum() {
        scope.note(format!(
            "dispatches without timestamps count in `calls` only: {untimed}"
        ));
    }
    if let Some(mistimed @ 1..) = integers(&ranked, "mistimed")?.sum() {
        scope.note(format!(
            "dispatches that begin at 0, or end before they begin, count in `calls` only: \
            {mistimed}"
        ));
    }
    let answer = scope.answer(ranked, Layout::TITLED_BY_CAPTURE)?;
    Ok(answer.with_top_per(scope.group_key()))
}
