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
pub enum Kind {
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
pub enum Counter {
    Load,
    Store,
    Sample,
    Bvh,
    Lds,
    Scalar,
    Export,
}

impl Counter {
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
pub enum Effect {
    None,
    /// Starts an operation that finishes in order with the others on its counter.
    Ordered(Counter),
    /// Starts one that can overtake them: scalar memory.
    Unordered(Counter),
    /// Starts a flat access, which is unordered on both this counter and [`Counter::Lds`].
    Flat(Counter),
    /// Waits until each counter is at most its limit.
    Wait([u8; Counter::COUNT]),
}

impl Effect {
    /// The limit of a counter that a wait leaves alone.
    pub const NO_LIMIT: u8 = u8::MAX;
    pub(super) const WAIT_IDLE: Self = Self::Wait([0; Counter::COUNT]);

    pub(super) fn wait(limits: impl IntoIterator<Item = (Counter, u32)>) -> Self {
        let mut all = [Self::NO_LIMIT; Counter::COUNT];
        for (counter, limit) in limits {
            all[counter as usize] = limit.min(u32::from(Self::NO_LIMIT) - 1) as u8;
        }
        Self::Wait(all)
    }

    /// The limits packed into the operand of gfx12's `s_wait_loadcnt_dscnt` and `s_wait_storecnt_dscnt`.
    pub(super) fn wait_with_lds(counter: Counter, operand: u32) -> Self {
        Self::wait([(counter, operand >> 8 & 63), (Counter::Lds, operand & 63)])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Op {
    pub kind: Kind,
    pub effect: Effect,
    /// For a direct branch or call: words from the next instruction to the target.
    pub offset: Option<i16>,
}

impl From<Kind> for Op {
    fn from(kind: Kind) -> Self {
        Self {
            kind,
            effect: Effect::None,
            offset: None,
        }
    }
}

impl Op {
    pub(super) fn with_effect(isa: Isa, kind: Kind, effect: Effect) -> Self {
        let effect = match effect {
            Effect::Ordered(counter) => Effect::Ordered(counter.within(isa)),
            Effect::Unordered(counter) => Effect::Unordered(counter.within(isa)),
            Effect::Flat(counter) => Effect::Flat(counter.within(isa)),
            Effect::None | Effect::Wait(_) => effect,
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
        let offset = matches!(kind, Kind::Branch | Kind::Goto | Kind::Call)
            .then(|| last_number(operands).map(|offset| offset as i16))
            .flatten();
        Self {
            offset,
            ..Self::with_effect(isa, kind, effect_of(isa, kind, name, operands))
        }
    }
}

fn kind_of(isa: Isa, name: &str) -> Kind {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let Some(scalar) = name.strip_prefix("s_") else {
        return match name {
            _ if starts(&["v_mfma_scale_"]) => Kind::ScaledMfma,
            _ if starts(&["v_"]) => Kind::Valu,
            "exp" | "export" | "buffer_nop" => Kind::Silent,
            _ if starts(&["image_bvh"]) || (isa >= Isa::Gfx12 && starts(&["ds_bvh"])) => Kind::Bvh,
            _ if starts(&[
                "buffer_", "tbuffer_", "global_", "scratch_", "image_", "cluster_", "tensor_",
                "dds_",
            ]) =>
            {
                Kind::Vmem
            }
            _ if starts(&["flat_"]) => Kind::Flat,
            _ if starts(&["ds_", "lds_"]) => Kind::Lds,
            _ => Kind::Unknown,
        };
    };
    const IMMEDIATE: &str = "wait nop sleep wakeup barrier sendmsg trap ttracedata setprio sethalt setkill setvskip \
                             clause version icache_inv inst_prefetch set_inst_ incperflevel decperflevel monitor";
    let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| scalar.starts_with(prefix));
    match scalar {
        "branch" => Kind::Goto,
        "cbranch_i_fork" | "cbranch_g_fork" | "cbranch_join" => Kind::Unknown,
        "barrier" if isa == Isa::Gfx9 => Kind::Barrier,
        "barrier_wait" => Kind::BarrierWait,
        "memtime" | "gl1_inv" => Kind::OddSmem,
        "setprio_inc_wg" => Kind::Salu,
        // One encoding under two names, which leaves a record only before gfx12.
        "wait_alu" | "waitcnt_depctr" if isa >= Isa::Gfx12 => Kind::Silent,
        _ if starts("prefetch buffer_prefetch") => Kind::OddSmem,
        _ if starts("cbranch") => Kind::Branch,
        _ if starts("call_") => Kind::Call,
        _ if starts("setpc swappc rfe set_pc swap_pc add_pc") => Kind::Jump,
        _ if starts("endpgm") => Kind::End,
        _ if starts("delay set_vgpr") => Kind::Silent,
        _ if starts(IMMEDIATE) => Kind::Immediate,
        _ if starts("load store buffer scratch atomic atc dcache memrealtime") => Kind::Smem,
        _ => Kind::Salu,
    }
}

fn effect_of(isa: Isa, kind: Kind, name: &str, operands: &str) -> Effect {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let vector_counter = || {
        let returns = operands
            .split_whitespace()
            .any(|word| word == "glc" || word.contains("_RETURN"));
        match name {
            _ if has(&["_store", "global_wb"]) || (has(&["_atomic"]) && !returns) => Counter::Store,
            _ if has(&[
                "image_sample",
                "image_gather",
                "image_get_lod",
                "image_msaa",
            ]) =>
            {
                Counter::Sample
            }
            _ => Counter::Load,
        }
    };
    match kind {
        Kind::Smem | Kind::OddSmem if has(&["prefetch", "atc_probe"]) => Effect::None,
        Kind::Smem | Kind::OddSmem => Effect::Unordered(Counter::Scalar),
        Kind::Vmem if has(&["buffer_gl", "prefetch", "async", "tensor_"]) => Effect::None,
        Kind::Vmem => Effect::Ordered(vector_counter()),
        Kind::Flat if has(&["prefetch"]) => Effect::None,
        Kind::Flat => Effect::Flat(vector_counter()),
        Kind::Lds if has(&["param_load", "direct_load"]) => Effect::Ordered(Counter::Export),
        Kind::Bvh if name.starts_with("image_") => Effect::Ordered(Counter::Bvh),
        Kind::Lds | Kind::Bvh => Effect::Ordered(Counter::Lds),
        Kind::Immediate if name.starts_with("s_sendmsg") => Effect::Ordered(Counter::Scalar),
        Kind::Immediate if name.starts_with("s_wait") => {
            wait_of(isa, name, operands).unwrap_or(Effect::None)
        }
        _ => Effect::None,
    }
}

fn wait_of(isa: Isa, name: &str, operands: &str) -> Option<Effect> {
    let counter = |name: &str| match name {
        "vmcnt" | "loadcnt" => Some(Counter::Load),
        "vscnt" | "storecnt" => Some(Counter::Store),
        "lgkmcnt" | "dscnt" => Some(Counter::Lds),
        "samplecnt" => Some(Counter::Sample),
        "bvhcnt" => Some(Counter::Bvh),
        "kmcnt" => Some(Counter::Scalar),
        "expcnt" => Some(Counter::Export),
        _ => None,
    };
    Some(
        match name
            .split_once('_')?
            .1
            .split_once('_')
            .map(|(_, counters)| counters)
        {
            Some("idle") => Effect::WAIT_IDLE,
            // gfx12 keeps `s_waitcnt` for old code, and takes it as a wait for everything.
            None if isa >= Isa::Gfx12 => Effect::WAIT_IDLE,
            None => Effect::wait(operands.split_whitespace().filter_map(|term| {
                let (name, limit) = term.strip_suffix(')')?.split_once('(')?;
                Some((counter(name)?, limit.parse().ok()?))
            })),
            Some(counters) => match counters.strip_suffix("_dscnt") {
                Some(first) => {
                    Effect::wait_with_lds(counter(first)?, last_number(operands)? as u32)
                }
                None => Effect::wait([(counter(counters)?, last_number(operands)? as u32)]),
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
        assert_eq!(effect(Isa::Gfx9), Effect::Ordered(Counter::Load));
        assert_eq!(effect(Isa::Gfx10), Effect::Ordered(Counter::Store));
    }

    #[test]
    fn text_that_is_no_instruction_is_unknown() {
        for text in ["", " ", ".long 0xffffffff", "<unknown>", "é"] {
            assert_eq!(Op::from_text(Isa::Gfx11, text), Kind::Unknown.into());
        }
    }
}
