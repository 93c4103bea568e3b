//! A table of the selected captures as a stream of Arrow record batches.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use polars::prelude::{DataFrame, LazyFrame, PolarsResult};

use crate::catalog::Catalog;
use crate::catalog::arrow::to_arrow;
use crate::catalog::engine::failed;
use crate::catalog::stream::each_batch;
use crate::schema::Table;
use crate::{Error, Result};

/// The rows of one table, from [`Catalog::read_table`].
///
/// It reads only a little ahead, so memory does not grow with the table, and dropping it stops the
/// reading. A failure is the last item: an [`ArrowError::ExternalError`] that holds an [`Error`].
#[derive(Debug)]
pub struct TableReader {
    schema: SchemaRef,
    /// `None` once the scan has ended.
    scan: Option<RunningScan>,
}

#[derive(Debug)]
struct RunningScan {
    batches: Receiver<RecordBatch>,
    thread: JoinHandle<Result<()>>,
}

impl Catalog {
    /// Streams the rows that the selected captures have in a table, with its
    /// [`schema`](crate::schema()). The rows of one capture keep their order.
    ///
    /// ```no_run
    /// let mut rows = 0;
    /// for batch in wavelake::Catalog::open("lake")?.read_table("instructions")? {
    ///     rows += batch?.num_rows();
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read_table(&self, name: &str) -> Result<TableReader> {
        let (table, schema) = (Table::named(name)?, crate::schema(name)?);
        let plan = self.ask(|| self.table(table))?;
        let catalog = self.of(self.captures()?.to_vec());
        let (sender, batches) = sync_channel(0);
        let scan = {
            let schema = schema.clone();
            move || catalog.ask(|| send_batches(plan, &schema, &sender))
        };
        let thread = thread::Builder::new().spawn(scan);
        let thread = thread.map_err(Error::io("start", "a thread"))?;
        Ok(TableReader {
            schema,
            scan: Some(RunningScan { batches, thread }),
        })
    }
}

fn send_batches(plan: LazyFrame, schema: &SchemaRef, to: &SyncSender<RecordBatch>) -> Result<()> {
    each_batch(plan, |rows| {
        if rows.height() == 0 {
            return Ok(());
        }
        let sent = to.send(record_batch(&rows, schema)?);
        // Nobody sees this error. It only ends the scan.
        sent.map_err(|_| Error::Query("the reader was dropped".to_owned()))
    })
}

fn record_batch(rows: &DataFrame, schema: &SchemaRef) -> Result<RecordBatch> {
    let fields = schema.fields().iter();
    let columns: PolarsResult<Vec<_>> = fields
        .map(|field| to_arrow::<i32>(rows.column(field.name())?))
        .collect();
    RecordBatch::try_new(schema.clone(), columns.map_err(failed)?)
        .map_err(|error| Error::damaged(format!("a file does not fit its table: {error}")))
}

impl TableReader {
    /// Ends the scan and waits for its thread, so that no file is read afterwards.
    fn stop(&mut self) -> Result<()> {
        let Some(RunningScan { batches, thread }) = self.scan.take() else {
            return Ok(());
        };
        drop(batches);
        thread.join().expect("`ask` catches panics")
    }
}

impl Iterator for TableReader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Ok(batch) = self.scan.as_ref()?.batches.recv() {
            return Some(Ok(batch));
        }
        let error = self.stop().err()?;
        Some(Err(ArrowError::ExternalError(Box::new(error))))
    }
}

impl RecordBatchReader for TableReader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Drop for TableReader {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
