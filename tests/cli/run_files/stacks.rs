//! Host call stacks, from rocpd and Perfetto.

use std::fs;

use serde_json::{Value, json};

use super::converted;
use crate::generator::run::{Run, Schema, Writer};

#[test]
fn stacks_are_the_same_from_every_writer() {
    let sandboxes = [
        converted(|run, folder| run.write_rocpd(folder, Schema::V3)),
        converted(|run, folder| run.write_rocpd(folder, Schema::V4)),
        converted(|run, folder| run.write_perfetto(folder, Writer::Direct)),
        converted(|run, folder| run.write_perfetto(folder, Writer::Cached)),
    ];
    let samples = json!([
        [0, 4100, 4100, "timer", 990_000, 1_000_000],
        [1, 4100, 4100, "timer", 1_000_000, 1_010_000],
        [2, 4100, 4100, "timer", 1_010_000, 1_030_000],
        [3, 4100, 4101, "timer", 1_010_000, 1_030_000],
        [4, 4100, 4101, "overflow", 1_010_000, 1_030_000]
    ]);
    // A star marks the profiler's frames.
    let stacks = [
        "*rocprofsys_main main solve(int) solve(int)",
        "*rocprofsys_main main solve(int)",
        "*rocprofsys_main main *rocprofsys_push_trace *malloc",
        "start_thread worker",
        "start_thread memcpy",
    ];
    let frames = stacks.iter().enumerate().flat_map(|(sample, stack)| {
        stack.split(' ').enumerate().map(move |(depth, name)| {
            json!([
                sample,
                depth,
                name.trim_start_matches('*'),
                0x40_1000 + 16 * depth,
                "app.cpp",
                10 + depth,
                name.starts_with('*')
            ])
        })
    });
    let frames: Value = frames.collect();
    for sandbox in sandboxes {
        assert_eq!(
            sandbox.select(
                "lake",
                "stack_samples",
                "sample_id pid tid trigger begin_ns end_ns"
            ),
            samples
        );
        assert_eq!(
            sandbox.select(
                "lake",
                "stack_frames",
                "sample_id depth function address file line is_profiler"
            ),
            frames
        );
        assert_eq!(
            sandbox.select("lake", "captures", "status pid"),
            json!([["complete", 4100]])
        );
    }
}

#[test]
fn a_perfetto_trace_without_stacks_is_empty_and_a_cut_one_partial() {
    let sandbox = converted(|run, folder| {
        Run {
            samples: vec![],
            ..run.clone()
        }
        .write_perfetto(folder, Writer::Direct)
    });
    assert_eq!(
        sandbox.select("lake", "captures", "source status"),
        json!([["perfetto", "empty"]])
    );

    let sandbox = converted(|run, folder| {
        run.write_perfetto(folder, Writer::Direct);
        let path = folder.join("perfetto-trace-4100.proto");
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() - 3]).unwrap();
    });
    assert_eq!(
        sandbox.select("lake", "captures", "status"),
        json!([["partial"]])
    );
    assert_eq!(sandbox.rows("lake", "stack_samples").len(), 5);
}
