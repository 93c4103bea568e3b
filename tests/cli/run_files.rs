//! rocpd, results JSON, CSV and Perfetto files, all generated.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::generator::run::{GPU, Run, SECRET, Schema, Writer};
use crate::harness::{Sandbox, files_under};

const LAUNCH: &str = "dispatch_id agent_id kernel_name begin_ns end_ns tid queue_id stream_id \
                      correlation_id grid_size grid_size_y workgroup_size workgroup_size_x \
                      lds_bytes scratch_bytes vgpr_count accum_vgpr_count sgpr_count";
const COUNT: [&str; 4] = ["dispatch_id", "agent_id", "counter", "value"];
const GEMM: &str = "gemm(float*, float*, int)";

fn launches() -> Value {
    let row = |id, name, begin, end| {
        json!([
            id, GPU, name, begin, end, 4100, 1, 0, id, 4096, 4, 128, 64, 512, 0, 24, 4, 32
        ])
    };
    json!([
        row(1, GEMM, 1_000_000, 1_004_000),
        row(2, "void scale<\"x\", 2>(float*)", 1_010_000, 1_011_000),
        row(3, GEMM, 1_020_000, 1_026_000)
    ])
}

fn counts() -> Value {
    let rows = [(1, 64.0, 1000.0), (2, 8.0, 10.5), (3, 64.0, 3000.0)].into_iter();
    rows.flat_map(|(id, waves, hits)| {
        [
            json!([id, GPU, "SQ_WAVES", waves]),
            json!([id, GPU, "TCC_HIT", hits]),
        ]
    })
    .collect()
}

/// The rows whose first column is null, or the others.
fn having_first(rows: Value, is_set: bool) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .filter(|row| row[0].is_null() != is_set)
        .cloned()
        .collect()
}

fn converted(write: impl FnOnce(&Run, &Path)) -> Sandbox {
    let sandbox = Sandbox::new();
    write(&Run::example(), &sandbox.path("in/node7"));
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    sandbox
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox, source: &str) {
    assert_eq!(
        sandbox.select("lake", "captures", "source status pid gfx_target gfx_ip"),
        json!([[source, "complete", 4100, "gfx942", 9]])
    );
    assert_eq!(sandbox.select("lake", "dispatches", LAUNCH), launches());
    let mut totals = sandbox.rows("lake", "device_counters");
    totals.retain(|row| !row["dispatch_id"].is_null() && row["spm_ticks"].is_null());
    let total = |row: &Value| COUNT.map(|column| row[column].clone());
    assert_eq!(json!(Vec::from_iter(totals.iter().map(total))), counts());
    let agents = json!([
        [0, "CPU", null, 16, 0],
        [GPU, "GPU", "Generated GPU, rev. 1", 304, 8]
    ]);
    assert_eq!(
        sandbox.select(
            "lake",
            "agents",
            "agent_id type product_name cu_count node_id"
        ),
        agents
    );
    let mut diagnostics = sandbox.rows("lake", "diagnostics");
    diagnostics.retain(|row| row["severity"] != "info");
    assert_eq!(json!(diagnostics), json!([]));
}

fn edit(path: &Path, change: impl FnOnce(String) -> Vec<u8>) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}

fn gzip(path: &Path) {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(&fs::read(path).unwrap()).unwrap();
    fs::write(path.with_added_extension("gz"), packed.finish().unwrap()).unwrap();
    fs::remove_file(path).unwrap();
}

#[test]
fn every_format_gives_the_same_rows() {
    assert_whole(&converted(Run::write_csv), "csv");
    assert_whole(&converted(Run::write_json), "json");
    for schema in [Schema::V3, Schema::V3WithStreamedCounters, Schema::V4] {
        assert_whole(
            &converted(|run, folder| run.write_rocpd(folder, schema)),
            "rocpd",
        );
    }
}

