//! `dispatches`: calls and time of each kernel, for each capture.

use polars::prelude::*;

use super::options::SummaryOptions;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::named::percent;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::schema::Table;

pub fn run(catalog: &Catalog, _: &SummaryOptions) -> Result<Answer> {
    let duration = || col("end_ns") - col("begin_ns");
    let dispatches = catalog.table(Table::Dispatches)?;
    let capture_total = col("total_ns")
        .sum()
        .over([col("capture_id")])
        .map_err(failed)?;
    let kernels = dispatches
        .clone()
        .group_by([col("capture_id"), col("kernel_name")])
        .agg([
            len().alias("calls"),
            duration().sum().alias("total_ns"),
            duration().mean().alias("mean_ns"),
            duration().min().alias("min_ns"),
            duration().max().alias("max_ns"),
        ])
        // A kernel without timestamps took an unknown time, not none.
        .with_column(
            when(col("min_ns").is_not_null())
                .then(col("total_ns"))
                .otherwise(lit(NULL))
                .alias("total_ns"),
        )
        .with_column(percent(col("total_ns"), capture_total).alias("share_percent"));

    let untimed = collect(
        dispatches
            .filter(duration().is_null())
            .select([col("capture_id")]),
    )?
    .height();
    let untimed = (untimed > 0)
        .then(|| format!("dispatches without timestamps count in `calls` only: {untimed}"));
    Ok(catalog
        .named(kernels, &["name", "capture_id", "-total_ns", "kernel_name"])?
        .in_sections(["name", "capture_id"])
        .with_notes(untimed)
        .with_notes(catalog.why_empty(
            Table::Dispatches,
            "record them with `rocprofv3 --kernel-trace`",
        )?))
}
