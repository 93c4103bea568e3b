//! `dispatches`: calls and time of each kernel, for each capture.

use polars::prelude::*;

use super::options::SummaryOptions;
use crate::Result;
use crate::query::engine::failed;
use crate::query::{Answer, Catalog};
use crate::schema::Table;

pub fn run(catalog: &Catalog, _: &SummaryOptions) -> Result<Answer> {
    let duration = col("end_ns") - col("begin_ns");
    let total = col("total_ns").cast(DataType::Float64);
    let kernels = catalog
        .table(Table::Dispatches)?
        .group_by([col("capture_id"), col("kernel_name")])
        .agg([
            len().alias("calls"),
            duration.clone().sum().alias("total_ns"),
            duration.clone().mean().alias("mean_ns"),
            duration.clone().min().alias("min_ns"),
            duration.max().alias("max_ns"),
        ])
        // A kernel without timestamps took an unknown time, not none.
        .with_column(when(col("min_ns").is_not_null()).then(col("total_ns")).otherwise(lit(NULL)).alias("total_ns"))
        .with_column(
            (lit(100.0) * total.clone() / total.sum().over([col("capture_id")]).map_err(failed)?)
                .fill_nan(lit(NULL))
                .alias("share_percent"),
        )
        .sort(
            ["capture_id", "total_ns", "kernel_name"],
            SortMultipleOptions::new().with_order_descending_multi([false, true, false]).with_nulls_last(true),
        );
    let empty = catalog.why_empty(Table::Dispatches, "record them with `rocprofv3 --kernel-trace`")?;
    Ok(Answer::collect(kernels)?.per("capture_id").with_notes(empty))
}
