//! `clocks`: for each capture, the rate of each clock, the traced span, and how GPU time relates to the host's.

use polars::prelude::*;

use super::options::SummaryOptions;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::schema::Table;

const NS_PER_SECOND: i64 = 1_000_000_000;
const REMEDY: &str = "without them cycles compare only within one shader engine. \
    They come from `rocprofv3 --att` where it writes realtime.json, and from the calibration in an `.rgp` file";

pub fn run(catalog: &Catalog, _: &SummaryOptions) -> Result<Answer> {
    let capture = || [col("capture_id")];
    let clocks = catalog.table(Table::Clocks)?;
    let engines = catalog.table(Table::Timebases)?.group_by(capture()).agg([
        col("shader_hz").min().alias("min_shader_hz"),
        col("shader_hz").max().alias("max_shader_hz"),
        col("assumed").any(true),
    ]);
    let ticks = clocks
        .clone()
        .group_by(capture())
        .agg([len().alias("samples"), col("gpu_hz").max()]);
    let captures = catalog
        .table(Table::Captures)?
        .select(["capture_id", "span_cycles", "span_ns", "shader_hz"].map(col));
    let rows = [engines, ticks, calibration(clocks)]
        .into_iter()
        .fold(captures, |rows, more| {
            rows.left_join(more, "capture_id", "capture_id")
        })
        .with_column(col("samples").fill_null(lit(0)))
        .filter(
            col("samples")
                .gt(lit(0))
                .or(col("span_cycles").is_not_null()),
        );

    let answer = catalog.named(rows, &["name", "capture_id"])?;
    let any = |condition| collect(answer.rows().filter(condition)).map(|rows| rows.height() > 0);
    let assumed = any(col("assumed"))?
        .then_some("`assumed`: the GPU's tick rate was not recorded, so 100 MHz is taken");
    let no_drift = any(col("host_offset_ns")
        .is_not_null()
        .and(col("drift_ppm").is_null()))?;
    let no_drift = no_drift
        .then_some("drift needs two calibration records; with one, the stated rate is trusted");
    let unrecorded = answer.all_null(&["gpu_hz", "host_offset_ns", "drift_ppm"]);
    Ok(answer
        .with_details(
            &[
                &["capture_id", "min_shader_hz", "max_shader_hz"],
                unrecorded.as_slice(),
            ]
            .concat(),
        )
        .with_notes(assumed.into_iter().chain(no_drift).map(str::to_owned))
        .with_notes(catalog.why_empty(Table::Clocks, REMEDY)?))
}

/// From each capture's first and last reading of both the GPU's and the host's clock.
fn calibration(clocks: LazyFrame) -> LazyFrame {
    let (ticks, hz, second) = (col("gpu_ticks"), col("gpu_hz"), lit(NS_PER_SECOND));
    // Whole seconds apart from the rest: ticks × 10⁹ overflows, and a float would lose nanoseconds.
    let gpu_ns = ticks.clone().floor_div(hz.clone()) * second.clone()
        + (ticks % hz.clone() * second).floor_div(hz.clone());
    let in_order = |name| col(name).sort_by([col("host_ns")], Default::default());
    let change = |name| (in_order(name).last() - in_order(name).first()).cast(DataType::Float64);
    let drift =
        (lit(-1e6) * change("offset_ns") / change("host_ns")).fill_nan(lit(NULL)) + lit(0.0);
    clocks
        .filter(col("host_ns").is_not_null().and(hz.gt(lit(0))))
        .with_column((col("host_ns") - gpu_ns).alias("offset_ns"))
        .group_by([col("capture_id")])
        .agg([
            in_order("offset_ns").first().alias("host_offset_ns"),
            drift.alias("drift_ppm"),
        ])
}
