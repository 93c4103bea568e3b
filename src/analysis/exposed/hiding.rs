//! How much of each instruction's cost the other work of its SIMD hides.
//!
//! The method is that of AMD's ROCprof Compute Viewer. A unit's work hides the waiting of its own
//! instructions, and the whole cost of those of a lower rank. The ranks are matrix, VALU, vector
//! memory and scalar. Unlike the viewer, it lets a matrix instruction run for its nominal cycles.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::analysis::shared::simds::{Executed, Unit};
use crate::analysis::shared::spans::{Busy, Work, length};
use crate::analysis::shared::spool::{Horizon, Spool};

/// By `code_id`.
pub type HiddenCycles = FxHashMap<Option<i32>, i64>;

pub fn add(totals: &mut HiddenCycles, code_id: Option<i32>, cycles: i64) {
    let total = totals.entry(code_id).or_default();
    *total = total.saturating_add(cycles);
}

/// `instructions` are those of one SIMD.
pub fn hidden_by_code_id(instructions: Spool<Executed>) -> Result<HiddenCycles> {
    let (mut totals, mut work) = (HiddenCycles::default(), UnitWork::new());
    // The instructions that reach into the next window, with their overlaps so far.
    let mut unfinished = Vec::<(Executed, [Overlap; 2])>::new();
    instructions.drain(|window, horizon| {
        window.iter().for_each(|executed| work.add(executed));
        let pipes = work.busy_before(horizon);
        let mut is_unfinished = |executed: &Executed, overlaps: &mut [Overlap; 2]| {
            pipes.add_overlaps(executed, overlaps);
            let is_over = horizon.is_past(executed.end.max(executed.cycle));
            if is_over {
                let [first, second] = overlaps.map(|overlap| overlap.hidden(executed));
                add(&mut totals, executed.code_id, first.max(second));
            }
            !is_over
        };
        unfinished.retain_mut(|(executed, overlaps)| is_unfinished(executed, overlaps));
        for executed in window.iter().filter(|one| !one.is_of_other_simd) {
            let mut overlaps = Default::default();
            if is_unfinished(executed, &mut overlaps) {
                unfinished.push((*executed, overlaps));
            }
        }
        unfinished.len() + work.memory.pending()
    })?;
    Ok(totals)
}

/// The cycles of an instruction in which one kind of work went on.
#[derive(Clone, Copy, Default)]
struct Overlap {
    /// Between the previous instruction's end and the first attempt to issue.
    in_gap: i64,
    after_gap: i64,
}

impl Overlap {
    /// Adds the cycles up to `end`.
    fn add(&mut self, busy: &Busy, executed: &Executed, end: i64) {
        let in_gap = busy.within((executed.previous_end, executed.cycle));
        let after_gap = busy.within((executed.cycle, end));
        self.in_gap = self.in_gap.saturating_add(in_gap);
        self.after_gap = self.after_gap.saturating_add(after_gap);
    }

    fn hidden(self, executed: &Executed) -> i64 {
        // The gap can be longer than the idle time that it cost.
        let idle = self.in_gap.min(executed.idle_cycles);
        idle.saturating_add(self.after_gap)
    }
}

/// What the units of one SIMD were given to do.
struct UnitWork {
    matrix: Work,
    nominal_matrix: Work,
    valu: Work,
    memory: Work,
    scalar: Work,
}

impl UnitWork {
    fn new() -> Self {
        Self {
            matrix: Work::queued(),
            // Queued, a figure that is too large would run ever further behind.
            nominal_matrix: Work::overlapping(),
            valu: Work::queued(),
            memory: Work::queued(),
            scalar: Work::queued(),
        }
    }

    fn add(&mut self, executed: &Executed) {
        let span = executed.work();
        match executed.unit {
            Some(Unit::Matrix) => {
                self.matrix.add(span);
                self.nominal_matrix
                    .add(executed.nominal_work().unwrap_or_default());
                // A matrix instruction keeps the VALU for its first three quarters.
                let cycles = length(span).saturating_mul(3) / 4;
                self.valu.add((span.0, span.0.saturating_add(cycles)));
            }
            Some(Unit::Valu) => self.valu.add(span),
            Some(Unit::Vmem | Unit::Lds) => self.memory.add(span),
            Some(Unit::Salu | Unit::Smem) => self.scalar.add(span),
            None => {}
        }
    }

    fn busy_before(&mut self, horizon: Horizon) -> Pipes {
        let nominal = self.nominal_matrix.busy_before(horizon);
        let matrix = self.matrix.busy_before(horizon).either(&nominal);
        let valu = self.valu.busy_before(horizon);
        let memory = self.memory.busy_before(horizon);
        let scalar = self.scalar.busy_before(horizon);
        let matrix_or_valu = matrix.either(&valu);
        let any_vector = matrix_or_valu.either(&memory);
        let any = any_vector.either(&scalar);
        Pipes {
            matrix,
            valu,
            memory,
            scalar,
            matrix_or_valu,
            any_vector,
            any,
        }
    }
}

/// When the units of one SIMD were busy, within one window of time.
struct Pipes {
    matrix: Busy,
    valu: Busy,
    memory: Busy,
    scalar: Busy,
    matrix_or_valu: Busy,
    any_vector: Busy,
    any: Busy,
}

impl Pipes {
    /// An instruction is hidden by its own unit or by other units, whichever hides more.
    fn add_overlaps(&self, executed: &Executed, [own, others]: &mut [Overlap; 2]) {
        let (issue, end) = executed.work();
        let (own_unit, other_units, hidden_until) = match executed.unit {
            Some(Unit::Matrix) => (&self.matrix, &self.valu, issue),
            Some(Unit::Valu) => (&self.valu, &self.matrix, end),
            Some(Unit::Vmem | Unit::Lds) => (&self.memory, &self.matrix_or_valu, end),
            Some(Unit::Salu | Unit::Smem) => (&self.scalar, &self.any_vector, end),
            None => return others.add(&self.any, executed, end),
        };
        own.add(own_unit, executed, issue);
        others.add(other_units, executed, hidden_until);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::shared::simds::generated;

    #[test]
    fn windows_of_time_add_up_to_the_whole() {
        for seed in 0..20 {
            let hidden = |spool| hidden_by_code_id(generated(seed, spool)).unwrap();
            let whole = hidden(Spool::default());
            assert!(whole.values().sum::<i64>() > 0);
            assert_eq!(hidden(Spool::tiny()), whole);
        }
    }
}
