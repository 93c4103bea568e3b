//! What one wave executed, in the order of time.

use std::cell::Cell;

use polars::prelude::*;

use super::choice::{LoopChoice, Loops};
use super::excerpt::{Excerpt, Execution, Part};
use super::to_answer;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns, names};
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::costs::{self, INSTRUCTION, UNKNOWN};
use crate::analysis::shared::frames::{FrameSteps, capture_position, col_list, integers, only_if};
use crate::analysis::shared::purge::EagerPurge;
use crate::analysis::shared::scope::Scope;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::stream::each_row;
use crate::schema::Table;
use crate::{Error, Result};

pub const EXECUTION: SummaryColumns = columns! {
    /// The wave.
    wave_id: Int32,
    /// The instruction's position in the wave, from 0.
    seq: Int64,
    /// The hardware's kind of instruction, which is known without an address too.
    category: String,
    /// The wave's pass through the loop of `--loop`, or else the main loop, from 0. Null outside it.
    iteration: Int64,
    /// Its first attempt to issue, on its engine's clock.
    cycle: Int64,
    /// The same, counted from the first row.
    start_cycles: Int64,
    /// The gap before the instruction.
    idle_cycles: Int64,
    /// From the first attempt to issue until the issue.
    stall_cycles: Int64,
    /// Stall plus issue on gfx9; stall plus execution on RDNA.
    duration_cycles: Int64,
};

/// The rows are held in memory, so this limits a listing.
const MOST_ROWS: usize = 250_000;

pub fn list(catalog: &Catalog, options: &SummaryOptions, wave_id: u32) -> Result<Answer> {
    let choice = LoopChoice::of(options)?;
    let counted_loop = choice.unwrap_or(LoopChoice::Main);
    let scope = Scope::of_instructions(catalog, options)?;
    check_wave(&scope, wave_id)?;
    let loops = Loops::read(&scope)?;

    let part = match (options.iteration, choice) {
        (Some(iteration), _) => Part::Pass(iteration.into()),
        (None, Some(_)) => Part::AllPasses,
        (None, None) => Part::Whole,
    };
    // A group without rows would be reported as left out.
    let top = options.top.filter(|_| options.order_by.is_none());
    let kept_rows = top.unwrap_or(usize::MAX).clamp(1, MOST_ROWS + 1);
    let passes = Cell::new(0);
    let rows = scope.ranked_in_batches(&[Table::Code, Table::Instructions], &["seq"], |batch| {
        let excerpt = |group| Excerpt::new(counted_loop.among(loops.of(group)), part, kept_rows);
        let mut excerpts = Vec::from_iter(batch.groups.iter().map(excerpt));
        read_wave(batch, wave_id, &mut excerpts)?;
        let own_passes = excerpts.iter().map(Excerpt::passes);
        passes.set(own_passes.fold(passes.get(), i64::max));
        described(batch, wave_id, &excerpts)
    })?;

    let passes = passes.get();
    if part != Part::Whole && counted_loop.check(&scope, &loops)? && passes == 0 {
        scope.note(format!("wave {wave_id} did not run that loop"));
    }
    if let Part::Pass(iteration) = part
        && (1..=iteration).contains(&passes)
    {
        return Err(Error::Query(format!(
            "wave {wave_id} has no iteration {iteration}; its last is {}",
            passes - 1
        )));
    }
    to_answer(&scope, rows, shown(&scope)?)
}

fn shown(scope: &Scope) -> Result<Vec<Expr>> {
    let is_one_pass = lit(scope.options.iteration.is_some());
    let mut figures = vec![only_if(is_one_pass.not(), col("iteration")).alias("iteration")];
    figures.extend(col_list(&[
        "start_cycles",
        "idle_cycles",
        "stall_cycles",
        "duration_cycles",
    ]));
    figures.push(only_if(col("code_id").is_null(), col("category")).alias("category"));
    costs::shown_instructions(scope, figures)
}

