//! Chooses which of a capture's files to read, and runs their importer.

use super::{Converter, Source, identity};
use crate::Result;
use crate::dataset::Recipe;
use crate::discover::{CaptureFiles, TraceFiles};
use crate::import::raw::{self, RawFiles, RawOptions};
use crate::import::run::{IdRole, SharedRun};
use crate::import::standalone::StandaloneFile;
use crate::import::ui::{self, UiFolder};
use crate::model::{Facts, InputFile, Sink};

const NO_TRACED_WAVE: &str = "no wave was traced in detail, most likely because none ran on the \
                              traced CU. Launch more work-groups, or choose another CU with \
                              rocprofv3's --att-target-cu and --att-shader-engine-mask";

/// The files of a capture that are read.
pub enum Plan<'a> {
    Ui(&'a UiFolder),
    Raw(&'a RawFiles, Option<&'a UiFolder>),
    Run(&'a SharedRun),
    Standalone(&'a StandaloneFile),
}

impl<'a> Plan<'a> {
    /// Fails, with the reason, if the capture lacks the source that was asked for.
    pub fn new(files: &'a CaptureFiles, converter: &Converter) -> Result<Self, &'static str> {
        match files {
            CaptureFiles::Trace(trace) => Self::for_trace(trace, converter.source),
            CaptureFiles::Run(shared) => Ok(Self::Run(shared)),
            CaptureFiles::Standalone(file) => Ok(Self::Standalone(file)),
        }
    }

    fn for_trace(trace: &'a TraceFiles, source: Source) -> Result<Self, &'static str> {
        match (source, &trace.ui, &trace.raw) {
            (Source::Ui, Some(ui), _) | (Source::Auto, Some(ui), None) => Ok(Self::Ui(ui)),
            // These are the numbers that AMD's viewer shows.
            (Source::Auto, Some(ui), _) if ui.is_whole() => Ok(Self::Ui(ui)),
            (Source::Auto | Source::Raw, ui, Some(raw)) => Ok(Self::Raw(raw, ui.as_ref())),
            (Source::Ui, None, _) => Err("it has no ui_output folder, which --source ui asks for"),
            (_, _, None) => Err("it has no .att files, which --source raw asks for"),
        }
    }

    /// The value of `captures.source`.
    pub fn source(&self) -> &'static str {
        match self {
            Self::Ui(_) => "ui",
            Self::Raw(..) => "raw",
            Self::Run(shared) => shared.run.chosen().format.source(),
            Self::Standalone(standalone) => standalone.format.source,
        }
    }

    /// The files that may be read.
    pub fn files(&self) -> Vec<&'a InputFile> {
        match *self {
            Self::Ui(folder) => folder.files().collect(),
            Self::Run(shared) => {
                let own = shared.run.chosen().files.without_siblings();
                own.chain(shared.run.sibling_files()).collect()
            }
            Self::Standalone(standalone) => vec![&standalone.file],
            Self::Raw(raw, folder) => raw
                .files()
                .chain(folder.into_iter().flat_map(UiFolder::code_files))
                .collect(),
        }
    }

    pub fn is_run(&self) -> bool {
        matches!(self, Self::Run(_))
    }

    pub fn is_thread_trace(&self) -> bool {
        matches!(self, Self::Ui(_)) || self.decodes_tokens()
    }

    fn decodes_tokens(&self) -> bool {
        match self {
            Self::Ui(_) | Self::Run(_) => false,
            Self::Raw(..) => true,
            Self::Standalone(standalone) => standalone.format.decodes_tokens,
        }
    }

    fn fingerprint(&self) -> String {
        let of_files = identity::fingerprint(match self {
            Self::Run(shared) => shared.run.chosen().files.fingerprinted(),
            _ => self.files(),
        });
        match self {
            Self::Run(shared) if shared.run.is_newly_split() => {
                identity::fingerprint_of_split(&of_files)
            }
            _ => of_files,
        }
    }

    fn sibling_fingerprint(&self) -> Option<String> {
        let Self::Run(shared) = self else { return None };
        Some(match shared.run.sibling_files() {
            files if files.is_empty() => String::new(),
            files => identity::fingerprint(files),
        })
    }

    /// That of a run's files as far as release 0.1.0 read them, if it made the same capture of them.
    pub fn first_release_fingerprint(&self) -> Option<String> {
        let Self::Run(shared) = self else { return None };
        let files = &shared.run.chosen().files;
        let read = files.with_role(IdRole::Primary);
        let read = read.chain(files.with_role(IdRole::Machine));
        (!shared.run.is_newly_split()).then(|| identity::fingerprint(read))
    }

    /// Only the import shows whether a disassembler is part of it.
    pub fn recipe(&self, converter: &Converter) -> Recipe {
        Recipe {
            source: self.source().to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            disassembler: None,
            fingerprint: self.fingerprint(),
            sibling_fingerprint: self.sibling_fingerprint(),
            options: if self.decodes_tokens() {
                converter.raw.flags()
            } else {
                String::new()
            },
        }
    }

    /// Whether no rows are to be expected. A run that took thread traces records no dispatches
    /// unless it is asked to.
    pub fn is_usually_empty(&self) -> bool {
        matches!(self, Self::Run(shared) if shared.first_trace.is_some())
    }

    pub fn import(&self, options: &RawOptions, sink: &mut dyn Sink) -> Result<Facts> {
        let (facts, why_empty) = match *self {
            Self::Run(shared) => return shared.run.import(sink),
            Self::Ui(folder) => (ui::import(folder, sink)?, NO_TRACED_WAVE),
            Self::Raw(files, folder) => {
                (raw::import(files, folder, options, sink)?, NO_TRACED_WAVE)
            }
            Self::Standalone(StandaloneFile { format, file }) => {
                ((format.import)(file, options, sink)?, format.why_empty)
            }
        };
        Ok(facts.or(Facts {
            why_empty: Some(why_empty.to_owned()),
            ..Facts::default()
        }))
    }
}
