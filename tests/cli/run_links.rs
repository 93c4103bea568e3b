//! A thread trace learns its process, GPU and kernel from its own run, and from no other.

use std::fs;

use serde_json::{Value, json};

use crate::generator::run::{GPU, Run, Schema};
use crate::generator::sqtt::{Gpu, Op, Stream, slot};
use crate::generator::trace::Gemm;
use crate::generator::ui::AGENT_HANDLE;
use crate::harness::Sandbox;

const LOAD_ADDRESS: u64 = 0x7f00_0000_0000;

/// A trace without its code object, so that it cannot name its kernel.
fn write_att(sandbox: &Sandbox, prefix: &str, handle: i64, dispatch: i64) {
    let mut stream = Stream::new(Gpu::Gfx9);
    stream
        .enable_markers()
        .load_code_object(1, LOAD_ADDRESS, 0x2000)
        .dispatch(LOAD_ADDRESS + 0x1000);
    let path = sandbox.path(&format!("{prefix}_{handle}_shader_engine_0_{dispatch}.att"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, stream.at(100).wave(slot(0), &[Op::Valu]).finish()).unwrap();
}

/// Of each trace, by handle and dispatch: the source of the capture that its `run_id` names, and
/// these columns.
fn traces(sandbox: &Sandbox, columns: &[&str]) -> Value {
    let mut captures = sandbox.rows("lake", "captures");
    captures.sort_by_key(|row| (row["agent_handle"].as_i64(), row["dispatch_id"].as_i64()));
    let describe = |trace: &Value| {
        let run = captures
            .iter()
            .find(|run| run["capture_id"] == trace["run_id"]);
        let own = columns.iter().map(|&column| trace[column].clone());
        [run.map_or(Value::Null, |run| run["source"].clone())]
            .into_iter()
            .chain(own)
            .collect::<Value>()
    };
    captures
        .iter()
        .filter(|row| !row["dispatch_id"].is_null())
        .map(describe)
        .collect()
}

#[test]
fn each_trace_gets_the_facts_of_the_process_with_its_prefix() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("in/node7");
    Run {
        pid: 500,
        handle: 1000,
        ..Run::example()
    }
    .write_csv(&folder);
    Run {
        pid: 600,
        handle: 2000,
        ..Run::example()
    }
    .write_json(&folder);
    Run {
        pid: 700,
        handle: 3000,
        ..Run::example()
    }
    .write_rocpd(&folder, Schema::V3);
    for (pid, handle, dispatch) in [
        (500, 1000, 1),
        (500, 1000, 2),
        (600, 2000, 3),
        (700, 3000, 2),
        (800, 4000, 1),
    ] {
        write_att(&sandbox, &format!("in/node7/{pid}"), handle, dispatch);
    }
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let expected = json!([
        [
            "csv",
            "node7",
            500,
            GPU,
            "gfx942",
            "gemm(float*, float*, int)"
        ],
        [
            "csv",
            "node7",
            500,
            GPU,
            "gfx942",
            "void scale<\"x\", 2>(float*)"
        ],
        ["json", "generated-host", 600, GPU, "gfx942", "symbol3"],
        ["rocpd", "generated-host", 700, GPU, "gfx942", "symbol2"],
        [null, "node7", 800, null, null, null]
    ]);
    assert_eq!(
        traces(
            &sandbox,
            &["host", "pid", "agent_id", "gfx_target", "kernel_name"]
        ),
        expected
    );
}

#[test]
fn a_trace_left_by_an_earlier_run_with_the_same_prefix_is_not_linked() {
    let sandbox = Sandbox::new();
    Run::example().write_rocpd(&sandbox.path("in/a"), Schema::V3);
    Run::example().write_csv(&sandbox.path("in/b"));
    for (folder, handle, dispatch) in [
        ("a", 7001, 1),
        ("a", 9000, 1),
        ("b", 7001, 2),
        ("b", 9000, 2),
    ] {
        write_att(&sandbox, &format!("in/{folder}/4100"), handle, dispatch);
    }
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("the two are not linked");
    // CSV cannot tell which of the two runs wrote it.
    assert_eq!(
        traces(&sandbox, &["kernel_name"]),
        json!([
            ["rocpd", "symbol1"],
            [null, null],
            [null, null],
            [null, null]
        ])
    );
}

