//! Finds the changes for the worse in one kernel's history.
//!
//! The history is cut into stretches of one level each, by the partition that best explains it when
//! each cut has a price. So a lasting change stands out even where a single night would not.

use std::ops::Range;

use crate::analysis::gate::statistics::median;

/// A cut must explain this much squared noise. A change in the last step thus takes 5 times the
/// noise, and one that lasts takes less.
const PRICE_OF_CUT: f64 = 25.0;
/// A shorter history cannot tell its noise from its changes.
pub const ENOUGH_STEPS: usize = 6;
/// No measurement is taken to be steadier than this share.
const LEAST_NOISE: f64 = 0.002;
/// Makes a median absolute deviation an estimate of a normal distribution's standard deviation.
const DEVIATIONS_PER_MAD: f64 = 1.4826;

/// A change for the worse. Steps are positions in the history.
#[derive(Debug, PartialEq)]
pub struct Regression {
    pub first_bad: usize,
    /// The first later step that is good again.
    pub recovered: Option<usize>,
    /// The level before it, the level after it, and the level at the history's end.
    pub good: f64,
    pub bad: f64,
    pub latest: f64,
}

pub struct History {
    /// For each step, the median of its captures.
    levels: Vec<f64>,
    /// Their logarithms, in which noise and changes are shares.
    logarithms: Vec<f64>,
    /// The standard deviation of a step's logarithm.
    noise: f64,
}

impl History {
    /// Each step has the positive values of its captures, and at least one.
    pub fn new(steps: &[Vec<f64>]) -> Self {
        let levels: Vec<_> = steps
            .iter()
            .filter_map(|step| median(step.clone()))
            .collect();
        let logarithms: Vec<_> = levels.iter().map(|level| level.ln()).collect();
        let noise = if levels.len() >= ENOUGH_STEPS {
            noise_between(&logarithms)
        } else {
            noise_within(steps, &levels)
        };
        Self {
            levels,
            logarithms,
            noise: noise.max(LEAST_NOISE),
        }
    }

    pub fn noise_percent(&self) -> f64 {
        100.0 * self.noise
    }

    /// The rises of more than `least_percent`.
    ///
    /// A smaller rise does not become the new standard, so a slow creep is found once it adds up.
    pub fn regressions(&self, least_percent: f64) -> Vec<Regression> {
        let level = |steps: Range<usize>| Some((steps.start, median(self.levels[steps].to_vec())?));
        let stretches: Vec<_> = self.stretches().into_iter().filter_map(level).collect();
        let (Some(&(_, mut good)), Some(&(_, latest))) = (stretches.first(), stretches.last())
        else {
            return Vec::new();
        };
        let is_worse = |level: f64, good: f64| level > good * (1.0 + least_percent / 100.0);

        let mut found = Vec::new();
        for (position, &(first_bad, level)) in stretches.iter().enumerate() {
            if is_worse(level, good) {
                let mut later = stretches[position..].iter();
                let recovery = later.find(|&&(_, level)| !is_worse(level, good));
                found.push(Regression {
                    first_bad,
                    recovered: recovery.map(|&(step, _)| step),
                    good,
                    bad: level,
                    latest,
                });
                good = level;
            }
            good = good.min(level);
        }
        found
    }

    /// The partition with the least squared error plus price of its cuts, by dynamic programming.
    fn stretches(&self) -> Vec<Range<usize>> {
        // For each number of steps: the least cost, and where its last stretch starts.
        let mut best = vec![(0.0, 0)];
        for end in 1..=self.levels.len() {
            let (mut sum, mut squares, mut least) = (0.0, 0.0, (f64::INFINITY, 0));
            for start in (0..end).rev() {
                let value = (self.logarithms[start] - self.logarithms[end - 1]) / self.noise;
                (sum, squares) = (sum + value, squares + value * value);
                let error = squares - sum * sum / (end - start) as f64;
                let cost = best[start].0 + error + PRICE_OF_CUT;
                if cost < least.0 {
                    least = (cost, start);
                }
            }
            best.push(least);
        }
        let (mut stretches, mut end) = (Vec::new(), self.levels.len());
        while end > 0 {
            let (_, start) = best[end];
            stretches.push(start..end);
            end = start;
        }
        stretches.reverse();
        stretches
    }
}

