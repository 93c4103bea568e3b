//! One capture as a Perfetto trace: its waves, their states and instructions, counters and markers.
//!
//! Perfetto counts whole nanoseconds and a cycle is shorter than one, so a cycle is written as a nanosecond.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use polars::prelude::{col, lit};
use rustc_hash::FxHashMap;

use super::Output;
use super::proto::{DebugAnnotation, TrackEvent};
use super::tracks::{Lanes, Place, TraceWriter, TrackId};
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::frames::rows;
use crate::catalog::stream::each_row;
use crate::catalog::timeline::{Slot, Timeline, open_counts};
use crate::schema::Table;
use crate::{Error, Result};

/// What to keep of a capture.
pub struct Selection {
    /// In each engine's own cycles, as the tables have them.
    pub cycles: Option<Range<i64>>,
    /// None keeps all.
    pub engines: Vec<i64>,
}

/// A trace that is known to have something in it.
pub struct Trace {
    capture: Catalog,
    name: String,
    timeline: Timeline,
    window: Range<i64>,
}

impl Trace {
    pub fn select(catalog: &Catalog, selection: Selection) -> Result<Self> {
        let capture = the_traced_capture(catalog)?;
        let name = capture
            .captures()?
            .iter()
            .map(|capture| capture.name.as_str())
            .collect();
        let mut timeline = Timeline::of(&capture)?;
        let extent = |(se, cycles): (&i64, &Range<i64>)| {
            format!("{se} (cycles {}..{})", cycles.start, cycles.end)
        };
        let extents = timeline
            .engines
            .iter()
            .map(extent)
            .collect::<Vec<_>>()
            .join(", ");
        let refusal = |cause: String| {
            Error::Query(format!("{cause}. {name} has the shader engines {extents}"))
        };

        if let Some(se) = selection
            .engines
            .iter()
            .find(|se| !timeline.engines.contains_key(se))
        {
            return Err(refusal(format!("shader engine {se} was not traced")));
        }
        timeline
            .engines
            .retain(|se, _| selection.engines.is_empty() || selection.engines.contains(se));
        let window = selection.cycles.unwrap_or(0..i64::MAX);
        if !timeline
            .engines
            .values()
            .any(|cycles| cycles.start < window.end && window.start <= cycles.end)
        {
            return Err(refusal(
                "nothing was traced in the range of --cycles".to_owned(),
            ));
        }
        Ok(Self {
            capture,
            name,
            timeline,
            window,
        })
    }

    /// Returns what the user should know about the trace.
    pub fn write(&self, output: Output) -> Result<Vec<String>> {
        let mut out = TraceWriter::new(output)?;
        let root = out.track(Place {
            parent: None,
            rank: 0,
            name: format!("{} (1 ns = 1 cycle)", self.name),
        })?;
        let related = self.timeline.engines.len() == 1 || self.timeline.shifts.is_some();
        let mut engines = BTreeMap::new();
        for &se in self.timeline.engines.keys() {
            let shifts = self
                .timeline
                .shifts
                .as_ref()
                .filter(|_| self.timeline.engines.len() > 1);
            let shift = shifts.map_or(0, |shifts| shifts[&se].max(0));
            let name = match (related, shift) {
                (false, _) => format!("SE {se} (own clock)"),
                (true, 0) => format!("SE {se}"),
                (true, _) => format!("SE {se} (cycle + {shift})"),
            };
            let track = out.track(Place {
                parent: Some(root),
                rank: se,
                name,
            })?;
            engines.insert(
                se,
                Engine {
                    track,
                    clock: Clock {
                        window: self.window.clone(),
                        shift,
                    },
                },
            );
        }

        let mut tracks = Tracks {
            capture: &self.capture,
            out,
            engines,
            impossible: 0,
        };
        tracks.waves(&self.timeline)?;
        tracks.occupancy(&self.timeline)?;
        tracks.counters()?;
        tracks.markers()?;

        let mut notes = vec![format!(
            "wrote {} slices; 1 ns in Perfetto is 1 cycle",
            tracks.out.slices
        )];
        if !related {
            notes.push(
                "no clock samples relate the shader engines, so compare times only within one"
                    .to_owned(),
            );
        }
        if tracks.impossible > 0 {
            notes.push(format!(
                "left out {} rows with a negative cycle or duration",
                tracks.impossible
            ));
        }
        notes.extend(
            self.capture
                .why_empty(Table::Instructions, super::NO_INSTRUCTIONS)?,
        );
        Ok(notes)
    }
}

