//! The commit: how a capture appears whole or not at all, among crashes and other writers.
//!
//! Table files follow from the recipe, so writers overwrite them freely. A capture's labels and its
//! row of `captures` also depend on `--label` and `--tables`, so each is replaced only if it still
//! is what the writer read.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use bytes::Bytes;
use tempfile::NamedTempFile;

use super::layout::key;
use super::read::texts;
use super::{CommittedRow, Dataset, Recipe, RowCounts, TableFile, TableWriter};
use crate::column::Columns;
use crate::schema::Table;
use crate::storage::concurrently;
use crate::{Error, Result};

/// Each failed attempt is another writer's success, so it takes this many writers of one capture
/// to exhaust them.
const ATTEMPTS: usize = 64;

pub type Labels = BTreeMap<String, String>;

/// What a commit, or one step of it, changed.
#[derive(Default)]
pub struct Commit {
    /// The bytes written. 0 if a racing writer had done it all.
    pub bytes: u64,
    /// Whether it made the capture appear.
    pub is_first: bool,
    /// The labels that got another value, with the old one.
    pub replaced_labels: Labels,
}

/// A capture's rows of `labels`.
pub fn label_batch(capture_id: &str, labels: &Labels) -> RecordBatch {
    let columns = [
        StringArray::from(vec![capture_id; labels.len()]),
        StringArray::from_iter_values(labels.keys()),
        StringArray::from_iter_values(labels.values()),
    ];
    let columns = columns.map(|column| Arc::new(column) as ArrayRef);
    RecordBatch::try_new(Table::Labels.arrow_schema(), columns.into())
        .expect("these are the declared columns")
}

fn labels_in(batches: &[RecordBatch]) -> Labels {
    let pairs = batches
        .iter()
        .flat_map(|batch| texts(batch, "key").zip(texts(batch, "value")));
    pairs
        .filter_map(|(key, value)| Some((key?.to_owned(), value?.to_owned())))
        .collect()
}

/// A row of `captures` with other counts.
fn with_row_counts(row: &RecordBatch, counts: &RowCounts) -> RecordBatch {
    let index = row.schema().index_of("row_counts").expect("it is declared");
    let mut columns = row.columns().to_vec();
    columns[index] = Arc::new(StringArray::from(vec![
        serde_json::json!(counts).to_string(),
    ]));
    RecordBatch::try_new(row.schema(), columns).expect("the batch has one row")
}

/// A small file as it was read, to be replaced only if it has not changed since.
pub(super) struct FileSnapshot<'a> {
    dataset: &'a Dataset,
    table: Table,
    file: TableFile,
    content: Option<Bytes>,
}

impl FileSnapshot<'_> {
    fn batches(&self) -> Result<Vec<RecordBatch>> {
        let Some(content) = self.content.clone() else {
            return Ok(Vec::new());
        };
        self.dataset
            .decode_bytes(self.table, &self.file, None, content)?
            .collect()
    }

    pub fn committed(&self) -> Result<Option<CommittedRow>> {
        match &self.batches()?[..] {
            _ if self.content.is_none() => Ok(None),
            [row] if row.num_rows() == 1 => CommittedRow::new(row.clone(), &self.file).map(Some),
            _ => Err(self.file.damaged("it does not have one row")),
        }
    }

    /// Returns the bytes written, or `None` if another writer came first.
    fn replace(&self, batch: &RecordBatch) -> Result<Option<u64>> {
        let mut writer = self.dataset.writer(self.table, self.file.key.clone())?;
        writer.write(batch)?;
        let (key, staged) = writer.finish()?;
        let bytes = size_of_staged(&staged);
        let is_replaced = self
            .file
            .storage
            .publish_if(&key, self.content.as_deref(), staged)?;
        Ok(is_replaced.then_some(bytes))
    }
}

/// The row of `captures` that a conversion has made.
struct NewRow<'a> {
    row: RecordBatch,
    row_counts: RowCounts,
    recipe: &'a Recipe,
}

impl NewRow<'_> {
    fn has_recipe_of(&self, earlier: &CommittedRow) -> bool {
        earlier.text("source") == self.recipe.source
            && earlier.text("input_fingerprint") == self.recipe.fingerprint
            && earlier.text("converter_version") == self.recipe.version
    }
}

