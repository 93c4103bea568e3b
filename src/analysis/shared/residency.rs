//! When waves were resident on each compute unit, from the table `occupancy`.

use polars::prelude::*;

use super::frames::{FrameSteps, count_where, sums, union_by_name};
use super::scope::Scope;
use crate::Result;
use crate::catalog::StoredCapture;
use crate::schema::Table;

pub const COMPUTE_UNIT: [&str; 3] = ["capture_id", "se", "cu"];

/// The rows of `occupancy`, with `from` and `to`, which are never null. Where a slot's events do
/// not bound a wave, its compute unit's first or last event does.
pub fn stays(scope: &Scope) -> Result<LazyFrame> {
    let (begin, end) = (|| col("begin_cycle"), || col("end_cycle"));
    let extent = [
        begin().fill_null(end()).min().alias("first"),
        end().fill_null(begin()).max().alias("last"),
    ];
    let extents = scope
        .table(Table::Occupancy)?
        .aggregate(&COMPUTE_UNIT, extent);
    let stays = scope.catalog.slot_stays()?;
    Ok(stays
        .inner_join_using(extents, &COMPUTE_UNIT)
        .with_columns([
            col("from").fill_null(col("first")),
            col("to").fill_null(col("last")),
        ]))
}

/// For each group: `waves_started`, and the `cus` on which a wave was seen.
pub fn waves_seen(scope: &Scope) -> Result<LazyFrame> {
    let seen = scope
        .catalog
        .only(|capture| capture.has_rows(Table::Occupancy))?;
    let stored = seen
        .only(StoredCapture::has_stored_totals)?
        .table(Table::TraceTotals)?;
    let stored = stored.select_named(&["capture_id", "waves_started", "cus"]);
    let started = count_where(col("begin_cycle").is_not_null()).alias("waves_started");
    let units = seen
        .only(|capture| !capture.has_stored_totals())?
        .table(Table::Occupancy)?
        .aggregate(&COMPUTE_UNIT, [started])
        .with_column(lit(1).cast(DataType::Int64).alias("cus"));
    Ok(scope.per_group(
        union_by_name(vec![stored, units])?,
        sums(&["waves_started", "cus"]),
    ))
}

/// The mean of `span_cycles`, since spans do not add up over the captures of a group.
pub fn mean_span_cycles() -> Expr {
    let mean = col("span_cycles").mean();
    mean.round(0, RoundMode::HalfToEven).cast(DataType::Int64)
}
