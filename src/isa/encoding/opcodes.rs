//! What the numbers in an instruction stand for on each generation. Only opcodes that differ from
//! the rest of their family in length or effect are listed.

use crate::isa::bit_field::BitField;
use crate::isa::generation::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250};
use crate::isa::op::WaitCounter;
use crate::model::Class;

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

/// What an instruction of the five scalar families does.
#[derive(Clone, Copy)]
pub enum ScalarOp {
    Alu,
    /// Its source field is unused, so it never has a literal.
    AluWithoutSource,
    /// Only its first source can be a literal.
    AluWithOneSource,
    /// A word of constant always follows.
    AluWithConstant,
    /// Traced as scalar ALU, but no arithmetic.
    AluControl,
    Nop,
    Branch,
    ConditionalBranch,
    Call,
    /// To an address in a register.
    Jump,
    /// gfx9's branch stack, which is not followed.
    ForkOrJoin,
    End,
    /// `s_barrier` of gfx9, which can leave two records.
    Gfx9Barrier,
    Barrier,
    BarrierWait,
    /// `s_waitcnt`, with a limit for each of three counters.
    Waitcnt(WaitcntFields),
    WaitIdle,
    WaitFor(WaitCounter),
    /// For a counter and for LDS.
    WaitWithLds(WaitCounter),
    /// For tensor moves, asynchronous copies or address translation, whose counters are not
    /// followed.
    WaitForUncounted,
    Message,
    /// Leaves no record in a trace.
    Silent,
    /// Any other instruction that needs no execution unit.
    Immediate,
}

/// The limits in the operand of `s_waitcnt`.
#[derive(Clone, Copy)]
pub struct WaitcntFields {
    pub load: BitField,
    /// Bits 5 and 4 of the limit for loads, where they lie apart from the rest.
    pub load_high: BitField,
    pub export: BitField,
    pub lds: BitField,
}

impl WaitcntFields {
    const GFX9: Self = Self {
        load: BitField::new(3, 0),
        load_high: BitField::new(15, 14),
        export: BitField::new(6, 4),
        lds: BitField::new(11, 8),
    };
    const GFX10: Self = Self {
        lds: BitField::new(13, 8),
        ..Self::GFX9
    };
    const GFX11: Self = Self {
        load: BitField::new(15, 10),
        load_high: BitField::ABSENT,
        export: BitField::new(2, 0),
        lds: BitField::new(9, 4),
    };
}

/// Program control.
pub fn sopp(generation: Generation, opcode: u64) -> ScalarOp {
    use ScalarOp::*;
    match generation {
        Gfx9 => match opcode {
            0 => Nop,
            1 | 27 | 30 => End,
            2 => Branch,
            4..=9 | 23..=26 => ConditionalBranch,
            10 => Gfx9Barrier,
            12 => Waitcnt(WaitcntFields::GFX9),
            16 | 17 => Message,
            28 | 29 => Alu, // s_set_gpr_idx_off, s_set_gpr_idx_mode
            _ => Immediate,
        },
        Gfx10 => match opcode {
            10 => Barrier,
            12 => Waitcnt(WaitcntFields::GFX10),
            28 | 29 => Immediate, // Unassigned.
            31 | 36 | 37 => Alu,  // s_code_end, s_round_mode, s_denorm_mode
            34 => WaitIdle,
            _ => sopp(Gfx9, opcode),
        },
        Gfx11 => match opcode {
            0 => Nop,
            7 => Silent, // s_delay_alu
            9 => Waitcnt(WaitcntFields::GFX11),
            10 => WaitIdle,
            17 | 18 | 31 => Alu, // s_round_mode, s_denorm_mode, s_code_end
            32 => Branch,
            33..=42 => ConditionalBranch,
            48..=50 => End,
            54 | 55 => Message,
            61 => Barrier,
            _ => Immediate,
        },
        Gfx12 => match opcode {
            8 => Silent,   // s_wait_alu
            9 => WaitIdle, // s_waitcnt, kept for old code
            20 => BarrierWait,
            21 => Barrier,   // s_barrier_leave
            61 => Immediate, // Unassigned.
            64 => WaitFor(WaitCounter::Load),
            65 => WaitFor(WaitCounter::Store),
            66 => WaitFor(WaitCounter::Sample),
            67 => WaitFor(WaitCounter::Bvh),
            68 => WaitFor(WaitCounter::Export),
            70 => WaitFor(WaitCounter::Lds),
            71 => WaitFor(WaitCounter::Scalar),
            72 => WaitWithLds(WaitCounter::Load),
            73 => WaitWithLds(WaitCounter::Store),
            _ => sopp(Gfx11, opcode),
        },
        Gfx1250 => match opcode {
            6 => Silent,                      // s_set_vgpr_msb
            62 => AluControl,                 // s_setprio_inc_wg
            69 | 74 | 75 => WaitForUncounted, // s_wait_xcnt, s_wait_asynccnt, s_wait_tensorcnt
            _ => sopp(Gfx12, opcode),
        },
    }
}

