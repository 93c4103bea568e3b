//! Reads table files back, a row group at a time, and holds them against the declared schema.

use std::collections::HashMap;
use std::io::{Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::Result as ParquetResult;
use parquet::file::reader::ChunkReader;

use super::{Committed, Dataset, TableFile};
use crate::schema::{Column, Table, Type};
use crate::{Error, Result};

/// A file up to this size is read at once, which is faster and keeps no file open.
const SMALL_FILE_BYTES: u64 = 1 << 20;

const BATCH_ROWS: usize = 1 << 16;

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The compacted files of `captures` and `labels` that were looked into, by key.
pub type Kept = Mutex<HashMap<String, Arc<[RecordBatch]>>>;

impl Dataset {
    /// All rows of a file of any size.
    pub(super) fn batches(&self, table: Table, file: &TableFile) -> Result<Batches> {
        let mut local = self
            .storage
            .open(&file.key)?
            .ok_or_else(|| file.missing())?;
        let size = local
            .metadata()
            .map_err(Error::io("read", &file.uri))?
            .len();
        if size > SMALL_FILE_BYTES {
            return row_groups(table, file.clone(), move || Ok(local.try_clone()?));
        }
        let mut content = Vec::with_capacity(size as usize);
        local
            .rewind()
            .and_then(|()| local.read_to_end(&mut content))
            .map_err(Error::io("read", &file.uri))?;
        let content = Bytes::from(content);
        row_groups(table, file.clone(), move || Ok(content.clone()))
    }

    /// Some columns of a file of `captures`. No rows if it is gone, as for a moment under `--force`.
    #[cfg(feature = "query")]
    pub fn read(&self, file: &TableFile, columns: &[&str]) -> Result<Vec<RecordBatch>> {
        let Some(content) = self.storage.read(&file.key)? else {
            return if file.capture_id.is_some() {
                Ok(Vec::new())
            } else {
                Err(file.missing())
            };
        };
        guarded(file, || {
            let builder = ParquetRecordBatchReaderBuilder::try_new(content)?;
            let mask = parquet::arrow::ProjectionMask::columns(
                builder.parquet_schema(),
                columns.iter().copied(),
            );
            builder
                .with_projection(mask)
                .build()?
                .map(|batch| Ok(batch?))
                .collect()
        })
    }

    /// The capture's row, if it is in a compacted file.
    pub fn compacted(&self, capture_id: &str) -> Result<Option<Committed>> {
        let Some(file) = self.part_with(Table::Captures, capture_id) else {
            return Ok(None);
        };
        let row = self.compacted_rows(Table::Captures, capture_id)?.pop();
        row.map(|row| Committed::new(row, &file)).transpose()
    }

    pub(super) fn part_with(&self, table: Table, capture_id: &str) -> Option<TableFile> {
        Some(self.part(
            table,
            &self.manifest.parts(table)[self.manifest.place_of(table, capture_id)?],
        ))
    }

    /// One capture's rows in the compacted files of a small table.
    pub(super) fn compacted_rows(
        &self,
        table: Table,
        capture_id: &str,
    ) -> Result<Vec<RecordBatch>> {
        let Some(file) = self.part_with(table, capture_id) else {
            return Ok(Vec::new());
        };
        let batches = {
            let mut kept = self
                .kept
                .lock()
                .unwrap_or_else(std::sync::PoisonError::into_inner);
            if !kept.contains_key(&file.key) {
                kept.insert(
                    file.key.clone(),
                    self.batches(table, &file)?.collect::<Result<_>>()?,
                );
            }
            kept[&file.key].clone()
        };
        let rows = batches.iter().map(|batch| {
            let start = rows_while(batch, |id| id < capture_id);
            batch.slice(
                start,
                rows_while(batch, |id| id <= capture_id).saturating_sub(start),
            )
        });
        Ok(rows.filter(|rows| rows.num_rows() > 0).collect())
    }
}

fn row_groups<R: ChunkReader + 'static>(
    table: Table,
    file: TableFile,
    source: impl Fn() -> ParquetResult<R> + Send + 'static,
) -> Result<Batches> {
    let metadata = guarded(&file, || {
        ArrowReaderMetadata::load(&source()?, Default::default())
    })?;
    let (found, declared) = (metadata.schema().fields(), table.columns());
    let agrees = |at: usize| {
        found
            .get(at)
            .zip(declared.get(at))
            .is_some_and(|(field, column)| is_as_declared(field, column))
    };
    if let Some(at) = (0..found.len().max(declared.len())).find(|&at| !agrees(at)) {
        let name = declared
            .get(at)
            .map_or_else(|| found[at].name(), |column| &column.name);
        return Err(file.damaged(format!(
            "its column `{name}` is not as the table `{}` declares",
            table.name()
        )));
    }
    let (mut groups, mut reader) = (0..metadata.metadata().num_row_groups(), None);
    let mut next = move || loop {
        if let Some(batch) = reader.as_mut().and_then(Iterator::next) {
            return Ok(Some(Result::map_err(
                batch,
                parquet::errors::ParquetError::from,
            )?));
        }
        let Some(group) = groups.next() else {
            return Ok(None);
        };
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(source()?, metadata.clone());
        reader = Some(
            builder
                .with_row_groups(vec![group])
                .with_batch_size(BATCH_ROWS)
                .build()?,
        );
    };
    Ok(Box::new(std::iter::from_fn(move || {
        guarded(&file, &mut next).transpose()
    })))
}

