//! `exposed`: the part of each instruction's cost during which its SIMD did no other useful work.
//!
//! The method is that of AMD's ROCprof Compute Viewer. A unit's work hides the waiting of its own instructions,
//! and the whole cost of those of a lower rank: matrix, then VALU, then vector memory, then scalar.

use std::collections::HashMap;

use polars::prelude::*;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::hotspots;
use super::options::SummaryOptions;
use super::shared::costs::{self, Costs, PLACE, POSITION};
use super::shared::scope::Scope;
use super::shared::screen::View;
use super::shared::simds::{self, Busy, Executed, Span, Unit, length};
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::frames::{Joins, cols, percent, rows};
use crate::schema::Table;

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::with_instructions(catalog, options)?;
    let mut costs = Costs::read(&scope)?;
    costs.rows = costs
        .rows
        .matching(hidden(&scope)?, &["capture_id", "code_id"]);
    let instructions = (costs.by_instruction(&["hidden_cycles"]))
        .with_column((col("total_cycles") - col("hidden_cycles")).alias("exposed_cycles"))
        .with_column(percent("exposed_cycles", "lifetime_cycles").alias("exposed_percent"))
        .select(costs::figures(
            &PLACE,
            &["hidden_cycles", "exposed_cycles", "exposed_percent"],
        ));
    let ranked = scope.ranked(
        instructions,
        &costs::order(options, "-exposed_cycles", &POSITION),
    )?;
    if ranked.height() > 0
        && rows(&collect(scope.table(Table::Captures)?)?)
            .any(|row| row.integer("gfx_ip") == Some(9))
    {
        scope.note("gfx9 traces only the issue of an instruction, so time under a running one can count as exposed");
    }
    let figures = cols(&[
        "exposed_percent",
        "share_percent",
        "exposed_cycles",
        "hidden_cycles",
    ]);
    scope.answer(ranked, View::Sections(hotspots::view(figures)?))
}

/// `capture_id`, `code_id` and `hidden_cycles`.
fn hidden(scope: &Scope) -> Result<LazyFrame> {
    let mut columns: (Vec<String>, Vec<Option<i32>>, Vec<i64>) = Default::default();
    simds::in_batches(scope, |captures, simds| {
        let other_simd = collect(captures.table(Table::OtherSimd)?)?;
        let mut beside = HashMap::<_, Vec<Span>>::new();
        for row in rows(&other_simd) {
            let [se, cycle, duration] =
                ["se", "cycle", "duration_cycles"].map(|name| row.integer(name).unwrap_or(0));
            beside
                .entry((row.text("capture_id"), se))
                .or_default()
                .push((cycle, cycle.saturating_add(duration)));
        }

        let of_simd = |simd: &simds::Simd| {
            let beside = beside.get(&(Some(simd.capture_id.as_str()), simd.se));
            let pipes = Pipes::new(&simd.instructions, beside.map_or(&[], Vec::as_slice));
            let mut totals = FxHashMap::<_, i64>::default();
            for executed in &simd.instructions {
                let total = totals.entry(executed.code_id).or_default();
                *total = total.saturating_add(pipes.hidden(executed));
            }
            totals
        };
        for (simd, totals) in simds
            .iter()
            .zip(simds.par_iter().map(of_simd).collect::<Vec<_>>())
        {
            columns.extend(
                totals
                    .into_iter()
                    .map(|(code_id, hidden)| (simd.capture_id.clone(), code_id, hidden)),
            );
        }
        Ok(())
    })?;
    let simds =
        df!("capture_id" => columns.0, "code_id" => columns.1, "hidden_cycles" => columns.2)
            .map_err(failed)?;
    Ok(simds
        .lazy()
        .group_by(cols(&["capture_id", "code_id"]))
        .agg([col("hidden_cycles").sum()]))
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
    /// `other_simd` are the memory instructions of the SIMD that shares this one's memory pipe.
    fn new(instructions: &[Executed], other_simd: &[Span]) -> Self {
        let work = |units: &'static [Unit]| {
            let of_units = instructions
                .iter()
                .filter(|executed| executed.unit.is_some_and(|unit| units.contains(&unit)));
            of_units.map(|executed| (executed.issue, executed.end))
        };
        // A matrix instruction keeps the VALU for its first three quarters.
        let shared = work(&[Unit::Matrix]).map(|span| {
            (
                span.0,
                span.0.saturating_add(length(span).saturating_mul(3) / 4),
            )
        });
        let matrix = Busy::queue(work(&[Unit::Matrix]));
        let valu = Busy::queue(work(&[Unit::Valu]).chain(shared));
        let memory = Busy::queue(work(&[Unit::Vmem, Unit::Lds]).chain(other_simd.iter().copied()));
        let scalar = Busy::queue(work(&[Unit::Salu, Unit::Smem]));
        let matrix_or_valu = matrix.or(&valu);
        let any_vector = matrix_or_valu.or(&memory);
        Self {
            any: any_vector.or(&scalar),
            matrix,
            valu,
            memory,
            scalar,
            matrix_or_valu,
            any_vector,
        }
    }

    fn hidden(&self, executed: &Executed) -> i64 {
        // The gap since the previous instruction can be longer than the idle time, which is all that it cost.
        let idle = |busy: &Busy| {
            busy.within((executed.previous_end, executed.cycle))
                .min(executed.idle_cycles)
        };
        let until =
            |end, busy: &Busy| idle(busy).saturating_add(busy.within((executed.cycle, end)));
        let (waiting, whole) = (
            |busy| until(executed.issue, busy),
            |busy| until(executed.end, busy),
        );
        match executed.unit {
            Some(Unit::Matrix) => waiting(&self.matrix).max(waiting(&self.valu)),
            Some(Unit::Valu) => waiting(&self.valu).max(whole(&self.matrix)),
            Some(Unit::Vmem | Unit::Lds) => waiting(&self.memory).max(whole(&self.matrix_or_valu)),
            Some(Unit::Salu | Unit::Smem) => waiting(&self.scalar).max(whole(&self.any_vector)),
            None => whole(&self.any),
        }
    }
}
