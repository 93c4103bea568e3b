//! The opcodes of memory instructions on each generation. Those that are not listed are plain accesses.

use crate::isa::generation::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250};
use crate::isa::op::WaitCounter;
use crate::model::Class;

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
