//! Reads the states of one engine's traced waves over time.

use polars::prelude::{LazyFrame, col, lit};
use rustc_hash::FxHashMap;

use super::super::palette::STATES;
use super::super::plot::series::{Axis, TimeSeries};
use super::state_counts::StateChanges;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::stream::each_row;
use crate::catalog::timeline::{DetailedWave, Slot};
use crate::schema::Table;

/// The most slots of an engine that get a row.
pub const SLOTS: usize = 64;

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

    /// These waves' rows of `table`, and perhaps some of other engines' waves.
    pub fn rows_of(&self, capture: &Catalog, table: Table) -> Result<LazyFrame> {
        // The range of ids lets the scan skip most row groups.
        let ids = || self.waves.iter().map(|wave| wave.id);
        let (first, last) = (ids().min().unwrap_or(0), ids().max().unwrap_or(0));
        let of_engine = col("wave_id")
            .gt_eq(lit(first))
            .and(col("wave_id").lt_eq(lit(last)));
        Ok(capture.table(table)?.filter(of_engine))
    }

    /// Slots get rows only `with_slots`.
    pub fn states(&self, capture: &Catalog, axis: &Axis, with_slots: bool) -> Result<StateSeries> {
        let rows = if with_slots {
            self.slots.len().min(SLOTS)
        } else {
            0
        };
        let mut of_slots = vec![<[TimeSeries; 4]>::default(); rows];
        let (mut changes, shown) = (StateChanges::default(), axis.cycles());
        let stretches = self.rows_of(capture, Table::WaveStates)?;
        let columns = ["wave_id", "cycle", "duration_cycles"];
        each_row(stretches, columns, Some("state"), |values, name| {
            let [wave, cycle, length] = values;
            let state = STATES.iter().position(|state| state.name == name);
            let Some((&row, state)) = self.row_of.get(&wave).zip(state) else {
                return Ok(());
            };
            let span = cycle.max(shown.start)..cycle.saturating_add(length).min(shown.end);
            if let Some(slot) = of_slots.get_mut(row) {
                slot[state].add(axis, span.clone(), 1);
            }
            changes.add(span, state)
        })?;
        Ok(StateSeries {
            in_state: changes.count(axis)?,
            of_slots,
        })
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
