//! Raw traces with their code, on every generation.

use std::collections::HashMap;
use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::generator::code_object::{CodeObject, Target};
use crate::generator::sqtt::{Gpu, Op, Stream, Workload, slot};
use crate::harness::{Run, Sandbox, files_under};

pub const LOAD: u64 = 0x7f43_d131_0000;
pub const GEMM: &str = "_Z4gemmPf";
pub const ELF: &str = "7_gfx_code_object_id_3.out";

/// A capture being put together in the folder `in`. Its code is object 3.
pub struct Capture {
    pub sandbox: Sandbox,
    pub code: CodeObject,
}

impl Capture {
    pub fn new(target: Target) -> Self {
        Self {
            sandbox: Sandbox::new(),
            code: CodeObject::sample(target),
        }
    }

    /// One wave of the gemm kernel, and the code object.
    pub fn of_gemm(target: Target) -> Self {
        let capture = Self::new(target);
        capture
            .engine(0, capture.stream(GEMM).wave(slot(0), &capture.ops(GEMM)))
            .file(ELF, capture.code.elf());
        capture
    }

    /// A stream that has announced the code object and launched `kernel`.
    pub fn stream(&self, kernel: &str) -> Stream {
        let mut stream = Stream::new(self.code.target.gpu());
        stream
            .enable_markers()
            .load_code_object(3, LOAD, 0x4000)
            .dispatch(self.entry(kernel))
            .at(100);
        stream
    }

    pub fn entry(&self, kernel: &str) -> u64 {
        LOAD + self.code.address_of(kernel)
    }

    pub fn ops(&self, kernel: &str) -> Vec<Op> {
        self.code.run(kernel, LOAD, 3).ops
    }

    pub fn path_of(&self, kernel: &str) -> Vec<Option<u64>> {
        self.code
            .run(kernel, LOAD, 3)
            .addresses
            .into_iter()
            .map(Some)
            .collect()
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.sandbox.path("in").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn engine(&self, se: u32, stream: &mut Stream) -> &Self {
        self.file(&engine_name(se), stream.finish())
    }

    pub fn code_json(&self, first_line: usize) -> &Self {
        self.file(
            "ui_output_agent_42_dispatch_1/code.json",
            self.code.code_json(3, first_line),
        )
    }

    /// Converts to `lake`. A program that is no disassembler stands in for whatever LLVM this
    /// machine has.
    pub fn convert(&self, flags: &[&str]) -> Run {
        let objdump = if flags.contains(&"--objdump") {
            &[][..]
        } else {
            &["--objdump", env!("CARGO_BIN_EXE_wavelake")]
        };
        self.sandbox
            .ok(&[&["convert", "in", "-o", "lake", "--force"], objdump, flags].concat())
    }

    pub fn select(&self, table: &str, columns: &str) -> Value {
        self.sandbox.select("lake", table, columns)
    }

    /// Of each row of `instructions`.
    pub fn addresses(&self) -> Vec<Option<u64>> {
        let code = self.sandbox.rows("lake", "code");
        let addresses: HashMap<_, _> = code
            .iter()
            .map(|row| (row["code_id"].as_i64(), row["address"].as_u64()))
            .collect();
        let address = |row: &Value| row["code_id"].as_i64().and_then(|id| addresses[&Some(id)]);
        self.sandbox
            .rows("lake", "instructions")
            .iter()
            .map(address)
            .collect()
    }

    /// The kinds of all warnings and losses, apart from the missing text.
    pub fn troubles(&self) -> Vec<String> {
        let rows = self.sandbox.rows("lake", "diagnostics");
        let serious = rows
            .iter()
            .filter(|row| row["severity"] != "info" && row["kind"] != "code_text_missing");
        serious
            .map(|row| row["kind"].as_str().unwrap().to_owned())
            .collect()
    }
}

pub fn engine_name(se: u32) -> String {
    format!("7_42_shader_engine_{se}_1.att")
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn loops_calls_and_barriers_are_stitched_from_the_elf_alone() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        capture.convert(&[]);
        assert_eq!(
            (capture.addresses(), capture.troubles()),
            (capture.path_of(GEMM), vec![]),
            "{target:?}"
        );
        assert_eq!(
            capture.select("captures", "source status gfx_target kernel_name producer"),
            json!([[
                "raw",
                "complete",
                target.name(),
                GEMM,
                "wavelake, timing 0.1.6"
            ]])
        );
        assert_eq!(
            capture.select("kernels", "kernel_id demangled_name code_object_id address"),
            json!([[1, "gemm(float*)", 3, 0x1600]])
        );
    }
}

