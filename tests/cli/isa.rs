//! `isa`, the percentiles of `loops`, and `compare --level instruction`.

use serde_json::{Value, json};

use crate::generator::code_object::{CodeObject, Target};
use crate::generator::known::{self, MFMA, program, wave};
use crate::generator::trace::{IMMED, JUMP, LDS, SALU, Trace, VALU, VMEM};
use crate::releases::unpack_dataset;
use crate::summaries::Lake;

fn nested() -> Lake {
    Lake::of(&[("a", &known::nested_loops(MFMA))])
}

/// One wave, whose loop takes each of `iterations` cycles in turn.
fn uneven(iterations: &[i64]) -> Trace {
    let pass = |&cycles: &i64| [(1, VALU, 0, cycles - 4), (2, JUMP, 0, 4)];
    let mut steps = Vec::from_iter(iterations.iter().flat_map(pass));
    steps.push((3, SALU, 0, 4));
    let texts = ["v_exp_f32 v0, v0", "s_cbranch_scc1 65534", "s_endpgm"];
    program(&texts, vec![wave(0, &steps)])
}

#[test]
fn isa_lists_the_executed_code_in_order_with_its_costs_and_loops() {
    let mut trace = known::nested_loops(MFMA);
    trace.code.extend(program(&["s_trap 2"], Vec::new()).code);
    let lake = Lake::of(&[("a", &trace)]);
    assert_eq!(
        lake.select(
            "isa",
            "address hits total_cycles loop_address loop_marks in_main_loop"
        ),
        json!([
            [0x1600, 2, 8, 0x1600, "┌", false],
            [0x1604, 10, 600, 0x1604, "│┌", true],
            [0x1608, 10, 40, 0x1604, "│└", true],
            [0x160c, 2, 24, 0x1600, "│", false],
            [0x1610, 2, 8, 0x1600, "└", false],
            [0x1614, 1, 8, null, "", false]
        ])
    );
    lake.query("isa").prints(&format!("│┌    {MFMA}\n"));
}

#[test]
fn a_loop_is_chosen_as_the_main_one_or_by_its_head() {
    let lake = nested();
    let ids = |name| lake.select(&format!("isa --loop {name}"), "code_id");
    assert_eq!(ids("main"), json!([[2], [3]]));
    assert_eq!(ids("0x1600"), json!([[1], [2], [3], [4], [5]]));
    assert_eq!(ids("5632"), ids("0X1600"));
    lake.query("isa --loop 0x1608")
        .exits(1)
        .says("there are loops at 0x1600, 0x1604");
    lake.query("isa --loop inner").exits(2).says("`inner`");

    let straight = Lake::of(&[("a", &known::hidden_wait())]);
    assert_eq!(straight.select("isa --loop main", "code_id"), json!([]));
    straight.query("isa --loop main").says("no main loop");
}

#[test]
fn the_first_rows_of_a_wave_are_numbered_as_in_the_whole_listing() {
    let (lake, columns) = (nested(), "seq iteration start_cycles text");
    for part in ["", " --loop main", " --loop 0x1600 --iteration 1"] {
        let whole = lake.select(&format!("isa --wave 0{part}"), columns);
        for top in [1, 12] {
            let first = lake.select(&format!("isa --wave 0{part} --top {top}"), columns);
            assert_eq!(first, json!(whole.as_array().unwrap()[..top]));
        }
    }
}

#[test]
fn a_wave_too_long_to_list_still_shows_a_part() {
    let lake = Lake::of(&[("a", &uneven(&[20; 125_000]))]);
    lake.query("isa --wave 0")
        .exits(1)
        .says("over 250000 instructions of wave 0");
    assert_eq!(
        lake.select("isa --wave 0 --iteration 124999", "seq start_cycles"),
        json!([[249_998, 0], [249_999, 16]])
    );
    assert_eq!(lake.select("isa --wave 0 --top 1", "seq"), json!([[0]]));
}

#[test]
fn one_pass_of_a_wave_is_listed_in_time() {
    let lake = nested();
    let columns = "code_id seq cycle start_cycles stall_cycles duration_cycles";
    // The last pass of a visit ends with the loop, and the next visit counts on.
    assert_eq!(
        lake.select("isa --wave 0 --iteration 4", columns),
        json!([[2, 9, 1260, 0, 56, 60], [3, 10, 1320, 60, 0, 4]])
    );
    assert_eq!(
        lake.select("isa --wave 0 --iteration 5", "seq cycle"),
        json!([[14, 1344], [15, 1404]])
    );
    let rows = |words| lake.select(words, "seq").as_array().unwrap().len();
    assert_eq!(rows("isa --wave 0"), 27);
    assert_eq!(rows("isa --wave 0 --loop main"), 20);
    assert_eq!(rows("isa --wave 0 --loop 0x1600 --iteration 1"), 13);

    lake.query("isa --wave 0 --iteration 10")
        .exits(1)
        .says("its last is 9");
    lake.query("isa --wave 1").exits(1).says("the last is 0");
    lake.query("isa --iteration 1").exits(2).says("--wave");
}

