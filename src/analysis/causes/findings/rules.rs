//! The rule for each limit, with its evidence and remedy. Vector memory has a file of its own.

use super::Finding;
use super::ranking::Case;
use crate::analysis::causes::activity::{Activity, Cause};
use crate::analysis::causes::replay::Instruction;
use crate::analysis::causes::verdict::{Limit, percent};
use crate::analysis::shared::words::counted;
use crate::model::Class;

pub const MATRIX_BOUND: &str = "matrix-bound";
/// Less skew than this percentage of lifetime is not worth a sentence.
const LEAST_SKEW_PERCENT: f64 = 1.0;

impl<'a> Case<'a> {
    /// At least one finding. Several are different ways to remove the same cost.
    pub fn rules(&self, limit: Limit) -> Vec<Finding<'a>> {
        let placeless = |rule, remedy, see| Finding {
            rule,
            place: None,
            evidence: self.evidence(limit),
            remedy,
            see,
        };
        vec![match limit {
            Limit::Spent(Cause::Memory) => return self.memory_rules(),
            Limit::Spent(Cause::LdsOrSmem) => self.lds_or_scalar_loads(),
            Limit::Spent(Cause::Barrier) => self.barrier_skew(),
            Limit::Spent(Cause::Gaps) => self.gaps(),
            Limit::Spent(Cause::Launch) => placeless(
                "launch-overhead",
                "Give each wave more work, or fuse this kernel with its neighbours.",
                "waves",
            ),
            Limit::BusyUnit(Cause::Matrix) => placeless(
                MATRIX_BOUND,
                "Little can be won by scheduling. Do less matrix work, or use narrower types.",
                self.if_replayed("pipes"),
            ),
            Limit::Spent(cause) | Limit::BusyUnit(cause) => self.costly_instructions(limit, cause),
            Limit::Tail => placeless(
                "tail",
                "Make the number of workgroups a multiple of the compute units, or make them \
                smaller or more even.",
                "occupancy",
            ),
            Limit::EarlyExit => placeless(
                "early-exit",
                "Launch only the waves that have work, and spread the work over more of them.",
                "waves",
            ),
            Limit::Unknown => placeless(
                "unidentified-code",
                "Put the kernel's code object beside the trace, and convert it with --force.",
                "quality",
            ),
        }]
    }

    /// The figures of the totals, and the skew that the limit causes.
    pub fn evidence(&self, limit: Limit) -> String {
        let figures = self.facts.figures(limit);
        let skew = match limit {
            Limit::Spent(cause) => self.skew_percent(|activity| activity.cause() == Some(cause)),
            _ => 0.0,
        };
        if skew < LEAST_SKEW_PERCENT {
            return figures;
        }
        format!("{figures} That keeps other waves at barriers for another {skew:.0}%.")
    }

    /// A cause whose remedy is to have fewer or cheaper instructions of its classes.
    fn costly_instructions(&self, limit: Limit, cause: Cause) -> Finding<'a> {
        let (rule, remedy, see) = match cause {
            Cause::Valu => (
                "vector-work",
                "Move address arithmetic and conversions out of the loop, or use packed \
                instructions.",
                "opcodes",
            ),
            Cause::Matrix if self.facts.matrix_busy_percent().is_none() => (
                "matrix-work",
                "Stalls can be told from needed work only with the traced waves and the nominal \
                cycles of each matrix instruction.",
                "quality",
            ),
            Cause::Matrix => (
                "matrix-stalls",
                "Alternate between accumulators, and let the waves of a SIMD take turns at the \
                unit.",
                "opcodes",
            ),
            Cause::Scalar => (
                "scalar-work",
                "Unroll the loop, or move its scalar arithmetic and branches out of it.",
                "opcodes",
            ),
            Cause::End => (
                "store-drain",
                "Store earlier, or give each wave more work, so that it computes while its stores \
                finish.",
                "hotspots",
            ),
            _ => (
                "no-ops",
                "Put independent instructions where the compiler pads a hazard, and remove sleeps.",
                "opcodes",
            ),
        };
        let is_own = |one: &Instruction| one.activity().cause() == Some(cause);
        let own = self.profile.code.iter().filter(|one| is_own(one));
        let mut evidence = self.evidence(limit);
        if cause == Cause::Matrix {
            evidence += &self.facts.remark_on_matrix_units();
        }
        Finding {
            rule,
            place: own.rev().max_by_key(|one| one.total_duration_cycles),
            evidence,
            remedy,
            see,
        }
    }

    fn lds_or_scalar_loads(&self) -> Finding<'a> {
        // What the replay leaves at such a wait is the stall on several scalar loads.
        let is_scalar_wait = |one: &Instruction| {
            one.activity() == Activity::Of(Class::WaitLgkm)
                && (self.profile.is_replayed
                    || self.facts.hits(Activity::Of(Class::Smem))
                        > self.facts.hits(Activity::Of(Class::Lds)))
        };
        let of_scalars =
            |one: &Instruction| one.activity() == Activity::Of(Class::Smem) || is_scalar_wait(one);
        let of_lds = |one: &Instruction| {
            matches!(one.activity(), Activity::Of(Class::Lds | Class::WaitLgkm))
                && !is_scalar_wait(one)
        };
        let is_scalar = self.total_cost(of_scalars) > self.total_cost(of_lds);
        let position = match is_scalar {
            true => self.costliest(of_scalars),
            false => self.costliest(of_lds),
        };
        let (rule, remedy) = if is_scalar {
            let remedy = "Load the kernel's arguments and constants together and early, or give \
                each wave more work.";
            ("scalar-loads", remedy)
        } else {
            let remedy = "Use fewer and wider accesses, and read earlier. A trace does not show \
                bank conflicts: the counter SQ_LDS_BANK_CONFLICT does (LDSBankConflict on RDNA).";
            ("lds-access", remedy)
        };

        let waits = self.facts.stall_percent(&[Activity::Of(Class::WaitLgkm)]);
        let is_at_waits = waits > self.facts.share(Cause::LdsOrSmem) / 2.0;
        let share = self.evidence(Limit::Spent(Cause::LdsOrSmem));
        let (evidence, see) = if is_at_waits {
            let timing = self.timing(position);
            let evidence = format!("{share} The accesses cost most at their waits.{timing}");
            (evidence, self.if_replayed("blame"))
        } else {
            let evidence = format!("{share} The accesses cost most before they issue.");
            (evidence, "hotspots")
        };
        Finding {
            rule,
            place: self.instruction(position),
            evidence,
            remedy,
            see,
        }
    }

    fn barrier_skew(&self) -> Finding<'a> {
        let figures = self.facts.figures(Limit::Spent(Cause::Barrier));
        let remedy = "Shorten what delays the last wave, share that work evenly among the waves, \
            or pass fewer barriers.";
        let Some(activity) = self.main_laggard_activity() else {
            let is_barrier = |one: &Instruction| one.activity() == Activity::Of(Class::Barrier);
            return Finding {
                rule: "barrier-skew",
                place: self.instruction(self.costliest(is_barrier)),
                evidence: format!("{figures} The trace does not show which wave they wait for."),
                remedy,
                see: "hotspots",
            };
        };
        let skews = &self.profile.skews;
        let episodes = counted(
            skews.values().map(|skew| skew.episodes).sum::<i64>(),
            "episode",
        );
        let all = self.skew_percent(|_| true);
        let part = percent(self.skew_percent(|other| other == activity), all);
        let worst = (skews.iter().filter(|((_, cause), _)| *cause == activity))
            .max_by_key(|(_, skew)| skew.cycles);
        let culprit = self.instruction(worst.and_then(|(_, skew)| skew.main_instruction()));
        let address = culprit.and_then(|culprit| culprit.address);
        let above_all = address.map(|address| format!(", above all at {address:#x}"));
        Finding {
            rule: "barrier-skew",
            place: self.instruction(worst.map(|(&(barrier, _), _)| barrier)),
            evidence: format!(
                "In {episodes}, waves wait for the last one at a barrier for {all:.0}% of their \
                lifetime. For {part:.0}% of that, the last one comes from {}{}.",
                activity.words(),
                above_all.unwrap_or_default()
            ),
            remedy,
            see: "barriers",
        }
    }

    fn gaps(&self) -> Finding<'a> {
        let code = &self.profile.code;
        // The gap before the first instruction is the launch.
        let position = (1..code.len()).max_by_key(|&at| code[at].total_idle_cycles);
        let follows_barrier =
            position.is_some_and(|at| code[at - 1].activity() == Activity::Of(Class::Barrier));
        let mut evidence = self.evidence(Limit::Spent(Cause::Gaps));
        if follows_barrier {
            evidence += " The longest gaps follow a barrier, whose wait gfx10 and gfx11 can trace \
                as a gap.";
        }
        Finding {
            rule: "instruction-gaps",
            place: self.instruction(position),
            evidence,
            remedy: "A gap is most often the fetch of code, after a jump or on its first run, and \
                on RDNA also the wait for an operand. Unroll short loops, and shrink code that \
                runs once.",
            see: "hotspots --sort idle",
        }
    }
}
