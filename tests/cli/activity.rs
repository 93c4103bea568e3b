//! A run's API calls, ranges and copies, from each format that holds them.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::generator::run::{GPU, Run, SECRET, Schema};
use crate::harness::{Sandbox, files_under};

const CALL: &str = "domain name tid begin_ns end_ns correlation_id";
const RANGE: &str = "kind name tid begin_ns end_ns correlation_id";
const COPY: &str = "direction source_agent_id target_agent_id stream_id begin_ns end_ns \
                    correlation_id";
const CALL_HEADER: &str =
    "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n";

type Write = fn(&Run, &Path);

const ROCPD: Write = |run, folder| run.write_rocpd(folder, Schema::V3);
const ROCPD_4: Write = |run, folder| run.write_rocpd(folder, Schema::V4);

fn written(write: Write) -> Sandbox {
    let sandbox = Sandbox::new();
    write(&Run::with_activity(), &sandbox.path("in"));
    sandbox
}

fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("in")).unwrap();
    for (name, content) in files {
        fs::write(sandbox.path("in").join(name), content).unwrap();
    }
    sandbox
}

/// The example's database, after `sql` ran on it. `@` stands for the tables' suffix.
fn changed_rocpd(sql: &str) -> Sandbox {
    let sandbox = written(ROCPD);
    let database = rusqlite::Connection::open(sandbox.path("in/4100_results.db")).unwrap();
    let sql = sql.replace('@', "_process4100");
    database.execute_batch(&sql).unwrap();
    sandbox
}

fn edit(sandbox: &Sandbox, name: &str, change: impl FnOnce(String) -> String) {
    let path = sandbox.path("in").join(name);
    fs::write(&path, change(fs::read_to_string(&path).unwrap())).unwrap();
}

#[track_caller]
fn convert(sandbox: &Sandbox) -> crate::harness::Run {
    sandbox.ok(&["convert", "in", "-o", "lake"])
}

#[track_caller]
fn assert_rows(sandbox: &Sandbox, table: &str, columns: &str, expected: Value) {
    assert_eq!(sandbox.select("lake", table, columns), expected);
}

fn calls() -> Value {
    json!([
        ["hip", "hipMemcpy", 4100, 900_000, 950_000, 4],
        ["hip", "hipLaunchKernel", 4100, 990_000, 991_000, 1],
        ["hip", "hipLaunchKernel", 4100, 993_000, 994_000, 2],
        ["hip", "hipLaunchKernel", 4100, 1_015_000, 1_016_000, 3],
        ["hsa", "hsa_signal_wait", 4100, 910_000, 940_000, 5],
    ])
}

fn ranges() -> Value {
    json!([
        ["range", "scale \"x\", twice ", 4100, 992_000, 995_000, 11],
        ["range", "step 1", 4100, 980_000, 996_000, 10],
        ["range", "a\n\nb", null, 800_000, 850_000, 12],
        ["mark", "done", 4100, 1_030_000, 1_030_000, 13],
    ])
}

fn copies() -> Value {
    json!([
        ["host_to_device", 0, GPU, 7, 910_000, 920_000, 4],
        ["device_to_host", GPU, 0, 7, 921_000, 930_000, 4],
    ])
}

#[track_caller]
fn assert_all_rows(sandbox: &Sandbox) {
    assert_rows(sandbox, "api_calls", CALL, calls());
    assert_rows(sandbox, "ranges", RANGE, ranges());
    assert_rows(sandbox, "memory_copies", COPY, copies());
    let launched_by = json!([[1], [2], [3]]);
    assert_rows(sandbox, "dispatches", "correlation_id", launched_by);
}

#[test]
fn every_format_gives_the_same_calls_ranges_and_copies() {
    for write in [ROCPD, ROCPD_4, Run::write_json, Run::write_csv] {
        let sandbox = written(write);
        assert_eq!(convert(&sandbox).stderr, "");
        assert_all_rows(&sandbox);
        assert_rows(&sandbox, "captures", "status", json!([["complete"]]));
    }
}

