//! `compare A B`: what changed in each kernel, and whether it got slower.

mod changes;
mod kernels;
mod notes;
mod rows;
mod runs;
mod sides;
mod spread;
mod traces;

use self::kernels::Judged;
use self::rows::{CHANGE, JUDGEMENT, SPREAD};
use self::sides::Sides;
use super::answer::Answer;
use super::code_diff;
use super::gate::samples::Samples;
use super::options::{Level, SummaryOptions};
use super::shared::groups::{Group, by_labels, note_on_unlabelled};
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::catalog::Catalog;
use crate::{Error, Result};

pub const COMPARE: Summary = Summary {
    name: "compare",
    question: "What changed from A to B, and whether a kernel got slower",
    operands: &["A", "B"],
    flags: &[
        "--by",
        "--fail-above",
        "--level kernel",
        "--level instruction",
    ],
    columns: |options| match options.level {
        Some(Level::Instruction) => code_diff::COLUMNS.to_vec(),
        _ => [CHANGE, JUDGEMENT, SPREAD].concat(),
    },
    run,
};

/// What the comparisons of thread traces and of runs both start from.
struct Comparison<'a> {
    options: &'a SummaryOptions,
    sides: Sides,
    /// The captures of both sides, by the further keys of `--by`. Kernels are matched within each.
    pools: Vec<Group>,
    /// A group for each capture of both sides. It gathers the notes.
    captures: Scope<'a>,
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    if options.level == Some(Level::Instruction) {
        let select = |operand: &str| sides::traces(catalog, operand, options);
        return code_diff::run(catalog, options, select);
    }
    let unpooled = options.unpooled();
    let sides = Sides::select(catalog, options)?;
    let members = sides.captures();

    let keys: Vec<_> = options.then_by.iter().map(String::as_str).collect();
    let pools = match keys[..] {
        [] => vec![Group::of_labels(Vec::new(), members.clone())],
        _ => by_labels(&catalog.labels()?, &members, &keys)?,
    };
    let unlabelled = note_on_unlabelled(members.len(), &pools, &keys);
    if let (Some(reason), []) = (&unlabelled, &pools[..]) {
        return Err(Error::Query(format!(
            "there is nothing to compare; {reason}"
        )));
    }
    let captures = Scope::of_captures(catalog, &unpooled, members)?;
    for note in unlabelled.iter().chain(&sides.notes) {
        captures.note(note);
    }

    let comparison = Comparison {
        options,
        sides,
        pools,
        captures,
    };
    if comparison.sides.are_runs {
        runs::compare(&comparison)
    } else {
        traces::compare(&comparison)
    }
}

impl Comparison<'_> {
    fn judge<'a>(&'a self, samples: &'a Samples) -> Vec<Judged<'a>> {
        let limit = self.options.fail_above;
        kernels::judge(&self.sides.groups, &self.pools, samples, limit)
    }

    /// Adds the notes, and the gate's decision.
    fn conclude(&self, mut answer: Answer, kernels: &[Judged]) -> Result<Answer> {
        answer.groups.label_keys = self.options.then_by.clone();
        notes::note_limits(&self.captures, kernels);
        let limit = self.options.fail_above;
        let failure = limit.and_then(|limit| notes::failure(&self.captures, kernels, limit));
        Ok(answer
            .with_top_per(&["kernel_name", "level"])
            .with_notes(self.captures.notes()?)
            .with_failure(failure))
    }
}
