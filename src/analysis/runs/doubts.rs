//! What casts doubt on a run's figures: diagnostics of its conversion, and counter collection.

use std::collections::HashSet;

use polars::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::analysis::shared::frames::FrameSteps;
use crate::analysis::shared::scope::Scope;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::schema::Table;

/// The times come from several runs of the program.
pub const MERGED_PASSES: &str = "merged_passes";
/// The rows come from several processes, whose ids collide.
pub const MIXED_RUNS: &str = "mixed_runs";

/// Adds one message of each of `kinds` to the notes, and returns the ids of the captures with any.
pub fn note_doubts(scope: &Scope, kinds: &[&str]) -> Result<HashSet<String>> {
    #[derive(Deserialize)]
    struct Doubt<'a> {
        capture_id: &'a str,
        kind: &'a str,
        message: &'a str,
    }

    let is_kind = |kind: &&str| col("kind").eq(lit(*kind));
    let is_wanted = kinds.iter().map(is_kind).fold(lit(false), Expr::or);
    let rows = scope.table(Table::Diagnostics)?.filter(is_wanted);
    let rows = rows.aggregate(&["kind", "capture_id"], [col("message").min()]);
    let rows = collect(rows.order_by(&["kind", "message"]))?;
    let doubts: Vec<Doubt> = records(&rows)?;
    for of_kind in doubts.chunk_by(|a, b| a.kind == b.kind) {
        scope.note(of_kind[0].message);
    }
    Ok(doubts.iter().map(|one| one.capture_id.to_owned()).collect())
}

/// The captures whose launches were counted, for which the profiler runs them one at a time.
/// Values that were sampled over time, such as power, need no such thing.
pub fn with_counted_launches(scope: &Scope) -> Result<Catalog> {
    let is_total = col("dispatch_id")
        .is_not_null()
        .and(col("spm_ticks").is_null());
    let totals = scope.table(Table::DeviceCounters)?.filter(is_total);
    scope.captures_in(&collect(totals.aggregate(&["capture_id"], [len()]))?)
}
