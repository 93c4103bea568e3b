//! `api-calls`: calls and time of each function of HIP and the other runtimes.

use polars::prelude::*;

use super::durations::{DURATIONS, durations, note_bad_times};
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::Layout;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::frames::{col_list, over, percent};
use crate::analysis::shared::groups::group_columns;
use crate::analysis::shared::scope::Scope;
use crate::analysis::summary::Summary;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const API_CALLS: Summary = Summary {
    name: "api-calls",
    question: "Calls and time of each function of HIP and the other runtimes",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), FUNCTION, DURATIONS, SHARE].concat(),
    run,
};

const FUNCTION: SummaryColumns = columns! {
    /// The runtime, such as `hip`, `hsa` or `rccl`.
    domain: String,
    /// The function.
    function: String,
    /// How often it was called.
    calls: Int64,
};

const SHARE: SummaryColumns = columns! {
    /// The total, as a share of all calls of its runtime. One runtime calls another, so their
    /// times do not add up.
    share_percent: Float64,
};

const REMEDY: &str = "record them with `rocprofv3 --runtime-trace`";

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_runs(catalog, options, Table::ApiCalls, REMEDY)?;
    scope.answer(ranked(&scope)?, Layout::TablePerGroup(shown()))
}

/// The rows of each group, the costliest first.
pub fn ranked(scope: &Scope) -> Result<DataFrame> {
    let order = ["-total_ns", "domain", "function"];
    let ranked = scope.ranked_in_batches(&[Table::ApiCalls], &order, |batch| {
        let of_runtime = over(col("total_ns").sum(), &["group", "domain"])?;
        Ok(durations(batch, Table::ApiCalls, &["domain", "name"], &[])?
            .rename(["name"], ["function"], true)
            .with_column(percent("total_ns", of_runtime).alias("share_percent")))
    })?;
    note_bad_times(scope, &ranked, "calls", "count in `calls` only")?;
    Ok(ranked)
}

pub fn shown() -> Vec<Expr> {
    col_list(&[
        "total_ns",
        "share_percent",
        "calls",
        "mean_ns",
        "max_ns",
        "domain",
        "function",
    ])
}
