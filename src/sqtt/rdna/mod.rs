//! RDNA streams (gfx10 to gfx1250): what each token means.

mod ops;
mod realtime;
mod scan;
mod tokens;
mod wave;

use self::ops::{OpEffect, OpTable, TracedOp};
use self::realtime::RealtimeClock;
use self::scan::{RdnaScanner, RdnaToken};
use self::tokens::TokenType;
use self::wave::RdnaSlot;
use super::Generation::{Gfx10, Gfx11, Gfx12, Gfx1250};
use super::engine::WaveSlot;
use super::{EngineState, Header, StreamBlock, Timing, TokenDecoder, Trouble, bits, set_bits};

/// For each selector of a gfx1250 VALU token, how many other waves have issued one since its wave did.
const RECENCY: [usize; 16] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4];

pub struct RdnaDecoder {
    scanner: RdnaScanner,
    interpreter: Interpreter,
}

struct Interpreter {
    header: Header,
    timing: Timing,
    ops: Box<OpTable>,
    /// The SIMD whose instructions are traced. Its `slot` is 0.
    traced: WaveSlot,
    slots: Box<[RdnaSlot; 32]>,
    /// On gfx1250, the slots that last issued a vector instruction, the latest first.
    recent: [Option<u8>; 5],
    realtime: RealtimeClock,
}

impl RdnaDecoder {
    pub fn new(header: Header, timing: Timing) -> Self {
        let interpreter = Interpreter {
            header,
            timing,
            ops: OpTable::new(header, timing),
            traced: traced_simd(header),
            slots: boxed_array(RdnaSlot::default),
            recent: [None; 5],
            realtime: RealtimeClock::new(header.generation),
        };
        Self {
            scanner: RdnaScanner::new(header.generation),
            interpreter,
        }
    }
}

/// Made in place, where `Box::new` would make it on the stack and copy it.
fn boxed_array<T, const N: usize>(make: impl FnMut() -> T) -> Box<[T; N]> {
    std::iter::repeat_with(make)
        .take(N)
        .collect::<Box<[T]>>()
        .try_into()
        .ok()
        .expect("it has N items")
}

/// Shader array 1 has the numbers from 128 on.
fn compute_unit(array: u64, wgp: u64) -> u8 {
    (128 * array + wgp) as u8
}

/// Reads the pipe from bit `first` on. Of the two bits after it, which number the micro-engine, the low one tells.
fn queue(word: u64, first: u32) -> usize {
    bits(word, first + 2, first) as usize
}

fn traced_simd(
    Header {
        generation, word, ..
    }: Header,
) -> WaveSlot {
    let wgp = bits(word, if generation < Gfx12 { 17 } else { 18 }, 15);
    WaveSlot {
        cu: compute_unit(bits(word, 19, 19), wgp),
        simd: bits(word, 14, 13) as u8,
        slot: 0,
    }
}

impl Interpreter {
    fn run(&mut self, tokens: &[RdnaToken], engine: &mut EngineState) {
        // The positions of an instruction token's slot and op, and the op's highest bit.
        match self.header.generation {
            Gfx1250 => self.run_with::<7, 12, 20>(tokens, engine),
            Gfx12 => self.run_with::<7, 12, 19>(tokens, engine),
            _ => self.run_with::<8, 13, 19>(tokens, engine),
        }
    }

    #[inline(never)]
    fn run_with<const SLOT: u32, const OP: u32, const TOP: u32>(
        &mut self,
        tokens: &[RdnaToken],
        engine: &mut EngineState,
    ) {
        let is_gfx1250 = TOP == 20;
        // In the 0.1.6 style, an instruction of a 64-lane wave takes twice as long. Its flag lies just below the slot.
        let wave64_mask = u64::from(self.timing == Timing::V016 && !is_gfx1250);
        for token @ &RdnaToken { word, time, kind } in tokens {
            if kind == TokenType::Valu {
                self.slots[bits(word, 11, 7) as usize].valu(
                    time,
                    1 + (word >> 6 & wave64_mask) as i64,
                    engine,
                );
            } else if kind == TokenType::Instruction {
                let (index, number) = (bits(word, SLOT + 4, SLOT) as usize, bits(word, TOP, OP));
                if is_gfx1250 && (10..=14).contains(&number) {
                    self.make_most_recent(index as u8);
                }
                let (op, slot, doubling) = (
                    self.ops.get(number),
                    &mut self.slots[index],
                    word >> (SLOT - 1) & wave64_mask,
                );
                if op.effect == OpEffect::Issue && slot.runs_plainly() {
                    slot.issue(time, op.category, i64::from(op.cycles) << doubling);
                } else {
                    self.rare_instruction(time, index, op, doubling, engine);
                }
            } else if kind == TokenType::Ready {
                slots_in_mask(word).for_each(|slot| self.slots[slot].ready(time));
            } else {
                std::hint::cold_path();
                self.less_common(token, engine);
            }
        }
    }

