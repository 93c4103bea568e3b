//! A run as its own capture and all its thread traces share it, so that it is read once for them.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::format::KernelSymbols;
use super::process::Run;
use super::recorder::Recorder;
use crate::Result;
use crate::model::{Agent, Dispatch, Facts, Rows, Sink};

#[derive(Debug)]
pub struct SharedRun {
    pub run: Run,
    /// The name of the first `.att` file with the run's prefix.
    pub first_trace: Option<String>,
    /// Its capture's id, which is the `run_id`.
    pub id: OnceLock<String>,
    /// The dispatch ids that traces will ask about. A run can have millions of others.
    traced: Mutex<FxHashSet<i64>>,
    extract: OnceLock<Option<RunExtract>>,
    symbols: OnceLock<KernelSymbols>,
}

impl SharedRun {
    pub fn new(run: Run, first_trace: Option<String>) -> Self {
        Self {
            run,
            first_trace,
            id: OnceLock::new(),
            traced: Mutex::default(),
            extract: OnceLock::new(),
            symbols: OnceLock::new(),
        }
    }

    /// Announces a trace of this dispatch. Call it for every trace before any is converted.
    pub fn expect_trace(&self, dispatch_id: i64) {
        self.traced().insert(dispatch_id);
    }

    fn traced(&self) -> MutexGuard<'_, FxHashSet<i64>> {
        self.traced.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the run cannot be read, which its own capture reports.
    pub(super) fn extract(&self) -> Option<&RunExtract> {
        let read = || {
            let mut extract = RunExtract {
                traced: self.traced().clone(),
                ..RunExtract::default()
            };
            let out = Recorder::without_activity(&mut extract);
            (extract.facts, _) = self.run.import_records(out).ok()?;
            Some(extract)
        };
        self.extract.get_or_init(read).as_ref()
    }

    pub(super) fn symbols(&self) -> &KernelSymbols {
        self.symbols.get_or_init(|| self.run.kernel_symbols())
    }
}

/// What thread traces need to know of their run.
#[derive(Debug, Default)]
pub(super) struct RunExtract {
    pub facts: Facts,
    pub agents: Vec<Agent>,
    /// The traced dispatches, by id.
    pub launches: FxHashMap<i64, Dispatch>,
    traced: FxHashSet<i64>,
}

impl Sink for RunExtract {
    fn push(&mut self, rows: Rows) -> Result<()> {
        match rows {
            Rows::Agents(agents) => self.agents.extend(agents),
            Rows::Dispatches(dispatches) => {
                for dispatch in dispatches {
                    if let Some(id) = dispatch.dispatch_id.filter(|id| self.traced.contains(id)) {
                        self.launches.insert(id, dispatch);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
