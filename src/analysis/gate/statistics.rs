//! Medians, and how sure their ratio is.

/// With fewer captures on a side, resampling them says nothing about the noise.
pub const ENOUGH_CAPTURES: usize = 5;

const RESAMPLES: usize = 2000;
/// The interval leaves out this many resamples at each end, which makes it one of 95%.
const TAIL: usize = RESAMPLES / 40;
/// The same captures always give the same interval.
const SEED: u64 = 1;

/// The range from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// `None` if there is no value.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let lower = values.get(values.len().checked_sub(1)? / 2)?;
    Some(lower.midpoint(values[values.len() / 2]))
}

/// How much larger `b` is than `a`, in percent. `None` unless `a` is positive.
pub fn change_percent(a: f64, b: f64) -> Option<f64> {
    (a > 0.0).then(|| 100.0 * (b - a) / a)
}

/// The 95% bootstrap interval of the change from the median of `a` to that of `b`, in percent.
///
/// `None` with fewer than [`ENOUGH_CAPTURES`] on a side.
pub fn interval_of_change(a: &[f64], b: &[f64]) -> Option<Interval> {
    if a.len().min(b.len()) < ENOUGH_CAPTURES {
        return None;
    }
    // Sorted, so that the order of the captures does not matter.
    let [a, b] = [a, b].map(|values| {
        let mut values = values.to_vec();
        values.sort_by(f64::total_cmp);
        values
    });
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut resampled =
        |values: &[f64]| median((0..values.len()).map(|_| values[random.usize(..values.len())]));
    let changes = (0..RESAMPLES).map(|_| change_percent(resampled(&a)?, resampled(&b)?));
    let mut changes: Vec<_> = changes.collect::<Option<_>>()?;
    changes.sort_by(f64::total_cmp);
    Some(Interval {
        low: changes[TAIL],
        high: changes[RESAMPLES - 1 - TAIL],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_number_lies_between_the_middle_two() {
        assert_eq!(median([9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([9.0, 1.0, 2.0, 3.0]), Some(2.5));
        assert_eq!(median([]), None);
    }

    #[test]
    fn an_interval_needs_enough_captures_and_is_as_wide_as_their_noise() {
        assert_eq!(interval_of_change(&[100.0; 4], &[110.0; 9]), None);
        let exact = interval_of_change(&[100.0; 5], &[110.0; 5]).unwrap();
        assert_eq!((exact.low, exact.high), (10.0, 10.0));

        let a = [80.0, 90.0, 100.0, 110.0, 120.0];
        let noisy = interval_of_change(&a, &a.map(|value| value * 1.05)).unwrap();
        assert!(noisy.low < 0.0 && noisy.high > 10.0, "{noisy:?}");
    }

    #[test]
    fn noise_alone_seldom_puts_a_whole_interval_above_zero() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut side = || [(); 7].map(|()| 100.0 + 20.0 * random.f64());
        let intervals = (0..40).map(|_| interval_of_change(&side(), &side()).unwrap());
        assert!(intervals.filter(|interval| interval.low > 0.0).count() <= 2);
    }
}
