//! `overview`: a row for each capture, and a screen if there is only one thread trace.

mod launch;

use std::collections::{HashMap, HashSet};

use polars::prelude::*;
use rayon::prelude::*;

pub use self::launch::note_launch_time;
use super::answer::Answer;
use super::causes::{Facts, PartialFacts};
use super::column::{SummaryColumns, columns, names};
use super::layout::{Layout, OverviewDetails};
use super::next::NextCommand;
use super::options::SummaryOptions;
use super::shared::costs::{self, Costs, PROGRAM_ORDER, SUMMABLE};
use super::shared::facts::{EXTENT, ORIGIN, facts, instruction_cycles};
use super::shared::frames::{FrameSteps, first_of_each_group, is_all_null, sums};
use super::shared::groups::{Group, group_columns};
use super::shared::matrix::{MATRIX_USE, MatrixWork};
use super::shared::scope::{Scope, left_out};
use super::shared::wave_totals::{STATE_SHARES, state_shares};
use super::shared::words::counted;
use super::summary::Summary;
use super::{loops, runs};
use crate::catalog::engine::failed;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;
use crate::{Result, isa};

pub const OVERVIEW: Summary = Summary {
    name: "overview",
    question: "What was traced, where the time went, and what likely limits the kernel",
    operands: &[],
    flags: &["--by"],
    columns: |options| {
        let traced = [group_columns(options), ORIGIN, EXTENT].concat();
        [
            &traced,
            CYCLES,
            STATE_SHARES,
            MAIN_LOOP,
            MATRIX_USE,
            CONCLUSIONS,
        ]
        .concat()
    },
    run,
};

const CYCLES: SummaryColumns = columns! {
    /// The duration of all executed instructions, which includes their stall.
    duration_cycles: Int64,
    /// Their stall.
    stall_cycles: Int64,
    /// The gaps before them.
    idle_cycles: Int64,
};

const MAIN_LOOP: SummaryColumns = columns! {
    /// The main loop's iterations, for each wave that ran it.
    iterations_per_wave: Float64,
    /// The cycles of one such iteration.
    cycles_per_iteration: Float64,
    /// The main loop's matrix cycles, as a share of its cycles.
    matrix_wave_percent: Float64,
};

const CONCLUSIONS: SummaryColumns = columns! {
    /// The costliest class of instruction.
    top_class: String,
    /// Its share of the waves' lifetime.
    top_class_percent: Float64,
    /// What most likely limits the kernel: that of the first row of `findings`.
    limiter: String,
    /// The figures behind that, and the summary to read next.
    limiter_reason: String,
    /// The capture's rows of counters, dispatches, calls and samples, such as `12 dispatches`.
    holds: String,
    /// The kernel's name as C++ spells it.
    demangled_name: String,
    /// What the vector loads and stores of a traced compute unit ask for, if all lanes are active.
    requested_bytes_per_cycle: Float64,
};

/// What a capture can hold beside a thread trace, and the summary of it.
const OTHER_TABLES: [(Table, &str); 9] = [
    (Table::Perfcounters, "counters"),
    (Table::Dispatches, "dispatches"),
    (Table::DeviceCounters, "device-counters"),
    (Table::StackSamples, "stacks"),
    (Table::ApiCalls, "api-calls"),
    (Table::MemoryCopies, "copies"),
    (Table::Ranges, "ranges"),
    (Table::PcSamples, "samples"),
    (Table::PcSampleTotals, "samples"),
];

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = scope(catalog, options)?;
    let ((main_loops, of_code), (of_totals, kernels)) =
        scope.side_by_side(loop_and_matrix_figures, total_figures)?;
    let groups = of_totals.lazy().left_join_using(of_code.lazy(), &["group"]);
    let groups = scope.ranked_totals(groups, &[])?;
    let kernels = kernels.with_matrix_use(&groups)?;
    let groups = with_conclusions(&scope, groups, &kernels)?;

    let next = next_command(&scope, &groups)?;
    let layout = layout(&scope, &groups, main_loops)?;
    let answer = scope.answer(groups, layout)?;
    Ok(next.into_iter().fold(answer, Answer::with_next))
}

