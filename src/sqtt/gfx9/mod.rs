//! gfx9 streams (MI200, MI300, MI350): what each token means.

mod run;
mod scan;
mod wave;

use self::run::TokenRun;
use self::scan::{Gfx9Scanner, Gfx9Token};
use self::wave::{Gfx9Phase, Gfx9Slot, SLOTS_PER_SIMD};
use super::engine::WaveSlot;
use super::{EngineState, Header, StreamBlock, Timing, TokenDecoder, Trouble, bits, set_bits};
use crate::model::CounterSample;
use crate::vector::with_avx2;

const MISC: u64 = 0;
const REGISTER: u64 = 2;
const WAVE_START: u64 = 3;
const PRIVILEGED_COMPUTE_REGISTER: u64 = 5;
const WAVE_END: u64 = 6;
const KIND: u64 = 10;
const NEW_PC: u64 = 11;
const SHADER_DATA: u64 = 12;
const ISSUE: u64 = 13;
const COUNTERS: u64 = 14;
const COMPUTE_REGISTER: u64 = 15;

const DISPATCH_INITIATOR: u64 = 0x00;
const EVENT_REGISTER: u64 = 0x7f;

pub struct Gfx9 {
    scanner: Gfx9Scanner,
    traced_cu: u8,
    /// By 16 times the SIMD plus the slot, as tokens have them.
    slots: [Gfx9Slot; 64],
    /// The SIMDs take turns within four cycles. The trace does not say in which phase, so overlaps adjust this guess.
    alignment: u8,
}

impl Gfx9 {
    pub fn new(header: Header, timing: Timing) -> Self {
        let cu = bits(header.word, 24, 20) as u8;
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
            alignment: 15,
        }
    }

    /// Takes an issue or a kind token, which differ in their lowest bit.
    #[inline(always)]
    fn common(&mut self, token @ Gfx9Token { word, time }: Gfx9Token, engine: &mut EngineState) {
        if word & 1 == ISSUE & 1 {
            self.issue(token);
        } else {
            let (slot, kind) = (bits(word, 10, 5) as usize, bits(word, 15, 11) as usize);
            self.slots[slot].classify(time, kind, &mut self.alignment, engine);
        }
    }

    /// One token has two bits of status for each slot of a SIMD.
    #[inline(always)]
    fn issue(&mut self, Gfx9Token { word, time }: Gfx9Token) {
        const LOW_BITS: u64 = 0x5_5555;
        let (low, high) = (word >> 8 & LOW_BITS, word >> 9 & LOW_BITS);
        let simd: &mut [Gfx9Slot; 16] =
            &mut self.slots.as_chunks_mut().0[bits(word, 6, 5) as usize];
        for index in slots_in(high & !low) {
            if let Some(slot) = simd[index].running() {
                slot.issue(time);
            }
        }
        if low == 0 {
            return;
        }
        for index in slots_in(low & !high) {
            if let Some(slot) = simd[index].running() {
                slot.begin_stall(time);
            }
        }
        for index in slots_in(low & high) {
            if let Some(slot) = simd[index].running() {
                slot.complete_immediate(time);
            }
        }
    }

    #[inline(never)]
    fn any(&mut self, token @ Gfx9Token { word, time }: Gfx9Token, engine: &mut EngineState) {
        // Register tokens count the micro-engines from the other end than wave starts do.
        let queue = (4 * (1 - bits(word, 7, 7)) + bits(word, 6, 5)) as usize;
        match word & 15 {
            ISSUE | KIND => self.common(token, engine),
            MISC => self.notice(bits(word, 15, 13), time, engine),
            REGISTER => engine.write_register(time, queue, bits(word, 31, 16), (word >> 32) as u32),
            COMPUTE_REGISTER | PRIVILEGED_COMPUTE_REGISTER => {
                match (bits(word, 15, 9), bits(word, 47, 16)) {
                    (DISPATCH_INITIATOR, value) => engine.initiate(time, queue, value),
                    (EVENT_REGISTER, value) => engine.queue_event(time, queue, value),
                    (register, value) => {
                        engine.write_compute_register(queue, register, value as u32)
                    }
                }
            }
            WAVE_START | WAVE_END | SHADER_DATA => self.wave_token(word, time, engine),
            NEW_PC => match &mut self.slots[bits(word, 10, 5) as usize] {
                slot if slot.phase == Gfx9Phase::Running => {
                    slot.draft.supply_target(engine.pc(word >> 16 << 2))
                }
                slot if slot.phase == Gfx9Phase::Nonexistent => engine.count(Trouble::BadSlot),
                _ => {}
            },
            COUNTERS if bits(word, 5, 5) == 0 => {
                let cu = bits(word, 9, 6) as i32;
                engine.output.counters.push(CounterSample {
                    se: engine.se(),
                    cu,
                    // The units are read at one instant, and report in turn.
                    cycle: time - 4 * i64::from(cu),
                    bank: bits(word, 11, 10) as u8,
                    values: [12, 25, 38, 51].map(|low| bits(word, low + 12, low) as i64),
                });
            }
            _ => {}
        }
    }

    fn notice(&mut self, subtype: u64, time: i64, engine: &mut EngineState) {
        let live = self.slots.iter_mut().filter(|slot| slot.is_live());
        match subtype {
            2 => {
                live.for_each(|slot| slot.draft.note_loss());
                engine.lose_data(time);
            }
            4 => engine.event("trace_stall_begin", time, None),
            5 => engine.event("trace_stall_end", time, None),
            6 => {
                live.for_each(|slot| slot.phase = Gfx9Phase::SaveAsked);
                engine.event("context_save", time, None);
            }
            _ => {}
        }
    }

    /// The tokens that name a wave on any compute unit.
    fn wave_token(&mut self, word: u64, time: i64, engine: &mut EngineState) {
        let place = WaveSlot {
            cu: bits(word, 9, 6) as u8,
            simd: bits(word, 15, 14) as u8,
            slot: bits(word, 13, 10) as u8,
        };
        if place.slot >= SLOTS_PER_SIMD {
            return engine.count(Trouble::BadSlot);
        }
        let index = bits(word, 15, 10) as usize;
        let traced =
            (place.cu == self.traced_cu && bits(word, 5, 5) == 0).then(|| &mut self.slots[index]);
        match (word & 15, traced) {
            (SHADER_DATA, _) => engine.shader_data(time, place, bits(word, 47, 16), 0),
            // No wave has more than 64 lanes.
            (WAVE_START, Some(slot)) if bits(word, 28, 22) > 64 => {
                slot.switch_context(time, engine)
            }
            (WAVE_START, traced) => {
                let start =
                    engine.entry_point((4 * bits(word, 18, 18) + bits(word, 17, 16)) as usize);
                // After a loss, a start in an occupied place means that the previous wave's end was dropped.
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

/// `mask` has every second bit for a slot.
#[inline(always)]
fn slots_in(mask: u64) -> impl Iterator<Item = usize> {
    set_bits(mask).map(|place| place / 2 % 16)
}

impl TokenDecoder for Gfx9 {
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

    fn split(&mut self, slot: usize, engine: &mut EngineState) {
        self.slots[slot].split(self.scanner.clock(), engine);
    }

    fn finish(&mut self, engine: &mut EngineState) {
        self.slots
            .iter_mut()
            .filter(|slot| slot.is_live())
            .for_each(|slot| slot.cut_short(engine));
    }
}
