//! Reads table files back, a row group at a time, and checks their checksums and columns.
//!
//! Batches have the columns of the newest schema version. Those that the dataset lacks are null.

use std::collections::{BTreeSet, HashMap};
use std::io::{Read, Seek};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{Field, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::errors::Result as ParquetResult;
use parquet::file::reader::ChunkReader;

use super::parquet::checksum::{self, Checksum};
use super::{Dataset, TableFile};
use crate::schema::Table;
use crate::{Error, Result};

/// A file up to this size is read at once, which is faster and keeps no file open.
const SMALL_FILE_BYTES: u64 = 1 << 20;

const BATCH_ROWS: usize = 1 << 16;

/// The rows of one file.
pub struct FileBatches {
    batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
    pub has_checksum: bool,
}

impl Iterator for FileBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.next()
    }
}

/// Decoded compacted files, by key.
pub type BatchCache = Mutex<HashMap<String, Arc<[RecordBatch]>>>;

/// What is remembered of files, so that each is read once.
#[derive(Debug, Default)]
pub struct Cache {
    /// Whole files of `captures` and `labels`.
    small_tables: BatchCache,
    /// Files of `captures`, with at least `capture_id` and `row_counts`.
    pub row_counts: BatchCache,
    pub updated_ids: OnceLock<BTreeSet<String>>,
    /// The keys of the files that a query has checked.
    #[cfg(any(test, feature = "query"))]
    pub checked: Mutex<std::collections::HashSet<String>>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Dataset {
    /// All rows of a file of any size. Its checksum is checked first.
    pub(super) fn batches(&self, table: Table, file: &TableFile) -> Result<FileBatches> {
        let failed = || Error::io("read", &file.uri);
        let mut local = file
            .storage
            .open(&file.key)?
            .ok_or_else(|| file.missing())?;
        let size = local.metadata().map_err(failed())?.len();
        if size > SMALL_FILE_BYTES {
            let checksum = checksum::check_file(&local).map_err(failed())?;
            return self.decode(table, file, None, checksum, move || Ok(local.try_clone()?));
        }
        let mut content = Vec::with_capacity(size as usize);
        local.rewind().map_err(failed())?;
        local.read_to_end(&mut content).map_err(failed())?;
        self.decode_bytes(table, file, None, content.into())
    }

    /// Some columns of a file of `captures`, in their declared order. No rows if a loose file is
    /// gone, as it is for a moment under `--force`.
    pub fn read(&self, file: &TableFile, columns: &[&str]) -> Result<Vec<RecordBatch>> {
        let content = match file.storage.read(&file.key)? {
            Some(content) => content,
            None if file.is_compacted() => return Err(file.missing()),
            None => return Ok(Vec::new()),
        };
        let batches = self.decode_bytes(Table::Captures, file, Some(columns), content)?;
        let batches = batches.collect::<Result<Vec<_>>>()?;
        if file.is_compacted() && columns.contains(&"capture_id") && columns.contains(&"row_counts")
        {
            lock(&self.cache.row_counts).insert(file.key.clone(), batches.clone().into());
        }
        Ok(batches)
    }

    /// One capture's rows in the compacted files of a small table.
    pub(super) fn compacted_rows(
        &self,
        table: Table,
        capture_id: &str,
    ) -> Result<Vec<RecordBatch>> {
        let Some(file) = self.compacted_file_with(table, capture_id) else {
            return Ok(Vec::new());
        };
        let mut cache = lock(&self.cache.small_tables);
        if !cache.contains_key(&file.key) {
            let batches = self.batches(table, &file)?.collect::<Result<_>>()?;
            cache.insert(file.key.clone(), batches);
        }
        let rows_of_capture = |batch: &RecordBatch| {
            let rows = rows_between(batch, capture_id, capture_id);
            (!rows.is_empty()).then(|| batch.slice(rows.start, rows.len()))
        };
        Ok(cache[&file.key]
            .iter()
            .filter_map(rows_of_capture)
            .collect())
    }

    /// Decodes a file in memory: the named columns, or all.
    pub(super) fn decode_bytes(
        &self,
        table: Table,
        file: &TableFile,
        columns: Option<&[&str]>,
        content: Bytes,
    ) -> Result<FileBatches> {
        let checksum = checksum::check(&content);
        self.decode(table, file, columns, checksum, move || Ok(content.clone()))
    }

    fn decode<R: ChunkReader + 'static>(
        &self,
        table: Table,
        file: &TableFile,
        columns: Option<&[&str]>,
        checksum: Checksum,
        open: impl Fn() -> ParquetResult<R> + Send + 'static,
    ) -> Result<FileBatches> {
        require_intact(file, checksum)?;
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata = guarded(file, || ArrowReaderMetadata::load(&open()?, options))?;
        let newest = table.arrow_schema();
        let stored = table.columns_in(self.version()).len();
        if let Some(name) = first_difference(metadata.schema().fields(), &newest.fields()[..stored])
        {
            return Err(file.damaged(format!(
                "its column `{name}` is not as the table `{}` declares",
                table.name()
            )));
        }

        let is_wanted = |&index: &usize| {
            columns.is_none_or(|names| names.contains(&newest.field(index).name().as_str()))
        };
        let wanted = Vec::from_iter((0..newest.fields().len()).filter(is_wanted));
        let schema = newest.project(&wanted).expect("the indices are its own");
        let wanted_and_stored = wanted.into_iter().filter(|&index| index < stored);
        let mut groups = RowGroupBatches {
            projection: ProjectionMask::roots(metadata.parquet_schema(), wanted_and_stored),
            unread: 0..metadata.metadata().num_row_groups(),
            current: None,
            schema: schema.into(),
            metadata,
            open,
        };
        let file = file.clone();
        let next = move || guarded(&file, || groups.next_batch()).transpose();
        Ok(FileBatches {
            batches: Box::new(std::iter::from_fn(next)),
            has_checksum: checksum == Checksum::Right,
        })
    }
}

