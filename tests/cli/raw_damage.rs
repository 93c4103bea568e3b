//! Damaged raw traces and wrong code: each keeps what can be kept, and says what was lost.

use serde_json::json;

use crate::generator::code_object::{CodeObject, Target};
use crate::generator::sqtt::{Gpu, Op, Stream, Workload, slot};
use crate::raw::{Capture, ELF, GEMM, LOAD, engine_name, gzip};

#[test]
fn a_capture_of_only_zeros_is_partial_and_says_why() {
    let capture = Capture::new(Target::Gfx950);
    capture
        .file(&engine_name(0), [0; 4096])
        .file(&engine_name(1), [])
        .convert(&[])
        .says("starts with zeros");
    assert_eq!(
        capture.select("captures", "status wave_count gfx_ip"),
        json!([["partial", 0, null]])
    );
    assert_eq!(
        capture.select("diagnostics", "severity kind file"),
        json!([
            ["data_loss", "trace_unreadable", engine_name(0)],
            ["data_loss", "trace_unreadable", engine_name(1)],
            ["info", "guessed_host", null]
        ])
    );
}

#[test]
fn a_bad_engine_costs_only_its_own_rows() {
    let other_gpu = Stream::new(Gpu::Gfx12)
        .at(100)
        .wave(slot(0), &[Op::Valu])
        .finish();
    for bad in [b"not a thread trace".to_vec(), other_gpu] {
        let capture = Capture::of_gemm(Target::Gfx950);
        for se in [1, 2] {
            capture.engine(se, capture.stream(GEMM).wave(slot(0), &capture.ops(GEMM)));
        }
        capture
            .file(&engine_name(0), bad)
            .convert(&[])
            .says("shader engine 0 is left out");
        assert_eq!(
            capture.select("captures", "status gfx_ip"),
            json!([["partial", 9]])
        );
        assert_eq!(
            capture.addresses(),
            [capture.path_of(GEMM), capture.path_of(GEMM)].concat()
        );
    }
}

#[test]
fn a_file_cut_in_mid_wave_keeps_the_addresses_up_to_the_cut() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        let bytes = capture
            .stream(GEMM)
            .wave(slot(0), &capture.ops(GEMM))
            .finish();
        capture
            .file(&engine_name(0), &bytes[..bytes.len() - 41])
            .convert(&[]);
        let found: Vec<_> = capture
            .addresses()
            .into_iter()
            .take_while(Option::is_some)
            .collect();
        assert!(
            found.len() > 10 && capture.path_of(GEMM).starts_with(&found),
            "{target:?}: {found:x?}"
        );
        assert_eq!(capture.select("captures", "status"), json!([["partial"]]));
    }
}

#[test]
fn a_cut_off_gzip_file_keeps_the_waves_before_the_cut() {
    let capture = Capture::new(Target::Gfx950);
    let mut bytes = Vec::new();
    let waves = Workload {
        seed: 1,
        ops: &capture.ops(GEMM),
        bytes: 100_000,
    }
    .write(capture.stream(GEMM), &mut bytes);
    let packed = gzip(&bytes);
    capture
        .file(
            &format!("{}.gz", engine_name(0)),
            &packed[..packed.len() * 3 / 4],
        )
        .file(ELF, capture.code.elf());
    capture.convert(&[]).says("cannot be unpacked");
    assert!(
        capture.select("captures", "wave_count")[0][0]
            .as_u64()
            .unwrap()
            > waves.unwrap() / 2
    );
}

#[test]
fn markers_count_without_the_enable_word() {
    let capture = Capture::of_gemm(Target::Gfx950);
    let mut stream = Stream::new(Gpu::Gfx9);
    stream
        .load_code_object(3, LOAD, 0x4000)
        .dispatch(capture.entry(GEMM))
        .at(100)
        .wave(slot(0), &capture.ops(GEMM));
    // A second copy rules out that the address is inferred.
    capture
        .engine(0, &mut stream)
        .file("7_gfx_code_object_id_1.out", capture.code.elf())
        .convert(&[]);
    assert_eq!(capture.addresses(), capture.path_of(GEMM));
}

#[test]
fn a_wave_that_only_ends_has_no_begin() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        let elsewhere = crate::generator::sqtt::Place { cu: 2, ..slot(3) };
        capture
            .engine(
                0,
                capture
                    .stream(GEMM)
                    .end(elsewhere)
                    .wave(slot(0), &capture.ops(GEMM)),
            )
            .convert(&[]);
        let rows = capture.select("occupancy", "slot begin_cycle kernel_id");
        assert!(
            rows.as_array().unwrap().contains(&json!([3, null, null])),
            "{target:?}: {rows}"
        );
        assert_eq!(capture.addresses(), capture.path_of(GEMM));
    }
}

