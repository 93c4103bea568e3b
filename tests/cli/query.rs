//! `wavelake query`: selection, formats, limits and bad input.
//!
//! What statements mean is tested against DuckDB, in tests/python.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{Run, SAMPLE, Sandbox, files_under};

/// Neither a glob nor a Hive partition, though it looks like both.
const LAKE: &str = "la[k]e */se=1";

fn converted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&["convert", SAMPLE, "-o", LAKE]);
    sandbox
}

fn sql(sandbox: &Sandbox, statement: &str, more: &[&str]) -> Run {
    sandbox.run(&[&["query", LAKE, "--sql", statement], more].concat())
}

fn rows(run: Run) -> Value {
    serde_json::from_str(&run.exits(0).stdout).unwrap()
}

fn first_capture(sandbox: &Sandbox, column: &str) -> String {
    sandbox.rows(LAKE, "captures")[0][column]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn json_holds_the_rows_of_the_files() {
    let sandbox = converted();
    let found = rows(sql(
        &sandbox,
        "SELECT * FROM waves ORDER BY capture_id, wave_id",
        &["--format", "json"],
    ));
    assert_eq!(found, json!(sandbox.rows(LAKE, "waves")));
}

#[test]
fn capture_selects_by_the_start_of_an_id_or_part_of_a_name() {
    let sandbox = converted();
    let (id, name) = (
        first_capture(&sandbox, "capture_id"),
        first_capture(&sandbox, "name"),
    );
    for text in [&id[..8], &name[1..]] {
        let run = sql(
            &sandbox,
            "SELECT capture_id FROM waves GROUP BY 1",
            &["--capture", text, "--format", "json"],
        );
        assert_eq!(rows(run), json!([{"capture_id": id}]));
    }
    sql(&sandbox, "SELECT 1", &["--capture", &id[1..]])
        .exits(1)
        .says("no capture has an id");
}

#[test]
fn compaction_changes_no_answer() {
    let sandbox = converted();
    let id = first_capture(&sandbox, "capture_id");
    let statement =
        "SELECT capture_id, code_id, sum(stall_cycles) FROM instructions GROUP BY ALL ORDER BY ALL";
    let answers = || {
        [vec![], vec!["--capture", &id]].map(|only| {
            rows(sql(
                &sandbox,
                statement,
                &[only, vec!["--format", "json"]].concat(),
            ))
        })
    };
    let before = answers();
    fs::rename(sandbox.path(LAKE), sandbox.path("loose")).unwrap();
    sandbox.ok(&["compact", "loose", "-o", LAKE]);
    assert_eq!(answers(), before);
    assert_ne!(before[0], before[1]);
}

#[test]
fn rows_of_a_capture_that_was_never_committed_are_not_seen() {
    let sandbox = converted();
    let id = first_capture(&sandbox, "capture_id");
    fs::remove_file(sandbox.path(LAKE).join(format!("captures/{id}.parquet"))).unwrap();
    let run = sql(
        &sandbox,
        &format!("SELECT count(*) AS n FROM waves WHERE capture_id = '{id}'"),
        &["--format", "json"],
    );
    assert_eq!(
        rows(run.says("not committed are left out: 1")),
        json!([{"n": 0}])
    );
}

#[test]
fn a_trace_folder_is_queried_directly_and_leaves_nothing_behind() {
    let sandbox = converted();
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let statement = "SELECT sum(stall_cycles) FROM instructions";
    let direct = sandbox
        .command(&["query", SAMPLE, "--sql", statement])
        .env("TMPDIR", sandbox.path("tmp"))
        .output();
    assert_eq!(
        String::from_utf8(direct.unwrap().stdout).unwrap(),
        sql(&sandbox, statement, &[]).exits(0).stdout
    );
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    sandbox
        .run(&["query", "tmp", "clocks"])
        .exits(1)
        .says("neither a dataset nor profiler output");
    sandbox
        .run(&["query", "missing", "clocks"])
        .exits(1)
        .says("cannot read missing");
}

#[test]
fn only_a_table_cuts_unasked() {
    let sandbox = converted();
    let statement = "SELECT repeat('x', 300) AS long FROM instructions LIMIT 50";
    sql(&sandbox, statement, &[])
        .exits(0)
        .prints("x…\n")
        .prints("(10 more rows");
    assert_eq!(
        sql(&sandbox, statement, &["--top", "45"])
            .stdout
            .lines()
            .count(),
        2 + 45
    );
    sql(&sandbox, statement, &["-o", "rows.CSV"]).exits(0);
    let whole = format!("long\n{}", format!("{}\n", "x".repeat(300)).repeat(50));
    assert_eq!(fs::read_to_string(sandbox.path("rows.CSV")).unwrap(), whole);
}

#[test]
fn a_failed_query_leaves_the_output_file_alone() {
    let sandbox = converted();
    fs::write(sandbox.path("rows.csv"), "kept").unwrap();
    sql(&sandbox, "SELECT nothing FROM waves", &["-o", "rows.csv"]).exits(1);
    assert_eq!(
        fs::read_to_string(sandbox.path("rows.csv")).unwrap(),
        "kept"
    );
    sql(&sandbox, "SELECT 1", &["-o", "missing/rows.csv"])
        .exits(1)
        .says("cannot write missing/rows.csv");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = converted();
    for format in ["table", "csv", "json", "parquet"] {
        let mut command = sandbox.command(&[
            "query",
            LAKE,
            "--sql",
            "FROM instructions",
            "--format",
            format,
        ]);
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(0), Vec::new()),
            "{format}"
        );
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let sandbox = converted();
    sandbox
        .run(&["query", LAKE, "dispatch"])
        .exits(2)
        .says("Did you mean dispatches");
    sandbox
        .run(&["query", LAKE, "clocks", "extra"])
        .exits(2)
        .says("--capture");
    sql(&sandbox, "SELECT 1", &["clocks"]).exits(2);
}

