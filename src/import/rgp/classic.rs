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

const ASIC: u8 = 0;
const SQTT_DESCRIPTION: u8 = 1;
const SQTT_DATA: u8 = 2;
const QUEUE_EVENTS: u8 = 5;
const CALIBRATION: u8 = 6;
const CPU: u8 = 7;
const RAW_SPM: u8 = 8;
const CODE_OBJECTS: u8 = 9;
const LOADS: u8 = 10;
const PIPELINES: u8 = 11;
const FABRIC_SPM: u8 = 13;
const DERIVED_SPM: u8 = 128;

const ASIC_LAYOUT: AsicLayout = AsicLayout {
    shader_hz: 24,
    gpu_hz: 424,
    max_shader_hz: 432,
    device_id: 40,
    vram_bytes: 128,
    name: 152,
};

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
                "the chunk at byte {at} has an impossible size, so the rest of the file cannot be read"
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
        // The start of a token stream is of use by itself.
        if is_whole || header[0] == SQTT_DATA {
            chunks.push(ClassicChunk {
                kind: header[0],
                index: header[1],
                span,
            });
        }
        at += span.size;
    }
    Ok(chunks)
}

struct ClassicReader<'a> {
    source: &'a RgpFile,
    profile: Profile,
    spm: Vec<SpmChunk>,
    /// By chunk index, and still without a span.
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
            ASIC | SQTT_DESCRIPTION | QUEUE_EVENTS | CALIBRATION | CPU | LOADS | PIPELINES => {
                let bytes = self.source.read(chunk.span)?;
                self.add_small(chunk, Fields(&bytes))
                    .ok_or_else(|| io::Error::other(TOO_SHORT))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_small(&mut self, chunk: &ClassicChunk, fields: Fields) -> Option<()> {
        let profile = &mut self.profile;
        let table = || fields.records(32, fields.usize(28)?, fields.usize(24)?);
        match chunk.kind {
            CPU => profile.cpu_hz = Some(fields.u64(88)?).filter(|&hz| hz > 0),
            ASIC => {
                profile
                    .agents
                    .push(ASIC_LAYOUT.read(fields, profile.agents.len() as i32)?);
                profile.agent_id = Some(0);
                profile.gfx_ip = profile.gfx_ip.or(generation(fields.u32(96)?));
            }
            CALIBRATION => profile
                .calibrations
                .push((fields.u64(16)?, fields.u64(24)?)),
            SQTT_DESCRIPTION => {
                let (se, version, unit) = (
                    fields.i32(16)?,
                    fields.u32(20)?,
                    fields.u32(28).unwrap_or_default(),
                );
                self.descriptions.insert(
                    chunk.index,
                    SqttChunk {
                        se,
                        version,
                        unit,
                        span: ByteRange::default(),
                    },
                );
            }
            LOADS => profile.loads.extend(
                table()?
                    .map(|record| LoaderEvent::read(record, 0))
                    .collect::<Option<Vec<_>>>()?,
            ),
            PIPELINES => {
                profile.pipelines.extend(
                    table()?
                        .map(|record| Pipeline::read(record, 0))
                        .collect::<Option<Vec<_>>>()?,
                );
            }
            _ => {
                let first_queue = profile.queue_kinds.len();
                for record in fields.records(32, fields.usize(16)?, 24)? {
                    profile.queue_kinds.push(record.u8(16)?);
                }
                for record in fields.records(32 + fields.usize(20)?, fields.usize(24)?, 56)? {
                    let queue = Some(first_queue + record.usize(16)?);
                    profile
                        .queue_events
                        .push(QueueEvent::read(record, [0, 20, 24], queue)?);
                }
            }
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
        let mut span = ByteRange::new(
            self.number_at(chunk.span.offset + 16)?,
            self.number_at(chunk.span.offset + 20)?,
        );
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
        let (mut at, end) = (chunk.offset + 32, chunk.offset + chunk.size);
        for _ in 0..self.number_at(chunk.offset + 28)? {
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

fn generation(level: u32) -> Option<i32> {
    match level {
        3 | 4 => Some(8),
        5 => Some(9),
        7 | 9 => Some(10),
        12 | 13 | 17 => Some(11),
        16 => Some(12),
        _ => None,
    }
}
