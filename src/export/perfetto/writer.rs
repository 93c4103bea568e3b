//! Writes Perfetto's tracks and their events, packet by packet.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::proto::*;
use crate::Result;
use crate::export::destination::Destination;

pub type TrackId = u64;
/// The number by which events refer to a string that the trace holds once.
pub type InternedId = u64;

/// All packets form one sequence, and so share their interned strings.
const SEQUENCE_ID: u32 = 1;

/// Where a track is shown: under `parent`, in the order of `rank`.
#[derive(Clone)]
pub struct TrackPosition {
    pub parent: Option<TrackId>,
    pub rank: i64,
    pub name: String,
}

impl TrackPosition {
    pub fn under(parent: TrackId, rank: i64, name: impl Into<String>) -> Self {
        Self {
            parent: Some(parent),
            rank,
            name: name.into(),
        }
    }
}

/// One row of slices that may overlap.
///
/// Slices on one track must nest, so a slice that starts before the last one has ended goes to
/// a further track of the same name, which Perfetto draws as one with the first.
pub struct Lanes {
    position: TrackPosition,
    /// The end of the first track's last slice, and that track.
    first: Option<(u64, TrackId)>,
    /// The same for the other tracks, with the one that is free earliest on top.
    further: BinaryHeap<Reverse<(u64, TrackId)>>,
}

impl Lanes {
    pub fn new(position: TrackPosition) -> Self {
        Self {
            position,
            first: None,
            further: BinaryHeap::new(),
        }
    }
}

/// One row of slices that lie inside each other, as calls do.
pub struct NestedSlices {
    track: TrackId,
    /// The ends of the open slices, outermost first.
    ends: Vec<u64>,
    /// For those that end after a slice that they begin in.
    crossing: Lanes,
}

pub struct TraceWriter<'a, 'd> {
    destination: &'a mut Destination<'d>,
    /// The buffer in which each packet is encoded.
    packet: Vec<u8>,
    last_id: u64,
    names: FxHashMap<String, InternedId>,
    /// How many have been written.
    pub slices: u64,
}

impl<'a, 'd> TraceWriter<'a, 'd> {
    pub fn new(destination: &'a mut Destination<'d>) -> Result<Self> {
        let mut writer = Self {
            destination,
            packet: Vec::new(),
            last_id: 0,
            names: FxHashMap::default(),
            slices: 0,
        };
        writer.write(TracePacket {
            sequence_flags: Some(SEQ_INCREMENTAL_STATE_CLEARED),
            ..Default::default()
        })?;
        Ok(writer)
    }

    pub fn track(&mut self, position: TrackPosition) -> Result<TrackId> {
        self.describe(position, None)
    }

    /// Sibling tracks with the same `scale` are drawn to one scale.
    pub fn counter_track(&mut self, position: TrackPosition, scale: &str) -> Result<TrackId> {
        self.describe(
            position,
            Some(CounterDescriptor {
                y_axis_share_key: Some(scale.to_owned()),
            }),
        )
    }

    /// Interns `name` for use as an event's name, its category or an argument's name.
    pub fn intern(&mut self, name: &str) -> Result<InternedId> {
        if let Some(&iid) = self.names.get(name) {
            return Ok(iid);
        }
        let iid = self.new_id();
        self.names.insert(name.to_owned(), iid);
        let entry = vec![InternedName {
            iid: Some(iid),
            name: Some(name.to_owned()),
        }];
        let (event_categories, debug_annotation_names) = (entry.clone(), entry.clone());
        self.write_interned(InternedData {
            event_categories,
            debug_annotation_names,
            event_names: entry,
            ..Default::default()
        })?;
        Ok(iid)
    }

    /// Interns an instruction's text as an event's name, and its file and line under the same id.
    pub fn intern_instruction(
        &mut self,
        text: String,
        source: Option<(&str, Option<i64>)>,
    ) -> Result<InternedId> {
        let iid = self.new_id();
        let location = source.map(|(file, line)| SourceLocation {
            iid: Some(iid),
            file_name: Some(file.to_owned()),
            line_number: line.and_then(|line| line.try_into().ok()),
        });
        let event_names = vec![InternedName {
            iid: Some(iid),
            name: Some(text),
        }];
        self.write_interned(InternedData {
            event_names,
            source_locations: Vec::from_iter(location),
            ..Default::default()
        })?;
        Ok(iid)
    }

    pub fn slice(&mut self, lanes: &mut Lanes, times: Range<u64>, event: TrackEvent) -> Result<()> {
        let track = self.free_track(lanes, &times)?;
        self.slices += 1;
        self.event(track, times.start, TYPE_SLICE_BEGIN, event)?;
        self.event(track, times.end, TYPE_SLICE_END, TrackEvent::default())
    }

