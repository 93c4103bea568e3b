//! The regression gate: did a kernel take longer for its work in one set of captures than in
//! another?

pub mod candidates;
pub mod measure;
pub mod samples;
pub mod statistics;

use self::measure::Measure;
use self::samples::Sample;
use self::statistics::{Interval, change_percent, interval_of_change, median};

/// Without a limit, a change up to this many percent counts as none.
pub const USUAL_LIMIT_PERCENT: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Slower,
    Unclear,
    Faster,
    Same,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Unclear => "unclear",
            Self::Faster => "faster",
            Self::Same => "same",
        }
    }
}

/// How one kernel's time changed from side A to side B.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub measure: Measure,
    /// Why that measure, or why there is no change to judge.
    pub reason: String,
    /// The captures of each side that have the measure.
    pub captures: [usize; 2],
    /// The change of the median. `None` if a side has no capture.
    pub change_percent: Option<f64>,
    /// `None` with few captures.
    pub interval: Option<Interval>,
}

impl Judgement {
    pub fn of(sides: [&[&Sample]; 2]) -> Self {
        let (measure, reason) = Measure::choose(sides);
        Self::by(measure, reason, sides)
    }

    pub fn by(measure: Measure, reason: String, sides: [&[&Sample]; 2]) -> Self {
        let values = |side: &[&Sample]| side.iter().filter_map(|one| measure.of(one)).collect();
        let [a, b]: [Vec<f64>; 2] = sides.map(values);
        let medians = median(a.iter().copied()).zip(median(b.iter().copied()));
        Self {
            measure,
            reason,
            captures: [a.len(), b.len()],
            change_percent: medians.and_then(|(a, b)| change_percent(a, b)),
            interval: interval_of_change(&a, &b),
        }
    }

    /// The interval or, with few captures, just the change.
    fn bounds(&self) -> Option<Interval> {
        let point = |change| Interval {
            low: change,
            high: change,
        };
        self.interval.or(self.change_percent.map(point))
    }

    /// Whether all that the captures allow lies above the limit.
    pub fn exceeds(&self, limit_percent: f64) -> bool {
        self.bounds()
            .is_some_and(|bounds| bounds.low > limit_percent)
    }

    pub fn verdict(&self, limit_percent: Option<f64>) -> Verdict {
        // A negative limit asks for a speed-up, which does not make a smaller one slower.
        let limit = limit_percent.unwrap_or(USUAL_LIMIT_PERCENT).max(0.0);
        match self.bounds() {
            Some(bounds) if bounds.low > limit => Verdict::Slower,
            Some(bounds) if bounds.high < -limit => Verdict::Faster,
            Some(bounds) if bounds.low >= -limit && bounds.high <= limit => Verdict::Same,
            _ => Verdict::Unclear,
        }
    }

    /// Such as `span_cycles changed by +8.10% (95% interval +7.20% to +9.00%)`.
    pub fn describe_change(&self) -> Option<String> {
        let (measure, change) = (self.measure.name(), self.change_percent?);
        let mut text = format!("{measure} changed by {change:+.2}%");
        if let Some(Interval { low, high }) = self.interval {
            text += &format!(" (95% interval {low:+.2}% to {high:+.2}%)");
        }
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::samples::{Figures, TraceFigures};
    use super::*;

    fn sample(trace: &TraceFigures) -> Sample {
        Sample {
            capture_id: "id".into(),
            kernel_name: None,
            figures: Figures::Trace(Box::new(trace.clone())),
        }
    }

    /// Eight waves, two at a time, that spend nine tenths of their lives in 10 iterations.
    fn usual() -> TraceFigures {
        TraceFigures {
            span_cycles: Some(4000.0),
            waves: Some(8.0),
            waves_at_once: Some(2.0),
            lifetime_per_wave: Some(1000.0),
            share_percent: Some(90.0),
            iterations_per_wave: Some(10.0),
            cycles_per_iteration: Some(90.0),
            matrix_instructions_per_iteration: Some(4.0),
            matrix_cycles_per_iteration: Some(64.0),
            ..TraceFigures::default()
        }
    }

    #[test]
    fn a_faster_iteration_does_not_hide_a_longer_span_if_anything_else_changed() {
        type Change = fn(&mut TraceFigures);
        let changes: [(&str, Change); 7] = [
            ("traced waves", |b| b.waves = Some(16.0)),
            ("iterations", |b| b.iterations_per_wave = Some(20.0)),
            ("matrix instructions", |b| {
                b.matrix_instructions_per_iteration = Some(2.0)
            }),
            ("matrix cycles", |b| {
                b.matrix_cycles_per_iteration = Some(32.0)
            }),
            ("at a time", |b| b.waves_at_once = Some(1.0)),
            ("outside the main loop", |b| b.share_percent = Some(60.0)),
            ("half of its waves' lifetime", |b| b.share_percent = None),
        ];
        let judge = |b: &TraceFigures| Judgement::of([&[&sample(&usual())], &[&sample(b)]]);
        for (reason, change) in changes {
            let mut b = usual();
            (b.cycles_per_iteration, b.span_cycles) = (Some(60.0), Some(4400.0));
            assert_eq!(judge(&b).verdict(None), Verdict::Faster);
            change(&mut b);
            let judgement = judge(&b);
            assert!(judgement.reason.contains(reason), "{judgement:?}");
            assert_eq!(judgement.change_percent, Some(10.0));
            assert!(judgement.exceeds(9.0) && !judgement.exceeds(10.0));
        }
    }

    #[test]
    fn with_enough_captures_only_a_whole_interval_counts() {
        let judge = |a: [f64; 5], factor: f64| {
            let with_cycles = |cycles| {
                sample(&TraceFigures {
                    cycles_per_iteration: Some(cycles),
                    ..usual()
                })
            };
            let (a, b) = (
                a.map(with_cycles),
                a.map(|cycles| with_cycles(cycles * factor)),
            );
            Judgement::of([&a.each_ref(), &b.each_ref()]).verdict(Some(2.0))
        };
        let steady = [99.8, 99.9, 100.0, 100.1, 100.2];
        let noisy = [80.0, 90.0, 100.0, 110.0, 120.0];
        assert_eq!(judge(steady, 1.05), Verdict::Slower);
        assert_eq!(judge(steady, 1.01), Verdict::Same);
        assert_eq!(judge(steady, 0.95), Verdict::Faster);
        assert_eq!(judge(noisy, 1.05), Verdict::Unclear);
    }
}
