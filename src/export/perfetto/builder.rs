//! The state of a trace that is being written. `slices` and `samples` add the tables to it.

use std::collections::BTreeMap;

use super::time_axis::TimeAxis;
use super::writer::{TraceWriter, TrackId};
use crate::catalog::Catalog;

pub struct TraceBuilder<'a, 'd> {
    /// It has one capture selected.
    pub capture: &'a Catalog,
    pub writer: TraceWriter<'a, 'd>,
    /// The shader engines that are exported.
    pub engines: BTreeMap<i64, EngineTrack>,
    /// Rows left out because Perfetto has no negative times or durations.
    pub negative_rows: u64,
}

/// The parent of all tracks of one shader engine.
pub struct EngineTrack {
    pub track: TrackId,
    pub axis: TimeAxis,
}
