//! Readings of the GPU's constant-rate clock, which tie an engine's cycles to other engines and to
//! the host.

use super::layout::ClockReadings;
use crate::sqtt::engine::EngineState;

pub struct RealtimeClock {
    readings: ClockReadings,
    /// The latest cycle and reading, which the next may still be merged into.
    latest: Option<(i64, i64)>,
    /// The ticks of all the periods that have wrapped.
    carried: i64,
}

impl RealtimeClock {
    pub fn new(readings: ClockReadings) -> Self {
        Self {
            readings,
            latest: None,
            carried: 0,
        }
    }

    #[inline]
    pub fn sample(&mut self, cycle: i64, reading: i64, engine: &mut EngineState) {
        let mut ticks = reading.saturating_add(self.carried);
        if let Some((last_cycle, last_ticks)) = self.latest {
            match self.readings {
                ClockReadings::Wrapping { period } if ticks < last_ticks - period / 2 => {
                    self.carried = self.carried.saturating_add(period);
                    ticks = reading.saturating_add(self.carried);
                }
                ClockReadings::Repeating if cycle <= last_cycle || ticks <= last_ticks => {
                    self.latest = Some((cycle.midpoint(last_cycle), ticks.midpoint(last_ticks)));
                    return;
                }
                _ => {}
            }
        }
        self.flush(engine);
        self.latest = Some((cycle, ticks));
    }

    #[inline]
    pub fn flush(&mut self, engine: &mut EngineState) {
        if let Some((cycle, ticks)) = self.latest.take() {
            engine.clock(cycle, ticks);
        }
    }
}
