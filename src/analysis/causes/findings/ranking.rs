//! Which findings a kernel has, and their order.

use std::collections::BTreeMap;

use super::residency::OccupancyLimit;
use super::{Finding, Ranked};
use crate::analysis::causes::activity::{Activity, Cause};
use crate::analysis::causes::replay::{Instruction, Profile, TotalBlame};
use crate::analysis::causes::verdict::{Facts, LEAST_PERCENT, Limit};

/// All that is known of one group's kernel.
pub struct Case<'a> {
    pub facts: &'a Facts,
    pub profile: &'a Profile,
    /// By the position of the memory instruction.
    pub blame: BTreeMap<usize, TotalBlame>,
    pub occupancy_limit: Option<&'a OccupancyLimit>,
}

impl<'a> Case<'a> {
    pub fn new(
        facts: &'a Facts,
        profile: &'a Profile,
        occupancy_limit: Option<&'a OccupancyLimit>,
    ) -> Self {
        Self {
            facts,
            profile,
            blame: profile.blame_by_access(),
            occupancy_limit,
        }
    }

    /// The main limit's finding comes first, and the others follow by their bounds.
    pub fn findings(&self) -> Vec<Ranked<'a>> {
        let Some(main) = self.facts.main_limit() else {
            return Vec::new();
        };
        let mut findings = self.ranked(main, self.main_bound(main));
        if main == Limit::Unknown {
            findings[0].at_most_percent = None;
            return findings;
        }
        for (limit, bound) in self.other_limits(main) {
            findings.extend(self.ranked(limit, bound));
        }
        if findings
            .iter()
            .all(|one| one.finding.rule != super::memory::SPILLS)
        {
            findings.extend(self.minor_spills());
        }
        let bound = |one: &Ranked| one.at_most_percent.unwrap_or(0.0);
        findings[1..].sort_by(|a, b| bound(b).total_cmp(&bound(a)));

        // The totals chose the first without knowing who causes the skew. Where the replay puts
        // another above it, a looser bound is still true, and shows that the two are close.
        let highest = findings.iter().map(bound).fold(0.0, f64::max);
        findings[0].at_most_percent = Some(highest);
        findings
    }

    fn ranked(&self, limit: Limit, bound: f64) -> Vec<Ranked<'a>> {
        let ranked = |finding: Finding<'a>| Ranked {
            finding,
            limiter: self.facts.limiter(limit),
            at_most_percent: Some(bound),
        };
        self.rules(limit).into_iter().map(ranked).collect()
    }

    /// Barrier time that no other cause accounts for may be the main one's.
    fn main_bound(&self, main: Limit) -> f64 {
        let (Limit::Spent(cause) | Limit::BusyUnit(cause)) = main else {
            return self.facts.bound(main, 0.0);
        };
        if cause == Cause::Barrier {
            return self.barrier_bound();
        }
        let own = self.skew_percent(|activity| activity.cause() == Some(cause));
        let of_others = self.skew_percent(|_| true) - own;
        let possible = self.facts.share(Cause::Barrier) - of_others;
        self.facts.bound(main, own.max(possible))
    }

    /// On gfx10 and gfx11 the wait can be traced as idle time, which only the skew shows.
    fn barrier_bound(&self) -> f64 {
        let skew = self.facts.of_time(self.skew_percent(|_| true));
        let traced = self.facts.bound(Limit::Spent(Cause::Barrier), 0.0);
        traced.max(skew.min(self.facts.headroom(Cause::Barrier)))
    }

    /// The limits beside `main` that are worth a finding, with their bounds.
    fn other_limits(&self, main: Limit) -> Vec<(Limit, f64)> {
        let facts = self.facts;
        // Uneven work is one finding, which names the laggards' work itself.
        let uneven = self.main_laggard_activity().and_then(Activity::cause);
        let uneven = uneven.filter(|_| main == Limit::Spent(Cause::Barrier));
        let is_told = |cause| Some(cause) == uneven || Some(cause) == facts.saturated_unit();

        let mut limits = vec![(Limit::Tail, facts.bound(Limit::Tail, 0.0))];
        let is_needed_work =
            |cause| cause == Cause::Matrix && facts.avoidable_share(cause) < LEAST_PERCENT;
        for cause in Cause::ALL
            .into_iter()
            .filter(|&cause| !is_told(cause) && !is_needed_work(cause))
        {
            let skew = self.skew_percent(|activity| activity.cause() == Some(cause));
            let bound = match cause {
                Cause::Barrier => self.barrier_bound(),
                _ => facts.bound(Limit::Spent(cause), skew),
            };
            limits.push((Limit::Spent(cause), bound));
        }
        limits.retain(|&(_, bound)| bound >= LEAST_PERCENT);
        if facts.most_waves_exit() {
            limits.push((Limit::EarlyExit, facts.bound(Limit::EarlyExit, 0.0)));
        }
        limits.retain(|&(limit, _)| limit != main);
        limits
    }

    /// The skew of the laggards that come from some activities, as a percentage of lifetime.
    pub fn skew_percent(&self, is_counted: impl Fn(Activity) -> bool) -> f64 {
        let skews = self.profile.skews.iter();
        let counted = skews.filter(|((_, activity), _)| is_counted(*activity));
        let cycles = counted.fold(0.0, |sum, (_, skew)| sum + skew.cycles as f64);
        self.facts.of_lifetime(cycles)
    }

    /// What the laggards that cause most skew come from.
    pub fn main_laggard_activity(&self) -> Option<Activity> {
        let skew = |activity| self.skew_percent(|other| other == activity);
        let skews = Activity::ALL.into_iter().filter(|&one| skew(one) > 0.0);
        skews.max_by(|&a, &b| skew(a).total_cmp(&skew(b)))
    }

    /// An instruction's own cycles, with the stall of the waits moved to the accesses that end them.
    pub fn cost(&self, position: usize) -> f64 {
        let instruction = &self.profile.code[position];
        if instruction.activity().is_wait() && self.profile.is_replayed {
            let ambiguous = self.profile.ambiguous_cycles.get(&position);
            return ambiguous.map_or(0.0, |&cycles| cycles as f64);
        }
        let blamed = self
            .blame
            .get(&position)
            .map_or(0, |total| total.blame.cycles);
        instruction.total_duration_cycles as f64 + blamed as f64
    }

    /// The sum of [`Self::cost`] over some instructions.
    pub fn total_cost(&self, is_wanted: impl Fn(&Instruction) -> bool) -> f64 {
        let code = self.profile.code.iter().enumerate();
        let wanted = code.filter(|(_, instruction)| is_wanted(instruction));
        wanted.fold(0.0, |sum, (position, _)| sum + self.cost(position))
    }

    /// The position of the instruction with the highest [`Self::cost`], among some.
    pub fn costliest(&self, is_wanted: impl Fn(&Instruction) -> bool) -> Option<usize> {
        let code = &self.profile.code;
        let wanted = (0..code.len()).rev().filter(|&at| is_wanted(&code[at]));
        wanted.max_by(|&a, &b| self.cost(a).total_cmp(&self.cost(b)))
    }

    pub fn instruction(&self, position: Option<usize>) -> Option<&'a Instruction> {
        position.map(|position| &self.profile.code[position])
    }

    /// `summary`, which reads `instructions`, or `hotspots` if there are none.
    pub fn if_replayed(&self, summary: &'static str) -> &'static str {
        if self.profile.is_replayed {
            summary
        } else {
            "hotspots"
        }
    }
}
