use proptest::prelude::*;

use super::*;
use crate::isa::sums::LISTED_IDS;

/// Each instruction takes one cycle.
fn loops_of(waves: &[&[i32]], calls: &[i32], returns: &[i32]) -> Vec<LoopTotal> {
    let mut flow = Flow::default();
    for wave in waves {
        flow.add_wave(wave, &Vec::from_iter(0..wave.len() as i64));
    }
    let calls = calls.iter().map(|&id| (id, "s_swappc_b64"));
    let jumps = calls.chain(returns.iter().map(|&id| (id, "s_setpc_b64")));
    let mut code = Vec::from_iter(jumps.map(|(code_id, mnemonic)| Code {
        code_id,
        mnemonic: Some(mnemonic.into()),
        ..Code::default()
    }));
    code.sort_by_key(|row| row.code_id);
    flow.loops(&code).unwrap()
}

/// (head, tail, depth, iterations) of the loops of one wave.
fn found(path: &[i32], calls: &[i32], returns: &[i32]) -> Vec<(i32, i32, i64, i64)> {
    let loops = loops_of(&[path], calls, returns).into_iter();
    loops
        .map(|it| (it.head_code_id, it.tail_code_id, it.depth, it.iterations))
        .collect()
}

#[test]
fn an_instruction_that_follows_itself_is_a_loop() {
    assert_eq!(found(&[1, 5, 5, NO_CODE, 5, 9], &[], &[]), [(5, 5, 0, 3)]);
}

#[test]
fn a_jump_back_from_code_out_of_line_is_no_loop() {
    let path = [1, 2, 90, 3, 4, 1, 2, 90, 3, 4, 5];
    assert_eq!(found(&path, &[], &[]), [(1, 4, 0, 2)]);
}

#[test]
fn calls_and_returns_are_no_loops_wherever_the_function_lies() {
    assert_eq!(found(&[1, 90, 91, 2, 3, 90, 91, 4], &[1, 3], &[91]), []);
    let path = [10, 11, 1, 2, 12, 10, 11, 1, 2, 12, 13];
    assert_eq!(found(&path, &[11], &[2]), [(10, 12, 0, 2)]);
}

#[test]
fn a_wave_s_time_for_an_iteration_is_that_within_the_loop() {
    let after_a_call = [1, 90, 91, 2, 3, 2, 3, 4];
    let with_an_unknown = [2, NO_CODE, 3, 2, 3, 4];
    let expected = LoopTotal {
        head_code_id: 2,
        tail_code_id: 3,
        depth: 0,
        waves: 3,
        back_edges: 2,
        iterations: 5,
        loop_cycles: 10,
        self_cycles: 10,
        min_wave_cycles_per_iteration: Some(2.0),
        max_wave_cycles_per_iteration: Some(2.5),
        iteration_p50_cycles: Some(2),
        iteration_p90_cycles: Some(3),
        iteration_p99_cycles: Some(3),
        iteration_max_cycles: Some(3),
        ..LoopTotal::default()
    };
    let waves: [&[i32]; 4] = [&after_a_call, &with_an_unknown, &[2, 3], &[]];
    assert_eq!(loops_of(&waves, &[1], &[91]), [expected]);
}

proptest! {
    #[test]
    fn waves_in_pieces_have_the_loops_of_whole_ones(
        runs in prop::collection::vec(prop::collection::vec((NO_CODE..12, 1..9), 0..20), 1..4),
        piece_rows in 1..12_usize,
    ) {
        let (mut whole, mut in_pieces) = (Flow::default(), Flow::default());
        for wave in runs {
            let ids = Vec::from_iter(wave.iter().flat_map(|&(first, length)| first..first + length));
            let cycles = Vec::from_iter((0..ids.len() as i64).map(|index| index * index));
            whole.add_wave(&ids, &cycles);
            let last = ids.len() - ids.len() % piece_rows;
            for (ids, cycles) in ids[..last].chunks(piece_rows).zip(cycles.chunks(piece_rows)) {
                in_pieces.add_piece(ids, cycles);
            }
            in_pieces.add_wave(&ids[last..], &cycles[last..]);
        }
        prop_assert_eq!(in_pieces.loops(&[]), whole.loops(&[]));
    }

    /// Ids beyond the list are blocks of one instruction each.
    #[test]
    fn the_size_of_the_ids_changes_nothing(
        runs in prop::collection::vec(prop::collection::vec((0..30, 1..20), 0..12), 1..4),
        offset in prop::sample::select(vec![i32::MIN, LISTED_IDS - 20, i32::MAX - 47]),
    ) {
        let loops_at = |offset: i32| {
            let ids = |&(first, length): &(i32, i32)| (first..first + length).map(|id| id + offset);
            let waves = runs.iter().map(|wave| Vec::from_iter(wave.iter().flat_map(ids)));
            let waves = Vec::from_iter(waves);
            let waves = Vec::from_iter(waves.iter().map(Vec::as_slice));
            let mut loops = loops_of(&waves, &[offset + 7], &[offset + 25]);
            for found in &mut loops {
                found.head_code_id -= offset;
                found.tail_code_id -= offset;
            }
            loops
        };
        prop_assert_eq!(loops_at(0), loops_at(offset));
    }
}