#[test]
fn an_empty_summary_says_why() {
    let sandbox = Sandbox::new();
    sandbox.ok(&[
        "convert",
        SAMPLE,
        "-o",
        LAKE,
        "--tables",
        "waves,stack_samples",
    ]);
    sandbox
        .ok(&["query", LAKE, "clocks"])
        .says("--tables clocks");
    sandbox
        .ok(&["query", LAKE, "stacks"])
        .says("rocprof-sys-sample");
    sql(&sandbox, "SELECT count(*) FROM instructions", &[])
        .exits(0)
        .says("--tables instructions");
}

#[test]
fn a_damaged_file_is_an_error_that_names_it() {
    let sandbox = converted();
    let id = first_capture(&sandbox, "capture_id");
    fs::write(
        sandbox.path(LAKE).join(format!("waves/{id}.parquet")),
        "PAR1 cut off",
    )
    .unwrap();
    let run = sql(&sandbox, "SELECT max(se) FROM waves", &[])
        .exits(1)
        .says(&format!("waves/{id}.parquet"));
    assert!(!run.stderr.contains("panicked"), "{run:?}");
}

#[test]
fn a_missing_or_exchanged_file_fails_each_question_that_needs_it() {
    let sandbox = converted();
    sandbox.ok(&["compact", LAKE, "-o", "compacted"]);
    for dataset in [LAKE, "compacted"] {
        let folder = sandbox.path(dataset).join("instructions");
        let names: Vec<_> = files_under(&folder).into_keys().collect();
        let (placeholder, last) = (&names[0], &names[names.len() - 1]);
        let fails = |cause: &str| {
            let count = ["--sql", "SELECT count(*) FROM instructions"];
            for question in [&count[..], &["pipes"], &["exposed"]] {
                let run = sandbox.run(&[&["query", dataset], question].concat());
                run.exits(1).says(last.to_str().unwrap()).says(cause);
            }
            sandbox.ok(&["query", dataset, "states"]);
        };
        fs::copy(folder.join(placeholder), folder.join(last)).unwrap();
        fails("where row_counts says");
        fs::remove_file(folder.join(last)).unwrap();
        fails("is missing");
    }
}

#[test]
fn a_summary_has_the_columns_that_it_declares() {
    let sandbox = converted();
    let catalog = wavelake::Catalog::open(sandbox.path(LAKE).to_str().unwrap()).unwrap();
    for summary in wavelake::summaries() {
        let mut options = wavelake::SummaryOptions::default();
        if !summary.operands().is_empty() {
            options.operands = vec!["baseline".into(), "tuned".into()];
        }
        let answer = catalog.summary(summary.name(), &options).unwrap();
        let schema = answer.to_record_batch().unwrap().schema();
        let found = schema.fields().iter().map(|field| field.name().as_str());
        let declared = summary.columns(&options);
        assert!(
            found.eq(declared.iter().map(|column| column.name())),
            "{}",
            summary.name()
        );
    }
}

