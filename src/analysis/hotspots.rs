//! `hotspots`: the instructions at which waves spent most of their lives.

use super::answer::Answer;
use super::layout::Layout;
use super::options::SummaryOptions;
use super::overview::note_launch_time;
use super::shared::costs::{self, COSTS, Costs, INSTRUCTION, PROGRAM_ORDER};
use super::shared::groups::group_columns;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const HOTSPOTS: Summary = Summary {
    name: "hotspots",
    question: "Instructions by their share of wave lifetime",
    operands: &[],
    flags: &["--by", "--sort"],
    columns: |options| [group_columns(options), INSTRUCTION, COSTS].concat(),
    run,
};

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = costs::scope(catalog, options)?;
    let order = costs::order(options, "-total_cycles", &PROGRAM_ORDER);
    let instructions = |batch: &Scope| {
        let costs = Costs::read(batch)?.by_instruction(&[]);
        batch.top_ranked(costs.select(costs::ranking_columns(&[])), &order)
    };
    let ranked = scope.in_batches(&[Table::Code], instructions)?;
    note_launch_time(&scope)?;
    let shown = costs::shown_instructions(&scope, costs::shown_costs())?;
    scope.answer(ranked, Layout::TablePerGroup(shown))
}
