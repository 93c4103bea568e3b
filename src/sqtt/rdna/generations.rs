//! Each RDNA generation's trace format: the fields of its tokens, their prefixes, and the ops of
//! its instruction tokens. Each is given as its changes to the one before.

use std::ops::RangeInclusive;

use super::interpreter::Interpreter;
use super::layout::{
    ClockReadings, InstructionFields, ShaderDataFields, SlotFields, StreamLayout, TimestampFields,
};
use super::ops::{OpEffect, OpTable};
use super::scan::RdnaToken;
use super::tokens::{NO_DELTA, PrefixTable, TokenFormats, TokenType};
use crate::isa::{BitField, Generation, bits};
use crate::model::Category;
use crate::sqtt::engine::EngineState;
use crate::sqtt::options::Timing;

/// [`Interpreter::run`], compiled with the positions of one generation's fields as constants.
pub type InterpreterLoop = fn(&mut Interpreter, &[RdnaToken], &mut EngineState);

/// `None` for a generation whose streams are not RDNA's.
pub fn format_of(generation: Generation) -> Option<(&'static StreamLayout, InterpreterLoop)> {
    macro_rules! with_loop {
        ($layout:ident) => {
            Some((&$layout, |interpreter, tokens, engine| {
                interpreter.run($layout.instruction, tokens, engine)
            }))
        };
    }
    match generation {
        Generation::Gfx9 => None,
        Generation::Gfx10 => with_loop!(GFX10),
        Generation::Gfx11 => with_loop!(GFX11),
        Generation::Gfx12 => with_loop!(GFX12),
        Generation::Gfx1250 => with_loop!(GFX1250),
    }
}

