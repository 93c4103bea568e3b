//! Host call stacks out of the Perfetto traces of rocprofiler-systems and omnitrace.
//!
//! A frame is an ordinary slice with its sample's interval. Time runs backwards between the frames of a sample, so
//! begins and ends are paired in file order.

mod packets;

use rustc_hash::FxHashMap;

use self::packets::{Clock, Declaration, Entry, Packet, Packets, Track, TrackEvent};
use super::stacks::{self, Frame, Stacks};
use crate::import::output::Output;
use crate::model::{Diagnostic, Facts, InputFile, StackSample};
use crate::{Error, Result};

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const STATE_CLEARED: u32 = 1;
/// The profiler records at most 64 frames, plus those inlined.
const MAX_OPEN_FRAMES: usize = 4096;

fn packets(file: &InputFile) -> Result<Packets> {
    Ok(Packets::new(
        file.open()
            .map_err(Error::io("read", file.path.display()))?,
    ))
}

pub fn is_trace(file: &InputFile) -> bool {
    packets(file).is_ok_and(
        |mut packets| matches!(packets.next::<Packet>(), Ok(Some(packet)) if packet.sequence != 0),
    )
}

/// The first process that the trace describes.
pub fn first_pid(file: &InputFile) -> Option<i32> {
    let mut packets = packets(file).ok()?;
    std::iter::from_fn(|| packets.next::<Declaration>().ok()?)
        .find_map(|declaration| declaration.track?.process?.pid)
}

pub fn import(file: &InputFile, named_pid: Option<i32>, out: &mut Output) -> Result<Facts> {
    // Threads flush their packets in any order, so a track may be described after its events.
    let tracks = Tracks::read(file)?;
    let pid = tracks.only_pid();
    let mut reader = Reader {
        tracks,
        pid: pid.or(named_pid),
        ..Reader::default()
    };
    let mut packets = packets(file)?;
    loop {
        match packets.next() {
            Ok(Some(packet)) => reader.add(packet, out)?,
            Ok(None) => break,
            Err(cause) => {
                let message =
                    format!("the trace is damaged or cut off, and was read up to there: {cause}");
                out.report(Diagnostic::data_loss("damaged_trace", message).in_file(&file.name()));
                break;
            }
        }
    }
    let unfinished: usize = reader
        .slices
        .values()
        .map(|slices| slices.frames.len())
        .sum();
    if unfinished > 0 {
        out.report(unfinished_frames(unfinished));
    }
    Ok(Facts {
        pid,
        ..Facts::default()
    })
}

fn unfinished_frames(count: usize) -> Diagnostic {
    Diagnostic::data_loss(
        "unfinished_frame",
        "frames of a call stack that never ends are left out",
    )
    .times(count)
}

#[derive(Default)]
struct Tracks(FxHashMap<u64, Owner>);

#[derive(Clone, Copy, Default)]
struct Owner {
    pid: Option<i32>,
    tid: Option<i64>,
    parent: Option<u64>,
}

impl Tracks {
    fn read(file: &InputFile) -> Result<Self> {
        let (mut tracks, mut packets) = (Self::default(), packets(file)?);
        let mut next = packets.next::<Declaration>();
        match &next {
            Ok(Some(_)) => {}
            Ok(None) => {
                return Err(Error::input(
                    file.path.display(),
                    "the Perfetto trace has no packets; the profiler did not finish it",
                ));
            }
            Err(cause) => {
                return Err(Error::input(
                    file.path.display(),
                    format!("not a Perfetto trace: {cause}"),
                ));
            }
        }
        // Damage is reported by the second pass.
        while let Ok(Some(declaration)) = next {
            if let Some(track) = declaration.track {
                tracks.add(track);
            }
            next = packets.next();
        }
        Ok(tracks)
    }

    fn add(&mut self, track: Track) {
        // The track of a thread's samples is named `Thread 0 (S) <tid>`.
        let name = String::from_utf8_lossy(if track.name.is_empty() {
            &track.static_name
        } else {
            &track.name
        });
        let named_tid = name
            .rsplit_once("(S) ")
            .and_then(|(_, tid)| tid.trim().parse().ok());
        let (pid, tid) = track
            .thread
            .map_or((None, None), |thread| (thread.pid, thread.tid));
        let owner = self.0.entry(track.uuid).or_default();
        owner.pid = track
            .process
            .and_then(|process| process.pid)
            .or(pid)
            .or(owner.pid);
        owner.tid = named_tid.or(owner.tid).or(tid);
        owner.parent = track.parent.or(owner.parent);
    }

    /// The track's own process and thread, or else those of its nearest ancestor.
    fn owner(&self, track: u64) -> (Option<i32>, Option<i64>) {
        let mut line =
            std::iter::successors(self.0.get(&track), |owner| self.0.get(&owner.parent?)).take(8);
        (
            line.clone().find_map(|owner| owner.pid),
            line.find_map(|owner| owner.tid),
        )
    }

    fn only_pid(&self) -> Option<i32> {
        let mut pids = self.0.values().filter_map(|owner| owner.pid);
        pids.next().filter(|&first| pids.all(|pid| pid == first))
    }
}

