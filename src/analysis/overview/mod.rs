//! `overview`: a row for each capture, and a screen if there is only one.

mod limiter;
mod screen;

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::costs::{Costs, POSITION};
use super::shared::facts::{facts, instruction_cycles};
use super::shared::matrix::Matrix;
use super::shared::scope::{Group, STATE_CYCLES, Scope, is_trace, left_out};
use super::shared::screen::{View, first_of_each};
use super::{loops, states};
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::catalog::frames::{Joins, cols, integers, rows};
use crate::schema::Table;
use crate::{Result, isa};

/// Finding loops reads every instruction, which the first look at a large dataset should not.
const MAX_LOOP_INSTRUCTIONS: u64 = 50_000_000;
/// What a capture can hold beside a thread trace, and the summary of it.
const OTHER_TABLES: [(Table, &str); 4] = [
    (Table::Perfcounters, "counters"),
    (Table::Dispatches, "dispatches"),
    (Table::DeviceCounters, "device-counters"),
    (Table::StackSamples, "stacks"),
];

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::all(catalog, options)?;
    let (costs, matrix) = (Costs::read(&scope)?, Matrix::read(&scope)?);
    let classes = scope.ranked(costs.by(&["class"]), &["-total_cycles", "class"])?;
    let main_loops = main_loops(&scope, &matrix)?;

    let loop_columns = [
        "group",
        "iterations_per_wave",
        "cycles_per_iteration",
        "matrix_wave_percent",
    ];
    let top_class = [
        col("group"),
        col("class").alias("top_class"),
        col("share_percent").alias("top_class_percent"),
    ];
    let groups = (facts(&scope)?.with(instruction_cycles(&classes), &["group"]))
        .with_columns(states::shares())
        .drop(by_name(STATE_CYCLES, true, false))
        .with(
            main_loops.clone().lazy().select(cols(&loop_columns)),
            &["group"],
        )
        .with(matrix.use_of_simds(&scope)?, &["group"])
        .with(
            first_of_each(&classes, 1, usize::MAX)?
                .lazy()
                .select(top_class),
            &["group"],
        );
    let groups = with_conclusions(&scope, scope.ranked(groups, &[])?, &classes)?;

    // A profiled run leaves other files beside its trace, which must not cost it its screen.
    let traces: Vec<_> = rows(&groups).filter(|&row| is_trace(row)).collect();
    explain(&scope, traces.len())?;
    let [row] = traces[..] else {
        return scope.answer(groups, View::Rows(listing()));
    };
    let instructions = scope.ranked(
        costs.by_instruction(&[]),
        &[&["-total_cycles"], &POSITION[..]].concat(),
    )?;
    let lines = screen::lines(&scope, row, &main_loops, &classes, &instructions)?;
    Ok(scope.rows_as_answer(groups)?.with_screen(lines))
}

fn main_loops(scope: &Scope, matrix: &Matrix) -> Result<DataFrame> {
    let counts = scope
        .catalog
        .captures()?
        .iter()
        .filter_map(|capture| capture.row_count(Table::Instructions));
    let counts: Vec<_> = counts.filter(|&count| count > 0).collect();
    if counts.len() <= 1 || counts.into_iter().fold(0, u64::saturating_add) <= MAX_LOOP_INSTRUCTIONS
    {
        return loops::main(scope, matrix);
    }
    scope.note("the loop columns are null, so as not to read every instruction; the summary `loops` has them");
    loops::main(
        &Scope::of_groups(&scope.catalog, Vec::new(), scope.options)?,
        matrix,
    )
}

/// Adds `limiter`, `limiter_reason`, `holds` and `demangled_name`.
fn with_conclusions(scope: &Scope, groups: DataFrame, classes: &DataFrame) -> Result<DataFrame> {
    let mut classes_of = vec![Vec::new(); groups.height()];
    for (group, class) in integers(classes, "group")?
        .iter()
        .flatten()
        .zip(rows(classes))
    {
        classes_of[group as usize].push(class);
    }
    let limiters = rows(&groups)
        .zip(&classes_of)
        .map(|(group, classes)| limiter::find(group, classes).unzip());
    let (limiters, reasons): (Vec<_>, Vec<_>) = limiters.unzip();
    let demangled: Vec<_> = rows(&groups)
        .map(|group| group.text("kernel_name").map(isa::demangle))
        .collect();
    let holds: Vec<_> = scope.groups.iter().map(holds).collect();
    let columns = [
        Column::new("limiter".into(), limiters),
        Column::new("limiter_reason".into(), reasons),
        Column::new("holds".into(), holds),
        Column::new("demangled_name".into(), demangled),
    ];
    groups.hstack(&columns).map_err(failed)
}

/// Such as `12 dispatches, 96 device_counters`.
fn holds(group: &Group) -> Option<String> {
    let rows = |table| {
        group
            .captures
            .iter()
            .filter_map(|capture| capture.row_count(table))
            .fold(0, u64::saturating_add)
    };
    let held = OTHER_TABLES
        .iter()
        .map(|&(table, _)| (rows(table), table.name()))
        .filter(|&(rows, _)| rows > 0);
    Some(
        held.map(|(rows, table)| format!("{rows} {table}"))
            .collect::<Vec<_>>()
            .join(", "),
    )
    .filter(|text| !text.is_empty())
}

/// Says what is not there, and where to look next.
fn explain(scope: &Scope, traces: usize) -> Result<()> {
    let captures = scope.catalog.captures()?;
    let held = OTHER_TABLES
        .iter()
        .filter(|(table, _)| captures.iter().any(|c| c.row_count(*table) > Some(0)));
    let others = held
        .map(|(_, summary)| format!("`{summary}`"))
        .collect::<Vec<_>>()
        .join(", ");
    let notes = [
        left_out(captures, &[Table::Waves, Table::Code, Table::Instructions])
            .filter(|_| traces > 0),
        (traces == 0 && !captures.is_empty())
            .then(|| "there is no thread trace here; `rocprofv3 --att` records one".into()),
        (traces > 1).then(|| "--capture NAME gives one capture a whole screen".into()),
        (!others.is_empty()).then(|| format!("other summaries with rows here: {others}")),
    ];
    notes
        .into_iter()
        .flatten()
        .for_each(|note| scope.note(note));
    Ok(())
}

fn listing() -> Vec<Expr> {
    let generation = concat_str(
        [lit("gfx"), col("gfx_ip").cast(DataType::String)],
        "",
        false,
    );
    let has_waves = || col("waves").gt(lit(0));
    let or_blank = |value: Expr| {
        value
            .round(0, RoundMode::HalfToEven)
            .cast(DataType::Int64)
            .cast(DataType::String)
    };
    let finding = when(has_waves())
        .then(col("limiter"))
        .otherwise(col("status"));
    vec![
        col("gfx_target").fill_null(generation).alias("gpu"),
        col("waves"),
        or_blank(col("span_cycles")).alias("span"),
        or_blank(col("cycles_per_iteration")).alias("per_iter"),
        finding.alias("limiter"),
        when(has_waves())
            .then(col("demangled_name"))
            .otherwise(col("holds").fill_null(col("demangled_name")))
            .alias("kernel or rows"),
    ]
}
