//! `classes` and `opcodes`: the cost of each kind of instruction.

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::costs::{self, COSTS, Costs};
use super::shared::frames::col_list;
use super::shared::groups::group_columns;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;

pub const CLASSES: Summary = Summary {
    name: "classes",
    question: "Cost by class of instruction: matrix, valu, lds, barrier, ...",
    operands: &[],
    flags: &["--by", "--sort"],
    columns: |options| [group_columns(options), CLASS, COSTS].concat(),
    run: |catalog, options| costs_by(&["class"], Costs::read_classes, catalog, options),
};

pub const OPCODES: Summary = Summary {
    name: "opcodes",
    question: "Cost by mnemonic",
    operands: &[],
    flags: &["--by", "--sort"],
    columns: |options| [group_columns(options), MNEMONIC, CLASS, COSTS].concat(),
    run: |catalog, options| costs_by(&["mnemonic", "class"], Costs::read, catalog, options),
};

const CLASS: SummaryColumns = columns! {
    /// The class of instruction, as in the table `code`, or `unknown`.
    class: String,
};

const MNEMONIC: SummaryColumns = columns! {
    /// The first word of the instructions' text, or `unknown`.
    mnemonic: String,
};

fn costs_by(
    keys: &[&str],
    read: fn(&Scope) -> Result<Costs>,
    catalog: &Catalog,
    options: &SummaryOptions,
) -> Result<Answer> {
    let scope = costs::scope(catalog, options)?;
    let kinds = read(&scope)?.by(keys);
    let ranked = scope.ranked(kinds, &costs::order(options, "-total_cycles", keys))?;
    let shown = [col_list(keys), costs::shown_costs()].concat();
    scope.answer(ranked, Layout::TablePerGroup(shown))
}
