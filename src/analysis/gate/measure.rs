//! Chooses what stands for the time that a kernel took for its work.
//!
//! Cycles per iteration are the steadier figure, but they mean that only while nothing else about
//! the kernel changes. The span always means it.

use super::samples::Sample;
use super::statistics::median;

/// The main loop must have this share of the waves' lifetime in every capture.
const LOOP_PERCENT: f64 = 50.0;
/// Counts of waves, iterations and matrix instructions are the same within this share.
const SAME_WORK: f64 = 0.01;
/// The waves on a SIMD at a time are the same within this share.
const SAME_OCCUPANCY: f64 = 0.1;
/// The time outside the loop is the same within this share of a wave's lifetime.
const SAME_REST: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    CyclesPerIteration,
    Span,
}

type Figure = fn(&Sample) -> Option<f64>;

/// What must be the same on both sides for an iteration to be comparable.
const CONDITIONS: [(&str, Figure, f64); 5] = [
    ("traced waves", |sample| sample.waves, SAME_WORK),
    (
        "iterations of a wave",
        |sample| sample.iterations_per_wave,
        SAME_WORK,
    ),
    (
        "matrix instructions in an iteration",
        |sample| sample.matrix_instructions_per_iteration,
        SAME_WORK,
    ),
    (
        "matrix cycles in an iteration",
        |sample| sample.matrix_cycles_per_iteration,
        SAME_WORK,
    ),
    (
        "waves on a SIMD at a time",
        |sample| sample.waves_at_once,
        SAME_OCCUPANCY,
    ),
];

impl Measure {
    pub const fn name(self) -> &'static str {
        match self {
            Self::CyclesPerIteration => "cycles_per_iteration",
            Self::Span => "span_cycles",
        }
    }

    /// `None` if the capture has no such figure.
    pub fn of(self, sample: &Sample) -> Option<f64> {
        let cycles = match self {
            Self::CyclesPerIteration => sample.cycles_per_iteration,
            Self::Span => sample.span_cycles,
        };
        cycles.filter(|&cycles| cycles > 0.0)
    }

    /// The measure for comparing two sets of captures, and the reason for it.
    pub fn choose(sides: [&[&Sample]; 2]) -> (Self, String) {
        match why_not_iterations(sides) {
            Some(reason) => (Self::Span, reason),
            None => {
                let reason = "both sides run the same loop on the same work";
                (Self::CyclesPerIteration, reason.to_owned())
            }
        }
    }
}

fn why_not_iterations(sides: [&[&Sample]; 2]) -> Option<String> {
    let is_loop_bound = |sample: &&Sample| sample.share_percent >= Some(LOOP_PERCENT);
    if !sides.iter().all(|side| side.iter().all(is_loop_bound)) {
        return Some("not every capture has a loop with half of its waves' lifetime".to_owned());
    }

    let medians = |figure: Figure| {
        let [a, b] = sides.map(|side| median(side.iter().filter_map(|sample| figure(sample))));
        a.zip(b)
    };
    let differ = |what: &str, a: f64, b: f64| {
        let [a, b] = [a, b].map(|value| (value * 100.0).round() / 100.0);
        format!("the sides differ in {what} ({a} against {b})")
    };
    for (what, figure, tolerance) in CONDITIONS {
        if let Some((a, b)) = medians(figure)
            && (a - b).abs() > tolerance * a.max(b)
        {
            return Some(differ(what, a, b));
        }
    }
    let (a, b) = medians(Sample::cycles_outside_loop)?;
    let (lifetime, _) = medians(|sample| sample.lifetime_per_wave)?;
    let what = "a wave's cycles outside the main loop";
    ((a - b).abs() > SAME_REST * lifetime).then(|| differ(what, a.round(), b.round()))
}
