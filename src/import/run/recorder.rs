//! Where a format puts a process's records. Everything that all formats do alike happens here.

use std::borrow::Cow;

use super::activity::{self, HostCategory, HostSpan, UNKNOWN_FUNCTION, non_zero};
use super::agents::MAX_AGENTS;
use super::counters::CounterChecks;
use super::launches::Launches;
use super::parsing::Parsing;
use super::stacks::{RecordedFrame, Stacks};
use super::text::Names;
use super::unread::UnreadCounts;
use crate::Result;
use crate::import::output::Output;
use crate::model::{
    Agent, ApiCall, DeviceCounter, Diagnostic, Dispatch, MemoryCopy, NamedRange, PcSample,
    RangeKind, Sink, StackSample,
};

pub struct Recorder<'a> {
    out: Output<'a>,
    agents: Vec<Agent>,
    launches: Launches,
    counter_checks: CounterChecks,
    stacks: Stacks,
    unread: UnreadCounts,
    names: Names,
    has_arguments: bool,
    wants_activity: bool,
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
            names: Names::default(),
            has_arguments: false,
            wants_activity: true,
        }
    }

    /// For a reader that needs only the devices and the launches.
    pub fn without_activity(sink: &'a mut dyn Sink) -> Self {
        Self {
            wants_activity: false,
            ..Self::new(sink)
        }
    }

    /// If not, a format may skip its calls, ranges, copies and PC samples.
    pub fn wants_activity(&self) -> bool {
        self.wants_activity
    }

    /// Thread traces wait for the reader without activity. If it waited for the pool, its thread
    /// could take up one of those traces meanwhile, and so wait for itself.
    pub fn parsing(&self) -> Parsing {
        if self.wants_activity {
            Parsing::InPool
        } else {
            Parsing::OnThisThread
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

    /// The device that JSON and the names of thread traces know by this handle.
    pub fn agent_with_handle(&self, handle: i64) -> Option<i32> {
        let mut agents = self.agents.iter();
        let found = agents.find(|agent| agent.agent_handle == Some(handle));
        found.map(|agent| agent.agent_id)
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
    pub fn counted_launch(&mut self, dispatch: Dispatch) -> Result<()> {
        self.launches.counted(dispatch)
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

    /// A record of rocprofv3 or rocprofiler-systems that its category makes a call or a range.
    pub fn host_span(&mut self, category: &HostCategory, span: HostSpan) -> Result<()> {
        let kind = match category {
            HostCategory::Calls(domain) => return self.host_call(domain.clone(), span),
            HostCategory::Markers if activity::is_roctx_call(span.name) => {
                return self.host_call("roctx".into(), span);
            }
            HostCategory::Markers if span.begin_ns == span.end_ns => RangeKind::Mark,
            HostCategory::Markers => RangeKind::Range,
            HostCategory::Ranges(kind) => *kind,
        };
        if activity::lacks_marker_text(span.name) {
            let message = "a range or mark has the name of its ROCTx function, since the file \
                           lacks its text. If `rocpd convert` wrote the file, convert the database";
            self.report(Diagnostic::warning("no_marker_text", message));
        }
        let range = NamedRange {
            kind,
            name: self.names.get(span.name),
            tid: non_zero(span.tid),
            begin_ns: span.begin_ns,
            end_ns: span.end_ns,
            correlation_id: non_zero(span.correlation_id),
            detail: None,
        };
        self.range(range)
    }

    fn host_call(&mut self, domain: Cow<'static, str>, mut span: HostSpan) -> Result<()> {
        if span.name.is_empty() {
            span.name = UNKNOWN_FUNCTION;
            let message = format!(
                "the run records no name for a call, which is listed as {UNKNOWN_FUNCTION}"
            );
            self.report(Diagnostic::warning("unknown_function", message));
        }
        let correlation_id = non_zero(span.correlation_id);
        let parent = non_zero(span.parent_correlation_id);
        let call = ApiCall {
            domain,
            name: self.names.get(span.name),
            tid: non_zero(span.tid),
            begin_ns: span.begin_ns,
            end_ns: span.end_ns,
            correlation_id,
            parent_correlation_id: parent.filter(|_| parent != correlation_id),
        };
        self.call(call)
    }

    pub fn record_without_time(&mut self) {
        let message = "a call, range or copy without a begin or an end is left out";
        self.report(Diagnostic::data_loss("bad_time", message));
    }

    /// For a run that recorded the arguments of its calls.
    pub fn arguments_left_out(&mut self) {
        self.has_arguments = true;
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

    /// Sends the records so far. A format whose records can be long bounds its memory with it.
    pub fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }

    pub fn finish(mut self) -> Result<()> {
        self.launches.finish(&mut self.out)?;
        for diagnostic in self.counter_checks.diagnostics(&self.agents) {
            self.out.report(diagnostic);
        }
        if self.has_arguments {
            let message = "the arguments of API calls are left out, since they can hold secrets";
            self.out.report(Diagnostic::info("call_arguments", message));
        }
        for diagnostic in self.unread.diagnostics() {
            self.out.report_apart(diagnostic);
        }
        self.out.sink.send(self.agents)?;
        self.out.finish()
    }
}
