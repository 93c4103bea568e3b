//! What every generation tracks for a shader engine: compute registers, code objects, running
//! waves, and the output.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::code_map::{CodeMap, LoadedObject};
use super::draft::WaveDraft;
use super::markers::{CLOCK_REGISTER, NOTICE_REGISTER, Notice, RocmMarkers};
use super::options::{DecodeOptions, Producer};
use super::output::{Anchor, DecodedRecords, Pc, TracedWave, UserData, WaveEvent};
use super::registers::{ComputeRegisters, INITIATOR_LAUNCHES, QUEUES};
use super::trouble::Trouble;
use crate::isa::Generation;
use crate::model::{Category, Clock, Event, OccupancyEvent, OtherSimd, ShaderData, Wave};
use crate::spill::SpillFile;

/// Notices of objects loaded before the trace can trail its first waves, so this many wave events
/// wait for them.
const EARLY_WAVE_EVENTS: usize = 1 << 14;

/// Clock readings held back until the markers are known to be ROCm's. Real streams have one.
const MAX_PENDING_CLOCKS: usize = 16;

/// Room reserved at the first row of `other_simd`, since hundreds follow.
const INITIAL_OTHER_SIMD_ROWS: usize = 1 << 10;

/// The longest detail of a dispatch event fits in this.
const DISPATCH_DETAIL_BYTES: usize = 160;

/// GPU addresses have 48 bits.
const ADDRESS_MASK: u64 = (1 << 48) - 1;

// Events that the command processor sends down a queue.
const CACHE_FLUSH_TIMESTAMP: u64 = 0x04;
const CACHE_FLUSH: u64 = 0x06;
const COMPUTE_PARTIAL_FLUSH: u64 = 0x07;
const CACHE_FLUSH_AND_INVALIDATE_TIMESTAMP: u64 = 0x14;
const CACHE_FLUSH_AND_INVALIDATE: u64 = 0x16;
const BOTTOM_OF_PIPE: u64 = 0x28;
const THREAD_TRACE_FLUSH: u64 = 0x36;

/// Where a wave runs within its shader engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveSlot {
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
}

impl WaveSlot {
    fn key(self) -> u32 {
        u32::from_le_bytes([self.cu, self.simd, self.slot, 0])
    }
}

/// How a wave's trace ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    At(i64),
    Untraced,
    /// It was saved to memory, so no instruction is missing.
    Interrupted,
}

pub struct EngineState {
    pub output: DecodedRecords,
    /// Takes the older rows of all the long waves.
    pub spill_file: SpillFile,
    generation: Generation,
    options: DecodeOptions,
    registers: [ComputeRegisters; QUEUES],
    markers: RocmMarkers,
    loaded: CodeMap,
    loaded_before_trace: CodeMap,
    /// The entry point of the wave in each occupied slot.
    running: FxHashMap<u32, Option<Pc>>,
    /// The same for waves saved to memory.
    saved: FxHashMap<u32, Option<Pc>>,
    early_wave_events: Option<Vec<WaveEvent>>,
    pending_clocks: Vec<(i64, i64)>,
    gpu_hz: Option<i64>,
    troubles: BTreeMap<Trouble, usize>,
}

impl EngineState {
    pub fn new(generation: Generation, options: DecodeOptions) -> Self {
        Self {
            output: DecodedRecords::default(),
            spill_file: SpillFile::default(),
            generation,
            options,
            registers: Default::default(),
            markers: RocmMarkers::default(),
            loaded: CodeMap::default(),
            loaded_before_trace: CodeMap::default(),
            running: FxHashMap::default(),
            saved: FxHashMap::default(),
            early_wave_events: Some(Vec::new()),
            pending_clocks: Vec::new(),
            gpu_hz: None,
            troubles: BTreeMap::new(),
        }
    }

    pub fn se(&self) -> i32 {
        self.options.se
    }

    #[cold]
    pub fn count(&mut self, trouble: Trouble) {
        *self.troubles.entry(trouble).or_default() += 1;
    }

    pub fn has_lost_data(&self) -> bool {
        self.troubles.contains_key(&Trouble::DataLost)
    }

    pub fn lose_data(&mut self, cycle: i64) {
        self.count(Trouble::DataLost);
        self.event("data_lost", cycle, None);
    }

    pub fn event(&mut self, kind: &'static str, cycle: i64, detail: Option<String>) {
        let (kind, se) = (kind.into(), Some(self.options.se));
        self.output.events.push(Event {
            kind,
            se,
            cycle: Some(cycle),
            detail,
            ..Event::default()
        });
    }