#[test]
fn after_lost_packets_no_address_is_wrong_and_the_next_jump_restarts() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        let mut stream = capture.stream(GEMM);
        stream.start(slot(0));
        for (index, op) in capture
            .ops(GEMM)
            .into_iter()
            .chain([Op::EndProgram])
            .enumerate()
        {
            // The first of the loop's two loads.
            if index == 2 {
                stream.after(8).lose_packets()
            } else {
                stream.after(8).run(slot(0), op)
            };
        }
        capture
            .engine(0, stream.after(8).end(slot(0)))
            .convert(&[])
            .says("have a null `code_id`");
        let (found, path) = (capture.addresses(), capture.path_of(GEMM));
        let (kept, after_call) = (2, found.len() - 4);
        assert_eq!(
            (&found[..kept], &found[after_call..]),
            (&path[..kept], &path[path.len() - 4..]),
            "{target:?}"
        );
        assert!(
            found[kept..after_call].iter().all(Option::is_none),
            "{target:?}"
        );
        assert_eq!(capture.select("captures", "status"), json!([["partial"]]));
    }
}

#[test]
fn an_unknown_opcode_in_the_code_is_stepped_over_and_counted() {
    let source =
        ".kernel k \n s_mov_b32 s0, s1 \n .long 0xfc000000 \n ds_read_b32 v0, v1 \n s_endpgm";
    let capture = Capture {
        code: CodeObject::assemble(Target::Gfx1100, source),
        ..Capture::new(Target::Gfx1100)
    };
    capture
        .engine(0, capture.stream("k").wave(slot(0), &capture.ops("k")))
        .file(ELF, capture.code.elf())
        .convert(&[]);
    assert_eq!(
        (capture.addresses(), capture.troubles()),
        (capture.path_of("k"), vec!["stitch_misses".to_owned()])
    );
}

/// Another kernel at the address of the sample's first.
fn other_code(target: Target) -> Vec<u8> {
    let source = ".kernel other \n s_load_dword s0, s[0:1], 0x0 \n s_nop 0 \n v_mov_b32_e32 v0, v1 \
                  \n s_endpgm";
    CodeObject::assemble(target, source).elf()
}

#[test]
fn a_wrong_or_blank_code_object_gives_no_addresses() {
    let mut blank_header = CodeObject::sample(Target::Gfx950).elf();
    blank_header[4..40].fill(0);
    for (elf, kind, reason) in [
        (
            other_code(Target::Gfx950),
            "code_object_mismatch",
            "does not match what any wave executed",
        ),
        (
            other_code(Target::Gfx1100),
            "code_object_unusable",
            "it is for gfx1100",
        ),
        (blank_header, "code_object_unusable", "blank"),
        (Vec::new(), "code_object_unusable", "not a 64-bit ELF"),
    ] {
        let capture = Capture::of_gemm(Target::Gfx950);
        let run = capture.file(ELF, elf).convert(&[]);
        assert_eq!(
            capture.addresses(),
            vec![None; capture.path_of(GEMM).len()],
            "{kind}"
        );
        assert_eq!(
            capture.select("kernels", "name address"),
            json!([[null, 0x1600]])
        );
        assert!(capture.troubles().contains(&kind.to_owned()), "{kind}");
        assert!(
            capture
                .select("diagnostics", "message")
                .to_string()
                .contains(reason),
            "{run:?}"
        );

        // With a code.json to compare it with, the right code is found after all.
        capture
            .code_json(0)
            .convert(&[])
            .says("this code object is not used");
        assert_eq!(capture.addresses(), capture.path_of(GEMM), "{kind}");
        assert_eq!(capture.select("kernels", "name"), json!([[GEMM]]));
    }
}