fn is_as_declared(field: &Field, column: &Column) -> bool {
    let has_type = matches!(
        (column.r#type, field.data_type()),
        (Type::Int32, DataType::Int32)
            | (Type::Int64, DataType::Int64)
            | (Type::Float64, DataType::Float64)
            | (Type::Bool, DataType::Boolean)
            | (Type::String, DataType::Utf8)
    );
    has_type && *field.name() == column.name && field.is_nullable() == column.nullable
}

/// The reader panics on some damaged files.
fn guarded<T>(file: &TableFile, read: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .map_err(|_| file.damaged("it cannot be decoded"))?
        .map_err(|e| file.damaged(e))
}

/// The cells of a string column. None if there is no such column.
pub fn texts<'a>(
    batch: &'a RecordBatch,
    column: &str,
) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
    batch
        .column_by_name(column)
        .and_then(|array| array.as_string_opt::<i32>())
        .into_iter()
        .flatten()
}

/// The length of the start of a batch in the order of its ids for whose ids `holds` is true.
pub fn rows_while(batch: &RecordBatch, holds: impl Fn(&str) -> bool) -> usize {
    let ids = batch.column(0).as_string::<i32>();
    let (mut low, mut high) = (0, batch.num_rows());
    while low < high {
        let middle = low.midpoint(high);
        if holds(ids.value(middle)) {
            low = middle + 1
        } else {
            high = middle
        }
    }
    low
}

/// What `compact` and `verify` need to know of a capture.
#[derive(Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: String,
    pub is_compacted: bool,
    /// By table. 0 also for a table that `--tables` left out.
    rows: [u64; Table::ALL.len()],
    /// Tells a capture from its replacement.
    fingerprint: String,
}

impl Entry {
    pub fn rows(&self, table: Table) -> u64 {
        self.rows[table as usize]
    }

    pub fn all_in(batch: &RecordBatch, file: &TableFile) -> Result<Vec<Self>> {
        let entry = |at| {
            let row = Committed::new(batch.slice(at, 1), file)?;
            let id = row.text("capture_id").to_owned();
            if file.capture_id.as_ref().is_some_and(|named| *named != id) {
                return Err(file.damaged(format!("it holds capture {id}")));
            }
            let rows: [_; _] = std::array::from_fn(|n| {
                row.row_counts
                    .get(Table::ALL[n].name())
                    .copied()
                    .unwrap_or(0)
            });
            // Without this count, `compact` would leave the capture's row behind.
            if rows[Table::Captures as usize] != 1 {
                return Err(file.damaged("its row_counts does not count one row of `captures`"));
            }
            Ok(Self {
                id,
                is_compacted: row.is_compacted,
                rows,
                fingerprint: row.text("input_fingerprint").to_owned(),
            })
        };
        (0..batch.num_rows()).map(entry).collect()
    }
}

impl Dataset {
    /// The captures in one file of `captures`.
    pub(super) fn entries(&self, file: &TableFile) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for batch in self.batches(Table::Captures, file)? {
            entries.extend(Entry::all_in(&batch?, file)?);
        }
        if entries.is_empty() {
            Err(file.damaged("it has no row"))
        } else {
            Ok(entries)
        }
    }
}
