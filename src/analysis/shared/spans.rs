//! Sets of cycles, as ordered spans.

use std::cell::Cell;

use super::spool::Horizon;

/// From the first cycle up to, and without, the second.
pub type Span = (i64, i64);

/// Spans that come a window of time at a time, on their way to becoming [`Busy`].
pub struct Work {
    spans: Vec<Span>,
    is_queued: bool,
}

impl Work {
    /// Cycles that several spans cover count once.
    pub fn overlapping() -> Self {
        Self {
            spans: Vec::new(),
            is_queued: false,
        }
    }

    /// Work that meets earlier work waits its turn, so their lengths add up.
    pub fn queued() -> Self {
        Self {
            spans: Vec::new(),
            is_queued: true,
        }
    }

    pub fn add(&mut self, span: Span) {
        if span.1 > span.0 {
            self.spans.push(span);
        }
    }

    /// How many spans it holds.
    pub fn pending(&self) -> usize {
        self.spans.len()
    }

    /// Takes out the busy cycles before `horizon`. No span that is added later may begin there.
    pub fn busy_before(&mut self, horizon: Horizon) -> Busy {
        // They come in ordered runs, one for each wave, which the stable sort only has to merge.
        self.spans.sort();
        let begun = self.spans.partition_point(|span| horizon.is_past(span.0));
        let later = self.spans.split_off(begun);
        let mut spans = std::mem::replace(&mut self.spans, later);
        spans.dedup_by(|span, earlier| {
            let meets = span.0 <= earlier.1;
            if meets && self.is_queued {
                earlier.1 = earlier.1.saturating_add(length(*span));
            } else if meets {
                earlier.1 = earlier.1.max(span.1);
            }
            meets
        });
        if let Some(last) = spans.last_mut() {
            self.add((horizon.cycle(), last.1));
            last.1 = last.1.min(horizon.cycle());
        }
        Busy {
            spans,
            last_position: Cell::new(0),
        }
    }
}

/// The cycles in which something is busy, as ordered spans that do not touch.
pub struct Busy {
    spans: Vec<Span>,
    /// Where the last search ended. A wave's next instruction is seldom far from there.
    last_position: Cell<usize>,
}

impl Busy {
    /// The cycles that any of `spans` covers.
    pub fn union(spans: impl Iterator<Item = Span>) -> Self {
        let mut work = Work::overlapping();
        spans.for_each(|span| work.add(span));
        work.busy_before(Horizon::END)
    }

    /// The cycles in which this or `other` is busy.
    pub fn either(&self, other: &Self) -> Self {
        Self::union(self.spans.iter().chain(&other.spans).copied())
    }

    /// The position of the first span that ends after `cycle`.
    fn first_after(&self, cycle: i64) -> usize {
        /// How far to look on from the last position, before a binary search.
        const NEAR: usize = 8;
        let is_over = |busy: &Span| busy.1 <= cycle;
        let (behind, ahead) = self.spans.split_at(self.last_position.get());
        let steps = ahead.iter().take(NEAR).position(|busy| !is_over(busy));
        let position = match steps {
            Some(steps) if behind.last().is_none_or(is_over) => behind.len() + steps,
            _ => self.spans.partition_point(is_over),
        };
        self.last_position.set(position);
        position
    }

    /// The busy cycles within `span`.
    pub fn within(&self, (from, to): Span) -> i64 {
        if to <= from {
            return 0;
        }
        let met = self.spans[self.first_after(from)..]
            .iter()
            .take_while(|busy| busy.0 < to);
        met.fold(0, |sum, busy| {
            sum.saturating_add(length((busy.0.max(from), busy.1.min(to))))
        })
    }
}

pub fn length((from, to): Span) -> i64 {
    to.saturating_sub(from).max(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_work_counts_once_in_a_union_and_twice_in_a_queue() {
        let spans = [(20, 24), (0, 8), (4, 12), (15, 16), (30, 30)];
        assert_eq!(
            Busy::union(spans.into_iter()).spans,
            [(0, 12), (15, 16), (20, 24)]
        );
        let mut queue = Work::queued();
        spans.into_iter().for_each(|span| queue.add(span));
        let queue = queue.busy_before(Horizon::END);
        assert_eq!(queue.spans, [(0, 17), (20, 24)]);
        assert_eq!(
            [(10, 22), (17, 20), (22, 10), (30, 40), (1, 3)].map(|span| queue.within(span)),
            [9, 0, 0, 0, 2]
        );
    }
}
