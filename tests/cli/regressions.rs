//! A folder of datasets, one for each night: selection, groups, order and `regressions`.

use std::fs;

use serde_json::json;

use crate::gate::{kernel, looping};
use crate::generator::known;
use crate::generator::trace::Gemm;
use crate::harness::{Sandbox, files_under};
use crate::summaries::Lake;

const NIGHTS: u32 = 8;

/// `gemm` is 15% slower from the fifth night on. `copy` is 25% slower in the third, in fp16 only.
/// Odd nights are compacted, and even ones loose.
pub fn nights() -> Lake {
    let lake = Lake(Sandbox::new());
    for night in 1..=NIGHTS {
        let cases = [
            ("fp16", "gemm"),
            ("fp16", "copy"),
            ("bf16", "gemm"),
            ("bf16", "copy"),
        ];
        for (case, (config, name)) in (0..).zip(cases) {
            let cycles = match (name, night, config) {
                ("gemm", 5.., _) => 1150,
                ("copy", 3, "fp16") => 1250,
                _ => 1000,
            };
            let noise = i64::from((night * 7 + case * 3) % 5);
            let trace = kernel(name, vec![looping(0, 10, cycles + noise, 8)]);
            trace.write_ui(
                &lake.0.path(&format!("in/{night}/{config}")),
                10 * night + case,
            );
        }
        let (input, dataset) = (format!("in/{night}"), format!("lake/date=2026-12-0{night}"));
        let output = if night % 2 == 0 {
            dataset.clone()
        } else {
            format!("incoming-{night}")
        };
        lake.0
            .ok(&["convert", &input, "-o", &output, "--label-path", "{config}"]);
        if output != dataset {
            lake.0.ok(&["compact", &output, "-o", &dataset]);
        }
    }
    lake
}

fn sql(lake: &Lake, statement: &str) -> String {
    lake.0
        .ok(&["query", "lake", "--format", "csv", "--sql", statement])
        .stdout
}

#[test]
fn regressions_lists_what_was_planted_and_fails_on_what_has_not_recovered() {
    let lake = nights();
    let columns = "kernel_name config last_good first_bad recovered measure";
    let mut found = lake.select("regressions --order-by date --by config", columns);
    found.as_array_mut().unwrap()[..2].sort_by_key(ToString::to_string);
    let measure = "cycles_per_iteration";
    assert_eq!(
        found,
        json!([
            ["gemm", "bf16", "2026-12-04", "2026-12-05", null, measure],
            ["gemm", "fp16", "2026-12-04", "2026-12-05", null, measure],
            [
                "copy",
                "fp16",
                "2026-12-02",
                "2026-12-03",
                "2026-12-04",
                measure
            ],
        ])
    );
    lake.query("regressions --by config --fail-above 5")
        .exits(1)
        .prints("bf16")
        .says("2 regressions above the limit of 5%");
    lake.query("regressions --by config --fail-above 20")
        .exits(0);
    lake.query("regressions --by config --fail-above 5 --where kernel=copy")
        .exits(0);
    lake.query("regressions --where date>=2026-12-05")
        .exits(0)
        .says("no change for the worse");
    lake.query("regressions --where date=2026-12-05 --fail-above 5")
        .exits(1)
        .says("nothing to judge");
}

#[test]
fn conditions_groups_and_orders_work_across_the_datasets() {
    let lake = nights();
    assert_eq!(
        lake.select(
            "overview --where date>=2026-12-07 --where config=fp16 --by kernel --by date",
            "kernel date captures"
        ),
        json!([
            ["copy", "2026-12-07", 1],
            ["copy", "2026-12-08", 1],
            ["gemm", "2026-12-07", 1],
            ["gemm", "2026-12-08", 1]
        ])
    );
    lake.query("states --where confg=fp16")
        .exits(1)
        .says("Did you mean config?");
    lake.query("states --where date>2027")
        .exits(1)
        .says("no capture has `date>2027`");
    lake.query("states --where date").exits(2);

    let slowest = lake.select("hotspots --order-by stall_cycles --top 1", "name");
    assert_eq!(
        slowest,
        json!([["3/fp16/ui_output_agent_4711_dispatch_31"]])
    );
    let screen = lake
        .query("hotspots --order-by stall_cycles --top 3")
        .stdout;
    let (table, _) = screen.split_once("\n\nNext: ").unwrap();
    assert_eq!(table.lines().count(), 2 + 3);
    let fastest = lake.select("overview --order-by span_cycles:asc --top 1", "span_cycles");
    assert_eq!(fastest, json!([[10_008]]));
    lake.query("overview --order-by span")
        .exits(2)
        .says("no column `span`");

    let by_config = "compare 2026-12-02 2026-12-03 --by date --by config --fail-above 5";
    lake.query(by_config)
        .exits(1)
        .says("1 of 4 kernels regressed; in copy with config=fp16");
    let statement =
        "SELECT kernel_name, count(*) AS n FROM summary.overview GROUP BY ALL ORDER BY 1";
    assert_eq!(sql(&lake, statement), "kernel_name,n\ncopy,16\ngemm,16\n");
}

