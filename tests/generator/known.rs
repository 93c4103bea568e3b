//! Tiny traces whose summaries can be worked out on paper.

use super::trace::{
    EXEC, IMMED, JUMP, KERNEL_ADDRESS, LDS, Line, SALU, Trace, VALU, VMEM, WAIT, Wave,
};

pub const MFMA: &str = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";

/// Line number N is `texts[N - 1]`, 4 bytes after the one before.
pub fn program(texts: &[&str], waves: Vec<Wave>) -> Trace {
    let line = |(text, n): (&&str, i64)| Line {
        text: (*text).into(),
        address: KERNEL_ADDRESS + 4 * n,
        ..Line::default()
    };
    Trace {
        kernel: "known".into(),
        code: texts.iter().zip(0..).map(line).collect(),
        waves,
        ..Trace::default()
    }
}

/// A wave on SIMD 0 that starts at cycle 1000 and runs (line, category, stall, duration) without a
/// gap.
pub fn wave(slot: i64, steps: &[(i64, i64, i64, i64)]) -> Wave {
    let mut wave = Wave {
        cu: 1,
        slot,
        begin: 1000,
        end: 1000,
        ..Wave::default()
    };
    for &(line, category, stall, duration) in steps {
        wave.instructions
            .push([wave.end, category, stall, duration, line]);
        wave.timeline
            .push([if category == IMMED { WAIT } else { EXEC }, duration]);
        wave.end += duration;
    }
    wave
}

/// A persistent kernel: 2 tiles of 5 iterations. An iteration takes 64 cycles, and a tile 20 more.
pub fn nested_loops(matrix: &str) -> Trace {
    let inner = [(2, VALU, 56, 60), (3, JUMP, 0, 4)].repeat(5);
    let tile = [
        &[(1, SALU, 0, 4)],
        &inner[..],
        &[(4, VMEM, 8, 12), (5, JUMP, 0, 4)],
    ]
    .concat();
    let steps = [tile.repeat(2), vec![(6, SALU, 0, 8)]].concat();
    let texts = [
        "s_mov_b32 s0, 0",
        matrix,
        "s_cbranch_scc1 65534",
        "global_store_dword v0, v1",
        "s_cbranch_scc0 65531",
        "s_endpgm",
    ];
    program(&texts, vec![wave(0, &steps)])
}

/// Two waves on one SIMD, for 100 cycles. The VALU works in cycles 0 to 40, and LDS in 30 to 50.
pub fn hidden_wait() -> Trace {
    let texts = [
        "v_exp_f32 v0, v0",
        "s_waitcnt vmcnt(0)",
        "ds_read_b32 v0, v0",
        "s_waitcnt lgkmcnt(0)",
    ];
    let waves = [
        [(1, VALU, 0, 40), (2, IMMED, 60, 60)],
        [(3, LDS, 30, 50), (4, IMMED, 50, 50)],
    ];
    program(&texts, vec![wave(0, &waves[0]), wave(1, &waves[1])])
}

/// Two waves that take turns at the matrix unit, each for 32 cycles, and spend the rest at a
/// barrier.
pub fn ping_pong(barrier_cycles: i64) -> Trace {
    let steps = [
        (1, VALU, 0, 4),
        (2, IMMED, barrier_cycles, barrier_cycles),
        (3, JUMP, 0, 4),
    ]
    .repeat(10);
    program(
        &[MFMA, "s_barrier", "s_branch 65533"],
        vec![wave(0, &steps), wave(1, &steps)],
    )
}

/// One wave of 100 cycles, 70 of them in two instructions without an address.
pub fn unstitched() -> Trace {
    program(
        &["v_mov_b32 v0, 0"],
        vec![wave(
            0,
            &[(1, VALU, 0, 30), (0, VMEM, 46, 50), (0, SALU, 0, 20)],
        )],
    )
}
