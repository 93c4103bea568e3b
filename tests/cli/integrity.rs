//! What keeps a dataset trustworthy: checksums, schema versions, warnings about changes, and the
//! cleanup after a writer that was stopped.

use std::fs::{self, File};

use parquet::arrow::ArrowWriter;
use serde_json::json;
use wavelake::{ErrorKind, FindingKind, Verifier};

use crate::batches::with_captures;
use crate::generator::code_object::Target;
use crate::generator::run::Run;
use crate::harness::{Sandbox, files_under};
use crate::raw::Capture;

#[test]
fn verify_names_the_file_of_every_flipped_bit() {
    const FLIPS: usize = 60;
    let sandbox = with_captures(1);
    sandbox.ok(&["convert", "in", "-o", "loose", "--label", "a=1"]);
    sandbox.ok(&["compact", "loose", "-o", "compacted"]);
    let mut rng = fastrand::Rng::with_seed(13);
    for dataset in ["loose", "compacted"].map(|name| sandbox.path(name)) {
        let mut files = files_under(&dataset);
        files.retain(|name, _| !name.starts_with("_wavelake"));
        files.retain(|name, _| !name.ends_with("0000000000000000.parquet"));
        for (name, content) in files.iter().cycle().take(FLIPS) {
            let (mut flipped, bit) = (content.clone(), rng.usize(..content.len() * 8));
            flipped[bit / 8] ^= 1 << (bit % 8);
            fs::write(dataset.join(name), flipped).unwrap();
            let message = match Verifier::new().verify(dataset.to_str().unwrap()) {
                Ok(report) => {
                    assert_eq!(
                        report.count(FindingKind::Damage),
                        1,
                        "bit {bit} of {name:?}"
                    );
                    report.findings[0].message.clone()
                }
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::Damaged);
                    error.to_string()
                }
            };
            assert!(message.contains(name.to_str().unwrap()), "{message}");
            fs::write(dataset.join(name), content).unwrap();
        }
    }
}

/// An empty dataset of schema version 1, whose files have no checksums.
fn create_version_1(sandbox: &Sandbox, dataset: &str) {
    let root = sandbox.path(dataset);
    for table in wavelake::table_names() {
        let declared = wavelake::declaration(table).unwrap();
        if declared.since > 1 {
            continue;
        }
        let count = declared.columns.iter().filter(|it| it.since <= 1).count();
        let schema = wavelake::schema(table)
            .unwrap()
            .project(&Vec::from_iter(0..count));
        fs::create_dir_all(root.join(table)).unwrap();
        let file = File::create(root.join(table).join("0000000000000000.parquet")).unwrap();
        let writer = ArrowWriter::try_new(file, schema.unwrap().into(), None).unwrap();
        writer.close().unwrap();
    }
    fs::create_dir(root.join("_wavelake")).unwrap();
    fs::write(
        root.join("_wavelake/dataset.json"),
        r#"{"schema_version":1}"#,
    )
    .unwrap();
}

#[test]
fn a_version_1_dataset_is_written_as_version_1_and_upgraded_by_compact() {
    let sandbox = with_captures(2);
    create_version_1(&sandbox, "old");
    let run = sandbox.ok(&["convert", "in", "-o", "old"]);
    assert_eq!(run.stderr.matches("`captures.captured_at`").count(), 1);
    assert_eq!(sandbox.ok(&["convert", "in", "-o", "old"]).stderr, "");
    sandbox.ok(&["convert", "in", "-o", "old", "--label", "a=1"]);
    let old_rows = sandbox.rows("old", "captures");
    assert!(old_rows.iter().all(|row| row.get("captured_at").is_none()));
    sandbox.ok(&["verify", "old"]).prints("Checked 2 captures");

    let upgrade = sandbox.ok(&["compact", "old", "-o", "new"]);
    upgrade.prints("upgraded from schema version 1");
    assert_eq!(
        sandbox.select("new", "captures", "captured_at"),
        json!([[null], [null]])
    );
    assert!(sandbox.rows("old", "instructions") == sandbox.rows("new", "instructions"));
    assert_eq!(sandbox.ok(&["verify", "new"]).stderr, "");
    sandbox
        .ok(&["convert", "in", "-o", "new"])
        .prints("2 already there");
}

