//! `blame` and `barriers`, on traces that can be worked out on paper.

use std::fs;

use serde_json::{Value, json};

use crate::generator::known::{program, wave};
use crate::generator::trace::{
    Gemm, IMMED, JUMP, LDS, MESSAGE, SALU, SMEM, Trace, VALU, VMEM, Wave,
};
use crate::generator::ui::Layout;
use crate::releases::unpack_dataset;
use crate::summaries::Lake;

const LOAD: &str = "global_load_dword v0, v1, off";
const READ: &str = "ds_read_b32 v0, v1";
const SCALAR_LOAD: &str = "s_load_dword s0, s[0:1], 0x0";
const ADD: &str = "v_add_f32 v0, v0, v0";
const BARRIER: &str = "s_barrier";

fn category(text: &str) -> i64 {
    match text {
        _ if text.starts_with("global_") || text.starts_with("flat_") => VMEM,
        _ if text.starts_with("s_wait") || text.starts_with(BARRIER) => IMMED,
        READ => LDS,
        SCALAR_LOAD => SMEM,
        ADD => VALU,
        _ => SALU,
    }
}

/// A wave that runs lines of `texts`, each for some cycles. Waits and barriers stall for all.
fn running(texts: &[&str], slot: i64, steps: &[(i64, i64)]) -> Wave {
    let step = |&(line, cycles): &(i64, i64)| {
        let category = category(texts[line as usize - 1]);
        let stall = if category == IMMED { cycles } else { 0 };
        (line, category, stall, cycles)
    };
    wave(slot, &Vec::from_iter(steps.iter().map(step)))
}

/// One wave that runs each instruction once, for so many cycles.
fn straight(steps: &[(&str, i64)]) -> Trace {
    let texts = Vec::from_iter(steps.iter().map(|&(text, _)| text));
    let steps = Vec::from_iter((1..).zip(steps.iter().map(|&(_, cycles)| cycles)));
    program(&texts, vec![running(&texts, 0, &steps)])
}

/// A dataset of `trace`, as if a GPU of that generation had run it.
fn on_generation(gfx_ip: u32, trace: &Trace) -> Lake {
    let lake = Lake::of(&[]);
    let index = trace.write_ui(&lake.0.path("a"), 1).join("filenames.json");
    let text = fs::read_to_string(&index).unwrap();
    let text = text.replace("\"gfxip\":9", &format!("\"gfxip\":{gfx_ip}"));
    fs::write(&index, text).unwrap();
    lake.0.ok(&["convert", "a", "-o", "lake"]);
    lake
}

/// The rows of `blame` that have any: the access's line, or else the row's text, and the cycles.
fn blamed(lake: &Lake) -> Value {
    let rows = lake.select("blame", "code_id text blamed_cycles");
    let rows = rows.as_array().unwrap().iter().filter(|row| row[2] != 0);
    rows.map(|row| json!([row[usize::from(row[0].is_null())], row[2]]))
        .collect()
}

#[test]
fn a_wait_is_blamed_on_the_youngest_access_that_it_retires() {
    let trace = straight(&[
        (LOAD, 4),
        (LOAD, 4),
        (LOAD, 4),
        (ADD, 88),
        ("s_waitcnt vmcnt(1)", 600),
        ("s_waitcnt vmcnt(0)", 296),
        ("s_waitcnt vmcnt(0)", 4),
    ]);
    let columns = "code_id text blamed_cycles share_percent stalls wait_code_id lead_p50_cycles \
                   latency_p50_cycles";
    assert_eq!(
        Lake::of(&[("a", &trace)]).select("blame", columns),
        json!([
            [2, LOAD, 600, 60.0, 1, 5, 96, 696],
            [3, LOAD, 296, 29.6, 1, 6, 692, 988],
            [null, "nothing", 4, 0.4, null, null, null, null],
            [1, LOAD, 0, 0.0, 0, 5, 100, null],
        ])
    );
}

