//! Which process and thread each track of a trace belongs to.

use rustc_hash::FxHashMap;

use super::messages::{TrackDescriptor, TrackPacket};
use super::packets::Packets;
use crate::model::InputFile;
use crate::{Error, Result};

/// Parents can form a loop, so only this many are followed.
const MAX_ANCESTORS: usize = 8;

#[derive(Clone, Copy, Default)]
struct TrackOwner {
    pid: Option<i32>,
    tid: Option<i64>,
    parent: Option<u64>,
}

/// By uuid.
#[derive(Default)]
pub struct Tracks(FxHashMap<u64, TrackOwner>);

impl Tracks {
    /// Fails unless the file starts with a packet. Later damage is left for the import to report.
    pub fn read(file: &InputFile) -> Result<Self> {
        let refuse = |reason: String| Err(Error::input(file.path.display(), reason));
        let mut packets = Packets::open(file)?;
        let first = match packets.next::<TrackPacket>() {
            Ok(Some(first)) => first,
            Ok(None) => {
                let reason = "the Perfetto trace has no packets; the profiler did not finish it";
                return refuse(reason.to_owned());
            }
            Err(cause) => return refuse(format!("not a Perfetto trace: {cause}")),
        };
        let mut tracks = Self::default();
        for packet in std::iter::once(first).chain(packets.until_damage()) {
            if let Some(track) = packet.track {
                tracks.add(&track);
            }
        }
        Ok(tracks)
    }

    fn add(&mut self, track: &TrackDescriptor) {
        // The track of a thread's samples is named `Thread 0 (S) <tid>`.
        let name = if track.name.is_empty() {
            &track.static_name
        } else {
            &track.name
        };
        let named_tid = String::from_utf8_lossy(name)
            .rsplit_once("(S) ")
            .and_then(|(_, tid)| tid.trim().parse().ok());
        let (process, thread) = (track.process.as_ref(), track.thread.as_ref());
        let owner = self.0.entry(track.uuid).or_default();
        owner.pid = process
            .and_then(|process| process.pid)
            .or(thread.and_then(|thread| thread.pid))
            .or(owner.pid);
        owner.tid = named_tid
            .or(owner.tid)
            .or(thread.and_then(|thread| thread.tid));
        owner.parent = track.parent.or(owner.parent);
    }

    /// The track, and then its ancestors.
    fn lineage(&self, track: u64) -> impl Iterator<Item = &TrackOwner> {
        std::iter::successors(self.0.get(&track), |owner| self.0.get(&owner.parent?))
            .take(MAX_ANCESTORS)
    }

    pub fn pid(&self, track: u64) -> Option<i32> {
        self.lineage(track).find_map(|owner| owner.pid)
    }

    pub fn tid(&self, track: u64) -> Option<i64> {
        self.lineage(track).find_map(|owner| owner.tid)
    }

    /// The trace's process, unless it has several.
    pub fn only_pid(&self) -> Option<i32> {
        let mut pids = self.0.values().filter_map(|owner| owner.pid);
        pids.next().filter(|&first| pids.all(|pid| pid == first))
    }
}
