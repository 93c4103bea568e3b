//! What following a wave through its code needs to know about an instruction, and how to tell it from disassembly.

/// An instruction set. Chips of one set differ only in which opcodes they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

/// Which trace records an instruction can leave, and where the wave goes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpKind {
    Valu,
    /// gfx950: a scale load and an MFMA, of which the trace times only the second.
    ScaledMfma,
    Salu,
    Smem,
    /// Encoded as scalar memory, but not always traced as such: real gfx12 traces have `s_prefetch*` as immediates,
    /// and AMD's decoder expects `s_memtime` and `s_gl1_inv` as scalar ALU.
    OddSmem,
    Vmem,
    Flat,
    Lds,
    Bvh,
    /// Needs no execution unit: waits, nops, messages.
    Immediate,
    /// gfx9's `s_barrier`, which can leave two records.
    Barrier,
    /// gfx12's `s_barrier_wait`, which can leave none.
    BarrierWait,
    /// Never leaves a record.
    Silent,
    /// A conditional branch.
    Branch,
    /// `s_branch`.
    Goto,
    /// `s_call_b64`.
    Call,
    /// Continues at an address held in a register.
    Jump,
    End,
    Unknown,
}

/// A hardware count of unfinished operations, as gfx12 splits them. Older sets share one between several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitCounter {
    Load,
    Store,
    Sample,
    Bvh,
    Lds,
    Scalar,
    Export,
}

impl WaitCounter {
    pub const COUNT: usize = 7;

    /// The counter that does this one's work in `isa`.
    fn within(self, isa: Isa) -> Self {
        match self {
            Self::Store if isa == Isa::Gfx9 => Self::Load,
            Self::Sample | Self::Bvh if isa < Isa::Gfx12 => Self::Load,
            Self::Scalar if isa < Isa::Gfx12 => Self::Lds,
            _ => self,
        }
    }
}

/// What an instruction does to the counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterEffect {
    None,
    /// Starts an operation that finishes in order with the others on its counter.
    Ordered(WaitCounter),
    /// Starts one that can overtake them: scalar memory.
    Unordered(WaitCounter),
    /// Starts a flat access, which is unordered on both this counter and [`WaitCounter::Lds`].
    Flat(WaitCounter),
    /// Waits until each counter is at most its limit.
    Wait([u8; WaitCounter::COUNT]),
}

impl CounterEffect {
    /// The limit of a counter that a wait leaves alone.
    pub const NO_LIMIT: u8 = u8::MAX;
    pub(super) const WAIT_IDLE: Self = Self::Wait([0; WaitCounter::COUNT]);

    pub(super) fn wait(limits: impl IntoIterator<Item = (WaitCounter, u32)>) -> Self {
        let mut all = [Self::NO_LIMIT; WaitCounter::COUNT];
        for (counter, limit) in limits {
            all[counter as usize] = limit.min(u32::from(Self::NO_LIMIT) - 1) as u8;
        }
        Self::Wait(all)
    }

