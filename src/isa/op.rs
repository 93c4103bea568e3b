//! What stitching needs to know about an instruction.

use super::generation::Generation;

/// Which trace records an instruction can leave, and where the wave goes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpKind {
    Valu,
    /// gfx950: a scale load and an MFMA, of which the trace times only the second.
    ScaledMfma,
    Salu,
    Smem,
    /// Encoded as scalar memory, but not always traced as such: real gfx12 traces have
    /// `s_prefetch*` as immediates, and AMD's decoder expects `s_memtime` and `s_gl1_inv` as scalar
    /// ALU.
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

impl OpKind {
    /// Whether the wave never goes on with the next instruction in memory.
    pub fn never_falls_through(self) -> bool {
        matches!(self, Self::End | Self::Goto | Self::Jump)
    }
}

/// A hardware count of unfinished operations, as gfx12 splits them. Older sets share one between
/// several.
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

    /// The counter that does this one's work on `generation`.
    fn within(self, generation: Generation) -> Self {
        match self {
            Self::Store if !generation.has_store_counter() => Self::Load,
            Self::Sample | Self::Bvh if !generation.has_split_counters() => Self::Load,
            Self::Scalar if !generation.has_split_counters() => Self::Lds,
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

    pub(super) fn waits_for(self, counter: WaitCounter) -> bool {
        matches!(self, Self::Wait(limits) if limits[counter as usize] != Self::NO_LIMIT)
    }

    /// The limits packed into the operand of gfx12's `s_wait_loadcnt_dscnt` and
    /// `s_wait_storecnt_dscnt`.
    pub(super) fn wait_with_lds(counter: WaitCounter, operand: u32) -> Self {
        let (limit, lds_limit) = (operand >> 8 & 63, operand & 63);
        Self::wait([(counter, limit), (WaitCounter::Lds, lds_limit)])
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
    pub(super) fn with_effect(generation: Generation, kind: OpKind, effect: CounterEffect) -> Self {
        let effect = match effect {
            CounterEffect::Ordered(counter) => CounterEffect::Ordered(counter.within(generation)),
            CounterEffect::Unordered(counter) => {
                CounterEffect::Unordered(counter.within(generation))
            }
            CounterEffect::Flat(counter) => CounterEffect::Flat(counter.within(generation)),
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
}
