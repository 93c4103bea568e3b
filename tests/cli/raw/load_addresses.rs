//! Traces that do not say where their code was loaded.

use super::*;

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