/// Reads a file so that no batch spans two row groups.
struct RowGroupBatches<F> {
    open: F,
    metadata: ArrowReaderMetadata,
    projection: ProjectionMask,
    /// The columns of `projection`, and then those that the file is too old to have.
    schema: SchemaRef,
    unread: Range<usize>,
    current: Option<ParquetRecordBatchReader>,
}

impl<R: ChunkReader + 'static, F: Fn() -> ParquetResult<R>> RowGroupBatches<F> {
    fn next_batch(&mut self) -> ParquetResult<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.current.as_mut().and_then(Iterator::next) {
                return self.with_newer_columns(&batch?).map(Some);
            }
            let Some(group) = self.unread.next() else {
                return Ok(None);
            };
            let (file, metadata) = ((self.open)()?, self.metadata.clone());
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
                .with_projection(self.projection.clone())
                .with_row_groups(vec![group])
                .with_batch_size(BATCH_ROWS);
            self.current = Some(reader.build()?);
        }
    }

    fn with_newer_columns(&self, batch: &RecordBatch) -> ParquetResult<RecordBatch> {
        let newer = self.schema.fields()[batch.num_columns()..].iter();
        let nulls = newer.map(|field| new_null_array(field.data_type(), batch.num_rows()));
        let columns = batch.columns().iter().cloned().chain(nulls).collect();
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

/// The name of the first column that differs, or that only one side has.
fn first_difference<'a>(found: &'a [Arc<Field>], declared: &'a [Arc<Field>]) -> Option<&'a str> {
    let agree = |(found, declared): &(&Arc<Field>, &Arc<Field>)| {
        found.name() == declared.name()
            && found.data_type() == declared.data_type()
            && found.is_nullable() == declared.is_nullable()
    };
    let index = found.iter().zip(declared).take_while(agree).count();
    Some(declared.get(index).or(found.get(index))?.name())
}

pub fn require_intact(file: &TableFile, checksum: Checksum) -> Result<()> {
    match checksum {
        Checksum::Wrong => Err(file.damaged("its checksum is wrong")),
        Checksum::Right | Checksum::Absent => Ok(()),
    }
}

/// Turns the reader's errors, and its panics on some damaged files, into an error about `file`.
pub fn guarded<T>(file: &TableFile, read: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .map_err(|_| file.damaged("it cannot be decoded"))?
        .map_err(|cause| file.damaged(cause))
}

/// The cells of a string column. There are none if the batch has no such column.
pub fn texts<'a>(
    batch: &'a RecordBatch,
    column: &str,
) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
    let strings = batch
        .column_by_name(column)
        .and_then(|array| array.as_string_opt::<i32>());
    strings.into_iter().flatten()
}

/// In a batch that is sorted by `capture_id`, the rows with an id from `first` to `last`.
pub fn rows_between(batch: &RecordBatch, first: &str, last: &str) -> Range<usize> {
    let start = partition_point(batch, |id| id < first);
    start..partition_point(batch, |id| id <= last).max(start)
}

/// As [`slice::partition_point`], on the capture ids.
fn partition_point(batch: &RecordBatch, is_before: impl Fn(&str) -> bool) -> usize {
    let ids = batch.column(0).as_string::<i32>();
    let (mut low, mut high) = (0, batch.num_rows());
    while low < high {
        let middle = low.midpoint(high);
        if is_before(ids.value(middle)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}
