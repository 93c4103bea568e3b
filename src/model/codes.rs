//! Small vocabularies. Codes that come from hardware are open newtypes, so that unknown values
//! survive.

use std::borrow::Cow;

/// The hardware's category of an executed instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Category(pub u8);

impl Category {
    pub const NONE: Self = Self(0);
    pub const SMEM: Self = Self(1);
    pub const SALU: Self = Self(2);
    pub const VMEM: Self = Self(3);
    pub const FLAT: Self = Self(4);
    pub const LDS: Self = Self(5);
    pub const VALU: Self = Self(6);
    pub const JUMP: Self = Self(7);
    pub const NEXT: Self = Self(8);
    pub const IMMED: Self = Self(9);
    pub const CONTEXT: Self = Self(10);
    pub const MESSAGE: Self = Self(11);
    pub const BVH: Self = Self(12);

    pub fn name(self) -> Cow<'static, str> {
        const NAMES: [&str; 13] = [
            "none", "smem", "salu", "vmem", "flat", "lds", "valu", "jump", "next", "immed",
            "context", "message", "bvh",
        ];
        name_or_number(&NAMES, self.0)
    }
}

/// What a wave is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WaveState(pub u8);

impl WaveState {
    pub const IDLE: Self = Self(1);
    pub const EXEC: Self = Self(2);
    pub const WAIT: Self = Self(3);
    pub const STALL: Self = Self(4);

    pub fn name(self) -> Cow<'static, str> {
        name_or_number(&["empty", "idle", "exec", "wait", "stall"], self.0)
    }
}

fn name_or_number(names: &[&'static str], code: u8) -> Cow<'static, str> {
    names
        .get(usize::from(code))
        .map_or_else(|| code.to_string().into(), |&name| name.into())
}

/// What a static instruction does: finer than [`Category`], and known from the instruction alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Matrix,
    Valu,
    Salu,
    Smem,
    VmemLoad,
    VmemStore,
    Lds,
    Branch,
    Barrier,
    WaitVmem,
    WaitLgkm,
    WaitMixed,
    Nop,
    End,
    Other,
}

impl Class {
    #[cfg(feature = "query")]
    pub const ALL: [Self; 15] = [
        Self::Matrix,
        Self::Valu,
        Self::Salu,
        Self::Smem,
        Self::VmemLoad,
        Self::VmemStore,
        Self::Lds,
        Self::Branch,
        Self::Barrier,
        Self::WaitVmem,
        Self::WaitLgkm,
        Self::WaitMixed,
        Self::Nop,
        Self::End,
        Self::Other,
    ];

    /// The class of a wait for vector memory, for LDS or scalar memory, or for both.
    pub fn of_wait(for_vector_memory: bool, for_lds_or_scalar: bool) -> Self {
        match (for_vector_memory, for_lds_or_scalar) {
            (true, true) => Self::WaitMixed,
            (true, false) => Self::WaitVmem,
            (false, true) => Self::WaitLgkm,
            (false, false) => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Valu => "valu",
            Self::Salu => "salu",
            Self::Smem => "smem",
            Self::VmemLoad => "vmem_load",
            Self::VmemStore => "vmem_store",
            Self::Lds => "lds",
            Self::Branch => "branch",
            Self::Barrier => "barrier",
            Self::WaitVmem => "wait_vmem",
            Self::WaitLgkm => "wait_lgkm",
            Self::WaitMixed => "wait_mixed",
            Self::Nop => "nop",
            Self::End => "end",
            Self::Other => "other",
        }
    }
}