#[test]
fn stall_is_ambiguous_unless_order_or_times_settle_it() {
    const BOTH: &str = "s_waitcnt vmcnt(0) lgkmcnt(0)";
    const ALL_LDS: &str = "s_waitcnt lgkmcnt(0)";
    let flat = "flat_load_dword v0, v[0:1]";
    let cases: [(&[(&str, i64)], Value); 7] = [
        (&[(SCALAR_LOAD, 4), (ALL_LDS, 200)], json!([[1, 200]])),
        (
            &[(SCALAR_LOAD, 4), (SCALAR_LOAD, 4), (ALL_LDS, 200)],
            json!([["ambiguous", 200]]),
        ),
        (
            &[(SCALAR_LOAD, 4), (READ, 4), ("s_waitcnt lgkmcnt(1)", 80)],
            json!([["ambiguous", 80]]),
        ),
        (
            &[(flat, 4), (flat, 4), (BOTH, 900)],
            json!([["ambiguous", 900]]),
        ),
        (&[(LOAD, 4), (READ, 4), (BOTH, 900)], json!([[1, 900]])),
        (&[(LOAD, 900), (READ, 4), (BOTH, 80)], json!([[2, 80]])),
        (
            &[(LOAD, 4), (READ, 4), (BOTH, 300)],
            json!([["ambiguous", 300]]),
        ),
    ];
    for (steps, expected) in cases {
        let lake = Lake::of(&[("a", &straight(steps))]);
        assert_eq!(blamed(&lake), expected, "{steps:?}");
    }
}

#[test]
fn each_generation_has_its_own_counters() {
    let store = "global_store_dword v0, v1, off";
    let trace = straight(&[(LOAD, 4), (store, 4), ("s_waitcnt vmcnt(0)", 500)]);
    assert_eq!(blamed(&on_generation(9, &trace)), json!([[2, 500]]));
    assert_eq!(blamed(&on_generation(11, &trace)), json!([[1, 500]]));

    let trace = straight(&[
        (READ, 4),
        (SCALAR_LOAD, 4),
        (LOAD, 4),
        ("s_wait_dscnt 0x0", 200),
        ("s_wait_kmcnt 0x0", 100),
        ("s_wait_loadcnt 0x0", 50),
    ]);
    let expected = json!([[1, 200], [2, 100], [3, 50]]);
    assert_eq!(blamed(&on_generation(12, &trace)), expected);
}

#[test]
fn no_access_is_blamed_across_waves_or_past_an_unknown_instruction() {
    let texts = [LOAD, "s_waitcnt vmcnt(0)"];
    let (load, wait) = ((1, VMEM, 0, 4), (2, IMMED, 100, 100));
    let waves = vec![
        wave(0, &[load]),
        wave(1, &[wait]),
        wave(2, &[load, (0, VMEM, 0, 4), wait]),
    ];
    let lake = Lake::of(&[("a", &program(&texts, waves))]);
    assert_eq!(blamed(&lake), json!([["ambiguous", 200]]));
    lake.query("blame").says("`quality`");
}

#[test]
fn a_load_of_the_previous_iteration_is_followed_and_waits_count_by_execution() {
    let texts = [
        READ,
        "s_waitcnt vmcnt(0) lgkmcnt(0)",
        LOAD,
        "s_branch 65533",
    ];
    let mut steps = vec![(1, LDS, 0, 4)];
    for iteration in 1..=10 {
        let stall = 100 * iteration;
        steps.extend([(2, IMMED, stall, stall), (3, VMEM, 0, 4), (4, JUMP, 0, 4)]);
    }
    let mut wave = wave(0, &steps);
    wave.waits = [vec![(2, vec![1])], vec![(2, vec![3]); 9]].concat();
    let lake = Lake::of(&[("a", &program(&texts, vec![wave]))]);
    let columns = "code_id blamed_cycles lead_p50_cycles latency_p10_cycles latency_p50_cycles \
                   latency_p90_cycles";
    assert_eq!(
        lake.select("blame --top 1", columns),
        json!([[3, 5400, 8, 208, 608, 1008]])
    );
    assert_eq!(
        lake.select("waits", "waits_for"),
        json!([["0.9 global_load_dword, 0.1 ds_read_b32"]])
    );
}