/// Comparisons.
pub fn sopc(generation: Generation, opcode: u64) -> ScalarOp {
    match generation {
        Gfx9 => match opcode {
            16 => ScalarOp::Immediate,        // s_setvskip
            17 => ScalarOp::AluWithOneSource, // s_set_gpr_idx_on
            _ => ScalarOp::Alu,
        },
        Gfx10 | Gfx11 | Gfx12 | Gfx1250 => ScalarOp::Alu,
    }
}

/// One source.
pub fn sop1(generation: Generation, opcode: u64) -> ScalarOp {
    use ScalarOp::*;
    match generation {
        Gfx9 => match opcode {
            28 => AluWithoutSource, // s_getpc_b64
            29..=31 => Jump,        // s_setpc_b64, s_swappc_b64, s_rfe_b64
            46 => ForkOrJoin,
            _ => Alu,
        },
        Gfx10 => match opcode {
            31 => AluWithoutSource,
            32..=34 => Jump,
            _ => Alu,
        },
        Gfx11 => match opcode {
            71 => AluWithoutSource,
            72..=74 => Jump,
            76 | 77 => Message, // s_sendmsg_rtn_*
            _ => Alu,
        },
        Gfx12 => match opcode {
            78 | 79 | 81 | 82 => Barrier, // s_barrier_signal*, s_barrier_init, s_barrier_join
            87 | 88 => Immediate,         // s_wakeup_barrier, s_sleep_var
            _ => sop1(Gfx11, opcode),
        },
        Gfx1250 => match opcode {
            6 => AluWithoutSource, // s_get_shader_cycles_u64
            75 => Jump,            // s_add_pc_i64
            _ => sop1(Gfx12, opcode),
        },
    }
}

/// Two sources.
pub fn sop2(generation: Generation, opcode: u64) -> ScalarOp {
    use ScalarOp::*;
    match generation {
        Gfx9 => match opcode {
            41 => ForkOrJoin,
            43 => Jump, // s_rfe_restore_b64
            _ => Alu,
        },
        Gfx10 => Alu,
        Gfx11 | Gfx12 | Gfx1250 => match opcode {
            69 | 70 => AluWithConstant, // s_fmaak_f32, s_fmamk_f32
            _ => Alu,
        },
    }
}

