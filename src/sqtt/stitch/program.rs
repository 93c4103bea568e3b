//! Code laid out for walking: one flat array of steps, linked by index.

use rustc_hash::FxHashMap;

use crate::isa::{CounterEffect, Op, OpKind};
use crate::model::{Category, NO_CODE};
use crate::spill::Packed;
use crate::sqtt::output::Pc;

/// The position of a step in its [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeCursor(pub(super) u32);

impl CodeCursor {
    /// Code that is not at hand.
    pub const NOWHERE: Self = Self(0);
    /// After `s_endpgm`, where no record can be.
    pub(super) const ENDED: Self = Self(1);

    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Packed for CodeCursor {
    type Fields = [i64; 1];

    fn pack(self) -> [i64; 1] {
        [self.0.into()]
    }

    fn unpack([position]: [i64; 1]) -> Self {
        Self(position as u32)
    }
}

/// An instruction to add to a [`Program`].
#[derive(Clone, Copy, Debug)]
pub struct ProgramInstruction {
    pub code_id: i32,
    pub address: u64,
    pub length: u8,
    pub op: Op,
}

/// What the inner loops read of an instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct ProgramStep {
    /// A bit for each category that fits without a further check.
    plain: u16,
    pub kind: OpKind,
    /// Whether it touches a wait counter.
    pub has_effect: bool,
    /// Where a taken branch leads. For a silent step, the next one that is not silent.
    pub target: CodeCursor,
    pub code_id: i32,
}

impl ProgramStep {
    const fn filler(kind: OpKind) -> Self {
        Self {
            plain: 0,
            kind,
            has_effect: false,
            target: CodeCursor::NOWHERE,
            code_id: NO_CODE,
        }
    }

    #[inline(always)]
    pub fn takes_plainly(self, category: Category) -> bool {
        u32::from(self.plain) >> category.0.min(31) & 1 == 1
    }
}

fn plain_categories(kind: OpKind) -> &'static [Category] {
    match kind {
        OpKind::Valu | OpKind::ScaledMfma => &[Category::VALU],
        OpKind::Salu => &[Category::SALU],
        OpKind::Smem => &[Category::SMEM],
        OpKind::OddSmem => &[Category::SMEM, Category::SALU, Category::IMMED],
        // gfx9 reports `global_*` and `scratch_*` as flat.
        OpKind::Vmem => &[Category::VMEM, Category::FLAT],
        OpKind::Flat => &[Category::FLAT],
        OpKind::Lds => &[Category::LDS],
        OpKind::Bvh => &[Category::BVH],
        OpKind::Immediate => &[Category::IMMED, Category::MESSAGE],
        OpKind::Barrier => &[Category::IMMED],
        OpKind::Branch | OpKind::Goto => &[Category::NEXT, Category::JUMP],
        OpKind::BarrierWait
        | OpKind::Silent
        | OpKind::Call
        | OpKind::Jump
        | OpKind::End
        | OpKind::Unknown => &[],
    }
}

/// The code that the waves of one capture run. It only grows, so a [`CodeCursor`] stays good.
pub struct Program {
    pub(super) steps: Vec<ProgramStep>,
    /// One for each step.
    pub(super) effects: Vec<CounterEffect>,
    cursors: FxHashMap<Pc, CodeCursor>,
    /// Steps that lead to code not yet added, by where they lead.
    unlinked: FxHashMap<Pc, Vec<CodeCursor>>,
}

impl Default for Program {
    fn default() -> Self {
        Self {
            steps: vec![ProgramStep::filler(OpKind::Unknown); 2],
            effects: vec![CounterEffect::None; 2],
            cursors: FxHashMap::default(),
            unlinked: FxHashMap::default(),
        }
    }
}

impl Program {
    pub fn find(&self, pc: Pc) -> Option<CodeCursor> {
        self.cursors.get(&pc).copied()
    }

    pub fn code_id(&self, pc: Pc) -> Option<i32> {
        self.find(pc).map(|cursor| self.step(cursor).code_id)
    }

    #[inline(always)]
    pub(super) fn step(&self, cursor: CodeCursor) -> ProgramStep {
        self.steps[cursor.0 as usize]
    }

    /// Adds instructions of one code object, in rising order of address. Returns the targets of
    /// their branches and calls that are still missing.
    pub fn add(&mut self, object: Option<u64>, instructions: &[ProgramInstruction]) -> Vec<u64> {
        let first = self.steps.len();
        let mut links = Vec::new();
        self.steps.reserve(instructions.len() + 1);
        self.effects.reserve(instructions.len() + 1);
        self.cursors.reserve(instructions.len());
        for (index, instruction) in instructions.iter().enumerate() {
            let Op { kind, effect, .. } = instruction.op;
            let plain = plain_categories(kind)
                .iter()
                .map(|category| 1 << category.0)
                .sum();
            let step = ProgramStep {
                plain,
                has_effect: effect != CounterEffect::None,
                code_id: instruction.code_id,
                ..ProgramStep::filler(kind)
            };
            let cursor = self.push(step, effect);
            let pc = Pc {
                object,
                address: instruction.address,
            };
            self.cursors.insert(pc, cursor);
            for earlier in self.unlinked.remove(&pc).unwrap_or_default() {
                self.steps[earlier.0 as usize].target = cursor;
            }
            links.extend(
                instruction
                    .op
                    .target(instruction.address)
                    .map(|target| (cursor, target)),
            );

            // Where the instructions have a gap, a silent step leads to the code there.
            let end = instruction
                .address
                .saturating_add(instruction.length.into());
            if instructions
                .get(index + 1)
                .is_none_or(|next| next.address != end)
            {
                let filler = self.push(ProgramStep::filler(OpKind::Silent), CounterEffect::None);
                links.extend((end > instruction.address).then_some((filler, end)));
            }
        }
        self.link_silent_runs(first);

        let mut missing = Vec::new();
        for (cursor, address) in links {
            let pc = Pc { object, address };
            match self.find(pc) {
                Some(target) => self.steps[cursor.0 as usize].target = target,
                None => {
                    self.unlinked.entry(pc).or_default().push(cursor);
                    missing.extend((self.step(cursor).kind != OpKind::Silent).then_some(address));
                }
            }
        }
        missing
    }

    fn push(&mut self, step: ProgramStep, effect: CounterEffect) -> CodeCursor {
        self.steps.push(step);
        self.effects.push(effect);
        CodeCursor(self.steps.len() as u32 - 1)
    }

    /// Lets each silent instruction lead past all that follow it.
    fn link_silent_runs(&mut self, first: usize) {
        let mut next = CodeCursor::NOWHERE;
        for (index, step) in self.steps.iter_mut().enumerate().skip(first).rev() {
            if step.kind == OpKind::Silent && step.code_id != NO_CODE {
                step.target = next;
            } else {
                next = CodeCursor(index as u32);
            }
        }
    }
}