    /// Kept small, since entering `other` costs more than these tokens do.
    #[inline(never)]
    fn less_common(
        &mut self,
        token @ &RdnaToken { word, time, kind }: &RdnaToken,
        engine: &mut EngineState,
    ) {
        match kind {
            TokenType::Misc => self.notices(word, time, engine),
            TokenType::Register => self.register(word, time, engine),
            TokenType::ImmediateOne => {
                let slot = if self.header.generation == Gfx1250 {
                    bits(word, 14, 10)
                } else {
                    bits(word, 11, 7)
                };
                self.slots[slot as usize].complete_immediate(time, engine);
            }
            _ => self.other(token, engine),
        }
    }

    #[inline(never)]
    fn rare_instruction(
        &mut self,
        time: i64,
        slot: usize,
        op: TracedOp,
        doubling: u64,
        engine: &mut EngineState,
    ) {
        if op.effect == OpEffect::OtherSimd {
            engine.other_simd(time, self.traced.cu, op.category, op.cycles.into());
        } else {
            let barriers_last = self.header.generation < Gfx12 && self.timing == Timing::V017;
            self.slots[slot].instruction(
                time,
                TracedOp {
                    cycles: op.cycles << doubling,
                    ..op
                },
                barriers_last,
                engine,
            );
        }
    }

    #[inline(always)]
    fn register(&self, word: u64, time: i64, engine: &mut EngineState) {
        let (register, value, compute) = (
            bits(word, 31, 16),
            (word >> 32) as u32,
            bits(word, 15, 15) == 1,
        );
        if compute {
            engine.write_compute_register(queue(word, 7), register, value);
        }
        if !compute || self.header.generation == Gfx10 {
            engine.write_register(time, queue(word, 7), register, value);
        }
    }

    fn make_most_recent(&mut self, slot: u8) {
        let position = self
            .recent
            .iter()
            .position(|&recent| recent == Some(slot))
            .unwrap_or(self.recent.len() - 1);
        self.recent.copy_within(..position, 1);
        self.recent[0] = Some(slot);
    }

    #[inline(never)]
    fn other(&mut self, &RdnaToken { word, time, kind }: &RdnaToken, engine: &mut EngineState) {
        let generation = self.header.generation;
        match kind {
            TokenType::Realtime => self.realtime.sample(time, word as i64, engine),
            TokenType::ImmediateMask => slots_in_mask(word)
                .for_each(|slot| self.slots[slot].complete_immediate(time, engine)),
            TokenType::RecentValu => match self.recent[RECENCY[bits(word, 7, 4) as usize]] {
                Some(slot) => {
                    self.make_most_recent(slot);
                    self.slots[usize::from(slot)].valu(time, 1, engine);
                }
                None => engine.count(Trouble::InstructionWithoutWave),
            },
            TokenType::RegisterInit if bits(word, 19, 18) == 2 => {
                engine.initiate(time, queue(word, 14), bits(word, 51, 20))
            }
            TokenType::Event => engine.queue_event(time, queue(word, 14), bits(word, 23, 18)),
            TokenType::WaveStart => self.start(
                word,
                time,
                queue(word, if generation < Gfx12 { 21 } else { 20 }),
                engine,
            ),
            TokenType::WaveEnd => {
                let place = if generation == Gfx1250 {
                    self.place(word, 10, 17)
                } else {
                    self.place(word, 8, 15)
                };
                engine.report_end(time, place);
                if let Some(slot) = self.traced_slot(place) {
                    slot.end(time);
                }
            }
            TokenType::NewPc => self.slots[bits(word, 15, 11) as usize]
                .supply_target(time, engine.pc(word >> 16 << 2)),
            TokenType::Data | TokenType::ShortData => {
                self.shader_data(word, time, kind == TokenType::ShortData, engine)
            }
            TokenType::Loss => self.lose_data(time, engine),
            TokenType::Header => match Header::read(&word.to_le_bytes()) {
                Ok(header) if header == self.header => {}
                Ok(header) if header.generation == generation => {
                    (self.header, self.ops, self.traced) = (
                        header,
                        OpTable::new(header, self.timing),
                        traced_simd(header),
                    );
                }
                _ => engine.count(Trouble::UnknownToken),
            },
            _ => {}
        }
    }

    /// Reads the shader array, SIMD and work-group processor from bit `first` on, and the slot from bit `slot`.
    fn place(&self, word: u64, first: u32, slot: u32) -> WaveSlot {
        let wgp = bits(
            word,
            first + if self.header.generation < Gfx12 { 5 } else { 6 },
            first + 3,
        );
        let (simd, slot) = (
            bits(word, first + 2, first + 1) as u8,
            bits(word, slot + 4, slot) as u8,
        );
        WaveSlot {
            cu: compute_unit(bits(word, first, first), wgp),
            simd,
            slot,
        }
    }

