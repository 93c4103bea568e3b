//! `occupancy`: how many waves were resident, on every compute unit of the traced engines, and
//! what kept them from being more.

mod limit;
mod needs;

use polars::prelude::*;

use self::limit::{LIMIT, Residency};
use super::answer::Answer;
use super::column::{SummaryColumns, columns, names};
use super::layout::{Layout, Section};
use super::options::SummaryOptions;
use super::shared::frames::{
    FrameSteps, any_row, col_list, count_where, only_if, ratio, sums, union_by_name,
};
use super::shared::groups::group_columns;
use super::shared::residency::{self, COMPUTE_UNIT};
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
use crate::schema::Table;

pub const OCCUPANCY: Summary = Summary {
    name: "occupancy",
    question: "Mean and peak waves on a compute unit, and what limits them",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), FIGURES, LIMIT].concat(),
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
    let groups = pooled(&scope, limits(&scope)?.lazy())?;
    let ranked = scope.ranked(groups, &[])?;
    if any_row(&ranked, col("cut_waves").gt(lit(0)))? {
        scope.note(
            "a wave whose start or end was not traced is taken to start at the previous event in \
            its slot, or to end at the next one",
        );
    }
    let layout = layout(&scope, &ranked)?;
    scope.answer(ranked, layout)
}

/// A single row has room for its reason.
fn layout(scope: &Scope, ranked: &DataFrame) -> Result<Layout> {
    let shown = vec![
        col("mean_waves_over_span").alias("mean_per_cu"),
        col("mean_waves_per_cu").alias("while_in_use"),
        col("peak_waves_per_cu").alias("peak_per_cu"),
        col("waves_started").alias("started"),
        col("cus"),
        col("span_cycles"),
        col("limited_by"),
    ];
    let reasons = ranked.column("limit_reason").and_then(Column::str);
    let reasons = Vec::from_iter(reasons.map_err(failed)?.iter());
    Ok(match (&scope.groups[..], &reasons[..]) {
        ([group], [Some(reason)]) if scope.options.order_by.is_none() => Layout::Sections(vec![
            Section::titled(group.name.heading()).table(ranked.clone(), shown, 1),
            Section::default().text("Limit", *reason),
        ]),
        _ => Layout::RowPerGroup(shown),
    })
}

/// A row for each capture of `scope` that has rows in `occupancy`: `capture_id`, `waves_started`,
/// `cut_waves`, `cus`, `wave_cycles`, `cu_span_cycles`, `peak_waves_per_cu` and [`LIMIT`].
pub fn limits(scope: &Scope) -> Result<DataFrame> {
    // A group can be much of a lake, so its captures are worked out apart.
    let unpooled = scope.options.unpooled();
    let seen = scope.catalog.only(|it| it.has_rows(Table::Occupancy))?;
    let captures = Scope::of_captures(&seen, &unpooled, seen.captures()?.to_vec())?;
    let figures = captures.ranked_in_batches(&[Table::Occupancy], &[], of_each_capture)?;
    let mut figures = figures.drop_many(["group"]);
    figures.rechunk_mut();

    let mut needs = needs::read(&captures)?;
    let with_needs = records::<Residency>(&figures)?.into_iter().map(|seen| {
        let needs = needs.remove(seen.capture_id).unwrap_or_default();
        (seen, needs)
    });
    let limits = limit::to_frame(&Vec::from_iter(with_needs))?;
    figures.hstack(limits.columns()).map_err(failed)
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

/// A row for each group, from those of [`limits`]. It has the limits that all its captures share.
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
    let if_shared = |name| only_if(col(name).n_unique().eq(lit(1)), col(name).first()).alias(name);
    let limits = names(LIMIT).into_iter().map(if_shared).collect();
    Ok(scope
        .per_group(captures, [sums(&TOTALS), others, limits].concat())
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
