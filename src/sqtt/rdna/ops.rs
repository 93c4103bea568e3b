//! What the `op` of an RDNA instruction token stands for.

use std::ops::RangeInclusive;

use crate::model::Category;
use crate::sqtt::Generation::{Gfx10, Gfx11, Gfx12, Gfx1250};
use crate::sqtt::{Header, Timing, bits};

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
    /// Known, but no instruction of the wave's that gets a record.
    Nothing,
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
    #[inline(always)]
    pub fn get(&self, op: u64) -> TracedOp {
        self.0[op as usize % self.0.len()]
    }

    pub fn new(header: Header, timing: Timing) -> Box<Self> {
        let generation = header.generation;
        let rate = bits(header.word, if generation == Gfx10 { 31 } else { 30 }, 28);
        let double = 1 << rate.saturating_sub(1);
        let mut ops = Box::new(Self([UNKNOWN; 512]));
        ops.set_common();
        if generation == Gfx10 {
            ops.list(
                10,
                Category::VALU,
                &[
                    1,
                    4,
                    double,
                    2 * double,
                    4 * double,
                    16 * double,
                    double,
                    double,
                ],
            );
            ops.rising(30..=34, Category::FLAT, 1);
            ops.list(35, Category::VMEM, &[1, 1, 2, 3, 4, 5]);
            ops.list(112, Category::SALU, &[1, 1]);
            return ops;
        }
        ops.rising(28..=32, Category::FLAT, 2);
        ops.list(33, Category::VMEM, &[1, 2, 1, 2, 3, 4, 5, 6]);
        ops.other_simd(80..=84, Category::LDS, 1);
        ops.other_simd(85..=89, Category::FLAT, 2);
        ops.list(114, Category::SALU, &[1]);
        ops.rising(115..=116, Category::VALU, 1);
        ops.other_simd(119..=119, Category::LDS, 6);
        if generation == Gfx11 {
            let (plain, long) = if timing == Timing::V016 {
                (1, 16)
            } else {
                (double, double)
            };
            ops.list(10, Category::VALU, &[plain, 4, 1, 2, 4, long, 1, 1]);
            ops.other_simd(90..=102, Category::VMEM, 1);
            ops.list(112, Category::SALU, &[1, 1]);
            ops.list(118, Category::LDS, &[6]);
            return ops;
        }
        ops.set_gfx12_family();
        if generation == Gfx12 {
            ops.list(118, Category::BVH, &[6]);
            ops.list(121, Category::BVH, &[10]);
            ops.list(140, Category::VALU, &[8, 16, 32, 64]);
            ops.list(
                146,
                Category::VALU,
                &[double, double << bits(header.word, 35, 33)],
            );
        }
        if generation == Gfx1250 {
            ops.set_gfx1250(bits(header.word, 60, 60) == 1);
        }
        ops
    }

    fn set_common(&mut self) {
        use Category as C;
        let first = [
            C::SALU,
            C::SMEM,
            C::SMEM,
            C::JUMP,
            C::NEXT,
            C::SALU,
            C::CONTEXT,
            C::SALU,
            C::CONTEXT,
            C::MESSAGE,
        ];
        first
            .into_iter()
            .enumerate()
            .for_each(|(op, category)| self.list(op, category, &[1]));
        self.list(18, C::VALU, &[1]);
        self.list(41, C::LDS, &[1, 1, 2, 3, 4, 5]);
        self.list(47, C::VMEM, &[1, 2, 1, 2, 3, 4, 5, 6]); // Buffer loads and stores.
        self.rising(55..=66, C::VMEM, 1); // Image samples, loads and stores.
        self.rising(68..=71, C::VMEM, 1);
        self.rising(72..=78, C::VMEM, 2);
        self.list(103, C::BVH, &[8, 9, 11, 12]);
        self.list(110, C::LDS, &[1, 1]);
        self.set_effect(&[5], OpEffect::Jump);
        self.set_effect(&[6], OpEffect::Trap);
        self.set_effect(&[19], OpEffect::Barrier);
        self.set_effect(&[20, 21], OpEffect::Nothing); // Exports.
        self.set_effect(&[117], OpEffect::Return);
    }

    fn set_gfx12_family(&mut self) {
        self.list(10, Category::VALU, &[1, 4, 1, 2, 4, 16]);
        self.other_simd(120..=120, Category::LDS, 10);
        self.list(122, Category::MESSAGE, &[1]); // Barrier signal.
        self.list(135, Category::SALU, &[1, 1, 1]);
        self.list(138, Category::MESSAGE, &[1]); // Barrier join.
        self.list(150, Category::SMEM, &[1, 1]);
        self.list(152, Category::SALU, &[3]);
        self.list(153, Category::VALU, &[1]);
        self.list(155, Category::SALU, &[2, 5]);
        self.other_simd(188..=221, Category::VMEM, 1);
        self.rising(222..=255, Category::VMEM, 1);
    }

    fn set_gfx1250(&mut self, fast_transcendentals: bool) {
        self.list(
            11,
            Category::VALU,
            &[if fast_transcendentals { 2 } else { 4 }],
        );
        self.list(16, Category::VALU, &[32, 8]);
        self.rising(26..=27, Category::FLAT, 1);
        self.list(157, Category::VMEM, &[1, 1, 1, 2, 2, 3, 5]); // Multicast and asynchronous accesses.
        self.list(169, Category::VALU, &[1]);
        self.list(170, Category::VMEM, &[1, 1]);
        self.list(173, Category::LDS, &[1]);
        self.list(174, Category::MESSAGE, &[1]);
        self.list(175, Category::VALU, &[16, 32, 16, 8, 16, 1, 4, 2]);
        self.list(184, Category::VALU, &[4]);
        self.list(187, Category::VALU, &[32]);
        self.set_effect(&[79], OpEffect::Replay);
        self.set_effect(&[183], OpEffect::ScaleLoad);
        self.set_effect(&[107, 172], OpEffect::Nothing); // The other SIMD's, of unknown length.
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
