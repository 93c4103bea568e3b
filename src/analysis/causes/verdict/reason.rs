//! The sentences that give the figures behind a limit.

use super::{EARLY_EXIT_RATIO, Facts, LEAST_PERCENT, Limit};
use crate::analysis::causes::activity::{Activity, Cause};
use crate::model::Class;

impl Facts {
    /// The column `limiter_reason`.
    pub fn reason(&self, limit: Limit) -> String {
        let figures = match limit {
            Limit::Unknown => {
                let figures = self.figures(limit);
                return format!("{figures} See `quality`, and `pipes` for their categories.");
            }
            Limit::Spent(cause) => [
                self.two_shares(cause),
                self.remark_on_barriers(cause),
                self.remark_on_requests(cause),
                self.remark_on_empty_simds(cause),
                self.remark_on_matrix_units(),
            ]
            .concat(),
            _ => self.figures(limit),
        };
        if limit != Limit::EarlyExit && self.most_waves_exit() {
            return format!(
                "{figures} {} See `findings`.",
                self.figures(Limit::EarlyExit)
            );
        }
        format!("{figures} See `findings`.")
    }

    /// What the totals say of `limit`.
    pub fn figures(&self, limit: Limit) -> String {
        match limit {
            Limit::Unknown => {
                let (unknown, all) = (self.hits(Activity::Unknown), self.all_hits());
                format!("{unknown} of {all} instructions were not identified.")
            }
            Limit::EarlyExit => format!(
                "{} of {} waves exit at once: they execute at most 1/{EARLY_EXIT_RATIO} as many \
                instructions as the longest.",
                self.totals.early_exits, self.totals.waves
            ),
            Limit::Tail => format!(
                "The average compute unit is idle for {:.0}% of the span, before its first wave or \
                after its last.",
                self.tail_percent()
            ),
            Limit::BusyUnit(unit) => {
                let busy = match unit {
                    Cause::Matrix => "The matrix units are busy for",
                    _ => "The vector units are busy for at least",
                };
                format!(
                    "{busy} {:.0}% of each SIMD's time.",
                    self.busy_percent(unit)
                )
            }
            Limit::Spent(cause) => {
                format!(
                    "{}.{}",
                    self.spent_on(cause),
                    self.remark_on_empty_simds(cause)
                )
            }
        }
    }

    fn spent_on(&self, cause: Cause) -> String {
        let (share, words) = (self.share(cause), cause.words());
        format!("Waves spend {share:.0}% of their lifetime {words}")
    }

    /// The share of `cause`, and the largest other one.
    fn two_shares(&self, cause: Cause) -> String {
        let others = Cause::ALL.into_iter().filter(|&other| other != cause);
        let others = others.filter(|&other| self.share(other) > 0.0);
        let second = others
            .filter(|&other| other != Cause::Barrier || !self.has_barrier_symptom(cause))
            .reduce(|a, b| if self.share(b) > self.share(a) { b } else { a })
            .map(|other| format!(", and {:.0}% {}", self.share(other), other.words()));
        format!("{}{}.", self.spent_on(cause), second.unwrap_or_default())
    }

    fn has_barrier_symptom(&self, cause: Cause) -> bool {
        cause != Cause::Barrier && self.share(Cause::Barrier) >= LEAST_PERCENT
    }

    fn remark_on_barriers(&self, cause: Cause) -> String {
        if !self.has_barrier_symptom(cause) {
            return String::new();
        }
        let share = self.share(Cause::Barrier);
        format!(" For another {share:.0}% they stand at barriers, until a delayed wave arrives.")
    }

    fn remark_on_requests(&self, cause: Cause) -> String {
        let Some(rate) = self.request_rate().filter(|_| cause == Cause::Memory) else {
            return String::new();
        };
        let conclusion = match (self.has_high_request_rate(), self.stalls_at_issue()) {
            (true, _) => "so bandwidth may be the limit",
            (false, true) => "too little for bandwidth, yet accesses queue to issue",
            (false, false) => "too little for bandwidth, so latency is the limit",
        };
        format!(" {rate}, {conclusion}.")
    }

    /// The start of a sentence, if the rate is known.
    pub fn request_rate(&self) -> Option<String> {
        let rate = self.bytes_per_cycle()?;
        Some(format!("A compute unit requests {rate:.1} bytes a cycle"))
    }

    fn remark_on_empty_simds(&self, cause: Cause) -> String {
        let empty = self.empty_percent();
        if cause != Cause::Launch || empty < 1.0 {
            return String::new();
        }
        format!(" Between waves, a SIMD is empty for at least {empty:.0}% of its time.")
    }

    pub fn remark_on_matrix_units(&self) -> String {
        match self.matrix_busy_percent() {
            _ if self.hits(Activity::Of(Class::Matrix)) == 0.0 => String::new(),
            Some(busy) => format!(" The matrix units are only {busy:.0}% busy."),
            None => {
                " The matrix units may be the real limit: how busy they are is not known.".into()
            }
        }
    }
}
