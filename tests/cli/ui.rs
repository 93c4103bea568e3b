//! `ui_output` folders in each layout give the rows that the generator put in.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::generator::known;
use crate::generator::trace::{Gemm, KERNEL_SYMBOL, SOURCE, SOURCE_PATH, Trace, Wave};
use crate::generator::ui::{Layout, write_sample};
use crate::harness::{SAMPLE, Sandbox, files_under};

const STATES: [&str; 5] = ["empty", "idle", "exec", "wait", "stall"];

fn converted(trace: &Trace, layout: Layout) -> Sandbox {
    let sandbox = Sandbox::new();
    trace.write_ui_as(&sandbox.path("in"), 3, layout);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    sandbox
}

/// In the order of `wave_id`.
fn waves_of(trace: &Trace) -> Vec<&Wave> {
    let mut waves: Vec<_> = trace.waves.iter().collect();
    waves.sort_by_key(|wave| (wave.se, wave.simd, wave.slot, wave.begin));
    waves
}

#[test]
fn every_layout_gives_the_instructions_states_and_totals() {
    let trace = Gemm {
        waves: 12,
        iterations: 3,
        ..Gemm::default()
    }
    .trace();
    let categories = "none smem salu vmem flat lds valu jump next immed context message"
        .split(' ')
        .collect::<Vec<_>>();
    let (mut instructions, mut states) = (Vec::new(), Vec::new());
    for (id, wave) in waves_of(&trace).into_iter().enumerate() {
        for (seq, &[time, category, stall, duration, line]) in wave.instructions.iter().enumerate()
        {
            instructions.push(json!([
                id,
                seq,
                time,
                categories[category as usize],
                stall,
                duration,
                line
            ]));
        }
        wave.timeline
            .iter()
            .fold(wave.begin, |time, &[state, cycles]| {
                states.push(json!([id, time, STATES[state as usize], cycles]));
                time + cycles
            });
    }
    let counts = |state: usize| {
        trace
            .wave_counts(state as i64)
            .into_iter()
            .map(move |(t, n)| json!([STATES[state], t, n]))
    };

    for layout in [Layout::Packed, Layout::Current, Layout::Indented] {
        let sandbox = converted(&trace, layout);
        let select = |table, columns| sandbox.select("lake", table, columns);
        assert_eq!(
            select(
                "instructions",
                "wave_id seq cycle category stall_cycles duration_cycles code_id"
            ),
            json!(instructions)
        );
        assert_eq!(
            select("wave_states", "wave_id cycle state duration_cycles"),
            json!(states)
        );
        assert_eq!(
            select("wstates", "state cycle waves"),
            (1..=4).flat_map(counts).collect::<Value>()
        );
        let totals = select(
            "code",
            "hits total_duration_cycles total_stall_cycles total_idle_cycles",
        );
        assert_eq!(totals, json!(trace.code_totals()[1..]));
        assert_eq!(
            select("kernels", "kernel_id name address"),
            json!([[2, KERNEL_SYMBOL, 0x1600]])
        );
        assert_eq!(select("waves", "kernel_id"), json!(vec![[2]; 24]));
        // Five further fields in each of 96 events.
        let unread = match layout {
            Layout::Indented => json!([["info", "unread_values", "occupancy.json", 5 * 96]]),
            _ => json!([]),
        };
        assert_eq!(select("diagnostics", "severity kind file count"), unread);
        let capture = select(
            "captures",
            "name status agent_handle dispatch_id kernel_name wave_count shader_hz",
        );
        assert_eq!(
            capture,
            json!([[
                "in/ui_output_agent_4711_dispatch_3",
                "complete",
                4711,
                3,
                KERNEL_SYMBOL,
                24,
                2e9
            ]])
        );
        let occupancy = sandbox.rows("lake", "occupancy");
        assert_eq!(
            (
                occupancy.len(),
                occupancy
                    .iter()
                    .filter(|row| !row["wave_id"].is_null())
                    .count()
            ),
            (48, 24)
        );
    }
}

