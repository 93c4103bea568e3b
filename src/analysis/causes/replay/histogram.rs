//! Percentiles of cycle counts, in memory that does not follow their number.

use rustc_hash::FxHashMap;

use crate::model::percentile;

/// Values keep this many leading bits. So they are exact up to 8,191, and beyond that to 0.03%.
const SIGNIFICANT_BITS: u32 = 13;

#[derive(Clone, Default)]
pub struct Histogram {
    counts: FxHashMap<i64, i64>,
}

impl Histogram {
    /// A negative value counts as 0.
    pub fn add(&mut self, cycles: i64) {
        let cycles = cycles.max(0);
        let dropped_bits = (i64::BITS - cycles.leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
        let rounded = cycles >> dropped_bits << dropped_bits;
        *self.counts.entry(rounded).or_default() += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        for (&value, count) in &other.counts {
            *self.counts.entry(value).or_default() += count;
        }
    }

    pub fn count(&self) -> i64 {
        self.counts.values().sum()
    }

    pub fn percentile(&self, percent: i64) -> Option<i64> {
        let counts = self.counts.iter().map(|(&value, &count)| (value, count));
        percentile(&counts.collect(), percent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_values_are_exact_and_large_ones_share_a_bin() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.percentile(50), None);
        (1..=10).for_each(|value| histogram.add(value));
        let percentiles = [10, 50, 90].map(|percent| histogram.percentile(percent));
        assert_eq!(percentiles, [Some(1), Some(5), Some(9)]);

        (1 << 20..(1 << 20) + 200).for_each(|value| histogram.add(value));
        assert_eq!(histogram.counts.len(), 11);
        assert_eq!(histogram.percentile(90), Some(1 << 20));
    }
}
