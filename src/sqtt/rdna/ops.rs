//! What the `op` of an RDNA instruction token stands for.

use std::ops::RangeInclusive;

use crate::isa::bits;
use crate::model::Category;
use crate::sqtt::options::Timing;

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

/// The vector ops that make their wave the most recent one on gfx1250.
pub const RECENCY_OPS: RangeInclusive<u64> = 10..=14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpEffect {
    /// An ordinary record.
    Issue,
    /// An ordinary record, and the next one is at an address yet to come.
    Jump,
    Barrier,
    Trap,
    Return,
    /// A memory instruction of the SIMD beside the traced one.
    OtherSimd,
    /// The first half of a scaled matrix instruction.
    ScaleLoad,
    /// A memory instruction is about to be retried.
    Replay,
    /// An export, or an instruction of the other SIMD whose length is unknown. It has no record.
    NoRecord,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TracedOp {
    pub effect: OpEffect,
    pub category: Category,
    /// How long it occupies its unit or bus.
    pub cycles: u32,
}

pub struct OpTable([TracedOp; 512]);

const UNKNOWN: TracedOp = TracedOp {
    effect: OpEffect::Unknown,
    category: Category::NONE,
    cycles: 0,
};

/// The cycles of a double-precision instruction, from the header's exponent.
fn double_precision_cycles(exponent: u64) -> u32 {
    1 << exponent.saturating_sub(1)
}

pub fn gfx10(header: u64, _: Timing) -> Box<OpTable> {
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
    let mut ops = since_gfx10();
    ops.list(FIRST_VALU, Category::VALU, &valu_cycles);
    ops.rising(FLAT, Category::FLAT, 1);
    ops.list(FIRST_GLOBAL, Category::VMEM, &[1, 1, 2, 3, 4, 5]);
    ops.list(SUBVECTOR_LOOP_BEGIN_AND_END, Category::SALU, &[1, 1]);
    ops
}

pub fn gfx11(header: u64, timing: Timing) -> Box<OpTable> {
    const OTHER_SIMD_VMEM: RangeInclusive<usize> = 90..=102;
    let double = double_precision_cycles(bits(header, 30, 28));
    let (plain, long) = match timing {
        Timing::V016 => (1, 16),
        Timing::V017 => (double, double),
    };
    let mut ops = since_gfx11();
    ops.list(FIRST_VALU, Category::VALU, &[plain, 4, 1, 2, 4, long, 1, 1]);
    ops.other_simd(OTHER_SIMD_VMEM, Category::VMEM, 1);
    ops.list(SUBVECTOR_LOOP_BEGIN_AND_END, Category::SALU, &[1, 1]);
    ops.list(BVH_STACK, Category::LDS, &[6]);
    ops
}

pub fn gfx12(header: u64, _: Timing) -> Box<OpTable> {
    const FIRST_WMMA: usize = 140;
    const DOUBLE_AND_DERATED: usize = 146;
    let double = double_precision_cycles(bits(header, 30, 28));
    let derated = double << bits(header, 35, 33);
    let mut ops = since_gfx12();
    ops.list(BVH_STACK, Category::BVH, &[6]);
    ops.list(LONG_BVH_STACK, Category::BVH, &[10]);
    ops.list(FIRST_WMMA, Category::VALU, &[8, 16, 32, 64]);
    ops.list(DOUBLE_AND_DERATED, Category::VALU, &[double, derated]);
    ops
}

pub fn gfx1250(header: u64, _: Timing) -> Box<OpTable> {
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
    let mut ops = since_gfx12();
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

fn since_gfx10() -> Box<OpTable> {
    let mut ops = Box::new(OpTable([UNKNOWN; 512]));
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

fn since_gfx11() -> Box<OpTable> {
    const FLAT: RangeInclusive<usize> = 28..=32;
    const FIRST_GLOBAL: usize = 33;
    let mut ops = since_gfx10();
    ops.rising(FLAT, Category::FLAT, 2);
    ops.list(FIRST_GLOBAL, Category::VMEM, &[1, 2, 1, 2, 3, 4, 5, 6]);
    ops.other_simd(OTHER_SIMD_LDS, Category::LDS, 1);
    ops.other_simd(OTHER_SIMD_FLAT, Category::FLAT, 2);
    ops.list(SALU_WRITING_EXEC, Category::SALU, &[1]);
    ops.rising(VALU_WRITING_EXEC, Category::VALU, 1);
    ops.other_simd(OTHER_SIMD_BVH_STACK, Category::LDS, 6);
    ops
}

fn since_gfx12() -> Box<OpTable> {
    const OTHER_SIMD_VMEM: RangeInclusive<usize> = 188..=221;
    let mut ops = since_gfx11();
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

impl OpTable {
    #[inline(always)]
    pub fn get(&self, op: u64) -> TracedOp {
        self.0[op as usize % self.0.len()]
    }

    /// Consecutive ops, with the cycles of each.
    fn list(&mut self, first: usize, category: Category, cycles: &[u32]) {
        for (op, &cycles) in self.0[first..].iter_mut().zip(cycles) {
            *op = TracedOp {
                effect: OpEffect::Issue,
                category,
                cycles,
            };
        }
    }

    /// Consecutive ops, each a cycle longer than the one before.
    fn rising(&mut self, ops: RangeInclusive<usize>, category: Category, shortest: u32) {
        for (op, cycles) in self.0[ops].iter_mut().zip(shortest..) {
            *op = TracedOp {
                effect: OpEffect::Issue,
                category,
                cycles,
            };
        }
    }

    fn other_simd(&mut self, ops: RangeInclusive<usize>, category: Category, shortest: u32) {
        self.rising(ops.clone(), category, shortest);
        self.0[ops]
            .iter_mut()
            .for_each(|op| op.effect = OpEffect::OtherSimd);
    }

    fn set_effect(&mut self, ops: &[usize], effect: OpEffect) {
        ops.iter().for_each(|&op| self.0[op].effect = effect);
    }
}