#[test]
fn a_process_counts_once_and_any_of_its_files_names_it() {
    let sandbox = converted(|run, folder| {
        run.write_csv(folder);
        run.write_json(folder);
        run.write_rocpd(folder, Schema::V3);
        run.write_perfetto(folder, Writer::Direct);
        fs::write(folder.join("4100_kernel_stats.csv"), "Name,Calls\n").unwrap();
    });
    let inputs = files_under(&sandbox.path("in"));
    for name in inputs.keys() {
        sandbox.ok(&["convert", &format!("in/{}", name.display()), "-o", "lake"]);
    }
    assert_whole(&sandbox, "rocpd");
    assert_eq!(sandbox.rows("lake", "stack_samples").len(), 5);
    assert_eq!(
        files_under(&sandbox.path("in")),
        inputs,
        "the inputs are only read"
    );
}

#[test]
fn gzipped_and_renamed_files_are_the_same_capture() {
    for (name, write) in [
        ("4100_results.json", Run::write_json as fn(&Run, &Path)),
        ("4100_results.db", |run, folder| {
            run.write_rocpd(folder, Schema::V3)
        }),
    ] {
        let sandbox = converted(write);
        fs::copy(
            sandbox.path("in/node7").join(name),
            sandbox.path("odd ?#%name"),
        )
        .unwrap();
        gzip(&sandbox.path("in/node7").join(name));
        sandbox.ok(&["convert", "in", "odd ?#%name", "-o", "lake"]);
        sandbox.ok(&["convert", "in", "-o", "lake", "--force"]);
        assert_eq!(sandbox.select("lake", "dispatches", LAUNCH), launches());
    }
}

#[test]
fn each_pass_is_a_run_of_its_own() {
    let sandbox = Sandbox::new();
    for (pass, pid) in [(1, 500), (2, 600)] {
        Run {
            pid,
            ..Run::example()
        }
        .write_csv(&sandbox.path(&format!("in/pmc_{pass}/node7")));
    }
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let mut rows = sandbox.rows("lake", "captures");
    rows.sort_by_key(|row| row["pid"].as_i64());
    assert!(
        rows.iter()
            .all(|row| row["run_id"] == row["capture_id"] && row["host"] == "node7")
    );
    assert_eq!([&rows[0]["pid"], &rows[1]["pid"]], [500, 600]);
}

#[test]
fn a_merged_file_gives_a_capture_for_each_process() {
    let sandbox = Sandbox::new();
    let runs = [500, 600].map(|pid| Run {
        pid,
        ..Run::example()
    });
    runs.iter()
        .for_each(|run| run.append_to_rocpd(&sandbox.path("merged.db"), Schema::V3));
    let both = format!(
        "{{\"rocprofiler-sdk-tool\":[{},{}]}}",
        runs[0].json(),
        runs[1].json()
    );
    fs::write(sandbox.path("all_results.json"), both).unwrap();
    for (input, lake) in [("merged.db", "a"), ("all_results.json", "b")] {
        sandbox.ok(&["convert", input, "-o", lake]);
        for capture in sandbox.rows(lake, "captures") {
            let own = |table| {
                sandbox
                    .rows(lake, table)
                    .into_iter()
                    .filter(|row| row["capture_id"] == capture["capture_id"])
            };
            assert_eq!(
                own("dispatches")
                    .map(|row| row["tid"].clone())
                    .collect::<Vec<_>>(),
                [&capture["pid"]; 3].map(Value::clone)
            );
            assert_eq!(
                own("device_counters")
                    .filter(|row| row["block"] == "SQ")
                    .count(),
                3
            );
        }
        assert_eq!(sandbox.rows(lake, "captures").len(), 2);
    }
}

#[test]
fn timed_readings_are_neither_multiplied_nor_added_to_a_dispatch() {
    let columns = "dispatch_id agent_id counter time_ns value unit xcc se instance event_index";
    let timed = |schema| {
        let sandbox = converted(|run, folder| run.write_rocpd(folder, schema));
        having_first(sandbox.select("lake", "device_counters", columns), false)
    };
    let reading = |name, value, unit| {
        json!([
            null, GPU, name, 1_005_000, value, unit, null, null, null, null
        ])
    };
    let [power, heat] = [
        reading("device_power", 350.0, "W"),
        reading("device_temp", 61.0, "C"),
    ];
    assert_eq!(timed(Schema::V4), json!([power, heat]));
    assert_eq!(timed(Schema::V3WithStreamedCounters), json!([power, heat]));
}

