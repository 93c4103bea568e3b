//! `loops`: the loops that ran, what an iteration cost, and how much of that was matrix work.

mod graph;

use polars::prelude::*;

use self::graph::{Loop, Step};
use super::options::SummaryOptions;
use super::shared::costs;
use super::shared::matrix::Matrix;
use super::shared::scope::Scope;
use super::shared::screen::{View, first_of_each, kernel_if_several};
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::frames::{
    Joins, cols, count, integers, only_if, percent, ratio, sorted, stacked, sums,
};
use crate::schema::Table;

const SUMS: [&str; 7] = [
    "waves",
    "back_edges",
    "iterations",
    "loop_cycles",
    "self_cycles",
    "matrix_instructions",
    "matrix_cycles",
];
const PLACE: [&str; 7] = [
    "head_code_id",
    "tail_code_id",
    "kernel_name",
    "head_address",
    "tail_address",
    "depth",
    "source",
];
/// The main loop is the first: in a persistent kernel, the outer loop has more cycles but few of its own.
const MAIN_FIRST: &str = "-self_cycles";

/// A kernel whose costliest loop takes less of its waves' lifetime has no main loop.
const MAIN_PERCENT: f64 = 10.0;

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::with_instructions(catalog, options)?;
    let ranked = scope.ranked(
        all(&scope, &Matrix::read(&scope)?)?,
        &[&[MAIN_FIRST], &PLACE[..]].concat(),
    )?;
    let unknown = collect(
        scope
            .wave_totals()?
            .filter(col("stitched_instructions").lt(col("instructions"))),
    )?;
    if unknown.height() > 0 {
        scope.note("loops among instructions whose address is unknown cannot be found; see the summary `quality`");
    } else if ranked.height() == 0 && !scope.groups.is_empty() {
        scope.note("no traced wave ran a loop; `overview` has the matrix use of the whole kernel");
    }
    let of_matrix = |name| only_if(col("matrix_instructions").gt(lit(0)), col(name));
    let shown = [
        vec![kernel_if_several()?, col("head_address").alias("address")],
        cols(&["depth", "share_percent", "iterations"]),
        vec![
            col("iterations_per_wave").alias("per_wave"),
            col("cycles_per_iteration").alias("cycles/iter"),
        ],
        vec![
            of_matrix("matrix_wave_percent").alias("matrix/wave%"),
            of_matrix("matrix_simd_percent").alias("matrix/simd%"),
        ],
        cols(&["source"]),
    ];
    scope.answer(ranked, View::Sections(shown.concat()))
}

/// The row of [`all`] for each group's main loop.
pub fn main(scope: &Scope, matrix: &Matrix) -> Result<DataFrame> {
    let candidates = all(scope, matrix)?.filter(col("share_percent").gt_eq(lit(MAIN_PERCENT)));
    first_of_each(
        &scope.ranked(candidates, &[&[MAIN_FIRST], &PLACE[..]].concat())?,
        1,
        usize::MAX,
    )
}

fn all(scope: &Scope, matrix: &Matrix) -> Result<LazyFrame> {
    let batches = scope
        .batches()?
        .iter()
        .map(|batch| of_batch(scope, batch, matrix))
        .collect::<Result<_>>()?;
    let mut loops = scope.grouped(stacked(batches)?);
    if scope.is_pooled() {
        let no_id = |name| lit(NULL).cast(DataType::Int32).alias(name);
        loops = (loops
            .group_by(cols(&[&["group"], &PLACE[2..]].concat()))
            .agg(sums(&SUMS)))
        .with_columns([no_id("head_code_id"), no_id("tail_code_id")]);
    }
    let ratios = [
        ratio("iterations", "waves").alias("iterations_per_wave"),
        ratio("loop_cycles", "iterations").alias("cycles_per_iteration"),
        percent("loop_cycles", "lifetime_cycles").alias("share_percent"),
        percent("matrix_cycles", "loop_cycles").alias("matrix_wave_percent"),
        col("matrix_simd_percent"),
    ];
    Ok(loops
        .with(scope.totals(&["lifetime_cycles"])?, &["group"])
        .with(
            matrix
                .use_of_simds(scope)?
                .select(cols(&["group", "matrix_simd_percent"])),
            &["group"],
        )
        .select(
            [
                &cols(&[&["group"], &PLACE[..], &SUMS].concat())[..],
                &ratios,
            ]
            .concat(),
        ))
}