fn the_traced_capture(catalog: &Catalog) -> Result<Catalog> {
    match catalog.traced()?.as_slice() {
        [capture] => Ok(catalog.of(vec![capture.clone()])),
        [] => Err(catalog.nothing_traced()),
        several => {
            let listed: Vec<_> = several
                .iter()
                .take(8)
                .map(|one| format!("{} ({})", one.id, one.name))
                .collect();
            let (count, listed) = (several.len(), listed.join(", "));
            Err(Error::Usage(format!(
                "a trace holds one capture, not {count}. Choose with --capture, such as {listed}"
            )))
        }
    }
}

/// Turns one engine's cycles into the trace's times.
#[derive(Clone)]
struct Clock {
    /// Starts at 0 or later.
    window: Range<i64>,
    shift: i64,
}

impl Clock {
    fn time(&self, cycle: i64) -> u64 {
        cycle.saturating_add(self.shift).unsigned_abs()
    }

    fn moment(&self, cycle: i64) -> Option<u64> {
        self.window.contains(&cycle).then(|| self.time(cycle))
    }

    /// The part inside the window. A stretch without length counts where it starts.
    fn stretch(&self, cycle: i64, duration: i64) -> Option<Range<u64>> {
        let inside =
            cycle.max(self.window.start)..cycle.saturating_add(duration).min(self.window.end);
        (!inside.is_empty() || self.window.contains(&cycle))
            .then(|| self.time(inside.start)..self.time(inside.end))
    }
}

struct Engine {
    track: TrackId,
    clock: Clock,
}

/// The rows under a wave slot, in the order shown.
#[derive(Clone, Copy)]
enum Row {
    Wave,
    State,
    Instruction,
}

struct SlotRows {
    clock: Clock,
    rows: [Lanes; 3],
}

/// The ranks of what follows the wave slots under an engine.
const OCCUPANCY: i64 = 1 << 20;
const COUNTERS: i64 = 2 << 20;
const MARKERS: i64 = 3 << 20;

struct Tracks<'a, 'o> {
    capture: &'a Catalog,
    out: TraceWriter<'o>,
    engines: BTreeMap<i64, Engine>,
    /// Rows that no trace can hold.
    impossible: u64,
}