    pub fn nested_track(&mut self, position: TrackPosition) -> Result<NestedSlices> {
        Ok(NestedSlices {
            track: self.track(position.clone())?,
            ends: Vec::new(),
            crossing: Lanes::new(position),
        })
    }

    /// Slices come by their begin, the longest first. [`Self::end_slices`] ends the last ones.
    pub fn nested_slice(
        &mut self,
        nested: &mut NestedSlices,
        times: Range<u64>,
        event: TrackEvent,
    ) -> Result<()> {
        self.end_slices(nested, times.start)?;
        if nested.ends.last().is_some_and(|&end| end < times.end) {
            return self.slice(&mut nested.crossing, times, event);
        }
        self.slices += 1;
        nested.ends.push(times.end);
        self.event(nested.track, times.start, TYPE_SLICE_BEGIN, event)
    }

    /// Ends the open slices that are over by `time`.
    pub fn end_slices(&mut self, nested: &mut NestedSlices, time: u64) -> Result<()> {
        while let Some(end) = nested.ends.pop_if(|end| *end <= time) {
            self.event(nested.track, end, TYPE_SLICE_END, TrackEvent::default())?;
        }
        Ok(())
    }

    pub fn instant(&mut self, track: TrackId, time: u64, event: TrackEvent) -> Result<()> {
        self.event(track, time, TYPE_INSTANT, event)
    }

    pub fn counter_value(&mut self, track: TrackId, time: u64, value: i64) -> Result<()> {
        self.event(
            track,
            time,
            TYPE_COUNTER,
            TrackEvent {
                counter_value: Some(value),
                ..Default::default()
            },
        )
    }

    /// Takes a track of `lanes` that is free at `times`, and adds one if none is.
    fn free_track(&mut self, lanes: &mut Lanes, times: &Range<u64>) -> Result<TrackId> {
        let (busy_until, first) = match &mut lanes.first {
            Some(first) => first,
            none => none.insert((0, self.track(lanes.position.clone())?)),
        };
        if *busy_until <= times.start {
            *busy_until = times.end;
            return Ok(*first);
        }
        let track = match lanes.further.peek() {
            Some(&Reverse((end, track))) if end <= times.start => {
                lanes.further.pop();
                track
            }
            _ => self.track(lanes.position.clone())?,
        };
        lanes.further.push(Reverse((times.end, track)));
        Ok(track)
    }

    fn describe(
        &mut self,
        position: TrackPosition,
        counter: Option<CounterDescriptor>,
    ) -> Result<TrackId> {
        let uuid = self.new_id();
        let track = TrackDescriptor {
            uuid: Some(uuid),
            name: Some(position.name),
            parent_uuid: position.parent,
            child_ordering: counter.is_none().then_some(ORDER_BY_RANK),
            sibling_order_rank: position.rank.try_into().ok(),
            counter,
        };
        self.write(TracePacket {
            track_descriptor: Some(track),
            ..Default::default()
        })?;
        Ok(uuid)
    }

    fn write_interned(&mut self, data: InternedData) -> Result<()> {
        let sequence_flags = Some(SEQ_NEEDS_INCREMENTAL_STATE);
        self.write(TracePacket {
            interned_data: Some(data),
            sequence_flags,
            ..Default::default()
        })
    }

    fn event(&mut self, track: TrackId, time: u64, kind: i32, event: TrackEvent) -> Result<()> {
        self.write(TracePacket {
            timestamp: Some(time),
            sequence_flags: matches!(kind, TYPE_SLICE_BEGIN | TYPE_INSTANT)
                .then_some(SEQ_NEEDS_INCREMENTAL_STATE),
            track_event: Some(TrackEvent {
                r#type: Some(kind),
                track_uuid: Some(track),
                ..event
            }),
            ..Default::default()
        })
    }

    fn write(&mut self, mut packet: TracePacket) -> Result<()> {
        packet.trusted_packet_sequence_id = Some(SEQUENCE_ID);
        self.packet.clear();
        prost::encoding::message::encode(PACKET_FIELD, &packet, &mut self.packet);
        self.destination.write(&self.packet)
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_slices_get_tracks_of_their_own_which_are_used_again() {
        let mut bytes = Vec::new();
        let mut destination = Destination::new(&mut bytes, "memory");
        let mut writer = TraceWriter::new(&mut destination).unwrap();
        let mut lanes = Lanes::new(TrackPosition::under(0, 0, "instructions"));
        let slices = [0..8, 4..12, 6..7, 8..8, 8..20, 9..10];
        let tracks = slices.map(|times| writer.free_track(&mut lanes, &times).unwrap());
        assert_eq!(tracks, [1, 2, 3, 1, 1, 3]);
    }
}
