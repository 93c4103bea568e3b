//! Runs a capture's importer, and gives the captures of one process the same `run_id`.

use super::identity;
use super::rows::Job;
use crate::Result;
use crate::discover::CaptureFiles;
use crate::import::raw::RawOptions;
use crate::model::{Facts, Sink};

impl Job<'_> {
    /// Imports the capture, with what its run knows of it. The `run_id` is the id of the capture
    /// that holds the run's dispatches.
    pub fn import_linked(&self, options: &RawOptions, sink: &mut dyn Sink) -> Result<Facts> {
        let Some(link) = &self.capture.link else {
            let is_run = matches!(self.capture.files, CaptureFiles::Run(_));
            return Ok(Facts {
                run_id: is_run.then(|| self.id.clone()),
                ..self.plan.import(options, sink)?
            });
        };
        let (facts, run) = link.import(sink, |sink| self.plan.import(options, sink))?;
        let run_id = match run {
            Some(run) => Some(identity::run_id(run)?),
            None => link.process_key.as_deref().map(identity::run_id_of_traces),
        };
        Ok(Facts { run_id, ..facts })
    }

    /// Adds the files of a trace's run to its fingerprint. The trace reads them too, so it has
    /// changed when they come or go.
    pub fn with_linked_files(mut self) -> Self {
        if let Some(link) = self
            .capture
            .link
            .as_ref()
            .filter(|link| !link.candidates.is_empty())
        {
            let files = self.plan.files().into_iter().chain(link.files());
            self.recipe.fingerprint = identity::fingerprint(files);
        }
        self
    }
}