#[test]
fn lines_show_the_blame_on_the_line_of_the_load() {
    let trace = Gemm::default().trace();
    let lake = Lake::of(&[("a", &trace)]);
    let [_, _, stall, _] = trace.code_totals()[7];
    let lines = lake.select("lines", "source_line blamed_cycles");
    let lines = lines.as_array().unwrap();
    assert_eq!(lines[0], json!([6, 0]));
    assert!(lines.contains(&json!([5, stall])), "{lines:?}");

    let lake = Lake::of(&[]);
    lake.add("a", &trace, 1, &["--tables", "waves,code"]);
    assert_eq!(
        lake.select("lines --top 1", "source_line blamed_cycles"),
        json!([[6, null]])
    );
    lake.query("blame").exits(0).says("--tables instructions");
    lake.query("findings")
        .prints("1. ")
        .says("--tables instructions");
}

const EPISODES: &str = "code_id cause cause_code_id episodes waves_per_episode skew_cycles";

#[test]
fn waves_that_are_released_together_meet_whatever_their_barrier() {
    let texts = [ADD, BARRIER, LOAD, "s_waitcnt vmcnt(0)", BARRIER];
    let computing = |slot, work| running(&texts, slot, &[(1, work), (2, 508 - work)]);
    let loading = running(&texts, 2, &[(3, 4), (4, 496), (5, 4)]);
    let waves = vec![
        computing(0, 100),
        computing(1, 200),
        loading.clone(),
        // These two are released with the others, but on another compute unit and engine.
        Wave {
            cu: 2,
            ..computing(3, 100)
        },
        Wave { se: 1, ..loading },
        running(&texts, 4, &[(1, 100), (2, 500)]),
    ];
    let lake = Lake::of(&[("a", &program(&texts, waves))]);
    assert_eq!(
        lake.select("barriers", EPISODES),
        json!([[5, "wait_vmem", 4, 1, 3.0, 700]])
    );
    let share = 100.0 * 700.0 / (3.0 * 508.0 + 2.0 * 504.0 + 600.0);
    assert_eq!(
        lake.select("barriers", "skew_percent"),
        json!([[(share * 100.0_f64).round() / 100.0]])
    );
}

#[test]
fn every_way_to_trace_a_barrier_gives_the_same_episode() {
    type Step = (i64, i64, i64, i64);
    let expected = |line| json!([[line, "valu", 1, 1, 2.0, 300]]);
    let trace = |texts: &[&str], steps: fn(i64) -> Vec<Step>| {
        let waves = [(0, 100), (1, 400)].map(|(slot, work)| {
            wave(
                slot,
                &[vec![(1, VALU, 0, work)], steps(420 - work)].concat(),
            )
        });
        program(texts, waves.into())
    };

    let two_records = trace(&[ADD, BARRIER], |left| {
        vec![(2, MESSAGE, 0, 4), (2, IMMED, left - 4, left - 4)]
    });
    let lake = on_generation(9, &two_records);
    assert_eq!(lake.select("barriers", EPISODES), expected(2));

    let mut as_a_gap = trace(&[ADD, BARRIER, ADD], |left| {
        vec![(2, IMMED, 0, left), (3, VALU, 0, 1)]
    });
    for wave in &mut as_a_gap.waves {
        wave.instructions[1][3] = 1;
    }
    let lake = on_generation(11, &as_a_gap);
    assert_eq!(lake.select("barriers", EPISODES), expected(2));
    lake.query("barriers").says("lower bound");

    let split = trace(&[ADD, "s_barrier_signal -1", "s_barrier_wait -1"], |left| {
        vec![(2, MESSAGE, 0, 1), (3, IMMED, 0, left - 1)]
    });
    let lake = on_generation(12, &split);
    assert_eq!(lake.select("barriers", EPISODES), expected(3));
}

