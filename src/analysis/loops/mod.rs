//! `loops`: the loops that ran, what an iteration cost, and how much of that was matrix work.

mod find;
mod outline;
mod replay;

use polars::prelude::*;
use serde::Deserialize;

pub use self::find::{can_be_found, find};
pub use self::outline::{Outline, outlines};
use super::answer::Answer;
use super::column::{SummaryColumns, columns, names};
use super::layout::Layout;
use super::next::NextCommand;
use super::options::SummaryOptions;
use super::shared::frames::{
    FrameSteps, any_row, first_of_each_group, null_id, only_if, percent, ratio, sums,
};
use super::shared::groups::group_columns;
use super::shared::matrix::MatrixWork;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::records::records;

pub const LOOPS: Summary = Summary {
    name: "loops",
    question: "Iterations, cycles per iteration and matrix efficiency of each loop",
    operands: &[],
    flags: &["--by"],
    columns: |options| {
        [
            group_columns(options),
            IDS,
            LOCATION,
            TOTALS,
            RATIOS,
            PERCENTILES,
            LONGEST,
        ]
        .concat()
    },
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

const PERCENTILES: SummaryColumns = columns! {
    /// The median of the cycles from one start of the head to the next, over the iterations that
    /// jumped back. Null where `--by` pools several captures, as are the next two.
    iteration_p50_cycles: Int64,
    /// The 90th percentile of those cycles.
    iteration_p90_cycles: Int64,
    /// Their 99th percentile.
    iteration_p99_cycles: Int64,
};

const LONGEST: SummaryColumns = columns! {
    /// The cycles of the longest iteration that jumped back.
    iteration_max_cycles: Int64,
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
    let ranked = scope.ranked_totals(loops, &order())?;

    let has_unknown = col("stitched_instructions").lt(col("instructions"));
    if any_row(scope.wave_total_rows()?, has_unknown)? {
        scope.note(
            "loops among instructions whose address is unknown cannot be found; see the summary \
            `quality`",
        );
    } else if ranked.height() == 0 && !scope.groups.is_empty() {
        scope.note("no traced wave ran a loop; `overview` has the matrix use of the whole kernel");
    }
    let next = listing_of_first(&scope, &ranked)?;
    let answer = scope.answer(ranked, Layout::TablePerGroup(shown(&scope)?))?;
    Ok(answer.with_next_if_any(next))
}

/// `isa` for the loop of the first row.
fn listing_of_first(scope: &Scope, ranked: &DataFrame) -> Result<Option<NextCommand>> {
    #[derive(Deserialize)]
    struct LoopRow {
        group: usize,
        head_address: Option<i64>,
        share_percent: Option<f64>,
    }
    let first = records::<LoopRow>(&ranked.head(Some(1)))?.pop();
    Ok(first.and_then(|row| {
        // A pool's loop need not be one of each capture.
        let [capture] = &scope.groups[row.group].captures[..] else {
            return None;
        };
        let name = match row.share_percent {
            Some(MAIN_LOOP_PERCENT..) => "main".to_owned(),
            _ => format!("{:#x}", row.head_address?),
        };
        Some(NextCommand::new(["isa", "--loop", &name]).on_capture(&capture.id))
    }))
}

fn shown(scope: &Scope) -> Result<Vec<Expr>> {
    let if_matrix_work = |name| only_if(col("matrix_instructions").gt(lit(0)), col(name));
    Ok(vec![
        scope.kernel_if_several()?,
        col("head_address").alias("address"),
        col("depth"),
        col("share_percent"),
        col("iterations").alias("hits"),
        col("iterations_per_wave").alias("per_wave"),
        col("cycles_per_iteration").alias("cycles/iter"),
        col("iteration_p50_cycles").alias("p50"),
        col("iteration_p90_cycles").alias("p90"),
        col("iteration_max_cycles").alias("max"),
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
    first_of_each_group(&scope.ranked_totals(candidates, &order())?)
}

/// Pools the rows of [`find`] by group, and adds the ratios that need only the loop and its waves.
fn of_each_group(scope: &Scope, found: LazyFrame) -> Result<LazyFrame> {
    let mut loops = scope.with_group(found);
    if scope.is_pooled() {
        let keys = [vec!["group"], names(LOCATION)].concat();
        let if_alone = |name| only_if(len().eq(lit(1)), col(name).first()).alias(name);
        let mut figures = sums(&names(TOTALS));
        figures.extend(names(PERCENTILES).into_iter().map(if_alone));
        figures.push(col("iteration_max_cycles").max());
        loops = loops
            .aggregate(&keys, figures)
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
