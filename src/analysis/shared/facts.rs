//! What was traced: the facts that `overview`, `quality` and `compare` start from.

use polars::prelude::*;

use super::scope::{STATE_CYCLES, Scope};
use super::screen::counted;
use crate::Result;
use crate::analysis::occupancy;
use crate::catalog::frames::{Joins, Row, cols, only_if, sums};
use crate::schema::Table;

pub const NO_CLOCK: &str = "no time, for lack of clock samples (realtime.json)";

/// A row for each group. What its captures disagree on is null, and spans and clock rates are their means.
pub fn facts(scope: &Scope) -> Result<LazyFrame> {
    let assumed = scope
        .table(Table::Timebases)?
        .group_by([col("capture_id")])
        .agg([col("assumed").any(true)]);
    let shared = [
        "source",
        "status",
        "kernel_name",
        "gfx_target",
        "gfx_ip",
        "producer",
    ];
    let shared = shared
        .map(|name| only_if(col(name).min().eq(col(name).max()), col(name).min()).alias(name));
    let figures = [
        col("wave_count").sum().alias("waves"),
        occupancy::mean_span_cycles(),
        col("span_ns").mean(),
        col("shader_hz").mean(),
        col("assumed").max().alias("clock_assumed"),
    ];
    let captures = scope.grouped(scope.table(Table::Captures)?.with(assumed, &["capture_id"]));
    let totals = [
        &[
            "traced_cus",
            "instructions",
            "stitched_instructions",
            "lifetime_cycles",
        ][..],
        &STATE_CYCLES,
    ];
    Ok((captures
        .group_by([col("group")])
        .agg([&shared[..], &figures].concat()))
    .with(
        occupancy::totals(scope)?.select(cols(&["group", "waves_started", "cus"])),
        &["group"],
    )
    .with(scope.totals(&totals.concat())?, &["group"]))
}

/// For each group, the cycles of all its instructions: `duration_cycles`, `stall_cycles` and `idle_cycles`.
pub fn instruction_cycles(classes: &DataFrame) -> LazyFrame {
    classes.clone().lazy().group_by([col("group")]).agg(sums(&[
        "duration_cycles",
        "stall_cycles",
        "idle_cycles",
    ]))
}

/// Such as `32 of 248 waves, 1 of 9 CUs`: traced in detail, out of those seen at all.
pub fn coverage(facts: Row) -> String {
    let part = |traced, seen, noun| {
        let traced = facts.integer(traced).unwrap_or(0);
        match facts.integer(seen).filter(|&seen| seen >= traced) {
            Some(seen) => format!("{traced} of {}", counted(seen, noun)),
            None => counted(traced, noun),
        }
    };
    format!(
        "{}, {}",
        part("waves", "waves_started", "wave"),
        part("traced_cus", "cus", "CU")
    )
}
