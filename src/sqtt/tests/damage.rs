//! What every generation makes of streams that are cut, lossy or no trace at all.

use super::*;
use crate::sqtt::header::NotATrace;

#[test]
fn other_bytes_are_refused_with_the_cause() {
    assert_eq!(Header::read(&[0x11, 0x80]), Err(NotATrace::TooShort(2)));
    assert_eq!(Header::read(&[0; 64]), Err(NotATrace::Blank));
    let next_generation: u64 = 0x11 | 6 << 7;
    assert_eq!(
        Header::read(&next_generation.to_le_bytes()),
        Err(NotATrace::UnknownVersion(6))
    );
    assert!(matches!(
        Header::read(b"{\"code\": []}"),
        Err(NotATrace::Unknown(_))
    ));
}

#[test]
fn a_header_with_nothing_or_zeros_after_it_gives_only_a_warning() {
    for (gpu, zeros) in Gpu::ALL
        .into_iter()
        .flat_map(|gpu| [(gpu, 0), (gpu, 24), (gpu, 200_000)])
    {
        let bytes = [Stream::new(gpu).finish(), vec![0; zeros]].concat();
        let output = decode_as(Timing::V016, &bytes);
        assert_eq!(troubles(&output), [("blank_trace", 1)], "{gpu:?}");
        assert_eq!(
            DecodedRecords {
                diagnostics: vec![],
                ..output
            },
            DecodedRecords::default()
        );
    }
}

#[test]
fn a_loss_marks_the_waves_that_ran() {
    for gpu in Gpu::ALL {
        let mut stream = launched(gpu);
        stream
            .start(W)
            .at(8)
            .run(W, Op::Valu)
            .at(20)
            .lose_packets()
            .at(40)
            .run(W, Op::Lds)
            .end(W);
        let output = decode(stream.wave(slot(3), &[Op::Valu]));
        assert_eq!(categories(&output.waves[0]), [C::VALU, C::LDS], "{gpu:?}");
        assert_eq!(
            (output.waves[0].lost_from, output.waves[1].lost_from),
            (Some(1), None)
        );
        assert_eq!(
            (troubles(&output), later_events(&output)),
            (vec![("data_lost", 1)], vec!["data_lost"])
        );
    }
}

#[test]
fn a_wave_whose_end_was_lost_stays_apart_from_the_next() {
    for gpu in Gpu::ALL {
        let output = decode(
            launched(gpu)
                .start(W)
                .at(8)
                .run(W, Op::Valu)
                .lose_packets()
                .at(99 * 4)
                .wave(W, &[Op::Lds]),
        );
        let [first, second] = &output.waves[..] else {
            panic!("{gpu:?}: {output:?}")
        };
        assert_eq!((categories(first), first.complete), (&[C::VALU][..], false));
        assert_eq!(
            (categories(second), second.complete),
            (&[C::LDS, C::MESSAGE][..], true)
        );
        assert_eq!(occupancy(&output), [(0, true), (396, true), (420, false)]);
        assert_eq!(
            troubles(&output),
            [
                ("data_lost", 1),
                ("wave_incomplete", 1),
                ("start_without_end", 1)
            ]
        );
    }
}

#[test]
fn an_end_without_a_start_keeps_its_time() {
    for gpu in Gpu::ALL {
        let output = decode(launched(gpu).at(40).end(ELSEWHERE).at(80).end(W));
        assert_eq!(occupancy(&output), [(40, false), (80, false)], "{gpu:?}");
        assert_eq!((output.wave_events[0].start, output.waves.len()), (None, 0));
        assert_eq!(troubles(&output), [("end_without_start", 2)]);
    }
}

#[test]
fn a_cut_file_keeps_its_whole_tokens() {
    for gpu in Gpu::ALL {
        let bytes = launched(gpu)
            .start(W)
            .at(8)
            .run(W, Op::Valu)
            .at(12)
            .clock(77)
            .finish();
        let output = decode_as(Timing::V016, &bytes[..bytes.len() - 2]);
        let wave = &output.waves[0];
        assert_eq!(
            (categories(wave), wave.complete),
            (&[C::VALU][..], false),
            "{gpu:?}"
        );
        assert_eq!(wave.wave.end_cycle, if gpu == Gpu::Gfx9 { 16 } else { 13 });
        assert_eq!(
            (clocks(&output), troubles(&output)),
            (vec![], vec![("cut_token", 1), ("wave_incomplete", 1)])
        );
    }
}

#[test]
fn an_unknown_opcode_costs_only_its_own_row() {
    for gpu in Gpu::ALL {
        let output =
            decode(launched(gpu).wave(W, &[Op::Valu, Op::Raw(25), Op::JumpTo(ENTRY), Op::Lds]));
        assert_eq!(
            categories(&output.waves[0]),
            [C::VALU, C::SALU, C::LDS, C::MESSAGE],
            "{gpu:?}"
        );
        assert_eq!(
            (anchors(&output.waves[0])[1].0, troubles(&output)),
            (2, vec![("unknown_opcode", 1)])
        );
    }
}
