//! Each rule of `findings`, on a generated kernel with one planted cause, and on the same kernel
//! without it.

use serde_json::{Value, json};

use crate::generator::kernels::Kernel;
use crate::generator::known::MFMA;
use crate::summaries::Lake;

const LOAD: &str = "global_load_dword v0, v1, off";
const WIDE_LOAD: &str = "global_load_dwordx4 v[0:3], v4, off";
const WAIT: &str = "s_waitcnt vmcnt(0)";
const WAIT_LDS: &str = "s_waitcnt lgkmcnt(0)";
const ADD: &str = "v_add_f32 v0, v0, v0";
const COUNT: &str = "s_add_u32 s0, s0, 1";

fn rows(lake: &Lake, words: &str, columns: &str) -> Vec<Value> {
    lake.select(words, columns).as_array().unwrap().clone()
}

/// `rule` must be the only finding of `planted`, and its limiter that of `overview`. Its bound must
/// hold for `cured`, and be at most twice what that saves. Returns the dataset of `planted`.
#[track_caller]
fn check(rule: &str, limiter: &str, planted: &Kernel, cured: &Kernel) -> Lake {
    let lake = Lake::of(&[("planted", &planted.trace())]);
    let found = rows(
        &lake,
        "findings",
        "rule limiter at_most_percent see evidence",
    );
    let rules = Vec::from_iter(found.iter().map(|row| &row[0]));
    assert_eq!(rules, [rule], "{found:#?}");
    assert_eq!(found[0][1], limiter);
    assert_eq!(lake.select("overview", "limiter"), json!([[limiter]]));

    let saved = 100.0 * (1.0 - cured.cycles() as f64 / planted.cycles() as f64);
    let bound = found[0][2].as_f64().unwrap();
    assert!(
        saved <= bound + 0.01 && bound <= 2.0 * saved,
        "the bound is {bound}%, and the cure saves {saved}%"
    );
    let see = found[0][3].as_str().unwrap();
    assert!(!rows(&lake, see, "name").is_empty(), "`{see}` is empty");
    lake
}

#[test]
fn a_late_load() {
    let planted = Kernel::looping(&[&[LOAD, WAIT], &[MFMA; 16]]);
    let ahead = Kernel::looping(&[&[WAIT, LOAD], &[MFMA; 16]]);
    let lake = check("late-load", "memory", &planted, &ahead);
    assert_eq!(
        lake.select("findings", "source"),
        json!([["planted.hip:2"]])
    );
    lake.query("overview").prints("latency");

    let lake = Lake::of(&[("cured", &ahead.trace())]);
    assert_eq!(
        lake.select("findings --top 1", "rule"),
        json!([["matrix-bound"]])
    );
}

