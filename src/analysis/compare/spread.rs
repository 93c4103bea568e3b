//! How far single waves, and single captures, lie apart within one side.

use super::changes::LIFETIME_PER_WAVE;
use crate::analysis::gate::measure::Measure;
use crate::analysis::gate::samples::Sample;

/// The least and the greatest value of a figure in some captures, if it has a range.
pub fn spread(figure: &str, samples: &[&Sample]) -> Option<(f64, f64)> {
    let range = |sample: &&Sample| match figure {
        LIFETIME_PER_WAVE => sample.min_lifetime_cycles.zip(sample.max_lifetime_cycles),
        _ if figure == Measure::Span.name() => sample.span_cycles.zip(sample.span_cycles),
        _ if figure == Measure::CyclesPerIteration.name() => sample
            .min_wave_cycles_per_iteration
            .zip(sample.max_wave_cycles_per_iteration),
        _ => None,
    };
    samples
        .iter()
        .filter_map(range)
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