#[test]
fn a_dataset_of_a_later_version_is_refused() {
    let sandbox = with_captures(1);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    fs::write(
        sandbox.path("lake/_wavelake/dataset.json"),
        r#"{"schema_version":99}"#,
    )
    .unwrap();
    for command in [&["convert", "in", "-o", "lake"][..], &["verify", "lake"]] {
        sandbox.run(command).exits(1).says("Upgrade wavelake");
    }
}

#[test]
fn a_changed_label_warns_with_its_key_old_value_and_count() {
    let sandbox = with_captures(2);
    let label = |label| sandbox.ok(&["convert", "in", "-o", "lake", "--label", label]);
    for unchanged in ["commit=4f2a", "commit=4f2a", "gpu=mi300"] {
        assert_eq!(label(unchanged).stderr, "");
    }
    label("commit=77b0").says("commit=77b0 replaced the old value `4f2a` on 2 captures");
    let forced = sandbox.ok(&["convert", "in", "-o", "lake", "--label", "gpu=x", "--force"]);
    forced.says("`mi300` on 2 captures");
}

#[test]
fn a_file_that_has_grown_names_its_earlier_capture_and_how_to_drop_it() {
    let sandbox = Sandbox::new();
    let mut unfinished = Run::example();
    unfinished.launches.pop();
    unfinished.write_csv(&sandbox.path("in"));
    sandbox.ok(&["convert", "in", "-o", "loose"]);
    sandbox.ok(&["compact", "loose", "-o", "compacted"]);
    let old = sandbox.rows("loose", "captures").remove(0);
    let old_id = old["capture_id"].as_str().unwrap();

    Run::example().write_csv(&sandbox.path("in"));
    for dataset in ["loose", "compacted"] {
        let remedy = format!("wavelake compact {dataset} -o NEW --drop {old_id}");
        sandbox.ok(&["convert", "in", "-o", dataset]).says(&remedy);
    }
    sandbox.ok(&["compact", "loose", "-o", "new", "--drop", old_id]);
    assert_eq!(sandbox.rows("new", "dispatches").len(), 3);
}

