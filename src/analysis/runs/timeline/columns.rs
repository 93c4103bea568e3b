//! The columns of `timeline`, and those of them that a terminal shows.

use polars::prelude::*;

use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::runs::shortened;
use crate::analysis::shared::frames::{col_list, only_if, percent};

pub(super) const GPU: SummaryColumns = columns! {
    /// The GPU, in the table `agents`.
    agent_id: Int32,
    /// Its name there, such as `gfx942`.
    gpu: String,
    /// Its kernel launches that have times.
    kernels: Int64,
    /// When the first began.
    begin_ns: Int64,
    /// From the first kernel's begin to the last one's end.
    span_ns: Int64,
    /// The time in which at least one kernel ran.
    busy_ns: Int64,
    /// The span minus that.
    idle_ns: Int64,
    /// Busy, as a share of the span.
    busy_percent: Float64,
    /// The sum of the kernels' times. It exceeds `busy_ns` where they overlap.
    kernel_ns: Int64,
    /// The gaps of which the idle time is made.
    gaps: Int64,
    /// The longest.
    longest_gap_ns: Int64,
    /// The idle time in which the host had not yet begun to launch the next kernel. Null if the
    /// launching calls were not traced.
    host_wait_ns: Int64,
    /// The time in which a copy to, from or within this GPU ran, also outside the span. Null if
    /// the run recorded no copy.
    copy_ns: Int64,
    /// The part of it in which no kernel ran, and which is thus not hidden.
    exposed_copy_ns: Int64,
    /// The median time from the begin of a kernel's launching call to its own. With `--by`, the
    /// median of the captures' medians.
    launch_delay_p50_ns: Float64,
    /// The longest such time.
    launch_delay_max_ns: Int64,
};

pub(super) const GAP: SummaryColumns = columns! {
    /// The GPU, in the table `agents`.
    agent_id: Int32,
    /// When the kernel before the gap ended.
    begin_ns: Int64,
    /// The same, counted from the begin of the GPU's first kernel.
    offset_ns: Int64,
    /// The time until the next kernel began.
    gap_ns: Int64,
    /// The part of it before the host began to launch that kernel.
    host_wait_ns: Int64,
    /// The part of it in which the GPU copied.
    copy_ns: Int64,
    /// The thread that launched the next kernel or, if that is not known, that of `function`.
    tid: Int64,
    /// The function of a runtime in which that thread spent most of the gap.
    function: String,
    /// The time that it spent there.
    function_ns: Int64,
    /// The innermost range or operator of that thread that covers half of the gap.
    range_name: String,
    /// The kernel before the gap.
    previous_kernel: String,
    /// The kernel after it.
    next_kernel: String,
};

/// The characters that a terminal gives to the name of a function, and to that of a range.
const NAME_WIDTH: u32 = 22;

/// The GPU's number, where rows differ in it.
fn gpu_if_several() -> Expr {
    let are_several = col("agent_id").min().neq(col("agent_id").max());
    only_if(are_several, col("agent_id")).alias("gpu")
}

pub fn shown_gpus() -> Vec<Expr> {
    let figures = [
        "span_ns",
        "busy_ns",
        "busy_percent",
        "host_wait_ns",
        "exposed_copy_ns",
    ];
    [vec![col("agent_id").alias("gpu")], col_list(&figures)].concat()
}

pub fn shown_gaps() -> Vec<Expr> {
    let copying = only_if(col("copy_ns").gt(lit(0)), percent("copy_ns", "gap_ns"));
    // A Python frame is named `folder/file.py(line): function`.
    let range = col("range_name")
        .str()
        .replace(lit(r"^.*/([^/]*\.py\()"), lit("$1"), false);
    vec![
        gpu_if_several(),
        col("gap_ns"),
        col("offset_ns").alias("at_ns"),
        copying.alias("copy_percent"),
        shortened(col("function"), NAME_WIDTH).alias("host's main call"),
        percent("function_ns", "gap_ns").alias("call_percent"),
        shortened(range, NAME_WIDTH).alias("in range"),
        col("next_kernel").alias("next kernel"),
    ]
}
