//! One wave slot of the traced RDNA SIMD.

use super::ops::{OpEffect, TracedOp};
use crate::model::{Category, WaveState};
use crate::sqtt::draft::{InstructionRecord, WaveDraft};
use crate::sqtt::engine::{Ending, EngineState, WaveSlot};
use crate::sqtt::output::Pc;
use crate::sqtt::trouble::Trouble;

/// Room for a new wave. More would take the allocator's slow path, which short traces notice.
const INITIAL_ROWS: usize = 1 << 11;

/// The value of `ignore_ready_until` while a replayed instruction has yet to issue.
const UNTIL_RETRY: i64 = i64::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RdnaPhase {
    #[default]
    Empty,
    Running,
    /// The last record is the arrival at a barrier, and lasts until the wave's next token.
    AtBarrier,
    /// A handler runs in the wave's stead, and its instructions are left out.
    Suspended,
    /// A jump's target can trail the wave's end, so the wave stays until its slot is needed.
    Ended,
}

#[derive(Default)]
pub struct RdnaSlot {
    pub phase: RdnaPhase,
    pub draft: WaveDraft,
    place: WaveSlot,
    end: i64,
    /// The next instruction token is the second half of a scaled matrix instruction.
    after_scale_load: bool,
    /// A replay's stall runs on through ready tokens up to this cycle.
    ignore_ready_until: i64,
}

impl RdnaSlot {
    pub fn is_live(&self) -> bool {
        !matches!(self.phase, RdnaPhase::Empty | RdnaPhase::Ended)
    }

    pub fn open(
        &mut self,
        time: i64,
        place: WaveSlot,
        start: Option<Pc>,
        engine: &mut EngineState,
    ) {
        self.emit(engine);
        self.draft.open(time, start, INITIAL_ROWS);
        self.phase = RdnaPhase::Running;
        self.place = place;
        self.after_scale_load = false;
        self.ignore_ready_until = i64::MIN;
    }

    /// Whether an instruction at `time` is the wave's own.
    #[inline(always)]
    fn admits(&mut self, time: i64, engine: &mut EngineState) -> bool {
        self.phase == RdnaPhase::Running || self.admits_otherwise(time, engine)
    }

    #[cold]
    fn admits_otherwise(&mut self, time: i64, engine: &mut EngineState) -> bool {
        if !self.is_live() {
            engine.count(Trouble::InstructionWithoutWave);
        }
        self.leave_barrier(time);
        self.phase == RdnaPhase::Running
    }

    /// Ends the record of a barrier that the wave waits at, if any.
    fn leave_barrier(&mut self, time: i64) {
        if self.phase == RdnaPhase::AtBarrier
            && let Some(barrier) = self.draft.records.last_mut()
        {
            let arrived = barrier.finish();
            (barrier.duration, barrier.category) =
                ((time - barrier.time).max(0), Category::MESSAGE);
            self.draft.switch(WaveState::WAIT, arrived);
            self.draft.switch(WaveState::EXEC, time + 1);
            self.phase = RdnaPhase::Running;
        }
    }

    /// Takes a ready token: the wave could issue, and has not.
    #[inline(always)]
    pub fn ready(&mut self, time: i64) {
        if self.phase != RdnaPhase::Running {
            self.leave_barrier(time - 1);
            if !self.is_live() {
                return;
            }
        }
        if time > self.ignore_ready_until {
            self.draft.switch(WaveState::STALL, time);
        }
    }

    #[inline(always)]
    pub fn valu(&mut self, time: i64, cycles: i64, engine: &mut EngineState) {
        if self.admits(time, engine) {
            self.issue(time, Category::VALU, cycles);
        }
    }

    #[inline(always)]
    pub fn issue(&mut self, time: i64, category: Category, cycles: i64) {
        if self.draft.state == WaveState::EXEC {
            self.draft.cursor = self.draft.cursor.max(time);
            return self.draft.records.push(InstructionRecord {
                time,
                stall: 0,
                duration: cycles,
                category,
            });
        }
        let stall = if self.draft.state == WaveState::STALL {
            (time - self.draft.cursor).max(0)
        } else {
            0
        };
        self.draft.records.push(InstructionRecord {
            time: time - stall,
            stall,
            duration: stall + cycles,
            category,
        });
        self.draft.switch(WaveState::EXEC, time);
    }

    /// An instruction that needs no unit, such as a wait, has completed. It began when the one
    /// before it finished.
    #[inline(never)]
    pub fn complete_immediate(&mut self, time: i64, engine: &mut EngineState) {
        if self.admits(time, engine) {
            let begin = self
                .draft
                .records
                .last()
                .map_or(time, |last| last.finish().min(time));
            let stall = time - begin;
            self.draft.records.push(InstructionRecord {
                time: begin,
                stall,
                duration: stall + 1,
                category: Category::IMMED,
            });
            self.draft.switch(WaveState::WAIT, begin);
            self.draft.switch(WaveState::EXEC, time + 1);
        }
    }

