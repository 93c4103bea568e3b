//! What is particular to RDNA.

use super::*;
use crate::model::OtherSimd;

const W: Place = slot(1);

/// A wave that began at 100, and ran a scalar instruction at 120.
fn begun(gpu: Gpu) -> Stream {
    let mut stream = launched(gpu);
    stream.at(100).start(W).at(120).run(W, Op::Salu);
    stream
}

#[test]
fn stalls_waits_and_the_end() {
    let mut stream = begun(Gpu::Gfx12);
    stream
        .at(200)
        .run(W, Op::Immediate)
        .at(201)
        .run(W, Op::Valu)
        .at(210)
        .stall(W)
        .at(213)
        .run(W, Op::Raw(43));
    let output = decode(stream.at(300).end(W));
    let expected = [
        (121, C::IMMED, 79, 80),
        (201, C::VALU, 0, 1),
        (210, C::LDS, 3, 5),
        (215, C::MESSAGE, 0, 85),
    ];
    assert_eq!(records(&output.waves[0])[1..], expected);
    let states = [
        (S::IDLE, 20),
        (S::EXEC, 1),
        (S::WAIT, 80),
        (S::EXEC, 9),
        (S::STALL, 3),
        (S::EXEC, 87),
    ];
    assert_eq!(timeline(&output.waves[0]), states);
}

#[test]
fn a_late_ready_token_goes_before_its_cycle() {
    let stalls = |gpu| {
        let output = decode(
            begun(gpu)
                .at(140)
                .run(W, Op::Valu)
                .stall(W)
                .at(150)
                .run(W, Op::Lds)
                .end(W),
        );
        output.waves[0].wave.instructions.stall_cycles.clone()
    };
    assert_eq!(
        (stalls(Gpu::Gfx10), stalls(Gpu::Gfx11)),
        (vec![0, 1, 0], vec![0, 1, 0])
    );
    assert_eq!(stalls(Gpu::Gfx12), [0, 0, 10]);
}

#[test]
fn padding_between_tokens_changes_nothing() {
    for (gpu, padding_bits) in [
        (Gpu::Gfx10, 4),
        (Gpu::Gfx11, 4),
        (Gpu::Gfx12, 4),
        (Gpu::Gfx1250, 8),
    ] {
        let padded = |most: u32| {
            let (mut stream, mut rng) = (begun(gpu), fastrand::Rng::with_seed(7));
            for _ in 0..2000 {
                let (op, pads) = (
                    [Op::Valu, Op::Lds, Op::Immediate][rng.usize(..3)],
                    rng.u32(..5).min(most),
                );
                stream
                    .raw(0, pads * padding_bits)
                    .after(rng.u64(1..24))
                    .run(W, op);
            }
            decode(stream.end(W))
        };
        let plain = padded(0);
        assert_eq!(plain.waves[0].wave.instructions.len(), 2001);
        assert!(padded(1) == plain && padded(4) == plain, "{gpu:?}");
    }
}

#[test]
fn one_token_can_complete_several_waves() {
    let output = decode(
        begun(Gpu::Gfx11)
            .start(slot(15))
            .raw(0b00100 | 3 << 5 | 0x8002 << 8, 24),
    );
    let last: Vec<_> = output
        .waves
        .iter()
        .filter_map(|wave| records(wave).pop())
        .collect();
    assert_eq!(last, [(121, C::IMMED, 2, 3), (123, C::IMMED, 0, 1)]);
}

#[test]
fn a_barrier_and_double_precision_in_both_styles() {
    let bytes = begun(Gpu::Gfx11)
        .at(130)
        .run(W, Op::Barrier)
        .at(200)
        .run(W, Op::Raw(15))
        .end(W)
        .finish();
    let (old, new) = (
        decode_as(Timing::V016, &bytes),
        decode_as(Timing::V017, &bytes),
    );
    assert_eq!(
        records(&old.waves[0])[1..],
        [(121, C::IMMED, 9, 10), (200, C::VALU, 0, 16)]
    );
    assert_eq!(
        records(&new.waves[0])[1..],
        [(121, C::MESSAGE, 9, 79), (200, C::VALU, 0, 32)]
    );
    assert_eq!(
        timeline(&new.waves[0]),
        [(S::IDLE, 20), (S::EXEC, 1), (S::WAIT, 80)]
    );
}

