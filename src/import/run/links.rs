//! Tells a thread trace what the files of its own run know about it: the process, the GPU and the kernel.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, Run, agents, json, rocpd};
use crate::Result;
use crate::model::{Agent, Diagnostic, Facts, InputFile, Rows, Sink};

/// A run, shared by its own capture and all its thread traces, so that it is read once for all of those.
#[derive(Debug)]
pub struct Origin {
    pub run: Run,
    /// The name of the first `.att` file with the run's prefix.
    pub first_trace: Option<String>,
    /// Its capture's id, which is the `run_id`.
    pub id: OnceLock<String>,
    /// The dispatch ids that traces will ask about. A run can have millions of others.
    traced: Mutex<FxHashSet<i64>>,
    summary: OnceLock<Option<Summary>>,
    symbols: OnceLock<Symbols>,
}

/// Mangled names, by code object id and address in that object.
pub type Symbols = FxHashMap<(i64, i64), String>;

#[derive(Debug, Default)]
struct Summary {
    facts: Facts,
    agents: Vec<Agent>,
    traced: FxHashSet<i64>,
    /// The agent and kernel of each traced dispatch.
    launches: FxHashMap<i64, (i32, Arc<str>)>,
}

impl Sink for Summary {
    fn push(&mut self, rows: Rows) -> Result<()> {
        match rows {
            Rows::Agents(agents) => self.agents.extend(agents),
            Rows::Dispatches(rows) => self.launches.extend(rows.into_iter().filter_map(|row| {
                let id = row.dispatch_id.filter(|id| self.traced.contains(id))?;
                Some((
                    id,
                    (row.agent_id, row.kernel_symbol.unwrap_or(row.kernel_name)),
                ))
            })),
            _ => {}
        }
        Ok(())
    }
}

impl Origin {
    pub fn new(run: Run, first_trace: Option<String>) -> Self {
        let (id, traced, summary, symbols) = Default::default();
        Self {
            run,
            first_trace,
            id,
            traced,
            summary,
            symbols,
        }
    }

    /// To be called for every trace before any is converted.
    pub fn expect(&self, dispatch_id: Option<i64>) {
        self.traced
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(dispatch_id);
    }

    /// Nothing if the run cannot be read, which its own capture reports.
    fn summary(&self) -> Option<&Summary> {
        let read = || {
            let traced = self
                .traced
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .clone();
            let mut summary = Summary {
                traced,
                ..Summary::default()
            };
            summary.facts = super::import(&self.run, &mut summary).ok()?;
            Some(summary)
        };
        self.summary.get_or_init(read).as_ref()
    }

    fn symbols(&self) -> &Symbols {
        self.symbols
            .get_or_init(|| match (self.run.main(), self.run.process.unwrap_or(0)) {
                ((Kind::Rocpd, file), process) => rocpd::symbols(file, process),
                ((Kind::Json, file), process) => json::symbols(file, process),
                _ => Symbols::default(),
            })
    }
}

/// What the names of the files around a thread trace say about its run.
#[derive(Clone, Debug, Default)]
pub struct Link {
    pub agent_handle: Option<i64>,
    pub dispatch_id: Option<i64>,
    /// The runs that it may come from.
    pub candidates: Vec<Arc<Origin>>,
    /// If the candidates share their folder and prefix with its `.att` files: the distance between the lowest and
    /// highest agent handle in the names of such files. The handles of one process are consecutive.
    pub handle_spread: Option<u64>,
    /// Text that the traces of one process share, for when it left no other files.
    pub witness: Option<String>,
    pub pid: Option<i32>,
    pub host: Option<String>,
}

