//! `wavelake report`. tests/python/report opens it in a browser.

use std::fs;

use crate::generator::run::{Launch, Run};
use crate::generator::trace::{Gemm, IDLE, Line, SOURCE_PATH, STALL, Trace, VALU, WAIT};
use crate::harness::{SAMPLE, Sandbox};
use crate::regressions::nights;

const LIMIT_BYTES: usize = 5_000_000;

fn report(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox
        .ok(&[&["report"], arguments].concat())
        .says("wrote report.html");
    fs::read_to_string(sandbox.path("report.html")).unwrap()
}

fn report_of(trace: &Trace) -> String {
    let sandbox = Sandbox::new();
    trace.write_ui(&sandbox.path("in"), 1);
    report(&sandbox, &["in"])
}

/// The page from the name of side A on, and from that of side B on.
fn sides(html: &str) -> [&str; 2] {
    ["A", "B"].map(|letter| {
        let (_, link) = html.split_once(&format!(">{letter}</span><a ")).unwrap();
        link.split_once('>').unwrap().1
    })
}

#[track_caller]
fn assert_shows(html: &str, texts: &[&str]) {
    for text in texts {
        assert!(html.contains(text), "the report does not show {text:?}");
    }
}

#[test]
fn the_sample_has_every_view_and_the_same_bytes_each_time() {
    let sandbox = Sandbox::new();
    let html = report(&sandbox, &[SAMPLE]);
    let views = [
        "Wave states",
        "Wave timelines",
        "Occupancy",
        "Close-up",
        "SQ_ACTIVE_INST_LDS",
        "Comparison",
    ];
    assert_shows(&html, &views);
    assert_shows(
        &html,
        &[
            "generated_gemm(",
            "s_waitcnt vmcnt(0)",
            "store_shared(next_a, next_b);",
            "Loop: ",
        ],
    );
    assert!(html == report(&sandbox, &[SAMPLE]));
}

#[test]
fn the_baseline_is_side_a_even_if_capture_does_not_select_it() {
    let html = report(
        &Sandbox::new(),
        &[
            SAMPLE,
            "--capture",
            "sample/baseline",
            "--baseline",
            "tuned",
        ],
    );
    assert_eq!(
        sides(&html).map(|name| &name[..12]),
        ["sample/tuned", "sample/basel"]
    );
    Sandbox::new()
        .run(&["report", SAMPLE, "--baseline", "sample"])
        .exits(2)
        .says("selects 2");
}

#[test]
fn the_page_says_whether_clock_samples_relate_the_engines() {
    let mut trace = Gemm::default().trace();
    assert_shows(&report_of(&trace), &["Clock samples place the engines"]);
    trace.clocks.clear();
    assert_shows(&report_of(&trace), &["No clock samples relate the engines"]);
}

#[test]
fn names_and_source_stay_text() {
    let markup = "</script><img src=x onerror=alert(1)>\"\u{202e}";
    let mut trace = Gemm::default().trace();
    trace.kernel = markup.to_owned();
    trace.counter_names[1] = markup.to_owned();
    trace.code[6].text = format!("s_waitcnt {markup}");
    trace.code[7].source = format!("{markup}:3");
    trace.sources[0].1 = format!("{markup}\r\n").repeat(12);
    let html = report_of(&trace);
    assert!(
        !html.contains("<img")
            && !html.contains('\u{202e}')
            && html.matches("</script>").count() == 1
    );
    assert!(
        html.matches("&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;&quot;")
            .count()
            > 15
    );
}

#[test]
fn what_is_missing_is_explained_and_unstitched_rows_are_unknown() {
    let mut trace = Gemm::default().trace();
    trace.counters.clear();
    trace.code.iter_mut().for_each(|line| line.source.clear());
    trace.waves[0]
        .instructions
        .iter_mut()
        .for_each(|instruction| instruction[4] = 0);
    assert_shows(
        &report_of(&trace),
        &[
            "--att-activity",
            "compile the kernel with -g",
            "</i>unknown",
        ],
    );

    trace.waves.clear();
    assert_shows(
        &report_of(&trace),
        &[
            "Occupancy",
            "No wave of this engine was traced in detail",
            "--att-target-cu",
        ],
    );
}

#[test]
fn a_dataset_without_traces_is_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["convert", SAMPLE, "-o", "thin", "--tables", "labels"]);
    sandbox
        .run(&["report", "thin"])
        .exits(1)
        .says("--tables waves");
    assert!(!sandbox.path("report.html").exists());
    sandbox.ok(&["convert", SAMPLE, "-o", "thin", "--tables", "waves"]);
    assert_shows(
        &report(&sandbox, &["thin", "--capture", "tuned"]),
        &["wave_states has no rows"],
    );
}