#[test]
fn code_holds_the_kernel_and_its_callee_with_classes_and_source_lines() {
    let capture = Capture::of_gemm(Target::Gfx950);
    capture.convert(&[]).says("--objdump PATH");
    let (gemm, chain) = ("/src/gemm.hip", "/src/tile.h:3 -> /src/gemm.hip:14");
    assert_eq!(
        capture.select(
            "code",
            "code_id kernel_id class hits branch_target_code_id source_file \
                             source_line source_chain"
        ),
        json!([
            [1, 1, "smem", 1, null, gemm, 10, null],
            [2, 1, "wait_lgkm", 1, null, gemm, 10, null],
            [3, 1, "vmem_load", 3, null, gemm, 12, null],
            [4, 1, "vmem_load", 3, null, gemm, 12, null],
            [5, 1, "wait_vmem", 3, null, gemm, 12, null],
            [6, 1, "barrier", 3, null, gemm, 12, null],
            [7, 1, "lds", 3, null, "/src/tile.h", 3, chain],
            [8, 1, "wait_lgkm", 3, null, gemm, 15, null],
            [9, 1, "valu", 3, null, gemm, 15, null],
            [10, 1, "valu", 3, null, gemm, 15, null],
            [11, 1, "wait_vmem", 3, null, gemm, 15, null],
            [12, 1, "salu", 3, null, gemm, 15, null],
            [13, 1, "branch", 3, 3, gemm, 15, null],
            [14, 1, "branch", 1, null, gemm, 15, null],
            [15, 1, "vmem_store", 1, null, gemm, 15, null],
            [16, 1, "end", 1, null, gemm, 15, null],
            [17, null, "valu", 1, null, gemm, 2, null],
            [18, null, "branch", 1, null, gemm, 2, null],
        ])
    );
}

#[test]
fn each_wait_names_the_memory_instructions_that_it_retired() {
    let expected = [
        json!([[2, 1, 1], [5, 3, 3], [8, 7, 3], [11, 4, 3]]),
        json!([[2, 1, 1], [5, 3, 3], [8, 7, 3], [11, 4, 3]]),
        json!([[2, 1, 1], [5, 3, 3], [8, 7, 3], [12, 4, 3]]),
        json!([[2, 1, 1], [5, 3, 3], [9, 8, 3], [13, 4, 3]]),
    ];
    for (target, expected) in Target::ALL.into_iter().zip(expected) {
        let capture = Capture::of_gemm(target);
        capture.convert(&[]);
        assert_eq!(
            capture.select("waits", "code_id producer_code_id count"),
            expected,
            "{target:?}"
        );
    }
}

#[test]
fn a_code_json_alone_in_its_folder_stands_in_for_the_code_object() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        capture.convert(&[]);
        let from_elf = capture.select("instructions", "cycle category duration_cycles");
        fs::remove_file(capture.sandbox.path("in").join(ELF)).unwrap();
        assert_eq!(capture.code_json(500).convert(&[]).stderr, "");
        assert_eq!(capture.addresses(), capture.path_of(GEMM), "{target:?}");
        assert_eq!(
            capture.select("instructions", "cycle category duration_cycles"),
            from_elf
        );
        assert_eq!(
            capture.select("code", "code_id kernel_id mnemonic")[0],
            json!([501, 1, "s_load_dword"])
        );
        assert_eq!(capture.select("kernels", "name"), json!([[GEMM]]));
    }
}