/// The main loops, and each group's [`MAIN_LOOP`] and [`MATRIX_USE`].
fn loop_and_matrix_figures(scope: &Scope) -> Result<(DataFrame, DataFrame)> {
    let matrix = MatrixWork::read(scope)?;
    let main_loops = loops::main_loops(scope, loops::find(scope, &matrix)?)?;
    let of_main_loop = main_loops.clone().lazy();
    let of_main_loop = of_main_loop.select_named(&[vec!["group"], names(MAIN_LOOP)].concat());
    let figures = matrix.use_of_simds(scope)?;
    let figures = scope.ranked_totals(figures.left_join_using(of_main_loop, &["group"]), &[])?;
    Ok((main_loops, figures))
}

/// Each group's other figures, and the facts for its verdict.
fn total_figures(scope: &Scope) -> Result<(DataFrame, PartialFacts)> {
    let classes = Costs::ranked_classes(scope)?;
    let top_classes = first_of_each_group(&classes)?.lazy().select([
        col("group"),
        col("class").alias("top_class"),
        col("share_percent").alias("top_class_percent"),
    ]);
    let figures = facts(scope)?
        .with_columns(state_shares())
        .left_join_using(instruction_cycles(&classes), &["group"])
        .left_join_using(top_classes, &["group"]);
    let figures = scope.ranked_totals(figures, &[])?;
    Ok((figures, PartialFacts::of_groups(scope, &classes)?))
}

fn next_command(scope: &Scope, groups: &DataFrame) -> Result<Option<NextCommand>> {
    let captures = scope.catalog.captures()?;
    let has = |table| captures.iter().any(|capture| capture.has_rows(table));
    let summary = if !is_all_null(groups, "limiter")? {
        "findings"
    } else if has(Table::Ranges) {
        "ranges"
    } else if has(Table::Dispatches) && has(Table::ApiCalls) {
        "timeline"
    } else if has(Table::DeviceCounters) {
        "device-counters"
    } else {
        return Ok(None);
    };
    Ok(Some(NextCommand::new([summary])))
}

fn layout(scope: &Scope, groups: &DataFrame, main_loops: DataFrame) -> Result<Layout> {
    // A profiled run leaves other files beside its trace, which must not cost it its screen.
    let is_trace = |group: &&Group| group.captures.iter().any(StoredCapture::is_trace);
    let traces: Vec<_> = scope.groups.iter().filter(is_trace).collect();
    note_what_to_try(scope, traces.len())?;
    if let Some(screen) = runs::overview::screen(scope)? {
        return Ok(screen);
    }
    let ([trace], None) = (&traces[..], &scope.options.order_by) else {
        return Ok(Layout::RowPerGroup(shown()));
    };
    let order = [&["-total_cycles"], &PROGRAM_ORDER[..]].concat();
    let costs = Costs::read(scope)?;
    let instructions = launch::set_apart(costs.by_instruction(&[]), groups)?;
    let classes = instructions
        .clone()
        .aggregate(&["group", "class"], sums(&SUMMABLE));
    let details = OverviewDetails {
        main_loop: main_loops,
        has_instructions: trace.captures.iter().all(loops::can_be_found),
        classes: scope.ranked(costs.with_ratios(classes), &["-total_cycles", "class"])?,
        hotspots: scope.with_group_names(&scope.ranked(instructions, &order)?)?,
        hotspot_columns: costs::shown_instructions(scope, costs::shown_costs())?,
    };
    Ok(Layout::Overview(Box::new(details)))
}

/// All captures but the runs that only list their GPUs, of which a lake has one for each trace.
fn scope<'a>(catalog: &Catalog, options: &'a SummaryOptions) -> Result<Scope<'a>> {
    let is_only_agents = |capture: &StoredCapture| {
        let has_more = OTHER_TABLES
            .iter()
            .any(|&(table, _)| capture.has_rows(table));
        !capture.is_trace() && !capture.is_partial() && capture.has_rows(Table::Agents) && !has_more
    };
    let listed = catalog.only(|capture| !is_only_agents(capture))?;
    let left_out = catalog.captures()?.len() - listed.captures()?.len();
    if left_out == 0 || listed.captures()?.is_empty() {
        return Scope::of_all(catalog, options);
    }
    let scope = Scope::of_all(&listed, options)?;
    let runs = counted(left_out, "run");
    scope.note(format!("left out, with nothing but a list of GPUs: {runs}"));
    Ok(scope)
}