const GFX10: StreamLayout = StreamLayout {
    formats: &GFX10_TOKENS,
    ops: gfx10_ops,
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

const GFX11: StreamLayout = StreamLayout {
    formats: &GFX11_TOKENS,
    ops: gfx11_ops,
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

const GFX12: StreamLayout = StreamLayout {
    formats: &GFX12_TOKENS,
    ops: gfx12_ops,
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

const GFX1250: StreamLayout = StreamLayout {
    formats: &GFX1250_TOKENS,
    ops: gfx1250_ops,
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

static GFX10_TOKENS: TokenFormats = TokenFormats::new(gfx10_tokens());
static GFX11_TOKENS: TokenFormats = TokenFormats::new(gfx11_tokens());
static GFX12_TOKENS: TokenFormats = TokenFormats::new(gfx12_tokens());
static GFX1250_TOKENS: TokenFormats = TokenFormats::new(gfx1250_tokens());

const fn gfx10_tokens() -> PrefixTable {
    use TokenType::*;
    let mut all = PrefixTable::new();
    // The prefix, highest bit first; the type; its length; and the position and width of its
    // delta.
    all.set("0000", Filler, 4, NO_DELTA);
    all.set("1000", Filler, 8, (4, 4)).add_to_delta("1000", 4);
    all.set("1110", Filler, 8, (4, 2)); // An ALU executed something.
    all.set("1111", Filler, 8, (4, 2)); // A memory unit did.
    all.set("00101", Filler, 20, (5, 3)); // Wave allocation.
    all.set("0110001", Unread, 64, (7, 2)); // Utilisation counters.
    all.set("11100001", Filler, 32, (8, 3)); // Event synchronisation.
    all.set("0010001", Header, 64, NO_DELTA);
    all.set("0000001", Timestamp, 64, NO_DELTA);
    all.set("1010001", Misc, 24, (7, 9));
    all.set("01100", WaveStart, 32, (5, 2));
    all.set("11100", WaveStart, 48, (5, 2));
    all.set("10101", WaveEnd, 20, (5, 3));
    all.set("010", Instruction, 20, (4, 3));
    all.set("011", Valu, 12, (3, 3));
    all.set("1101", ImmediateOne, 12, (4, 3));
    all.set("00100", ImmediateMask, 24, (5, 3));
    all.set("10100", LateReady, 24, (5, 3));
    all.set("0100001", NewPc, 64, (8, 3));
    all.set("1001", Register, 64, (4, 3));
    all.set("1110001", RegisterInit, 64, (7, 3));
    all.set("01100001", Event, 24, (8, 3));
    all.set("00110", Data, 52, (5, 3));
    all.set("10110", ShortData, 28, (5, 3));
    all
}

const fn gfx11_tokens() -> PrefixTable {
    use TokenType::*;
    let mut all = gfx10_tokens();
    all.set("0110001", Unread, 48, (7, 2));
    all.set("0000001", Timestamp, 48, NO_DELTA);
    all
}

const fn gfx12_tokens() -> PrefixTable {
    use TokenType::*;
    let mut all = gfx11_tokens();
    all.set("0000001", Timestamp, 64, NO_DELTA);
    all.set("11100", ExtendedWaveStart, 40, (5, 2));
    all.set("00101", Filler, 24, (5, 3));
    all.set("010", Instruction, 20, (3, 3));
    all.set("10100", Ready, 24, (5, 3));
    all.set("0100001", NewPc, 72, (8, 3));
    all.set("0110", Unknown, 4, NO_DELTA);
    all.set("0000110", Data, 56, (7, 3));
    all.set("1000110", ShortData, 32, (7, 3));
    all.set("1100110", Unread, 24, (7, 3)); // This and the next count active lanes.
    all.set("010110", Unread, 48, (6, 3));
    all
}

const fn gfx1250_tokens() -> PrefixTable {
    use TokenType::*;
    let mut all = gfx12_tokens();
    all.set("1110", Filler, 8, (4, 4)).add_to_delta("1110", 1);
    all.set("1111", Unknown, 8, NO_DELTA);
    all.set("10100110", Filler, 16, (8, 8));
    all.set("00100110", Filler, 24, (8, 2)); // LDS configuration.
    all.set("0010", Instruction, 24, (4, 2));
    all.set("011", RecentValu, 8, (4, 2)).add_to_delta("011", 1);
    all.set("11xxx011", RecentValu, 8, (4, 1))
        .add_to_delta("11xxx011", 1);
    all.set("1101", ImmediateOne, 16, (7, 3));
    all.set("1000001", WaveEnd, 24, (7, 3));
    all.set("1010001", Misc, 24, (7, 3));
    // Nothing is known of what gfx1250 means by these, which gfx12 uses for instructions and
    // wave ends.
    all.set("1010", Unknown, 8, NO_DELTA);
    all.set("10101", Unknown, 8, NO_DELTA);
    all.round_to_bytes();
    all
}

// The ops of instruction tokens.
const SALU: usize = 0;
const SMEM_READ_AND_WRITE: usize = 1;
const BRANCH_TAKEN: usize = 3;
const BRANCH_NOT_TAKEN: usize = 4;
const JUMP: usize = 5;
const TRAP: usize = 6;
const SALU_NOT_EXECUTED: usize = 7;
const FATAL_HALT: usize = 8;
const MESSAGE: usize = 9;
const FIRST_VALU: usize = 10;
const TRANSCENDENTAL: usize = 11;
const INTERPOLATION: usize = 18;
const BARRIER: usize = 19;
const FIRST_LDS: usize = 41;
const FIRST_BUFFER: usize = 47;
const REPLAY: usize = 79;
const FIRST_RAY_TRACING: usize = 103;
const LDS_DIRECT_AND_PARAMETER: usize = 110;
const SUBVECTOR_LOOP_BEGIN_AND_END: usize = 112;
const SALU_WRITING_EXEC: usize = 114;
const RETURN_FROM_TRAP: usize = 117;
const BVH_STACK: usize = 118;
const LONG_BVH_STACK: usize = 121;
const BARRIER_SIGNAL: usize = 122;
const VGPR_ALLOCATION_AND_LOCKS: usize = 135;
const BARRIER_JOIN: usize = 138;
const SCALAR_PREFETCHES: usize = 150;
const SALU_FLOAT: usize = 152;
const SCALAR_TRANSCENDENTAL: usize = 153;
const FIRST_LONG_SALU: usize = 155;

// Runs of ops, each a cycle longer than the one before.
const IMAGE_SAMPLES: RangeInclusive<usize> = 55..=66;
const IMAGE_LOADS: RangeInclusive<usize> = 68..=71;
const IMAGE_STORES: RangeInclusive<usize> = 72..=78;
const OTHER_SIMD_LDS: RangeInclusive<usize> = 80..=84;
const OTHER_SIMD_FLAT: RangeInclusive<usize> = 85..=89;
const VALU_WRITING_EXEC: RangeInclusive<usize> = 115..=116;
const OTHER_SIMD_BVH_STACK: RangeInclusive<usize> = 119..=119;
const OTHER_SIMD_LONG_BVH_STACK: RangeInclusive<usize> = 120..=120;
const BLOCK_STORES: RangeInclusive<usize> = 222..=255;

const EXPORTS: [usize; 2] = [20, 21];

/// The cycles of a double-precision instruction, from the header's exponent.
fn double_precision_cycles(exponent: u64) -> u32 {
    1 << exponent.saturating_sub(1)
}

fn gfx10_ops(header: u64, _: Timing) -> Box<OpTable> {
    const FLAT: RangeInclusive<usize> = 30..=34;
    const FIRST_GLOBAL: usize = 35;
    let double = double_precision_cycles(bits(header, 31, 28));
    let valu_cycles = [
        1,
        4,
        double,
        2 * double,
        4 * double,
        16 * double,
        double,
        double,
    ];
    let mut ops = ops_since_gfx10();
    ops.list(FIRST_VALU, Category::VALU, &valu_cycles);
    ops.rising(FLAT, Category::FLAT, 1);
    ops.list(FIRST_GLOBAL, Category::VMEM, &[1, 1, 2, 3, 4, 5]);
    ops.list(SUBVECTOR_LOOP_BEGIN_AND_END, Category::SALU, &[1, 1]);
    ops
}

fn gfx11_ops(header: u64, timing: Timing) -> Box<OpTable> {
    const OTHER_SIMD_VMEM: RangeInclusive<usize> = 90..=102;
    let double = double_precision_cycles(bits(header, 30, 28));
    let (plain, long) = match timing {
        Timing::V016 => (1, 16),
        Timing::V017 => (double, double),
    };
    let mut ops = ops_since_gfx11();
    ops.list(FIRST_VALU, Category::VALU, &[plain, 4, 1, 2, 4, long, 1, 1]);
    ops.other_simd(OTHER_SIMD_VMEM, Category::VMEM, 1);
    ops.list(SUBVECTOR_LOOP_BEGIN_AND_END, Category::SALU, &[1, 1]);
    ops.list(BVH_STACK, Category::LDS, &[6]);
    ops
}

fn gfx12_ops(header: u64, _: Timing) -> Box<OpTable> {
    const FIRST_WMMA: usize = 140;
    const DOUBLE_AND_DERATED: usize = 146;
    let double = double_precision_cycles(bits(header, 30, 28));
    let derated = double << bits(header, 35, 33);
    let mut ops = ops_since_gfx12();
    ops.list(BVH_STACK, Category::BVH, &[6]);
    ops.list(LONG_BVH_STACK, Category::BVH, &[10]);
    ops.list(FIRST_WMMA, Category::VALU, &[8, 16, 32, 64]);
    ops.list(DOUBLE_AND_DERATED, Category::VALU, &[double, derated]);
    ops
}

fn gfx1250_ops(header: u64, _: Timing) -> Box<OpTable> {
    const FIRST_LONG_VALU: usize = 16;
    const SHORT_FLAT: RangeInclusive<usize> = 26..=27;
    const FIRST_MULTICAST_OR_ASYNC: usize = 157;
    const VALU_NOT_EXECUTED: usize = 169;
    const PREFETCH_AND_TENSOR_MOVE: usize = 170;
    const ASYNC_LDS_BARRIER: usize = 173;
    const CLUSTER_BARRIER_SIGNAL: usize = 174;
    const FIRST_WMMA_OR_RESERVED: usize = 175;
    const WMMA_SCALE_LOAD: usize = 183;
    const SHORT_WMMA: usize = 184;
    const DOUBLE_MULTIPLY_ACCUMULATE: usize = 187;
    const OTHER_SIMD_OF_UNKNOWN_LENGTH: [usize; 2] = [107, 172];
    let has_fast_transcendentals = bits(header, 60, 60) == 1;
    let transcendental = if has_fast_transcendentals { 2 } else { 4 };
    let mut ops = ops_since_gfx12();
    ops.list(TRANSCENDENTAL, Category::VALU, &[transcendental]);
    ops.list(FIRST_LONG_VALU, Category::VALU, &[32, 8]);
    ops.rising(SHORT_FLAT, Category::FLAT, 1);
    ops.list(
        FIRST_MULTICAST_OR_ASYNC,
        Category::VMEM,
        &[1, 1, 1, 2, 2, 3, 5],
    );
    ops.list(VALU_NOT_EXECUTED, Category::VALU, &[1]);
    ops.list(PREFETCH_AND_TENSOR_MOVE, Category::VMEM, &[1, 1]);
    ops.list(ASYNC_LDS_BARRIER, Category::LDS, &[1]);
    ops.list(CLUSTER_BARRIER_SIGNAL, Category::MESSAGE, &[1]);
    ops.list(
        FIRST_WMMA_OR_RESERVED,
        Category::VALU,
        &[16, 32, 16, 8, 16, 1, 4, 2],
    );
    ops.list(SHORT_WMMA, Category::VALU, &[4]);
    ops.list(DOUBLE_MULTIPLY_ACCUMULATE, Category::VALU, &[32]);
    ops.set_effect(&[REPLAY], OpEffect::Replay);
    ops.set_effect(&[WMMA_SCALE_LOAD], OpEffect::ScaleLoad);
    ops.set_effect(&OTHER_SIMD_OF_UNKNOWN_LENGTH, OpEffect::NoRecord);
    ops
}

fn ops_since_gfx10() -> Box<OpTable> {
    let mut ops = OpTable::new();
    ops.list(SALU, Category::SALU, &[1]);
    ops.list(SMEM_READ_AND_WRITE, Category::SMEM, &[1, 1]);
    ops.list(BRANCH_TAKEN, Category::JUMP, &[1]);
    ops.list(BRANCH_NOT_TAKEN, Category::NEXT, &[1]);
    ops.list(JUMP, Category::SALU, &[1]);
    ops.list(TRAP, Category::CONTEXT, &[1]);
    ops.list(SALU_NOT_EXECUTED, Category::SALU, &[1]);
    ops.list(FATAL_HALT, Category::CONTEXT, &[1]);
    ops.list(MESSAGE, Category::MESSAGE, &[1]);
    ops.list(INTERPOLATION, Category::VALU, &[1]);
    ops.list(FIRST_LDS, Category::LDS, &[1, 1, 2, 3, 4, 5]);
    ops.list(FIRST_BUFFER, Category::VMEM, &[1, 2, 1, 2, 3, 4, 5, 6]);
    ops.rising(IMAGE_SAMPLES, Category::VMEM, 1);
    ops.rising(IMAGE_LOADS, Category::VMEM, 1);
    ops.rising(IMAGE_STORES, Category::VMEM, 2);
    ops.list(FIRST_RAY_TRACING, Category::BVH, &[8, 9, 11, 12]);
    ops.list(LDS_DIRECT_AND_PARAMETER, Category::LDS, &[1, 1]);
    ops.set_effect(&[JUMP], OpEffect::Jump);
    ops.set_effect(&[TRAP], OpEffect::Trap);
    ops.set_effect(&[BARRIER], OpEffect::Barrier);
    ops.set_effect(&EXPORTS, OpEffect::NoRecord);
    ops.set_effect(&[RETURN_FROM_TRAP], OpEffect::Return);
    ops
}

fn ops_since_gfx11() -> Box<OpTable> {
    const FLAT: RangeInclusive<usize> = 28..=32;
    const FIRST_GLOBAL: usize = 33;
    let mut ops = ops_since_gfx10();
    ops.rising(FLAT, Category::FLAT, 2);
    ops.list(FIRST_GLOBAL, Category::VMEM, &[1, 2, 1, 2, 3, 4, 5, 6]);
    ops.other_simd(OTHER_SIMD_LDS, Category::LDS, 1);
    ops.other_simd(OTHER_SIMD_FLAT, Category::FLAT, 2);
    ops.list(SALU_WRITING_EXEC, Category::SALU, &[1]);
    ops.rising(VALU_WRITING_EXEC, Category::VALU, 1);
    ops.other_simd(OTHER_SIMD_BVH_STACK, Category::LDS, 6);
    ops
}

fn ops_since_gfx12() -> Box<OpTable> {
    const OTHER_SIMD_VMEM: RangeInclusive<usize> = 188..=221;
    let mut ops = ops_since_gfx11();
    ops.list(FIRST_VALU, Category::VALU, &[1, 4, 1, 2, 4, 16]);
    ops.other_simd(OTHER_SIMD_LONG_BVH_STACK, Category::LDS, 10);
    ops.list(BARRIER_SIGNAL, Category::MESSAGE, &[1]);
    ops.list(VGPR_ALLOCATION_AND_LOCKS, Category::SALU, &[1, 1, 1]);
    ops.list(BARRIER_JOIN, Category::MESSAGE, &[1]);
    ops.list(SCALAR_PREFETCHES, Category::SMEM, &[1, 1]);
    ops.list(SALU_FLOAT, Category::SALU, &[3]);
    ops.list(SCALAR_TRANSCENDENTAL, Category::VALU, &[1]);
    ops.list(FIRST_LONG_SALU, Category::SALU, &[2, 5]);
    ops.other_simd(OTHER_SIMD_VMEM, Category::VMEM, 1);
    ops.rising(BLOCK_STORES, Category::VMEM, 1);
    ops
}
