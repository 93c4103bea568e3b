//! `device-counters`: each counter of each kernel.
//!
//! Each pass of a multi-pass run is a capture, so rows are ordered by kernel before capture.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{Columns, columns, names};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::{FrameSteps, all_null, count, null_id, union_by_name};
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
    columns: |_| [CAPTURE_COLUMNS, COUNTER, DETAILS, STATISTICS].concat(),
    run,
};

const COUNTER: Columns = columns! {
    /// The kernel. Null for samples that belong to no launch, such as those of an `.rgp` file.
    kernel_name: String,
    /// The counter's name.
    counter: String,
};

/// Few sources record these.
const DETAILS: Columns = columns! {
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

const STATISTICS: Columns = columns! {
    /// Launches counted, or streamed samples.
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

const REMEDY: &str = "record them with `rocprofv3 --pmc COUNTER...`";

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    const DISPATCH: [&str; 2] = ["capture_id", "dispatch_id"];
    let scope = Scope::of_runs(catalog, options, Table::DeviceCounters, REMEDY)?;
    let values = scope.table(Table::DeviceCounters)?;
    let kernels = scope
        .table(Table::Dispatches)?
        .aggregate(&DISPATCH, [col("kernel_name").min()]);
    let of_dispatches = values
        .clone()
        .filter(col("dispatch_id").is_not_null())
        .with_column(null_id("instance"))
        .aggregate(
            &[&DISPATCH[..], &["counter"], &names(DETAILS)].concat(),
            [col("value").sum()],
        )
        .left_join_using(kernels, &DISPATCH);
    let streamed = values.filter(col("dispatch_id").is_null());

    let statistics = [
        count().alias("samples"),
        col("value").sum().alias("total"),
        col("value").mean().alias("mean"),
        col("value").min().alias("min"),
        col("value").max().alias("max"),
    ];
    let keys = [names(COUNTER), names(DETAILS), vec!["group"]].concat();
    let samples = scope.with_group(union_by_name(vec![of_dispatches, streamed])?);
    let rows = collect(samples.aggregate(&keys, statistics).order_by(&keys))?;

    let hidden = [vec!["capture_id"], all_null(&rows, &names(DETAILS))?].concat();
    let answer = scope.answer(
        rows,
        Layout::Table {
            title: &["kernel_name"],
            hidden,
        },
    )?;
    Ok(answer.with_top_per(&["kernel_name"]))
}
