//! Length and meaning of an instruction from its bytes. Only the family, a few opcodes and the fields that announce
//! an extra word are read, so no disassembler is needed.

use super::op::{CounterEffect, Isa, Op, OpKind, WaitCounter};
use crate::model::Class;

/// One static instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub address: u64,
    pub length: u8,
    pub op: Op,
    pub class: Class,
}

/// Decodes `bytes`, which lie at `address`, from end to end. A word of no known family is one unknown instruction.
pub fn instructions(
    isa: Isa,
    mut address: u64,
    mut bytes: &[u8],
) -> impl Iterator<Item = Instruction> {
    std::iter::from_fn(move || {
        let (whole_words, _) = bytes.as_chunks::<4>();
        let words = std::array::from_fn(|index| {
            whole_words
                .get(index)
                .map_or(0, |word| u32::from_le_bytes(*word))
        });
        let (count, op, class) = Words { isa, words }.decode();
        let instruction = Instruction {
            address,
            length: 4 * count,
            op,
            class,
        };
        bytes = bytes.get(usize::from(instruction.length)..)?;
        address = address.checked_add(instruction.length.into())?;
        Some(instruction)
    })
}

/// Length in words, and meaning.
type Decoded = (u8, Op, Class);

const LITERAL: u32 = 255;
/// gfx1250: two words of literal follow.
const WIDE_LITERAL: u32 = 254;

/// What a vector memory opcode does.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Load,
    Store,
    Atomic,
    Sample,
    /// Invalidates or writes back a cache, and is counted on this.
    Cache(Option<WaitCounter>),
    /// gfx1250: prefetches and asynchronous copies, whose counters are not followed.
    Uncounted(Class),
}

/// The first three words of an instruction.
#[derive(Clone, Copy)]
struct Words {
    isa: Isa,
    words: [u32; 3],
}

impl Words {
    /// Bits `high` down to `low` of the instruction, counted across its words.
    fn bits(self, high: u32, low: u32) -> u32 {
        self.words[low as usize / 32] >> (low % 32) & u32::MAX >> (31 - (high - low))
    }

    /// Words of literal that these source operands call for.
    fn literal(self, sources: &[u32]) -> u8 {
        let words = |&source| match source {
            WIDE_LITERAL if self.isa == Isa::Gfx1250 => 2,
            LITERAL => 1,
            _ => 0,
        };
        sources.iter().map(words).max().unwrap_or(0)
    }

    fn decode(self) -> Decoded {
        match self.bits(31, 23) {
            0x17F => self.program_control(),
            0x17E if self.isa == Isa::Gfx9 && self.bits(22, 16) == 16 => {
                plain(self.sop2_words(), OpKind::Immediate)
            }
            0x17E if self.isa == Isa::Gfx9 && self.bits(22, 16) == 17 => {
                plain(1 + self.literal(&[self.bits(7, 0)]), OpKind::Salu)
            }
            0x17E => plain(self.sop2_words(), OpKind::Salu),
            0x17D => self.sop1(),
            0x160..0x17D => self.sopk(),
            0x100..0x160 => match (self.isa, self.bits(29, 23)) {
                (Isa::Gfx9, 41) => plain(self.sop2_words(), OpKind::Unknown),
                (Isa::Gfx9, 43) => plain(self.sop2_words(), OpKind::Jump),
                (Isa::Gfx11 | Isa::Gfx12 | Isa::Gfx1250, 69 | 70) => plain(2, OpKind::Salu),
                _ => plain(self.sop2_words(), OpKind::Salu),
            },
            0..0x100 => plain(self.short_vector_words(), OpKind::Valu),
            _ => self.long_family(),
        }
    }

    fn sop2_words(self) -> u8 {
        1 + self.literal(&[self.bits(7, 0), self.bits(15, 8)])
    }

