//! The families of instructions on each generation: their prefixes, their fields, and the operands
//! that make an instruction longer.

use crate::isa::bit_field::BitField;
use crate::isa::generation::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250};

/// The families whose two highest bits are set. The others have the same prefix everywhere.
#[derive(Clone, Copy)]
pub enum Family {
    /// SMEM, with its opcode's field.
    ScalarMemory(BitField),
    Export,
    /// VINTRP.
    Interpolation,
    /// gfx9's VOP3 and VOP3P, which take no literal.
    Gfx9LongVector,
    /// VOP3, and gfx10's VOP3P.
    LongVector,
    /// VOPD.
    DualVector,
    /// The families of [`PackedFamily`].
    Packed,
    /// DS.
    Lds,
    /// FLAT, GLOBAL and SCRATCH, with the field that tells them apart.
    Flat(MemoryFormat, BitField),
    /// MUBUF and MTBUF. Typed buffers have the first opcodes of plain ones.
    Buffer(MemoryFormat),
    Image(MemoryFormat),
    /// VSAMPLE.
    Sample,
    Tensor,
    Unknown,
}

/// Where a vector memory instruction has its fields.
#[derive(Clone, Copy)]
pub struct MemoryFormat {
    pub words: u8,
    /// Counts further words of address registers.
    pub extra_words: BitField,
    pub opcode: BitField,
    /// Bit 7 of the opcode, where it lies apart from the rest.
    pub opcode_bit_7: BitField,
    /// Makes an atomic return the old value.
    pub returns: BitField,
}

impl MemoryFormat {
    const GFX12: Self = Self {
        words: 3,
        ..Self::new(21, 14).returning(52)
    };

    const fn new(opcode_high: u32, opcode_low: u32) -> Self {
        Self {
            words: 2,
            extra_words: BitField::ABSENT,
            opcode: BitField::new(opcode_high, opcode_low),
            opcode_bit_7: BitField::ABSENT,
            returns: BitField::ABSENT,
        }
    }

    const fn returning(self, bit: u32) -> Self {
        Self {
            returns: BitField::bit(bit),
            ..self
        }
    }
}

/// `prefix` is bits 31 to 26.
pub fn family(generation: Generation, prefix: u64) -> Family {
    use Family::*;
    let (field, memory) = (BitField::new, MemoryFormat::new);
    match generation {
        Gfx9 => match prefix {
            0x30 => ScalarMemory(field(25, 18)),
            0x31 => Export,
            0x34 => Gfx9LongVector,
            0x35 => Interpolation,
            0x36 => Lds,
            0x37 => Flat(memory(24, 18).returning(16), field(15, 14)),
            0x38 => Buffer(memory(24, 18)),
            0x3A => Buffer(memory(18, 15)),
            0x3C => Image(memory(24, 18)),
            _ => Unknown,
        },
        Gfx10 => match prefix {
            0x32 => Interpolation,
            0x33 | 0x35 => LongVector,
            0x36 => Lds,
            0x37 => Flat(memory(24, 18).returning(16), field(15, 14)),
            0x38 => Buffer(memory(25, 18).returning(14)),
            0x3A => Buffer(memory(18, 16)),
            0x3C => Image(MemoryFormat {
                extra_words: field(2, 1),
                opcode_bit_7: BitField::bit(0),
                ..memory(24, 18).returning(13)
            }),
            0x3D => ScalarMemory(field(25, 18)),
            0x3E => Export,
            _ => Unknown,
        },
        Gfx11 => match prefix {
            0x32 => DualVector,
            0x33 => Packed,
            0x35 => LongVector,
            0x36 => Lds,
            0x37 => Flat(memory(24, 18).returning(14), field(17, 16)),
            0x38 => Buffer(memory(25, 18).returning(14)),
            0x3A => Buffer(memory(18, 15)),
            0x3C => Image(MemoryFormat {
                extra_words: BitField::bit(0),
                ..memory(25, 18).returning(14)
            }),
            0x3D => ScalarMemory(field(25, 18)),
            0x3E => Export,
            _ => Unknown,
        },
        Gfx12 => match prefix {
            0x31 => Buffer(MemoryFormat::GFX12),
            0x32 => DualVector,
            0x33 => Packed,
            0x34 => Image(MemoryFormat::GFX12),
            0x35 => LongVector,
            0x36 => Lds,
            0x39 => Sample,
            0x3B => Flat(MemoryFormat::GFX12, field(25, 24)),
            0x3D => ScalarMemory(field(18, 13)),
            0x3E => Export,
            _ => Unknown,
        },
        Gfx1250 => match prefix {
            0x34 => Tensor,
            0x39 | 0x3E => Unknown, // It has no samplers and no exports.
            _ => family(Gfx12, prefix),
        },
    }
}

