//! Summaries across captures: side by side, pooled by a label, compared, and where there is nothing to sum up.

use std::fs;

use serde_json::json;

use crate::generator::known;
use crate::generator::trace::{Gemm, Trace};
use crate::generator::ui::Layout;
use crate::summaries::Lake;
use crate::terminal::assert_fits;

const SUMMARIES: [&str; 14] = [
    "overview",
    "hotspots",
    "classes",
    "opcodes",
    "lines",
    "loops",
    "waits",
    "exposed",
    "pipes",
    "states",
    "waves",
    "occupancy",
    "counters",
    "quality",
];
const KERNEL_TRACE: &str = "\
Kind,Agent_Id,Queue_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp
KERNEL_DISPATCH,1,1,1,1,generated,1,100,300
";

pub fn add_run(lake: &Lake, folder: &str) {
    fs::create_dir_all(lake.0.path(folder)).unwrap();
    fs::write(lake.0.path(folder).join("7_kernel_trace.csv"), KERNEL_TRACE).unwrap();
    lake.0.ok(&["convert", folder, "-o", "lake"]);
}

#[test]
fn each_capture_has_the_rows_that_it_has_alone_whatever_lies_beside_it() {
    let (gemm, empty) = (Gemm::default().trace(), Trace::default());
    let lake = Lake::of(&[
        ("z", &known::unstitched()),
        ("gemm", &gemm),
        ("empty", &empty),
        ("a", &known::ping_pong(72)),
    ]);
    add_run(&lake, "run");
    for summary in SUMMARIES {
        let rows = |words| {
            lake.query(&format!("{summary} --format csv {words}"))
                .exits(0)
                .stdout
        };
        let (all, alone) = (rows(""), rows("--capture gemm/"));
        let of_gemm = |text: &str| {
            text.lines()
                .filter(|line| line.contains(",gemm/"))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        assert!(!of_gemm(&alone).is_empty(), "{summary}");
        assert_eq!(of_gemm(&all), of_gemm(&alone), "{summary}");
        assert_fits(&lake.screen(summary, 100), 100);
    }
    assert_eq!(
        lake.select("classes --top 1", "class"),
        json!([["barrier"], ["wait_vmem"], ["unknown"]])
    );
}

#[test]
fn captures_too_large_for_one_batch_keep_their_rows_and_their_order() {
    let large = |seed| {
        Gemm {
            seed,
            engines: 1,
            waves: 8,
            iterations: 3200,
            ..Gemm::default()
        }
        .trace()
    };
    let lake = Lake::of(&[
        ("c", &large(1)),
        ("a", &large(2)),
        ("b", &known::hidden_wait()),
    ]);
    let rows = |words: &str| {
        let rows = lake.select(&format!("pipes {words}"), "name unit hits busy_cycles");
        rows.as_array().unwrap().clone()
    };
    assert_eq!(
        rows(""),
        ["a/", "b/", "c/"]
            .map(|name| rows(&format!("--capture {name}")))
            .concat()
    );
}

#[test]
fn a_label_pools_its_captures_and_orders_numbers_as_numbers() {
    let lake = Lake::of(&[("unlabelled", &known::unstitched())]);
    for (dispatch, (name, cycles, label)) in
        (2..).zip([("a", 72, "k=128"), ("b", 152, "k=128"), ("c", 32, "k=64")])
    {
        lake.add(
            name,
            &known::ping_pong(cycles),
            dispatch,
            &["--label", label],
        );
    }
    let loops = lake.select(
        "loops --by k",
        "label captures head_code_id waves iterations",
    );
    assert_eq!(
        loops,
        json!([["64", 1, null, 2, 20], ["128", 2, null, 4, 40]])
    );
    let top = lake.select("hotspots --by k --top 1", "text stall_cycles share_percent");
    assert_eq!(
        top,
        json!([["s_barrier", 640, 80.0], ["s_barrier", 4480, 93.33]])
    );
    assert_eq!(
        lake.select("compare 64 128 --by k --top 1", "item a b"),
        json!([
            ["cycles_per_iteration", 39.6, 119.6],
            ["barrier", 320.0, 1120.0],
            ["s_barrier", 320.0, 1120.0]
        ])
    );
    lake.query("states --by k")
        .says("for want of the label `k`: 1 capture");
    lake.query("states --by kk")
        .exits(1)
        .says("Did you mean k?");
}

#[test]
fn pooling_one_capture_changes_no_figure() {
    let lake = Lake::of(&[]);
    lake.add("a", &Gemm::default().trace(), 1, &["--label", "k=v"]);
    for summary in SUMMARIES {
        let header = lake
            .query(&format!("{summary} --format csv"))
            .exits(0)
            .stdout;
        let columns = header
            .lines()
            .next()
            .unwrap()
            .split(',')
            .skip(2)
            .filter(|name| !name.ends_with("code_id"));
        let columns = columns.collect::<Vec<_>>().join(" ");
        assert_eq!(
            lake.select(&format!("{summary} --by k"), &columns),
            lake.select(summary, &columns),
            "{summary}"
        );
        lake.query(&format!("{summary} --by k"))
            .exits(0)
            .prints("k=");
    }
}

#[test]
fn compare_works_per_wave_and_fails_above_the_limit() {
    let mut slower = known::ping_pong(80);
    slower.waves.pop();
    slower.code[0].text = "v_add_f32 v0, v0, v0".into();
    let lake = Lake::of(&[("v1", &known::ping_pong(72)), ("v10", &slower)]);
    let rows = lake.select(
        "compare v1 v10",
        "level item a b change_percent change_hits",
    );
    let of = |level| {
        rows.as_array()
            .unwrap()
            .iter()
            .filter(move |row| row[0] == level)
    };
    assert_eq!(
        of("kernel").next().unwrap(),
        &json!(["kernel", "cycles_per_iteration", 79.6, 87.6, 10.05, null])
    );
    let classes = json!([
        ["class", "barrier", 720.0, 800.0, 11.11, 0.0],
        ["class", "matrix", 40.0, 0.0, -100.0, -10.0],
        ["class", "valu", 0.0, 40.0, null, 10.0],
        ["class", "branch", 40.0, 40.0, 0.0, 0.0],
    ]);
    assert_eq!(json!(of("class").collect::<Vec<_>>()), classes);
    lake.query("compare v1 v10 --fail-above 9.9")
        .exits(1)
        .prints("s_barrier")
        .says("span_cycles changed by +10.00%");
    lake.query("compare v1 v10 --fail-above 10.1%").exits(0);
    lake.query("compare v10 v1 --fail-above 0").exits(0);
    lake.query("compare v1 v1 --fail-above 0").exits(0);
    lake.query("compare v v10")
        .exits(1)
        .says("matches 2 captures");
    lake.query("hotspots --fail-above 1")
        .exits(2)
        .says("is for compare");
}

#[test]
fn compare_warns_of_unlike_captures_and_judges_by_span_without_a_loop() {
    let other = Trace {
        kernel: "other".into(),
        ..known::ping_pong(72)
    };
    let lake = Lake::of(&[("a", &known::hidden_wait()), ("empty", &Trace::default())]);
    let index = other
        .write_ui_as(&lake.0.path("b"), 3, Layout::Indented)
        .join("filenames.json");
    fs::write(
        &index,
        fs::read_to_string(&index)
            .unwrap()
            .replace("\"gfxip\": 9", "\"gfxip\": 12"),
    )
    .unwrap();
    lake.0.ok(&["convert", "b", "-o", "lake"]);
    let run = lake
        .query("compare a/ b/ --fail-above 5")
        .exits(1)
        .says("span_cycles changed by +700.00%");
    run.says("GPU differs (gfx9 against gfx12)")
        .says("kernel differs (known against other)")
        .says("timing style differs");
    lake.query("compare a/ empty/")
        .exits(1)
        .says("no traced waves");
}

#[test]
fn a_summary_without_rows_says_what_records_them() {
    let lake = Lake::of(&[("empty", &Trace::default())]);
    for summary in &SUMMARIES[1..13] {
        assert_eq!(lake.select(summary, "name"), json!([]), "{summary}");
        lake.query(summary).exits(0).says("rocprofv3 --att");
    }
    lake.query("counters").says("--att-perfcounters");
    lake.query("overview")
        .exits(0)
        .prints("no traced instruction");
    lake.query("quality").exits(0).prints("--att-target-cu");
}

#[test]
fn tables_that_were_left_out_are_named_and_not_taken_for_empty() {
    let lake = Lake::of(&[]);
    lake.add("a", &Gemm::default().trace(), 1, &["--tables", "waves"]);
    lake.query("hotspots").exits(0).says("--tables code");
    lake.query("loops").exits(0).says("code");
    assert_eq!(
        lake.select("overview", "waves matrix_instructions limiter"),
        json!([[16, null, null]])
    );
    assert_eq!(lake.select("states", "waves"), json!([[16]]));
}

#[test]
fn totals_of_lost_wave_files_come_from_the_listing() {
    let lake = Lake::of(&[]);
    fs::remove_file(
        known::nested_loops(known::MFMA)
            .write_ui(&lake.0.path("a"), 1)
            .join("se0_sm0_sl0_wv0.json"),
    )
    .unwrap();
    lake.0.ok(&["convert", "a", "-o", "lake"]);
    assert_eq!(
        lake.select("hotspots --top 1", "hits total_cycles share_percent"),
        json!([[10, 600, 87.21]])
    );
    lake.query("hotspots")
        .says("code.json")
        .says("data was lost");
    lake.query("quality")
        .prints("data_loss")
        .prints("se0_sm0_sl0_wv0.json");
}

#[test]
fn overview_says_what_run_files_hold_and_keeps_its_screen_beside_them() {
    let lake = Lake::of(&[]);
    add_run(&lake, "run");
    lake.query("")
        .exits(0)
        .prints("1 kernel in 200 ns")
        .says("no thread trace")
        .says("`dispatches`");
    let mut trace = Gemm::default().trace();
    trace.kernel = "evil\u{1b}[2J".into();
    lake.add("z", &trace, 1, &[]);
    let screen = lake
        .query("")
        .prints("16 of 32 waves, 2 of 4 CUs")
        .prints("at 2.000 GHz")
        .prints("memory, most likely")
        .stdout;
    let (screen, _) = screen.split_once("\nNext: ").unwrap();
    assert!(
        screen.lines().count() <= 24 && screen.contains("evil") && !screen.contains('\u{1b}'),
        "{screen}"
    );
}

#[test]
fn times_at_the_ends_of_the_range_break_no_summary() {
    let mut trace = known::ping_pong(72);
    let extremes = [i64::MAX, i64::MIN, -1, 0, 1 << 62];
    for (row, n) in trace.waves[1].instructions.iter_mut().zip(0..) {
        row[[0, 2, 3][n % 3]] = extremes[n % extremes.len()];
    }
    // Written by hand, since the generator's own totals would overflow.
    let lake = Lake::of(&[]);
    let file = known::ping_pong(72)
        .write_ui(&lake.0.path("a"), 1)
        .join("se0_sm0_sl1_wv0.json");
    let mut wave: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    wave["wave"]["instructions"] = json!(trace.waves[1].instructions);
    fs::write(file, wave.to_string()).unwrap();
    lake.0.ok(&["convert", "a", "-o", "lake"]);
    for summary in SUMMARIES {
        lake.query(summary).exits(0);
    }
}