/// Hands the wave's instructions to `excerpts`, which has one for each group.
fn read_wave(scope: &Scope, wave_id: u32, excerpts: &mut [Excerpt]) -> Result<()> {
    let ids = scope.groups.iter().map(|it| it.captures[0].id.as_str());
    let executed = (scope.table(Table::Instructions)?)
        .filter(col("wave_id").eq(lit(i64::from(wave_id))))
        .with_column(capture_position(ids).alias("group"));
    let columns = [
        "group",
        "seq",
        "code_id",
        "cycle",
        "idle_cycles",
        "stall_cycles",
        "duration_cycles",
    ];
    let _purge = EagerPurge::begin();
    each_row(executed, columns, Some("category"), |row, category| {
        let [group, seq, code_id, cycle, idle, stall, duration] = row;
        let excerpt = &mut excerpts[group as usize];
        excerpt.add(code_id, cycle, || Execution {
            seq,
            code_id: (code_id >= 0).then_some(code_id as i32),
            category: category.into(),
            iteration: None,
            cycle,
            idle_cycles: idle,
            stall_cycles: stall,
            duration_cycles: duration,
        });
        if excerpt.rows().len() > MOST_ROWS {
            return Err(Error::Query(format!(
                "this would list over {MOST_ROWS} instructions of wave {wave_id}; choose one pass \
                with --iteration N or the first rows with --top N, or read the table \
                `instructions` with --sql"
            )));
        }
        Ok(())
    })
}

/// The rows of `excerpts`, with `group`, [`INSTRUCTION`] and [`EXECUTION`].
fn described(scope: &Scope, wave_id: u32, excerpts: &[Excerpt]) -> Result<LazyFrame> {
    let (mut groups, mut rows, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for (group, excerpt) in (0_i32..).zip(excerpts) {
        for row in excerpt.rows() {
            groups.push(group);
            rows.push(row);
            starts.push(row.cycle.saturating_sub(excerpt.first_cycle()));
        }
    }
    let figures = |figure: fn(&Execution) -> i64| Vec::from_iter(rows.iter().map(|it| figure(it)));
    let executed = df!(
        "group" => groups,
        "wave_id" => vec![i64::from(wave_id); rows.len()],
        "seq" => figures(|it| it.seq),
        "code_id" => Vec::from_iter(rows.iter().map(|it| it.code_id)),
        "category" => Vec::from_iter(rows.iter().map(|it| it.category.as_str())),
        "iteration" => Vec::from_iter(rows.iter().map(|it| it.iteration)),
        "cycle" => figures(|it| it.cycle),
        "start_cycles" => starts,
        "idle_cycles" => figures(|it| it.idle_cycles),
        "stall_cycles" => figures(|it| it.stall_cycles),
        "duration_cycles" => figures(|it| it.duration_cycles),
    );

    let code = scope.with_group(costs::described(scope, scope.table(Table::Code)?)?);
    let code = code.select_named(&[vec!["group"], names(INSTRUCTION)].concat());
    let or_unknown = |name| {
        let is_unknown = col("code_id").is_null();
        when(is_unknown)
            .then(lit(UNKNOWN))
            .otherwise(col(name))
            .alias(name)
    };
    Ok((executed.map_err(failed)?.lazy())
        .left_join_using(code, &["group", "code_id"])
        .with_columns(["text", "class"].map(or_unknown)))
}

/// Fails if captures have waves but none has this one, or if it is too long to list for all of them.
fn check_wave(scope: &Scope, wave_id: u32) -> Result<()> {
    let is_chosen = col("wave_id").eq(lit(i64::from(wave_id)));
    let figures = collect(
        scope.table(Table::Waves)?.select([
            col("wave_id").max(),
            only_if(is_chosen, col("instruction_count"))
                .sum()
                .alias("rows"),
        ]),
    )?;
    let last = integers(&figures, "wave_id")?.max();
    if let Some(last) = last.filter(|&last| last < wave_id.into()) {
        return Err(Error::Query(format!(
            "there is no wave {wave_id}; the last is {last}, and the summary `waves` lists them"
        )));
    }
    let captures = scope.groups.len();
    if captures > 1 && integers(&figures, "rows")?.max() > Some(MOST_ROWS as i64) {
        return Err(Error::Query(format!(
            "wave {wave_id} of these {captures} captures ran over {MOST_ROWS} \
            instructions; choose one capture with --capture"
        )));
    }
    Ok(())
}
