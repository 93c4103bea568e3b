//! `occupancy`: how many waves were resident, on every compute unit of the traced engines.

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::scope::Scope;
use super::shared::screen::View;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::frames::{Joins, cols, count, count_where, ratio, rows, sorted, stacked, sums};
use crate::schema::Table;

const REMEDY: &str =
    "`rocprofv3 --att` records them, for the engines of --att-shader-engine-mask that run a wave";
const CU: [&str; 3] = ["capture_id", "se", "cu"];

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::new(catalog, options, &[Table::Occupancy], REMEDY)?;
    let spans = scope
        .grouped(scope.table(Table::Captures)?)
        .group_by([col("group")])
        .agg([mean_span_cycles()]);
    let ranked = scope.ranked(
        totals(&scope)?
            .with(peaks(&scope)?, &["group"])
            .with(spans, &["group"]),
        &[],
    )?;
    if rows(&ranked).any(|row| row.integer("cut_waves") > Some(0)) {
        scope.note("a wave whose start or end was not traced counts from its unit's first event, or up to its last");
    }
    let per_cu = [
        col("mean_waves_per_cu").alias("mean_per_cu"),
        col("peak_waves_per_cu").alias("peak_per_cu"),
    ];
    scope.answer(
        ranked,
        View::Rows(
            [
                &cols(&["waves_started", "cus"])[..],
                &per_cu,
                &[col("span_cycles")],
            ]
            .concat(),
        ),
    )
}

/// Spans do not add up over the captures of a group.
pub fn mean_span_cycles() -> Expr {
    col("span_cycles")
        .mean()
        .round(0, RoundMode::HalfToEven)
        .cast(DataType::Int64)
}

/// For each group: `waves_started`, `cut_waves`, `cus`, `wave_cycles`, `cu_span_cycles` and `mean_waves_per_cu`.
pub fn totals(scope: &Scope) -> Result<LazyFrame> {
    let cus = whole_waves(scope)?.group_by(cols(&CU)).agg([
        count_where(col("begin_cycle").is_not_null()).alias("waves_started"),
        count_where(col("begin_cycle").is_null().or(col("end_cycle").is_null())).alias("cut_waves"),
        (col("to") - col("from")).sum().alias("wave_cycles"),
        (col("to").max() - col("from").min()).alias("cu_span_cycles"),
    ]);
    let figures = [
        sums(&["waves_started", "cut_waves"]),
        vec![count().alias("cus")],
        sums(&["wave_cycles", "cu_span_cycles"]),
    ];
    Ok((scope
        .grouped(cus)
        .group_by([col("group")])
        .agg(figures.concat()))
    .with_column(ratio("wave_cycles", "cu_span_cycles").alias("mean_waves_per_cu")))
}

/// `occupancy` with `from` and `to`, which are never null.
fn whole_waves(scope: &Scope) -> Result<LazyFrame> {
    let (waves, begin, end) = (
        scope.table(Table::Occupancy)?,
        || col("begin_cycle"),
        || col("end_cycle"),
    );
    let extents = (waves.clone().group_by(cols(&CU))).agg([
        begin().fill_null(end()).min().alias("first"),
        end().fill_null(begin()).max().alias("last"),
    ]);
    Ok(waves.matching(extents, &CU).with_columns([
        begin().fill_null(col("first")).alias("from"),
        end().fill_null(col("last")).alias("to"),
    ]))
}

fn peaks(scope: &Scope) -> Result<LazyFrame> {
    let waves = whole_waves(scope)?;
    let events = |cycle, change: i64| {
        waves.clone().select(
            [
                &cols(&CU)[..],
                &[col(cycle).alias("cycle"), lit(change).alias("change")],
            ]
            .concat(),
        )
    };
    let moment = [&CU[..], &["cycle"]].concat();
    let netted = stacked(vec![events("from", 1), events("to", -1)])?
        .group_by(cols(&moment))
        .agg([col("change").sum()]);
    // Each unit's changes add up to 0, so one running sum serves them all.
    let live = sorted(netted, &moment).select([
        col("capture_id"),
        col("change").cum_sum(false).alias("peak_waves_per_cu"),
    ]);
    let peak = || [col("peak_waves_per_cu").max().cast(DataType::Int64)];
    Ok(scope
        .grouped(live.group_by([col("capture_id")]).agg(peak()))
        .group_by([col("group")])
        .agg(peak()))
}