#[test]
fn wave64_doubles_the_cycles_in_the_older_style() {
    let (valu, lds) = (0b011 | 1 << 6 | 1 << 7, 0b010 | 1 << 7 | 1 << 8 | 43 << 13);
    let bytes = begun(Gpu::Gfx11).raw(valu, 12).raw(lds, 20).finish();
    let durations = |timing| {
        decode_as(timing, &bytes).waves[0]
            .wave
            .instructions
            .duration_cycles
            .clone()
    };
    assert_eq!(
        (durations(Timing::V016), durations(Timing::V017)),
        (vec![1, 2, 4], vec![1, 1, 2])
    );
}

#[test]
fn the_other_simds_instructions_stay_out_of_the_wave() {
    for gpu in [Gpu::Gfx11, Gpu::Gfx12, Gpu::Gfx1250] {
        let output = decode(
            begun(gpu)
                .run(W, Op::Raw(81))
                .run(slot(7), Op::Raw(85))
                .end(W),
        );
        let row = |category, duration_cycles| OtherSimd {
            se: 3,
            cu: 1,
            cycle: 120,
            category,
            duration_cycles,
        };
        assert_eq!(output.other_simd, [row(C::LDS, 2), row(C::FLAT, 2)]);
        assert_eq!(
            (categories(&output.waves[0]), troubles(&output)),
            (&[C::SALU][..], vec![])
        );
    }
}

#[test]
fn execution_tokens_count_their_delta() {
    let output = decode(
        begun(Gpu::Gfx11)
            .raw(0b1011_1110, 8)
            .raw(0b0010_1111, 8)
            .end(W),
    );
    assert_eq!(output.waves[0].wave.end_cycle, 125);
}

#[test]
fn a_jump_target_may_trail_the_end() {
    let output = decode(
        begun(Gpu::Gfx12)
            .run(W, Op::Jump)
            .at(140)
            .end(W)
            .jump_target(W, BASE + 4),
    );
    assert_eq!(anchors(&output.waves[0])[1], (2, in_object(1, 4)));
}

#[test]
fn instructions_of_a_wave_that_predates_the_trace_are_counted() {
    let output = decode(
        launched(Gpu::Gfx11)
            .stall(W)
            .run(W, Op::Valu)
            .run(W, Op::Lds)
            .run(W, Op::Immediate),
    );
    assert_eq!(
        (output.waves.len(), troubles(&output)),
        (0, vec![("instruction_without_wave", 3)])
    );
}

#[test]
fn an_unknown_token_is_skipped() {
    let output = decode(
        begun(Gpu::Gfx12)
            .raw(0b0111, 4)
            .at(130)
            .run(W, Op::Lds)
            .end(W),
    );
    assert_eq!(
        (records(&output.waves[0])[1].0, troubles(&output)),
        (130, vec![("unknown_token", 1)])
    );
}

#[test]
fn a_delta_of_days_is_ignored() {
    let output = decode(
        begun(Gpu::Gfx12)
            .raw(u128::from(u64::MAX) << 12 | 1, 64)
            .end(W),
    );
    assert_eq!(
        (output.waves[0].wave.end_cycle, troubles(&output)),
        (120, vec![("bad_timestamp", 1)])
    );
}

#[test]
fn extension_bytes_of_a_wave_start_are_skipped() {
    let mut stream = launched(Gpu::Gfx12);
    stream
        .raw(0b11100 | 1 << 10 | 1 << 15 | 96 << 25, 40)
        .raw(0xff, 8)
        .raw(0, 4)
        .raw(0x11, 8);
    let output = decode(stream.at(2).run(W, Op::Lds).end(W));
    assert_eq!(
        (records(&output.waves[0]), troubles(&output)),
        (vec![(2, C::LDS, 0, 1)], vec![])
    );
}

#[test]
fn a_later_header_changes_the_traced_simd() {
    let header = u128::from(u64::from_le_bytes(
        Stream::new(Gpu::Gfx11).finish().try_into().unwrap(),
    ));
    let place = Place {
        cu: 128 + TRACED_CU,
        simd: 2,
        slot: 0,
    };
    let output = decode(
        launched(Gpu::Gfx11)
            .raw(header | 2 << 13 | 1 << 19, 64)
            .wave(place, &[Op::Valu]),
    );
    assert_eq!(
        (output.waves[0].wave.cu, output.waves[0].wave.simd),
        (Some(129), 2)
    );
}

