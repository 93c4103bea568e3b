//! `wavelake export`, and the library calls behind it.
//!
//! tests/python/test_export.py reads the same files with Perfetto's and Arrow's own libraries.

use std::collections::HashMap;
use std::fs::{self, File};
use std::process::Stdio;

use arrow_array::RecordBatchReader;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_ipc::reader::{FileReader, StreamReader};
use prost::Message;
use wavelake::{ArrowFraming, Catalog, PerfettoOptions, StackWeight};

use crate::generator::timeline::Timeline;
use crate::generator::trace::{Gemm, Trace};
use crate::harness::{SAMPLE, Sandbox};
use crate::summaries::Lake;

#[derive(Message)]
struct Packets {
    #[prost(message, repeated, tag = "1")]
    packets: Vec<Packet>,
}

#[derive(Message)]
struct Packet {
    #[prost(int64, tag = "8")]
    time: i64,
    #[prost(message, tag = "11")]
    event: Option<Event>,
    #[prost(message, tag = "60")]
    track: Option<Track>,
}

#[derive(Message)]
struct Event {
    #[prost(int32, tag = "9")]
    kind: i32,
    #[prost(uint64, tag = "11")]
    track: u64,
    #[prost(fixed64, repeated, tag = "47")]
    flows: Vec<u64>,
}

#[derive(Message)]
struct Track {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(string, tag = "2")]
    name: String,
}

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;

/// The begin and end of the slices on the tracks of each name. None may overlap on one track.
fn slices(sandbox: &Sandbox, flags: &[&str]) -> HashMap<String, Vec<(i64, i64)>> {
    sandbox.ok(&[&["export", "lake", "-o", "t.pftrace"], flags].concat());
    let (mut tracks, mut slices) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    let bytes = fs::read(sandbox.path("t.pftrace")).unwrap();
    for packet in Packets::decode(&*bytes).unwrap().packets {
        if let Some(track) = packet.track {
            slices.entry(track.name.clone()).or_default();
            tracks.insert(track.id, (track.name, 0, false));
        } else if let Some(Event {
            kind: kind @ (SLICE_BEGIN | SLICE_END),
            track,
            ..
        }) = packet.event
        {
            let (name, last, is_open) = tracks.get_mut(&track).unwrap();
            assert!(
                *last <= packet.time && *is_open == (kind == SLICE_END),
                "slices overlap on {name} at {}",
                packet.time
            );
            slices
                .get_mut(name)
                .unwrap()
                .extend(is_open.then_some((*last, packet.time)));
            (*last, *is_open) = (packet.time, kind == SLICE_BEGIN);
        }
    }
    slices
}

fn length(slices: &[(i64, i64)]) -> i64 {
    slices.iter().map(|(begin, end)| end - begin).sum()
}

fn lake_of(trace: &Trace) -> Sandbox {
    let sandbox = Sandbox::new();
    trace.write_ui(&sandbox.path("in"), 1);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    sandbox
}

fn sum(sandbox: &Sandbox, table: &str, column: &str) -> i64 {
    sandbox
        .rows("lake", table)
        .iter()
        .map(|row| row[column].as_i64().unwrap())
        .sum()
}

#[test]
fn overlapping_and_unstitched_instructions_add_up_to_the_table() {
    let mut trace = Gemm {
        waves: 12,
        ..Gemm::default()
    }
    .trace();
    for (n, instruction) in trace
        .waves
        .iter_mut()
        .flat_map(|wave| &mut wave.instructions)
        .enumerate()
    {
        instruction[3] += [0, 30, 0, 7, 0][n % 5];
        instruction[4] *= i64::from(n % 9 != 0);
    }
    let sandbox = lake_of(&trace);
    let slices = slices(&sandbox, &[]);
    assert_eq!(
        slices["instructions"].len(),
        sandbox.rows("lake", "instructions").len()
    );
    assert_eq!(
        length(&slices["instructions"]),
        sum(&sandbox, "instructions", "duration_cycles")
    );
    assert_eq!(
        length(&slices["states"]),
        sum(&sandbox, "wave_states", "duration_cycles")
    );
    assert_eq!(
        length(&slices["waves"]),
        trace
            .waves
            .iter()
            .map(|wave| wave.end - wave.begin)
            .sum::<i64>()
    );
}

