//! `.rgp` captures in both containers, all generated.

use std::fs;

use serde_json::{Value, json};

use crate::generator::code_object::{CodeObject, Target};
use crate::generator::rgp::{API_HASH, GPU_HZ, Rgp};
use crate::generator::sqtt::{Gpu, Op, Stream, TRACED_CU, slot};
use crate::harness::{Run, Sandbox};

const CONTAINERS: [fn(&Rgp) -> Vec<u8>; 2] = [Rgp::classic, Rgp::rdf];
const LOAD_ADDRESS: u64 = 0x8000_0001_0000;

fn convert(bytes: &[u8]) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("frame.rgp"), bytes).unwrap();
    let run = sandbox.run(&["convert", ".", "-o", "lake"]);
    (sandbox, run)
}

fn converted(bytes: &[u8]) -> Sandbox {
    let (sandbox, run) = convert(bytes);
    run.exits(0);
    sandbox
}

/// One wave of a small shader. `stream` has the tokens that come first.
fn traced(mut stream: Stream, gfx_ip: u64, target: Target) -> Rgp {
    let code = ".function _amdgpu_cs_main\n s_mov_b32 s0, s1\n v_mov_b32_e32 v0, v1\n ds_read_b32 \
                v0, v1\n s_endpgm";
    let object = CodeObject::assemble(target, code);
    stream.dispatch(LOAD_ADDRESS + object.address_of("_amdgpu_cs_main"));
    let tokens = stream
        .at(4000)
        .wave(slot(0), &[Op::Salu, Op::Valu, Op::Lds])
        .finish();
    // Drivers may record a sign-extended address.
    let code_object = Some((LOAD_ADDRESS | 0xffff << 48, object.elf()));
    Rgp {
        gfx_ip,
        streams: vec![(0, 0, vec![]), (3, TRACED_CU.into(), tokens)],
        code_object,
        ..Rgp::example()
    }
}

#[test]
fn both_containers_give_the_device_clocks_and_queue_events() {
    for container in CONTAINERS {
        let sandbox = converted(&container(&Rgp::example()));
        let agents = sandbox.select(
            "lake",
            "agents",
            "agent_id type name cu_count se_count simd_count lds_bytes vram_bytes gpu_hz",
        );
        assert_eq!(
            agents,
            json!([[
                0,
                "GPU",
                "GENERATED",
                96,
                6,
                192,
                65_536,
                8u64 << 30,
                GPU_HZ
            ]])
        );
        assert_eq!(
            sandbox.select("lake", "captures", "source status agent_id gfx_ip"),
            json!([["rgp", "complete", 0, 11]])
        );
        let clocks = json!([
            [1_000_000, 500_000, GPU_HZ, null],
            [2_000_100, 600_000, GPU_HZ, null]
        ]);
        assert_eq!(
            sandbox.select("lake", "clocks", "host_ns gpu_ticks gpu_hz se"),
            clocks
        );
        // The begin is halfway between the calibrations, and the end lies past the last.
        let events = json!([
            ["queue_submit", "compute 0", 1_100_000, null],
            ["queue_submit_gpu_begin", "compute 0", 1_500_050, 550_000],
            ["queue_submit_gpu_end", "compute 0", 2_100_100, 610_000]
        ]);
        assert_eq!(
            sandbox.select("lake", "events", "kind name host_ns gpu_ticks"),
            events
        );
        assert_eq!(
            sandbox.rows("lake", "events")[0]["detail"],
            r#"{"api_id":0,"command_buffer":3,"frame":12,"position":0}"#
        );
    }
}

#[test]
fn streamed_counters_keep_their_block_instance_and_event() {
    let series = [
        (json!([null, "SQ", 0, 4, null]), [10.0, 20.0]),
        (json!([null, "GL2C", 3, 42, null]), [7.0, 65_535.0]),
        (json!(["L2 hit", null, null, null, "percent"]), [50.0, 12.5]),
        (
            json!(["L2 hit: Hits", null, null, null, "count"]),
            [4.0, 1.0],
        ),
    ];
    for container in CONTAINERS {
        let sandbox = converted(&container(&Rgp::example()));
        let names: Value = series
            .iter()
            .flat_map(|(name, _)| [name.clone(), name.clone()])
            .collect();
        assert_eq!(
            sandbox.select(
                "lake",
                "device_counters",
                "counter block instance event_index unit"
            ),
            names
        );
        let values = series.iter().flat_map(|(_, [a, b])| {
            [
                json!([550_000, 1_500_050, a]),
                json!([560_000, 1_600_060, b]),
            ]
        });
        assert_eq!(
            sandbox.select("lake", "device_counters", "spm_ticks time_ns value"),
            values.collect::<Value>()
        );

        let in_cycles = converted(&container(&Rgp {
            spm_ticks: vec![4096, 8192],
            ..Rgp::example()
        }));
        assert_eq!(
            in_cycles.select("lake", "device_counters", "spm_ticks time_ns")[1],
            json!([8192, null])
        );
    }
}

