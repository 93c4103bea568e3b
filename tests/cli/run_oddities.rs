//! Run files that are easy to read wrongly: other tools' variants, replays, streamed counters, cut
//! files and doubtful numbers. What is not read must be named.

use std::fs;

use serde_json::{Value, json};

use crate::generator::run::{GPU, Run, Schema, Writer};
use crate::harness::Sandbox;

const TRACE_HEADER: &str = "Agent_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n";
const COUNTER_HEADER: &str = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n";

/// A sandbox with these files in the folder `in`.
fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|file| add_file(&sandbox, *file));
    sandbox
}

fn add_file(sandbox: &Sandbox, (name, content): (&str, &str)) {
    fs::create_dir_all(sandbox.path("in")).unwrap();
    fs::write(sandbox.path("in").join(name), content).unwrap();
}

#[track_caller]
fn convert(sandbox: &Sandbox) -> crate::harness::Run {
    sandbox.ok(&["convert", "in", "-o", "lake"])
}

#[track_caller]
fn assert_rows(sandbox: &Sandbox, table: &str, columns: &str, expected: Value) {
    assert_eq!(sandbox.select("lake", table, columns), expected);
}

/// The counts of the diagnostics of one kind.
fn counts_of(sandbox: &Sandbox, kind: &str) -> Vec<i64> {
    let rows = sandbox.rows("lake", "diagnostics");
    let of_kind = rows.iter().filter(|row| row["kind"] == kind);
    of_kind.map(|row| row["count"].as_i64().unwrap()).collect()
}

fn agent_file(gpu: &str) -> String {
    format!("Node_Id,Logical_Node_Id,Agent_Type,Name\n1,1,GPU,{gpu}\n")
}

/// Writes the example's results JSON, after a change to its process.
fn write_changed_json(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) {
    let mut process: Value = serde_json::from_str(&Run::example().json()).unwrap();
    change(&mut process);
    let content = json!({"rocprofiler-sdk-tool": [process]}).to_string();
    add_file(sandbox, ("4100_results.json", &content));
}

/// Leaves only the first launch's counters, collected in three passes.
fn replay(process: &mut Value) {
    let collections = &mut process["callback_records"]["counter_collection"];
    let pass = |number: i32| {
        let mut collection = collections[0].clone();
        collection["replay_pass"] = number.into();
        collection
    };
    *collections = (0..3).map(pass).collect();
}

/// Writes the example's database, and runs `sql` on it. `@` stands for the tables' suffix.
fn write_changed_rocpd(sandbox: &Sandbox, schema: Schema, sql: &str) {
    Run::example().write_rocpd(&sandbox.path("in"), schema);
    let database = rusqlite::Connection::open(sandbox.path("in/4100_results.db")).unwrap();
    database
        .execute_batch(&sql.replace('@', "_process4100"))
        .unwrap();
}

fn values_of(sandbox: &Sandbox, counter: &str, dispatch_id: i64) -> Vec<f64> {
    let rows = sandbox.rows("lake", "device_counters");
    let own = rows.iter().filter(|row| row["counter"] == counter);
    let own = own.filter(|row| row["dispatch_id"] == dispatch_id);
    own.map(|row| row["value"].as_f64().unwrap()).collect()
}

#[test]
fn the_counter_files_of_rocpd_convert_are_read_and_keep_the_capture_id() {
    let trace = format!("{TRACE_HEADER}1,1,k,10,20\n");
    let sandbox = with_files(&[("out_kernel_trace.csv", &trace)]);
    convert(&sandbox);
    let id = sandbox.select("lake", "captures", "capture_id");

    let totals = format!("{COUNTER_HEADER}1,Agent 1,k,SQ_WAVES,512.0\n");
    let streamed = format!("Timestamp,{COUNTER_HEADER}700,1,Agent 1,k,SQ_WAVES,9.0\n");
    add_file(&sandbox, ("out_counter_collection_trace.csv", &totals));
    add_file(
        &sandbox,
        ("out_spm_counter_collection_trace.csv", &streamed),
    );
    convert(&sandbox).says("--force");
    sandbox.ok(&["convert", "in", "-o", "lake", "--force"]);
    assert_rows(&sandbox, "captures", "capture_id", id);
    let expected = json!([[1, 512.0, null], [1, 9.0, 700]]);
    assert_rows(
        &sandbox,
        "device_counters",
        "dispatch_id value spm_ticks",
        expected,
    );
}

