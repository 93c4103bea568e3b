//! What each RDNA token means.

use super::layout::{InstructionFields, StreamLayout};
use super::ops::{OpEffect, OpTable, RECENCY_OPS, TracedOp};
use super::realtime::RealtimeClock;
use super::scan::RdnaToken;
use super::tokens::TokenType;
use super::wave::RdnaSlot;
use crate::isa::{BitField, bits, set_bits};
use crate::sqtt::engine::{EngineState, WaveSlot};
use crate::sqtt::header::Header;
use crate::sqtt::options::Timing;
use crate::sqtt::trouble::Trouble;

const VALU_SLOT: BitField = BitField::new(11, 7);

/// The pipe, and the low bit of the micro-engine after it, in register tokens.
const REGISTER_QUEUE: BitField = BitField::new(9, 7);
/// The same in `RegisterInit` and `Event` tokens.
const EVENT_QUEUE: BitField = BitField::new(16, 14);

/// The type of `RegisterInit` token that carries a dispatch initiator.
const DISPATCH_INITIATOR: u64 = 2;

/// The event for each bit of a `Misc` token's notices.
const NOTICES: [&str; 5] = [
    "context_save",
    "trace_stall_begin",
    "trace_stall_end",
    "power_stall_begin",
    "power_stall_end",
];
const CONTEXT_SAVE_NOTICE: u64 = 1;

/// For each selector of a gfx1250 VALU token, how many other waves have issued one since its
/// wave did.
const RECENCY: [usize; 16] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4];

/// What a wave-start token stands for.
enum StartKind {
    Launch,
    ContextSave,
    ContextRestore,
    Reserved,
}

impl StartKind {
    /// Some values of the token's count field are codes.
    fn of(count: u64) -> Self {
        const SAVE_COUNTS: [u64; 4] = [66, 67, 70, 71];
        const RESTORE_COUNTS: [u64; 6] = [68, 69, 72, 73, 74, 75];
        const RESERVED_COUNTS: std::ops::RangeInclusive<u64> = 76..=89;
        if SAVE_COUNTS.contains(&count) {
            Self::ContextSave
        } else if RESTORE_COUNTS.contains(&count) {
            Self::ContextRestore
        } else if RESERVED_COUNTS.contains(&count) {
            Self::Reserved
        } else {
            Self::Launch
        }
    }
}

pub struct Interpreter {
    layout: &'static StreamLayout,
    header: Header,
    timing: Timing,
    ops: Box<OpTable>,
    /// The SIMD whose instructions are traced. Its `slot` is 0.
    traced: WaveSlot,
    pub slots: Box<[RdnaSlot; 32]>,
    /// On gfx1250, the slots that last issued a vector instruction, the latest first.
    recent: [Option<u8>; 5],
    realtime: RealtimeClock,
}

impl Interpreter {
    pub fn new(layout: &'static StreamLayout, header: Header, timing: Timing) -> Self {
        Self {
            layout,
            header,
            timing,
            ops: (layout.ops)(header.word, timing),
            traced: layout.traced.of(header.word),
            slots: boxed_array(RdnaSlot::default),
            recent: [None; 5],
            realtime: RealtimeClock::new(layout.clock_readings),
        }
    }

