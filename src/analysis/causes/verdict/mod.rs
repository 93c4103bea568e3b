//! What limits a kernel most, and how much removing a cause could save.
//!
//! This decides both the limiter of `overview` and the first row of `findings`. It uses only
//! totals, so that `overview` reads no instruction.

mod facts;
mod reason;
mod totals;

pub use self::facts::{Facts, PartialFacts, percent};
pub use self::totals::EARLY_EXIT_RATIO;
use super::activity::{Activity, Cause};

/// A unit that is busy for this percentage of the SIMDs' time is the limit.
const SATURATED_PERCENT: f64 = 70.0;
/// What could save less than this percentage is no finding, unless it is the first.
pub const LEAST_PERCENT: f64 = 10.0;
/// With fewer waves than this on a SIMD, on average, little hides the waits of one.
pub const FEW_WAVES: f64 = 2.5;
/// Early exits cost little while working waves fill this percentage of the slots' time.
const REFILLED_PERCENT: f64 = 65.0;
/// Barriers are a symptom of the waves' largest delay, unless they take this many times as long.
const BARRIER_CYCLES_PER_DELAY: f64 = 4.0;
/// Even work leaves no skew. So where work takes most time, barriers are the limit if they take
/// this part of that time, and half of [`BARRIER_CYCLES_PER_DELAY`].
const BARRIER_CYCLES_PER_WORK: f64 = 0.5;

/// Something that costs a kernel time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Most instructions were not identified.
    Unknown,
    /// Most waves exit at once.
    EarlyExit,
    /// Compute units stand idle while others finish.
    Tail,
    /// The matrix or the vector units have little time to spare.
    BusyUnit(Cause),
    /// The waves spend their time on this.
    Spent(Cause),
}

impl Facts {
    /// What limits the kernel most. `None` if no instruction was traced.
    pub fn main_limit(&self) -> Option<Limit> {
        if self.lifetime_cycles <= 0.0 {
            return None;
        }
        if self.hits(Activity::Unknown) > self.all_hits() / 2.0 {
            return Some(Limit::Unknown);
        }
        if self.exits_leave_simds_unused() {
            return Some(Limit::EarlyExit);
        }
        if let Some(unit) = self.saturated_unit() {
            let least_tail = LEAST_PERCENT.max(100.0 - self.busy_percent(unit));
            if self.tail_percent() > least_tail && self.busy_with_tail(unit) < SATURATED_PERCENT {
                return Some(Limit::Tail);
            }
            return Some(Limit::BusyUnit(unit));
        }

        let cause = self.main_cause()?;
        let at_barriers = self.share(Cause::Barrier);
        let mut most = (
            Limit::Spent(cause),
            self.bound(Limit::Spent(cause), at_barriers),
        );
        for limit in [Limit::Tail, Limit::EarlyExit] {
            let bound = self.bound(limit, 0.0);
            if bound > most.1.max(LEAST_PERCENT) {
                most = (limit, bound);
            }
        }
        Some(most.0)
    }

