//! Which files and captures a question sees, and their tables as Polars frames.

pub mod arrow;
mod completeness;
pub mod engine;
mod files;
pub mod labels;
mod occupancy;
pub mod records;
mod row_groups;
pub mod scan;
mod selection;
mod snapshot;
mod stored_capture;
pub mod stream;
mod table_files;
pub mod timeline;

use std::sync::Arc;

use polars::prelude::{LazyFrame, UnionArgs, concat};

pub use self::completeness::how_to_add;
use self::engine::{GAVE_UP, failed, guarded};
pub use self::row_groups::RowGroupReducer;
use self::scan::IdSource;
use self::snapshot::Snapshot;
pub use self::stored_capture::StoredCapture;
pub use self::table_files::{FileGroup, TableFiles};
use crate::cancel::Cancellation;
use crate::dataset::lake::{self, Partition};
use crate::dataset::{Condition, TableFile, TemporaryDataset, no_dataset};
use crate::schema::Table;
use crate::{Error, Result};

/// A dataset or a folder of datasets, opened for questions, or some of its captures.
///
/// ```no_run
/// use wavelake::{Catalog, Format, SummaryOptions};
///
/// let catalog = Catalog::open("lake")?.select(&["gemm"])?;
/// let kernels = catalog.summary("dispatches", &SummaryOptions::default())?;
/// kernels.write(Format::Csv, std::io::stdout())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Catalog {
    snapshot: Arc<Snapshot>,
    /// The selected captures, or `None` for all.
    selection: Option<Vec<StoredCapture>>,
    cancellation: Option<Cancellation>,
}

impl Catalog {
    /// Opens the dataset at a local path or an object-store URL, or all datasets below it. In such
    /// a folder, each `key=value` folder is a label of the captures below it.
    pub fn open(location: &str) -> Result<Self> {
        Self::open_where(location, &[])
    }

    /// Like [`open`](Self::open) and then [`filter`](Self::filter), but a folder whose name fails a
    /// condition is not read.
    pub fn open_where(location: &str, conditions: &[Condition]) -> Result<Self> {
        Self::of_partitions(partitions_at(location, conditions)?, None)?.filter(conditions)
    }

    pub(crate) fn of_temporary(dataset: TemporaryDataset) -> Result<Self> {
        Self::of_partitions(partitions_at(dataset.location(), &[])?, Some(dataset))
    }

    pub(crate) fn of_partitions(
        partitions: Vec<Partition>,
        temporary: Option<TemporaryDataset>,
    ) -> Result<Self> {
        Ok(Self {
            snapshot: Snapshot::new(partitions, temporary)?.into(),
            selection: None,
            cancellation: None,
        })
    }

    /// Makes every question to this catalog stop soon after `cancellation` is cancelled.
    #[must_use]
    pub fn cancellation(self, cancellation: Cancellation) -> Self {
        Self {
            cancellation: Some(cancellation),
            ..self
        }
    }

    /// The selected captures, by name and then id.
    pub fn captures(&self) -> Result<&[StoredCapture]> {
        match &self.selection {
            Some(selection) => Ok(selection),
            None => Ok(&self.snapshot.census()?.captures),
        }
    }

    /// The selected captures for which `is_wanted` holds.
    pub(crate) fn only(&self, is_wanted: impl Fn(&StoredCapture) -> bool) -> Result<Self> {
        let wanted = self.captures()?.iter().filter(|capture| is_wanted(capture));
        Ok(self.of(wanted.cloned().collect()))
    }

    /// The same dataset with exactly these captures selected.
    pub(crate) fn of(&self, captures: Vec<StoredCapture>) -> Self {
        Self {
            snapshot: self.snapshot.clone(),
            selection: Some(captures),
            cancellation: self.cancellation.clone(),
        }
    }

    /// The same dataset with every capture selected.
    pub(crate) fn unselected(&self) -> Self {
        Self {
            selection: None,
            ..self.clone()
        }
    }

    /// The rows that the selected captures have in `table`, with the declared schema.
    pub(crate) fn table(&self, table: Table) -> Result<LazyFrame> {
        self.scan(table, IdSource::Column)
    }

    pub(crate) fn scan(&self, table: Table, id_source: IdSource) -> Result<LazyFrame> {
        self.snapshot.scanned().insert(table);
        let mut parts = Vec::new();
        for set in self.files(table)? {
            parts.push(scan::table(
                table,
                &set.files,
                set.capture_ids.as_deref(),
                id_source,
            )?);
        }
        let mut rows = match parts.len() {
            1 => parts.remove(0),
            _ => concat(parts, UnionArgs::default()).map_err(failed)?,
        };
        if table == Table::Labels {
            rows = self.with_folder_labels(rows)?;
        }
        Ok(match &self.cancellation {
            Some(cancellation) => scan::cancellable(rows, cancellation.clone()),
            None => rows,
        })
    }

    /// Runs a question, and names the cause if Polars fails for a reason that it cannot know.
    pub(crate) fn ask<T>(&self, question: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_cancellation()?;
        let error = match guarded(question) {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        self.check_cancellation()?;
        match &error {
            Error::Query(cause) if cause.starts_with("parquet:") || cause.starts_with(GAVE_UP) => {
                Err(self
                    .damaged_file()?
                    .map(|file| file.damaged(cause))
                    .unwrap_or(error))
            }
            _ => Err(error),
        }
    }

    fn check_cancellation(&self) -> Result<()> {
        self.cancellation.iter().try_for_each(Cancellation::check)
    }

    /// Polars does not say which file it could not decode, so each is decoded by itself.
    fn damaged_file(&self) -> Result<Option<TableFile>> {
        let tables = self.snapshot.scanned().clone();
        for table in tables {
            let mut files = self.files(table)?.into_iter().flat_map(|set| set.files);
            if let Some(file) = files.find(|file| scan::is_damaged(table, file)) {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }
}

fn partitions_at(location: &str, conditions: &[Condition]) -> Result<Vec<Partition>> {
    lake::find(location, conditions)?.ok_or_else(|| no_dataset(location))
}