/// From the differences of neighbouring steps, without those that are far larger than most.
fn noise_between(logarithms: &[f64]) -> f64 {
    let differences = || logarithms.windows(2).map(|pair| (pair[1] - pair[0]).abs());
    let rough = DEVIATIONS_PER_MAD * median(differences()).unwrap_or(0.0);
    let usual: Vec<_> = differences()
        .filter(|&one| one <= 3.0 * rough.max(LEAST_NOISE))
        .collect();
    // A difference has the variance of two steps.
    (usual.iter().map(|one| one * one).sum::<f64>() / (2 * usual.len()) as f64).sqrt()
}

/// From how the captures of each step lie around its level. It is 0 with one capture a step.
fn noise_within(steps: &[Vec<f64>], levels: &[f64]) -> f64 {
    let of_step = |(step, level): (&Vec<f64>, &f64)| {
        let deviation = median(step.iter().map(|value| (value / level).ln().abs()))?;
        Some(DEVIATIONS_PER_MAD * deviation / (step.len() as f64).sqrt())
    };
    median(steps.iter().zip(levels).filter_map(of_step)).unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first bad step and the recovery of each regression in 30 steps of one capture each.
    fn found(seed: u64, noise: f64, factor: impl Fn(usize) -> f64) -> Vec<(usize, Option<usize>)> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let value = |step| vec![1000.0 * factor(step) * (1.0 + noise * normal())];
        let history = History::new(&(0..30).map(value).collect::<Vec<_>>());
        let regressions = history.regressions(2.0).into_iter();
        regressions
            .map(|one| (one.first_bad, one.recovered))
            .collect()
    }

    #[test]
    fn a_lasting_change_and_one_bad_night_are_found_where_they_are() {
        for seed in 0..20 {
            assert_eq!(
                found(seed, 0.01, |step| if step >= 12 { 1.15 } else { 1.0 }),
                [(12, None)]
            );
            assert_eq!(
                found(seed, 0.01, |step| if step == 7 { 1.25 } else { 1.0 }),
                [(7, Some(8))]
            );
            assert_eq!(
                found(seed, 0.01, |step| if step == 29 { 1.1 } else { 1.0 }),
                [(29, None)]
            );
            assert_eq!(
                found(seed, 0.01, |step| if step >= 12 { 0.8 } else { 1.0 }),
                []
            );
        }
    }

    #[test]
    fn noise_alone_is_seldom_a_regression_however_large_it_is() {
        for noise in [0.0, 0.005, 0.05] {
            let alarms = (0..200).filter(|&seed| !found(seed, noise, |_| 1.0).is_empty());
            assert!(alarms.count() <= 2, "{noise}");
        }
    }

    #[test]
    fn levels_are_the_exact_medians() {
        let steps = [19_525.0, 43_305.0].map(|level| vec![vec![level]; 4]);
        let [change] = &History::new(&steps.concat()).regressions(2.0)[..] else {
            panic!("there is one change");
        };
        assert_eq!((change.good, change.bad), (19_525.0, 43_305.0));
    }

    #[test]
    fn a_creep_is_found_once_it_adds_up() {
        assert!(!found(1, 0.001, |step| 1.0 + 0.003 * step as f64).is_empty());
    }

    #[test]
    fn two_steps_are_enough_for_a_change_beyond_the_spread_of_their_captures() {
        let changes = |after: [f64; 3]| {
            let history = History::new(&[vec![99.0, 100.0, 101.0], after.to_vec()]);
            history.regressions(2.0).len()
        };
        assert_eq!(
            (
                changes([114.0, 115.0, 116.0]),
                changes([90.0, 104.0, 120.0])
            ),
            (1, 0)
        );
    }
}
