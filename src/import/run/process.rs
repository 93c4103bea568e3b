//! One profiled process: which of its files are read, and their import.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use chrono::{DateTime, Utc};

use super::files::{IdRole, NamedProcess, RunFiles};
use super::format::{KernelSymbols, RunFormat};
use super::recorder::Recorder;
use super::{agents, siblings};
use crate::Result;
use crate::model::{Diagnostic, Facts, InputFile, Severity, Sink};

/// A format, and the files that a process wrote in it.
#[derive(Clone, Debug)]
pub struct FormatFiles {
    pub format: &'static dyn RunFormat,
    pub files: RunFiles,
}

/// The files of one process.
#[derive(Clone, Debug)]
pub struct Run {
    /// In order of preference. Never empty.
    formats: Vec<FormatFiles>,
    /// How many processes were found in the files. Each is a run of its own.
    process_count: usize,
    /// Files that are named after the run, but that no format reads.
    pub siblings: Vec<InputFile>,
    /// For a supplement that was named outright and is read alone: the main file of its run.
    pub part_of: Option<PathBuf>,
    /// The position in `formats` of the one that is read.
    chosen: OnceLock<usize>,
}

impl Run {
    pub fn new(formats: Vec<FormatFiles>) -> Self {
        assert!(!formats.is_empty(), "a run is made from a file");
        Self {
            formats,
            process_count: 1,
            siblings: Vec::new(),
            part_of: None,
            chosen: OnceLock::new(),
        }
    }

    /// A run for each of the `count` processes in the files.
    pub fn split(mut self, count: usize) -> impl Iterator<Item = Self> {
        self.process_count = count.max(1);
        (0..self.process_count).map(move |process| {
            let mut run = self.clone();
            for written in &mut run.formats {
                written.files.process = process;
            }
            run
        })
    }

    /// The files that give the run its path and its `capture_id`.
    pub fn preferred(&self) -> &FormatFiles {
        &self.formats[0]
    }

    /// The files that are read. They are the preferred ones, unless another format knows better.
    pub fn chosen(&self) -> &FormatFiles {
        let choose = || {
            // Two formats need not list several processes in the same order.
            let mut others = (1..self.formats.len()).filter(|_| self.process_count == 1);
            let overrides = |&position: &usize| {
                let FormatFiles { format, files } = &self.formats[position];
                format.overrides_preference(files)
            };
            others.find(overrides).unwrap_or(0)
        };
        &self.formats[*self.chosen.get_or_init(choose)]
    }

    pub fn formats(&self) -> &[FormatFiles] {
        &self.formats
    }

    pub fn prefix(&self) -> &str {
        &self.preferred().files.prefix
    }

    pub fn path(&self) -> &Path {
        &self.preferred().files.main().path
    }

    pub fn process(&self) -> usize {
        self.preferred().files.process
    }

    /// Whether release 0.1.0 gave the first process's id to the rows of all processes in the files.
    pub fn is_newly_split(&self) -> bool {
        self.process_count > 1 && self.preferred().format.was_read_as_one_process()
    }

    /// The files that are read only for their calls, ranges, copies or PC samples.
    pub fn sibling_files(&self) -> Vec<&InputFile> {
        let sources = self.pc_sample_sources().iter();
        let of_samples = sources.flat_map(|other| other.format.pc_sample_files(&other.files));
        let own = self.chosen().files.with_role(IdRole::Sibling);
        own.chain(of_samples).collect()
    }

    pub fn kernel_symbols(&self) -> KernelSymbols {
        let FormatFiles { format, files } = self.chosen();
        format.kernel_symbols(files)
    }

    /// Sends the process's rows, and a diagnostic for everything that is not read.
    pub fn import(&self, sink: &mut dyn Sink) -> Result<Facts> {
        let (mut facts, samples_from) = self.import_records(Recorder::new(sink))?;
        let FormatFiles { format, files } = self.chosen();
        let named = NamedProcess::new(&files.prefix, files.main().path.parent());

        let mut notes = self.notes_on_other_files(samples_from);
        if format.guesses_host() && facts.host.is_none() && named.host.is_some() {
            facts.host = named.host;
            notes.push(NamedProcess::guessed_host_note());
        }
        sink.send(notes)?;
        if self.process_count == 1 {
            facts.pid = facts.pid.or(named.pid);
        }
        Ok(facts)
    }

