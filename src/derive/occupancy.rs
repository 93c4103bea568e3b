//! Pairs wave starts with wave ends, and finds among them the waves traced in detail.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::Result;
use crate::model::{BATCH_ROWS, Occupancy, OccupancyEvent, Sink, Wave};

/// The older `occupancy.json` rounds times down to this.
const COARSEST_STEP_CYCLES: i64 = 8;

/// Stands for a cycle that was not traced. Millions of spans are held, so they are kept small.
const UNKNOWN: i64 = i64::MIN;

/// (engine, compute unit, SIMD, slot).
type SlotKey = (i32, i32, i32, i32);

#[derive(Default)]
struct SlotHistory {
    spans: Vec<Residency>,
    /// (begin, id) of the waves traced in detail.
    waves: Vec<(i64, i32)>,
}

struct Residency {
    begin: i64,
    end: i64,
    kernel_id: Option<i32>,
}

/// First and last cycle of each engine.
pub type Extents = BTreeMap<i32, (i64, i64)>;

#[derive(Default)]
pub struct Residencies {
    slots: FxHashMap<SlotKey, SlotHistory>,
    event_extents: Extents,
    wave_extents: Extents,
}

fn extend_extent(extents: &mut Extents, se: i32, first: i64, last: i64) {
    let extent = extents.entry(se).or_insert((first, last));
    *extent = (extent.0.min(first), extent.1.max(last));
}

impl Residencies {
    pub fn note_events(&mut self, events: &[OccupancyEvent]) {
        for event in events {
            let OccupancyEvent {
                cycle,
                is_start,
                kernel_id,
                ..
            } = *event;
            extend_extent(&mut self.event_extents, event.se, cycle, cycle);
            let key = (event.se, event.cu, event.simd, event.slot);
            let spans = &mut self.slots.entry(key).or_default().spans;
            match spans.last_mut() {
                _ if is_start => spans.push(Residency {
                    begin: cycle,
                    end: UNKNOWN,
                    kernel_id,
                }),
                Some(open) if open.end == UNKNOWN => {
                    (open.end, open.kernel_id) = (cycle, open.kernel_id.or(kernel_id))
                }
                _ => spans.push(Residency {
                    begin: UNKNOWN,
                    end: cycle,
                    kernel_id,
                }),
            }
        }
    }

    pub fn note_wave(&mut self, wave: &Wave) {
        extend_extent(
            &mut self.wave_extents,
            wave.se,
            wave.begin_cycle,
            wave.end_cycle,
        );
        if let Some(cu) = wave.cu {
            let slot = self
                .slots
                .entry((wave.se, cu, wave.simd, wave.slot))
                .or_default();
            slot.waves.push((wave.begin_cycle, wave.wave_id));
        }
    }

    /// The first and last cycle of each engine: from the events, which cover every compute unit,
    /// or for an engine without any, from its waves.
    pub fn extents(&self) -> Extents {
        self.wave_extents
            .iter()
            .chain(&self.event_extents)
            .map(|(&se, &extent)| (se, extent))
            .collect()
    }

    /// The waves that were seen to start, and the compute units with events. `None` without events.
    pub fn starts_and_compute_units(&self) -> Option<(i64, i64)> {
        let with_events = self.slots.iter().filter(|(_, slot)| !slot.spans.is_empty());
        let units = BTreeSet::from_iter(with_events.map(|(&(se, cu, ..), _)| (se, cu)));
        let spans = self.slots.values().flat_map(|slot| &slot.spans);
        let starts = spans.filter(|span| span.begin != UNKNOWN).count();
        (!units.is_empty()).then_some((starts as i64, units.len() as i64))
    }

    /// The mean over the compute units of their last event minus their first.
    pub fn mean_compute_unit_span(&self) -> Option<i64> {
        let mut extents = FxHashMap::<_, (i64, i64)>::default();
        for (&(se, cu, ..), slot) in &self.slots {
            let events = || slot.spans.iter().flat_map(|span| [span.begin, span.end]);
            let events = || events().filter(|&cycle| cycle != UNKNOWN);
            if let Some((first, last)) = events().min().zip(events().max()) {
                let extent = extents.entry((se, cu)).or_insert((first, last));
                *extent = (extent.0.min(first), extent.1.max(last));
            }
        }
        let spans = extents
            .values()
            .map(|&(first, last)| last.wrapping_sub(first));
        spans
            .fold(0, i64::wrapping_add)
            .checked_div(extents.len() as i64)
    }

    pub fn finish(self, sink: &mut dyn Sink) -> Result<()> {
        let slots: BTreeMap<SlotKey, SlotHistory> = self.slots.into_iter().collect();
        let mut rows = slots
            .into_iter()
            .flat_map(|(place, slot)| slot.into_rows(place))
            .peekable();
        while rows.peek().is_some() {
            sink.send(rows.by_ref().take(BATCH_ROWS).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

impl SlotHistory {
    fn into_rows(mut self, (se, cu, simd, slot): SlotKey) -> impl Iterator<Item = Occupancy> {
        self.waves.sort_unstable();
        let mut waves = self.waves.into_iter().peekable();
        let known = |cycle| (cycle != UNKNOWN).then_some(cycle);
        // The detailed wave that began at about this cycle.
        let mut wave_at = move |begin: i64| {
            let earliest = begin.saturating_sub(COARSEST_STEP_CYCLES);
            let latest = begin.saturating_add(COARSEST_STEP_CYCLES);
            while waves.next_if(|&(begin, _)| begin < earliest).is_some() {}
            waves
                .next_if(|&(begin, _)| begin <= latest)
                .map(|(_, id)| id)
        };
        self.spans.into_iter().map(move |span| Occupancy {
            se,
            cu,
            simd,
            slot,
            begin_cycle: known(span.begin),
            end_cycle: known(span.end),
            kernel_id: span.kernel_id,
            wave_id: known(span.begin).and_then(&mut wave_at),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Rows;

    #[test]
    fn an_end_without_a_start_and_a_start_without_an_end_keep_their_rows() {
        let mut spans = Residencies::default();
        let event = |(cycle, is_start)| OccupancyEvent {
            cycle,
            is_start,
            ..OccupancyEvent::default()
        };
        spans.note_events(
            &[
                (5, false),
                (16, true),
                (50, false),
                (60, true),
                (80, true),
                (90, false),
            ]
            .map(event),
        );
        spans.note_wave(&Wave {
            wave_id: 7,
            cu: Some(0),
            begin_cycle: 20,
            end_cycle: 50,
            ..Wave::default()
        });
        assert_eq!(spans.extents()[&0], (5, 90));
        let mut sink = Vec::new();
        spans.finish(&mut sink).unwrap();
        let [Rows::Occupancy(rows)] = &sink[..] else {
            panic!("{sink:?}")
        };
        let found: Vec<_> = rows
            .iter()
            .map(|row| (row.begin_cycle, row.end_cycle, row.wave_id))
            .collect();
        let expected = [
            (None, Some(5), None),
            (Some(16), Some(50), Some(7)),
            (Some(60), None, None),
            (Some(80), Some(90), None),
        ];
        assert_eq!(found, expected);
    }
}
