//! The summaries of thread traces, on generated traces whose answers are known.

use serde_json::{Value, json};

use crate::generator::known::{self, MFMA};
use crate::generator::trace::{
    Gemm, IMMED, JUMP, LOOP_LINES, MFMAS_PER_ITERATION, Trace, VALU, Wave,
};
use crate::harness::{Run, Sandbox};

/// The dataset `lake`, with each trace under its name.
pub struct Lake(pub Sandbox);

impl Lake {
    pub fn of(traces: &[(&str, &Trace)]) -> Self {
        let lake = Self(Sandbox::new());
        for (dispatch, (name, trace)) in (1..).zip(traces) {
            lake.add(name, trace, dispatch, &[]);
        }
        lake
    }

    pub fn add(&self, name: &str, trace: &Trace, dispatch: u32, flags: &[&str]) {
        trace.write_ui(&self.0.path(name), dispatch);
        self.0
            .ok(&[&["convert", name, "-o", "lake"], flags].concat());
    }

    /// `words` follow `query lake`, and are separated by spaces.
    pub fn query(&self, words: &str) -> Run {
        self.0.run(
            &["query", "lake"]
                .into_iter()
                .chain(words.split_whitespace())
                .collect::<Vec<_>>(),
        )
    }

    /// Some columns of the answer, as a list of lists. Ratios are rounded to two decimals.
    #[track_caller]
    pub fn select(&self, words: &str, columns: &str) -> Value {
        let rows: Vec<Value> = serde_json::from_str(
            &self
                .query(&format!("{words} --format json"))
                .exits(0)
                .stdout,
        )
        .unwrap();
        let rounded = |value: &Value| {
            value
                .as_f64()
                .filter(|_| value.is_f64())
                .map_or(value.clone(), |value| json!(round(value)))
        };
        let pick = |row: &Value| {
            columns
                .split(' ')
                .map(|name| rounded(row.get(name).expect(name)))
                .collect::<Value>()
        };
        rows.iter().map(pick).collect()
    }
}

