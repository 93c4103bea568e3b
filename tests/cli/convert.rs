//! `convert` as a command: finding captures, identity, skipping, options and exit codes.

use std::fs;

use serde_json::json;

use crate::generator::trace::Gemm;
use crate::harness::{SAMPLE, Sandbox, files_under};

const FOLDER: &str = "in/ui_output_agent_4711_dispatch_1";

fn with_one_capture() -> Sandbox {
    let sandbox = Sandbox::new();
    Gemm {
        waves: 2,
        iterations: 2,
        ..Gemm::default()
    }
    .trace()
    .write_ui(&sandbox.path("in"), 1);
    sandbox
}

#[test]
fn a_second_run_a_moved_copy_and_one_of_its_files_add_nothing() {
    let sandbox = with_one_capture();
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .prints("Converted 1 capture");
    let before = files_under(&sandbox.path("lake"));
    sandbox
        .ok(&["convert", ".", "-o", "lake"])
        .prints("Converted 0 captures, 1 already there");
    sandbox
        .ok(&[
            "convert",
            &format!("{FOLDER}/code.json"),
            FOLDER,
            "-o",
            "lake",
        ])
        .prints(" 1 already there");
    fs::rename(sandbox.path("in"), sandbox.path("moved")).unwrap();
    assert_eq!(
        sandbox
            .ok(&["convert", "moved", "-o", "lake"])
            .prints("1 already there")
            .stderr,
        ""
    );
    assert!(before == files_under(&sandbox.path("lake")));
}

#[test]
fn of_two_copies_in_one_run_the_first_is_converted() {
    let sandbox = Sandbox::new();
    for parent in ["in/a", "in/b"] {
        Gemm::default().trace().write_ui(&sandbox.path(parent), 1);
    }
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .prints("Converted 1 capture, 1 already there");
    assert_eq!(
        sandbox.select("lake", "captures", "name"),
        json!([["in/a/ui_output_agent_4711_dispatch_1"]])
    );
}

#[test]
fn a_changed_capture_is_reported_and_replaced_with_force() {
    let sandbox = with_one_capture();
    sandbox.ok(&["convert", "in", "-o", "lake", "--label", "run=1"]);
    fs::remove_file(sandbox.path(FOLDER).join("realtime.json")).unwrap();
    sandbox.ok(&["convert", "in", "-o", "lake"]).says("--force");
    assert_eq!(sandbox.rows("lake", "clocks").len(), 4);
    sandbox
        .ok(&["convert", "in", "-o", "lake", "--force"])
        .prints("Converted 1 capture");
    assert_eq!(sandbox.rows("lake", "clocks").len(), 0);
    assert_eq!(
        sandbox.select("lake", "labels", "key value"),
        json!([["run", "1"]])
    );
}

#[test]
fn tables_and_labels_added_later_give_the_files_of_one_run() {
    let sandbox = with_one_capture();
    sandbox.ok(&[
        "convert",
        "in",
        "-o",
        "steps",
        "--tables",
        "waves,Code",
        "--label",
        "a=old",
    ]);
    assert_eq!(
        (
            sandbox.rows("steps", "instructions").len(),
            sandbox.rows("steps", "waves").len()
        ),
        (0, 4)
    );
    sandbox
        .ok(&["convert", "in", "-o", "steps", "--label", "b=x=y"])
        .prints("1 updated");
    sandbox
        .ok(&["convert", "in", "-o", "steps", "--label", "a=new"])
        .prints("1 updated");
    sandbox.ok(&[
        "convert", "in", "-o", "once", "--label", "b=x=y", "--label", "a=new",
    ]);
    assert!(files_under(&sandbox.path("steps")) == files_under(&sandbox.path("once")));
}

#[test]
fn output_does_not_depend_on_jobs() {
    let sandbox = Sandbox::new();
    let folder = Gemm {
        waves: 12,
        iterations: 420,
        ..Gemm::default()
    }
    .trace()
    .write_ui(&sandbox.path("in"), 1);
    fs::remove_file(folder.join("wstates2.json")).unwrap();
    sandbox
        .ok(&["convert", "in", "-o", "one", "--jobs", "1"])
        .prints("181,584 instructions");
    sandbox.ok(&["convert", "in", "-o", "five", "--jobs", "5"]);
    assert!(files_under(&sandbox.path("one")) == files_under(&sandbox.path("five")));
}

