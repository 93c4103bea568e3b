//! Which files and captures a question sees, and their tables as Polars frames.

pub mod arrow;
mod completeness;
pub mod engine;
mod occupancy;
pub mod records;
pub mod scan;
mod selection;
mod stored_capture;
pub mod stream;
mod table_files;
pub mod timeline;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use polars::prelude::LazyFrame;

use self::engine::{GAVE_UP, guarded};
use self::scan::IdSource;
pub use self::stored_capture::StoredCapture;
pub use self::table_files::TableFiles;
use crate::cancel::Cancellation;
use crate::dataset::{Dataset, TableFile, TemporaryDataset};
use crate::schema::Table;
use crate::{Error, Result};

/// A dataset opened for questions, or some of its captures.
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

/// The dataset as it was when opened. All catalogs made from one share it.
struct Snapshot {
    dataset: Dataset,
    /// The files of the table `captures`.
    capture_files: Vec<TableFile>,
    /// Their rows, which are read when first needed.
    captures: OnceLock<Vec<StoredCapture>>,
    /// The number of captures that were begun but have no row.
    uncommitted: OnceLock<usize>,
    /// The tables scanned so far, in which damage is looked for if a query fails.
    scanned: Mutex<BTreeSet<Table>>,
    /// Keeps a temporary dataset from being removed.
    _temporary: Option<TemporaryDataset>,
}

impl Catalog {
    /// Opens the dataset at a local path or an object-store URL, with all its captures selected.
    pub fn open(location: &str) -> Result<Self> {
        Self::of_dataset(Dataset::open(location)?, None)
    }

    pub(crate) fn of_temporary(temporary: TemporaryDataset) -> Result<Self> {
        Self::of_dataset(Dataset::open(temporary.location())?, Some(temporary))
    }

    fn of_dataset(dataset: Dataset, temporary: Option<TemporaryDataset>) -> Result<Self> {
        let snapshot = Snapshot {
            capture_files: dataset.capture_files()?,
            dataset,
            captures: OnceLock::new(),
            uncommitted: OnceLock::new(),
            scanned: Mutex::default(),
            _temporary: temporary,
        };
        Ok(Self {
            snapshot: snapshot.into(),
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
        let Snapshot {
            dataset,
            capture_files,
            captures,
            ..
        } = &*self.snapshot;
        if let Some(known) = self.selection.as_ref().or(captures.get()) {
            return Ok(known);
        }
        let all = stored_capture::read(dataset, capture_files, &|_, _| true)?;
        Ok(captures.get_or_init(|| all))
    }

    /// The same dataset with exactly these captures selected.
    pub(crate) fn of(&self, captures: Vec<StoredCapture>) -> Self {
        Self {
            snapshot: self.snapshot.clone(),
            selection: Some(captures),
            cancellation: self.cancellation.clone(),
        }
    }

    /// The rows that the selected captures have in `table`, with the declared schema.
    pub(crate) fn table(&self, table: Table) -> Result<LazyFrame> {
        self.scan(table, IdSource::Column)
    }

    pub(crate) fn scan(&self, table: Table, id_source: IdSource) -> Result<LazyFrame> {
        self.scanned().insert(table);
        let selection = self.selection.as_ref();
        let ids = selection.map(|all| all.iter().map(|one| one.id.as_str()).collect::<Vec<_>>());
        let rows = scan::table(table, &self.files(table)?, ids.as_deref(), id_source)?;
        Ok(match &self.cancellation {
            Some(cancellation) => scan::cancellable(rows, cancellation.clone()),
            None => rows,
        })
    }

    /// The files with the selected captures' rows of `table`. One that is missing, or whose rows
    /// are not those that `captures.row_counts` promises, is an error.
    fn files(&self, table: Table) -> Result<Vec<TableFile>> {
        let captures = self.captures()?.iter();
        let mut expected: Vec<_> = captures
            .map(|one| (one.id.as_str(), one.row_count(table).unwrap_or(0)))
            .collect();
        expected.sort_unstable();
        self.snapshot.dataset.checked_files(table, &expected)
    }

    fn scanned(&self) -> std::sync::MutexGuard<'_, BTreeSet<Table>> {
        self.snapshot
            .scanned
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a question, and names the cause if Polars fails for a reason that it cannot know.
    pub(crate) fn ask<T>(&self, question: impl FnOnce() -> Result<T>) -> Result<T> {
        let check_cancellation = || self.cancellation.iter().try_for_each(Cancellation::check);
        check_cancellation()?;
        let error = match guarded(question) {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        check_cancellation()?;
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

    /// Polars does not say which file it could not decode, so each is decoded by itself.
    fn damaged_file(&self) -> Result<Option<TableFile>> {
        let tables = self.scanned().clone();
        for table in tables {
            let mut files = self.files(table)?.into_iter();
            if let Some(file) = files.find(|file| scan::is_damaged(table, file)) {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }
}
