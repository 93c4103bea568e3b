//! The traces of PyTorch's profiler.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::generator::pytorch::{DEVICE, PID, START_NS, STEP_NS, TorchTrace, span};
use crate::harness::Sandbox;

const TABLES: [&str; 4] = ["dispatches", "api_calls", "memory_copies", "ranges"];

/// Enough for several of the reader's chunks.
const MANY_STEPS: i64 = 200;

fn gzipped(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn write(sandbox: &Sandbox, name: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
    fs::write(sandbox.path(name), content).unwrap();
}

/// A trace that a walk has found, in the dataset `lake`.
fn converted(content: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    write(&sandbox, "in/trace.json", content);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    sandbox
}

fn with_events(events: impl IntoIterator<Item = String>) -> Sandbox {
    let events = events.into_iter().collect();
    converted(TorchTrace { events }.json())
}

/// The rows of [`TABLES`], without the id, which follows the text.
fn records(sandbox: &Sandbox) -> [Vec<Value>; 4] {
    TABLES.map(|table| {
        let mut rows = sandbox.rows("lake", table);
        rows.iter_mut().for_each(|row| row["capture_id"] = json!(0));
        rows
    })
}

#[track_caller]
fn assert_status(sandbox: &Sandbox, status: &str, diagnostics: Value) {
    let found = sandbox.select("lake", "diagnostics", "kind count");
    assert_eq!(found, diagnostics);
    let found = sandbox.select("lake", "captures", "status");
    assert_eq!(found, json!([[status]]));
}

#[test]
fn every_event_becomes_its_row_with_every_nanosecond() {
    let sandbox = converted(TorchTrace::of_steps(1).json());
    let select = |table, columns| sandbox.select("lake", table, columns);
    let at = |offset: i64| START_NS + offset;
    assert_status(&sandbox, "complete", json!([]));
    assert_eq!(
        select("captures", "source host pid captured_at"),
        json!([["pytorch", "generated-host", PID, "2025-10-14T05:00:35Z"]])
    );
    assert_eq!(
        select("agents", "agent_id type name cu_count wave_size"),
        json!([[DEVICE, "GPU", "Generated GPU", 104, 64]])
    );
    assert_eq!(
        select("dispatches", "kernel_name begin_ns end_ns correlation_id"),
        json!([
            ["gemm", at(5_000), at(25_003), 801],
            ["relu", at(26_000), at(27_000), 802],
            ["node_a", at(60_000), at(60_010), 804],
            ["node_b", at(60_010), at(60_030), 804],
        ])
    );
    assert_eq!(
        select(
            "dispatches",
            "agent_id stream_id grid_size_x grid_size workgroup_size"
        ),
        json!([
            [DEVICE, 7, 1024, 2048, 256],
            [DEVICE, 7, 768, 1536, 256],
            [DEVICE, 7, null, null, null],
            [DEVICE, 7, null, null, null],
        ])
    );
    assert_eq!(
        select(
            "api_calls",
            "name begin_ns end_ns correlation_id parent_correlation_id"
        ),
        json!([
            ["hipExtModuleLaunchKernel", at(1_500), at(3_501), 801, -2],
            ["hipLaunchKernel", at(11_500), at(13_501), 802, -3],
            ["hipMemcpyAsync", at(21_500), at(23_501), 803, -4],
            ["hipGraphLaunch", at(40_000), at(40_030), 804, null],
        ])
    );
    assert_eq!(
        select(
            "memory_copies",
            "direction bytes source_agent_id end_ns correlation_id"
        ),
        json!([["device_to_host", 4096, DEVICE, at(28_700), 803]])
    );
    // The values of an operator's inputs stay out.
    let shapes = r#"{"Input Dims":[[8,512],[]],"Input type":["float","Scalar"],"Input Strides":[[512,1],[]]}"#;
    assert_eq!(
        select("ranges", "kind name tid end_ns correlation_id detail"),
        json!([
            ["annotation", "ProfilerStep#0", PID, at(50_000), -1, null],
            [
                "python",
                "model.py(9): forward",
                PID,
                at(49_001),
                null,
                null
            ],
            ["operator", "aten::mm", PID, at(10_000), -2, shapes],
            ["operator", "aten::relu", PID, at(20_000), -3, shapes],
            ["operator", "aten::copy_", PID, at(30_000), -4, shapes],
            [
                "gpu_annotation",
                "ProfilerStep#0",
                null,
                at(60_030),
                null,
                null
            ],
        ])
    );
}

#[test]
fn a_trace_is_one_capture_under_any_name_gzipped_or_archived() {
    let (sandbox, text) = (Sandbox::new(), TorchTrace::of_steps(1).json());
    let plain = [
        "a.json",
        "b",
        "c.pt.trace.json",
        "my_results.json",
        "d.TXT",
        "e.gz",
    ];
    for name in plain {
        write(&sandbox, &format!("in/{name}"), &text);
    }
    let packed = ["f.json.gz", "g.json", "h.pt.trace.json.gz"];
    for name in packed {
        write(&sandbox, &format!("in/{name}"), gzipped(&text));
    }
    let mut archive = tar::Builder::new(Vec::new());
    let member = sandbox.path("in/f.json.gz");
    archive.append_path_with_name(member, "rank0").unwrap();
    write(&sandbox, "in/all.tar", archive.into_inner().unwrap());

    let run = sandbox.ok(&["convert", "in", "-o", "lake", "--json"]);
    assert_eq!(run.stdout.lines().count(), 10, "{run:#?}");
    for name in plain.iter().chain(&packed).chain(&["all.tar/rank0"]) {
        sandbox.ok(&["convert", &format!("in/{name}"), "-o", "lake"]);
    }
    assert_eq!(sandbox.rows("lake", "captures").len(), 1);
}

#[test]
fn other_json_is_passed_over_without_a_word() {
    let sandbox = Sandbox::new();
    let chrome = r#"{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "a", "pid": 1, "ts": 1, "dur": 2}]}"#;
    for (name, content) in [
        ("chrome.json", chrome.as_bytes().to_vec()),
        (
            "config.json",
            br#"{"schemaVersion": 1, "layers": 4}"#.to_vec(),
        ),
        ("list.json", b"[1, 2]".to_vec()),
        ("empty.json", Vec::new()),
        ("log.gz", gzipped("\"traceEvents\" \"schemaVersion\"")),
        ("cut.gz", vec![0x1f, 0x8b, 8]),
    ] {
        write(&sandbox, &format!("in/{name}"), content);
    }
    sandbox.run(&["convert", "in", "-o", "lake"]).exits(1);
    TorchTrace::of_steps(1).write(&sandbox.path("in/trace.json"));
    let run = sandbox.ok(&["convert", "in", "-o", "lake"]);
    assert_eq!(run.prints("Converted 1 capture").stderr, "");
}

#[test]
fn the_rows_do_not_depend_on_how_the_text_was_saved() {
    let text = TorchTrace::of_steps(1).json();
    let expected = records(&converted(&text));
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes);
    let notes = format!(r#"{{"notes": "{}","#, "n".repeat(600_000));
    for saved in [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        [0xff, 0xfe].into_iter().chain(utf16).collect(),
        text.replacen('{', &notes, 1).into_bytes(),
        text.replace(r#""ph": "X","#, r#""new": [1, {"ph": 2}], "ph": "X","#)
            .into_bytes(),
    ] {
        let sandbox = converted(saved);
        assert_status(&sandbox, "complete", json!([]));
        assert_eq!(records(&sandbox), expected);
    }
}

#[test]
fn a_long_trace_keeps_its_order_where_args_look_like_events() {
    let nested = r#""args": {"list": [0, {"ph": "X"}, {"name": "é{"}, {"cat": 1}],"#;
    let text = TorchTrace::of_steps(MANY_STEPS).json();
    let text = text.replace("\"args\": {\n      \"", &format!("{nested}\""));
    let sandbox = converted(text);
    assert_status(&sandbox, "complete", json!([]));
    let counts = records(&sandbox).map(|rows| rows.len() as i64 / MANY_STEPS);
    assert_eq!(counts, [4, 4, 1, 6]);
    let copies = (0..MANY_STEPS).map(|step| json!([START_NS + step * STEP_NS + 28_000]));
    let found = sandbox.select("lake", "memory_copies", "begin_ns");
    assert_eq!(found, Value::from_iter(copies));
}

#[test]
fn a_malformed_event_costs_only_itself() {
    let whole = TorchTrace::of_steps(MANY_STEPS);
    let expected = records(&converted(whole.json()));
    let malformed = [
        span("user_annotation", r#"say "hi""#, START_NS, 1, ""),
        span("user_annotation", r"C:\data", START_NS, 1, ""),
        span("cpu_op", "open", START_NS, 1, r#""Input Dims": [[1, 2"#),
        span(
            "cpu_op",
            "deep",
            START_NS,
            1,
            &format!(r#""a": {}"#, "[".repeat(9999)),
        ),
        r#"{"ph": "X", "name": "no end"#.to_owned(),
    ];
    let mut damaged = whole;
    for (nth, event) in malformed.into_iter().enumerate() {
        damaged.events.insert(nth * 700, event);
    }
    let sandbox = converted(damaged.json());
    assert_status(&sandbox, "partial", json!([["damaged_json", 5]]));
    assert!(records(&sandbox) == expected);
}

#[test]
fn an_event_past_the_limit_costs_only_itself() {
    let named = |length| {
        span(
            "cpu_op",
            &"n".repeat(length),
            START_NS,
            1,
            r#""External id": 1"#,
        )
    };
    let sandbox = with_events([1, 17 << 20, 600_000].map(named));
    assert_status(&sandbox, "partial", json!([["oversized_event", 1]]));
    let ranges = sandbox.rows("lake", "ranges");
    let lengths = ranges.iter().map(|it| it["name"].as_str().unwrap().len());
    assert_eq!(Vec::from_iter(lengths), [1, 600_000]);
}

#[test]
fn a_trace_that_is_cut_off_is_read_up_to_there() {
    let text = TorchTrace::of_steps(2).json();
    let last_kernel = text.rfind("node_b").unwrap();
    let between_events = last_kernel + text[last_kernel..].find("},\n  {").unwrap() + 2;
    for (end, kernels) in [(last_kernel, 7), (between_events, 8), (text.len() - 1, 8)] {
        let sandbox = converted(&text[..end]);
        assert_status(&sandbox, "partial", json!([["cut_json", 1]]));
        assert_eq!(sandbox.rows("lake", "dispatches").len(), kernels);
    }

    let packed = gzipped(TorchTrace::of_steps(MANY_STEPS).json());
    let sandbox = converted(&packed[..packed.len() - 500]);
    let expected = json!([["cut_json", 1], ["damaged_gzip", 1]]);
    assert_status(&sandbox, "partial", expected);
    assert_eq!(
        sandbox.rows("lake", "api_calls").len() as i64,
        4 * MANY_STEPS
    );
}

#[test]
fn a_wrong_gzip_checksum_makes_the_capture_partial() {
    let mut packed = gzipped(TorchTrace::of_steps(1).json());
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    assert_status(&converted(packed), "partial", json!([["damaged_gzip", 1]]));
}

#[test]
fn a_trace_without_events_fails_alone() {
    let (sandbox, text) = (Sandbox::new(), TorchTrace::of_steps(1).json());
    write(
        &sandbox,
        "in/cut.json",
        &text[..text.find("roctracer").unwrap()],
    );
    write(&sandbox, "in/whole.json", text);
    let run = sandbox.run(&["convert", "in", "-o", "lake"]).exits(1);
    run.says("cut.json").says("is cut off before its events");
    assert_eq!(sandbox.rows("lake", "captures").len(), 1);
    assert_status(&with_events([]), "empty", json!([["empty_capture", 1]]));
}

#[test]
fn what_is_not_read_is_counted() {
    let kernel = |args| span("kernel", "k", START_NS, 5, args);
    let sandbox = with_events([
        kernel("").replace("\"ts\"", "\"time\""),
        kernel(r#""stream": "seven", "correlation": 1"#),
        kernel(r#""correlation": 2, "grid": [4, 1, 1], "block": [64, 1, 1]"#),
        span("gpu_memset", "Memset (Device)", START_NS, 5, ""),
    ]);
    let kinds = ["bad_event", "bad_field", "unknown_grid_unit", "not_read"];
    assert_status(&sandbox, "partial", kinds.map(|it| json!([it, 1])).into());
    assert_eq!(
        sandbox.select("lake", "dispatches", "stream_id grid_size workgroup_size"),
        json!([[null, null, null], [null, null, 64]])
    );
}

#[test]
fn a_call_that_repeats_its_own_number_has_a_parent_only_in_a_newer_trace() {
    let parents = |ids: [(i64, i64); 2]| {
        let sandbox = with_events(ids.map(|(external, own)| {
            let args = format!(r#""External id": {external}, "correlation": {own}"#);
            span("cuda_runtime", "hipMalloc", START_NS, 5, &args)
        }));
        sandbox.select("lake", "api_calls", "parent_correlation_id")
    };
    assert_eq!(parents([(8, 8), (9, 9)]), json!([[null], [null]]));
    assert_eq!(parents([(5, 8), (9, 9)]), json!([[-5], [-9]]));
}

#[test]
fn merged_traces_of_several_processes_get_a_warning() {
    let own = span("cpu_op", "aten::mm", START_NS, 5, "");
    let sandbox = with_events([own.replace(&PID.to_string(), "77"), own]);
    assert_status(&sandbox, "complete", json!([["merged_processes", 1]]));
    assert_eq!(sandbox.select("lake", "captures", "pid"), json!([[null]]));
}
