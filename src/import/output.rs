//! Gathers records that are read one at a time into batches, and repeated diagnostics into one of
//! each kind.

use crate::Result;
use crate::model::{
    BATCH_ROWS, DeviceCounter, Diagnostic, Dispatch, Event, Rows, Sink, StackFrame, StackSample,
};

/// These records are wide, so a batch holds fewer than one of instructions.
const ROWS: usize = BATCH_ROWS / 8;

pub struct Output<'a> {
    pub sink: &'a mut dyn Sink,
    dispatches: Vec<Dispatch>,
    counters: Vec<DeviceCounter>,
    samples: Vec<StackSample>,
    frames: Vec<StackFrame>,
    events: Vec<Event>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Output<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        let (dispatches, counters, samples, frames, events, diagnostics) = Default::default();
        Self {
            sink,
            dispatches,
            counters,
            samples,
            frames,
            events,
            diagnostics,
        }
    }

    pub fn dispatch(&mut self, row: Dispatch) -> Result<()> {
        add(&mut self.dispatches, row, self.sink)
    }

    pub fn counter(&mut self, row: DeviceCounter) -> Result<()> {
        add(&mut self.counters, row, self.sink)
    }

    pub fn sample(&mut self, row: StackSample) -> Result<()> {
        add(&mut self.samples, row, self.sink)
    }

    pub fn frame(&mut self, row: StackFrame) -> Result<()> {
        add(&mut self.frames, row, self.sink)
    }

    pub fn event(&mut self, row: Event) -> Result<()> {
        add(&mut self.events, row, self.sink)
    }

    /// Keeps the first message of each kind and file, and counts the others.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        diagnostic.merge_into(&mut self.diagnostics);
    }

    /// Keeps the message even if there is another of its kind.
    pub fn report_apart(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    pub fn finish(mut self) -> Result<()> {
        flush(&mut self.dispatches, self.sink)?;
        flush(&mut self.counters, self.sink)?;
        flush(&mut self.samples, self.sink)?;
        flush(&mut self.frames, self.sink)?;
        flush(&mut self.events, self.sink)?;
        flush(&mut self.diagnostics, self.sink)
    }
}

fn add<T>(batch: &mut Vec<T>, row: T, sink: &mut dyn Sink) -> Result<()>
where
    Rows: From<Vec<T>>,
{
    batch.push(row);
    if batch.len() < ROWS {
        Ok(())
    } else {
        flush(batch, sink)
    }
}

fn flush<T>(batch: &mut Vec<T>, sink: &mut dyn Sink) -> Result<()>
where
    Rows: From<Vec<T>>,
{
    if batch.is_empty() {
        Ok(())
    } else {
        sink.send(std::mem::take(batch))
    }
}