impl Dataset {
    fn snapshot(&self, table: Table, capture_id: &str) -> Result<FileSnapshot<'_>> {
        self.snapshot_of(table, self.file(table, capture_id))
    }

    pub(super) fn snapshot_of(&self, table: Table, file: TableFile) -> Result<FileSnapshot<'_>> {
        Ok(FileSnapshot {
            dataset: self,
            table,
            content: self.storage.read(&file.key)?,
            file,
        })
    }

    /// `None` if the capture is not in the dataset.
    pub fn committed(&self, capture_id: &str) -> Result<Option<CommittedRow>> {
        match self.compacted(capture_id)? {
            None => self.snapshot(Table::Captures, capture_id)?.committed(),
            Some(compacted) => self.updated_row(compacted).map(Some),
        }
    }

    pub fn labels(&self, capture: &CommittedRow) -> Result<Labels> {
        let id = capture.text("capture_id");
        let rows = if capture.is_compacted {
            self.compacted_rows(Table::Labels, id)?
        } else {
            self.snapshot(Table::Labels, id)?.batches()?
        };
        Ok(labels_in(&rows))
    }

    /// Adds or changes labels of a capture that is there.
    pub fn label(&self, capture_id: &str, labels: &Labels) -> Result<Commit> {
        let _lock = self.lock_for_commit();
        let mut commit = self.merge_labels(capture_id, labels, false)?;
        commit.bytes += self.merge_row(capture_id, None)?.bytes;
        Ok(commit)
    }

    /// With `force`, a damaged file of labels is replaced.
    fn merge_labels(&self, capture_id: &str, labels: &Labels, force: bool) -> Result<Commit> {
        if labels.is_empty() && !force {
            return Ok(Commit::default());
        }
        for _ in 0..ATTEMPTS {
            let snapshot = self.snapshot(Table::Labels, capture_id)?;
            let mut earlier = match snapshot.batches() {
                Err(_) if force => {
                    self.storage.delete(&snapshot.file.key)?;
                    continue;
                }
                batches => labels_in(&batches?),
            };
            let mut merged = earlier.clone();
            merged.extend(labels.clone());
            if merged == earlier {
                return Ok(Commit::default());
            }
            if let Some(bytes) = snapshot.replace(&label_batch(capture_id, &merged))? {
                earlier.retain(|key, value| merged[key] != *value);
                return Ok(Commit {
                    bytes,
                    is_first: false,
                    replaced_labels: earlier,
                });
            }
        }
        Err(self.contended(&key(Table::Labels, capture_id)))
    }

    /// Creates the row of `captures`, or brings its counts up to date.
    fn merge_row(&self, capture_id: &str, new: Option<&NewRow>) -> Result<Commit> {
        for _ in 0..ATTEMPTS {
            let snapshot = self.snapshot(Table::Captures, capture_id)?;
            let earlier = snapshot.committed()?;
            let earlier =
                earlier.filter(|earlier| new.is_none_or(|new| new.has_recipe_of(earlier)));
            let (row, earlier_counts) = match (&earlier, new) {
                (Some(earlier), _) => (&earlier.row, earlier.row_counts.clone()),
                (None, Some(new)) => (&new.row, RowCounts::new()),
                // The capture is being replaced, and its new row will count the labels.
                (None, None) => return Ok(Commit::default()),
            };
            // Read after the row, so that a count can never replace a later one.
            let labels = labels_in(&self.snapshot(Table::Labels, capture_id)?.batches()?);
            let mut counts = earlier_counts.clone();
            counts.extend(new.into_iter().flat_map(|new| new.row_counts.clone()));
            counts.insert(Table::Captures.name().to_owned(), 1);
            counts.insert(Table::Labels.name().to_owned(), labels.len() as u64);
            if counts == earlier_counts {
                return Ok(Commit::default());
            }
            if let Some(bytes) = snapshot.replace(&with_row_counts(row, &counts))? {
                return Ok(Commit {
                    bytes,
                    is_first: earlier.is_none(),
                    replaced_labels: Labels::new(),
                });
            }
        }
        Err(self.contended(&key(Table::Captures, capture_id)))
    }

    /// Creates the row of a compacted capture's update, or brings its counts up to date.
    fn merge_updated_row(&self, compacted: &CommittedRow, new: &NewRow) -> Result<Commit> {
        let file = self.update_file(Table::Captures, compacted.text("capture_id"));
        for _ in 0..ATTEMPTS {
            let snapshot = self.snapshot_of(Table::Captures, file.clone())?;
            let updated = snapshot.committed()?;
            let mut counts = updated.as_ref().unwrap_or(compacted).row_counts.clone();
            counts.extend(new.row_counts.clone());
            if updated.is_some_and(|updated| updated.row_counts == counts) {
                return Ok(Commit::default());
            }
            if let Some(bytes) = snapshot.replace(&with_row_counts(&new.row, &counts))? {
                return Ok(Commit {
                    bytes,
                    ..Commit::default()
                });
            }
        }
        Err(self.contended(&file.key))
    }

    /// With `force`, the commit replaces what the dataset has of the capture, except its labels.
    pub fn transaction<'a>(&'a self, capture_id: &'a str, force: bool) -> Transaction<'a> {
        Transaction {
            dataset: self,
            capture_id,
            force,
            compacted: None,
            writers: BTreeMap::new(),
        }
    }

    /// The commit [updates](super::update) the capture that has this compacted row.
    pub fn update<'a>(&'a self, compacted: &'a CommittedRow) -> Transaction<'a> {
        Transaction {
            compacted: Some(compacted),
            ..self.transaction(compacted.text("capture_id"), false)
        }
    }
}

