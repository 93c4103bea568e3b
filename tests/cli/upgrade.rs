//! Converting again gives a run the tables that its first conversion left out.

use std::fs;

use serde_json::{Value, json};

use crate::generator::pytorch::TorchTrace;
use crate::harness::{Sandbox, files_under};
use crate::releases::first_release;

/// Of the frozen run that has a file of HIP calls, which the release did not read.
const CSV_RUN: &str = "11f6f6c1f8f78c3a";
const CSV_FOLDER: &str = "inputs/runs/csv/generated-host";

fn convert(sandbox: &Sandbox, dataset: &str) -> crate::harness::Run {
    sandbox.ok(&[
        "convert",
        "inputs",
        "-o",
        dataset,
        "--objdump",
        "./no-objdump",
    ])
}

/// The first release's inputs, with its dataset of them upgraded to `new`.
fn upgraded(dataset: &str) -> Sandbox {
    let sandbox = first_release();
    sandbox.ok(&["compact", dataset, "-o", "new"]);
    sandbox
}

#[track_caller]
fn assert_sound(sandbox: &Sandbox, dataset: &str) {
    assert_eq!(sandbox.ok(&["verify", dataset, "--json"]).stdout, "");
}

/// A table's rows of the captures that are runs.
fn rows_of_runs(sandbox: &Sandbox, dataset: &str, table: &str) -> Vec<Value> {
    let mut runs = sandbox.rows(dataset, "captures");
    runs.retain(|row| row["run_id"] == row["capture_id"]);
    let mut rows = sandbox.rows(dataset, table);
    rows.retain(|row| {
        runs.iter()
            .any(|run| run["capture_id"] == row["capture_id"])
    });
    rows.sort_by_key(|row| row["capture_id"].to_string());
    rows
}

#[test]
fn an_upgraded_dataset_gains_the_new_tables_of_its_runs_once() {
    for released in ["loose", "compacted"] {
        let sandbox = upgraded(released);
        let before = files_under(&sandbox.path("new"));
        assert_eq!(convert(&sandbox, "new").prints("6 updated").stderr, "");
        let after = files_under(&sandbox.path("new"));
        assert!(before.iter().all(|(path, content)| after[path] == *content));
        assert_eq!(
            sandbox.select("new", "api_calls", "capture_id name"),
            json!([[CSV_RUN, "hipLaunchKernel"]])
        );
        let ids = |dataset| sandbox.select(dataset, "captures", "capture_id");
        assert_eq!(ids("new"), ids(released));
        assert_sound(&sandbox, "new");

        assert_eq!(convert(&sandbox, "new").stderr, "");
        assert!(files_under(&sandbox.path("new")) == after);
    }
}

#[test]
fn compacted_again_the_runs_are_as_if_converted_today() {
    let sandbox = upgraded("loose");
    convert(&sandbox, "new");
    sandbox.ok(&["compact", "new", "-o", "newer"]);
    assert_sound(&sandbox, "newer");
    sandbox.ok(&["convert", "inputs/runs", "-o", "today"]);
    for table in wavelake::table_names() {
        let [mut newer, mut today] = ["newer", "today"].map(|it| rows_of_runs(&sandbox, it, table));
        if table == "captures" {
            // The release's inputs lay elsewhere.
            for row in newer.iter_mut().chain(&mut today) {
                (row["name"], row["path"]) = (json!(0), json!(0));
            }
        }
        assert_eq!(newer, today, "{table}");
    }
    let before = files_under(&sandbox.path("newer"));
    assert_eq!(convert(&sandbox, "newer").stderr, "");
    assert!(files_under(&sandbox.path("newer")) == before);
}

#[test]
fn a_version_1_dataset_says_once_what_it_leaves_out() {
    let sandbox = first_release();
    for dataset in ["loose", "compacted"] {
        let run = convert(&sandbox, dataset)
            .says("`api_calls`")
            .says("compact");
        assert_eq!(run.stderr.lines().count(), 1, "{run:#?}");
    }
}

#[test]
fn tables_can_be_added_a_few_at_a_time() {
    let sandbox = first_release();
    TorchTrace::of_steps(1).write(&sandbox.path("in/trace.json"));
    sandbox
        .ok(&["convert", "in", "-o", "loose"])
        .says("`ranges`");
    sandbox.ok(&["compact", "loose", "-o", "new"]);
    let counts = || ["api_calls", "ranges"].map(|table| sandbox.rows("new", table).len());
    sandbox.ok(&["convert", "in", "-o", "new", "--tables", "ranges"]);
    assert_eq!(counts(), [0, 6]);
    fs::rename(sandbox.path("in"), sandbox.path("moved")).unwrap();
    sandbox
        .ok(&["convert", "moved", "-o", "new"])
        .prints("1 updated");
    assert_eq!(counts(), [4, 6]);
    assert_sound(&sandbox, "new");
}

