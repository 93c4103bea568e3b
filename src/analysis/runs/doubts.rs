//! The diagnostics of a conversion that cast doubt on a summary's figures.

use std::collections::HashSet;

use polars::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::analysis::shared::frames::FrameSteps;
use crate::analysis::shared::scope::Scope;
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
