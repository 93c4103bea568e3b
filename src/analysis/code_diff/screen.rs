//! What a terminal shows of two aligned kernels: a few sentences, then the rows that matter most.

use polars::prelude::*;

use super::side::{Instruction, SideCode};
use super::{Row, Status};
use crate::Result;
use crate::analysis::layout::{GroupName, Section};
use crate::analysis::shared::words::counted;
use crate::catalog::engine::failed;
use crate::model::Class;

// The rows of a table when `--top` is not given.
const LANDMARK_ROWS: usize = 16;
const RANKED_ROWS: usize = 5;

pub fn sections(
    names: [&GroupName; 2],
    sides: &[SideCode; 2],
    rows: &[Row],
    frame: &DataFrame,
) -> Result<Vec<Section>> {
    let heading = Section::default()
        .text("a:", names[0].heading())
        .text("b:", names[1].heading());
    let sentences = [
        ("Code", Some(matches(sides, rows))),
        ("Wave", Some(lifetimes(sides))),
        ("Main loop", main_loops(sides)),
        ("First load", first_loads(sides)),
    ];
    let mut facts = Section::default();
    for (label, sentence) in sentences {
        facts = sentence
            .into_iter()
            .fold(facts, |facts, it| facts.text(label, it));
    }

    let tables = Tables { rows, frame };
    let is_kept = |row: &Row| row.sides.iter().all(Option::is_some);
    let has = |status| move |row: &Row| row.status == status;
    let tables = [
        tables.landmarks(sides)?,
        tables.ranked("Dearer", |row| {
            is_kept(row) && row.change_cycles > 0.0 && row.status != Status::Same
        })?,
        tables.ranked("Cheaper", |row| {
            is_kept(row) && row.change_cycles < 0.0 && row.status != Status::Same
        })?,
        tables.ranked("Moved", has(Status::Moved))?,
        tables.ranked("Added", has(Status::Added))?,
        tables.ranked("Removed", has(Status::Removed))?,
    ];
    Ok([heading, facts]
        .into_iter()
        .chain(tables.into_iter().flatten())
        .collect())
}

fn matches(sides: &[SideCode; 2], rows: &[Row]) -> String {
    let count = |status| rows.iter().filter(|row| row.status == status).count();
    let [moved, added, removed] = [Status::Moved, Status::Added, Status::Removed].map(count);
    let in_place = rows.len() - moved - added - removed;
    format!(
        "{} executed in a, {} in b: {in_place} match in place, {moved} moved, {removed} removed, \
        {added} added",
        counted(sides[0].code.len(), "instruction"),
        sides[1].code.len()
    )
}

fn lifetimes([a, b]: &[SideCode; 2]) -> String {
    format!(
        "{:.0} cycles in a, {:.0} in b, on average",
        a.lifetime, b.lifetime
    )
}

fn main_loops(sides: &[SideCode; 2]) -> Option<String> {
    let describe = |side: &SideCode| {
        let found = side.main_loop.as_ref()?;
        let cycles = found.loop_cycles as f64 / found.iterations.max(1) as f64;
        let size = counted(side.in_loop().count(), "instruction");
        Some(format!("{size} and {cycles:.0} cycles an iteration"))
    };
    match sides.each_ref().map(describe) {
        [None, None] => None,
        both => {
            let [a, b] = both.map(|side| side.unwrap_or("none".to_owned()));
            Some(format!("{a} in a, {b} in b"))
        }
    }
}

fn has_barrier_in_loop(side: &SideCode) -> bool {
    side.in_loop().any(|it| it.is(Class::Barrier))
}

fn first_loads(sides: &[SideCode; 2]) -> Option<String> {
    let times = |side: &SideCode| {
        let load = side.in_loop().find(|it| it.is(Class::VmemLoad));
        let times = load.filter(|_| has_barrier_in_loop(side))?.after_barrier;
        times.mean_since_arrival().zip(times.mean_since_release())
    };
    let ((a, a_released), (b, b_released)) = times(&sides[0]).zip(times(&sides[1]))?;
    Some(format!(
        "{a:.0} cycles after the barrier in a, {b:.0} in b, on average ({a_released:.0} and \
        {b_released:.0} without the wait in the barrier)"
    ))
}

/// The answer's rows, both as they were made and as a frame.
struct Tables<'a> {
    rows: &'a [Row<'a>],
    frame: &'a DataFrame,
}

impl Tables<'_> {
    /// The instructions that set the main loop's pace, in their order.
    fn landmarks(&self, sides: &[SideCode; 2]) -> Result<Option<Section>> {
        const CLASSES: [Class; 4] = [
            Class::VmemLoad,
            Class::WaitVmem,
            Class::WaitMixed,
            Class::Barrier,
        ];
        let is_landmark =
            |it: &&Instruction| it.in_loop && CLASSES.iter().any(|&class| it.is(class));
        let positions = self.positions(|row| row.sides.iter().flatten().any(is_landmark));
        let mut title = "The main loop's loads, waits and barriers: cycles per wave".to_owned();
        let mut figures = vec![
            whole("a_cycles_per_wave", "a"),
            whole("b_cycles_per_wave", "b"),
        ];
        if sides.iter().any(has_barrier_in_loop) {
            title += ", and cycles after the barrier";
            figures.push(whole("a_after_barrier_cycles", "a after"));
            figures.push(whole("b_after_barrier_cycles", "b after"));
        }
        self.section(title, &positions, figures, LANDMARK_ROWS)
    }

    /// The rows whose cost changed most come first.
    fn ranked(&self, title: &str, is_wanted: impl Fn(&Row) -> bool) -> Result<Option<Section>> {
        let mut positions = self.positions(is_wanted);
        let size = |&position: &usize| self.rows[position].change_cycles.abs();
        positions.sort_by(|first, second| size(second).total_cmp(&size(first)));
        let change: f64 = positions
            .iter()
            .map(|&at| self.rows[at].change_cycles)
            .sum();
        let figures = vec![
            whole("a_cycles_per_wave", "a"),
            whole("b_cycles_per_wave", "b"),
            whole("change_cycles_per_wave", "change"),
        ];
        let title = format!(
            "{title}: {:+} cycles per wave",
            change.round_ties_even() as i64
        );
        self.section(title, &positions, figures, RANKED_ROWS)
    }

    fn positions(&self, is_wanted: impl Fn(&Row) -> bool) -> Vec<usize> {
        (0..self.rows.len())
            .filter(|&at| is_wanted(&self.rows[at]))
            .collect()
    }

    fn section(
        &self,
        title: String,
        positions: &[usize],
        figures: Vec<Expr>,
        usual_rows: usize,
    ) -> Result<Option<Section>> {
        if positions.is_empty() {
            return Ok(None);
        }
        let positions =
            IdxCa::from_iter_values("".into(), positions.iter().map(|&at| at as IdxSize));
        let rows = self.frame.take(&positions).map_err(failed)?;
        let source = col("b_source").fill_null(col("a_source"));
        let text = col("b_text")
            .fill_null(col("a_text"))
            .fill_null(col("class"));
        let shown = [
            vec![col("a_address"), col("b_address")],
            figures,
            vec![source.alias("source"), text.alias("text")],
        ];
        Ok(Some(Section::titled(title).table(
            rows,
            shown.concat(),
            usual_rows,
        )))
    }
}

/// A column in whole cycles, under a short name.
fn whole(name: &str, heading: &str) -> Expr {
    let rounded = col(name).round(0, RoundMode::HalfToEven);
    rounded.cast(DataType::Int64).alias(heading)
}
