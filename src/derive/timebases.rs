//! Puts the engines' cycle counters on one time axis, from their clock samples.

use std::collections::BTreeMap;

use super::occupancy::Extents;
use crate::model::{Clock, Diagnostic, Timebase};

/// The rate of the GPU's constant clock where a capture does not record it.
const USUAL_GPU_HZ: i64 = 100_000_000;

/// (shader cycle, GPU ticks).
type ClockSample = (i64, i64);

struct SampleRange {
    first: ClockSample,
    last: ClockSample,
    gpu_hz: Option<i64>,
}

#[derive(Default)]
pub struct ClockSamples(BTreeMap<i32, SampleRange>);

impl ClockSamples {
    pub fn note(&mut self, clocks: &[Clock]) {
        for clock in clocks {
            let (Some(se), Some(cycle)) = (clock.se, clock.shader_cycle) else {
                continue;
            };
            let sample = (cycle, clock.gpu_ticks);
            let engine = self.0.entry(se).or_insert(SampleRange {
                first: sample,
                last: sample,
                gpu_hz: None,
            });
            (engine.first, engine.last) = (engine.first.min(sample), engine.last.max(sample));
            engine.gpu_hz = engine.gpu_hz.or(clock.gpu_hz.filter(|&hz| hz > 0));
        }
    }

    pub fn timebases(&self, diagnostics: &mut Vec<Diagnostic>) -> Vec<Timebase> {
        let advances =
            |engine: &SampleRange| engine.last.0 > engine.first.0 && engine.last.1 > engine.first.1;
        let usable = || self.0.iter().filter(|(_, engine)| advances(engine));
        let between = |from: i64, to: i64| (i128::from(to) - i128::from(from)) as f64;
        // Ticks since boot have more digits than a float holds in nanoseconds.
        let earliest_ticks = usable()
            .map(|(_, engine)| engine.first.1)
            .min()
            .unwrap_or(0);
        let timebase = |(&se, range): (&i32, &SampleRange)| {
            let SampleRange {
                first,
                last,
                gpu_hz,
            } = *range;
            // The clock is one for the whole GPU, but a raw trace may tell its rate to only some
            // engines.
            let gpu_hz = gpu_hz.or_else(|| self.0.values().find_map(|engine| engine.gpu_hz));
            let ticks_hz = gpu_hz.unwrap_or(USUAL_GPU_HZ) as f64;
            let shader_hz = between(first.0, last.0) / between(first.1, last.1) * ticks_hz;
            let origin_ns =
                1e9 * (between(earliest_ticks, first.1) / ticks_hz - first.0 as f64 / shader_hz);
            Timebase {
                se,
                shader_hz,
                origin_ns,
                assumed: gpu_hz.is_none(),
            }
        };
        let mut timebases: Vec<_> = usable().map(timebase).collect();
        let start_ns = timebases
            .iter()
            .map(|timebase| timebase.origin_ns)
            .fold(f64::INFINITY, f64::min);
        timebases
            .iter_mut()
            .for_each(|timebase| timebase.origin_ns -= start_ns);

        if timebases.iter().any(|timebase| timebase.assumed) {
            let message = "the rate of the GPU's clock was not recorded, so times assume 100 MHz";
            diagnostics.push(Diagnostic::info("clock_rate_assumed", message));
        }
        if let unusable @ 1.. = self.0.len() - timebases.len() {
            let message = "a shader engine has fewer than two usable clock samples, so its cycles \
                           cannot be converted to time";
            diagnostics.push(Diagnostic::info("clock_samples_unusable", message).times(unusable));
        }
        timebases
    }
}

/// The time from the first to the last cycle of any engine. `None` unless each has a timebase.
pub fn span_ns(extents: &Extents, timebases: &[Timebase]) -> Option<f64> {
    let in_ns = |(se, &(first, last)): (&i32, &(i64, i64))| {
        let timebase = &timebases[timebases
            .binary_search_by_key(se, |timebase| timebase.se)
            .ok()?];
        Some(
            [first, last].map(|cycle| timebase.origin_ns + cycle as f64 * 1e9 / timebase.shader_hz),
        )
    };
    let extents: Vec<_> = extents.iter().map(in_ns).collect::<Option<_>>()?;
    let [first, last] = extents
        .into_iter()
        .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
    Some(last - first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn engines_with_different_origins_share_one_axis() {
        let boot = 562_378_423_185_847;
        let clock = |(se, cycle, ticks): (i32, i64, i64)| Clock {
            se: Some(se),
            shader_cycle: Some(cycle),
            gpu_ticks: boot + ticks,
            ..Clock::default()
        };
        let mut samples = ClockSamples::default();
        samples.note(
            &[
                (0, 200, 10),
                (0, 2200, 110),
                (1, 0, 50),
                (1, 1000, 150),
                (2, 5, 5),
            ]
            .map(clock),
        );
        let mut diagnostics = Vec::new();
        let timebases = samples.timebases(&mut diagnostics);
        let found: Vec<_> = timebases
            .iter()
            .map(|t| (t.se, t.shader_hz, t.origin_ns.round(), t.assumed))
            .collect();
        assert_eq!(found, [(0, 2e9, 0.0, true), (1, 1e9, 500.0, true)]);
        assert_eq!(diagnostics.len(), 2);
        assert_eq!(
            span_ns(&Extents::from([(0, (200, 400)), (1, (0, 100))]), &timebases).map(f64::round),
            Some(500.0)
        );
        assert_eq!(
            span_ns(&Extents::from([(0, (200, 400)), (2, (0, 100))]), &timebases),
            None
        );
    }
}
