//! The length and meaning of an instruction, from its bytes. Only the family, a few opcodes and
//! the fields that announce a further word are read, so no disassembler is needed.

mod families;
mod memory_opcodes;
mod scalar_opcodes;

use self::families::{
    Family, MemoryFormat, PackedFamily, family, operand_forms, packed_family, vop2_constant_words,
};
use self::memory_opcodes::{
    ScalarAccess, VectorAccess, buffer_access, flat_access, image_access, is_bvh_stack,
    scalar_access,
};
use self::scalar_opcodes::{ScalarOp, WaitcntFields, sop1, sop2, sopc, sopk, sopp};
use super::bit_field::{BitField, bits};
use super::generation::Generation;
use super::op::{CounterEffect, Op, OpKind, WaitCounter};
use crate::model::Class;

// Source operands that stand for further words.
const DPP8: u64 = 233;
const DPP8_FETCH_INACTIVE: u64 = 234;
const SDWA: u64 = 249;
const DPP16: u64 = 250;
const WIDE_LITERAL: u64 = 254;
const LITERAL: u64 = 255;

// Bits 31 to 23 of the short families, in rising order. VOP1, VOP2 and VOPC start at 0.
const FIRST_SOP2: u64 = 0x100;
const FIRST_SOPK: u64 = 0x160;
const SOP1: u64 = 0x17D;
const SOPC: u64 = 0x17E;
const SOPP: u64 = 0x17F;

/// One static instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub address: u64,
    pub length: u8,
    pub op: Op,
    pub class: Class,
}

/// Decodes `bytes`, which lie at `address`, from end to end. A word of no known family is one
/// unknown instruction.
pub fn instructions(
    generation: Generation,
    mut address: u64,
    mut bytes: &[u8],
) -> impl Iterator<Item = Instruction> {
    std::iter::from_fn(move || {
        let Meaning { words, op, class } = Encoded::new(generation, bytes).decode();
        let instruction = Instruction {
            address,
            length: 4 * words,
            op,
            class,
        };
        bytes = bytes.get(usize::from(instruction.length)..)?;
        address = address.checked_add(instruction.length.into())?;
        Some(instruction)
    })
}

/// An instruction without its address.
struct Meaning {
    words: u8,
    op: Op,
    class: Class,
}

impl Meaning {
    fn new(words: u8, op: impl Into<Op>, class: Class) -> Self {
        Self {
            words,
            op: op.into(),
            class,
        }
    }

    /// An instruction whose class follows from its kind.
    fn plain(words: u8, kind: OpKind) -> Self {
        let class = match kind {
            OpKind::Valu => Class::Valu,
            OpKind::ScaledMfma => Class::Matrix,
            OpKind::Salu => Class::Salu,
            OpKind::Barrier | OpKind::BarrierWait => Class::Barrier,
            OpKind::Jump => Class::Branch,
            OpKind::End => Class::End,
            _ => Class::Other,
        };
        Self::new(words, kind, class)
    }

    fn wait(effect: CounterEffect) -> Self {
        use WaitCounter::{Bvh, Lds, Load, Sample, Scalar, Store};
        let waits_for = |counter| effect.waits_for(counter);
        let class = Class::of_wait(
            [Load, Store, Sample, Bvh].into_iter().any(waits_for),
            [Lds, Scalar].into_iter().any(waits_for),
        );
        Self::new(
            1,
            Op {
                effect,
                ..OpKind::Immediate.into()
            },
            class,
        )
    }
}

/// The first three words of an instruction. Those past the end of the code are 0.
#[derive(Clone, Copy)]
struct Encoded {
    generation: Generation,
    first_two: u64,
    third: u64,
}

impl Encoded {
    fn new(generation: Generation, bytes: &[u8]) -> Self {
        let (words, _) = bytes.as_chunks::<4>();
        let word = |index: usize| words.get(index).map_or(0, |&word| u32::from_le_bytes(word));
        Self {
            generation,
            first_two: u64::from(word(1)) << 32 | u64::from(word(0)),
            third: word(2).into(),
        }
    }

    fn bits(self, high: u32, low: u32) -> u64 {
        bits(self.first_two, high, low)
    }

    fn op(self, kind: OpKind, effect: CounterEffect) -> Op {
        Op::with_effect(self.generation, kind, effect)
    }

