//! One capture's rows as record batches, without a dataset.

use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::rows::{Job, Preparation};
use super::workers::Workers;
use super::{Converter, is_imported};
use crate::dataset::label_batch;
use crate::discover::Capture;
use crate::schema::{Table, VERSION};
use crate::{Cancellation, Error, Result, tables};

impl Converter {
    /// Streams one capture's rows to `receive`, as a table's name and a batch with its
    /// [`schema`](crate::schema()).
    ///
    /// No dataset is written. The batches of one table come in order, and that of `captures` last.
    pub fn read(
        &self,
        capture: &Capture,
        mut receive: impl FnMut(&'static str, RecordBatch) + Send,
    ) -> Result<()> {
        self.stream(capture, &self.wanted(VERSION), &mut |table, batch| {
            receive(table.name(), batch);
            Ok(())
        })
    }

    /// The batches of [`read`](Self::read), as an iterator.
    pub fn batches(&self, capture: &Capture) -> CaptureBatches {
        CaptureBatches::start(self, capture, self.wanted(VERSION))
    }

    /// The batches of one table of a capture, as Arrow's reader. An unknown table is an error.
    pub fn reader(&self, capture: &Capture, table: &str) -> Result<CaptureTableReader> {
        let table = Table::named(table)?;
        let wanted = match table {
            // Its row counts the rows of the other tables.
            Table::Captures => self.wanted(VERSION),
            _ => [table]
                .into_iter()
                .filter(|&table| is_imported(table))
                .collect(),
        };
        Ok(CaptureTableReader {
            table,
            batches: CaptureBatches::start(self, capture, wanted),
        })
    }

    fn stream(
        &self,
        capture: &Capture,
        wanted: &BTreeSet<Table>,
        receive: &mut (dyn FnMut(Table, RecordBatch) -> Result<()> + Send),
    ) -> Result<()> {
        let meter = self.monitor.meter();
        meter.add_to_total(1);
        Workers::new(self.jobs, &self.monitor)?.run(|| {
            let job = match Job::prepare(capture, self)? {
                Preparation::Ready(job) => job,
                Preparation::PassedOver(reason) => {
                    return Err(Error::input(capture.path().display(), reason));
                }
            };
            job.fetch()?;
            let imported = job.import(self, wanted, &mut |batch| {
                meter.add_rows(batch.rows)?;
                receive(batch.table, batch.to_record_batch())
            })?;
            if !job.labels.is_empty() {
                receive(Table::Labels, label_batch(&job.id, &job.labels))?;
            }
            let (mut row, mut counts) = (imported.row, imported.row_counts);
            counts.insert(Table::Captures.name().to_owned(), 1);
            counts.insert(Table::Labels.name().to_owned(), job.labels.len() as u64);
            row.row_counts = serde_json::json!(counts).to_string();
            receive(Table::Captures, tables::to_batch(&job.id, &[row]))
        })?;
        meter.finish_capture();
        Ok(())
    }
}

/// The batches of one capture, each with its table's name. See [`Converter::batches`].
///
/// The capture is read on other threads, which stay one batch ahead, so memory does not grow with
/// the capture. Dropping this stops them. After an error there are no more items.
#[derive(Debug)]
pub struct CaptureBatches {
    cancellation: Cancellation,
    /// `None` once the reading has ended.
    reading: Option<ReadingThread>,
}

#[derive(Debug)]
struct ReadingThread {
    batches: Receiver<(Table, RecordBatch)>,
    thread: JoinHandle<Result<()>>,
}

impl CaptureBatches {
    fn start(converter: &Converter, capture: &Capture, wanted: BTreeSet<Table>) -> Self {
        let cancellation = converter.monitor.cancellation.child();
        let converter = converter.clone().cancellation(cancellation.clone());
        let capture = capture.clone();
        let (sender, batches) = sync_channel(1);
        let thread = std::thread::spawn(move || {
            converter.stream(&capture, &wanted, &mut |table, batch| {
                sender.send((table, batch)).or(Err(Error::Cancelled))
            })
        });
        Self {
            cancellation,
            reading: Some(ReadingThread { batches, thread }),
        }
    }
}

impl Iterator for CaptureBatches {
    type Item = Result<(&'static str, RecordBatch)>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Ok((table, batch)) = self.reading.as_ref()?.batches.recv() {
            return Some(Ok((table.name(), batch)));
        }
        let ended = self.reading.take()?.thread.join();
        ended
            .unwrap_or_else(|panic| resume_unwind(panic))
            .err()
            .map(Err)
    }
}

impl Drop for CaptureBatches {
    fn drop(&mut self) {
        if let Some(ReadingThread { batches, thread }) = self.reading.take() {
            self.cancellation.cancel();
            // This wakes the thread if it waits to hand over a batch.
            drop(batches);
            _ = thread.join();
        }
    }
}

/// One table of a capture as a [`RecordBatchReader`]. See [`Converter::reader`].
///
/// It works as [`CaptureBatches`] does. An [`Error`] comes as [`ArrowError::ExternalError`].
#[derive(Debug)]
pub struct CaptureTableReader {
    table: Table,
    batches: CaptureBatches,
}

impl Iterator for CaptureTableReader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.find_map(|item| match item {
            Ok((table, batch)) => (table == self.table.name()).then_some(Ok(batch)),
            Err(error) => Some(Err(ArrowError::ExternalError(error.into()))),
        })
    }
}

impl RecordBatchReader for CaptureTableReader {
    fn schema(&self) -> SchemaRef {
        self.table.arrow_schema()
    }
}
