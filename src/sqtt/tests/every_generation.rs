//! What all generations do alike.

use super::*;
use crate::model::{Clock, ShaderData};
use crate::sqtt::header::NotATrace;

const W: Place = slot(2);
const ELSEWHERE: Place = Place {
    cu: 5,
    simd: 3,
    slot: 9,
};

#[test]
fn headers_name_their_generation() {
    use Generation::*;
    let generations =
        Gpu::ALL.map(|gpu| Header::read(&Stream::new(gpu).finish()).unwrap().generation);
    assert_eq!(generations, [Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250]);
}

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
fn a_wave_has_one_record_per_instruction() {
    use Op::*;
    for gpu in Gpu::ALL {
        let ops = [
            Smem, Immediate, Salu, Valu, Valu, Buffer, Lds, Barrier, Taken, NotTaken, Message,
        ];
        let output = decode(launched(gpu).at(100).wave(W, &ops));
        let [traced] = &output.waves[..] else {
            panic!("{gpu:?}: {output:?}")
        };
        let expected = [1, 9, 2, 6, 6, 3, 5, 9, 7, 8, 11, 11].map(C);
        assert_eq!(categories(traced), expected, "{gpu:?}");
        let wave = &traced.wave;
        assert_eq!(
            (wave.se, wave.cu, wave.simd, wave.slot),
            (3, Some(TRACED_CU.into()), 0, 2)
        );
        assert_eq!(
            (wave.begin_cycle, wave.end_cycle, traced.complete),
            (100, 204, true)
        );
        assert_eq!(anchors(traced), [(0, in_object(1, 0x1000))]);
        assert_eq!(troubles(&output), []);
    }
}

#[test]
fn global_accesses_are_flat_only_on_gfx9() {
    let first =
        Gpu::ALL.map(|gpu| categories(&decode(launched(gpu).wave(W, &[Op::Global])).waves[0])[0]);
    assert_eq!(first, [C::FLAT, C::VMEM, C::VMEM, C::VMEM, C::VMEM]);
}

#[test]
fn long_quiet_spells_keep_their_length() {
    for gpu in Gpu::ALL {
        let output = decode(
            launched(gpu)
                .at(40_000)
                .start(ELSEWHERE)
                .at(1 << 35)
                .end(ELSEWHERE),
        );
        assert_eq!(
            occupancy(&output),
            [(40_000, true), (1 << 35, false)],
            "{gpu:?}"
        );
        let event = output.wave_events[1].event;
        assert_eq!(
            (event.cu, event.simd, event.slot, output.waves.len()),
            (5, 3, 9, 0)
        );
    }
}

#[test]
fn each_wave_keeps_the_kernel_that_launched_it() {
    for gpu in Gpu::ALL {
        let mut stream = launched(gpu);
        stream
            .start(slot(0))
            .dispatch(BASE + 0x2000)
            .start(slot(1))
            .at(40)
            .end(slot(0))
            .end(slot(1));
        stream.unload_code_object(1).start(slot(2)).end(slot(2));
        let output = decode(
            stream
                .load_code_object(9, BASE + 0x1000, 0x2000)
                .start(slot(3))
                .end(slot(3)),
        );
        let absolute = Some(Pc {
            object: None,
            address: BASE + 0x2000,
        });
        let expected = [
            in_object(1, 0x1000),
            in_object(1, 0x2000),
            absolute,
            in_object(9, 0x1000),
        ];
        assert_eq!(
            output
                .waves
                .iter()
                .map(|wave| wave.start)
                .collect::<Vec<_>>(),
            expected,
            "{gpu:?}"
        );
        let ends = output
            .wave_events
            .iter()
            .filter(|wave| !wave.event.is_start);
        assert_eq!(ends.map(|wave| wave.start).collect::<Vec<_>>(), expected);
        assert_eq!(
            later_events(&output),
            ["code_object_unload", "code_object_load"]
        );
    }
}

#[test]
fn a_dispatch_event_names_its_kernel() {
    for gpu in Gpu::ALL {
        let output = decode(&mut launched(gpu));
        let detail: serde_json::Value =
            serde_json::from_str(output.events[1].detail.as_ref().unwrap()).unwrap();
        assert_eq!(output.events[1].kind, "dispatch");
        assert_eq!(
            (&detail["code_object_id"], &detail["address"]),
            (&1.into(), &0x1000.into())
        );
        assert_eq!(detail["workgroup_size"], serde_json::json!([64, 1, 1]));
    }
}

#[test]
fn a_notice_may_trail_the_first_wave() {
    for gpu in Gpu::ALL {
        let mut stream = Stream::new(gpu);
        stream
            .enable_markers()
            .dispatch(ENTRY)
            .start(W)
            .at(40)
            .preload_code_object(4, BASE, 0x8000);
        let output = decode(stream.end(W));
        assert_eq!(
            anchors(&output.waves[0]),
            [(0, in_object(4, 0x1000))],
            "{gpu:?}"
        );
        assert!(
            output
                .wave_events
                .iter()
                .all(|wave| wave.start == in_object(4, 0x1000))
        );
    }
}

#[test]
fn markers_are_read_without_the_enable_word() {
    for gpu in Gpu::ALL {
        let mut stream = Stream::new(gpu);
        let output = decode(
            stream
                .at(8)
                .clock(5000)
                .load_code_object(1, BASE, 0x8000)
                .dispatch(ENTRY)
                .wave(W, &[]),
        );
        assert_eq!(output.waves[0].start, in_object(1, 0x1000), "{gpu:?}");
        assert_eq!(
            (clocks(&output), troubles(&output)),
            (vec![(8, 5000)], vec![("no_enable_word", 1)])
        );
    }
}

