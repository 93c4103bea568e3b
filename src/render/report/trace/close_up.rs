//! Every instruction of one engine's waves, for a stretch in the middle of the run.

use polars::prelude::{col, lit};

use super::super::palette::class_colour;
use super::super::plot::bars::{BarKind, BarRow, Bars, Names};
use super::super::plot::series::Axis;
use super::super::words::shown;
use super::waves::{SLOTS, TracedWaves};
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::stream::each_row;
use crate::schema::Table;

/// The most instructions that a close-up holds.
pub const INSTRUCTIONS: usize = 50_000;
/// It opens on two iterations of the main loop, but on no fewer and no more cycles than these.
const FEWEST_CYCLES: i64 = 1_000;
const MOST_CYCLES: i64 = 20_000;
const CYCLES_WITHOUT_LOOP: i64 = 6_000;

/// The loop whose iterations are marked.
#[derive(Clone, Copy)]
pub struct MainLoop {
    pub head_code_id: Option<i64>,
    pub cycles_per_iteration: Option<f64>,
}

#[derive(Clone, Copy)]
struct Executed {
    row: usize,
    cycle: i64,
    stall: i64,
    duration: i64,
    code_id: i64,
    /// The position in [`CloseUp::classes`].
    class: usize,
}

#[derive(Clone)]
pub struct CloseUp {
    /// The cycles of which it holds every instruction.
    pub axis: Axis,
    centre: i64,
    instructions: Vec<Executed>,
    classes: Vec<String>,
}

impl CloseUp {
    /// `run` is the engine's axis, and `executed` about how many instructions it has.
    pub fn read(capture: &Catalog, waves: &TracedWaves, run: &Axis, executed: f64) -> Result<Self> {
        // In the middle of a wave's life, a loop has reached its steady state.
        let life = Axis::new(waves.waves[waves.waves.len() / 2].cycles.clone());
        let centre = life.cycles().start + life.len() / 2;
        let length = run.len() as f64 * INSTRUCTIONS as f64 / executed.max(1.0);
        let mut close_up = Self {
            axis: around(centre, length as i64, run),
            centre,
            instructions: Vec::new(),
            classes: Vec::new(),
        };

        let of_code = capture.table(Table::Code)?;
        let of_code = of_code.select([col("code_id"), col("class")]);
        let cycles = close_up.axis.cycles();
        let has_begun = col("cycle").lt(lit(cycles.end));
        let has_not_ended = (col("cycle") + col("duration_cycles")).gt_eq(lit(cycles.start));
        let instructions = waves
            .rows_of(capture, Table::Instructions)?
            .filter(has_begun.and(has_not_ended))
            .left_join(of_code, "code_id", "code_id")
            .with_column(col("class").fill_null(col("category")));
        let columns = [
            "wave_id",
            "cycle",
            "stall_cycles",
            "duration_cycles",
            "code_id",
        ];
        let mut classes = Names::default();
        each_row(instructions, columns, Some("class"), |values, class| {
            let [wave, cycle, stall, duration, code_id] = values;
            if let Some(&row) = waves.row_of.get(&wave).filter(|&&row| row < SLOTS) {
                close_up.add(Executed {
                    row,
                    cycle,
                    stall,
                    duration,
                    code_id,
                    class: classes.number(class),
                });
            }
            Ok(())
        })?;
        let order = |one: &Executed| (one.row, one.cycle, one.duration, one.code_id);
        close_up.instructions.sort_by_key(order);
        close_up.classes = classes.list;
        Ok(close_up)
    }

    /// Instructions can be denser here than over the run, and then the stretch shrinks.
    fn add(&mut self, instruction: Executed) {
        if touches(&self.axis, &instruction) {
            self.instructions.push(instruction);
        }
        if self.instructions.len() > 2 * INSTRUCTIONS {
            self.narrow_to(3 * INSTRUCTIONS / 2);
        }
    }

    /// Shortens the stretch until it holds at most `count` instructions.
    pub fn narrow_to(&mut self, count: usize) {
        while self.instructions.len() > count && self.axis.len() > 1 {
            self.axis = around(self.centre, self.axis.len() * 3 / 4, &self.axis);
            self.instructions.retain(|one| touches(&self.axis, one));
        }
        self.instructions.truncate(count);
    }

    pub fn is_empty(&self) -> bool {
        self.instructions.is_empty()
    }

    /// The cycles that it opens on.
    pub fn first_view(&self, main_loop: MainLoop) -> Axis {
        let two_iterations =
            |cycles: f64| ((2.0 * cycles) as i64).clamp(FEWEST_CYCLES, MOST_CYCLES);
        let length = main_loop.cycles_per_iteration.map(two_iterations);
        around(
            self.centre,
            length.unwrap_or(CYCLES_WITHOUT_LOOP),
            &self.axis,
        )
    }

    pub fn bars(&self, waves: &TracedWaves, main_loop: MainLoop) -> Bars {
        // The join hands rows over in any order, and the same data must give the same page.
        let mut classes = Names::default();
        let mut rows = Vec::new();
        for of_slot in self.instructions.chunk_by(|a, b| a.row == b.row) {
            let mut row = BarRow::new(waves.label(of_slot[0].row));
            for one in of_slot {
                row.push(
                    one.cycle,
                    one.duration,
                    classes.number(&self.classes[one.class]),
                );
                row.stalls.push(one.stall);
                row.codes.push(one.code_id);
            }
            rows.push(row);
        }
        Bars {
            kinds: classes.list.iter().map(|class| kind(class)).collect(),
            rows,
            loop_head: main_loop.head_code_id,
        }
    }
}

fn kind(class: &str) -> BarKind {
    BarKind {
        label: shown(class, 40),
        colour: class_colour(class),
        holds: class.starts_with("wait_") || matches!(class, "barrier" | "nop" | "end" | "immed"),
    }
}

fn touches(axis: &Axis, instruction: &Executed) -> bool {
    let end = instruction.cycle.saturating_add(instruction.duration);
    instruction.cycle < axis.cycles().end && end >= axis.cycles().start
}

/// `length` cycles of `within`, as near to `centre` as they can lie.
fn around(centre: i64, length: i64, within: &Axis) -> Axis {
    let (length, within) = (length.clamp(1, within.len()), within.cycles());
    let start = (centre - length / 2).clamp(within.start, within.end - length);
    Axis::new(start..start + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_stays_within_the_run() {
        let run = Axis::new(200..1_000);
        assert_eq!(around(500, 100, &run).cycles(), 450..550);
        assert_eq!(around(210, 100, &run).cycles(), 200..300);
        assert_eq!(around(500, i64::MAX, &run).cycles(), 200..1_000);
    }
}