#[test]
fn only_csv_lacks_parents_and_the_sizes_and_threads_of_copies() {
    for write in [ROCPD, ROCPD_4, Run::write_json] {
        let sandbox = written(write);
        convert(&sandbox);
        let parents = json!([[null], [10], [11], [null], [4]]);
        assert_rows(&sandbox, "api_calls", "parent_correlation_id", parents);
        let sizes = json!([[5_i64 << 30, 4100], [64, 4100]]);
        assert_rows(&sandbox, "memory_copies", "bytes tid", sizes);
    }
    let sandbox = written(Run::write_csv);
    convert(&sandbox);
    let unknown = json!([[null, null], [null, null]]);
    assert_rows(&sandbox, "memory_copies", "bytes tid", unknown);
}

#[test]
fn a_process_in_all_formats_has_each_record_once() {
    let sandbox = written(|run, folder| {
        [ROCPD, Run::write_json, Run::write_csv]
            .iter()
            .for_each(|write| write(run, folder));
    });
    convert(&sandbox);
    assert_all_rows(&sandbox);
}

#[test]
fn each_process_of_a_merged_database_has_its_own_records() {
    let sandbox = written(|run, folder| {
        fs::create_dir(folder).unwrap();
        for pid in [500, 600] {
            let run = Run { pid, ..run.clone() };
            run.append_to_rocpd(&folder.join("merged.db"), Schema::V3);
        }
    });
    convert(&sandbox).prints("Converted 2 captures");
    for (table, columns, rows) in [("api_calls", CALL, calls()), ("ranges", RANGE, ranges())] {
        let rows = rows.as_array().unwrap();
        assert_rows(&sandbox, table, columns, json!([&rows[..], rows].concat()));
    }
}

#[test]
fn arguments_and_the_environment_stay_out_of_the_dataset() {
    for write in [ROCPD, Run::write_json] {
        let sandbox = written(write);
        convert(&sandbox);
        let input = files_under(&sandbox.path("in")).into_values().next();
        let input = String::from_utf8_lossy(&input.unwrap()).into_owned();
        assert!(input.matches(SECRET).count() > 1);
        for entry in fs::read_dir(sandbox.path("lake")).unwrap() {
            let table = entry.unwrap().file_name().into_string().unwrap();
            if !table.starts_with('_') {
                let rows = json!(sandbox.rows("lake", &table));
                assert!(!rows.to_string().contains(SECRET), "{table}");
            }
        }
        let notes = sandbox.select("lake", "diagnostics", "severity kind");
        assert_eq!(notes, json!([["info", "call_arguments"]]));
    }
}

#[test]
fn files_of_calls_ranges_and_copies_do_not_change_the_capture_id() {
    let identity = |run: Run| {
        let sandbox = Sandbox::new();
        run.write_csv(&sandbox.path("in"));
        convert(&sandbox);
        sandbox.select("lake", "captures", "capture_id input_fingerprint")
    };
    assert_eq!(identity(Run::with_activity()), identity(Run::example()));
}

#[test]
fn a_file_of_calls_is_a_capture_by_itself_and_names_its_run() {
    let alone = with_files(&[(
        "x_hip_api_trace.csv",
        &format!("{CALL_HEADER}HIP_RUNTIME_API,hipFree,7,8,1,10,20\n"),
    )]);
    convert(&alone);
    assert_rows(&alone, "captures", "status pid", json!([["complete", 7]]));

    let sandbox = written(Run::write_csv);
    sandbox.ok(&["convert", "in/4100_hip_api_trace.csv", "-o", "lake"]);
    assert_all_rows(&sandbox);
}

