//! The state that the packets of one writer share: interned names, defaults and a clock.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::messages::{Annotation, ClockReading, InternedText, Packet, STATE_CLEARED, TrackEvent};
use crate::import::run::stacks::{self, RecordedFrame};

/// Texts by their interned id.
#[derive(Default)]
struct InternedTexts(FxHashMap<u64, Vec<u8>>);

impl InternedTexts {
    fn add(&mut self, entries: Vec<InternedText>) {
        self.0
            .extend(entries.into_iter().map(|entry| (entry.id, entry.text)));
    }

    /// The text with that id, or else the one that the message holds itself.
    fn get_or<'a>(&'a self, id: Option<u64>, inline: &'a [u8]) -> &'a [u8] {
        id.and_then(|id| self.0.get(&id))
            .map_or(inline, Vec::as_slice)
    }
}

#[derive(Default)]
pub struct Sequence {
    categories: InternedTexts,
    names: InternedTexts,
    annotation_names: InternedTexts,
    pub default_track: u64,
    default_clock: Option<u32>,
    /// A clock whose timestamps count from the previous one.
    incremental: Option<ClockReading>,
}

impl Sequence {
    /// Takes in the packet's shared state, and returns its time.
    pub fn update(&mut self, packet: &mut Packet) -> i64 {
        if packet.flags & STATE_CLEARED != 0 || packet.state_cleared {
            *self = Self::default();
        }
        if let Some(defaults) = packet.defaults.take() {
            self.default_clock = defaults.clock;
            self.default_track = defaults
                .event
                .and_then(|event| event.track)
                .unwrap_or_default();
        }
        if let Some(interned) = packet.interned.take() {
            self.categories.add(interned.categories);
            self.names.add(interned.names);
            self.annotation_names.add(interned.annotation_names);
        }
        let mut time = packet.timestamp.unwrap_or_default();
        if let Some(clock) = &mut self.incremental
            && Some(clock.id) == packet.clock.or(self.default_clock)
        {
            clock.value = clock.value.wrapping_add(time);
            time = clock.value.wrapping_mul(clock.unit_ns.unwrap_or(1));
        }
        let mut clocks = packet
            .snapshot
            .take()
            .into_iter()
            .flat_map(|snapshot| snapshot.clocks);
        if let Some(clock) = clocks.find(|clock| clock.is_incremental) {
            self.incremental = Some(clock);
        }
        time as i64
    }

    pub fn categories<'a>(&'a self, event: &'a TrackEvent) -> impl Iterator<Item = Cow<'a, str>> {
        let interned = event
            .category_ids
            .iter()
            .filter_map(|id| self.categories.0.get(id));
        interned
            .chain(&event.categories)
            .map(|name| String::from_utf8_lossy(name))
    }

    /// The frame that a slice of a sampling category stands for. `None` for the slice around all.
    pub fn frame(&self, event: &TrackEvent) -> Option<RecordedFrame> {
        let name = String::from_utf8_lossy(self.names.get_or(event.name_id, &event.name));
        if stacks::is_enclosing(&name) {
            return None;
        }
        let mut frame = RecordedFrame {
            name: name.into(),
            ..RecordedFrame::default()
        };
        for annotation in &event.annotations {
            self.annotate(&mut frame, annotation);
        }
        Some(frame)
    }

    fn annotate(&self, frame: &mut RecordedFrame, annotation: &Annotation) {
        let text = String::from_utf8_lossy(&annotation.text);
        match self
            .annotation_names
            .get_or(annotation.name_id, &annotation.name)
        {
            b"pc" => {
                frame.address = match annotation.pointer.or(annotation.unsigned) {
                    Some(address) => Some(address as i64),
                    None => stacks::parse_address(&text),
                };
            }
            b"file" if frame.line.is_none() => frame.file = text.into(),
            // `function@file:line`, or `file:line` for an inlined function.
            b"lineinfo-0" | b"lineinfo" => {
                if let Some((location, line)) = text.rsplit_once(':')
                    && let Ok(line @ 1..) = line.parse()
                {
                    frame.file = location
                        .split_once('@')
                        .map_or(location, |(_, file)| file)
                        .into();
                    frame.line = Some(line);
                }
            }
            _ => {}
        }
    }
}
