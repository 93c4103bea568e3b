//! Which memory instructions each wait retired, from a model of the hardware's counters.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::isa::{CounterEffect, WaitCounter};
use crate::model::Wait;

/// The unfinished operations on one counter, as code ids.
#[derive(Default)]
struct CounterQueue {
    /// Oldest first.
    pending: VecDeque<i32>,
    /// Flat accesses that count here and as LDS.
    flat: Vec<i32>,
    /// Some can overtake the others, so only a wait for 0 says which are done.
    unordered: bool,
    /// How often each came before those in `pending`, and before those in `flat`.
    older: Vec<(i32, i64)>,
    older_flat: Vec<(i32, i64)>,
}

/// Adds operations to their counts.
fn tally(counts: &mut Vec<(i32, i64)>, operations: impl Iterator<Item = i32>) {
    let mut by_id: FxHashMap<i32, i64> = counts.drain(..).collect();
    operations.for_each(|code_id| *by_id.entry(code_id).or_default() += 1);
    counts.extend(by_id);
}

/// Follows one wave.
#[derive(Default)]
pub(super) struct WaitTracker {
    queues: [CounterQueue; WaitCounter::COUNT],
    counts: FxHashMap<u64, i64>,
    /// Whether any queue may hold something.
    busy: bool,
}

impl WaitTracker {
    #[inline]
    pub fn execute(&mut self, code_id: i32, effect: CounterEffect) {
        self.busy = true;
        match effect {
            CounterEffect::None => {}
            CounterEffect::Ordered(counter) => {
                self.queues[counter as usize].pending.push_back(code_id)
            }
            CounterEffect::Unordered(counter) => {
                self.queues[counter as usize].pending.push_back(code_id);
                self.queues[counter as usize].unordered = true;
            }
            CounterEffect::Flat(counter) => {
                self.queues[counter as usize].flat.push(code_id);
                self.queues[counter as usize].unordered = true;
                self.queues[WaitCounter::Lds as usize].unordered = true;
            }
            CounterEffect::Wait(limits) => {
                for (counter, limit) in limits
                    .into_iter()
                    .enumerate()
                    .filter(|it| it.1 != CounterEffect::NO_LIMIT)
                {
                    self.wait(code_id, counter, limit.into());
                }
            }
        }
    }

    fn wait(&mut self, code_id: i32, counter: usize, limit: usize) {
        let mut retire = |(producer, count): (i32, i64)| {
            *self
                .counts
                .entry((code_id as u64) << 32 | producer as u64)
                .or_default() += count
        };
        let once = |producer| (producer, 1);
        let queue = &mut self.queues[counter];
        if queue.unordered && limit > 0 {
            return;
        }
        let done = queue.pending.len().saturating_sub(limit);
        queue.pending.drain(..done).map(once).for_each(&mut retire);
        queue.older.drain(..).for_each(&mut retire);
        if std::mem::take(&mut queue.unordered) {
            // A flat access is put down to the first wait that empties either of its counters.
            let holders = if counter == WaitCounter::Lds as usize {
                0..WaitCounter::COUNT
            } else {
                counter..counter + 1
            };
            for queue in &mut self.queues[holders] {
                queue.flat.drain(..).map(once).for_each(&mut retire);
                queue.older_flat.drain(..).for_each(&mut retire);
            }
        }
    }

    /// Keeps only the counts of operations whose order no wait can tell. A long wave may never wait
    /// for its stores.
    pub fn condense(&mut self) {
        let highest_limit = usize::from(CounterEffect::NO_LIMIT);
        for queue in &mut self.queues {
            let old = queue.pending.len().saturating_sub(highest_limit);
            tally(&mut queue.older, queue.pending.drain(..old));
            tally(&mut queue.older_flat, queue.flat.drain(..));
        }
    }

    /// An unknown instruction ran. It may have been a wait, so what was pending can no longer be
    /// put down to any.
    #[inline]
    pub fn lose_track(&mut self) {
        if std::mem::take(&mut self.busy) {
            self.queues = Default::default();
        }
    }

    pub fn finish(self) -> Vec<Wait> {
        let mut counts: Vec<_> = self.counts.into_iter().collect();
        counts.sort_unstable_by_key(|&(pair, _)| pair);
        let row = |(pair, count)| Wait {
            code_id: (pair >> 32) as i32,
            producer_code_id: pair as i32,
            count,
        };
        counts.into_iter().map(row).collect()
    }
}
