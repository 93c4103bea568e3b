//! The CSV of rocprofv3, of every generation, and of `rocpd convert` and rocprof-compute.

mod activity;
mod agent_names;
mod block;
mod body;
mod cells;
mod compute;
mod ending;
mod fragments;
mod kinds;
mod launch_columns;
mod lines;
mod look_alikes;
mod numbers;
mod processes;
mod reader;
mod row;
mod table;

pub use self::compute::PmcPerf;
use self::kinds::*;
use self::processes::Processes;
use self::reader::CsvReader;
use self::table::CsvTable;
use crate::Result;
use crate::import::run::files::{FileKind, IdRole, RunFiles};
use crate::import::run::format::{ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::model::{Diagnostic, InputFile};

type ReadTable = fn(&mut CsvReader, CsvTable, &mut Recorder) -> Result<()>;

/// In this order, each file can use the ones before it.
const READERS: [(&CsvKind, ReadTable); 17] = [
    (&AGENTS, CsvReader::read_agents),
    (&COUNTERS, CsvReader::read_counters),
    (&CONVERTED_COUNTERS, CsvReader::read_counters),
    (&STREAMED_COUNTERS, CsvReader::read_streamed_counters),
    (&KERNEL_TRACE, CsvReader::read_kernel_trace),
    (&HIP_CALLS, CsvReader::read_calls),
    (&HSA_CALLS, CsvReader::read_calls),
    (&RCCL_CALLS, CsvReader::read_calls),
    (&ROCDECODE_CALLS, CsvReader::read_calls),
    (&ROCJPEG_CALLS, CsvReader::read_calls),
    (&ROCSHMEM_CALLS, CsvReader::read_calls),
    (&HIPFILE_CALLS, CsvReader::read_calls),
    (&MARKERS, CsvReader::read_calls),
    (&REGIONS, CsvReader::read_regions),
    (&COPIES, CsvReader::read_copies),
    (&HOST_TRAP_SAMPLES, CsvReader::read_pc_samples),
    (&STOCHASTIC_SAMPLES, CsvReader::read_pc_samples),
];

#[derive(Debug)]
pub struct Csv;

impl RunFormat for Csv {
    fn source(&self) -> &'static str {
        "csv"
    }

    fn file_kinds(&self) -> &'static [&'static FileKind] {
        FILE_KINDS
    }

    fn recognise(&self, file: &InputFile) -> Option<&'static FileKind> {
        let kinds: [&'static CsvKind; 6] = [
            &COUNTERS,
            &KERNEL_TRACE,
            &AGENTS,
            &REGIONS,
            &COPIES,
            &STOCHASTIC_SAMPLES,
        ];
        let found = kinds
            .into_iter()
            .find(|kind| CsvTable::open(file, kind.required).is_ok());
        found.map(|kind| &kind.file)
    }

    fn import(&self, files: &RunFiles, out: &mut Recorder) -> Result<ProcessInfo> {
        let processes = Processes::find(files);
        let mut info = ProcessInfo {
            process_count: processes.count(),
            ..ProcessInfo::default()
        };
        let mut reader = CsvReader::new(processes, files.process);
        let mut failures = Vec::new();
        for (kind, read) in READERS {
            let Some(file) = files.get(&kind.file) else {
                continue;
            };
            if kind.file.id_role == IdRole::Sibling && !out.wants_activity() {
                continue;
            }
            if kind.file == CONVERTED_COUNTERS.file && files.get(&COUNTERS.file).is_some() {
                let message = "is not read, since the run has its counters in another file too";
                out.report(Diagnostic::warning("other_format", message).in_file(&file.name()));
                continue;
            }
            match CsvTable::open(file, kind.required) {
                Ok(table) => read(&mut reader, table, out)?,
                Err(error) => failures.push((file, error)),
            }
        }
        if failures.len() == files.files.len()
            && let Some((_, error)) = failures.pop()
        {
            return Err(error);
        }
        for (file, error) in failures {
            out.report(Diagnostic::unreadable(file, &error));
        }
        info.pid = reader.pid;
        Ok(info)
    }

    fn pc_sample_files<'a>(&self, files: &'a RunFiles) -> Vec<&'a InputFile> {
        let kinds = [&HOST_TRAP_SAMPLES, &STOCHASTIC_SAMPLES].into_iter();
        kinds.filter_map(|kind| files.get(&kind.file)).collect()
    }

    fn import_pc_samples(&self, files: &RunFiles, out: &mut Recorder) -> Result<bool> {
        let mut reader = CsvReader::new(Processes::default(), 0);
        let sample_files = self.pc_sample_files(files);
        for file in &sample_files {
            match CsvTable::open(file, SAMPLE_COLUMNS) {
                Ok(table) => reader.read_pc_samples(table, out)?,
                Err(error) => out.report(Diagnostic::unreadable(file, &error)),
            }
        }
        Ok(!sample_files.is_empty())
    }

    fn count_processes(&self, files: &RunFiles) -> Result<usize> {
        refuse_other_tools(files)?;
        // The small agent file can spare a search the download of the large ones.
        let is_single = |agents: &InputFile| agents.fetch.is_some() && !processes::has_guid(agents);
        if files.get(&AGENTS.file).is_some_and(is_single) {
            return Ok(1);
        }
        Ok(Processes::find(files).count())
    }

    fn is_worth_mentioning(&self, _file: &InputFile) -> bool {
        true
    }

    fn was_read_as_one_process(&self) -> bool {
        true
    }

    fn explain_look_alike(&self, file: &InputFile) -> Option<String> {
        look_alikes::explain(file)
    }

    fn guesses_host(&self) -> bool {
        true
    }
}

/// Fails if there are only files of calls, copies and samples, and none has rocprofv3's columns.
/// Other profilers use some of their names.
fn refuse_other_tools(files: &RunFiles) -> Result<()> {
    let mut outcome = Ok(());
    if files.without_siblings().next().is_none() {
        for (kind, _) in READERS {
            if let Some(file) = files.get(&kind.file) {
                outcome = CsvTable::open(file, kind.required).map(drop);
                if outcome.is_ok() {
                    break;
                }
            }
        }
    }
    outcome
}
