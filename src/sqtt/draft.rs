//! A wave while its tokens come in. Each slot keeps one draft, whose buffers serve wave after wave.

use super::output::{Anchor, Pc, TracedWave};
use crate::model::{
    Category, InstructionRow, Instructions, NO_CODE, SpilledLists, Timeline, Wave, WaveState,
};
use crate::spill::{SpillFile, SpillList};
use crate::vector::{prefetch_room, with_avx2};

/// Buffers that one long wave made larger than this many rows are given back.
const MAX_CACHED_ROWS: usize = 1 << 17;

/// A wave that spills keeps this many records and stretches, since later tokens may still change
/// them. Real ones reach back a few.
pub const KEPT_ROWS: usize = 1 << 12;

/// One executed instruction. It is packed, since the drafts are larger than the processor's cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed)]
pub struct InstructionRecord {
    pub time: i64,
    pub stall: i64,
    /// Includes the stall.
    pub duration: i64,
    pub category: Category,
}

impl InstructionRecord {
    #[inline]
    pub fn finish(&self) -> i64 {
        self.time + self.duration
    }
}

/// Cycles in one state. It is packed for the same reason.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Stretch {
    cycles: i64,
    state: WaveState,
}

impl From<Stretch> for (WaveState, i64) {
    fn from(Stretch { state, cycles }: Stretch) -> Self {
        (state, cycles)
    }
}

/// The older rows of a long wave.
struct SpilledRows {
    lists: SpilledLists,
    anchors: SpillList<Anchor>,
    /// The latest [`InstructionRecord::finish`].
    finish: Option<i64>,
}

/// Methods take indices into `records`. Anchors and `lost_from` count the spilled records too.
#[derive(Default)]
pub struct WaveDraft {
    pub begin: i64,
    pub start: Option<Pc>,
    pub records: Vec<InstructionRecord>,
    timeline: Vec<Stretch>,
    /// The state from `written` on.
    pub state: WaveState,
    /// The cycle up to which the wave's states are known.
    pub cursor: i64,
    /// The cycle up to which they are entered in `timeline`.
    written: i64,
    anchors: Vec<Anchor>,
    /// How many anchors at the end of the list wait for their address.
    blank_anchors: usize,
    pub lost_from: Option<usize>,
    spilled: Option<Box<SpilledRows>>,
}

impl WaveDraft {
    /// Begins a wave. The buffers get room for `rows`, since growing them copies.
    pub fn open(&mut self, begin: i64, start: Option<Pc>, rows: usize) {
        (self.begin, self.cursor, self.written) = (begin, begin, begin);
        self.state = WaveState::IDLE;
        self.start = start;
        self.blank_anchors = 0;
        self.lost_from = None;
        self.anchors.extend(start.map(|pc| Anchor {
            index: 0,
            pc: Some(pc),
        }));
        self.records.reserve(rows);
        self.timeline.reserve(rows);
    }

    /// Gives the cycles up to `time` to the present state, and enters `state`. The cursor never
    /// moves back.
    #[inline(always)]
    pub fn switch(&mut self, state: WaveState, time: i64) {
        self.cursor = self.cursor.max(time);
        if state != self.state {
            self.flush();
            self.state = state;
        }
    }

    #[inline(always)]
    fn flush(&mut self) {
        if self.cursor > self.written {
            prefetch_room(&self.timeline);
            let (state, cycles) = (self.state, self.cursor - self.written);
            match self.timeline.last_mut() {
                Some(last) if last.state == state => last.cycles += cycles,
                _ => self.timeline.push(Stretch { state, cycles }),
            }
            self.written = self.cursor;
        }
    }

    /// Adds an entry that stays apart from an equal one before it, and moves the cursor to its end.
    #[inline(always)]
    pub fn append(&mut self, state: WaveState, begin: i64, end: i64) {
        self.flush();
        if end > begin {
            let cycles = end - begin;
            self.timeline.push(Stretch { state, cycles });
            (self.cursor, self.written) = (end, end);
        }
    }

    /// Takes the timeline back to `time`.
    pub fn rewind(&mut self, time: i64) {
        self.flush();
        while self.cursor > time
            && let Some(Stretch { state, cycles }) = self.timeline.pop()
        {
            self.cursor -= cycles;
            self.written = self.cursor;
            self.append(state, self.cursor, time);
        }
    }

