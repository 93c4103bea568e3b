//! Readings of the GPU's constant-rate clock, which tie an engine's cycles to other engines and to the host.

use crate::sqtt::{EngineState, Generation};

/// gfx11's readings have 36 bits, and wrap about every eleven minutes.
const GFX11_PERIOD: i64 = 1 << 36;

pub struct RealtimeClock {
    generation: Generation,
    /// The latest cycle and reading, which the next may still be merged into.
    latest: Option<(i64, i64)>,
    carried: i64,
}

impl RealtimeClock {
    pub fn new(generation: Generation) -> Self {
        Self {
            generation,
            latest: None,
            carried: 0,
        }
    }

    #[inline]
    pub fn sample(&mut self, cycle: i64, reading: i64, engine: &mut EngineState) {
        let mut ticks = reading.saturating_add(self.carried);
        match self.latest {
            Some((_, before))
                if self.generation == Generation::Gfx11 && ticks < before - GFX11_PERIOD / 2 =>
            {
                self.carried = self.carried.saturating_add(GFX11_PERIOD);
                ticks = reading.saturating_add(self.carried);
            }
            // gfx12 repeats readings. One that does not advance both clocks only refines the one before.
            Some(before)
                if self.generation >= Generation::Gfx12
                    && (cycle <= before.0 || ticks <= before.1) =>
            {
                self.latest = Some((cycle.midpoint(before.0), ticks.midpoint(before.1)));
                return;
            }
            _ => {}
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
