//! `compare` of runs: the time of each kernel's launches.

use std::collections::{BTreeSet, HashSet};

use polars::prelude::*;

use super::changes::{self, Change, Pair};
use super::kernels::Judged;
use super::notes::{warn_if_unlike, warn_of_more_launches, warn_of_other_grids};
use super::{Comparison, rows};
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::gate::Verdict;
use crate::analysis::gate::measure::Measure;
use crate::analysis::gate::samples::Samples;
use crate::analysis::gate::statistics::median;
use crate::analysis::layout::{Layout, Section, duration};
use crate::analysis::runs::doubts::with_counted_launches;
use crate::analysis::shared::groups::Group;
use crate::analysis::shared::words::counted;
use crate::catalog::engine::failed;

/// The kernels of each table on the screen, unless `--top` is given.
const SHOWN_KERNELS: usize = 10;

pub fn compare(comparison: &Comparison) -> Result<Answer> {
    let mut samples = Samples::default();
    samples.add_runs(&comparison.captures)?;
    let kernels = comparison.judge(&samples);
    warn_of_differences(comparison, &kernels)?;
    warn_of_other_grids(&comparison.captures, &kernels);

    // Runs that differ in a further key of `--by` are different programs, and have no one total.
    let total = match (&comparison.pools[..], &comparison.sides.groups) {
        ([_], [a, b]) => Pair {
            a: time_of(a, &samples),
            b: time_of(b, &samples),
        },
        _ => Pair::default(),
    };
    if let Some(limit) = comparison.options.fail_above {
        warn_of_more_launches(&comparison.captures, &kernels, limit);
        warn_of_total(comparison, &kernels, total, limit);
    }

    let answer = rows::to_answer(&kernels, &Vec::from_iter(kernels.iter().map(changes)))?;
    let screen = Layout::Sections(screen(comparison, &kernels, total)?);
    comparison.conclude(answer.with_layout(screen), &kernels)
}

fn changes(kernel: &Judged) -> Vec<Change<'static>> {
    vec![
        changes::of_measure(Measure::MeanTime, &kernel.sides),
        changes::of_measure(Measure::TotalTime, &kernel.sides),
        Change::of_whole_kernel("calls", calls(kernel)),
    ]
}

fn calls(kernel: &Judged) -> Pair {
    Pair::of_medians(&kernel.sides, |sample| Some(sample.launches()?.count))
}

/// The time of all kernels, in the median capture.
fn time_of(side: &Group, samples: &Samples) -> Option<f64> {
    median(side.captures.iter().filter_map(|capture| {
        let kernels = samples.of(capture).iter();
        let times = kernels.filter_map(|kernel| Measure::TotalTime.of(kernel));
        times.reduce(|sum, time| sum + time)
    }))
}

fn warn_of_differences(comparison: &Comparison, kernels: &[Judged]) -> Result<()> {
    let (scope, sides) = (&comparison.captures, comparison.sides.groups.each_ref());
    let targets = scope.catalog.labels()?.values("gfx_target")?;
    let gpus = sides.map(|side| {
        let known = side.captures.iter().filter_map(|one| targets.get(&one.id));
        let known: BTreeSet<_> = known.map(String::as_str).collect();
        (!known.is_empty()).then(|| Vec::from_iter(known).join(" and "))
    });
    if gpus.iter().all(Option::is_some) {
        warn_if_unlike(scope, "GPU", gpus, "");
    }
    // Only a side's single kernel can be matched with one of another name.
    if let Some(kernel) = kernels.first().filter(|one| one.is_on_both_sides()) {
        let names = kernel.sides.each_ref().map(|side| side[0].name());
        warn_if_unlike(
            scope,
            "kernel",
            names.map(|name| name.map(str::to_owned)),
            "",
        );
    }
    let counted = with_counted_launches(scope)?;
    let counted: HashSet<_> = counted.captures()?.iter().map(|one| &one.id).collect();
    let has_counters = |side: &Group| side.captures.iter().any(|one| counted.contains(&one.id));
    if has_counters(sides[0]) != has_counters(sides[1]) {
        scope
            .note("warning: only one side collected counters, which can change its kernels' times");
    }
    Ok(())
}

/// A kernel that was replaced by a slower one of another name is judged nowhere, but shows here.
fn warn_of_total(comparison: &Comparison, kernels: &[Judged], total: Pair, limit: f64) {
    if let Some(change) = total.change_percent().filter(|&change| change > limit)
        && !kernels.iter().any(|kernel| kernel.judgement.exceeds(limit))
    {
        comparison.captures.note(format!(
            "warning: no kernel fails, but the time of all kernels changed by {change:+.2}%"
        ));
    }
}