#[test]
fn streamed_values_in_rocpd_have_their_ticks_and_dispatch() {
    let sandbox = converted(|run, folder| run.write_rocpd(folder, Schema::V3WithStreamedCounters));
    let columns = "spm_ticks time_ns dispatch_id agent_id counter value xcc se instance";
    let streamed = |ticks, value| json!([ticks, null, 1, GPU, "SQ_WAVES", value, 1, 2, 3]);
    assert_eq!(
        having_first(sandbox.select("lake", "device_counters", columns), true),
        json!([streamed(1_000_100, 1.0), streamed(1_000_200, 2.0)])
    );
}

#[test]
fn stacks_are_the_same_from_every_writer() {
    let sandboxes = [
        converted(|run, folder| run.write_rocpd(folder, Schema::V3)),
        converted(|run, folder| run.write_rocpd(folder, Schema::V4)),
        converted(|run, folder| run.write_perfetto(folder, Writer::Direct)),
        converted(|run, folder| run.write_perfetto(folder, Writer::Cached)),
    ];
    let samples = json!([
        [0, 4100, 4100, "timer", 990_000, 1_000_000],
        [1, 4100, 4100, "timer", 1_000_000, 1_010_000],
        [2, 4100, 4100, "timer", 1_010_000, 1_030_000],
        [3, 4100, 4101, "timer", 1_010_000, 1_030_000],
        [4, 4100, 4101, "overflow", 1_010_000, 1_030_000]
    ]);
    // A star marks the profiler's frames.
    let stacks = [
        "*rocprofsys_main main solve(int) solve(int)",
        "*rocprofsys_main main solve(int)",
        "*rocprofsys_main main *rocprofsys_push_trace *malloc",
        "start_thread worker",
        "start_thread memcpy",
    ];
    let frames = stacks.iter().enumerate().flat_map(|(sample, stack)| {
        stack.split(' ').enumerate().map(move |(depth, name)| {
            json!([
                sample,
                depth,
                name.trim_start_matches('*'),
                0x40_1000 + 16 * depth,
                "app.cpp",
                10 + depth,
                name.starts_with('*')
            ])
        })
    });
    let frames: Value = frames.collect();
    for sandbox in sandboxes {
        assert_eq!(
            sandbox.select(
                "lake",
                "stack_samples",
                "sample_id pid tid trigger begin_ns end_ns"
            ),
            samples
        );
        assert_eq!(
            sandbox.select(
                "lake",
                "stack_frames",
                "sample_id depth function address file line is_profiler"
            ),
            frames
        );
        assert_eq!(
            sandbox.select("lake", "captures", "status pid"),
            json!([["complete", 4100]])
        );
    }
}

#[test]
fn a_trace_named_after_a_rank_belongs_to_the_database_named_after_the_pid() {
    let sandbox = converted(|run, folder| {
        run.write_perfetto(folder, Writer::Direct);
        fs::rename(
            folder.join("perfetto-trace-4100.proto"),
            folder.join("perfetto-trace-0.proto"),
        )
        .unwrap();
        run.append_to_rocpd(&folder.join("rocpd-4100.db"), Schema::V3);
    });
    assert_whole(&sandbox, "rocpd");
}

#[test]
fn a_perfetto_trace_without_stacks_is_empty_and_a_cut_one_partial() {
    let sandbox = converted(|run, folder| {
        Run {
            samples: vec![],
            ..run.clone()
        }
        .write_perfetto(folder, Writer::Direct)
    });
    assert_eq!(
        sandbox.select("lake", "captures", "source status"),
        json!([["perfetto", "empty"]])
    );

    let sandbox = converted(|run, folder| {
        run.write_perfetto(folder, Writer::Direct);
        let path = folder.join("perfetto-trace-4100.proto");
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() - 3]).unwrap();
    });
    assert_eq!(
        sandbox.select("lake", "captures", "status"),
        json!([["partial"]])
    );
    assert_eq!(sandbox.rows("lake", "stack_samples").len(), 5);
}

