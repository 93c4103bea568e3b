//! rocprofv3's `results.json`. It is read as a stream: only the agents, kernels and counter names
//! are kept in memory.

mod reader;
mod records;
mod scan;
mod walk;

use memchr::memmem;

use self::reader::JsonReader;
use self::records::ROOT_KEY;
use crate::Result;
use crate::import::run::files::{FileKind, IdRole, NamePattern, RunFiles};
use crate::import::run::format::{KernelSymbols, ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::import::run::text::first_bytes;
use crate::model::{Diagnostic, InputFile, Rows, Sink};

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
        let file = files.main();
        let mut reader = JsonReader::new(files.process, out);
        let mut damage = walk::read(file, &mut reader)?;
        if reader.needs_second_pass() {
            reader.start_second_pass();
            damage = walk::read(file, &mut reader)?;
        }
        let info = reader.finish();
        if let Some(cause) = damage {
            let message =
                format!("the JSON is damaged or cut off, and was read up to there: {cause}");
            out.report(Diagnostic::data_loss("damaged_json", message).in_file(&file.name()));
        }
        Ok(info)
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
        let mut out = Recorder::new(&mut discard);
        let mut reader = JsonReader::for_lookups(files.process, &mut out);
        // The run's own capture reports any damage.
        let _ = walk::read(files.main(), &mut reader);
        reader.kernel_symbols()
    }
}

struct Discard;

impl Sink for Discard {
    fn push(&mut self, _: Rows) -> Result<()> {
        Ok(())
    }
}
