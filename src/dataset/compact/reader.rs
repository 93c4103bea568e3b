//! Reads the compacted files of a table, one capture after the other.

use std::collections::VecDeque;

use arrow_array::RecordBatch;

use crate::Result;
use crate::cancel::checkpoint;
use crate::dataset::read::{FileBatches, rows_between};
use crate::dataset::{Dataset, TableFile};
use crate::schema::Table;

/// It only moves forward, so captures must be asked for in the order of their ids.
pub struct CompactedReader<'a> {
    dataset: &'a Dataset,
    table: Table,
    unopened: VecDeque<TableFile>,
    current: Option<FileBatches>,
    /// The end of a batch, with later captures than the last one asked for.
    rest: Option<RecordBatch>,
}

impl<'a> CompactedReader<'a> {
    pub fn new(dataset: &'a Dataset, table: Table) -> Self {
        Self {
            dataset,
            table,
            unopened: dataset.compacted_files(table).collect(),
            current: None,
            rest: None,
        }
    }

    pub fn rows_of(&mut self, capture_id: &str) -> impl Iterator<Item = Result<RecordBatch>> {
        std::iter::from_fn(move || self.next_rows_of(capture_id).transpose())
    }

    fn next_rows_of(&mut self, capture_id: &str) -> Result<Option<RecordBatch>> {
        while let Some(batch) = self.next_batch()? {
            checkpoint()?;
            let rows = rows_between(&batch, capture_id, capture_id);
            let later = batch.num_rows() - rows.end;
            self.rest = (later > 0).then(|| batch.slice(rows.end, later));
            if !rows.is_empty() {
                return Ok(Some(batch.slice(rows.start, rows.len())));
            }
            if later > 0 {
                break;
            }
        }
        Ok(None)
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if let Some(rest) = self.rest.take() {
            return Ok(Some(rest));
        }
        loop {
            if let Some(batch) = self.current.as_mut().and_then(Iterator::next) {
                return batch.map(Some);
            }
            let Some(file) = self.unopened.pop_front() else {
                return Ok(None);
            };
            self.current = Some(self.dataset.batches(self.table, &file)?);
        }
    }
}
