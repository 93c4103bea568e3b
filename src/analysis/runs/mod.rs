//! The summaries of whole runs: what the host asked for, and what the GPU did meanwhile.

mod api_calls;
mod copies;
pub(super) mod durations;
mod events;
pub(super) mod overview;
mod ranges;
mod samples;
mod timeline;

use polars::prelude::*;

use super::shared::frames::{FrameSteps, col_list};
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::schema::Table;

pub const SUMMARIES: &[Summary] = &[
    timeline::TIMELINE,
    api_calls::API_CALLS,
    copies::COPIES,
    ranges::RANGES,
    samples::SAMPLES,
];

/// A frame with a column for each of these fields of `rows`.
macro_rules! frame_of {
    ($rows:expr, [$($field:ident),+ $(,)?]) => {
        polars::df!($(
            stringify!($field) => Vec::from_iter($rows.iter().map(|row| row.$field.to_owned())),
        )+)
        .map_err($crate::catalog::engine::failed)
    };
}
use frame_of;

/// Adds `kernel_name` to rows that have `capture_id` and `dispatch_id`. They stream through.
pub(super) fn with_kernel_of_dispatch(scope: &Scope, rows: LazyFrame) -> Result<LazyFrame> {
    let dispatch = ["capture_id", "dispatch_id"];
    let kernels = scope
        .table(Table::Dispatches)?
        .filter(col("dispatch_id").is_not_null())
        .aggregate(&dispatch, [col("kernel_name").min()]);
    let args = JoinArgs {
        build_side: Some(JoinBuildSide::ForceRight),
        ..JoinArgs::new(JoinType::Left)
    };
    Ok(rows.join(kernels, col_list(&dispatch), col_list(&dispatch), args))
}

/// A column of text for a terminal, cut to `width` characters to leave room for those after it.
fn shortened(name: &str, width: u32) -> Expr {
    when(col(name).str().len_chars().gt(lit(width)))
        .then(col(name).str().head(lit(width - 1)) + lit("…"))
        .otherwise(col(name))
}
