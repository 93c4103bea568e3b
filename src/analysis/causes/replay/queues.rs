//! A wave's unfinished memory accesses, and which of them ends a wait.

use std::collections::VecDeque;

use crate::analysis::causes::activity::Activity;
use crate::isa::{CounterEffect, WaitCounter};
use crate::model::Class;

/// The hardware counts far fewer, so an access with this many after it has finished.
const MAX_PENDING: usize = 256;
/// No LDS access returns much sooner, so a wait that ends by then lasted as long as the access.
const LEAST_LDS_CYCLES: i64 = 128;
/// An LDS access that is older than this did not hold a wait that has another candidate.
const MOST_LDS_CYCLES: i64 = 512;

/// One execution of a memory instruction.
#[derive(Clone, Copy)]
pub struct Access {
    /// The instruction's position in the code.
    pub position: usize,
    pub activity: Activity,
    pub issue: i64,
    /// The cycles that the wave has worked since it last waited for a vector or scalar load. They
    /// could have overlapped this access.
    pub work_before: i64,
}

/// What a wait lets finish.
#[derive(Default)]
pub struct Retirement {
    pub accesses: Vec<Access>,
    /// Those that may have finished last: the youngest of each queue, and all without an order.
    candidates: Vec<Access>,
    /// Whether an access that was not retired may have finished, and so have ended the wait.
    has_hidden_candidate: bool,
}

impl Retirement {
    /// The access that ended the wait at the cycle `release`, if the order and the times settle it.
    pub fn last_to_finish(&self, release: i64) -> Option<Access> {
        if self.has_hidden_candidate {
            return None;
        }
        if let [only] = self.candidates[..] {
            return Some(only);
        }
        let age = |access: &Access| release.saturating_sub(access.issue);
        let is_lds = |access: &Access| access.activity == Activity::Of(Class::Lds);
        let candidates = || self.candidates.iter().copied();
        if let Some(lds) = candidates().find(|one| is_lds(one) && age(one) <= LEAST_LDS_CYCLES) {
            return Some(lds);
        }
        let mut possible = candidates().filter(|one| !is_lds(one) || age(one) <= MOST_LDS_CYCLES);
        possible.next().filter(|_| possible.next().is_none())
    }

    fn take_in_order(&mut self, accesses: impl Iterator<Item = Access>) {
        let earlier = self.accesses.len();
        self.accesses.extend(accesses);
        self.candidates.extend(self.accesses[earlier..].last());
    }

    fn take_unordered(
        &mut self,
        accesses: &mut VecDeque<Access>,
        is_done: impl Fn(&Access) -> bool,
    ) {
        accesses.retain(|access| {
            if is_done(access) {
                self.accesses.push(*access);
                self.candidates.push(*access);
            }
            !is_done(access)
        });
    }
}

/// The accesses on one counter, oldest first.
#[derive(Default)]
struct Counter {
    in_order: VecDeque<Access>,
    /// Scalar loads, which can overtake any other.
    unordered: VecDeque<Access>,
    /// Flat accesses, which also count as LDS, and have no order on either counter.
    flat: VecDeque<Access>,
}

#[derive(Default)]
pub struct Queues {
    counters: [Counter; WaitCounter::COUNT],
    /// Of the latest wait. It is kept for its buffers.
    retirement: Retirement,
}

impl Queues {
    pub fn issue(&mut self, effect: CounterEffect, access: Access) {
        let queue = match effect {
            CounterEffect::Ordered(counter) => &mut self.counters[counter as usize].in_order,
            CounterEffect::Unordered(counter) => &mut self.counters[counter as usize].unordered,
            CounterEffect::Flat(counter) => &mut self.counters[counter as usize].flat,
            CounterEffect::None | CounterEffect::Wait(_) => return,
        };
        if queue.len() == MAX_PENDING {
            queue.pop_front();
        }
        queue.push_back(access);
    }

    pub fn clear(&mut self) {
        for counter in &mut self.counters {
            counter.in_order.clear();
            counter.unordered.clear();
            counter.flat.clear();
        }
    }

    /// A wait until each counter is at most its limit.
    pub fn wait(&mut self, limits: [u8; WaitCounter::COUNT]) -> &Retirement {
        self.start_retirement();
        let retirement = &mut self.retirement;
        let lds_limit = limits[WaitCounter::Lds as usize];
        for (counter, limit) in self.counters.iter_mut().zip(limits) {
            if limit == 0 || lds_limit == 0 {
                retirement.take_unordered(&mut counter.flat, |_| true);
            }
            if limit == CounterEffect::NO_LIMIT {
                continue;
            }
            if limit == 0 {
                retirement.take_unordered(&mut counter.unordered, |_| true);
            }
            let (limit, ordered) = (usize::from(limit), counter.in_order.len());
            let unordered = counter.unordered.len() + counter.flat.len();
            retirement.has_hidden_candidate |= unordered > 0 && ordered + unordered > limit;
            retirement.take_in_order(counter.in_order.drain(..ordered.saturating_sub(limit)));
        }
        retirement
    }

    /// A wait whose limits are not known, but only which instructions it ever retires.
    pub fn wait_for(&mut self, is_retired: impl Fn(&Access) -> bool) -> &Retirement {
        self.start_retirement();
        let retirement = &mut self.retirement;
        for counter in &mut self.counters {
            let oldest = counter.in_order.iter().take_while(|one| is_retired(one));
            let count = oldest.count();
            retirement.take_in_order(counter.in_order.drain(..count));
            retirement.take_unordered(&mut counter.unordered, &is_retired);
        }
        retirement
    }

    fn start_retirement(&mut self) {
        self.retirement.accesses.clear();
        self.retirement.candidates.clear();
        self.retirement.has_hidden_candidate = false;
    }
}
