//! `samples`: where PC samples found the waves, and why they did not issue there.

use polars::prelude::*;

use super::doubts::{MIXED_RUNS, note_doubts};
use super::launched_kernels::kernel_of_dispatch;
use super::shortened;
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns, names};
use crate::analysis::layout::Layout;
use crate::analysis::options::{Level, SummaryOptions};
use crate::analysis::shared::costs::{source, with_kernel_name};
use crate::analysis::shared::frames::{
    FrameSteps, any_row, col_list, count, only_if, over, percent, union_by_name,
};
use crate::analysis::shared::groups::group_columns;
use crate::analysis::shared::scope::Scope;
use crate::analysis::summary::Summary;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

pub const SAMPLES: Summary = Summary {
    name: "samples",
    question: "PC samples and stall reasons by instruction, source line or kernel",
    operands: &[],
    flags: &[
        "--by",
        "--level instruction",
        "--level line",
        "--level kernel",
    ],
    columns: |options| {
        let place = place(options.level);
        [
            group_columns(options),
            KERNEL,
            &place.concat(),
            COUNTS,
            REASONS,
        ]
        .concat()
    },
    run,
};

const KERNEL: SummaryColumns = columns! {
    /// `host_trap` or `stochastic`. Null for a viewer folder, which does not say.
    method: String,
    /// The kernel. Null if its launch was not recorded.
    kernel_name: String,
};

const INSTRUCTION: SummaryColumns = columns! {
    /// The code object that holds the instruction. Null with `--by`, since ids are local to a run.
    code_object_id: Int64,
    /// Its address. CSV has none, so instructions with the same text and line are one row there.
    address: Int64,
    /// Its disassembly.
    text: String,
};

const LINE: SummaryColumns = columns! {
    /// `file:line`, without the file's folder.
    source: String,
    /// The source file.
    source_file: String,
    /// The line in that file.
    source_line: Int32,
};

const COUNTS: SummaryColumns = columns! {
    /// Samples that found a wave there.
    samples: Int64,
    /// Their share of all samples of that method.
    share_percent: Float64,
    /// Those in which the wave issued. Null where the samples do not say, as with `host_trap`.
    issued: Int64,
    /// Those in which it did not.
    stalled: Int64,
    /// The commonest stall reason of those.
    top_reason: String,
    /// Its share of the stalled samples.
    top_reason_percent: Float64,
};

/// Each is named after its value of `stall_reason`.
const REASONS: SummaryColumns = columns! {
    /// Stalled samples in which the wave waited for memory instructions.
    waitcnt: Int64,
    /// Those in which it waited for an earlier result.
    alu_dependency: Int64,
    /// Those in which it waited at a barrier.
    barrier_wait: Int64,
    /// Those in which another wave issued.
    arbiter_not_win: Int64,
    /// Those in which the execution unit did not accept the instruction.
    arbiter_win_ex_stall: Int64,
    /// Those in which it waited for the instruction cache.
    no_instruction_available: Int64,
    /// Those in which it was at an instruction such as `s_nop`.
    internal_instruction: Int64,
    /// Those in which it slept.
    sleep_wait: Int64,
    /// Those in which it waited for something else.
    other_wait: Int64,
};

const REMEDY: &str = "record them with `rocprofv3 --pc-sampling-beta-enabled --kernel-trace`, and a \
    method, unit and interval";

/// The columns that tell the rows of one kernel apart.
fn place(level: Option<Level>) -> &'static [SummaryColumns] {
    match level {
        Some(Level::Kernel) => &[],
        Some(Level::Line) => &[LINE],
        _ => &[INSTRUCTION, LINE],
    }
}

pub fn has_samples(capture: &StoredCapture) -> bool {
    capture.has_rows(Table::PcSamples) || capture.has_rows(Table::PcSampleTotals)
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let sampled = catalog.only(has_samples)?.captures()?.to_vec();
    let scope = Scope::of_captures(catalog, options, sampled)?;
    if let Some(note) = catalog.left_out(Table::PcSamples)? {
        scope.note(note);
    } else if scope.catalog.captures()?.is_empty() {
        let reason = catalog.why_empty(Table::PcSamples, REMEDY)?;
        reason.into_iter().for_each(|reason| scope.note(reason));
    }
    let rows = ranked(&scope, options.level)?;
    scope.answer(rows, Layout::TablePerGroup(shown(options.level)))
}