    fn branch(self, kind: OpKind) -> Decoded {
        (
            1,
            Op {
                offset: Some(self.bits(15, 0) as i16),
                ..kind.into()
            },
            Class::Branch,
        )
    }

    fn message(self, words: u8) -> Decoded {
        (
            words,
            Op::with_effect(
                self.isa,
                OpKind::Immediate,
                CounterEffect::Ordered(WaitCounter::Scalar),
            ),
            Class::Other,
        )
    }

    /// SOPP.
    fn program_control(self) -> Decoded {
        use Isa::*;
        let operand = self.bits(15, 0);
        let immediate = |class| (1, OpKind::Immediate.into(), class);
        let wait_for = |counter| wait(CounterEffect::wait([(counter, operand)]));
        match (self.isa, self.bits(22, 16)) {
            (_, 0) => immediate(Class::Nop),
            (Gfx9 | Gfx10, 2) | (Gfx11 | Gfx12 | Gfx1250, 32) => self.branch(OpKind::Goto),
            (Gfx9 | Gfx10, 4..=9 | 23..=26) | (Gfx11 | Gfx12 | Gfx1250, 33..=42) => {
                self.branch(OpKind::Branch)
            }
            (Gfx9 | Gfx10, 1 | 27 | 30) | (Gfx11 | Gfx12 | Gfx1250, 48..=50) => {
                plain(1, OpKind::End)
            }
            (Gfx9, 10) => plain(1, OpKind::Barrier),
            (Gfx10, 10) | (Gfx11, 61) | (Gfx12 | Gfx1250, 21) => immediate(Class::Barrier),
            (Gfx12 | Gfx1250, 20) => plain(1, OpKind::BarrierWait),
            (Gfx9 | Gfx10, 12) | (Gfx11, 9) => wait(self.waitcnt()),
            (Gfx10, 34) | (Gfx11 | Gfx12 | Gfx1250, 9 | 10) => wait(CounterEffect::WAIT_IDLE),
            (Gfx9 | Gfx10, 16 | 17) | (Gfx11 | Gfx12 | Gfx1250, 54 | 55) => self.message(1),
            (Gfx11, 7) | (Gfx12 | Gfx1250, 7 | 8) | (Gfx1250, 6) => plain(1, OpKind::Silent),
            (Gfx9, 28 | 29) | (Gfx10, 31 | 36 | 37) | (Gfx11 | Gfx12 | Gfx1250, 17 | 18 | 31) => {
                plain(1, OpKind::Salu)
            }
            (Gfx1250, 62) => (1, OpKind::Salu.into(), Class::Other),
            (Gfx12 | Gfx1250, 64) => wait_for(WaitCounter::Load),
            (Gfx12 | Gfx1250, 65) => wait_for(WaitCounter::Store),
            (Gfx12 | Gfx1250, 66) => wait_for(WaitCounter::Sample),
            (Gfx12 | Gfx1250, 67) => wait_for(WaitCounter::Bvh),
            (Gfx12 | Gfx1250, 68) => wait_for(WaitCounter::Export),
            (Gfx12 | Gfx1250, 70) => wait_for(WaitCounter::Lds),
            (Gfx12 | Gfx1250, 71) => wait_for(WaitCounter::Scalar),
            (Gfx12 | Gfx1250, 72) => wait(CounterEffect::wait_with_lds(WaitCounter::Load, operand)),
            (Gfx12 | Gfx1250, 73) => {
                wait(CounterEffect::wait_with_lds(WaitCounter::Store, operand))
            }
            _ => immediate(Class::Other),
        }
    }

