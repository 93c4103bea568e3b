//! `wavelake export`. tests/python/test_export.py reads the same files with Perfetto's and Arrow's own libraries.

use std::collections::HashMap;
use std::fs::{self, File};
use std::process::Stdio;

use arrow_ipc::reader::{FileReader, StreamReader};
use prost::Message;

use crate::generator::trace::{Gemm, Trace};
use crate::harness::{SAMPLE, Sandbox};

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
}

#[derive(Message)]
struct Track {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(string, tag = "2")]
    name: String,
}

/// The (begin, end) of the slices on the tracks of each name, having checked that none overlap on one track.
fn slices(sandbox: &Sandbox, flags: &[&str]) -> HashMap<String, Vec<(i64, i64)>> {
    sandbox.ok(&[&["export", "lake", "-o", "t.pftrace"], flags].concat());
    let (mut tracks, mut slices) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for packet in Packets::decode(&*fs::read(sandbox.path("t.pftrace")).unwrap())
        .unwrap()
        .packets
    {
        if let Some(track) = packet.track {
            slices.entry(track.name.clone()).or_default();
            tracks.insert(track.id, (track.name, 0, false));
        } else if let Some(Event {
            kind: kind @ (1 | 2),
            track,
        }) = packet.event
        {
            let (name, last, is_open) = tracks.get_mut(&track).unwrap();
            assert!(
                *last <= packet.time && *is_open == (kind == 2),
                "slices overlap on {name} at {}",
                packet.time
            );
            slices
                .get_mut(name)
                .unwrap()
                .extend(is_open.then_some((*last, packet.time)));
            (*last, *is_open) = (packet.time, kind == 1);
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