#[test]
fn streamed_values_without_a_time_are_counted_and_never_taken_for_totals() {
    let streamed = format!("{COUNTER_HEADER}1,1,k,SQ_WAVES,9.0\n1,1,k,SQ_WAVES,8.0\n");
    let sandbox = with_files(&[("out_spm_counter_collection_trace.csv", &streamed)]);
    convert(&sandbox).says("are not read (2 times)");
    assert_rows(&sandbox, "device_counters", "value", json!([]));
}

#[test]
fn a_guid_column_gives_a_capture_for_each_process() {
    let trace =
        format!("Guid,{TRACE_HEADER}g,1,1,of_g,10,20\nh,1,1,of_h,10,30\ng,1,2,of_g,40,50\n");
    let counters = format!("Guid,{COUNTER_HEADER}h,1,1,of_h,SQ_WAVES,7\n");
    let sandbox = with_files(&[
        ("out_kernel_trace.csv", &trace),
        ("out_counter_collection_trace.csv", &counters),
    ]);
    convert(&sandbox).prints("Converted 2 captures");
    let launches = sandbox.rows("lake", "dispatches");
    let ids_of = |kernel: &str| {
        let own = launches.iter().filter(|row| row["kernel_name"] == kernel);
        Vec::from_iter(own.map(|row| &row["capture_id"]))
    };
    let (g, h) = (ids_of("of_g"), ids_of("of_h"));
    assert!(g.len() == 2 && g[0] == g[1] && h.len() == 1 && h[0] != g[0]);
    assert_rows(
        &sandbox,
        "device_counters",
        "capture_id value",
        json!([[h[0], 7.0]]),
    );
}

#[test]
fn a_split_file_has_another_fingerprint_than_one_process_of_that_name_and_size() {
    let fingerprint = |second_guid: &str| {
        let trace = format!("Guid,{TRACE_HEADER}g,1,1,k,10,20\n{second_guid},1,2,k,30,40\n");
        let sandbox = with_files(&[("out_kernel_trace.csv", &trace)]);
        convert(&sandbox);
        sandbox.select("lake", "captures", "input_fingerprint")[0].take()
    };
    assert_ne!(fingerprint("g"), fingerprint("h"));
}

#[test]
fn each_pass_of_a_replayed_kernel_is_a_row() {
    let counters = COUNTER_HEADER.to_owned() + &"1,1,k,SQ_WAVES,64.000000\n".repeat(3);
    let from_csv = with_files(&[("41_counter_collection.csv", &counters)]);
    let from_json = Sandbox::new();
    write_changed_json(&from_json, replay);
    for sandbox in [from_csv, from_json] {
        convert(&sandbox);
        assert_eq!(values_of(&sandbox, "SQ_WAVES", 1), [64.0; 3]);
        let launches = sandbox.rows("lake", "dispatches");
        assert_eq!(
            launches
                .iter()
                .filter(|row| row["dispatch_id"] == 1)
                .count(),
            1
        );
        assert_eq!(counts_of(&sandbox, "replayed_dispatch").len(), 1);
    }
}

