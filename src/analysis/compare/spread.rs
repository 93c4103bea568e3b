//! How far single waves, and single captures, lie apart within one side.

use super::changes::LIFETIME_PER_WAVE;
use crate::analysis::gate::measure::Measure;
use crate::analysis::gate::samples::Sample;

/// The least and the greatest value of a figure in some captures, if it has a range.
pub fn spread(figure: &str, samples: &[&Sample]) -> Option<(f64, f64)> {
    let of_captures = [Measure::Span, Measure::MeanTime, Measure::TotalTime];
    let of_captures = of_captures.into_iter().find(|one| one.name() == figure);
    let range = |sample: &&Sample| {
        if let Some(measure) = of_captures {
            return measure.of(sample).map(|value| (value, value));
        }
        let trace = sample.trace()?;
        match figure {
            LIFETIME_PER_WAVE => trace.min_lifetime_cycles.zip(trace.max_lifetime_cycles),
            _ if figure == Measure::CyclesPerIteration.name() => trace
                .min_wave_cycles_per_iteration
                .zip(trace.max_wave_cycles_per_iteration),
            _ => None,
        }
    };
    samples
        .iter()
        .filter_map(range)
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