/// A table for each verdict, and one for the kernels that only one side has.
fn screen(comparison: &Comparison, kernels: &[Judged], total: Pair) -> Result<Vec<Section>> {
    let [a, b] = comparison.sides.names().map(|name| name.heading());
    let mut head = Section::default().text("a:", a).text("b:", b);
    if let (Some(a), Some(b), Some(change)) = (total.a, total.b, total.change_percent()) {
        let [a, b] = [a, b].map(duration);
        head = head.text(
            "Time",
            format!("all kernels take {a} in a, and {b} in b ({change:+.2}%)"),
        );
    }

    let with_verdict = |verdict| {
        let is_listed = |kernel: &&Judged| kernel.is_on_both_sides() && kernel.verdict == verdict;
        kernels.iter().filter(is_listed).collect::<Vec<_>>()
    };
    let only_on = |side: usize| {
        let is_listed = |kernel: &&Judged| kernel.sides[1 - side].is_empty();
        kernels.iter().filter(is_listed).collect::<Vec<_>>()
    };
    let lists = [
        ("slower", with_verdict(Verdict::Slower)),
        ("unclear", with_verdict(Verdict::Unclear)),
        ("faster", with_verdict(Verdict::Faster)),
        ("only in b", only_on(1)),
        ("only in a", only_on(0)),
        ("as fast", with_verdict(Verdict::Same)),
    ];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let (mut counts, mut tables) = (Vec::new(), Vec::new());
    for (what, list) in lists {
        counts.push(format!("{} {what}", list.len()));
        let title = format!("{} {what}", counted(list.len(), "kernel"));
        let section = Section::titled(title);
        tables.push(section.table(table(list)?, vec![all().as_expr()], SHOWN_KERNELS));
    }
    Ok([vec![head.text("Kernels", counts.join(", "))], tables].concat())
}

/// Those whose total time changed most come first.
fn table(mut kernels: Vec<&Judged>) -> Result<DataFrame> {
    let times = |kernel: &Judged, measure| changes::of_measure(measure, &kernel.sides).value;
    let total_change = |kernel: &Judged| {
        let Pair { a, b } = times(kernel, Measure::TotalTime);
        b.unwrap_or(0.0) - a.unwrap_or(0.0)
    };
    kernels.sort_by(|x, y| total_change(y).abs().total_cmp(&total_change(x).abs()));

    let figures = |figure: &dyn Fn(&Judged) -> Option<f64>| {
        Vec::from_iter(kernels.iter().map(|kernel| figure(kernel)))
    };
    let texts = |text: fn(&Judged) -> Option<String>| {
        Vec::from_iter(kernels.iter().map(|kernel| text(kernel)))
    };
    df!(
        "change_percent" => figures(&|kernel| kernel.judgement.change_percent),
        "low_percent" => figures(&|kernel| Some(kernel.judgement.interval?.low)),
        "high_percent" => figures(&|kernel| Some(kernel.judgement.interval?.high)),
        "mean a_ns" => figures(&|kernel| times(kernel, Measure::MeanTime).a),
        "mean b_ns" => figures(&|kernel| times(kernel, Measure::MeanTime).b),
        "total change_ns" => figures(&|kernel| Some(total_change(kernel))),
        "calls" => texts(describe_calls),
        "judged by" => texts(describe_unusual_measure),
        "labels" => texts(describe_labels),
        "kernel" => texts(|kernel| kernel.name.map(str::to_owned)),
    )
    .map_err(failed)
}

/// Such as `12`, or `12 to 24`.
fn describe_calls(kernel: &Judged) -> Option<String> {
    match calls(kernel) {
        Pair {
            a: Some(a),
            b: Some(b),
        } if a != b => Some(format!("{a} to {b}")),
        Pair { a, b } => a.or(b).map(|calls| calls.to_string()),
    }
}

fn describe_unusual_measure(kernel: &Judged) -> Option<String> {
    (kernel.judgement.measure == Measure::TotalTime).then(|| "total".to_owned())
}

fn describe_labels(kernel: &Judged) -> Option<String> {
    let values = Vec::from_iter(kernel.labels.iter().map(|(_, value)| value.as_str()));
    (!values.is_empty()).then(|| values.join("/"))
}
