//! Runs a capture's importer, and gives the captures of one process the same `run_id`.

use super::Converter;
use super::identity;
use super::rows::Job;
use crate::Result;
use crate::discover::CaptureFiles;
use crate::model::{Facts, InputFile, Sink};

impl Job<'_> {
    /// The `run_id` is the id of the capture that holds the run's dispatches.
    pub fn import_linked(&self, converter: &Converter, sink: &mut dyn Sink) -> Result<Facts> {
        let Some(link) = &self.capture.link else {
            let run_id =
                matches!(self.capture.files, CaptureFiles::Run(_)).then(|| self.id.clone());
            return Ok(Facts {
                run_id,
                ..self.plan.import(converter, sink)?
            });
        };
        let (facts, origin) = link.import(sink, |sink| self.plan.import(converter, sink))?;
        let run_id = match origin {
            Some(origin) => Some(identity::run_id(origin)?),
            None => link.witness.as_deref().map(identity::run_id_of_traces),
        };
        Ok(Facts {
            run_id,
            dispatch_id: link.dispatch_id,
            ..facts
        })
    }

    /// A trace also reads the files of its run, so it has changed when they come or go.
    pub fn with_linked_files(mut self) -> Self {
        let linked: Vec<&InputFile> = self
            .capture
            .link
            .iter()
            .flat_map(|link| link.files())
            .collect();
        if !linked.is_empty() {
            self.recipe.fingerprint =
                identity::fingerprint(self.plan.files().into_iter().chain(linked));
        }
        self
    }
}
