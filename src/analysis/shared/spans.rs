//! Sets of cycles, as ordered spans.

use std::cell::Cell;

/// From the first cycle up to, and without, the second.
pub type Span = (i64, i64);

/// The cycles in which something is busy, as ordered spans that do not touch.
pub struct Busy {
    spans: Vec<Span>,
    /// Where the last search ended. A wave's next instruction is seldom far from there.
    last_position: Cell<usize>,
}

impl Busy {
    /// The cycles that any of `spans` covers.
    pub fn union(spans: impl Iterator<Item = Span>) -> Self {
        Self::merged(spans, |end, span| end.max(span.1))
    }

    /// Work that meets earlier work waits its turn, so their lengths add up.
    pub fn queue(spans: impl Iterator<Item = Span>) -> Self {
        Self::merged(spans, |end, span| end.saturating_add(length(span)))
    }

    fn merged(spans: impl Iterator<Item = Span>, extended: impl Fn(i64, Span) -> i64) -> Self {
        let mut spans: Vec<_> = spans.filter(|span| span.1 > span.0).collect();
        // They come in ordered runs, one for each wave, which the stable sort only has to merge.
        spans.sort();
        spans.dedup_by(|span, earlier| {
            let meets = span.0 <= earlier.1;
            if meets {
                earlier.1 = extended(earlier.1, *span);
            }
            meets
        });
        Self {
            spans,
            last_position: Cell::new(0),
        }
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
        let queue = Busy::queue(spans.into_iter());
        assert_eq!(queue.spans, [(0, 17), (20, 24)]);
        assert_eq!(
            [(10, 22), (17, 20), (22, 10), (30, 40), (1, 3)].map(|span| queue.within(span)),
            [9, 0, 0, 0, 2]
        );
    }
}
