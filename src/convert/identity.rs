//! A capture's id and fingerprint. Both hashes are part of the dataset format, and never change.

use std::io::{self, Read};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use crate::discover::{CaptureFiles, TraceFiles};
use crate::import::run::{FormatFiles, IdRole, SharedRun};
use crate::import::ui::{self, UiFolder};
use crate::model::InputFile;
use crate::{Error, Result};

const MIN_BUFFER_BYTES: usize = 1 << 12;
const MAX_BUFFER_BYTES: usize = 1 << 17;

/// A file that counts towards an id, after the name of its part in the capture.
type RoleAndFile<'a> = (String, &'a InputFile);

/// 16 hex digits from the content of the capture's primary files. They do not depend on where the
/// capture lies, or on which of its sources is read.
pub fn capture_id(files: &CaptureFiles) -> Result<String> {
    match files {
        CaptureFiles::Trace(trace) => trace_id(trace),
        CaptureFiles::Run(shared) => run_id(shared),
        CaptureFiles::Standalone(standalone) => hash_of_files(
            standalone.format.source,
            &[(String::new(), &standalone.file)],
        ),
    }
}

/// The id of a run's capture. It is cached, since all the run's traces need it too.
pub fn run_id(shared: &SharedRun) -> Result<String> {
    if let Some(id) = shared.id.get() {
        return Ok(id.clone());
    }
    let FormatFiles { format, files } = shared.run.preferred();
    let mut evidence: Vec<_> = files.with_role(IdRole::Primary).collect();
    let mut names = None;
    if evidence.is_empty() {
        evidence.push(files.main());
        // Content that all runs on a machine share cannot tell them apart. Their names can.
        if !files.has_only_supplements() {
            let first_trace = shared.first_trace.as_deref().unwrap_or_default();
            names = Some(format!("{} {first_trace}", files.prefix));
        }
    }
    let mut lines = vec![format!("run {}", files.process)];
    for file in evidence {
        lines.push(format!("{:032x}", content_digest(file, format.open(file))?));
    }
    lines.extend(names);
    Ok(shared.id.get_or_init(|| hash_of_lines(lines)).clone())
}

/// The `run_id` of the traces of a process that left no other files.
pub fn run_id_of_traces(process_key: &str) -> String {
    hash_of_lines([format!("traces {process_key}")])
}

fn trace_id(trace: &TraceFiles) -> Result<String> {
    let [agent, dispatch] = [trace.agent_handle, trace.dispatch_id]
        .map(|number| number.map(|number| number.to_string()).unwrap_or_default());
    let evidence = match (&trace.raw, &trace.ui) {
        (Some(raw), _) => raw
            .engines
            .iter()
            .map(|(se, file)| (se.to_string(), file))
            .collect(),
        (None, Some(folder)) => ui_evidence(folder),
        (None, None) => Vec::new(),
    };
    hash_of_files(&format!("trace {agent} {dispatch}"), &evidence)
}

/// The folder's two main files or, if one is missing, all but the source snapshots.
fn ui_evidence(folder: &UiFolder) -> Vec<RoleAndFile<'_>> {
    let named = |file| (InputFile::plain_name(file), file);
    if let (Some(occupancy), Some(index)) = (folder.file(ui::OCCUPANCY), folder.file(ui::INDEX)) {
        return vec![named(occupancy), named(index)];
    }
    let is_snapshot = |name: &str| name.starts_with("source_") || name == "snapshots.json";
    folder
        .files()
        .map(named)
        .filter(|(name, _)| !is_snapshot(name))
        .collect()
}

/// Hashes a heading, and each file's role and content.
fn hash_of_files(heading: &str, files: &[RoleAndFile]) -> Result<String> {
    let line = |(role, file): &RoleAndFile| {
        let digest = content_digest(file, file.open())?;
        Ok(format!("{role} {digest:032x}"))
    };
    let lines: Vec<_> = files.par_iter().map(line).collect::<Result<_>>()?;
    Ok(hash_of_lines(
        std::iter::once(heading.to_owned()).chain(lines),
    ))
}

/// Hashes the content with gzip undone, so that a compressed copy is the same capture. A damaged
/// copy counts as far as it can be read.
fn content_digest(file: &InputFile, content: io::Result<impl Read>) -> Result<u128> {
    let failed = || Error::io("read", file.path.display());
    let mut reader = content.map_err(failed())?;
    let mut hasher = Xxh3::new();
    let mut buffer = vec![0; (file.size as usize).clamp(MIN_BUFFER_BYTES, MAX_BUFFER_BYTES)];
    loop {
        match reader.read(&mut buffer) {
            Ok(length @ 1..) => hasher.update(&buffer[..length]),
            Err(cause) if cause.raw_os_error().is_some() => return Err(failed()(cause)),
            _ => return Ok(hasher.digest128()),
        }
    }
}

/// Hashes names and sizes alone, so that a rerun need not read what it has converted.
pub fn fingerprint<'a>(files: impl IntoIterator<Item = &'a InputFile>) -> String {
    hash_of_lines(
        files
            .into_iter()
            .map(|file| format!("{} {}", file.name(), file.size)),
    )
}

/// Differs from the fingerprint of the capture that held all processes of these files. A rerun then
/// warns of that capture, whose rows the other processes would repeat.
pub fn fingerprint_of_split(fingerprint: &str) -> String {
    hash_of_lines([format!("split {fingerprint}")])
}

fn hash_of_lines(lines: impl IntoIterator<Item = String>) -> String {
    let mut hasher = Xxh3::new();
    for line in lines {
        hasher.update(line.as_bytes());
        hasher.update(b"\n");
    }
    // An id of all zeros is reserved for the files without rows.
    format!("{:016x}", hasher.digest().max(1))
}
