//! How often, and for how long: the figures that kernels, calls and copies have in common.

use polars::prelude::*;

use crate::Result;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::shared::frames::{FrameSteps, count, count_where, integers, only_if, ratio};
use crate::analysis::shared::scope::Scope;
use crate::catalog::timeline::has_times;
use crate::schema::Table;

pub(in crate::analysis) const DURATIONS: SummaryColumns = columns! {
    /// The sum of `end_ns - begin_ns`, over those that have times. One that begins at 0, or ends
    /// before it begins, has none. Null if none has.
    total_ns: Int64,
    /// The mean of those.
    mean_ns: Float64,
    /// The shortest.
    min_ns: Int64,
    /// The longest.
    max_ns: Int64,
};

/// A row's `end_ns - begin_ns`, or null if it has no usable times.
pub fn duration_ns() -> Expr {
    only_if(has_times(), col("end_ns") - col("begin_ns"))
}

/// A row for each `group` and value of `keys` in `table`: [`DURATIONS`], its rows as `calls`, of
/// them the `timed`, `untimed` and `mistimed`, and the sum of each of `terms` under its name.
pub fn durations(
    scope: &Scope,
    table: Table,
    keys: &[&str],
    terms: &[(&str, Expr)],
) -> Result<LazyFrame> {
    let is_untimed = || col("begin_ns").is_null().or(col("end_ns").is_null());
    let mut totals = vec![
        ("calls", count()),
        ("timed", count_where(has_times())),
        ("untimed", count_where(is_untimed())),
        ("total_ns", duration_ns().sum()),
    ];
    totals.extend(terms.iter().map(|(name, term)| (*name, term.clone().sum())));

    let mut of_capture = vec![
        duration_ns().min().alias("min_ns"),
        duration_ns().max().alias("max_ns"),
    ];
    let mut of_group = vec![col("min_ns").min(), col("max_ns").max()];
    for (name, total) in totals {
        of_capture.push(total.alias(name));
        of_group.push(col(name).sum());
    }
    let captures = scope
        .table(table)?
        .aggregate(&[&["capture_id"], keys].concat(), of_capture);
    Ok(scope
        .with_group(captures)
        .aggregate(&[&["group"], keys].concat(), of_group)
        .with_columns([
            // What has no timestamps took an unknown time, not none.
            only_if(col("timed").gt(lit(0)), col("total_ns")).alias("total_ns"),
            ratio("total_ns", "timed").alias("mean_ns"),
            (col("calls") - col("timed") - col("untimed")).alias("mistimed"),
        ]))
}

/// Says how many `things` in the rows of [`durations`] have no duration, and what became of them.
pub fn note_bad_times(scope: &Scope, rows: &DataFrame, things: &str, fate: &str) -> Result<()> {
    if let Some(untimed @ 1..) = integers(rows, "untimed")?.sum() {
        scope.note(format!(
            "{untimed} of the {things} had no timestamps; such {things} {fate}"
        ));
    }
    if let Some(mistimed @ 1..) = integers(rows, "mistimed")?.sum() {
        scope.note(format!(
            "{mistimed} of the {things} began at 0 or ended before they began; such {things} {fate}"
        ));
    }
    Ok(())
}