#[test]
fn the_environment_never_reaches_the_dataset() {
    for sandbox in [
        converted(Run::write_json),
        converted(|run, folder| run.write_rocpd(folder, Schema::V3)),
    ] {
        let holds_secret = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(SECRET);
        assert!(files_under(&sandbox.path("in")).values().any(holds_secret));
        for table in fs::read_dir(sandbox.path("lake"))
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
        {
            let table = table.to_str().unwrap();
            assert!(
                table == "_wavelake"
                    || !json!(sandbox.rows("lake", table))
                        .to_string()
                        .contains(SECRET),
                "{table}"
            );
        }
    }
}

#[test]
fn csv_saved_again_gives_the_same_rows() {
    type Save = fn(Vec<Vec<String>>) -> Vec<u8>;
    fn write(rows: Vec<Vec<String>>, separator: u8, quoting: csv::QuoteStyle) -> String {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator)
            .quote_style(quoting)
            .from_writer(Vec::new());
        rows.iter()
            .for_each(|row| writer.write_record(row).unwrap());
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    }
    let ways: [Save; 5] = [
        |mut rows| {
            for cell in rows.iter_mut().flatten() {
                let Ok(number) = cell.parse::<f64>() else {
                    continue;
                };
                *cell = number.to_string().replace('.', ",");
                let whole = cell.find(',').unwrap_or(cell.len());
                (1..whole)
                    .rev()
                    .skip(2)
                    .step_by(3)
                    .for_each(|at| cell.insert(at, '.'));
            }
            write(rows, b';', csv::QuoteStyle::Necessary).into()
        },
        |rows| write(rows, b',', csv::QuoteStyle::Always).into(),
        |rows| {
            format!(
                "\u{feff}My run;;\r\n\r\n{};;;\r\n",
                write(rows, b';', csv::QuoteStyle::Necessary)
                    .replace('\n', "\r\n")
                    .replace(".5", ",5")
            )
            .into()
        },
        |rows| {
            format!("\u{feff}{}", write(rows, b'\t', csv::QuoteStyle::Necessary))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |mut rows| {
            rows[0]
                .iter_mut()
                .for_each(|name| name.make_ascii_uppercase());
            rows.iter_mut().for_each(|row| row.reverse());
            write(rows, b',', csv::QuoteStyle::Necessary).into()
        },
    ];
    for save in ways {
        let sandbox = converted(|run, folder| {
            run.write_csv(folder);
            for name in files_under(folder).keys() {
                edit(&folder.join(name), |text| {
                    let valid = text.replace("<\"x\"", "<\"\"x\"\"");
                    let mut reader = csv::ReaderBuilder::new()
                        .has_headers(false)
                        .from_reader(valid.as_bytes());
                    save(reader.deserialize().map(Result::unwrap).collect())
                });
            }
        });
        assert_whole(&sandbox, "csv");
    }
}

#[test]
fn a_rounded_timestamp_or_a_cut_row_is_reported_not_guessed() {
    let sandbox = Sandbox::new();
    Run {
        launches: Run::example()
            .launches
            .into_iter()
            .map(|mut launch| {
                launch.counters.clear();
                launch
            })
            .collect(),
        ..Run::example()
    }
    .write_csv(&sandbox.path("in"));
    edit(&sandbox.path("in/4100_kernel_trace.csv"), |text| {
        text[..text.len() - 30]
            .replace("1004000", "1.00E+06")
            .into()
    });
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("line 2: end_timestamp is left out, since \"1.00E+06\" was rounded")
        .says("line 4 lacks");
    assert_eq!(
        sandbox.select("lake", "dispatches", "begin_ns end_ns"),
        json!([[1_000_000, null], [1_010_000, 1_011_000]])
    );
    assert_eq!(
        sandbox.select("lake", "captures", "status"),
        json!([["partial"]])
    );
}

#[test]
fn a_kernel_trace_without_dispatch_ids_is_matched_to_its_counters() {
    let sandbox = converted(|run, folder| {
        run.write_csv(folder);
        edit(&folder.join("4100_kernel_trace.csv"), |text| {
            text.replace("Dispatch_Id", "Other").into()
        });
    });
    assert_whole(&sandbox, "csv");
}

