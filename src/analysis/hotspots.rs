//! `hotspots`: the instructions at which waves spent most of their lives.

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::costs::{self, Costs, PLACE, POSITION};
use super::shared::screen::{View, kernel_if_several};
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::frames::cols;

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = costs::scope(catalog, options)?;
    let rows = Costs::read(&scope)?
        .by_instruction(&[])
        .select(costs::figures(&PLACE, &[]));
    let ranked = scope.ranked(rows, &costs::order(options, "-total_cycles", &POSITION))?;
    scope.answer(ranked, View::Sections(view(costs::shown())?))
}

/// `figures`, between where an instruction is and what it says. One without disassembly shows its class.
pub fn view(figures: Vec<Expr>) -> Result<Vec<Expr>> {
    let text = col("text")
        .fill_null(concat_str([lit("("), col("class"), lit(")")], "", false))
        .alias("text");
    Ok([
        vec![kernel_if_several()?, col("address")],
        figures,
        cols(&["source"]),
        vec![text],
    ]
    .concat())
}
