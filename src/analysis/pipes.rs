//! `pipes`: the share of each SIMD's time in which each unit had an instruction.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::{FrameSteps, any_row, col_list, only_if, percent, sums};
use super::shared::groups::group_columns;
use super::shared::matrix::MatrixWork;
use super::shared::scope::Scope;
use super::shared::simds::{self, Executed, Unit};
use super::shared::spans::Work;
use super::shared::spool::Spool;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::schema::Table;

pub const PIPES: Summary = Summary {
    name: "pipes",
    question: "Busy share of each execution unit",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), UNIT].concat(),
    run,
};

const UNIT: SummaryColumns = columns! {
    /// `matrix`, `valu`, `vmem`, `lds`, `salu` or `smem`.
    unit: String,
    /// Instructions that it executed.
    hits: Int64,
    /// Cycles in which one of them was between issue and end, summed over the SIMDs.
    busy_cycles: Int64,
    /// Busy cycles, as a share of the SIMD span.
    busy_percent: Float64,
    /// For the matrix unit, its instructions' nominal cycles as a share of the SIMD span. This is
    /// the figure to read on gfx9.
    nominal_percent: Float64,
    /// SIMDs traced in detail.
    simds: Int64,
    /// The last wave's end minus the first one's begin, summed over those SIMDs.
    simd_span_cycles: Int64,
};

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_instructions(catalog, options)?;
    let ranked = scope.ranked_in_batches(&[Table::Instructions], &["position"], shares)?;
    if any_row(&ranked, col("nominal_percent").gt(col("busy_percent")))? {
        scope.note(
            "gfx9 traces only the issue of a matrix instruction; `nominal_percent` counts all its \
            cycles",
        );
    }
    let shown = col_list(&[
        "unit",
        "hits",
        "busy_cycles",
        "busy_percent",
        "nominal_percent",
    ]);
    scope.answer(ranked, Layout::TablePerGroup(shown))
}

fn shares(scope: &Scope) -> Result<LazyFrame> {
    let nominal = only_if(
        col("unit").eq(lit(Unit::Matrix.name())),
        col("matrix_simd_percent"),
    );
    let matrix_work = MatrixWork::read(scope)?;
    Ok(busy_cycles(scope, &matrix_work)?
        .left_join_using(matrix_work.use_of_simds(scope)?, &["group"])
        .with_columns([
            percent("busy_cycles", "simd_span_cycles").alias("busy_percent"),
            nominal.alias("nominal_percent"),
        ]))
}

/// `hits` and `busy_cycles` for each `group` and `unit`, with its `position` in [`Unit::ALL`].
fn busy_cycles(scope: &Scope, matrix_work: &MatrixWork) -> Result<LazyFrame> {
    let mut rows = Vec::new();
    simds::in_batches(scope, matrix_work, |_, simds| {
        for simd in simds {
            let units = Unit::ALL.into_iter().zip(use_of_units(simd.instructions)?);
            for (position, (unit, UnitUse { hits, busy })) in (0_i32..).zip(units) {
                rows.push((simd.capture_id.clone(), position, unit.name(), hits, busy));
            }
        }
        Ok(())
    })?;
    let (capture_ids, positions, names, hits, busy): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        rows.into_iter().collect();
    let simds = df!(
        "capture_id" => capture_ids,
        "position" => positions,
        "unit" => names,
        "hits" => hits,
        "busy_cycles" => busy,
    );
    let simds = scope.with_group(simds.map_err(failed)?.lazy());
    Ok(simds.aggregate(
        &["group", "position", "unit"],
        sums(&["hits", "busy_cycles"]),
    ))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct UnitUse {
    hits: i64,
    /// In cycles.
    busy: i64,
}

/// In the order of [`Unit::ALL`].
fn use_of_units(instructions: Spool<Executed>) -> Result<[UnitUse; Unit::ALL.len()]> {
    let mut uses = Unit::ALL.map(|_| UnitUse::default());
    let mut work = Unit::ALL.map(|_| Work::overlapping());
    instructions.drain(|window, horizon| {
        for executed in window {
            if let Some(unit) = executed.unit {
                uses[unit as usize].hits += 1;
                work[unit as usize].add(executed.work());
            }
        }
        for (total, work) in uses.iter_mut().zip(&mut work) {
            let busy = work.busy_before(horizon).within((i64::MIN, i64::MAX));
            total.busy = total.busy.saturating_add(busy);
        }
        work.iter().map(Work::pending).sum()
    })?;
    Ok(uses)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_of_time_add_up_to_the_whole() {
        for seed in 0..20 {
            let uses = |spool| use_of_units(simds::generated(seed, spool)).unwrap();
            let whole = uses(Spool::default());
            assert!(whole.iter().all(|unit| unit.busy > 0));
            assert_eq!(uses(Spool::tiny()), whole);
        }
    }
}
