//! The commit: how a capture appears whole or not at all, among crashes and other writers.
//!
//! Table files follow from the recipe, so writers overwrite them freely. A capture's labels and its row of `captures`
//! also depend on `--label` and `--tables`, so each is replaced only if it still is what the writer read.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use bytes::Bytes;

use super::layout::key;
use super::read::texts;
use super::{Dataset, Recipe, TableFile, TableWriter, parquet};
use crate::column::Columns;
use crate::schema::Table;
use crate::storage::concurrently;
use crate::{Error, Result};

/// Each failed attempt is another writer's success, so only this many writers of one capture could exhaust them.
const ATTEMPTS: usize = 64;

/// Rows by table, as `captures.row_counts` has them.
pub type RowCounts = BTreeMap<String, u64>;

pub type Labels = BTreeMap<String, String>;

/// A capture's row of `captures`.
pub struct Committed {
    row: RecordBatch,
    pub row_counts: RowCounts,
    /// Then its files never change.
    pub is_compacted: bool,
}

impl Committed {
    pub(super) fn new(row: RecordBatch, file: &TableFile) -> Result<Self> {
        let counts = texts(&row, "row_counts")
            .flatten()
            .next()
            .unwrap_or_default();
        let row_counts = serde_json::from_str(counts)
            .map_err(|cause| file.damaged(format!("row_counts: {cause}")))?;
        Ok(Self {
            row,
            row_counts,
            is_compacted: file.capture_id.is_none(),
        })
    }

    pub fn text(&self, column: &str) -> &str {
        texts(&self.row, column)
            .flatten()
            .next()
            .unwrap_or_default()
    }

    fn is_of(&self, recipe: &Recipe) -> bool {
        ["source", "input_fingerprint", "converter_version"].map(|column| self.text(column))
            == [&recipe.source, &recipe.fingerprint, &recipe.version]
    }
}

pub fn label_batch(capture_id: &str, labels: &Labels) -> RecordBatch {
    let cells = [
        vec![capture_id; labels.len()],
        labels.keys().map(String::as_str).collect(),
        labels.values().map(String::as_str).collect(),
    ];
    let columns = Table::Labels.columns().iter().zip(cells);
    let columns = columns.map(|(column, cells)| {
        (
            &column.name,
            Arc::new(StringArray::from(cells)) as ArrayRef,
            false,
        )
    });
    RecordBatch::try_from_iter_with_nullable(columns).expect("the columns have one length")
}

fn labels_in(batches: &[RecordBatch]) -> Labels {
    let pairs = batches
        .iter()
        .flat_map(|batch| texts(batch, "key").zip(texts(batch, "value")));
    pairs
        .filter_map(|(key, value)| Some((key?.to_owned(), value?.to_owned())))
        .collect()
}

/// A small file as it was read, to be replaced only if it has not changed since.
struct Seen {
    table: Table,
    file: TableFile,
    content: Option<Bytes>,
}

impl Seen {
    fn batches(&self) -> Result<Vec<RecordBatch>> {
        self.content
            .clone()
            .map_or(Ok(Vec::new()), parquet::read)
            .map_err(|cause| self.file.damaged(cause))
    }

    fn committed(&self) -> Result<Option<Committed>> {
        match self.batches()?.into_iter().next() {
            None if self.content.is_some() => Err(self.file.damaged("it has no row")),
            row => row.map(|row| Committed::new(row, &self.file)).transpose(),
        }
    }
}

impl Dataset {
    fn see(&self, table: Table, capture_id: &str) -> Result<Seen> {
        let file = self.file(table, capture_id);
        Ok(Seen {
            table,
            content: self.storage.read(&file.key)?,
            file,
        })
    }

    /// The bytes written, or `None` if another writer came first.
    fn replace(&self, seen: &Seen, batch: &RecordBatch) -> Result<Option<u64>> {
        let mut writer = TableWriter::new(seen.table, &*self.storage, seen.file.key.clone())?;
        writer.write(batch)?;
        let (key, file) = writer.finish()?;
        let bytes = size_of_staged(&file);
        Ok(self
            .storage
            .publish_if(&key, seen.content.as_deref(), file)?
            .then_some(bytes))
    }

    /// `None` if the capture is not in the dataset.
    pub fn committed(&self, capture_id: &str) -> Result<Option<Committed>> {
        match self.compacted(capture_id)? {
            None => self.see(Table::Captures, capture_id)?.committed(),
            compacted => Ok(compacted),
        }
    }

    pub fn labels(&self, capture: &Committed) -> Result<Labels> {
        let id = capture.text("capture_id");
        let rows = if capture.is_compacted {
            self.compacted_rows(Table::Labels, id)?
        } else {
            self.see(Table::Labels, id)?.batches()?
        };
        Ok(labels_in(&rows))
    }

    /// Adds or changes labels of a capture that is there. Returns the bytes written.
    pub fn label(&self, capture_id: &str, labels: &Labels) -> Result<u64> {
        let bytes = self.merge_labels(capture_id, labels, false)?;
        Ok(bytes + self.merge_row(capture_id, None)?.bytes)
    }

    fn merge_labels(&self, capture_id: &str, labels: &Labels, force: bool) -> Result<u64> {
        if labels.is_empty() && !force {
            return Ok(0);
        }
        for _ in 0..ATTEMPTS {
            let seen = self.see(Table::Labels, capture_id)?;
            let earlier = match seen.batches() {
                Err(_) if force => {
                    self.storage.delete(&seen.file.key)?;
                    continue;
                }
                batches => labels_in(&batches?),
            };
            let merged: Labels = earlier.clone().into_iter().chain(labels.clone()).collect();
            if merged == earlier {
                return Ok(0);
            }
            if let Some(bytes) = self.replace(&seen, &label_batch(capture_id, &merged))? {
                return Ok(bytes);
            }
        }
        Err(self.busy(&key(Table::Labels, capture_id)))
    }

