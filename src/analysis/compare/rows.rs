//! The columns of `compare`, and the kernels' changes as an answer with them.

use polars::prelude::*;

use super::changes::{Change, Pair};
use super::kernels::Judged;
use super::spread::spread;
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::{GroupName, RowGroups};
use crate::catalog::engine::failed;

pub(super) const CHANGE: SummaryColumns = columns! {
    /// `kernel`, `class` or `opcode`.
    level: String,
    /// A figure of the whole kernel, or the class or mnemonic.
    item: String,
    /// A's figure. For a class or an opcode it is the total cycles of one traced wave.
    a: Float64,
    /// B's figure.
    b: Float64,
    /// B minus A.
    change: Float64,
    /// The change, as a share of A. Null if A is 0.
    change_percent: Float64,
    /// For a class or an opcode, its executions in one wave of A.
    a_hits: Float64,
    /// The same in B.
    b_hits: Float64,
    /// B minus A.
    change_hits: Float64,
    /// Its stall in one wave of A.
    a_stall_cycles: Float64,
    /// The same in B.
    b_stall_cycles: Float64,
    /// B minus A.
    change_stall_cycles: Float64,
    /// Its idle time in one wave of A.
    a_idle_cycles: Float64,
    /// The same in B.
    b_idle_cycles: Float64,
    /// B minus A.
    change_idle_cycles: Float64,
};

/// The same in all rows of a kernel.
pub(super) const JUDGEMENT: SummaryColumns = columns! {
    /// The kernel. Where the sides' names differ, it is B's.
    kernel_name: String,
    /// What the kernel is judged by: `cycles_per_iteration` or `span_cycles` in thread traces, and
    /// `mean_ns` or `total_ns` in runs.
    measure: String,
    /// Whether B is `slower`, `faster` or the `same` by that measure, or that is `unclear`.
    verdict: String,
    /// Why that measure, or which side lacks the kernel.
    reason: String,
    /// A's captures of the kernel.
    a_captures: Int64,
    /// B's.
    b_captures: Int64,
    /// The change of the measure's median over the captures, as a share of A's.
    judged_percent: Float64,
    /// The low end of its 95% interval. Null with fewer than five captures on a side.
    low_percent: Float64,
    /// The high end.
    high_percent: Float64,
};

pub(super) const SPREAD: SummaryColumns = columns! {
    /// For `cycles_per_iteration` and `lifetime_cycles_per_wave`, the least of any wave in A. For
    /// `span_cycles`, `mean_ns` and `total_ns`, the least of any capture.
    a_min: Float64,
    /// The greatest.
    a_max: Float64,
    /// The least in B.
    b_min: Float64,
    /// The greatest in B.
    b_max: Float64,
};

struct Row<'a> {
    /// The position of its kernel.
    group: usize,
    kernel: &'a Judged<'a>,
    change: &'a Change<'a>,
}

/// `changes` has the rows of each of `kernels`. Each kernel is a group of the answer.
pub fn to_answer(kernels: &[Judged], changes: &[Vec<Change>]) -> Result<Answer> {
    let mut rows = Vec::new();
    for (group, (kernel, changes)) in kernels.iter().zip(changes).enumerate() {
        rows.extend(changes.iter().map(|change| Row {
            group,
            kernel,
            change,
        }));
    }
    let mut columns = change_columns(&rows);
    columns.extend(judgement_columns(&rows));
    columns.extend(spread_columns(&rows));

    let name = |kernel: &Judged| GroupName::Label {
        labels: kernel.labels.to_vec(),
        captures: kernel.sides.iter().map(Vec::len).sum(),
    };
    let mut answer = Answer::new(DataFrame::new(rows.len(), columns).map_err(failed)?)?;
    answer.groups = RowGroups {
        names: kernels.iter().map(name).collect(),
        of_row: rows.iter().map(|row| row.group).collect(),
        ..RowGroups::default()
    };
    Ok(answer)
}

fn column<'a, T, Kind: ?Sized>(name: &str, rows: &[Row<'a>], cell: impl Fn(&Row<'a>) -> T) -> Column
where
    Series: NamedFrom<Vec<T>, Kind>,
{
    Column::new(name.into(), Vec::from_iter(rows.iter().map(cell)))
}

fn change_columns(rows: &[Row]) -> Vec<Column> {
    let mut columns = vec![
        column("level", rows, |row| row.change.level),
        column("item", rows, |row| row.change.item),
    ];
    let mut add_pair = |suffix: &str, pair: fn(&Change) -> Pair| {
        let mut add = |name: &str, figure: fn(Pair) -> Option<f64>| {
            let name = format!("{name}{suffix}");
            columns.push(column(&name, rows, |row| figure(pair(row.change))));
        };
        add("a", |pair| pair.a);
        add("b", |pair| pair.b);
        add("change", Pair::change);
        add("change_percent", Pair::change_percent);
    };
    add_pair("", |change| change.value);
    add_pair("_hits", |change| change.hits);
    add_pair("_stall_cycles", |change| change.stall_cycles);
    add_pair("_idle_cycles", |change| change.idle_cycles);
    columns
}

fn judgement_columns(rows: &[Row]) -> [Column; 9] {
    let interval = |row: &Row| row.kernel.judgement.interval;
    [
        column("kernel_name", rows, |row| row.kernel.name),
        column("measure", rows, |row| row.kernel.judgement.measure.name()),
        column("verdict", rows, |row| row.kernel.verdict.name()),
        column("reason", rows, |row| row.kernel.judgement.reason.as_str()),
        column("a_captures", rows, |row| row.kernel.sides[0].len() as i64),
        column("b_captures", rows, |row| row.kernel.sides[1].len() as i64),
        column("judged_percent", rows, |row| {
            row.kernel.judgement.change_percent
        }),
        column("low_percent", rows, |row| Some(interval(row)?.low)),
        column("high_percent", rows, |row| Some(interval(row)?.high)),
    ]
}

fn spread_columns(rows: &[Row]) -> [Column; 4] {
    let range = |row: &Row, side: usize| {
        spread(row.change.item, &row.kernel.sides[side]).filter(|_| row.change.level == "kernel")
    };
    [
        column("a_min", rows, |row| Some(range(row, 0)?.0)),
        column("a_max", rows, |row| Some(range(row, 0)?.1)),
        column("b_min", rows, |row| Some(range(row, 1)?.0)),
        column("b_max", rows, |row| Some(range(row, 1)?.1)),
    ]
}
