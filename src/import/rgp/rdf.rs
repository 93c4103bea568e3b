//! The RDF container, which current AMD drivers write: named chunks, perhaps compressed, listed in
//! an index.

use std::collections::BTreeSet;
use std::io;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::file::{ByteRange, Fields, RgpFile};
use super::profile::*;
use super::spm::SpmChunk;
use crate::import::output::Output;
use crate::isa::Generation;
use crate::model::Diagnostic;

/// The current magic number, and the one that the format had at first.
pub const MAGICS: [&[u8]; 2] = [b"AMD_RDF ", b"RTA_DATA"];
const ENTRY_BYTES: usize = 64;
/// A trace buffer is addressed with 32 bits.
const MAX_STREAM_BYTES: u64 = 4 << 30;

/// Of all the small chunks together, once unpacked: nearly a million queue events.
const MAX_RECORD_BYTES: u64 = 64 << 20;

const ASIC_LAYOUT: AsicLayout = AsicLayout {
    shader_hz: 8,
    gpu_hz: 24,
    max_shader_hz: 32,
    device_id: 48,
    vram_bytes: 136,
    name: 160,
    cu_mask: 444,
};

const QUEUE_EVENT_LAYOUT: QueueEventLayout = QueueEventLayout {
    kind: 16,
    position: 32,
    api_id: 40,
};

const CALIBRATION_BYTES: usize = 24;
const LOADER_EVENT_BYTES: usize = 40;
const PIPELINE_BYTES: usize = 96;
const QUEUE_BYTES: usize = 32;
const QUEUE_EVENT_BYTES: usize = 72;

// In `ApiInfo`.
const OPENCL: u32 = 6;
const HIP: u32 = 8;

const UNCOMPRESSED: u8 = 0;
const ZSTD: u8 = 1;

struct RdfChunk {
    name: String,
    compression: u8,
    header: ByteRange,
    data: ByteRange,
}

impl RdfChunk {
    fn read(entry: Fields) -> Option<Self> {
        let compression = entry.u8(16)?;
        Some(Self {
            name: entry.text(0, 16)?,
            compression,
            header: ByteRange::new(entry.u64(24)?, entry.u64(32)?),
            data: ByteRange {
                unpacked_size: entry.u64(56).filter(|_| compression != UNCOMPRESSED),
                ..ByteRange::new(entry.u64(40)?, entry.u64(48)?)
            },
        })
    }
}

fn index(source: &RgpFile) -> io::Result<Vec<RdfChunk>> {
    let cut_off = |_| {
        io::Error::other(
            "the RDF index lies outside the file, which is cut off or damaged; copy it again",
        )
    };
    let header = source.read(ByteRange::new(0, 32)).map_err(cut_off)?;
    let [offset, size] = [16, 24].map(|at| Fields(&header).u64(at).unwrap_or_default());
    let index = source.read(ByteRange::new(offset, size)).map_err(cut_off)?;
    let chunks: Vec<_> = index
        .chunks_exact(ENTRY_BYTES)
        .filter_map(|entry| RdfChunk::read(Fields(entry)))
        .collect();
    let names: BTreeSet<_> = chunks.iter().map(|chunk| chunk.name.as_str()).collect();
    if names.contains("SqttData") {
        return Ok(chunks);
    }
    let kind = if names.contains("RmtData") {
        "a Radeon Memory Visualizer trace"
    } else {
        "some other data"
    };
    let names: Vec<_> = names.into_iter().take(12).collect();
    Err(io::Error::other(format!(
        "this RDF container holds {kind}, not an RGP profile: it has no SqttData among {names:?}"
    )))
}

/// Fails, saying what the file holds instead, unless it is a profile.
pub fn check(source: &RgpFile) -> io::Result<()> {
    index(source).map(drop)
}

pub fn read(source: &RgpFile, out: &mut Output) -> io::Result<(Profile, Vec<SpmChunk>)> {
    let mut chunks = index(source)?;
    // These tell which GPU was traced and which queues there are, and the other chunks refer to
    // both.
    chunks.sort_by_key(|chunk| !["SqttData", "QueueInfo"].contains(&chunk.name.as_str()));
    let profile = Profile {
        producer: "rgp rdf".into(),
        ..Profile::default()
    };
    let mut reader = RdfReader {
        source,
        profile,
        spm: Vec::new(),
        traced_gpu: None,
        session: None,
        stored_bytes: 0,
        record_bytes: 0,
        queues: FxHashMap::default(),
    };
    for chunk in &chunks {
        if let Err(cause) = reader.add(chunk, out) {
            out.report(damaged_chunk(format!("the chunk {:?}", chunk.name), cause));
        }
    }
    if let Some(session) = reader.session {
        reader.spm.insert(0, session);
    }
    Ok((reader.profile, reader.spm))
}