    /// The three fields of `s_waitcnt`. One that is all ones sets no limit.
    fn waitcnt(self) -> CounterEffect {
        let split_load = self.bits(15, 14) << 4 | self.bits(3, 0);
        let (load, export, lds, lds_ones) = match self.isa {
            Isa::Gfx9 => (split_load, self.bits(6, 4), self.bits(11, 8), 15),
            Isa::Gfx10 => (split_load, self.bits(6, 4), self.bits(13, 8), 63),
            _ => (self.bits(15, 10), self.bits(2, 0), self.bits(9, 4), 63),
        };
        let fields = [
            (WaitCounter::Load, load, 63),
            (WaitCounter::Export, export, 7),
            (WaitCounter::Lds, lds, lds_ones),
        ];
        CounterEffect::wait(
            fields
                .into_iter()
                .filter(|field| field.1 != field.2)
                .map(|field| (field.0, field.1)),
        )
    }

    fn sop1(self) -> Decoded {
        use Isa::*;
        let words = 1 + self.literal(&[self.bits(7, 0)]);
        match (self.isa, self.bits(15, 8)) {
            // `s_getpc_b64` has no source.
            (Gfx9, 28) | (Gfx10, 31) | (Gfx11 | Gfx12 | Gfx1250, 71) | (Gfx1250, 6) => {
                plain(1, OpKind::Salu)
            }
            (Gfx9, 29..=31)
            | (Gfx10, 32..=34)
            | (Gfx11 | Gfx12 | Gfx1250, 72..=74)
            | (Gfx1250, 75) => plain(words, OpKind::Jump),
            (Gfx9, 46) => plain(words, OpKind::Unknown),
            (Gfx11 | Gfx12 | Gfx1250, 76 | 77) => self.message(1),
            (Gfx12 | Gfx1250, 78 | 79 | 81 | 82) => {
                (words, OpKind::Immediate.into(), Class::Barrier)
            }
            (Gfx12 | Gfx1250, 87 | 88) => plain(words, OpKind::Immediate),
            _ => plain(words, OpKind::Salu),
        }
    }

    fn sopk(self) -> Decoded {
        use Isa::*;
        let wait_for = |counter| wait(CounterEffect::wait([(counter, self.bits(15, 0))]));
        match (self.isa, self.bits(27, 23)) {
            (Gfx9, 16) => plain(1, OpKind::Unknown),
            (Gfx9, 20) | (Gfx10, 21) | (Gfx11 | Gfx12 | Gfx1250, 19) => plain(2, OpKind::Salu),
            (Gfx9, 21) | (Gfx10, 22) | (Gfx11 | Gfx12 | Gfx1250, 20) => self.branch(OpKind::Call),
            (Gfx10 | Gfx11 | Gfx12 | Gfx1250, 1) => plain(1, OpKind::Immediate),
            (Gfx10, 23) | (Gfx11, 24) => wait_for(WaitCounter::Store),
            (Gfx10, 24) | (Gfx11, 25) => wait_for(WaitCounter::Load),
            (Gfx10, 25) | (Gfx11, 26) => wait_for(WaitCounter::Export),
            (Gfx10, 26) | (Gfx11, 27) => wait_for(WaitCounter::Lds),
            _ => plain(1, OpKind::Salu),
        }
    }

    /// Whether a first source operand stands for a word of SDWA or DPP controls.
    fn has_controls(self, source: u32) -> bool {
        match source {
            250 => true,
            249 => self.isa <= Isa::Gfx10,
            233 | 234 => self.isa >= Isa::Gfx10,
            _ => false,
        }
    }

    /// VOP1, VOP2 and VOPC.
    fn short_vector_words(self) -> u8 {
        use Isa::*;
        let source = self.bits(8, 0);
        match (self.isa, self.bits(30, 25)) {
            // Multiply-adds that carry a constant.
            (Gfx1250, 35 | 36) => 3,
            (Gfx9, 23 | 24 | 36 | 37)
            | (Gfx10, 32 | 33)
            | (Gfx10 | Gfx11 | Gfx12 | Gfx1250, 44 | 45 | 55 | 56) => 2,
            _ => 1 + self.literal(&[source]) + u8::from(self.has_controls(source)),
        }
    }

