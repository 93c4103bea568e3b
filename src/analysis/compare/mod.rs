//! `compare A B`: what changed in each kernel, and whether it got slower.

mod changes;
mod notes;
mod rows;
mod sides;
mod spread;

use polars::prelude::*;

use self::changes::{Change, ItemCost, Side};
use self::rows::{CHANGE, JUDGEMENT, Judged, SPREAD};
use self::sides::MatchedKernel;
use super::answer::Answer;
use super::code_diff;
use super::gate::Judgement;
use super::gate::measure::Measure;
use super::gate::samples::{Sample, Samples};
use super::gate::statistics::median;
use super::layout::{ComparisonDetails, Layout, RowGroups};
use super::loops;
use super::options::{Level, SummaryOptions};
use super::shared::costs::Costs;
use super::shared::facts::{facts, instruction_cycles};
use super::shared::frames::{FrameSteps, union_by_name};
use super::shared::groups::{Group, by_labels, note_on_unlabelled};
use super::shared::matrix::MatrixWork;
use super::shared::scope::Scope;
use super::shared::words::counted;
use super::summary::Summary;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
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

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    if options.level == Some(Level::Instruction) {
        let select = |operand: &str| Ok(sides::select(catalog, operand, options)?.group);
        return code_diff::run(catalog, options, select);
    }
    let a = sides::select(catalog, &options.operands[0], options)?;
    let b = sides::select(catalog, &options.operands[1], options)?;
    let names = [a.group.name.clone(), b.group.name.clone()];

    let unpooled = options.unpooled();
    let mut members = a.group.captures.clone();
    if names[0] != names[1] {
        members.extend_from_slice(&b.group.captures);
    }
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
    unlabelled.into_iter().for_each(|note| captures.note(note));
    if let left_out @ 1.. = a.left_out + b.left_out {
        let left_out = counted(left_out, "capture");
        captures.note(format!(
            "left out, with no traced waves and code: {left_out}"
        ));
    }
    let matrix = MatrixWork::read(&captures)?;
    let loops = loops::find(&captures, &matrix)?;
    let samples = Samples::read(&captures, loops.clone())?;
    let kernels = sides::match_kernels([&a.group, &b.group], &pools, &samples);
    let kernels = judge(&captures, kernels, &samples);

    let matched = kernels
        .iter()
        .filter(|judged| judged.kernel.is_on_both_sides());
    let groups: Vec<Group> = matched
        .flat_map(|judged| judged.kernel.groups(&names))
        .collect();
    let figures = Figures::read(&Scope::of_groups(catalog, options, groups)?, &matrix, loops)?;
    let mut answer = to_answer(&captures, &kernels, &figures, &samples)?;
    answer.groups.label_keys = options.then_by.clone();

    notes::note_limits(&captures, &kernels);
    let limit = options.fail_above;
    let failure = limit.and_then(|limit| notes::failure(&captures, &kernels, limit));
    Ok(answer
        .with_top_per(&["kernel_name", "level"])
        .with_layout(Layout::Comparison(ComparisonDetails { sides: names }))
        .with_notes(captures.notes()?)
        .with_failure(failure))
}

fn samples_of<'a>(kernel: &MatchedKernel, samples: &'a Samples) -> [Vec<&'a Sample>; 2] {
    let sides = kernel.sides.each_ref();
    sides.map(|side| {
        side.iter()
            .map(|capture| &samples.by_id[&capture.id])
            .collect()
    })
}

/// Judges each kernel by itself. The worst comes first, and those without a change last.
fn judge(scope: &Scope, kernels: Vec<MatchedKernel>, samples: &Samples) -> Vec<Judged> {
    let limit = scope.options.fail_above;
    let mut all = Vec::new();
    for kernel in kernels {
        let [a, b] = samples_of(&kernel, samples);
        let judgement = Judgement::of([&a, &b]);
        let judged = Judged {
            verdict: judgement.verdict(limit),
            kernel,
            judgement,
        };
        if let Some(limit) = limit {
            let by_span = Judgement::by(Measure::Span, String::new(), [&a, &b]);
            notes::warn_of_span(scope, &judged, &by_span, limit);
        }
        all.push(judged);
    }
    let change = |judged: &Judged| judged.judgement.change_percent.unwrap_or(f64::NEG_INFINITY);
    all.sort_by(|first, second| change(second).total_cmp(&change(first)));
    all
}

/// The pooled figures of the kernels that both sides have. Groups come in pairs, A and then B.
struct Figures {
    /// A row for each group, with the fields of [`Side`].
    sides: DataFrame,
    /// The fields of [`ItemCost`], in the order of the groups.
    classes: DataFrame,
    opcodes: DataFrame,
}

impl Figures {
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
}

/// Each kernel is a group of the answer.
fn to_answer(
    captures: &Scope,
    kernels: &[Judged],
    figures: &Figures,
    samples: &Samples,
) -> Result<Answer> {
    let sides: Vec<Side> = records(&figures.sides)?;
    let items: [(_, Vec<ItemCost>); 2] = [
        ("class", records(&figures.classes)?),
        ("opcode", records(&figures.opcodes)?),
    ];
    let (mut frames, mut of_rows, mut group) = (Vec::new(), RowGroups::default(), 0);
    for judged in kernels {
        let changes = if judged.kernel.is_on_both_sides() {
            let groups = [group, group + 1];
            group += 2;
            notes::warn_of_differences(captures, groups.map(|at| &sides[at]));
            changes_between(groups, &sides, &items)
        } else {
            let span = |side: Vec<&Sample>| median(side.iter().filter_map(|one| one.span_cycles));
            vec![changes::of_unmatched_kernel(
                samples_of(&judged.kernel, samples).map(span),
            )]
        };
        frames.push(rows::to_frame(judged, &changes, &samples_of(&judged.kernel, samples))?.lazy());
        of_rows
            .of_row
            .extend(changes.iter().map(|_| of_rows.names.len()));
        of_rows
            .names
            .push(Group::of_labels(judged.kernel.labels.clone(), Vec::new()).name);
    }
    let mut answer = Answer::new(collect(union_by_name(frames)?)?)?;
    answer.groups = of_rows;
    Ok(answer)
}

fn changes_between<'a>(
    groups: [usize; 2],
    sides: &[Side],
    items: &[(&'static str, Vec<ItemCost<'a>>)],
) -> Vec<Change<'a>> {
    let sides = groups.map(|group| &sides[group]);
    let mut rows = changes::of_kernel(sides);
    for (level, costs) in items {
        let start_of = |group| costs.partition_point(|cost| cost.group < group);
        let costs = groups.map(|group| &costs[start_of(group)..start_of(group + 1)]);
        rows.extend(changes::of_items(level, sides, costs));
    }
    rows
}