    /// The words of literal that a source operand calls for.
    fn literal_words(self, source: u64) -> u8 {
        match source {
            WIDE_LITERAL if operand_forms(self.generation).wide_literal => 2,
            LITERAL => 1,
            _ => 0,
        }
    }

    /// Whether a first source operand stands for a word of SDWA or DPP controls.
    fn has_controls(self, source: u64) -> bool {
        match source {
            DPP16 => true,
            SDWA => operand_forms(self.generation).sdwa,
            DPP8 | DPP8_FETCH_INACTIVE => operand_forms(self.generation).dpp8,
            _ => false,
        }
    }

    fn decode(self) -> Meaning {
        let generation = self.generation;
        let one_source = 1 + self.literal_words(self.bits(7, 0));
        let two_sources = one_source.max(1 + self.literal_words(self.bits(15, 8)));
        let (op, words) = match self.bits(31, 23) {
            0..FIRST_SOP2 => return Meaning::plain(self.short_vector_words(), OpKind::Valu),
            FIRST_SOP2..FIRST_SOPK => (sop2(generation, self.bits(29, 23)), two_sources),
            FIRST_SOPK..SOP1 => (sopk(generation, self.bits(27, 23)), 1),
            SOP1 => (sop1(generation, self.bits(15, 8)), one_source),
            SOPC => (sopc(generation, self.bits(22, 16)), two_sources),
            SOPP => (sopp(generation, self.bits(22, 16)), 1),
            _ => return self.long_family(),
        };
        self.scalar(op, words)
    }

    /// `words` is the length that is usual for the instruction's family and operands.
    fn scalar(self, op: ScalarOp, words: u8) -> Meaning {
        let (first_source, operand) = (self.bits(7, 0), self.bits(15, 0) as u32);
        let branch = |kind: OpKind| {
            let offset = Some(operand as i16);
            Meaning::new(
                1,
                Op {
                    offset,
                    ..kind.into()
                },
                Class::Branch,
            )
        };
        match op {
            ScalarOp::Alu => Meaning::plain(words, OpKind::Salu),
            ScalarOp::AluWithoutSource => Meaning::plain(1, OpKind::Salu),
            ScalarOp::AluWithOneSource => {
                Meaning::plain(1 + self.literal_words(first_source), OpKind::Salu)
            }
            ScalarOp::AluWithConstant => Meaning::plain(2, OpKind::Salu),
            ScalarOp::AluControl => Meaning::new(words, OpKind::Salu, Class::Other),
            ScalarOp::Nop => Meaning::new(words, OpKind::Immediate, Class::Nop),
            ScalarOp::Branch => branch(OpKind::Goto),
            ScalarOp::ConditionalBranch => branch(OpKind::Branch),
            ScalarOp::Call => branch(OpKind::Call),
            ScalarOp::Jump => Meaning::plain(words, OpKind::Jump),
            ScalarOp::ForkOrJoin => Meaning::plain(words, OpKind::Unknown),
            ScalarOp::End => Meaning::plain(words, OpKind::End),
            ScalarOp::Gfx9Barrier => Meaning::plain(words, OpKind::Barrier),
            ScalarOp::Barrier => Meaning::new(words, OpKind::Immediate, Class::Barrier),
            ScalarOp::BarrierWait => Meaning::plain(words, OpKind::BarrierWait),
            ScalarOp::Waitcnt(fields) => Meaning::wait(self.waitcnt(fields)),
            ScalarOp::WaitIdle => Meaning::wait(CounterEffect::WAIT_IDLE),
            ScalarOp::WaitFor(counter) => Meaning::wait(CounterEffect::wait([(counter, operand)])),
            ScalarOp::WaitWithLds(counter) => {
                Meaning::wait(CounterEffect::wait_with_lds(counter, operand))
            }
            ScalarOp::WaitForUncounted => Meaning::new(words, OpKind::Immediate, Class::WaitVmem),
            ScalarOp::Message => {
                let effect = CounterEffect::Ordered(WaitCounter::Scalar);
                Meaning::new(1, self.op(OpKind::Immediate, effect), Class::Other)
            }
            ScalarOp::Silent => Meaning::plain(words, OpKind::Silent),
            ScalarOp::Immediate => Meaning::plain(words, OpKind::Immediate),
        }
    }

