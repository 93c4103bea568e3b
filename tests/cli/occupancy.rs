//! What limits the waves on a compute unit, on generated kernels with one planted limit.

use std::fs;

use serde_json::{Value, json};

use crate::generator::code_object::{CodeObject, Target};
use crate::generator::known::{program, wave};
use crate::generator::run::Run;
use crate::generator::trace::{Trace, VALU, Wave};
use crate::generator::ui::AGENT_HANDLE;
use crate::summaries::Lake;

/// `rounds` times, `resident` waves run side by side on one compute unit.
fn kernel(text: &str, resident: i64, rounds: i64) -> Trace {
    let nth = |n: i64| {
        let (place, start) = (n % resident, 200 * (n / resident));
        let mut wave = wave(place / 4, &[(1, VALU, 0, 104)]);
        wave.instructions[0][0] += start;
        Wave {
            simd: place % 4,
            begin: wave.begin + start,
            end: wave.end + start,
            ..wave
        }
    };
    program(&[text], (0..resident * rounds).map(nth).collect())
}

const FEW_REGISTERS: &str = "v_mov_b32 v7, v0";

#[test]
fn without_a_launch_the_highest_register_in_the_code_stands_in() {
    let many = "v_accvgpr_write_b32 a127, v125";
    let lake = Lake::of(&[
        ("a", &kernel(many, 8, 2)),
        ("b", &kernel(FEW_REGISTERS, 32, 2)),
        ("c", &kernel(FEW_REGISTERS, 8, 1)),
        ("d", &kernel(FEW_REGISTERS, 8, 2)),
    ]);
    assert_eq!(
        lake.select(
            "occupancy",
            "limited_by vgprs vgprs_from vgpr_waves_per_cu lds_bytes"
        ),
        json!([
            ["vgprs", 256, "code", 8, null],
            ["slots", 8, "code", 32, null],
            ["grid", 8, "code", 32, null],
            [null, 8, "code", 32, null]
        ])
    );
    lake.query("occupancy --capture a/")
        .prints("256 VGPRs (from the highest register in the code)");
    lake.query("occupancy --capture d/").prints("LDS");
}

/// The limit of a kernel whose launch on gfx942 was recorded, with workgroups of 2 waves.
fn launched(trace: &Trace, vgprs: i64, sgprs: i64, lds_bytes: i64) -> Value {
    let lake = Lake::of(&[]);
    trace.write_ui(&lake.0.path("in"), 1);
    let mut run = Run {
        handle: AGENT_HANDLE.into(),
        ..Run::example()
    };
    run.launches[0].kernel = "known";
    run.write_json(&lake.0.path("in"));
    let file = lake.0.path(&format!("in/{}_results.json", run.pid));
    let mut text = fs::read_to_string(&file).unwrap();
    for (key, usual, planted) in [
        ("arch_vgpr_count", 24, vgprs),
        ("accum_vgpr_count", 4, 0),
        ("sgpr_count", 32, sgprs),
        ("group_segment_size", 512, lds_bytes),
    ] {
        text = text.replace(&format!("{key}\":{usual}"), &format!("{key}\":{planted}"));
    }
    fs::write(file, text).unwrap();
    lake.0.ok(&["convert", "in", "-o", "lake"]);
    let columns = "limited_by vgprs vgprs_from lds_from lds_waves_per_cu";
    lake.select("occupancy --capture ui_output", columns)[0].clone()
}

#[test]
fn a_launch_gives_registers_and_lds_unless_the_code_refutes_it() {
    let trace = kernel(FEW_REGISTERS, 12, 2);
    assert_eq!(
        launched(&trace, 16, 32, 10_000),
        json!(["lds", 16, "launch", "launch", 12])
    );
    assert_eq!(
        launched(&trace, 168, 32, 0),
        json!(["vgprs", 168, "launch", "launch", null])
    );
    assert_eq!(
        launched(&kernel("v_mov_b32 v167, v0", 12, 2), 84, 32, 1024),
        json!(["vgprs", 168, "code", "launch", 32])
    );
    assert_eq!(
        launched(&kernel(FEW_REGISTERS, 28, 2), 16, 112, 0)[0],
        "sgprs"
    );
}

#[test]
fn a_code_object_gives_registers_in_each_chip_s_granule() {
    const WAVE32: u32 = 1 << 10;
    for (target, properties, vgprs, waves) in [
        (Target::Gfx950, 0, 128, 16),
        (Target::Gfx1030, WAVE32, 128, 32),
        (Target::Gfx1100, WAVE32, 128, 40),
        (Target::Gfx1200, 0, 64, 40),
    ] {
        let source = format!(
            ".kernel _Z4gemmPf
             .descriptor 4096 15 {properties}
               v_mov_b32_e32 v0, v1
               s_endpgm"
        );
        let lake = Lake::of(&[]);
        let object = CodeObject::assemble(target, &source);
        object.write_raw(&lake.0.path("a"), 1, 1, 1, 1).unwrap();
        lake.0.ok(&["convert", "a", "-o", "lake"]);
        assert_eq!(
            lake.select(
                "occupancy",
                "vgprs vgprs_from vgpr_waves_per_cu lds_bytes lds_from"
            ),
            json!([[vgprs, "code object", waves, 4096, "code object"]]),
            "{target:?}"
        );
    }
}
