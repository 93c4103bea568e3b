//! The summaries of whole runs: what the host asked for, and what the GPU did meanwhile.

mod api_calls;
mod copies;
pub(super) mod doubts;
pub(super) mod durations;
mod events;
pub(super) mod launched_kernels;
mod names;
pub(super) mod overview;
mod ranges;
mod samples;
mod timeline;

use polars::prelude::*;

use super::summary::Summary;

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

/// A column of text for a terminal, cut to `width` characters to leave room for those after it.
fn shortened(text: Expr, width: u32) -> Expr {
    when(text.clone().str().len_chars().gt(lit(width)))
        .then(text.clone().str().head(lit(width - 1)) + lit("…"))
        .otherwise(text)
}
