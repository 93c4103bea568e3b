//! What every generation makes of the waves in a whole stream.

use super::*;

#[test]
fn headers_name_their_generation() {
    use Generation::*;
    let generations =
        Gpu::ALL.map(|gpu| Header::read(&Stream::new(gpu).finish()).unwrap().generation);
    assert_eq!(generations, [Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250]);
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
