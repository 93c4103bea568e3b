//! `blame`: the memory instructions that end the waits.

use std::cmp::Reverse;

use polars::prelude::*;

use super::activity::Activity;
use super::replay::{GroupProfile, Instruction, Profile, TotalBlame};
use super::rows::{
    Rows, column, disassembly_column, kernel_name_column, place_columns, text_column,
};
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::Layout;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::frames::{any_row, only_if};
use crate::analysis::shared::groups::group_columns;
use crate::analysis::shared::scope::Scope;
use crate::analysis::summary::Summary;
use crate::catalog::Catalog;
use crate::model::Class;

pub const BLAME: Summary = Summary {
    name: "blame",
    question: "The memory instructions that end the waits, and how long they take",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), COLUMNS].concat(),
    run,
};

const COLUMNS: SummaryColumns = columns! {
    /// The memory instruction's row in the table `code`. Null with `--by`.
    code_id: Int32,
    /// The kernel or function that holds it.
    kernel_name: String,
    /// Its address in its code object.
    address: Int64,
    /// Its disassembly. `ambiguous` stands for the stall of one wait that cannot be put down to one
    /// access, and `nothing` for the few cycles of all waits that had nothing to wait for.
    text: String,
    /// Its class, as in the table `code`.
    class: String,
    /// `file:line`, without the file's folder.
    source: String,
    /// The file that it was written in.
    source_file: String,
    /// Its line in that file.
    source_line: Int32,
    /// Times executed.
    hits: Int64,
    /// The stall of the waits that it ended. The rows add up to the stall of all waits.
    blamed_cycles: Int64,
    /// Blamed cycles, as a share of the traced waves' lifetime.
    share_percent: Float64,
    /// How often it ended a wait that stalled.
    stalls: Int64,
    /// The wait at which it got most blame, in the table `code`. Null with `--by`.
    wait_code_id: Int32,
    /// That wait's address.
    wait_address: Int64,
    /// Its disassembly.
    wait_text: String,
    /// Its `file:line`.
    wait_source: String,
    /// The median time from the instruction's issue to the first attempt of the wait for it.
    lead_p50_cycles: Int64,
    /// The 10th percentile of the time from its issue to the wait's release, over `stalls`.
    latency_p10_cycles: Int64,
    /// The median of that time.
    latency_p50_cycles: Int64,
    /// Its 90th percentile.
    latency_p90_cycles: Int64,
};

const AMBIGUOUS: &str = "ambiguous";
const NOTHING: &str = "nothing";

#[derive(Default)]
struct Row<'a> {
    group: usize,
    access: Option<&'a Instruction>,
    wait: Option<&'a Instruction>,
    /// What stands for the text in a row without an access.
    label: Option<&'static str>,
    cycles: i64,
    share_percent: Option<f64>,
    total: Option<TotalBlame>,
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_instructions(catalog, options)?;
    answer(&scope, Rows::replayed(&scope, columns_of)?)
}

fn rows_of(group: usize, profile: &Profile) -> Vec<Row<'_>> {
    let mut totals = profile.blame_by_access();
    let mut rows = Vec::new();
    for (position, instruction) in profile.code.iter().enumerate() {
        let total = totals.remove(&position);
        let activity = instruction.activity();
        let is_access = activity.is_vector_access()
            || matches!(activity, Activity::Of(Class::Lds | Class::Smem));
        if is_access || total.is_some() {
            rows.push(Row {
                access: Some(instruction),
                wait: total.as_ref().map(|total| &profile.code[total.wait]),
                cycles: total.as_ref().map_or(0, |total| total.blame.cycles),
                total,
                ..Row::default()
            });
        }
    }
    let ambiguous = profile.ambiguous_cycles.iter();
    let ambiguous =
        ambiguous.map(|(&wait, &cycles)| (AMBIGUOUS, Some(&profile.code[wait]), cycles));
    let unblamed = ambiguous.chain([(NOTHING, None, profile.unneeded_wait_cycles)]);
    for (label, wait, cycles) in unblamed.filter(|&(.., cycles)| cycles != 0) {
        rows.push(Row {
            label: Some(label),
            wait,
            cycles,
            ..Row::default()
        });
    }
    for row in &mut rows {
        row.group = group;
        row.share_percent = profile.share_percent(row.cycles);
    }
    rows.sort_by_key(|row| Reverse(row.cycles));
    rows
}

