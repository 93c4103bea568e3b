//! Programs are lines of assembly, four bytes each, numbered from 1. Records are letters.

use proptest::prelude::*;

use super::*;
use crate::isa::{Generation, Op};
use crate::model::{NO_CODE, WaveState};

const LETTERS: &str = "?msvflajnicgb";

fn at(line: u64) -> Pc {
    Pc {
        object: Some(1),
        address: 4 * line,
    }
}

/// `m` smem, `s` salu, `v` vmem, `f` flat, `l` lds, `a` valu, `j` jump, `n` next, `i` immed, `c`
/// context, `g` message.
fn traced(records: &str) -> TracedWave {
    let mut wave = Wave {
        end_cycle: 10 * records.len() as i64,
        ..Wave::default()
    };
    for (index, letter) in records.chars().enumerate() {
        wave.instructions.push(
            10 * index as i64,
            Category(LETTERS.find(letter).unwrap() as u8),
            0,
            4,
            NO_CODE,
        );
    }
    wave.timeline.push(WaveState::EXEC, wave.end_cycle);
    let anchors = vec![Anchor {
        index: 0,
        pc: Some(at(1)),
    }];
    TracedWave {
        wave,
        start: Some(at(1)),
        anchors: anchors.into(),
        complete: true,
        lost_from: None,
    }
}

fn run(generation: Generation, code: &str, traced: TracedWave) -> (Wave, StitchStats) {
    run_together(generation, code, vec![traced]).remove(0)
}

fn run_together(
    generation: Generation,
    code: &str,
    waves: Vec<TracedWave>,
) -> Vec<(Wave, StitchStats)> {
    let instruction = |(line, text)| ProgramInstruction {
        code_id: line,
        address: 4 * line as u64,
        length: 4,
        op: Op::from_text(generation, text),
    };
    let mut program = Program::default();
    program.add(
        Some(1),
        &(1..)
            .zip(code.split(';'))
            .map(instruction)
            .collect::<Vec<_>>(),
    );
    let word: u64 = match generation {
        Generation::Gfx9 => 0x8011,
        Generation::Gfx12 => 1 << 59 | 0x211,
        Generation::Gfx10 => 0x111,
        Generation::Gfx11 => 0x191,
        Generation::Gfx1250 => 0x291,
    };
    let header = Header::read(&word.to_le_bytes()).unwrap();
    let stitch_all = |waves: Vec<TracedWave>| {
        let waves = waves.into_iter().map(|traced| (header, traced)).collect();
        stitch(&program, waves, |pc| {
            program.find(pc).unwrap_or(CodeCursor::NOWHERE)
        })
    };
    // Every case must come out the same when its waves are spilled.
    let mut spilled = waves.clone();
    spilled.iter_mut().for_each(|traced| traced.wave.spill());
    let read_back = |(wave, stats): (Wave, _)| (wave.into_pieces().next().unwrap().unwrap(), stats);
    let stitched = stitch_all(waves);
    assert_eq!(
        Vec::from_iter(stitch_all(spilled).into_iter().map(read_back)),
        stitched
    );
    stitched
}

fn lines(generation: Generation, code: &str, traced: TracedWave) -> (Vec<i32>, usize) {
    let (wave, stats) = run(generation, code, traced);
    (wave.instructions.code_id, stats.misses)
}

fn waits(generation: Generation, code: &str, records: &str) -> Vec<(i32, i32, i64)> {
    let (wave, stats) = run(generation, code, traced(records));
    assert_eq!(stats.unplaced, 0);
    wave.waits
        .iter()
        .map(|wait| (wait.code_id, wait.producer_code_id, wait.count))
        .collect()
}

#[test]
fn a_loop_is_followed_through_silent_instructions() {
    let code = "s_mov;s_delay_alu;s_delay_alu;v_add;s_cbranch_scc1 -4;s_endpgm";
    assert_eq!(
        lines(Generation::Gfx11, code, traced("sajang")),
        (vec![1, 4, 5, 4, 5, 6], 0)
    );
}

