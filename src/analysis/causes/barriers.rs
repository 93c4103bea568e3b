//! `barriers`: the waves that the others wait for, and what held them up.

use std::cmp::Reverse;

use polars::prelude::*;

use super::activity::Activity;
use super::replay::{GroupProfile, Instruction, Profile, Skew};
use super::rows::{Rows, column, disassembly_column, kernel_name_column, place_columns};
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::Layout;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::frames::{any_row, col_list};
use crate::analysis::shared::groups::group_columns;
use crate::analysis::shared::scope::Scope;
use crate::analysis::summary::Summary;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::schema::Table;

pub const BARRIERS: Summary = Summary {
    name: "barriers",
    question: "How long waves wait for the last one at barriers, and what delays it",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), COLUMNS].concat(),
    run,
};

const COLUMNS: SummaryColumns = columns! {
    /// The barrier at which the laggard, the last wave, arrived, in the table `code`. Null with
    /// `--by`.
    code_id: Int32,
    /// The kernel or function that holds it.
    kernel_name: String,
    /// Its address in its code object.
    address: Int64,
    /// Its `file:line`.
    source: String,
    /// The class that the laggard spent most on since its previous barrier, or `idle`, or `launch`.
    /// A wait on several counters counts by the access that ended it, where that is known.
    cause: String,
    /// How often waves of one compute unit were released together, with such a laggard.
    episodes: Int64,
    /// The other waves' waits for the laggard, summed over the episodes.
    skew_cycles: Int64,
    /// Skew, as a share of the traced waves' lifetime.
    skew_percent: Float64,
    /// The mean number of traced waves in an episode.
    waves_per_episode: Float64,
    /// The instruction of that class that held the laggards longest, in the table `code`. Null with
    /// `--by`.
    cause_code_id: Int32,
    /// Its address.
    cause_address: Int64,
    /// Its disassembly.
    cause_text: String,
    /// Its `file:line`.
    cause_source: String,
};

struct Row<'a> {
    group: usize,
    barrier: &'a Instruction,
    cause: Activity,
    culprit: Option<&'a Instruction>,
    skew: &'a Skew,
    share_percent: Option<f64>,
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_instructions(catalog, options)?;
    answer(&scope, Rows::replayed(&scope, columns_of)?)
}

fn rows_of(group: usize, profile: &Profile) -> Vec<Row<'_>> {
    let rows = profile.skews.iter().map(|(&(barrier, cause), skew)| Row {
        group,
        barrier: &profile.code[barrier],
        cause,
        culprit: skew
            .main_instruction()
            .map(|position| &profile.code[position]),
        skew,
        share_percent: profile.share_percent(skew.cycles),
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| Reverse(row.skew.cycles));
    rows
}

/// `group`, and the declared columns.
pub fn columns_of(scope: &Scope, profiles: &[GroupProfile]) -> Vec<Column> {
    let rows = profiles
        .iter()
        .flat_map(|(group, profile)| rows_of(*group, profile));
    let rows = Vec::from_iter(rows);
    let barriers = Vec::from_iter(rows.iter().map(|row| Some(row.barrier)));
    let culprits = Vec::from_iter(rows.iter().map(|row| row.culprit));
    let mean_waves = |row: &Row| row.skew.waves as f64 / row.skew.episodes as f64;
    let figures = vec![
        column("group", &rows, |row| row.group as i32),
        kernel_name_column(&barriers),
        column("cause", &rows, |row| row.cause.name()),
        column("episodes", &rows, |row| row.skew.episodes),
        column("skew_cycles", &rows, |row| row.skew.cycles),
        column("skew_percent", &rows, |row| row.share_percent),
        disassembly_column("cause_text", &culprits),
        column("waves_per_episode", &rows, mean_waves),
    ];
    let places = [("", &barriers), ("cause_", &culprits)];
    let places = places.map(|(prefix, places)| place_columns(scope, prefix, places));
    [figures, places.concat()].concat()
}

pub fn answer(scope: &Scope, rows: DataFrame) -> Result<Answer> {
    super::note_unknown_instructions(scope)?;
    if rows.height() == 0 && !scope.groups.is_empty() {
        scope.note("no two traced waves met at a barrier; `findings` says what else costs time");
    }
    if any_row(
        &collect(scope.table(Table::Captures)?)?,
        col("gfx_ip").gt_eq(lit(10)),
    )? {
        scope.note(
            "on RDNA one SIMD is traced, so the true laggard may be a wave that is not seen, and \
            the skew is a lower bound",
        );
    }
    let mut shown = vec![scope.kernel_if_several()?];
    shown.extend(col_list(&["address", "skew_percent", "episodes"]));
    shown.push(col("waves_per_episode").alias("waves"));
    shown.extend(col_list(&[
        "source",
        "cause",
        "cause_address",
        "cause_text",
    ]));
    scope.answer(rows, Layout::TablePerGroup(shown))
}