/// Adds [`CONCLUSIONS`] but for the top class.
fn with_conclusions(scope: &Scope, groups: DataFrame, kernels: &[Facts]) -> Result<DataFrame> {
    let verdict = |facts: &Facts| {
        let limit = facts.main_limit();
        (limit.map(|limit| (facts.limiter(limit), facts.reason(limit)))).unzip()
    };
    let (limiters, reasons): (Vec<_>, Vec<_>) = kernels.par_iter().map(verdict).unzip();
    let request_rates = Vec::from_iter(kernels.iter().map(Facts::bytes_per_cycle));

    let symbols = groups
        .column("kernel_name")
        .and_then(Column::str)
        .map_err(failed)?;
    // A lake repeats the same few kernels.
    let distinct: HashSet<_> = symbols.iter().flatten().collect();
    let spellings: HashMap<_, _> = (distinct.into_iter())
        .map(|symbol| (symbol, isa::demangle(symbol)))
        .collect();
    let demangled: Vec<_> = symbols
        .iter()
        .map(|symbol| Some(&*spellings[symbol?]))
        .collect();
    let holds: Vec<_> = scope.groups.iter().map(holds).collect();
    let columns = [
        Column::new("limiter".into(), limiters),
        Column::new("limiter_reason".into(), reasons),
        Column::new("holds".into(), holds),
        Column::new("demangled_name".into(), demangled),
        Column::new("requested_bytes_per_cycle".into(), request_rates),
    ];
    groups.hstack(&columns).map_err(failed)
}

/// Such as `12 dispatches, 96 device_counters`.
fn holds(group: &Group) -> Option<String> {
    let mut parts = Vec::new();
    for (table, _) in OTHER_TABLES {
        let counts = group
            .captures
            .iter()
            .filter_map(|capture| capture.row_count(table));
        if let rows @ 1.. = counts.fold(0, u64::saturating_add) {
            parts.push(format!("{rows} {}", table.name()));
        }
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// Says what is not there, and where to look next.
fn note_what_to_try(scope: &Scope, traces: usize) -> Result<()> {
    let captures = scope.catalog.captures()?;
    let mut trace_tables = vec![Table::Waves, Table::Code];
    if !captures.iter().all(loops::can_be_found) {
        trace_tables.push(Table::Instructions);
    }
    if let Some(remedy) = left_out(captures, &trace_tables).filter(|_| traces > 0) {
        scope.note(remedy);
    }
    if traces == 0 && !captures.is_empty() {
        scope.note("there is no thread trace here; `rocprofv3 --att` records one");
    } else if traces > 1 {
        scope.note("--capture NAME gives one capture a whole screen");
    }
    let mut others: Vec<_> = OTHER_TABLES
        .iter()
        .filter(|(table, _)| captures.iter().any(|capture| capture.has_rows(*table)))
        .map(|(_, summary)| format!("`{summary}`"))
        .collect();
    others.dedup();
    if !others.is_empty() {
        scope.note(format!(
            "other summaries with rows here: {}",
            others.join(", ")
        ));
    }
    Ok(())
}

/// The terminal's columns when there are several captures.
fn shown() -> Vec<Expr> {
    let generation = concat_str(
        [lit("gfx"), col("gfx_ip").cast(DataType::String)],
        "",
        false,
    );
    // As text, a null is shown blank.
    let whole_number = |name| {
        let rounded = col(name)
            .round(0, RoundMode::HalfToEven)
            .cast(DataType::Int64);
        rounded.cast(DataType::String)
    };
    let if_waves = |value, other| when(col("waves").gt(lit(0))).then(value).otherwise(other);
    let contents = col("holds").fill_null(col("demangled_name"));
    vec![
        col("gfx_target").fill_null(generation).alias("gpu"),
        col("waves"),
        whole_number("span_cycles").alias("span"),
        whole_number("cycles_per_iteration").alias("per_iter"),
        if_waves(col("limiter"), col("status")).alias("limiter"),
        if_waves(col("demangled_name"), contents).alias("kernel or rows"),
    ]
}
