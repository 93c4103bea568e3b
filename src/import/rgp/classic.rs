//! The classic container, which Mesa and older AMD drivers write: a header, then chunks end to end.

use std::io;

use rustc_hash::FxHashMap;

use super::file::{ByteRange, Fields, RgpFile};
use super::profile::*;
use super::spm::SpmChunk;
use crate::import::output::Output;
use crate::model::Diagnostic;

pub const MAGIC: &[u8] = b"B00P";
const HEADER_BYTES: u64 = 56;
const CHUNK_HEADER_BYTES: u64 = 16;
const MAX_CHUNKS: usize = 1 << 20;

// Chunk types.
const ASIC: u8 = 0;
const SQTT_DESCRIPTION: u8 = 1;
const SQTT_DATA: u8 = 2;
const API: u8 = 3;
const QUEUE_EVENTS: u8 = 5;
const CALIBRATION: u8 = 6;
const CPU: u8 = 7;
const RAW_SPM: u8 = 8;
const CODE_OBJECTS: u8 = 9;
const LOADS: u8 = 10;
const PIPELINES: u8 = 11;
const FABRIC_SPM: u8 = 13;
const DERIVED_SPM: u8 = 128;

// In the API chunk.
const OPENCL: u32 = 3;
const HIP: u32 = 5;

const ASIC_LAYOUT: AsicLayout = AsicLayout {
    shader_hz: 24,
    gpu_hz: 424,
    max_shader_hz: 432,
    device_id: 40,
    vram_bytes: 128,
    name: 152,
    cu_mask: 460,
};

const QUEUE_EVENT_LAYOUT: QueueEventLayout = QueueEventLayout {
    kind: 0,
    position: 20,
    api_id: 24,
};
const QUEUE_BYTES: usize = 24;
const QUEUE_EVENT_BYTES: usize = 56;

/// Where the records start in a chunk that is a table of them.
const TABLE_OFFSET: usize = 32;

struct ClassicChunk {
    kind: u8,
    /// Pairs an SQTT description with its data.
    index: u8,
    /// With its header. It can reach past the end of a file that is cut off.
    span: ByteRange,
}

pub fn read(source: &RgpFile, out: &mut Output) -> io::Result<(Profile, Vec<SpmChunk>)> {
    let header = source.read(ByteRange::new(0, HEADER_BYTES));
    let header = header
        .map_err(|_| io::Error::other("the file is cut off within its header; copy it again"))?;
    let [major, minor, first] = [4, 8, 16].map(|at| Fields(&header).u32(at).unwrap_or_default());
    if !(HEADER_BYTES..=source.size).contains(&first.into()) {
        return Err(io::Error::other(format!(
            "the header puts the first chunk at byte {first}, outside the file's body"
        )));
    }
    let profile = Profile {
        producer: format!("rgp {major}.{minor}"),
        ..Profile::default()
    };
    let mut reader = ClassicReader {
        source,
        profile,
        spm: Vec::new(),
        descriptions: FxHashMap::default(),
        stream_bytes: 0,
    };
    let mut chunks = index(source, first.into(), out)?;
    // Descriptions first, wherever they are.
    chunks.sort_by_key(|chunk| chunk.kind != SQTT_DESCRIPTION);
    for chunk in chunks {
        if let Err(cause) = reader.add(&chunk, out) {
            out.report(damaged_chunk(
                format!(
                    "the chunk of type {} at byte {}",
                    chunk.kind, chunk.span.offset
                ),
                cause,
            ));
        }
    }
    Ok((reader.profile, reader.spm))
}