struct RdfReader<'a> {
    source: &'a RgpFile,
    profile: Profile,
    spm: Vec<SpmChunk>,
    /// The PCI address of the GPU that was traced.
    traced_gpu: Option<u32>,
    session: Option<SpmChunk>,
    stored_bytes: u64,
    record_bytes: u64,
    /// Position in the profile's queues, by id.
    queues: FxHashMap<u64, usize>,
}

/// Chunks whose data stays in the file for now. Only their headers are read here.
const LARGE: [&str; 5] = [
    "SqttData",
    "CodeObject",
    "SpmSession",
    "SpmCounterData",
    "DerivedSpmCtr",
];
/// Chunks that are read into memory at once.
const SMALL: [&str; 8] = [
    "ApiInfo",
    "AsicInfo",
    "ClockCalibration",
    "COLoadEvent",
    "PsoCorrelation",
    "QueueInfo",
    "QueueEvent",
    "SystemInfo",
];

impl RdfReader<'_> {
    fn add(&mut self, chunk: &RdfChunk, out: &mut Output) -> io::Result<()> {
        let refuse = |cause: String| Err(io::Error::other(cause));
        let is_large = LARGE.contains(&chunk.name.as_str());
        if !is_large && !SMALL.contains(&chunk.name.as_str()) {
            self.profile.unread_chunks.push(format!("{:?}", chunk.name));
            return Ok(());
        } else if !matches!(chunk.compression, UNCOMPRESSED | ZSTD) {
            return refuse(format!(
                "it has the unknown compression {}",
                chunk.compression
            ));
        } else if !self.source.contains(chunk.header) || !self.source.contains(chunk.data) {
            return refuse("it lies outside the file".into());
        } else if chunk.data.content_size() > MAX_STREAM_BYTES {
            let size = chunk.data.content_size();
            return refuse(format!(
                "it claims {size} bytes, past the limit of {} GiB",
                MAX_STREAM_BYTES >> 30
            ));
        }
        self.stored_bytes += chunk.header.size + chunk.data.size;
        if self.stored_bytes > self.source.size {
            return refuse("it overlaps other chunks".into());
        }
        let header = self.source.read(chunk.header)?;
        let added = if is_large {
            self.add_large(chunk, Fields(&header), out)
        } else {
            let size = chunk.data.content_size();
            if self.record_bytes + size > MAX_RECORD_BYTES {
                let limit = MAX_RECORD_BYTES >> 20;
                return refuse(format!(
                    "it claims {size} bytes, past the limit of {limit} MiB for all records"
                ));
            }
            self.record_bytes += size;
            let data = self.source.read(chunk.data)?;
            self.add_small(&chunk.name, Fields(&header), Fields(&data), out)
        };
        added.ok_or_else(|| io::Error::other(TOO_SHORT))
    }

    /// Whether a record is of the traced GPU. The first record that is asked about decides which
    /// that is.
    fn is_traced(&mut self, record: Fields) -> Option<bool> {
        let gpu = record.u32(0)?;
        Some(*self.traced_gpu.get_or_insert(gpu) == gpu)
    }

    fn add_large(&mut self, chunk: &RdfChunk, header: Fields, out: &mut Output) -> Option<()> {
        let span = chunk.data;
        match chunk.name.as_str() {
            "CodeObject" => self.profile.code_objects.push(StoredObject {
                hash: Some(header.u128(8)?),
                span,
            }),
            _ if !self.is_traced(header)? => {
                out.report(Diagnostic::data_loss(
                    "other_gpu",
                    "traces and counters of a second GPU are left out",
                ));
            }
            "SqttData" => {
                let (se, version, unit) = (header.i32(4)?, header.u32(8)?, header.u32(20)?);
                self.profile.streams.push(SqttChunk {
                    se,
                    version,
                    unit,
                    span,
                });
            }
            "SpmSession" if self.session.is_some() => {
                let message = "the timestamps of a second SPM session are left out, and all \
                               counters get those of the first";
                out.report(Diagnostic::data_loss("repeated_spm_session", message));
            }
            "SpmSession" => {
                self.session = Some(SpmChunk::Session {
                    samples: span,
                    interval: header.u32(8)?,
                })
            }
            "SpmCounterData" => {
                let (block, instance, event) = (header.u32(4)?, header.i32(8)?, header.i32(12)?);
                self.spm.push(SpmChunk::Counter {
                    block,
                    instance,
                    event,
                    width: header.usize(16)?,
                    values: span,
                });
            }
            "DerivedSpmCtr" => {
                let (components, unit, name_bytes) =
                    (header.usize(8)?, header.u32(12)?, header.usize(16)?);
                self.spm.push(SpmChunk::DerivedCounter {
                    index: header.u32(4)?,
                    components,
                    unit,
                    name_bytes,
                    data: span,
                });
            }
            _ => {}
        }
        Some(())
    }

    fn add_small(
        &mut self,
        name: &str,
        header: Fields,
        data: Fields,
        out: &mut Output,
    ) -> Option<()> {
        // A chunk without a count holds one record, or several end to end.
        let all = |size: usize| data.records(0, (data.0.len() / size).max(1), size);
        match name {
            "SystemInfo" => {
                self.profile.cpu_hz = serde_json::from_slice(data.0)
                    .ok()
                    .as_ref()
                    .and_then(cpu_hz)
            }
            "ApiInfo" if matches!(data.u32(0)?, OPENCL | HIP) => self.profile.api = Api::Compute,
            "AsicInfo" => {
                let agent = ASIC_LAYOUT.read(data, self.profile.agents.len() as i32)?;
                if self.is_traced(data)? {
                    let [major, minor, stepping] = [data.u16(104)?, data.u16(106)?, data.u16(108)?];
                    if !is_before_gfx9(major.into()) && !Generation::has_gfx_ip(major.into()) {
                        out.report(unknown_generation(format_args!("gfx{major}")));
                    }
                    self.profile.agent_id = Some(agent.agent_id);
                    self.profile.gfx_ip = (major > 0).then_some(major.into());
                    self.profile.gfx_target =
                        (major > 0).then(|| format!("gfx{major}{minor}{stepping:x}"));
                }
                self.profile.agents.push(agent);
            }
            "ClockCalibration" => {
                for record in all(CALIBRATION_BYTES)? {
                    if self.is_traced(record)? {
                        self.profile
                            .calibrations
                            .push((record.u64(8)?, record.u64(16)?));
                    } else {
                        let message =
                            "clock calibrations of a GPU that was not traced are left out";
                        out.report(Diagnostic::info("other_gpu_clocks", message));
                    }
                }
            }
            "COLoadEvent" => {
                for record in data.records(0, header.usize(0)?, LOADER_EVENT_BYTES)? {
                    self.profile.loads.push(LoaderEvent::read(record, 4)?);
                }
            }
            "PsoCorrelation" => {
                for record in data.records(0, header.usize(0)?, PIPELINE_BYTES)? {
                    self.profile.pipelines.push(Pipeline::read(record, 8)?);
                }
            }
            "QueueInfo" => {
                for record in all(QUEUE_BYTES)? {
                    self.queues
                        .insert(record.u64(8)?, self.profile.queue_kinds.len());
                    self.profile.queue_kinds.push(record.u8(24)?);
                }
            }
            "QueueEvent" => {
                for record in all(QUEUE_EVENT_BYTES)? {
                    let queue = self.queues.get(&record.u64(8)?).copied();
                    let mut event = QueueEvent::read(record, QUEUE_EVENT_LAYOUT, queue)?;
                    if !self.is_traced(record)? {
                        // Another GPU's clock has another zero.
                        event.gpu_ticks = [0; 2];
                    }
                    self.profile.queue_events.push(event);
                }
            }
            _ => {}
        }
        Some(())
    }
}

/// Drivers count nanoseconds on Linux. On Windows they use the performance counter, whose rate
/// varies.
fn cpu_hz(info: &Value) -> Option<u64> {
    info.get("system").unwrap_or(info)["cpus"][0]["cpuTimeClockFreq"]
        .as_u64()
        .filter(|&hz| hz > 0)
}
