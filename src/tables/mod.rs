//! Records to Arrow record batches.
//!
//! Batches end at row counts, never where a push happened to end, so they do not depend on the
//! number of threads.

mod captures;
mod cells;
mod records;
mod run;
mod trace;
mod waves;

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt8Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, RecordBatch, StringArray, UInt8Array};

pub use self::captures::CaptureRow;
use self::records::{Buffers, Record};
use crate::Result;
use crate::column::{ColumnValues, Columns};
use crate::model::{Rows, Sink, Wave};
use crate::schema::Table;

/// A [`Sink`] that hands on one capture's rows as record batches.
pub struct Tables<'a> {
    output: BatchSender<'a>,
    buffers: Buffers,
    waves: Vec<Wave>,
    /// Instructions and stretches in `waves`.
    wave_rows: usize,
}

/// Takes each batch as it is finished.
pub type BatchReceiver<'a> = &'a mut (dyn FnMut(TableBatch) -> Result<()> + Send);

/// Rows of one table. A column is made when asked for, so a writer can encode it while it is
/// in the processor's cache.
pub struct TableBatch<'a> {
    pub table: Table,
    pub rows: usize,
    capture_id: &'a str,
    /// Makes the columns after `capture_id`.
    make: Columns<'a>,
}

impl<'a> TableBatch<'a> {
    /// The column at this index. Strings with few distinct values may come as a dictionary.
    pub fn column(&self, index: usize) -> ColumnValues<'a> {
        index.checked_sub(1).map_or_else(
            || ColumnValues::Array(constant(self.capture_id, self.rows)),
            self.make,
        )
    }

    /// With exactly the table's [`Table::arrow_schema`].
    pub fn to_record_batch(&self) -> RecordBatch {
        let columns = (0..self.table.columns().len())
            .map(|index| without_dictionary(self.column(index).into_array()));
        RecordBatch::try_new(self.table.arrow_schema(), columns.collect())
            .expect("a test holds each record against its declaration")
    }
}

/// Passes the batches of the wanted tables to the receiver.
struct BatchSender<'a> {
    capture_id: &'a str,
    wanted: &'a BTreeSet<Table>,
    receiver: BatchReceiver<'a>,
}

impl BatchSender<'_> {
    /// Sends the columns after `capture_id`, if they have rows.
    fn send(&mut self, table: Table, columns: Vec<ArrayRef>) -> Result<()> {
        self.send_lazily(table, columns[0].len(), &|index| {
            ColumnValues::Array(columns[index].clone())
        })
    }

    fn send_lazily<'a>(&'a mut self, table: Table, rows: usize, make: Columns<'a>) -> Result<()> {
        let batch = TableBatch {
            table,
            rows,
            capture_id: self.capture_id,
            make,
        };
        if rows > 0 && self.wants(table) {
            (self.receiver)(batch)
        } else {
            Ok(())
        }
    }

    fn wants(&self, table: Table) -> bool {
        self.wanted.contains(&table)
    }
}

impl<'a> Tables<'a> {
    pub fn new(
        capture_id: &'a str,
        wanted: &'a BTreeSet<Table>,
        receiver: BatchReceiver<'a>,
    ) -> Self {
        let output = BatchSender {
            capture_id,
            wanted,
            receiver,
        };
        Self {
            output,
            buffers: Buffers::default(),
            waves: Vec::new(),
            wave_rows: 0,
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush_waves()?;
        self.buffers.flush(&mut self.output)
    }

    fn add<R: Record>(&mut self, records: impl IntoIterator<Item = R>) -> Result<()> {
        self.buffers.of::<R>().extend(records, &mut self.output)
    }
}

impl Sink for Tables<'_> {
    fn push(&mut self, rows: Rows) -> Result<()> {
        match rows {
            Rows::Waves(waves) => waves.into_iter().try_for_each(|wave| self.add_wave(wave)),
            Rows::WaveCounts(counts) => self.add_wave_counts(counts),
            Rows::OccupancyEvents(_) => unreachable!("`derive` pairs them into occupancy rows"),
            Rows::Occupancy(rows) => self.add(rows),
            Rows::PerfCounters(rows) => self.add(rows),
            Rows::Clocks(rows) => self.add(rows),
            Rows::Timebases(rows) => self.add(rows),
            Rows::Kernels(rows) => self.add(rows),
            Rows::Code(rows) => self.add(rows),
            Rows::SourceFiles(rows) => self.add(rows),
            Rows::ShaderData(rows) => self.add(rows),
            Rows::OtherSimd(rows) => self.add(rows),
            Rows::Events(rows) => self.add(rows),
            Rows::TraceTotals(rows) => self.add(rows),
            Rows::ClassTotals(rows) => self.add(rows),
            Rows::LoopTotals(rows) => self.add(rows),
            Rows::Agents(rows) => self.add(rows),
            Rows::Dispatches(rows) => self.add(rows),
            Rows::DeviceCounters(rows) => self.add(rows),
            Rows::StackSamples(rows) => self.add(rows),
            Rows::StackFrames(rows) => self.add(rows),
            Rows::ApiCalls(rows) => self.add(rows),
            Rows::Ranges(rows) => self.add(rows),
            Rows::MemoryCopies(rows) => self.add(rows),
            Rows::PcSamples(rows) => self.add(rows),
            Rows::PcSampleTotals(rows) => self.add(rows),
            Rows::Diagnostics(rows) => self.add(rows),
        }
    }
}

/// A batch of a few records.
pub fn to_batch<R: Record>(capture_id: &str, records: &[R]) -> RecordBatch {
    TableBatch {
        table: R::TABLE,
        rows: records.len(),
        capture_id,
        make: &|index| ColumnValues::Array(R::column(records, index)),
    }
    .to_record_batch()
}

/// A column with the same text in each row.
fn constant(text: &str, rows: usize) -> ArrayRef {
    coded(vec![0; rows], StringArray::from_iter_values([text]))
}

/// A dictionary column. Each code is an index into `names`.
fn coded(codes: Vec<u8>, names: StringArray) -> ArrayRef {
    let highest = codes.iter().fold(0, |highest, &code| code.max(highest));
    assert!(codes.is_empty() || usize::from(highest) < names.len());
    // SAFETY: every key is an index into `names`, as just checked. Arrow's own check is slower.
    Arc::new(unsafe { DictionaryArray::new_unchecked(UInt8Array::from(codes), Arc::new(names)) })
}

fn without_dictionary(array: ArrayRef) -> ArrayRef {
    match array
        .as_dictionary_opt::<UInt8Type>()
        .and_then(|coded| coded.downcast_dict::<StringArray>())
    {
        Some(texts) => Arc::new(StringArray::from_iter(texts)),
        None => array,
    }
}
