//! Finds the frames of call stacks among a trace's events, and counts all other events.
//!
//! A frame is an ordinary slice with its sample's interval. Time runs backwards between the frames
//! of a sample, so begins and ends are paired in file order.

use rustc_hash::FxHashMap;

use super::messages::{COUNTER, Packet, SLICE_BEGIN, SLICE_END};
use super::sequence::Sequence;
use super::tracks::Tracks;
use crate::Result;
use crate::import::run::recorder::Recorder;
use crate::import::run::stacks::{self, RecordedFrame};
use crate::model::{Diagnostic, StackSample};

/// The profiler records at most 64 frames, plus those inlined.
const MAX_OPEN_FRAMES: usize = 4096;

/// A slice that has begun and not ended.
enum OpenSlice {
    /// Its position among the track's waiting frames.
    Frame(usize),
    Other,
}

/// The frames of a track that wait for the outermost of them to end.
#[derive(Default)]
struct WaitingFrames {
    frames: Vec<(StackSample, RecordedFrame)>,
    open: Vec<OpenSlice>,
}

pub struct StackReader {
    tracks: Tracks,
    /// The process of the tracks that name none.
    default_pid: Option<i32>,
    sequences: FxHashMap<u32, Sequence>,
    /// By track.
    waiting: FxHashMap<u64, WaitingFrames>,
}

impl StackReader {
    pub fn new(tracks: Tracks, default_pid: Option<i32>) -> Self {
        Self {
            tracks,
            default_pid,
            sequences: FxHashMap::default(),
            waiting: FxHashMap::default(),
        }
    }

    pub fn add(&mut self, mut packet: Packet, out: &mut Recorder) -> Result<()> {
        let sequence = self.sequences.entry(packet.sequence).or_default();
        let time = sequence.update(&mut packet);
        let Some(event) = packet.event else {
            return Ok(());
        };
        let track = event.track.unwrap_or(sequence.default_track);
        if event.kind == SLICE_END {
            return self.end_slice(track, time, out);
        }
        let trigger = sequence
            .categories(&event)
            .find_map(|name| stacks::trigger(&name));
        match trigger.filter(|_| event.kind == SLICE_BEGIN) {
            Some(trigger) => {
                if let Some(frame) = sequence.frame(&event) {
                    self.begin_frame(track, time, trigger, frame, out);
                    return Ok(());
                }
            }
            None if event.kind == COUNTER => out.unread().add("counter tracks", 1),
            None => {
                let category = sequence.categories(&event).next();
                out.unread()
                    .add(category.as_deref().unwrap_or("no category"), 1);
            }
        }
        if event.kind == SLICE_BEGIN
            && let Some(waiting) = self.waiting.get_mut(&track)
            && !waiting.open.is_empty()
        {
            waiting.open.push(OpenSlice::Other);
        }
        Ok(())
    }

    fn begin_frame(
        &mut self,
        track: u64,
        time: i64,
        trigger: &'static str,
        frame: RecordedFrame,
        out: &mut Recorder,
    ) {
        let pid = self.tracks.pid(track).or(self.default_pid);
        let Some((pid, tid)) = pid.zip(self.tracks.tid(track)) else {
            let message = "a frame on a track that names no process or thread is left out";
            out.report(Diagnostic::data_loss("frame_without_thread", message));
            return;
        };
        let waiting = self.waiting.entry(track).or_default();
        if waiting.frames.len() >= MAX_OPEN_FRAMES {
            out.report(unfinished_frames(std::mem::take(waiting).frames.len()));
        }
        let sample = StackSample {
            sample_id: 0,
            pid,
            tid,
            trigger,
            begin_ns: time,
            end_ns: time,
        };
        waiting.open.push(OpenSlice::Frame(waiting.frames.len()));
        waiting.frames.push((sample, frame));
    }

    fn end_slice(&mut self, track: u64, time: i64, out: &mut Recorder) -> Result<()> {
        let Some(waiting) = self.waiting.get_mut(&track) else {
            return Ok(());
        };
        if let Some(OpenSlice::Frame(position)) = waiting.open.pop() {
            let (sample, _) = &mut waiting.frames[position];
            sample.end_ns = time;
        }
        if waiting.open.is_empty() {
            for (sample, frame) in waiting.frames.drain(..) {
                out.frame(sample, frame)?;
            }
        }
        Ok(())
    }

    pub fn finish(self, out: &mut Recorder) {
        let unfinished = self
            .waiting
            .values()
            .map(|waiting| waiting.frames.len())
            .sum();
        if unfinished > 0 {
            out.report(unfinished_frames(unfinished));
        }
    }
}

fn unfinished_frames(count: usize) -> Diagnostic {
    let message = "frames of a call stack that never ends are left out";
    Diagnostic::data_loss("unfinished_frame", message).times(count)
}
