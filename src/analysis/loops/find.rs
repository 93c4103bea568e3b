//! Finds the loops of each capture, from the order of its executed instructions.

use polars::prelude::*;

use super::graph::{self, Loop, Step};
use crate::Result;
use crate::analysis::shared::costs;
use crate::analysis::shared::frames::{FrameSteps, count, integers, only_if, union_by_name};
use crate::analysis::shared::matrix::MatrixWork;
use crate::analysis::shared::scope::Scope;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::schema::Table;

/// A row for each loop of each capture: `capture_id`, where the loop is, and its totals.
pub fn find(scope: &Scope, matrix: &MatrixWork) -> Result<LazyFrame> {
    let mut parts = Vec::new();
    for batch in scope.batches()? {
        let loops = loops_of_steps(&steps(&batch, matrix)?)?;
        parts.push(collect(described(scope, loops)?)?.lazy());
    }
    union_by_name(parts)
}

/// The executed instructions that have an address, with `next_code_id` and the `cycles` until that
/// one starts. Both are null at a wave's end. An unknown instruction's time goes to the one before.
pub fn with_successors(captures: &Catalog) -> Result<LazyFrame> {
    // A wave's rows are stored together and in order.
    let next = |name| col(name).shift(lit(-1));
    let is_same = |name| next(name).eq(col(name));
    let wave_goes_on = || is_same("wave_id").and(is_same("capture_id"));
    let known = captures
        .table(Table::Instructions)?
        .filter(col("code_id").is_not_null());
    Ok(known.with_columns([
        only_if(wave_goes_on(), next("code_id")).alias("next_code_id"),
        only_if(wave_goes_on(), next("cycle") - col("cycle")).alias("cycles"),
    ]))
}

/// `capture_id` and the fields of [`Step`], in the order that [`graph::loops`] needs.
fn steps(batch: &Catalog, matrix: &MatrixWork) -> Result<DataFrame> {
    const STEP: [&str; 3] = ["capture_id", "code_id", "next_code_id"];
    let mnemonic_matches = |pattern| col("mnemonic").str().contains(lit(pattern), true);
    let code = batch.table(Table::Code)?.select([
        col("capture_id"),
        col("code_id"),
        col("kernel_id"),
        mnemonic_matches("^s_(swap_?pc|call)").alias("is_call"),
        mnemonic_matches("^s_set_?pc").alias("is_indirect"),
    ]);
    let steps = with_successors(batch)?
        .aggregate(&STEP, [count().alias("count"), col("cycles").sum()])
        .left_join_using(code, &["capture_id", "code_id"])
        .left_join_using(matrix.instructions(), &["capture_id", "code_id"]);
    collect(steps.order_by(&STEP))
}

/// Reads whole columns, since a batch of many small captures has about a step for each instruction.
fn read_steps(frame: &DataFrame) -> Result<Vec<Step>> {
    let column = |name| integers(frame, name);
    let (code_id, next_code_id) = (column("code_id")?, column("next_code_id")?);
    let (count, cycles) = (column("count")?, column("cycles")?);
    let (kernel_id, nominal_cycles) = (column("kernel_id")?, column("nominal_cycles")?);
    let (is_call, is_indirect) = (column("is_call")?, column("is_indirect")?);
    let is_matrix = column("is_matrix")?;
    let step = |row| Step {
        code_id: code_id.get(row).unwrap_or_default(),
        next_code_id: next_code_id.get(row),
        count: count.get(row).unwrap_or_default(),
        cycles: cycles.get(row).unwrap_or_default(),
        kernel_id: kernel_id.get(row),
        is_call: is_call.get(row) == Some(1),
        is_indirect: is_indirect.get(row) == Some(1),
        is_matrix: is_matrix.get(row) == Some(1),
        nominal_cycles: nominal_cycles.get(row),
    };
    Ok((0..frame.height()).map(step).collect())
}

/// `capture_id` and the fields of [`Loop`].
fn loops_of_steps(frame: &DataFrame) -> Result<DataFrame> {
    let step_owners = frame
        .column("capture_id")
        .and_then(Column::str)
        .map_err(failed)?;
    let step_owners: Vec<_> = step_owners.iter().flatten().collect();
    let steps = read_steps(frame)?;

    let (mut capture_ids, mut loops, mut first) = (Vec::new(), Vec::new(), 0);
    for capture in step_owners.chunk_by(|a, b| a == b) {
        loops.extend(graph::loops(&steps[first..first + capture.len()]));
        capture_ids.resize(loops.len(), capture[0]);
        first += capture.len();
    }
    let ids = |id: fn(&Loop) -> i64| loops.iter().map(|one| id(one) as i32).collect::<Vec<_>>();
    let figures = |figure: fn(&Loop) -> i64| loops.iter().map(figure).collect::<Vec<_>>();
    df!(
        "capture_id" => capture_ids,
        "head_code_id" => ids(|found| found.head_code_id),
        "tail_code_id" => ids(|found| found.tail_code_id),
        "depth" => figures(|found| found.depth),
        "back_edges" => figures(|found| found.back_edges),
        "iterations" => figures(|found| found.iterations),
        "loop_cycles" => figures(|found| found.cycles),
        "self_cycles" => figures(|found| found.self_cycles),
        "matrix_instructions" => figures(|found| found.matrix_instructions),
        "matrix_cycles" => loops.iter().map(|found| found.matrix_cycles).collect::<Vec<_>>(),
    )
    .map_err(failed)
}

/// Adds `kernel_name`, `head_address`, `tail_address`, `source`, and the `waves` that ran the loop.
fn described(scope: &Scope, loops: DataFrame) -> Result<LazyFrame> {
    const HEAD: [&str; 2] = ["capture_id", "head_code_id"];
    const TAIL: [&str; 2] = ["capture_id", "tail_code_id"];
    let captures = scope.captures_in(&loops)?;
    let loops = loops.lazy();
    let code = costs::described(scope, captures.table(Table::Code)?)?;
    let heads = code.clone().select([
        col("capture_id"),
        col("code_id").alias("head_code_id"),
        col("address").alias("head_address"),
        col("kernel_name"),
    ]);
    // The closing branch carries the line of the loop statement.
    let tails = code.select([
        col("capture_id"),
        col("code_id").alias("tail_code_id"),
        col("address").alias("tail_address"),
        col("source"),
    ]);
    let waves = captures
        .table(Table::Instructions)?
        .select([
            col("capture_id"),
            col("code_id").alias("head_code_id"),
            col("wave_id"),
        ])
        .inner_join_using(loops.clone().select_named(&HEAD), &HEAD)
        .aggregate(
            &HEAD,
            [col("wave_id")
                .n_unique()
                .cast(DataType::Int64)
                .alias("waves")],
        );
    Ok(loops
        .left_join_using(heads, &HEAD)
        .left_join_using(tails, &TAIL)
        .left_join_using(waves, &HEAD))
}
