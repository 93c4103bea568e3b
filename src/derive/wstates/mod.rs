//! `wstates` from the timelines: how many waves are in each state, at each cycle at which one
//! enters or leaves it.
//!
//! That is a sort of all stretches of a capture. Changes are bucketed into windows of time,
//! which spill to a temporary file. Each window is then summed in an array with one slot per cycle.

mod change;
mod net;
mod windows;

use self::change::{LANES, PackedChange, WINDOW, WINDOW_BITS, coming_from, entering, lane};
use self::net::{CountSeries, NetChanges};
use self::windows::{HELD_CHANGES, WindowPart, Windows};
use crate::Result;
use crate::ahead::make_ahead;
use crate::model::{BATCH_ROWS, Sink, Wave, WaveState};

/// One thread sums windows with about this many changes at a time.
const GROUP_CHANGES: usize = 1 << 17;

#[derive(Default)]
pub struct StateChanges {
    /// By lane: whether the importer has already given the counts.
    skipped: [bool; LANES],
    windows: Windows,
}

impl StateChanges {
    pub fn skip(&mut self, state: WaveState) {
        self.skipped[lane(state)] = true;
    }

    pub fn note(&mut self, waves: &[Wave]) -> Result<()> {
        if !self.skipped[1..].contains(&false) {
            return Ok(());
        }
        for wave in waves {
            self.note_wave(wave);
            self.windows.hold_at_most(HELD_CHANGES)?;
        }
        Ok(())
    }

    fn note_wave(&mut self, wave: &Wave) {
        let (states, durations) = (&wave.timeline.state, &wave.timeline.duration_cycles);
        let (mut cycle, mut left, mut changes) =
            (wave.timeline_begin(), 0, [PackedChange::default(); 256]);
        let mut stretches = states.iter().zip(durations);
        while stretches.len() > 0 {
            let (window, mut count) = (cycle >> WINDOW_BITS, 1);
            changes[0] = coming_from(left);
            for (slot, (&state, &duration)) in changes[1..].iter_mut().zip(&mut stretches) {
                *slot = entering(lane(state), cycle);
                (cycle, left, count) = (cycle.wrapping_add(duration), lane(state), count + 1);
                if cycle >> WINDOW_BITS != window {
                    break;
                }
            }
            self.windows.add(window, &changes[..count]);
        }
        self.windows.add(
            cycle >> WINDOW_BITS,
            &[coming_from(left), entering(0, cycle)],
        );
    }

    pub fn finish(self, sink: &mut dyn Sink) -> Result<()> {
        let (parts, file) = self.windows.finish();
        let (mut windows, mut series) = (
            parts.chunk_by(|one, next| one.window == next.window),
            CountSeries::default(),
        );
        let next_group = || {
            let (mut group, mut changes) = (Vec::new(), 0);
            while changes < GROUP_CHANGES
                && let Some(window) = windows.next()
            {
                // An empty window still costs a scan of its flags.
                changes += WINDOW / 64 + window.iter().map(WindowPart::len).sum::<usize>();
                group.push(window);
            }
            // A window gives at most one row per cycle and state, however many changes it has.
            (!group.is_empty()).then_some((changes.min(GROUP_CHANGES) as u64, group))
        };
        let net_group = |group: Vec<&[WindowPart]>| {
            let mut net = NetChanges::new();
            let steps = group.into_iter().map(|window| {
                for part in window {
                    part.read(&file, |changes| net.apply(changes));
                }
                net.take_steps(window[0].window, self.skipped)
            });
            steps.collect::<Vec<_>>()
        };
        make_ahead(
            std::iter::from_fn(next_group),
            3 * GROUP_CHANGES as u64,
            net_group,
            |groups| {
                file.check()?;
                for steps in groups.into_iter().flatten() {
                    series.append(steps);
                    series
                        .take(BATCH_ROWS)
                        .try_for_each(|rows| sink.push(rows))?;
                }
                Ok(())
            },
        )?;
        // Closing a large file takes a while, and nothing need wait for that.
        rayon::spawn(move || drop(file));
        series.take(1).try_for_each(|rows| sink.push(rows))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::model::Rows;

    #[test]
    fn spilled_and_held_changes_give_what_a_plain_sort_gives() {
        let mut rng = fastrand::Rng::with_seed(3);
        let (mut changes, mut net) = (StateChanges::default(), BTreeMap::<(u8, i64), i64>::new());
        changes.skip(WaveState::WAIT);
        for n in 0..40 {
            let mut wave = Wave {
                begin_cycle: rng.i64(-50..50_000),
                ..Wave::default()
            };
            for _ in 0..rng.usize(..300) {
                wave.timeline
                    .push(WaveState(rng.u8(..7)), [0, 4, 4, 8, 30_000][rng.usize(..5)]);
            }
            for ((state, duration), start) in wave.timeline.iter().zip(wave.stretch_starts()) {
                *net.entry((state.0, start)).or_default() += 1;
                *net.entry((state.0, start + duration)).or_default() -= 1;
            }
            changes.note(&[wave]).unwrap();
            if n % 7 == 0 {
                changes.windows.hold_at_most(rng.usize(..400)).unwrap();
            }
        }
        let mut waves = 0;
        let counted = net
            .into_iter()
            .filter(|((state, _), _)| [1, 2, 4].contains(state));
        let expected: Vec<_> = counted
            .map(|(key, step)| (key, (waves += step, waves).1))
            .collect();

        let mut sink = Vec::new();
        changes.finish(&mut sink).unwrap();
        let mut found = Vec::new();
        for rows in sink {
            let Rows::WaveCounts(counts) = rows else {
                panic!("{rows:?}")
            };
            found.extend(
                counts
                    .cycle
                    .into_iter()
                    .map(|cycle| (counts.state.0, cycle))
                    .zip(counts.waves),
            );
        }
        assert_eq!(found, expected);
    }
}