#[test]
fn passes_in_rocpd_are_warned_of_and_a_json_beside_it_is_read_under_the_same_id() {
    let sandbox = Sandbox::new();
    let second_pass = "INSERT INTO rocpd_pmc_event@ (guid, event_id, pmc_id, value)
                       SELECT guid, event_id, pmc_id, value FROM rocpd_pmc_event@ WHERE id <= 4";
    write_changed_rocpd(&sandbox, Schema::V3, second_pass);
    convert(&sandbox).says("the value is their sum");
    let id = sandbox.rows("lake", "captures")[0]["capture_id"].clone();

    write_changed_json(&sandbox, replay);
    sandbox.ok(&["convert", "in", "-o", "lake", "--force"]);
    assert_rows(
        &sandbox,
        "captures",
        "capture_id source",
        json!([[id, "json"]]),
    );
    assert_eq!(values_of(&sandbox, "SQ_WAVES", 1), [64.0; 3]);
}

#[test]
fn streamed_values_in_json_have_their_ticks_and_dispatch() {
    let sandbox = Sandbox::new();
    write_changed_json(&sandbox, |process| {
        let mut collection = process["callback_records"]["counter_collection"][1].take();
        let record = |value, ticks| json!({"counter_id": 0, "value": value, "timestamp": ticks});
        collection["records"] = json!([record(10, 500), record(20, 700)]);
        process["callback_records"] = json!({"spm_counter_collection": [collection]});
    });
    convert(&sandbox);
    let expected = json!([[2, GPU, 10.0, 500, null], [2, GPU, 20.0, 700, null]]);
    let columns = "dispatch_id agent_id value spm_ticks time_ns";
    assert_rows(&sandbox, "device_counters", columns, expected);
}

#[test]
fn a_renamed_kernel_has_its_ranges_name_and_keeps_its_symbol() {
    let from_rocpd = Sandbox::new();
    let rename = "ALTER TABLE rocpd_kernel_dispatch@ ADD region_name_id;
                  INSERT INTO rocpd_string@ VALUES (9000, 'process4100', 'force');
                  UPDATE rocpd_kernel_dispatch@ SET region_name_id = 9000 WHERE id = 1";
    write_changed_rocpd(&from_rocpd, Schema::V3, rename);
    let from_json = Sandbox::new();
    write_changed_json(&from_json, |process| {
        let names = json!({"external": [{"key": 5, "value": "force"}]});
        process["strings"] = json!({"correlation_id": names});
        process["buffer_records"]["kernel_dispatch"][0]["correlation_id"]["external"] = 5.into();
        process["callback_records"] = json!({});
    });
    for sandbox in [from_rocpd, from_json] {
        convert(&sandbox);
        let rows = sandbox.select("lake", "dispatches", "kernel_name kernel_symbol");
        assert_eq!(rows[0], json!(["force", "symbol1"]));
        assert_eq!(rows[2], json!(["gemm(float*, float*, int)", "symbol3"]));
    }
}

#[test]
fn a_frame_in_extdata_has_its_address_and_file() {
    let sandbox = Sandbox::new();
    let moved = "ALTER TABLE rocpd_event@ ADD extdata;
                 UPDATE rocpd_event@ SET extdata = call_stack, call_stack = '{}', line_info = '{}'";
    write_changed_rocpd(&sandbox, Schema::V3, moved);
    convert(&sandbox);
    let frames = sandbox.select("lake", "stack_frames", "function address file");
    assert_eq!(frames[1], json!(["main", 0x40_1010, "/bin/app"]));
}

#[test]
fn times_that_give_no_duration_are_kept_with_a_warning() {
    let trace =
        format!("{TRACE_HEADER}1,1,a,3000,2000\n1,2,a,0,5000\n1,3,a,0,0\n1,4,a,6000,7000\n");
    let sandbox = with_files(&[("1_kernel_trace.csv", &trace)]);
    convert(&sandbox)
        .says("ends before it begins")
        .says("begins at 0");
    let times = json!([[3000, 2000], [0, 5000], [null, null], [6000, 7000]]);
    assert_rows(&sandbox, "dispatches", "begin_ns end_ns", times);
}