#[test]
fn a_bad_input_exits_1_and_the_rest_is_converted() {
    let sandbox = with_one_capture();
    fs::create_dir(sandbox.path("nothing")).unwrap();
    let run = sandbox.run(&["convert", "absent", "nothing", "in", "-o", "lake"]);
    run.exits(1)
        .says("cannot read absent")
        .says("nothing: no capture found")
        .prints("Converted 1 capture");
    sandbox
        .run(&["convert", "in", "-o", "lake", "--source", "raw"])
        .exits(1)
        .says("no .att files");
}

#[test]
fn wrong_usage_exits_2() {
    let sandbox = with_one_capture();
    sandbox
        .run(&["convert", "in", "-o", "lake", "--tables", "wave"])
        .exits(2)
        .says("Did you mean waves");
    sandbox
        .run(&["convert", "in", "-o", "lake", "--label", "novalue"])
        .exits(2)
        .says("KEY=VALUE");
    sandbox
        .run(&["schema", "instruction"])
        .exits(2)
        .says("Did you mean instructions");
    assert!(!sandbox.path("lake").exists());
}

#[test]
fn a_target_that_cannot_be_written_is_named() {
    let sandbox = with_one_capture();
    fs::write(sandbox.path("file"), "").unwrap();
    sandbox
        .run(&["convert", "in", "-o", "file"])
        .exits(1)
        .says("cannot create the folder file/");
    fs::create_dir_all(sandbox.path("project/code")).unwrap();
    fs::write(sandbox.path("project/code/main.c"), "").unwrap();
    sandbox
        .run(&["convert", "in", "-o", "project"])
        .exits(1)
        .says("main.c is in the way");
}

/// A limit on file size fails writes as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_what_was_committed_whole() {
    let sandbox = with_one_capture();
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let tables = || {
        let mut files = files_under(&sandbox.path("lake"));
        files.retain(|path, _| !path.starts_with("_wavelake/claims"));
        files
    };
    let before = tables();
    Gemm {
        iterations: 200,
        ..Gemm::default()
    }
    .trace()
    .write_ui(&sandbox.path("in"), 2);
    let script = r#"trap '' XFSZ; ulimit -f 8; exec "$0" convert in -o lake"#;
    let mut command = std::process::Command::new("sh");
    let output = command
        .args(["-c", script, env!("CARGO_BIN_EXE_wavelake")])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && stderr.contains("cannot write lake/"),
        "{stderr}"
    );
    assert!(before == tables());
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .prints("Converted 1 capture, 1 already there");
}

#[test]
fn the_library_streams_the_rows_that_the_command_writes() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["convert", SAMPLE, "-o", "lake"]);
    let mut counts = std::collections::BTreeMap::new();
    for capture in &wavelake::discover([SAMPLE]).captures {
        let count = |table, batch: arrow_array::RecordBatch| {
            assert_eq!(batch.schema(), wavelake::schema(table).unwrap());
            *counts.entry(table).or_insert(0) += batch.num_rows();
        };
        wavelake::Converter::new().read(capture, count).unwrap();
    }
    assert_eq!(counts["captures"], 2);
    for table in wavelake::table_names() {
        assert_eq!(
            counts.get(table).copied().unwrap_or(0),
            sandbox.rows("lake", table).len(),
            "{table}"
        );
    }
}

#[test]
fn schema_and_completions_print() {
    let sandbox = Sandbox::new();
    sandbox
        .ok(&["schema", "instructions"])
        .prints("code_id          int32?");
    let tables: serde_json::Value =
        serde_json::from_str(&sandbox.ok(&["schema", "--format", "json"]).stdout).unwrap();
    assert_eq!(
        tables.as_array().unwrap().len(),
        wavelake::table_names().count()
    );
    sandbox.ok(&["completions", "bash"]).prints("--force");
}
