//! Batches: archives as inputs, `list`, `--inputs-from`, `--shard`, `--json` and racing processes.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::generator::trace::Gemm;
use crate::harness::{Sandbox, files_under};

const FOLDER: &str = "ui_output_agent_4711_dispatch_1";

pub fn with_captures(count: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    for dispatch in 1..=count {
        let gemm = Gemm {
            seed: dispatch.into(),
            waves: 2,
            iterations: 2,
            ..Gemm::default()
        };
        gemm.trace().write_ui(&sandbox.path("in"), dispatch);
    }
    sandbox
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Names are written as they are, which the `tar` crate's own setters would refuse for some.
fn append(
    tar: &mut tar::Builder<Vec<u8>>,
    kind: tar::EntryType,
    name: &str,
    link: &str,
    content: &[u8],
) {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
    header.set_entry_type(kind);
    header.set_size(content.len() as u64);
    header.set_cksum();
    tar.append(&header, content).unwrap();
}

fn tar_of(folder: &Path) -> tar::Builder<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, content) in files_under(folder) {
        append(
            &mut tar,
            tar::EntryType::Regular,
            &format!("./{}", path.display()),
            "",
            &content,
        );
    }
    tar
}

fn pack(sandbox: &Sandbox, folder: &str, name: &str) {
    let (tar, file) = (
        tar_of(&sandbox.path(folder)).into_inner().unwrap(),
        File::create(sandbox.path(name)).unwrap(),
    );
    match name.rsplit('.').next().unwrap() {
        "gz" => flate2::write::GzEncoder::new(file, Default::default())
            .write_all(&tar)
            .unwrap(),
        "zst" => zstd::stream::copy_encode(&tar[..], file, 1).unwrap(),
        "ZIP" => {
            let mut zip = zip::ZipWriter::new(file);
            for (path, content) in files_under(&sandbox.path(folder)) {
                let name = path.to_str().unwrap().replace('/', "\\");
                zip.start_file(name, zip::write::SimpleFileOptions::default())
                    .unwrap();
                zip.write_all(&content).unwrap();
            }
            zip.finish().unwrap();
        }
        _ => fs::write(sandbox.path(name), tar).unwrap(),
    }
}

/// All files but those of `captures`, which holds names and paths.
fn tables(sandbox: &Sandbox, dataset: &str) -> impl PartialEq + use<> {
    let mut files = files_under(&sandbox.path(dataset));
    files.retain(|path, _| !path.starts_with("captures"));
    files
}

