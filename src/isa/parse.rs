//! An instruction's [`Op`] from its disassembly, for code that is known only from a listing.

use super::generation::Generation;
use super::op::{CounterEffect, Op, OpKind, WaitCounter};

impl Op {
    /// Reads an instruction as LLVM prints it.
    pub fn from_text(generation: Generation, text: &str) -> Self {
        let text = text.trim();
        let (name, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let kind = kind_of(generation, name);
        let offset = match kind {
            OpKind::Branch | OpKind::Goto | OpKind::Call => last_number(operands),
            _ => None,
        };
        Self {
            offset: offset.map(|offset| offset as i16),
            ..Self::with_effect(
                generation,
                kind,
                effect_of(generation, kind, name, operands),
            )
        }
    }
}

/// `prefixes` are separated by spaces.
fn starts_with_any(name: &str, prefixes: &str) -> bool {
    prefixes.split(' ').any(|prefix| name.starts_with(prefix))
}

fn kind_of(generation: Generation, name: &str) -> OpKind {
    const VECTOR_MEMORY: &str = "buffer_ tbuffer_ global_ scratch_ image_ cluster_ tensor_ dds_";
    if let Some(scalar) = name.strip_prefix("s_") {
        return scalar_kind(generation, scalar);
    }
    let starts = |prefixes| starts_with_any(name, prefixes);
    match name {
        _ if starts("v_mfma_scale_") => OpKind::ScaledMfma,
        _ if starts("v_") => OpKind::Valu,
        "exp" | "export" | "buffer_nop" => OpKind::Silent,
        _ if starts("image_bvh") => OpKind::Bvh,
        _ if starts("ds_bvh") && generation.traces_bvh_stack_as_bvh() => OpKind::Bvh,
        _ if starts(VECTOR_MEMORY) => OpKind::Vmem,
        _ if starts("flat_") => OpKind::Flat,
        _ if starts("ds_ lds_") => OpKind::Lds,
        _ => OpKind::Unknown,
    }
}

/// `name` is without its `s_`.
fn scalar_kind(generation: Generation, name: &str) -> OpKind {
    const IMMEDIATE: &str = "wait nop sleep wakeup barrier sendmsg trap ttracedata setprio \
        sethalt setkill setvskip clause version icache_inv inst_prefetch set_inst_ incperflevel \
        decperflevel monitor";
    let starts = |prefixes| starts_with_any(name, prefixes);
    match name {
        "branch" => OpKind::Goto,
        "cbranch_i_fork" | "cbranch_g_fork" | "cbranch_join" => OpKind::Unknown,
        "barrier" if generation.traces_barrier_as_message() => OpKind::Barrier,
        "barrier_wait" => OpKind::BarrierWait,
        "memtime" | "gl1_inv" => OpKind::OddSmem,
        "setprio_inc_wg" => OpKind::Salu,
        // One encoding under two names.
        "wait_alu" | "waitcnt_depctr" if !generation.traces_alu_waits() => OpKind::Silent,
        _ if starts("prefetch buffer_prefetch") => OpKind::OddSmem,
        _ if starts("cbranch") => OpKind::Branch,
        _ if starts("call_") => OpKind::Call,
        _ if starts("setpc swappc rfe set_pc swap_pc add_pc") => OpKind::Jump,
        _ if starts("endpgm") => OpKind::End,
        _ if starts("delay set_vgpr") => OpKind::Silent,
        _ if starts(IMMEDIATE) => OpKind::Immediate,
        _ if starts("load store buffer scratch atomic atc dcache memrealtime") => OpKind::Smem,
        _ => OpKind::Salu,
    }
}

fn effect_of(generation: Generation, kind: OpKind, name: &str, operands: &str) -> CounterEffect {
    const SAMPLES: &str = "image_sample image_gather image_get_lod image_msaa";
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let vector_counter = || {
        let returns = operands
            .split_whitespace()
            .any(|word| word == "glc" || word.contains("_RETURN"));
        match name {
            _ if has(&["_store", "global_wb"]) || (has(&["_atomic"]) && !returns) => {
                WaitCounter::Store
            }
            _ if starts_with_any(name, SAMPLES) => WaitCounter::Sample,
            _ => WaitCounter::Load,
        }
    };
    match kind {
        OpKind::Smem | OpKind::OddSmem if has(&["prefetch", "atc_probe"]) => CounterEffect::None,
        OpKind::Smem | OpKind::OddSmem => CounterEffect::Unordered(WaitCounter::Scalar),
        OpKind::Vmem if has(&["buffer_gl", "prefetch", "async", "tensor_"]) => CounterEffect::None,
        OpKind::Vmem => CounterEffect::Ordered(vector_counter()),
        OpKind::Flat if has(&["prefetch"]) => CounterEffect::None,
        OpKind::Flat => CounterEffect::Flat(vector_counter()),
        OpKind::Lds if has(&["param_load", "direct_load"]) => {
            CounterEffect::Ordered(WaitCounter::Export)
        }
        OpKind::Bvh if name.starts_with("image_") => CounterEffect::Ordered(WaitCounter::Bvh),
        OpKind::Lds | OpKind::Bvh => CounterEffect::Ordered(WaitCounter::Lds),
        OpKind::Immediate if name.starts_with("s_sendmsg") => {
            CounterEffect::Ordered(WaitCounter::Scalar)
        }
        OpKind::Immediate if name.starts_with("s_wait") => {
            wait_of(generation, name, operands).unwrap_or(CounterEffect::None)
        }
        _ => CounterEffect::None,
    }
}

fn wait_of(generation: Generation, name: &str, operands: &str) -> Option<CounterEffect> {
    let counter = |name: &str| match name {
        "vmcnt" | "loadcnt" => Some(WaitCounter::Load),
        "vscnt" | "storecnt" => Some(WaitCounter::Store),
        "lgkmcnt" | "dscnt" => Some(WaitCounter::Lds),
        "samplecnt" => Some(WaitCounter::Sample),
        "bvhcnt" => Some(WaitCounter::Bvh),
        "kmcnt" => Some(WaitCounter::Scalar),
        "expcnt" => Some(WaitCounter::Export),
        _ => None,
    };
    // What follows `s_wait_` or `s_waitcnt_`. Plain `s_waitcnt` names its counters as operands.
    let suffix = name.splitn(3, '_').nth(2);
    let named_limit = |term: &str| {
        let (name, limit) = term.strip_suffix(')')?.split_once('(')?;
        Some((counter(name)?, limit.parse().ok()?))
    };
    Some(match suffix {
        Some("idle") => CounterEffect::WAIT_IDLE,
        // gfx12 keeps `s_waitcnt` for old code, and takes it as a wait for everything.
        None if generation.has_split_counters() => CounterEffect::WAIT_IDLE,
        None => CounterEffect::wait(operands.split_whitespace().filter_map(named_limit)),
        Some(counters) => {
            let limit = last_number(operands)? as u32;
            match counters.strip_suffix("_dscnt") {
                Some(first) => CounterEffect::wait_with_lds(counter(first)?, limit),
                None => CounterEffect::wait([(counter(counters)?, limit)]),
            }
        }
    })
}

fn last_number(operands: &str) -> Option<i64> {
    let word = operands.split([' ', '\t', ',']).next_back()?;
    match word.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16).ok(),
        None => word.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backward_offset_is_printed_unsigned_or_signed() {
        for text in [
            "s_cbranch_scc1 65533",
            "s_cbranch_scc1 -3",
            "s_call_b64 s[30:31], 0xfffd",
        ] {
            assert_eq!(
                Op::from_text(Generation::Gfx9, text).target(0x100),
                Some(0xf8),
                "{text}"
            );
        }
    }

    #[test]
    fn a_label_or_a_target_below_zero_gives_no_target() {
        assert_eq!(
            Op::from_text(Generation::Gfx9, "s_branch label_12").target(0x100),
            None
        );
        assert_eq!(
            Op::from_text(Generation::Gfx9, "s_branch -9").target(0),
            None
        );
    }

    #[test]
    fn a_store_has_its_own_counter_from_gfx10() {
        let effect =
            |generation| Op::from_text(generation, "global_store_dword v0, v1, s[0:1]").effect;
        assert_eq!(
            effect(Generation::Gfx9),
            CounterEffect::Ordered(WaitCounter::Load)
        );
        assert_eq!(
            effect(Generation::Gfx10),
            CounterEffect::Ordered(WaitCounter::Store)
        );
    }

    #[test]
    fn text_that_is_no_instruction_is_unknown() {
        for text in ["", " ", ".long 0xffffffff", "<unknown>", "é"] {
            assert_eq!(
                Op::from_text(Generation::Gfx11, text),
                OpKind::Unknown.into()
            );
        }
    }
}
