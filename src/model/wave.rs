//! A wave traced in detail. Its long lists are kept as columns, since nearly all rows of a capture
//! are here.

use super::{Category, InstructionRow, Piece, SpilledLists, WaveState};

/// The `code_id` of an instruction whose address was not found.
pub const NO_CODE: i32 = -1;

/// Cycles and lengths lie within this of 0 (a day at 3 GHz), so that sums of a few cannot overflow.
pub const MAX_CYCLE: i64 = 1 << 48;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wave {
    /// Set by `derive`.
    pub wave_id: i32,
    pub se: i32,
    pub cu: Option<i32>,
    pub simd: i32,
    pub slot: i32,
    pub begin_cycle: i64,
    pub end_cycle: i64,
    pub kernel_id: Option<i32>,
    pub instructions: Instructions,
    pub timeline: Timeline,
    /// Has all of a long wave's instructions and timeline, in place of the two fields above. No
    /// wave has it after `derive`.
    pub spilled: Option<Box<SpilledLists>>,
    /// Set by `derive`.
    pub piece: Piece,
    pub waits: Vec<Wait>,
    /// The timeline's total for idle, exec, wait and stall, at the places of their codes, with the
    /// earlier pieces. Set by `derive`.
    pub state_cycles: [i64; 5],
}

impl Wave {
    /// With those that are spilled, or in earlier pieces.
    pub fn instruction_count(&self) -> usize {
        let spilled = self.spilled.as_ref();
        let spilled = spilled.map_or(0, |lists| lists.instructions.len());
        self.piece.earlier_instructions + spilled + self.instructions.len()
    }

    /// How many of [`Self::instruction_count`] have a `code_id`.
    pub fn stitched_count(&self) -> usize {
        let spilled = self
            .spilled_instructions()
            .filter(|row| row.code_id != NO_CODE);
        // A sum of 32 bits vectorises best, and lists in memory are far too short to overflow it.
        let held = self
            .instructions
            .code_id
            .iter()
            .map(|&id| u32::from(id != NO_CODE));
        self.piece.earlier_stitched + spilled.count() + held.sum::<u32>() as usize
    }

    /// That of the first instruction that has one.
    pub fn first_code_id(&self) -> Option<i32> {
        let held = self.instructions.code_id.iter().copied();
        let mut ids = self
            .spilled_instructions()
            .map(|row| row.code_id)
            .chain(held);
        ids.find(|&id| id != NO_CODE)
    }

    pub fn categories(&self) -> impl Iterator<Item = Category> {
        let held = self.instructions.category.iter().copied();
        self.spilled_instructions()
            .map(|row| row.category)
            .chain(held)
    }

    fn spilled_instructions(&self) -> impl Iterator<Item = InstructionRow> {
        self.spilled
            .iter()
            .flat_map(|lists| lists.instructions.iter())
    }

    /// When the first stretch of `timeline` starts.
    pub fn timeline_begin(&self) -> i64 {
        self.begin_cycle.wrapping_add(self.piece.earlier_cycles)
    }

    /// When each stretch of the timeline starts.
    pub fn stretch_starts(&self) -> impl ExactSizeIterator<Item = i64> {
        let mut next = self.timeline_begin();
        self.timeline.duration_cycles.iter().map(move |&duration| {
            let start = next;
            next = next.wrapping_add(duration);
            start
        })
    }
}

/// Columns of one length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instructions {
    pub cycle: Vec<i64>,
    pub category: Vec<Category>,
    pub stall_cycles: Vec<i64>,
    pub duration_cycles: Vec<i64>,
    /// [`NO_CODE`] where unknown.
    pub code_id: Vec<i32>,
    /// Empty until `derive` fills it.
    pub idle_cycles: Vec<i64>,
}

impl Instructions {
    pub fn with_capacity(rows: usize) -> Self {
        Self {
            cycle: Vec::with_capacity(rows),
            category: Vec::with_capacity(rows),
            stall_cycles: Vec::with_capacity(rows),
            duration_cycles: Vec::with_capacity(rows),
            code_id: Vec::with_capacity(rows),
            idle_cycles: Vec::new(),
        }
    }

    #[inline]
    pub fn push(
        &mut self,
        cycle: i64,
        category: Category,
        stall_cycles: i64,
        duration_cycles: i64,
        code_id: i32,
    ) {
        self.cycle.push(cycle);
        self.category.push(category);
        self.stall_cycles.push(stall_cycles);
        self.duration_cycles.push(duration_cycles);
        self.code_id.push(code_id);
    }

    pub fn len(&self) -> usize {
        self.cycle.len()
    }
}

/// Stretches in one state, laid end to end from the wave's begin. Columns of one length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    pub state: Vec<WaveState>,
    pub duration_cycles: Vec<i64>,
}

impl Timeline {
    #[inline]
    pub fn push(&mut self, state: WaveState, duration_cycles: i64) {
        self.state.push(state);
        self.duration_cycles.push(duration_cycles);
    }

    pub fn len(&self) -> usize {
        self.state.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (WaveState, i64)> {
        self.state
            .iter()
            .copied()
            .zip(self.duration_cycles.iter().copied())
    }
}

/// How often one wait instruction of a wave retired one memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait {
    pub code_id: i32,
    pub producer_code_id: i32,
    pub count: i64,
}

/// Rows of `wstates` for one state. Columns of one length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WaveCounts {
    pub state: WaveState,
    pub cycle: Vec<i64>,
    pub waves: Vec<i64>,
}
