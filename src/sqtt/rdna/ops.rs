//! What the `op` of an RDNA instruction token stands for.

use std::ops::RangeInclusive;

use crate::model::Category;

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

impl OpTable {
    /// A table in which every op is unknown.
    pub fn new() -> Box<Self> {
        Box::new(Self([UNKNOWN; 512]))
    }

    #[inline(always)]
    pub fn get(&self, op: u64) -> TracedOp {
        self.0[op as usize % self.0.len()]
    }

    /// Consecutive ops, with the cycles of each.
    pub fn list(&mut self, first: usize, category: Category, cycles: &[u32]) {
        for (op, &cycles) in self.0[first..].iter_mut().zip(cycles) {
            *op = TracedOp {
                effect: OpEffect::Issue,
                category,
                cycles,
            };
        }
    }

    /// Consecutive ops, each a cycle longer than the one before.
    pub fn rising(&mut self, ops: RangeInclusive<usize>, category: Category, shortest: u32) {
        for (op, cycles) in self.0[ops].iter_mut().zip(shortest..) {
            *op = TracedOp {
                effect: OpEffect::Issue,
                category,
                cycles,
            };
        }
    }

    pub fn other_simd(&mut self, ops: RangeInclusive<usize>, category: Category, shortest: u32) {
        self.rising(ops.clone(), category, shortest);
        self.0[ops]
            .iter_mut()
            .for_each(|op| op.effect = OpEffect::OtherSimd);
    }

    pub fn set_effect(&mut self, ops: &[usize], effect: OpEffect) {
        ops.iter().for_each(|&op| self.0[op].effect = effect);
    }
}