/// Which source operands stand for further words, besides a 32-bit literal and DPP16.
pub struct OperandForms {
    pub wide_literal: bool,
    pub sdwa: bool,
    pub dpp8: bool,
    /// Whether VOP3 and VOP3P can have DPP too.
    pub long_dpp: bool,
}

pub fn operand_forms(generation: Generation) -> OperandForms {
    match generation {
        Gfx9 => OperandForms {
            wide_literal: false,
            sdwa: true,
            dpp8: false,
            long_dpp: false,
        },
        Gfx10 => OperandForms {
            dpp8: true,
            ..operand_forms(Gfx9)
        },
        Gfx11 | Gfx12 => OperandForms {
            sdwa: false,
            long_dpp: true,
            ..operand_forms(Gfx10)
        },
        Gfx1250 => OperandForms {
            wide_literal: true,
            ..operand_forms(Gfx12)
        },
    }
}

/// The words of constant that follow a VOP2 multiply-add: `v_madmk_*`, `v_fmaak_*` and so on.
pub fn vop2_constant_words(generation: Generation, opcode: u64) -> u8 {
    let is_fma = matches!(opcode, 44 | 45 | 55 | 56);
    match generation {
        Gfx9 => matches!(opcode, 23 | 24 | 36 | 37).into(), // v_mad?k_f32, v_mad?k_f16
        Gfx10 => (is_fma || matches!(opcode, 32 | 33)).into(), // v_mad?k_f32
        Gfx11 | Gfx12 => is_fma.into(),
        Gfx1250 => match opcode {
            35 | 36 => 2, // v_fma?k_f64
            _ => is_fma.into(),
        },
    }
}

/// The families that share the prefix 0x33 from gfx11 on.
pub enum PackedFamily {
    /// VOP3P.
    Vector,
    Wmma,
    /// The first half of a scaled WMMA.
    ScaleLoad,
    /// VINTERP.
    Interpolation,
    /// LDSDIR.
    LdsDirect,
    /// VOPD3.
    LongDualVector,
    Unknown,
}

pub fn packed_family(generation: Generation, family: u64, opcode: u64) -> PackedFamily {
    use PackedFamily::*;
    const VOP3P: u64 = 0;
    const VINTERP: u64 = 1;
    const LDSDIR: u64 = 2;
    const VOPD3: u64 = 3;
    match generation {
        Gfx9 | Gfx10 => Unknown,
        Gfx11 | Gfx12 => match (family, opcode) {
            (VOP3P, 0x40..=0x5A) => Wmma,
            (VOP3P, _) => Vector,
            (VINTERP, _) => Interpolation,
            (LDSDIR, _) => LdsDirect,
            _ => Unknown,
        },
        Gfx1250 => match (family, opcode) {
            (VOP3P, 0x35 | 0x3A) => ScaleLoad,
            (VOP3P, 0x33 | 0x5B..=0x88) => Wmma,
            (VOPD3, _) => LongDualVector,
            _ => packed_family(Gfx12, family, opcode),
        },
    }
}