#[test]
fn instructions_without_an_address_stay_in_the_listings() {
    let lake = Lake::of(&[("a", &known::unstitched())]);
    assert_eq!(
        lake.select("isa", "text hits"),
        json!([["v_mov_b32 v0, 0", 1], ["unknown", 2]])
    );
    assert_eq!(
        lake.select("isa --wave 0", "class category"),
        json!([["valu", "valu"], ["unknown", "vmem"], ["unknown", "salu"]])
    );
}

#[test]
fn code_without_any_address_cannot_be_aligned() {
    let mut unknown = known::unstitched();
    unknown.waves[0].instructions[0][4] = 0;
    let lake = Lake::of(&[("a", &known::unstitched()), ("b", &unknown)]);
    lake.query("compare a/ b/ --level instruction")
        .exits(1)
        .says("`b/` has no instruction with a known address");
    lake.query("compare a/ a/ --level instruction")
        .exits(0)
        .says("address is unknown are left out");
}

#[test]
fn each_capture_of_a_listing_has_its_own_loops() {
    let lake = Lake::of(&[
        ("a", &known::nested_loops(MFMA)),
        ("b", &known::hidden_wait()),
        ("c", &uneven(&[10, 20])),
    ]);
    assert_eq!(
        lake.select("isa --loop main", "code_id loop_marks"),
        json!([[2, "│┌"], [3, "│└"], [1, "┌"], [2, "└"]])
    );
    assert_eq!(
        lake.select("isa --wave 0 --iteration 1", "start_cycles"),
        json!([[0], [60], [0], [16]])
    );
    assert_eq!(
        lake.select("isa --order-by loop_depth --top 2", "code_id loop_marks"),
        json!([[2, "│┌"], [3, "│└"]])
    );
}

#[test]
fn a_loop_s_listing_leads_to_its_slowest_pass() {
    let lake = Lake::of(&[("a", &uneven(&[10, 10, 900, 10]))]);
    lake.query("isa --loop main")
        .prints("Next: wavelake query lake isa --loop main --wave 0 --iteration 2\n");
}

#[test]
fn a_pass_holds_the_function_that_it_calls_on_every_generation() {
    for target in Target::ALL {
        let source = ".kernel _Z4gemmPf
              s_nop 0
            loop:
              v_mov_b32_e32 v0, v1
              s_swappc_b64 s[30:31], s[0:1]
              s_cbranch_scc1 loop
              s_endpgm
            .function callee
              s_mov_b32 s0, s1
              s_setpc_b64 s[30:31]";
        let lake = Lake::of(&[]);
        let object = CodeObject::assemble(target, source);
        object.write_raw(&lake.0.path("a"), 1, 1, 5, 1).unwrap();
        lake.0.ok(&["convert", "a", "-o", "lake"]);
        assert_eq!(
            lake.select("isa --loop 0x1604 --wave 0 --iteration 3", "address"),
            json!([[0x1604], [0x1608], [0x1700], [0x1704], [0x160c]]),
            "{target:?}"
        );
    }
}

const PERCENTILES: &str =
    "iteration_p50_cycles iteration_p90_cycles iteration_p99_cycles iteration_max_cycles";

#[test]
fn percentiles_show_the_iteration_that_the_mean_hides() {
    // The last iteration leaves the loop, and so has no end at the head.
    let iterations = [vec![5000], Vec::from_iter(101..200), vec![10]].concat();
    let lake = Lake::of(&[("a", &uneven(&iterations))]);
    assert_eq!(
        lake.select("loops", PERCENTILES),
        json!([[150, 190, 199, 5000]])
    );
    lake.query("loops").prints(" 5000");

    // Percentiles of several captures do not add up, but their maximum does.
    lake.add("b", &uneven(&[9000, 10, 10]), 2, &[]);
    assert_eq!(
        lake.select("loops --by kernel", PERCENTILES),
        json!([[null, null, null, 9000]])
    );
}

#[test]
fn the_time_between_two_visits_is_no_iteration() {
    assert_eq!(
        nested().select("loops", PERCENTILES),
        json!([[64, 64, 64, 64], [340, 340, 340, 340]])
    );
}

