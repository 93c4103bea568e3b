//! Counts the waves in each state at every cycle.
//!
//! Stretches come wave by wave, so their changes must be put in the order of time. Sorting each
//! short block of cycles by itself stays in the cache, and takes two bytes for a change.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::super::palette::STATES;
use super::super::plot::series::{Axis, TimeSeries};

/// A change is its cycle within the block, the state before it and the state after it.
type Change = u16;
const STATE_BITS: u32 = 3;
const BLOCK_CYCLES: i64 = 1 << (Change::BITS - 2 * STATE_BITS);
/// The state before and after a wave's stretches.
const NO_STATE: usize = STATES.len();

#[derive(Default)]
pub struct StateChanges {
    blocks: FxHashMap<i64, Vec<Change>>,
    /// The end and the state of the latest stretch. The next one mostly begins there.
    latest: Option<(i64, usize)>,
}

impl StateChanges {
    /// `state` is a position in [`STATES`].
    pub fn add(&mut self, cycles: Range<i64>, state: usize) {
        if cycles.is_empty() {
            return;
        }
        let continued = self.latest.take_if(|(end, _)| *end == cycles.start);
        self.end_latest();
        let before = continued.map_or(NO_STATE, |(_, state)| state);
        self.push(cycles.start, before, state);
        self.latest = Some((cycles.end, state));
    }

    fn end_latest(&mut self) {
        if let Some((end, state)) = self.latest.take() {
            self.push(end, state, NO_STATE);
        }
    }

    fn push(&mut self, cycle: i64, before: usize, after: usize) {
        let offset = cycle.rem_euclid(BLOCK_CYCLES) as usize;
        let change = (((offset << STATE_BITS) | before) << STATE_BITS) | after;
        let block = self.blocks.entry(cycle.div_euclid(BLOCK_CYCLES));
        block.or_default().push(change as Change);
    }

    /// Adds each state's count to its series, over `cycles`, within which all stretches lie.
    /// Changes within one cycle are netted.
    pub fn count(mut self, axis: &Axis, cycles: Range<i64>, series: &mut [TimeSeries; NO_STATE]) {
        self.end_latest();
        let mut blocks = Vec::from_iter(self.blocks);
        blocks.sort_unstable_by_key(|&(number, _)| number);

        let (mut counts, mut since) = ([0; NO_STATE], [cycles.start; NO_STATE]);
        let mut step = |state: usize, cycle: i64, by: i64| {
            if state != NO_STATE {
                series[state].add(axis, since[state]..cycle, counts[state]);
                since[state] = cycle;
                counts[state] += by;
            }
        };
        let state = |bits: Change| usize::from(bits) % (1 << STATE_BITS);
        for (number, mut changes) in blocks {
            changes.sort_unstable();
            for change in changes {
                let cycle = number * BLOCK_CYCLES + i64::from(change >> (2 * STATE_BITS));
                step(state(change >> STATE_BITS), cycle, -1);
                step(state(change), cycle, 1);
            }
        }
        (0..NO_STATE).for_each(|state| step(state, cycles.end, 0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::timeline::open_counts;

    #[test]
    fn the_counts_are_those_of_one_plain_sort() {
        let (mut rng, axis) = (fastrand::Rng::with_seed(1), Axis::new(-3_000..9_000));
        let mut changes = StateChanges::default();
        let mut spans = <[Vec<Range<i64>>; NO_STATE]>::default();
        for _wave in 0..12 {
            let mut cycle = rng.i64(-3_000..0);
            while cycle < 8_000 {
                let (stretch, state) = (cycle..cycle + rng.i64(0..40), rng.usize(..=NO_STATE));
                cycle = stretch.end;
                if let Some(spans) = spans.get_mut(state) {
                    changes.add(stretch.clone(), state);
                    spans.push(stretch);
                }
            }
        }
        let mut counted = Default::default();
        changes.count(&axis, axis.cycles(), &mut counted);

        let figures = |series: &TimeSeries| {
            let bins = series.merged(1);
            Vec::from_iter(bins.map(|bin| [bin.least(), (bin.mean() * 1e3).floor(), bin.peak()]))
        };
        for (counted, spans) in counted.iter().zip(spans) {
            let mut expected = TimeSeries::default();
            expected.add_steps(&axis, axis.cycles(), &open_counts(spans));
            let pairs = figures(counted).into_iter().zip(figures(&expected));
            for ([least, mean, peak], expected) in pairs {
                assert_eq!([least, peak], [expected[0], expected[2]]);
                assert!((mean - expected[1]).abs() <= 1.0);
            }
        }
    }
}