#[test]
fn a_folder_without_raw_files_is_linked_by_its_agent_handle() {
    let sandbox = Sandbox::new();
    Gemm::default().trace().write_ui(&sandbox.path("in"), 2);
    Run {
        pid: 500,
        ..Run::example()
    }
    .write_rocpd(&sandbox.path("in/node7"), Schema::V3);
    let mut own = Run {
        pid: 600,
        handle: AGENT_HANDLE.into(),
        ..Run::example()
    };
    own.launches[1].kernel = "generated_gemm(float*)";
    own.launches[1].end_ns += 100_000;
    own.write_json(&sandbox.path("in/node8"));
    Run {
        pid: 700,
        ..Run::example()
    }
    .write_csv(&sandbox.path("in/node7"));
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    assert_eq!(
        traces(&sandbox, &["pid", "agent_id"]),
        json!([["json", 600, GPU]])
    );
}

#[test]
fn a_trace_converted_alone_has_the_run_id_of_a_run_added_later() {
    let sandbox = Sandbox::new();
    Run::example().write_csv(&sandbox.path("in"));
    write_att(&sandbox, "in/4100", 7001, 1);
    sandbox.ok(&[
        "convert",
        "in/4100_7001_shader_engine_0_1.att",
        "-o",
        "lake",
    ]);
    assert_eq!(traces(&sandbox, &["agent_id"]), json!([[null, GPU]]));
    sandbox.ok(&["convert", "in/4100_agent_info.csv", "-o", "lake"]);
    assert_eq!(traces(&sandbox, &["agent_id"]), json!([["csv", GPU]]));
}

#[test]
fn run_files_that_arrive_after_the_trace_are_a_change_to_it() {
    let sandbox = Sandbox::new();
    write_att(&sandbox, "in/4100", 7001, 1);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    Run::example().write_json(&sandbox.path("in"));
    sandbox.ok(&["convert", "in", "-o", "lake"]).says("--force");
    sandbox.ok(&["convert", "in", "-o", "lake", "--force"]);
    assert_eq!(
        traces(&sandbox, &["kernel_name"]),
        json!([["json", "symbol1"]])
    );
}

#[test]
fn traces_without_run_files_share_a_run_id_within_a_process() {
    let sandbox = Sandbox::new();
    for (folder, handle, dispatch) in [("a", 7001, 1), ("a", 7002, 2), ("b", 9000, 1)] {
        write_att(&sandbox, &format!("in/{folder}/4100"), handle, dispatch);
    }
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let ids = traces(&sandbox, &["run_id"]);
    assert!(
        ids[0][1].is_string() && ids[0] == ids[1] && ids[0] != ids[2],
        "{ids}"
    );
}

#[test]
fn without_dispatch_rows_a_kernel_is_named_by_its_address() {
    let sandbox = Sandbox::new();
    let agent = json!({"id": {"handle": 7001}, "type": 2, "logical_node_id": 1, "name": "gfx942"});
    let object = json!({"code_object_id": 1, "load_delta": LOAD_ADDRESS});
    let symbol = json!({
        "kernel_id": 9, "code_object_id": 1, "kernel_name": "by_address.kd",
        "kernel_object": LOAD_ADDRESS + 0x600, "kernel_code_entry_byte_offset": 0xa00,
    });
    let process = json!({"agents": [agent], "code_objects": [object], "kernel_symbols": [symbol]});
    write_att(&sandbox, "in/4100", 7001, 1);
    fs::write(
        sandbox.path("in/4100_results.json"),
        json!({"rocprofiler-sdk-tool": [process]}).to_string(),
    )
    .unwrap();
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    assert_eq!(
        traces(&sandbox, &["kernel_name"]),
        json!([["json", "by_address"]])
    );
}

#[test]
fn a_trace_is_not_linked_to_a_dispatch_of_another_kernel() {
    use crate::generator::code_object::Target;
    use crate::raw::Capture;

    // The trace's name ends in 1, which counts regions in the second case.
    for (first_kernel, dispatch_id) in [("gemm(float*)", json!(1)), ("fill_buffer", json!(null))] {
        let capture = Capture::of_gemm(Target::Gfx950);
        let header = "Agent_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp";
        capture.file(
            "7_kernel_trace.csv",
            format!("{header}\n1,1,{first_kernel},100,9100\n"),
        );
        let is_refused = capture
            .convert(&[])
            .stderr
            .contains("is not linked to dispatch 1");
        assert_eq!(is_refused, dispatch_id.is_null());
        let captures = capture.sandbox.rows("lake", "captures");
        let trace = captures.iter().find(|row| row["source"] == "raw").unwrap();
        assert_eq!(trace["dispatch_id"], dispatch_id);
    }
}
