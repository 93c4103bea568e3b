//! A wave while its tokens come in. Each slot keeps one draft, whose buffers serve wave after wave.

use super::output::{Anchor, Pc};
use crate::model::{Category, Instructions, Timeline, WaveState};
use crate::vector::prefetch_room;

/// Buffers that one long wave made larger than this many rows are given back.
const MAX_CACHED_ROWS: usize = 1 << 17;

/// One executed instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Default)]
pub struct WaveDraft {
    pub begin: i64,
    pub start: Option<Pc>,
    pub records: Vec<InstructionRecord>,
    timeline: Vec<(WaveState, i64)>,
    /// The state from `written` on.
    pub state: WaveState,
    /// The cycle up to which the wave's states are known.
    pub cursor: i64,
    /// The cycle up to which they are entered in `timeline`.
    written: i64,
    pub anchors: Vec<Anchor>,
    /// How many anchors at the end of the list wait for their address.
    blank_anchors: usize,
    pub lost_from: Option<usize>,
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
            match self.timeline.last_mut() {
                Some((last, cycles)) if *last == self.state => {
                    *cycles += self.cursor - self.written
                }
                _ => self.timeline.push((self.state, self.cursor - self.written)),
            }
            self.written = self.cursor;
        }
    }

    /// Adds an entry that stays apart from an equal one before it, and moves the cursor to its end.
    #[inline(always)]
    pub fn append(&mut self, state: WaveState, begin: i64, end: i64) {
        self.flush();
        if end > begin {
            self.timeline.push((state, end - begin));
            (self.cursor, self.written) = (end, end);
        }
    }

    /// Takes the timeline back to `time`.
    pub fn rewind(&mut self, time: i64) {
        self.flush();
        while self.cursor > time
            && let Some((state, cycles)) = self.timeline.pop()
        {
            self.cursor -= cycles;
            self.written = self.cursor;
            self.append(state, self.cursor, time);
        }
    }

    /// Empties the timeline.
    pub fn forget_states(&mut self) {
        self.timeline.clear();
        (self.cursor, self.written) = (self.begin, self.begin);
    }

    /// Says that record `index` follows a jump, whose target is yet to come.
    pub fn await_target(&mut self, index: usize) {
        if self.blank_anchors == 0 || self.anchors.last().is_none_or(|last| last.index != index) {
            self.anchors.push(Anchor { index, pc: None });
            self.blank_anchors += 1;
        }
    }

    /// Gives the oldest waiting jump its target. Targets come in the order of their jumps, but
    /// may trail further instructions.
    pub fn supply_target(&mut self, pc: Option<Pc>) {
        if self.blank_anchors == 0 {
            self.anchors.pop_if(|last| last.index == self.records.len());
            self.await_target(self.records.len());
        }
        let oldest = self.anchors.len() - self.blank_anchors;
        self.anchors[oldest].pc = pc;
        self.blank_anchors -= 1;
    }

    /// Removes a record near the end, and renumbers the anchors after it.
    pub fn remove(&mut self, index: usize) {
        self.records.remove(index);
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
        self.lost_from.get_or_insert(self.records.len());
        self.blank_anchors = 0;
    }

    /// Where a wave without a traced end is taken to end.
    pub fn assumed_end(&self) -> i64 {
        self.records
            .iter()
            .map(|record| record.finish() + 4)
            .max()
            .unwrap_or(self.begin)
    }

    pub fn rows(&self) -> usize {
        self.records.len() + self.timeline.len() + self.anchors.len()
    }

    /// Empties the draft into columns of the exact size.
    pub fn take(&mut self) -> (Instructions, Timeline, Vec<Anchor>) {
        self.flush();
        let records = &self.records;
        let (cycle, category, stall_cycles, duration_cycles) = records
            .iter()
            .map(|record| (record.time, record.category, record.stall, record.duration))
            .collect();
        let instructions = Instructions {
            cycle,
            category,
            stall_cycles,
            duration_cycles,
            ..Instructions::default()
        };
        let (state, duration_cycles) = self.timeline.iter().copied().unzip();
        let timeline = Timeline {
            state,
            duration_cycles,
        };
        let mut anchors = std::mem::take(&mut self.anchors);
        anchors.retain(|anchor| anchor.index <= records.len());
        anchors.sort_by_key(|anchor| anchor.index);
        anchors.dedup_by(|later, earlier| {
            let coincide = later.index == earlier.index;
            if coincide {
                earlier.pc = later.pc.or(earlier.pc);
            }
            coincide
        });
        self.records.clear();
        self.records.shrink_to(MAX_CACHED_ROWS);
        self.timeline.clear();
        self.timeline.shrink_to(MAX_CACHED_ROWS);
        (instructions, timeline, anchors)
    }
}
