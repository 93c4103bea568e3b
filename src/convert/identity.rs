//! A capture's id and fingerprint. Both hashes are part of the dataset format and must never change.

use std::io::Read;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use crate::discover::{CaptureFiles, TraceFiles};
use crate::import::run::{Kind, Origin};
use crate::import::ui;
use crate::model::InputFile;
use crate::{Error, Result};

/// 16 hex digits from the primary evidence, wherever it lies and whichever source is read.
pub fn capture_id(files: &CaptureFiles) -> Result<String> {
    match files {
        CaptureFiles::Trace(trace) => trace_id(trace),
        CaptureFiles::Run(origin) => run_id(origin),
        CaptureFiles::Standalone(standalone) => hash_of_files(
            standalone.format.source,
            &[(String::new(), &standalone.file)],
        ),
    }
}

/// Kept, since it serves a run and all its traces.
pub fn run_id(origin: &Origin) -> Result<String> {
    if let Some(id) = origin.id.get() {
        return Ok(id.clone());
    }
    let run = &origin.run;
    // The list of devices is the same for all runs on a machine, so it counts only if there is nothing else.
    let is_bare = run.main().0 == Kind::AgentInfo;
    let evidence = run
        .files_read()
        .filter(|&(kind, _)| is_bare || kind != Kind::AgentInfo);
    let mut lines = vec![format!("run {}", run.process.unwrap_or(0))];
    for (_, file) in evidence {
        lines.push(format!("{:032x}", content_digest(file)?));
    }
    lines.extend(is_bare.then(|| {
        format!(
            "{} {}",
            run.prefix,
            origin.first_trace.as_deref().unwrap_or_default()
        )
    }));
    Ok(origin
        .id
        .get_or_init(|| hash_of_lines(lines.into_iter()))
        .clone())
}

/// For the traces of a process that left no other files.
pub fn run_id_of_traces(witness: &str) -> String {
    hash_of_lines([format!("traces {witness}")].into_iter())
}

fn trace_id(trace: &TraceFiles) -> Result<String> {
    let number = |number: Option<i64>| number.map_or_else(String::new, |number| number.to_string());
    let heading = format!(
        "trace {} {}",
        number(trace.agent_handle),
        number(trace.dispatch_id)
    );
    let named = |file| (InputFile::plain_name(file), file);
    let evidence: Vec<_> = match (&trace.raw, &trace.ui) {
        (Some(raw), _) => raw
            .engines
            .iter()
            .map(|(se, file)| (se.to_string(), file))
            .collect(),
        (None, ui) => {
            let main: Vec<_> = [ui::OCCUPANCY, ui::INDEX]
                .iter()
                .filter_map(|name| ui.as_ref()?.file(name))
                .collect();
            let is_side_file = |name: &str| name.starts_with("source_") || name == "snapshots.json";
            let all = || {
                ui.iter()
                    .flat_map(|ui| ui.files())
                    .map(named)
                    .filter(|(name, _)| !is_side_file(name))
            };
            if main.len() == 2 {
                main.into_iter().map(named).collect()
            } else {
                all().collect()
            }
        }
    };
    hash_of_files(&heading, &evidence)
}

/// Hashes a heading, and each file's role and content.
fn hash_of_files(heading: &str, files: &[(String, &InputFile)]) -> Result<String> {
    let digests: Vec<_> = files
        .par_iter()
        .map(|(_, file)| content_digest(file))
        .collect::<Result<_>>()?;
    let lines = files
        .iter()
        .zip(digests)
        .map(|((role, _), digest)| format!("{role} {digest:032x}"));
    Ok(hash_of_lines(
        std::iter::once(heading.to_owned()).chain(lines),
    ))
}

/// Gzip is undone, so a compressed copy is the same capture. A damaged one counts as far as it can be read.
fn content_digest(file: &InputFile) -> Result<u128> {
    let failed = || Error::io("read", file.path.display());
    let (mut reader, mut hasher) = (file.open().map_err(failed())?, Xxh3::new());
    let mut buffer = vec![0; (file.size as usize).clamp(1 << 12, 1 << 17)];
    loop {
        match reader.read(&mut buffer) {
            Ok(length @ 1..) => hasher.update(&buffer[..length]),
            Err(cause) if cause.raw_os_error().is_some() => return Err(failed()(cause)),
            _ => return Ok(hasher.digest128()),
        }
    }
}

/// From names and sizes alone, so that a rerun need not read what it has converted.
pub fn fingerprint<'a>(files: impl IntoIterator<Item = &'a InputFile>) -> String {
    hash_of_lines(
        files
            .into_iter()
            .map(|file| format!("{} {}", file.name(), file.size)),
    )
}

fn hash_of_lines(lines: impl Iterator<Item = String>) -> String {
    let mut hasher = Xxh3::new();
    for line in lines {
        hasher.update(line.as_bytes());
        hasher.update(b"\n");
    }
    // All zeros name the files without rows.
    format!("{:016x}", hasher.digest().max(1))
}