/// A 16-bit constant.
pub fn sopk(generation: Generation, opcode: u64) -> ScalarOp {
    use ScalarOp::*;
    match generation {
        Gfx9 => match opcode {
            16 => ForkOrJoin,
            20 => AluWithConstant, // s_setreg_imm32_b32
            21 => Call,
            _ => Alu,
        },
        Gfx10 => match opcode {
            1 => Immediate, // s_version
            21 => AluWithConstant,
            22 => Call,
            23 => WaitFor(WaitCounter::Store),
            24 => WaitFor(WaitCounter::Load),
            25 => WaitFor(WaitCounter::Export),
            26 => WaitFor(WaitCounter::Lds),
            _ => Alu,
        },
        Gfx11 => match opcode {
            24 => WaitFor(WaitCounter::Store),
            25 => WaitFor(WaitCounter::Load),
            26 => WaitFor(WaitCounter::Export),
            27 => WaitFor(WaitCounter::Lds),
            _ => sopk(Gfx12, opcode),
        },
        Gfx12 | Gfx1250 => match opcode {
            1 => Immediate,
            19 => AluWithConstant,
            20 => Call,
            _ => Alu,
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

/// Whether a DS opcode is one of the `ds_bvh_stack_*` that are traced as ray tracing.
pub fn is_bvh_stack(generation: Generation, opcode: u64) -> bool {
    match generation {
        Gfx12 => matches!(opcode, 224..=226),
        Gfx9 | Gfx10 | Gfx11 | Gfx1250 => false,
    }
}

pub enum ScalarAccess {
    Plain,
    /// `s_memtime` and `s_gl1_inv`, which are not always traced as scalar memory.
    ClockOrCache,
    /// `s_atc_probe*`, which returns nothing.
    Probe,
    Prefetch,
}

pub fn scalar_access(generation: Generation, opcode: u64) -> ScalarAccess {
    use ScalarAccess::*;
    match generation {
        Gfx9 => match opcode {
            36 => ClockOrCache,
            38 | 39 => Probe,
            _ => Plain,
        },
        Gfx10 => match opcode {
            31 => ClockOrCache,
            _ => scalar_access(Gfx9, opcode),
        },
        Gfx11 => match opcode {
            32 => ClockOrCache,
            34 | 35 => Probe,
            _ => Plain,
        },
        Gfx12 | Gfx1250 => match opcode {
            34 | 35 => Probe,
            36..=40 => Prefetch,
            _ => Plain,
        },
    }
}

/// What a vector memory instruction does.
#[derive(Clone, Copy, PartialEq)]
pub enum VectorAccess {
    Load,
    Store,
    Atomic,
    Sample,
    RayTracing,
    /// Invalidates or writes back a cache, and is counted on this counter.
    Cache(Option<WaitCounter>),
    /// gfx1250's prefetches and asynchronous copies, whose counters are not followed.
    Uncounted(Class),
}

pub fn buffer_access(generation: Generation, opcode: u64) -> VectorAccess {
    use VectorAccess::*;
    let everywhere = match opcode {
        4..=7 | 12..=15 | 24..=29 | 39 | 132..=135 | 140..=143 => Store,
        48..=117 => Atomic,
        _ => Load,
    };
    match generation {
        Gfx9 => match opcode {
            30 | 31 | 61 => Store,
            40 | 41 | 62 | 63 | 112 | 113 => Cache(Some(WaitCounter::Load)),
            _ => everywhere,
        },
        Gfx10 => match opcode {
            12..=15 => Load,
            23 | 30 | 31 => Store,
            113 | 114 => Cache(None), // buffer_gl0_inv, buffer_gl1_inv
            _ => everywhere,
        },
        Gfx11 => match opcode {
            36 | 37 | 41 => Store,
            43 | 44 => Cache(None),
            _ => everywhere,
        },
        Gfx12 => match opcode {
            36 | 37 | 41 | 84 => Store,
            43 => Cache(Some(WaitCounter::Load)), // global_inv
            44 | 79 => Cache(Some(WaitCounter::Store)), // global_wb, global_wbinv
            83 | 87 | 88 => Load,                 // global_load_block, global_load_tr*
            _ => everywhere,
        },
        Gfx1250 => match opcode {
            93 | 110 | 111 => Uncounted(Class::Other), // global_prefetch_b8, tensor_{save,stop}
            95..=98 | 106..=109 => Uncounted(Class::VmemLoad), // *_load_async_to_lds_*
            99..=102 => Uncounted(Class::VmemStore),   // global_store_async_from_lds_*
            103..=105 | 112..=116 => Load,             // cluster_load_*, global_load_{monitor,tr}*
            _ => buffer_access(Gfx12, opcode),
        },
    }
}

/// Flat, global and scratch instructions share nearly all opcodes with buffers.
pub fn flat_access(generation: Generation, opcode: u64) -> VectorAccess {
    match generation {
        Gfx9 => match opcode {
            38..=42 => VectorAccess::Load, // *_load_lds_*
            _ => buffer_access(generation, opcode),
        },
        Gfx10 | Gfx11 | Gfx12 | Gfx1250 => buffer_access(generation, opcode),
    }
}

pub fn image_access(generation: Generation, opcode: u64) -> VectorAccess {
    use VectorAccess::*;
    match generation {
        Gfx9 => match opcode {
            8..=11 => Store,
            15..=31 => Atomic,
            _ => Load,
        },
        Gfx10 => match opcode {
            230 | 231 => RayTracing,
            _ => image_access(Gfx9, opcode),
        },
        Gfx11 => match opcode {
            6..=9 => Store,
            10..=22 => Atomic,
            25 | 26 => RayTracing,
            _ => Load,
        },
        Gfx12 | Gfx1250 => match opcode {
            128 | 129 => RayTracing,
            131..=135 => Atomic,
            _ => image_access(Gfx11, opcode),
        },
    }
}
