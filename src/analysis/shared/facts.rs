//! What was traced: the facts that `overview`, `quality` and `compare` start from.

use polars::prelude::*;
use serde::Deserialize;

use super::frames::{FrameSteps, only_if, sums};
use super::residency;
use super::scope::Scope;
use super::wave_totals::STATE_CYCLES;
use super::words::counted;
use crate::Result;
use crate::analysis::column::{SummaryColumns, columns, names};
use crate::schema::Table;

/// Taken from `captures`, if all captures of the group agree.
pub(in crate::analysis) const ORIGIN: SummaryColumns = columns! {
    /// The kind of files that were read, as in the table `captures`.
    source: String,
    /// `complete`, `partial` or `empty`.
    status: String,
    /// The kernel that most traced instructions belong to.
    kernel_name: String,
    /// The GPU, such as `gfx942`.
    gfx_target: String,
    /// The GPU's generation, such as 9.
    gfx_ip: Int32,
    /// The tool that wrote the files, and the decoder's timing style.
    producer: String,
};

pub(in crate::analysis) const EXTENT: SummaryColumns = columns! {
    /// Waves traced in detail.
    waves: Int64,
    /// First to last wave event within one shader engine, for the longest engine.
    span_cycles: Int64,
    /// First to last wave event over all traced engines.
    span_ns: Float64,
    /// The shader clock.
    shader_hz: Float64,
    /// Whether the GPU's tick rate was not recorded, so that 100 MHz is assumed.
    clock_assumed: Bool,
    /// Waves seen to start on any compute unit.
    waves_started: Int64,
    /// Compute units on which a wave was seen.
    cus: Int64,
    /// Compute units traced in detail.
    traced_cus: Int64,
    /// Instructions executed by the traced waves.
    instructions: Int64,
    /// Those of them that have an address.
    stitched_instructions: Int64,
    /// End minus begin, summed over the traced waves.
    lifetime_cycles: Int64,
};

/// A row for each group, with [`ORIGIN`], [`EXTENT`] and [`STATE_CYCLES`]. Spans and clock rates
/// are the means of its captures.
pub fn facts(scope: &Scope) -> Result<LazyFrame> {
    let timebases = scope.table(Table::Timebases)?;
    let assumed = timebases.aggregate(&["capture_id"], [col("assumed").any(true)]);
    let captures = scope
        .table(Table::Captures)?
        .left_join_using(assumed, &["capture_id"]);

    let if_agreed =
        |name| only_if(col(name).min().eq(col(name).max()), col(name).min()).alias(name);
    let mut figures: Vec<_> = names(ORIGIN).into_iter().map(if_agreed).collect();
    figures.extend([
        col("wave_count").sum().alias("waves"),
        residency::mean_span_cycles(),
        col("span_ns").mean(),
        col("shader_hz").mean(),
        col("assumed").max().alias("clock_assumed"),
    ]);

    let seen = residency::waves_seen(scope)?;
    let mut traced = vec![
        "traced_cus",
        "instructions",
        "stitched_instructions",
        "lifetime_cycles",
    ];
    traced.extend(names(STATE_CYCLES));
    Ok(scope
        .per_group(captures, figures)
        .left_join_using(seen, &["group"])
        .left_join_using(scope.group_totals(&traced)?, &["group"]))
}

/// For each group, the `duration_cycles`, `stall_cycles` and `idle_cycles` of all its classes.
pub fn instruction_cycles(classes: &DataFrame) -> LazyFrame {
    let totals = sums(&["duration_cycles", "stall_cycles", "idle_cycles"]);
    classes.clone().lazy().aggregate(&["group"], totals)
}

/// How much of what ran was traced in detail. It is read from a row of [`facts`].
#[derive(Deserialize)]
pub struct Coverage {
    waves: Option<i64>,
    waves_started: Option<i64>,
    traced_cus: Option<i64>,
    cus: Option<i64>,
}

/// Such as `32 of 248 waves, 1 of 9 CUs`.
impl std::fmt::Display for Coverage {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let part = |traced: Option<i64>, seen: Option<i64>, noun| {
            let traced = traced.unwrap_or(0);
            match seen.filter(|&seen| seen >= traced) {
                Some(seen) => format!("{traced} of {}", counted(seen, noun)),
                None => counted(traced, noun),
            }
        };
        let waves = part(self.waves, self.waves_started, "wave");
        write!(out, "{waves}, {}", part(self.traced_cus, self.cus, "CU"))
    }
}
