//! Generated Perfetto traces with call stacks, encoded field by field.

use prost::encoding::encode_varint;

use super::{Run, address};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// Interned names, a slice around each thread's samples, and omnitrace's stray NUL between
    /// packets.
    Direct,
    /// Inline names, and tracks that are described after their events.
    Cached,
}

fn number(field: u64, value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(field << 3, &mut bytes);
    encode_varint(value, &mut bytes);
    bytes
}

fn nested(field: u64, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(field << 3 | 2, &mut bytes);
    encode_varint(content.as_ref().len() as u64, &mut bytes);
    [&bytes, content.as_ref()].concat()
}

fn packet(sequence: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    nested(1, [number(10, sequence), fields.concat()].concat())
}

pub fn encode(run: &Run, writer: Writer) -> Vec<u8> {
    const PROCESS_TRACK: u64 = 1;
    let process = nested(
        60,
        [
            number(1, PROCESS_TRACK),
            nested(3, number(1, run.pid as u64)),
        ]
        .concat(),
    );
    let (mut tracks, mut events) = (packet(1, &[process]), Vec::new());
    let wall_clock = run.unix_ns.map(|time| {
        let reading = nested(1, [number(1, 1), number(2, time)].concat());
        packet(1, &[nested(6, reading)])
    });
    let start = wall_clock.unwrap_or_default();
    for sample in &run.samples {
        let track = 2 * sample.tid as u64 + u64::from(sample.is_overflow);
        let name = format!(
            "Thread 0 {}(S) {}",
            if sample.is_overflow { "Overflow " } else { "" },
            sample.tid
        );
        tracks.extend(packet(
            1,
            &[nested(
                60,
                [number(1, track), nested(2, name), number(5, PROCESS_TRACK)].concat(),
            )],
        ));

        let event = |time: i64, kind, fields: Vec<u8>, interned: Vec<u8>| {
            let event = nested(11, [number(9, kind), number(11, track), fields].concat());
            packet(
                track,
                &[number(8, time as u64), number(58, 6), event, interned],
            )
        };
        let end = event(sample.end_ns, 2, vec![], vec![]);
        let entry =
            |field, id, text: &str| nested(field, [number(1, id), nested(2, text)].concat());
        if writer == Writer::Direct {
            // Ids start afresh after a reset.
            let names = [
                entry(1, 1, sample.category()),
                entry(2, 1, "samples [rocprof-sys]"),
                entry(3, 1, "pc"),
            ];
            events.extend(packet(track, &[number(13, 1), nested(12, names.concat())]));
            events.extend(event(
                sample.begin_ns,
                1,
                [number(3, 1), number(10, 1)].concat(),
                vec![],
            ));
        }
        for (depth, name) in sample.frames.iter().enumerate() {
            let note = |key: Vec<u8>, text: String| nested(4, [key, nested(6, text)].concat());
            let line = note(
                nested(10, "lineinfo-0"),
                format!("{name}@app.cpp:{}", 10 + depth),
            );
            let id = 2 + depth as u64;
            let (fields, interned) = match writer {
                Writer::Direct => {
                    let pc = note(number(1, 1), format!("{:#018x}", address(depth)));
                    (
                        [number(3, 1), number(10, id), pc, line],
                        nested(12, entry(2, id, name)),
                    )
                }
                Writer::Cached => {
                    let pc = note(nested(10, "pc"), format!("{:X}", address(depth)));
                    (
                        [nested(22, sample.category()), nested(23, name), pc, line],
                        vec![],
                    )
                }
            };
            events.extend(event(sample.begin_ns, 1, fields.concat(), interned));
            events.extend(&end);
        }
        if writer == Writer::Direct {
            events.extend(end);
        }
    }
    if writer == Writer::Direct {
        [start, tracks, vec![0], events]
    } else {
        [start, events, vec![], tracks]
    }
    .concat()
}
