//! `waves`: the lifetime of each traced wave, outliers first.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::costs::with_kernel_name;
use super::shared::frames::{FrameSteps, col_list, integers, only_if, percent};
use super::shared::groups::group_columns;
use super::shared::scope::{Scope, TRACE_REMEDY};
use super::shared::wave_totals::{STATE_CYCLES, STATE_SHARES, shown_state_shares, state_shares};
use super::shared::words::counted;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const WAVES: Summary = Summary {
    name: "waves",
    question: "Lifetime of each traced wave, outliers first",
    operands: &[],
    flags: &["--by"],
    columns: |options| {
        let capture = if options.by.is_some() {
            POOLED_CAPTURE
        } else {
            &[]
        };
        [
            group_columns(options),
            capture,
            WAVE,
            STATE_CYCLES,
            STATE_SHARES,
        ]
        .concat()
    },
    run,
};

const POOLED_CAPTURE: SummaryColumns = columns! {
    /// The capture.
    capture_id: String,
};

const WAVE: SummaryColumns = columns! {
    /// The wave's row in the table `waves`.
    wave_id: Int32,
    /// Its shader engine.
    se: Int32,
    /// Its compute unit in that engine.
    cu: Int32,
    /// Its SIMD in that unit.
    simd: Int32,
    /// Its slot in that SIMD.
    slot: Int32,
    /// The kernel that it ran.
    kernel_name: String,
    /// When it began, in its engine's cycles.
    begin_cycle: Int64,
    /// Its end minus its begin.
    lifetime_cycles: Int64,
    /// The median lifetime of that kernel's waves.
    median_cycles: Float64,
    /// How much longer than the median it lived.
    from_median_percent: Float64,
    /// Whether it lies more than 1.5 interquartile ranges outside the quartiles, and at least 10%
    /// from the median.
    outlier: Bool,
    /// Instructions that it executed.
    instruction_count: Int64,
};

/// Tukey's fences lie this many interquartile ranges outside the quartiles.
const FENCE: f64 = 1.5;
/// Waves in lockstep have quartiles so close that a few cycles would pass the fences.
const LEAST_DIFFERENCE_PERCENT: f64 = 10.0;

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_traces(catalog, options, &[Table::Waves], TRACE_REMEDY)?;
    // Ids are local to a capture, and names can be missing.
    let kernel = col("kernel_name").fill_null(col("kernel_id").cast(DataType::String));
    let waves = with_kernel_name(&scope, scope.with_group(scope.table(Table::Waves)?))?;
    let waves = waves.with_columns([
        (col("end_cycle") - col("begin_cycle")).alias("lifetime_cycles"),
        kernel.alias("kernel"),
    ]);
    let waves = with_outliers(waves).with_columns(state_shares());
    let ranked = scope.ranked(
        waves,
        &["-outlier", "-lifetime_cycles", "capture_id", "wave_id"],
    )?;
    if scope.groups.len() == 1 {
        note_range(&scope, &ranked)?;
    }

    let mut shown = col_list(&[
        "wave_id",
        "se",
        "simd",
        "lifetime_cycles",
        "from_median_percent",
    ]);
    shown.push(col("instruction_count").alias("executed"));
    shown.extend(shown_state_shares());
    shown.push(only_if(col("outlier"), lit("yes")).alias("outlier"));
    scope.answer(ranked, Layout::TablePerGroup(shown))
}

/// Adds `median_cycles`, `from_median_percent` and `outlier`, within each group and `kernel`.
fn with_outliers(waves: LazyFrame) -> LazyFrame {
    let lifetime = || col("lifetime_cycles");
    let quartiles =
        [(0.25, "lower"), (0.5, "median_cycles"), (0.75, "upper")].map(|(rank, name)| {
            lifetime()
                .quantile(lit(rank), QuantileMethod::Linear)
                .alias(name)
        });
    let quartiles = waves.clone().aggregate(&["group", "kernel"], quartiles);

    let reach = || (col("upper") - col("lower")) * lit(FENCE);
    let is_below = lifetime().lt(col("lower") - reach());
    let is_above = lifetime().gt(col("upper") + reach());
    let from_median = percent("lifetime_cycles", "median_cycles") - lit(100.0);
    let is_far = col("from_median_percent")
        .abs()
        .gt_eq(lit(LEAST_DIFFERENCE_PERCENT));
    waves
        .left_join_using(quartiles, &["group", "kernel"])
        .with_column(from_median.alias("from_median_percent"))
        .with_column(
            is_below
                .or(is_above)
                .and(is_far.fill_null(lit(true)))
                .alias("outlier"),
        )
}

fn note_range(scope: &Scope, waves: &DataFrame) -> Result<()> {
    let lifetimes = integers(waves, "lifetime_cycles")?;
    if let Some((least, most)) = lifetimes.min_max() {
        let outliers = counted(integers(waves, "outlier")?.sum().unwrap_or(0), "outlier");
        let waves = counted(waves.height(), "wave");
        scope.note(format!(
            "{waves} lived {least} to {most} cycles, with {outliers}"
        ));
    }
    Ok(())
}