/// The rows of each group, the most sampled first.
pub fn ranked(scope: &Scope, level: Option<Level>) -> Result<DataFrame> {
    let mut keys = [
        names(KERNEL),
        place(level).iter().copied().flat_map(names).collect(),
    ]
    .concat();
    let order = [&["-samples"], &keys[..]].concat();
    keys.push("group");

    let tables = [Table::PcSamples, Table::PcSampleTotals, Table::Dispatches];
    let ranked = scope.ranked_in_batches(&tables, &order, |batch| places(batch, &keys))?;

    note_doubts(scope, &[MIXED_RUNS])?;
    if any_row(&ranked, col("method").eq(lit("host_trap")))? {
        scope.note("host-trap samples have no stall reason, and can be up to two instructions off");
    }
    if any_row(&ranked, col("kernel_name").is_null())? {
        scope.note("some samples name no kernel; `rocprofv3 --kernel-trace` records the launches");
    }
    Ok(ranked)
}

/// A row for each value of `keys`.
fn places(scope: &Scope, keys: &[&str]) -> Result<LazyFrame> {
    let mut outcomes = scope.with_group(outcomes(scope)?).with_column(source());
    if scope.is_pooled() {
        outcomes = outcomes.with_column(lit(NULL).cast(DataType::Int64).alias("code_object_id"));
    }
    let all_samples = over(col("samples").sum(), &["group", "method"])?;
    Ok(outcomes
        .aggregate(&[keys, &OUTCOME].concat(), [col("samples").sum()])
        .aggregate(keys, figures())
        .with_columns([
            percent("samples", all_samples).alias("share_percent"),
            percent("top_reason_samples", "stalled").alias("top_reason_percent"),
        ]))
}

const OUTCOME: [&str; 2] = ["issued", "stall_reason"];

/// The number of `samples` for each capture, instruction and [`OUTCOME`].
fn outcomes(scope: &Scope) -> Result<LazyFrame> {
    let instruction = [
        "capture_id",
        "kernel_name",
        "code_object_id",
        "address",
        "text",
        "source_file",
        "source_line",
    ];
    let keys = [&instruction[..], &OUTCOME].concat();
    let of_runs = scope
        .table(Table::PcSamples)?
        .with_column(kernel_of_dispatch(scope)?)
        .aggregate(
            &[&keys[..], &["method"]].concat(),
            [count().alias("samples")],
        );
    let of_viewer_folders = scope
        .table(Table::PcSampleTotals)?
        .left_join_using(scope.table(Table::Code)?, &["capture_id", "code_id"]);
    let of_viewer_folders = with_kernel_name(scope, of_viewer_folders)?
        .select_named(&[&keys[..], &["samples"]].concat());
    union_by_name(vec![of_runs, of_viewer_folders])
}

/// [`COUNTS`] and [`REASONS`], from a row for each [`OUTCOME`].
fn figures() -> Vec<Expr> {
    let is_stalled = || col("issued").not();
    let samples_where = |condition| {
        let is_recorded = col("issued").is_not_null().any(true);
        only_if(is_recorded, only_if(condition, col("samples")).sum())
    };
    let has_reason = || is_stalled().and(col("stall_reason").is_not_null());
    let of_reason = || only_if(has_reason(), col("samples"));
    let commonest_first = SortMultipleOptions::new()
        .with_order_descending_multi([true, false])
        .with_nulls_last(true);
    let reasons = only_if(has_reason(), col("stall_reason"))
        .sort_by([of_reason(), col("stall_reason")], commonest_first);

    let mut figures = vec![
        col("samples").sum(),
        samples_where(col("issued")).alias("issued"),
        samples_where(is_stalled()).alias("stalled"),
        reasons.first().alias("top_reason"),
        of_reason().max().alias("top_reason_samples"),
    ];
    for reason in names(REASONS) {
        let is_for_it = is_stalled().and(col("stall_reason").eq(lit(reason)));
        figures.push(samples_where(is_for_it).alias(reason));
    }
    figures
}

pub fn shown(level: Option<Level>) -> Vec<Expr> {
    const KERNEL_WIDTH: u32 = 12;
    let if_several = |name: &str, shown: Expr| only_if(col(name).min().neq(col(name).max()), shown);
    let figures = vec![
        if_several("method", col("method")).alias("method"),
        col("share_percent"),
        col("samples"),
        col("stalled"),
        col("top_reason").alias("mostly for"),
    ];
    let kernel =
        if_several("kernel_name", shortened(col("kernel_name"), KERNEL_WIDTH)).alias("kernel");
    let place = match level {
        Some(Level::Kernel) => col_list(&["kernel_name"]),
        Some(Level::Line) => col_list(&["source", "kernel_name"]),
        _ => vec![kernel, col("address"), col("source"), col("text")],
    };
    [figures, place].concat()
}
