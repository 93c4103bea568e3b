//! The pipeline from captures to a dataset or to record batches: identity, skipping, threads, and
//! the failure of one capture.

mod batch;
mod commit_groups;
mod compacted;
#[cfg(test)]
mod decoding_speed;
mod identity;
mod outcome;
mod plan;
mod raw_options;
mod rows;
mod runs;
mod store;
mod stream;
#[cfg(test)]
mod tests;
mod warnings;
mod workers;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use self::batch::BatchRun;
pub use self::outcome::{Action, Conversion, Outcome};
pub use self::stream::{CaptureBatches, CaptureTableReader};
use self::workers::Workers;
use crate::dataset::{Dataset, lake};
use crate::discover::{Capture, Discovery, LabelPath};
use crate::import::raw::RawOptions;
use crate::progress::{Meter, Monitor};
use crate::schema::Table;
use crate::{Cancellation, Progress, Result};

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
    label_path: Option<LabelPath>,
    /// `None` for all.
    tables: Option<BTreeSet<Table>>,
    /// 0 means one for each core.
    jobs: usize,
    force: bool,
    raw: RawOptions,
    monitor: Monitor,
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

    /// Gives each capture a row in `labels`. It wins over a label from the capture's
    /// [input](crate::Input::label), which wins over one from its [path](Self::label_path).
    #[must_use]
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    /// Takes labels from each capture's path, by a [`LabelPath`] such as `{date}/{host}`. A capture
    /// whose path does not match gets a warning. A malformed pattern is an error.
    pub fn label_path(mut self, pattern: &str) -> Result<Self> {
        self.label_path = Some(pattern.parse()?);
        Ok(self)
    }

    /// Fills only these tables, and always `captures`, `labels` and `diagnostics`. With `waves`
    /// come `trace_totals`, `class_totals` and `loop_totals`. An unknown name is an error.
    pub fn tables(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let named = names.into_iter().map(|name| Table::named(name.as_ref()));
        self.tables = Some(
            named
                .chain([Ok(Table::Diagnostics)])
                .collect::<Result<_>>()?,
        );
        Ok(self)
    }

    /// Sets the number of threads that read and encode; 0 is one for each core. The output does
    /// not depend on it.
    #[must_use]
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Replaces captures that the dataset has already.
    #[must_use]
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Lets another thread stop a conversion or a read, also in the middle of a capture.
    ///
    /// Captures that were reported stay in the dataset, and the others leave nothing behind. A
    /// download, an upload or the unpacking of an archive that has begun is finished first.
    #[must_use]
    pub fn cancellation(mut self, cancellation: Cancellation) -> Self {
        self.monitor.cancellation = cancellation;
        self
    }

    /// Calls `listener`, on any thread, as captures are found, rows are made and captures end.
    #[must_use]
    pub fn progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.monitor.listen(listener);
        self
    }

    /// Adds captures to the dataset at a path or URL, creating it if need be, and returns their
    /// outcomes in order.
    ///
    /// `report` gets each outcome as soon as it is known. A capture that fails does not stop the
    /// others: an error here means that the dataset could not be opened, or a cancellation.
    /// The first outcome returned also gets the [warnings about the whole](Conversion::warnings).
    pub fn convert(
        &self,
        captures: &[Capture],
        dataset: &str,
        report: impl Fn(&Outcome) + Sync,
    ) -> Result<Vec<Outcome>> {
        let mut conversion = self.convert_each(captures, dataset, report)?;
        if let Some(first) = conversion.outcomes.first_mut() {
            first.warnings.extend(conversion.warnings);
        }
        Ok(conversion.outcomes)
    }

    /// As [`convert`](Self::convert), but takes each capture only when its turn comes, and drops
    /// it with its temporary files when it is done.
    pub fn convert_each(
        &self,
        captures: impl IntoIterator<Item: Borrow<Capture>, IntoIter: Send>,
        dataset: &str,
        report: impl Fn(&Outcome) + Sync,
    ) -> Result<Conversion> {
        let (captures, meter) = (captures.into_iter(), self.monitor.meter());
        let promised = captures.size_hint().0;
        meter.add_to_total(promised as u64);
        let counted = captures.enumerate().map(|(index, capture)| {
            if index >= promised {
                meter.add_to_total(1);
            }
            capture
        });
        self.convert_metered(counted, dataset, &meter, &report)
    }

    /// As [`convert_each`](Self::convert_each), for all that a [`Search`](crate::Search) finds.
    ///
    /// This is what `wavelake convert` does. No dataset is created if no capture is found.
    pub fn convert_found(
        &self,
        search: impl IntoIterator<Item = Discovery, IntoIter: Send>,
        dataset: &str,
        report: impl Fn(&Outcome) + Sync,
    ) -> Result<Conversion> {
        let meter = self.monitor.meter();
        let (mut failures, mut passed_over) = (Vec::new(), Vec::new());
        let search = search
            .into_iter()
            .take_while(|_| !self.monitor.cancellation.is_cancelled());
        let captures = search.flat_map(|found| {
            failures.extend(found.failures);
            passed_over.extend(found.passed_over);
            meter.add_to_total(found.captures.len() as u64);
            found.captures
        });
        let conversion = {
            let mut captures = captures.peekable();
            match captures.peek() {
                Some(_) => self.convert_metered(captures, dataset, &meter, &report)?,
                None => Conversion::default(),
            }
        };
        self.monitor.cancellation.check()?;
        Ok(Conversion {
            failures,
            passed_over,
            ..conversion
        })
    }

    fn convert_metered(
        &self,
        captures: impl Iterator<Item: Borrow<Capture>> + Send,
        location: &str,
        meter: &Meter,
        report: &(dyn Fn(&Outcome) + Sync),
    ) -> Result<Conversion> {
        self.monitor.cancellation.check()?;
        let workers = Workers::new(self.jobs, &self.monitor)?;
        Dataset::write_to(lake::open_output(location)?, |dataset| {
            let outcomes = BatchRun::new(self, dataset, &workers, meter).convert(captures, report);
            self.monitor.cancellation.check()?;
            Ok(Conversion {
                warnings: warnings::about(&outcomes, self, dataset, location),
                outcomes,
                ..Conversion::default()
            })
        })?
    }

    /// All labels to give a capture, and a warning if its path does not match.
    fn labels_of(&self, capture: &Capture) -> (BTreeMap<String, String>, Option<String>) {
        let of_path = self
            .label_path
            .as_ref()
            .map(|pattern| pattern.labels(capture).ok_or_else(|| pattern.mismatch()));
        let (mut labels, warning) = match of_path.transpose() {
            Ok(labels) => (labels.unwrap_or_default(), None),
            Err(warning) => (BTreeMap::new(), Some(warning)),
        };
        labels.extend(capture.labels().clone());
        labels.extend(self.labels.clone());
        (labels, warning)
    }

    /// The tables of a schema version that importers are to fill.
    fn wanted(&self, version: u32) -> BTreeSet<Table> {
        let is_named = |table: &Table| self.tables.as_ref().is_none_or(|it| it.contains(table));
        let is_chosen = |table: &Table| {
            is_named(table) || (Table::TOTALS.contains(table) && is_named(&Table::Waves))
        };
        let imported = Table::all_in(version).filter(|&table| is_imported(table));
        imported.filter(is_chosen).collect()
    }
}

/// The other two tables are filled by the conversion itself.
fn is_imported(table: Table) -> bool {
    !matches!(table, Table::Captures | Table::Labels)
}
