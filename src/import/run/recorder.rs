//! Where a format puts a process's records. Everything that all formats do alike happens here.

use super::agents::MAX_AGENTS;
use super::counters::CounterChecks;
use super::launches::Launches;
use super::stacks::{RecordedFrame, Stacks};
use super::unread::UnreadCounts;
use crate::Result;
use crate::import::output::Output;
use crate::model::{
    Agent, ApiCall, DeviceCounter, Diagnostic, Dispatch, MemoryCopy, NamedRange, PcSample, Sink,
    StackSample,
};

pub struct Recorder<'a> {
    out: Output<'a>,
    agents: Vec<Agent>,
    launches: Launches,
    counter_checks: CounterChecks,
    stacks: Stacks,
    unread: UnreadCounts,
}

impl<'a> Recorder<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self {
            out: Output::new(sink),
            agents: Vec::new(),
            launches: Launches::default(),
            counter_checks: CounterChecks::default(),
            stacks: Stacks::default(),
            unread: UnreadCounts::default(),
        }
    }

    /// Keeps the first message of each kind and file, and counts the others.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.out.report(diagnostic);
    }

    /// The counts of the records that have no table.
    pub fn unread(&mut self) -> &mut UnreadCounts {
        &mut self.unread
    }

    pub fn agents(&self) -> &[Agent] {
        &self.agents
    }

    /// Adds a device, unless its id is taken. Says whether it did.
    pub fn agent(&mut self, agent: Agent) -> bool {
        if self.agents.len() == MAX_AGENTS {
            let message = format!("devices past the first {MAX_AGENTS} are left out");
            self.report(Diagnostic::data_loss("too_many_agents", message));
            return false;
        }
        let is_new = self
            .agents
            .iter()
            .all(|known| known.agent_id != agent.agent_id);
        if is_new {
            self.agents.push(agent);
        } else if !self.agents.contains(&agent) {
            let message = "a second device with the same id is left out";
            self.report(Diagnostic::data_loss("repeated_agent", message));
        }
        is_new
    }

    /// A launch as kernel tracing recorded it.
    pub fn traced_launch(&mut self, dispatch: Dispatch) -> Result<()> {
        self.launches.traced(dispatch, &mut self.out)
    }

    /// A launch as counter collection recorded it.
    pub fn counted_launch(&mut self, dispatch: Dispatch) {
        self.launches.counted(dispatch);
    }

    /// For a launch whose device is not among the agents.
    pub fn launch_without_agent(&mut self) {
        let message = "a dispatch on a device that is not listed is left out";
        self.report(Diagnostic::data_loss("unknown_agent", message));
    }

    /// A counter's total over one execution of a dispatch.
    pub fn counter_total(&mut self, total: DeviceCounter) -> Result<()> {
        self.counter_checks.note(&total);
        self.out.counter(total)
    }

    /// A counter's value at a moment: a streamed sample, or a reading such as power.
    pub fn counter_sample(&mut self, sample: DeviceCounter) -> Result<()> {
        self.out.counter(sample)
    }

    pub fn call(&mut self, call: ApiCall) -> Result<()> {
        self.check_span("call", call.begin_ns, call.end_ns);
        self.out.call(call)
    }

    pub fn range(&mut self, range: NamedRange) -> Result<()> {
        self.check_span("range", range.begin_ns, range.end_ns);
        self.out.range(range)
    }

    pub fn copy(&mut self, copy: MemoryCopy) -> Result<()> {
        self.check_span("copy", copy.begin_ns, copy.end_ns);
        self.out.copy(copy)
    }

    pub fn pc_sample(&mut self, sample: PcSample) -> Result<()> {
        self.out.pc_sample(sample)
    }

    /// Warns of times that give no duration. The profiler writes 0 for one that it did not take.
    fn check_span(&mut self, what: &str, begin_ns: i64, end_ns: i64) {
        if begin_ns <= 0 || end_ns < begin_ns {
            let message = format!(
                "a {what} has no start, or ends before it begins; its times are kept, but give no \
                 duration"
            );
            self.report(Diagnostic::warning("bad_span", message));
        }
    }

    /// The next frame of a call stack, in file order. The `sample_id` of `sample` is ignored.
    pub fn frame(&mut self, sample: StackSample, frame: RecordedFrame) -> Result<()> {
        self.stacks.add(sample, frame, &mut self.out)
    }

    pub fn finish(mut self) -> Result<()> {
        self.launches.finish(&mut self.out)?;
        for diagnostic in self.counter_checks.diagnostics(&self.agents) {
            self.out.report(diagnostic);
        }
        for diagnostic in self.unread.diagnostics() {
            self.out.report_apart(diagnostic);
        }
        self.out.sink.send(self.agents)?;
        self.out.finish()
    }
}
