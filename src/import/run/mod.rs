//! The files of a profiled process: rocpd, results JSON, CSV and Perfetto. They fill `agents`, `dispatches`,
//! `device_counters` and the stack tables, and tell a thread trace which launch it was.

mod agents;
mod csv;
mod files;
mod json;
mod launches;
mod links;
mod perfetto;
mod rocpd;
mod stacks;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

pub use self::files::{Kind, Run, classify, named_process};
pub use self::links::{Link, Origin};
pub use self::perfetto::first_pid;
pub use self::rocpd::is_profiler_database;
use super::output::Output;
use crate::model::{Diagnostic, Facts, InputFile, Sink};
use crate::{Error, Result};

/// Reads the preferred one of the formats that the process wrote.
pub fn import(run: &Run, sink: &mut dyn Sink) -> Result<Facts> {
    let mut out = Output::new(sink);
    let (kind, file) = run.main();
    let (pid, host) = named_process(&run.prefix, file.path.parent());
    let process = run.process.unwrap_or(0);
    let (facts, process_count) = match kind {
        Kind::Rocpd => rocpd::import(file, process, &mut out)?,
        Kind::Json => json::import(file, process, &mut out)?,
        Kind::Perfetto => (perfetto::import(file, pid, &mut out)?, 1),
        _ => (
            Facts {
                host,
                ..csv::import(run, &mut out)?
            },
            1,
        ),
    };
    if run.process.is_none() && process_count > 1 {
        let message = format!(
            "holds {process_count} processes, and only the first is read; convert a local copy"
        );
        out.report(Diagnostic::data_loss("several_processes", message).in_file(&file.name()));
    }
    out.finish()?;
    let gfx_ip = facts.gfx_target.as_deref().and_then(agents::generation);
    Ok(facts.or(Facts {
        pid,
        gfx_ip,
        ..Facts::default()
    }))
}

/// How many processes a file holds. Fails, saying what it is instead, unless it is of that kind.
pub fn count_processes(kind: Kind, file: &InputFile) -> Result<usize> {
    match kind {
        Kind::Rocpd => rocpd::count_processes(file),
        Kind::Json => json::count_processes(file),
        _ => Ok(1),
    }
}

/// Tells by its content what a file of any name may be.
pub fn recognise(file: &InputFile) -> Option<Kind> {
    let mut start = Vec::new();
    file.open().ok()?.take(4096).read_to_end(&mut start).ok()?;
    if start.starts_with(b"SQLite format 3\0") {
        Some(Kind::Rocpd)
    } else if memchr::memmem::find(&start, json::ROOT_KEY.as_bytes()).is_some() {
        Some(Kind::Json)
    } else if perfetto::is_trace(file) {
        Some(Kind::Perfetto)
    } else {
        csv::kind_of(file)
    }
}

/// The content as UTF-8, with whatever is not valid replaced.
fn open_text(file: &InputFile) -> Result<Box<dyn Read>> {
    let bytes = file
        .open()
        .map_err(Error::io("read", file.path.display()))?;
    Ok(Box::new(
        DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(bytes),
    ))
}

/// For one of a run's files that cannot be read, while others can.
fn unreadable(file: &InputFile, error: &Error) -> Diagnostic {
    let reason = match error {
        Error::Input { reason, .. } => reason.clone(),
        Error::Io { cause, .. } => cause.to_string(),
        other => other.to_string(),
    };
    Diagnostic::data_loss("unreadable_file", reason).in_file(&file.name())
}