    /// VOP3 and VOP3P, from gfx10.
    fn long_vector_words(self) -> u8 {
        let sources = [self.bits(40, 32), self.bits(49, 41), self.bits(58, 50)];
        2 + u8::from(
            sources.contains(&LITERAL) || (self.isa >= Isa::Gfx11 && self.has_controls(sources[0])),
        )
    }

    fn long_family(self) -> Decoded {
        use Isa::*;
        let lds = |words, kind, counter| {
            (
                words,
                Op::with_effect(self.isa, kind, CounterEffect::Ordered(counter)),
                Class::Lds,
            )
        };
        match (self.isa, self.bits(31, 26)) {
            (Gfx9, 0x30) | (Gfx10 | Gfx11 | Gfx12 | Gfx1250, 0x3D) => self.scalar_memory(),
            (Gfx9, 0x31) | (Gfx10 | Gfx11 | Gfx12, 0x3E) => plain(2, OpKind::Silent),
            (Gfx9, 0x35) | (Gfx10, 0x32) => plain(1, OpKind::Valu),
            (Gfx9, 0x34) => match (self.bits(31, 16), self.bits(95, 80)) {
                (0xD3AC, 0xD3AD | 0xD3AE) => plain(4, OpKind::ScaledMfma),
                (0xD3AC..=0xD3AE | 0xD3B5..=0xD3D7 | 0xD3DA..=0xD3FF, _) => {
                    (2, OpKind::Valu.into(), Class::Matrix)
                }
                _ => plain(2, OpKind::Valu),
            },
            (Gfx10, 0x33) | (_, 0x35) => plain(self.long_vector_words(), OpKind::Valu),
            (Gfx11 | Gfx12 | Gfx1250, 0x32) => {
                let has_constant = [self.bits(25, 22), self.bits(21, 17)]
                    .iter()
                    .any(|opcode| matches!(opcode, 1 | 2));
                let has_literal = [self.bits(8, 0), self.bits(40, 32)].contains(&LITERAL);
                plain(2 + u8::from(has_constant || has_literal), OpKind::Valu)
            }
            (Gfx11 | Gfx12 | Gfx1250, 0x33) => {
                match (self.isa, self.bits(25, 24), self.bits(23, 16)) {
                    (Gfx1250, 0, 0x35 | 0x3A) if self.bits(95, 88) == 0xCC => {
                        (4, OpKind::Valu.into(), Class::Matrix)
                    }
                    (Gfx1250, 0, 0x33 | 0x5B..=0x88) | (_, 0, 0x40..=0x5A) => {
                        (self.long_vector_words(), OpKind::Valu.into(), Class::Matrix)
                    }
                    (_, 0, _) => plain(self.long_vector_words(), OpKind::Valu),
                    (_, 1, _) => plain(2, OpKind::Valu),
                    (_, 2, _) => lds(1, OpKind::Lds, WaitCounter::Export),
                    (Gfx1250, ..) => plain(3, OpKind::Valu),
                    _ => plain(1, OpKind::Unknown),
                }
            }
            (Gfx12, 0x36) if matches!(self.bits(25, 18), 224..=226) => {
                lds(2, OpKind::Bvh, WaitCounter::Lds)
            }
            (_, 0x36) => lds(2, OpKind::Lds, WaitCounter::Lds),
            (Gfx9 | Gfx10, 0x37) => {
                self.flat(2, self.bits(15, 14), self.bits(24, 18), self.bits(16, 16))
            }
            (Gfx11, 0x37) => self.flat(2, self.bits(17, 16), self.bits(24, 18), self.bits(14, 14)),
            (Gfx12 | Gfx1250, 0x3B) => {
                self.flat(3, self.bits(25, 24), self.bits(21, 14), self.bits(52, 52))
            }
            (Gfx9, 0x38) => self.vector_memory(2, self.access(self.bits(24, 18)), 0),
            (Gfx10 | Gfx11, 0x38) => {
                self.vector_memory(2, self.access(self.bits(25, 18)), self.bits(14, 14))
            }
            (Gfx12 | Gfx1250, 0x31) => {
                self.vector_memory(3, self.access(self.bits(21, 14)), self.bits(52, 52))
            }
            // Typed buffers have the first opcodes of plain ones.
            (Gfx9 | Gfx11, 0x3A) => self.vector_memory(2, self.access(self.bits(18, 15)), 0),
            (Gfx10, 0x3A) => self.vector_memory(2, self.access(self.bits(18, 16)), 0),
            (Gfx9, 0x3C) => self.image(2, self.bits(24, 18), 0),
            (Gfx10, 0x3C) => self.image(
                2 + self.bits(2, 1) as u8,
                self.bits(0, 0) << 7 | self.bits(24, 18),
                self.bits(13, 13),
            ),
            (Gfx11, 0x3C) => self.image(
                2 + self.bits(0, 0) as u8,
                self.bits(25, 18),
                self.bits(14, 14),
            ),
            (Gfx12, 0x34) => self.image(3, self.bits(21, 14), self.bits(52, 52)),
            (Gfx12, 0x39) => self.vector_memory(3, Access::Sample, 0),
            (Gfx1250, 0x34) => {
                let class = if self.bits(14, 14) == 0 {
                    Class::VmemLoad
                } else {
                    Class::VmemStore
                };
                self.vector_memory(3, Access::Uncounted(class), 0)
            }
            _ => plain(1, OpKind::Unknown),
        }
    }

