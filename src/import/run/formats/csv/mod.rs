//! The agent, kernel-trace and counter CSV of rocprofv3, of every generation, and of
//! `rocpd convert`.

mod cells;
mod ending;
mod kinds;
mod lines;
mod look_alikes;
mod numbers;
mod processes;
mod reader;
mod row;
mod table;

use self::kinds::{AGENTS, CONVERTED_COUNTERS, COUNTERS, CsvKind, KERNEL_TRACE, STREAMED_COUNTERS};
use self::processes::Processes;
use self::reader::CsvReader;
use self::table::CsvTable;
use crate::Result;
use crate::import::run::files::{FileKind, RunFiles};
use crate::import::run::format::{ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::model::{Diagnostic, InputFile};

type ReadTable = fn(&mut CsvReader, CsvTable, &mut Recorder) -> Result<()>;

/// In this order, each file can use the ones before it.
const READERS: [(&CsvKind, ReadTable); 5] = [
    (&AGENTS, CsvReader::read_agents),
    (&COUNTERS, CsvReader::read_counters),
    (&CONVERTED_COUNTERS, CsvReader::read_counters),
    (&STREAMED_COUNTERS, CsvReader::read_streamed_counters),
    (&KERNEL_TRACE, CsvReader::read_kernel_trace),
];

#[derive(Debug)]
pub struct Csv;

impl RunFormat for Csv {
    fn source(&self) -> &'static str {
        "csv"
    }

    fn file_kinds(&self) -> &'static [&'static FileKind] {
        kinds::FILE_KINDS
    }

    fn recognise(&self, file: &InputFile) -> Option<&'static FileKind> {
        let kinds: [&'static CsvKind; 3] = [&COUNTERS, &KERNEL_TRACE, &AGENTS];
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

    fn count_processes(&self, files: &RunFiles) -> Result<usize> {
        // The small agent file can spare a search the download of the large ones.
        let is_single = |agents: &InputFile| agents.fetch.is_some() && !processes::has_guid(agents);
        if files.get(&AGENTS.file).is_some_and(is_single) {
            return Ok(1);
        }
        Ok(Processes::find(files).count())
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
