//! `compare --fail-above` judges the time that each kernel took for its work.

use serde_json::json;

use crate::generator::known;
use crate::generator::trace::{IMMED, JUMP, SALU, Trace, VALU, Wave};
use crate::summaries::Lake;

/// A wave with one matrix instruction in each iteration, and then an `epilogue` of some cycles.
pub fn looping(slot: i64, iterations: usize, cycles: i64, epilogue: i64) -> Wave {
    let iteration = [
        (1, VALU, 0, 4),
        (2, IMMED, cycles - 8, cycles - 8),
        (3, JUMP, 0, 4),
    ];
    known::wave(
        slot,
        &[iteration.repeat(iterations), vec![(4, SALU, 0, epilogue)]].concat(),
    )
}

pub fn kernel(name: &str, waves: Vec<Wave>) -> Trace {
    let texts = [known::MFMA, "s_barrier", "s_cbranch_scc1 65533", "s_endpgm"];
    Trace {
        kernel: name.into(),
        ..known::program(&texts, waves)
    }
}

/// Adds a capture of one wave for each kernel and cycles per iteration, with the label `commit`.
fn add_commit(lake: &Lake, commit: &str, captures: &[(&str, i64)]) {
    // Captures with the same content and dispatch number would be one.
    let first_dispatch = commit.bytes().map(u32::from).sum::<u32>() * 100;
    for (dispatch, &(name, cycles)) in (first_dispatch..).zip(captures) {
        let trace = kernel(name, vec![looping(0, 10, cycles, 8)]);
        trace.write_ui(&lake.0.path(commit), dispatch);
    }
    let label = format!("commit={commit}");
    lake.0
        .ok(&["convert", commit, "-o", "lake", "--label", &label]);
}

/// Some columns of the first row of each kernel.
pub fn verdicts(lake: &Lake, words: &str, columns: &str) -> serde_json::Value {
    let rows = lake.select(&format!("{words} --top 1"), &format!("level {columns}"));
    let of_kernels = rows
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row[0] == "kernel");
    of_kernels
        .map(|row| json!(row.as_array().unwrap()[1..]))
        .collect()
}

#[test]
fn smaller_tiles_in_a_longer_span_are_a_regression() {
    let large = kernel("gemm", vec![looping(0, 10, 1000, 8)]);
    let small = kernel("gemm", vec![looping(0, 18, 600, 8)]);
    let lake = Lake::of(&[("large", &large), ("small", &small)]);
    lake.query("compare large small --fail-above 2")
        .exits(1)
        .prints("B is slower")
        .prints("iterations of a wave (10 against 18)")
        .says("span_cycles changed by +7.99%");
    lake.query("compare small large --fail-above 2").exits(0);
    assert_eq!(
        verdicts(
            &lake,
            "compare small large",
            "kernel_name measure verdict judged_percent"
        ),
        json!([["gemm", "span_cycles", "faster", -7.4]])
    );
}

#[test]
fn an_unchanged_loop_does_not_hide_a_slower_epilogue() {
    let [short, long] = [8, 3000].map(|cycles| kernel("gemm", vec![looping(0, 10, 1000, cycles)]));
    let lake = Lake::of(&[("short", &short), ("long", &long)]);
    lake.query("compare short long --fail-above 2")
        .exits(1)
        .prints("outside the main loop");
}

#[test]
fn the_spread_of_the_waves_is_shown_beside_a_small_change() {
    let waves = |least| vec![looping(0, 10, least, 8), looping(1, 10, least + 150, 8)];
    let lake = Lake::of(&[
        ("a", &kernel("gemm", waves(1000))),
        ("b", &kernel("gemm", waves(990))),
    ]);
    assert_eq!(
        verdicts(
            &lake,
            "compare a b",
            "verdict a_min a_max b_min b_max low_percent"
        ),
        json!([["same", 1000.0, 1150.0, 990.0, 1140.0, null]])
    );
    lake.query("compare a b")
        .prints("1000 to 1150 (15%) in a")
        .says("may be noise");
}

#[test]
fn each_kernel_is_judged_by_itself_and_unmatched_ones_are_listed() {
    let lake = Lake::of(&[]);
    add_commit(
        &lake,
        "old",
        &[("large", 100_000), ("small", 100), ("dropped", 500)],
    );
    add_commit(
        &lake,
        "new",
        &[("large", 100_000), ("small", 115), ("added", 500)],
    );
    assert_eq!(
        verdicts(
            &lake,
            "compare old new --by commit",
            "kernel_name verdict a_captures b_captures"
        ),
        json!([
            ["small", "slower", 1, 1],
            ["large", "same", 1, 1],
            ["added", "unclear", 0, 1],
            ["dropped", "unclear", 1, 0]
        ])
    );
    lake.query("compare old new --by commit --fail-above 2")
        .exits(1)
        .says("1 of 2 kernels regressed; in small, cycles_per_iteration changed by +15.00%")
        .says("only B has them: added")
        .says("only A has them: dropped");
    lake.query("compare new old --by commit --fail-above 2")
        .exits(0);
}

#[test]
fn sides_without_a_kernel_in_common_do_not_pass() {
    let lake = Lake::of(&[]);
    add_commit(&lake, "old", &[("a", 100), ("b", 100)]);
    add_commit(&lake, "new", &[("c", 100), ("d", 100)]);
    lake.query("compare old new --by commit").exits(0);
    lake.query("compare old new --by commit --fail-above 2")
        .exits(1)
        .says("nothing to judge");
}

#[test]
fn with_five_captures_a_side_noise_does_not_fail_the_gate() {
    let lake = Lake::of(&[]);
    let runs = |cycles: [i64; 5]| cycles.map(|cycles| ("gemm", cycles));
    add_commit(&lake, "old", &runs([900, 950, 1000, 1050, 1100]));
    add_commit(&lake, "noise", &runs([910, 960, 1040, 1060, 1090]));
    add_commit(&lake, "slow", &runs([1300, 1350, 1400, 1450, 1500]));
    lake.query("compare old noise --by commit --fail-above 2")
        .exits(0)
        .prints("Unclear")
        .says("changed by +4.00% (95% interval -");
    lake.query("compare old slow --by commit --fail-above 2")
        .exits(1)
        .says("changed by +40.00% (95% interval +");
}
