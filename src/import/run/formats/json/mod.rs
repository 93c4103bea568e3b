//! rocprofv3's `results.json`. It is read as a stream: only the agents, kernels, sampled
//! instructions and the names of counters and functions are kept in memory.

mod activity;
mod pieces;
mod reader;
mod records;
mod scan;
mod stream;
mod walk;

use memchr::memmem;

use self::reader::JsonReader;
use self::records::ROOT_KEY;
use self::walk::Wanted;
use crate::Result;
use crate::import::run::files::{FileKind, IdRole, NamePattern, RunFiles};
use crate::import::run::format::{KernelSymbols, ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::import::run::text::first_bytes;
use crate::model::{InputFile, Rows, Sink};

const RESULTS: FileKind = FileKind {
    names: &[NamePattern::EndsWith("results.json")],
    id_role: IdRole::Primary,
};

#[derive(Debug)]
pub struct ResultsJson;

impl RunFormat for ResultsJson {
    fn source(&self) -> &'static str {
        "json"
    }

    fn file_kinds(&self) -> &'static [&'static FileKind] {
        &[&RESULTS]
    }

    fn recognise(&self, file: &InputFile) -> Option<&'static FileKind> {
        memmem::find(&first_bytes(file), ROOT_KEY.as_bytes()).map(|_| &RESULTS)
    }

    fn import(&self, files: &RunFiles, out: &mut Recorder) -> Result<ProcessInfo> {
        let mut reader = JsonReader::new(out);
        let process_count = walk::read(files.main(), files.process, Wanted::All, &mut reader)?;
        Ok(ProcessInfo {
            process_count,
            ..reader.info
        })
    }

    fn pc_sample_files<'a>(&self, files: &'a RunFiles) -> Vec<&'a InputFile> {
        vec![files.main()]
    }

    fn import_pc_samples(&self, files: &RunFiles, out: &mut Recorder) -> Result<bool> {
        let has_samples = scan::has_pc_samples(files.main());
        if has_samples {
            let mut reader = JsonReader::new(out);
            walk::read(files.main(), files.process, Wanted::PcSamples, &mut reader)?;
        }
        Ok(has_samples)
    }

    fn count_processes(&self, files: &RunFiles) -> Result<usize> {
        scan::count_processes(files.main())
    }

    /// rocpd adds up the passes of a replayed kernel, and JSON keeps them apart.
    fn overrides_preference(&self, files: &RunFiles) -> bool {
        scan::has_replayed_kernels(files.main())
    }

    fn has_agent_handles(&self) -> bool {
        true
    }

    fn kernel_symbols(&self, files: &RunFiles) -> KernelSymbols {
        let mut discard = Discard;
        let mut out = Recorder::without_activity(&mut discard);
        let mut reader = JsonReader::new(&mut out);
        // The run's own capture reports any damage.
        let _ = walk::read(files.main(), files.process, Wanted::Nothing, &mut reader);
        reader.kernel_symbols()
    }
}

struct Discard;

impl Sink for Discard {
    fn push(&mut self, _: Rows) -> Result<()> {
        Ok(())
    }
}
