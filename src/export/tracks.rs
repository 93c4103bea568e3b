//! Writes Perfetto's tracks and their events, packet by packet.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Output;
use super::proto::*;
use crate::Result;

pub type TrackId = u64;

/// Where a track is shown: under `parent`, in the order of `rank`.
#[derive(Clone)]
pub struct Place {
    pub parent: Option<TrackId>,
    pub rank: i64,
    pub name: String,
}

/// One row of slices that may overlap.
///
/// Slices on one track must nest, so a slice that starts before the last one has ended goes to a further track of
/// the same name, which Perfetto draws as one with the first.
pub struct Lanes {
    place: Place,
    /// (end of its last slice, track).
    first: Option<(u64, TrackId)>,
    further: BinaryHeap<Reverse<(u64, TrackId)>>,
}

impl Lanes {
    pub fn new(place: Place) -> Self {
        Self {
            place,
            first: None,
            further: BinaryHeap::new(),
        }
    }
}

pub struct TraceWriter<'a> {
    output: Output<'a>,
    packet: Vec<u8>,
    last_id: u64,
    names: FxHashMap<String, u64>,
    pub slices: u64,
}

impl<'a> TraceWriter<'a> {
    pub fn new(output: Output<'a>) -> Result<Self> {
        let mut writer = Self {
            output,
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

    pub fn track(&mut self, place: Place) -> Result<TrackId> {
        self.describe(place, None)
    }

    pub fn counter_track(&mut self, place: Place, scale: &str) -> Result<TrackId> {
        self.describe(
            place,
            Some(CounterDescriptor {
                y_axis_share_key: Some(scale.to_owned()),
            }),
        )
    }

    /// The number that stands for `name` as an event's name, its category or an argument's name.
    pub fn word(&mut self, name: &str) -> Result<u64> {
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
        self.intern(InternedData {
            event_categories,
            debug_annotation_names,
            event_names: entry,
            ..Default::default()
        })?;
        Ok(iid)
    }

    /// The number that stands for a static instruction, as an event's name and, if it has one, its source location.
    pub fn instruction(
        &mut self,
        text: String,
        source: Option<(&str, Option<i64>)>,
    ) -> Result<u64> {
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
        self.intern(InternedData {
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

    pub fn instant(&mut self, track: TrackId, time: u64, event: TrackEvent) -> Result<()> {
        self.event(track, time, TYPE_INSTANT, event)
    }

    pub fn count(&mut self, track: TrackId, time: u64, value: i64) -> Result<()> {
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

    fn free_track(&mut self, lanes: &mut Lanes, times: &Range<u64>) -> Result<TrackId> {
        let first = match &mut lanes.first {
            Some(first) => first,
            none => none.insert((0, self.track(lanes.place.clone())?)),
        };
        if first.0 <= times.start {
            first.0 = times.end;
            return Ok(first.1);
        }
        let track = match lanes.further.peek() {
            Some(&Reverse((end, track))) if end <= times.start => {
                lanes.further.pop();
                track
            }
            _ => self.track(lanes.place.clone())?,
        };
        lanes.further.push(Reverse((times.end, track)));
        Ok(track)
    }

    fn describe(&mut self, place: Place, counter: Option<CounterDescriptor>) -> Result<TrackId> {
        let uuid = self.new_id();
        let track = TrackDescriptor {
            uuid: Some(uuid),
            name: Some(place.name),
            parent_uuid: place.parent,
            child_ordering: counter.is_none().then_some(ORDER_BY_RANK),
            sibling_order_rank: place.rank.try_into().ok(),
            counter,
        };
        self.write(TracePacket {
            track_descriptor: Some(track),
            ..Default::default()
        })?;
        Ok(uuid)
    }

    fn intern(&mut self, data: InternedData) -> Result<()> {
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
        packet.trusted_packet_sequence_id = Some(1);
        self.packet.clear();
        prost::encoding::message::encode(PACKET_FIELD, &packet, &mut self.packet);
        self.output.write(&self.packet)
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
        let tracks = TraceWriter::new(Output {
            stream: &mut Vec::new(),
            name: "",
        })
        .map(|mut writer| {
            let mut lanes = Lanes::new(Place {
                parent: None,
                rank: 0,
                name: "instructions".to_owned(),
            });
            [0..8, 4..12, 6..7, 8..8, 8..20, 9..10]
                .map(|times| writer.free_track(&mut lanes, &times).unwrap())
        });
        assert_eq!(tracks.unwrap(), [1, 2, 3, 1, 1, 3]);
    }
}