    /// Empties the timeline, if the wave has no record.
    pub fn forget_states_if_empty(&mut self) {
        if self.in_wave(self.records.len()) > 0 {
            return;
        }
        if let Some(spilled) = &mut self.spilled {
            spilled.lists.timeline = spilled.lists.timeline.sibling([]);
        }
        self.timeline.clear();
        (self.cursor, self.written) = (self.begin, self.begin);
    }

    /// The number within the whole wave of the record at `index`.
    fn in_wave(&self, index: usize) -> usize {
        let spilled = self.spilled.as_ref();
        index + spilled.map_or(0, |spilled| spilled.lists.instructions.len())
    }

    /// Says that record `index` follows a jump, whose target is yet to come.
    pub fn await_target(&mut self, index: usize) {
        let index = self.in_wave(index);
        if self.blank_anchors == 0 || self.anchors.last().is_none_or(|last| last.index != index) {
            self.anchors.push(Anchor { index, pc: None });
            self.blank_anchors += 1;
        }
    }

    /// Gives the oldest waiting jump its target. Targets come in the order of their jumps, but
    /// may trail further instructions.
    pub fn supply_target(&mut self, pc: Option<Pc>) {
        if self.blank_anchors == 0 {
            let next = self.in_wave(self.records.len());
            self.anchors.pop_if(|last| last.index == next);
            self.await_target(self.records.len());
        }
        let oldest = self.anchors.len() - self.blank_anchors;
        self.anchors[oldest].pc = pc;
        self.blank_anchors -= 1;
    }

    /// If the last anchor is for record `index`, gives it to the next record.
    pub fn postpone_anchor(&mut self, index: usize) {
        let index = self.in_wave(index);
        if let Some(anchor) = self.anchors.last_mut().filter(|last| last.index == index) {
            anchor.index += 1;
        }
    }

    /// Removes a record near the end, and renumbers the anchors after it.
    pub fn remove(&mut self, index: usize) {
        self.records.remove(index);
        let index = self.in_wave(index);
        let later = self
            .anchors
            .iter()
            .rev()
            .take_while(|anchor| anchor.index > index);
        let first_later = self.anchors.len() - later.count();
        self.anchors[first_later..]
            .iter_mut()
            .for_each(|anchor| anchor.index -= 1);
        // Anchors that now coincide are one: left alone, they would pile up and be walked at every
        // removal.
        while let [.., earlier, later] = self.anchors[..]
            && earlier.index == later.index
        {
            self.anchors.remove(self.anchors.len() - 2);
            // The later of the two stays, so one blank anchor is left if there was any.
            if self.blank_anchors > 1 {
                self.blank_anchors -= 1;
            }
            self.blank_anchors = self.blank_anchors.min(self.anchors.len());
        }
        self.lost_from = self.lost_from.map(|lost| lost - usize::from(lost > index));
    }

    /// Notes that tokens were dropped. A target that comes now may belong to a later jump, so
    /// the waiting anchors stay blank.
    pub fn note_loss(&mut self) {
        let next = self.in_wave(self.records.len());
        self.lost_from.get_or_insert(next);
        self.blank_anchors = 0;
    }

    /// Where a wave without a traced end is taken to end.
    pub fn assumed_end(&self) -> i64 {
        let held = self.records.iter().map(InstructionRecord::finish);
        let spilled = self.spilled.as_ref().and_then(|spilled| spilled.finish);
        held.chain(spilled)
            .max()
            .map_or(self.begin, |finish| finish + 4)
    }

    /// The rows in memory.
    pub fn rows(&self) -> usize {
        self.records.len() + self.timeline.len() + self.anchors.len()
    }

    /// Moves all but the latest rows to `file`. Returns by how much the indices of records fall.
    pub fn spill(&mut self, file: &SpillFile) -> usize {
        let records = self.records.len().saturating_sub(KEPT_ROWS);
        let stretches = self.timeline.len().saturating_sub(KEPT_ROWS);
        if records + stretches == 0 {
            return 0;
        }
        let mut anchors = Vec::from_iter(self.anchors.drain(..self.settled_anchors(records)));
        if !anchors.is_empty() {
            self.anchors.shrink_to(2 * KEPT_ROWS);
        }
        put_in_order(&mut anchors);
        let spilled = self.spilled.get_or_insert_with(|| {
            Box::new(SpilledRows {
                lists: SpilledLists::new(file),
                anchors: SpillList::in_file(file),
                finish: None,
            })
        });
        let finishes = self.records[..records]
            .iter()
            .map(InstructionRecord::finish);
        spilled.finish = finishes.chain(spilled.finish).max();
        let rows = self.records.drain(..records).map(InstructionRow::from);
        spilled.lists.instructions.extend(rows);
        let stretches = self.timeline.drain(..stretches).map(Stretch::into);
        spilled.lists.timeline.extend(stretches);
        spilled.anchors.extend(anchors);
        self.records.shrink_to(2 * KEPT_ROWS);
        self.timeline.shrink_to(2 * KEPT_ROWS);
        records
    }

