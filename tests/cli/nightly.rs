//! The nightly job: labels from paths and lists, unattended runs, and a folder of datasets.

use std::fs;

use serde_json::{Value, json};

use crate::batches::json_lines;
use crate::generator::trace::Gemm;
use crate::harness::{Run, Sandbox};

const PATTERN: &str = "{date}/gemm-{config}";

/// `nights/DATE/gemm-CONFIG/ui_output...`, for two dates and two configurations.
fn with_nights() -> Sandbox {
    let sandbox = Sandbox::new();
    let folders = ["9/gemm-fp16", "9/gemm-fp8", "10/gemm-fp16", "10/gemm-fp8"];
    for (folder, dispatch) in folders.into_iter().zip(1..) {
        let gemm = Gemm {
            waves: 2,
            iterations: 2,
            ..Gemm::default()
        };
        gemm.trace()
            .write_ui(&sandbox.path("nights").join(folder), dispatch);
    }
    sandbox
}

/// Runs a command whose arguments are separated by spaces.
fn run(sandbox: &Sandbox, command: &str) -> Run {
    sandbox.run(&Vec::from_iter(command.split(' ')))
}

#[track_caller]
fn ok(sandbox: &Sandbox, command: &str) -> Run {
    run(sandbox, command).exits(0)
}

/// Each capture's labels as `key=value key=value`, sorted.
fn labels(sandbox: &Sandbox, dataset: &str) -> Vec<String> {
    let rows = sandbox.rows(dataset, "labels");
    let text = |row: &Value| format!("{}={}", row["key"], row["value"]).replace('"', "");
    let captures = rows.chunk_by(|a, b| a["capture_id"] == b["capture_id"]);
    let mut all = Vec::from_iter(captures.map(|it| Vec::from_iter(it.iter().map(text)).join(" ")));
    all.sort();
    all
}

#[test]
fn labels_come_from_paths_and_survive_a_list() {
    let sandbox = with_nights();
    let expected = [
        "config=fp16 date=10",
        "config=fp16 date=9",
        "config=fp8 date=10",
        "config=fp8 date=9",
    ];
    let convert = format!("convert nights -o a --label-path {PATTERN}");
    ok(&sandbox, &convert);
    assert_eq!(labels(&sandbox, "a"), expected);
    ok(&sandbox, &convert).prints("4 already there");

    let list = ok(&sandbox, &format!("list nights --label-path {PATTERN}"));
    fs::write(sandbox.path("list"), list.stdout).unwrap();
    ok(&sandbox, "convert --inputs-from list -o b");
    assert_eq!(labels(&sandbox, "b"), expected);

    ok(&sandbox, "convert nights -o b --label-path */{config}")
        .says("replaced the old value `fp16` on 2 captures, `fp8` on 2 captures");
    run(&sandbox, "convert nights -o c --label-path {a").exits(2);
}

