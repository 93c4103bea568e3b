//! `exposed`: the part of each instruction's cost during which its SIMD did no other useful work.

mod hiding;

use std::collections::HashMap;

use polars::prelude::*;
use rayon::prelude::*;

use self::hiding::{HiddenCycles, add, hidden_by_code_id};
use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::costs::{self, COSTS, Costs, INSTRUCTION, PROGRAM_ORDER};
use super::shared::frames::{FrameSteps, any_row, capture_position, col_list, percent};
use super::shared::groups::group_columns;
use super::shared::matrix::MatrixWork;
use super::shared::scope::Scope;
use super::shared::simds::{self, Executed, Simd, Unit};
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::stream::each_row;
use crate::schema::Table;

pub const EXPOSED: Summary = Summary {
    name: "exposed",
    question: "Instructions by the latency that no other work hides",
    operands: &[],
    flags: &["--by", "--sort"],
    columns: |options| [group_columns(options), INSTRUCTION, COSTS, EXPOSURE].concat(),
    run,
};

const EXPOSURE: SummaryColumns = columns! {
    /// The part of the total during which the SIMD did other useful work.
    hidden_cycles: Int64,
    /// Total minus hidden.
    exposed_cycles: Int64,
    /// Exposed cycles, as a share of the traced waves' lifetime.
    exposed_percent: Float64,
};

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_instructions(catalog, options)?;
    let order = costs::order(options, "-exposed_cycles", &PROGRAM_ORDER);
    let ranked = scope.in_batches(&[Table::Code, Table::Instructions], |batch| {
        batch.top_ranked(exposure(batch)?, &order)
    })?;

    let captures = collect(scope.table(Table::Captures)?)?;
    if ranked.height() > 0 && any_row(&captures, col("gfx_ip").eq(lit(9)))? {
        scope.note(
            "gfx9 traces only the issue of an instruction. A matrix instruction counts with its \
            nominal cycles, but other instructions can run longer than traced, so some hidden time \
            may count as exposed",
        );
    }
    let figures = col_list(&[
        "exposed_percent",
        "share_percent",
        "exposed_cycles",
        "hidden_cycles",
    ]);
    let shown = costs::shown_instructions(&scope, figures)?;
    scope.answer(ranked, Layout::TablePerGroup(shown))
}

fn exposure(scope: &Scope) -> Result<LazyFrame> {
    let mut costs = Costs::read(scope)?;
    costs.rows = costs
        .rows
        .inner_join_using(hidden(scope)?, &["capture_id", "code_id"]);
    Ok(costs
        .by_instruction(&["hidden_cycles"])
        .with_column((col("total_cycles") - col("hidden_cycles")).alias("exposed_cycles"))
        .with_column(percent("exposed_cycles", "lifetime_cycles").alias("exposed_percent"))
        .select(costs::ranking_columns(EXPOSURE)))
}

/// `capture_id`, `code_id` and `hidden_cycles`.
fn hidden(scope: &Scope) -> Result<LazyFrame> {
    let mut parts = Vec::new();
    simds::in_batches(scope, &MatrixWork::read(scope)?, |captures, mut simds| {
        add_other_simds(captures, &mut simds)?;
        let of_simd = |simd: Simd| Ok((simd.capture_id, hidden_by_code_id(simd.instructions)?));
        let totals: Result<Vec<_>> = simds.into_par_iter().map(of_simd).collect();
        let mut of_captures = HashMap::<_, HiddenCycles>::new();
        for (capture_id, totals) in totals? {
            let of_capture = of_captures.entry(capture_id).or_default();
            for (code_id, cycles) in totals {
                add(of_capture, code_id, cycles);
            }
        }
        for (capture_id, totals) in of_captures {
            parts.push(to_frame(&capture_id, totals)?);
        }
        Ok(())
    })?;
    let mut rows = to_frame("", HiddenCycles::default())?;
    for part in &parts {
        rows.vstack_mut(part).map_err(failed)?;
    }
    let rows = rows.lazy();
    Ok(rows.aggregate(&["capture_id", "code_id"], [col("hidden_cycles").sum()]))
}

/// Gives each SIMD the memory instructions of the one beside it, which RDNA traces too.
fn add_other_simds(captures: &Catalog, simds: &mut [Simd]) -> Result<()> {
    let captures = captures.only(|capture| capture.has_rows(Table::OtherSimd))?;
    let ids = Vec::from_iter(captures.captures()?.iter().map(|one| one.id.as_str()));
    if ids.is_empty() {
        return Ok(());
    }
    let mut of_engines = HashMap::<_, Vec<_>>::new();
    for simd in simds {
        if let Some(capture) = ids.iter().position(|&id| id == simd.capture_id) {
            let of_engine = of_engines.entry([capture as i64, simd.se]).or_default();
            of_engine.push(&mut simd.instructions);
        }
    }
    let accesses = captures.table(Table::OtherSimd)?;
    let accesses = accesses.with_column(capture_position(ids).alias("capture"));
    let columns = ["capture", "se", "cycle", "duration_cycles"];
    each_row(
        accesses,
        columns,
        None,
        |[capture, se, cycle, length], _| {
            let access = Executed {
                unit: Some(Unit::Vmem),
                previous_end: cycle,
                cycle,
                issue: cycle,
                end: cycle.saturating_add(length.max(0)),
                is_of_other_simd: true,
                ..Executed::default()
            };
            let mut of_engine = of_engines.get_mut(&[capture, se]).into_iter().flatten();
            of_engine.try_for_each(|instructions| instructions.push(access))
        },
    )
}

fn to_frame(capture_id: &str, totals: HiddenCycles) -> Result<DataFrame> {
    let (code_ids, cycles): (Vec<_>, Vec<_>) = totals.into_iter().unzip();
    let rows = df!(
        "capture_id" => StringChunked::full("".into(), capture_id, cycles.len()),
        "code_id" => code_ids,
        "hidden_cycles" => cycles,
    );
    rows.map_err(failed)
}
