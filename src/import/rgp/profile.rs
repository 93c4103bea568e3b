//! What a capture holds, whichever container it came in. The large parts stay in the file.

use std::collections::BTreeSet;

use super::file::{ByteRange, Fields};
use crate::isa::Generation;
use crate::model::{Agent, Diagnostic};

#[derive(Default)]
pub struct Profile {
    pub producer: String,
    pub agents: Vec<Agent>,
    /// The traced one of `agents`.
    pub agent_id: Option<i32>,
    pub gfx_target: Option<String>,
    /// The major version of the traced GPU.
    pub gfx_ip: Option<i32>,
    pub cpu_hz: Option<u64>,
    /// CPU ticks and GPU ticks.
    pub calibrations: Vec<(u64, u64)>,
    pub queue_kinds: Vec<u8>,
    pub queue_events: Vec<QueueEvent>,
    pub streams: Vec<SqttChunk>,
    pub code_objects: Vec<StoredObject>,
    pub loads: Vec<LoaderEvent>,
    pub pipelines: Vec<Pipeline>,
    pub api: Api,
    /// The name or type of each chunk that is not read.
    pub unread_chunks: Vec<String>,
}

/// The kind of API that the program used, which decides what the commands in markers mean.
#[derive(Clone, Copy, Default)]
pub enum Api {
    #[default]
    Graphics,
    /// HIP or OpenCL.
    Compute,
}

pub struct QueueEvent {
    pub kind: u32,
    /// Position in [`Profile::queue_kinds`].
    pub queue: Option<usize>,
    pub command_buffer: u32,
    pub frame: u64,
    pub position: u32,
    pub api_id: u64,
    pub cpu_ticks: u64,
    /// 0 where none was taken.
    pub gpu_ticks: [u64; 2],
}

/// The offsets in a queue event at which the containers differ. The other fields follow these.
#[derive(Clone, Copy)]
pub struct QueueEventLayout {
    pub kind: usize,
    pub position: usize,
    pub api_id: usize,
}

impl QueueEvent {
    pub fn read(record: Fields, layout: QueueEventLayout, queue: Option<usize>) -> Option<Self> {
        let QueueEventLayout {
            kind,
            position,
            api_id,
        } = layout;
        Some(Self {
            kind: record.u32(kind)?,
            queue,
            command_buffer: record.u32(kind + 4)?,
            frame: record.u64(kind + 8)?,
            position: record.u32(position)?,
            api_id: record.u64(api_id)?,
            cpu_ticks: record.u64(api_id + 8)?,
            gpu_ticks: [record.u64(api_id + 16)?, record.u64(api_id + 24)?],
        })
    }
}

/// The tokens of one shader engine.
pub struct SqttChunk {
    pub se: i32,
    /// The container's number for the token format.
    pub version: u32,
    /// The compute unit or workgroup processor that was traced in detail.
    pub unit: u32,
    pub span: ByteRange,
}

pub struct StoredObject {
    /// The classic container leaves it to the ELF file's note.
    pub hash: Option<u128>,
    pub span: ByteRange,
}

pub struct LoaderEvent {
    pub is_unload: bool,
    pub address: u64,
    pub hash: u128,
    pub cpu_ticks: u64,
}

impl LoaderEvent {
    pub fn read(record: Fields, kind_offset: usize) -> Option<Self> {
        const UNLOAD: u32 = 1;
        let (address, hash, cpu_ticks) = (record.u64(8)?, record.u128(16)?, record.u64(32)?);
        Some(Self {
            is_unload: record.u32(kind_offset)? == UNLOAD,
            address,
            hash,
            cpu_ticks,
        })
    }
}

pub struct Pipeline {
    /// The hash in bind markers.
    pub api_hash: u64,
    /// The hash of its code object.
    pub hash: u128,
    pub name: String,
}

impl Pipeline {
    pub fn read(record: Fields, at: usize) -> Option<Self> {
        Some(Self {
            api_hash: record.u64(at)?,
            hash: record.u128(at + 8)?,
            name: record.text(at + 24, 64)?,
        })
    }
}

/// Where each container keeps the properties of the GPU.
pub struct AsicLayout {
    pub shader_hz: usize,
    pub gpu_hz: usize,
    pub max_shader_hz: usize,
    /// The start of a run of fields that both have in the same order.
    pub device_id: usize,
    pub vram_bytes: usize,
    pub name: usize,
    pub cu_mask: usize,
}

/// Sixteen bits for each of two shader arrays in each of 32 engines.
const CU_MASK_BYTES: usize = 128;

impl AsicLayout {
    pub fn read(&self, asic: Fields, agent_id: i32) -> Option<Agent> {
        let wide = |at| {
            asic.u64(at)
                .and_then(|value| i64::try_from(value).ok())
                .filter(|&value| value > 0)
        };
        let count = |at| asic.i32(at).map(i64::from).filter(|&value| value > 0);
        let [se_count, cus_per_se, simds_per_cu, slots_per_simd] =
            [16, 20, 24, 28].map(|offset| count(self.device_id + offset));
        // The product counts the units of the whole die, including those that are fused off.
        let on_die = se_count
            .zip(cus_per_se)
            .map(|(engines, each)| engines * each);
        let mask = asic
            .part(self.cu_mask, CU_MASK_BYTES)
            .map_or(&[][..], |mask| mask.0);
        let active: i64 = mask.iter().map(|byte| i64::from(byte.count_ones())).sum();
        let cu_count = if active > 0 { Some(active) } else { on_die };
        Some(Agent {
            agent_id,
            r#type: "GPU".into(),
            name: asic.text(self.name, 256)?,
            cu_count,
            pci_device_id: asic.i32(self.device_id).filter(|&id| id > 0),
            se_count,
            simd_count: cu_count
                .zip(simds_per_cu)
                .and_then(|(units, each)| units.checked_mul(each)),
            slots_per_simd,
            lds_bytes: count(self.vram_bytes + 20),
            vram_bytes: wide(self.vram_bytes),
            max_clock_hz: wide(self.max_shader_hz),
            nominal_shader_hz: wide(self.shader_hz),
            gpu_hz: wide(self.gpu_hz),
            ..Agent::default()
        })
    }
}

impl Profile {
    /// `None` if every chunk was read.
    pub fn unread_chunks_diagnostic(&self) -> Option<Diagnostic> {
        const MAX_NAMES: usize = 12;
        let distinct = BTreeSet::from_iter(self.unread_chunks.iter().map(String::as_str));
        let names = Vec::from_iter(distinct.into_iter().take(MAX_NAMES)).join(", ");
        let message = format!("this release does not read these chunks: {names}");
        let count = self.unread_chunks.len();
        (count > 0).then(|| Diagnostic::info("unread_chunks", message).times(count))
    }
}

pub fn unknown_generation(what: impl std::fmt::Display) -> Diagnostic {
    let message = format!(
        "the GPU's generation ({what}) is not known to this release; a trace is decoded only if \
         its own header is of a known one"
    );
    Diagnostic::warning("unknown_generation", message)
}

pub fn damaged_chunk(chunk: impl std::fmt::Display, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::data_loss(
        "damaged_chunk",
        format!("{chunk} is left out, since {cause}"),
    )
}

pub const TOO_SHORT: &str = "its counts, sizes or offsets reach past its end";

/// Whether a major version is older than any generation that is decoded.
pub fn is_before_gfx9(gfx_ip: i32) -> bool {
    gfx_ip < Generation::Gfx9.gfx_ip()
}
