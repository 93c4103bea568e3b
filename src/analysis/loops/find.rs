//! The loops of each capture: the stored ones, or else those that its instructions show.

use polars::prelude::*;

use super::replay::replayed;
use crate::Result;
use crate::analysis::shared::costs::{source, with_kernel_name};
use crate::analysis::shared::frames::union_by_name;
use crate::analysis::shared::matrix::MatrixWork;
use crate::analysis::shared::scope::Scope;
use crate::catalog::StoredCapture;
use crate::catalog::engine::collect;
use crate::schema::Table;

/// Captures without stored totals are replayed this many at a time, which bounds the memory.
const REPLAYED_AT_ONCE: usize = 64;

/// Whether the conversion kept what it takes to find a capture's loops.
pub fn can_be_found(capture: &StoredCapture) -> bool {
    capture.has_stored_totals() || capture.row_count(Table::Instructions).is_some()
}

/// The rows of `loop_totals`, with `kernel_name`, `source` and the loop's matrix work.
pub fn find(scope: &Scope, matrix: &MatrixWork) -> Result<LazyFrame> {
    let traces = scope.catalog.only(StoredCapture::has_waves_and_code)?;
    let mut parts = vec![
        traces
            .only(StoredCapture::has_stored_totals)?
            .table(Table::LoopTotals)?,
    ];
    let others =
        traces.only(|one| !one.has_stored_totals() && one.has_rows(Table::Instructions))?;
    for captures in others.captures()?.chunks(REPLAYED_AT_ONCE) {
        parts.push(replayed(scope, &others.of(captures.to_vec()))?.lazy());
    }
    let loops = matrix.add_to_loops(&collect(union_by_name(parts)?)?)?;
    let loops = with_kernel_name(scope, loops.lazy())?;
    Ok(collect(loops.with_column(source()))?.lazy())
}