    /// Its value in the column `limiter`.
    pub fn limiter(&self, limit: Limit) -> &'static str {
        match limit {
            Limit::Unknown => "unknown",
            Limit::EarlyExit => "early_exit",
            Limit::Tail => "tail",
            Limit::BusyUnit(cause) | Limit::Spent(cause) => self.name_of(cause),
        }
    }

    /// The most that removing `limit` could save, as a percentage of the kernel's time. `skew` is
    /// the percentage of lifetime that it makes other waves wait at barriers.
    pub fn bound(&self, limit: Limit, skew: f64) -> f64 {
        let bound = match limit {
            Limit::Unknown => 100.0,
            Limit::Tail => self.tail_percent(),
            Limit::EarlyExit if self.exits_leave_simds_unused() => {
                100.0 - self.busy_over_capacity()
            }
            Limit::EarlyExit if self.most_waves_exit() => {
                let lost = self.of_lifetime(self.totals.early_exit_cycles);
                (self.empty_percent() + self.of_time(lost)).min(self.headroom(Cause::Launch))
            }
            Limit::EarlyExit => 0.0,
            // Matrix work is what the kernel is there for, so the bound is the time that it leaves.
            Limit::BusyUnit(Cause::Matrix) => self.headroom(Cause::Matrix),
            // With many waves on a SIMD, the unit's time can be a larger share than each wave's.
            Limit::BusyUnit(unit) => {
                let loss = self.loss(unit, skew).max(self.busy_percent(unit));
                loss.min(self.headroom(unit))
            }
            // Other instructions can run in the nominal cycles, so all of the share may be avoidable.
            Limit::Spent(Cause::Matrix) => {
                let loss = self.of_time(self.share(Cause::Matrix) + skew);
                loss.min(self.headroom(Cause::Matrix))
            }
            Limit::Spent(cause) => self.loss(cause, skew).min(self.headroom(cause)),
        };
        bound.clamp(0.0, 100.0)
    }

    /// The unit that is busiest, if it has little time to spare.
    pub fn saturated_unit(&self) -> Option<Cause> {
        Some(self.busiest_unit()).filter(|&unit| self.busy_percent(unit) >= SATURATED_PERCENT)
    }

    /// How busy `unit` is on the average compute unit, up to the end of the last one.
    fn busy_with_tail(&self, unit: Cause) -> f64 {
        self.busy_percent(unit) * (1.0 - self.tail_percent() / 100.0)
    }

    fn busiest_unit(&self) -> Cause {
        if self.busy_percent(Cause::Valu) > self.busy_percent(Cause::Matrix) {
            Cause::Valu
        } else {
            Cause::Matrix
        }
    }

    /// What the waves lose most time to. Barriers count only if nothing else can explain them.
    fn main_cause(&self) -> Option<Cause> {
        let others = Cause::ALL
            .into_iter()
            .filter(|&cause| cause != Cause::Barrier);
        let largest = others.reduce(|a, b| {
            if self.loss(b, 0.0) > self.loss(a, 0.0) {
                b
            } else {
                a
            }
        })?;
        if self.barriers_outweigh(largest) {
            return Some(Cause::Barrier);
        }
        (self.loss(largest, 0.0) > 0.0).then_some(largest)
    }

    /// Whether barriers take more time than `largest`, the main cause beside them, can explain.
    fn barriers_outweigh(&self, largest: Cause) -> bool {
        let at_barriers = self.share(Cause::Barrier);
        let is_delay = |&cause: &Cause| cause != Cause::Barrier && !cause.is_work();
        let delays = Cause::ALL.into_iter().filter(is_delay);
        let delay = delays.map(|cause| self.share(cause)).fold(0.0, f64::max);
        if largest.is_work() {
            at_barriers > BARRIER_CYCLES_PER_WORK * self.share(largest)
                && at_barriers > BARRIER_CYCLES_PER_DELAY / 2.0 * delay
        } else {
            at_barriers > BARRIER_CYCLES_PER_DELAY * delay
        }
    }

    /// The percentage of the kernel's time that goes to `cause`, with the `skew` that it causes.
    fn loss(&self, cause: Cause, skew: f64) -> f64 {
        let own = self.of_time(self.avoidable_share(cause));
        let own = match cause {
            Cause::Barrier => return own,
            Cause::Launch => own + self.empty_percent(),
            _ => own,
        };
        own + self.of_time(skew)
    }

    /// A percentage of lifetime as one of the kernel's time, part of which has no wave.
    pub fn of_time(&self, share: f64) -> f64 {
        share * (1.0 - self.empty_percent() / 100.0)
    }

    /// The percentage of the time that the busiest unit does not need, once `removed` is gone.
    pub fn headroom(&self, removed: Cause) -> f64 {
        let unit = match removed {
            Cause::Valu => Cause::Matrix,
            _ => self.busiest_unit(),
        };
        (100.0 - self.busy_percent(unit)).max(0.0)
    }

    pub fn most_waves_exit(&self) -> bool {
        self.totals.early_exits > self.totals.waves / 2.0
    }

    /// Whether most waves exit at once, no others take their place, and those that are left are too
    /// few to keep the SIMDs at work.
    fn exits_leave_simds_unused(&self) -> bool {
        let working_cycles = self.totals.lifetime_cycles - self.totals.early_exit_cycles;
        self.most_waves_exit()
            && percent(working_cycles, self.totals.slot_cycles) < REFILLED_PERCENT
            && working_cycles < FEW_WAVES * self.totals.capacity_cycles
            && self.busy_over_capacity() < SATURATED_PERCENT
    }

    /// How busy the busiest unit is over the whole span, in which a SIMD without waves counts too.
    fn busy_over_capacity(&self) -> f64 {
        let in_use = percent(self.totals.simd_span_cycles, self.totals.capacity_cycles);
        self.busy_percent(self.busiest_unit()) * in_use / 100.0
    }
}
