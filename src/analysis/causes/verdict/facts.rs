//! The shares and rates of one group's kernel. None of them needs an executed instruction.

use polars::prelude::DataFrame;
use serde::Deserialize;

use super::totals::Totals;
use crate::Result;
use crate::analysis::causes::activity::{Activity, Cause};
use crate::analysis::shared::scope::Scope;
use crate::catalog::records::records;
use crate::model::Class;

/// A compute unit's part of its GPU's memory bandwidth is 4 to 13 bytes a cycle, by the data sheets
/// of Radeon and Instinct. From this rate on, the kernel asks for most of that or more.
const HIGH_BYTES_PER_CYCLE: f64 = 6.0;
/// The least time that a vector instruction takes of its SIMD. On RDNA it is one cycle.
const GFX9_ISSUE_CYCLES: f64 = 4.0;
/// A wait on the shared counter is put down to LDS with this many accesses for each scalar load.
const LDS_PER_SCALAR_LOAD: f64 = 10.0;

#[derive(Clone, Copy, Default)]
struct Cost {
    hits: f64,
    duration_cycles: f64,
    stall_cycles: f64,
}

/// What is known of a group's kernel before any replay.
#[derive(Clone, Default)]
pub struct Facts {
    pub totals: Totals,
    /// What shares are of. Without waves it is the sum of the totals in `code.json`.
    pub lifetime_cycles: f64,
    costs: [Cost; Activity::ALL.len()],
    idle_cycles: f64,
    /// The nominal cycles of the matrix instructions, if they are known.
    matrix_cycles: Option<f64>,
}

/// `part` as a percentage of `whole`, and 0 if that is.
pub fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 {
        100.0 * part / whole
    } else {
        0.0
    }
}

/// Each group's facts without the use of the matrix unit, which can be worked out meanwhile.
pub struct PartialFacts(Vec<Facts>);

impl PartialFacts {
    /// `classes` are the rows of that summary.
    pub fn of_groups(scope: &Scope, classes: &DataFrame) -> Result<Self> {
        #[derive(Deserialize)]
        struct ClassRow<'a> {
            group: usize,
            class: &'a str,
            hits: Option<f64>,
            duration_cycles: Option<f64>,
            stall_cycles: Option<f64>,
            idle_cycles: Option<f64>,
            lifetime_cycles: Option<f64>,
        }

        let with_totals = |totals| Facts {
            totals,
            ..Facts::default()
        };
        let mut groups = Vec::from_iter(Totals::of_groups(scope)?.into_iter().map(with_totals));
        for row in records::<ClassRow>(classes)? {
            let facts = &mut groups[row.group];
            facts.lifetime_cycles = row.lifetime_cycles.unwrap_or(0.0);
            facts.idle_cycles += row.idle_cycles.unwrap_or(0.0);
            facts.costs[Activity::of_class(Some(row.class)).index()] = Cost {
                hits: row.hits.unwrap_or(0.0),
                duration_cycles: row.duration_cycles.unwrap_or(0.0),
                stall_cycles: row.stall_cycles.unwrap_or(0.0),
            };
        }
        Ok(Self(groups))
    }

    /// The facts, by the position of the group. `matrix_use` has `group` and `matrix_cycles`.
    pub fn with_matrix_use(mut self, matrix_use: &DataFrame) -> Result<Vec<Facts>> {
        #[derive(Deserialize)]
        struct MatrixRow {
            group: usize,
            matrix_cycles: Option<f64>,
        }

        for row in records::<MatrixRow>(matrix_use)? {
            self.0[row.group].matrix_cycles = row.matrix_cycles;
        }
        Ok(self.0)
    }
}

impl Facts {
    pub fn hits(&self, activity: Activity) -> f64 {
        self.costs[activity.index()].hits
    }

    pub fn all_hits(&self) -> f64 {
        self.costs.iter().map(|cost| cost.hits).sum()
    }

    /// `cycles` as a percentage of the waves' lifetime.
    pub fn of_lifetime(&self, cycles: f64) -> f64 {
        percent(cycles, self.lifetime_cycles)
    }

    /// The stall of some classes, as a percentage of lifetime.
    pub fn stall_percent(&self, activities: &[Activity]) -> f64 {
        let stalls = activities
            .iter()
            .map(|&one| self.costs[one.index()].stall_cycles);
        self.of_lifetime(stalls.sum())
    }

