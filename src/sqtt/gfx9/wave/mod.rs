//! One wave slot of the traced gfx9 compute unit. An instruction takes two tokens: an issue token
//! says when, and a kind token, a little later, says what. They pair up in order.

mod ending;

use super::kinds::{self, KINDS, LAGS, MESSAGE, PC_WRITE, PLAIN_KINDS, TRAP};
use crate::model::{Category, WaveState};
use crate::sqtt::draft::{InstructionRecord, WaveDraft};
use crate::sqtt::engine::{EngineState, WaveSlot};
use crate::sqtt::options::Timing;
use crate::sqtt::output::Pc;
use crate::sqtt::trouble::Trouble;
use crate::vector::prefetch_room;

pub const SLOTS_PER_SIMD: u8 = 10;

/// An issue whose kind has not come within this many records will not get one. Real ones take at
/// most two.
const MAX_RECORDS_AWAITING_KIND: usize = 256;

/// Room for a usual wave of a compute kernel. Unused room costs nothing, as it is never touched.
const INITIAL_ROWS: usize = 1 << 13;

/// Stands for no time, and is earlier than any.
const NEVER: i64 = -1;
const NO_RECORD: usize = usize::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gfx9Phase {
    #[default]
    Empty,
    Running,
    /// Tokens have room for slots that the hardware lacks.
    Nonexistent,
    /// In this phase and the next two, a handler runs in the wave's stead, and its instructions are
    /// left out.
    SaveAsked,
    Saved,
    Returning,
}

/// When an instruction issued, and when the stall before it began.
#[derive(Clone, Copy, Default)]
struct Issued {
    time: i64,
    stall_began: i64,
}

#[derive(Default)]
// This rounds its size to 512 bytes, so that finding a slot takes a shift.
#[repr(align(64))]
pub struct Gfx9Slot {
    pub phase: Gfx9Phase,
    pub place: WaveSlot,
    /// A record that awaits its kind has category NONE, and in `stall` the time at which its stall
    /// began.
    pub draft: WaveDraft,
    timing: Timing,
    /// The first record that awaits its kind, or the number of records.
    oldest_open: usize,
    /// When the latest stall began that no instruction has claimed, and the one before it.
    stall: i64,
    earlier_stall: i64,
    /// When the latest stall began that an issue ended.
    stalled_since: i64,
    /// The latest MESSAGE.
    message: Issued,
    latest_of_kind: [usize; 32],
}

impl InstructionRecord {
    /// Shortens the record to finish by `time`, but not below four cycles.
    #[inline(always)]
    fn clip(&mut self, time: i64) {
        if self.finish() > time {
            self.duration = (time - self.time).max(4);
            self.stall = self.stall.min(self.duration);
        }
    }
}

impl Gfx9Slot {
    pub fn new(place: WaveSlot, timing: Timing) -> Self {
        let phase = if place.slot < SLOTS_PER_SIMD {
            Gfx9Phase::Empty
        } else {
            Gfx9Phase::Nonexistent
        };
        Self {
            phase,
            place,
            timing,
            ..Self::default()
        }
    }

    pub fn is_live(&self) -> bool {
        !matches!(self.phase, Gfx9Phase::Empty | Gfx9Phase::Nonexistent)
    }

    #[inline(always)]
    pub fn running(&mut self) -> Option<&mut Self> {
        (self.phase == Gfx9Phase::Running).then_some(self)
    }

    pub fn open(&mut self, time: i64, start: Option<Pc>) {
        self.draft.open(time, start, INITIAL_ROWS);
        (self.phase, self.oldest_open, self.latest_of_kind) =
            (Gfx9Phase::Running, 0, [NO_RECORD; 32]);
        (self.stall, self.earlier_stall, self.stalled_since) = (NEVER, NEVER, NEVER);
    }

    #[inline(always)]
    pub fn begin_stall(&mut self, time: i64) {
        self.earlier_stall = if self.stall < time {
            self.stall
        } else {
            self.earlier_stall
        };
        self.stall = time;
        self.draft.switch(WaveState::STALL, time);
    }

    #[inline(always)]
    pub fn issue(&mut self, time: i64) {
        let mut stall = NEVER;
        if (self.stall != NEVER) | (self.draft.state != WaveState::EXEC) {
            stall = self.claim_stall(time);
            self.draft.switch(WaveState::EXEC, time);
        } else {
            self.draft.cursor = self.draft.cursor.max(time);
        }
        // The slots write to more places than the processor follows by itself.
        prefetch_room(&self.draft.records);
        self.draft.records.push(InstructionRecord {
            time,
            stall,
            duration: 0,
            category: Category::NONE,
        });
    }

