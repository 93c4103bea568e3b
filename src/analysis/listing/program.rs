//! The executed code in the order of the program, with its loops marked.

use polars::prelude::*;

use super::choice::{LoopChoice, Loops};
use super::to_answer;
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::loops::Outline;
use crate::analysis::next::NextCommand;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::costs::{self, Costs, PROGRAM_ORDER};
use crate::analysis::shared::frames::{integers, only_if};
use crate::analysis::shared::scope::Scope;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::catalog::stream::each_row;
use crate::schema::Table;

pub const LOOP_MARKS: SummaryColumns = columns! {
    /// The address of the head of the innermost loop that holds it.
    loop_address: Int64,
    /// The number of loops that hold it.
    loop_depth: Int64,
    /// Whether the main loop holds it.
    in_main_loop: Bool,
    /// A character for each of those loops, outermost first: `┌` at its head, `└` at its tail, `│`
    /// between, and `─` if they are one.
    loop_marks: String,
};

/// Deeper loops are counted, but not drawn.
const DRAWN_DEPTH: i64 = 16;

pub fn list(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let choice = LoopChoice::of(options)?;
    let scope = costs::scope(catalog, options)?;
    let loops = Loops::read(&scope)?;
    if let Some(choice) = choice {
        choice.check(&scope, &loops)?;
    }
    let rows = scope.in_batches(&[Table::Code], |batch| {
        let costs = Costs::read(batch)?.by_instruction(&[]);
        let mut rows = batch.ranked(costs.select(costs::ranking_columns(&[])), &PROGRAM_ORDER)?;
        let loops = Vec::from_iter(batch.groups.iter().map(|group| loops.of(group)));
        if let Some(choice) = choice {
            rows = within(&rows, choice, &loops)?;
        }
        let marks = marks(&rows, &loops)?;
        let rows = rows.hstack(marks.columns()).map_err(failed)?;
        batch.top_ranked(rows.lazy(), &PROGRAM_ORDER)
    })?;

    let mut shown = costs::shown_instructions(&scope, costs::shown_costs())?;
    let marks = only_if(col("loop_depth").gt(lit(0)), col("loop_marks"));
    shown.insert(shown.len() - 1, marks.alias("loop"));
    let next = closer_look(&scope, choice, &loops)?;
    Ok(to_answer(&scope, rows, shown)?.with_next_if_any(next))
}

/// The rows within the chosen loop of their group.
fn within(rows: &DataFrame, choice: LoopChoice, loops: &[&[Outline]]) -> Result<DataFrame> {
    let chosen = Vec::from_iter(loops.iter().map(|own| choice.among(own)));
    let (groups, code_ids) = (integers(rows, "group")?, integers(rows, "code_id")?);
    let is_within = |(group, code_id): (i64, Option<i64>)| {
        let both = chosen[group as usize].zip(code_id);
        both.is_some_and(|(found, code_id)| found.holds(code_id))
    };
    let mask = groups
        .into_no_null_iter()
        .zip(code_ids.iter())
        .map(is_within);
    rows.filter(&mask.collect()).map_err(failed)
}

/// The columns [`LOOP_MARKS`], for rows in the order of their groups and ids.
fn marks(rows: &DataFrame, loops: &[&[Outline]]) -> Result<DataFrame> {
    let groups = Vec::from_iter(integers(rows, "group")?.into_no_null_iter());
    // The row of the unknown instructions comes last.
    let code_ids = integers(rows, "code_id")?;
    let code_ids = Vec::from_iter(code_ids.iter().map(|id| id.unwrap_or(i64::MAX)));

    let height = rows.height();
    let (mut addresses, mut depths) = (vec![None; height], vec![0_i64; height]);
    let (mut in_main_loop, mut marks) = (vec![false; height], vec![String::new(); height]);
    for (group, own) in of_each_group(&groups) {
        // Heads ascend, so the innermost loop marks a row last.
        for found in loops[group] {
            let before = code_ids[own.clone()].partition_point(|&id| id < found.head_code_id);
            for row in (own.start + before..own.end).take_while(|&row| found.holds(code_ids[row])) {
                addresses[row] = found.head_address;
                depths[row] += 1;
                in_main_loop[row] |= found.is_main;
                marks[row].extend((depths[row] <= DRAWN_DEPTH).then(|| mark(found, code_ids[row])));
            }
        }
    }
    df!(
        "loop_address" => addresses,
        "loop_depth" => depths,
        "in_main_loop" => in_main_loop,
        "loop_marks" => marks,
    )
    .map_err(failed)
}

/// Cuts the rows of a ranking into those of each group, which it gives by its position.
fn of_each_group(groups: &[i64]) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
    groups.chunk_by(|a, b| a == b).scan(0, |end, run| {
        *end += run.len();
        Some((run[0] as usize, *end - run.len()..*end))
    })
}

fn mark(found: &Outline, code_id: i64) -> char {
    match (code_id == found.head_code_id, code_id == found.tail_code_id) {
        (true, true) => '─',
        (true, false) => '┌',
        (false, false) => '│',
        (false, true) => '└',
    }
}

/// After all the code comes its main loop, and after a loop its slowest pass.
fn closer_look(
    scope: &Scope,
    choice: Option<LoopChoice>,
    loops: &Loops,
) -> Result<Option<NextCommand>> {
    let wanted = choice.unwrap_or(LoopChoice::Main);
    let mut groups = scope.groups.iter();
    let first = groups.find_map(|it| Some((&it.captures[0], wanted.among(loops.of(it))?)));
    let Some((capture, found)) = first else {
        return Ok(None);
    };
    let name = scope.options.r#loop.as_deref().unwrap_or("main");
    let mut words = ["isa", "--loop", name].map(str::to_owned).to_vec();
    if choice.is_some() && scope.groups.len() == 1 {
        let Some((wave_id, iteration)) = slowest_pass(scope, found)? else {
            return Ok(None);
        };
        words.extend(["--wave".to_owned(), wave_id.to_string()]);
        words.extend(["--iteration".to_owned(), iteration.to_string()]);
    }
    Ok(Some(NextCommand::new(words).on_capture(&capture.id)))
}

/// The wave and iteration that took longest from head to tail, in a scope of one capture.
fn slowest_pass(scope: &Scope, found: &Outline) -> Result<Option<(i64, i64)>> {
    let is_at = |code_id: i64| col("code_id").eq(lit(code_id));
    let ends = scope.table(Table::Instructions)?;
    let ends = ends.filter(is_at(found.head_code_id).or(is_at(found.tail_code_id)));
    let (mut pass, mut start, mut slowest) = (None::<(i64, i64)>, 0, None);
    let columns = ["wave_id", "code_id", "cycle"];
    each_row(ends, columns, None, |[wave_id, code_id, cycle], _| {
        pass = pass.filter(|&(own_wave, _)| own_wave == wave_id);
        if code_id == found.head_code_id {
            pass = Some((wave_id, pass.map_or(0, |(_, iteration)| iteration + 1)));
            start = cycle;
        }
        slowest = slowest.max(pass.map(|pass| (cycle.saturating_sub(start), pass)));
        Ok(())
    })?;
    Ok(slowest.map(|(_, pass)| pass))
}
