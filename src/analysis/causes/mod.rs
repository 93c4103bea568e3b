//! The summaries that say why a traced kernel is slow.
//!
//! `verdict` judges a kernel by its totals. `replay` follows the order of its events, which `blame`
//! and `barriers` list. `findings` puts the two together.

mod activity;
mod barriers;
mod blame;
mod blamed_code;
mod findings;
mod replay;
mod rows;
mod verdict;

use polars::prelude::*;

pub use self::blamed_code::blamed_code;
use self::findings::Findings;
use self::rows::Rows;
pub use self::verdict::{Facts, PartialFacts};
use super::answer::Answer;
use super::lines;
use super::options::SummaryOptions;
use super::shared::costs;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;

pub const SUMMARIES: &[Summary] = &[findings::FINDINGS, blame::BLAME, barriers::BARRIERS];

/// The answers of all summaries that need the replay.
pub struct Causes {
    pub findings: Answer,
    pub blame: Answer,
    pub barriers: Answer,
    pub lines: Answer,
}

/// Answers them from one pass over the instructions, for each capture by itself.
pub fn explain(catalog: &Catalog, options: &SummaryOptions) -> Result<Causes> {
    let options = options.unpooled();
    // Each answer has its own notes, and so its own scope. Their groups are the same.
    let new_scope = || costs::scope(catalog, &options);
    let declared = |answer: Result<Answer>, summary: &Summary| {
        answer?.with_declared_columns(&summary.columns(&options))
    };
    catalog.ask(|| {
        let scope = new_scope()?;
        let mut findings = Findings::new(&scope)?;
        let mut blamed = Rows::new(&scope, blame::columns_of)?;
        let mut skews = Rows::new(&scope, barriers::columns_of)?;
        let mut code = Rows::new(&scope, blamed_code::columns_of)?;
        replay::each_profile(&scope, |profiles| {
            findings.add(profiles)?;
            blamed.add(profiles)?;
            skews.add(profiles)?;
            code.add(profiles)
        })?;
        let (blamed, skews) = (blamed.into_frame()?, skews.into_frame()?);
        let code = code.into_frame()?;
        let lines = lines::answer(&new_scope()?, |_| Ok(code.clone()));
        Ok(Causes {
            findings: declared(findings.answer(), &findings::FINDINGS)?,
            blame: declared(blame::answer(&new_scope()?, blamed), &blame::BLAME)?,
            barriers: declared(barriers::answer(&new_scope()?, skews), &barriers::BARRIERS)?,
            lines: declared(lines, &lines::LINES)?,
        })
    })
}

fn note_unknown_instructions(scope: &Scope) -> Result<()> {
    let has_unknown = col("stitched_instructions").lt(col("instructions"));
    if collect(scope.wave_totals()?.filter(has_unknown))?.height() > 0 {
        scope.note(
            "waits, accesses and barriers whose address is unknown are not seen here; see the \
            summary `quality`",
        );
    }
    Ok(())
}
