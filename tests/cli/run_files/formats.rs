//! Each format gives the same rows, and no more than it should.

use std::fs;

use serde_json::{Value, json};

use super::{assert_whole, converted, edit};
use crate::generator::run::{GPU, Run, SECRET, Schema};
use crate::harness::files_under;

/// The rows whose first column is null, or the others.
fn having_first(rows: Value, is_set: bool) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .filter(|row| row[0].is_null() != is_set)
        .cloned()
        .collect()
}

#[test]
fn every_format_gives_the_same_rows() {
    assert_whole(&converted(Run::write_csv), "csv");
    assert_whole(&converted(Run::write_json), "json");
    for schema in [Schema::V3, Schema::V3WithStreamedCounters, Schema::V4] {
        assert_whole(
            &converted(|run, folder| run.write_rocpd(folder, schema)),
            "rocpd",
        );
    }
}

#[test]
fn timed_readings_are_neither_multiplied_nor_added_to_a_dispatch() {
    let columns = "dispatch_id agent_id counter time_ns value unit xcc se instance event_index";
    let timed = |schema| {
        let sandbox = converted(|run, folder| run.write_rocpd(folder, schema));
        having_first(sandbox.select("lake", "device_counters", columns), false)
    };
    let reading = |name, value, unit| {
        json!([
            null, GPU, name, 1_005_000, value, unit, null, null, null, null
        ])
    };
    let [power, heat] = [
        reading("device_power", 350.0, "W"),
        reading("device_temp", 61.0, "C"),
    ];
    assert_eq!(timed(Schema::V4), json!([power, heat]));
    assert_eq!(timed(Schema::V3WithStreamedCounters), json!([power, heat]));
}

#[test]
fn streamed_values_in_rocpd_have_their_ticks_and_dispatch() {
    let sandbox = converted(|run, folder| run.write_rocpd(folder, Schema::V3WithStreamedCounters));
    let columns = "spm_ticks time_ns dispatch_id agent_id counter value xcc se instance";
    let streamed = |ticks, value| json!([ticks, null, 1, GPU, "SQ_WAVES", value, 1, 2, 3]);
    assert_eq!(
        having_first(sandbox.select("lake", "device_counters", columns), true),
        json!([streamed(1_000_100, 1.0), streamed(1_000_200, 2.0)])
    );
}

#[test]
fn the_environment_never_reaches_the_dataset() {
    for sandbox in [
        converted(Run::write_json),
        converted(|run, folder| run.write_rocpd(folder, Schema::V3)),
    ] {
        let holds_secret = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(SECRET);
        assert!(files_under(&sandbox.path("in")).values().any(holds_secret));
        for table in fs::read_dir(sandbox.path("lake"))
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
        {
            let table = table.to_str().unwrap();
            assert!(
                table == "_wavelake"
                    || !json!(sandbox.rows("lake", table))
                        .to_string()
                        .contains(SECRET),
                "{table}"
            );
        }
    }
}

#[test]
fn a_kernel_trace_without_dispatch_ids_is_matched_to_its_counters() {
    let sandbox = converted(|run, folder| {
        run.write_csv(folder);
        edit(&folder.join("4100_kernel_trace.csv"), |text| {
            text.replace("Dispatch_Id", "Other").into()
        });
    });
    assert_whole(&sandbox, "csv");
}
