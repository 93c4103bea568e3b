//! Waves matched to their code, on every generation.

use super::*;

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