#[cfg(unix)]
#[test]
fn a_night_is_read_once_and_what_cannot_be_read_is_named() {
    let sandbox = with_nights();
    for (target, link) in [("10", "nights/latest"), ("unmounted", "nights/11")] {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    fs::write(sandbox.path("nights/12.tar.xz"), "").unwrap();
    ok(&sandbox, "convert nights -o lake --label-path {date}")
        .says("nights/11: left out, since this link cannot be followed")
        .says("12.tar.xz: this kind of archive is not opened");
    assert_eq!(
        labels(&sandbox, "lake"),
        ["date=10", "date=10", "date=9", "date=9"]
    );
    run(&sandbox, "list nights/12.tar.xz")
        .exits(1)
        .says("Unpack it");
}

#[cfg(unix)]
#[test]
fn a_trace_that_is_named_by_a_link_has_the_id_of_that_name() {
    let sandbox = with_nights();
    let trace = fs::read_dir(sandbox.path("nights/9/gemm-fp8"))
        .unwrap()
        .next();
    let trace = trace.unwrap().unwrap().path();
    ok(&sandbox, "convert nights -o before");
    fs::rename(&trace, sandbox.path("nights/store")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("nights/store"), trace).unwrap();
    ok(&sandbox, "convert nights -o after");
    let captures = |dataset| sandbox.select(dataset, "captures", "capture_id name");
    assert_eq!(captures("before"), captures("after"));
}

#[test]
fn a_misspelt_key_in_a_list_is_reported() {
    let sandbox = with_nights();
    let line = json!({"path": "nights/9", "input_bytes": 1, "label": {"commit": "4f2a"}});
    fs::write(sandbox.path("list"), line.to_string()).unwrap();
    ok(&sandbox, "list --inputs-from list").says("list: ignored `label`.");
}

#[test]
fn an_option_wins_over_a_line_and_a_line_over_a_path() {
    let sandbox = with_nights();
    let line = |labels| format!("{}\n", json!({"path": "nights/9", "labels": labels}));
    let lines = line(json!({"a": 1, "b": "line"})) + &line(json!({"a": 2}));
    fs::write(sandbox.path("list"), lines).unwrap();
    let convert = "convert --inputs-from list -o lake --label-path {a}-{c} --label b=option";
    ok(&sandbox, convert).says("two inputs give it different labels");
    let expected = ["a=1 b=option c=fp16", "a=1 b=option c=fp8"];
    assert_eq!(labels(&sandbox, "lake"), expected);

    fs::write(sandbox.path("list"), line(json!({"a": null}))).unwrap();
    run(&sandbox, convert).exits(1).says("the label `a`");
}

#[test]
fn like_warnings_make_one_line_and_json_keeps_each() {
    let sandbox = with_nights();
    let done = ok(&sandbox, "convert nights -o lake --label-path x{a} --json");
    let done = done.says("4 captures, such as").says("does not match");
    assert_eq!(done.stderr.lines().count(), 1);
    for line in json_lines(&done.stdout) {
        assert_eq!(line["warnings"].as_array().unwrap().len(), 1);
        assert!(
            line["duration_seconds"].as_f64().unwrap() >= line["read_seconds"].as_f64().unwrap()
        );
    }
}

#[test]
fn strict_fails_on_a_partial_capture_each_time() {
    let sandbox = with_nights();
    ok(&sandbox, "convert nights/10 -o lake --strict");
    let folder = sandbox.path("nights/9/gemm-fp16/ui_output_agent_4711_dispatch_1");
    fs::remove_file(folder.join("se0_sm0_sl0_wv0.json")).unwrap();
    for _ in 0..2 {
        let done = run(&sandbox, "convert nights -o lake --strict");
        done.exits(1).says("1 partial capture");
    }
    ok(&sandbox, "convert nights -o lake").prints("4 already there");
}

#[test]
fn compact_drops_the_captures_for_which_all_conditions_hold() {
    let sandbox = with_nights();
    ok(
        &sandbox,
        &format!("convert nights -o a --label-path {PATTERN}"),
    );
    ok(
        &sandbox,
        "compact a -o b --drop-where date<10 --drop-where config~8",
    )
    .prints("3 captures, 1 dropped");
    ok(
        &sandbox,
        "compact b -o c --drop-where status=complete --drop-where date=10",
    );
    assert_eq!(labels(&sandbox, "c"), ["config=fp16 date=9"]);
    ok(&sandbox, "compact b -o d --drop-where kernel~gemm").prints("3 dropped");

    let misspelt = run(&sandbox, "compact a -o e --drop-where dates!=10");
    misspelt.exits(1).says("Did you mean date");
    run(&sandbox, "compact a -o e --drop-where date").exits(2);
    let id = sandbox.rows("a", "labels")[0]["capture_id"].clone();
    fs::remove_file(sandbox.path(&format!("a/labels/{}.parquet", id.as_str().unwrap()))).unwrap();
    let unlabelled = run(&sandbox, "compact a -o e --drop-where date!=10");
    unlabelled.exits(1).says("has lost labels");
    assert!(!sandbox.path("e").exists());
}

/// `lake/date=9` has that night's captures, and `lake/date=10` those of both nights.
fn with_lake() -> Sandbox {
    let sandbox = with_nights();
    for date in [9, 10] {
        ok(&sandbox, &format!("convert nights/{date} -o incoming"));
        ok(&sandbox, &format!("compact incoming -o lake/date={date}"));
    }
    sandbox
}

#[test]
fn verify_checks_each_dataset_of_a_folder() {
    let sandbox = with_lake();
    ok(&sandbox, "verify lake")
        .prints("Checked 4 captures")
        .prints("of 2 datasets: 0 damaged")
        .says("counted once: 2 captures");
    fs::remove_dir_all(sandbox.path("lake/date=10/_wavelake")).unwrap();
    run(&sandbox, "verify lake")
        .exits(1)
        .prints("date=10 is only part of a dataset")
        .prints("Checked 2 captures");
}

#[cfg(feature = "query")]
#[test]
fn a_query_of_profiler_output_names_the_datasets_that_it_passes_over() {
    let sandbox = with_nights();
    ok(&sandbox, "convert nights/9 -o nights/kept");
    ok(&sandbox, "query nights").says("kept: this dataset is not read");
}

#[test]
fn no_dataset_is_written_where_it_would_hide_another_or_be_hidden() {
    let sandbox = with_lake();
    for command in [
        "convert nights -o lake",
        "compact incoming -o lake",
        "compact lake -o new",
    ] {
        run(&sandbox, command)
            .exits(1)
            .says("lake is a folder of datasets");
    }
    assert!(!sandbox.path("lake/_wavelake").exists());
    run(&sandbox, "compact incoming -o incoming/date=1/n=2")
        .exits(1)
        .says("incoming is a dataset, so");
}

#[test]
fn ddl_gives_a_folder_s_keys_columns_of_their_own() {
    let sandbox = with_lake();
    let ddl = |options| {
        run(
            &sandbox,
            &format!("schema --format ddl --dataset lake {options}"),
        )
    };
    ddl("waves").prints("/lake/**/waves/").prints("AS \"date\"");
    ddl("waves --dialect spark")
        .prints("/lake/date=*/waves'")
        .prints("basePath");
    ddl("--dialect trino").exits(1).says("cannot read");
    ok(&sandbox, "compact incoming -o lake/host=a");
    ddl("captures")
        .prints("AS \"label_host\"")
        .says("`label_host`");
}
