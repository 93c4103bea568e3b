//! Files so long that several threads parse them.

use std::fs;

use serde_json::{Value, json};

use super::edit;
use crate::generator::run::Run;
use crate::harness::Sandbox;

#[test]
fn csv_keeps_its_order_and_line_numbers_across_blocks() {
    const ROWS: usize = 3000;
    let sandbox = Sandbox::new();
    // The rows take turns: sound, with a quote that is not escaped, and over two lines.
    let names = ["f(int)", "f<\"a\">", "f\ng"].map(|name| "long_".repeat(20) + name);
    let mut text = "Dispatch_Id,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\r\n".to_owned();
    for id in 1..=ROWS {
        text += &format!("{id},1,\"{}\",{id},{id}\r\n", names[id % 3]);
    }
    text += "3001,1\r\n";
    fs::write(sandbox.path("1_kernel_trace.csv"), &text).unwrap();
    let expected: Value = (1..=ROWS).map(|id| json!([id, names[id % 3]])).collect();
    for jobs in ["1", "3"] {
        sandbox
            .ok(&["convert", "1_kernel_trace.csv", "-o", jobs, "--jobs", jobs])
            .says(&format!("line {} lacks", text.lines().count()));
        assert_eq!(
            sandbox.select(jobs, "dispatches", "dispatch_id kernel_name"),
            expected
        );
    }
}

#[test]
fn a_bad_record_in_a_long_json_list_costs_only_itself() {
    const RECORDS: usize = 8000;
    const BAD: usize = 4000;
    let sandbox = Sandbox::new();
    Run::example().write_json(&sandbox.path("in"));
    edit(&sandbox.path("in/4100_results.json"), |text| {
        let mut results: Value = serde_json::from_str(&text).unwrap();
        let list = &mut results["rocprofiler-sdk-tool"][0]["buffer_records"]["kernel_dispatch"];
        let numbered = |id: usize| {
            let mut launch = list[0].clone();
            launch["dispatch_info"]["dispatch_id"] = id.into();
            launch
        };
        *list = (1..=RECORDS).map(numbered).collect();
        list[BAD - 1]["start_timestamp"] = "soon".into();
        let text = results.to_string();
        assert!(text.len() > 2 << 20, "it fills several windows");
        text.into()
    });
    sandbox
        .ok(&["convert", "in", "-o", "lake", "--jobs", "3"])
        .says("a record in `kernel_dispatch` is left out");
    let kept = (1..=RECORDS).filter(|&id| id != BAD);
    assert_eq!(
        sandbox.select("lake", "dispatches", "dispatch_id"),
        kept.map(|id| json!([id])).collect::<Value>()
    );
}