#[test]
fn top_also_cuts_the_screen_of_a_summary() {
    let sandbox = converted();
    let catalog = wavelake::Catalog::open(sandbox.path(LAKE).to_str().unwrap()).unwrap();
    let answer = catalog.summary("hotspots", &Default::default()).unwrap();
    let mut screen = Vec::new();
    answer
        .top(1)
        .unwrap()
        .write(wavelake::Format::Table, &mut screen)
        .unwrap();
    assert_eq!(String::from_utf8(screen).unwrap().matches(" 0x").count(), 2);
}

#[test]
fn statements_within_the_limits_run() {
    let sandbox = converted();
    let doubling: String = (1..60)
        .map(|n| format!(", t{n} AS (FROM t{0} UNION FROM t{0})", n - 1))
        .collect();
    let statements = [
        format!("SELECT 0{} AS n", " + 1".repeat(490)),
        format!("SELECT {}490{} AS n", "(".repeat(90), ")".repeat(90)),
        format!(
            "SELECT max(490) AS n FROM waves WHERE se = -1{}",
            " OR se >= 0".repeat(490)
        ),
        format!(
            "SELECT max(490) AS n FROM waves WHERE se IN (0{})",
            ",1".repeat(40_000)
        ),
        format!(
            "SELECT count(*) AS n FROM (VALUES (1){})",
            ", (2)".repeat(489)
        ),
        format!("WITH t0 AS (SELECT 490 AS n){doubling} FROM t59"),
    ];
    for statement in statements {
        assert_eq!(
            rows(sql(&sandbox, &statement, &["--format", "json"])),
            json!([{"n": 490}])
        );
    }
}

#[test]
fn statements_past_the_limits_are_refused() {
    let sandbox = converted();
    let aliases: String = (1..60)
        .map(|n| format!(", a{0} + a{0} AS a{n}", n - 1))
        .collect();
    let statements = [
        (
            format!("SELECT 1{}", " ".repeat(100_000)),
            "limit is 100000",
        ),
        (format!("SELECT 1{}", "+1".repeat(49_000)), "500 levels"),
        (
            format!("SELECT {}1{}", "(".repeat(40_000), ")".repeat(40_000)),
            "100 levels",
        ),
        (
            format!("SELECT {}1{}", "CAST(CASE WHEN ".repeat(40), "("),
            "malformed",
        ),
        (format!("SELECT * FROM {}waves", "(".repeat(60)), "error"),
        (
            format!("SELECT 1{}", " UNION SELECT 1".repeat(1000)),
            "more than 1000",
        ),
        (format!("SELECT 1{}", ", 1".repeat(500)), "limit is 500"),
        (format!("SELECT 1 AS a0{aliases}"), "50000 parts"),
        (
            format!(
                "SELECT {}se{} FROM waves",
                "nullif(".repeat(40),
                ", 1)".repeat(40)
            ),
            "50000 parts",
        ),
    ];
    for (statement, message) in statements {
        sql(&sandbox, &statement, &[]).exits(1).says(message);
    }
}

#[test]
fn the_library_gives_record_batches() {
    let sandbox = converted();
    let catalog = wavelake::Catalog::open(sandbox.path(LAKE).to_str().unwrap()).unwrap();
    let batch = catalog
        .sql("SELECT wave_id FROM waves")
        .unwrap()
        .to_record_batch()
        .unwrap();
    assert_eq!(batch.num_rows(), sandbox.rows(LAKE, "waves").len());
    let clocks = catalog
        .summary("clocks", &wavelake::SummaryOptions::default())
        .unwrap();
    assert_eq!(
        clocks.to_record_batch().unwrap().num_rows(),
        sandbox.rows(LAKE, "captures").len()
    );
}

#[test]
fn the_library_fetches_the_first_rows_and_can_count_the_rest() {
    let sandbox = converted();
    let catalog = wavelake::Catalog::open(sandbox.path(LAKE).to_str().unwrap()).unwrap();
    let shown = |answer: wavelake::Result<wavelake::Answer>| {
        let mut table = Vec::new();
        answer
            .unwrap()
            .write(wavelake::Format::Table, &mut table)
            .unwrap();
        String::from_utf8(table).unwrap()
    };
    let statement = "SELECT DISTINCT wave_id FROM waves ORDER BY 1 DESC";
    let top = shown(catalog.sql_top(statement, 2));
    assert_eq!(
        top.split_whitespace().collect::<Vec<_>>()[2..],
        ["15", "14"]
    );
    assert!(shown(catalog.sql_preview(statement, 2)).starts_with(&format!("{top}(14 more rows")));
    assert!(!shown(catalog.sql_preview(statement, 16)).contains("more row"));
}
