//! The tracks of the wave slots, with a slice for each wave, wave state and instruction.

use polars::prelude::{col, lit};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::builder::TraceBuilder;
use super::proto::{DebugAnnotation, TrackEvent};
use super::time_axis::TimeAxis;
use super::writer::{InternedId, Lanes, TraceWriter, TrackPosition};
use crate::Result;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::stream::each_row;
use crate::catalog::timeline::{CaptureTimeline, Slot};
use crate::schema::Table;

/// The tracks under a wave slot, in the order shown.
#[derive(Clone, Copy)]
enum SliceKind {
    DetailedWave,
    State,
    Instruction,
}

/// By `SliceKind`.
const TRACK_NAMES: [&str; 3] = ["waves", "states", "instructions"];

struct SlotTracks {
    axis: TimeAxis,
    /// By `SliceKind`.
    lanes: [Lanes; 3],
}

/// The exported wave slots, and which of them each wave ran in.
struct WaveSlots {
    tracks: Vec<SlotTracks>,
    index_of_wave: FxHashMap<i64, usize>,
}

impl WaveSlots {
    /// `None` for a wave of a shader engine that is not exported.
    fn of_wave(&mut self, wave_id: i64) -> Option<&mut SlotTracks> {
        Some(&mut self.tracks[*self.index_of_wave.get(&wave_id)?])
    }
}

#[derive(Deserialize)]
struct ExecutedCode<'a> {
    code_id: i64,
    address: Option<i64>,
    text: Option<&'a str>,
    class: Option<&'a str>,
    source_file: Option<&'a str>,
    source_line: Option<i64>,
}

/// What the slices of one static instruction refer to.
#[derive(Clone, Copy)]
struct InternedCode {
    name: InternedId,
    class: Option<InternedId>,
    source_location: Option<InternedId>,
}

impl TraceBuilder<'_, '_> {
    pub fn add_wave_slots(&mut self, timeline: &CaptureTimeline) -> Result<()> {
        let mut slots = self.slot_tracks(timeline)?;
        self.add_waves(timeline, &mut slots)?;
        self.add_states(&mut slots)?;
        self.add_instructions(&mut slots)
    }

    fn slot_tracks(&mut self, timeline: &CaptureTimeline) -> Result<WaveSlots> {
        let mut slots: Vec<Slot> = timeline.waves.iter().map(|wave| wave.slot).collect();
        slots.retain(|slot| self.engines.contains_key(&slot.se));
        slots.sort_unstable();
        slots.dedup();

        let mut tracks = Vec::new();
        for (rank, slot) in (0..).zip(&slots) {
            let engine = &self.engines[&slot.se];
            let position = TrackPosition::under(engine.track, rank, slot.to_string());
            let parent = self.writer.track(position)?;
            let lanes = std::array::from_fn(|kind| {
                Lanes::new(TrackPosition::under(parent, kind as i64, TRACK_NAMES[kind]))
            });
            let axis = engine.axis.clone();
            tracks.push(SlotTracks { axis, lanes });
        }
        let waves = timeline.waves.iter();
        let index_of_wave = waves
            .filter_map(|wave| Some((wave.id, slots.binary_search(&wave.slot).ok()?)))
            .collect();
        Ok(WaveSlots {
            tracks,
            index_of_wave,
        })
    }

    fn add_waves(&mut self, timeline: &CaptureTimeline, slots: &mut WaveSlots) -> Result<()> {
        let category = self.writer.intern("wave")?;
        let wave_id = self.writer.intern("wave_id")?;
        for wave in &timeline.waves {
            let duration = wave.cycles.end.saturating_sub(wave.cycles.start);
            let cycles = [wave.cycles.start, duration];
            self.add_slice(
                slots.of_wave(wave.id),
                SliceKind::DetailedWave,
                cycles,
                |_| {
                    Ok(TrackEvent {
                        name: Some(format!("wave {}", wave.id)),
                        category_iids: Some(category),
                        debug_annotations: vec![DebugAnnotation::new(wave_id, wave.id)],
                        ..Default::default()
                    })
                },
            )?;
        }
        Ok(())
    }

