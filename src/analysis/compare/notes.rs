//! What `compare` says beside its rows: what limits the comparison, and whether the gate passed.

use super::changes::SideFigures;
use super::kernels::Judged;
use crate::analysis::gate::Verdict;
use crate::analysis::gate::measure::{Measure, have_other_grids};
use crate::analysis::gate::statistics::ENOUGH_CAPTURES;
use crate::analysis::shared::scope::Scope;
use crate::analysis::shared::words::{counted, describe_kernel, gpu_name};

/// The most kernels that a note names.
const NAMED_KERNELS: usize = 5;
/// What a note keeps of a kernel's name. Those of templates can fill a screen.
const NAME_CHARACTERS: usize = 120;

pub fn warn_if_unlike(scope: &Scope, what: &str, values: [Option<String>; 2], consequence: &str) {
    let [a, b] = values.map(|value| value.unwrap_or("not known".to_owned()));
    if a != b {
        scope.note(format!(
            "warning: the {what} differs ({a} against {b}){consequence}"
        ));
    }
}

pub fn warn_of_differences(scope: &Scope, sides: [&SideFigures; 2]) {
    let warn = |what, values, consequence| warn_if_unlike(scope, what, values, consequence);
    // A target and a generation are not told apart.
    let has_targets = sides.iter().all(|side| side.gfx_target.is_some());
    let gpu = |side: &SideFigures| gpu_name(side.gfx_target.filter(|_| has_targets), side.gfx_ip);
    warn("GPU", sides.map(gpu), "");
    warn(
        "kernel",
        sides.map(|side| side.kernel_name.map(str::to_owned)),
        "",
    );
    warn(
        "timing style",
        sides.map(|side| side.producer.map(str::to_owned)),
        ", which can move cycles between stall and idle",
    );
}

/// Says which verdicts rest on little, and which kernels have none.
pub fn note_limits(scope: &Scope, kernels: &[Judged]) {
    let is_point = |judged: &&Judged| {
        judged.judgement.change_percent.is_some() && judged.judgement.interval.is_none()
    };
    if let Some(few) = kernels.iter().find(is_point) {
        let [a, b] = few.judgement.captures;
        scope.note(format!(
            "A has {} and B has {b}, so the change may be noise; for a 95% interval, pool at \
            least {ENOUGH_CAPTURES} on each side with --by LABEL",
            counted(a, "capture")
        ));
    }
    for (side, letter) in ["B", "A"].into_iter().enumerate() {
        let unmatched = kernels
            .iter()
            .filter(|judged| judged.sides[side].is_empty());
        if let Some(names) = names(unmatched) {
            scope.note(format!("not judged, since only {letter} has them: {names}"));
        }
    }
    let is_untimed =
        |judged: &&Judged| judged.is_on_both_sides() && judged.judgement.change_percent.is_none();
    if let Some(names) = names(kernels.iter().filter(is_untimed)) {
        scope.note(format!(
            "not judged, since a side has no time for them: {names}"
        ));
    }
    let is_unnamed_pool =
        |judged: &Judged| judged.name.is_none() && judged.sides.iter().any(|side| side.len() > 1);
    if kernels.iter().any(is_unnamed_pool) {
        scope.note(
            "warning: captures without a kernel name are taken for one kernel; keep the code \
            objects beside the .att files, or choose captures with --capture",
        );
    }
}

/// Warns of a span above the limit, where cycles per iteration decide and pass.
pub fn warn_of_spans(scope: &Scope, kernels: &[Judged], limit: f64) {
    for judged in kernels.iter().filter(|one| !one.judgement.exceeds(limit)) {
        let by_span = judged.by(Measure::Span);
        if let Some(change) = by_span.describe_change().filter(|_| by_span.exceeds(limit)) {
            scope.note(format!(
                "warning: {} passes by its cycles per iteration, but its {change}, which is above \
                the limit; `occupancy` shows whether more waves ran or some started late",
                name(judged)
            ));
        }
    }
}

/// Warns of total times above the limit, where the time of a launch decides and passes.
pub fn warn_of_more_launches(scope: &Scope, kernels: &[Judged], limit: f64) {
    let hides_rise =
        |one: &&Judged| !one.judgement.exceeds(limit) && one.by(Measure::TotalTime).exceeds(limit);
    if let Some(names) = names(kernels.iter().filter(hides_rise)) {
        scope.note(format!(
            "warning: these pass by the time of a launch, but B launches them more often, and \
            their total time is above the limit: {names}"
        ));
    }
}

/// Warns of verdicts on the time of a launch that another problem size would explain too.
pub fn warn_of_other_grids(scope: &Scope, kernels: &[Judged]) {
    let is_doubtful = |one: &&Judged| {
        one.judgement.measure == Measure::MeanTime
            && matches!(one.verdict, Verdict::Slower | Verdict::Faster)
            && have_other_grids([&one.sides[0], &one.sides[1]])
    };
    if let Some(names) = names(kernels.iter().filter(is_doubtful)) {
        scope.note(format!(
            "warning: the grid of these changed too, so a launch may not do the same work: {names}"
        ));
    }
}

/// Why the gate fails, if it does. `kernels` are in order, the worst first.
pub fn failure(scope: &Scope, kernels: &[Judged], limit: f64) -> Option<String> {
    let changes = kernels
        .iter()
        .filter_map(|one| Some((one, one.judgement.describe_change()?)));
    let (failed, passed): (Vec<_>, Vec<_>) =
        changes.partition(|(judged, _)| judged.judgement.exceeds(limit));
    let sentence = |(judged, change): &(&Judged, String), word: &str| {
        let text = format!("{change}, which is {word} the limit of {limit}%");
        match kernels {
            [_] => text,
            _ => format!("in {}, {text}", name(judged)),
        }
    };
    let judged = counted(failed.len() + passed.len(), "kernel");
    match (&failed[..], &passed[..]) {
        ([], []) => {
            let reason = "--fail-above has nothing to judge: no kernel has a time on both sides";
            return Some(reason.to_owned());
        }
        ([only], []) => return Some(sentence(only, "above")),
        ([worst, ..], _) => {
            let (count, worst) = (failed.len(), sentence(worst, "above"));
            return Some(format!("{count} of {judged} regressed; {worst}"));
        }
        ([], [only]) if only.0.verdict != Verdict::Unclear => {
            scope.note(sentence(only, "not above"));
        }
        ([], _) => scope.note(format!(
            "none of {judged} is surely above the limit of {limit}%"
        )),
    }
    let is_doubtful = |one: &&(&Judged, String)| one.0.judgement.change_percent > Some(limit);
    for (judged, change) in passed.iter().filter(is_doubtful).take(NAMED_KERNELS) {
        scope.note(format!(
            "warning: in {}, {change}, which may be above the limit; more captures would tell",
            name(judged)
        ));
    }
    None
}

fn name(judged: &Judged) -> String {
    let mut name = describe_kernel(judged.name, &[]);
    if let Some((end, _)) = name.char_indices().nth(NAME_CHARACTERS) {
        name.replace_range(end.., "…");
    }
    describe_kernel(Some(&name), judged.labels)
}

/// `None` if there is no kernel.
fn names<'a>(kernels: impl Iterator<Item = &'a Judged<'a>>) -> Option<String> {
    let mut names: Vec<_> = kernels.map(name).collect();
    if let more @ 1.. = names.len().saturating_sub(NAMED_KERNELS) {
        names.truncate(NAMED_KERNELS);
        names.push(format!("and {more} more"));
    }
    (!names.is_empty()).then(|| names.join("; "))
}
