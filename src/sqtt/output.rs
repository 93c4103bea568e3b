//! What a decoder hands over. Cycles and lengths all lie within [`crate::model::MAX_CYCLE`] of 0.

use crate::model::{
    Clock, CounterSample, Diagnostic, Event, OccupancyEvent, OtherSimd, ShaderData, Wave,
};
use crate::spill::{Packed, SpillList};

/// A program counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pc {
    /// The code object's id, if a marker in the stream covers the address.
    pub object: Option<u64>,
    /// The virtual address in that object's ELF file. Without an object, the address on the GPU.
    pub address: u64,
}

/// Says that the wave's record number `index` is at `pc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// Can equal the number of records, when the wave's trace stops just after a jump.
    pub index: usize,
    /// `None` if the wave jumped, but the token that says where to never came.
    pub pc: Option<Pc>,
}

impl Packed for Anchor {
    type Fields = [i64; 5];

    fn pack(self) -> [i64; 5] {
        let object = self.pc.and_then(|pc| pc.object);
        [
            self.index as i64,
            self.pc.is_some().into(),
            self.pc.map_or(0, |pc| pc.address as i64),
            object.is_some().into(),
            object.unwrap_or(0) as i64,
        ]
    }

    fn unpack([index, has_pc, address, has_object, object]: [i64; 5]) -> Self {
        let pc = Pc {
            object: (has_object != 0).then_some(object as u64),
            address: address as u64,
        };
        Self {
            index: index as usize,
            pc: (has_pc != 0).then_some(pc),
        }
    }
}

/// A wave before stitching.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TracedWave {
    /// `kernel_id` is `None`, and `code_id` and `waits` are empty. It may have no instructions.
    /// A gfx9 instruction whose kind never came has `Category::NONE`.
    pub wave: Wave,
    /// The kernel's entry point, if the wave's start was traced.
    pub start: Option<Pc>,
    /// In rising order of `index`, each index once. `start`, if known, is the first. They are
    /// spilled if the wave is.
    pub anchors: SpillList<Anchor>,
    /// Whether the wave's end was traced.
    pub complete: bool,
    /// The hardware dropped tokens while the wave ran: records may be missing just before this
    /// index, and later.
    pub lost_from: Option<usize>,
}

/// A wave starts or ends, on any compute unit. A wave that began before the trace has only an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveEvent {
    /// Its `kernel_id` is `None`.
    pub event: OccupancyEvent,
    /// The kernel's entry point, if known.
    pub start: Option<Pc>,
}

/// A word that a graphics driver wrote to either user-data register. Those of one queue, in order,
/// are its markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UserData {
    pub cycle: i64,
    /// 0 to 7: four times the micro-engine, plus the pipe.
    pub queue: u8,
    pub value: u32,
}

/// Each list is in stream order. The lists are not in step: a wave can come long before or after
/// its events.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DecodedRecords {
    pub waves: Vec<TracedWave>,
    pub wave_events: Vec<WaveEvent>,
    /// As the hardware sampled them, without the zeros that AMD's decoder adds for plotting.
    pub counters: Vec<CounterSample>,
    /// `gpu_hz` is set once the stream has told it, which only some engines of a capture may do.
    pub clocks: Vec<Clock>,
    pub shader_data: Vec<ShaderData>,
    pub other_simd: Vec<OtherSimd>,
    /// Dispatches, loads and unloads of code objects, flushes, context saves and losses.
    pub events: Vec<Event>,
    /// Only for [`crate::sqtt::Producer::GraphicsDriver`].
    pub user_data: Vec<UserData>,
    /// Only from `finish`: one per kind, with its count. The caller adds the file's name.
    pub diagnostics: Vec<Diagnostic>,
}
