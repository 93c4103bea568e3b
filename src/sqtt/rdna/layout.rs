//! The ways in which RDNA token formats can differ. `generations` fills them in.

use super::ops::OpTable;
use super::tokens::TokenFormats;
use crate::isa::BitField;
use crate::sqtt::engine::WaveSlot;
use crate::sqtt::options::Timing;

/// One generation's token format. Fields that lie alike on all of them are named where they are
/// read.
pub struct StreamLayout {
    pub formats: &'static TokenFormats,
    /// Makes the table of ops from the header's bits.
    pub ops: fn(u64, Timing) -> Box<OpTable>,
    /// Whether padding is whole bytes, and not nibbles.
    pub pads_with_bytes: bool,
    pub timestamp: TimestampFields,
    pub clock_readings: ClockReadings,

    /// The SIMD that the header names as traced in detail.
    pub traced: SlotFields,
    pub wave_start: SlotFields,
    pub wave_start_queue: BitField,
    pub wave_end: SlotFields,
    pub shader_data: ShaderDataFields,

    pub instruction: InstructionFields,
    pub immediate_slot: BitField,
    /// Whether a barrier's token marks the arrival, so that the 0.1.7 style can add the wait.
    pub barrier_marks_arrival: bool,

    /// A bit for each of the notices in a `Misc` token.
    pub notices: BitField,
    pub misc_packets_lost: BitField,
    /// Whether the profiler's markers can come as writes to compute registers.
    pub markers_in_compute_writes: bool,
}

#[derive(Clone, Copy)]
pub struct InstructionFields {
    pub slot: BitField,
    pub op: BitField,
    /// Set for a wave of 64 lanes.
    pub wave64: BitField,
    /// The same in a VALU token.
    pub valu_wave64: BitField,
    /// Whether VALU tokens name their wave by how recently it issued.
    pub tracks_recency: bool,
}

#[derive(Clone, Copy)]
pub enum TimestampFields {
    /// A field says whether the value is a delta or a clock reading.
    Typed { kind: BitField, value: BitField },
    Flagged {
        is_realtime: BitField,
        packets_lost: BitField,
        value: BitField,
    },
}

/// How readings of the constant-rate clock are to be taken.
#[derive(Clone, Copy)]
pub enum ClockReadings {
    Plain,
    /// They start again from 0 after this many ticks.
    Wrapping {
        period: i64,
    },
    /// One that does not advance both clocks only refines the one before.
    Repeating,
}

/// The fields that name a wave slot anywhere in the shader engine.
#[derive(Clone, Copy)]
pub struct SlotFields {
    pub shader_array: BitField,
    pub simd: BitField,
    pub workgroup_processor: BitField,
    pub slot: BitField,
}

impl SlotFields {
    /// The shader array, SIMD and work-group processor follow one another from bit `first` on.
    pub const fn new(first: u32, processor_bits: u32, slot: u32) -> Self {
        Self {
            shader_array: BitField::bit(first),
            simd: BitField::new(first + 2, first + 1),
            workgroup_processor: BitField::new(first + 2 + processor_bits, first + 3),
            slot: BitField::new(slot + 4, slot),
        }
    }

    pub fn of(&self, word: u64) -> WaveSlot {
        const UNITS_PER_SHADER_ARRAY: u64 = 128;
        let first_unit = UNITS_PER_SHADER_ARRAY * self.shader_array.of(word);
        WaveSlot {
            cu: (first_unit + self.workgroup_processor.of(word)) as u8,
            simd: self.simd.of(word) as u8,
            slot: self.slot.of(word) as u8,
        }
    }
}

#[derive(Clone, Copy)]
pub struct ShaderDataFields {
    pub place: SlotFields,
    /// The position of the value's lowest bit.
    pub value_from: u32,
    /// Whether two bits after the value say that a handler wrote it.
    pub has_origin: bool,
    /// Set if the token counts active lanes instead.
    pub counts_lanes: BitField,
}