    /// When the stall began that an issue at `time` ends. One that begins in this very cycle is the
    /// next issue's.
    #[inline(always)]
    fn claim_stall(&mut self, time: i64) -> i64 {
        if self.draft.state == WaveState::STALL {
            self.stalled_since = self.draft.cursor;
        }
        let earlier = std::mem::replace(&mut self.earlier_stall, NEVER);
        if self.stall < time {
            std::mem::replace(&mut self.stall, NEVER)
        } else {
            earlier
        }
    }

    /// An instruction that needs no unit, such as a wait, has completed. It began when the one
    /// before it finished.
    #[inline(never)]
    pub fn complete_immediate(&mut self, time: i64) {
        let barrier_entry = if self.ends_with_message() {
            self.withdraw_message()
        } else {
            NEVER
        };
        let begin = match self.draft.records.last_mut() {
            Some(last) if last.category != Category::NONE => {
                last.clip(time);
                last.finish().max(barrier_entry).min(time)
            }
            _ => time,
        };
        let duration = time + 4 - begin;
        self.push_closed(InstructionRecord {
            time: begin,
            stall: duration,
            duration,
            category: Category::IMMED,
        });
        self.draft.switch(WaveState::EXEC, begin);
        self.draft.append(WaveState::WAIT, begin, time + 4);
    }

    #[inline(always)]
    fn push_closed(&mut self, record: InstructionRecord) {
        self.oldest_open += usize::from(self.oldest_open == self.draft.records.len());
        self.draft.records.push(record);
    }

    /// Whether the last record is a MESSAGE that the 0.1.6 style rewrites.
    #[inline(always)]
    fn ends_with_message(&self) -> bool {
        self.draft
            .records
            .last()
            .is_some_and(|last| last.category == Category::MESSAGE)
            && self.timing == Timing::V016
    }

    /// Removes the last record, a barrier's entry, and returns its issue time.
    fn withdraw_message(&mut self) -> i64 {
        self.draft.remove(self.draft.records.len() - 1);
        self.oldest_open = self.oldest_open.min(self.draft.records.len());
        self.pass_on_stall(self.message.stall_began);
        self.message.time
    }

    /// Leaves the stall of a removed record to the next instruction that issues.
    fn pass_on_stall(&mut self, stall: i64) {
        let unclaimed = if self.stall == NEVER {
            &mut self.stall
        } else {
            &mut self.earlier_stall
        };
        match self.draft.records.get_mut(self.oldest_open) {
            Some(open) => open.stall = stall.max(open.stall),
            None => *unclaimed = stall.max(*unclaimed),
        }
    }

    /// Takes a kind token. `alignment` is the whole stream's guess at which SIMD has its turn in
    /// which cycle.
    #[inline(always)]
    pub fn classify(
        &mut self,
        time: i64,
        kind: usize,
        alignment: &mut u8,
        engine: &mut EngineState,
    ) {
        if self.phase != Gfx9Phase::Running && !self.admit_kind(time, kind, engine) {
            return;
        }
        if self.oldest_open + 2 < self.draft.records.len() {
            self.catch_up(alignment, engine);
        }
        let (index, records) = (self.oldest_open, &mut self.draft.records[..]);
        let Some(&InstructionRecord {
            time: issue,
            stall: stall_began,
            ..
        }) = records.get(index)
        else {
            return self.count_kind_without_issue(engine);
        };
        let mut previous_finish = NEVER;
        if index > 0 {
            if records[index - 1].finish() > issue {
                std::hint::cold_path();
                *alignment = alignment.wrapping_add((index + 1 == records.len()).into());
                records[index - 1].clip(issue);
            }
            previous_finish = records[index - 1].finish();
        }
        let lag = LAGS[kind][usize::from(alignment.wrapping_add(self.place.simd) & 3)];
        let finish = issue.max(time - i64::from(lag)) + 4;
        let begin = std::hint::select_unpredictable(
            stall_began == NEVER,
            issue,
            stall_began.max(previous_finish),
        );
        let record = &mut records[index];
        *record = InstructionRecord {
            time: begin,
            stall: issue - begin,
            duration: finish - begin,
            category: KINDS[kind].0,
        };
        // A record lasts at least four cycles, so the one before can still overlap this one.
        if begin > issue {
            std::hint::cold_path();
            (record.stall, record.duration) = (0, record.duration.max(4));
        }
        self.latest_of_kind[kind] = index;
        self.oldest_open = next_open(records, index + 1);
        if PLAIN_KINDS >> kind & 1 == 0 {
            self.follow_up(
                index,
                time,
                kind,
                Issued {
                    time: issue,
                    stall_began,
                },
                engine,
            );
        }
    }

    /// Once a save is asked for, such tokens are the handler's, which has no records.
    #[cold]
    fn count_kind_without_issue(&self, engine: &mut EngineState) {
        if self.phase == Gfx9Phase::Running {
            engine.count(Trouble::InstructionWithoutIssue);
        }
    }