/// `group`, and the declared columns.
pub fn columns_of(scope: &Scope, profiles: &[GroupProfile]) -> Vec<Column> {
    let replayed = profiles.iter().filter(|(_, profile)| profile.is_replayed);
    let rows = replayed.flat_map(|(group, profile)| rows_of(*group, profile));
    let rows = Vec::from_iter(rows);
    let accesses = Vec::from_iter(rows.iter().map(|row| row.access));
    let waits = Vec::from_iter(rows.iter().map(|row| row.wait));
    let latency = |name, percent| {
        column(name, &rows, |row| {
            row.total.as_ref()?.blame.latency.percentile(percent)
        })
    };
    let stalls = |row: &Row| {
        let total = row.total.as_ref();
        row.access
            .map(|_| total.map_or(0, |total| total.blame.latency.count()))
    };
    let figures = vec![
        column("group", &rows, |row| row.group as i32),
        text_column("text", &rows, |row| {
            row.label.or_else(|| row.access?.text.as_deref())
        }),
        disassembly_column("wait_text", &waits),
        column("share_percent", &rows, |row| row.share_percent),
        kernel_name_column(&Vec::from_iter(
            rows.iter().map(|row| row.access.or(row.wait)),
        )),
        text_column("class", &accesses, |&one| one?.class.as_deref()),
        text_column("source_file", &accesses, |&one| one?.source_file.as_deref()),
        column("source_line", &accesses, |&one| one?.source_line),
        column("hits", &accesses, |&one| Some(one?.hits)),
        column("blamed_cycles", &rows, |row| row.cycles),
        column("stalls", &rows, stalls),
        column("lead_p50_cycles", &rows, |row| {
            row.total.as_ref()?.blame.lead.percentile(50)
        }),
        latency("latency_p10_cycles", 10),
        latency("latency_p50_cycles", 50),
        latency("latency_p90_cycles", 90),
    ];
    let places = [("", &accesses), ("wait_", &waits)];
    let places = places.map(|(prefix, places)| place_columns(scope, prefix, places));
    [figures, places.concat()].concat()
}

pub fn answer(scope: &Scope, rows: DataFrame) -> Result<Answer> {
    super::note_unknown_instructions(scope)?;
    if rows.height() == 0 && !scope.groups.is_empty() {
        scope.note("no identified instruction accesses memory; `hotspots` has the costliest ones");
    }
    let has_wait = col("wait_address").is_not_null();
    if any_row(&rows, has_wait.and(col("wait_text").is_null()))? {
        scope.note(
            "some waits have no disassembly, so the accesses that they wait for are taken from the \
            table `waits`, and more of their stall may be `ambiguous`; convert with --objdump PATH \
            and --force",
        );
    }
    scope.answer(rows, Layout::TablePerGroup(shown(scope)?))
}

fn shown(scope: &Scope) -> Result<Vec<Expr>> {
    let class = concat_str([lit("("), col("class"), lit(")")], "", false);
    Ok(vec![
        scope.kernel_if_several()?,
        col("address"),
        col("share_percent"),
        col("lead_p50_cycles").alias("lead"),
        col("latency_p50_cycles").alias("latency"),
        col("latency_p90_cycles").alias("p90"),
        only_if(col("blamed_cycles").gt(lit(0)), col("wait_address")).alias("wait_address"),
        col("source").fill_null(only_if(col("hits").is_null(), col("wait_source"))),
        col("text").fill_null(class),
    ])
}
