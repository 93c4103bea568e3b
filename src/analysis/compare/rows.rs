//! The columns of `compare`, and one kernel's changes as a frame of them.

use polars::prelude::*;

use super::changes::{Change, Pair};
use super::sides::MatchedKernel;
use super::spread::spread;
use crate::Result;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::gate::samples::Sample;
use crate::analysis::gate::{Judgement, Verdict};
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
    /// What the kernel is judged by: `cycles_per_iteration` or `span_cycles`.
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
    /// `span_cycles`, the least of any capture.
    a_min: Float64,
    /// The greatest.
    a_max: Float64,
    /// The least in B.
    b_min: Float64,
    /// The greatest in B.
    b_max: Float64,
};

/// A kernel, and what the gate makes of it.
pub struct Judged {
    pub kernel: MatchedKernel,
    pub judgement: Judgement,
    pub verdict: Verdict,
}

pub fn to_frame(
    judged: &Judged,
    changes: &[Change],
    samples: &[Vec<&Sample>; 2],
) -> Result<DataFrame> {
    let mut columns = change_columns(changes);
    columns.extend(judgement_columns(judged, changes.len()));
    for (side, samples) in ["a", "b"].into_iter().zip(samples) {
        let range =
            |change: &Change| spread(change.item, samples).filter(|_| change.level == "kernel");
        let (least, greatest): (Vec<_>, Vec<_>) =
            changes.iter().map(range).map(Option::unzip).unzip();
        columns.push(Column::new(format!("{side}_min").into(), least));
        columns.push(Column::new(format!("{side}_max").into(), greatest));
    }
    DataFrame::new(changes.len(), columns).map_err(failed)
}

fn change_columns(rows: &[Change]) -> Vec<Column> {
    let texts = |name: &str, text: for<'a> fn(&Change<'a>) -> &'a str| {
        Column::new(name.into(), rows.iter().map(text).collect::<Vec<_>>())
    };
    let mut columns = vec![
        texts("level", |row| row.level),
        texts("item", |row| row.item),
    ];
    let mut add_pair = |suffix: &str, pair: fn(&Change) -> Pair| {
        let mut add = |name: &str, figure: fn(Pair) -> Option<f64>| {
            let figures: Vec<_> = rows.iter().map(pair).map(figure).collect();
            columns.push(Column::new(format!("{name}{suffix}").into(), figures));
        };
        add("a", |pair| pair.a);
        add("b", |pair| pair.b);
        add("change", Pair::change);
        add("change_percent", Pair::change_percent);
    };
    add_pair("", |row| row.value);
    add_pair("_hits", |row| row.hits);
    add_pair("_stall_cycles", |row| row.stall_cycles);
    add_pair("_idle_cycles", |row| row.idle_cycles);
    columns
}

fn judgement_columns(judged: &Judged, height: usize) -> [Column; 9] {
    let Judged {
        kernel,
        judgement,
        verdict,
    } = judged;
    let text = |name: &str, value: Option<&str>| Column::new(name.into(), vec![value; height]);
    let number = |name: &str, value: Option<f64>| Column::new(name.into(), vec![value; height]);
    let count = |name: &str, side: usize| {
        Column::new(name.into(), vec![kernel.sides[side].len() as i64; height])
    };
    [
        text("kernel_name", kernel.name.as_deref()),
        text("measure", Some(judgement.measure.name())),
        text("verdict", Some(verdict.name())),
        text("reason", Some(&judgement.reason)),
        count("a_captures", 0),
        count("b_captures", 1),
        number("judged_percent", judgement.change_percent),
        number(
            "low_percent",
            judgement.interval.map(|interval| interval.low),
        ),
        number(
            "high_percent",
            judgement.interval.map(|interval| interval.high),
        ),
    ]
}