impl Link {
    /// The agent handles of one process lie closer together than this.
    pub const MAX_AGENTS: u64 = agents::MAX_AGENTS as u64;

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.candidates
            .iter()
            .flat_map(|origin| origin.run.files_read())
            .map(|(_, file)| file)
    }

    /// Runs the trace's importer, and adds what its run knows. Also returns that run.
    pub fn import(
        &self,
        sink: &mut dyn Sink,
        importer: impl FnOnce(&mut dyn Sink) -> Result<Facts>,
    ) -> Result<(Facts, Option<&Origin>)> {
        let readable = || {
            self.candidates
                .iter()
                .filter_map(|origin| Some((&**origin, origin.summary()?)))
        };
        let mut own = readable().filter(|(_, summary)| self.belongs_to(summary));
        let named = Facts {
            pid: self.pid,
            host: self.host.clone(),
            ..Facts::default()
        };
        let (Some((origin, summary)), None) = (own.next(), own.next()) else {
            if let Some((other, _)) = readable().next().filter(|_| self.handle_spread.is_some()) {
                let message = "has this trace's prefix, but its agent numbers show that another run may have written \
                               it, so the two are not linked; give each run its own prefix or folder";
                sink.send(
                    Diagnostic::warning("other_run", message).in_file(&other.run.main().1.name()),
                )?;
            }
            return Ok((importer(sink)?.or(named), None));
        };
        let traced = importer(&mut Naming {
            inner: sink,
            origin,
        })?;
        Ok((self.facts(summary).or(traced).or(named), Some(origin)))
    }

    fn belongs_to(&self, run: &Summary) -> bool {
        if self.agent_handle.is_some()
            && run.agents.iter().any(|agent| agent.agent_handle.is_some())
        {
            return self.agent_in(run).is_some();
        }
        // CSV has no handles. Files of one prefix are overwritten by a later run, but its traces are not.
        let agents = if run.agents.is_empty() {
            Self::MAX_AGENTS
        } else {
            run.agents.len() as u64
        };
        self.handle_spread.is_some_and(|spread| spread < agents)
    }

    fn agent_in<'a>(&self, run: &'a Summary) -> Option<&'a Agent> {
        let handle = Some(self.agent_handle?);
        run.agents
            .iter()
            .find(|agent| agent.agent_handle == handle && agents::is_gpu(agent))
    }

    fn facts(&self, run: &Summary) -> Facts {
        let by_handle = self.agent_in(run).map(|agent| agent.agent_id);
        let launch = self.dispatch_id.and_then(|id| run.launches.get(&id));
        let launch = launch.filter(|launch| by_handle.is_none_or(|agent_id| agent_id == launch.0));
        let mut gpus = run.agents.iter().filter(|agent| agents::is_gpu(agent));
        let only_gpu = gpus
            .next()
            .filter(|_| gpus.next().is_none())
            .map(|gpu| gpu.agent_id);
        let agent_id = by_handle.or(launch.map(|launch| launch.0)).or(only_gpu);
        let agent = run
            .agents
            .iter()
            .find(|agent| Some(agent.agent_id) == agent_id && agent.name.starts_with("gfx"));
        let gfx_target = agent
            .map(|agent| agent.name.clone())
            .or_else(|| run.facts.gfx_target.clone());
        Facts {
            host: run.facts.host.clone(),
            pid: run.facts.pid,
            agent_id,
            gfx_ip: gfx_target.as_deref().and_then(agents::generation),
            gfx_target,
            kernel_name: launch.map(|launch| launch.1.to_string()),
            ..Facts::default()
        }
    }
}

/// Names the kernels whose code objects are missing, from the run's list of symbols.
struct Naming<'a> {
    inner: &'a mut dyn Sink,
    origin: &'a Origin,
}

impl Sink for Naming<'_> {
    fn push(&mut self, mut rows: Rows) -> Result<()> {
        if let Rows::Kernels(kernels) = &mut rows {
            for kernel in kernels.iter_mut().filter(|kernel| kernel.name.is_none()) {
                let place = kernel.code_object_id.zip(kernel.address);
                kernel.name = place
                    .and_then(|place| self.origin.symbols().get(&place))
                    .cloned();
            }
        }
        self.inner.push(rows)
    }
}
