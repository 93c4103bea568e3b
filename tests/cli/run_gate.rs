//! `compare` and `regressions` on runs, where a kernel is judged by the time of its launches.

use serde_json::json;

use crate::gate::{kernel, looping, verdicts};
use crate::generator::run::Run;
use crate::generator::timeline::Timeline;
use crate::generator::trace::Trace;
use crate::generator::ui::AGENT_HANDLE;
use crate::summaries::Lake;

/// A kernel, its launches, and the workgroups and time of each.
type Launches<'a> = (&'a str, i64, i64, i64);

fn lake_of(runs: &[(&str, &[Launches])]) -> Lake {
    let lake = Lake::of(&[]);
    for (name, launches) in runs {
        lake.add_run(name, &Timeline::of_launches(launches), &[]);
    }
    lake
}

#[test]
fn a_small_kernel_fails_the_gate_beside_a_large_one_that_got_faster() {
    let lake = lake_of(&[
        (
            "old",
            &[
                ("large", 2, 8, 90_000),
                ("small", 4, 8, 100),
                ("gone", 1, 8, 50),
            ],
        ),
        ("new", &[("large", 2, 8, 45_000), ("small", 4, 8, 115)]),
    ]);
    assert_eq!(
        verdicts(&lake, "compare old new", "kernel_name measure verdict a b"),
        json!([
            ["small", "mean_ns", "slower", 100.0, 115.0],
            ["large", "mean_ns", "faster", 90_000.0, 45_000.0],
            ["gone", "mean_ns", "unclear", 50.0, null]
        ])
    );
    lake.query("compare old new --fail-above 5")
        .exits(1)
        .prints("1 slower, 1 faster, 1 only in a")
        .says("1 of 2 kernels regressed; in small, mean_ns changed by +15.00%")
        .says("only A has them: gone");
    lake.query("compare old new --fail-above 16").exits(0);
    lake.query("compare old old --fail-above 0").exits(0);
}

#[test]
fn more_launches_are_no_regression_unless_they_share_the_same_work() {
    let lake = lake_of(&[
        ("base", &[("gemm", 4, 64, 1000)]),
        ("longer", &[("gemm", 8, 64, 1000)]),
        ("split", &[("gemm", 8, 32, 600)]),
        ("smaller", &[("gemm", 4, 32, 600)]),
    ]);
    let verdict = |words| verdicts(&lake, words, "measure verdict judged_percent");
    assert_eq!(
        verdict("compare base longer"),
        json!([["mean_ns", "same", 0.0]])
    );
    lake.query("compare base longer --fail-above 5")
        .exits(0)
        .says("B launches them more often");
    assert_eq!(
        verdict("compare base split"),
        json!([["total_ns", "slower", 20.0]])
    );
    lake.query("compare base split --fail-above 5").exits(1);
    lake.query("compare base smaller")
        .prints("1 kernel faster")
        .says("may not do the same work: gemm");
}

#[test]
fn a_kernel_that_a_slower_one_replaced_shows_in_the_total() {
    lake_of(&[
        ("old", &[("copy", 1, 8, 100), ("gemm_a", 1, 8, 900)]),
        ("new", &[("copy", 1, 8, 100), ("gemm_b", 1, 8, 1400)]),
    ])
    .query("compare old new --fail-above 5")
    .exits(0)
    .says("the time of all kernels changed by +50.00%");
}

#[test]
fn a_run_is_one_sample_however_many_launches_it_has() {
    let lake = Lake::of(&[]);
    for (commit, times) in [
        ("old", [900, 950, 1000, 1050, 1100]),
        ("noise", [910, 960, 1040, 1060, 1090]),
        ("slow", [1300, 1350, 1400, 1450, 1500]),
    ] {
        for time in times {
            let file = lake.0.path(&format!("in/{commit}/{time}.json"));
            Timeline::of_launches(&[("gemm", 20, 8, time)]).write(&file);
        }
    }
    lake.0
        .ok(&["convert", "in", "-o", "lake", "--label-path", "{commit}"]);
    assert_eq!(
        verdicts(
            &lake,
            "compare old noise --by commit",
            "verdict a_captures a_min a_max"
        ),
        json!([["unclear", 5, 900.0, 1100.0]])
    );
    lake.query("compare old noise --by commit --fail-above 2")
        .exits(0);
    lake.query("compare old slow --by commit --fail-above 2")
        .exits(1)
        .says("changed by +40.00% (95% interval +");
}