#[test]
fn a_label_pools_blame_and_skew() {
    let texts = [LOAD, "s_waitcnt vmcnt(0)", BARRIER];
    let lake = Lake::of(&[]);
    for (dispatch, name, stall) in [(1, "a", 192), (2, "b", 392)] {
        let waves = vec![
            running(&texts, 0, &[(1, 4), (2, stall), (3, 4)]),
            running(&texts, 1, &[(3, stall + 8)]),
        ];
        lake.add(name, &program(&texts, waves), dispatch, &["--label", "k=v"]);
    }
    assert_eq!(
        lake.select("blame --by k", "code_id hits blamed_cycles share_percent"),
        json!([[null, 2, 584, 48.67]])
    );
    assert_eq!(
        lake.select("barriers --by k", "episodes skew_cycles skew_percent"),
        json!([[2, 592, 49.33]])
    );
}

#[test]
fn a_listing_without_the_table_of_waits_is_enough() {
    let trace = Gemm::default().trace();
    let lake = Lake::of(&[]);
    trace.write_ui_as(&lake.0.path("a"), 1, Layout::Indented);
    lake.0.ok(&["convert", "a", "-o", "lake"]);
    assert_eq!(blamed(&lake), blamed(&Lake::of(&[("a", &trace)])));
}

#[test]
fn times_at_the_ends_of_the_range_break_nothing() {
    let trace = Gemm::default().trace();
    let extremes = [i64::MAX, i64::MIN, -1, 0, 1 << 62];
    let mut rows = trace.waves[0].instructions.clone();
    for (row, n) in rows.iter_mut().zip(0..) {
        row[[0, 2, 3][n % 3]] = extremes[n % extremes.len()];
    }
    // Patched into the file, since the generator's own totals would overflow.
    let lake = Lake::of(&[]);
    let folder = trace.write_ui(&lake.0.path("a"), 1);
    let file = folder.join("se0_sm0_sl0_wv0.json");
    let mut wave: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    wave["wave"]["instructions"] = json!(rows);
    fs::write(file, wave.to_string()).unwrap();
    lake.0.ok(&["convert", "a", "-o", "lake"]);
    for summary in ["blame", "barriers", "findings"] {
        assert_ne!(lake.select(summary, "name"), json!([]), "{summary}");
    }
}

/// The first release's dataset has JSON, raw files of four generations and `.rgp`, most of the
/// latter without disassembly.
#[test]
fn a_version_1_dataset_has_the_same_causes_as_its_inputs_have_today() {
    let (old, new) = (Lake::of(&[]), Lake::of(&[]));
    unpack_dataset("loose", &old.0.path("lake"));
    unpack_dataset("inputs", &new.0.path("inputs"));
    new.0.ok(&["convert", "inputs/ui", "-o", "lake"]);
    let rows = |lake: &Lake, words, columns| {
        let rows = lake.select(words, &format!("capture_id {columns}"));
        rows.as_array().unwrap().clone()
    };
    for (summary, columns) in [
        ("blame", "address blamed_cycles latency_p50_cycles"),
        ("barriers", "address cause skew_cycles"),
        ("findings", "rule at_most_percent evidence"),
    ] {
        let (before, today) = (rows(&old, summary, columns), rows(&new, summary, columns));
        assert!(!today.is_empty(), "{summary}");
        for row in &today {
            assert!(before.contains(row), "{summary}: {row}");
        }
    }

    let totals = |summary, column| {
        let mut totals = std::collections::BTreeMap::new();
        for row in rows(&old, summary, column) {
            *totals.entry(row[0].to_string()).or_insert(0) += row[1].as_i64().unwrap();
        }
        totals.retain(|_, cycles| *cycles > 0);
        totals
    };
    let stalls = totals("waits", "stall_cycles");
    assert!(stalls.len() > 10);
    assert_eq!(totals("blame", "blamed_cycles"), stalls);
}
