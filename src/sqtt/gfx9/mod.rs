//! gfx9 streams (MI200, MI300, MI350): what each token means.

mod kinds;
mod run;
mod scan;
mod tokens;
mod wave;

use self::run::TokenRun;
use self::scan::Gfx9Scanner;
use self::tokens::*;
use self::wave::{Gfx9Phase, Gfx9Slot, SLOTS_PER_SIMD};
use super::block::{StreamBlock, TokenDecoder};
use super::engine::{EngineState, WaveSlot};
use super::header::Header;
use super::options::Timing;
use super::trouble::Trouble;
use crate::isa::{BitField, bits, set_bits};
use crate::model::CounterSample;
use crate::vector::with_avx2;

// Compute registers whose writes are events.
const DISPATCH_INITIATOR: u64 = 0x00;
const EVENT_REGISTER: u64 = 0x7f;

/// In kind and new-PC tokens: an index into [`Gfx9Decoder::slots`].
const TRACED_SLOT: BitField = BitField::new(10, 5);
/// In tokens that name a compute unit.
const SHADER_ARRAY: BitField = BitField::bit(5);
const COMPUTE_UNIT: BitField = BitField::new(9, 6);

/// A start token that counts more lanes than this stands for a context save or restore.
const MAX_LANES: u64 = 64;

/// The first guess at [`Gfx9Decoder::alignment`].
const INITIAL_ALIGNMENT: u8 = 15;

pub struct Gfx9Decoder {
    scanner: Gfx9Scanner,
    traced_cu: u8,
    /// Indexed by 16 times the SIMD plus the slot, as in the tokens.
    slots: [Gfx9Slot; 64],
    /// The SIMDs take turns within four cycles. The trace does not say in which phase, so overlaps
    /// adjust this guess.
    alignment: u8,
}

impl Gfx9Decoder {
    pub fn new(header: Header, timing: Timing) -> Self {
        let cu = header.gfx9_traced_cu();
        let place = |index| WaveSlot {
            cu,
            simd: (index / 16) as u8,
            slot: (index % 16) as u8,
        };
        let slots = std::array::from_fn(|index| Gfx9Slot::new(place(index), timing));
        Self {
            scanner: Gfx9Scanner::default(),
            traced_cu: cu,
            slots,
            alignment: INITIAL_ALIGNMENT,
        }
    }

    /// Takes an issue or a kind token, which differ in their lowest bit.
    #[inline(always)]
    fn common(&mut self, token @ Gfx9Token { word, time }: Gfx9Token, engine: &mut EngineState) {
        if word & 1 == ISSUE & 1 {
            self.issue(token);
        } else {
            let (slot, kind) = (TRACED_SLOT.of(word) as usize, bits(word, 15, 11) as usize);
            self.slots[slot].classify(time, kind, &mut self.alignment, engine);
        }
    }

    /// Takes an issue token, which has two bits of status for each slot of a SIMD.
    #[inline(always)]
    fn issue(&mut self, Gfx9Token { word, time }: Gfx9Token) {
        const LOW_BITS: u64 = 0x5_5555;
        let (low, high) = (word >> 8 & LOW_BITS, word >> 9 & LOW_BITS);
        let (issued, stalled, completed) = (high & !low, low & !high, low & high);
        let simd_number = bits(word, 6, 5) as usize;
        let simd: &mut [Gfx9Slot; 16] = &mut self.slots.as_chunks_mut().0[simd_number];
        for index in slots_in(issued) {
            if let Some(slot) = simd[index].running() {
                slot.issue(time);
            }
        }
        if low == 0 {
            return;
        }
        for index in slots_in(stalled) {
            if let Some(slot) = simd[index].running() {
                slot.begin_stall(time);
            }
        }
        for index in slots_in(completed) {
            if let Some(slot) = simd[index].running() {
                slot.complete_immediate(time);
            }
        }
    }

    /// Takes a token of any type.
    #[inline(never)]
    fn any(&mut self, token @ Gfx9Token { word, time }: Gfx9Token, engine: &mut EngineState) {
        match TYPE.of(word) {
            ISSUE | KIND => self.common(token, engine),
            MISC => self.notice(misc::SUBTYPE.of(word), time, engine),
            REGISTER => {
                let (register, value) = (bits(word, 31, 16), bits(word, 63, 32) as u32);
                engine.write_register(time, register_queue(word), register, value);
            }
            COMPUTE_REGISTER | PRIVILEGED_COMPUTE_REGISTER => compute_register(token, engine),
            WAVE_START | WAVE_END | SHADER_DATA => self.wave_token(word, time, engine),
            NEW_PC => self.jump_target(word, engine),
            COUNTERS if !SHADER_ARRAY.is_set(word) => counter_sample(token, engine),
            COUNTERS | FIRST_PIPELINE_EVENT..=LAST_PIPELINE_EVENT => {
                engine.count(Trouble::UnreadToken)
            }
            _ => {}
        }
    }

    fn jump_target(&mut self, word: u64, engine: &mut EngineState) {
        let address = 4 * bits(word, 63, 16);
        let slot = &mut self.slots[TRACED_SLOT.of(word) as usize];
        match slot.phase {
            Gfx9Phase::Running => slot.draft.supply_target(engine.pc(address)),
            Gfx9Phase::Nonexistent => engine.count(Trouble::BadSlot),
            _ => {}
        }
    }

