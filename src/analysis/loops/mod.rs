//! `loops`: the loops that ran, what an iteration cost, and how much of that was matrix work.

mod find;
mod replay;

use polars::prelude::*;

pub use self::find::{can_be_found, find};
use super::answer::Answer;
use super::column::{SummaryColumns, columns, names};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::{
    FrameSteps, first_of_each_group, null_id, only_if, percent, ratio, sums,
};
use super::shared::groups::group_columns;
use super::shared::matrix::MatrixWork;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;

pub const LOOPS: Summary = Summary {
    name: "loops",
    question: "Iterations, cycles per iteration and matrix efficiency of each loop",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), IDS, LOCATION, TOTALS, RATIOS].concat(),
    run,
};

const IDS: SummaryColumns = columns! {
    /// The loop's first instruction, in the table `code`. Null with `--by`.
    head_code_id: Int32,
    /// Its last instruction. Null with `--by`.
    tail_code_id: Int32,
};

const LOCATION: SummaryColumns = columns! {
    /// The kernel or function that holds it.
    kernel_name: String,
    /// The address of its first instruction.
    head_address: Int64,
    /// The address of its last instruction.
    tail_address: Int64,
    /// The number of loops around it.
    depth: Int64,
    /// The `file:line` of its last instruction.
    source: String,
};

const TOTALS: SummaryColumns = columns! {
    /// Traced waves that ran it.
    waves: Int64,
    /// Times that a wave jumped back to its head.
    back_edges: Int64,
    /// Times that its head was executed.
    iterations: Int64,
    /// From each instruction's start to the next one's, summed from head to tail.
    loop_cycles: Int64,
    /// Those of them outside inner loops.
    self_cycles: Int64,
    /// Matrix instructions executed in it.
    matrix_instructions: Int64,
    /// Their nominal cycles.
    matrix_cycles: Int64,
};

const RATIOS: SummaryColumns = columns! {
    /// Iterations / waves.
    iterations_per_wave: Float64,
    /// Loop cycles / iterations.
    cycles_per_iteration: Float64,
    /// Loop cycles, as a share of the traced waves' lifetime.
    share_percent: Float64,
    /// Matrix cycles, as a share of the loop cycles: the efficiency of one wave.
    matrix_wave_percent: Float64,
    /// The figure of `overview` for the whole capture, the same in each of its rows.
    matrix_simd_percent: Float64,
    /// The loop's own matrix cycles, as a share of the SIMD span: its part of that figure.
    own_matrix_simd_percent: Float64,
};

/// A kernel whose costliest loop takes less of its waves' lifetime has no main loop.
const MAIN_LOOP_PERCENT: f64 = 10.0;

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_loops(catalog, options)?;
    let matrix = MatrixWork::read(&scope)?;
    let loops = of_each_group(&scope, find(&scope, &matrix)?)?;
    let whole = matrix.use_of_simds(&scope)?.select_named(&[
        "group",
        "matrix_simd_percent",
        "simd_span_cycles",
    ]);
    let own_share = percent("matrix_cycles", "simd_span_cycles").alias("own_matrix_simd_percent");
    let loops = loops
        .left_join_using(whole, &["group"])
        .with_column(own_share);
    let ranked = scope.ranked(loops, &order())?;

    let has_unknown = col("stitched_instructions").lt(col("instructions"));
    if collect(scope.wave_totals()?.filter(has_unknown))?.height() > 0 {
        scope.note(
            "loops among instructions whose address is unknown cannot be found; see the summary \
            `quality`",
        );
    } else if ranked.height() == 0 && !scope.groups.is_empty() {
        scope.note("no traced wave ran a loop; `overview` has the matrix use of the whole kernel");
    }
    scope.answer(ranked, Layout::TablePerGroup(shown(&scope)?))
}

fn shown(scope: &Scope) -> Result<Vec<Expr>> {
    let if_matrix_work = |name| only_if(col("matrix_instructions").gt(lit(0)), col(name));
    Ok(vec![
        scope.kernel_if_several()?,
        col("head_address").alias("address"),
        col("depth"),
        col("share_percent"),
        col("iterations"),
        col("iterations_per_wave").alias("per_wave"),
        col("cycles_per_iteration").alias("cycles/iter"),
        if_matrix_work("matrix_wave_percent").alias("matrix/wave%"),
        if_matrix_work("own_matrix_simd_percent").alias("matrix/simd%"),
        col("source"),
    ])
}

/// The main loop comes first. In a persistent kernel the outer loop has more cycles, but few of
/// its own.
fn order() -> Vec<&'static str> {
    [vec!["-self_cycles"], names(IDS), names(LOCATION)].concat()
}

/// The main loop of each group that has one. `found` are the rows of [`find`].
pub fn main_loops(scope: &Scope, found: LazyFrame) -> Result<DataFrame> {
    let is_large = col("share_percent").gt_eq(lit(MAIN_LOOP_PERCENT));
    let candidates = of_each_group(scope, found)?.filter(is_large);
    first_of_each_group(&scope.ranked(candidates, &order())?)
}

/// Pools the rows of [`find`] by group, and adds the ratios that need only the loop and its waves.
fn of_each_group(scope: &Scope, found: LazyFrame) -> Result<LazyFrame> {
    let mut loops = scope.with_group(found);
    if scope.is_pooled() {
        let keys = [vec!["group"], names(LOCATION)].concat();
        loops = loops
            .aggregate(&keys, sums(&names(TOTALS)))
            .with_columns([null_id("head_code_id"), null_id("tail_code_id")]);
    }
    let lifetimes = scope.group_totals(&["lifetime_cycles"])?;
    Ok(loops.left_join_using(lifetimes, &["group"]).with_columns([
        ratio("iterations", "waves").alias("iterations_per_wave"),
        ratio("loop_cycles", "iterations").alias("cycles_per_iteration"),
        percent("loop_cycles", "lifetime_cycles").alias("share_percent"),
        percent("matrix_cycles", "loop_cycles").alias("matrix_wave_percent"),
    ]))
}
