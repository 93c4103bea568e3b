//! Takes a trace's records in order, and adds what depends on other events.

use std::collections::BTreeSet;
use std::io::Read;

use chrono::{DateTime, Datelike, Utc};

use super::chunks::Chunks;
use super::devices::{self, DeviceProperties};
use super::grids::GridUnits;
use super::records::{Kernel, Record};
use super::scan::{EVENTS_KEY, Fault, Item, MAX_VALUE_BYTES, Member, Position};
use super::stream;
use crate::import::run::agents::MAX_AGENTS;
use crate::import::run::format::ProcessInfo;
use crate::import::run::launches::UNKNOWN_KERNEL;
use crate::import::run::recorder::Recorder;
use crate::import::run::text::as_text;
use crate::model::{ApiCall, Diagnostic, Dispatch, InputFile};
use crate::{Error, Result};

/// A time before this year is not Unix time: it counts from a base that the trace lacks.
const EARLIEST_YEAR: i32 = 2020;

/// Records are sent on after this much text, since an operator's shapes can be long.
const FLUSH_BYTES: u64 = 16 << 20;

/// Reads a whole trace. The rows do not depend on `chunk_bytes`.
pub fn read(
    file: &InputFile,
    content: impl Read,
    chunk_bytes: usize,
    out: &mut Recorder,
) -> Result<ProcessInfo> {
    let mut chunks = Chunks::new(as_text(content), chunk_bytes);
    let mut reader = TraceReader {
        file,
        out,
        trace: TraceFacts::default(),
        grid_units: GridUnits::default(),
        flushed_offset: 0,
    };
    let position = stream::each_item(chunks.by_ref(), |item, offset| reader.take(item, offset))?;
    match chunks.failure {
        Some(cause) if cause.raw_os_error().is_some() || !reader.trace.has_events => {
            return Err(Error::io("read", file.path.display())(cause));
        }
        Some(cause) => {
            let message = format!("its gzip data is damaged or cut off ({cause}). Copy it again");
            reader.report(Diagnostic::data_loss("damaged_gzip", message));
        }
        None => {}
    }
    reader.finish(position)
}

/// What is learnt of the trace as a whole.
#[derive(Default)]
struct TraceFacts {
    has_events: bool,
    host: Option<String>,
    pid: Option<i32>,
    has_several_processes: bool,
    /// Whether a call has had an `External id` that is not its own number.
    links_calls_to_ranges: bool,
    base_time_ns: i64,
    first_ns: Option<i64>,
    listed_devices: Vec<DeviceProperties>,
    used_devices: BTreeSet<i32>,
}

impl TraceFacts {
    fn note_member(&mut self, member: Member) {
        match member {
            Member::SchemaVersion => {}
            Member::Events => self.has_events = true,
            Member::Devices(devices) => self.listed_devices = devices,
            Member::BaseTime(time_ns) => self.base_time_ns = time_ns,
            Member::Host(host) => self.host = Some(host),
        }
    }

    fn note_time(&mut self, time_ns: i64) {
        if time_ns > 0 && self.first_ns.is_none_or(|first| time_ns < first) {
            self.first_ns = Some(time_ns);
        }
    }

    fn note_process(&mut self, pid: Option<i32>) {
        // The Python frames of threads that ran no operator have pid 0.
        if let Some(pid) = pid.filter(|&pid| pid > 0) {
            self.has_several_processes |= *self.pid.get_or_insert(pid) != pid;
        }
    }

    /// In older traces a call's `External id` repeats its own number. In newer ones it is that of
    /// the range around the call, and the two can be equal by chance.
    fn check_parent(&mut self, call: &mut ApiCall) {
        if let Some(parent) = call.parent_correlation_id {
            self.links_calls_to_ranges |= call.correlation_id != Some(-parent);
            call.parent_correlation_id = self.links_calls_to_ranges.then_some(parent);
        }
    }

    fn note_device(&mut self, device: i32) {
        // One more than the limit makes the recorder report it.
        if self.used_devices.len() <= MAX_AGENTS {
            self.used_devices.insert(device);
        }
    }

    fn captured_at(&self) -> Option<DateTime<Utc>> {
        let time = DateTime::from_timestamp_nanos(self.first_ns?.checked_add(self.base_time_ns)?);
        (time.year() >= EARLIEST_YEAR).then_some(time)
    }
}

struct TraceReader<'a, 'sink> {
    file: &'a InputFile,
    out: &'a mut Recorder<'sink>,
    trace: TraceFacts,
    grid_units: GridUnits,
    flushed_offset: u64,
}