    /// Creates the row of `captures`, or brings its counts up to date.
    fn merge_row(&self, capture_id: &str, new: Option<(&Conversion, &Recipe)>) -> Result<Commit> {
        for _ in 0..ATTEMPTS {
            let seen = self.see(Table::Captures, capture_id)?;
            let earlier = seen
                .committed()?
                .filter(|earlier| new.is_none_or(|(_, recipe)| earlier.is_of(recipe)));
            // Without either, the capture is being replaced, and its new row will count the labels.
            let Some(row) = earlier
                .as_ref()
                .map(|earlier| &earlier.row)
                .or(new.map(|(new, _)| &new.row))
            else {
                return Ok(Commit {
                    bytes: 0,
                    is_first: false,
                });
            };
            // Read after the row, so that a count can never replace a later one.
            let labels = labels_in(&self.see(Table::Labels, capture_id)?.batches()?).len() as u64;
            let mut counts = earlier
                .as_ref()
                .map(|earlier| earlier.row_counts.clone())
                .unwrap_or_default();
            counts.extend(new.into_iter().flat_map(|(new, _)| new.row_counts.clone()));
            counts.extend([
                (Table::Captures.name().to_owned(), 1),
                (Table::Labels.name().to_owned(), labels),
            ]);
            if earlier
                .as_ref()
                .is_some_and(|earlier| earlier.row_counts == counts)
            {
                return Ok(Commit {
                    bytes: 0,
                    is_first: false,
                });
            }
            let mut columns = row.columns().to_vec();
            let counted = row.schema().index_of("row_counts").and_then(|at| {
                columns[at] = Arc::new(StringArray::from(vec![
                    serde_json::json!(counts).to_string(),
                ]));
                RecordBatch::try_new(row.schema(), columns)
            });
            if let Some(bytes) =
                self.replace(&seen, &counted.map_err(|cause| seen.file.damaged(cause))?)?
            {
                return Ok(Commit {
                    bytes,
                    is_first: earlier.is_none(),
                });
            }
        }
        Err(self.busy(&key(Table::Captures, capture_id)))
    }

    /// With `force`, the commit replaces what the dataset has of the capture, except its labels.
    pub fn transaction<'a>(
        &'a self,
        capture_id: &'a str,
        recipe: &'a Recipe,
        force: bool,
    ) -> Transaction<'a> {
        Transaction {
            dataset: self,
            capture_id,
            recipe,
            force,
            writers: BTreeMap::new(),
        }
    }
}

/// Files of one capture on their way into the dataset. Dropping it leaves no trace.
pub struct Transaction<'a> {
    dataset: &'a Dataset,
    capture_id: &'a str,
    recipe: &'a Recipe,
    force: bool,
    writers: BTreeMap<Table, TableWriter>,
}

struct Conversion {
    row: RecordBatch,
    row_counts: RowCounts,
}

pub struct Commit {
    /// 0 if a racing writer had done it all.
    pub bytes: u64,
    /// Whether it made the capture appear.
    pub is_first: bool,
}

impl Transaction<'_> {
    /// Appends a row group.
    pub fn write(&mut self, table: Table, rows: usize, column: Columns) -> Result<()> {
        match self.writers.entry(table) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.dataset.writer(table, self.capture_id)?),
        }
        .write_columns(rows, column)
    }

    /// Publishes the files, and then the row of `captures` that makes them count.
    ///
    /// Nothing was touched until now, so an input that cannot be read costs neither a claim nor the capture it was to
    /// replace.
    pub fn commit(
        self,
        row: RecordBatch,
        row_counts: RowCounts,
        labels: &Labels,
    ) -> Result<Commit> {
        let Self {
            dataset,
            capture_id,
            recipe,
            force,
            writers,
        } = self;
        let is_unwritten = |table: &Table| {
            !matches!(table, Table::Captures | Table::Labels) && !writers.contains_key(table)
        };
        let unwritten: Vec<_> = Table::ALL.iter().copied().filter(is_unwritten).collect();
        let files = writers
            .into_values()
            .map(TableWriter::finish)
            .collect::<Result<Vec<_>>>()?;
        let file_bytes: u64 = files.iter().map(|(_, file)| size_of_staged(file)).sum();

        if !dataset.await_creation() {
            return Err(Error::dataset(format!(
                "{} could not be created",
                dataset.storage.uri("")
            )));
        }
        if force {
            dataset.storage.delete(&key(Table::Captures, capture_id))?;
        }
        let must_clear = dataset.claim(capture_id, recipe, force)? || force;
        if must_clear {
            // The others are overwritten and never absent, so racing writers of one recipe cannot undo each other.
            concurrently(&unwritten, |&table| {
                dataset.storage.delete(&key(table, capture_id))
            })?;
        }
        dataset.storage.publish(files)?;
        dataset.settle_claim(capture_id, recipe, must_clear)?;
        let label_bytes = dataset.merge_labels(capture_id, labels, force)?;
        let Commit { bytes, is_first } =
            dataset.merge_row(capture_id, Some((&Conversion { row, row_counts }, recipe)))?;
        Ok(Commit {
            bytes: if bytes > 0 { bytes + file_bytes } else { 0 } + label_bytes,
            is_first,
        })
    }
}

pub(super) fn size_of_staged(file: &tempfile::NamedTempFile) -> u64 {
    file.as_file()
        .metadata()
        .map_or(0, |metadata| metadata.len())
}
