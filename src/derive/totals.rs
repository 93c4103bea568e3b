//! The tables that sum up a thread trace in a few rows: `trace_totals` and `class_totals`.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::isa::access;
use crate::model::{Class, ClassTotal, Code, TraceTotal, Wave, WaveState};

/// (engine, compute unit, SIMD).
type Simd = (i32, Option<i32>, i32);

/// Adds up the waves that were traced in detail.
#[derive(Default)]
pub struct WaveTotals {
    row: TraceTotal,
    /// The first and last cycle of each SIMD.
    extents: FxHashMap<Simd, (i64, i64)>,
}

fn add(total: &mut i64, amount: i64) {
    *total = total.wrapping_add(amount);
}

impl WaveTotals {
    pub fn add(&mut self, wave: &Wave) {
        let (row, begin, end) = (&mut self.row, wave.begin_cycle, wave.end_cycle);
        let in_state = |state: WaveState| wave.state_cycles[usize::from(state.0)];
        let lifetime = end.wrapping_sub(begin);
        row.waves += 1;
        let count = wave.instruction_count() as i64;
        row.instructions += count;
        row.min_instruction_count = Some(row.min_instruction_count.unwrap_or(count).min(count));
        row.max_instruction_count = row.max_instruction_count.max(Some(count));
        add(&mut row.lifetime_cycles, lifetime);
        add(&mut row.state_idle_cycles, in_state(WaveState::IDLE));
        add(&mut row.state_exec_cycles, in_state(WaveState::EXEC));
        add(&mut row.state_wait_cycles, in_state(WaveState::WAIT));
        add(&mut row.state_stall_cycles, in_state(WaveState::STALL));
        let shortest = row.min_lifetime_cycles.unwrap_or(lifetime);
        row.min_lifetime_cycles = Some(shortest.min(lifetime));
        row.max_lifetime_cycles = row.max_lifetime_cycles.max(Some(lifetime));

        let simd = (wave.se, wave.cu, wave.simd);
        let extent = self.extents.entry(simd).or_insert((begin, end));
        *extent = (extent.0.min(begin), extent.1.max(end));
    }

    /// The row of `trace_totals`, without what `occupancy` tells.
    pub fn finish(mut self, code: &[Code]) -> TraceTotal {
        for &(first, last) in self.extents.values() {
            add(&mut self.row.simd_span_cycles, last.wrapping_sub(first));
        }
        let compute_units = BTreeSet::from_iter(self.extents.keys().map(|&(se, cu, _)| (se, cu)));
        let is_access = |row: &&Code| matches!(row.class, Some(Class::VmemLoad | Class::VmemStore));
        let accesses = code.iter().filter(is_access).filter(|row| row.hits > 0);
        TraceTotal {
            lane_bytes: access::lane_bytes(accesses.map(|row| (row.mnemonic.as_deref(), row.hits))),
            simds: self.extents.len() as i64,
            traced_cus: compute_units.len() as i64,
            stitched_instructions: code.iter().map(|row| row.hits).sum(),
            ..self.row
        }
    }
}

/// A row for each class that was executed, and `without_address` if it has hits.
pub fn class_totals(code: &[Code], without_address: ClassTotal) -> Vec<ClassTotal> {
    let mut by_name = BTreeMap::new();
    for row in code.iter().filter(|row| row.hits > 0) {
        let name = row.class.map(|class| class.name());
        let total = by_name.entry(name).or_insert(ClassTotal {
            class: row.class,
            has_address: true,
            ..ClassTotal::default()
        });
        total.hits += row.hits;
        add(&mut total.duration_cycles, row.total_duration_cycles);
        add(&mut total.stall_cycles, row.total_stall_cycles);
        add(&mut total.idle_cycles, row.total_idle_cycles);
    }
    let without_address = (without_address.hits > 0).then_some(without_address);
    by_name.into_values().chain(without_address).collect()
}