#[test]
fn adjacent_cycle_ranges_add_up_to_the_whole() {
    let sandbox = lake_of(&Gemm::default().trace());
    let parts =
        ["..24001", "24001..26,000", "26000.."].map(|range| slices(&sandbox, &["--cycles", range]));
    let total: i64 = parts.iter().map(|part| length(&part["instructions"])).sum();
    assert_eq!(total, sum(&sandbox, "instructions", "duration_cycles"));
    let one_engine = slices(&sandbox, &["--se", "0", "--cycles", "24001..26000"]);
    assert_eq!(one_engine["waves"], [(24_001, 26_000); 8]);
}

#[test]
fn engines_are_shifted_only_where_clock_samples_relate_them() {
    let mut trace = Gemm::default().trace();
    assert!(slices(&lake_of(&trace), &[]).contains_key("SE 0 (cycle + 3000)"));
    trace.clocks.clear();
    let sandbox = lake_of(&trace);
    assert!(slices(&sandbox, &[]).contains_key("SE 0 (own clock)"));
    sandbox
        .ok(&["export", "lake", "-o", "t.pftrace"])
        .says("compare times only within one");
}

#[test]
fn a_run_has_nested_slices_on_its_threads_and_arrows_to_its_kernels() {
    let mut run = Timeline::example();
    run.range("user_annotation", "crossing", 1, 1900..2400)
        .kernel("untimed", 20, 0..50);
    let Lake(sandbox) = Lake::of_run(&run);
    let export = ["export", "lake", "-o", "t.pftrace"];
    sandbox
        .ok(&export)
        .says("wrote 22 slices")
        .says("are left out: 1");

    let bytes = fs::read(sandbox.path("t.pftrace")).unwrap();
    let (mut tracks, mut slices) = (HashMap::new(), Vec::new());
    let mut arrows = HashMap::<_, Vec<_>>::new();
    for packet in Packets::decode(&*bytes).unwrap().packets {
        if let Some(track) = packet.track {
            tracks.insert(track.id, (track.name, Vec::new()));
        } else if let Some(event) = packet.event {
            let (name, open) = tracks.get_mut(&event.track).unwrap();
            if event.kind == SLICE_BEGIN {
                open.push(packet.time);
            } else {
                slices.push((name.clone(), open.pop().unwrap()..packet.time, open.len()));
            }
            for flow in event.flows {
                arrows.entry(flow).or_default().push(packet.time);
            }
        }
    }
    assert_eq!(slices.len(), 22);
    for (track, times, depth) in [
        ("thread 1", 1000..2000, 0),
        ("thread 1", 1400..1450, 3),
        ("thread 1", 1900..2400, 0),
        ("thread 2", 2400..3400, 0),
        ("stream 7", 1700..2100, 0),
        ("copies", 2050..2250, 0),
    ] {
        let slice = (track.to_owned(), times, depth);
        assert!(slices.contains(&slice), "{slice:?} in {slices:?}");
    }
    assert_eq!(arrows[&6], [3400, 3450, 3200]);
    assert!(!arrows.contains_key(&5));

    sandbox
        .run(&[&export[..], &["--cycles", "1..2"]].concat())
        .exits(1)
        .says("is a run");
}

