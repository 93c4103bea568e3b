//! A dataset in the formats of other tools: Perfetto traces, folded stacks and Arrow.

mod destination;
mod folded;
mod ipc;
mod perfetto;
mod table_reader;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use self::destination::Destination;
use self::folded::FoldedStacks;
pub use self::folded::StackWeight;
pub use self::ipc::ArrowFraming;
pub use self::perfetto::PerfettoOptions;
use self::perfetto::PerfettoTrace;
pub use self::table_reader::TableReader;
use crate::catalog::Catalog;
use crate::{Error, Result};

/// What to do when an export needs instructions and the captures have none.
const RECORD_A_TRACE: &str = "record a thread trace with `rocprofv3 --att`";

/// An export that is ready to be written.
///
/// A request that cannot be met fails before there is an `Export`, and so overwrites no file.
///
/// ```no_run
/// use wavelake::{Catalog, PerfettoOptions};
///
/// let gemm = Catalog::open("lake")?.select(&["gemm"])?;
/// let notes = gemm.export_perfetto(&PerfettoOptions::default())?.save("gemm.pftrace")?;
/// # Ok::<(), wavelake::Error>(())
/// ```
#[must_use = "nothing is written until `write` or `save` is called"]
pub struct Export<'a> {
    catalog: &'a Catalog,
    content: ExportContent,
}

enum ExportContent {
    Perfetto(Box<PerfettoTrace>),
    Folded(FoldedStacks),
    Arrow(TableReader, ArrowFraming),
}

impl Catalog {
    /// A Perfetto trace of the one thread trace that is selected or, without any, of the one run.
    pub fn export_perfetto(&self, options: &PerfettoOptions) -> Result<Export<'_>> {
        let trace = self.ask(|| PerfettoTrace::select(self, options))?;
        Ok(Export::new(self, ExportContent::Perfetto(Box::new(trace))))
    }

    /// Folded stacks for flame-graph tools: the cost of each chain of source lines.
    pub fn export_folded(&self, weight: StackWeight) -> Result<Export<'_>> {
        let stacks = self.ask(|| FoldedStacks::of(self, weight))?;
        Ok(Export::new(self, ExportContent::Folded(stacks)))
    }

    /// One table as Arrow IPC, with its [`schema`](crate::schema()).
    pub fn export_arrow(&self, table: &str, framing: ArrowFraming) -> Result<Export<'_>> {
        let rows = self.read_table(table)?;
        Ok(Export::new(self, ExportContent::Arrow(rows, framing)))
    }
}

impl<'a> Export<'a> {
    fn new(catalog: &'a Catalog, content: ExportContent) -> Self {
        Self { catalog, content }
    }

    /// Writes it through a buffer of its own, and returns notes for the user.
    pub fn write(self, mut out: impl Write) -> Result<Vec<String>> {
        self.write_to(Destination::new(&mut out, "the export"))
    }

    /// Like [`write`](Self::write), to a file that is created or replaced.
    pub fn save(self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        let name = path.as_ref().display().to_string();
        let mut file = File::create(path).map_err(Error::io("write", &name))?;
        self.write_to(Destination::new(&mut file, &name))
    }

    fn write_to(self, mut destination: Destination) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        match self.content {
            ExportContent::Perfetto(trace) => {
                notes = self.catalog.ask(|| trace.write(&mut destination))?;
            }
            ExportContent::Folded(stacks) => stacks.write(&mut destination)?,
            ExportContent::Arrow(rows, framing) => {
                ipc::write(rows, framing, &mut destination)?;
            }
        }
        destination.finish()?;
        notes.extend(self.catalog.omissions()?);
        Ok(notes)
    }
}
