//! The time before a wave's first instruction. The tables count it as that instruction's idle time,
//! though the instruction has no part in it.

use polars::prelude::*;

use crate::Result;
use crate::analysis::shared::frames::{FrameSteps, any_row, over, percent, ratio, union_by_name};
use crate::analysis::shared::scope::Scope;
use crate::catalog::engine::collect;

/// From this percentage of lifetime on, the launch can put the first instruction high in a ranking.
const NOTABLE_PERCENT: f64 = 5.0;

/// Gives the launch a row of its own among `instructions`, which are those of `hotspots`. `groups`
/// has the main `kernel_name` and the `state_idle_cycles` of each group.
pub fn set_apart(instructions: LazyFrame, groups: &DataFrame) -> Result<LazyFrame> {
    let kernels = groups.clone().lazy();
    let kernels = kernels.select_named(&["group", "kernel_name", "state_idle_cycles"]);
    let is_entry = col("address").eq(over(col("address").min(), &["group", "kernel_name"])?);
    let (idle, state_idle) = (col("idle_cycles"), col("state_idle_cycles"));
    let least = when(idle.clone().lt(state_idle.clone()))
        .then(idle)
        .otherwise(state_idle);
    let launch = when(is_entry)
        .then(least)
        .otherwise(lit(0))
        .fill_null(lit(0));
    let instructions = instructions
        .left_join_using(kernels, &["group", "kernel_name"])
        .with_column(launch.alias("launch_cycles"));
    let instructions = collect(instructions)?.lazy();

    let launches = (instructions.clone().filter(col("launch_cycles").gt(lit(0)))).select([
        col("group"),
        col("kernel_name"),
        col("hits"),
        col("lifetime_cycles"),
        lit("launch").alias("class"),
        lit("(before the first instruction)").alias("text"),
        col("launch_cycles").alias("idle_cycles"),
        col("launch_cycles").alias("total_cycles"),
    ]);
    let without_launch =
        ["idle_cycles", "total_cycles"].map(|name| col(name) - col("launch_cycles"));
    let rows = union_by_name(vec![instructions.with_columns(without_launch), launches])?;
    Ok(rows.with_columns([
        percent("total_cycles", "lifetime_cycles").alias("share_percent"),
        ratio("total_cycles", "hits").alias("cycles_per_hit"),
    ]))
}

/// Says so if a ranking by cost charges much of the launch to an instruction.
pub fn note_launch_time(scope: &Scope) -> Result<()> {
    let share = percent("state_idle_cycles", "lifetime_cycles");
    if any_row(
        &collect(scope.wave_totals()?)?,
        share.gt_eq(lit(NOTABLE_PERCENT)),
    )? {
        scope.note(
            "the idle time of a kernel's first instruction is the launch of its waves, and no cost \
            of that instruction; `overview` sets it apart",
        );
    }
    Ok(())
}
