//! `occupancy`: how many waves were resident, on every compute unit of the traced engines.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::{
    FrameSteps, any_row, col_list, count_where, ratio, sums, union_by_name,
};
use super::shared::groups::group_columns;
use super::shared::residency::{self, COMPUTE_UNIT};
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::schema::Table;

pub const OCCUPANCY: Summary = Summary {
    name: "occupancy",
    question: "Mean and peak waves on a compute unit",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), FIGURES].concat(),
    run,
};

const FIGURES: SummaryColumns = columns! {
    /// Waves seen to start.
    waves_started: Int64,
    /// Waves whose start or end was not traced.
    cut_waves: Int64,
    /// Compute units with an event.
    cus: Int64,
    /// The time integral of resident waves.
    wave_cycles: Int64,
    /// A unit's last event minus its first, summed over the units.
    cu_span_cycles: Int64,
    /// Wave cycles / CU span: the mean while a unit is in use.
    mean_waves_per_cu: Float64,
    /// The most on any unit, with the events of one cycle netted.
    peak_waves_per_cu: Int64,
    /// First to last wave event within one shader engine, for the longest engine.
    span_cycles: Int64,
    /// Wave cycles / (CUs × span): the mean over the whole capture, in which a unit that has
    /// finished counts as empty. This is the figure to read first.
    mean_waves_over_span: Float64,
};

const REMEDY: &str =
    "`rocprofv3 --att` records them, for the engines of --att-shader-engine-mask that run a wave";

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_traces(catalog, options, &[Table::Occupancy], REMEDY)?;
    // A group can be much of a lake, so its captures are worked out apart.
    let unpooled = options.unpooled();
    let captures = Scope::of_captures(catalog, &unpooled, scope.catalog.captures()?.to_vec())?;
    let captures = captures.ranked_in_batches(&[Table::Occupancy], &[], of_each_capture)?;
    let groups = pooled(&scope, captures.drop_many(["group"]).lazy())?;
    let ranked = scope.ranked(groups, &[])?;
    if any_row(&ranked, col("cut_waves").gt(lit(0)))? {
        scope.note(
            "a wave whose start or end was not traced counts from the previous event in its slot, \
            or up to the next",
        );
    }
    let shown = vec![
        col("mean_waves_over_span").alias("mean_per_cu"),
        col("mean_waves_per_cu").alias("while_in_use"),
        col("peak_waves_per_cu").alias("peak_per_cu"),
        col("waves_started").alias("started"),
        col("cus"),
        col("span_cycles"),
    ];
    scope.answer(ranked, Layout::RowPerGroup(shown))
}

/// The figures that add up. `capacity_cycles` is the capture's span, once for each compute unit.
const TOTALS: [&str; 6] = [
    "waves_started",
    "cut_waves",
    "cus",
    "wave_cycles",
    "cu_span_cycles",
    "capacity_cycles",
];

/// `group`, `capture_id`, `peak_waves_per_cu` and [`TOTALS`] but the last.
fn of_each_capture(scope: &Scope) -> Result<LazyFrame> {
    let stays = collect(residency::stays(scope)?)?.lazy();
    let is_cut = col("begin_cycle").is_null().or(col("end_cycle").is_null());
    let of_unit = [
        count_where(col("begin_cycle").is_not_null()).alias("waves_started"),
        count_where(is_cut).alias("cut_waves"),
        (col("to") - col("from")).sum().alias("wave_cycles"),
        (col("to").max() - col("from").min()).alias("cu_span_cycles"),
    ];
    let captures = (stays.clone().aggregate(&COMPUTE_UNIT, of_unit))
        .with_column(lit(1).cast(DataType::Int64).alias("cus"))
        .aggregate(&["capture_id"], sums(&TOTALS[..TOTALS.len() - 1]))
        .left_join_using(peaks(stays)?, &["capture_id"]);
    Ok(scope.with_group(captures))
}

/// A row for each group, from those of [`of_each_capture`].
fn pooled(scope: &Scope, captures: LazyFrame) -> Result<LazyFrame> {
    let spans = scope
        .table(Table::Captures)?
        .select_named(&["capture_id", "span_cycles"]);
    let captures = captures
        .left_join_using(spans, &["capture_id"])
        .with_column((col("cus") * col("span_cycles")).alias("capacity_cycles"));
    let others = vec![
        col("peak_waves_per_cu").max(),
        residency::mean_span_cycles(),
    ];
    Ok(scope
        .per_group(captures, [sums(&TOTALS), others].concat())
        .with_columns([
            ratio("wave_cycles", "cu_span_cycles").alias("mean_waves_per_cu"),
            ratio("wave_cycles", "capacity_cycles").alias("mean_waves_over_span"),
        ]))
}

/// `capture_id` and `peak_waves_per_cu`.
fn peaks(stays: LazyFrame) -> Result<LazyFrame> {
    let events = |cycle, change: i64| {
        let mut selected = col_list(&COMPUTE_UNIT);
        selected.extend([col(cycle).alias("cycle"), lit(change).alias("change")]);
        stays.clone().select(selected)
    };
    let moment = [&COMPUTE_UNIT[..], &["cycle"]].concat();
    let peak = col("peak_waves_per_cu").max().cast(DataType::Int64);
    // Each unit's changes add up to 0, so one running sum serves them all.
    let resident = col("change").cum_sum(false).alias("peak_waves_per_cu");
    Ok(union_by_name(vec![events("from", 1), events("to", -1)])?
        .aggregate(&moment, [col("change").sum()])
        .order_by(&moment)
        .select([col("capture_id"), resident])
        .aggregate(&["capture_id"], [peak]))
}