    fn traced_slot(&mut self, place: WaveSlot) -> Option<&mut RdnaSlot> {
        (WaveSlot { slot: 0, ..place } == self.traced)
            .then(|| &mut self.slots[usize::from(place.slot)])
    }

    fn start(&mut self, word: u64, time: i64, queue: usize, engine: &mut EngineState) {
        let place = self.place(
            word,
            7,
            if self.header.generation < Gfx12 {
                13
            } else {
                15
            },
        );
        let traced = self.traced_slot(place);
        match bits(word, 31, 25) {
            66 | 67 | 70 | 71 => {
                engine.report_save(time, place);
                if let Some(slot) = traced {
                    slot.suspend_with_record(time);
                    engine.wave_event("wave_save", time, place);
                }
            }
            68 | 69 | 72..=75 => {
                engine.report_restore(time, place);
                if let Some(slot) = traced {
                    if !slot.is_live() {
                        slot.open(time, place, None, engine);
                    }
                    slot.stretch_context(time);
                    slot.suspend();
                    engine.wave_event("wave_restore", time, place);
                }
            }
            76..=89 => {}
            _ => {
                let start = engine.entry_point(queue);
                engine.occupy(place, start);
                engine.report_start(time, place, start);
                if let Some(slot) = traced {
                    slot.open(time, place, start, engine);
                }
            }
        }
    }

    fn shader_data(&self, word: u64, time: i64, short: bool, engine: &mut EngineState) {
        let width = if short { 8 } else { 32 };
        let (place, value, from_handler) = match self.header.generation {
            // With this bit, the token counts active lanes instead.
            Gfx11 if bits(word, 14, 14) == 1 => return,
            Gfx10 | Gfx11 => (self.place(word, 8, 15), bits(word, 19 + width, 20), false),
            _ => (
                self.place(word, 10, 17),
                bits(word, 21 + width, 22),
                bits(word, 23 + width, 22 + width) != 0,
            ),
        };
        engine.shader_data(
            time,
            place,
            value,
            i32::from(short) | i32::from(from_handler) << 1,
        );
    }

    #[inline(always)]
    fn notices(&mut self, word: u64, time: i64, engine: &mut EngineState) {
        let generation = self.header.generation;
        let flags = if generation == Gfx1250 {
            bits(word, 16, 12)
        } else {
            bits(word, 23, 19)
        };
        let lost = generation == Gfx10 && bits(word, 16, 16) == 1;
        // Most of these tokens only carry time.
        if flags != 0 || lost {
            self.raise(flags, lost, time, engine);
        }
    }

    #[cold]
    #[inline(never)]
    fn raise(&mut self, flags: u64, lost: bool, time: i64, engine: &mut EngineState) {
        if lost {
            self.lose_data(time, engine);
        }
        if flags & 1 == 1 {
            self.slots.iter_mut().for_each(RdnaSlot::suspend);
        }
        let kinds = [
            "context_save",
            "trace_stall_begin",
            "trace_stall_end",
            "power_stall_begin",
            "power_stall_end",
        ];
        for (_, kind) in kinds
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| flags >> bit & 1 == 1)
        {
            engine.event(kind, time, None);
        }
    }

    #[cold]
    fn lose_data(&mut self, time: i64, engine: &mut EngineState) {
        self.slots
            .iter_mut()
            .filter(|slot| slot.is_live())
            .for_each(|slot| slot.draft.note_loss());
        engine.lose_data(time);
    }
}

#[inline(always)]
fn slots_in_mask(word: u64) -> impl Iterator<Item = usize> {
    set_bits(bits(word, 23, 8))
}

impl TokenDecoder for RdnaDecoder {
    fn decode(&mut self, block: &StreamBlock, engine: &mut EngineState) -> usize {
        while let Some(tokens) = self.scanner.scan(block, engine) {
            self.interpreter.run(tokens, engine);
        }
        self.scanner.leave_block()
    }

    fn held_rows(&self) -> Vec<usize> {
        self.interpreter
            .slots
            .iter()
            .map(|slot| slot.draft.rows())
            .collect()
    }

    fn split(&mut self, slot: usize, engine: &mut EngineState) {
        self.interpreter.slots[slot].split(self.scanner.clock(), engine);
    }

    fn finish(&mut self, engine: &mut EngineState) {
        self.interpreter.run(self.scanner.rest(), engine);
        self.interpreter
            .slots
            .iter_mut()
            .for_each(|slot| slot.hand_over(engine));
        self.interpreter.realtime.flush(engine);
    }
}