/// `capture_id`, [`PLACE`] and [`SUMS`].
fn of_batch(scope: &Scope, batch: &Catalog, matrix: &Matrix) -> Result<LazyFrame> {
    let steps = steps(batch, matrix)?;
    let (ids, steps) = (
        steps
            .column("capture_id")
            .and_then(Column::str)
            .map_err(failed)?,
        as_steps(&steps)?,
    );
    let (ids, mut rest) = (ids.iter().flatten().collect::<Vec<_>>(), &steps[..]);
    let mut found: Vec<(&str, Loop)> = Vec::new();
    for capture in ids.chunk_by(|a, b| a == b) {
        let steps = rest.split_off(..capture.len()).unwrap_or_default();
        found.extend(
            graph::loops(steps)
                .into_iter()
                .map(|found| (capture[0], found)),
        );
    }
    let column = |value: fn(&Loop) -> i64| {
        found
            .iter()
            .map(|(_, found)| value(found))
            .collect::<Vec<_>>()
    };
    let loops = df!(
        "capture_id" => found.iter().map(|&(id, _)| id).collect::<Vec<_>>(),
        "head_code_id" => column(|found| found.head_code_id),
        "tail_code_id" => column(|found| found.tail_code_id),
        "depth" => column(|found| found.depth),
        "back_edges" => column(|found| found.back_edges),
        "iterations" => column(|found| found.iterations),
        "loop_cycles" => column(|found| found.cycles),
        "self_cycles" => column(|found| found.self_cycles),
        "matrix_instructions" => column(|found| found.matrix_instructions),
        "matrix_cycles" => found.iter().map(|(_, found)| found.matrix_cycles).collect::<Vec<_>>(),
    );
    let loops = loops.map_err(failed)?;
    let looping = scope.only(&loops)?;
    let loops = loops
        .lazy()
        .with_columns(["head_code_id", "tail_code_id"].map(|id| col(id).cast(DataType::Int32)));

    let (head, tail) = (
        ["capture_id", "head_code_id"],
        ["capture_id", "tail_code_id"],
    );
    let as_id = |name| [col("capture_id"), col("code_id").alias(name)];
    let code = costs::described(scope, looping.table(Table::Code)?)?;
    let heads = code.clone().select(
        [
            &as_id(head[1])[..],
            &[col("kernel_name"), col("address").alias("head_address")],
        ]
        .concat(),
    );
    // The closing branch carries the line of the loop statement.
    let tails = code.select(
        [
            &as_id(tail[1])[..],
            &[col("source"), col("address").alias("tail_address")],
        ]
        .concat(),
    );
    let waves = (looping
        .table(Table::Instructions)?
        .select([&as_id(head[1])[..], &[col("wave_id")]].concat()))
    .matching(loops.clone().select(cols(&head)), &head)
    .group_by(cols(&head))
    .agg([col("wave_id")
        .n_unique()
        .cast(DataType::Int64)
        .alias("waves")]);
    Ok(collect(
        loops
            .with(heads, &head)
            .with(tails, &tail)
            .with(waves, &head),
    )?
    .lazy())
}

/// The fields of [`Step`] for each capture, in its order. An unknown instruction's time goes to the one before it.
fn steps(batch: &Catalog, matrix: &Matrix) -> Result<DataFrame> {
    // A wave's rows are stored together and in order.
    let next = |name| col(name).shift(lit(-1));
    let goes_on = || {
        next("wave_id")
            .eq(col("wave_id"))
            .and(next("capture_id").eq(col("capture_id")))
    };
    let is = |pattern| col("mnemonic").str().contains(lit(pattern), true);
    let kinds = [
        is("^s_(swap_?pc|call)").alias("is_call"),
        is("^s_set_?pc").alias("is_indirect"),
    ];
    let code = batch
        .table(Table::Code)?
        .select([&cols(&["capture_id", "code_id", "kernel_id"])[..], &kinds].concat());
    let steps = (batch
        .table(Table::Instructions)?
        .filter(col("code_id").is_not_null()))
    .with_columns([
        only_if(goes_on(), next("code_id")).alias("next_code_id"),
        only_if(goes_on(), next("cycle") - col("cycle")).alias("cycles"),
    ])
    .group_by(cols(&["capture_id", "code_id", "next_code_id"]))
    .agg([count().alias("count"), col("cycles").sum()])
    .with(code, &["capture_id", "code_id"])
    .with(matrix.instructions(), &["capture_id", "code_id"]);
    collect(sorted(steps, &["capture_id", "code_id", "next_code_id"]))
}

fn as_steps(frame: &DataFrame) -> Result<Vec<Step>> {
    let names = [
        "code_id",
        "count",
        "cycles",
        "next_code_id",
        "kernel_id",
        "nominal_cycles",
        "is_call",
        "is_indirect",
        "is_matrix",
    ];
    let columns = names
        .iter()
        .map(|name| integers(frame, name))
        .collect::<Result<Vec<_>>>()?;
    let step = |row| {
        let [
            code_id,
            count,
            cycles,
            next_code_id,
            kernel_id,
            nominal_cycles,
            flags @ ..,
        ] = std::array::from_fn::<_, 9, _>(|column| columns[column].get(row));
        let [code_id, count, cycles] = [code_id, count, cycles].map(Option::unwrap_or_default);
        let [is_call, is_indirect, is_matrix] = flags.map(|flag| flag == Some(1));
        Step {
            code_id,
            next_code_id,
            count,
            cycles,
            kernel_id,
            is_call,
            is_indirect,
            is_matrix,
            nominal_cycles,
        }
    };
    Ok((0..frame.height()).map(step).collect())
}