fn index(source: &RgpFile, mut at: u64, out: &mut Output) -> io::Result<Vec<ClassicChunk>> {
    let mut chunks = Vec::new();
    let mut stop = |cause: String| {
        out.report(Diagnostic::data_loss(
            "cut_off",
            format!("{cause}; copy or capture it again"),
        ))
    };
    while at < source.size {
        if chunks.len() == MAX_CHUNKS {
            return Err(io::Error::other(format!(
                "it has more than the limit of {MAX_CHUNKS} chunks"
            )));
        }
        let Ok(header) = source.read(ByteRange::new(at, CHUNK_HEADER_BYTES)) else {
            stop(format!(
                "the file is cut off within the chunk header at byte {at}"
            ));
            break;
        };
        let span = ByteRange::new(at, Fields(&header).u32(8).unwrap_or_default().into());
        if span.size < CHUNK_HEADER_BYTES {
            stop(format!(
                "the chunk at byte {at} has an impossible size, so the rest of the file cannot be \
                 read"
            ));
            break;
        }
        let is_whole = source.contains(span);
        if !is_whole {
            stop(format!(
                "the file is cut off: the chunk at byte {at} needs {} bytes",
                span.size
            ));
        }
        let (kind, index) = (header[0], header[1]);
        // The start of a token stream is of use by itself.
        if is_whole || kind == SQTT_DATA {
            chunks.push(ClassicChunk { kind, index, span });
        }
        at += span.size;
    }
    Ok(chunks)
}

struct ClassicReader<'a> {
    source: &'a RgpFile,
    profile: Profile,
    spm: Vec<SpmChunk>,
    /// SQTT descriptions that await their data, by chunk index.
    descriptions: FxHashMap<u8, SqttChunk>,
    stream_bytes: u64,
}

