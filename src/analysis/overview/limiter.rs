//! What most likely limits a kernel.
//!
//! Waves share a SIMD, so one that waits may be making room for another that works. A busy unit
//! therefore comes first, and only then what the waves spent their lives on.

use serde::Deserialize;

use crate::analysis::shared::costs::UNKNOWN;

/// A unit that is busy for this share of the SIMDs' time is taken for the limit.
const BUSY_PERCENT: f64 = 50.0;
/// A wait on the shared counter is put down to LDS with this many accesses for each scalar load.
const LDS_PER_SCALAR_LOAD: f64 = 10.0;

/// The figures of a whole group.
#[derive(Deserialize)]
pub struct KernelFigures {
    state_idle_percent: Option<f64>,
    idle_cycles: Option<f64>,
    matrix_simd_percent: Option<f64>,
    simd_span_cycles: Option<f64>,
}

/// A row of `classes`.
#[derive(Deserialize)]
pub struct ClassCost<'a> {
    pub group: usize,
    class: &'a str,
    hits: Option<f64>,
    duration_cycles: Option<f64>,
    stall_cycles: Option<f64>,
    lifetime_cycles: Option<f64>,
}

pub struct Limiter {
    pub name: &'static str,
    /// A few sentences with the figures behind it.
    pub reason: String,
}

/// Something that waves spend their lives on.
struct Cause {
    name: &'static str,
    classes: &'static [&'static str],
    activity: &'static str,
    /// The summary to try next.
    next: &'static str,
}

/// LDS and scalar memory share a wait counter.
const LDS_OR_SMEM: &str = "lds_or_smem";

const CAUSES: [Cause; 8] = [
    Cause {
        name: "memory",
        classes: &["vmem_load", "vmem_store", "wait_vmem", "wait_mixed"],
        activity: "on vector memory access",
        next: "waits",
    },
    Cause {
        name: LDS_OR_SMEM,
        classes: &["lds", "wait_lgkm"],
        activity: "on LDS or scalar memory access",
        next: "waits",
    },
    Cause {
        name: "barrier",
        classes: &["barrier"],
        activity: "at barriers",
        next: "waves",
    },
    Cause {
        name: "valu",
        classes: &["valu"],
        activity: "on vector arithmetic",
        next: "opcodes",
    },
    Cause {
        name: "matrix",
        classes: &["matrix"],
        activity: "issuing matrix instructions",
        next: "loops",
    },
    Cause {
        name: "scalar",
        classes: &["salu", "smem", "branch"],
        activity: "on scalar instructions and branches",
        next: "hotspots",
    },
    Cause {
        name: "end",
        classes: &["end"],
        activity: "in s_endpgm, which waits for outstanding stores",
        next: "hotspots",
    },
    Cause {
        name: "other",
        classes: &["nop", "other"],
        activity: "on no-ops and program control",
        next: "opcodes",
    },
];

// Idle time has causes of its own, since it is no fault of the instruction that follows it.
const LAUNCH: Cause = Cause {
    name: "launch",
    classes: &[],
    activity: "before their first instruction",
    next: "occupancy",
};
const GAPS: Cause = Cause {
    name: "gaps",
    classes: &[],
    activity: "between instructions",
    next: "hotspots --sort idle",
};

/// What is known of one group's kernel.
pub struct Evidence<'a> {
    pub kernel: &'a KernelFigures,
    pub classes: &'a [ClassCost<'a>],
    /// The VALU's busy cycles as `pipes` counts them, if the instructions were read.
    pub valu_busy_cycles: Option<i64>,
}

/// An execution unit, and the share of the SIMDs' time in which it is busy.
struct BusyUnit {
    name: &'static str,
    /// The start of a sentence that goes on with `percent`.
    words: &'static str,
    percent: f64,
}

