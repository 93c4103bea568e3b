//! Notices what is odd about the counter totals of a run's dispatches.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::agents;
use crate::model::{Agent, DeviceCounter, Diagnostic};

/// A dispatch has about a thousand counters at most. Further ones are not checked for repeats.
const MAX_COUNTERS_PER_DISPATCH: usize = 4096;

const FIRST_RDNA_GENERATION: i32 = 10;

/// How the names start of counters that may count on RDNA in any power state.
const ALWAYS_COUNTING: [&str; 6] = [
    "SQ_WAVES",
    "SQ_BUSY_CYCLES",
    "GRBM_",
    "Wavefronts",
    "GPUBusy",
    "GPU_UTIL",
];

#[derive(Default)]
pub struct CounterChecks {
    /// The dispatch of the latest total. The passes of a replayed dispatch follow each other.
    dispatch_id: Option<i64>,
    /// The name and instance of that dispatch's totals so far.
    counters: FxHashSet<(Arc<str>, Option<i32>)>,
    repeats: usize,
    /// These two leave out the counters that are [`ALWAYS_COUNTING`].
    zeros: usize,
    has_counted: bool,
}

impl CounterChecks {
    pub fn note(&mut self, total: &DeviceCounter) {
        let Some(name) = &total.counter else { return };
        if !ALWAYS_COUNTING.iter().any(|start| name.starts_with(start)) {
            self.zeros += usize::from(total.value == 0.0);
            self.has_counted |= total.value != 0.0;
        }

        if total.dispatch_id != self.dispatch_id || total.dispatch_id.is_none() {
            self.dispatch_id = total.dispatch_id;
            self.counters.clear();
        }
        let counter = (name.clone(), total.instance);
        if self.counters.contains(&counter) {
            self.repeats += 1;
        } else if self.counters.len() < MAX_COUNTERS_PER_DISPATCH {
            self.counters.insert(counter);
        }
    }

    pub fn diagnostics(&self, agents: &[Agent]) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        if self.zeros > 0 && !self.has_counted && may_have_rdna(agents) {
            let message = "the counters read 0 in every dispatch. On RDNA most count only in a \
                           fixed power state: run `amd-smi set --perf-level stable_std`, and \
                           profile again";
            diagnostics.push(Diagnostic::warning("zero_counters", message).times(self.zeros));
        }
        if self.repeats > 0 {
            let message = "a dispatch has another value of the same counter, as from a further \
                           pass of --replay-mode kernel. Each value is a row; do not add them up";
            diagnostics.push(Diagnostic::info("replayed_dispatch", message).times(self.repeats));
        }
        diagnostics
    }
}

/// True also if the run does not say which GPUs it had.
fn may_have_rdna(agents: &[Agent]) -> bool {
    let generations = agents
        .iter()
        .filter_map(|agent| agents::generation(&agent.name));
    generations
        .max()
        .is_none_or(|newest| newest >= FIRST_RDNA_GENERATION)
}
