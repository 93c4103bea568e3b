//! What is particular to gfx9. Records in the 0.1.6 style are those that AMD's release gives for
//! the same tokens.

use super::*;
use crate::model::CounterSample;

const W: Place = slot(0);
const RESET: u128 = 0x2000;

/// A wave that began at 100, and ran a scalar instruction at 120.
fn begun() -> Stream {
    let mut stream = launched(Gpu::Gfx9);
    stream.at(100).start(W).at(120).run(W, Op::Salu);
    stream
}

fn timestamp(value: u128) -> u128 {
    value << 16 | 1
}

#[test]
fn a_barrier_and_the_end_in_both_styles() {
    let mut stream = begun();
    stream
        .at(160)
        .run(W, Op::Message)
        .at(300)
        .run(W, Op::Immediate)
        .at(400)
        .run(W, Op::Salu);
    let bytes = stream
        .at(440)
        .run(W, Op::EndProgram)
        .at(500)
        .end(W)
        .finish();

    let old = &decode_as(Timing::V016, &bytes).waves[0];
    assert_eq!(
        records(old)[1..],
        [
            (160, C::IMMED, 144, 144),
            (400, C::SALU, 0, 4),
            (404, C::MESSAGE, 0, 40)
        ]
    );
    let states = [
        (S::IDLE, 20),
        (S::EXEC, 40),
        (S::WAIT, 144),
        (S::EXEC, 100),
        (S::WAIT, 40),
        (S::IDLE, 56),
    ];
    assert_eq!((timeline(old), old.wave.end_cycle), (states.to_vec(), 500));

    let new = &decode_as(Timing::V017, &bytes).waves[0];
    let expected = [
        (160, C::MESSAGE, 0, 4),
        (164, C::IMMED, 140, 140),
        (400, C::SALU, 0, 4),
        (440, C::MESSAGE, 0, 4),
    ];
    assert_eq!(records(new)[1..], expected);
    let states = [
        (S::IDLE, 20),
        (S::EXEC, 44),
        (S::WAIT, 140),
        (S::EXEC, 136),
        (S::EXEC, 64),
    ];
    assert_eq!((timeline(new), new.wave.end_cycle), (states.to_vec(), 504));
}

#[test]
fn a_stalled_endpgm_covers_its_stall() {
    let output = decode(
        begun()
            .at(140)
            .stall(W)
            .at(148)
            .stall(W)
            .at(160)
            .run(W, Op::EndProgram)
            .at(500)
            .end(W),
    );
    assert_eq!(records(&output.waves[0])[1], (148, C::MESSAGE, 12, 16));
    assert_eq!(
        timeline(&output.waves[0])[2..],
        [(S::STALL, 8), (S::STALL, 16), (S::IDLE, 336)]
    );
}

#[test]
fn a_wave_of_endpgm_alone_is_idle() {
    let output = decode(launched(Gpu::Gfx9).at(100).wave(W, &[]));
    assert_eq!(
        (records(&output.waves[0]), timeline(&output.waves[0])),
        (vec![], vec![(S::IDLE, 16)])
    );
}

#[test]
fn a_barrier_that_is_never_released_has_no_record() {
    let output = decode(begun().at(160).run(W, Op::Message));
    assert_eq!(
        (categories(&output.waves[0]), output.waves[0].wave.end_cycle),
        (&[C::SALU][..], 128)
    );
}

#[test]
fn merging_a_barrier_keeps_later_anchors_in_place() {
    let output = decode(launched(Gpu::Gfx9).wave(
        W,
        &[
            Op::Salu,
            Op::Barrier,
            Op::JumpTo(ENTRY),
            Op::Barrier,
            Op::Valu,
        ],
    ));
    assert_eq!(
        categories(&output.waves[0]),
        [C::SALU, C::IMMED, C::SALU, C::IMMED, C::VALU, C::MESSAGE]
    );
    assert_eq!(anchors(&output.waves[0])[1].0, 3);
}

#[test]
fn issues_and_kinds_pair_up_in_order() {
    let mut stream = begun();
    stream
        .at(200)
        .issue_only(W)
        .at(204)
        .issue_only(W)
        .kind_only(W, 1)
        .at(208)
        .stall(W)
        .kind_only(W, 5);
    let output = decode(stream.at(220).issue_only(W).at(240).kind_only(W, 28).end(W));
    assert_eq!(
        records(&output.waves[0])[1..],
        [
            (200, C::SALU, 0, 4),
            (204, C::VALU, 0, 4),
            (208, C::VALU, 12, 32)
        ]
    );
}

#[test]
fn an_overlap_shifts_the_alignment_of_every_wave() {
    let lagging_valu = |overlap_first: bool| {
        let mut stream = begun();
        if overlap_first {
            stream
                .at(140)
                .issue_only(W)
                .at(148)
                .issue_only(W)
                .at(160)
                .kind_only(W, 2)
                .kind_only(W, 2);
        }
        stream
            .at(200)
            .start(slot(1))
            .at(220)
            .issue_only(slot(1))
            .at(224)
            .kind_only(slot(1), 5);
        records(&decode(&mut stream).waves[1])[0].3
    };
    assert_eq!((lagging_valu(false), lagging_valu(true)), (4, 8));
}

#[test]
fn a_replay_lengthens_the_original_once() {
    let mut stream = begun();
    stream
        .at(140)
        .run(W, Op::Buffer)
        .at(160)
        .run(W, Op::Valu)
        .at(300)
        .run(W, Op::Raw(21))
        .at(400)
        .run(W, Op::Raw(21));
    assert_eq!(
        records(&decode(stream.end(W)).waves[0])[1..],
        [(140, C::VMEM, 160, 164), (160, C::VALU, 0, 4)]
    );
}

