//! Host call stacks from the Perfetto traces of rocprofiler-systems and omnitrace.

mod messages;
mod packets;
mod reader;
mod sequence;
mod tracks;

use chrono::{DateTime, Utc};

use self::messages::{CLOCK_REALTIME, Packet, TrackPacket};
use self::packets::Packets;
use self::reader::StackReader;
use self::tracks::Tracks;
use crate::Result;
use crate::import::run::files::{FileKind, IdRole, NamePattern, NamedProcess, RunFiles};
use crate::import::run::format::{ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::model::{Diagnostic, InputFile};

/// How the name of rocprofv3's trace ends.
const ROCPROFV3_NAME: &str = "results.pftrace";

/// What rocprofiler-systems writes for each MPI rank, besides one trace of all.
const RANK_FILES: &[&str] = &["perfetto-trace", "rocpd-"];

const TRACE: FileKind = FileKind {
    names: &[
        NamePattern::EndsWith(ROCPROFV3_NAME),
        NamePattern::Surrounds("perfetto-trace", ".proto"),
        NamePattern::Surrounds("perfetto-trace", ".pftrace"),
        NamePattern::Merged {
            name: "merged.proto",
            parts: RANK_FILES,
        },
        NamePattern::Merged {
            name: "merged.pftrace",
            parts: RANK_FILES,
        },
    ],
    id_role: IdRole::Primary,
};

/// A trace opens with a snapshot of the clocks, so one that is not this early is not there.
const MAX_PACKETS_BEFORE_CLOCKS: usize = 64;

#[derive(Debug)]
pub struct Perfetto;

impl RunFormat for Perfetto {
    fn source(&self) -> &'static str {
        "perfetto"
    }

    fn file_kinds(&self) -> &'static [&'static FileKind] {
        &[&TRACE]
    }

    fn recognise(&self, file: &InputFile) -> Option<&'static FileKind> {
        let first = Packets::open(file).ok()?.until_damage::<Packet>().next()?;
        (first.sequence != 0).then_some(&TRACE)
    }

    fn import(&self, files: &RunFiles, out: &mut Recorder) -> Result<ProcessInfo> {
        let file = files.main();
        // Threads flush their packets in any order, so a track may be described after its events.
        let tracks = Tracks::read(file)?;
        let pid = tracks.only_pid();
        let mut reader = StackReader::new(tracks, pid.or(NamedProcess::pid_in(&files.prefix)));
        let mut packets = Packets::open(file)?;
        loop {
            match packets.next() {
                Ok(Some(packet)) => reader.add(packet, out)?,
                Ok(None) => break,
                Err(cause) => {
                    let message = format!(
                        "the trace is damaged or cut off, and was read up to there: {cause}"
                    );
                    let damage = Diagnostic::data_loss("damaged_trace", message);
                    out.report(damage.in_file(&file.name()));
                    break;
                }
            }
        }
        let advice_if_empty = if file.plain_name().ends_with(ROCPROFV3_NAME) {
            "Only call stacks are read from Perfetto traces, and rocprofv3 takes none. Run it with \
             --output-format rocpd, json or csv"
        } else {
            "Run rocprof-sys with ROCPROFSYS_USE_SAMPLING=ON for more than half a second, or with \
             ROCPROFSYS_USE_ROCPD=ON for its dispatches"
        };
        reader.finish(out);
        Ok(ProcessInfo {
            pid,
            advice_if_empty,
            ..ProcessInfo::default()
        })
    }

    fn captured_at(&self, files: &RunFiles) -> Result<Option<DateTime<Utc>>> {
        let packets = Packets::open(files.main())?.until_damage::<Packet>();
        let snapshots = packets
            .take(MAX_PACKETS_BEFORE_CLOCKS)
            .filter_map(|it| it.snapshot);
        let mut clocks = snapshots.flat_map(|snapshot| snapshot.clocks);
        let wall_clock = clocks.find(|clock| clock.id == CLOCK_REALTIME && clock.value > 0);
        let unix_ns = wall_clock.and_then(|clock| i64::try_from(clock.value).ok());
        Ok(unix_ns.map(DateTime::from_timestamp_nanos))
    }

    fn source_named_by_pid(&self) -> Option<&'static str> {
        Some("rocpd")
    }

    /// The first process that the trace describes.
    fn recorded_pid(&self, files: &RunFiles) -> Option<i32> {
        let mut packets = Packets::open(files.main())
            .ok()?
            .until_damage::<TrackPacket>();
        packets.find_map(|packet| packet.track?.process?.pid)
    }
}
