//! Totals of the waves that were traced in detail, and their shares of the wave states.

use polars::prelude::*;

use super::frames::{FrameSteps, count, percent, union_by_name};
use crate::Result;
use crate::analysis::column::{SummaryColumns, columns, names};
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

pub(in crate::analysis) const STATE_CYCLES: SummaryColumns = columns! {
    /// Cycles in the state idle.
    state_idle_cycles: Int64,
    /// Cycles in the state exec.
    state_exec_cycles: Int64,
    /// Cycles in the state wait.
    state_wait_cycles: Int64,
    /// Cycles in the state stall.
    state_stall_cycles: Int64,
};

pub(in crate::analysis) const STATE_SHARES: SummaryColumns = columns! {
    /// The state idle, as a share of the sum of the four states.
    state_idle_percent: Float64,
    /// The same for the state exec.
    state_exec_percent: Float64,
    /// The same for the state wait.
    state_wait_percent: Float64,
    /// The same for the state stall.
    state_stall_percent: Float64,
};

/// For each capture that has rows in `waves`: their number, `simds`, `traced_cus`, `instructions`,
/// `stitched_instructions`, `lifetime_cycles`, `min_lifetime_cycles`, `max_lifetime_cycles`,
/// `simd_span_cycles` and [`STATE_CYCLES`].
pub fn wave_totals(catalog: &Catalog) -> Result<LazyFrame> {
    let traced = catalog.only(|capture| capture.has_rows(Table::Waves))?;
    let stored = traced
        .only(StoredCapture::has_stored_totals)?
        .table(Table::TraceTotals)?;
    let stored = stored.drop(cols(["waves_started", "cus"]));
    let unsummed = traced.only(|capture| !capture.has_stored_totals())?;
    // Even without rows, the steps below take milliseconds.
    if unsummed.captures()?.is_empty() {
        return Ok(stored);
    }
    let waves = unsummed.table(Table::Waves)?;
    let lifetime = || col("end_cycle") - col("begin_cycle");
    let extremes = [
        lifetime().min().alias("min_lifetime_cycles"),
        lifetime().max().alias("max_lifetime_cycles"),
    ];
    let extremes = waves.clone().aggregate(&["capture_id"], extremes);
    union_by_name(vec![
        stored,
        summed(waves).left_join_using(extremes, &["capture_id"]),
    ])
}

fn summed(waves: LazyFrame) -> LazyFrame {
    let mut figures = vec![
        count().alias("waves"),
        col("instruction_count").sum().alias("instructions"),
        col("stitched_count").sum().alias("stitched_instructions"),
        (col("end_cycle") - col("begin_cycle"))
            .sum()
            .alias("lifetime_cycles"),
        (col("end_cycle").max() - col("begin_cycle").min()).alias("simd_span_cycles"),
    ];
    figures.extend(
        names(STATE_CYCLES)
            .into_iter()
            .map(|state| col(state).sum()),
    );
    let simds = waves.aggregate(&["capture_id", "se", "cu", "simd"], figures);
    let cus = roll_up(simds, &["capture_id", "se", "cu"], "simds");
    roll_up(cus, &["capture_id"], "traced_cus")
}

/// Sums every figure by `keys`, and counts the rows in the column `count_name`.
fn roll_up(rows: LazyFrame, keys: &[&str], count_name: &str) -> LazyFrame {
    // Positions are Int32, and figures Int64.
    let figures = dtype_col(&DataType::Int64).as_selector().as_expr();
    rows.with_column(lit(1).cast(DataType::Int64).alias(count_name))
        .aggregate(keys, [figures.sum()])
}

/// The columns [`STATE_SHARES`]. The states' sum can exceed the lifetime by a few cycles.
pub fn state_shares() -> Vec<Expr> {
    let states = names(STATE_CYCLES);
    let whole = states.iter().fold(lit(0), |sum, &state| sum + col(state));
    let share = |(state, name)| percent(state, whole.clone()).alias(name);
    states
        .into_iter()
        .zip(names(STATE_SHARES))
        .map(share)
        .collect()
}

/// [`STATE_SHARES`] under their short names, for a terminal.
pub fn shown_state_shares() -> Vec<Expr> {
    let short = |name: &str| col(name).alias(name.trim_start_matches("state_"));
    names(STATE_SHARES).into_iter().map(short).collect()
}
