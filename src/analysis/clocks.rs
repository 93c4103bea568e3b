//! `clocks`: the rate of each clock, the traced span, and how GPU time relates to the host's.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::{FrameSteps, all_null, any_row, count};
use super::shared::groups::CAPTURE_COLUMNS;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const CLOCKS: Summary = Summary {
    name: "clocks",
    question: "Clock rates, the traced span, and the offset and drift between GPU and host",
    operands: &[],
    flags: &[],
    columns: |_| [CAPTURE_COLUMNS, FIGURES].concat(),
    run,
};

const FIGURES: SummaryColumns = columns! {
    /// First to last wave event within one shader engine, for the longest engine.
    span_cycles: Int64,
    /// First to last wave event over all traced engines. It is not the launch's duration.
    span_ns: Float64,
    /// The lowest engine's shader clock: change in cycles over change in ticks, times the tick
    /// rate.
    shader_hz: Float64,
    /// The slowest engine's shader clock.
    min_shader_hz: Float64,
    /// The fastest engine's.
    max_shader_hz: Float64,
    /// Whether the tick rate was not recorded, so that 100 MHz is taken.
    assumed: Bool,
    /// Rows in the table `clocks`.
    samples: Int64,
    /// The recorded tick rate of the GPU's constant clock.
    gpu_hz: Int64,
    /// Host time minus GPU time at the first calibration:
    /// `host_ns = host_offset_ns + gpu_ticks * 1e9 / gpu_hz`.
    host_offset_ns: Int64,
    /// How much faster than the host's clock the GPU's ran, from the first calibration to the
    /// last. Null with only one.
    drift_ppm: Float64,
};

const NS_PER_SECOND: i64 = 1_000_000_000;
const REMEDY: &str = "without them cycles compare only within one shader engine. They come from \
    `rocprofv3 --att` where it writes realtime.json, and from the calibration in an `.rgp` file";

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_captures(catalog, options, catalog.captures()?.to_vec())?;
    let samples = scope.table(Table::Clocks)?;
    let of_engines = [
        col("shader_hz").min().alias("min_shader_hz"),
        col("shader_hz").max().alias("max_shader_hz"),
        col("assumed").any(true),
    ];
    let engines = scope
        .table(Table::Timebases)?
        .aggregate(&["capture_id"], of_engines);
    let of_ticks = [count().alias("samples"), col("gpu_hz").max()];
    let captures = scope
        .table(Table::Captures)?
        .select_named(&["capture_id", "span_cycles", "span_ns", "shader_hz"])
        .left_join_using(engines, &["capture_id"])
        .left_join_using(
            samples.clone().aggregate(&["capture_id"], of_ticks),
            &["capture_id"],
        )
        .left_join_using(calibration(samples), &["capture_id"])
        .with_column(col("samples").fill_null(lit(0)))
        .filter(
            col("samples")
                .gt(lit(0))
                .or(col("span_cycles").is_not_null()),
        );
    let ranked = scope.ranked(scope.with_group(captures), &[])?;

    if any_row(&ranked, col("assumed"))? {
        scope.note("`assumed`: the GPU's tick rate was not recorded, so 100 MHz is taken");
    }
    if any_row(
        &ranked,
        col("host_offset_ns")
            .is_not_null()
            .and(col("drift_ppm").is_null()),
    )? {
        scope.note("drift needs two calibration records; with one, the stated rate is trusted");
    }
    let mut hidden = vec!["capture_id", "min_shader_hz", "max_shader_hz"];
    hidden.extend(all_null(
        &ranked,
        &["gpu_hz", "host_offset_ns", "drift_ppm"],
    )?);
    let answer = scope.answer(ranked, Layout::Table { title: &[], hidden })?;
    Ok(answer.with_notes(catalog.why_empty(Table::Clocks, REMEDY)?))
}

/// `host_offset_ns` and `drift_ppm`, from each capture's first and last reading of both clocks.
fn calibration(samples: LazyFrame) -> LazyFrame {
    let (ticks, hz) = (|| col("gpu_ticks"), || col("gpu_hz"));
    // Whole seconds are converted apart: ticks × 10⁹ overflows, and a float would lose nanoseconds.
    let whole_seconds_ns = ticks().floor_div(hz()) * lit(NS_PER_SECOND);
    let rest_ns = (ticks() % hz() * lit(NS_PER_SECOND)).floor_div(hz());
    let offset = col("host_ns") - (whole_seconds_ns + rest_ns);

    let in_order = |name| col(name).sort_by([col("host_ns")], Default::default());
    let change = |name| (in_order(name).last() - in_order(name).first()).cast(DataType::Float64);
    let drift = (lit(-1e6) * change("offset_ns") / change("host_ns")).fill_nan(lit(NULL));
    // Adding 0 turns a negative zero into a plain one.
    let figures = [
        in_order("offset_ns").first().alias("host_offset_ns"),
        (drift + lit(0.0)).alias("drift_ppm"),
    ];
    samples
        .filter(col("host_ns").is_not_null().and(hz().gt(lit(0))))
        .with_column(offset.alias("offset_ns"))
        .aggregate(&["capture_id"], figures)
}