    /// Takes some tokens. It is inlined, so that the caller's `fields` become constants.
    #[inline(always)]
    pub fn run(
        &mut self,
        fields: InstructionFields,
        tokens: &[RdnaToken],
        engine: &mut EngineState,
    ) {
        // In the 0.1.6 style, an instruction of a 64-lane wave takes twice as long.
        let doubles_wave64 = u64::from(self.timing == Timing::V016);
        for token @ &RdnaToken { word, time, kind } in tokens {
            if kind == TokenType::Valu {
                let cycles = 1 + (fields.valu_wave64.of(word) & doubles_wave64) as i64;
                self.slots[VALU_SLOT.of(word) as usize].valu(time, cycles, engine);
            } else if kind == TokenType::Instruction {
                let (index, number) = (fields.slot.of(word) as usize, fields.op.of(word));
                if fields.tracks_recency && RECENCY_OPS.contains(&number) {
                    self.make_most_recent(index as u8);
                }
                let (op, slot) = (self.ops.get(number), &mut self.slots[index]);
                let doubling = fields.wave64.of(word) & doubles_wave64;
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

    /// Outputs the open waves and the last clock reading.
    pub fn finish(&mut self, engine: &mut EngineState) {
        self.slots.iter_mut().for_each(|slot| slot.emit(engine));
        self.realtime.flush(engine);
    }

    /// Takes the next most common tokens. It is apart from [`Self::rare`], since entering that
    /// function costs more than these tokens do.
    #[inline(never)]
    fn less_common(
        &mut self,
        token @ &RdnaToken { word, time, kind }: &RdnaToken,
        engine: &mut EngineState,
    ) {
        match kind {
            TokenType::Misc => self.misc(word, time, engine),
            TokenType::Register => self.register(word, time, engine),
            TokenType::ImmediateOne => {
                let slot = self.layout.immediate_slot.of(word) as usize;
                self.slots[slot].complete_immediate(time, engine);
            }
            _ => self.rare(token, engine),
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
            let barrier_waits = self.layout.barrier_marks_arrival && self.timing == Timing::V017;
            let op = TracedOp {
                cycles: op.cycles << doubling,
                ..op
            };
            self.slots[slot].instruction(time, op, barrier_waits, engine);
        }
    }

    #[inline(always)]
    fn register(&self, word: u64, time: i64, engine: &mut EngineState) {
        let queue = REGISTER_QUEUE.of(word) as usize;
        let is_compute = bits(word, 15, 15) == 1;
        let (register, value) = (bits(word, 31, 16), bits(word, 63, 32) as u32);
        if is_compute {
            engine.write_compute_register(queue, register, value);
        }
        if !is_compute || self.layout.markers_in_compute_writes {
            engine.write_register(time, queue, register, value);
        }
    }

    fn make_most_recent(&mut self, slot: u8) {
        let listed = self.recent.iter().position(|&recent| recent == Some(slot));
        let position = listed.unwrap_or(self.recent.len() - 1);
        self.recent.copy_within(..position, 1);
        self.recent[0] = Some(slot);
    }

    #[inline(never)]
    fn rare(&mut self, &RdnaToken { word, time, kind }: &RdnaToken, engine: &mut EngineState) {
        match kind {
            TokenType::Realtime => self.realtime.sample(time, word as i64, engine),
            TokenType::ImmediateMask => {
                for slot in slots_in_mask(word) {
                    self.slots[slot].complete_immediate(time, engine);
                }
            }
            TokenType::RecentValu => self.recent_valu(word, time, engine),
            TokenType::RegisterInit => {
                let (subtype, value) = (bits(word, 19, 18), bits(word, 51, 20));
                if subtype == DISPATCH_INITIATOR {
                    engine.initiate(time, EVENT_QUEUE.of(word) as usize, value);
                }
            }
            TokenType::Event => {
                let id = bits(word, 23, 18);
                engine.queue_event(time, EVENT_QUEUE.of(word) as usize, id);
            }
            TokenType::WaveStart => self.wave_start(word, time, engine),
            TokenType::WaveEnd => {
                let place = self.layout.wave_end.of(word);
                engine.report_end(time, place);
                if let Some(slot) = self.traced_slot(place) {
                    slot.end(time);
                }
            }
            TokenType::NewPc => {
                let (slot, address) = (bits(word, 15, 11) as usize, 4 * bits(word, 63, 16));
                self.slots[slot].supply_target(time, engine.pc(address));
            }
            TokenType::Data => self.shader_data(word, time, false, engine),
            TokenType::ShortData => self.shader_data(word, time, true, engine),
            TokenType::Unread => engine.count(Trouble::UnreadToken),
            TokenType::Loss => self.lose_data(time, engine),
            TokenType::Header => self.later_header(word, engine),
            _ => {}
        }
    }

    #[inline(always)]
    fn recent_valu(&mut self, word: u64, time: i64, engine: &mut EngineState) {
        let selector = bits(word, 7, 4) as usize;
        match self.recent[RECENCY[selector]] {
            Some(slot) => {
                self.make_most_recent(slot);
                self.slots[usize::from(slot)].valu(time, 1, engine);
            }
            None => engine.count(Trouble::InstructionWithoutWave),
        }
    }

    /// A header within the stream may change the settings, but not the generation.
    fn later_header(&mut self, word: u64, engine: &mut EngineState) {
        match Header::read(&word.to_le_bytes()) {
            Ok(header) if header == self.header => {}
            Ok(header) if header.generation == self.header.generation => {
                self.header = header;
                self.ops = (self.layout.ops)(word, self.timing);
                self.traced = self.layout.traced.of(word);
            }
            _ => engine.count(Trouble::UnknownToken),
        }
    }

    fn traced_slot(&mut self, place: WaveSlot) -> Option<&mut RdnaSlot> {
        let is_traced = WaveSlot { slot: 0, ..place } == self.traced;
        is_traced.then(|| &mut self.slots[usize::from(place.slot)])
    }

    fn wave_start(&mut self, word: u64, time: i64, engine: &mut EngineState) {
        let place = self.layout.wave_start.of(word);
        let queue = self.layout.wave_start_queue.of(word) as usize;
        let count = bits(word, 31, 25);
        let traced = self.traced_slot(place);
        match StartKind::of(count) {
            StartKind::Launch => {
                let start = engine.entry_point(queue);
                engine.occupy(place, start);
                engine.report_start(time, place, start);
                if let Some(slot) = traced {
                    slot.open(time, place, start, engine);
                }
            }
            StartKind::ContextSave => {
                engine.report_save(time, place);
                if let Some(slot) = traced {
                    slot.suspend_with_record(time);
                    engine.wave_event("wave_save", time, place);
                }
            }
            StartKind::ContextRestore => {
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
            StartKind::Reserved => {}
        }
    }

    fn shader_data(&self, word: u64, time: i64, is_short: bool, engine: &mut EngineState) {
        let fields = &self.layout.shader_data;
        if fields.counts_lanes.is_set(word) {
            return engine.count(Trouble::UnreadToken);
        }
        let value_end = fields.value_from + if is_short { 8 } else { 32 };
        let value = bits(word, value_end - 1, fields.value_from);
        let from_handler = fields.has_origin && bits(word, value_end + 1, value_end) != 0;
        let flags = i32::from(is_short) | i32::from(from_handler) << 1;
        engine.shader_data(time, fields.place.of(word), value, flags);
    }

    #[inline(always)]
    fn misc(&mut self, word: u64, time: i64, engine: &mut EngineState) {
        let notices = self.layout.notices.of(word);
        let packets_lost = self.layout.misc_packets_lost.is_set(word);
        // Most of these tokens only carry time.
        if notices != 0 || packets_lost {
            self.report_notices(notices, packets_lost, time, engine);
        }
    }

    #[cold]
    #[inline(never)]
    fn report_notices(
        &mut self,
        notices: u64,
        packets_lost: bool,
        time: i64,
        engine: &mut EngineState,
    ) {
        if packets_lost {
            self.lose_data(time, engine);
        }
        if notices & CONTEXT_SAVE_NOTICE != 0 {
            self.slots.iter_mut().for_each(RdnaSlot::suspend);
        }
        for bit in set_bits(notices) {
            engine.event(NOTICES[bit], time, None);
        }
    }

    #[cold]
    fn lose_data(&mut self, time: i64, engine: &mut EngineState) {
        for slot in self.slots.iter_mut().filter(|slot| slot.is_live()) {
            slot.draft.note_loss();
        }
        engine.lose_data(time);
    }
}

/// The slots that a `Ready` or `ImmediateMask` token names.
#[inline(always)]
fn slots_in_mask(word: u64) -> impl Iterator<Item = usize> {
    set_bits(bits(word, 23, 8))
}

/// Builds an array on the heap, where `Box::new` would build it on the stack and copy it.
fn boxed_array<T, const N: usize>(make: impl FnMut() -> T) -> Box<[T; N]> {
    let items: Box<[T]> = std::iter::repeat_with(make).take(N).collect();
    items.try_into().ok().expect("it has N items")
}