#[test]
fn waits_code_counters_and_sources_arrive() {
    let trace = Gemm {
        engines: 1,
        waves: 1,
        iterations: 4,
        ..Gemm::default()
    }
    .trace();
    let sandbox = converted(&trace, Layout::Current);
    let waits = json!([
        [4, 1, 1],
        [7, 5, 4],
        [7, 6, 4],
        [12, 8, 4],
        [12, 9, 4],
        [12, 11, 4]
    ]);
    assert_eq!(
        sandbox.select("lake", "waits", "code_id producer_code_id count"),
        waits
    );
    let code = sandbox.select(
        "lake",
        "code",
        "mnemonic class source_file source_line branch_target_code_id",
    );
    assert_eq!(
        code[21],
        json!(["s_cbranch_scc1", "branch", SOURCE_PATH, 4, 5])
    );
    assert_eq!(
        sandbox.select("lake", "source_files", "path content"),
        json!([[SOURCE_PATH, SOURCE]])
    );

    let mut sums = BTreeMap::new();
    let counters = sandbox.rows("lake", "perfcounters");
    for row in &counters {
        *sums.entry(row["counter"].as_str().unwrap()).or_insert(0) +=
            row["value"].as_i64().unwrap();
    }
    assert_eq!(
        (
            sums.len(),
            sums["SQ_VALU_MFMA_BUSY_CYCLES"],
            sums["SQ_ACTIVE_INST_VMEM"]
        ),
        (5, 4 * 6 * 16, 9)
    );
    assert_eq!(
        [
            &counters[0]["interval_cycles"],
            &counters[5]["interval_cycles"]
        ],
        [&Value::Null, &json!(512)]
    );
}

#[test]
fn the_indented_layout_adds_shader_data_the_other_simd_and_events() {
    let sandbox = converted(&Gemm::default().trace(), Layout::Indented);
    let select = |table, columns| sandbox.select("lake", table, columns);
    assert_eq!(
        select("shader_data", "se cu simd slot cycle value flags"),
        json!([[0, 1, 2, 3, 20_100, -1, 1]])
    );
    assert_eq!(
        select("other_simd", "se cu cycle category duration_cycles"),
        json!([[0, 1, 20_200, "lds", 8]])
    );
    assert_eq!(
        select("events", "kind name cycle detail"),
        json!([["dispatch", KERNEL_SYMBOL, 19_000, r#"{"vgprs":24}"#]])
    );
}

#[test]
fn files_saved_again_give_the_same_rows() {
    let trace = Gemm {
        waves: 2,
        ..Gemm::default()
    }
    .trace();
    let (clean, resaved) = (converted(&trace, Layout::Indented), Sandbox::new());
    fs::create_dir(resaved.path("renamed")).unwrap();
    for (name, content) in files_under(&clean.path("in/ui_output_agent_4711_dispatch_3")) {
        let text = format!(
            "\u{feff}{}\r\n\r\n",
            String::from_utf8(content).unwrap().replace('\n', "\r\n")
        );
        fs::write(
            resaved
                .path("renamed")
                .join(name.to_str().unwrap().to_uppercase()),
            text,
        )
        .unwrap();
    }
    resaved.ok(&["convert", "renamed", "-o", "lake"]);
    for (table, columns) in [
        ("instructions", "cycle code_id"),
        ("occupancy", "begin_cycle wave_id"),
        ("captures", "status"),
    ] {
        assert_eq!(
            resaved.select("lake", table, columns),
            clean.select("lake", table, columns)
        );
    }
}

#[test]
fn the_sample_is_what_the_generator_writes() {
    let sandbox = Sandbox::new();
    write_sample(&sandbox.path("sample"));
    let mut committed = files_under(SAMPLE.as_ref());
    committed
        .remove(std::path::Path::new("README.md"))
        .expect("the sample says that it is generated");
    assert!(
        committed == files_under(&sandbox.path("sample")),
        "see examples/sample/README.md"
    );
}

#[test]
fn gfx1250_has_its_waits_and_matrix_cycles() {
    let sandbox = Sandbox::new();
    let texts = [
        "s_wait_tensorcnt 0x0",
        "s_wait_asynccnt 0x1",
        "s_wait_xcnt 0x0",
        "v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[16:23], v[0:7]",
        "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v1, v2",
    ];
    let folder = known::program(&texts, vec![]).write_ui(&sandbox.path("in"), 1);
    let index = json!({"gfxip": 12, "version": "3.0.0"});
    fs::write(folder.join("filenames.json"), index.to_string()).unwrap();
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let wait = json!(["wait_vmem", null]);
    assert_eq!(
        sandbox.select("lake", "code", "class matrix_cycles"),
        json!([wait, wait, wait, ["matrix", 8], ["matrix", 16]])
    );
}