    /// Handles a kind token whose record lies well before the last. The alignment is judged
    /// by the second to last record, as for any other.
    #[cold]
    fn catch_up(&mut self, alignment: &mut u8, engine: &mut EngineState) {
        self.abandon_open_records(MAX_RECORDS_AWAITING_KIND, engine);
        if let Some([oldest, .., second_to_last, _]) = self.draft.records.get(self.oldest_open..) {
            *alignment = alignment.wrapping_add((oldest.time < second_to_last.finish()).into());
        }
    }

    /// Does what the rarer kinds call for, once record `index` is closed.
    #[inline(never)]
    fn follow_up(
        &mut self,
        index: usize,
        time: i64,
        kind: usize,
        issued: Issued,
        engine: &mut EngineState,
    ) {
        match kind {
            PC_WRITE => self.draft.await_target(index + 1),
            MESSAGE => {
                self.message = issued;
                let released = self
                    .draft
                    .records
                    .get(index + 1)
                    .is_some_and(|next| next.category == Category::IMMED);
                if released && self.timing == Timing::V016 {
                    self.remove(index, issued.stall_began);
                }
            }
            TRAP => {
                // Whatever has issued since is the handler's.
                (index + 1..self.draft.records.len())
                    .rev()
                    .for_each(|later| self.draft.remove(later));
                (self.phase, self.oldest_open) = (Gfx9Phase::Returning, index + 1);
                self.draft.postpone_anchor(index);
                engine.wave_event("trap", time, self.place);
            }
            _ => {
                self.remove(index, issued.stall_began);
                match kinds::replayed(kind) {
                    Some(original) => self.extend_replayed(original, index, time),
                    None => engine.count(Trouble::UnknownOpcode),
                }
            }
        }
    }

    fn remove(&mut self, index: usize, stall_began: i64) {
        self.draft.remove(index);
        self.oldest_open = next_open(&self.draft.records, index);
        self.pass_on_stall(stall_began);
    }

    /// A memory instruction was retried after a page fault. The time until then is its stall.
    fn extend_replayed(&mut self, kind: usize, replay_index: usize, time: i64) {
        let index = std::mem::replace(&mut self.latest_of_kind[kind], NO_RECORD);
        if index.saturating_add(1) < replay_index {
            let original = &mut self.draft.records[index];
            let longer = (time + 4 - original.finish()).max(0);
            original.duration += longer;
            original.stall += longer;
        }
    }

    /// Handles a kind token for a slot that is not running. Returns whether it still closes a
    /// record.
    #[cold]
    fn admit_kind(&mut self, time: i64, kind: usize, engine: &mut EngineState) -> bool {
        match self.phase {
            Gfx9Phase::Empty => {
                self.open(time, None);
                engine.count(Trouble::InstructionWithoutIssue);
            }
            Gfx9Phase::Nonexistent => engine.count(Trouble::BadSlot),
            Gfx9Phase::Returning if kind == PC_WRITE => {
                if let Some(last) = self
                    .draft
                    .records
                    .last_mut()
                    .filter(|last| last.category == Category::CONTEXT)
                {
                    last.duration = (time + 4 - last.time).max(4);
                }
                self.abandon_open_records(0, engine);
                self.draft.await_target(self.draft.records.len());
                self.phase = Gfx9Phase::Running;
            }
            _ => {}
        }
        // What issued before the save was asked for is still the wave's own.
        self.phase == Gfx9Phase::SaveAsked
    }

    /// Stops waiting for the kind of any record but the last `keep`.
    #[cold]
    fn abandon_open_records(&mut self, keep: usize, engine: &mut EngineState) {
        while self.draft.records.len() - self.oldest_open > keep {
            self.draft.records[self.oldest_open].stall = 0;
            self.oldest_open = next_open(&self.draft.records, self.oldest_open + 1);
            engine.count(Trouble::InstructionIncomplete);
        }
    }

    /// Takes a start token that stands for the wave's save, or for its restore.
    pub fn switch_context(&mut self, time: i64, engine: &mut EngineState) {
        match self.phase {
            Gfx9Phase::SaveAsked => {
                self.push_closed(InstructionRecord {
                    time,
                    stall: 0,
                    duration: 4,
                    category: Category::CONTEXT,
                });
                self.phase = Gfx9Phase::Saved;
                engine.wave_event("wave_save", time, self.place);
            }
            Gfx9Phase::Saved => {
                self.phase = Gfx9Phase::Returning;
                engine.wave_event("wave_restore", time, self.place);
            }
            _ => {}
        }
    }
}

/// The first record from `from` on that awaits its kind, or the number of records.
#[inline(always)]
fn next_open(records: &[InstructionRecord], from: usize) -> usize {
    (from..records.len())
        .find(|&index| records[index].category == Category::NONE)
        .unwrap_or(records.len())
}