    fn notice(&mut self, subtype: u64, time: i64, engine: &mut EngineState) {
        let live = self.slots.iter_mut().filter(|slot| slot.is_live());
        match subtype {
            misc::PACKETS_LOST => {
                live.for_each(|slot| slot.draft.note_loss());
                engine.lose_data(time);
            }
            misc::STALL_BEGIN => engine.event("trace_stall_begin", time, None),
            misc::STALL_END => engine.event("trace_stall_end", time, None),
            misc::CONTEXT_SAVE => {
                live.for_each(|slot| slot.phase = Gfx9Phase::SaveAsked);
                engine.event("context_save", time, None);
            }
            _ => {}
        }
    }

    /// The tokens that name a wave on any compute unit.
    fn wave_token(&mut self, word: u64, time: i64, engine: &mut EngineState) {
        let place = WaveSlot {
            cu: COMPUTE_UNIT.of(word) as u8,
            simd: bits(word, 15, 14) as u8,
            slot: bits(word, 13, 10) as u8,
        };
        if place.slot >= SLOTS_PER_SIMD {
            return engine.count(Trouble::BadSlot);
        }
        let index = bits(word, 15, 10) as usize;
        let is_traced = place.cu == self.traced_cu && !SHADER_ARRAY.is_set(word);
        let lanes = bits(word, 28, 22);
        match (TYPE.of(word), is_traced.then(|| &mut self.slots[index])) {
            (SHADER_DATA, _) => {
                let value = bits(word, 47, 16);
                engine.shader_data(time, place, value, 0);
            }
            (WAVE_START, Some(slot)) if lanes > MAX_LANES => slot.switch_context(time, engine),
            (WAVE_START, traced) => {
                let (micro_engine, pipe) = (bits(word, 18, 18), bits(word, 17, 16));
                let start = engine.entry_point((4 * micro_engine + pipe) as usize);
                // After a loss, a start in an occupied slot means that the previous wave's end was
                // dropped.
                if !engine.occupy(place, start) || engine.has_lost_data() {
                    engine.report_start(time, place, start);
                }
                if let Some(slot) = traced {
                    if slot.is_live() && slot.draft.lost_from.is_some() {
                        slot.cut_short(engine);
                    }
                    if !slot.is_live() {
                        slot.open(time, start);
                    }
                }
            }
            (_, Some(slot)) if slot.phase == Gfx9Phase::Running => {
                slot.end(time, engine);
                engine.report_end(time, place);
            }
            // The end of a context-save handler, not of the wave.
            (_, Some(slot)) if slot.is_live() => {}
            _ => engine.report_end(time, place),
        }
    }
}

/// Register tokens count the micro-engines from the other end than wave starts do.
fn register_queue(word: u64) -> usize {
    let (micro_engine, pipe) = (1 - bits(word, 7, 7), bits(word, 6, 5));
    (4 * micro_engine + pipe) as usize
}

fn compute_register(Gfx9Token { word, time }: Gfx9Token, engine: &mut EngineState) {
    let (queue, register, value) = (register_queue(word), bits(word, 15, 9), bits(word, 47, 16));
    match register {
        DISPATCH_INITIATOR => engine.initiate(time, queue, value),
        EVENT_REGISTER => engine.queue_event(time, queue, value),
        _ => engine.write_compute_register(queue, register, value as u32),
    }
}

fn counter_sample(Gfx9Token { word, time }: Gfx9Token, engine: &mut EngineState) {
    let cu = COMPUTE_UNIT.of(word) as i32;
    engine.output.counters.push(CounterSample {
        se: engine.se(),
        cu,
        // The units are read at one instant, and report in turn.
        cycle: time - 4 * i64::from(cu),
        bank: bits(word, 11, 10) as u8,
        values: [12, 25, 38, 51].map(|low| bits(word, low + 12, low) as i64),
    });
}

/// The slots in a mask that has one in every second bit.
#[inline(always)]
fn slots_in(mask: u64) -> impl Iterator<Item = usize> {
    set_bits(mask).map(|place| place / 2 % 16)
}

impl TokenDecoder for Gfx9Decoder {
    fn decode(&mut self, block: &StreamBlock, engine: &mut EngineState) -> usize {
        let (mut offset, mut run) = (0, TokenRun::new());
        while offset < block.stop {
            if let Some(tokens) = self.scanner.run(block, &mut offset, &mut run) {
                with_avx2(
                    #[inline(always)]
                    || {
                        for token in tokens {
                            self.common(token, engine);
                        }
                    },
                );
            } else if let Some(token) = self.scanner.token(block, &mut offset, engine) {
                self.any(token, engine);
            }
        }
        offset
    }

    fn held_rows(&self) -> Vec<usize> {
        self.slots.iter().map(|slot| slot.draft.rows()).collect()
    }

    fn spill(&mut self, slot: usize, engine: &mut EngineState) {
        self.slots[slot].spill(engine);
    }

    fn finish(&mut self, engine: &mut EngineState) {
        self.slots
            .iter_mut()
            .filter(|slot| slot.is_live())
            .for_each(|slot| slot.cut_short(engine));
    }
}