/// Files of one capture on their way into the dataset. Dropping it leaves no trace.
pub struct Transaction<'a> {
    dataset: &'a Dataset,
    capture_id: &'a str,
    force: bool,
    /// For an update.
    compacted: Option<&'a CommittedRow>,
    writers: BTreeMap<Table, TableWriter>,
}

impl Transaction<'_> {
    /// Appends a row group to one of the dataset's tables.
    pub fn write(&mut self, table: Table, rows: usize, column: Columns) -> Result<()> {
        self.writer(table)?.write_columns(rows, column)
    }

    pub fn write_batch(&mut self, table: Table, batch: &RecordBatch) -> Result<()> {
        self.writer(table)?.write(batch)
    }

    fn writer(&mut self, table: Table) -> Result<&mut TableWriter> {
        Ok(match self.writers.entry(table) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let key = match self.compacted {
                    Some(_) => self.dataset.update_file(table, self.capture_id).key,
                    None => key(table, self.capture_id),
                };
                entry.insert(self.dataset.writer(table, key)?)
            }
        })
    }

    /// Publishes the files, and then the row of `captures` that makes them count.
    ///
    /// Nothing was touched until now, so an input that cannot be read costs neither a claim nor
    /// the capture that it was to replace.
    pub fn commit(
        self,
        recipe: &Recipe,
        row: RecordBatch,
        row_counts: RowCounts,
        labels: &Labels,
    ) -> Result<Commit> {
        let Self {
            dataset,
            capture_id,
            force,
            compacted,
            writers,
        } = self;
        let mut unwritten = dataset.tables();
        unwritten.retain(|table| {
            !matches!(table, Table::Captures | Table::Labels) && !writers.contains_key(table)
        });
        let files = writers.into_values().map(TableWriter::finish);
        let files = files.collect::<Result<Vec<_>>>()?;
        let file_bytes: u64 = files.iter().map(|(_, file)| size_of_staged(file)).sum();

        if !dataset.await_creation() {
            let uri = dataset.storage.uri("");
            return Err(Error::dataset(format!("{uri} could not be created")));
        }
        let _lock = dataset.lock_for_commit();
        let delete = |&table: &Table| dataset.storage.delete(&key(table, capture_id));
        if force {
            delete(&Table::Captures)?;
        }
        let must_clear = dataset.claim(capture_id, recipe, force)? || force;
        if must_clear {
            // The other files are overwritten and never absent, so racing writers of one recipe
            // cannot undo each other.
            concurrently(&unwritten, delete)?;
        }
        dataset.storage.publish(files)?;
        dataset.settle_claim(capture_id, recipe, must_clear)?;
        let new_row = NewRow {
            row,
            row_counts,
            recipe,
        };
        let (mut commit, merged) = match compacted {
            Some(row) => (Commit::default(), dataset.merge_updated_row(row, &new_row)?),
            None => (
                dataset.merge_labels(capture_id, labels, force)?,
                dataset.merge_row(capture_id, Some(&new_row))?,
            ),
        };
        if merged.bytes > 0 {
            commit.bytes += merged.bytes + file_bytes;
        }
        commit.is_first = merged.is_first;
        Ok(commit)
    }
}

pub(super) fn size_of_staged(file: &NamedTempFile) -> u64 {
    file.as_file()
        .metadata()
        .map_or(0, |metadata| metadata.len())
}
