//! The files, flags and programs that go with a raw trace.

use super::*;

#[test]
fn counters_are_named_by_the_flag_or_by_filenames_json() {
    let capture = Capture::of_gemm(Target::Gfx950);
    capture
        .engine(1, capture.stream(GEMM).counters(0, 0, [5, 6, 0, 0]))
        .convert(&[])
        .says("--counter-names");
    assert_eq!(
        capture.select("perfcounters", "counter value"),
        json!([[null, 5], [null, 6], [null, 0], [null, 0]])
    );
    let index = json!({"counter_names": ["SQ_WAVES", "SQ_INSTS"], "version": "3.0.0"});
    capture
        .file(
            "ui_output_agent_42_dispatch_1/filenames.json",
            index.to_string(),
        )
        .convert(&[]);
    assert_eq!(
        capture.select("perfcounters", "counter value"),
        json!([["SQ_WAVES", 5], ["SQ_INSTS", 6]])
    );
    for list in ["A,B", "A B", " A, B,"] {
        capture.convert(&["--counter-names", list]);
        assert_eq!(
            capture.select("perfcounters", "counter value"),
            json!([["A", 5], ["B", 6]])
        );
    }
}

#[test]
fn a_clock_rate_told_to_one_engine_holds_for_all() {
    let capture = Capture::of_gemm(Target::Gfx950);
    capture.engine(0, capture.stream(GEMM).clock(1000).after(4000).clock(1050));
    capture
        .engine(
            1,
            capture
                .stream(GEMM)
                .clock_khz(25_000)
                .clock(1000)
                .after(4000)
                .clock(1050),
        )
        .convert(&[]);
    assert_eq!(
        capture.select("timebases", "shader_hz assumed"),
        json!([[2e9, false], [2e9, false]])
    );
}

#[test]
fn gzipped_files_give_the_same_rows() {
    let capture = Capture::of_gemm(Target::Gfx1200);
    for (name, content) in files_under(&capture.sandbox.path("in")) {
        fs::remove_file(capture.sandbox.path("in").join(&name)).unwrap();
        capture.file(&format!("{}.gz", name.display()), gzip(&content));
    }
    capture.convert(&[]);
    assert_eq!(capture.addresses(), capture.path_of(GEMM));
}

#[test]
fn the_older_file_names_tell_the_kernel() {
    let capture = Capture::new(Target::Gfx950);
    for se in 0..2 {
        capture.file(
            &format!("My_kernel_v0_se{se}.att"),
            capture.stream(GEMM).wave(slot(0), &[Op::Valu]).finish(),
        );
    }
    capture.convert(&[]);
    assert_eq!(
        capture.select("captures", "kernel_name wave_count"),
        json!([["My_kernel", 2]])
    );
}

#[test]
fn many_long_engines_give_the_same_bytes_with_any_number_of_threads() {
    let capture = Capture::of_gemm(Target::Gfx950);
    let (ops, mut waves) = (capture.ops(GEMM), 0);
    for se in 0..10 {
        let mut bytes = Vec::new();
        let workload = Workload {
            seed: se.into(),
            ops: &ops,
            bytes: if se % 4 == 0 { 150_000 } else { 1 },
        };
        waves += workload.write(capture.stream(GEMM), &mut bytes).unwrap();
        capture.file(&engine_name(se), bytes);
    }
    let [one, five] = ["1", "5"].map(|jobs| {
        capture.convert(&["--jobs", jobs]);
        files_under(&capture.sandbox.path("lake"))
    });
    assert!(one == five);
    assert_eq!(
        (capture.select("captures", "wave_count"), capture.troubles()),
        (json!([[waves]]), vec![])
    );
}

#[cfg(unix)]
#[test]
fn an_objdump_too_old_for_the_chip_gives_way_to_one_with_a_version_suffix() {
    use std::os::unix::fs::PermissionsExt;

    let capture = Capture::of_gemm(Target::Gfx950);
    let line = |it: &crate::generator::code_object::Instruction| {
        format!(
            "echo '\t{} // {:012X}:{}'\n",
            it.text,
            it.address,
            " 00000000".repeat((it.end() - it.address) as usize / 4)
        )
    };
    let listing: String = capture.code.instructions.iter().map(line).collect();
    let too_old = format!(
        "echo \"'gfx950' is not a recognized processor\" >&2\n{}",
        listing.replace("\ts_", "\tx_")
    );
    for (name, script) in [("llvm-objdump", too_old), ("llvm-objdump-21", listing)] {
        capture.file(name, format!("#!/bin/sh\n{script}"));
        fs::set_permissions(
            capture.sandbox.path("in").join(name),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    }
    let mut command = capture.sandbox.command(&["convert", "in", "-o", "lake"]);
    let output = command
        .env("PATH", capture.sandbox.path("in"))
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let texts: Vec<_> = capture.code.instructions[..18]
        .iter()
        .map(|it| [&it.text])
        .collect();
    assert_eq!(capture.select("code", "text"), json!(texts));

    capture
        .convert(&["--objdump", "in/llvm-objdump"])
        .says("too old for gfx950");
    assert_eq!(
        capture.select("code", "text class")[0],
        json!([null, "smem"])
    );
}

#[test]
fn malformed_flags_are_usage_errors() {
    let sandbox = Sandbox::new();
    for (flag, value, advice) in [
        ("--timing", "0.1.5", "0.1.6, 0.1.7"),
        ("--load-address", "7f43d1310000", "1=0x"),
        ("--load-address", "1=7f43d1310000", "with 0x"),
        ("--objdump", "no/such/program", "cannot be run"),
    ] {
        sandbox
            .run(&["convert", "in", "-o", "lake", flag, value])
            .exits(2)
            .says(advice);
    }
}
