//! `pipes`: the share of each SIMD's time in which each unit had an instruction.

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::matrix::Matrix;
use super::shared::scope::Scope;
use super::shared::screen::View;
use super::shared::simds::{self, Busy, UNITS};
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::catalog::frames::{Joins, cols, only_if, percent, rows, sums};

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::with_instructions(catalog, options)?;
    let mut columns = (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    simds::in_batches(&scope, |_, simds| {
        for simd in simds {
            columns.extend(UNITS.map(|(unit, name)| {
                let work = || {
                    simd.instructions
                        .iter()
                        .filter(|executed| executed.unit == Some(unit))
                };
                let busy = Busy::union(work().map(|executed| (executed.issue, executed.end)));
                (
                    simd.capture_id.clone(),
                    unit as i32,
                    name,
                    work().count() as i64,
                    busy.within((i64::MIN, i64::MAX)),
                )
            }));
        }
        Ok(())
    })?;
    let (ids, positions, units, hits, busy) = columns;
    let simds = df!("capture_id" => ids, "position" => positions, "unit" => units, "hits" => hits, "busy_cycles" => busy);
    let nominal =
        only_if(col("unit").eq(lit("matrix")), col("matrix_simd_percent")).alias("nominal_percent");
    let units = (scope
        .grouped(simds.map_err(failed)?.lazy())
        .group_by(cols(&["group", "position", "unit"])))
    .agg(sums(&["hits", "busy_cycles"]))
    .with(Matrix::read(&scope)?.use_of_simds(&scope)?, &["group"])
    .with_columns([
        percent("busy_cycles", "simd_span_cycles").alias("busy_percent"),
        nominal,
    ]);
    let shown = [
        "unit",
        "hits",
        "busy_cycles",
        "busy_percent",
        "nominal_percent",
    ];
    let ranked = scope.ranked(units, &["position"])?;
    let ranked = ranked
        .select([&["group"], &shown[..], &["simds", "simd_span_cycles"]].concat())
        .map_err(failed)?;
    if rows(&ranked).any(|row| row.number("nominal_percent") > row.number("busy_percent")) {
        scope.note("gfx9 traces only the issue of a matrix instruction; `nominal_percent` counts all its cycles");
    }
    scope.answer(ranked, View::Sections(cols(&shown)))
}
