//! `copies`: bytes, time and bandwidth of the memory copies in each direction.

use polars::prelude::*;

use super::doubts::note_doubts;
use super::durations::{DURATIONS, duration_ns, durations, note_bad_times};
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::Layout;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::frames::{col_list, integers, only_if, ratio};
use crate::analysis::shared::groups::group_columns;
use crate::analysis::shared::scope::Scope;
use crate::analysis::summary::Summary;
use crate::catalog::Catalog;
use crate::catalog::timeline::has_times;
use crate::schema::Table;

pub const COPIES: Summary = Summary {
    name: "copies",
    question: "Bytes, time and bandwidth of the memory copies in each direction",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), DIRECTION, DURATIONS, BANDWIDTH].concat(),
    run,
};

const DIRECTION: SummaryColumns = columns! {
    /// Such as `host_to_device`.
    direction: String,
    /// How many copies went that way.
    copies: Int64,
    /// The sum of the sizes that were recorded. Null if none was.
    bytes: Int64,
};

const BANDWIDTH: SummaryColumns = columns! {
    /// Bytes over time, in 10^9 bytes a second, of the copies that have both.
    gb_per_second: Float64,
};

const REMEDY: &str = "record them with `rocprofv3 --memory-copy-trace`. A copy that the runtime \
    makes with a kernel is in `dispatches`";

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_runs(catalog, options, Table::MemoryCopies, REMEDY)?;
    scope.answer(ranked(&scope)?, Layout::TablePerGroup(shown()))
}

/// The rows of each group, the costliest first.
pub fn ranked(scope: &Scope) -> Result<DataFrame> {
    let terms = [
        ("bytes", col("bytes")),
        ("sizeless", col("bytes").is_null().cast(DataType::Int64)),
        ("timed_bytes", only_if(has_times(), col("bytes"))),
        (
            "sized_ns",
            only_if(col("bytes").is_not_null(), duration_ns()),
        ),
    ];
    let directions = durations(scope, Table::MemoryCopies, &["direction"], &terms)?.with_columns([
        col("calls").alias("copies"),
        only_if(col("sizeless").lt(col("calls")), col("bytes")).alias("bytes"),
        ratio("timed_bytes", "sized_ns").alias("gb_per_second"),
    ]);
    let ranked = scope.ranked(directions, &["-total_ns", "direction"])?;

    note_doubts(scope, &["doubtful_copy_size"])?;
    note_bad_times(scope, &ranked, "copies", "are left out of the times")?;
    if let Some(sizeless @ 1..) = integers(&ranked, "sizeless")?.sum() {
        scope.note(format!(
            "bytes and bandwidth leave out {sizeless} of the copies, recorded without a size. \
            CSV has no sizes; rocpd and JSON do"
        ));
    }
    Ok(ranked)
}

pub fn shown() -> Vec<Expr> {
    let mut shown = col_list(&[
        "direction",
        "copies",
        "bytes",
        "total_ns",
        "mean_ns",
        "max_ns",
    ]);
    shown.push(col("gb_per_second").alias("GB/s"));
    shown
}
