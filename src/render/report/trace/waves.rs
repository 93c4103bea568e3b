//! Reads the states of one engine's traced waves over time.

use std::ops::Range;

use polars::prelude::{LazyFrame, col, lit};
use rustc_hash::FxHashMap;

use super::super::palette::STATES;
use super::super::plot::series::{Axis, COLUMNS, TimeSeries};
use super::state_counts::StateChanges;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::stream::each_row;
use crate::catalog::timeline::{DetailedWave, Slot};
use crate::schema::Table;

/// The most slots of an engine that get a row.
pub const SLOTS: usize = 64;
/// Counting the waves in each state takes some bytes for a stretch. More are taken in parts.
const STRETCHES_IN_MEMORY: u64 = 100_000_000;

/// The waves of one engine that were traced in detail.
pub struct TracedWaves {
    /// By their begin.
    pub waves: Vec<DetailedWave>,
    pub slots: Vec<Slot>,
    /// The position of each wave's slot in `slots`, by the wave's id.
    pub row_of: FxHashMap<i64, usize>,
}

pub struct StateSeries {
    /// How many waves are in each of [`STATES`].
    pub in_state: [TimeSeries; 4],
    /// For the first [`SLOTS`] slots, whether their wave is in each.
    pub of_slots: Vec<[TimeSeries; 4]>,
}

impl TracedWaves {
    pub fn new(waves: Vec<DetailedWave>) -> Self {
        let mut slots: Vec<_> = waves.iter().map(|wave| wave.slot).collect();
        slots.sort_unstable();
        slots.dedup();
        let row = |wave: &DetailedWave| (wave.id, slots.partition_point(|&at| at < wave.slot));
        Self {
            row_of: waves.iter().map(row).collect(),
            waves,
            slots,
        }
    }

    /// The rows of `table` that touch `cycles`. Some can be of other engines' waves.
    pub fn during(
        &self,
        capture: &Catalog,
        table: Table,
        cycles: &Range<i64>,
    ) -> Result<LazyFrame> {
        // The range of ids lets the scan skip most row groups.
        let ids = || self.waves.iter().map(|wave| wave.id);
        let (first, last) = (ids().min().unwrap_or(0), ids().max().unwrap_or(0));
        let of_engine = col("wave_id")
            .gt_eq(lit(first))
            .and(col("wave_id").lt_eq(lit(last)));
        let has_begun = col("cycle").lt(lit(cycles.end));
        let has_not_ended = (col("cycle") + col("duration_cycles")).gt_eq(lit(cycles.start));
        Ok(capture
            .table(table)?
            .filter(of_engine.and(has_begun).and(has_not_ended)))
    }

    /// `share` is these waves' part of the capture's. Slots get rows only `with_slots`.
    pub fn states(
        &self,
        capture: &Catalog,
        axis: &Axis,
        share: f64,
        with_slots: bool,
    ) -> Result<StateSeries> {
        let rows = if with_slots {
            self.slots.len().min(SLOTS)
        } else {
            0
        };
        let mut series = StateSeries {
            in_state: Default::default(),
            of_slots: vec![Default::default(); rows],
        };
        let captures = capture.captures()?.iter();
        let stretches: u64 = captures
            .filter_map(|one| one.row_count(Table::WaveStates))
            .sum();
        let stretches = (stretches as f64 * share) as u64;
        for part in parts(axis, stretches.div_ceil(STRETCHES_IN_MEMORY)) {
            self.add_states(capture, axis, part, &mut series)?;
        }
        Ok(series)
    }

    fn add_states(
        &self,
        capture: &Catalog,
        axis: &Axis,
        part: Range<i64>,
        series: &mut StateSeries,
    ) -> Result<()> {
        let mut changes = StateChanges::default();
        let stretches = self.during(capture, Table::WaveStates, &part)?;
        let columns = ["wave_id", "cycle", "duration_cycles"];
        each_row(
            stretches,
            columns,
            Some("state"),
            |[wave, cycle, length], name| {
                let state = STATES.iter().position(|state| state.name == name);
                if let Some((&row, state)) = self.row_of.get(&wave).zip(state) {
                    let span = cycle.max(part.start)..cycle.saturating_add(length).min(part.end);
                    if let Some(slot) = series.of_slots.get_mut(row) {
                        slot[state].add(axis, span.clone(), 1);
                    }
                    changes.add(span, state);
                }
                Ok(())
            },
        )?;
        changes.count(axis, part, &mut series.in_state);
        Ok(())
    }

    /// Short enough to stand beside a plot: the caption names the compute unit, if there is one.
    pub fn label(&self, row: usize) -> String {
        let Slot { cu, simd, slot, .. } = self.slots[row];
        match cu.filter(|_| self.slots.iter().any(|other| other.cu != cu)) {
            Some(cu) => format!("CU {cu} · {simd} · {slot}"),
            None => format!("SIMD {simd} slot {slot}"),
        }
    }
}

/// The axis, cut into about `count` parts.
fn parts(axis: &Axis, count: u64) -> impl Iterator<Item = Range<i64>> {
    let cycles = axis.cycles();
    let count = count.clamp(1, COLUMNS as u64);
    let length = axis.len().unsigned_abs().div_ceil(count);
    let starts = cycles.clone().step_by(length as usize);
    starts.map(move |start| start..cycles.end.min(start + length as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_the_axis_once() {
        let cut = |cycles, count| parts(&Axis::new(cycles), count).collect::<Vec<_>>();
        assert_eq!(cut(5..15, 3), [5..9, 9..13, 13..15]);
        assert_eq!(cut(5..7, 50), [5..6, 6..7]);
    }
}
