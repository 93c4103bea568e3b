//! The selected captures of a dataset, and their tables as lazy frames.

pub mod arrow;
pub mod engine;
pub mod frames;
pub mod records;
pub mod scan;
pub mod stream;
pub mod timeline;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use polars::prelude::LazyFrame;
use rayon::prelude::*;

use self::engine::{GAVE_UP, guarded};
use self::scan::IdSource;
use crate::dataset::{Dataset, TableFile};
use crate::schema::{Table, suggest};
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
pub struct Catalog {
    dataset: Dataset,
    /// The files of the `captures` table, where `captures` is not yet filled from them.
    unread: Vec<TableFile>,
    captures: OnceLock<Vec<Capture>>,
    /// The tables opened so far, by this catalog or one made from it.
    opened: Arc<Mutex<BTreeSet<Table>>>,
}

/// What is known of a capture without running a query.
#[derive(Clone, Debug)]
pub(crate) struct Capture {
    pub id: String,
    pub name: String,
    row_counts: String,
}

impl Capture {
    /// `None` if the table was left out of the conversion.
    pub fn row_count(&self, table: Table) -> Option<u64> {
        serde_json::from_str::<HashMap<&str, u64>>(&self.row_counts)
            .ok()?
            .get(table.name())
            .copied()
    }
}

fn matches(id: &str, name: &str, text: &str) -> bool {
    id.starts_with(text) || name.contains(text)
}

/// Takes a capture's id and name.
type Filter<'a> = &'a (dyn Fn(&str, &str) -> bool + Sync);

impl Catalog {
    /// Opens the dataset at a local path or an object-store URL, with all its captures selected.
    pub fn open(location: &str) -> Result<Self> {
        let dataset = Dataset::open(location)?;
        Ok(Self {
            unread: dataset.capture_files()?,
            dataset,
            captures: OnceLock::new(),
            opened: Arc::default(),
        })
    }

    /// Keeps each capture whose id starts with, or whose name contains, one of `texts`.
    /// A text that selects nothing is an error.
    pub fn select(&self, texts: &[impl AsRef<str>]) -> Result<Self> {
        // Whole ids name their files, which saves reading every capture's name.
        let file_of = |text: &str| {
            self.unread
                .iter()
                .find(|file| file.capture_id.as_deref() == Some(text))
        };
        let named: Option<Vec<_>> = texts
            .iter()
            .map(|text| file_of(text.as_ref()).cloned())
            .collect();
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let is_wanted = |id: &str, name: &str| texts.iter().any(|text| matches(id, name, text));
        let selected = match self.captures.get() {
            Some(all) => all
                .iter()
                .filter(|capture| is_wanted(&capture.id, &capture.name))
                .cloned()
                .collect(),
            None => self.read(named.as_ref().unwrap_or(&self.unread), &is_wanted)?,
        };
        match texts.iter().find(|text| {
            !selected
                .iter()
                .any(|capture| matches(&capture.id, &capture.name, text))
        }) {
            Some(text) => Err(no_such_capture(text, self.captures()?)),
            None => Ok(self.of(selected)),
        }
    }

    /// The same dataset with exactly these captures selected.
    pub(crate) fn of(&self, captures: Vec<Capture>) -> Self {
        Self {
            dataset: self.dataset.clone(),
            unread: Vec::new(),
            captures: captures.into(),
            opened: self.opened.clone(),
        }
    }

    /// The selected captures, by name and then id.
    pub(crate) fn captures(&self) -> Result<&[Capture]> {
        if let Some(captures) = self.captures.get() {
            return Ok(captures);
        }
        let captures = self.read(&self.unread, &|_, _| true)?;
        Ok(self.captures.get_or_init(|| captures))
    }

    fn read(&self, files: &[TableFile], is_wanted: Filter) -> Result<Vec<Capture>> {
        let read = |file| -> Result<Vec<Capture>> {
            let batches = self
                .dataset
                .read(file, &["capture_id", "name", "row_counts"])?;
            let captures = batches
                .iter()
                .map(|batch| captures_in(batch, is_wanted))
                .collect::<Option<Vec<_>>>();
            let damaged = || {
                Error::damaged(format!(
                    "{} is not a file of the `captures` table",
                    file.uri
                ))
            };
            Ok(captures.ok_or_else(damaged)?.concat())
        };
        let mut captures = files
            .par_iter()
            .map(read)
            .collect::<Result<Vec<_>>>()?
            .concat();
        captures.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        captures.dedup_by(|a, b| a.id == b.id);
        Ok(captures)
    }

    /// The rows that the selected captures have in `table`, with the declared schema.
    pub(crate) fn table(&self, table: Table) -> Result<LazyFrame> {
        self.scan(table, IdSource::Column)
    }

