//! From one shader engine's cycles to the times of the trace.

use std::ops::Range;

#[derive(Clone)]
pub struct TimeAxis {
    /// The cycles that are exported. It starts at 0 or later.
    pub window: Range<i64>,
    /// What is added to a cycle to put all engines on one axis. It is not negative.
    pub shift: i64,
}

impl TimeAxis {
    pub fn time(&self, cycle: i64) -> u64 {
        cycle.saturating_add(self.shift).unsigned_abs()
    }

    /// The time of a cycle, if it is inside the window.
    pub fn instant(&self, cycle: i64) -> Option<u64> {
        self.window.contains(&cycle).then(|| self.time(cycle))
    }

    /// The cycles that are inside the window.
    pub fn clip(&self, cycles: Range<i64>) -> Range<i64> {
        cycles.start.max(self.window.start)..cycles.end.min(self.window.end)
    }

    /// The times of the part inside the window. An interval without length counts where it starts.
    pub fn interval(&self, cycle: i64, duration: i64) -> Option<Range<u64>> {
        let inside = self.clip(cycle..cycle.saturating_add(duration));
        (!inside.is_empty() || self.window.contains(&cycle))
            .then(|| self.time(inside.start)..self.time(inside.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjacent_windows_share_no_cycle_and_lose_none() {
        let axes = [0..10, 10..20].map(|window| TimeAxis { window, shift: 100 });
        let parts = |cycle, duration| axes.each_ref().map(|axis| axis.interval(cycle, duration));
        assert_eq!(parts(6, 8), [Some(106..110), Some(110..114)]);
        assert_eq!(parts(6, 4), [Some(106..110), None]);
        assert_eq!(parts(10, 0), [None, Some(110..110)]);
    }
}