#[test]
fn an_issue_without_a_kind_has_no_category() {
    let output = decode(
        begun()
            .at(180)
            .stall(W)
            .at(200)
            .issue_only(W)
            .at(500)
            .end(W),
    );
    assert_eq!(records(&output.waves[0])[1], (200, C::NONE, 0, 0));
    assert_eq!(troubles(&output), [("instruction_incomplete", 1)]);
}

#[test]
fn an_instruction_of_the_trap_handler_is_not_left_waiting() {
    let mut stream = begun();
    stream
        .at(140)
        .issue_only(W)
        .at(144)
        .issue_only(W)
        .kind_only(W, 29)
        .at(200)
        .run(W, Op::ReturnTo(ENTRY + 4));
    let output = decode(stream.at(220).run(W, Op::Lds).end(W));
    assert_eq!(
        records(&output.waves[0])[1..],
        [(140, C::CONTEXT, 0, 64), (220, C::LDS, 0, 4)]
    );
}

#[test]
fn a_wave_that_predates_the_trace_keeps_its_instructions() {
    let output = decode(
        launched(Gpu::Gfx9)
            .at(40)
            .run(W, Op::Salu)
            .at(60)
            .run(W, Op::Lds)
            .end(W),
    );
    let wave = &output.waves[0];
    assert_eq!(
        (wave.wave.begin_cycle, wave.start, records(wave)),
        (40, None, vec![(60, C::LDS, 0, 4)])
    );
}

#[test]
fn slots_past_the_tenth_are_skipped() {
    let output = decode(
        begun()
            .start(slot(10))
            .kind_only(slot(15), 1)
            .jump_target(slot(12), ENTRY)
            .end(W),
    );
    assert_eq!(
        (output.waves.len(), troubles(&output)),
        (1, vec![("bad_slot", 3)])
    );
}

#[test]
fn counter_samples_are_dated_back_by_their_unit() {
    let output = decode(
        Stream::new(Gpu::Gfx9)
            .at(600)
            .counters(5, 1, [1, 8191, 0, 4096]),
    );
    assert_eq!(
        output.counters,
        [CounterSample {
            se: 3,
            cu: 5,
            cycle: 580,
            bank: 1,
            values: [1, 8191, 0, 4096]
        }]
    );
}

/// The cycle of a wave that starts between a second reset and the tokens `after` it.
fn cycle_after_reset(first_stamp: u128, after: &[(u128, u32)]) -> (i64, usize) {
    let mut stream = Stream::new(Gpu::Gfx9);
    stream
        .at(104)
        .raw(26 << 4, 16)
        .raw(RESET, 16)
        .raw(timestamp(first_stamp), 64)
        .raw(RESET, 16)
        .raw(3 | 5 << 6, 32);
    after
        .iter()
        .for_each(|&(token, bits)| _ = stream.raw(token, bits));
    let output = decode(&mut stream);
    (output.wave_events[0].event.cycle, output.diagnostics.len())
}

#[test]
fn a_reset_takes_its_time_from_the_next_timestamp() {
    assert_eq!(
        cycle_after_reset(5000, &[(0x10, 16), (timestamp(9003), 64)]),
        (4100, 0)
    );
    assert_eq!(
        cycle_after_reset(5000, &[(RESET, 16), (timestamp(9000), 64)]),
        (100, 0)
    );
    assert_eq!(cycle_after_reset(5000, &[]), (100, 0));
}

#[test]
fn a_timestamp_that_wraps_is_carried() {
    assert_eq!(
        cycle_after_reset((1 << 46) - 400, &[(timestamp(400), 64)]),
        (900, 0)
    );
    assert_eq!(
        cycle_after_reset((1 << 48) - 400, &[(timestamp(400), 64)]),
        (900, 0)
    );
}

#[test]
fn a_timestamp_in_the_past_is_ignored() {
    assert_eq!(
        cycle_after_reset(500_000, &[(timestamp(400), 64)]),
        (100, 1)
    );
}

#[test]
fn a_five_from_another_program_is_no_clock_reading() {
    let mut stream = Stream::new(Gpu::Gfx9);
    [5, 1, 2, 3]
        .into_iter()
        .for_each(|word| _ = stream.register(0xc343, word));
    let output = decode(&mut stream);
    assert_eq!(
        (clocks(&output), troubles(&output)),
        (vec![], vec![("unread_user_data", 4)])
    );
}

#[test]
fn tokens_may_come_without_a_header() {
    let bytes = Stream::without_header(Gpu::Gfx9)
        .wave(W, &[Op::Valu])
        .finish();
    let output = run(
        Decoder::new(Header::bare_gfx9(TRACED_CU), DecodeOptions::default()),
        &bytes,
    );
    assert_eq!(categories(&output.waves[0]), [C::VALU, C::MESSAGE]);
}

#[test]
fn tokens_that_give_no_row_are_counted() {
    let (pipeline_event, counters_of_array_1) = (8, 14 | 1 << 5);
    let mut stream = begun();
    stream.raw(pipeline_event, 16).raw(counters_of_array_1, 64);
    let output = decode(stream.kind_only(W, 5).end(W));
    assert_eq!(
        troubles(&output),
        [("instruction_without_issue", 1), ("unread_tokens", 2)]
    );
}