impl Evidence<'_> {
    /// `None` if no instruction was traced.
    pub fn limiter(&self) -> Option<Limiter> {
        let lifetime = self
            .classes
            .first()?
            .lifetime_cycles
            .filter(|&cycles| cycles > 0.0)?;
        let all: f64 = self.classes.iter().filter_map(|class| class.hits).sum();
        let unknown = self.hits(UNKNOWN);
        if unknown > all / 2.0 {
            let reason = format!(
                "{unknown} of {all} instructions were not identified. See `quality`, and `pipes` \
                for their categories."
            );
            return Some(Limiter {
                name: UNKNOWN,
                reason,
            });
        }

        let shares = self.shares_of_lifetime(lifetime);
        let &(largest, share) = shares.first()?;
        let spent = format!(
            "Waves spend {share:.0}% of their lifetime {}",
            largest.activity
        );
        if let Some(BusyUnit {
            name,
            words,
            percent,
        }) = self.busiest_unit()
        {
            let overlap = if largest.name == name {
                ""
            } else {
                ", but others can work meanwhile"
            };
            let busy = format!("{words} {percent:.0}% of each SIMD's time");
            let reason = format!("{busy}. {spent}{overlap}. See `pipes`.");
            return Some(Limiter { name, reason });
        }

        let second = shares
            .get(1)
            .map(|(cause, share)| format!(", and {share:.0}% {}", cause.activity));
        let (second, matrix) = (second.unwrap_or_default(), self.remark_on_matrix_units());
        Some(Limiter {
            name: self.narrowed(largest.name),
            reason: format!("{spent}{second}.{matrix} See `{}`.", largest.next),
        })
    }

    fn sum(&self, classes: &[&str], figure: fn(&ClassCost) -> Option<f64>) -> f64 {
        let named = self
            .classes
            .iter()
            .filter(|cost| classes.contains(&cost.class));
        named.filter_map(figure).fold(0.0, |sum, value| sum + value)
    }

    fn hits(&self, class: &str) -> f64 {
        self.sum(&[class], |cost| cost.hits)
    }

    /// The causes that took any time, with their percentages, largest first.
    fn shares_of_lifetime(&self, lifetime: f64) -> Vec<(&'static Cause, f64)> {
        let share =
            |cause: &Cause| 100.0 * self.sum(cause.classes, |cost| cost.duration_cycles) / lifetime;
        let mut shares: Vec<_> = CAUSES.iter().map(|cause| (cause, share(cause))).collect();
        let launch = self.kernel.state_idle_percent.unwrap_or(0.0);
        let gaps = 100.0 * self.kernel.idle_cycles.unwrap_or(0.0) / lifetime - launch;
        shares.extend([(&LAUNCH, launch), (&GAPS, gaps)]);
        shares.retain(|&(_, share)| share > 0.0);
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        shares
    }

    /// The busier of the VALU and the matrix unit, if it reaches [`BUSY_PERCENT`].
    fn busiest_unit(&self) -> Option<BusyUnit> {
        let matrix = self.kernel.matrix_simd_percent.map(|percent| BusyUnit {
            name: "matrix",
            words: "The matrix units are busy for",
            percent,
        });
        let units = self.valu().into_iter().chain(matrix);
        units
            .filter(|unit| unit.percent >= BUSY_PERCENT)
            .max_by(|a, b| a.percent.total_cmp(&b.percent))
    }

    /// Whether the VALU may be the limit, which only its busy cycles can settle.
    pub fn may_be_valu_bound(&self) -> bool {
        self.valu().is_some_and(|unit| unit.percent >= BUSY_PERCENT)
    }

    fn valu(&self) -> Option<BusyUnit> {
        let span = self.kernel.simd_span_cycles.filter(|&span| span > 0.0)?;
        // Instructions can overlap, so the sum of their times is only an upper bound.
        let summed = self.sum(&["valu"], |cost| cost.duration_cycles)
            - self.sum(&["valu"], |cost| cost.stall_cycles);
        let (words, cycles) = match self.valu_busy_cycles {
            Some(busy) => ("The vector units are busy for", busy as f64),
            None => ("The vector units are busy for at most", summed.min(span)),
        };
        Some(BusyUnit {
            name: "valu",
            words,
            percent: 100.0 * cycles / span,
        })
    }

    fn remark_on_matrix_units(&self) -> String {
        match self.kernel.matrix_simd_percent {
            _ if self.hits("matrix") == 0.0 => String::new(),
            Some(busy) => format!(" The matrix units are only {busy:.0}% busy."),
            None => {
                " The matrix units may be the real limit: how busy they are is not known.".into()
            }
        }
    }

    /// Tells LDS from scalar memory, where the counts of their instructions settle it.
    fn narrowed(&self, name: &'static str) -> &'static str {
        let (lds, smem) = (self.hits("lds"), self.hits("smem"));
        match name {
            LDS_OR_SMEM if lds == 0.0 => "smem",
            LDS_OR_SMEM if lds >= LDS_PER_SCALAR_LOAD * smem => "lds",
            name => name,
        }
    }
}
