//! Where importers put what they read.

use super::*;
use crate::Result;

/// Receives the records of one capture.
///
/// Rows reach the tables in the order pushed, so that order must not depend on the number of
/// threads. Push long tables in pieces of about [`BATCH_ROWS`] rows. An error means that the output
/// failed: stop and return it.
pub trait Sink: Send {
    fn push(&mut self, rows: Rows) -> Result<()>;
}

impl dyn Sink + '_ {
    pub fn send(&mut self, rows: impl Into<Rows>) -> Result<()> {
        self.push(rows.into())
    }
}

#[cfg(any(test, fuzzing))]
impl Sink for Vec<Rows> {
    fn push(&mut self, rows: Rows) -> Result<()> {
        Vec::push(self, rows);
        Ok(())
    }
}

/// Enough rows to keep several threads busy, and few enough to stay in the processor's cache.
pub const BATCH_ROWS: usize = 1 << 17;

macro_rules! rows {
    ($($(#[$doc:meta])* $variant:ident($payload:ty),)*) => {
        /// Some records of one kind.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Rows {
            $($(#[$doc])* $variant($payload),)*
        }

        $(impl From<$payload> for Rows {
            fn from(payload: $payload) -> Self {
                Self::$variant(payload)
            }
        })*
    };
}

rows! {
    Waves(Vec<Wave>),
    /// Before any wave. `derive` works out the states for which none come.
    WaveCounts(WaveCounts),
    OccupancyEvents(Vec<OccupancyEvent>),
    /// Made by `derive`.
    Occupancy(Vec<Occupancy>),
    PerfCounters(Vec<PerfCounter>),
    Clocks(Vec<Clock>),
    /// Made by `derive`.
    Timebases(Vec<Timebase>),
    Kernels(Vec<Kernel>),
    /// Before or after the waves that use it.
    Code(Vec<Code>),
    SourceFiles(Vec<SourceFile>),
    ShaderData(Vec<ShaderData>),
    OtherSimd(Vec<OtherSimd>),
    Events(Vec<Event>),
    /// Made by `derive`.
    TraceTotals(Vec<TraceTotal>),
    /// Made by `derive`.
    ClassTotals(Vec<ClassTotal>),
    /// Made by `derive`.
    LoopTotals(Vec<LoopTotal>),
    Agents(Vec<Agent>),
    Dispatches(Vec<Dispatch>),
    DeviceCounters(Vec<DeviceCounter>),
    StackSamples(Vec<StackSample>),
    StackFrames(Vec<StackFrame>),
    ApiCalls(Vec<ApiCall>),
    Ranges(Vec<NamedRange>),
    MemoryCopies(Vec<MemoryCopy>),
    PcSamples(Vec<PcSample>),
    PcSampleTotals(Vec<PcSampleTotal>),
    Diagnostics(Vec<Diagnostic>),
}

impl From<Diagnostic> for Rows {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Diagnostics(vec![diagnostic])
    }
}

/// What an importer returns: the columns of `captures` that only it can know.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub run_id: Option<String>,
    pub host: Option<String>,
    pub pid: Option<i32>,
    pub agent_id: Option<i32>,
    pub dispatch_id: Option<i64>,
    pub gfx_target: Option<String>,
    pub gfx_ip: Option<i32>,
    /// Used where the trace itself names no kernel.
    pub kernel_name: Option<String>,
    pub producer: Option<String>,
    pub captured_at: Option<chrono::DateTime<chrono::Utc>>,
    /// The likely cause and its remedy, should the capture have no rows.
    pub why_empty: Option<String>,
}

impl Facts {
    /// Fills the gaps from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            run_id: self.run_id.or(other.run_id),
            host: self.host.or(other.host),
            pid: self.pid.or(other.pid),
            agent_id: self.agent_id.or(other.agent_id),
            dispatch_id: self.dispatch_id.or(other.dispatch_id),
            gfx_target: self.gfx_target.or(other.gfx_target),
            gfx_ip: self.gfx_ip.or(other.gfx_ip),
            kernel_name: self.kernel_name.or(other.kernel_name),
            producer: self.producer.or(other.producer),
            captured_at: self.captured_at.or(other.captured_at),
            why_empty: self.why_empty.or(other.why_empty),
        }
    }
}