/// Long lines that grow sixfold in HTML, and states that change at random in every column of 40 slots.
fn unwieldy(seed: u64, instructions: i64) -> Trace {
    let mut trace = Gemm {
        seed,
        engines: 1,
        waves: 40,
        iterations: 1,
        ..Gemm::default()
    }
    .trace();
    let (mut rng, quotes) = (fastrand::Rng::with_seed(seed), "\"".repeat(300));
    let line = |n| Line {
        text: format!("v_op{n} {quotes}"),
        address: 4 * n,
        source: format!("{SOURCE_PATH}:{n}"),
    };
    trace.code = (1..=instructions).map(line).collect();
    trace.sources[0].1 = format!("{quotes}\n").repeat(instructions as usize);
    for (n, wave) in (0..).zip(&mut trace.waves) {
        (wave.simd, wave.slot, wave.begin, wave.waits) = (n % 4, n / 4, 20_000, Vec::new());
        wave.timeline = (0..1200)
            .map(|_| [rng.i64(IDLE..=STALL), rng.i64(1..200)])
            .collect();
        wave.timeline.push([WAIT, 9_000]);
        wave.end = wave.begin + wave.timeline.iter().map(|[_, cycles]| cycles).sum::<i64>();
        let lines = (1..=instructions).filter(|line| line % 40 == n);
        wave.instructions = lines
            .map(|line| [20_000 + line, VALU, 0, 4, line])
            .collect();
    }
    trace
}

#[test]
fn a_huge_kernel_is_cut_to_size_and_keeps_its_hotspot_and_its_peaks() {
    let mut trace = unwieldy(1, 6_000);
    trace.waves[39].instructions.last_mut().unwrap()[3] = 9_000;
    trace.counters[0].1[2] = 987_654;
    let html = report_of(&trace);
    assert!(html.len() < LIMIT_BYTES, "{} bytes", html.len());
    assert_shows(
        &html,
        &[
            "</i>v_op5999 ",
            "peak 987,654",
            "the cheaper ones that ran least often",
            "cheaper lines",
        ],
    );
}

#[test]
fn many_large_captures_stay_within_the_limit_and_all_pages_have_plots() {
    let sandbox = Sandbox::new();
    for dispatch in 1..=9 {
        unwieldy(dispatch.into(), 800).write_ui(&sandbox.path("in"), dispatch);
    }
    let html = report(&sandbox, &["in"]);
    assert!(html.len() < LIMIT_BYTES, "{} bytes", html.len());
    assert_eq!(html.matches("<h3>Wave timelines").count(), 8);
    assert_shows(&html, &["8 of 9 captures have a page", "dispatch_9"]);
}

#[test]
fn a_baseline_is_found_beside_a_name_that_starts_like_it() {
    let sandbox = Sandbox::new();
    for (seed, name) in [(1, "in/v1"), (2, "in/v10")] {
        Gemm {
            seed,
            ..Gemm::default()
        }
        .trace()
        .write_ui(&sandbox.path(name), 1);
    }
    let html = report(&sandbox, &["in", "--baseline", "v1"]);
    assert_eq!(sides(&html).map(|name| &name[..6]), ["in/v1/", "in/v10"]);
}

#[test]
fn traces_without_a_kernel_name_are_compared_only_on_request() {
    let sandbox = Sandbox::new();
    for (dispatch, name) in [(1, "in/one"), (2, "in/other")] {
        let mut trace = Gemm::default().trace();
        trace.kernel.clear();
        trace.write_ui(&sandbox.path(name), dispatch);
    }
    let html = report(&sandbox, &["in"]);
    assert!(!html.contains("id=\"compare-"));
    assert_shows(
        &html,
        &["No two traces with a page are known to have run the same kernel"],
    );
    let html = report(&sandbox, &["in", "--baseline", "other"]);
    assert_eq!(sides(&html).map(|name| &name[..6]), ["in/oth", "in/one"]);
}

#[test]
fn trends_follow_the_labels_of_by_and_order_by() {
    let sandbox = nights().0;
    // Each capture gets a page, so few of them keep the test quick.
    let report_with = |flags: &str| {
        let words = format!("lake --where kernel=copy --where date>=2026-12-07 {flags}");
        report(&sandbox, &Vec::from_iter(words.split(' ')))
    };
    let headings = ["config=bf16</span></h3>", "config=fp16</span></h3>"];
    let html = report_with("--by config");
    assert_shows(&html, &["in 2 trends by <code>date</code>"]);
    assert_shows(&html, &headings);

    let html = report_with("--where date=2026-12-08 --order-by config");
    assert_shows(&html, &["in 1 trend by <code>config</code>"]);
    assert!(!headings.iter().any(|heading| html.contains(heading)));
    for flag in ["--by", "--order-by"] {
        let refused = sandbox.run(&["report", "lake", flag, "confg"]);
        refused.exits(1).says("Did you mean config?");
    }
}

#[test]
fn a_run_of_more_launches_than_bars_keeps_its_long_kernel() {
    let launch = |kernel, begin_ns, length| Launch {
        kernel,
        begin_ns,
        end_ns: begin_ns + length,
        counters: Vec::new(),
    };
    let mut launches = Vec::from_iter((1..=81_000).map(|n| launch("short", 1_000 * n, 600)));
    launches.push(launch("long", 90_000_000, 7_654_321));
    let sandbox = Sandbox::new();
    let run = Run {
        launches,
        ..Run::example()
    };
    run.write_csv(&sandbox.path("in"));
    let html = report(&sandbox, &["in"]);
    assert!(html.len() < LIMIT_BYTES, "{} bytes", html.len());
    assert_shows(&html, &["81,001", "are one bar", ",7654321]"]);
}