#[test]
fn the_regions_of_rocpd_convert_are_split_by_process_and_kind() {
    let regions = format!(
        "Guid,{CALL_HEADER}\
         g,HIP_RUNTIME_API_EXT,hipFree,7,7,1,10,20\n\
         g,MARKER_CORE_RANGE_API,roctxThreadRangeA,7,7,2,5,30\n\
         g,MARKER_CONTROL_API,roctxProfilerPause,7,7,3,40,41\n\
         g,KFD_PAGE_FAULT,fault,7,7,4,50,60\n\
         h,RCCL_API,ncclAllReduce,9,9,1,10,20\n"
    );
    let sandbox = with_files(&[("out_regions_trace.csv", &regions)]);
    convert(&sandbox)
        .prints("Converted 2 captures")
        .says("(KFD_PAGE_FAULT) are not read")
        .says("the file lacks its text");
    let mut calls = sandbox.rows("lake", "api_calls");
    calls.sort_by_key(|call| call["name"].to_string());
    let domains = Vec::from_iter(calls.iter().map(|call| &call["domain"]));
    assert_eq!(domains, ["hip", "rccl", "roctx"]);
    assert_eq!(calls[0]["capture_id"], calls[2]["capture_id"]);
    assert_ne!(calls[0]["capture_id"], calls[1]["capture_id"]);
    assert_rows(&sandbox, "ranges", "begin_ns end_ns", json!([[5, 30]]));
}

#[test]
fn a_regions_file_does_not_repeat_the_calls_of_another_file() {
    let hip = format!("{CALL_HEADER}HIP_RUNTIME_API,hipFree,7,7,1,10,20\n");
    let regions = format!("{hip}RCCL_API,ncclSend,7,7,2,30,40\n");
    let sandbox = with_files(&[
        ("out_hip_api_trace.csv", &hip),
        ("out_regions_trace.csv", &regions),
    ]);
    convert(&sandbox).says("a file of its own");
    let names = json!([["hipFree"], ["ncclSend"]]);
    assert_rows(&sandbox, "api_calls", "name", names);
}

#[test]
fn the_first_generation_of_copy_csv_is_read() {
    let copies = "Kind,Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,\
                  Start_Timestamp,End_Timestamp\nMEMORY_COPY,HOST_TO_DEVICE,0,4,1,10,20\n";
    let sandbox = with_files(&[("1_memory_copy_trace.csv", copies)]);
    convert(&sandbox);
    let expected = json!([["host_to_device", 0, 4, null, 10, 20, 1]]);
    assert_rows(&sandbox, "memory_copies", COPY, expected);
}

#[test]
fn a_damaged_row_or_file_costs_nothing_else() {
    let sandbox = written(Run::write_csv);
    edit(&sandbox, "4100_hip_api_trace.csv", |text| {
        text.replace("Memcpy\",4100,4100,4,900000,950000", "Mem")
            .replace("993000", "9.93E+05")
    });
    edit(&sandbox, "4100_hsa_api_trace.csv", |_| "\0\0\0".into());
    convert(&sandbox)
        .says("line 2 lacks the 7 fields")
        .says("\"9.93E+05\" was rounded")
        .says("4100_hsa_api_trace.csv: this is not the CSV")
        .prints("1 of them partial");
    assert_rows(&sandbox, "api_calls", CALL, json!([calls()[1], calls()[3]]));
    assert_rows(&sandbox, "ranges", RANGE, ranges());
    assert_rows(&sandbox, "memory_copies", COPY, copies());
}

#[test]
fn a_record_of_another_shape_in_json_costs_only_itself() {
    let sandbox = written(Run::write_json);
    edit(&sandbox, "4100_results.json", |text| {
        text.replace("993000", "\"soon\"")
    });
    convert(&sandbox).says("a record in `hip_api` is left out");
    let left = json!([[4], [1], [3], [5]]);
    assert_rows(&sandbox, "api_calls", "correlation_id", left);
    assert_rows(&sandbox, "ranges", RANGE, ranges());
}

#[test]
fn json_cut_off_anywhere_gives_some_of_its_rows_and_is_partial() {
    let run = Run::with_activity();
    let whole = format!("{{\"rocprofiler-sdk-tool\":[{}]}}", run.json());
    let first_record = whole.rfind("\"buffer_records\"").unwrap();
    let sandbox = with_files(&[]);
    for length in (first_record..whole.len()).step_by(211) {
        let path = sandbox.path(&format!("in/{length}_results.json"));
        fs::write(path, &whole[..length]).unwrap();
    }
    convert(&sandbox);
    let captures = sandbox.rows("lake", "captures");
    assert!(captures.iter().all(|row| row["status"] == "partial"));
    for (table, columns, all) in [("api_calls", CALL, calls()), ("ranges", RANGE, ranges())] {
        let found = sandbox.select("lake", table, columns);
        let (found, all) = (found.as_array().unwrap(), all.as_array().unwrap());
        assert!(found.iter().all(|row| all.contains(row)));
        assert!(all.iter().all(|row| found.contains(row)));
    }
}