    /// Whether an ordinary instruction needs nothing but [`Self::issue`].
    #[inline(always)]
    pub fn runs_plainly(&self) -> bool {
        self.phase == RdnaPhase::Running
            && !self.after_scale_load
            && self.ignore_ready_until != UNTIL_RETRY
    }

    /// Takes an instruction token. With `barrier_waits`, a barrier lasts until the wave's next
    /// token.
    pub fn instruction(
        &mut self,
        time: i64,
        op: TracedOp,
        barrier_waits: bool,
        engine: &mut EngineState,
    ) {
        let admitted = self.admits(time, engine);
        match op.effect {
            OpEffect::Trap if self.is_live() => {
                self.suspend_with_record(time);
                engine.wave_event("trap", time, self.place);
            }
            OpEffect::Return if self.is_live() => {
                self.stretch_context(time);
                self.draft.await_target(self.draft.records.len());
                self.phase = RdnaPhase::Running;
            }
            _ if !admitted => {}
            OpEffect::Issue | OpEffect::Jump => {
                let early = i64::from(std::mem::take(&mut self.after_scale_load));
                if self.ignore_ready_until == UNTIL_RETRY {
                    self.ignore_ready_until = time;
                }
                self.issue(time - early, op.category, i64::from(op.cycles) + early);
                if op.effect == OpEffect::Jump {
                    self.draft.await_target(self.draft.records.len());
                }
            }
            OpEffect::Barrier => {
                self.complete_immediate(time, engine);
                if barrier_waits {
                    self.phase = RdnaPhase::AtBarrier;
                }
            }
            OpEffect::ScaleLoad => self.after_scale_load = true,
            OpEffect::Replay => self.undo_memory_instruction(),
            OpEffect::Unknown => engine.count(Trouble::UnknownOpcode),
            OpEffect::NoRecord => engine.count(Trouble::InstructionWithoutRow),
            OpEffect::Trap | OpEffect::Return | OpEffect::OtherSimd => {}
        }
    }

    /// Takes back a first attempt, so that the retry gets the whole delay as its stall.
    fn undo_memory_instruction(&mut self) {
        let draft = &mut self.draft;
        while draft
            .records
            .last()
            .is_some_and(|last| last.category == Category::IMMED)
        {
            draft.remove(draft.records.len() - 1);
        }
        if let Some(&last) = draft.records.last() {
            draft.rewind(last.time - 1);
            if matches!(
                last.category,
                Category::VMEM | Category::LDS | Category::SMEM
            ) {
                draft.remove(draft.records.len() - 1);
            }
        }
        (draft.state, self.ignore_ready_until) = (WaveState::STALL, UNTIL_RETRY);
    }

    pub fn supply_target(&mut self, time: i64, pc: Option<Pc>) {
        self.leave_barrier(time);
        if matches!(self.phase, RdnaPhase::Running | RdnaPhase::Ended) {
            self.draft.supply_target(pc);
        }
    }

    pub fn suspend(&mut self) {
        if self.is_live() {
            self.phase = RdnaPhase::Suspended;
        }
    }

    pub fn suspend_with_record(&mut self, time: i64) {
        if self.is_live() {
            self.draft.records.push(InstructionRecord {
                time,
                stall: 0,
                duration: 1,
                category: Category::CONTEXT,
            });
            self.phase = RdnaPhase::Suspended;
        }
    }

    /// Lengthens a last CONTEXT record to cover `time`.
    pub fn stretch_context(&mut self, time: i64) {
        if let Some(last) = self
            .draft
            .records
            .last_mut()
            .filter(|last| last.category == Category::CONTEXT)
        {
            last.duration = last.duration.max(time + 1 - last.time);
        }
    }

    /// Takes the wave's end token. `s_endpgm` has none of its own, so its record is made here.
    pub fn end(&mut self, time: i64) {
        if !self.is_live() {
            return;
        }
        self.draft.switch(self.draft.state, time);
        if let Some(finish) = self.draft.records.last().map(InstructionRecord::finish)
            && finish < time
            && self.phase != RdnaPhase::Suspended
        {
            let endpgm = InstructionRecord {
                time: finish,
                stall: 0,
                duration: time - finish,
                category: Category::MESSAGE,
            };
            self.draft.records.push(endpgm);
        }
        (self.phase, self.end) = (RdnaPhase::Ended, time);
    }

    #[inline]
    pub fn emit(&mut self, engine: &mut EngineState) {
        let ending = match std::mem::take(&mut self.phase) {
            RdnaPhase::Empty => return,
            RdnaPhase::Running | RdnaPhase::AtBarrier => Ending::Untraced,
            RdnaPhase::Suspended => Ending::Interrupted,
            RdnaPhase::Ended => Ending::At(self.end),
        };
        engine.emit(&mut self.draft, self.place, ending);
    }
}
