//! The registry of named summaries. Each is one file, with one `run` function.

mod clocks;
mod device_counters;
mod dispatches;
pub mod options;
mod stacks;

use options::SummaryOptions;

use super::engine::guarded;
use super::{Answer, Catalog};
use crate::schema::suggest;
use crate::{Error, Result};

type Run = fn(&Catalog, &SummaryOptions) -> Result<Answer>;

pub struct Summary {
    pub name: &'static str,
    /// Names of the words that must follow the name.
    pub operands: &'static [&'static str],
    pub help: &'static str,
    run: Run,
}

const fn summary(name: &'static str, operands: &'static [&'static str], run: Run, help: &'static str) -> Summary {
    Summary { name, operands, help, run }
}

/// In the order that `--help` lists them.
#[rustfmt::skip]
pub const SUMMARIES: &[Summary] = &[
    summary("clocks", &[], clocks::run, "Clock rates, the traced span, and the offset and drift between GPU and host"),
    summary("dispatches", &[], dispatches::run, "Calls and time of each kernel"),
    summary("device-counters", &[], device_counters::run, "Counter values of each kernel, passes side by side"),
    summary("stacks", &[], stacks::run, "Self and total time of each host function, or folded stacks"),
];

impl Summary {
    /// The summary of that name, if the operands suit it.
    pub fn find(name: &str, operands: &[String]) -> Result<&'static Self> {
        let spelled = name.to_lowercase().replace('_', "-");
        let Some(summary) = SUMMARIES.iter().find(|summary| summary.name == spelled) else {
            let hint = suggest(name, SUMMARIES.iter().map(|summary| summary.name));
            return Err(Error::Usage(format!("there is no summary `{name}`. {hint}")));
        };
        match summary.operands {
            wanted if wanted.len() == operands.len() => Ok(summary),
            [] => Err(Error::Usage(format!("`{name}` takes no further words; choose captures with --capture"))),
            wanted => Err(Error::Usage(format!("write it as `{name} {}`", wanted.join(" ")))),
        }
    }
}

impl Catalog {
    /// Runs the summary that `wavelake query` knows by `name`, on the selected captures.
    pub fn summary(&self, name: &str, options: &SummaryOptions) -> Result<Answer> {
        let summary = Summary::find(name, &options.operands)?;
        let answer = guarded(|| (summary.run)(self, options))?;
        match options.top {
            Some(count) => answer.top(count),
            None => Ok(answer),
        }
    }
}