#[test]
fn code_json_supplies_a_callee_whose_code_object_is_missing() {
    const LIBRARY: u64 = LOAD + 0x10_0000;
    let capture = Capture::of_gemm(Target::Gfx950);
    let mut ops = capture.ops(GEMM);
    let call = ops
        .iter_mut()
        .find(|op| matches!(op, Op::JumpTo(_)))
        .unwrap();
    *call = Op::JumpTo(LIBRARY + capture.code.address_of("callee"));
    capture.engine(
        0,
        capture
            .stream(GEMM)
            .load_code_object(4, LIBRARY, 0x4000)
            .wave(slot(0), &ops),
    );
    capture.convert(&[]).says("code object 4 is missing");
    assert_eq!(
        capture
            .addresses()
            .iter()
            .filter(|address| address.is_none())
            .count(),
        2
    );

    capture
        .file(
            "ui_output_agent_42_dispatch_1/code.json",
            capture.code.code_json(4, 0),
        )
        .convert(&[]);
    assert_eq!(
        (capture.addresses(), capture.troubles()),
        (capture.path_of(GEMM), vec![])
    );
    let ids: Vec<_> = capture
        .sandbox
        .rows("lake", "code")
        .iter()
        .map(|row| row["code_id"].as_i64())
        .collect();
    assert!(
        ids.is_sorted_by(|earlier, later| earlier < later),
        "{ids:?}"
    );
}

#[test]
fn a_damaged_code_json_loses_nothing_that_the_code_object_has() {
    let capture = Capture::of_gemm(Target::Gfx950);
    capture
        .file(
            "ui_output_agent_42_dispatch_1/code.json",
            r#"{"code":[["s_nop 0","#,
        )
        .convert(&[])
        .says("code.json");
    assert_eq!(
        (capture.addresses(), capture.select("captures", "status")),
        (capture.path_of(GEMM), json!([["complete"]]))
    );
}

#[test]
fn no_damage_to_the_code_object_costs_a_timed_row() {
    let capture = Capture::new(Target::Gfx950);
    let (stream, elf) = (
        capture
            .stream(GEMM)
            .wave(slot(0), &capture.ops(GEMM))
            .finish(),
        capture.code.elf(),
    );
    let mut random = fastrand::Rng::with_seed(3);
    for process in 0..60 {
        let mut damaged = elf.clone();
        // The file starts with its headers, and has only zeros from there to the code.
        let places =
            std::iter::repeat_with(|| [random.usize(..120), random.usize(0x600..elf.len())])
                .flatten();
        let places: Vec<_> = places.skip(process % 2).take(1 + process / 4).collect();
        places
            .into_iter()
            .for_each(|place| damaged[place] = [0, 0xff, random.u8(..)][random.usize(..3)]);
        capture.file(
            &format!("{process}_42_shader_engine_0_{process}.att"),
            &stream,
        );
        capture.file(&format!("{process}_gfx950_code_object_id_3.out"), damaged);
    }
    capture.convert(&["--tables", "waves"]);
    assert_eq!(
        capture.select("waves", "instruction_count"),
        json!(vec![[capture.path_of(GEMM).len()]; 60])
    );
}

#[test]
fn an_engine_of_a_header_and_zeros_is_named_in_a_warning() {
    for target in Target::ALL {
        let capture = Capture::of_gemm(target);
        let blank = [Stream::new(target.gpu()).finish(), vec![0; 100_000]].concat();
        capture
            .file(&engine_name(1), blank)
            .convert(&[])
            .says(&format!(
                "{}: there is a header and no token",
                engine_name(1)
            ));
        assert_eq!(capture.troubles(), ["blank_trace"]);
        assert_eq!(capture.addresses(), capture.path_of(GEMM));
    }
}

#[test]
fn a_trace_of_a_newer_generation_is_not_decoded_as_an_old_one() {
    let capture = Capture::of_gemm(Target::Gfx1200);
    let mut bytes = capture
        .stream(GEMM)
        .wave(slot(0), &capture.ops(GEMM))
        .finish();
    // Bits 7 to 12 of the header are the version, which goes from 4 to 6.
    bytes[1] += 1;
    capture
        .file(&engine_name(0), bytes)
        .convert(&[])
        .says("format version 6");
    assert_eq!(
        capture.select("captures", "status wave_count"),
        json!([["partial", 0]])
    );
}

#[test]
fn many_ends_in_one_slot_get_no_invented_begins_and_stay_in_order() {
    let capture = Capture::new(Target::Gfx950);
    let mut stream = capture.stream(GEMM);
    for _ in 0..3 {
        stream.after(100).end(slot(2));
    }
    capture
        .engine(0, &mut stream)
        .convert(&[])
        .says("whose start was not traced");
    assert_eq!(
        capture.select("occupancy", "slot begin_cycle end_cycle"),
        json!([[2, null, 200], [2, null, 300], [2, null, 400]])
    );
}