#[test]
fn every_kind_of_archive_gives_the_files_of_its_folder_and_leaves_no_copy() {
    let sandbox = with_captures(2);
    fs::create_dir(sandbox.path("tmp")).unwrap();
    sandbox.ok(&["convert", "in", "-o", "plain"]);
    for name in ["a.tar", "a.tar.gz", "a.tar.zst", "a.ZIP"] {
        pack(&sandbox, "in", name);
        let lake = format!("lake-{name}.d");
        let mut convert = sandbox.command(&["convert", name, "-o", &lake]);
        assert!(
            convert
                .env("TMPDIR", sandbox.path("tmp"))
                .output()
                .unwrap()
                .status
                .success(),
            "{name}"
        );
        assert!(
            tables(&sandbox, &lake) == tables(&sandbox, "plain"),
            "{name}"
        );
        assert!(
            sandbox
                .rows(&lake, "captures")
                .iter()
                .any(|row| row["name"] == format!("{name}/{FOLDER}"))
        );
        assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn a_damaged_archive_fails_alone_and_has_its_line_of_json() {
    let sandbox = with_captures(1);
    fs::create_dir(sandbox.path("all")).unwrap();
    for name in [
        "all/cut.tar",
        "all/cut.tar.gz",
        "all/cut.tar.zst",
        "all/cut.ZIP",
        "all/good.tar.gz",
    ] {
        pack(&sandbox, "in", name);
        let content = fs::read(sandbox.path(name)).unwrap();
        let kept = if name.contains("cut") {
            content.len() / 2 + 7
        } else {
            content.len()
        };
        fs::write(sandbox.path(name), &content[..kept]).unwrap();
    }
    let run = sandbox
        .run(&["convert", "all", "-o", "lake", "--json"])
        .exits(1)
        .says("cannot unpack");
    let mut actions: Vec<_> = json_lines(&run.stdout)
        .iter()
        .map(|line| line["action"].to_string())
        .collect();
    actions.sort();
    assert_eq!(
        actions.join(" ").replace('"', ""),
        "converted failed failed failed failed"
    );
}

#[test]
fn paths_and_links_stay_inside_an_archive() {
    let sandbox = with_captures(1);
    sandbox.ok(&["convert", "in", "-o", "plain"]);
    let code = fs::read(sandbox.path("in").join(FOLDER).join("code.json")).unwrap();
    fs::rename(
        sandbox.path("in").join(FOLDER).join("code.json"),
        sandbox.path("outside.json"),
    )
    .unwrap();
    let mut tar = tar_of(&sandbox.path("in"));
    append(
        &mut tar,
        tar::EntryType::Regular,
        "/shared/listing",
        "",
        &code,
    );
    append(
        &mut tar,
        tar::EntryType::Link,
        "shared/hard",
        "shared/listing",
        b"",
    );
    append(
        &mut tar,
        tar::EntryType::Symlink,
        &format!("{FOLDER}/code.json"),
        "../shared/hard",
        b"",
    );
    append(
        &mut tar,
        tar::EntryType::Symlink,
        &format!("{FOLDER}/source_9_a"),
        "../../outside.json",
        b"",
    );
    append(&mut tar, tar::EntryType::Regular, "../../escaped", "", b"x");
    fs::write(sandbox.path("a.tar"), tar.into_inner().unwrap()).unwrap();
    sandbox
        .ok(&["convert", "a.tar", "-o", "lake"])
        .says("lead outside the archive (2,");
    assert!(tables(&sandbox, "lake") == tables(&sandbox, "plain"));
}

#[test]
fn an_archive_past_the_size_limit_is_refused_before_it_is_unpacked() {
    let (sandbox, mut header) = (Sandbox::new(), tar::Header::new_gnu());
    header.set_path("big.att").unwrap();
    header.set_size(2 << 30);
    header.set_cksum();
    fs::write(sandbox.path("a.tar"), header.as_bytes()).unwrap();
    sandbox
        .run(&["convert", "a.tar", "-o", "lake"])
        .exits(1)
        .says("more than 1024 MiB");
    fs::write(sandbox.path("a.tar"), [0; 1024]).unwrap();
    sandbox
        .run(&["convert", "a.tar", "-o", "lake"])
        .exits(1)
        .says("a.tar: no capture found");
    assert!(!sandbox.path("lake").exists());
}

#[test]
fn shards_of_a_folder_or_of_its_list_add_up_to_one_run() {
    let sandbox = with_captures(7);
    Gemm::default().trace().write_ui(&sandbox.path("packed"), 8);
    pack(&sandbox, "packed", "in/more.tar.gz");
    sandbox
        .ok(&["convert", "in", "-o", "once"])
        .prints("Converted 8 captures");
    let list = sandbox.ok(&["list", "in"]).stdout;
    assert_eq!(
        json_lines(&list)[7]["name"],
        "in/more.tar.gz/ui_output_agent_4711_dispatch_8"
    );
    fs::write(sandbox.path("list"), list).unwrap();
    for (lake, inputs, shards) in [
        ("a", "in", ["0/3", "1/3", "2/3"]),
        ("b", "--inputs-from=list", ["1/3", "2/3", "3/3"]),
    ] {
        let run = |shard| {
            json_lines(
                &sandbox
                    .ok(&["convert", inputs, "-o", lake, "--json", "--shard", shard])
                    .stdout,
            )
        };
        let outcomes = shards.map(run).concat();
        assert!(
            outcomes.len() == 8
                && outcomes
                    .iter()
                    .all(|outcome| outcome["action"] == "converted"),
            "{outcomes:?}"
        );
        assert!(files_under(&sandbox.path(lake)) == files_under(&sandbox.path("once")));
    }
    sandbox
        .ok(&["convert", "in", "-o", "none", "--shard", "1/99999999"])
        .prints("Converted 0 captures");
    sandbox
        .run(&["list", "in", "--shard", "4/3"])
        .exits(2)
        .says("I/N");
}

#[test]
fn a_list_of_paths_may_be_saved_on_windows() {
    let sandbox = with_captures(2);
    fs::write(
        sandbox.path("list"),
        format!("\u{feff}in/{FOLDER}\r\n\r\nabsent\r\n"),
    )
    .unwrap();
    let run = sandbox
        .run(&["list", "--inputs-from", "list"])
        .exits(1)
        .says("cannot read absent:");
    assert_eq!(
        json_lines(&run.stdout)
            .iter()
            .map(|line| &line["name"])
            .collect::<Vec<_>>(),
        [FOLDER]
    );
    fs::write(sandbox.path("list"), "\n{\"name\":").unwrap();
    sandbox
        .run(&["list", "--inputs-from", "list"])
        .exits(1)
        .says("line 2");
}

#[test]
fn four_racing_writers_convert_each_capture_once_and_keep_all_labels() {
    let sandbox = with_captures(6);
    let labels = ["--label=a=1", "--label=b=2", "--label=c=3", "--label=d=4"];
    let start = |label| {
        let mut command = sandbox.command(&["convert", "in", "-o", "raced", "--json", label]);
        command
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap()
    };
    let outputs = labels
        .map(start)
        .map(|child| child.wait_with_output().unwrap());
    assert!(outputs.iter().all(|output| output.status.success()));
    let outcomes = outputs
        .map(|output| json_lines(&String::from_utf8_lossy(&output.stdout)))
        .concat();
    assert_eq!(
        outcomes
            .iter()
            .filter(|outcome| outcome["action"] == json!("converted"))
            .count(),
        6
    );
    sandbox.ok(&[&["convert", "in", "-o", "once"], &labels[..]].concat());
    assert!(files_under(&sandbox.path("raced")) == files_under(&sandbox.path("once")));
}

#[test]
fn a_url_that_cannot_be_opened_never_becomes_a_folder() {
    let sandbox = with_captures(1);
    let reason = if cfg!(feature = "cloud") {
        "not an object store"
    } else {
        "without the feature `cloud`"
    };
    sandbox
        .run(&["convert", "in", "-o", "ftp://host/lake"])
        .exits(2)
        .says(reason);
    sandbox
        .run(&["list", "ftp://host/in"])
        .exits(1)
        .says(reason);
    assert!(!sandbox.path("ftp:").exists());
}

#[test]
#[cfg(feature = "cloud")]
fn a_key_that_cannot_be_addressed_is_named_and_the_rest_is_listed() {
    use std::io::{BufRead, BufReader};

    let object = |key| {
        let time = "<LastModified>2026-01-01T00:00:00Z</LastModified>";
        format!("<Contents><Key>{key}</Key><Size>1</Size>{time}</Contents>")
    };
    let objects = ["in//odd.rgp", "in/plain.rgp"].map(object).concat();
    let listing = format!("<ListBucketResult>{objects}</ListBucketResult>");
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in server.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let (status, body) = if request[0].contains("list-type=2") {
                ("200 OK", listing.as_str())
            } else {
                ("404 Not Found", "")
            };
            let head = format!("Content-Length: {}\r\nConnection: close", body.len());
            write!(stream, "HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").unwrap();
        }
    });

    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["list", "s3://bucket/in"]);
    command.envs([
        ("AWS_ENDPOINT_URL", endpoint.as_str()),
        ("AWS_ENDPOINT_URL_S3", endpoint.as_str()),
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
        ("NO_PROXY", "127.0.0.1"),
    ]);
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{stderr}");
    assert!(stdout.contains("s3://bucket/in/plain.rgp"), "{stdout}");
    assert!(stderr.contains("s3://bucket/in//: left out"), "{stderr}");
}
