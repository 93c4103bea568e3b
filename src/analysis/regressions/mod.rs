//! `regressions`: when each kernel got slower, and whether it has recovered.

mod history;
mod series;
mod trends;

use polars::prelude::*;

use self::history::{ENOUGH_STEPS, History, Regression};
pub use self::series::USUAL_ORDER;
use self::series::{Records, Series};
pub use self::trends::{Trend, TrendStep, with_trends};
use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::gate::USUAL_LIMIT_PERCENT;
use super::layout::{GroupName, Layout, RowGroups, label_columns};
use super::next::NextCommand;
use super::options::SummaryOptions;
use super::shared::frames::col_list;
use super::shared::words::{counted, describe_kernel};
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;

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
    /// What the kernel is judged by: `cycles_per_iteration` or `span_cycles` in thread traces, and
    /// `mean_ns` or `total_ns` in runs.
    measure: String,
    /// The change, as a share of the level before it.
    change_percent: Float64,
    /// The standard deviation of the measure from one value to the next, where nothing changes.
    noise_percent: Float64,
    /// The change from the level before it to that at the end of the history.
    latest_percent: Float64,
    /// The measure before the change.
    good_level: Float64,
    /// The measure after it.
    bad_level: Float64,
};

/// A row of the answer.
struct Change<'a> {
    series: &'a Series<'a>,
    /// The last good value, the first bad one, and the first good one after that.
    values: [Option<&'a str>; 3],
    noise_percent: f64,
    levels: Regression,
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let records = Records::read(catalog, options)?;
    judge(&records, &records.series(), options)
}

fn judge(records: &Records, all_series: &[Series], options: &SummaryOptions) -> Result<Answer> {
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

    let failure = limit.and_then(|limit| failure(all_series, &changes, limit));
    Ok(to_answer(&changes, options)?
        .with_notes(records.notes.clone())
        .with_notes(what_was_judged(all_series, &changes))
        .with_failure(failure))
}

fn changes<'a>(series: &'a Series<'a>, least_percent: f64) -> Vec<Change<'a>> {
    let steps = series.steps.iter().map(|step| step.figures(series.measure));
    let history = History::new(&Vec::from_iter(steps));
    let change = |levels: Regression| {
        let steps = [
            Some(levels.first_bad - 1),
            Some(levels.first_bad),
            levels.recovered,
        ];
        Change {
            series,
            values: steps.map(|step| Some(series.steps[step?].value)),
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

fn what_was_judged(all: &[Series], changes: &[Change]) -> Vec<String> {
    let histories = |count: usize| match count {
        1 => "1 history".to_owned(),
        _ => format!("{count} histories"),
    };
    let mut notes = Vec::new();
    let short = all.iter().filter(|one| one.steps.len() < ENOUGH_STEPS);
    if let short @ 1.. = short.count() {
        notes.push(format!(
            "{} with fewer than {ENOUGH_STEPS} steps: too few to measure the noise from step to \
            step, so a change there may be noise",
            histories(short)
        ));
    }
    if all.iter().any(|series| series.kernel_name.is_none()) {
        notes.push("warning: captures without a kernel name are taken for one kernel".to_owned());
    }
    if changes.is_empty() && !all.is_empty() {
        notes.push(format!(
            "no change for the worse in {}",
            histories(all.len())
        ));
    }
    notes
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
        "measure" => changes.iter().map(|one| one.series.measure.name()).collect::<Vec<_>>(),
        "change_percent" => figures(|one| one.percent()),
        "noise_percent" => figures(|one| one.noise_percent),
        "latest_percent" => figures(|one| one.latest_percent()),
        "good_level" => figures(|one| one.levels.good),
        "bad_level" => figures(|one| one.levels.bad),
    );

    let keys = options.group_keys();
    let shown = [
        col_list(&[
            "last_good",
            "first_bad",
            "recovered",
            "change_percent",
            "noise_percent",
            "measure",
        ]),
        label_columns(keys.len()),
        col_list(&["kernel_name"]),
    ];
    let name = |one: &Change| GroupName::Label {
        labels: one.series.labels.to_vec(),
        captures: one.series.steps.iter().map(|step| step.samples.len()).sum(),
    };
    let mut answer = Answer::new(frame.map_err(failed)?)?;
    answer.groups = RowGroups {
        label_keys: keys.into_iter().map(str::to_owned).collect(),
        names: changes.iter().map(name).collect(),
        of_row: (0..changes.len()).collect(),
    };
    Ok(answer
        .with_layout(Layout::Narrow(shown.concat()))
        .with_next_if_any(changes.first().map(|worst| comparison(worst, options))))
}

/// The command that compares the steps on either side of a change.
fn comparison(change: &Change, options: &SummaryOptions) -> NextCommand {
    let order_key = options.order_by.as_deref().unwrap_or(USUAL_ORDER);
    let keys = [order_key].into_iter().chain(options.group_keys());
    let words = ["compare"]
        .into_iter()
        .chain(change.values[..2].iter().flatten().copied())
        .chain(keys.flat_map(|key| ["--by", key]));
    NextCommand::new(words)
}
