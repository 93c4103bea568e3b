//! Seeded properties over busy, damaged and random streams.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn gpu() -> impl Strategy<Value = Gpu> {
    select(&Gpu::ALL[..])
}

fn timing() -> impl Strategy<Value = Timing> {
    select(&[Timing::V016, Timing::V017][..])
}

/// Instructions that have one record each in the 0.1.6 style, with its category.
const PLAIN: [(Op, C); 10] = [
    (Op::Smem, C::SMEM),
    (Op::Salu, C::SALU),
    (Op::Valu, C::VALU),
    (Op::Buffer, C::VMEM),
    (Op::Lds, C::LDS),
    (Op::Taken, C::JUMP),
    (Op::NotTaken, C::NEXT),
    (Op::JumpTo(ENTRY), C::SALU),
    (Op::Immediate, C::IMMED),
    (Op::Barrier, C::IMMED),
];

fn program() -> impl Strategy<Value = Vec<(Op, C)>> {
    prop::collection::vec(select(&PLAIN[..]), 1..40)
}

fn busy(gpu: Gpu, seed: u64, ops: &[Op], bytes: u64) -> (Vec<u8>, u64) {
    let mut trace = Vec::new();
    let waves = Workload { seed, ops, bytes }
        .write(launched(gpu), &mut trace)
        .unwrap();
    (trace, waves)
}

fn append(all: &mut DecodedRecords, more: DecodedRecords) {
    all.waves.extend(more.waves);
    all.wave_events.extend(more.wave_events);
    all.counters.extend(more.counters);
    all.clocks.extend(more.clocks);
    all.shader_data.extend(more.shader_data);
    all.other_simd.extend(more.other_simd);
    all.events.extend(more.events);
    all.user_data.extend(more.user_data);
    all.diagnostics.extend(more.diagnostics);
}

/// Well-formed tokens for a few slots, in an order that makes no sense.
fn senseless(gpu: Gpu, seed: u64, tokens: usize) -> Vec<u8> {
    let (mut stream, mut random) = (launched(gpu), fastrand::Rng::with_seed(seed));
    for _ in 0..tokens {
        let place = slot(random.u8(..2));
        stream.after(4 * [0, 0, 1, 1, 5, 2000][random.usize(..6)]);
        match random.u8(..24) {
            0 => stream.start(place),
            1 => stream.end(place),
            2 => stream.save(place),
            3 => stream.restore(place),
            4 => stream.lose_packets(),
            5 => stream.jump_target(place, ENTRY),
            6 => stream.run(place, Op::Trap),
            7 | 8 => stream.run(place, Op::ReturnTo(ENTRY)),
            9 => stream.run(place, Op::Jump),
            10 | 11 => stream.stall(place),
            12..=14 if gpu == Gpu::Gfx9 => stream.issue_only(place),
            15..=17 if gpu == Gpu::Gfx9 => stream.kind_only(place, random.u16(..32)),
            12 => stream.run(place, Op::Raw(79)),
            13 => stream.run(place, Op::Raw(random.u16(..128))),
            _ => stream.run(place, PLAIN[random.usize(..PLAIN.len())].0),
        };
    }
    stream.finish()
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn every_wave_of_a_busy_trace_comes_back(gpu in gpu(), seed: u64, program in program()) {
        let (ops, mut expected): (Vec<_>, Vec<_>) = program.into_iter().unzip();
        expected.push(C::MESSAGE);
        let (bytes, waves) = busy(gpu, seed, &ops, 2000);
        let output = decode_as(Timing::V016, &bytes);
        prop_assert_eq!(output.waves.len(), waves as usize);
        prop_assert_eq!(output.wave_events.len(), 4 * waves as usize);
        prop_assert_eq!(troubles(&output), []);
        for traced in &output.waves {
            let wave = &traced.wave;
            prop_assert_eq!(categories(traced), &expected[..]);
            let in_states: i64 = wave.timeline.duration_cycles.iter().sum();
            prop_assert_eq!(in_states, wave.end_cycle - wave.begin_cycle);
            prop_assert!(wave.instructions.cycle.is_sorted());
        }
    }

    #[test]
    fn senseless_tokens_give_sound_output(gpu in gpu(), timing in timing(), seed: u64) {
        invariants::check(&decode_as(timing, &senseless(gpu, seed, 1000)));
    }

    #[test]
    fn random_bytes_give_sound_output(
        gpu in gpu(), timing in timing(), seed: u64, length in 0..8000usize
    ) {
        let mut noise = vec![0; length];
        fastrand::Rng::with_seed(seed).fill(&mut noise);
        let bytes = [launched(gpu).start(slot(0)).finish(), noise].concat();
        invariants::check(&decode_as(timing, &bytes));
    }

    #[test]
    fn damage_spares_the_waves_that_ended_before_it(
        gpu in gpu(), seed: u64, place: Index, damage: [u8; 3]
    ) {
        let ops = PLAIN.map(|(op, _)| op);
        let (intact, waves) = busy(gpu, seed, &ops, 1);
        let (mut bytes, _) = busy(gpu, seed, &ops, 4000);
        let at = intact.len() + place.index(bytes.len() - intact.len() - damage.len());
        bytes[at..at + damage.len()].copy_from_slice(&damage);
        let output = decode_as(Timing::V016, &bytes);
        invariants::check(&output);
        let before = decode_as(Timing::V016, &intact).waves;
        let is_kept = |it: &&TracedWave| output.waves.iter().any(|other| other.wave == it.wave);
        let kept = before.iter().filter(is_kept);
        prop_assert_eq!(kept.count() as u64, waves);
    }
}

proptest! {
    #![proptest_config(config(20))]

    #[test]
    fn chunks_do_not_matter(gpu in gpu(), seed: u64, longest in select(&[3, 5000, 200_000][..])) {
        let bytes = senseless(gpu, seed, 20_000);
        let (mut decoder, mut all) = (decoder(&bytes, Timing::V016), DecodedRecords::default());
        let (mut rest, mut random) = (&bytes[..], fastrand::Rng::with_seed(seed));
        while !rest.is_empty() {
            decoder.feed(rest.split_off(..random.usize(..=longest).min(rest.len())).unwrap());
            append(&mut all, decoder.drain());
        }
        append(&mut all, decoder.finish());
        prop_assert!(all == decode_as(Timing::V016, &bytes));
    }

    #[test]
    fn block_boundaries_do_not_matter(gpu in gpu(), seed: u64) {
        let bytes = senseless(gpu, seed, 100);
        let expected = decode_as(Timing::V016, &bytes);
        let (header, tokens) = bytes.split_at(Header::BYTES);
        for boundary in (2..tokens.len()).step_by(46) {
            let padding = vec![0; BLOCK_BYTES - LOOK_AHEAD_BYTES - boundary];
            let padded = [header, &padding, tokens, &[0; LOOK_AHEAD_BYTES]];
            prop_assert_eq!(&decode_as(Timing::V016, &padded.concat()), &expected);
        }
    }
}