impl TraceReader<'_, '_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.out.report(diagnostic.in_file(&self.file.name()));
    }

    fn take(&mut self, item: Item, scan_offset: u64) -> Result<()> {
        if scan_offset - self.flushed_offset > FLUSH_BYTES {
            self.out.flush()?;
            self.flushed_offset = scan_offset;
        }
        match item {
            Item::Record(record) => return self.record(record),
            Item::Member(member) => self.trace.note_member(member),
            Item::Fault { offset, cause } => {
                self.report(describe(cause, scan_offset + offset as u64));
            }
        }
        Ok(())
    }

    fn record(&mut self, record: Record) -> Result<()> {
        match record {
            Record::Call { mut call, pid } => {
                self.trace.check_parent(&mut call);
                self.trace.note_process(pid);
                self.trace.note_time(call.begin_ns);
                self.grid_units.note(&call);
                self.out.call(call)?;
            }
            Record::Range { range, pid } => {
                self.trace.note_process(pid);
                self.trace.note_time(range.begin_ns);
                self.out.range(range)?;
            }
            Record::Kernel(kernel) => self.kernel(*kernel)?,
            Record::Copy(copy) => {
                if let Some(device) = copy.source_agent_id.or(copy.target_agent_id) {
                    self.trace.note_device(device);
                }
                self.trace.note_time(copy.begin_ns);
                self.out.copy(copy)?;
            }
            Record::Unread(name) => self.out.unread().add(&name, 1),
            Record::Unusable => {
                let message = "an event is left out, since its phase, name, time, duration or \
                               device is missing or cannot be read";
                self.report(Diagnostic::data_loss("bad_event", message));
            }
            Record::OddField => {
                let message = "an id or a size in an event's args cannot be read, and is null";
                self.report(Diagnostic::data_loss("bad_field", message));
            }
        }
        Ok(())
    }

    fn kernel(&mut self, kernel: Kernel) -> Result<()> {
        self.trace.note_device(kernel.device);
        self.trace.note_time(kernel.begin_ns);
        let grid = self.grid_units.work_items(&kernel);
        if grid.is_none() && kernel.grid.is_some() {
            let message = "a kernel's grid is left out, since no call before it shows whether it \
                           counts workgroups or work-items";
            self.report(Diagnostic::info("unknown_grid_unit", message));
        }
        let axes = |sizes: Option<[i64; 3]>| sizes.map_or([None; 3], |sizes| sizes.map(Some));
        let [grid_size_x, grid_size_y, grid_size_z] = axes(grid);
        let [workgroup_size_x, workgroup_size_y, workgroup_size_z] = axes(kernel.block);
        self.out.traced_launch(Dispatch {
            agent_id: kernel.device,
            kernel_name: match &*kernel.name {
                "" => UNKNOWN_KERNEL.into(),
                _ => kernel.name,
            },
            begin_ns: Some(kernel.begin_ns),
            end_ns: Some(kernel.end_ns),
            stream_id: kernel.stream_id,
            correlation_id: kernel.correlation_id,
            grid_size_x,
            grid_size_y,
            grid_size_z,
            workgroup_size_x,
            workgroup_size_y,
            workgroup_size_z,
            ..Dispatch::default()
        })
    }

    fn finish(mut self, position: Position) -> Result<ProcessInfo> {
        if !self.trace.has_events {
            let reason = format!(
                "it has no list {EVENTS_KEY}, so it is no PyTorch trace, or is cut off before its \
                 events. Export or copy it again"
            );
            return Err(Error::input(self.file.path.display(), reason));
        }
        // Damage has been reported where it began.
        if !matches!(position, Position::End | Position::Damage) {
            self.report(cut_off());
        }
        if self.trace.has_several_processes {
            let message = "holds the events of several processes, which are read as one. Their \
                           ids and devices may collide; convert each rank's own trace instead";
            self.report(Diagnostic::warning("merged_processes", message));
        }
        for agent in devices::agents(&self.trace.used_devices, &self.trace.listed_devices) {
            self.out.agent(agent);
        }
        Ok(ProcessInfo {
            captured_at: self.trace.captured_at(),
            host: self.trace.host,
            pid: self.trace.pid.filter(|_| !self.trace.has_several_processes),
            producer: Some("PyTorch profiler".to_owned()),
            advice_if_empty: "Give the profiler ProfilerActivity.CPU and ProfilerActivity.CUDA, \
                              and run the model while it is active",
            ..ProcessInfo::default()
        })
    }
}

fn cut_off() -> Diagnostic {
    let message = "is cut off, and was read up to there. Copy it again once it is written";
    Diagnostic::data_loss("cut_json", message)
}

fn describe(fault: Fault, offset: u64) -> Diagnostic {
    let value = format!("the event or value at byte {offset} of its text");
    match fault {
        Fault::CutOff => cut_off(),
        Fault::Malformed => {
            let message = format!("{value} is malformed, and is left out");
            Diagnostic::data_loss("damaged_json", message)
        }
        Fault::TooLarge => {
            let limit = MAX_VALUE_BYTES >> 20;
            let message = format!("{value} does not end within {limit} MiB, and is left out");
            Diagnostic::data_loss("oversized_event", message)
        }
    }
}