    fn scalar_memory(self) -> Decoded {
        use Isa::*;
        let opcode = if self.isa >= Gfx12 {
            self.bits(18, 13)
        } else {
            self.bits(25, 18)
        };
        let counted = CounterEffect::Unordered(WaitCounter::Scalar);
        let (kind, effect) = match (self.isa, opcode) {
            (Gfx9 | Gfx10, 36) | (Gfx10, 31) | (Gfx11, 32) => (OpKind::OddSmem, counted),
            // Probes and prefetches return nothing.
            (Gfx9 | Gfx10, 38 | 39) | (Gfx11 | Gfx12 | Gfx1250, 34 | 35) => {
                (OpKind::Smem, CounterEffect::None)
            }
            (Gfx12 | Gfx1250, 36..=40) => (OpKind::OddSmem, CounterEffect::None),
            _ => (OpKind::Smem, counted),
        };
        (2, Op::with_effect(self.isa, kind, effect), Class::Smem)
    }

    /// Buffer, flat, global and scratch instructions share their opcodes.
    fn access(self, opcode: u32) -> Access {
        use Isa::*;
        match (self.isa, opcode) {
            (Gfx9, 40 | 41 | 62 | 63 | 112 | 113) | (Gfx12 | Gfx1250, 43) => {
                Access::Cache(Some(WaitCounter::Load))
            }
            (Gfx12 | Gfx1250, 44 | 79) => Access::Cache(Some(WaitCounter::Store)),
            (Gfx10, 113 | 114) | (Gfx11, 43 | 44) => Access::Cache(None),
            (Gfx1250, 93) => Access::Uncounted(Class::Other),
            (Gfx1250, 95..=98 | 106..=109) => Access::Uncounted(Class::VmemLoad),
            (Gfx1250, 99..=102) => Access::Uncounted(Class::VmemStore),
            (Gfx10, 12..=15)
            | (Gfx12 | Gfx1250, 83 | 87 | 88)
            | (Gfx1250, 103..=105 | 112..=115) => Access::Load,
            (_, 4..=7 | 12..=15 | 24..=29 | 39 | 132..=135 | 140..=143)
            | (Gfx9 | Gfx10, 30 | 31)
            | (Gfx9, 61)
            | (Gfx10, 23)
            | (Gfx11 | Gfx12 | Gfx1250, 36 | 37 | 41)
            | (Gfx12 | Gfx1250, 84) => Access::Store,
            (_, 48..=117) => Access::Atomic,
            _ => Access::Load,
        }
    }