/// Writes a shell script that stands in for `llvm-objdump`.
#[cfg(unix)]
fn write_objdump(sandbox: &Sandbox, version: u32, on_disassembly: &str) {
    use std::os::unix::fs::PermissionsExt;

    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && echo 'LLVM version {version}' && exit\n\
         {on_disassembly}\n"
    );
    fs::write(sandbox.path("objdump"), script).unwrap();
    fs::set_permissions(sandbox.path("objdump"), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
#[cfg(unix)]
fn another_disassembler_is_a_change_unless_the_claim_names_none() {
    let sandbox = Capture::of_gemm(Target::Gfx950).sandbox;
    let convert = || sandbox.ok(&["convert", "in", "-o", "lake", "--objdump", "./objdump"]);
    write_objdump(&sandbox, 21, "");
    convert();
    assert_eq!(convert().stderr, "");
    write_objdump(&sandbox, 22, "");
    convert()
        .says("another disassembler (LLVM version 21)")
        .says("--force");

    // The first release's claims have no such key.
    let claims = sandbox.path("lake/_wavelake/claims");
    for (name, content) in files_under(&claims) {
        let mut claim: serde_json::Value = serde_json::from_slice(&content).unwrap();
        claim
            .as_object_mut()
            .unwrap()
            .remove("disassembler")
            .unwrap();
        fs::write(claims.join(name), claim.to_string()).unwrap();
    }
    assert_eq!(convert().prints("1 already there").stderr, "");
}

#[test]
#[cfg(unix)]
fn no_disassembler_is_started_for_a_trace_whose_listing_has_the_text() {
    let capture = Capture::of_gemm(Target::Gfx950);
    let sandbox = &capture.code_json(1).sandbox;
    write_objdump(sandbox, 21, "");
    fs::write(sandbox.path("objdump"), "#!/bin/sh\n: > started\n").unwrap();
    fs::rename(sandbox.path("objdump"), sandbox.path("llvm-objdump")).unwrap();
    let starts_it = |flags: &[&str]| {
        let mut command = sandbox.command(&["convert", "in", "-o", "lake", "--source", "raw"]);
        command.args(flags).env("PATH", sandbox.path(""));
        assert!(command.output().unwrap().status.success());
        sandbox.path("started").exists()
    };
    assert!(!starts_it(&[]), "to convert");
    assert!(!starts_it(&[]), "to skip");
    fs::remove_dir_all(sandbox.path("in/ui_output_agent_42_dispatch_1")).unwrap();
    assert!(starts_it(&["--force"]));
}

#[cfg(target_os = "linux")]
mod stopped_writers {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Child, Stdio};

    use super::*;

    /// Converts an archive, and returns once the writer waits in its disassembler for the file
    /// `go`. It then has temporary files in the dataset and in `tmp`.
    fn paused_writer() -> (Sandbox, Child) {
        let sandbox = Capture::of_gemm(Target::Gfx950).sandbox;
        let mut archive = tar::Builder::new(File::create(sandbox.path("in.tar")).unwrap());
        archive.append_dir_all("in", sandbox.path("in")).unwrap();
        archive.finish().unwrap();
        fs::create_dir(sandbox.path("tmp")).unwrap();
        let wait = ": > paused; while [ ! -e go ] && [ -e paused ]; do sleep 0.02; done";
        write_objdump(&sandbox, 22, wait);

        let arguments = ["convert", "in.tar", "-o", "lake", "--objdump", "./objdump"];
        let mut command = sandbox.command(&arguments);
        command.env("TMPDIR", sandbox.path("tmp"));
        command.stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            // A shell starts its background jobs with Ctrl-C ignored.
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            });
        }
        let mut writer = command.spawn().unwrap();
        let signs = ["paused", "lake/_wavelake/dataset.json"].map(|name| sandbox.path(name));
        while !signs.iter().all(|sign| sign.exists()) {
            assert_eq!(writer.try_wait().unwrap(), None, "the writer ended early");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert!(temporary_entries(&sandbox).iter().all(|&count| count > 0));
        (sandbox, writer)
    }

    /// How many there are in the dataset, and in `TMPDIR`.
    fn temporary_entries(sandbox: &Sandbox) -> [usize; 2] {
        ["lake/_wavelake/tmp", "tmp"].map(|name| fs::read_dir(sandbox.path(name)).unwrap().count())
    }

    #[test]
    fn a_signal_leaves_no_temporary_file() {
        for signal in [libc::SIGINT, libc::SIGTERM] {
            let (sandbox, mut writer) = paused_writer();
            // SAFETY: the call takes only numbers, and the process is this test's own child.
            unsafe { libc::kill(writer.id() as i32, signal) };
            assert_eq!(writer.wait().unwrap().signal(), Some(signal));
            assert_eq!(temporary_entries(&sandbox), [0, 0]);
            sandbox
                .ok(&["verify", "lake"])
                .prints("0 damaged files, 0 leftovers");
        }
    }

    #[test]
    fn cleaning_takes_nothing_from_a_running_writer() {
        let (sandbox, mut writer) = paused_writer();
        sandbox
            .ok(&["verify", "lake", "--clean"])
            .prints("0 leftovers, 0 removed");
        fs::write(sandbox.path("go"), "").unwrap();
        assert!(writer.wait().unwrap().success());
        let run = sandbox.ok(&["verify", "lake"]).prints("Checked 1 capture");
        run.prints("0 damaged files, 0 leftovers");
    }

    #[test]
    fn cleaning_removes_what_a_killed_writer_left() {
        let (sandbox, mut writer) = paused_writer();
        writer.kill().unwrap();
        writer.wait().unwrap();
        sandbox
            .ok(&["verify", "lake"])
            .prints("1 leftover")
            .says("--clean");
        sandbox
            .ok(&["verify", "lake", "--clean"])
            .prints("0 leftovers, 1 removed");
        assert_eq!(temporary_entries(&sandbox)[0], 0);
    }
}
