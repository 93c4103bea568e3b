//! Reduces any number of cycles to the columns of a plot, each with its least, mean and peak.

use std::ops::Range;

/// About one for each pixel across a plot.
pub const COLUMNS: usize = 1080;

/// Beyond this a float no longer tells cycles apart.
const LARGEST: i64 = 1 << 53;

/// The cycles across a plot. There is at least one.
#[derive(Clone, Debug)]
pub struct Axis(Range<i64>);

impl Axis {
    pub fn new(cycles: Range<i64>) -> Self {
        let start = cycles.start.clamp(-LARGEST, LARGEST - 1);
        Self(start..cycles.end.clamp(start + 1, LARGEST))
    }

    pub fn cycles(&self) -> Range<i64> {
        self.0.clone()
    }

    pub fn len(&self) -> i64 {
        self.0.end - self.0.start
    }

    /// In columns from the left edge.
    pub fn position(&self, cycle: i64) -> f64 {
        (cycle.clamp(self.0.start, self.0.end) - self.0.start) as f64 * COLUMNS as f64
            / self.len() as f64
    }

    /// Each column that `cycles` touch, with the part of it that they cover.
    pub fn columns(&self, cycles: Range<i64>) -> impl Iterator<Item = (usize, f64)> {
        let (from, to) = (self.position(cycles.start), self.position(cycles.end));
        let covered = move |column| to.min(column as f64 + 1.0) - from.max(column as f64);
        (from as usize..COLUMNS.min(to as usize + 1))
            .map(move |column| (column, covered(column)))
            .filter(|&(_, covered)| covered > 0.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Bin {
    /// The sum of each value times the part of the column that it covers.
    pub area: f64,
    covered: f64,
    least: f64,
    peak: f64,
}

impl Bin {
    const EMPTY: Self = Self {
        area: 0.0,
        covered: 0.0,
        least: f64::INFINITY,
        peak: 0.0,
    };

    fn with(self, other: Self) -> Self {
        let (area, covered) = (self.area + other.area, self.covered + other.covered);
        Self {
            area,
            covered,
            least: self.least.min(other.least),
            peak: self.peak.max(other.peak),
        }
    }

    /// Whether no value falls into it.
    pub fn is_empty(self) -> bool {
        self.covered == 0.0
    }

    /// Weighted by time.
    pub fn mean(self) -> f64 {
        if self.covered > 0.0 {
            self.area / self.covered
        } else {
            0.0
        }
    }

    pub fn least(self) -> f64 {
        self.least.min(self.peak)
    }

    pub fn peak(self) -> f64 {
        self.peak
    }
}

/// A quantity over time that is never negative.
#[derive(Clone)]
pub struct TimeSeries(Vec<Bin>);

impl Default for TimeSeries {
    fn default() -> Self {
        Self(vec![Bin::EMPTY; COLUMNS])
    }
}

impl TimeSeries {
    pub fn add(&mut self, axis: &Axis, cycles: Range<i64>, value: i64) {
        let value = value as f64;
        for (column, covered) in axis.columns(cycles) {
            self.0[column] = self.0[column].with(Bin {
                area: value * covered,
                covered,
                least: value,
                peak: value,
            });
        }
    }

    /// Adds a step function over `cycles`, within which its steps lie. It starts at 0.
    pub fn add_steps(&mut self, axis: &Axis, cycles: Range<i64>, steps: &[(i64, i64)]) {
        let (mut from, mut value) = (cycles.start, 0);
        for &(cycle, next) in steps.iter().chain(&[(cycles.end, 0)]) {
            self.add(axis, from..cycle, value);
            (from, value) = (cycle, next);
        }
    }

    /// Each `grain` columns as one.
    pub fn merged(&self, grain: usize) -> impl Iterator<Item = Bin> {
        self.0
            .chunks(grain)
            .map(|columns| columns.iter().copied().fold(Bin::EMPTY, Bin::with))
    }

    pub fn whole(&self) -> Bin {
        self.merged(COLUMNS).next().unwrap_or(Bin::EMPTY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peak_of_one_cycle_in_a_billion_survives_any_grain() {
        let (axis, mut series) = (Axis::new(0..1_000_000_000), TimeSeries::default());
        series.add_steps(
            &axis,
            axis.cycles(),
            &[(0, 2), (500_000_123, 90), (500_000_124, 2)],
        );
        for grain in [1, 8, COLUMNS] {
            let peaks: Vec<_> = series
                .merged(grain)
                .map(Bin::peak)
                .filter(|&peak| peak != 2.0)
                .collect();
            assert_eq!(peaks, [90.0]);
        }
    }

    #[test]
    fn the_mean_is_weighted_by_time() {
        let (axis, mut series) = (Axis::new(100..110), TimeSeries::default());
        series.add_steps(&axis, axis.cycles(), &[(101, 10), (102, 1)]);
        let whole = series.whole();
        assert_eq!(
            (whole.least(), whole.mean(), whole.peak()),
            (0.0, 1.8, 10.0)
        );
    }

    #[test]
    fn absurd_cycles_still_make_an_axis() {
        for cycles in [i64::MIN..i64::MAX, i64::MAX..i64::MAX, 5..5] {
            assert_eq!(
                Axis::new(cycles).columns(i64::MIN..i64::MAX).count(),
                COLUMNS
            );
        }
    }
}
