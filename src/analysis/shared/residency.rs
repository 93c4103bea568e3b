//! When waves were resident on each compute unit, from the table `occupancy`.

use polars::prelude::*;

use super::frames::{FrameSteps, count, count_where, ratio, sums};
use super::scope::Scope;
use crate::Result;
use crate::schema::Table;

pub const COMPUTE_UNIT: [&str; 3] = ["capture_id", "se", "cu"];

/// The rows of `occupancy`, with `from` and `to`, which are never null.
pub fn stays(scope: &Scope) -> Result<LazyFrame> {
    let waves = scope.table(Table::Occupancy)?;
    let (begin, end) = (|| col("begin_cycle"), || col("end_cycle"));
    let extent = [
        begin().fill_null(end()).min().alias("first"),
        end().fill_null(begin()).max().alias("last"),
    ];
    let extents = waves.clone().aggregate(&COMPUTE_UNIT, extent);
    Ok(waves
        .inner_join_using(extents, &COMPUTE_UNIT)
        .with_columns([
            begin().fill_null(col("first")).alias("from"),
            end().fill_null(col("last")).alias("to"),
        ]))
}

/// For each group: `waves_started`, `cut_waves`, `cus`, `wave_cycles`, `cu_span_cycles` and
/// `mean_waves_per_cu`.
pub fn totals(scope: &Scope) -> Result<LazyFrame> {
    let is_cut = col("begin_cycle").is_null().or(col("end_cycle").is_null());
    let of_unit = [
        count_where(col("begin_cycle").is_not_null()).alias("waves_started"),
        count_where(is_cut).alias("cut_waves"),
        (col("to") - col("from")).sum().alias("wave_cycles"),
        (col("to").max() - col("from").min()).alias("cu_span_cycles"),
    ];
    let units = stays(scope)?.aggregate(&COMPUTE_UNIT, of_unit);
    let mut figures = sums(&[
        "waves_started",
        "cut_waves",
        "wave_cycles",
        "cu_span_cycles",
    ]);
    figures.push(count().alias("cus"));
    let mean = ratio("wave_cycles", "cu_span_cycles").alias("mean_waves_per_cu");
    Ok(scope.per_group(units, figures).with_column(mean))
}

/// The mean of `span_cycles`, since spans do not add up over the captures of a group.
pub fn mean_span_cycles() -> Expr {
    let mean = col("span_cycles").mean();
    mean.round(0, RoundMode::HalfToEven).cast(DataType::Int64)
}
