//! Waves that are too long to be held whole, as a persistent kernel's are.

use std::fs::{self, File};

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::json;

use crate::generator::code_object::Target;
use crate::generator::sqtt::slot;
use crate::generator::trace::{EXEC, Gemm, LOOP_LINES, Trace, WAIT};
use crate::harness::{Run, Sandbox, files_under};
use crate::raw::{Capture, ELF, GEMM, LOAD};

/// A long wave is handed on in pieces of this many rows.
const PIECE_ROWS: i64 = 1 << 17;
const ITERATIONS: usize = 7500;

fn long_wave() -> Trace {
    let gemm = Gemm {
        engines: 1,
        waves: 1,
        iterations: ITERATIONS,
        ..Gemm::default()
    };
    gemm.trace()
}

fn row_groups(sandbox: &Sandbox, table: &str) -> Vec<i64> {
    let folder = sandbox.path("lake").join(table);
    let groups = |name| {
        let reader = SerializedFileReader::new(File::open(folder.join(name)).unwrap()).unwrap();
        let groups = reader.metadata().row_groups().iter();
        Vec::from_iter(groups.map(|group| group.num_rows()))
    };
    files_under(&folder).into_keys().flat_map(groups).collect()
}

#[test]
fn a_long_wave_file_gives_the_rows_of_the_whole_wave() {
    let (sandbox, trace) = (Sandbox::new(), long_wave());
    let folder = trace.write_ui(&sandbox.path("in"), 1);
    fs::remove_file(folder.join(format!("wstates{EXEC}.json"))).unwrap();
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let select = |table, columns| sandbox.select("lake", table, columns);
    let wave = &trace.waves[0];

    let count = wave.instructions.len() as i64;
    assert_eq!(
        row_groups(&sandbox, "instructions"),
        [PIECE_ROWS, count - PIECE_ROWS]
    );
    let mut busy_until = wave.begin;
    let rows = wave
        .instructions
        .iter()
        .zip(0..)
        .map(|(&[time, _, stall, duration, line], seq)| {
            let idle = (time - busy_until).max(0);
            busy_until = busy_until.max(time + duration);
            [0, seq, time, stall, duration, idle, line]
        });
    let columns = "wave_id seq cycle stall_cycles duration_cycles idle_cycles code_id";
    assert!(select("instructions", columns) == json!(Vec::from_iter(rows)));

    let mut end = wave.begin;
    let stretches = wave.timeline.iter().map(|&[_, cycles]| {
        end += cycles;
        [end - cycles, cycles]
    });
    assert!(select("wave_states", "cycle duration_cycles") == json!(Vec::from_iter(stretches)));

    let counts = sandbox.rows("lake", "wstates");
    let counts = counts.iter().filter(|row| row["state"] == "exec");
    let counts = counts.map(|row| json!([row["cycle"], row["waves"]]));
    assert!(json!(Vec::from_iter(counts)) == json!(trace.wave_counts(EXEC)));

    let waiting = wave.timeline.iter().filter(|stretch| stretch[0] == WAIT);
    let waiting: i64 = waiting.map(|stretch| stretch[1]).sum();
    assert_eq!(
        select(
            "waves",
            "instruction_count stitched_count state_wait_cycles"
        ),
        json!([[count, count, waiting]])
    );
    assert_eq!(
        select("trace_totals", "waves instructions state_wait_cycles"),
        json!([[1, count, waiting]])
    );
    assert_eq!(
        select("loop_totals", "head_code_id tail_code_id waves iterations"),
        json!([[LOOP_LINES.0, LOOP_LINES.1, 1, ITERATIONS]])
    );
    let waits = sandbox.rows("lake", "waits");
    let retired: i64 = waits.iter().filter_map(|row| row["count"].as_i64()).sum();
    let producers: usize = wave.waits.iter().map(|wait| wait.1.len()).sum();
    assert_eq!(retired, producers as i64);

    // Without room for its lists, the capture fails and is not taken for damaged.
    let mut without_room = sandbox.command(&["convert", "in", "-o", "other"]);
    Run::of(without_room.env("TMPDIR", sandbox.path("absent")))
        .exits(1)
        .says("set TMPDIR");
}

/// gfx12 is the generation whose stitching adds rows.
#[test]
fn a_long_raw_wave_is_stitched_whole() {
    const ITERATIONS: usize = 36_000;
    let capture = Capture::new(Target::Gfx1200);
    let run = capture.code.run(GEMM, LOAD, ITERATIONS);
    capture
        .engine(0, capture.stream(GEMM).wave(slot(0), &run.ops))
        .file(ELF, capture.code.elf())
        .convert(&[]);
    let count = run.addresses.len();
    assert_eq!(capture.troubles(), [""; 0]);
    assert_eq!(row_groups(&capture.sandbox, "instructions")[0], PIECE_ROWS);
    assert_eq!(
        capture.select("waves", "instruction_count stitched_count"),
        json!([[count, count]])
    );
    assert_eq!(
        capture.select("loop_totals", "iterations"),
        json!([[ITERATIONS]])
    );
}

#[test]
fn sums_by_ids_span_the_row_groups_of_a_file() {
    let sandbox = Sandbox::new();
    long_wave().write_ui(&sandbox.path("in"), 1);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    assert!(row_groups(&sandbox, "instructions").len() > 1);
    let rows = |statement: &str| {
        let ordered = format!("{statement} ORDER BY code_id");
        let run = sandbox.ok(&["query", "lake", "--sql", &ordered, "--format", "csv"]);
        Vec::from_iter(run.stdout.lines().skip(1).map(str::to_owned))
    };
    let stored =
        rows("SELECT capture_id, code_id, hits, total_stall_cycles FROM code WHERE hits > 0");
    let summed = rows(
        "SELECT capture_id, code_id, count(*), sum(stall_cycles) FROM instructions GROUP BY ALL",
    );
    assert!(!stored.is_empty());
    assert_eq!(summed, stored);
}