#[test]
fn folded_stacks_keep_every_cycle_and_one_line_a_stack() {
    let mut trace = Gemm::default().trace();
    trace.kernel = "evil;name".to_owned();
    trace.code[6].source = "/a.h:1 -> /k.hip:3".to_owned();
    trace.waves[0].instructions[0][4] = 0;
    let sandbox = lake_of(&trace);
    let weight = |name| -> i64 {
        let run = sandbox.ok(&["export", "lake", "--format", "folded", "--weight", name]);
        run.stdout
            .lines()
            .map(|line| line.rsplit_once(' ').unwrap().1.parse::<i64>().unwrap())
            .sum()
    };
    let cycles = |part| sum(&sandbox, "instructions", part);
    assert_eq!(
        weight("cycles"),
        cycles("duration_cycles") + cycles("idle_cycles")
    );
    assert_eq!(weight("stall"), cycles("stall_cycles"));
    (sandbox.ok(&["export", "lake", "--format", "folded", "--weight", "hits"]))
        .prints("evil:name;/k.hip:3;/a.h:1;s_waitcnt 160\n")
        .prints("unknown;smem 1\n");
}

#[test]
fn arrow_files_and_streams_have_the_declared_schema_and_every_row() {
    let sandbox = lake_of(&Gemm::default().trace());
    // It stands for an earlier export's file of a table that has no rows now.
    sandbox.ok(&["export", "lake", "--table", "waves", "-o", "agents.arrow"]);
    std::fs::create_dir(sandbox.path("tables")).unwrap();
    std::fs::rename(
        sandbox.path("agents.arrow"),
        sandbox.path("tables/agents.arrow"),
    )
    .unwrap();
    sandbox.ok(&["export", "lake", "--format", "arrow", "-o", "tables"]);
    for table in wavelake::table_names() {
        let file = File::open(sandbox.path(&format!("tables/{table}.arrow")));
        let batches = file
            .into_iter()
            .flat_map(|file| FileReader::try_new(file, None).unwrap())
            .map(Result::unwrap);
        let rows =
            batches.inspect(|batch| assert_eq!(batch.schema(), wavelake::schema(table).unwrap()));
        assert_eq!(
            rows.map(|batch| batch.num_rows()).sum::<usize>(),
            sandbox.rows("lake", table).len(),
            "{table}"
        );
    }
    let empty = sandbox
        .command(&[
            "export",
            "lake",
            "--format",
            "arrow-stream",
            "--table",
            "agents",
        ])
        .output()
        .unwrap();
    let stream = StreamReader::try_new(&empty.stdout[..], None).unwrap();
    assert_eq!(
        (stream.schema(), stream.count()),
        (wavelake::schema("agents").unwrap(), 0)
    );
}

#[test]
fn what_cannot_be_exported_is_refused_before_a_file_is_made() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["convert", SAMPLE, "-o", "lake"]);
    let refusals: [(&[&str], _, _); 8] = [
        (&["-o", "out.pftrace"], 2, "Choose with --capture"),
        (
            &[
                "-o",
                "out.pftrace",
                "--capture",
                "tuned",
                "--cycles",
                "1..2",
            ],
            1,
            "shader engines 0 (cycles 20",
        ),
        (
            &["-o", "out.pftrace", "--capture", "tuned", "--se", "7"],
            1,
            "engine 7 was not traced",
        ),
        (
            &["-o", "out.pftrace", "--cycles", "9..5"],
            2,
            "TO must be greater",
        ),
        (
            &["-o", "out.folded", "--cycles", "1..2"],
            2,
            "--cycles is for",
        ),
        (&["-o", "out.arrow"], 2, "choose it with --table"),
        (
            &["-o", "out.arrow", "--table", "wave"],
            2,
            "Did you mean waves",
        ),
        (&["-o", "out.bin"], 2, "choose --format"),
    ];
    for (flags, code, message) in refusals {
        sandbox
            .run(&[&["export", "lake"], flags].concat())
            .exits(code)
            .says(message);
        assert!(!sandbox.path(flags[1]).exists());
    }
    sandbox
        .run(&["export", "lake", "-o", "absent/out.folded"])
        .exits(1)
        .says("cannot write absent/out.folded");

    sandbox.ok(&["convert", SAMPLE, "-o", "thin", "--tables", "labels"]);
    sandbox
        .run(&["export", "thin", "-o", "out.pftrace"])
        .exits(1)
        .says("--tables waves");
    sandbox
        .run(&["export", "thin", "--format", "folded"])
        .exits(1)
        .says("--tables");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = lake_of(
        &Gemm {
            iterations: 60,
            ..Gemm::default()
        }
        .trace(),
    );
    for flags in [
        &["--format", "perfetto"][..],
        &["--format", "arrow-stream", "--table", "instructions"],
    ] {
        let mut command = sandbox.command(&[&["export", "lake"], flags].concat());
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let done = child.wait_with_output().unwrap();
        assert_eq!(
            (done.status.code(), &*String::from_utf8_lossy(&done.stderr)),
            (Some(0), "")
        );
    }
}