#[test]
fn a_copy_counts_once_and_a_broken_night_fails_only_the_questions_that_need_it() {
    let lake = nights();
    lake.0.ok(&[
        "compact",
        "lake/date=2026-12-01",
        "-o",
        "lake/date=2026-12-09",
    ]);
    let count = "SELECT count(*) AS n FROM waves";
    assert_eq!(sql(&lake, count), "n\n32\n");
    lake.query("states").says("copies left out: 4");

    lake.0.ok(&[
        "convert",
        "in/2",
        "-o",
        "lake/date=2026-12-02",
        "--label",
        "date=other",
    ]);
    lake.query("states --where date=2026-12-02")
        .exits(0)
        .says("labels that disagree: 4");

    fs::remove_dir_all(lake.0.path("lake/date=2026-12-02/_wavelake")).unwrap();
    lake.query("states").exits(1).says("date=2026-12-02");
    lake.query("states --where date!=2026-12-02").exits(0);
}

#[test]
fn stored_totals_answer_without_instructions_as_the_instructions_would() {
    let gemm = Gemm::default().trace();
    let nested = known::nested_loops(known::MFMA);
    let unstitched = known::unstitched();
    let traces = [("a", &gemm), ("b", &nested), ("c", &unstitched)];
    let (stored, replayed) = (Lake::of(&traces), Lake::of(&[]));
    for file in files_under(&stored.0.path("lake/instructions"))
        .keys()
        .skip(1)
    {
        fs::remove_file(stored.0.path("lake/instructions").join(file)).unwrap();
    }
    // A dataset of the first release makes `convert` write its version.
    crate::releases::unpack_dataset("labelled", &replayed.0.path("old"));
    let only_new = ["--capture", "a/", "--capture", "b/", "--capture", "c/"];
    for (dispatch, (name, trace)) in (1..).zip(traces) {
        trace.write_ui(&replayed.0.path(name), dispatch);
        replayed.0.ok(&["convert", name, "-o", "old"]);
    }
    for question in [
        &["overview"][..],
        &["loops"],
        &["classes"],
        &["compare", "a/", "b/"],
    ] {
        let answer = |lake: &Lake, dataset| {
            let words = [
                &["query", dataset, "--format", "csv"],
                &only_new[..],
                question,
            ]
            .concat();
            lake.0.ok(&words).stdout
        };
        assert_eq!(
            answer(&stored, "lake"),
            answer(&replayed, "old"),
            "{question:?}"
        );
    }
}

#[test]
fn builds_are_ordered_by_the_numbers_in_their_names_and_hashes_get_a_warning() {
    let lake = Lake(Sandbox::new());
    for (build, cycles) in [(9, 1000), (10, 1300)] {
        let trace = kernel("gemm", vec![looping(0, 10, cycles, 8)]);
        trace.write_ui(&lake.0.path(&format!("in/b{build}")), build);
    }
    lake.0
        .ok(&["convert", "in", "-o", "lake", "--label-path", "{build}"]);
    assert_eq!(
        lake.select("regressions --order-by build", "last_good first_bad"),
        json!([["b9", "b10"]])
    );
    lake.query("regressions --order-by build --by kernel")
        .prints("last_good")
        .prints("Next: wavelake query lake compare b9 b10 --by build --by kernel\n");
    lake.query("compare b9 b10 --by build --by kernel")
        .exits(0)
        .prints("slower");
    lake.0.ok(&[
        "convert",
        "in",
        "-o",
        "lake",
        "--label",
        "commit=4f2a91c",
        "--label",
        "day=20261218",
    ]);
    lake.query("regressions --order-by commit")
        .says("look like commit hashes");
    assert!(
        !lake
            .query("regressions --order-by day")
            .exits(0)
            .stderr
            .contains("hashes")
    );
}