/// A loop whose load comes 300 cycles after the barrier's release, and one that loads at once.
fn late_and_early() -> [Trace; 2] {
    let kernel = |rows: [(&str, i64, i64); 7]| {
        let step = |(&(_, category, cycles), line): (&(&str, i64, i64), i64)| {
            (
                line,
                category,
                if category == IMMED { cycles } else { 0 },
                cycles,
            )
        };
        let steps = Vec::from_iter(rows.iter().zip(1..).map(step)).repeat(10);
        program(
            &rows.map(|row| row.0),
            vec![wave(0, &steps), wave(1, &steps)],
        )
    };
    [
        kernel([
            ("s_barrier", IMMED, 20),
            ("v_exp_f32 v0, v0", VALU, 100),
            ("v_log_f32 v0, v0", VALU, 200),
            ("global_load_dword v1, v[2:3], off", VMEM, 4),
            ("s_waitcnt vmcnt(0)", IMMED, 500),
            ("v_mul_f32 v0, 2.0, v0", VALU, 4),
            ("s_cbranch_scc1 65529", JUMP, 4),
        ]),
        kernel([
            ("s_barrier", IMMED, 20),
            ("global_load_dword v9, v[4:5], off", VMEM, 4),
            ("v_exp_f32 v7, v7", VALU, 100),
            ("v_log_f32 v7, v7", VALU, 260),
            ("s_waitcnt vmcnt(1)", IMMED, 200),
            ("ds_read_b32 v0, v0", LDS, 8),
            ("s_cbranch_scc1 65528", JUMP, 4),
        ]),
    ]
}

const ALIGNED: &str = "compare late/ early/ --level instruction";

#[test]
fn aligned_code_says_what_moved_and_what_got_dearer_whatever_the_registers() {
    let [late, early] = late_and_early();
    let lake = Lake::of(&[("late", &late), ("early", &early)]);
    assert_eq!(
        lake.select(ALIGNED, "status a_code_id b_code_id change_cycles_per_wave"),
        json!([
            ["same", 1, 1, 0.0],
            ["moved", 4, 2, 0.0],
            ["same", 2, 3, 0.0],
            ["dearer", 3, 4, 600.0],
            ["cheaper", 5, 5, -3000.0],
            ["removed", 6, null, -40.0],
            ["added", null, 6, 80.0],
            ["same", 7, 7, 0.0]
        ])
    );
    let times = "a_after_barrier_cycles b_after_barrier_cycles a_after_release_cycles";
    assert_eq!(lake.select(ALIGNED, times)[1], json!([320.0, 20.0, 300.0]));
    lake.query(ALIGNED)
        .prints("320 cycles after the barrier in a, 20 in b")
        .prints("5 match in place, 1 moved, 1 removed, 1 added");

    let with_itself = lake.select("compare late/ late/ --level instruction", "status");
    assert_eq!(with_itself, Value::from(vec![json!(["same"]); 7]));
    lake.query(&format!("{ALIGNED} --fail-above 1"))
        .exits(2)
        .says("neither --by nor --fail-above");
}

#[test]
fn a_dataset_of_the_first_release_gives_the_same_answers() {
    let [late, early] = late_and_early();
    let (old, new) = (Lake::of(&[]), Lake::of(&[]));
    unpack_dataset("labelled", &old.0.path("lake"));
    let uneven = uneven(&[10, 30, 900, 20, 10]);
    let questions = [
        "loops --capture uneven/",
        "occupancy --capture uneven/",
        "isa --capture uneven/",
        "isa --capture uneven/ --wave 0 --iteration 2",
        ALIGNED,
    ];
    let [old, new] = [old, new].map(|lake| {
        lake.add("late", &late, 1, &[]);
        lake.add("early", &early, 2, &[]);
        lake.add("uneven", &uneven, 3, &[]);
        questions.map(|words| lake.query(&format!("{words} --format csv")).exits(0).stdout)
    });
    assert!(new.iter().all(|rows| rows.lines().count() > 1));
    assert_eq!(old, new);
}

#[test]
fn listings_say_what_they_lack_where_instructions_were_left_out() {
    let [late, early] = late_and_early();
    let lake = Lake::of(&[]);
    lake.add("late", &late, 1, &["--tables", "waves,code"]);
    lake.add("early", &early, 2, &["--tables", "waves,code"]);
    lake.query("isa --loop main --capture late/")
        .exits(0)
        .prints("s_barrier");
    lake.query("isa --wave 0")
        .exits(0)
        .says("--tables instructions");
    lake.query(ALIGNED)
        .exits(0)
        .says("after a barrier are null");
}