impl Tracks<'_, '_> {
    fn waves(&mut self, timeline: &Timeline) -> Result<()> {
        let mut slots: Vec<Slot> = timeline.waves.iter().map(|wave| wave.slot).collect();
        slots.retain(|slot| self.engines.contains_key(&slot.se));
        slots.sort_unstable();
        slots.dedup();
        let mut slot_rows = Vec::new();
        for (rank, slot) in (0..).zip(&slots) {
            let engine = &self.engines[&slot.se];
            let parent = Some(self.out.track(Place {
                parent: Some(engine.track),
                rank,
                name: slot.to_string(),
            })?);
            let rows = [(0, "waves"), (1, "states"), (2, "instructions")];
            let rows = rows.map(|(rank, name)| {
                Lanes::new(Place {
                    parent,
                    rank,
                    name: name.to_owned(),
                })
            });
            slot_rows.push(SlotRows {
                clock: engine.clock.clone(),
                rows,
            });
        }

        let (category, wave_id) = (self.out.word("wave")?, self.out.word("wave_id")?);
        let mut slot_of = FxHashMap::default();
        for wave in &timeline.waves {
            let Ok(slot) = slots.binary_search(&wave.slot) else {
                continue;
            };
            slot_of.insert(wave.id, slot);
            let event = TrackEvent {
                name: Some(format!("wave {}", wave.id)),
                category_iids: Some(category),
                debug_annotations: vec![argument(wave_id, wave.id)],
                ..Default::default()
            };
            let duration = wave.cycles.end.saturating_sub(wave.cycles.start);
            self.slice(
                &mut slot_rows[slot],
                Row::Wave,
                [wave.cycles.start, duration],
                |_| Ok(event),
            )?;
        }

        let category_iids = Some(self.out.word("state")?);
        let columns = ["wave_id", "cycle", "duration_cycles"];
        each_row(
            self.capture.table(Table::WaveStates)?,
            columns,
            Some("state"),
            |[wave, cycle, duration], state| {
                let Some(&slot) = slot_of.get(&wave) else {
                    return Ok(());
                };
                self.slice(&mut slot_rows[slot], Row::State, [cycle, duration], |out| {
                    Ok(TrackEvent {
                        name_iid: Some(out.word(state)?),
                        category_iids,
                        ..Default::default()
                    })
                })
            },
        )?;

        let code = self.code()?;
        let (stall_cycles, code_id) = (self.out.word("stall_cycles")?, self.out.word("code_id")?);
        let instructions = self.capture.table(Table::Instructions)?;
        let columns = [
            "wave_id",
            "cycle",
            "duration_cycles",
            "stall_cycles",
            "code_id",
        ];
        each_row(
            instructions,
            columns,
            Some("category"),
            |[wave, cycle, duration, stall, id], category| {
                let Some(&slot) = slot_of.get(&wave) else {
                    return Ok(());
                };
                self.slice(
                    &mut slot_rows[slot],
                    Row::Instruction,
                    [cycle, duration],
                    |out| {
                        let known = code.get(&id);
                        let arguments = [argument(stall_cycles, stall), argument(code_id, id)];
                        Ok(TrackEvent {
                            name_iid: Some(known.map_or_else(
                                || out.word(&format!("unknown {category}")),
                                |at| Ok(at.name),
                            )?),
                            category_iids: Some(
                                known
                                    .and_then(|at| at.class)
                                    .map_or_else(|| out.word(category), Ok)?,
                            ),
                            source_location_iid: known.filter(|at| at.has_source).map(|at| at.name),
                            debug_annotations: arguments
                                .into_iter()
                                .take(if id < 0 { 1 } else { 2 })
                                .collect(),
                            ..Default::default()
                        })
                    },
                )
            },
        )
    }

    fn slice(
        &mut self,
        slot: &mut SlotRows,
        row: Row,
        [cycle, duration]: [i64; 2],
        event: impl FnOnce(&mut TraceWriter) -> Result<TrackEvent>,
    ) -> Result<()> {
        if cycle < 0 || duration < 0 {
            self.impossible += 1;
        } else if let Some(times) = slot.clock.stretch(cycle, duration) {
            let event = event(&mut self.out)?;
            self.out.slice(&mut slot.rows[row as usize], times, event)?;
        }
        Ok(())
    }

    /// The executed static instructions, by `code_id`.
    fn code(&mut self) -> Result<FxHashMap<i64, Code>> {
        let executed = collect(
            self.capture
                .table(Table::Code)?
                .filter(col("hits").gt(lit(0))),
        )?;
        let mut code = FxHashMap::default();
        for row in rows(&executed) {
            let at_address = || {
                row.integer("address")
                    .map_or("unknown".to_owned(), |at| format!("unknown at {at:#x}"))
            };
            let source = row
                .text("source_file")
                .map(|file| (file, row.integer("source_line")));
            let name = self.out.instruction(
                row.text("text").map_or_else(at_address, str::to_owned),
                source,
            )?;
            let class = row
                .text("class")
                .map(|class| self.out.word(class))
                .transpose()?;
            code.extend(row.integer("code_id").map(|id| {
                (
                    id,
                    Code {
                        name,
                        class,
                        has_source: source.is_some(),
                    },
                )
            }));
        }
        Ok(code)
    }