    pub(crate) fn scan(&self, table: Table, id_source: IdSource) -> Result<LazyFrame> {
        self.opened
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(table);
        let ids = self.ids()?;
        let is_selection = self.unread.is_empty();
        scan::table(
            table,
            &self.dataset.table_files(table, &ids)?,
            is_selection.then_some(&ids),
            id_source,
        )
    }

    /// Why `table` has no rows for the selected captures, or `None` if it has some.
    /// `remedy` says which profiler option records them.
    pub(crate) fn why_empty(&self, table: Table, remedy: &str) -> Result<Option<String>> {
        let (captures, name) = (self.captures()?, table.name());
        if captures
            .iter()
            .any(|capture| capture.row_count(table) > Some(0))
        {
            return Ok(None);
        }
        Ok(Some(if captures.is_empty() {
            "the dataset has no captures; add some with `wavelake convert`".to_owned()
        } else if captures
            .iter()
            .any(|capture| capture.row_count(table).is_none())
        {
            format!("`{name}` was left out by --tables; convert again with `--tables {name}`")
        } else {
            format!("no selected capture has rows in `{name}`; {remedy}")
        }))
    }

    /// A warning if `--tables` left `table` out for a selected capture, whose rows would otherwise be missed unseen.
    pub(crate) fn left_out(&self, table: Table) -> Result<Option<String>> {
        let (ids, name) = (self.ids()?, table.name());
        let own_files = || {
            Ok::<_, Error>(
                self.dataset
                    .table_files(table, &ids)?
                    .iter()
                    .flat_map(|file| &file.capture_id)
                    .count(),
            )
        };
        if table == Table::Captures || self.captures.get().is_none() && own_files()? == ids.len() {
            return Ok(None);
        }
        let lacking = self
            .captures()?
            .iter()
            .filter(|capture| capture.row_count(table).is_none())
            .count();
        let remedy = format!("convert again with `--tables {name}`");
        Ok((lacking > 0).then(|| {
            format!(
                "`{name}` was left out for {lacking} of {} captures; {remedy}",
                ids.len()
            )
        }))
    }

    /// Runs a question. Polars does not say which file it could not decode, so such an error has it looked for.
    pub(crate) fn ask<T>(&self, question: impl FnOnce() -> Result<T>) -> Result<T> {
        let error = match guarded(question) {
            Err(Error::Query(cause))
                if cause.starts_with("parquet:") || cause.starts_with(GAVE_UP) =>
            {
                cause
            }
            answer => return answer,
        };
        let opened = self
            .opened
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        for table in opened {
            let files = self.dataset.table_files(table, &self.ids()?)?;
            if let Some(file) = files.iter().find(|file| scan::is_damaged(table, file)) {
                let remedy = "Convert its capture again with --force";
                return Err(Error::damaged(format!(
                    "{} is damaged ({error}). {remedy}",
                    file.uri
                )));
            }
        }
        Err(Error::Query(error))
    }

    /// File names give the ids unless the table is compacted, so most statements never read `captures`.
    fn ids(&self) -> Result<Vec<&str>> {
        let named = self
            .unread
            .iter()
            .map(|file| file.capture_id.as_deref())
            .collect::<Option<Vec<_>>>();
        let mut ids = match named {
            Some(ids) if !ids.is_empty() => ids,
            _ => self
                .captures()?
                .iter()
                .map(|capture| capture.id.as_str())
                .collect(),
        };
        ids.sort_unstable();
        Ok(ids)
    }
}

fn captures_in(batch: &RecordBatch, is_wanted: Filter) -> Option<Vec<Capture>> {
    let column = |name| batch.column_by_name(name)?.as_string_opt::<i32>();
    let (ids, names, counts) = (
        column("capture_id")?,
        column("name")?,
        column("row_counts")?,
    );
    let capture = |row| Capture {
        id: ids.value(row).to_owned(),
        name: names.value(row).to_owned(),
        row_counts: counts.value(row).to_owned(),
    };
    Some(
        (0..batch.num_rows())
            .filter(|&row| is_wanted(ids.value(row), names.value(row)))
            .map(capture)
            .collect(),
    )
}

fn no_such_capture(text: &str, all: &[Capture]) -> Error {
    let hint = match all.len() {
        0 => "The dataset is empty".to_owned(),
        1..=20 => suggest(text, all.iter().map(|capture| capture.name.as_str())),
        _ => "List them with --sql 'SELECT capture_id, name FROM captures'".to_owned(),
    };
    Error::Query(format!(
        "no capture has an id that starts with, or a name that contains, `{text}`. {hint}"
    ))
}
