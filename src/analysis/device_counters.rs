//! `device-counters`: each counter of each kernel.
//!
//! Each pass of a multi-pass run is a capture, so rows are ordered by kernel before capture.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns, names};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::runs::doubts::note_doubts;
use super::runs::launched_kernels::kernel_of_dispatch;
use super::shared::frames::{FrameSteps, all_null, any_row, count, null_id, over, union_by_name};
use super::shared::groups::CAPTURE_COLUMNS;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::schema::Table;

pub const DEVICE_COUNTERS: Summary = Summary {
    name: "device-counters",
    question: "Counter values of each kernel, passes side by side",
    operands: &[],
    flags: &[],
    columns: |_| [CAPTURE_COLUMNS, COUNTER, DETAILS, STATISTICS, DEVICE].concat(),
    run,
};

const COUNTER: SummaryColumns = columns! {
    /// The kernel. Null for samples that belong to no launch, such as those of an `.rgp` file.
    kernel_name: String,
    /// The counter's name.
    counter: String,
};

/// Few sources record these.
const DETAILS: SummaryColumns = columns! {
    /// The hardware block that counts it.
    block: String,
    /// Its slot in that block.
    counter_index: Int32,
    /// The block's instance, for streamed samples. A launch's value is the sum over instances.
    instance: Int32,
    /// The event that the slot counts.
    event_index: Int32,
    /// The unit of its values.
    unit: String,
};

const STATISTICS: SummaryColumns = columns! {
    /// Launches counted, with each pass of a replayed one, or streamed samples.
    samples: Int64,
    /// The sum of their values. For a derived ratio it means nothing.
    total: Float64,
    /// Their mean.
    mean: Float64,
    /// The smallest.
    min: Float64,
    /// The largest.
    max: Float64,
};

const DEVICE: SummaryColumns = columns! {
    /// The GPU, in the table `agents`.
    agent_id: Int32,
    /// The compute die, for streamed samples.
    xcc: Int32,
    /// The shader engine, for streamed samples.
    se: Int32,
    /// Whether the values were sampled over time, and are not totals of a launch.
    streamed: Bool,
};

const REMEDY: &str = "record them with `rocprofv3 --pmc COUNTER...`";

/// The kinds of diagnostics that cast doubt on counter values.
const DOUBTS: [&str; 2] = ["zero_counters", "summed_passes"];

const DISPATCH: [&str; 2] = ["capture_id", "dispatch_id"];

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_runs(catalog, options, Table::DeviceCounters, REMEDY)?;
    let is_streamed = col("dispatch_id")
        .is_null()
        .or(col("spm_ticks").is_not_null());
    let values = scope.table(Table::DeviceCounters)?;
    let values = values.with_column(is_streamed.alias("streamed"));
    let samples = samples(values)?.with_column(kernel_of_dispatch(&scope)?);

    let statistics = [
        count().alias("samples"),
        col("value").sum().alias("total"),
        col("value").mean().alias("mean"),
        col("value").min().alias("min"),
        col("value").max().alias("max"),
    ];
    let keys = [names(COUNTER), names(DETAILS), vec!["group"], names(DEVICE)].concat();
    let rows = scope.with_group(samples).aggregate(&keys, statistics);
    let rows = collect(rows.order_by(&keys))?;
    note_doubts(&scope, &DOUBTS)?;

    let mut hidden = all_null(&rows, &[names(DETAILS), names(DEVICE)].concat())?;
    hidden.push("capture_id");
    if !any_row(&rows, col("streamed").and(col("kernel_name").is_not_null()))? {
        hidden.push("streamed");
    }
    let title = &["kernel_name"];
    let answer = scope.answer(rows, Layout::Table { title, hidden })?;
    Ok(answer.with_top_per(title))
}

/// A row for each sample. Only the totals of a launch's several instances are added up.
fn samples(values: LazyFrame) -> Result<LazyFrame> {
    let is_part = || col("streamed").not().and(col("instance").is_not_null());
    let keys = [&DISPATCH[..], &["counter"], &names(DETAILS), &names(DEVICE)].concat();
    // A replayed launch has a value for each pass, in the order of the passes.
    let pass = over(col("value").cum_count(false), &keys)?.alias("pass");
    let sums = values
        .clone()
        .filter(is_part())
        .with_column(pass)
        .with_column(null_id("instance"))
        .aggregate(&[&keys[..], &["pass"]].concat(), [col("value").sum()]);
    union_by_name(vec![values.filter(is_part().not()), sums])
}
