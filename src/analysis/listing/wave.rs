//! What one wave executed, in the order of time.

use polars::prelude::*;

use super::choice::{LoopChoice, Loops};
use super::{of_each_group, to_answer};
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns, names};
use crate::analysis::loops::Outline;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::costs::{self, INSTRUCTION, UNKNOWN};
use crate::analysis::shared::frames::{FrameSteps, col_list, integers, only_if, over};
use crate::analysis::shared::scope::Scope;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::schema::Table;
use crate::{Error, Result};

pub const EXECUTION: SummaryColumns = columns! {
    /// The wave.
    wave_id: Int32,
    /// The instruction's position in the wave, from 0.
    seq: Int64,
    /// The hardware's kind of instruction, which is known without an address too.
    category: String,
    /// The wave's pass through the loop of `--loop`, or else the main loop, from 0. Null outside it.
    iteration: Int64,
    /// Its first attempt to issue, on its engine's clock.
    cycle: Int64,
    /// The same, counted from the first row.
    start_cycles: Int64,
    /// The gap before the instruction.
    idle_cycles: Int64,
    /// From the first attempt to issue until the issue.
    stall_cycles: Int64,
    /// Stall plus issue on gfx9; stall plus execution on RDNA.
    duration_cycles: Int64,
};

/// The rows are held in memory, so this limits a listing of several captures.
const MOST_ROWS_OF_SEVERAL: i64 = 250_000;

pub fn list(catalog: &Catalog, options: &SummaryOptions, wave_id: u32) -> Result<Answer> {
    let choice = LoopChoice::of(options)?;
    let counted_loop = choice.unwrap_or(LoopChoice::Main);
    let scope = Scope::of_instructions(catalog, options)?;
    check_wave(&scope, wave_id)?;
    let loops = Loops::read(&scope)?;

    let tables = [Table::Code, Table::Instructions];
    let rows = scope.ranked_in_batches(&tables, &["seq"], |batch| executions(batch, wave_id))?;
    let iterations = iterations(&scope, &rows, counted_loop, &loops)?;
    let passes = iterations.iter().flatten().max().map_or(0, |last| last + 1);
    let rows = rows.hstack(&[Column::new("iteration".into(), iterations)]);
    let mut rows = rows.map_err(failed)?.lazy();

    if choice.is_some() || options.iteration.is_some() {
        if counted_loop.check(&scope, &loops)? && passes == 0 {
            scope.note(format!("wave {wave_id} did not run that loop"));
        }
        rows = rows.filter(col("iteration").is_not_null());
    }
    if let Some(iteration) = options.iteration.map(i64::from) {
        if (1..=iteration).contains(&passes) {
            return Err(Error::Query(format!(
                "wave {wave_id} has no iteration {iteration}; its last is {}",
                passes - 1
            )));
        }
        rows = rows.filter(col("iteration").eq(lit(iteration)));
    }
    let start = col("cycle") - over(col("cycle").min(), &["group"])?;
    let rows = scope.ranked(rows.with_column(start.alias("start_cycles")), &["seq"])?;
    to_answer(&scope, rows, shown(&scope)?)
}

fn shown(scope: &Scope) -> Result<Vec<Expr>> {
    let is_one_pass = lit(scope.options.iteration.is_some());
    let mut figures = vec![only_if(is_one_pass.not(), col("iteration")).alias("iteration")];
    figures.extend(col_list(&[
        "start_cycles",
        "idle_cycles",
        "stall_cycles",
        "duration_cycles",
    ]));
    figures.push(only_if(col("code_id").is_null(), col("category")).alias("category"));
    costs::shown_instructions(scope, figures)
}

/// The wave's rows of `instructions`, with `group` and [`INSTRUCTION`].
fn executions(scope: &Scope, wave_id: u32) -> Result<LazyFrame> {
    let code = costs::described(scope, scope.table(Table::Code)?)?;
    let code = code.select_named(&[vec!["capture_id"], names(INSTRUCTION)].concat());
    let executed = scope.table(Table::Instructions)?;
    let executed = executed.filter(col("wave_id").eq(lit(i64::from(wave_id))));
    let or_unknown = |name| {
        let is_unknown = col("code_id").is_null();
        when(is_unknown)
            .then(lit(UNKNOWN))
            .otherwise(col(name))
            .alias(name)
    };
    Ok(scope
        .with_group(executed)
        .left_join_using(code, &["capture_id", "code_id"])
        .with_columns(["text", "class"].map(or_unknown)))
}

/// Fails if captures have waves but none has this one, or if it is too long to list for all of them.
fn check_wave(scope: &Scope, wave_id: u32) -> Result<()> {
    let is_chosen = col("wave_id").eq(lit(i64::from(wave_id)));
    let figures = collect(
        scope.table(Table::Waves)?.select([
            col("wave_id").max(),
            only_if(is_chosen, col("instruction_count"))
                .sum()
                .alias("rows"),
        ]),
    )?;
    let last = integers(&figures, "wave_id")?.max();
    if let Some(last) = last.filter(|&last| last < wave_id.into()) {
        return Err(Error::Query(format!(
            "there is no wave {wave_id}; the last is {last}, and the summary `waves` lists them"
        )));
    }
    let captures = scope.groups.len();
    if captures > 1 && integers(&figures, "rows")?.max() > Some(MOST_ROWS_OF_SEVERAL) {
        return Err(Error::Query(format!(
            "wave {wave_id} of these {captures} captures ran over {MOST_ROWS_OF_SEVERAL} \
            instructions; choose one capture with --capture"
        )));
    }
    Ok(())
}

/// The column `iteration`.
fn iterations(
    scope: &Scope,
    rows: &DataFrame,
    choice: LoopChoice,
    loops: &Loops,
) -> Result<Vec<Option<i64>>> {
    let groups = Vec::from_iter(integers(rows, "group")?.into_no_null_iter());
    let code_ids = Vec::from_iter(integers(rows, "code_id")?.iter());
    let mut iterations = vec![None; rows.height()];
    for (group, own) in of_each_group(&groups) {
        if let Some(found) = choice.among(loops.of(&scope.groups[group])) {
            number_passes(found, &code_ids[own.clone()], &mut iterations[own]);
        }
    }
    Ok(iterations)
}

/// A pass runs from the head to the last instruction of the loop before the next head. So it holds
/// the functions that it calls, but not what an outer loop does between two visits.
fn number_passes(found: &Outline, code_ids: &[Option<i64>], iterations: &mut [Option<i64>]) {
    let (mut iteration, mut unnumbered) = (None, 0);
    for (row, &code_id) in code_ids.iter().enumerate() {
        if code_id == Some(found.head_code_id) {
            iteration = Some(iteration.map_or(0, |last| last + 1));
            unnumbered = row;
        }
        if code_id.is_some_and(|id| found.holds(id)) {
            iterations[unnumbered..=row].fill(iteration);
            unnumbered = row + 1;
        }
    }
}
