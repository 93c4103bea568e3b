//! What discovery and conversion ask of a format that holds a process's records.

use std::fmt::Debug;
use std::io::{self, Read};

use chrono::{DateTime, Utc};
use rustc_hash::FxHashMap;

use super::files::{FileKind, RunFiles};
use super::recorder::Recorder;
use crate::Result;
use crate::model::InputFile;

/// Mangled kernel names, by code object id and address in that object.
pub type KernelSymbols = FxHashMap<(i64, i64), String>;

/// What a format read about its process, besides the rows.
#[derive(Debug)]
pub struct ProcessInfo {
    pub host: Option<String>,
    pub pid: Option<i32>,
    pub producer: Option<String>,
    /// For a format that learns it only by reading the records.
    pub captured_at: Option<DateTime<Utc>>,
    /// How many processes the files hold.
    pub process_count: usize,
    /// How to get rows next time, should there be none.
    pub advice_if_empty: &'static str,
}

impl Default for ProcessInfo {
    fn default() -> Self {
        Self {
            host: None,
            pid: None,
            producer: None,
            captured_at: None,
            process_count: 1,
            advice_if_empty: "Add --kernel-trace or --pmc to rocprofv3",
        }
    }
}

/// A format of run files. Only the first four methods are required.
pub trait RunFormat: Debug + Sync {
    /// The value of `captures.source`.
    fn source(&self) -> &'static str;

    /// Its kinds of file, with the supplements last. The order is part of the `capture_id`.
    fn file_kinds(&self) -> &'static [&'static FileKind];

    /// The kind of a file that the user named outright, judged by its content.
    fn recognise(&self, file: &InputFile) -> Option<&'static FileKind>;

    /// Reads one process. Damage is reported to `out`; an error means that nothing is usable.
    fn import(&self, files: &RunFiles, out: &mut Recorder) -> Result<ProcessInfo>;

    /// The kind of a file that a walk found under no known name, judged by its content.
    fn recognise_in_walk(&self, _file: &InputFile) -> Option<&'static FileKind> {
        None
    }

    /// The content, which gives the `capture_id`.
    fn open(&self, file: &InputFile) -> io::Result<Box<dyn Read + Send>> {
        file.open()
    }

    /// How many processes the files hold. An [`Error::Input`](crate::Error::Input) says that they
    /// only have this format's names, and what they are instead.
    fn count_processes(&self, _files: &RunFiles) -> Result<usize> {
        Ok(1)
    }

    /// Whether release 0.1.0 read all processes in such files as one capture.
    fn was_read_as_one_process(&self) -> bool {
        false
    }

    /// Whether a walk should mention a file that [`Self::count_processes`] refused.
    fn is_worth_mentioning(&self, _file: &InputFile) -> bool {
        false
    }

    /// What a file of no run is, and what to do, if users may well take it for this format.
    fn explain_look_alike(&self, _file: &InputFile) -> Option<String> {
        None
    }

    /// Whether these files hold something that the formats preferred to this one get wrong.
    fn overrides_preference(&self, _files: &RunFiles) -> bool {
        false
    }

    /// Whether its profiler writes the PC samples of a run only to the other formats.
    fn lacks_pc_samples(&self) -> bool {
        false
    }

    /// The files that [`Self::import_pc_samples`] opens.
    fn pc_sample_files<'a>(&self, _files: &'a RunFiles) -> Vec<&'a InputFile> {
        Vec::new()
    }

    /// Reads only the PC samples, for a format that lacks them. Says whether there were any.
    fn import_pc_samples(&self, _files: &RunFiles, _out: &mut Recorder) -> Result<bool> {
        Ok(false)
    }

    /// The wall-clock time in the files. It is asked for even if another format is read.
    fn captured_at(&self, _files: &RunFiles) -> Result<Option<DateTime<Utc>>> {
        Ok(None)
    }

    /// Whether the host has to be guessed from the folder's name.
    fn guesses_host(&self) -> bool {
        false
    }

    /// Whether it lists the agent handles that the names of thread traces hold.
    fn has_agent_handles(&self) -> bool {
        false
    }

    /// As many symbols as can be read.
    fn kernel_symbols(&self, _files: &RunFiles) -> KernelSymbols {
        KernelSymbols::default()
    }

    /// If its files can be named after an MPI rank: the source that the same process names after
    /// its pid. [`Self::recorded_pid`] then joins the two.
    fn source_named_by_pid(&self) -> Option<&'static str> {
        None
    }

    fn recorded_pid(&self, _files: &RunFiles) -> Option<i32> {
        None
    }
}