    fn add_states(&mut self, slots: &mut WaveSlots) -> Result<()> {
        let category = self.writer.intern("state")?;
        let states = self.capture.table(Table::WaveStates)?;
        let columns = ["wave_id", "cycle", "duration_cycles"];
        each_row(states, columns, Some("state"), |row, state| {
            let [wave_id, cycle, duration] = row;
            let slot = slots.of_wave(wave_id);
            self.add_slice(slot, SliceKind::State, [cycle, duration], |writer| {
                Ok(TrackEvent {
                    name_iid: Some(writer.intern(state)?),
                    category_iids: Some(category),
                    ..Default::default()
                })
            })
        })
    }

    fn add_instructions(&mut self, slots: &mut WaveSlots) -> Result<()> {
        let code = self.intern_code()?;
        let stall_name = self.writer.intern("stall_cycles")?;
        let code_id_name = self.writer.intern("code_id")?;
        let instructions = self.capture.table(Table::Instructions)?;
        let columns = [
            "wave_id",
            "cycle",
            "duration_cycles",
            "stall_cycles",
            "code_id",
        ];
        each_row(instructions, columns, Some("category"), |row, category| {
            let [wave_id, cycle, duration, stall, code_id] = row;
            let slot = slots.of_wave(wave_id);
            self.add_slice(slot, SliceKind::Instruction, [cycle, duration], |writer| {
                let mut debug_annotations = Vec::with_capacity(2);
                debug_annotations.push(DebugAnnotation::new(stall_name, stall));
                // A null reads as -1.
                if code_id >= 0 {
                    debug_annotations.push(DebugAnnotation::new(code_id_name, code_id));
                }
                Ok(TrackEvent {
                    debug_annotations,
                    ..instruction_event(writer, code.get(&code_id).copied(), category)?
                })
            })
        })
    }

    /// Calls `event` only if the slice is exported.
    fn add_slice(
        &mut self,
        slot: Option<&mut SlotTracks>,
        kind: SliceKind,
        [cycle, duration]: [i64; 2],
        event: impl FnOnce(&mut TraceWriter) -> Result<TrackEvent>,
    ) -> Result<()> {
        let Some(slot) = slot else {
            return Ok(());
        };
        if cycle < 0 || duration < 0 {
            self.negative_rows += 1;
        } else if let Some(times) = slot.axis.interval(cycle, duration) {
            let (lanes, event) = (&mut slot.lanes[kind as usize], event(&mut self.writer)?);
            self.writer.slice(lanes, times, event)?;
        }
        Ok(())
    }

    /// Interns the executed static instructions, and returns them by `code_id`.
    fn intern_code(&mut self) -> Result<FxHashMap<i64, InternedCode>> {
        let code = self.capture.table(Table::Code)?;
        let executed = collect(code.filter(col("hits").gt(lit(0))))?;
        let mut interned = FxHashMap::default();
        for row in records::<ExecutedCode>(&executed)? {
            let text = match (row.text, row.address) {
                (Some(text), _) => text.to_owned(),
                (None, Some(address)) => format!("unknown at {address:#x}"),
                (None, None) => "unknown".to_owned(),
            };
            let source = row.source_file.map(|file| (file, row.source_line));
            let name = self.writer.intern_instruction(text, source)?;
            let class = row.class.map(|class| self.writer.intern(class));
            let code = InternedCode {
                name,
                class: class.transpose()?,
                source_location: source.and(Some(name)),
            };
            interned.insert(row.code_id, code);
        }
        Ok(interned)
    }
}

/// The hardware's `category` stands in for a name or a class that is not known.
fn instruction_event(
    writer: &mut TraceWriter,
    code: Option<InternedCode>,
    category: &str,
) -> Result<TrackEvent> {
    let name = match code {
        Some(code) => code.name,
        None => writer.intern(&format!("unknown {category}"))?,
    };
    let class = match code.and_then(|code| code.class) {
        Some(class) => class,
        None => writer.intern(category)?,
    };
    Ok(TrackEvent {
        name_iid: Some(name),
        category_iids: Some(class),
        source_location_iid: code.and_then(|code| code.source_location),
        ..Default::default()
    })
}