    /// A field of `s_waitcnt` that is all ones sets no limit.
    fn waitcnt(self, fields: WaitcntFields) -> CounterEffect {
        let limits = |word| {
            let load = fields.load_high.of(word) << 4 | fields.load.of(word);
            [
                (WaitCounter::Load, load as u32),
                (WaitCounter::Export, fields.export.of(word) as u32),
                (WaitCounter::Lds, fields.lds.of(word) as u32),
            ]
        };
        let unlimited = limits(u64::MAX);
        let stated = limits(self.first_two).into_iter();
        CounterEffect::wait(stated.filter(|limit| !unlimited.contains(limit)))
    }

    /// VOP1, VOP2 and VOPC.
    fn short_vector_words(self) -> u8 {
        let (opcode, source) = (self.bits(30, 25), self.bits(8, 0));
        match vop2_constant_words(self.generation, opcode) {
            0 => 1 + self.literal_words(source) + u8::from(self.has_controls(source)),
            constant_words => 1 + constant_words,
        }
    }

    /// VOP3 and VOP3P, from gfx10.
    fn long_vector_words(self) -> u8 {
        let sources = [self.bits(40, 32), self.bits(49, 41), self.bits(58, 50)];
        let has_dpp = operand_forms(self.generation).long_dpp && self.has_controls(sources[0]);
        2 + u8::from(sources.contains(&LITERAL) || has_dpp)
    }

    fn long_family(self) -> Meaning {
        let (generation, word) = (self.generation, self.first_two);
        let opcode =
            |format: MemoryFormat| format.opcode_bit_7.of(word) << 7 | format.opcode.of(word);
        let access = |format: MemoryFormat, access| {
            let words = format.words + format.extra_words.of(word) as u8;
            self.vector_memory(words, access, format.returns.is_set(word))
        };
        match family(generation, self.bits(31, 26)) {
            Family::ScalarMemory(opcode) => self.scalar_memory(opcode),
            Family::Export => Meaning::plain(2, OpKind::Silent),
            Family::Interpolation => Meaning::plain(1, OpKind::Valu),
            Family::Gfx9LongVector => self.gfx9_long_vector(),
            Family::LongVector => Meaning::plain(self.long_vector_words(), OpKind::Valu),
            Family::DualVector => self.dual_vector(),
            Family::Packed => self.packed(),
            Family::Lds => {
                let is_bvh = is_bvh_stack(generation, self.bits(25, 18));
                let kind = if is_bvh { OpKind::Bvh } else { OpKind::Lds };
                self.lds(2, kind, WaitCounter::Lds)
            }
            Family::Flat(format, segment) => {
                let meaning = access(format, flat_access(generation, opcode(format)));
                let is_global_or_scratch = segment.is_set(word);
                if is_global_or_scratch {
                    meaning
                } else {
                    as_flat(meaning)
                }
            }
            Family::Buffer(format) => access(format, buffer_access(generation, opcode(format))),
            Family::Image(format) => access(format, image_access(generation, opcode(format))),
            Family::Sample => self.vector_memory(3, VectorAccess::Sample, false),
            Family::Tensor => {
                let is_store = self.bits(14, 14) == 1;
                let class = if is_store {
                    Class::VmemStore
                } else {
                    Class::VmemLoad
                };
                self.vector_memory(3, VectorAccess::Uncounted(class), false)
            }
            Family::Unknown => Meaning::plain(1, OpKind::Unknown),
        }
    }

    fn gfx9_long_vector(self) -> Meaning {
        // The upper half of the first word: the prefix and the opcode.
        const SCALE_LOAD: u64 = 0xD3AC;
        const F8F6F4_16X16: u64 = 0xD3AD;
        const F8F6F4_32X32: u64 = 0xD3AE;
        const FIRST_MFMA: u64 = 0xD3B5;
        const ACCVGPR_READ: u64 = 0xD3D8;
        const ACCVGPR_WRITE: u64 = 0xD3D9;
        const LAST_MFMA: u64 = 0xD3FF;
        let (this, next) = (self.bits(31, 16), bits(self.third, 31, 16));
        match (this, next) {
            (SCALE_LOAD, F8F6F4_16X16 | F8F6F4_32X32) => Meaning::plain(4, OpKind::ScaledMfma),
            (ACCVGPR_READ | ACCVGPR_WRITE, _) => Meaning::plain(2, OpKind::Valu),
            (SCALE_LOAD..=F8F6F4_32X32 | FIRST_MFMA..=LAST_MFMA, _) => {
                Meaning::new(2, OpKind::Valu, Class::Matrix)
            }
            _ => Meaning::plain(2, OpKind::Valu),
        }
    }

