//! The tracks that follow a shader engine's wave slots: resident waves, counters and markers.

use std::collections::hash_map::Entry;

use polars::prelude::col;
use rustc_hash::FxHashMap;

use super::builder::{EngineTrack, TraceBuilder};
use super::proto::{DebugAnnotation, TrackEvent};
use super::writer::{TrackId, TrackPosition};
use crate::Result;
use crate::catalog::stream::each_row;
use crate::catalog::timeline::{CaptureTimeline, open_counts};
use crate::schema::Table;

// The first rank of each group of tracks. Wave slots count from 0.
const OCCUPANCY_RANK: i64 = 1 << 20;
const COUNTERS_RANK: i64 = 2 << 20;
const MARKERS_RANK: i64 = 3 << 20;
const COUNTER_RANKS_PER_CU: i64 = 64;

/// The marker track of each shader engine that has one.
type MarkerTracks = FxHashMap<i64, TrackId>;

impl TraceBuilder<'_, '_> {
    pub fn add_occupancy(&mut self, timeline: &CaptureTimeline) -> Result<()> {
        for ((se, cu), stays) in timeline.stays(self.capture)? {
            let Some(EngineTrack { track, axis }) = self.engines.get(&se) else {
                continue;
            };
            let name = format!("CU {cu} resident waves");
            let position = TrackPosition::under(*track, OCCUPANCY_RANK + cu, name);
            let track = self.writer.counter_track(position, "waves")?;
            for (cycle, waves) in open_counts(stays.into_iter().map(|stay| axis.clip(stay))) {
                self.writer.counter_value(track, axis.time(cycle), waves)?;
            }
        }
        Ok(())
    }

    pub fn add_counters(&mut self) -> Result<()> {
        let mut tracks = FxHashMap::default();
        let samples = self.capture.table(Table::Perfcounters)?;
        let columns = ["se", "cu", "counter_index", "cycle", "value"];
        each_row(samples, columns, Some("counter"), |row, counter| {
            let [se, cu, index, cycle, value] = row;
            let Some((engine, time)) = self.locate(se, cycle) else {
                return Ok(());
            };
            let track = match tracks.entry((se, cu, index)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let counter = match counter {
                        "" => &format!("counter {index}"),
                        named => named,
                    };
                    let rank = COUNTERS_RANK + COUNTER_RANKS_PER_CU * cu + index;
                    let position = TrackPosition::under(engine, rank, format!("CU {cu} {counter}"));
                    *new.insert(self.writer.counter_track(position, counter)?)
                }
            };
            self.writer.counter_value(track, time, value)
        })
    }

    pub fn add_markers(&mut self) -> Result<()> {
        let mut tracks = MarkerTracks::default();
        let events = self
            .capture
            .table(Table::Events)?
            .filter(col("cycle").is_not_null())
            .with_column(col("name").fill_null(col("kind")));
        each_row(events, ["se", "cycle"], Some("name"), |moment, name| {
            self.add_marker(&mut tracks, moment, name, &[])
        })?;

        let shader_data = self.capture.table(Table::ShaderData)?;
        let columns = ["se", "cycle", "cu", "simd", "slot", "value"];
        each_row(shader_data, columns, None, |row, _| {
            let [se, cycle, cu, simd, slot, value] = row;
            let arguments = [("value", value), ("cu", cu), ("simd", simd), ("slot", slot)];
            self.add_marker(&mut tracks, [se, cycle], "s_ttracedata", &arguments)
        })
    }

    fn add_marker(
        &mut self,
        tracks: &mut MarkerTracks,
        [se, cycle]: [i64; 2],
        name: &str,
        arguments: &[(&str, i64)],
    ) -> Result<()> {
        let Some((engine, time)) = self.locate(se, cycle) else {
            return Ok(());
        };
        let track = match tracks.entry(se) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let position = TrackPosition::under(engine, MARKERS_RANK, "markers");
                *new.insert(self.writer.track(position)?)
            }
        };
        let mut event = TrackEvent::default();
        for &(name, value) in arguments {
            let argument = DebugAnnotation::new(self.writer.intern(name)?, value);
            event.debug_annotations.push(argument);
        }
        event.name_iid = Some(self.writer.intern(name)?);
        self.writer.instant(track, time, event)
    }

    /// The engine's track and the time, if that cycle is exported.
    fn locate(&mut self, se: i64, cycle: i64) -> Option<(TrackId, u64)> {
        let engine = self.engines.get(&se)?;
        self.negative_rows += u64::from(cycle < 0);
        Some((engine.track, engine.axis.instant(cycle)?))
    }
}