#[test]
fn short_shader_data_has_its_flags() {
    let output = decode(Stream::new(Gpu::Gfx12).raw(0b100_0110 | 0xab << 22 | 1 << 30, 32));
    assert_eq!(
        (output.shader_data[0].value, output.shader_data[0].flags),
        (0xab, 3)
    );
    let output = decode(
        Stream::new(Gpu::Gfx11)
            .raw(0b10110 | 0xab << 20, 28)
            .raw(0b10110 | 1 << 14, 28),
    );
    assert_eq!(
        output
            .shader_data
            .iter()
            .map(|data| (data.value, data.flags))
            .collect::<Vec<_>>(),
        [(0xab, 1)]
    );
}

#[test]
fn repeated_clock_readings_are_merged_on_gfx12() {
    let readings = |gpu| {
        clocks(&decode(
            Stream::new(gpu)
                .at(10)
                .clock(500)
                .at(21)
                .clock(500)
                .at(90)
                .clock(508),
        ))
    };
    assert_eq!(readings(Gpu::Gfx12), [(15, 500), (90, 508)]);
    assert_eq!(readings(Gpu::Gfx11), [(10, 500), (21, 500), (90, 508)]);
}

#[test]
fn gfx11_clock_readings_that_wrap_are_carried() {
    let output = decode(
        Stream::new(Gpu::Gfx11)
            .clock((1 << 36) - 8)
            .at(400)
            .clock(8)
            .at(800)
            .clock(24),
    );
    assert_eq!(
        clocks(&output),
        [
            (0, (1 << 36) - 8),
            (400, (1 << 36) + 8),
            (800, (1 << 36) + 24)
        ]
    );
}

#[test]
fn gfx1250_names_waves_by_recency() {
    let order = [0, 1, 2, 3, 4, 5, 1, 1, 4, 2, 3, 0, 5];
    let mut stream = launched(Gpu::Gfx1250);
    (0..6).for_each(|number| _ = stream.start(slot(number)));
    order
        .iter()
        .for_each(|&number| _ = stream.after(3).run(slot(number), Op::Valu));
    for wave in decode(&mut stream).waves {
        let turns = (1..)
            .zip(order)
            .filter(|&(_, number)| i32::from(number) == wave.wave.slot);
        assert_eq!(
            wave.wave.instructions.cycle,
            turns.map(|(turn, _)| 3 * turn).collect::<Vec<_>>()
        );
    }
}

#[test]
fn gfx1250_joins_a_scale_load_to_its_matrix_instruction() {
    let output = decode(
        begun(Gpu::Gfx1250)
            .at(130)
            .run(W, Op::Raw(183))
            .at(131)
            .run(W, Op::Raw(178))
            .end(W),
    );
    assert_eq!(records(&output.waves[0])[1..], [(130, C::VALU, 0, 9)]);
}

#[test]
fn gfx1250_gives_a_replayed_instruction_the_whole_delay() {
    let mut stream = begun(Gpu::Gfx1250);
    stream
        .at(140)
        .run(W, Op::Buffer)
        .at(200)
        .run(W, Op::Immediate)
        .at(210)
        .run(W, Op::Raw(79));
    let output = decode(stream.at(290).stall(W).at(300).run(W, Op::Buffer).end(W));
    assert_eq!(records(&output.waves[0])[1..], [(139, C::VMEM, 161, 162)]);
    assert_eq!(
        timeline(&output.waves[0]),
        [(S::IDLE, 20), (S::EXEC, 19), (S::STALL, 161)]
    );
}

#[test]
fn tokens_that_give_no_row_are_counted_and_keep_their_delta() {
    let (export, utilisation) = (Op::Raw(20), 0b011_0001 | 3 << 7);
    for gpu in [Gpu::Gfx11, Gpu::Gfx12, Gpu::Gfx1250] {
        let output = decode(begun(gpu).run(W, export).raw(utilisation, 48).end(W));
        assert_eq!(
            troubles(&output),
            [("instruction_without_row", 1), ("unread_tokens", 1)]
        );
        assert_eq!(output.waves[0].wave.end_cycle, 123, "{gpu:?}");
    }
}