    /// The limits packed into the operand of gfx12's `s_wait_loadcnt_dscnt` and `s_wait_storecnt_dscnt`.
    pub(super) fn wait_with_lds(counter: WaitCounter, operand: u32) -> Self {
        Self::wait([
            (counter, operand >> 8 & 63),
            (WaitCounter::Lds, operand & 63),
        ])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Op {
    pub kind: OpKind,
    pub effect: CounterEffect,
    /// For a direct branch or call: words from the next instruction to the target.
    pub offset: Option<i16>,
}

impl From<OpKind> for Op {
    fn from(kind: OpKind) -> Self {
        Self {
            kind,
            effect: CounterEffect::None,
            offset: None,
        }
    }
}

impl Op {
    pub(super) fn with_effect(isa: Isa, kind: OpKind, effect: CounterEffect) -> Self {
        let effect = match effect {
            CounterEffect::Ordered(counter) => CounterEffect::Ordered(counter.within(isa)),
            CounterEffect::Unordered(counter) => CounterEffect::Unordered(counter.within(isa)),
            CounterEffect::Flat(counter) => CounterEffect::Flat(counter.within(isa)),
            CounterEffect::None | CounterEffect::Wait(_) => effect,
        };
        Self {
            kind,
            effect,
            offset: None,
        }
    }

    /// Where a direct branch or call at `address` leads.
    pub fn target(self, address: u64) -> Option<u64> {
        address.checked_add_signed(4 + 4 * i64::from(self.offset?))
    }

    /// Reads an instruction as LLVM prints it.
    pub fn from_text(isa: Isa, text: &str) -> Self {
        let text = text.trim();
        let (name, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let kind = kind_of(isa, name);
        let offset = matches!(kind, OpKind::Branch | OpKind::Goto | OpKind::Call)
            .then(|| last_number(operands).map(|offset| offset as i16))
            .flatten();
        Self {
            offset,
            ..Self::with_effect(isa, kind, effect_of(isa, kind, name, operands))
        }
    }
}

fn kind_of(isa: Isa, name: &str) -> OpKind {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let Some(scalar) = name.strip_prefix("s_") else {
        return match name {
            _ if starts(&["v_mfma_scale_"]) => OpKind::ScaledMfma,
            _ if starts(&["v_"]) => OpKind::Valu,
            "exp" | "export" | "buffer_nop" => OpKind::Silent,
            _ if starts(&["image_bvh"]) || (isa >= Isa::Gfx12 && starts(&["ds_bvh"])) => {
                OpKind::Bvh
            }
            _ if starts(&[
                "buffer_", "tbuffer_", "global_", "scratch_", "image_", "cluster_", "tensor_",
                "dds_",
            ]) =>
            {
                OpKind::Vmem
            }
            _ if starts(&["flat_"]) => OpKind::Flat,
            _ if starts(&["ds_", "lds_"]) => OpKind::Lds,
            _ => OpKind::Unknown,
        };
    };
    const IMMEDIATE: &str = "wait nop sleep wakeup barrier sendmsg trap ttracedata setprio sethalt setkill setvskip \
                             clause version icache_inv inst_prefetch set_inst_ incperflevel decperflevel monitor";
    let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| scalar.starts_with(prefix));
    match scalar {
        "branch" => OpKind::Goto,
        "cbranch_i_fork" | "cbranch_g_fork" | "cbranch_join" => OpKind::Unknown,
        "barrier" if isa == Isa::Gfx9 => OpKind::Barrier,
        "barrier_wait" => OpKind::BarrierWait,
        "memtime" | "gl1_inv" => OpKind::OddSmem,
        "setprio_inc_wg" => OpKind::Salu,
        // One encoding under two names, which leaves a record only before gfx12.
        "wait_alu" | "waitcnt_depctr" if isa >= Isa::Gfx12 => OpKind::Silent,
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

fn effect_of(isa: Isa, kind: OpKind, name: &str, operands: &str) -> CounterEffect {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let vector_counter = || {
        let returns = operands
            .split_whitespace()
            .any(|word| word == "glc" || word.contains("_RETURN"));
        match name {
            _ if has(&["_store", "global_wb"]) || (has(&["_atomic"]) && !returns) => {
                WaitCounter::Store
            }
            _ if has(&[
                "image_sample",
                "image_gather",
                "image_get_lod",
                "image_msaa",
            ]) =>
            {
                WaitCounter::Sample
            }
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
            wait_of(isa, name, operands).unwrap_or(CounterEffect::None)
        }
        _ => CounterEffect::None,
    }
}

fn wait_of(isa: Isa, name: &str, operands: &str) -> Option<CounterEffect> {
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
    Some(
        match name
            .split_once('_')?
            .1
            .split_once('_')
            .map(|(_, counters)| counters)
        {
            Some("idle") => CounterEffect::WAIT_IDLE,
            // gfx12 keeps `s_waitcnt` for old code, and takes it as a wait for everything.
            None if isa >= Isa::Gfx12 => CounterEffect::WAIT_IDLE,
            None => CounterEffect::wait(operands.split_whitespace().filter_map(|term| {
                let (name, limit) = term.strip_suffix(')')?.split_once('(')?;
                Some((counter(name)?, limit.parse().ok()?))
            })),
            Some(counters) => match counters.strip_suffix("_dscnt") {
                Some(first) => {
                    CounterEffect::wait_with_lds(counter(first)?, last_number(operands)? as u32)
                }
                None => CounterEffect::wait([(counter(counters)?, last_number(operands)? as u32)]),
            },
        },
    )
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
                Op::from_text(Isa::Gfx9, text).target(0x100),
                Some(0xf8),
                "{text}"
            );
        }
    }

    #[test]
    fn a_label_or_a_target_below_zero_gives_no_target() {
        assert_eq!(
            Op::from_text(Isa::Gfx9, "s_branch label_12").target(0x100),
            None
        );
        assert_eq!(Op::from_text(Isa::Gfx9, "s_branch -9").target(0), None);
    }

    #[test]
    fn a_store_has_its_own_counter_from_gfx10() {
        let effect = |isa| Op::from_text(isa, "global_store_dword v0, v1, s[0:1]").effect;
        assert_eq!(effect(Isa::Gfx9), CounterEffect::Ordered(WaitCounter::Load));
        assert_eq!(
            effect(Isa::Gfx10),
            CounterEffect::Ordered(WaitCounter::Store)
        );
    }

    #[test]
    fn text_that_is_no_instruction_is_unknown() {
        for text in ["", " ", ".long 0xffffffff", "<unknown>", "é"] {
            assert_eq!(Op::from_text(Isa::Gfx11, text), OpKind::Unknown.into());
        }
    }
}
