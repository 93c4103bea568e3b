//! Raw thread traces: rocprofv3's `.att` files and the code objects beside them.
//! `docs/raw-traces.md` describes them.
//!
//! [`import_trace`] does the work, and takes streams from any container.

mod code_table;
mod engines;
mod files;
mod inference;
mod kernels;
mod library;
mod listing;
mod objects;
mod options;
mod trace;

pub use self::engines::{EngineStream, buffered};
pub use self::files::{RawFiles, TraceName, code_object_name, trace_name};
use self::listing::ListedCode;
pub use self::objects::{CodeLocation, CodeSource};
pub use self::options::RawOptions;
#[cfg(test)]
pub use self::trace::TraceImport;
pub use self::trace::{RawTrace, import_trace};
use super::ui::{self, UiFolder};
use crate::Result;
use crate::model::{Diagnostic, Facts, InputFile, Severity, Sink};
use crate::sqtt::Producer;

/// Imports one dispatch. From its `ui_output` folder come only the listing, the counters' names and
/// source snapshots.
pub fn import(
    files: &RawFiles,
    ui: Option<&UiFolder>,
    options: &RawOptions,
    sink: &mut dyn Sink,
) -> Result<Facts> {
    let ui = ui.filter(|folder| folder.foreign_content().is_none());
    let facts = import_trace(trace_of(files, ui, sink)?, options, sink)?.facts;
    if let Some(folder) = ui {
        ui::import_sources(folder, sink)?;
    }
    Ok(Facts {
        kernel_name: files.kernel_name(),
        ..facts
    })
}

/// Reads the side files, and opens none of the others yet.
pub fn trace_of<'a>(
    files: &'a RawFiles,
    ui: Option<&UiFolder>,
    sink: &mut dyn Sink,
) -> Result<RawTrace<'a>> {
    let listing = side_file(ui, ui::CODE, ui::CodeListing::read, sink)?;
    let index = side_file(ui, ui::INDEX, ui::FolderIndex::read, sink)?;

    let streams = files.engines.iter().map(|(se, file)| EngineStream {
        se: *se,
        name: file.name().into_owned(),
        header: None,
        open: Box::new(|| file.open().map(buffered)),
    });
    let code_objects = files.code_objects.iter().map(|(id, file)| CodeSource {
        id: *id as u64,
        name: file.name().into_owned(),
        content: CodeLocation::File(file.clone()),
        load_addresses: Vec::new(),
        label: None,
    });
    Ok(RawTrace {
        streams: streams.collect(),
        code_objects: code_objects.collect(),
        listing: ListedCode::new(listing),
        counter_names: index.counter_names(),
        producer: Producer::Rocm,
    })
}

/// Reads a file of the `ui_output` folder. The trace is whole without it, so damage is only a
/// warning.
fn side_file<T: Default>(
    ui: Option<&UiFolder>,
    name: &str,
    read: impl FnOnce(&InputFile) -> Result<T, Diagnostic>,
    sink: &mut dyn Sink,
) -> Result<T> {
    let Some(file) = ui.and_then(|folder| folder.file(name)) else {
        return Ok(T::default());
    };
    match read(file) {
        Ok(content) => Ok(content),
        Err(damage) => {
            sink.send(Diagnostic {
                severity: Severity::Warning,
                ..damage
            })?;
            Ok(T::default())
        }
    }
}