    pub fn wave_event(
        &mut self,
        kind: &'static str,
        cycle: i64,
        WaveSlot { cu, simd, slot }: WaveSlot,
    ) {
        self.event(
            kind,
            cycle,
            Some(format!(r#"{{"cu":{cu},"simd":{simd},"slot":{slot}}}"#)),
        );
    }

    /// An event that the command processor sent down a queue.
    pub fn queue_event(&mut self, cycle: i64, queue: usize, id: u64) {
        let kind = match id {
            COMPUTE_PARTIAL_FLUSH => "partial_flush",
            CACHE_FLUSH
            | CACHE_FLUSH_TIMESTAMP
            | CACHE_FLUSH_AND_INVALIDATE
            | CACHE_FLUSH_AND_INVALIDATE_TIMESTAMP => "cache_flush",
            BOTTOM_OF_PIPE => "bottom_of_pipe",
            THREAD_TRACE_FLUSH => "trace_flush",
            _ => return,
        };
        // These come by the hundred, and `format!` takes several times as long.
        self.event(
            kind,
            cycle,
            Some([r#"{"queue":"#, &"01234567"[queue..=queue], "}"].concat()),
        );
    }

    #[inline]
    pub fn clock(&mut self, cycle: i64, gpu_ticks: i64) {
        let (se, gpu_hz) = (Some(self.options.se), self.gpu_hz);
        self.output.clocks.push(Clock {
            se,
            shader_cycle: Some(cycle),
            gpu_ticks,
            gpu_hz,
            host_ns: None,
        });
    }

    pub fn shader_data(&mut self, cycle: i64, place: WaveSlot, value: u64, flags: i32) {
        self.output.shader_data.push(ShaderData {
            se: self.options.se,
            cu: place.cu.into(),
            simd: place.simd.into(),
            slot: place.slot.into(),
            cycle,
            value: value as i64,
            flags,
        });
    }

    #[inline]
    pub fn other_simd(&mut self, cycle: i64, cu: u8, category: Category, duration_cycles: i64) {
        let rows = &mut self.output.other_simd;
        if rows.is_empty() {
            rows.reserve(INITIAL_OTHER_SIMD_ROWS);
        }
        rows.push(OtherSimd {
            se: self.options.se,
            cu: cu.into(),
            cycle,
            category,
            duration_cycles,
        });
    }

    #[inline]
    pub fn write_compute_register(&mut self, queue: usize, register: u64, value: u32) {
        self.registers[queue].write(register, value);
    }

    /// Takes a write to any register outside the compute block. Only the user-data ones matter.
    #[inline(always)]
    pub fn write_register(&mut self, cycle: i64, queue: usize, register: u64, value: u32) {
        if matches!(register, NOTICE_REGISTER | CLOCK_REGISTER) {
            self.write_user_data(cycle, queue, register, value);
        }
    }

    #[inline(never)]
    fn write_user_data(&mut self, cycle: i64, queue: usize, register: u64, value: u32) {
        match (self.options.producer, register) {
            (Producer::GraphicsDriver, _) => {
                self.output.user_data.push(UserData {
                    cycle,
                    queue: queue as u8,
                    value,
                });
            }
            (Producer::Rocm, NOTICE_REGISTER) => {
                if let Some(notice) = self.markers.notice_word(queue, value) {
                    self.apply(cycle, notice);
                }
            }
            (Producer::Rocm, _) if self.generation.has_clock_markers() => {
                if let Some(ticks) = self.markers.clock_word(value)
                    && self.pending_clocks.len() < MAX_PENDING_CLOCKS
                {
                    self.pending_clocks.push((cycle, ticks));
                }
            }
            (Producer::Rocm, _) => self.markers.foreign_word(),
        }
        if self.markers.are_from_rocm() {
            for (cycle, ticks) in std::mem::take(&mut self.pending_clocks) {
                self.clock(cycle, ticks);
            }
        }
    }

    fn apply(&mut self, cycle: i64, notice: Notice) {
        match notice {
            Notice::Load {
                load: load @ LoadedObject { id, address, size },
                before_trace,
            } => {
                self.loaded.load(load);
                if before_trace {
                    self.loaded_before_trace.load(load);
                }
                let detail = format!(
                    r#"{{"code_object_id":{id},"load_address":{address},"size_bytes":{size}}}"#
                );
                self.event("code_object_load", cycle, Some(detail));
            }
            Notice::Unload { id } => {
                self.loaded.unload(id);
                self.event(
                    "code_object_unload",
                    cycle,
                    Some(format!(r#"{{"code_object_id":{id}}}"#)),
                );
            }
            Notice::Frequency { hz } => self.gpu_hz = Some(hz),
        }
    }

    /// Resolves a GPU address. That cannot wait, since addresses are reused after an unload.
    pub fn pc(&self, address: u64) -> Option<Pc> {
        let address = address & ADDRESS_MASK;
        (address != 0).then(|| {
            self.loaded.resolve(Pc {
                object: None,
                address,
            })
        })
    }

    /// The entry point of the waves that a queue now launches.
    pub fn entry_point(&self, queue: usize) -> Option<Pc> {
        self.pc(self.registers[queue].program_address())
    }

    /// Takes a write to a queue's dispatch initiator.
    pub fn initiate(&mut self, cycle: i64, queue: usize, initiator: u64) {
        if !INITIATOR_LAUNCHES.is_set(initiator) {
            return;
        }
        let registers = &self.registers[queue];
        let [x, y, z] = registers.workgroup_size();
        let mut detail = String::with_capacity(DISPATCH_DETAIL_BYTES);
        _ = write!(
            detail,
            r#"{{"queue":{queue},"workgroup_size":[{x},{y},{z}]"#
        );
        let mut add = |name, value| write!(detail, r#","{name}":{value}"#).unwrap_or_default();
        if let Some(Pc { object, address }) = self.entry_point(queue) {
            if let Some(id) = object {
                add("code_object_id", id);
            }
            add("address", address);
        }
        if let Some(resources) = registers.resources(self.generation, initiator) {
            add("vgprs", resources.vgprs);
            add("lds_bytes", resources.lds_bytes);
        }
        self.event("dispatch", cycle, Some(detail + "}"));
    }

    /// Marks a slot as occupied, without an event. Returns whether it was so already.
    pub fn occupy(&mut self, place: WaveSlot, start: Option<Pc>) -> bool {
        let was_occupied = self.running.insert(place.key(), start).is_some();
        if was_occupied {
            self.count(Trouble::StartWithoutEnd);
        }
        was_occupied
    }

    pub fn report_start(&mut self, cycle: i64, place: WaveSlot, start: Option<Pc>) {
        self.report(cycle, place, true, start);
    }

    pub fn report_end(&mut self, cycle: i64, place: WaveSlot) {
        match self.running.remove(&place.key()) {
            Some(start) => self.report(cycle, place, false, start),
            // Saving the wave has reported its end.
            None if self.saved.contains_key(&place.key()) => {}
            None => {
                self.count(Trouble::EndWithoutStart);
                self.report(cycle, place, false, None);
            }
        }
    }

    /// A wave leaves its slot for memory.
    pub fn report_save(&mut self, cycle: i64, place: WaveSlot) {
        if let Some(start) = self.running.remove(&place.key()) {
            self.saved.insert(place.key(), start);
            self.report(cycle, place, false, start);
        }
    }

    /// A wave comes back from memory, and is taken to be the one that left this slot.
    pub fn report_restore(&mut self, cycle: i64, place: WaveSlot) {
        let start = self.saved.remove(&place.key()).flatten();
        self.occupy(place, start);
        self.report(cycle, place, true, start);
    }

    fn report(&mut self, cycle: i64, place: WaveSlot, is_start: bool, start: Option<Pc>) {
        let event = OccupancyEvent {
            se: self.options.se,
            cu: place.cu.into(),
            simd: place.simd.into(),
            slot: place.slot.into(),
            cycle,
            is_start,
            kernel_id: None,
        };
        match &mut self.early_wave_events {
            Some(early) if early.len() < EARLY_WAVE_EVENTS => {
                early.push(WaveEvent { event, start })
            }
            _ => {
                self.release_early_wave_events();
                self.output.wave_events.push(WaveEvent {
                    event,
                    start: self.resolve_in_preloaded(start),
                });
            }
        }
    }

    fn release_early_wave_events(&mut self) {
        if let Some(mut early) = self.early_wave_events.take() {
            early
                .iter_mut()
                .for_each(|event| event.start = self.resolve_in_preloaded(event.start));
            self.output.wave_events = early;
        }
    }

    /// Resolves an address whose object was loaded before the trace, but announced late.
    fn resolve_in_preloaded(&self, pc: Option<Pc>) -> Option<Pc> {
        pc.map(|pc| self.loaded_before_trace.resolve(pc))
    }

    /// Moves a wave to the output, and leaves its draft empty.
    pub fn emit(&mut self, draft: &mut WaveDraft, place: WaveSlot, ending: Ending) {
        if ending == Ending::Untraced {
            self.count(Trouble::WaveIncomplete);
        }
        let end = match ending {
            Ending::At(end) => end,
            Ending::Untraced | Ending::Interrupted => draft.assumed_end(),
        };
        let TracedWave {
            wave,
            anchors,
            lost_from,
            ..
        } = draft.take();
        let resolved = anchors.iter().map(|anchor| Anchor {
            pc: self.resolve_in_preloaded(anchor.pc),
            ..anchor
        });
        let anchors = anchors.sibling(resolved);
        self.output.waves.push(TracedWave {
            start: self.resolve_in_preloaded(draft.start),
            anchors,
            complete: matches!(ending, Ending::At(_)),
            lost_from,
            wave: Wave {
                se: self.options.se,
                cu: Some(place.cu.into()),
                simd: place.simd.into(),
                slot: place.slot.into(),
                begin_cycle: draft.begin,
                end_cycle: end.max(draft.begin),
                ..wave
            },
        });
    }

    pub fn finish(mut self) -> DecodedRecords {
        self.release_early_wave_events();
        if self.markers.lack_enable_word() {
            self.count(Trouble::NoEnableWord);
        }
        if let words @ 1.. = self.markers.unread_words() {
            self.troubles.insert(Trouble::UnreadUserData, words);
        }
        self.output.diagnostics = self
            .troubles
            .iter()
            .map(|(trouble, &count)| trouble.diagnostic(count))
            .collect();
        self.output
    }
}