#[test]
fn text_comes_from_code_json_beside_the_code_object() {
    let capture = Capture::of_gemm(Target::Gfx1100);
    assert_eq!(capture.code_json(0).convert(&[]).stderr, "");
    assert_eq!(
        capture.select("code", "text")[0],
        json!(["s_load_dword s0, s[0:1], 0x0"])
    );
}

#[test]
fn without_any_code_the_timed_rows_are_kept() {
    let capture = Capture::new(Target::Gfx950);
    capture.engine(0, capture.stream(GEMM).wave(slot(0), &capture.ops(GEMM)));
    capture.convert(&[]).says("code object 3 is missing");
    assert_eq!(capture.addresses(), vec![None; capture.path_of(GEMM).len()]);
    assert_eq!(
        capture.select("kernels", "name code_object_id address"),
        json!([[null, 3, 0x1600]])
    );
}

#[test]
fn a_code_object_that_the_trace_does_not_use_is_not_opened() {
    let capture = Capture::of_gemm(Target::Gfx950);
    capture
        .file("7_gfx_code_object_id_4.out", "not an ELF file")
        .convert(&[]);
    assert_eq!(capture.troubles(), [""; 0]);
}

#[test]
fn kernels_in_one_file_are_told_apart_by_wave() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        let mut stream = capture.stream("copy");
        stream
            .wave(slot(0), &capture.ops("copy"))
            .dispatch(capture.entry(GEMM))
            .wave(slot(1), &capture.ops(GEMM));
        capture.engine(0, &mut stream).convert(&[]);
        assert_eq!(
            capture.select("kernels", "kernel_id name"),
            json!([[1, "copy"], [2, GEMM]])
        );
        assert_eq!(
            capture.select("waves", "slot kernel_id"),
            json!([[0, 1], [1, 2]])
        );
        assert_eq!(
            capture.select("occupancy", "kernel_id wave_id"),
            json!([[1, 0], [2, 1]])
        );
        assert_eq!(
            capture.addresses(),
            [capture.path_of("copy"), capture.path_of(GEMM)].concat()
        );
    }
}

#[test]
fn a_notice_that_trails_the_first_wave_gives_no_second_kernel() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        let mut stream = Stream::new(target.gpu());
        stream
            .dispatch(capture.entry("copy"))
            .at(100)
            .start(slot(0));
        stream.enable_markers().preload_code_object(3, LOAD, 0x4000);
        for op in capture.ops("copy").into_iter().chain([Op::EndProgram]) {
            stream.after(8).run(slot(0), op);
        }
        capture
            .engine(
                0,
                stream
                    .after(8)
                    .end(slot(0))
                    .wave(slot(1), &capture.ops("copy")),
            )
            .convert(&[]);
        assert_eq!(
            capture.select("kernels", "name"),
            json!([["copy"]]),
            "{target:?}"
        );
        assert_eq!(
            capture.addresses(),
            [capture.path_of("copy"), capture.path_of("copy")].concat()
        );
    }
}

#[test]
fn a_trap_leaves_one_row_without_an_address() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        let (mut ops, mut path) = (capture.ops("copy"), capture.path_of("copy"));
        ops.splice(
            2..2,
            [Op::Trap, Op::Salu, Op::ReturnTo(LOAD + path[2].unwrap())],
        );
        path.insert(2, None);
        capture
            .engine(0, capture.stream("copy").wave(slot(0), &ops))
            .convert(&[]);
        assert_eq!(
            (capture.addresses(), capture.troubles()),
            (path, vec![]),
            "{target:?}"
        );
    }
}

/// The same wave in a trace that says nothing of code objects.
fn without_markers(target: Target) -> Capture {
    let capture = Capture::of_gemm(target);
    capture.engine(
        0,
        Stream::new(target.gpu())
            .dispatch(capture.entry(GEMM))
            .at(100)
            .wave(slot(0), &capture.ops(GEMM)),
    );
    capture
}

