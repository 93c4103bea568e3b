//! Small sound inputs from which the fuzzers start, in the layouts that `src/fuzzing/` describes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::code_object::{CodeObject, Target};
use super::known;
use super::pytorch::TorchTrace;
use super::rgp::Rgp;
use super::run::{Run, Writer};

const LABEL_PATHS: [&str; 2] = [
    "{date}/{host}/{config}\nnights/2026-12-18/node7/fp16/ui_output",
    "*/gemm-{m}x{n}_*.{kind}\nruns/a/gemm-64x128_v2.rgp",
];

const SQL: &str = include_str!("../python/sql_cases.sql");

/// Writes a folder for each target that needs seeds.
pub fn write(corpus: &Path) {
    let (run, rgp) = (Run::with_activity(), Rgp::example());
    let perfetto = |writer| contents(|folder| run.write_perfetto(folder, writer));
    let statements = SQL
        .lines()
        .filter(|line| line.starts_with(char::is_alphabetic));
    let seeds = [
        ("csv", vec![csv_folder(&run)]),
        ("json_scanner", scanned_files()),
        ("label_path", LABEL_PATHS.map(Vec::from).into()),
        (
            "perfetto",
            [Writer::Direct, Writer::Cached].map(perfetto).concat(),
        ),
        ("pytorch", vec![TorchTrace::of_steps(1).json().into()]),
        ("results_json", contents(|folder| run.write_json(folder))),
        ("rgp", vec![rgp.classic(), rgp.rdf()]),
        ("sql", statements.map(Vec::from).collect()),
        ("stitch", Target::ALL.map(stream_with_code).into()),
    ];
    for (target, inputs) in seeds {
        fs::create_dir_all(corpus.join(target)).unwrap();
        for (nth, input) in inputs.iter().enumerate() {
            fs::write(corpus.join(format!("{target}/generated-{nth}")), input).unwrap();
        }
    }
}

/// The files that `write` puts in a folder, by name.
fn files(write: impl FnOnce(&Path)) -> BTreeMap<String, Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path());
    let (mut files, mut pending) = (BTreeMap::new(), vec![folder.path().to_owned()]);
    while let Some(path) = pending.pop() {
        if let Ok(entries) = fs::read_dir(&path) {
            pending.extend(entries.map(|entry| entry.unwrap().path()));
        } else {
            let name = path.file_name().unwrap().to_str().unwrap().to_owned();
            files.insert(name, fs::read(path).unwrap());
        }
    }
    files
}

fn contents(write: impl FnOnce(&Path)) -> Vec<Vec<u8>> {
    files(write).into_values().collect()
}

fn csv_folder(run: &Run) -> Vec<u8> {
    let files = files(|folder| run.write_csv(folder)).into_iter();
    let parts = files.map(|(name, content)| [name.as_bytes(), b"\n", &content].concat());
    Vec::from_iter(parts).join(&b'\x0c')
}

fn scanned_files() -> Vec<Vec<u8>> {
    let mut files = files(|folder| _ = known::ping_pong(32).write_ui(folder, 1));
    files.retain(|name, _| name.contains("_wv") || name.starts_with("wstates"));
    let lists = br#"{"time":[0,12,345,6789,10111,213141,5161718,1920212223,-4,5,6,7,8,9,10,11,12,13,14,15]}"#;
    files.into_values().chain([lists.into()]).collect()
}

fn stream_with_code(target: Target) -> Vec<u8> {
    const CODE_OBJECT_ID: u8 = 1;
    let code = CodeObject::sample(target);
    // The least size gives one round of waves.
    let mut streams = files(|folder| code.write_raw(folder, 1, 1, 2, 1).unwrap());
    streams.retain(|name, _| name.ends_with(".att"));
    let (_, stream) = streams.pop_first().unwrap();
    let length = u16::try_from(stream.len()).unwrap().to_le_bytes();
    [&[CODE_OBJECT_ID << 1], &length[..], &stream, &code.elf()].concat()
}