fn round(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

fn lifetime(trace: &Trace) -> i64 {
    trace.waves.iter().map(|wave| wave.end - wave.begin).sum()
}

#[test]
fn hotspots_rank_by_duration_plus_idle_or_by_what_is_asked() {
    let trace = Gemm::default().trace();
    let (lake, totals) = (Lake::of(&[("a", &trace)]), trace.code_totals());
    let [hits, duration, stall, idle] = totals[7];
    let share = round(100.0 * (duration + idle) as f64 / lifetime(&trace) as f64);
    let top = lake.select(
        "hotspots --top 1",
        "code_id hits duration_cycles stall_cycles share_percent source",
    );
    assert_eq!(
        top,
        json!([[7, hits, duration, stall, share, "gemm.hip:6"]])
    );
    let head = LOOP_LINES.0;
    assert_eq!(
        lake.select("hotspots --sort idle --top 1", "code_id idle_cycles"),
        json!([[head, totals[head][3]]])
    );
    assert_eq!(
        lake.select("hotspots --sort position --top 2", "code_id"),
        json!([[1], [2]])
    );
    lake.query("hotspots")
        .prints(&format!("{:#x}", trace.code[6].address));
}

#[test]
fn unknown_instructions_keep_their_share_of_every_ranking() {
    let lake = Lake::of(&[("a", &known::unstitched())]);
    for (summary, key) in [
        ("hotspots", "text"),
        ("classes", "class"),
        ("opcodes", "mnemonic"),
        ("exposed", "text"),
    ] {
        let top = lake.select(
            &format!("{summary} --top 1"),
            &format!("{key} hits stall_cycles share_percent"),
        );
        assert_eq!(top, json!([["unknown", 2, 46, 70.0]]), "{summary}");
    }
    assert_eq!(
        lake.select("lines", "source source_file share_percent"),
        json!([["unknown", null, 100.0]])
    );
    assert_eq!(
        lake.select("overview", "instructions duration_cycles limiter"),
        json!([[3, 100, "unknown"]])
    );
    lake.query("quality")
        .prints("1 of 3 executed instructions have an address");
    lake.query("loops").says("cannot be found");
}

#[test]
fn inlined_code_goes_to_the_innermost_frame_or_once_to_each() {
    let mut trace = known::program(
        &["v_a", "v_b"],
        vec![known::wave(0, &[(1, VALU, 0, 30), (2, VALU, 0, 10)])],
    );
    trace.code[0].source = "/s/a.h:2 -> /s/a.h:2 -> /s/b.h:? -> /s/k.hip:1".into();
    trace.code[1].source = "/s/k.hip:1".into();
    trace.sources = vec![
        ("/s/a.h".into(), "one\r\n  two\r\n".into()),
        ("/s/k.hip".into(), "call();".into()),
    ];
    let lake = Lake::of(&[("a", &trace)]);
    let lines = |words| lake.select(words, "source total_cycles source_text");
    assert_eq!(
        lines("lines"),
        json!([["a.h:2", 30, "  two"], ["k.hip:1", 10, "call();"]])
    );
    assert_eq!(
        lines("lines --inlined every"),
        json!([
            ["k.hip:1", 40, "call();"],
            ["a.h:2", 30, "  two"],
            ["b.h:?", 30, null]
        ])
    );
}

#[test]
fn the_main_loop_of_a_persistent_kernel_is_the_inner_one() {
    let lake = Lake::of(&[("a", &known::nested_loops(MFMA))]);
    let columns = "head_code_id tail_code_id depth back_edges iterations loop_cycles self_cycles cycles_per_iteration";
    assert_eq!(
        lake.select("loops", columns),
        json!([
            [2, 3, 1, 8, 10, 640, 640, 64.0],
            [1, 5, 0, 1, 2, 680, 40, 340.0]
        ])
    );
    assert_eq!(
        lake.select("loops --top 1", "matrix_wave_percent matrix_simd_percent"),
        json!([[50.0, 46.51]])
    );
    assert_eq!(
        lake.select("overview", "iterations_per_wave cycles_per_iteration"),
        json!([[10.0, 64.0]])
    );
}

#[test]
fn the_end_of_one_wave_and_the_start_of_the_next_make_no_loop() {
    let gemm = Gemm::default();
    let straight = Gemm {
        iterations: 1,
        ..gemm
    }
    .trace();
    let lake = Lake::of(&[("a", &gemm.trace()), ("b", &straight), ("c", &straight)]);
    let (waves, iterations) = ((gemm.engines * gemm.waves) as usize, gemm.iterations);
    assert_eq!(
        lake.select(
            "loops",
            "head_code_id tail_code_id waves iterations matrix_instructions"
        ),
        json!([[
            LOOP_LINES.0,
            LOOP_LINES.1,
            waves,
            waves * iterations,
            waves * iterations * MFMAS_PER_ITERATION
        ]])
    );
    lake.query("loops --capture b/")
        .says("no traced wave ran a loop");
}

#[test]
fn an_unknown_matrix_instruction_gives_null_until_its_cycles_are_given() {
    let lake = Lake::of(&[(
        "a",
        &known::nested_loops("v_mfma_f32_64x64x64_f2 a0, v0, v1, a0"),
    )]);
    let matrix = |words| {
        lake.select(
            words,
            "matrix_instructions matrix_cycles matrix_wave_percent matrix_simd_percent",
        )
    };
    assert_eq!(matrix("loops --top 1"), json!([[10, null, null, null]]));
    lake.query("loops")
        .says("--matrix-cycles v_mfma_f32_64x64x64_f2=N");
    assert_eq!(
        matrix("loops --top 1 --matrix-cycles V_MFMA_F32_64x64x64_F2=16"),
        json!([[10, 160, 25.0, 23.26]])
    );
    let table = lake.select(
        "matrix-cycles --matrix-cycles v_mfma_f32_32x32x8_f16=8",
        "mnemonic cycles overridden",
    );
    let listed: Vec<_> = table
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row[0] == "v_mfma_f32_32x32x8_f16")
        .collect();
    assert_eq!(listed, [&json!(["v_mfma_f32_32x32x8_f16", 8, true])]);
    lake.query("loops --matrix-cycles v_mfma=0").exits(2);
    lake.query("loops --matrix-cycles v_mfma_typo=3")
        .says("did not run `v_mfma_typo`; check its spelling");
}

#[test]
fn barriers_limit_a_kernel_only_while_its_matrix_units_have_room() {
    let lake = Lake::of(&[
        ("busy", &known::ping_pong(72)),
        ("idle", &known::ping_pong(312)),
    ]);
    let found = lake.select(
        "overview",
        "top_class top_class_percent matrix_simd_percent limiter",
    );
    assert_eq!(
        found,
        json!([
            ["barrier", 90.0, 80.0, "matrix"],
            ["barrier", 97.5, 20.0, "barrier"]
        ])
    );
}

