//! Hands a capture's token streams to the decoder, and puts what comes back on the capture's
//! clocks.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::clocks::{Calibration, interpolate};
use super::file::RgpFile;
use super::profile::{Profile, SqttChunk, is_before_gfx9};
use super::{code, markers};
use crate::Result;
use crate::import::output::Output;
use crate::import::raw::{EngineStream, RawOptions, RawTrace, buffered, import_trace};
use crate::model::{Diagnostic, Event, Facts, Rows, Sink};
use crate::sqtt::{Header, Producer};

/// The container's number for the token format of gfx9. Lower ones are older.
const GFX9_VERSION: u32 = 6;

pub fn import(
    source: &RgpFile,
    profile: &Profile,
    clocks: &Calibration,
    options: &RawOptions,
    out: &mut Output,
) -> Result<Facts> {
    let streams = select(profile, out)
        .into_values()
        .map(|stream| EngineStream {
            se: stream.se,
            name: format!("SQTT chunk {}", stream.se),
            header: missing_header(source, stream),
            open: Box::new(|| source.reader(stream.span).map(buffered)),
        });
    let streams: Vec<_> = streams.collect();
    if streams.is_empty() {
        return Ok(Facts::default());
    }
    let code_objects = code::read(source, profile, out);
    let trace = RawTrace {
        streams,
        code_objects,
        producer: Producer::GraphicsDriver,
        ..RawTrace::default()
    };
    let mut timed = ClockCompleter {
        inner: out.sink,
        clocks,
        samples: BTreeMap::new(),
    };
    let imported = import_trace(trace, options, &mut timed)?;
    let samples = timed.samples;

    // Every engine's stream repeats the markers. One that filled its buffer lacks the last of them.
    if let Some((&se, words)) = imported
        .user_data
        .iter()
        .rev()
        .max_by_key(|(_, words)| words.len())
    {
        let markers = markers::parse(
            se,
            words,
            profile.api,
            &code::PipelineNames::new(&profile.pipelines),
        );
        let samples = samples.get(&se).map(Vec::as_slice).unwrap_or_default();
        for event in markers.events {
            let gpu_ticks = event.cycle.and_then(|cycle| interpolate(samples, cycle));
            out.event(Event {
                gpu_ticks,
                host_ns: gpu_ticks.and_then(|ticks| clocks.of_gpu(ticks)),
                ..event
            })?;
        }
        if markers.unread_words > 0 {
            let message = "the driver wrote markers of an unknown kind, which are left out";
            out.report(Diagnostic::info("unknown_markers", message).times(markers.unread_words));
        }
    }
    Ok(imported.facts)
}

/// The streams that can be decoded, by shader engine.
fn select<'a>(profile: &'a Profile, out: &mut Output) -> BTreeMap<i32, &'a SqttChunk> {
    if profile.streams.is_empty() {
        out.report(Diagnostic::warning(
            "no_sqtt",
            "the capture has no thread trace (no readable SQTT chunk)",
        ));
    } else if profile
        .streams
        .iter()
        .all(|stream| stream.span.content_size() == 0)
    {
        out.report(Diagnostic::info(
            "empty_sqtt",
            "the capture's SQTT chunks are empty: the GPU wrote no tokens",
        ));
    }
    let mut selected = BTreeMap::new();
    for stream in profile
        .streams
        .iter()
        .filter(|stream| stream.span.content_size() > 0)
    {
        if profile
            .gfx_ip
            .map_or(stream.version < GFX9_VERSION, is_before_gfx9)
        {
            out.report(Diagnostic::data_loss(
                "unsupported_gpu",
                "thread traces of gfx8 and older are not decoded",
            ));
        } else if let Entry::Vacant(engine) = selected.entry(stream.se) {
            engine.insert(stream);
        } else {
            out.report(Diagnostic::data_loss(
                "repeated_engine",
                "a second trace of one shader engine is left out",
            ));
        }
    }
    selected
}

/// A header for a gfx9 stream that lacks one. The hardware writes none, though a stream that came
/// from a `.att` file has ROCm's.
fn missing_header(source: &RgpFile, stream: &SqttChunk) -> Option<Header> {
    let start = || {
        let mut start = [0; Header::BYTES];
        source
            .reader(stream.span)
            .ok()?
            .read_exact(&mut start)
            .ok()?;
        Header::read(&start).ok().filter(|_| start[0] != 0)
    };
    (stream.version == GFX9_VERSION && start().is_none())
        .then(|| Header::bare_gfx9(stream.unit as u8))
}

/// A sink that adds the high bits and the rate to the streams' clock samples, and keeps the
/// samples to date the markers with.
struct ClockCompleter<'a> {
    inner: &'a mut dyn Sink,
    clocks: &'a Calibration,
    /// By engine: cycle and GPU ticks, with the cycles strictly rising.
    samples: BTreeMap<i32, Vec<(i64, i64)>>,
}

impl Sink for ClockCompleter<'_> {
    fn push(&mut self, mut rows: Rows) -> Result<()> {
        if let Rows::Clocks(rows) = &mut rows {
            for row in rows {
                row.gpu_ticks = self.clocks.restore_high_bits(row.gpu_ticks);
                row.gpu_hz = row.gpu_hz.or(self.clocks.gpu_hz);
                let Some((se, cycle)) = row.se.zip(row.shader_cycle) else {
                    continue;
                };
                let samples = self.samples.entry(se).or_default();
                if samples.last().is_none_or(|last| last.0 < cycle) {
                    samples.push((cycle, row.gpu_ticks));
                }
            }
        }
        self.inner.push(rows)
    }
}
