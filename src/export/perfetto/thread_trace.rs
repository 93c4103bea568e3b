//! The trace of a thread trace: its waves, their states and instructions, counters and markers.
//!
//! Perfetto counts whole nanoseconds and a cycle is shorter, so a cycle is written as a nanosecond.

use std::collections::BTreeMap;
use std::ops::Range;

use super::PerfettoOptions;
use super::builder::{EngineTrack, TraceBuilder};
use super::time_axis::TimeAxis;
use super::writer::{TraceWriter, TrackPosition};
use crate::catalog::Catalog;
use crate::catalog::timeline::CaptureTimeline;
use crate::export::RECORD_A_TRACE;
use crate::export::destination::Destination;
use crate::schema::Table;
use crate::{Error, Result};

/// The selected part of a capture, which is known not to be empty.
pub struct WaveTrace {
    capture: Catalog,
    name: String,
    timeline: CaptureTimeline,
    window: Range<i64>,
}

impl WaveTrace {
    /// `capture` has one capture selected.
    pub fn select(capture: Catalog, options: &PerfettoOptions) -> Result<Self> {
        let name = capture.captures()?[0].name.clone();
        let mut timeline = CaptureTimeline::of(&capture)?;
        let traced = describe_engines(&timeline);
        let refusal = |cause: &str| {
            let message = format!("{cause}. {name} has the shader engines {traced}");
            Err(Error::Query(message))
        };

        let wanted: Vec<i64> = options.engines.iter().map(|&se| se.into()).collect();
        if let Some(se) = wanted.iter().find(|se| !timeline.engines.contains_key(se)) {
            return refusal(&format!("shader engine {se} was not traced"));
        }
        if !wanted.is_empty() {
            timeline.engines.retain(|se, _| wanted.contains(se));
        }

        let cycles = options.cycles.clone().unwrap_or(0..i64::MAX);
        let window = cycles.start.max(0)..cycles.end;
        let overlaps = |span: &Range<i64>| span.start < window.end && window.start <= span.end;
        if window.is_empty() || !timeline.engines.values().any(overlaps) {
            return refusal("nothing was traced in the range of --cycles");
        }
        Ok(Self {
            capture,
            name,
            timeline,
            window,
        })
    }

    /// Returns what the user should know about the trace.
    pub fn write(&self, destination: &mut Destination) -> Result<Vec<String>> {
        let mut writer = TraceWriter::new(destination)?;
        let mut builder = TraceBuilder {
            capture: &self.capture,
            engines: self.engine_tracks(&mut writer)?,
            writer,
            negative_rows: 0,
        };
        builder.add_wave_slots(&self.timeline)?;
        builder.add_occupancy(&self.timeline)?;
        builder.add_counters()?;
        builder.add_markers()?;
        self.notes(builder.writer.slices, builder.negative_rows)
    }

    fn engines_share_an_axis(&self) -> bool {
        self.timeline.engines.len() == 1 || self.timeline.shifts.is_some()
    }

    /// Writes the root track, and under it one for each shader engine.
    fn engine_tracks(&self, writer: &mut TraceWriter) -> Result<BTreeMap<i64, EngineTrack>> {
        let root = writer.track(TrackPosition {
            parent: None,
            rank: 0,
            name: format!("{} (1 ns = 1 cycle)", self.name),
        })?;
        let mut engines = BTreeMap::new();
        for &se in self.timeline.engines.keys() {
            let shift = match &self.timeline.shifts {
                Some(shifts) if self.timeline.engines.len() > 1 => shifts[&se].max(0),
                _ => 0,
            };
            let name = match (self.engines_share_an_axis(), shift) {
                (false, _) => format!("SE {se} (own clock)"),
                (true, 0) => format!("SE {se}"),
                (true, _) => format!("SE {se} (cycle + {shift})"),
            };
            let track = writer.track(TrackPosition::under(root, se, name))?;
            let window = self.window.clone();
            let axis = TimeAxis { window, shift };
            engines.insert(se, EngineTrack { track, axis });
        }
        Ok(engines)
    }

    fn notes(&self, slices: u64, negative_rows: u64) -> Result<Vec<String>> {
        let mut notes = vec![format!(
            "wrote {slices} slices; 1 ns in Perfetto is 1 cycle"
        )];
        if !self.engines_share_an_axis() {
            let note = "no clock samples relate the shader engines, \
                        so compare times only within one";
            notes.push(note.to_owned());
        }
        if negative_rows > 0 {
            notes.push(format!(
                "left out {negative_rows} rows with a negative cycle or duration"
            ));
        }
        let capture = &self.capture;
        notes.extend(capture.why_empty(Table::Instructions, RECORD_A_TRACE)?);
        Ok(notes)
    }
}

fn describe_engines(timeline: &CaptureTimeline) -> String {
    let engines = timeline.engines.iter();
    let described: Vec<_> = engines
        .map(|(se, cycles)| format!("{se} (cycles {}..{})", cycles.start, cycles.end))
        .collect();
    described.join(", ")
}