#[test]
fn waves_stitched_together_get_what_each_gets_alone() {
    let code =
        "s_mov;s_barrier_wait -1;v_add;s_cbranch_scc1 1;ds_load_b32;s_wait_dscnt 0;v_add;s_endpgm";
    let mut later = traced("sanliag");
    later
        .wave
        .instructions
        .cycle
        .iter_mut()
        .for_each(|cycle| *cycle *= 3);
    let waves = vec![
        traced("sanliag"),
        traced("sajiag"),
        later,
        traced("sanlisg"),
        TracedWave {
            lost_from: Some(2),
            ..traced("sanlisg")
        },
        TracedWave {
            anchors: vec![Anchor {
                index: 0,
                pc: Some(at(900)),
            }]
            .into(),
            ..traced("sanliag")
        },
        traced("sanlig"),
        TracedWave {
            complete: false,
            ..traced("sanlig")
        },
        traced("sajiag"),
    ];
    let alone: Vec<_> = waves
        .iter()
        .map(|wave| run(Generation::Gfx12, code, wave.clone()))
        .collect();
    assert_eq!(alone[2].0.instructions.code_id, [1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(run_together(Generation::Gfx12, code, waves), alone);
}

#[test]
fn a_gfx9_barrier_takes_one_record_or_two() {
    let code = "s_barrier;s_nop 0;s_endpgm";
    assert_eq!(
        lines(Generation::Gfx9, code, traced("iig")),
        (vec![1, 2, 3], 0)
    );
    assert_eq!(
        lines(Generation::Gfx9, code, traced("giig")),
        (vec![1, 1, 2, 3], 0)
    );
}

#[test]
fn a_call_into_missing_code_costs_only_the_callee() {
    let mut wave = traced("sasag");
    wave.anchors.extend([
        Anchor {
            index: 1,
            pc: Some(at(900)),
        },
        Anchor {
            index: 3,
            pc: Some(at(2)),
        },
    ]);
    assert_eq!(
        lines(Generation::Gfx9, "s_swappc_b64;v_add;s_endpgm", wave),
        (vec![1, -1, -1, 2, 3], 0)
    );
}

#[test]
fn a_jump_without_its_address_does_not_fall_through() {
    let mut wave = traced("sag");
    wave.anchors.push(Anchor { index: 1, pc: None });
    assert_eq!(
        lines(Generation::Gfx9, "s_setpc_b64;v_add;s_endpgm", wave),
        (vec![1, -1, -1], 0)
    );
}

#[test]
fn a_direct_call_needs_no_address() {
    let mut wave = traced("sag");
    wave.anchors.push(Anchor { index: 1, pc: None });
    assert_eq!(
        lines(
            Generation::Gfx9,
            "s_call_b64 s[0:1], 1;s_endpgm;v_add;s_endpgm",
            wave
        ),
        (vec![1, 3, 4], 0)
    );
}

#[test]
fn a_context_record_has_no_address_and_is_not_missed() {
    let (wave, stats) = run(Generation::Gfx9, "v_add;v_add;s_endpgm", traced("acag"));
    assert_eq!(
        (wave.instructions.code_id, stats),
        (
            vec![1, -1, 2, 3],
            StitchStats {
                placed: 3,
                ..StitchStats::default()
            }
        )
    );
}

#[test]
fn another_kernels_code_gives_no_address_at_all() {
    let code = "s_load_dword;s_waitcnt lgkmcnt(0);v_add;global_store_dword;s_endpgm";
    assert_eq!(
        lines(Generation::Gfx9, code, traced("mialsfg")),
        (vec![-1; 7], 1)
    );
}

#[test]
fn a_wave_that_ends_before_its_code_does_is_not_believed() {
    assert_eq!(
        lines(
            Generation::Gfx9,
            "v_add;s_nop 0;s_branch 0;s_endpgm",
            traced("ag")
        ),
        (vec![-1; 2], 1)
    );
}

#[test]
fn a_missing_record_puts_its_run_in_doubt() {
    let code = "s_mov;v_add;v_add;v_add;ds_read_b32;s_endpgm";
    assert_eq!(
        lines(Generation::Gfx9, code, traced("saalg")),
        (vec![1, -1, -1, 5, 6], 1)
    );
}

#[test]
fn a_surplus_record_keeps_what_was_proven_before_it() {
    let code = format!("{}ds_read_b32;s_endpgm", "s_mov;v_add;".repeat(10));
    let (found, misses) = lines(
        Generation::Gfx9,
        &code,
        traced(&format!("{}alg", "sa".repeat(10))),
    );
    assert_eq!((found, misses), ((1..20).chain([-1; 4]).collect(), 1));
}

#[test]
fn exchanged_neighbours_take_their_times_along() {
    let (wave, _) = run(Generation::Gfx9, "s_mov;v_add;s_endpgm", traced("asg"));
    assert_eq!(
        (wave.instructions.code_id, wave.instructions.cycle),
        (vec![1, 2, 3], vec![10, 0, 20])
    );
}

#[test]
fn an_unknown_opcode_on_either_side_is_stepped_over() {
    assert_eq!(
        lines(
            Generation::Gfx11,
            "s_mov;.long 7;ds_load_b32;s_endpgm",
            traced("salg")
        ),
        (vec![1, 2, 3, 4], 1)
    );
    assert_eq!(
        lines(
            Generation::Gfx11,
            "s_mov;v_add;ds_load_b32;s_endpgm",
            traced("s?lg")
        ),
        (vec![1, 2, 3, 4], 1)
    );
}

#[test]
fn after_a_loss_the_rest_must_fit_to_the_end() {
    let code = "s_mov;v_add;v_add;v_add;s_endpgm";
    let lost = |records| TracedWave {
        lost_from: Some(2),
        ..traced(records)
    };
    assert_eq!(
        lines(Generation::Gfx9, code, lost("saaag")),
        (vec![1, 2, 3, 4, 5], 0)
    );
    assert_eq!(
        lines(Generation::Gfx9, code, lost("saag")),
        (vec![1, 2, -1, -1], 0)
    );
}

#[test]
fn an_inactive_vector_instruction_is_an_immed_from_gfx10() {
    assert_eq!(
        lines(
            Generation::Gfx11,
            "s_mov;v_add;ds_load_b32;s_endpgm",
            traced("siig")
        ),
        (vec![1, 2, 3, 4], 0)
    );
}

#[test]
fn a_prefetch_is_traced_as_an_immediate() {
    assert_eq!(
        lines(
            Generation::Gfx12,
            "s_prefetch_data;s_prefetch_inst;s_endpgm",
            traced("img")
        ),
        (vec![1, 2, 3], 0)
    );
}

#[test]
fn a_barrier_wait_without_a_token_gets_a_record() {
    let code = "s_barrier_signal -1;s_barrier_wait 0xffff;s_wait_dscnt 0x0;v_add;s_endpgm";
    let (wave, _) = run(Generation::Gfx12, code, traced("iiag"));
    assert_eq!(wave.instructions.code_id, [1, 2, 3, 4, 5]);
    assert_eq!(
        (
            wave.instructions.cycle[1],
            wave.instructions.duration_cycles[1]
        ),
        (4, 6)
    );
    let states: Vec<_> = wave.timeline.iter().collect();
    assert_eq!(
        states,
        [
            (WaveState::EXEC, 4),
            (WaveState::WAIT, 6),
            (WaveState::EXEC, 30)
        ]
    );

    let (wave, _) = run(Generation::Gfx12, code, traced("iiiag"));
    assert_eq!(
        (wave.instructions.code_id, wave.timeline.len()),
        (vec![1, 2, 3, 4, 5], 1)
    );
}

#[test]
fn additions_go_before_the_values_at_their_indices() {
    let mut values = vec!['a', 'b', 'c', 'd'];
    timing::insert(
        &mut values,
        [(0, 'W'), (2, 'X'), (2, 'Y'), (4, 'Z')].into_iter(),
    );
    assert_eq!(String::from_iter(values), "WabXYcdZ");
}

#[test]
fn a_scaled_mfma_grows_into_the_room_around_it() {
    let (wave, _) = run(
        Generation::Gfx9,
        "v_mfma_scale_f32;v_mfma_scale_f32;s_endpgm",
        traced("aag"),
    );
    assert_eq!(
        (wave.instructions.cycle, wave.instructions.duration_cycles),
        (vec![0, 6, 20], vec![8, 12, 4])
    );
}

#[test]
fn a_wait_retires_all_but_the_newest() {
    let code = "global_load_dword;global_store_dword;s_waitcnt vmcnt(1);s_cbranch_scc1 \
                -4;s_waitcnt vmcnt(0);s_endpgm";
    assert_eq!(
        waits(Generation::Gfx9, code, "ffijffinig"),
        [(3, 1, 2), (3, 2, 1), (5, 2, 1)]
    );
}

#[test]
fn scalar_loads_are_known_done_only_at_zero() {
    let code = "ds_read_b32;s_load_dword;s_waitcnt lgkmcnt(1);s_waitcnt lgkmcnt(0);s_endpgm";
    assert_eq!(
        waits(Generation::Gfx9, code, "lmiig"),
        [(4, 1, 1), (4, 2, 1)]
    );
}

#[test]
fn a_flat_access_is_retired_once() {
    assert_eq!(
        waits(
            Generation::Gfx9,
            "flat_load_dword;s_waitcnt vmcnt(0) lgkmcnt(0);s_endpgm",
            "fig"
        ),
        [(2, 1, 1)]
    );
}

#[test]
fn rdna_counts_stores_and_returning_atomics_apart() {
    let code = "global_store_b32;global_atomic_add_u32 v0 glc;global_atomic_add_u32 v0;s_waitcnt \
                vmcnt(0);s_waitcnt_vscnt null, 0x0;s_endpgm";
    assert_eq!(
        waits(Generation::Gfx11, code, "vvviig"),
        [(4, 2, 1), (5, 1, 1), (5, 3, 1)]
    );
}

#[test]
fn gfx12_has_a_counter_for_each_kind() {
    let code = "s_load_b32;ds_load_b32;ds_load_b32;global_load_b32;image_sample;\
                s_wait_loadcnt_dscnt 0x1;s_wait_kmcnt 0x0;s_wait_idle;s_endpgm";
    assert_eq!(
        waits(Generation::Gfx12, code, "mllvviiig"),
        [(6, 2, 1), (6, 4, 1), (7, 1, 1), (8, 3, 1), (8, 5, 1)]
    );
}

const CHOICES: &[&str] = &[
    "v_add",
    "s_mov",
    "s_delay_alu",
    "s_barrier",
    "s_barrier_wait 0",
    "s_branch -1",
    "s_cbranch_scc1 -3",
    "s_cbranch_scc1 2",
    "s_call_b64 1",
    "s_setpc_b64",
    "flat_load_dword",
    "s_waitcnt vmcnt(0)",
    "v_mfma_scale_f32",
    "s_endpgm",
    ".long 0",
];

const GENERATIONS: &[Generation] = &[Generation::Gfx9, Generation::Gfx11, Generation::Gfx12];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: prop::test_runner::RngSeed::Fixed(3),
        ..Default::default()
    })]

    #[test]
    fn any_records_on_any_code_keep_their_rows(
        generation in prop::sample::select(GENERATIONS),
        code in prop::collection::vec(prop::sample::select(CHOICES), 1..12),
        letters in prop::collection::vec(prop::sample::select(&b"?sfaaiijncg"[..]), 0..16),
        jump in (1..18_usize, prop::option::of(0..14_u64)),
        lost_from in prop::option::of(0..18_usize),
    ) {
        let mut wave = TracedWave { lost_from, ..traced(std::str::from_utf8(&letters).unwrap()) };
        wave.anchors.push(Anchor { index: jump.0, pc: jump.1.map(at) });
        let (wave, stats) = run(generation, &code.join(";"), wave);
        let ids = &wave.instructions.code_id;
        let gained_barrier_waits = generation == Generation::Gfx12 && ids.len() > letters.len();
        prop_assert!(ids.len() == letters.len() || gained_barrier_waits);
        prop_assert_eq!(stats.placed, ids.iter().filter(|&&id| id != NO_CODE).count());
        prop_assert_eq!(wave.timeline.duration_cycles.iter().sum::<i64>(), wave.end_cycle);
    }
}