/// A dataset whose `instructions` take several batches.
fn large_catalog(sandbox: &Sandbox) -> Catalog {
    let gemm = Gemm {
        iterations: 500,
        ..Gemm::default()
    };
    gemm.trace().write_ui(&sandbox.path("in"), 1);
    sandbox.ok(&["convert", "in", SAMPLE, "-o", "lake"]);
    Catalog::open(sandbox.path("lake").to_str().unwrap()).unwrap()
}

#[test]
fn a_table_is_read_in_batches_in_order_and_can_be_left_unfinished() {
    let sandbox = Sandbox::new();
    let catalog = large_catalog(&sandbox).select(&["in/"]).unwrap();
    let reader = catalog.read_table("instructions").unwrap();
    assert_eq!(reader.schema(), wavelake::schema("instructions").unwrap());
    let batches: Vec<_> = reader.map(Result::unwrap).collect();
    assert!(batches.len() > 1);
    let sequence = batches
        .iter()
        .flat_map(|batch| batch["seq"].as_primitive::<Int32Type>().values().to_vec());
    let (waves, instructions_per_wave) = (16, 6 + 18 * 500);
    assert!(sequence.eq((0..waves).flat_map(|_| 0..instructions_per_wave)));

    // Dropping it waits for the scan, and would hang if that did not stop.
    let mut unfinished = catalog.read_table("instructions").unwrap();
    assert_eq!(unfinished.next().unwrap().unwrap(), batches[0]);
    drop(unfinished);
    assert_eq!(catalog.read_table("stack_frames").unwrap().count(), 0);
    assert!(catalog.read_table("instruction").is_err());
}

#[test]
fn a_damaged_file_ends_a_table_with_an_error_that_names_it() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["convert", SAMPLE, "-o", "lake"]);
    let id = sandbox.rows("lake", "captures")[0]["capture_id"].clone();
    let file = format!("waves/{}.parquet", id.as_str().unwrap());
    fs::write(sandbox.path("lake").join(&file), "PAR1 cut off").unwrap();
    for target in [
        &["--table", "waves", "-o", "waves.arrow"],
        &["--format", "arrow", "-o", "all"],
    ] {
        sandbox
            .run(&[&["export", "lake"], &target[..]].concat())
            .exits(1)
            .says(&file);
    }
}

#[test]
fn the_library_writes_the_same_bytes_as_the_command() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["convert", SAMPLE, "-o", "lake"]);
    let all = Catalog::open(sandbox.path("lake").to_str().unwrap()).unwrap();
    let tuned = all.select(&["tuned"]).unwrap();
    let mut options = PerfettoOptions::default();
    options.engines = vec![1];
    let exports = [
        (tuned.export_perfetto(&options), "--format=perfetto --se=1"),
        (
            tuned.export_folded(StackWeight::Hits),
            "--format=folded --weight=hits",
        ),
        (
            tuned.export_arrow("waves", ArrowFraming::Stream),
            "--format=arrow-stream --table=waves",
        ),
    ];
    for (export, flags) in exports {
        let mut bytes = Vec::new();
        export.unwrap().write(&mut bytes).unwrap();
        let command = format!("export lake --capture tuned -o out {flags}");
        sandbox.ok(&command.split(' ').collect::<Vec<_>>());
        assert!(
            !bytes.is_empty() && bytes == fs::read(sandbox.path("out")).unwrap(),
            "{flags}"
        );
    }
}