/// What the packets of one writer share.
#[derive(Default)]
struct Sequence {
    categories: FxHashMap<u64, Vec<u8>>,
    names: FxHashMap<u64, Vec<u8>>,
    annotation_names: FxHashMap<u64, Vec<u8>>,
    default_track: u64,
    default_clock: Option<u32>,
    /// A clock whose timestamps count from the previous one.
    incremental: Option<Clock>,
}

impl Sequence {
    /// Takes in the packet's shared state, and returns its time.
    fn update(&mut self, packet: &mut Packet) -> i64 {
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
            let pairs =
                |entries: Vec<Entry>| entries.into_iter().map(|entry| (entry.id, entry.text));
            self.categories.extend(pairs(interned.categories));
            self.names.extend(pairs(interned.names));
            self.annotation_names
                .extend(pairs(interned.annotation_names));
        }
        let mut time = packet.timestamp.unwrap_or_default();
        if let Some(clock) = self
            .incremental
            .as_mut()
            .filter(|c| Some(c.id) == packet.clock.or(self.default_clock))
        {
            clock.value = clock.value.wrapping_add(time);
            time = clock.value.wrapping_mul(clock.unit_ns.unwrap_or(1));
        }
        let clocks = packet
            .snapshot
            .take()
            .map(|snapshot| snapshot.clocks)
            .unwrap_or_default();
        self.incremental = clocks
            .into_iter()
            .find(|clock| clock.is_incremental)
            .or(self.incremental.take());
        time as i64
    }

    fn frame(&self, event: &TrackEvent) -> Option<(&'static str, Frame)> {
        let interned = event
            .category_ids
            .iter()
            .filter_map(|id| self.categories.get(id));
        let trigger = interned
            .chain(&event.categories)
            .find_map(|name| stacks::trigger(str::from_utf8(name).ok()?))?;
        let name = String::from_utf8_lossy(
            event
                .name_id
                .and_then(|id| self.names.get(&id))
                .unwrap_or(&event.name),
        );
        if stacks::is_enclosing(&name) {
            return None;
        }
        let mut frame = Frame {
            name: name.into(),
            ..Frame::default()
        };
        for annotation in &event.annotations {
            let key = annotation
                .name_id
                .and_then(|id| self.annotation_names.get(&id))
                .unwrap_or(&annotation.name);
            let text = String::from_utf8_lossy(&annotation.text);
            match key.as_slice() {
                b"pc" => {
                    let number = annotation
                        .pointer
                        .or(annotation.unsigned)
                        .map(|address| address as i64);
                    frame.address = number.or_else(|| stacks::parse_address(&text));
                }
                b"file" if frame.line.is_none() => frame.file = text.into(),
                // `function@file:line`, or `file:line` for an inlined function.
                b"lineinfo-0" | b"lineinfo" => {
                    if let Some((place, line)) = text.rsplit_once(':')
                        && let Ok(line @ 1..) = line.parse()
                    {
                        (frame.file, frame.line) = (
                            place.split_once('@').map_or(place, |parts| parts.1).into(),
                            Some(line),
                        );
                    }
                }
                _ => {}
            }
        }
        Some((trigger, frame))
    }
}

/// The frames of a track that wait for the outermost of them to end.
#[derive(Default)]
struct Slices {
    frames: Vec<(StackSample, Frame)>,
    /// For each slice begun since, its position in `frames`, if it is a frame.
    open: Vec<Option<usize>>,
}

#[derive(Default)]
struct Reader {
    tracks: Tracks,
    pid: Option<i32>,
    sequences: FxHashMap<u32, Sequence>,
    slices: FxHashMap<u64, Slices>,
    stacks: Stacks,
}

impl Reader {
    fn add(&mut self, mut packet: Packet, out: &mut Output) -> Result<()> {
        let sequence = self.sequences.entry(packet.sequence).or_default();
        let time = sequence.update(&mut packet);
        let Some(event) = packet.event else {
            return Ok(());
        };
        let track = event.track.unwrap_or(sequence.default_track);
        if event.kind == SLICE_BEGIN {
            if let Some((trigger, frame)) = sequence.frame(&event) {
                let (pid, tid) = self.tracks.owner(track);
                let Some((pid, tid)) = pid.or(self.pid).zip(tid) else {
                    let message = "a frame on a track that names no process or thread is left out";
                    out.report(Diagnostic::data_loss("frame_without_thread", message));
                    return Ok(());
                };
                let slices = self.slices.entry(track).or_default();
                if slices.frames.len() >= MAX_OPEN_FRAMES {
                    out.report(unfinished_frames(std::mem::take(slices).frames.len()));
                }
                slices.open.push(Some(slices.frames.len()));
                slices.frames.push((
                    StackSample {
                        sample_id: 0,
                        pid,
                        tid,
                        trigger,
                        begin_ns: time,
                        end_ns: time,
                    },
                    frame,
                ));
            } else if let Some(slices) = self
                .slices
                .get_mut(&track)
                .filter(|slices| !slices.open.is_empty())
            {
                slices.open.push(None);
            }
        } else if event.kind == SLICE_END
            && let Some(slices) = self.slices.get_mut(&track)
        {
            if let Some(Some(position)) = slices.open.pop() {
                slices.frames[position].0.end_ns = time;
            }
            if slices.open.is_empty() {
                slices
                    .frames
                    .drain(..)
                    .try_for_each(|(sample, frame)| self.stacks.add(sample, frame, out))?;
            }
        }
        Ok(())
    }
}
