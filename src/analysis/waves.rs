//! `waves`: the lifetime of each traced wave, outliers first.

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::scope::{STATE_CYCLES, Scope, TRACE_REMEDY};
use super::shared::screen::{View, counted};
use super::states;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::frames::{Joins, cols, percent, rows};
use crate::schema::Table;

/// Tukey's fences lie this many interquartile ranges outside the quartiles.
const FENCE: f64 = 1.5;
/// Waves in lockstep have quartiles so close that a few cycles would pass the fences.
const LEAST_DIFFERENCE_PERCENT: f64 = 10.0;

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::new(catalog, options, &[Table::Waves], TRACE_REMEDY)?;
    let lifetime = || col("lifetime_cycles");
    let kernels = scope.table(Table::Kernels)?.select([
        col("capture_id"),
        col("kernel_id"),
        col("name").alias("kernel_name"),
    ]);
    // Ids are local to a capture, and names can be missing.
    let kernel = col("kernel_name")
        .fill_null(col("kernel_id").cast(DataType::String))
        .alias("kernel");
    let waves = (scope
        .grouped(scope.table(Table::Waves)?)
        .with(kernels, &["capture_id", "kernel_id"]))
    .with_columns([
        (col("end_cycle") - col("begin_cycle")).alias("lifetime_cycles"),
        kernel,
    ]);
    let quantile = |rank: f64, name| {
        lifetime()
            .quantile(lit(rank), QuantileMethod::Linear)
            .alias(name)
    };
    let quartiles = [
        quantile(0.25, "lower"),
        quantile(0.5, "median_cycles"),
        quantile(0.75, "upper"),
    ];
    let quartiles = waves
        .clone()
        .group_by(cols(&["group", "kernel"]))
        .agg(quartiles);

    let reach = || (col("upper") - col("lower")) * lit(FENCE);
    let is_outside = lifetime()
        .lt(col("lower") - reach())
        .or(lifetime().gt(col("upper") + reach()));
    let is_far = col("from_median_percent")
        .abs()
        .gt_eq(lit(LEAST_DIFFERENCE_PERCENT))
        .fill_null(lit(true));
    let capture: &[&str] = if scope.is_pooled() {
        &["capture_id"]
    } else {
        &[]
    };
    let place = [capture, &["wave_id", "se", "cu", "simd", "slot"]].concat();
    let figures = [
        "kernel_name",
        "begin_cycle",
        "lifetime_cycles",
        "median_cycles",
        "from_median_percent",
        "outlier",
    ];
    let waves = (waves.with(quartiles, &["group", "kernel"]))
        .with_column(
            (percent("lifetime_cycles", "median_cycles") - lit(100.0)).alias("from_median_percent"),
        )
        .with_column(is_outside.and(is_far).alias("outlier"))
        .select(cols(
            &[
                &["group"],
                &place[..],
                &figures,
                &["instruction_count"],
                &STATE_CYCLES,
            ]
            .concat(),
        ))
        .with_columns(states::shares());
    let ranked = scope.ranked(
        waves,
        &[&["-outlier", "-lifetime_cycles"], &place[..]].concat(),
    )?;

    let lifetimes = || rows(&ranked).filter_map(|row| row.integer("lifetime_cycles"));
    if let (1, Some(least), Some(most)) = (scope.groups.len(), lifetimes().min(), lifetimes().max())
    {
        let outliers = counted(
            rows(&ranked)
                .filter(|row| row.integer("outlier") == Some(1))
                .count(),
            "outlier",
        );
        scope.note(format!(
            "{} lived {least} to {most} cycles, with {outliers}",
            counted(ranked.height(), "wave")
        ));
    }
    let shown = [
        cols(&[
            "wave_id",
            "se",
            "simd",
            "lifetime_cycles",
            "from_median_percent",
        ]),
        vec![col("instruction_count").alias("executed")],
        states::shown(),
        vec![
            when(col("outlier"))
                .then(lit("yes"))
                .otherwise(lit(NULL))
                .alias("outlier"),
        ],
    ];
    scope.answer(ranked, View::Sections(shown.concat()))
}
