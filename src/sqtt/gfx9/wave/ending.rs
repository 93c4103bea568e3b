//! How a gfx9 wave's rows leave its slot: at its end, without one, or early if it is long.

use super::{Gfx9Phase, Gfx9Slot, NO_RECORD};
use crate::model::{Category, WaveState};
use crate::sqtt::draft::{InstructionRecord, KEPT_ROWS};
use crate::sqtt::engine::{Ending, EngineState};
use crate::sqtt::options::Timing;

impl Gfx9Slot {
    /// Takes the wave's end token.
    pub fn end(&mut self, time: i64, engine: &mut EngineState) {
        let end = match self.timing {
            Timing::V016 => {
                if self.ends_with_message() {
                    self.restyle_endpgm();
                }
                self.draft.forget_states_if_empty();
                self.draft.append(WaveState::IDLE, self.draft.cursor, time);
                time
            }
            Timing::V017 => {
                if !self.draft.records.is_empty() {
                    self.draft
                        .append(self.draft.state, self.draft.cursor, time + 4);
                }
                time + 4
            }
        };
        self.emit(Ending::At(end), engine);
    }

    /// In the 0.1.6 style `s_endpgm` covers its stall or, if it had none, the gap before it.
    fn restyle_endpgm(&mut self) {
        let issue = self.message.time;
        let [.., previous, last] = &mut self.draft.records[..] else {
            self.oldest_open = 0;
            return self.draft.records.clear();
        };
        let (state, time, stall) = match self.stalled_since {
            since if since < previous.finish() => {
                (WaveState::WAIT, previous.finish().min(issue), 0)
            }
            since => (WaveState::STALL, since.min(issue), (issue - since).max(0)),
        };
        *last = InstructionRecord {
            time,
            stall,
            duration: issue + 4 - time,
            category: Category::MESSAGE,
        };
        self.draft.rewind(time);
        self.draft.append(state, self.draft.cursor, issue + 4);
    }

    /// Hands over a wave that got no end token.
    pub fn cut_short(&mut self, engine: &mut EngineState) {
        // It waits at a barrier, which in this style has no record until it is released.
        if self.ends_with_message() {
            self.withdraw_message();
        }
        let ending = match self.phase {
            Gfx9Phase::Running => Ending::Untraced,
            _ => Ending::Interrupted,
        };
        self.emit(ending, engine);
    }

    /// Moves all but the latest rows to the engine's temporary file.
    pub fn spill(&mut self, engine: &mut EngineState) {
        self.abandon_open_records(KEPT_ROWS / 2, engine);
        let spilled = self.draft.spill(&engine.spill_file);
        self.oldest_open -= spilled;
        for index in self
            .latest_of_kind
            .iter_mut()
            .filter(|it| **it != NO_RECORD)
        {
            *index = index.checked_sub(spilled).unwrap_or(NO_RECORD);
        }
    }

    fn emit(&mut self, ending: Ending, engine: &mut EngineState) {
        self.abandon_open_records(0, engine);
        engine.emit(&mut self.draft, self.place, ending);
        (self.phase, self.oldest_open) = (Gfx9Phase::Empty, 0);
    }
}