    fn flat(self, words: u8, segment: u32, opcode: u32, returns: u32) -> Decoded {
        // These numbers are cache controls among buffer opcodes only.
        let copies_to_lds = self.isa == Isa::Gfx9 && matches!(opcode, 38..=42);
        let access = if copies_to_lds {
            Access::Load
        } else {
            self.access(opcode)
        };
        let (words, op, class) = self.vector_memory(words, access, returns);
        match (segment, op.effect) {
            (0, CounterEffect::Ordered(counter)) => (
                words,
                Op {
                    effect: CounterEffect::Flat(counter),
                    ..OpKind::Flat.into()
                },
                class,
            ),
            (0, _) => (words, OpKind::Flat.into(), class),
            _ => (words, op, class),
        }
    }

    fn image(self, words: u8, opcode: u32, returns: u32) -> Decoded {
        use Isa::*;
        let access = match (self.isa, opcode) {
            (Gfx10, 230 | 231) | (Gfx11 | Gfx12, 25 | 26) | (Gfx12, 128 | 129) => {
                return (
                    words,
                    Op::with_effect(
                        self.isa,
                        OpKind::Bvh,
                        CounterEffect::Ordered(WaitCounter::Bvh),
                    ),
                    Class::VmemLoad,
                );
            }
            (Gfx9 | Gfx10, 8..=11) | (Gfx11 | Gfx12, 6..=9) => Access::Store,
            (Gfx9 | Gfx10, 15..=31) | (Gfx11 | Gfx12, 10..=22) | (Gfx12, 131..=135) => {
                Access::Atomic
            }
            _ => Access::Load,
        };
        self.vector_memory(words, access, returns)
    }

    /// `returns` is the bit that makes an atomic return the old value.
    fn vector_memory(self, words: u8, access: Access, returns: u32) -> Decoded {
        let (counter, class) = match access {
            Access::Load => (Some(WaitCounter::Load), Class::VmemLoad),
            Access::Sample => (Some(WaitCounter::Sample), Class::VmemLoad),
            Access::Atomic if returns == 1 => (Some(WaitCounter::Load), Class::VmemStore),
            Access::Store | Access::Atomic => (Some(WaitCounter::Store), Class::VmemStore),
            Access::Cache(counter) => (counter, Class::Other),
            Access::Uncounted(class) => (None, class),
        };
        (
            words,
            Op::with_effect(
                self.isa,
                OpKind::Vmem,
                counter.map_or(CounterEffect::None, CounterEffect::Ordered),
            ),
            class,
        )
    }
}

/// An instruction whose kind says all.
fn plain(words: u8, kind: OpKind) -> Decoded {
    let class = match kind {
        OpKind::Valu => Class::Valu,
        OpKind::ScaledMfma => Class::Matrix,
        OpKind::Salu => Class::Salu,
        OpKind::Barrier | OpKind::BarrierWait => Class::Barrier,
        OpKind::Jump => Class::Branch,
        OpKind::End => Class::End,
        _ => Class::Other,
    };
    (words, kind.into(), class)
}

fn wait(effect: CounterEffect) -> Decoded {
    let waits_for = |counters: &[WaitCounter]| matches!(effect, CounterEffect::Wait(limits) if counters.iter().any(|&at| limits[at as usize] != CounterEffect::NO_LIMIT));
    let vector = waits_for(&[
        WaitCounter::Load,
        WaitCounter::Store,
        WaitCounter::Sample,
        WaitCounter::Bvh,
    ]);
    let class = match (vector, waits_for(&[WaitCounter::Lds, WaitCounter::Scalar])) {
        (true, true) => Class::WaitMixed,
        (true, false) => Class::WaitVmem,
        (false, true) => Class::WaitLgkm,
        (false, false) => Class::Other,
    };
    (
        1,
        Op {
            effect,
            ..OpKind::Immediate.into()
        },
        class,
    )
}