impl ClassicReader<'_> {
    fn add(&mut self, chunk: &ClassicChunk, out: &mut Output) -> io::Result<()> {
        match chunk.kind {
            SQTT_DATA => self.add_stream(chunk)?,
            CODE_OBJECTS => self.add_code_objects(chunk.span)?,
            RAW_SPM => self.spm.push(SpmChunk::Raw(chunk.span)),
            DERIVED_SPM => self.spm.push(SpmChunk::Derived(chunk.span)),
            FABRIC_SPM => out.report(Diagnostic::warning(
                "fabric_counters",
                "data-fabric counters are not read",
            )),
            API | ASIC | SQTT_DESCRIPTION | QUEUE_EVENTS | CALIBRATION | CPU | LOADS
            | PIPELINES => {
                let bytes = self.source.read(chunk.span)?;
                self.add_small(chunk, Fields(&bytes), out)
                    .ok_or_else(|| io::Error::other(TOO_SHORT))?;
            }
            other => self.profile.unread_chunks.push(format!("type {other}")),
        }
        Ok(())
    }

    /// Reads a chunk that is held in memory. `None` if it is too short.
    fn add_small(&mut self, chunk: &ClassicChunk, fields: Fields, out: &mut Output) -> Option<()> {
        let profile = &mut self.profile;
        let table = || {
            let (record_bytes, count) = (fields.usize(24)?, fields.usize(28)?);
            fields.records(TABLE_OFFSET, count, record_bytes)
        };
        match chunk.kind {
            CPU => profile.cpu_hz = Some(fields.u64(88)?).filter(|&hz| hz > 0),
            ASIC => {
                let agent = ASIC_LAYOUT.read(fields, profile.agents.len() as i32)?;
                let level = fields.u32(96)?;
                profile.agents.push(agent);
                profile.agent_id = Some(0);
                profile.gfx_ip = profile.gfx_ip.or(gfx_ip(level));
                if level > 0 && gfx_ip(level).is_none() {
                    out.report(unknown_generation(format_args!("level {level}")));
                }
            }
            API if matches!(fields.u32(16)?, OPENCL | HIP) => profile.api = Api::Compute,
            CALIBRATION => {
                let (cpu_ticks, gpu_ticks) = (fields.u64(16)?, fields.u64(24)?);
                profile.calibrations.push((cpu_ticks, gpu_ticks));
            }
            SQTT_DESCRIPTION => {
                let description = SqttChunk {
                    se: fields.i32(16)?,
                    version: fields.u32(20)?,
                    unit: fields.u32(28).unwrap_or_default(),
                    span: ByteRange::default(),
                };
                self.descriptions.insert(chunk.index, description);
            }
            LOADS => {
                for record in table()? {
                    profile.loads.push(LoaderEvent::read(record, 0)?);
                }
            }
            PIPELINES => {
                for record in table()? {
                    profile.pipelines.push(Pipeline::read(record, 0)?);
                }
            }
            QUEUE_EVENTS => self.add_queue_events(fields)?,
            _ => {}
        }
        Some(())
    }

    fn add_queue_events(&mut self, fields: Fields) -> Option<()> {
        let profile = &mut self.profile;
        let (queues, queue_table_bytes, events) =
            (fields.usize(16)?, fields.usize(20)?, fields.usize(24)?);
        let first_queue = profile.queue_kinds.len();
        for record in fields.records(TABLE_OFFSET, queues, QUEUE_BYTES)? {
            profile.queue_kinds.push(record.u8(16)?);
        }
        for record in fields.records(TABLE_OFFSET + queue_table_bytes, events, QUEUE_EVENT_BYTES)? {
            let queue = Some(first_queue + record.usize(16)?);
            profile
                .queue_events
                .push(QueueEvent::read(record, QUEUE_EVENT_LAYOUT, queue)?);
        }
        Some(())
    }

    fn number_at(&self, offset: u64) -> io::Result<u64> {
        Ok(Fields(&self.source.read(ByteRange::new(offset, 4))?)
            .u32(0)
            .unwrap_or_default()
            .into())
    }

    fn add_stream(&mut self, chunk: &ClassicChunk) -> io::Result<()> {
        let description = self.descriptions.remove(&chunk.index);
        let description = description
            .ok_or_else(|| io::Error::other("no description names its shader engine"))?;
        let offset = self.number_at(chunk.span.offset + 16)?;
        let size = self.number_at(chunk.span.offset + 20)?;
        let mut span = ByteRange::new(offset, size);
        if !self.source.contains(chunk.span) {
            span.size = span.size.min(self.source.size.saturating_sub(span.offset));
        }
        if !self.source.contains(span) {
            let ByteRange { offset, size, .. } = span;
            return Err(io::Error::other(format!(
                "its trace of {size} bytes at byte {offset} lies outside the file"
            )));
        }
        self.stream_bytes += span.size;
        if self.stream_bytes > self.source.size {
            return Err(io::Error::other("its trace overlaps another"));
        }
        self.profile.streams.push(SqttChunk {
            span,
            ..description
        });
        Ok(())
    }

    fn add_code_objects(&mut self, chunk: ByteRange) -> io::Result<()> {
        let (mut at, end) = (
            chunk.offset + TABLE_OFFSET as u64,
            chunk.offset + chunk.size,
        );
        let count = self.number_at(chunk.offset + 28)?;
        for _ in 0..count {
            let span = ByteRange::new(at + 4, self.number_at(at)?);
            at = span.offset + span.size;
            if at > end || span.size == 0 {
                return Err(io::Error::other(TOO_SHORT));
            }
            self.profile
                .code_objects
                .push(StoredObject { hash: None, span });
        }
        Ok(())
    }
}

/// The major version for the ASIC chunk's graphics level.
fn gfx_ip(level: u32) -> Option<i32> {
    const GFX8: u32 = 3;
    const GFX8_1: u32 = 4;
    const GFX9: u32 = 5;
    const GFX10_1: u32 = 7;
    const GFX10_3: u32 = 9;
    const GFX11: u32 = 12;
    const GFX11_5: u32 = 13;
    const GFX12: u32 = 16;
    const GFX11_7: u32 = 17;
    match level {
        GFX8 | GFX8_1 => Some(8),
        GFX9 => Some(9),
        GFX10_1 | GFX10_3 => Some(10),
        GFX11 | GFX11_5 | GFX11_7 => Some(11),
        GFX12 => Some(12),
        _ => None,
    }
}