    /// Sends the process's rows. Returns the facts that its files record, and the other format that
    /// its PC samples came from, if any.
    pub(super) fn import_records(
        &self,
        mut out: Recorder,
    ) -> Result<(Facts, Option<&FormatFiles>)> {
        let FormatFiles { format, files } = self.chosen();
        let info = format.import(files, &mut out)?;
        if info.process_count > self.process_count {
            let message = format!(
                "holds {} processes, and only the first is read; convert a local copy",
                info.process_count
            );
            let lost = Diagnostic::data_loss("several_processes", message);
            out.report(lost.in_file(&files.main().name()));
        }
        let samples_from = self.import_missing_pc_samples(&mut out)?;
        let gfx_target = agents::common_target(out.agents());
        let beside = self.siblings.iter().filter_map(siblings::topic);
        let cause = match out.unread().topics(beside) {
            Some(topics) => format!("it holds only {topics}, which are not read"),
            None => "the run recorded no dispatches, counters, calls, copies or samples".to_owned(),
        };
        let facts = Facts {
            host: info.host,
            pid: info.pid,
            producer: info.producer,
            gfx_ip: gfx_target.as_deref().and_then(agents::generation),
            gfx_target,
            captured_at: info.captured_at.or_else(|| self.captured_at(&mut out)),
            why_empty: Some(format!("{cause}. {}", info.advice_if_empty)),
            ..Facts::default()
        };
        out.finish()?;
        Ok((facts, samples_from))
    }

    /// If the chosen format cannot hold PC samples, reads them from the first other that has some.
    fn import_missing_pc_samples(&self, out: &mut Recorder) -> Result<Option<&FormatFiles>> {
        if !out.wants_activity() {
            return Ok(None);
        }
        for other in self.pc_sample_sources() {
            if other.format.import_pc_samples(&other.files, out)? {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    fn pc_sample_sources(&self) -> &[FormatFiles] {
        // Two formats need not list several processes in the same order.
        if self.chosen().format.lacks_pc_samples() && self.process_count == 1 {
            &self.formats
        } else {
            &[]
        }
    }

    fn captured_at(&self, out: &mut Recorder) -> Option<DateTime<Utc>> {
        self.formats
            .iter()
            .find_map(|FormatFiles { format, files }| {
                format.captured_at(files).unwrap_or_else(|error| {
                    // No row is lost, only the date.
                    let severity = Severity::Warning;
                    out.report(Diagnostic {
                        severity,
                        ..Diagnostic::unreadable(files.main(), &error)
                    });
                    None
                })
            })
    }

    fn notes_on_other_files(&self, samples_from: Option<&FormatFiles>) -> Vec<Diagnostic> {
        let chosen = self.chosen();
        let read = chosen.files.main().name();
        let mut notes: Vec<_> = self
            .siblings
            .iter()
            .filter_map(siblings::describe)
            .collect();
        let others = self
            .formats
            .iter()
            .filter(|other| !std::ptr::eq(*other, chosen));
        for other in others {
            let gave_samples = samples_from.is_some_and(|from| std::ptr::eq(from, other));
            let but = if gave_samples {
                ", except for PC samples"
            } else {
                ""
            };
            let message =
                format!("its records are not read{but}, since the process is read from {read}");
            let note =
                |file: &InputFile| Diagnostic::info("other_format", &message).in_file(&file.name());
            notes.extend(other.files.iter().map(note));
        }
        if self.part_of.is_some() {
            let message = "is read alone, as a capture of its own. To read it with the other \
                           files of its run, give their folder instead";
            notes.push(Diagnostic::warning("part_of_run", message).in_file(&read));
        }
        notes
    }
}