    /// How many of the first anchors are final: they wait for no address, and lie before record
    /// `index` and before all the other anchors.
    fn settled_anchors(&self, index: usize) -> usize {
        let end = self.in_wave(index);
        let filled = &self.anchors[..self.anchors.len() - self.blank_anchors];
        let count = filled
            .iter()
            .take_while(|anchor| anchor.index < end)
            .count();
        let (settled, others) = self.anchors.split_at(count);
        let Some(last) = settled.iter().map(|anchor| anchor.index).max() else {
            return 0;
        };
        let is_apart = others.iter().all(|anchor| anchor.index > last);
        if is_apart { count } else { 0 }
    }

    /// Empties the draft into a wave that has its lists, `anchors` and `lost_from`.
    pub fn take(&mut self) -> TracedWave {
        self.flush();
        let count = self.in_wave(self.records.len());
        let mut anchors = std::mem::take(&mut self.anchors);
        anchors.retain(|anchor| anchor.index <= count);
        put_in_order(&mut anchors);
        let mut traced = TracedWave {
            lost_from: self.lost_from.map(|index| index.min(count)),
            ..TracedWave::default()
        };
        if let Some(mut spilled) = self.spilled.take() {
            let rows = self.records.iter().copied().map(InstructionRow::from);
            spilled.lists.instructions.extend(rows);
            let stretches = self.timeline.iter().copied().map(Stretch::into);
            spilled.lists.timeline.extend(stretches);
            spilled.anchors.extend(anchors);
            traced.wave.spilled = Some(spilled.lists.into());
            traced.anchors = spilled.anchors;
        } else {
            traced.wave = Wave {
                instructions: columns_of(&self.records),
                timeline: timeline_of(&self.timeline),
                ..Wave::default()
            };
            traced.anchors = anchors.into();
        }
        self.records.clear();
        self.records.shrink_to(MAX_CACHED_ROWS);
        self.timeline.clear();
        self.timeline.shrink_to(MAX_CACHED_ROWS);
        traced
    }
}

/// Columns of the exact size, without `code_id`.
fn columns_of(records: &[InstructionRecord]) -> Instructions {
    /// Writing one column at a time is faster, if its records stay in the processor's first cache.
    const GROUP: usize = 256;
    let rows = records.len();
    let mut columns = Instructions {
        cycle: Vec::with_capacity(rows),
        category: Vec::with_capacity(rows),
        stall_cycles: Vec::with_capacity(rows),
        duration_cycles: Vec::with_capacity(rows),
        ..Instructions::default()
    };
    with_avx2(
        #[inline(always)]
        || {
            for group in records.chunks(GROUP).map(<[_]>::iter) {
                columns.cycle.extend(group.clone().map(|it| it.time));
                columns
                    .stall_cycles
                    .extend(group.clone().map(|it| it.stall));
                columns
                    .duration_cycles
                    .extend(group.clone().map(|it| it.duration));
                columns.category.extend(group.map(|it| it.category));
            }
        },
    );
    columns
}

fn timeline_of(stretches: &[Stretch]) -> Timeline {
    Timeline {
        state: stretches.iter().map(|it| it.state).collect(),
        duration_cycles: stretches.iter().map(|it| it.cycles).collect(),
    }
}

/// Sorts the anchors, and makes one of those for the same record.
fn put_in_order(anchors: &mut Vec<Anchor>) {
    anchors.sort_by_key(|anchor| anchor.index);
    anchors.dedup_by(|later, earlier| {
        let coincide = later.index == earlier.index;
        if coincide {
            earlier.pc = later.pc.or(earlier.pc);
        }
        coincide
    });
}

impl From<InstructionRecord> for InstructionRow {
    fn from(record: InstructionRecord) -> Self {
        Self {
            cycle: record.time,
            category: record.category,
            stall_cycles: record.stall,
            duration_cycles: record.duration,
            code_id: NO_CODE,
        }
    }
}
