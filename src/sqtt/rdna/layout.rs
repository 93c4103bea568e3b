//! Where the RDNA generations differ in the fields of their tokens.

use super::ops::{self, OpTable};
use super::tokens::{self, TokenFormats};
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
    shader_array: BitField,
    simd: BitField,
    workgroup_processor: BitField,
    slot: BitField,
}

impl SlotFields {
    /// The shader array, SIMD and work-group processor follow one another from bit `first` on.
    const fn new(first: u32, processor_bits: u32, slot: u32) -> Self {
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

pub const GFX10: StreamLayout = StreamLayout {
    formats: &tokens::GFX10,
    ops: ops::gfx10,
    pads_with_bytes: false,
    timestamp: TimestampFields::Typed {
        kind: BitField::new(15, 14),
        value: BitField::new(63, 16),
    },
    clock_readings: ClockReadings::Plain,
    traced: SlotFields {
        shader_array: BitField::bit(19),
        simd: BitField::new(14, 13),
        workgroup_processor: BitField::new(17, 15),
        slot: BitField::ABSENT,
    },
    wave_start: SlotFields::new(7, 3, 13),
    wave_start_queue: BitField::new(23, 21),
    wave_end: SlotFields::new(8, 3, 15),
    shader_data: ShaderDataFields {
        place: SlotFields::new(8, 3, 15),
        value_from: 20,
        has_origin: false,
        counts_lanes: BitField::ABSENT,
    },
    instruction: InstructionFields {
        slot: BitField::new(12, 8),
        op: BitField::new(19, 13),
        wave64: BitField::bit(7),
        valu_wave64: BitField::bit(6),
        tracks_recency: false,
    },
    immediate_slot: BitField::new(11, 7),
    barrier_marks_arrival: true,
    notices: BitField::new(23, 19),
    misc_packets_lost: BitField::bit(16),
    markers_in_compute_writes: true,
};

pub const GFX11: StreamLayout = StreamLayout {
    formats: &tokens::GFX11,
    ops: ops::gfx11,
    timestamp: TimestampFields::Flagged {
        is_realtime: BitField::bit(9),
        packets_lost: BitField::bit(8),
        value: BitField::new(47, 12),
    },
    // About eleven minutes.
    clock_readings: ClockReadings::Wrapping { period: 1 << 36 },
    shader_data: ShaderDataFields {
        counts_lanes: BitField::bit(14),
        ..GFX10.shader_data
    },
    misc_packets_lost: BitField::ABSENT,
    markers_in_compute_writes: false,
    ..GFX10
};

pub const GFX12: StreamLayout = StreamLayout {
    formats: &tokens::GFX12,
    ops: ops::gfx12,
    timestamp: TimestampFields::Flagged {
        is_realtime: BitField::bit(7),
        packets_lost: BitField::bit(8),
        value: BitField::new(63, 12),
    },
    clock_readings: ClockReadings::Repeating,
    traced: SlotFields {
        workgroup_processor: BitField::new(18, 15),
        ..GFX11.traced
    },
    wave_start: SlotFields::new(7, 4, 15),
    wave_start_queue: BitField::new(22, 20),
    wave_end: SlotFields::new(8, 4, 15),
    shader_data: ShaderDataFields {
        place: SlotFields::new(10, 4, 17),
        value_from: 22,
        has_origin: true,
        counts_lanes: BitField::ABSENT,
    },
    instruction: InstructionFields {
        slot: BitField::new(11, 7),
        op: BitField::new(19, 12),
        wave64: BitField::bit(6),
        ..GFX11.instruction
    },
    barrier_marks_arrival: false,
    ..GFX11
};

pub const GFX1250: StreamLayout = StreamLayout {
    formats: &tokens::GFX1250,
    ops: ops::gfx1250,
    pads_with_bytes: true,
    wave_end: SlotFields::new(10, 4, 17),
    instruction: InstructionFields {
        slot: BitField::new(11, 7),
        op: BitField::new(20, 12),
        wave64: BitField::ABSENT,
        valu_wave64: BitField::ABSENT,
        tracks_recency: true,
    },
    immediate_slot: BitField::new(14, 10),
    notices: BitField::new(16, 12),
    ..GFX12
};