#[test]
fn a_file_cut_anywhere_in_its_last_row_loses_that_row_and_is_partial() {
    let whole = format!("{TRACE_HEADER}1,1,a,5000001000,5000002000\n");
    let last = "1,2,a,5000003000,5000004000";
    let sandbox = Sandbox::new();
    for length in 1..=last.len() {
        let content = whole.clone() + &last[..length];
        add_file(
            &sandbox,
            (&format!("cut{length}_kernel_trace.csv"), &content),
        );
    }
    convert(&sandbox).says("cut off within line 3");
    for capture in sandbox.rows("lake", "captures") {
        let is_whole = capture["name"]
            .as_str()
            .unwrap()
            .contains(&format!("cut{}_", last.len()));
        let counts: Value = serde_json::from_str(capture["row_counts"].as_str().unwrap()).unwrap();
        let expected = if is_whole {
            json!(["complete", 2])
        } else {
            json!(["partial", 1])
        };
        assert_eq!(
            json!([capture["status"], counts["dispatches"]]),
            expected,
            "{capture}"
        );
    }
}

#[test]
fn a_cut_counter_value_is_left_out_or_doubted() {
    let printed = format!("{COUNTER_HEADER}1,1,k,A,512.000000\n2,1,k,A,51");
    let sandbox = with_files(&[("1_counter_collection.csv", &printed)]);
    convert(&sandbox).prints("1 of them partial");
    assert_rows(&sandbox, "device_counters", "value", json!([[512.0]]));

    let plain = format!("{COUNTER_HEADER}1,1,k,A,512\n2,1,k,A,51");
    convert(&with_files(&[("1_counter_collection.csv", &plain)])).says("may lack digits");
}

#[test]
fn a_number_with_decimals_or_two_readings_is_left_out_and_named() {
    let rows = "1,1,a,1234567.891,9000000\n1,2,a,0.125,900\n1,3,a,1.024,2048.0\n";
    let sandbox = with_files(&[("1_kernel_trace.csv", &format!("{TRACE_HEADER}{rows}"))]);
    convert(&sandbox)
        .says("\"1234567.891\" is not a whole number")
        .prints("1 of them partial");
    let times = json!([[null, 9_000_000], [null, 900], [null, 2048]]);
    assert_rows(&sandbox, "dispatches", "begin_ns end_ns", times);
    assert_eq!(counts_of(&sandbox, "bad_value"), [3]);
}

#[test]
fn records_without_a_table_are_counted_in_every_format() {
    let sandbox = Sandbox::new();
    Run::example().write_csv(&sandbox.path("in"));
    let allocations = "Operation,Correlation_Id\na,1\nb,2\nc,3\n";
    add_file(&sandbox, ("4100_memory_allocation_trace.csv", allocations));
    convert(&sandbox).says("memory allocations are not read (3 times)");

    let sandbox = Sandbox::new();
    write_changed_json(&sandbox, |process| {
        process["buffer_records"]["memory_allocation"] = json!([{}, {}]);
        process["buffer_records"]["of_a_later_release"] = json!([{}]);
    });
    convert(&sandbox)
        .says("memory allocations")
        .says("of_a_later_release");
    assert_eq!(counts_of(&sandbox, "not_read"), [2, 1]);

    let sandbox = Sandbox::new();
    let allocations = "CREATE TABLE rocpd_memory_allocate (guid);
                  INSERT INTO rocpd_memory_allocate VALUES ('process4100'), ('process4100')";
    write_changed_rocpd(&sandbox, Schema::V3, allocations);
    convert(&sandbox).says("memory allocations");
    assert_eq!(counts_of(&sandbox, "not_read"), [2]);
}

