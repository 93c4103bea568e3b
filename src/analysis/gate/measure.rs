//! Chooses what stands for the time that a kernel took for its work.
//!
//! Cycles per iteration are the steadier figure, but they mean that only while nothing else about
//! the kernel changes. The span always means it. In a run it is the time of a launch, unless the
//! same work was split into another number of launches.

use super::samples::{Launches, Sample, TraceFigures};
use super::statistics::median;

/// The main loop must have this share of the waves' lifetime in every capture.
const LOOP_PERCENT: f64 = 50.0;
/// Counts of waves, iterations, matrix instructions and work-items are the same within this share.
const SAME_WORK: f64 = 0.01;
/// The waves on a SIMD at a time are the same within this share.
const SAME_OCCUPANCY: f64 = 0.1;
/// The time outside the loop is the same within this share of a wave's lifetime.
const SAME_REST: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    CyclesPerIteration,
    Span,
    /// Of one launch in a run.
    MeanTime,
    /// Of all the kernel's launches in a run.
    TotalTime,
}

type Sides<'a> = [&'a [&'a Sample]; 2];
type Figure = fn(&TraceFigures) -> Option<f64>;

/// What must be the same on both sides for an iteration to be comparable.
const CONDITIONS: [(&str, Figure, f64); 5] = [
    ("traced waves", |trace| trace.waves, SAME_WORK),
    (
        "iterations of a wave",
        |trace| trace.iterations_per_wave,
        SAME_WORK,
    ),
    (
        "matrix instructions in an iteration",
        |trace| trace.matrix_instructions_per_iteration,
        SAME_WORK,
    ),
    (
        "matrix cycles in an iteration",
        |trace| trace.matrix_cycles_per_iteration,
        SAME_WORK,
    ),
    (
        "waves on a SIMD at a time",
        |trace| trace.waves_at_once,
        SAME_OCCUPANCY,
    ),
];

impl Measure {
    pub const fn name(self) -> &'static str {
        match self {
            Self::CyclesPerIteration => "cycles_per_iteration",
            Self::Span => "span_cycles",
            Self::MeanTime => "mean_ns",
            Self::TotalTime => "total_ns",
        }
    }

    /// `None` if the sample has no such figure.
    pub fn of(self, sample: &Sample) -> Option<f64> {
        let time = match self {
            Self::CyclesPerIteration => sample.trace()?.cycles_per_iteration?,
            Self::Span => sample.trace()?.span_cycles?,
            Self::MeanTime => Self::TotalTime.of(sample)? / sample.launches()?.count,
            Self::TotalTime => sample.launches()?.total_ns?,
        };
        (time > 0.0).then_some(time)
    }

    /// The measure of such a sample that needs no other to compare with.
    pub fn plain(sample: &Sample) -> Self {
        match sample.trace() {
            Some(_) => Self::Span,
            None => Self::MeanTime,
        }
    }

    /// The measure for comparing two sets of samples, and the reason for it. All are of thread
    /// traces or all of runs, and there is at least one.
    pub fn choose(sides: Sides) -> (Self, String) {
        match sides {
            [[], [b, ..]] => (Self::plain(b), "only B has this kernel".to_owned()),
            [[a, ..], []] => (Self::plain(a), "only A has this kernel".to_owned()),
            [[a, ..], _] if a.launches().is_some() => choose_for_runs(sides),
            _ => match why_not_iterations(sides) {
                Some(reason) => (Self::Span, reason),
                None => {
                    let reason = "both sides run the same loop on the same work";
                    (Self::CyclesPerIteration, reason.to_owned())
                }
            },
        }
    }

    /// The one measure for all steps of a history. There is at least one, and none is empty.
    pub fn of_history(steps: &[&[&Sample]]) -> Self {
        let plain = Self::plain(steps[0][0]);
        let pairs = || steps.iter().map(|&step| [steps[0], step]);
        let (special, suits_all) = if plain == Self::Span {
            let measure = Self::CyclesPerIteration;
            let suits = |sides: Sides| {
                why_not_iterations(sides).is_none()
                    && sides[1].iter().all(|one| measure.of(one).is_some())
            };
            (measure, pairs().all(suits))
        } else {
            let is_needed = pairs().any(|sides| Self::choose(sides).0 == Self::TotalTime);
            (Self::TotalTime, is_needed && pairs().all(have_same_work))
        };
        if suits_all { special } else { plain }
    }
}

/// Both sides' median of a figure, if both have it.
fn medians(sides: Sides, figure: impl Fn(&Sample) -> Option<f64>) -> Option<(f64, f64)> {
    let [a, b] = sides.map(|side| median(side.iter().filter_map(|sample| figure(sample))));
    a.zip(b)
}

fn are_apart((a, b): (f64, f64), tolerance: f64) -> bool {
    (a - b).abs() > tolerance * a.max(b)
}

fn differ(what: &str, (a, b): (f64, f64)) -> String {
    let [a, b] = [a, b].map(|value| (value * 100.0).round() / 100.0);
    format!("the sides differ in {what} ({a} against {b})")
}

fn why_not_iterations(sides: Sides) -> Option<String> {
    let loop_share = |sample: &Sample| sample.trace()?.share_percent;
    let is_loop_bound = |sample: &&Sample| loop_share(sample) >= Some(LOOP_PERCENT);
    if !sides.iter().all(|side| side.iter().all(is_loop_bound)) {
        return Some(
            "not every capture has a loop that takes half of its waves' lifetime".to_owned(),
        );
    }

    let of_traces = |figure: Figure| medians(sides, |sample| figure(sample.trace()?));
    for (what, figure, tolerance) in CONDITIONS {
        if let Some(values) = of_traces(figure).filter(|&both| are_apart(both, tolerance)) {
            return Some(differ(what, values));
        }
    }
    let (a, b) = of_traces(TraceFigures::cycles_outside_loop)?;
    let (lifetime, _) = of_traces(|trace| trace.lifetime_per_wave)?;
    let what = "a wave's cycles outside the main loop";
    ((a - b).abs() > SAME_REST * lifetime).then(|| differ(what, (a.round(), b.round())))
}

fn of_launches(sides: Sides, figure: fn(&Launches) -> Option<f64>) -> Option<(f64, f64)> {
    medians(sides, |sample| figure(sample.launches()?))
}

/// Whether all launches together are known to have as many work-items on both sides.
fn have_same_work(sides: Sides) -> bool {
    let work_items = of_launches(sides, |launches| launches.work_items);
    work_items.is_some_and(|both| both.0 > 0.0 && !are_apart(both, SAME_WORK))
}

/// Whether a launch is known to have another number of work-items on each side, in the mean.
pub fn have_other_grids(sides: Sides) -> bool {
    let grids = of_launches(sides, |launches| {
        Some(launches.work_items? / launches.count)
    });
    grids.is_some_and(|both| are_apart(both, SAME_WORK))
}

fn choose_for_runs(sides: Sides) -> (Measure, String) {
    let counts = of_launches(sides, |launches| Some(launches.count));
    let Some(counts) = counts.filter(|(a, b)| a != b) else {
        return (
            Measure::MeanTime,
            "both sides launch it equally often".to_owned(),
        );
    };
    let reason = differ("launches", counts);
    // A few launches more or less also leave the total work nearly the same. That is no new split.
    if are_apart(counts, 2.0 * SAME_WORK) && have_same_work(sides) {
        let reason = format!("{reason}, but not in their total work-items");
        return (Measure::TotalTime, reason);
    }
    (Measure::MeanTime, reason)
}
