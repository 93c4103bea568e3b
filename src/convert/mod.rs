//! The pipeline from captures to a dataset or to record batches: identity, skipping, threads, and failure of one capture.

mod batch;
#[cfg(test)]
mod decoding_speed;
mod identity;
mod outcome;
mod plan;
mod raw_options;
mod rows;
mod runs;
mod store;
#[cfg(test)]
mod tests;
mod workers;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;

pub use self::outcome::{Action, Outcome};
use self::plan::Plan;
use self::rows::Job;
use self::workers::Workers;
use crate::dataset::{Dataset, label_batch};
use crate::discover::{Capture, fetch_all};
use crate::import::raw::RawOptions;
use crate::schema::Table;
use crate::{Error, Result, storage, tables};

/// Which files of a thread trace to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Source {
    /// The ui_output folder if it is whole, else the .att files
    #[default]
    Auto,
    /// The ui_output folder
    Ui,
    /// The .att files
    Raw,
}

/// Converts captures. Its methods mirror the options of `wavelake convert`.
#[derive(Clone, Debug, Default)]
pub struct Converter {
    source: Source,
    labels: BTreeMap<String, String>,
    /// `None` for all.
    tables: Option<BTreeSet<Table>>,
    /// 0 for one a core.
    jobs: usize,
    force: bool,
    raw: RawOptions,
}

impl Converter {
    /// A converter that fills all tables, with one thread for each core.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses which files of a thread trace to read.
    #[must_use]
    pub fn source(self, source: Source) -> Self {
        Self { source, ..self }
    }

    /// Gives each capture a row in `labels`.
    #[must_use]
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    /// Fills only these tables, and always `captures`, `labels` and `diagnostics`. An unknown name is an error.
    pub fn tables(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let named = names.into_iter().map(|name| Table::named(name.as_ref()));
        Ok(Self {
            tables: Some(
                named
                    .chain([Ok(Table::Diagnostics)])
                    .collect::<Result<_>>()?,
            ),
            ..self
        })
    }

    /// Sets the number of threads that read and encode; 0 is one for each core. The output does not depend on it.
    #[must_use]
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Replaces captures that the dataset has already.
    #[must_use]
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Adds captures to the dataset at a path or URL, creating it if need be, and returns their outcomes in order.
    ///
    /// `report` gets each outcome as soon as it is known. A capture that fails does not stop the others: the error
    /// returned here means that the dataset could not be opened.
    pub fn convert(
        &self,
        captures: &[Capture],
        dataset: &str,
        report: impl Fn(&Outcome) + Sync,
    ) -> Result<Vec<Outcome>> {
        self.convert_each(captures.iter(), dataset, report)
    }

    /// Takes each capture only when its turn comes, and drops it when done, and its temporary files with it.
    pub(crate) fn convert_each(
        &self,
        captures: impl Iterator<Item = impl Borrow<Capture>> + Send,
        dataset: &str,
        report: impl Fn(&Outcome) + Sync,
    ) -> Result<Vec<Outcome>> {
        let workers = Workers::new(self.jobs)?;
        Dataset::write_to(storage::open(dataset)?, |dataset| {
            batch::convert(self, captures, dataset, &workers, &report)
        })
    }

    /// Streams one capture's rows to `receive`, as a table's name and a batch with its [`schema`](crate::schema()).
    ///
    /// No dataset is written. The batches of one table come in order, and that of `captures` comes last.
    pub fn read(
        &self,
        capture: &Capture,
        mut receive: impl FnMut(&'static str, RecordBatch) + Send,
    ) -> Result<()> {
        Workers::new(self.jobs)?.run(|| {
            let job = self
                .job(capture)?
                .map_err(|reason| Error::input(capture.path().display(), reason))?;
            job.fetch()?;
            let mut imported = job.import(self, &self.wanted().collect(), &mut |batch| {
                receive(batch.table.name(), batch.to_record_batch());
                Ok(())
            })?;
            if !self.labels.is_empty() {
                receive(Table::Labels.name(), label_batch(&job.id, &self.labels));
            }
            store::add_own_counts(&mut imported.row_counts, self.labels.len());
            imported.row.row_counts = serde_json::json!(imported.row_counts).to_string();
            receive(
                Table::Captures.name(),
                tables::to_batch(&job.id, &[imported.row]),
            );
            Ok(())
        })
    }

    /// The tables that importers are to fill.
    fn wanted(&self) -> impl Iterator<Item = Table> {
        let imported = Table::ALL
            .iter()
            .copied()
            .filter(|table| !matches!(table, Table::Captures | Table::Labels));
        imported.filter(|table| {
            self.tables
                .as_ref()
                .is_none_or(|tables| tables.contains(table))
        })
    }

    /// The reason instead, if the capture lacks the source that was asked for.
    fn job<'a>(&self, capture: &'a Capture) -> Result<Result<Job<'a>, &'static str>> {
        // The choice of source reads the end of every file, and must not take a failed download for a damaged one.
        let pair = capture
            .files
            .trace()
            .filter(|trace| trace.raw.is_some() && self.source == Source::Auto);
        fetch_all(
            pair.iter()
                .flat_map(|trace| &trace.ui)
                .flat_map(|ui| ui.files()),
        )?;
        Ok(match Plan::new(&capture.files, self) {
            Ok(plan) => Ok(Job {
                capture,
                id: identity::capture_id(&capture.files)?,
                recipe: plan.recipe(self),
                plan,
            }
            .with_linked_files()),
            Err(reason) => Err(reason),
        })
    }
}
