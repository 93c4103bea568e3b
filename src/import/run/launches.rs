//! Makes one row of each launch, although both kernel tracing and counter collection record it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::import::output::Output;
use crate::model::{Diagnostic, Dispatch};

/// The name of a kernel whose symbol the run did not record, since `kernel_name` is never null.
pub const UNKNOWN_KERNEL: &str = "(unknown kernel)";

#[derive(Default)]
pub struct Launches {
    /// Launches with counters that kernel tracing has not mentioned yet.
    counted: BTreeMap<i64, Dispatch>,
    /// The oldest kernel traces have no dispatch id.
    by_correlation: FxHashMap<i64, i64>,
    traced: FxHashSet<i64>,
}

impl Launches {
    pub fn counted(&mut self, dispatch_id: i64, dispatch: Dispatch) {
        if !self.traced.contains(&dispatch_id) {
            self.by_correlation.extend(
                dispatch
                    .correlation_id
                    .map(|correlation| (correlation, dispatch_id)),
            );
            self.counted.entry(dispatch_id).or_insert(dispatch);
        }
    }

    pub fn traced(&mut self, mut dispatch: Dispatch, out: &mut Output) -> Result<()> {
        dispatch.dispatch_id = dispatch.dispatch_id.or_else(|| {
            let id = self.by_correlation.get(&dispatch.correlation_id?)?;
            (self.counted.get(id)?.kernel_name == dispatch.kernel_name).then_some(*id)
        });
        self.traced.extend(dispatch.dispatch_id);
        if let Some(counted) = dispatch.dispatch_id.and_then(|id| self.counted.remove(&id)) {
            if counted.kernel_name != dispatch.kernel_name {
                out.report(Diagnostic::warning(
                    "mixed_runs",
                    "the kernel trace and the counters name different kernels for one dispatch id, so they come from \
                     different runs; give each run its own prefix or folder",
                ));
            }
            dispatch.tid = dispatch.tid.or(counted.tid);
            dispatch.vgpr_count = dispatch.vgpr_count.or(counted.vgpr_count);
            dispatch.accum_vgpr_count = dispatch.accum_vgpr_count.or(counted.accum_vgpr_count);
            dispatch.sgpr_count = dispatch.sgpr_count.or(counted.sgpr_count);
        }
        emit(dispatch, out)
    }

    pub fn finish(self, out: &mut Output) -> Result<()> {
        self.counted
            .into_values()
            .try_for_each(|dispatch| emit(dispatch, out))
    }
}

/// Completes the sizes, and checks the times.
pub fn emit(mut row: Dispatch, out: &mut Output) -> Result<()> {
    let product =
        |x: Option<i64>, y: Option<i64>, z: Option<i64>| x?.checked_mul(y?)?.checked_mul(z?);
    row.grid_size = row
        .grid_size
        .or(product(row.grid_size_x, row.grid_size_y, row.grid_size_z));
    row.workgroup_size = row.workgroup_size.or(product(
        row.workgroup_size_x,
        row.workgroup_size_y,
        row.workgroup_size_z,
    ));
    // The profiler writes 0 for a time that it did not take.
    row.begin_ns = row
        .begin_ns
        .filter(|&time| time != 0 || row.end_ns.is_some_and(|end| end != 0));
    row.end_ns = row.end_ns.filter(|&time| time != 0);
    if row
        .begin_ns
        .zip(row.end_ns)
        .is_some_and(|(begin, end)| end < begin)
    {
        out.report(Diagnostic::warning(
            "negative_duration",
            "a dispatch ends before it begins; its times are kept",
        ));
    }
    if &*row.kernel_name == UNKNOWN_KERNEL {
        let message = format!(
            "the run records no name for a launched kernel, which is listed as {UNKNOWN_KERNEL}"
        );
        out.report(Diagnostic::warning("unknown_kernel", message));
    }
    out.dispatch(row)
}

/// The columns that all launches of a kernel share. `symbol` is mangled, and `shown` is what CSV would hold.
pub fn of_kernel(symbol: &str, shown: &str) -> Dispatch {
    // Both name the kernel's descriptor, not the kernel.
    let symbol = symbol.trim_end_matches(".kd");
    let shown = shown
        .trim_end_matches(" [clone .kd]")
        .trim_end_matches(".kd");
    let name = [shown, symbol].into_iter().find(|name| !name.is_empty());
    Dispatch {
        kernel_name: name.unwrap_or(UNKNOWN_KERNEL).into(),
        kernel_symbol: text(symbol),
        ..Dispatch::default()
    }
}

/// Null for empty text.
pub fn text(text: &str) -> Option<Arc<str>> {
    (!text.is_empty()).then(|| text.into())
}
