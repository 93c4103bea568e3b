//! Turns CPU ticks and GPU ticks into the host's nanoseconds, from the capture's calibration
//! records.

use crate::model::Clock;

const GIGA: i128 = 1_000_000_000;
/// Linux counts nanoseconds, and the performance counter of current Windows runs at 10 MHz.
const USUAL_CPU_HZ: [u64; 2] = [1_000_000_000, 10_000_000];
/// The width of the clock samples in a gfx11 token stream.
const SHORT_TICK_BITS: u32 = 36;

pub struct Calibration {
    pub cpu_hz: Option<u64>,
    pub gpu_hz: Option<i64>,
    /// GPU ticks and host nanoseconds, with the ticks strictly rising.
    pairs: Vec<(i64, i64)>,
    /// GPU ticks at some moment of the capture.
    reference: Option<i64>,
}

impl Calibration {
    pub fn new(calibrations: &[(u64, u64)], cpu_hz: Option<u64>, gpu_hz: Option<i64>) -> Self {
        let cpu_hz = cpu_hz.or_else(|| recognise_cpu_hz(calibrations, gpu_hz?));
        let reference = calibrations
            .iter()
            .map(|&(_, gpu)| gpu as i64)
            .find(|&gpu| gpu != 0);
        let mut clocks = Self {
            cpu_hz,
            gpu_hz,
            pairs: Vec::new(),
            reference,
        };
        clocks.pairs = calibrations
            .iter()
            .filter_map(|&(cpu, gpu)| Some((gpu as i64, clocks.of_cpu(cpu)?)))
            .collect();
        clocks.pairs.sort_unstable();
        clocks.pairs.dedup_by_key(|pair| pair.0);
        clocks
    }

    pub fn row(&self, (cpu, gpu): (u64, u64)) -> Clock {
        Clock {
            gpu_ticks: gpu as i64,
            gpu_hz: self.gpu_hz,
            host_ns: self.of_cpu(cpu),
            ..Clock::default()
        }
    }

    pub fn of_cpu(&self, ticks: u64) -> Option<i64> {
        (i128::from(ticks) * GIGA / i128::from(self.cpu_hz?))
            .try_into()
            .ok()
    }

    /// Host nanoseconds for GPU ticks. Between two records it interpolates. Outside them it uses
    /// the stated rate, which is more exact than that between two close records.
    pub fn of_gpu(&self, ticks: i64) -> Option<i64> {
        let (first, last) = (*self.pairs.first()?, *self.pairs.last()?);
        match self.gpu_hz {
            Some(hz) if ticks <= first.0 || ticks >= last.0 => along(
                if ticks <= first.0 { first } else { last },
                ticks,
                GIGA,
                hz.into(),
            ),
            _ => interpolate(&self.pairs, ticks),
        }
    }

    /// Gives a 36-bit sample the high bits that bring it nearest to the calibration.
    pub fn restore_high_bits(&self, ticks: i64) -> i64 {
        match self.reference {
            Some(reference)
                if ticks >> SHORT_TICK_BITS == 0 && reference >> SHORT_TICK_BITS > 0 =>
            {
                let spare = 64 - SHORT_TICK_BITS;
                reference.wrapping_add(ticks.wrapping_sub(reference) << spare >> spare)
            }
            _ => ticks,
        }
    }

    /// Whether a timestamp of unknown origin is within a minute of the calibration, if read as GPU
    /// ticks.
    pub fn is_near(&self, ticks: i64) -> bool {
        self.reference
            .zip(self.gpu_hz)
            .is_some_and(|(reference, hz)| ticks.abs_diff(reference) / 60 <= hz as u64)
    }
}

/// The value at `x` on the line through the two nearest `points`, whose `x` must rise strictly.
pub fn interpolate(points: &[(i64, i64)], x: i64) -> Option<i64> {
    let after = points
        .partition_point(|point| point.0 <= x)
        .min(points.len().checked_sub(1)?)
        .max(1);
    let (from, to) = (points[after - 1], *points.get(after)?);
    along(
        from,
        x,
        i128::from(to.1) - i128::from(from.1),
        i128::from(to.0) - i128::from(from.0),
    )
}

/// The value at `x` on the line through `from` with the slope `rise / run`.
fn along(from: (i64, i64), x: i64, rise: i128, run: i128) -> Option<i64> {
    let change = (i128::from(x) - i128::from(from.0))
        .checked_mul(rise)?
        .checked_div(run)?;
    change.checked_add(from.1.into())?.try_into().ok()
}

/// Two records measure the CPU's rate against the GPU's. That is trusted only to choose among the
/// usual rates.
fn recognise_cpu_hz(calibrations: &[(u64, u64)], gpu_hz: i64) -> Option<u64> {
    let (first, last) = (calibrations.iter().min()?, calibrations.iter().max()?);
    let measured = (last.0 - first.0) as f64 / last.1.checked_sub(first.1)? as f64 * gpu_hz as f64;
    USUAL_CPU_HZ
        .into_iter()
        .find(|&hz| (measured / hz as f64 - 1.0).abs() < 0.02)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_interpolated_between_records_and_runs_at_the_stated_rate_outside() {
        let boot = 1 << 60;
        let clocks = Calibration::new(
            &[(boot + 1100, 600), (boot, 500), (boot + 2000, 700)],
            Some(GIGA as u64),
            Some(100_000_000),
        );
        let since_boot = |ticks| clocks.of_gpu(ticks).unwrap() - boot as i64;
        assert_eq!(
            [490, 500, 550, 600, 650, 710].map(since_boot),
            [-100, 0, 550, 1100, 1550, 2100]
        );
    }

    #[test]
    fn an_unknown_cpu_rate_is_recognised_from_two_records_and_never_assumed() {
        let hz = |records: &[(u64, u64)]| Calibration::new(records, None, Some(100_000_000)).cpu_hz;
        assert_eq!(hz(&[(0, 0), (1001, 10_000)]), Some(10_000_000));
        assert_eq!([hz(&[(5, 5)]), hz(&[(0, 0), (300, 10_000)])], [None, None]);
    }

    #[test]
    fn a_short_sample_is_widened_across_a_wrap() {
        let clocks = Calibration::new(&[(1, (5 << 36) - 10)], None, None);
        assert_eq!(
            [20, (1 << 36) - 30].map(|ticks| clocks.restore_high_bits(ticks)),
            [(5 << 36) + 20, (5 << 36) - 30]
        );
    }
}
