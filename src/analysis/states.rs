//! `states`: how the traced waves' time divides between idle, exec, wait and stall.

use super::answer::Answer;
use super::column::{SummaryColumns, columns, names};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::col_list;
use super::shared::groups::group_columns;
use super::shared::scope::{Scope, TRACE_REMEDY};
use super::shared::wave_totals::{STATE_CYCLES, STATE_SHARES, shown_state_shares, state_shares};
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const STATES: Summary = Summary {
    name: "states",
    question: "Shares of the wave states idle, exec, wait and stall",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), TOTALS, STATE_CYCLES, STATE_SHARES].concat(),
    run,
};

const TOTALS: SummaryColumns = columns! {
    /// Waves traced in detail.
    waves: Int64,
    /// End minus begin, summed over those waves.
    lifetime_cycles: Int64,
};

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_traces(catalog, options, &[Table::Waves], TRACE_REMEDY)?;
    let totals = scope.group_totals(&[names(TOTALS), names(STATE_CYCLES)].concat())?;
    let ranked = scope.ranked(totals.with_columns(state_shares()), &[])?;
    let shown = [col_list(&names(TOTALS)), shown_state_shares()].concat();
    scope.answer(ranked, Layout::RowPerGroup(shown))
}
