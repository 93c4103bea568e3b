//! Why vector memory costs time: spills, bandwidth, a load that comes late, or plain latency.

use super::ranking::Case;
use super::{Finding, Ranked};
use crate::analysis::causes::activity::{Activity, Cause};
use crate::analysis::causes::replay::Instruction;
use crate::analysis::causes::verdict::Limit;
use crate::model::Class;

pub const SPILLS: &str = "spills";
/// Spills that cost less than this percentage of lifetime are no finding.
const LEAST_SPILL_PERCENT: f64 = 1.0;
/// A load that misses every cache takes 500 to 1,000 cycles in a quiet GPU. One that takes this
/// long at a high rate of requests has stood in a queue.
const QUEUED_LATENCY_CYCLES: i64 = 1200;
/// A load is late if the work before it could hide this part of its stall.
const LATE_PART: f64 = 0.25;

/// The medians of one memory instruction, over the waits that it ended.
struct Timing {
    lead: i64,
    latency: i64,
    work_before: i64,
}

impl Timing {
    fn is_late(&self) -> bool {
        let stall = self.latency.saturating_sub(self.lead);
        self.work_before > 0 && self.work_before as f64 >= LATE_PART * stall as f64
    }
}

/// Scratch memory has instructions of its own, or on older GPUs the buffer in `s[0:3]`.
fn is_spill(instruction: &Instruction) -> bool {
    let text = instruction.text.as_deref().unwrap_or_default();
    text.starts_with("scratch_") || (text.starts_with("buffer_") && text.contains(" off, s[0:3], "))
}

impl<'a> Case<'a> {
    pub fn memory_rules(&self) -> Vec<Finding<'a>> {
        let facts = self.facts;
        if self.spill_percent() > facts.share(Cause::Memory) / 2.0 {
            return vec![self.spills()];
        }
        let position = self.costliest(|one| one.activity().cause() == Some(Cause::Memory));
        let finding = |rule, conclusion: &str, remedy| Finding {
            rule,
            place: self.instruction(position),
            evidence: format!("{}{conclusion}", self.memory_evidence(position)),
            remedy,
            see: self.if_replayed(if facts.stalls_at_issue() {
                "hotspots"
            } else {
                "blame"
            }),
        };

        if self.is_short_of_bandwidth(position) {
            return vec![finding(
                "memory-bandwidth",
                " At that rate requests queue, so issuing them earlier is unlikely to help.",
                "Request fewer bytes, with larger tiles or narrower types, or order the workgroups \
                so that caches serve more. The counters TCC_HIT and TCC_MISS (GL2C_HIT and \
                GL2C_MISS on RDNA) show how much they serve.",
            )];
        }
        if facts.stalls_at_issue() {
            return vec![finding(
                "memory-issue",
                " Most of the time is lost before the accesses issue, behind earlier ones.",
                "Use fewer and wider accesses, and let neighbouring lanes touch neighbouring \
                addresses. A trace does not show addresses.",
            )];
        }

        let few_waves = self.few_waves(position);
        if let Some(timing) = self.timing_of(position).filter(Timing::is_late) {
            let late_load = finding(
                "late-load",
                &format!(
                    " The wave works for {} cycles before it issues the load.",
                    timing.work_before
                ),
                "Issue it before that work if its address is known by then, for instance one \
                iteration ahead.",
            );
            let few_waves = few_waves.filter(|_| self.is_short_of_resources());
            return Vec::from_iter([late_load].into_iter().chain(few_waves));
        }
        vec![few_waves.unwrap_or_else(|| match facts.bytes_per_cycle() {
            Some(_) => finding(
                "memory-latency",
                " Waves have little to do while they wait.",
                "Keep more loads in flight: unroll, and load for several steps before the first \
                wait.",
            ),
            None => finding(
                "memory-access",
                "",
                "Keep more loads in flight, or request fewer bytes.",
            ),
        })]
    }

    /// Whether much is requested, and requests queue. The access at `position` costs most.
    fn is_short_of_bandwidth(&self, position: Option<usize>) -> bool {
        let latency = self.timing_of(position).map(|timing| timing.latency);
        self.facts.has_high_request_rate()
            && (latency >= Some(QUEUED_LATENCY_CYCLES) || self.facts.often_stalls_at_issue())
    }

    /// The share of memory, the times of the access at `position`, and the rate of requests.
    pub fn memory_evidence(&self, position: Option<usize>) -> String {
        let share = self.evidence(Limit::Spent(Cause::Memory));
        let is_served = self.facts.has_high_request_rate() && !self.is_short_of_bandwidth(position);
        let rate = match self.facts.request_rate() {
            Some(rate) if is_served => format!("{rate}, but with no sign of a queue"),
            Some(rate) => rate,
            None => "The bytes requested are not known, so bandwidth may be the limit".into(),
        };
        format!("{share}{} {rate}.", self.timing(position))
    }

    fn timing_of(&self, position: Option<usize>) -> Option<Timing> {
        let position = position?;
        let blame = &self.blame.get(&position)?.blame;
        let is_load = self.profile.code[position].activity() == Activity::Of(Class::VmemLoad);
        Some(Timing {
            lead: blame.lead.percentile(50)?,
            latency: blame.latency.percentile(50)?,
            work_before: blame
                .work_before
                .percentile(50)
                .filter(|_| is_load)
                .unwrap_or(0),
        })
    }

    /// A sentence after a space, if the instruction ends waits.
    pub fn timing(&self, position: Option<usize>) -> String {
        let sentence = |position| {
            let Timing { lead, latency, .. } = self.timing_of(Some(position))?;
            let share = self
                .facts
                .of_lifetime(self.blame[&position].blame.cycles as f64);
            Some(format!(
                " This access ends waits that take {share:.0}% of lifetime: it is issued {lead} \
                cycles before the wait, and takes {latency}."
            ))
        };
        position.and_then(sentence).unwrap_or_default()
    }

    fn spill_percent(&self) -> f64 {
        self.facts.of_lifetime(self.total_cost(is_spill))
    }

    fn spills(&self) -> Finding<'a> {
        let spills = self.profile.code.iter().filter(|one| is_spill(one));
        let hits = spills.fold(0.0, |sum, one| sum + one.hits as f64);
        Finding {
            rule: SPILLS,
            place: self.instruction(self.costliest(is_spill)),
            evidence: format!(
                "A wave accesses scratch memory {:.0} times, which takes {:.0}% of its lifetime \
                with the waits.",
                hits / self.facts.totals.waves.max(1.0),
                self.spill_percent()
            ),
            remedy: "Keep fewer values live, or allow more registers with `__launch_bounds__`. A \
                private array with a variable index also lives in scratch memory.",
            see: self.if_replayed("blame"),
        }
    }

    /// Spills are easy to miss, so they are told even where they are a small part of the memory time.
    pub fn minor_spills(&self) -> Option<Ranked<'a>> {
        let share = self.spill_percent();
        let skew = self.skew_percent(|activity| activity.cause() == Some(Cause::Memory));
        let all_memory = self.facts.bound(Limit::Spent(Cause::Memory), skew);
        (share >= LEAST_SPILL_PERCENT).then(|| Ranked {
            finding: self.spills(),
            limiter: Cause::Memory.name(),
            at_most_percent: Some((share + skew).min(all_memory)),
        })
    }
}
