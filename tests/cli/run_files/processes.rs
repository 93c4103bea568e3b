//! Which files make one capture, and which make none.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{LAUNCH, assert_whole, converted, launches};
use crate::generator::run::{Run, Schema, Writer};
use crate::harness::{Sandbox, files_under};

fn gzip(path: &Path) {
    let packed = crate::raw::gzip(&fs::read(path).unwrap());
    fs::write(path.with_added_extension("gz"), packed).unwrap();
    fs::remove_file(path).unwrap();
}

#[test]
fn a_process_counts_once_and_any_of_its_files_names_it() {
    let sandbox = converted(|run, folder| {
        run.write_csv(folder);
        run.write_json(folder);
        run.write_rocpd(folder, Schema::V3);
        run.write_perfetto(folder, Writer::Direct);
        fs::write(folder.join("4100_kernel_stats.csv"), "Name,Calls\n").unwrap();
    });
    let inputs = files_under(&sandbox.path("in"));
    for name in inputs.keys() {
        sandbox.ok(&["convert", &format!("in/{}", name.display()), "-o", "lake"]);
    }
    assert_whole(&sandbox, "rocpd");
    assert_eq!(sandbox.rows("lake", "stack_samples").len(), 5);
    assert_eq!(
        files_under(&sandbox.path("in")),
        inputs,
        "the inputs are only read"
    );
}

#[test]
fn gzipped_and_renamed_files_are_the_same_capture() {
    for (name, write) in [
        ("4100_results.json", Run::write_json as fn(&Run, &Path)),
        ("4100_results.db", |run, folder| {
            run.write_rocpd(folder, Schema::V3)
        }),
    ] {
        let sandbox = converted(write);
        fs::copy(
            sandbox.path("in/node7").join(name),
            sandbox.path("odd ?#%name"),
        )
        .unwrap();
        gzip(&sandbox.path("in/node7").join(name));
        sandbox.ok(&["convert", "in", "odd ?#%name", "-o", "lake"]);
        sandbox.ok(&["convert", "in", "-o", "lake", "--force"]);
        assert_eq!(sandbox.select("lake", "dispatches", LAUNCH), launches());
    }
}

#[test]
fn each_pass_is_a_run_of_its_own() {
    let sandbox = Sandbox::new();
    for (pass, pid) in [(1, 500), (2, 600)] {
        Run {
            pid,
            ..Run::example()
        }
        .write_csv(&sandbox.path(&format!("in/pmc_{pass}/node7")));
    }
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let mut rows = sandbox.rows("lake", "captures");
    rows.sort_by_key(|row| row["pid"].as_i64());
    assert!(
        rows.iter()
            .all(|row| row["run_id"] == row["capture_id"] && row["host"] == "node7")
    );
    assert_eq!([&rows[0]["pid"], &rows[1]["pid"]], [500, 600]);
}

#[test]
fn a_merged_file_gives_a_capture_for_each_process() {
    let sandbox = Sandbox::new();
    let runs = [500, 600].map(|pid| Run {
        pid,
        ..Run::example()
    });
    runs.iter()
        .for_each(|run| run.append_to_rocpd(&sandbox.path("merged.db"), Schema::V3));
    let both = format!(
        "{{\"rocprofiler-sdk-tool\":[{},{}]}}",
        runs[0].json(),
        runs[1].json()
    );
    fs::write(sandbox.path("all_results.json"), both).unwrap();
    for (input, lake) in [("merged.db", "a"), ("all_results.json", "b")] {
        sandbox.ok(&["convert", input, "-o", lake]);
        for capture in sandbox.rows(lake, "captures") {
            let own = |table| {
                sandbox
                    .rows(lake, table)
                    .into_iter()
                    .filter(|row| row["capture_id"] == capture["capture_id"])
            };
            assert_eq!(
                own("dispatches")
                    .map(|row| row["tid"].clone())
                    .collect::<Vec<_>>(),
                [&capture["pid"]; 3].map(Value::clone)
            );
            assert_eq!(
                own("device_counters")
                    .filter(|row| row["block"] == "SQ")
                    .count(),
                3
            );
        }
        assert_eq!(sandbox.rows(lake, "captures").len(), 2);
    }
}

#[test]
fn a_trace_named_after_a_rank_belongs_to_the_database_named_after_the_pid() {
    let sandbox = converted(|run, folder| {
        run.write_perfetto(folder, Writer::Direct);
        fs::rename(
            folder.join("perfetto-trace-4100.proto"),
            folder.join("perfetto-trace-0.proto"),
        )
        .unwrap();
        run.append_to_rocpd(&folder.join("rocpd-4100.db"), Schema::V3);
    });
    assert_whole(&sandbox, "rocpd");
}

#[test]
fn other_files_are_passed_over_in_a_walk_and_explained_when_named() {
    let sandbox = Sandbox::new();
    Run::example().write_csv(&sandbox.path("in"));
    let database = |name, table| {
        let db = rusqlite::Connection::open(sandbox.path(name)).unwrap();
        db.execute_batch(&format!("CREATE TABLE {table} (x)"))
            .unwrap();
    };
    database("in/notes.db", "notes");
    fs::write(sandbox.path("in/Thumbs.db"), [7; 600]).unwrap();
    fs::write(sandbox.path("in/test_results.json"), r#"{"passed": 3}"#).unwrap();
    fs::write(sandbox.path("in/api.proto"), "\nsyntax = \"proto3\";").unwrap();
    assert_eq!(sandbox.ok(&["convert", "in", "-o", "lake"]).stderr, "");
    assert_whole(&sandbox, "csv");

    fs::create_dir(sandbox.path("v1")).unwrap();
    database("v1/result.db", "KERN");
    fs::write(
        sandbox.path("x_kernel_trace.csv"),
        "Agent_Id,Kernel_Name,Start_Timestamp\n",
    )
    .unwrap();
    for (input, explanation) in [
        ("v1", "a rocprof v1 database"),
        ("v1/result.db", "a rocprof v1 database"),
        ("in/notes.db", "some other SQLite database"),
        ("in/test_results.json", "not rocprofv3's results JSON"),
        (
            "x_kernel_trace.csv",
            "no header names the column End_Timestamp",
        ),
        ("in/api.proto", "no capture found"),
    ] {
        sandbox
            .run(&["convert", input, "-o", "lake"])
            .exits(1)
            .says(explanation);
    }
}