#[test]
fn the_advice_for_an_empty_capture_fits_its_files() {
    let sandbox = with_files(&[
        ("1_agent_info.csv", &agent_file("gfx942")),
        (
            "1_scratch_memory_trace.csv",
            "Operation,Correlation_Id\na,1\n",
        ),
    ]);
    convert(&sandbox)
        .says("it holds only memory allocations")
        .says("--kernel-trace");

    let sandbox = Sandbox::new();
    let idle = Run {
        samples: Vec::new(),
        ..Run::example()
    };
    idle.write_perfetto(&sandbox.path("in"), Writer::Direct);
    convert(&sandbox).says("ROCPROFSYS_USE_SAMPLING");
}

#[test]
fn a_host_from_a_folders_name_is_called_a_guess() {
    for (write, host, guesses) in [
        (Run::write_csv as fn(&Run, &std::path::Path), "node7", 1),
        (Run::write_json, "generated-host", 0),
    ] {
        let sandbox = Sandbox::new();
        write(&Run::example(), &sandbox.path("in/node7"));
        convert(&sandbox);
        assert_rows(&sandbox, "captures", "host", json!([[host]]));
        assert_eq!(counts_of(&sandbox, "guessed_host").len(), guesses);
    }
}

#[test]
fn a_merged_trace_is_read_only_without_the_traces_of_its_ranks() {
    let sandbox = Sandbox::new();
    Run::example().write_perfetto(&sandbox.path("in"), Writer::Direct);
    let [rank, merged] = ["perfetto-trace-4100.proto", "merged.proto"];
    fs::copy(
        sandbox.path("in").join(rank),
        sandbox.path("in").join(merged),
    )
    .unwrap();
    convert(&sandbox).says("repeats the files of each rank");

    fs::remove_file(sandbox.path("in").join(rank)).unwrap();
    sandbox.ok(&["convert", "in", "-o", "alone"]);
    assert_eq!(sandbox.rows("alone", "stack_samples").len(), 5);
}

#[test]
fn the_wall_clock_of_a_perfetto_trace_dates_its_process() {
    let run = Run {
        unix_ns: Some(1_797_563_045_900_000_000),
        ..Run::example()
    };
    let sandbox = Sandbox::new();
    run.write_perfetto(&sandbox.path("in"), Writer::Direct);
    run.append_to_rocpd(&sandbox.path("in/rocpd-4100.db"), Schema::V3);
    convert(&sandbox);
    let expected = json!([["rocpd", "2026-12-18T03:04:05Z"]]);
    assert_rows(&sandbox, "captures", "source captured_at", expected);

    let sandbox = Sandbox::new();
    run.write_csv(&sandbox.path("in"));
    convert(&sandbox);
    assert_rows(&sandbox, "captures", "captured_at", json!([[null]]));
}

#[test]
fn counters_that_are_all_zero_name_the_power_state_only_on_rdna() {
    let rows = "1,1,k,SQ_WAVES,64\n1,1,k,SQ_BUSY_CYCLES,900\n1,1,k,SQ_INSTS_VALU,0\n";
    for (gpu, warnings) in [("gfx1100", 1), ("gfx942", 0)] {
        let sandbox = with_files(&[
            ("1_agent_info.csv", &agent_file(gpu)),
            (
                "1_counter_collection.csv",
                &format!("{COUNTER_HEADER}{rows}"),
            ),
        ]);
        assert_eq!(
            convert(&sandbox)
                .stderr
                .matches("fixed power state")
                .count(),
            warnings
        );
    }
}

#[test]
fn the_csv_of_an_older_profiler_is_explained() {
    for header in [
        "Index,KernelName,gpu-id,BeginNs",
        "Dispatch_ID,GPU_ID,Kernel_Name",
    ] {
        let sandbox = with_files(&[("results_0.csv", &format!("{header}\n"))]);
        for input in ["in", "in/results_0.csv"] {
            let run = sandbox.run(&["convert", input, "-o", "lake"]).exits(1);
            run.says("rocprofv2").says("rocprofv3 --kernel-trace");
        }
    }
}