#[test]
fn a_load_address_is_inferred_where_one_kernel_fits() {
    for target in Target::ALL {
        let capture = without_markers(target);
        // Its kernel has the same place in a page, and other instructions.
        let other = CodeObject::assemble(
            target,
            ".kernel other \n s_load_dword s0, s[0:1], 0x0 \n s_nop 0 \n s_endpgm",
        );
        capture
            .file("7_gfx_code_object_id_1.out", other.elf())
            .convert(&[]);
        assert_eq!(
            (capture.addresses(), capture.troubles()),
            (capture.path_of(GEMM), vec![]),
            "{target:?}"
        );
        assert_eq!(
            capture.select("kernels", "name code_object_id"),
            json!([[GEMM, 3]])
        );
    }
}

#[test]
fn a_first_wave_that_lost_its_records_does_not_end_the_inference() {
    let capture = without_markers(Target::Gfx950);
    let mut stream = Stream::new(Gpu::Gfx9);
    stream
        .dispatch(capture.entry(GEMM))
        .at(100)
        .wave(slot(0), &[Op::Lds])
        .wave(slot(1), &capture.ops(GEMM));
    capture.engine(0, &mut stream).convert(&[]);
    assert_eq!(
        capture.addresses(),
        [vec![None; 2], capture.path_of(GEMM)].concat()
    );
}

#[test]
fn where_two_kernels_fit_the_load_address_must_be_given() {
    let capture = without_markers(Target::Gfx1100);
    capture
        .file("7_gfx_code_object_id_1.out", capture.code.elf())
        .convert(&[])
        .says("--load-address ID=ADDRESS");
    assert!(capture.addresses().iter().all(Option::is_none));
    for flag in [format!("3={LOAD:#X}"), format!("3={LOAD}")] {
        capture.convert(&["--load-address", &flag]);
        assert_eq!(capture.addresses(), capture.path_of(GEMM));
        assert_eq!(capture.select("kernels", "code_object_id"), json!([[3]]));
    }
}

#[test]
fn the_newer_timing_gives_a_gfx9_barrier_two_rows() {
    let capture = Capture::of_gemm(Target::Gfx950);
    capture.convert(&["--timing", "0.1.7"]);
    assert_eq!(
        capture.select("code", "class hits")[5],
        json!(["barrier", 6])
    );
    assert_eq!(
        (capture.select("captures", "producer"), capture.troubles()),
        (json!([["wavelake, timing 0.1.7"]]), vec![])
    );
    capture
        .sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("--timing 0.1.7")
        .says("--force");
}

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
fn gfx1250_is_stitched_like_gfx12() {
    let capture = Capture::new(Target::Gfx1200);
    // These instructions are the same on both, so only the chip in the header's flags has to
    // change.
    let mut elf = capture.code.elf();
    elf[48] = 0x49;
    let mut stream = Stream::new(Gpu::Gfx1250);
    stream
        .enable_markers()
        .load_code_object(3, LOAD, 0x4000)
        .dispatch(capture.entry("copy"));
    capture
        .engine(0, stream.at(100).wave(slot(0), &capture.ops("copy")))
        .file(ELF, elf)
        .convert(&[]);
    assert_eq!(capture.addresses(), capture.path_of("copy"));
    assert_eq!(
        capture.select("captures", "gfx_target gfx_ip"),
        json!([["gfx1250", 12]])
    );
}

#[test]
fn the_newest_chips_are_named_and_an_unknown_one_is_reported() {
    const MACHINE_BYTE: usize = 48;
    let capture = Capture::of_gemm(Target::Gfx1100);
    for (machine, name) in [
        (0x57, Some("gfx1154")),
        (0x5d, Some("gfx1170")),
        (0x5e, Some("gfx1171")),
        (0x5c, Some("gfx1172")),
        (0xf0, None),
    ] {
        let mut elf = capture.code.elf();
        elf[MACHINE_BYTE] = machine;
        capture.file(ELF, elf).convert(&[]);
        assert_eq!(capture.select("captures", "gfx_target"), json!([[name]]));
        assert_eq!(capture.addresses(), capture.path_of(GEMM));
        let expected: &[&str] = if name.is_some() {
            &[]
        } else {
            &["unknown_chip"]
        };
        assert_eq!(capture.troubles(), expected);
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