#[test]
fn a_graphics_drivers_words_are_passed_on_unread() {
    for gpu in Gpu::ALL {
        let bytes = launched(gpu)
            .at(20)
            .register(0xc343, 77)
            .register(0xc200, 1)
            .wave(W, &[])
            .finish();
        let options = DecodeOptions {
            producer: Producer::GraphicsDriver,
            ..DecodeOptions::default()
        };
        let output = run(Decoder::new(Header::read(&bytes).unwrap(), options), &bytes);
        assert_eq!(output.user_data.len(), 12, "{gpu:?}");
        assert_eq!(
            output.user_data[11],
            UserData {
                cycle: 20,
                queue: 0,
                value: 77
            }
        );
        assert_eq!(
            output.waves[0].start,
            Some(Pc {
                object: None,
                address: ENTRY
            })
        );
    }
}

#[test]
fn clocks_and_shader_data_are_kept() {
    for gpu in Gpu::ALL {
        let output = decode(
            launched(gpu)
                .clock_khz(100_000)
                .at(60)
                .clock(1 << 32)
                .shader_data(ELSEWHERE, u32::MAX),
        );
        let (gpu_ticks, gpu_hz) = (1 << 32, Some(100_000_000));
        assert_eq!(
            output.clocks,
            [Clock {
                se: Some(3),
                shader_cycle: Some(60),
                gpu_ticks,
                gpu_hz,
                host_ns: None
            }]
        );
        let data = ShaderData {
            se: 3,
            cu: 5,
            simd: 3,
            slot: 9,
            cycle: 60,
            value: u32::MAX.into(),
            flags: 0,
        };
        assert_eq!(output.shader_data, [data], "{gpu:?}");
    }
}

#[test]
fn late_jump_targets_go_to_their_jumps_in_order() {
    for gpu in Gpu::ALL {
        let mut stream = launched(gpu);
        stream.start(W);
        for op in [Op::Jump, Op::Valu, Op::Jump, Op::Jump, Op::Salu] {
            stream.after(8).run(W, op);
        }
        let output = decode(
            stream
                .jump_target(W, BASE + 0x10)
                .jump_target(W, BASE + 0x20)
                .end(W),
        );
        let expected = [
            (0, in_object(1, 0x1000)),
            (1, in_object(1, 0x10)),
            (3, in_object(1, 0x20)),
            (4, None),
        ];
        assert_eq!(anchors(&output.waves[0]), expected, "{gpu:?}");
    }
}

#[test]
fn a_trap_handler_is_one_context_record() {
    for gpu in Gpu::ALL {
        let ops = [
            Op::Valu,
            Op::Trap,
            Op::Salu,
            Op::Immediate,
            Op::ReturnTo(ENTRY + 8),
            Op::Lds,
        ];
        let output = decode(launched(gpu).wave(W, &ops));
        let wave = &output.waves[0];
        assert_eq!(
            categories(wave),
            [C::VALU, C::CONTEXT, C::LDS, C::MESSAGE],
            "{gpu:?}"
        );
        assert_eq!(
            records(wave)[1],
            (16, C::CONTEXT, 0, if gpu == Gpu::Gfx9 { 28 } else { 25 })
        );
        assert_eq!(anchors(wave)[1], (2, in_object(1, 0x1008)));
        assert_eq!(later_events(&output), ["trap"]);
    }
}

#[test]
fn a_saved_wave_goes_on_after_its_restore() {
    for gpu in Gpu::ALL {
        let mut stream = launched(gpu);
        stream
            .start(W)
            .at(20)
            .run(W, Op::Valu)
            .at(40)
            .save(W)
            .at(48)
            .run(W, Op::Salu)
            .at(60)
            .end(W);
        // RDNA ends the wave that it saves, and begins another.
        stream
            .at(9000)
            .restore(W)
            .at(9020)
            .run(W, Op::Smem)
            .at(9040)
            .run(W, Op::ReturnTo(ENTRY + 4));
        let output = decode(
            stream
                .at(9060)
                .run(W, Op::Lds)
                .at(9080)
                .run(W, Op::EndProgram)
                .after(8)
                .end(W),
        );
        let all: Vec<_> = output.waves.iter().flat_map(categories).copied().collect();
        assert_eq!(all, [C::VALU, C::CONTEXT, C::LDS, C::MESSAGE], "{gpu:?}");
        assert_eq!(
            anchors(output.waves.last().unwrap()).last().unwrap().1,
            in_object(1, 0x1004)
        );
        assert_eq!(
            later_events(&output),
            ["context_save", "wave_save", "wave_restore"]
        );
        assert!(
            output
                .wave_events
                .iter()
                .all(|wave| wave.start == in_object(1, 0x1000))
        );
        assert_eq!(
            (occupancy(&output).last(), troubles(&output)),
            (Some(&(9088, false)), vec![])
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

#[test]
fn user_data_that_is_not_rocms_is_counted() {
    for gpu in Gpu::ALL {
        let foreign = decode(
            Stream::new(gpu)
                .register(0xc342, 0x104)
                .register(0xc342, 7)
                .register(0xc343, 9),
        );
        assert_eq!(troubles(&foreign), [("unread_user_data", 3)], "{gpu:?}");
        let (version, unknown) = (0x8_0201, 0x77);
        let mixed = decode(
            launched(gpu)
                .register(0xc342, version)
                .register(0xc342, unknown),
        );
        assert_eq!(troubles(&mixed), [("unread_user_data", 1)], "{gpu:?}");
    }
}