#[test]
fn a_matrix_instruction_hides_waits_for_its_nominal_cycles() {
    // It issues in 4 cycles and runs for 32, of which the other wave waits through the last 28.
    let texts = [MFMA, "s_nop 0", "s_waitcnt vmcnt(0)"];
    let waves = vec![
        known::wave(0, &[(1, VALU, 0, 4)]),
        known::wave(1, &[(2, IMMED, 4, 4), (3, IMMED, 100, 100)]),
    ];
    let lake = Lake::of(&[("a", &known::program(&texts, waves))]);
    let of_wait = |flags| lake.select(&format!("exposed --top 1 {flags}"), "code_id hidden_cycles");
    assert_eq!(of_wait(""), json!([[3, 28]]));
    assert_eq!(
        of_wait("--matrix-cycles v_mfma_f32_32x32x8_f16=64"),
        json!([[3, 60]])
    );
}

#[test]
fn a_short_ranking_is_the_start_of_the_whole_one() {
    let gemm = |seed| Gemm {
        seed,
        ..Gemm::default()
    };
    let lake = Lake::of(&[("a", &gemm(1).trace()), ("b", &gemm(2).trace())]);
    for summary in ["hotspots", "exposed"] {
        for order in ["hits", "idle_cycles:asc", "text", "name:desc"] {
            let rows = |flags| {
                let words = format!("{summary} --order-by {order} {flags}");
                lake.select(&words, "name code_id")
            };
            let (all, first) = (rows(""), rows("--top 3"));
            assert_eq!(first, json!(all.as_array().unwrap()[..3]), "{order}");
        }
    }
}

#[test]
fn work_hides_the_waits_of_other_waves_and_whatever_ranks_below_it() {
    let lake = Lake::of(&[("a", &known::hidden_wait())]);
    let exposed = lake.select(
        "exposed",
        "code_id total_cycles hidden_cycles exposed_cycles",
    );
    assert_eq!(
        exposed,
        json!([
            [2, 60, 10, 50],
            [4, 50, 0, 50],
            [1, 40, 0, 40],
            [3, 50, 40, 10]
        ])
    );
    let pipes = lake.select("pipes --top 4", "unit hits busy_percent");
    assert_eq!(
        pipes,
        json!([
            ["matrix", 0, 0.0],
            ["valu", 1, 40.0],
            ["vmem", 0, 0.0],
            ["lds", 1, 20.0]
        ])
    );
    assert_eq!(
        lake.select(
            "states",
            "lifetime_cycles state_exec_cycles state_wait_percent"
        ),
        json!([[200, 90, 55.0]])
    );
}

#[test]
fn a_wait_names_the_loads_that_it_waited_for() {
    let lake = Lake::of(&[("a", &Gemm::default().trace())]);
    let top = lake.select("waits --top 1", "code_id producers edges waits_for");
    assert_eq!(top, json!([[7, 2, 320, "2 buffer_load_dwordx4"]]));
    assert_eq!(
        lake.select(
            "waits --producers --top 2",
            "code_id producer_code_id producer_edges"
        ),
        json!([[7, 5, 160], [7, 6, 160]])
    );
}

#[test]
fn occupancy_is_weighted_by_time_and_nets_the_events_of_one_cycle() {
    let lasting = |slot, begin, end| Wave {
        begin,
        end,
        ..known::wave(slot, &[])
    };
    let trace = known::program(
        &[],
        vec![lasting(0, 0, 80), lasting(1, 0, 16), lasting(2, 16, 40)],
    );
    let found = Lake::of(&[("a", &trace)]).select(
        "occupancy",
        "waves_started wave_cycles mean_waves_per_cu peak_waves_per_cu",
    );
    assert_eq!(found, json!([[3, 120, 1.5, 2]]));
}

#[test]
fn occupancy_over_the_span_counts_a_unit_that_has_finished_as_empty() {
    let on = |cu, end| Wave {
        cu,
        begin: 0,
        end,
        ..known::wave(0, &[])
    };
    let mut trace = known::program(&[], vec![on(1, 800)]);
    trace.other_waves = vec![on(2, 200)];
    let lake = Lake::of(&[("a", &trace)]);
    let means = lake.select("occupancy", "mean_waves_per_cu mean_waves_over_span");
    assert_eq!(means, json!([[1.0, 0.63]]));
}

