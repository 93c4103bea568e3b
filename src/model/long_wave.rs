//! A wave that is too long for memory, such as a persistent kernel's. Its importer keeps its lists
//! in a temporary file, and `derive` hands it on in pieces.

use super::{BATCH_ROWS, Category, Instructions, Timeline, Wave, WaveState};
use crate::Result;
use crate::spill::{Packed, SpillFile, SpillList};

/// The most instructions, and the most stretches, in one piece.
pub const PIECE_ROWS: usize = BATCH_ROWS;

/// One row of [`Instructions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionRow {
    pub cycle: i64,
    pub category: Category,
    pub stall_cycles: i64,
    pub duration_cycles: i64,
    pub code_id: i32,
}

/// Both are in one file.
#[derive(Clone, Debug, PartialEq)]
pub struct SpilledLists {
    pub instructions: SpillList<InstructionRow>,
    pub timeline: SpillList<(WaveState, i64)>,
}

impl SpilledLists {
    pub fn new(file: &SpillFile) -> Self {
        Self {
            instructions: SpillList::in_file(file),
            timeline: SpillList::in_file(file),
        }
    }
}

/// Where a [`Wave`]'s lists lie within those of the whole wave. The default is that they are all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    pub earlier_instructions: usize,
    /// Those of them that have a `code_id`.
    pub earlier_stitched: usize,
    /// The length of the earlier stretches.
    pub earlier_cycles: i64,
    /// Whether the next [`Wave`] is a further piece of this one.
    pub continues: bool,
}

impl Wave {
    /// Moves what the lists in memory hold to the end of those in the temporary file.
    pub fn spill(&mut self) {
        let new_lists = || SpilledLists::new(&SpillFile::default()).into();
        let lists = self.spilled.get_or_insert_with(new_lists);
        let (instructions, timeline) = (&mut self.instructions, &mut self.timeline);
        lists.instructions.extend(instructions.rows());
        lists.timeline.extend(timeline.iter());
        (*instructions, *timeline) = Default::default();
    }

    /// Cuts the spilled lists into pieces that are in memory. Only the last has the waits.
    pub fn into_pieces(mut self) -> impl Iterator<Item = Result<Self>> {
        self.spill();
        let lists = *self.spilled.take().expect("it has just been spilled");
        let longest = lists.instructions.len().max(lists.timeline.len());
        let pieces = longest.div_ceil(PIECE_ROWS).max(1);
        let witness = lists.timeline.sibling::<i64>([]);
        let mut instructions = lists.instructions.into_rows();
        let mut stretches = lists.timeline.into_rows();
        let mut waits = std::mem::take(&mut self.waits);
        (1..=pieces).map(move |number| {
            let mut wave = Self {
                instructions: instructions.by_ref().take(PIECE_ROWS).collect(),
                timeline: stretches.by_ref().take(PIECE_ROWS).collect(),
                ..self.clone()
            };
            witness.check()?;
            wave.piece.continues = number < pieces;
            if !wave.piece.continues {
                wave.waits = std::mem::take(&mut waits);
            }
            let durations = wave.timeline.duration_cycles.iter().copied();
            self.piece = Piece {
                earlier_instructions: wave.instruction_count(),
                earlier_stitched: wave.stitched_count(),
                earlier_cycles: durations.fold(wave.piece.earlier_cycles, i64::wrapping_add),
                continues: false,
            };
            Ok(wave)
        })
    }
}

impl Instructions {
    pub fn rows(&self) -> impl Iterator<Item = InstructionRow> {
        (0..self.len()).map(|index| InstructionRow {
            cycle: self.cycle[index],
            category: self.category[index],
            stall_cycles: self.stall_cycles[index],
            duration_cycles: self.duration_cycles[index],
            code_id: self.code_id[index],
        })
    }
}

impl FromIterator<InstructionRow> for Instructions {
    fn from_iter<I: IntoIterator<Item = InstructionRow>>(rows: I) -> Self {
        let mut list = Self::default();
        for row in rows {
            let (stall, duration) = (row.stall_cycles, row.duration_cycles);
            list.push(row.cycle, row.category, stall, duration, row.code_id);
        }
        list
    }
}

impl FromIterator<(WaveState, i64)> for Timeline {
    fn from_iter<I: IntoIterator<Item = (WaveState, i64)>>(stretches: I) -> Self {
        let (state, duration_cycles) = stretches.into_iter().unzip();
        Self {
            state,
            duration_cycles,
        }
    }
}

impl Packed for InstructionRow {
    type Fields = [i64; 5];

    fn pack(self) -> [i64; 5] {
        [
            self.cycle,
            self.category.0.into(),
            self.stall_cycles,
            self.duration_cycles,
            self.code_id.into(),
        ]
    }

    fn unpack([cycle, category, stall_cycles, duration_cycles, code_id]: [i64; 5]) -> Self {
        Self {
            cycle,
            category: Category(category as u8),
            stall_cycles,
            duration_cycles,
            code_id: code_id as i32,
        }
    }
}

impl Packed for Category {
    type Fields = [i64; 1];

    fn pack(self) -> [i64; 1] {
        [self.0.into()]
    }

    fn unpack([code]: [i64; 1]) -> Self {
        Self(code as u8)
    }
}

impl Packed for WaveState {
    type Fields = [i64; 1];

    fn pack(self) -> [i64; 1] {
        [self.0.into()]
    }

    fn unpack([code]: [i64; 1]) -> Self {
        Self(code as u8)
    }
}
