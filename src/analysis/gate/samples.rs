//! What the gate needs to know of each capture.

use std::collections::HashMap;

use polars::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::analysis::loops;
use crate::analysis::shared::frames::{FrameSteps, ratio};
use crate::analysis::shared::scope::Scope;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::schema::Table;

/// One capture. Its waves are not independent of each other, so it is the unit of all statistics.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Sample {
    pub capture_id: String,
    pub kernel_name: Option<String>,
    pub span_cycles: Option<f64>,
    pub waves: Option<f64>,
    /// The mean number of traced waves on a SIMD at a time.
    pub waves_at_once: Option<f64>,
    pub lifetime_per_wave: Option<f64>,
    pub min_lifetime_cycles: Option<f64>,
    pub max_lifetime_cycles: Option<f64>,

    // These describe the main loop, and are `None` without one.
    pub share_percent: Option<f64>,
    pub iterations_per_wave: Option<f64>,
    pub cycles_per_iteration: Option<f64>,
    pub min_wave_cycles_per_iteration: Option<f64>,
    pub max_wave_cycles_per_iteration: Option<f64>,
    pub matrix_instructions_per_iteration: Option<f64>,
    pub matrix_cycles_per_iteration: Option<f64>,
}

/// The samples of a scope's captures, by their id.
pub struct Samples {
    pub by_id: HashMap<String, Sample>,
}

impl Samples {
    /// `captures` has a group for each capture, and `loops` are the rows of [`loops::find`].
    pub fn read(captures: &Scope, loops: LazyFrame) -> Result<Self> {
        let of_loop = loops::main_loops(captures, loops)?.lazy().select([
            col("capture_id"),
            col("share_percent"),
            col("iterations_per_wave"),
            col("cycles_per_iteration"),
            col("min_wave_cycles_per_iteration"),
            col("max_wave_cycles_per_iteration"),
            ratio("matrix_instructions", "iterations").alias("matrix_instructions_per_iteration"),
            ratio("matrix_cycles", "iterations").alias("matrix_cycles_per_iteration"),
        ]);
        let of_waves = captures.wave_totals()?.select([
            col("capture_id"),
            col("waves"),
            col("min_lifetime_cycles"),
            col("max_lifetime_cycles"),
            ratio("lifetime_cycles", "simd_span_cycles").alias("waves_at_once"),
            ratio("lifetime_cycles", "waves").alias("lifetime_per_wave"),
        ]);
        let rows = captures
            .table(Table::Captures)?
            .select_named(&["capture_id", "kernel_name", "span_cycles"])
            .left_join_using(of_waves, &["capture_id"])
            .left_join_using(of_loop, &["capture_id"]);
        let samples: Vec<Sample> = records(&collect(rows)?)?;
        let with_id = |sample: Sample| (sample.capture_id.clone(), sample);
        Ok(Self {
            by_id: samples.into_iter().map(with_id).collect(),
        })
    }
}

impl Sample {
    /// The cycles that a wave spends outside the main loop.
    pub fn cycles_outside_loop(&self) -> Option<f64> {
        Some(self.lifetime_per_wave? * (1.0 - self.share_percent? / 100.0))
    }
}
