//! `compare` of thread traces: each kernel's figures, and its costs by class and by opcode.

use std::collections::HashSet;

use polars::prelude::*;

use super::changes::{self, Change, ItemCost, SideFigures};
use super::kernels::Judged;
use super::notes::{self, warn_of_differences};
use super::{Comparison, rows};
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::gate::measure::Measure;
use crate::analysis::gate::samples::Samples;
use crate::analysis::layout::{ComparisonDetails, Layout};
use crate::analysis::loops;
use crate::analysis::shared::costs::Costs;
use crate::analysis::shared::facts::{facts, instruction_cycles};
use crate::analysis::shared::frames::FrameSteps;
use crate::analysis::shared::groups::Group;
use crate::analysis::shared::matrix::MatrixWork;
use crate::analysis::shared::scope::Scope;
use crate::catalog::records::records;

pub fn compare(comparison: &Comparison) -> Result<Answer> {
    let Comparison {
        captures, sides, ..
    } = comparison;
    let matrix = MatrixWork::read(captures)?;
    let loops = loops::find(captures, &matrix)?;
    let mut samples = Samples::default();
    samples.add_traces(captures, loops.clone())?;
    let kernels = comparison.judge(&samples);
    if let Some(limit) = comparison.options.fail_above {
        notes::warn_of_spans(captures, &kernels, limit);
    }

    let matched = kernels.iter().filter(|kernel| kernel.is_on_both_sides());
    let groups = matched.flat_map(|kernel| groups_of(kernel, &sides.groups));
    let pooled = captures.regrouped(comparison.options, groups.collect())?;
    let figures = PooledFigures::read(&pooled, &matrix, loops)?;
    for note in pooled.into_own_notes() {
        captures.note(note);
    }

    let answer = rows::to_answer(&kernels, &figures.changes(captures, &kernels)?)?;
    let details = ComparisonDetails {
        sides: sides.names(),
    };
    comparison.conclude(answer.with_layout(Layout::Comparison(details)), &kernels)
}

/// The captures that each side has of a kernel.
fn groups_of(kernel: &Judged, sides: &[Group; 2]) -> [Group; 2] {
    [0, 1].map(|side| {
        let samples = kernel.sides[side].iter();
        let ids: HashSet<_> = samples.map(|sample| &*sample.capture_id).collect();
        let captures = sides[side].captures.iter();
        let captures = captures.filter(|capture| ids.contains(&*capture.id));
        Group {
            name: sides[side].name.clone(),
            captures: captures.cloned().collect(),
        }
    })
}

/// The pooled figures of the kernels that both sides have. Groups come in pairs, A and then B.
struct PooledFigures {
    /// A row for each group, with the fields of [`SideFigures`].
    sides: DataFrame,
    /// The fields of [`ItemCost`], in the order of the groups.
    classes: DataFrame,
    opcodes: DataFrame,
}

impl PooledFigures {
    fn read(scope: &Scope, matrix: &MatrixWork, loops: LazyFrame) -> Result<Self> {
        let costs = Costs::read(scope)?;
        let by_item = |key| scope.ranked(costs.by(&[key]).with_column(col(key).alias("item")), &[]);
        let (classes, opcodes) = (by_item("class")?, by_item("mnemonic")?);
        let main_loops = loops::main_loops(scope, loops)?.lazy();
        let of_loop = ["group", "cycles_per_iteration", "iterations_per_wave"];
        let sides = facts(scope)?
            .left_join_using(instruction_cycles(&classes), &["group"])
            .left_join_using(main_loops.select_named(&of_loop), &["group"])
            .left_join_using(matrix.use_of_simds(scope)?, &["group"]);
        Ok(Self {
            sides: scope.ranked(sides, &[])?,
            classes,
            opcodes,
        })
    }

    /// The rows of each of `kernels`.
    fn changes(&self, scope: &Scope, kernels: &[Judged]) -> Result<Vec<Vec<Change<'_>>>> {
        let sides: Vec<SideFigures> = records(&self.sides)?;
        let items: [(_, Vec<ItemCost>); 2] = [
            ("class", records(&self.classes)?),
            ("opcode", records(&self.opcodes)?),
        ];
        let mut next_group = 0;
        let of_kernel = |kernel: &Judged| {
            if !kernel.is_on_both_sides() {
                return vec![changes::of_measure(Measure::Span, &kernel.sides)];
            }
            let groups = [next_group, next_group + 1];
            next_group += 2;
            let sides = groups.map(|group| &sides[group]);
            warn_of_differences(scope, sides);

            let mut rows = changes::of_kernel(sides);
            for (level, costs) in &items {
                let start_of = |group| costs.partition_point(|cost| cost.group < group);
                let costs = groups.map(|group| &costs[start_of(group)..start_of(group + 1)]);
                rows.extend(changes::of_items(level, sides, costs));
            }
            rows
        };
        Ok(kernels.iter().map(of_kernel).collect())
    }
}
