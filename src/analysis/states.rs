//! `states`: how the traced waves' time divides between idle, exec, wait and stall.

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::scope::{STATE_CYCLES, Scope, TRACE_REMEDY};
use super::shared::screen::View;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::named::percent;
use crate::catalog::Catalog;
use crate::catalog::frames::cols;
use crate::schema::Table;

pub const SHARES: [&str; 4] = [
    "state_idle_percent",
    "state_exec_percent",
    "state_wait_percent",
    "state_stall_percent",
];

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::new(catalog, options, &[Table::Waves], TRACE_REMEDY)?;
    let rows = scope
        .totals(&[&["waves", "lifetime_cycles"][..], &STATE_CYCLES].concat())?
        .with_columns(shares());
    scope.answer(
        scope.ranked(rows, &[])?,
        View::Rows([cols(&["waves", "lifetime_cycles"]), shown()].concat()),
    )
}

/// The columns [`SHARES`]. They divide by the sum of the four states, which can exceed lifetime by a few cycles.
pub fn shares() -> Vec<Expr> {
    let whole = STATE_CYCLES
        .into_iter()
        .fold(lit(0), |sum, state| sum + col(state));
    STATE_CYCLES
        .into_iter()
        .zip(SHARES)
        .map(|(state, share)| percent(col(state), whole.clone()).alias(share))
        .collect()
}

pub fn shown() -> Vec<Expr> {
    SHARES
        .map(|share| col(share).alias(share.trim_start_matches("state_")))
        .into()
}