    /// Its percentage of lifetime. Idle time has causes of its own, since it is no fault of the
    /// instruction that follows it.
    pub fn share(&self, cause: Cause) -> f64 {
        let launch = || percent(self.totals.state_idle_cycles, self.totals.state_cycles);
        match cause {
            Cause::Launch => launch(),
            Cause::Gaps => (self.of_lifetime(self.idle_cycles) - launch()).max(0.0),
            _ => {
                let own = Activity::ALL
                    .into_iter()
                    .filter(|one| one.cause() == Some(cause));
                self.of_lifetime(own.map(|one| self.costs[one.index()].duration_cycles).sum())
            }
        }
    }

    /// [`Self::share`] without the nominal cycles of matrix instructions, which are the work that
    /// the kernel is there to do.
    pub fn avoidable_share(&self, cause: Cause) -> f64 {
        let needed = self.matrix_cycles.filter(|_| cause == Cause::Matrix);
        (self.share(cause) - self.of_lifetime(needed.unwrap_or(0.0))).max(0.0)
    }

    /// The matrix instructions' nominal cycles, as a percentage of the SIMDs' time.
    pub fn matrix_busy_percent(&self) -> Option<f64> {
        let span = self.totals.simd_span_cycles;
        let cycles = self.matrix_cycles.filter(|_| span > 0.0)?;
        Some(percent(cycles, span))
    }

    /// The least percentage of the SIMDs' time in which the unit behind `cause` is busy.
    pub fn busy_percent(&self, cause: Cause) -> f64 {
        match cause {
            Cause::Matrix => self.matrix_busy_percent().unwrap_or(0.0),
            Cause::Valu => {
                percent(self.valu_cycles(), self.totals.simd_span_cycles).clamp(0.0, 100.0)
            }
            _ => 0.0,
        }
    }

    /// The traced durations of several waves overlap, and on RDNA also those of one, so their sum
    /// would be too much.
    fn valu_cycles(&self) -> f64 {
        let valu = self.costs[Activity::Of(Class::Valu).index()];
        let traced = valu.duration_cycles - valu.stall_cycles;
        if self.totals.has_rdna {
            return valu.hits.min(traced);
        }
        let of_one_wave = traced / self.resident_waves().max(1.0);
        (GFX9_ISSUE_CYCLES * valu.hits).max(of_one_wave).min(traced)
    }

    /// The mean number of waves on a traced SIMD.
    pub fn resident_waves(&self) -> f64 {
        percent(self.totals.lifetime_cycles, self.totals.simd_span_cycles) / 100.0
    }

    /// The least percentage of a traced SIMD's time in which it has no wave.
    pub fn empty_percent(&self) -> f64 {
        let span = self.totals.simd_span_cycles;
        percent(span - self.totals.lifetime_cycles, span).clamp(0.0, 100.0)
    }

    /// The percentage of the span that lies outside the average compute unit's use.
    pub fn tail_percent(&self) -> f64 {
        let span = self.totals.span_cycles;
        percent(span - self.totals.mean_cu_span_cycles, span).clamp(0.0, 100.0)
    }

    /// What the vector loads and stores of a compute unit ask for.
    pub fn bytes_per_cycle(&self) -> Option<f64> {
        Some(self.totals.requested_bytes / self.totals.cu_cycles).filter(|rate| rate.is_finite())
    }

    pub fn has_high_request_rate(&self) -> bool {
        self.bytes_per_cycle() >= Some(HIGH_BYTES_PER_CYCLE)
    }

    /// Whether accesses lose more time before they issue than at their waits.
    pub fn stalls_at_issue(&self) -> bool {
        self.issue_stall_percent() > self.vector_wait_percent()
    }

    /// Whether they lose much of their time so, which shows that requests queue.
    pub fn often_stalls_at_issue(&self) -> bool {
        self.issue_stall_percent() > self.vector_wait_percent() / 2.0
    }

    fn issue_stall_percent(&self) -> f64 {
        self.stall_percent(&[
            Activity::Of(Class::VmemLoad),
            Activity::Of(Class::VmemStore),
        ])
    }

    fn vector_wait_percent(&self) -> f64 {
        self.stall_percent(&[
            Activity::Of(Class::WaitVmem),
            Activity::Of(Class::WaitMixed),
        ])
    }

    /// The cause's value of `limiter`. The counts of instructions can tell LDS from scalar memory.
    pub fn name_of(&self, cause: Cause) -> &'static str {
        let (lds, smem) = (
            self.hits(Activity::Of(Class::Lds)),
            self.hits(Activity::Of(Class::Smem)),
        );
        match cause {
            Cause::LdsOrSmem if lds == 0.0 => "smem",
            Cause::LdsOrSmem if lds >= LDS_PER_SCALAR_LOAD * smem => "lds",
            _ => cause.name(),
        }
    }
}