#[test]
fn waves_without_a_start_follow_one_another_in_their_slot() {
    let lake = Lake::of(&[]);
    let mut trace = known::hidden_wait();
    let lasting = |n: i64| Wave {
        cu: 2,
        begin: 1000 + 16 * n,
        end: 1008 + 16 * n,
        ..Wave::default()
    };
    trace.other_waves = (0..6).map(lasting).collect();
    let file = trace.write_ui(&lake.0.path("a"), 1).join("occupancy.json");
    let mut events: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    // An event is its cycle, compute unit, SIMD, slot, and whether it is a start.
    events["0"]
        .as_array_mut()
        .unwrap()
        .retain(|event| event[1] != 2 || event[4] == 0);
    std::fs::write(file, events.to_string()).unwrap();
    lake.0.ok(&["convert", "a", "-o", "lake"]);
    assert_eq!(
        lake.select("occupancy", "cut_waves peak_waves_per_cu"),
        json!([[6, 2]])
    );
}

#[test]
fn overview_gives_the_busy_share_that_pipes_gives() {
    let waves = (0..2).map(|slot| known::wave(slot, &[(1, VALU, 0, 80), (2, IMMED, 20, 20)]));
    let trace = known::program(&["v_exp_f32 v0, v0", "s_barrier"], waves.collect());
    let lake = Lake::of(&[("a", &trace)]);
    assert_eq!(
        lake.select("pipes --top 2", "busy_percent"),
        json!([[0.0], [80.0]])
    );
    lake.query("overview").prints("busy for at least 80% of");

    let without_instructions = Lake::of(&[]);
    without_instructions.add("a", &trace, 1, &["--tables", "waves,code"]);
    without_instructions
        .query("overview")
        .prints("busy for at least 80% of");
}

#[test]
fn each_loop_has_its_own_part_of_the_matrix_use() {
    let repeated = |line, times| [(line, VALU, 56, 60), (line + 1, JUMP, 0, 4)].repeat(times);
    let wave = known::wave(0, &[repeated(1, 6), repeated(3, 2)].concat());
    let texts = [MFMA, "s_cbranch_scc1 65534", MFMA, "s_cbranch_scc1 65534"];
    let lake = Lake::of(&[("a", &known::program(&texts, vec![wave]))]);
    assert_eq!(
        lake.select("loops", "matrix_simd_percent own_matrix_simd_percent"),
        json!([[50.0, 37.5], [50.0, 12.5]])
    );
    lake.query("loops").prints("12.50");
}

#[test]
fn shares_that_add_up_to_more_than_the_whole_get_a_note() {
    let mut wave = known::wave(0, &[(1, VALU, 0, 50), (1, VALU, 0, 50)]);
    wave.instructions[0][3] = 80;
    let lake = Lake::of(&[("a", &known::program(&["v_exp_f32 v0, v0"], vec![wave]))]);
    lake.query("hotspots").says("add up to more than 100%");
}

#[test]
fn an_outlier_is_far_from_the_median_and_not_just_outside_close_quartiles() {
    let lifetimes = [100, 100, 100, 100, 100, 100, 104, 40];
    let waves = (0..)
        .zip(lifetimes)
        .map(|(slot, cycles)| known::wave(slot, &[(1, VALU, 0, cycles)]));
    let lake = Lake::of(&[("a", &known::program(&["v_nop"], waves.collect()))]);
    assert_eq!(
        lake.select("waves --top 2", "slot from_median_percent outlier"),
        json!([[7, -60.0, true], [6, 4.0, false]])
    );
}

#[test]
fn counters_are_summed_before_they_are_divided() {
    let mut trace = known::hidden_wait();
    trace.counter_names = [
        "SQ_BUSY_CU_CYCLES",
        "SQ_VALU_MFMA_BUSY_CYCLES",
        "C",
        "D",
        "SQ_ACTIVE_INST_LDS",
    ]
    .map(Into::into)
    .into();
    let samples = [
        [100, 60, 120, 0, 0, 1, 0],
        [200, 40, 80, 0, 0, 1, 0],
        [150, 30, 0, 0, 0, 1, 1],
        [100, 300, 0, 0, 0, 2, 0],
    ];
    trace.counters = samples.map(|sample| (0, sample)).into();
    let rows = Lake::of(&[("a", &trace)]).select("counters", "cu counter_index total busy_percent");
    let of = |index| {
        rows.as_array()
            .unwrap()
            .iter()
            .filter(|row| row[1] == index)
            .cloned()
            .collect::<Value>()
    };
    assert_eq!(
        of(1),
        json!([[null, 1, 200, 12.5], [1, 1, 200, 50.0], [2, 1, 0, 0.0]])
    );
    assert_eq!(of(4), json!([[null, 4, 30, 30.0], [1, 4, 30, 30.0]]));
}