#[test]
fn json_with_sorted_keys_gives_the_same_rows() {
    let sandbox = written(Run::write_json);
    edit(&sandbox, "4100_results.json", |text| {
        let mut document: Value = serde_json::from_str(&text).unwrap();
        document.sort_all_objects();
        format!("{document:#}")
    });
    convert(&sandbox);
    assert_all_rows(&sandbox);
}

#[test]
fn a_broken_table_of_a_database_spares_the_others() {
    let sandbox = changed_rocpd("ALTER TABLE rocpd_memory_copy@ DROP start");
    convert(&sandbox).says("rocpd_memory_copy was read in part");
    assert_rows(&sandbox, "api_calls", CALL, calls());

    let sandbox = changed_rocpd("UPDATE rocpd_region@ SET start = NULL WHERE start = 990000");
    convert(&sandbox).says("without a begin or an end");
    assert_eq!(sandbox.rows("lake", "api_calls").len(), 4);
}

#[test]
fn regions_that_repeat_copies_are_no_calls_and_cast_doubt_on_sizes_of_96() {
    let sandbox = changed_rocpd(
        "INSERT INTO rocpd_string@ VALUES (9000, 'process4100', 'rocm_memory_copy');
         INSERT INTO rocpd_event@ (id, guid, category_id) VALUES (9000, 'process4100', 9000);
         INSERT INTO rocpd_region@ (guid, event_id, name_id, start, \"end\")
             SELECT guid, 9000, name_id, start, \"end\" FROM rocpd_memory_copy@;
         UPDATE rocpd_memory_copy@ SET size = 96",
    );
    let run = convert(&sandbox).says("every copy has 96 bytes");
    assert!(!run.stderr.contains("not read"), "{run:?}");
    assert_all_rows(&sandbox);
}

#[test]
fn a_range_without_a_message_in_rocpd_has_its_own_name() {
    let sandbox = changed_rocpd(
        "UPDATE rocpd_event@ SET extdata = '{}' WHERE stack_id = 10;
         UPDATE rocpd_string@ SET string = 'step 1' WHERE string = 'roctxThreadRangeA'",
    );
    assert_eq!(convert(&sandbox).stderr, "");
    assert_rows(&sandbox, "ranges", RANGE, ranges());
}

#[test]
fn times_that_give_no_duration_are_kept_with_a_warning() {
    let calls = format!("{CALL_HEADER}HIP_RUNTIME_API,hipFree,7,7,1,20,10\n");
    let sandbox = with_files(&[("7_hip_api_trace.csv", &calls)]);
    convert(&sandbox).says("ends before it begins");
    assert_rows(&sandbox, "api_calls", "begin_ns end_ns", json!([[20, 10]]));
}

/// More texts than stay in memory, asked for in another order than they came in.
#[test]
fn each_of_many_long_marker_texts_reaches_its_range() {
    let text = |id: i64| format!("{id:04000}");
    let mut process: Value = serde_json::from_str(&Run::with_activity().json()).unwrap();
    let template = process["buffer_records"]["marker_api"][0].clone();
    let record = |id: i64| {
        let mut record = template.clone();
        record["correlation_id"]["internal"] = id.into();
        record
    };
    let entry = |id| json!({"key": id, "value": text(id)});
    process["strings"]["marker_api"] = (100..1700).map(entry).collect();
    process["buffer_records"]["marker_api"] = (100..1700).rev().map(record).collect();
    let content = json!({"rocprofiler-sdk-tool": [process]}).to_string();
    let sandbox = with_files(&[("4100_results.json", &content)]);
    convert(&sandbox);
    let expected: Value = (100..1700).rev().map(|id| json!([id, text(id)])).collect();
    assert!(sandbox.select("lake", "ranges", "correlation_id name") == expected);
}
