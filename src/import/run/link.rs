//! Tells a thread trace what the files of its own run know about it: the process, the GPU, the
//! kernel and the date.

use std::sync::Arc;

use super::agents;
use super::files::NamedProcess;
use super::shared::{RunExtract, SharedRun};
use super::witness::TraceWitness;
use crate::Result;
use crate::model::{Agent, Diagnostic, Dispatch, Facts, InputFile, Rows, Sink};

/// What the names of the files around a thread trace say about its run.
#[derive(Clone, Debug, Default)]
pub struct RunLink {
    pub agent_handle: Option<i64>,
    pub dispatch_id: Option<i64>,
    /// The runs that it may come from.
    pub candidates: Vec<Arc<SharedRun>>,
    /// The distance between the lowest and highest agent handle in the names of the `.att` files
    /// with the candidates' folder and prefix. `None` if the candidates were found otherwise.
    pub handle_spread: Option<u64>,
    /// Text that the traces of one process share. It gives the `run_id` if no run does.
    pub process_key: Option<String>,
    pub named: NamedProcess,
}

impl RunLink {
    /// The agent handles of one process are consecutive, so they lie closer together than this.
    pub const MAX_HANDLE_SPREAD: u64 = agents::MAX_AGENTS as u64;

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.candidates
            .iter()
            .flat_map(|shared| shared.run.chosen().files.without_siblings())
    }

    /// Runs the trace's importer, and adds what its run knows. Also returns that run.
    pub fn import(
        &self,
        sink: &mut dyn Sink,
        importer: impl FnOnce(&mut dyn Sink) -> Result<Facts>,
    ) -> Result<(Facts, Option<&SharedRun>)> {
        let own_run = self.own_run(sink)?;
        let mut facts = match own_run {
            Some((shared, extract)) => {
                let mut watcher = TraceWatcher {
                    inner: sink,
                    shared,
                    witness: TraceWitness::default(),
                };
                let traced = importer(&mut watcher)?;
                let witness = watcher.witness;
                self.facts_from(extract, &witness, sink)?.or(traced)
            }
            None => Facts {
                dispatch_id: self.dispatch_id,
                ..importer(sink)?
            },
        };
        facts.pid = facts.pid.or(self.named.pid);
        if facts.host.is_none() && self.named.host.is_some() {
            facts.host.clone_from(&self.named.host);
            sink.send(NamedProcess::guessed_host_note())?;
        }
        Ok((facts, own_run.map(|(shared, _)| shared)))
    }

    /// The one candidate that fits. Warns if there is none, although one has the trace's prefix.
    fn own_run(&self, sink: &mut dyn Sink) -> Result<Option<(&SharedRun, &RunExtract)>> {
        let mut readable = Vec::new();
        for shared in &self.candidates {
            readable.extend(shared.extract().map(|extract| (&**shared, extract)));
        }
        let mut fitting = readable
            .iter()
            .filter(|(_, extract)| self.belongs_to(extract));
        if let (Some(&only), None) = (fitting.next(), fitting.next()) {
            return Ok(Some(only));
        }
        if let Some((other, _)) = readable.first().filter(|_| self.handle_spread.is_some()) {
            let message = "has this trace's prefix, but its agent numbers show that another run \
                           may have written it, so the two are not linked; give each run its own \
                           prefix or folder";
            let file = other.run.preferred().files.main().name();
            sink.send(Diagnostic::warning("other_run", message).in_file(&file))?;
        }
        Ok(None)
    }

    fn belongs_to(&self, run: &RunExtract) -> bool {
        let lists_handles = run.agents.iter().any(|agent| agent.agent_handle.is_some());
        if self.agent_handle.is_some() && lists_handles {
            return self.agent_in(run).is_some();
        }
        // CSV has no handles. A later run overwrites the files of its prefix, but not the traces.
        // So all traces of the prefix must fit into one process.
        let agent_count = match run.agents.len() {
            0 => Self::MAX_HANDLE_SPREAD,
            count => count as u64,
        };
        self.handle_spread
            .is_some_and(|spread| spread < agent_count)
    }

    fn agent_in<'a>(&self, run: &'a RunExtract) -> Option<&'a Agent> {
        let handle = Some(self.agent_handle?);
        run.agents
            .iter()
            .find(|agent| agent.agent_handle == handle && agents::is_gpu(agent))
    }

    /// What the run knows of the trace. The dispatch is left out if the trace contradicts it.
    fn facts_from(
        &self,
        run: &RunExtract,
        witness: &TraceWitness,
        sink: &mut dyn Sink,
    ) -> Result<Facts> {
        let traced_agent = self.agent_in(run).map(|agent| agent.agent_id);
        let mut dispatch_id = self.dispatch_id;
        let mut launch = dispatch_id.and_then(|id| run.launches.get(&id));
        let objection = launch.and_then(|launch| witness.objection(launch, traced_agent));
        if let (Some(id), Some(objection)) = (dispatch_id, objection) {
            let message = format!(
                "the trace is not linked to dispatch {id}, which its name points to: {objection}. \
                 Under --selected-regions and --att-no-intercept that number counts regions"
            );
            sink.send(Diagnostic::warning("other_dispatch", message))?;
            (dispatch_id, launch) = (None, None);
        }

        let agent_id = traced_agent
            .or(launch.map(|launch| launch.agent_id))
            .or_else(|| only_gpu(&run.agents));
        let agent = run
            .agents
            .iter()
            .find(|agent| Some(agent.agent_id) == agent_id);
        let gfx_target = agent
            .map(|agent| agent.name.clone())
            .filter(|name| name.starts_with("gfx"))
            .or_else(|| run.facts.gfx_target.clone());
        Ok(Facts {
            host: run.facts.host.clone(),
            pid: run.facts.pid,
            captured_at: run.facts.captured_at,
            agent_id,
            dispatch_id,
            gfx_ip: gfx_target.as_deref().and_then(agents::generation),
            gfx_target,
            kernel_name: launch.map(symbol_or_name),
            ..Facts::default()
        })
    }
}

fn only_gpu(agents: &[Agent]) -> Option<i32> {
    let mut gpus = agents.iter().filter(|agent| agents::is_gpu(agent));
    match (gpus.next(), gpus.next()) {
        (Some(only), None) => Some(only.agent_id),
        _ => None,
    }
}

fn symbol_or_name(launch: &Dispatch) -> String {
    launch
        .kernel_symbol
        .as_ref()
        .unwrap_or(&launch.kernel_name)
        .to_string()
}

/// Passes a trace's rows on. It names the kernels whose code objects are missing from the run's
/// symbols, and gathers what the rows show of the dispatch.
struct TraceWatcher<'a> {
    inner: &'a mut dyn Sink,
    shared: &'a SharedRun,
    witness: TraceWitness,
}

impl Sink for TraceWatcher<'_> {
    fn push(&mut self, mut rows: Rows) -> Result<()> {
        if let Rows::Kernels(kernels) = &mut rows {
            for kernel in kernels.iter_mut().filter(|kernel| kernel.name.is_none()) {
                if let Some(entry) = kernel.code_object_id.zip(kernel.address) {
                    kernel.name = self.shared.symbols().get(&entry).cloned();
                }
            }
        }
        self.witness.observe(&rows);
        self.inner.push(rows)
    }
}