#[test]
fn counters_that_the_release_did_not_read_are_added_or_reported() {
    let sandbox = upgraded("loose");
    let streamed =
        "Dispatch_Id,Agent_Id,Counter_Name,Counter_Value,Timestamp\n1,Agent 1,SQ_CYCLES,5,100\n";
    let file = format!("{CSV_FOLDER}/4400_spm_counter_collection_trace.csv");
    fs::write(sandbox.path(&file), streamed).unwrap();
    convert(&sandbox, "new")
        .says("`device_counters` keeps the 6 compacted rows")
        .says(&format!("--drop {CSV_RUN}"));
    assert_eq!(sandbox.rows("new", "api_calls").len(), 1);
    assert_sound(&sandbox, "new");
    sandbox.ok(&["compact", "new", "-o", "newer"]);
    let statuses = sandbox.select("newer", "captures", "capture_id status");
    assert!(
        statuses
            .as_array()
            .unwrap()
            .contains(&json!([CSV_RUN, "partial"]))
    );
}

#[test]
fn a_run_whose_other_files_have_changed_gains_nothing() {
    let sandbox = upgraded("loose");
    fs::remove_file(sandbox.path(CSV_FOLDER).join("4400_agent_info.csv")).unwrap();
    convert(&sandbox, "new")
        .says("other names or sizes")
        .says("--drop");
    assert!(sandbox.rows("new", "api_calls").is_empty());
}

#[test]
fn a_file_of_calls_that_arrives_later_is_noticed() {
    let sandbox = first_release();
    let calls = sandbox.path(CSV_FOLDER).join("4400_hip_api_trace.csv");
    fs::rename(&calls, sandbox.path("aside")).unwrap();
    let convert = |dataset| sandbox.ok(&["convert", CSV_FOLDER, "-o", dataset]);
    convert("lake");
    sandbox.ok(&["compact", "lake", "-o", "packed"]);
    fs::rename(sandbox.path("aside"), &calls).unwrap();
    convert("lake").says("other files of calls").says("--force");
    convert("packed")
        .says("other files of calls")
        .says("--drop");
    sandbox.ok(&["convert", CSV_FOLDER, "-o", "lake", "--force"]);
    assert_eq!(
        sandbox.select("lake", "api_calls", "capture_id"),
        json!([[CSV_RUN]])
    );
}

#[test]
fn a_damaged_update_is_found_and_can_be_made_again() {
    let sandbox = upgraded("loose");
    convert(&sandbox, "new");
    fs::write(
        sandbox.path(&format!("new/api_calls/{CSV_RUN}.parquet")),
        "",
    )
    .unwrap();
    let row = format!("new/_wavelake/updated_captures/{CSV_RUN}.parquet");
    sandbox.run(&["verify", "new"]).exits(1).prints(&row);
    fs::remove_file(sandbox.path(&row)).unwrap();
    convert(&sandbox, "new").prints("1 updated");
    assert_sound(&sandbox, "new");
}

#[cfg(feature = "query")]
#[test]
fn queries_see_the_update_in_place_of_the_compacted_rows() {
    let sandbox = first_release();
    let mut trace = TorchTrace::of_steps(1);
    trace.events.push("{\"ph\": \"C\"}".to_owned());
    trace.write(&sandbox.path("inputs/trace.json"));
    convert(&sandbox, "loose");
    sandbox.ok(&["compact", "loose", "-o", "lake/new"]);
    let ask = |dataset, sql, selection: &[&str]| {
        let command = ["query", dataset, "--format", "csv", "--sql", sql];
        sandbox.ok(&[&command, selection].concat())
    };
    let calls = "SELECT count(*) AS n FROM api_calls";
    ask("lake", calls, &[]).says("was left out for 7 of");

    convert(&sandbox, "lake/new");
    let run = ask("lake", calls, &[]);
    assert_eq!((&*run.stdout, &*run.stderr), ("n\n5\n", ""));
    sandbox.ok(&["compact", "lake/new", "-o", "newer"]);
    for sql in [
        "FROM captures ORDER BY capture_id",
        "FROM diagnostics ORDER BY capture_id, kind, file, message",
        "SELECT capture_id, count(*) FROM dispatches GROUP BY 1 ORDER BY 1",
        calls,
    ] {
        for selection in [&[][..], &["--capture", CSV_RUN], &["--capture", ".json"]] {
            let [updated, folded] = ["lake", "newer"].map(|it| ask(it, sql, selection).stdout);
            assert_eq!(updated, folded, "{sql} {selection:?}");
        }
    }
}