#[test]
fn counters_on_one_side_are_a_reason_for_doubt() {
    let (lake, mut run) = (Lake::of(&[]), Run::example());
    run.write_csv(&lake.0.path("in/counted"));
    run.launches.iter_mut().for_each(|one| one.counters.clear());
    run.write_csv(&lake.0.path("in/plain"));
    lake.0.ok(&["convert", "in", "-o", "lake"]);
    lake.query("compare plain counted")
        .says("only one side collected counters");
    lake.query("timeline --capture counted")
        .says("one at a time");
    let plain = lake.query("timeline --capture plain").exits(0);
    assert!(!plain.stderr.contains("one at a time"), "{plain:?}");
}

#[test]
fn launches_without_times_are_not_judged_as_fast() {
    let lake = lake_of(&[("old", &[("gemm", 1, 8, 1000)])]);
    let mut broken = Timeline::default();
    broken.kernel("gemm", 1, 0..500);
    lake.add_run("new", &broken, &[]);
    lake.query("compare old new --fail-above 5")
        .exits(1)
        .says("a side has no time for them: gemm")
        .says("nothing to judge");
}

#[test]
fn a_whole_name_never_stands_for_a_longer_one() {
    let gemm = kernel("gemm", vec![looping(0, 10, 1000, 8)]);
    let lake = Lake::of(&[("v1", &Trace::default()), ("v10", &gemm), ("v20", &gemm)]);
    lake.query("compare v1 v20")
        .exits(1)
        .says("`v1` has no traced waves");
    lake.query("compare v1 v20 --capture v10 --capture v20")
        .exits(1)
        .says("--capture or --where leaves out");

    let run = |time| Timeline::of_launches(&[("gemm", 1, 8, time)]);
    lake.add_run("v2", &run(100), &[]);
    lake.query("compare v2 v10")
        .exits(1)
        .says("`v10` is a thread trace and `v2` a run");
    for (name, time) in [("r1", 200), ("r10", 300), ("r1.5", 400)] {
        run(time).write(&lake.0.path(&format!("runs/{name}.json")));
    }
    lake.0.ok(&["convert", "runs", "-o", "lake"]);
    assert_eq!(
        verdicts(&lake, "compare v2 r1", "a b"),
        json!([[100.0, 200.0]])
    );
}

#[test]
fn the_run_of_a_thread_trace_is_not_judged_beside_it() {
    let lake = Lake::of(&[]);
    for (date, time) in [(1, 1000), (2, 9000)] {
        let folder = lake.0.path(&format!("in/night{date}"));
        let mut run = Run::example();
        run.handle = AGENT_HANDLE.into();
        run.launches.truncate(1);
        run.launches[0].kernel = "gemm";
        run.launches[0].end_ns = run.launches[0].begin_ns + time;
        kernel("gemm", vec![looping(0, 10, 1000 + date, 8)]).write_ui(&folder, 1);
        run.write_json(&folder);
    }
    lake.0
        .ok(&["convert", "in", "-o", "lake", "--label-path", "night{date}"]);
    for words in [
        "compare night1 night2",
        "compare 1 2 --by date",
        "regressions",
    ] {
        lake.query(&format!("{words} --fail-above 5")).exits(0);
    }
    lake.query("regressions")
        .says("slows their kernels: 2 runs");
}

#[test]
fn regressions_follows_each_kernel_of_nightly_runs() {
    let lake = Lake::of(&[]);
    for night in 1..=8 {
        let gemm = if night >= 5 { 1150 } else { 1000 } + night % 3;
        let copy = if night == 3 { 1250 } else { 1000 } + night % 2;
        let split = if night >= 7 {
            (4, 8, 600)
        } else {
            (2, 16, 1000)
        };
        let run = Timeline::of_launches(&[
            ("gemm", 3, 8, gemm),
            ("copy", 2, 8, copy),
            ("steady", night, 8, 500),
            ("scan", split.0, split.1, split.2),
        ]);
        run.write(&lake.0.path(&format!("in/{night}/trace.json")));
    }
    lake.0
        .ok(&["convert", "in", "-o", "lake", "--label-path", "{date}"]);
    assert_eq!(
        lake.select(
            "regressions",
            "kernel_name last_good first_bad recovered measure"
        ),
        json!([
            ["scan", "6", "7", null, "total_ns"],
            ["gemm", "4", "5", null, "mean_ns"],
            ["copy", "2", "3", "4", "mean_ns"]
        ])
    );
    assert_eq!(
        lake.select("regressions --top 1", "good_level bad_level"),
        json!([[2000.0, 2400.0]])
    );
    lake.query("regressions --fail-above 5")
        .exits(1)
        .says("2 regressions above the limit");
    lake.query("regressions --fail-above 21").exits(0);
}
