//! PC samples, from each format that holds them.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::generator::run::{CODE_OBJECT, FIRST_ADDRESS, GPU, Run, Schema};
use crate::harness::Sandbox;

/// The columns that CSV holds too.
const SAMPLE: &str = "method dispatch_id time_ns text source_file source_line issued \
                      instruction_type stall_reason active_lanes resident_waves correlation_id";

/// Of the sample outside any code object. It is above 2^63.
const LOST_ADDRESS: i64 = 0xffff_8000_0000_0040_u64 as i64;

type Write = fn(&Run, &Path);

const ROCPD: Write = |run, folder| run.write_rocpd(folder, Schema::V3);

fn converted(formats: &[Write]) -> Sandbox {
    let sandbox = Sandbox::new();
    for write in formats {
        write(&Run::with_activity(), &sandbox.path("in"));
    }
    assert_eq!(sandbox.ok(&["convert", "in", "-o", "lake"]).stderr, "");
    sandbox
}

#[rustfmt::skip]
fn samples() -> Value {
    let (wait, add, file) = ("s_waitcnt vmcnt(0)", "v_add_f32 v1, v2, v0", "/src/gemm.hip");
    json!([
        ["host_trap", 1, 1_001_000, wait, file, 44, null, null, null, 64, null, 1],
        ["host_trap", null, 1_001_000, null, null, null, null, null, null, 3, null, null],
        ["stochastic", 1, 1_001_000, wait, file, 44, false, null, "waitcnt", 64, 12, 1],
        ["stochastic", 1, 1_000_500, add, null, null, true, "valu", null, 64, 12, 1],
    ])
}

#[test]
fn json_and_csv_give_the_same_samples_with_a_reason_only_where_the_wave_stalled() {
    for write in [Run::write_json as Write, Run::write_csv] {
        let sandbox = converted(&[write]);
        assert_eq!(sandbox.select("lake", "pc_samples", SAMPLE), samples());
        let lost = &sandbox.select("lake", "pc_samples", "code_object_id address")[1];
        assert_eq!(lost, &json!([null, LOST_ADDRESS]));
    }
}

#[test]
fn json_gives_the_elf_address_and_the_hardware_position() {
    let sandbox = converted(&[Run::write_json]);
    let place = sandbox.select("lake", "pc_samples", "code_object_id address agent_id");
    assert_eq!(place[3], json!([CODE_OBJECT, FIRST_ADDRESS + 0x104, GPU]));
    let position = "xcc se shader_array cu simd slot workgroup_x workgroup_y wave_in_workgroup";
    let position = sandbox.select("lake", "pc_samples", position);
    assert_eq!(position[3], json!([6, 3, 1, 7, 2, 4, 14, 1, 1]));
}

#[test]
fn a_database_takes_its_samples_from_the_best_other_format_once() {
    for (formats, has_addresses) in [
        (&[ROCPD, Run::write_csv][..], false),
        (&[ROCPD, Run::write_csv, Run::write_json], true),
    ] {
        let sandbox = converted(formats);
        assert_eq!(sandbox.rows("lake", "captures")[0]["source"], "rocpd");
        assert_eq!(sandbox.select("lake", "pc_samples", SAMPLE), samples());
        let first = &sandbox.rows("lake", "pc_samples")[0];
        assert_eq!(first["address"].is_i64(), has_addresses);
        assert_eq!(sandbox.rows("lake", "api_calls").len(), 5);
    }
}

#[test]
fn a_stall_reason_of_a_later_release_keeps_its_name() {
    let mut run = Run::with_activity();
    run.activity.pc_samples[2].outcome = Some((false, "NO_INST", "NEW_REASON"));
    let sandbox = Sandbox::new();
    run.write_csv(&sandbox.path("in"));
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let reasons = sandbox.select("lake", "pc_samples", "stall_reason");
    assert_eq!(reasons[2], json!(["new_reason"]));
}

/// A generated viewer folder with an instruction for each of the totals. Those are the samples that
/// issued, those that stalled, and the latter by reason.
fn viewer_folder(totals: &[Value]) -> Sandbox {
    let row = |text: &str, line: usize, totals: &Value| {
        let address = 0x100 + 4 * line;
        let usual = json!([text, 0, line, "", 2, address, 0, 0, 0, 0]);
        let fields = [&usual, totals].map(|fields| fields.as_array().unwrap().clone());
        Value::from(fields.concat())
    };
    let mut code = vec![row("; gemm", 0, &json!([0, 0, []]))];
    code.extend((1..).zip(totals).map(|(line, it)| row("s_nop 0", line, it)));
    let header = "ISA _ LineNumber Source Codeobj Vaddr Hit Latency Stall Idle PC_Issued \
                  PC_Stalled Stall_Reasons";
    let header = Vec::from_iter(header.split(' '));
    let index = json!({
        "gfxip": 9, "is_pcs_stochastic": false, "pc_sampling": true, "thread_trace": false,
        "version": "3.0.0", "wave_filenames": null,
    });
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("in")).unwrap();
    for (name, content) in [
        ("in/code.json", json!({"code": code, "header": header})),
        ("in/filenames.json", index),
    ] {
        fs::write(sandbox.path(name), content.to_string()).unwrap();
    }
    sandbox
}

const TOTAL: &str = "code_id issued stall_reason samples";

#[test]
fn a_viewer_folder_keeps_the_totals_of_each_instruction() {
    let sandbox = viewer_folder(&[
        json!([5, 7, [0, 2, 0, 4, 0, 0, 0, 0, 0, 0, 1]]),
        json!([0, 0, [0, 0]]),
        json!([1, 0, []]),
    ]);
    assert_eq!(sandbox.ok(&["convert", "in", "-o", "lake"]).stderr, "");
    let expected = json!([
        [1, true, null, 5],
        [1, false, "no_instruction_available", 2],
        [1, false, "waitcnt", 4],
        [1, false, null, 1],
        [3, true, null, 1],
    ]);
    assert_eq!(sandbox.select("lake", "pc_sample_totals", TOTAL), expected);
    assert_eq!(sandbox.rows("lake", "code").len(), 3);
    let capture = sandbox.select("lake", "captures", "status wave_count");
    assert_eq!(capture, json!([["complete", 0]]));
}

#[test]
fn a_viewer_folder_without_a_stall_does_not_say_that_waves_issued() {
    let sandbox = viewer_folder(&[json!([5, 0, [0, 0]])]);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let totals = sandbox.select("lake", "pc_sample_totals", TOTAL);
    assert_eq!(totals, json!([[1, null, null, 5]]));
}

#[test]
fn totals_that_are_no_counts_are_reported_and_spare_the_others() {
    let sandbox = viewer_folder(&[json!([5, "many", []]), json!([0, 1, [1]])]);
    let run = sandbox.ok(&["convert", "in", "-o", "lake"]);
    run.says("are not counts").prints("1 of them partial");
    let totals = sandbox.select("lake", "pc_sample_totals", TOTAL);
    assert_eq!(totals, json!([[2, false, "none", 1]]));
}

#[test]
fn a_viewer_folder_without_samples_is_empty() {
    viewer_folder(&[json!([0, 0, []])])
        .ok(&["convert", "in", "-o", "lake"])
        .says("is for PC samples, and has none");
}
