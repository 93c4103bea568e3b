//! Counts the waves in each state at every cycle.

use std::ops::Range;

use super::super::palette::STATES;
use super::super::plot::series::{Axis, TimeSeries};
use crate::Result;
use crate::analysis::shared::spool::{Spool, Timed};
use crate::spill::Packed;

const STATE_BITS: u32 = 3;
/// The state before and after a wave's stretches.
const NO_STATE: usize = STATES.len();

/// A cycle, the state before it and the state after it, in one number that is quick to sort.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Change(i64);

impl Change {
    /// The cycles of an [`Axis`] leave room for the states.
    fn new(cycle: i64, before: usize, after: usize) -> Self {
        Self((cycle << STATE_BITS | before as i64) << STATE_BITS | after as i64)
    }

    fn cycle(self) -> i64 {
        self.0 >> (2 * STATE_BITS)
    }

    fn states(self) -> [usize; 2] {
        [self.0 >> STATE_BITS, self.0].map(|bits| bits as usize % (1 << STATE_BITS))
    }
}

impl Timed for Change {
    fn first_cycle(&self) -> i64 {
        self.cycle()
    }
}

impl Packed for Change {
    type Fields = [i64; 1];

    fn pack(self) -> Self::Fields {
        [self.0]
    }

    fn unpack([number]: Self::Fields) -> Self {
        Self(number)
    }
}

#[derive(Default)]
pub struct StateChanges {
    changes: Spool<Change>,
    /// The end and the state of the latest stretch. The next one mostly begins there.
    latest: Option<(i64, usize)>,
}

impl StateChanges {
    /// `cycles` lie on the axis, and `state` is a position in [`STATES`].
    pub fn add(&mut self, cycles: Range<i64>, state: usize) -> Result<()> {
        if cycles.is_empty() {
            return Ok(());
        }
        let continued = self.latest.take_if(|(end, _)| *end == cycles.start);
        self.end_latest()?;
        let before = continued.map_or(NO_STATE, |(_, state)| state);
        self.latest = Some((cycles.end, state));
        self.changes.push(Change::new(cycles.start, before, state))
    }

    fn end_latest(&mut self) -> Result<()> {
        match self.latest.take() {
            Some((end, state)) => self.changes.push(Change::new(end, state, NO_STATE)),
            None => Ok(()),
        }
    }

    /// The series of each state. Changes within one cycle are netted.
    pub fn count(mut self, axis: &Axis) -> Result<[TimeSeries; NO_STATE]> {
        self.end_latest()?;
        let mut series = <[TimeSeries; NO_STATE]>::default();
        let (mut counts, mut since) = ([0; NO_STATE], [axis.cycles().start; NO_STATE]);
        let mut step = |state: usize, cycle: i64, by: i64| {
            if state != NO_STATE {
                series[state].add(axis, since[state]..cycle, counts[state]);
                since[state] = cycle;
                counts[state] += by;
            }
        };
        let mut pending = Vec::<Change>::new();
        self.changes.drain(|window, horizon| {
            pending.extend_from_slice(window);
            // They come in ordered runs, one for each wave, which the stable sort only has to merge.
            pending.sort();
            let due = pending.partition_point(|change| horizon.is_past(change.cycle()));
            for change in pending.drain(..due) {
                let [before, after] = change.states();
                step(before, change.cycle(), -1);
                step(after, change.cycle(), 1);
            }
            pending.len()
        })?;
        (0..NO_STATE).for_each(|state| step(state, axis.cycles().end, 0));
        Ok(series)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::timeline::open_counts;

    #[test]
    fn the_counts_are_those_of_one_plain_sort() {
        let (mut rng, axis) = (fastrand::Rng::with_seed(1), Axis::new(-3_000..9_000));
        let mut changes = StateChanges {
            changes: Spool::tiny(),
            latest: None,
        };
        let mut spans = <[Vec<Range<i64>>; NO_STATE]>::default();
        for _wave in 0..12 {
            let mut cycle = rng.i64(-3_000..0);
            while cycle < 8_000 {
                let (stretch, state) = (cycle..cycle + rng.i64(0..40), rng.usize(..=NO_STATE));
                cycle = stretch.end;
                if let Some(spans) = spans.get_mut(state) {
                    changes.add(stretch.clone(), state).unwrap();
                    spans.push(stretch);
                }
            }
        }
        let counted = changes.count(&axis).unwrap();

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
