//! Waves whose older rows are spilled, against the same waves in memory.

use super::*;

/// Two waves that run all kinds of instructions in a seeded order. The second has no end.
fn long_waves(gpu: Gpu) -> Vec<u8> {
    const OPS: [Op; 9] = [
        Op::Salu,
        Op::Valu,
        Op::Buffer,
        Op::Lds,
        Op::Taken,
        Op::JumpTo(ENTRY),
        Op::Immediate,
        Op::Barrier,
        Op::Message,
    ];
    let (mut stream, mut random) = (launched(gpu), fastrand::Rng::with_seed(4));
    stream.start(slot(0)).start(slot(1));
    for step in 0..40_000 {
        let place = slot(random.u8(..2));
        stream.after(4 * random.u64(1..4));
        match random.u16(..200) {
            _ if step == 30_000 => stream.lose_packets(),
            0 => stream
                .run(place, Op::Trap)
                .after(40)
                .run(place, Op::ReturnTo(ENTRY)),
            1..40 => stream.stall(place),
            _ => stream.run(place, OPS[random.usize(..OPS.len())]),
        };
    }
    stream
        .after(8)
        .run(slot(0), Op::EndProgram)
        .after(8)
        .end(slot(0))
        .finish()
}

#[test]
fn spilling_changes_no_row() {
    for (gpu, timing) in Gpu::ALL
        .into_iter()
        .zip([Timing::V016, Timing::V017].repeat(3))
    {
        let bytes = long_waves(gpu);
        let mut spilled = run(decoder(&bytes, timing).with_max_held_rows(0), &bytes);
        invariants::check(&spilled);
        for traced in &mut spilled.waves {
            assert!(traced.wave.spilled.is_some() && traced.anchors.as_slice().is_none());
            let mut pieces = std::mem::take(&mut traced.wave).into_pieces();
            traced.wave = pieces.next().unwrap().unwrap();
            traced.wave.instructions.code_id.clear();
        }
        assert!(spilled == decode_as(timing, &bytes), "{gpu:?}");
    }
}
