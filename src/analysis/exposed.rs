//! `exposed`: the part of each instruction's cost during which its SIMD did no other useful work.
//!
//! The method is that of AMD's ROCprof Compute Viewer. A unit's work hides the waiting of its own
//! instructions, and the whole cost of those of a lower rank. The ranks are matrix, VALU, vector
//! memory and scalar. Unlike the viewer, it lets a matrix instruction run for its nominal cycles.

use std::collections::HashMap;

use polars::prelude::*;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::costs::{self, COSTS, Costs, INSTRUCTION, PROGRAM_ORDER};
use super::shared::frames::{FrameSteps, any_row, col_list, percent};
use super::shared::groups::group_columns;
use super::shared::matrix::MatrixWork;
use super::shared::scope::Scope;
use super::shared::simds::{self, Executed, Simd, Unit};
use super::shared::spans::{Busy, Span, length};
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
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
    let ranked = scope.top_in_batches(&[Table::Code, Table::Instructions], &order, exposure)?;

    let captures = collect(scope.table(Table::Captures)?)?;
    if ranked.height() > 0 && any_row(&captures, col("gfx_ip").eq(lit(9)))? {
        scope.note(
            "gfx9 traces only the issue of an instruction. A matrix instruction counts with its \
            nominal cycles; time under another running one can count as exposed",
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

/// A memory instruction of the SIMD that shares the traced one's memory pipe.
#[derive(Deserialize)]
struct OtherSimdAccess<'a> {
    capture_id: &'a str,
    se: i64,
    cycle: i64,
    duration_cycles: Option<i64>,
}

/// `capture_id`, `code_id` and `hidden_cycles`.
fn hidden(scope: &Scope) -> Result<LazyFrame> {
    let mut parts = Vec::new();
    simds::in_batches(scope, &MatrixWork::read(scope)?, |captures, simds| {
        let accesses = collect(captures.table(Table::OtherSimd)?)?;
        let mut other_simds = HashMap::<_, Vec<Span>>::new();
        for access in records::<OtherSimdAccess>(&accesses)? {
            let end = access
                .cycle
                .saturating_add(access.duration_cycles.unwrap_or(0));
            let spans = other_simds
                .entry((access.capture_id, access.se))
                .or_default();
            spans.push((access.cycle, end));
        }
        let of_simd = |simd: &Simd| {
            let other_simd = other_simds.get(&(simd.capture_id.as_str(), simd.se));
            hidden_by_code_id(simd, other_simd.map_or(&[], Vec::as_slice))
        };
        let totals: Vec<_> = simds.par_iter().map(of_simd).collect();
        let mut of_captures = HashMap::<_, HiddenCycles>::new();
        for (simd, totals) in simds.iter().zip(totals) {
            let of_capture = of_captures.entry(simd.capture_id.as_str()).or_default();
            for (code_id, cycles) in totals {
                add(of_capture, code_id, cycles);
            }
        }
        for (capture_id, totals) in of_captures {
            parts.push(to_frame(capture_id, totals)?);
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

/// By `code_id`.
type HiddenCycles = FxHashMap<Option<i32>, i64>;

fn add(totals: &mut HiddenCycles, code_id: Option<i32>, cycles: i64) {
    let total = totals.entry(code_id).or_default();
    *total = total.saturating_add(cycles);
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

fn hidden_by_code_id(simd: &Simd, other_simd: &[Span]) -> HiddenCycles {
    let pipes = Pipes::new(simd, other_simd);
    let mut totals = HiddenCycles::default();
    for executed in &simd.instructions {
        add(&mut totals, executed.code_id, pipes.hidden(executed));
    }
    totals
}

/// When the units of one SIMD were busy.
struct Pipes {
    matrix: Busy,
    valu: Busy,
    memory: Busy,
    scalar: Busy,
    matrix_or_valu: Busy,
    any_vector: Busy,
    any: Busy,
}

impl Pipes {
    fn new(simd: &Simd, other_simd: &[Span]) -> Self {
        // A matrix instruction keeps the VALU for its first three quarters.
        let valu_of_matrix = simd.work_of(&[Unit::Matrix]).map(|span| {
            let cycles = length(span).saturating_mul(3) / 4;
            (span.0, span.0.saturating_add(cycles))
        });
        let own_memory = simd.work_of(&[Unit::Vmem, Unit::Lds]);

        // Nominal spans are not queued: a figure that is too large would run ever further behind.
        let nominal = Busy::union(simd.nominal_matrix_work());
        let matrix = Busy::queue(simd.work_of(&[Unit::Matrix])).either(&nominal);
        let valu = Busy::queue(simd.work_of(&[Unit::Valu]).chain(valu_of_matrix));
        let memory = Busy::queue(own_memory.chain(other_simd.iter().copied()));
        let scalar = Busy::queue(simd.work_of(&[Unit::Salu, Unit::Smem]));
        let matrix_or_valu = matrix.either(&valu);
        let any_vector = matrix_or_valu.either(&memory);
        let any = any_vector.either(&scalar);
        Self {
            matrix,
            valu,
            memory,
            scalar,
            matrix_or_valu,
            any_vector,
            any,
        }
    }

    fn hidden(&self, executed: &Executed) -> i64 {
        let hidden_until = |end, busy: &Busy| {
            // The gap since the previous instruction can be longer than the idle time that it cost.
            let gap = (executed.previous_end, executed.cycle);
            let idle = busy.within(gap).min(executed.idle_cycles);
            idle.saturating_add(busy.within((executed.cycle, end)))
        };
        let waiting = |busy| hidden_until(executed.issue, busy);
        let whole = |busy| hidden_until(executed.end, busy);
        match executed.unit {
            Some(Unit::Matrix) => waiting(&self.matrix).max(waiting(&self.valu)),
            Some(Unit::Valu) => waiting(&self.valu).max(whole(&self.matrix)),
            Some(Unit::Vmem | Unit::Lds) => waiting(&self.memory).max(whole(&self.matrix_or_valu)),
            Some(Unit::Salu | Unit::Smem) => waiting(&self.scalar).max(whole(&self.any_vector)),
            None => whole(&self.any),
        }
    }
}
