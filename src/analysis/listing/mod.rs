//! `isa`: the executed code in the order of the program, or one wave's in the order of time.

mod choice;
mod excerpt;
mod program;
mod wave;

use polars::prelude::*;

use self::program::LOOP_MARKS;
use self::wave::EXECUTION;
use super::answer::Answer;
use super::layout::{Layout, Section};
use super::options::SummaryOptions;
use super::shared::costs::{COSTS, INSTRUCTION};
use super::shared::groups::CAPTURE_COLUMNS;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;

pub const ISA: Summary = Summary {
    name: "isa",
    question: "The executed code with its costs and loops, or one pass of a wave in time",
    operands: &[],
    flags: &["--loop", "--wave", "--iteration"],
    columns: |options| match options.wave {
        None => [CAPTURE_COLUMNS, INSTRUCTION, COSTS, LOOP_MARKS].concat(),
        Some(_) => [CAPTURE_COLUMNS, INSTRUCTION, EXECUTION].concat(),
    },
    run,
};

/// The rows that a terminal shows of a single capture when `--top` is not given.
const LISTED_ROWS: usize = 10_000;

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    match options.wave {
        None => program::list(catalog, options),
        Some(wave_id) => wave::list(catalog, options, wave_id),
    }
}

/// A listing is read from top to bottom, so a single capture's is shown whole.
fn to_answer(scope: &Scope, rows: DataFrame, shown: Vec<Expr>) -> Result<Answer> {
    let mut answer = scope.answer(rows, Layout::TablePerGroup(shown.clone()))?;
    if scope.groups.len() == 1 && scope.options.order_by.is_none() {
        let whole = Section::default().table(answer.frame.clone(), shown, LISTED_ROWS);
        answer = answer.with_layout(Layout::Sections(vec![whole]));
    }
    Ok(answer)
}