    fn dual_vector(self) -> Meaning {
        const FMAAK: u64 = 1;
        const FMAMK: u64 = 2;
        let opcodes = [self.bits(25, 22), self.bits(21, 17)];
        let sources = [self.bits(8, 0), self.bits(40, 32)];
        let has_constant = opcodes.contains(&FMAAK) || opcodes.contains(&FMAMK);
        let words = 2 + u8::from(has_constant || sources.contains(&LITERAL));
        Meaning::plain(words, OpKind::Valu)
    }

    fn packed(self) -> Meaning {
        const VOP3P_PREFIX: u64 = 0xCC;
        let (family, opcode) = (self.bits(25, 24), self.bits(23, 16));
        match packed_family(self.generation, family, opcode) {
            PackedFamily::ScaleLoad if bits(self.third, 31, 24) == VOP3P_PREFIX => {
                Meaning::new(4, OpKind::Valu, Class::Matrix)
            }
            PackedFamily::Wmma => {
                Meaning::new(self.long_vector_words(), OpKind::Valu, Class::Matrix)
            }
            PackedFamily::Vector | PackedFamily::ScaleLoad => {
                Meaning::plain(self.long_vector_words(), OpKind::Valu)
            }
            PackedFamily::Interpolation => Meaning::plain(2, OpKind::Valu),
            PackedFamily::LdsDirect => self.lds(1, OpKind::Lds, WaitCounter::Export),
            PackedFamily::LongDualVector => Meaning::plain(3, OpKind::Valu),
            PackedFamily::Unknown => Meaning::plain(1, OpKind::Unknown),
        }
    }

    fn lds(self, words: u8, kind: OpKind, counter: WaitCounter) -> Meaning {
        Meaning::new(
            words,
            self.op(kind, CounterEffect::Ordered(counter)),
            Class::Lds,
        )
    }

    fn scalar_memory(self, opcode: BitField) -> Meaning {
        let counted = CounterEffect::Unordered(WaitCounter::Scalar);
        let access = scalar_access(self.generation, opcode.of(self.first_two));
        let (kind, effect) = match access {
            ScalarAccess::Plain => (OpKind::Smem, counted),
            ScalarAccess::ClockOrCache => (OpKind::OddSmem, counted),
            ScalarAccess::Probe => (OpKind::Smem, CounterEffect::None),
            ScalarAccess::Prefetch => (OpKind::OddSmem, CounterEffect::None),
        };
        Meaning::new(2, self.op(kind, effect), Class::Smem)
    }

    /// With `returns`, an atomic returns the old value.
    fn vector_memory(self, words: u8, access: VectorAccess, returns: bool) -> Meaning {
        use VectorAccess::*;
        let (counter, class) = match access {
            Load => (Some(WaitCounter::Load), Class::VmemLoad),
            Sample => (Some(WaitCounter::Sample), Class::VmemLoad),
            RayTracing => (Some(WaitCounter::Bvh), Class::VmemLoad),
            Atomic if returns => (Some(WaitCounter::Load), Class::VmemStore),
            Store | Atomic => (Some(WaitCounter::Store), Class::VmemStore),
            Cache(counter) => (counter, Class::Other),
            Uncounted(class) => (None, class),
        };
        let kind = if access == RayTracing {
            OpKind::Bvh
        } else {
            OpKind::Vmem
        };
        let effect = counter.map_or(CounterEffect::None, CounterEffect::Ordered);
        Meaning::new(words, self.op(kind, effect), class)
    }
}

/// Turns a global access into the flat one with its opcode, which may go to LDS instead.
fn as_flat(global: Meaning) -> Meaning {
    let effect = match global.op.effect {
        CounterEffect::Ordered(counter) => CounterEffect::Flat(counter),
        _ => CounterEffect::None,
    };
    Meaning {
        op: Op {
            effect,
            ..OpKind::Flat.into()
        },
        ..global
    }
}
