//! Makes one row of each launch, although both kernel tracing and counter collection record it.

use super::counted::{CountedLaunches, IdSet};
use super::text::non_empty;
use crate::Result;
use crate::import::output::Output;
use crate::model::{Diagnostic, Dispatch};

/// The name of a kernel whose symbol the run did not record, since `kernel_name` is never null.
pub const UNKNOWN_KERNEL: &str = "(unknown kernel)";

#[derive(Default)]
pub struct Launches {
    counted: CountedLaunches,
    traced: IdSet,
}

impl Launches {
    /// Takes a launch as counter collection recorded it.
    pub fn counted(&mut self, dispatch: Dispatch) -> Result<()> {
        match dispatch.dispatch_id {
            Some(id) if !self.traced.contains(id) => self.counted.insert(id, dispatch),
            _ => Ok(()),
        }
    }

    /// Takes a launch as kernel tracing recorded it.
    pub fn traced(&mut self, mut dispatch: Dispatch, out: &mut Output) -> Result<()> {
        if dispatch.dispatch_id.is_none() {
            dispatch.dispatch_id = self.counted_id_of(&dispatch)?;
        }
        let Some(id) = dispatch.dispatch_id else {
            return emit(dispatch, out);
        };
        if !self.traced.insert(id) {
            let message = "a dispatch id is repeated, as with --replay-mode kernel or in files \
                           that were joined. Each repeat is a row, and counts as a launch";
            out.report(Diagnostic::warning("repeated_dispatch", message));
        } else if let Some(counted) = self.counted.get(id)? {
            if counted.kernel_name != dispatch.kernel_name {
                let message = "the kernel trace and the counters name different kernels for one \
                               dispatch id. Unless the kernels were renamed, they come from \
                               different runs; give each run its own prefix or folder";
                out.report(Diagnostic::warning("mixed_runs", message));
            }
            dispatch.tid = dispatch.tid.or(counted.tid);
            dispatch.vgpr_count = dispatch.vgpr_count.or(counted.vgpr_count);
            dispatch.accum_vgpr_count = dispatch.accum_vgpr_count.or(counted.accum_vgpr_count);
            dispatch.sgpr_count = dispatch.sgpr_count.or(counted.sgpr_count);
        }
        emit(dispatch, out)
    }

    /// The oldest kernel traces have no dispatch id, but their counters do.
    fn counted_id_of(&mut self, traced: &Dispatch) -> Result<Option<i64>> {
        let Some(correlation_id) = traced.correlation_id else {
            return Ok(None);
        };
        let counted = self.counted.correlated(correlation_id)?;
        let same_kernel = counted.filter(|counted| counted.kernel_name == traced.kernel_name);
        let id = same_kernel.and_then(|counted| counted.dispatch_id);
        Ok(id.filter(|&id| !self.traced.contains(id)))
    }

    /// Sends the launches that only counter collection recorded.
    pub fn finish(mut self, out: &mut Output) -> Result<()> {
        self.counted
            .each(&self.traced, |_, dispatch| emit(dispatch, out))
    }
}

fn emit(mut row: Dispatch, out: &mut Output) -> Result<()> {
    let grid = [row.grid_size_x, row.grid_size_y, row.grid_size_z];
    let workgroup = [
        row.workgroup_size_x,
        row.workgroup_size_y,
        row.workgroup_size_z,
    ];
    row.grid_size = row.grid_size.or(product(grid));
    row.workgroup_size = row.workgroup_size.or(product(workgroup));
    check_times(&mut row, out);
    if &*row.kernel_name == UNKNOWN_KERNEL {
        let message =
            format!("the run records no name for a kernel, which is listed as {UNKNOWN_KERNEL}");
        out.report(Diagnostic::warning("unknown_kernel", message));
    }
    out.dispatch(row)
}

fn product([x, y, z]: [Option<i64>; 3]) -> Option<i64> {
    x?.checked_mul(y?)?.checked_mul(z?)
}

/// Clears the times that were not taken, and warns of those that give no duration.
fn check_times(row: &mut Dispatch, out: &mut Output) {
    for time in [&mut row.begin_ns, &mut row.end_ns] {
        if time.take_if(|time| *time < 0).is_some() {
            let message = "a time of a dispatch is negative or above 2^63, and is left out";
            out.report(Diagnostic::data_loss("bad_time", message));
        }
    }
    // The profiler writes 0 for a time that it did not take.
    row.end_ns = row.end_ns.filter(|&end| end != 0);
    match (row.begin_ns, row.end_ns) {
        (Some(0), None) => row.begin_ns = None,
        (Some(0), Some(_)) => {
            let message = "a dispatch begins at 0, so its start was not recorded; its times are \
                           kept, but give no duration";
            out.report(Diagnostic::warning("zero_begin", message));
        }
        (Some(begin), Some(end)) if end < begin => {
            let message = "a dispatch ends before it begins; its times are kept, but give no \
                           duration";
            out.report(Diagnostic::warning("negative_duration", message));
        }
        _ => {}
    }
}

/// A kernel's name, from that of its descriptor, which is what the profilers record.
pub fn kernel_name(descriptor: &str) -> &str {
    let name = descriptor
        .strip_suffix(" [clone .kd]")
        .unwrap_or(descriptor);
    name.strip_suffix(".kd").unwrap_or(name)
}

/// The columns that all launches of a kernel share. `symbol` is mangled, and `shown` is the name
/// that CSV would hold.
pub fn of_kernel(symbol: &str, shown: &str) -> Dispatch {
    let (symbol, shown) = (kernel_name(symbol), kernel_name(shown));
    let name = [shown, symbol].into_iter().find(|name| !name.is_empty());
    Dispatch {
        kernel_name: name.unwrap_or(UNKNOWN_KERNEL).into(),
        kernel_symbol: non_empty(symbol),
        ..Dispatch::default()
    }
}

/// Gives a launch the name of the range around it, as `--kernel-rename` asks. Its symbol stays.
pub fn rename(dispatch: &mut Dispatch, range: &str) {
    let name = kernel_name(range);
    // Without that option the profilers repeat the kernel's own name here.
    let is_own = name == &*dispatch.kernel_name || Some(name) == dispatch.kernel_symbol.as_deref();
    if !name.is_empty() && !is_own {
        dispatch.kernel_name = name.into();
    }
}