    fn occupancy(&mut self, timeline: &Timeline) -> Result<()> {
        for ((se, cu), stays) in timeline.stays(self.capture)? {
            let Some(Engine { track, clock }) = self.engines.get(&se) else {
                continue;
            };
            let name = format!("CU {cu} resident waves");
            let track = self.out.counter_track(
                Place {
                    parent: Some(*track),
                    rank: OCCUPANCY + cu,
                    name,
                },
                "waves",
            )?;
            let inside = |stay: Range<i64>| {
                stay.start.max(clock.window.start)..stay.end.min(clock.window.end)
            };
            for (cycle, waves) in open_counts(stays.into_iter().map(inside)) {
                self.out.count(track, clock.time(cycle), waves)?;
            }
        }
        Ok(())
    }

    fn counters(&mut self) -> Result<()> {
        let mut tracks = FxHashMap::default();
        let columns = ["se", "cu", "counter_index", "cycle", "value"];
        let samples = self.capture.table(Table::Perfcounters)?;
        each_row(
            samples,
            columns,
            Some("counter"),
            |[se, cu, index, cycle, value], counter| {
                let Some((parent, time)) = self.locate(se, cycle) else {
                    return Ok(());
                };
                let track = match tracks.entry((se, cu, index)) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => {
                        let counter = if counter.is_empty() {
                            &format!("counter {index}")
                        } else {
                            counter
                        };
                        let place = Place {
                            parent,
                            rank: COUNTERS + 64 * cu + index,
                            name: format!("CU {cu} {counter}"),
                        };
                        *new.insert(self.out.counter_track(place, counter)?)
                    }
                };
                self.out.count(track, time, value)
            },
        )
    }

    fn markers(&mut self) -> Result<()> {
        let mut tracks = FxHashMap::default();
        let mut mark =
            |this: &mut Self, [se, cycle]: [i64; 2], name: &str, arguments: &[(&str, i64)]| {
                let Some((parent, time)) = this.locate(se, cycle) else {
                    return Ok(());
                };
                let track = match tracks.entry(se) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => *new.insert(this.out.track(Place {
                        parent,
                        rank: MARKERS,
                        name: "markers".to_owned(),
                    })?),
                };
                let arguments = arguments
                    .iter()
                    .map(|&(name, value)| Ok(argument(this.out.word(name)?, value)));
                let debug_annotations = arguments.collect::<Result<_>>()?;
                let event = TrackEvent {
                    name_iid: Some(this.out.word(name)?),
                    debug_annotations,
                    ..Default::default()
                };
                this.out.instant(track, time, event)
            };
        let events = self
            .capture
            .table(Table::Events)?
            .filter(col("cycle").is_not_null());
        let events = events.with_column(col("name").fill_null(col("kind")));
        each_row(events, ["se", "cycle"], Some("name"), |at, name| {
            mark(self, at, name, &[])
        })?;
        let columns = ["se", "cycle", "cu", "simd", "slot", "value"];
        each_row(
            self.capture.table(Table::ShaderData)?,
            columns,
            None,
            |[se, cycle, cu, simd, slot, value], _| {
                mark(
                    self,
                    [se, cycle],
                    "s_ttracedata",
                    &[("value", value), ("cu", cu), ("simd", simd), ("slot", slot)],
                )
            },
        )
    }

    /// The engine's track and the time, if that moment is exported.
    fn locate(&mut self, se: i64, cycle: i64) -> Option<(Option<TrackId>, u64)> {
        let engine = self.engines.get(&se)?;
        self.impossible += u64::from(cycle < 0);
        Some((Some(engine.track), engine.clock.moment(cycle)?))
    }
}

/// The numbers that stand for a static instruction and its class.
struct Code {
    name: u64,
    class: Option<u64>,
    has_source: bool,
}

fn argument(name: u64, value: i64) -> DebugAnnotation {
    DebugAnnotation {
        name_iid: Some(name),
        int_value: Some(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjacent_windows_share_no_cycle_and_lose_none() {
        let [early, late] = [0..10, 10..20].map(|window| Clock { window, shift: 100 });
        assert_eq!(
            [early.stretch(6, 8), late.stretch(6, 8)],
            [Some(106..110), Some(110..114)]
        );
        assert_eq!(
            [early.stretch(6, 4), late.stretch(6, 4)],
            [Some(106..110), None]
        );
        assert_eq!(
            [early.stretch(10, 0), late.stretch(10, 0)],
            [None, Some(110..110)]
        );
    }
}
