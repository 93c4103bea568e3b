//! `dispatches`: calls and time of each kernel.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::runs::durations::{DURATIONS, durations, note_bad_times};
use super::shared::frames::{col_list, over, percent};
use super::shared::groups::group_columns;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const DISPATCHES: Summary = Summary {
    name: "dispatches",
    question: "Calls and time of each kernel",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), KERNEL, DURATIONS, SHARE].concat(),
    run,
};

const KERNEL: SummaryColumns = columns! {
    /// The kernel.
    kernel_name: String,
    /// How often it was launched.
    calls: Int64,
};

const SHARE: SummaryColumns = columns! {
    /// The total, as a share of the summed time of all kernels. Kernels can overlap, so this is
    /// not a share of wall time.
    share_percent: Float64,
};

const REMEDY: &str = "record them with `rocprofv3 --kernel-trace`";

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_runs(catalog, options, Table::Dispatches, REMEDY)?;
    let layout = match options.by {
        None => Layout::TITLED_BY_CAPTURE,
        Some(_) => Layout::TablePerGroup(shown()),
    };
    let answer = scope.answer(ranked(&scope)?, layout)?;
    Ok(answer.with_top_per(scope.group_key()))
}

/// The rows of each group, the costliest first.
pub fn ranked(scope: &Scope) -> Result<DataFrame> {
    let order = ["-total_ns", "kernel_name"];
    let ranked = scope.ranked_in_batches(&[Table::Dispatches], &order, |batch| {
        let share = percent("total_ns", over(col("total_ns").sum(), &["group"])?);
        let kernels = durations(batch, Table::Dispatches, &["kernel_name"], &[])?;
        Ok(kernels.with_column(share.alias("share_percent")))
    })?;
    note_bad_times(scope, &ranked, "dispatches", "count in `calls` only")?;
    Ok(ranked)
}

pub fn shown() -> Vec<Expr> {
    col_list(&[
        "total_ns",
        "share_percent",
        "calls",
        "mean_ns",
        "kernel_name",
    ])
}
