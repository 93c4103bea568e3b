//! The registry of named summaries. Each is one file, with one `run` function.

pub mod answer;
mod classes;
mod clocks;
mod compare;
mod counters;
mod device_counters;
mod dispatches;
mod exposed;
mod hotspots;
mod lines;
mod loops;
mod matrix_cycles;
pub mod named;
mod occupancy;
pub mod options;
mod overview;
mod pipes;
mod quality;
pub mod shared;
mod stacks;
mod states;
mod waits;
mod waves;

pub use answer::Answer;
pub use options::{Inlined, Sort, SummaryOptions};

use crate::catalog::Catalog;
use crate::schema::suggest;
use crate::{Error, Result};

type Run = fn(&Catalog, &SummaryOptions) -> Result<Answer>;

pub struct Summary {
    pub name: &'static str,
    /// Names of the words that must follow the name.
    pub operands: &'static [&'static str],
    pub help: &'static str,
    /// Those of [`SummaryOptions::flags`] that it takes.
    flags: &'static [&'static str],
    run: Run,
}

const fn summary(
    name: &'static str,
    flags: &'static [&'static str],
    run: Run,
    help: &'static str,
) -> Summary {
    Summary {
        name,
        operands: &[],
        help,
        flags,
        run,
    }
}

const BY: &[&str] = &["--by"];
const RANKING: &[&str] = &["--by", "--sort"];

/// In the order that `--help` lists them.
#[rustfmt::skip]
pub const SUMMARIES: &[Summary] = &[
    summary("overview", BY, overview::run, "What was traced, where the time went, and what likely limits the kernel"),
    summary("hotspots", RANKING, hotspots::run, "Instructions by their share of wave lifetime"),
    summary("classes", RANKING, classes::classes, "The same by class: matrix, valu, lds, barrier, ..."),
    summary("opcodes", RANKING, classes::opcodes, "The same by mnemonic"),
    summary("lines", &["--by", "--sort", "--inlined"], lines::run, "The same by source line, with its text"),
    summary("loops", BY, loops::run, "Iterations, cycles per iteration and matrix efficiency of each loop"),
    summary("waits", &["--by", "--sort", "--producers"], waits::run, "The costly waits, and the loads that each waits for"),
    summary("exposed", RANKING, exposed::run, "Instructions by the latency that no other work hides"),
    summary("pipes", BY, pipes::run, "Busy share of each execution unit"),
    summary("states", BY, states::run, "Shares of the wave states idle, exec, wait and stall"),
    summary("waves", BY, waves::run, "Lifetime of each traced wave, outliers first"),
    summary("occupancy", BY, occupancy::run, "Mean and peak waves on a compute unit"),
    summary("counters", BY, counters::run, "Counters sampled in the trace, as utilisation of each compute unit"),
    Summary {
        operands: &["A", "B"],
        ..summary("compare", &["--by", "--fail-above"], compare::run, "What changed from capture A to capture B")
    },
    summary("quality", BY, quality::run, "What was traced, what is missing, and why"),
    summary("matrix-cycles", &[], matrix_cycles::run, "The nominal cycles assumed for each matrix instruction"),
    summary("clocks", &[], clocks::run, "Clock rates, the traced span, and the offset and drift between GPU and host"),
    summary("dispatches", &[], dispatches::run, "Calls and time of each kernel"),
    summary("device-counters", &[], device_counters::run, "Counter values of each kernel, passes side by side"),
    summary("stacks", &["--profiler-frames", "--folded"], stacks::run, "Self and total time of each host function, or folded stacks"),
];

impl Summary {
    /// The summary of that name, if the operands suit it.
    pub fn find(name: &str, operands: &[String]) -> Result<&'static Self> {
        let spelled = name.to_lowercase().replace('_', "-");
        let Some(summary) = SUMMARIES.iter().find(|summary| summary.name == spelled) else {
            let hint = suggest(name, SUMMARIES.iter().map(|summary| summary.name));
            return Err(Error::Usage(format!(
                "there is no summary `{name}`. {hint}"
            )));
        };
        match summary.operands {
            wanted if wanted.len() == operands.len() => Ok(summary),
            [] => Err(Error::Usage(format!(
                "`{name}` takes no further words; choose captures with --capture"
            ))),
            wanted => Err(Error::Usage(format!(
                "write it as `{name} {}`",
                wanted.join(" ")
            ))),
        }
    }
}

impl Catalog {
    /// Runs the summary that `wavelake query` knows by `name`, on the selected captures.
    pub fn summary(&self, name: &str, options: &SummaryOptions) -> Result<Answer> {
        let summary = Summary::find(name, &options.operands)?;
        if let Some(flag) = options.flags().find(|flag| !summary.flags.contains(flag)) {
            let takers: Vec<_> = SUMMARIES
                .iter()
                .filter(|other| other.flags.contains(&flag))
                .map(|other| other.name)
                .collect();
            return Err(Error::Usage(format!(
                "`{name}` does not take {flag}, which is for {}",
                takers.join(", ")
            )));
        }
        let answer = self.ask(|| (summary.run)(self, options))?;
        match options.top {
            Some(count) => answer.top(count),
            None => Ok(answer),
        }
    }
}