#[test]
fn cpu_ticks_are_scaled_by_their_rate_and_never_taken_for_nanoseconds() {
    let windows = Rgp {
        cpu_hz: Some(10_000_000),
        calibrations: vec![(50, 500_000)],
        ..Rgp::example()
    };
    for container in CONTAINERS {
        assert_eq!(
            converted(&container(&windows)).select("lake", "clocks", "host_ns"),
            json!([[5000]])
        );
    }
    let sandbox = converted(
        &Rgp {
            cpu_hz: None,
            ..windows
        }
        .rdf(),
    );
    assert_eq!(
        sandbox.select("lake", "clocks", "host_ns gpu_ticks"),
        json!([[null, 500_000]])
    );
    assert_eq!(
        sandbox.select("lake", "events", "kind detail")[0],
        json!(["calibration", r#"{"cpu_ticks":50}"#])
    );
}

#[test]
fn waves_are_stitched_against_the_embedded_code() {
    let captures = [
        traced(Stream::without_header(Gpu::Gfx9), 9, Target::Gfx950),
        traced(Stream::new(Gpu::Gfx9), 9, Target::Gfx950),
        traced(Stream::new(Gpu::Gfx10), 10, Target::Gfx1030),
        traced(Stream::new(Gpu::Gfx11), 11, Target::Gfx1100),
        traced(Stream::new(Gpu::Gfx12), 12, Target::Gfx1200),
    ];
    for (capture, container) in captures
        .iter()
        .flat_map(|capture| CONTAINERS.map(|container| (capture, container)))
    {
        let sandbox = converted(&container(capture));
        let expected = json!([["complete", capture.gfx_ip, "_amdgpu_cs_main@blur"]]);
        assert_eq!(
            sandbox.select("lake", "captures", "status gfx_ip kernel_name"),
            expected
        );
        assert_eq!(sandbox.select("lake", "waves", "se"), json!([[3]]));
        let code = sandbox.select("lake", "code", "class hits");
        assert_eq!(
            code.as_array().unwrap()[..3],
            [json!(["salu", 1]), json!(["valu", 1]), json!(["lds", 1])]
        );
    }
}

#[test]
fn markers_come_once_and_on_the_host_clock() {
    let boot: u64 = 7 << 36;
    let mut stream = Stream::new(Gpu::Gfx11);
    // The stream holds only the low 36 bits of these ticks.
    stream.at(1000).clock(1000).at(2000);
    let words = [
        5 | 2 << 12,
        4,
        u32::from_le_bytes(*b"post"),
        12 | 1 << 7,
        API_HASH as u32,
        0,
        6 << 7 | 1 << 31,
        0,
        1,
        8,
        4,
        1,
    ];
    for (word, register) in words.into_iter().zip([0xc342, 0xc343].into_iter().cycle()) {
        stream.register(register, word);
    }
    stream.at(3000).clock(1100);
    let mut capture = Rgp {
        calibrations: vec![(9_000_000, boot)],
        submits: vec![],
        ..traced(stream, 11, Target::Gfx1100)
    };
    capture.streams[0].2 = capture.streams[1].2.clone();
    for container in CONTAINERS {
        let sandbox = converted(&container(&capture));
        let mut events = sandbox.rows("lake", "events");
        events.retain(|event| !event["cycle"].is_null() && event["kind"] != "dispatch");
        let found: Value = events
            .iter()
            .map(|event| json!([event["kind"], event["name"], event["host_ns"]]))
            .collect();
        let time = 9_010_500;
        assert_eq!(
            found,
            json!([
                ["label_push", "post", time],
                ["bind_pipeline", "blur", time],
                ["command", "dispatch", time]
            ])
        );
        assert!(
            events[2]["detail"]
                .as_str()
                .unwrap()
                .contains(r#""size":[8,4,1]"#)
        );
        assert_eq!(
            sandbox.select("lake", "timebases", "shader_hz assumed")[0],
            json!([2e9, false])
        );
    }
}

#[test]
fn what_is_no_profile_is_an_error_that_says_why() {
    let (classic, rdf) = (Rgp::example().classic(), Rgp::example().rdf());
    let without_trace = Rgp {
        streams: vec![],
        ..Rgp::example()
    };
    for (bytes, explanation) in [
        (&[][..], "empty (0 bytes)"),
        (&classic[..30], "cut off within its header"),
        (&rdf[..rdf.len() - 1], "index lies outside the file"),
        (b"<html>Not found</html>", "not an RGP capture"),
        (
            &without_trace.rdf(),
            "not an RGP profile: it has no SqttData",
        ),
    ] {
        convert(bytes)
            .1
            .exits(1)
            .says("frame.rgp: ")
            .says(explanation);
    }
    convert(&without_trace.classic())
        .1
        .exits(0)
        .says("no thread trace");
}

#[test]
fn a_damaged_chunk_costs_only_itself() {
    let capture = traced(Stream::new(Gpu::Gfx11), 11, Target::Gfx1100);
    let (classic, rdf) = (capture.classic(), capture.rdf());
    let patched = |bytes: &[u8], from_end: usize, value: &[u8]| {
        let mut bytes = bytes.to_vec();
        let at = bytes.len() - from_end;
        bytes[at..at + value.len()].copy_from_slice(value);
        bytes
    };
    let tokens = capture.streams[1].2.len();
    for (bytes, explanation) in [
        (classic[..classic.len() - 2].to_vec(), "the file is cut off"),
        (
            patched(&classic, tokens + 8, &i32::MAX.to_le_bytes()),
            "lies outside the file",
        ),
        (patched(&classic, tokens + 16, &[0; 4]), "impossible size"),
        (
            patched(&rdf, 24, &u64::MAX.to_le_bytes()),
            "lies outside the file",
        ),
        (
            patched(&rdf, 8, &(1u64 << 60).to_le_bytes()),
            "claims 1152921504606846976 bytes",
        ),
        (
            patched(&rdf, 8, &(1u64 << 31).to_le_bytes()),
            "claims 2147483648 bytes",
        ),
    ] {
        let (sandbox, run) = convert(&bytes);
        run.exits(0).says(explanation);
        assert_eq!(
            sandbox.select("lake", "captures", "status"),
            json!([["partial"]]),
            "{explanation}"
        );
        assert_eq!(sandbox.rows("lake", "device_counters").len(), 8);
    }
}

#[test]
fn no_change_to_a_file_crashes_its_reader() {
    use crate::generator::run::{self, Schema, Writer};
    let sandbox = Sandbox::new();
    let (clean, process) = (sandbox.path("clean"), run::Run::example());
    process.write_csv(&clean);
    process.write_json(&clean);
    process.write_rocpd(&clean, Schema::V3);
    process.write_perfetto(&clean, Writer::Direct);
    let capture = traced(Stream::new(Gpu::Gfx11), 11, Target::Gfx1100);
    fs::write(clean.join("classic.rgp"), capture.classic()).unwrap();
    fs::write(clean.join("rdf.rgp"), capture.rdf()).unwrap();

    let mut random = fastrand::Rng::with_seed(4);
    for (file, (name, bytes)) in crate::harness::files_under(&clean).into_iter().enumerate() {
        for round in 0..8 {
            let mut bytes = bytes.clone();
            for _ in 0..=bytes.len() / 100 {
                let at = random.usize(..bytes.len());
                bytes[at] = [0, 0xff, b'"', random.u8(..)][round % 4];
            }
            let folder = sandbox.path(&format!("in/{file}-{round}"));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(&name), bytes).unwrap();
        }
    }
    let run = sandbox.run(&["convert", "in", "-o", "lake", "--tables", "dispatches"]);
    assert!(
        matches!(run.code, Some(0 | 1)) && !run.stderr.contains("panicked"),
        "{run:#?}"
    );
    assert!(sandbox.rows("lake", "captures").len() > 16);
}

#[test]
fn a_chunk_that_is_not_read_is_named() {
    for (container, name) in CONTAINERS.into_iter().zip(["type 77", "NotYetInvented"]) {
        let rows = converted(&container(&Rgp::example())).rows("lake", "diagnostics");
        let row = rows
            .iter()
            .find(|row| row["kind"] == "unread_chunks")
            .unwrap();
        assert_eq!(row["count"], 1);
        assert!(row["message"].as_str().unwrap().contains(name), "{row}");
    }
}

#[test]
fn compute_units_are_counted_from_the_mask() {
    // The second of four engines is fused off.
    let cu_mask = vec![0x3ff, 0x3ff, 0, 0, 0x3ff, 0x3ff, 0x3ff, 0x3ff];
    let capture = Rgp {
        cu_mask,
        ..Rgp::example()
    };
    for container in CONTAINERS {
        assert_eq!(
            converted(&container(&capture)).select("lake", "agents", "cu_count simd_count"),
            json!([[60, 120]])
        );
    }
}

#[test]
fn commands_have_the_names_of_the_programs_api() {
    let mut stream = Stream::new(Gpu::Gfx11);
    for (command, number) in [0, 5, 6, 8].into_iter().zip(0..) {
        for word in [command << 7, 0, number] {
            stream.register(0xc342, word);
        }
    }
    let streams = vec![(0, 0, stream.finish())];
    for (is_hip, expected) in [
        (true, ["kernel", "fill", "copy", "barrier"]),
        (false, ["draw", "draw", "dispatch", "transfer"]),
    ] {
        let capture = Rgp {
            is_hip,
            streams: streams.clone(),
            ..Rgp::example()
        };
        for container in CONTAINERS {
            let events = converted(&container(&capture)).rows("lake", "events");
            let commands = events.iter().filter(|event| event["kind"] == "command");
            let names: Vec<_> = commands
                .map(|event| event["name"].as_str().unwrap())
                .collect();
            assert_eq!(names, expected);
        }
    }
}