#[test]
fn json_may_be_reordered_cut_off_or_invalid_utf8() {
    let changed = |change: fn(String) -> Vec<u8>| {
        converted(|run, folder| {
            run.write_json(folder);
            edit(&folder.join("4100_results.json"), change);
        })
    };
    // Sorted keys put the records before the symbols.
    assert_whole(
        &changed(|text| format!("{:#}", serde_json::from_str::<Value>(&text).unwrap()).into()),
        "json",
    );

    let sandbox = changed(|text| {
        text.replace("gemm", "ge~m")
            .bytes()
            .map(|byte| if byte == b'~' { 0xff } else { byte })
            .collect()
    });
    assert_eq!(
        sandbox.rows("lake", "dispatches")[0]["kernel_name"],
        GEMM.replace("gemm", "ge\u{fffd}m")
    );

    let sandbox = changed(|text| text[..text.len() - 50].into());
    assert_eq!(
        sandbox.select("lake", "dispatches", "dispatch_id"),
        json!([[1], [2], [3]])
    );
    assert_eq!(
        sandbox.select("lake", "diagnostics", "severity kind"),
        json!([["data_loss", "damaged_json"]])
    );
}

#[test]
fn a_cut_database_fails_unless_the_process_wrote_another_format() {
    let sandbox = Sandbox::new();
    Run::example().write_rocpd(&sandbox.path("in"), Schema::V3);
    let path = sandbox.path("in/4100_results.db");
    fs::write(&path, &fs::read(&path).unwrap()[..5000]).unwrap();
    sandbox
        .run(&["convert", "in", "-o", "lake"])
        .exits(1)
        .says("4100_results.db: cannot read the database");
    Run::example().write_csv(&sandbox.path("in"));
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("4100_results.db: cannot read the database");
    assert_whole(&sandbox, "csv");
}

#[test]
fn other_files_are_passed_over_in_a_walk_and_explained_when_named() {
    let sandbox = Sandbox::new();
    Run::example().write_csv(&sandbox.path("in"));
    let database = |name, table| {
        let db = rusqlite::Connection::open(sandbox.path(name)).unwrap();
        db.execute_batch(&format!("CREATE TABLE {table} (x)"))
            .unwrap();
    };
    database("in/notes.db", "notes");
    fs::write(sandbox.path("in/Thumbs.db"), [7; 600]).unwrap();
    fs::write(sandbox.path("in/test_results.json"), r#"{"passed": 3}"#).unwrap();
    fs::write(sandbox.path("in/api.proto"), "\nsyntax = \"proto3\";").unwrap();
    assert_eq!(sandbox.ok(&["convert", "in", "-o", "lake"]).stderr, "");
    assert_whole(&sandbox, "csv");

    fs::create_dir(sandbox.path("v1")).unwrap();
    database("v1/result.db", "KERN");
    fs::write(
        sandbox.path("x_kernel_trace.csv"),
        "Agent_Id,Kernel_Name,Start_Timestamp\n",
    )
    .unwrap();
    for (input, explanation) in [
        ("v1", "a rocprof v1 database"),
        ("v1/result.db", "a rocprof v1 database"),
        ("in/notes.db", "some other SQLite database"),
        ("in/test_results.json", "not rocprofv3's results JSON"),
        (
            "x_kernel_trace.csv",
            "no header names the column End_Timestamp",
        ),
        ("in/api.proto", "no capture found"),
    ] {
        sandbox
            .run(&["convert", input, "-o", "lake"])
            .exits(1)
            .says(explanation);
    }
}

#[test]
fn a_database_with_an_endless_view_is_refused() {
    let sandbox = Sandbox::new();
    let schema = "CREATE TABLE rocpd_metadata (tag, value);
        CREATE VIEW rocpd_info_process AS
        WITH RECURSIVE t(guid, pid) AS (SELECT 'a', 1 UNION ALL SELECT * FROM t)
        SELECT * FROM t WHERE pid = 0";
    rusqlite::Connection::open(sandbox.path("1_results.db"))
        .unwrap()
        .execute_batch(schema)
        .unwrap();
    sandbox
        .run(&["convert", "1_results.db", "-o", "lake"])
        .exits(1)
        .says("its views do not end");
}