#[test]
fn memory_bandwidth_is_not_won_by_loading_earlier() {
    let with_loads = |body: &[&[&'static str]]| Kernel::looping(body).with(|it| it.iterations = 40);
    let planted = with_loads(&[&[WIDE_LOAD; 6], &[WAIT], &[MFMA; 2]]);
    let narrower = with_loads(&[&[LOAD; 6], &[WAIT], &[MFMA; 2]]);
    let lake = check("memory-bandwidth", "memory", &planted, &narrower);
    lake.query("overview").prints("bandwidth");
    let rate = lake.select("overview", "requested_bytes_per_cycle");
    assert!(
        (11.5..12.5).contains(&rate[0][0].as_f64().unwrap()),
        "{rate}"
    );

    let ahead = with_loads(&[&[WAIT], &[WIDE_LOAD; 6], &[MFMA; 2]]);
    assert!(ahead.cycles() as f64 > 0.97 * planted.cycles() as f64);
    check("memory-bandwidth", "memory", &ahead, &narrower);
}

#[test]
fn memory_latency_with_many_waves() {
    let planted = Kernel::looping(&[&[LOAD, WAIT, ADD]]).with(|it| {
        it.waves_per_workgroup = 16;
        it.gpu.memory_latency = 1000;
    });
    let unrolled = planted.with(|it| {
        it.body = [&[LOAD; 4][..], &[WAIT], &[ADD; 4]].concat();
        it.iterations /= 4;
    });
    check("memory-latency", "memory", &planted, &unrolled);
}

#[test]
fn few_waves_and_what_keeps_them_few() {
    let planted = Kernel::looping(&[&[LOAD, WAIT, ADD]]).with(|it| it.workgroups = 4);
    let resident = planted.with(|it| it.resident_workgroups = 4);
    check("few-waves", "memory", &planted, &resident);

    let large = planted.with(|it| it.setup = vec!["v_accvgpr_write_b32 a255, v255"]);
    let lake = check("few-waves", "memory", &large, &resident);
    lake.query("findings").prints("VGPRs");
}

#[test]
fn accesses_that_queue_to_issue() {
    let coalesced = Kernel::looping(&[&[LOAD; 8], &["s_waitcnt vmcnt(8)"]]);
    let planted = coalesced.with(|it| it.gpu.address_cycles = 128);
    check("memory-issue", "memory", &planted, &coalesced);
}

#[test]
fn spills() {
    let spill = [
        "scratch_store_dword off, v0, off",
        "scratch_load_dword v0, off, off",
        WAIT,
    ];
    let planted = Kernel::looping(&[&spill, &[MFMA; 8]]);
    check(
        "spills",
        "memory",
        &planted,
        &Kernel::looping(&[&[MFMA; 8]]),
    );
}

#[test]
fn barrier_skew_from_uneven_work() {
    let even = Kernel::looping(&[&[ADD; 30], &["s_barrier"]]);
    let planted = Kernel::looping(&[&[ADD; 10], &["s_barrier"]]);
    let planted = planted.with(|it| it.first_wave_only = vec![ADD; 80]);
    let lake = check("barrier-skew", "barrier", &planted, &even);
    assert_eq!(
        lake.select("barriers", "cause episodes"),
        json!([["valu", 20]])
    );
}

#[test]
fn waves_that_wait_for_a_much_longer_one_do_not_exit_at_once() {
    let even = Kernel::looping(&[&[ADD; 25], &["s_barrier"]]);
    let planted = Kernel::looping(&[&["s_barrier"]]).with(|it| it.first_wave_only = vec![ADD; 100]);
    check("barrier-skew", "barrier", &planted, &even);
}

#[test]
fn barriers_behind_a_load_are_put_down_to_memory() {
    let cured = Kernel::looping(&[&[MFMA; 8], &["s_barrier"]]);
    let planted = cured.with(|it| it.first_wave_only = vec![LOAD, WAIT]);
    let lake = Lake::of(&[("planted", &planted.trace())]);
    let found = rows(&lake, "findings", "rule limiter at_most_percent");
    assert_eq!(
        lake.select("overview", "top_class limiter"),
        json!([["barrier", "memory"]])
    );
    assert_eq!([&found[0][0], &found[1][0]], ["late-load", "barrier-skew"]);
    let saved = 100.0 * (1.0 - cured.cycles() as f64 / planted.cycles() as f64);
    assert!(saved <= found[0][2].as_f64().unwrap(), "{saved} {found:?}");
}

#[test]
fn a_tail_of_idle_compute_units() {
    let planted = Kernel::looping(&[&[MFMA; 8]]).with(|it| {
        it.gpu.compute_units = 4;
        it.workgroups = 5;
    });
    let smaller = planted.with(|it| {
        it.workgroups *= 4;
        it.iterations /= 4;
    });
    check("tail", "tail", &planted, &smaller);
}

#[test]
fn waves_that_exit_at_once() {
    let spread = Kernel::looping(&[&[ADD; 20]]).with(|it| it.waves_per_workgroup = 8);
    let planted = spread.with(|it| {
        it.working_waves = 1;
        it.iterations *= 8;
    });
    check("early-exit", "early_exit", &planted, &spread);
}

#[test]
fn launch_overhead_is_not_charged_to_the_first_instruction() {
    let fused = Kernel::looping(&[&[MFMA]]).with(|it| it.gpu.launch_cycles = 400);
    let planted = fused.with(|it| {
        it.workgroups = 10;
        it.iterations /= 10;
    });
    let lake = check("launch-overhead", "launch", &planted, &fused);
    let screen = lake.query("overview --top 1").stdout;
    assert!(
        screen.contains("(before the first instruction)"),
        "{screen}"
    );
    assert!(!screen.contains("s_mov_b32"), "{screen}");
}

#[test]
fn lds_names_the_counter_of_bank_conflicts() {
    let cured = Kernel::looping(&[&["ds_read_b32 v0, v1", WAIT_LDS, MFMA]]);
    let planted = cured.with(|it| it.gpu.lds_latency = 400);
    let lake = check("lds-access", "lds", &planted, &cured);
    lake.query("findings").prints("SQ_LDS_BANK_CONFLICT");
}

#[test]
fn scalar_loads() {
    let load = ["s_load_dword s0, s[0:1], 0x0", WAIT_LDS];
    let planted = Kernel::looping(&[&load, &[MFMA; 2]]);
    let hoisted = Kernel::looping(&[&[MFMA; 2]]).with(|it| it.setup = load.into());
    check("scalar-loads", "smem", &planted, &hoisted);
}

#[test]
fn work_that_is_not_matrix_work() {
    let cured = Kernel::looping(&[&[MFMA]]);
    for (rule, limiter, extra) in [
        ("vector-work", "valu", &[ADD; 40][..]),
        ("scalar-work", "scalar", &[COUNT; 40]),
        ("no-ops", "other", &["s_nop 7"; 5]),
    ] {
        check(rule, limiter, &Kernel::looping(&[&[MFMA], extra]), &cured);
    }
}

#[test]
fn stores_that_hold_up_the_end() {
    let store = "global_store_dword v0, v1, off";
    let planted = Kernel::looping(&[&[MFMA]]).with(|it| {
        it.finish = vec![store];
        it.iterations = 4;
    });
    let cured = planted.with(|it| it.finish.clear());
    check("store-drain", "end", &planted, &cured);
}

#[test]
fn gaps_after_a_jump() {
    let cured = Kernel::looping(&[&[MFMA]]);
    let planted = cured.with(|it| it.gpu.jump_cycles = 100);
    check("instruction-gaps", "gaps", &planted, &cured);
}

#[test]
fn matrix_instructions_that_wait_for_each_other() {
    let cured = Kernel::looping(&[&[MFMA; 8]]);
    let planted = cured.with(|it| it.gpu.matrix_cycles = 96);
    check("matrix-stalls", "matrix", &planted, &cured);
}

#[test]
fn a_busy_matrix_unit_caps_all_other_savings() {
    let cured = Kernel::looping(&[&[MFMA; 16]]);
    let planted = Kernel::looping(&[&[MFMA; 16], &["s_nop 15"]]);
    let lake = check("matrix-bound", "matrix", &planted, &cured);
    lake.query("findings")
        .prints("a better schedule could save at most");
}

#[test]
fn a_capture_has_the_same_verdict_in_a_lake_as_alone_and_overview_reads_no_instruction() {
    let waiting = Kernel::looping(&[&[LOAD, WAIT, ADD]]).trace();
    let working = Kernel::looping(&[&[ADD; 40]]).trace();
    let lake = Lake::of(&[("a", &waiting), ("b", &working)]);
    let columns = "rule at_most_percent evidence";
    let alone = |words: &str, columns| {
        let rows = |name| rows(&lake, &format!("{words} --capture {name}"), columns);
        [rows("a/"), rows("b/")].concat()
    };
    assert_eq!(rows(&lake, "findings", columns), alone("findings", columns));

    let columns = "limiter limiter_reason";
    let verdicts = alone("overview", columns);
    let folder = lake.0.path("lake/instructions");
    for file in crate::harness::files_under(&folder).keys() {
        std::fs::write(folder.join(file), "damaged").unwrap();
    }
    assert_eq!(rows(&lake, "overview", columns), verdicts);
}
