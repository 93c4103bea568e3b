//! `regressions`: when each kernel got slower, and whether it has recovered.

mod history;

use std::collections::BTreeMap;

use polars::prelude::*;

use self::history::{ENOUGH_STEPS, History, Regression};
use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::gate::USUAL_LIMIT_PERCENT;
use super::gate::measure::Measure;
use super::gate::samples::{Sample, Samples};
use super::layout::{Layout, RowGroups, label_columns};
use super::loops;
use super::options::SummaryOptions;
use super::shared::frames::col_list;
use super::shared::groups::{Group, by_labels, note_on_unlabelled};
use super::shared::matrix::MatrixWork;
use super::shared::scope::Scope;
use super::shared::words::{counted, describe_kernel};
use super::summary::Summary;
use crate::Result;
use crate::catalog::engine::failed;
use crate::catalog::{Catalog, StoredCapture};

pub const REGRESSIONS: Summary = Summary {
    name: "regressions",
    question: "When each kernel got slower, over nights or commits",
    operands: &[],
    flags: &["--by", "--order-by", "--fail-above"],
    columns: |_| CHANGE.to_vec(),
    run,
};

const CHANGE: SummaryColumns = columns! {
    /// The kernel.
    kernel_name: String,
    /// The last value of the label `--order-by` before the change.
    last_good: String,
    /// The first value after it.
    first_bad: String,
    /// The first later value at which the kernel is as fast as before. Null if there is none.
    recovered: String,
    /// What the kernel is judged by: `cycles_per_iteration` or `span_cycles`.
    measure: String,
    /// The change, as a share of the level before it.
    change_percent: Float64,
    /// The standard deviation of the measure from one value to the next, where nothing changes.
    noise_percent: Float64,
    /// The change from the level before it to that at the end of the history.
    latest_percent: Float64,
    /// The measure before the change.
    good_cycles: Float64,
    /// The measure after it.
    bad_cycles: Float64,
};

const USUAL_ORDER: &str = "date";

/// The captures of one kernel that agree in the keys of `--by`.
struct Series<'a> {
    kernel_name: Option<&'a str>,
    labels: &'a [(String, String)],
    /// Each value of the label `--order-by`, in order, with its captures.
    steps: Vec<(&'a str, Vec<&'a Sample>)>,
}

/// A row of the answer.
struct Change<'a> {
    series: &'a Series<'a>,
    /// The last good value, the first bad one, and the first good one after that.
    values: [Option<&'a str>; 3],
    measure: Measure,
    noise_percent: f64,
    levels: Regression,
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let unpooled = options.unpooled();
    let catalog = &catalog.only(StoredCapture::is_trace)?;
    let scope = Scope::of_captures(catalog, &unpooled, with_waves(catalog)?)?;
    let groups = steps_of_groups(catalog, &scope, options)?;
    let loops = loops::find(&scope, &MatrixWork::read(&scope)?)?;
    let samples = Samples::read(&scope, loops)?;
    let all_series = series(&groups, &samples);

    // A limit below the usual one must see the smaller changes too.
    let limit = options.fail_above;
    let least_percent = limit
        .unwrap_or(f64::INFINITY)
        .clamp(0.0, USUAL_LIMIT_PERCENT);
    let changes = all_series
        .iter()
        .flat_map(|series| changes(series, least_percent));
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by(|a, b| {
        let by_recovery = a
            .levels
            .recovered
            .is_some()
            .cmp(&b.levels.recovered.is_some());
        by_recovery.then(b.percent().total_cmp(&a.percent()))
    });

    note_what_was_judged(&scope, &all_series, &changes);
    let failure = limit.and_then(|limit| failure(&all_series, &changes, limit));
    let answer = to_answer(&changes, options)?;
    Ok(answer.with_notes(scope.notes()?).with_failure(failure))
}

fn with_waves(catalog: &Catalog) -> Result<Vec<StoredCapture>> {
    Ok(catalog
        .only(StoredCapture::has_waves_and_code)?
        .captures()?
        .to_vec())
}

/// A group for each combination of the keys of `--by` and, last, the key of `--order-by`.
fn steps_of_groups(
    traces: &Catalog,
    scope: &Scope,
    options: &SummaryOptions,
) -> Result<Vec<Group>> {
    let (captures, labels) = (scope.catalog.captures()?, traces.labels()?);
    if let left_out @ 1.. = traces.captures()?.len() - captures.len() {
        let left_out = counted(left_out, "capture");
        scope.note(format!(
            "left out, with no traced waves and code: {left_out}"
        ));
    }
    if options.order_by.is_none() && labels.find(USUAL_ORDER)?.is_none() {
        scope.note(format!(
            "no capture has the label `{USUAL_ORDER}`; name the one that puts them in order with \
            --order-by LABEL"
        ));
        return Ok(Vec::new());
    }
    let mut keys = options.group_keys();
    keys.push(options.order_by.as_deref().unwrap_or(USUAL_ORDER));
    let groups = by_labels(&labels, captures, &keys)?;
    if let Some(note) = note_on_unlabelled(captures.len(), &groups, &keys) {
        scope.note(note);
    }
    Ok(groups)
}

