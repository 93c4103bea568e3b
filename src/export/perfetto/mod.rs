//! One capture as a Perfetto trace: a thread trace or a run.

mod builder;
mod proto;
mod run;
mod samples;
mod slices;
mod thread_trace;
mod time_axis;
mod writer;

use std::ops::Range;

use self::run::RunTrace;
use self::thread_trace::WaveTrace;
use super::destination::Destination;
use crate::catalog::{Catalog, StoredCapture};
use crate::{Error, Result};

/// How many captures an error offers to choose from.
const CAPTURES_OFFERED: usize = 8;

/// What [`Catalog::export_perfetto`] keeps of a thread trace. The default is all of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PerfettoOptions {
    /// The cycles to keep, as each shader engine counts them and the tables have them.
    pub cycles: Option<Range<i64>>,
    /// The shader engines to keep. An empty list keeps all.
    pub engines: Vec<u16>,
}

pub enum PerfettoTrace {
    Waves(WaveTrace),
    Run(RunTrace),
}

impl PerfettoTrace {
    /// The one thread trace that is selected or, if there is none, the one run.
    pub fn select(catalog: &Catalog, options: &PerfettoOptions) -> Result<Self> {
        let traced = catalog.traced()?;
        if !traced.is_empty() {
            return WaveTrace::select(the_only(catalog, &traced)?, options).map(Self::Waves);
        }
        let run = the_only(catalog, catalog.only(run::has_events)?.captures()?)?;
        if options.cycles.is_some() || !options.engines.is_empty() {
            return Err(Error::Query(format!(
                "--cycles and --se choose a part of a thread trace, and {} is a run",
                run.captures()?[0].name
            )));
        }
        RunTrace::select(run).map(Self::Run)
    }

    /// Returns what the user should know about the trace.
    pub fn write(&self, destination: &mut Destination) -> Result<Vec<String>> {
        match self {
            Self::Waves(trace) => trace.write(destination),
            Self::Run(trace) => trace.write(destination),
        }
    }
}

fn the_only(catalog: &Catalog, captures: &[StoredCapture]) -> Result<Catalog> {
    match captures {
        [capture] => Ok(catalog.of(vec![capture.clone()])),
        [] => Err(catalog.nothing_traced()),
        several => {
            let offered: Vec<_> = several
                .iter()
                .take(CAPTURES_OFFERED)
                .map(|capture| format!("{} ({})", capture.id, capture.name))
                .collect();
            let (count, offered) = (several.len(), offered.join(", "));
            Err(Error::Usage(format!(
                "a trace holds one capture, not {count}. Choose with --capture, such as {offered}"
            )))
        }
    }
}
