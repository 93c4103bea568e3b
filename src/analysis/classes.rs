//! `classes` and `opcodes`: the cost of each kind of instruction.

use super::options::SummaryOptions;
use super::shared::costs::{self, Costs};
use super::shared::screen::View;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::frames::cols;

pub fn classes(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    by(&["class"], catalog, options)
}

pub fn opcodes(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    by(&["mnemonic", "class"], catalog, options)
}

fn by(keys: &[&str], catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = costs::scope(catalog, options)?;
    let rows = Costs::read(&scope)?
        .by(keys)
        .select(costs::figures(keys, &[]));
    let ranked = scope.ranked(rows, &costs::order(options, "-total_cycles", keys))?;
    scope.answer(
        ranked,
        View::Sections([cols(keys), costs::shown()].concat()),
    )
}