fn series<'a>(groups: &'a [Group], samples: &'a Samples) -> Vec<Series<'a>> {
    let mut steps = BTreeMap::<_, Vec<(&str, Vec<&Sample>)>>::new();
    for group in groups {
        let Some(((_, value), labels)) = group.name.labels().split_last() else {
            continue;
        };
        let samples = group
            .captures
            .iter()
            .map(|capture| &samples.by_id[&capture.id]);
        for sample in samples.filter(|sample| Measure::Span.of(sample).is_some()) {
            let steps = steps
                .entry((sample.kernel_name.as_deref(), labels))
                .or_default();
            match steps.last_mut() {
                Some((last, captures)) if last == value => captures.push(sample),
                _ => steps.push((value, vec![sample])),
            }
        }
    }
    let series = |((kernel_name, labels), steps)| Series {
        kernel_name,
        labels,
        steps,
    };
    steps.into_iter().map(series).collect()
}

impl Series<'_> {
    /// Cycles per iteration only if the gate would use them between the first step and each other.
    fn measure(&self) -> Measure {
        let first = &self.steps[0].1;
        let is_comparable = |(_, step): &(_, Vec<&Sample>)| {
            let measure = Measure::CyclesPerIteration;
            Measure::choose([first, step]).0 == measure
                && step.iter().all(|sample| measure.of(sample).is_some())
        };
        if self.steps.iter().all(is_comparable) {
            Measure::CyclesPerIteration
        } else {
            Measure::Span
        }
    }
}

fn changes<'a>(series: &'a Series<'a>, least_percent: f64) -> Vec<Change<'a>> {
    let measure = series.measure();
    let values =
        |(_, step): &(_, Vec<&Sample>)| step.iter().filter_map(|one| measure.of(one)).collect();
    let history = History::new(&series.steps.iter().map(values).collect::<Vec<_>>());
    let change = |levels: Regression| {
        let steps = [
            Some(levels.first_bad - 1),
            Some(levels.first_bad),
            levels.recovered,
        ];
        Change {
            series,
            values: steps.map(|step| Some(series.steps[step?].0)),
            measure,
            noise_percent: history.noise_percent(),
            levels,
        }
    };
    history
        .regressions(least_percent)
        .into_iter()
        .map(change)
        .collect()
}

impl Change<'_> {
    fn percent(&self) -> f64 {
        100.0 * (self.levels.bad / self.levels.good - 1.0)
    }

    fn latest_percent(&self) -> f64 {
        100.0 * (self.levels.latest / self.levels.good - 1.0)
    }
}

fn note_what_was_judged(scope: &Scope, all: &[Series], changes: &[Change]) {
    let histories = |count: usize| {
        format!(
            "{count} {}",
            if count == 1 { "history" } else { "histories" }
        )
    };
    if let short @ 1.. = all
        .iter()
        .filter(|series| series.steps.len() < ENOUGH_STEPS)
        .count()
    {
        scope.note(format!(
            "{} with fewer than {ENOUGH_STEPS} steps, whose noise is only that within a step",
            histories(short)
        ));
    }
    if all.iter().any(|series| series.kernel_name.is_none()) {
        scope.note("warning: captures without a kernel name are taken for one kernel");
    }
    if changes.is_empty() && !all.is_empty() {
        scope.note(format!(
            "no change for the worse in {}",
            histories(all.len())
        ));
    }
}

/// Why the gate fails, if it does.
fn failure(all: &[Series], changes: &[Change], limit: f64) -> Option<String> {
    if all.iter().all(|series| series.steps.len() < 2) {
        let reason = "--fail-above has nothing to judge: no kernel has two steps of history";
        return Some(reason.to_owned());
    }
    let is_open =
        |change: &&Change| change.levels.recovered.is_none() && change.latest_percent() > limit;
    let open: Vec<_> = changes.iter().filter(is_open).collect();
    let worst = open.first()?;
    Some(format!(
        "{} above the limit of {limit}% and not recovered; {} is {:.2}% slower since {}",
        counted(open.len(), "regression"),
        describe_kernel(worst.series.kernel_name, worst.series.labels),
        worst.latest_percent(),
        worst.values[1].unwrap_or_default()
    ))
}

fn to_answer(changes: &[Change], options: &SummaryOptions) -> Result<Answer> {
    let values = |at: usize| changes.iter().map(|one| one.values[at]).collect::<Vec<_>>();
    let figures = |figure: fn(&Change) -> f64| changes.iter().map(figure).collect::<Vec<_>>();
    let frame = df!(
        "kernel_name" => changes.iter().map(|one| one.series.kernel_name).collect::<Vec<_>>(),
        "last_good" => values(0),
        "first_bad" => values(1),
        "recovered" => values(2),
        "measure" => changes.iter().map(|one| one.measure.name()).collect::<Vec<_>>(),
        "change_percent" => figures(|one| one.percent()),
        "noise_percent" => figures(|one| one.noise_percent),
        "latest_percent" => figures(|one| one.latest_percent()),
        "good_cycles" => figures(|one| one.levels.good),
        "bad_cycles" => figures(|one| one.levels.bad),
    );

    let keys = options.group_keys();
    let shown = [
        col_list(&[
            "first_bad",
            "recovered",
            "change_percent",
            "noise_percent",
            "measure",
        ]),
        label_columns(keys.len()),
        col_list(&["kernel_name"]),
    ];
    let name = |one: &Change| Group::of_labels(one.series.labels.to_vec(), Vec::new()).name;
    let mut answer = Answer::new(frame.map_err(failed)?)?;
    answer.groups = RowGroups {
        label_keys: keys.into_iter().map(str::to_owned).collect(),
        names: changes.iter().map(name).collect(),
        of_row: (0..changes.len()).collect(),
    };
    Ok(answer.with_layout(Layout::Narrow(shown.concat())))
}
