//! The opcodes of scalar arithmetic and program control on each generation. Only those that differ
//! from the rest of their family in length or effect are listed.

use crate::isa::bit_field::BitField;
use crate::isa::generation::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250};
use crate::isa::op::WaitCounter;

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
