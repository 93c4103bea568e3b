//! Records to Arrow record batches.
//!
//! Batches end at row counts, never where a push happened to end, so they do not depend on the number of threads.

mod cells;
mod records;
mod run;
mod trace;
mod waves;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::UInt8Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, RecordBatch, StringArray, UInt8Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use self::records::Buffers;
use self::records::Record;
use crate::Result;
use crate::column::{ColumnValues, Columns};
use crate::model::{Rows, Sink, Wave};
use crate::schema::{Column, Table, Type};

/// A [`Sink`] that hands on one capture's rows as record batches.
pub struct Tables<'a> {
    output: Output<'a>,
    buffers: Buffers,
    waves: Vec<Wave>,
    /// Instructions and stretches in `waves`.
    wave_rows: usize,
}

pub type Receiver<'a> = &'a mut (dyn FnMut(Batch) -> Result<()> + Send);

/// Rows of one table. A column is made when asked for, so a writer can encode it while it is in the processor's cache.
pub struct Batch<'a> {
    pub table: Table,
    pub rows: usize,
    capture_id: &'a str,
    /// Makes the columns after `capture_id`.
    make: Columns<'a>,
}

impl<'a> Batch<'a> {
    /// A long column with few distinct strings is a dictionary.
    pub fn column(&self, place: usize) -> ColumnValues<'a> {
        place.checked_sub(1).map_or_else(
            || ColumnValues::Array(constant(self.capture_id, self.rows)),
            self.make,
        )
    }

    /// With exactly the table's [`arrow_schema`].
    pub fn to_record_batch(&self) -> RecordBatch {
        let columns = (0..self.table.columns().len())
            .map(|place| without_dictionary(self.column(place).into_array()));
        RecordBatch::try_new(arrow_schema(self.table), columns.collect())
            .expect("a test holds each record against its declaration")
    }
}

struct Output<'a> {
    capture_id: &'a str,
    wanted: &'a BTreeSet<Table>,
    receiver: Receiver<'a>,
}

impl Output<'_> {
    /// Sends the columns after `capture_id`, if they have rows.
    fn send(&mut self, table: Table, columns: Vec<ArrayRef>) -> Result<()> {
        self.send_lazily(table, columns[0].len(), &|place| {
            ColumnValues::Array(columns[place].clone())
        })
    }

    fn send_lazily<'a>(&'a mut self, table: Table, rows: usize, make: Columns<'a>) -> Result<()> {
        let batch = Batch {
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
    pub fn new(capture_id: &'a str, wanted: &'a BTreeSet<Table>, receiver: Receiver<'a>) -> Self {
        let output = Output {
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
            Rows::Agents(rows) => self.add(rows),
            Rows::Dispatches(rows) => self.add(rows),
            Rows::DeviceCounters(rows) => self.add(rows),
            Rows::StackSamples(rows) => self.add(rows),
            Rows::StackFrames(rows) => self.add(rows),
            Rows::Diagnostics(rows) => self.add(rows),
        }
    }
}

/// A batch of a few records.
pub fn to_batch<R: Record>(capture_id: &str, records: &[R]) -> RecordBatch {
    let columns = R::columns(records);
    Batch {
        table: R::TABLE,
        rows: records.len(),
        capture_id,
        make: &|place| ColumnValues::Array(columns[place].clone()),
    }
    .to_record_batch()
}

fn constant(text: &str, rows: usize) -> ArrayRef {
    coded(vec![0; rows], StringArray::from_iter_values([text]))
}

fn coded(codes: Vec<u8>, names: StringArray) -> ArrayRef {
    let highest = codes.iter().fold(0, |highest, &code| code.max(highest));
    assert!(codes.is_empty() || usize::from(highest) < names.len());
    // SAFETY: every key is a place in `names`, as just checked. Arrow's own check does not vectorise.
    Arc::new(unsafe { DictionaryArray::new_unchecked(UInt8Array::from(codes), Arc::new(names)) })
}

/// The table's declaration as an Arrow schema.
pub fn arrow_schema(table: Table) -> SchemaRef {
    static SCHEMAS: [OnceLock<SchemaRef>; Table::ALL.len()] =
        [const { OnceLock::new() }; Table::ALL.len()];
    let field = |column: &Column| {
        let data_type = match column.r#type {
            Type::Int32 => DataType::Int32,
            Type::Int64 => DataType::Int64,
            Type::Float64 => DataType::Float64,
            Type::Bool => DataType::Boolean,
            Type::String => DataType::Utf8,
        };
        Field::new(&column.name, data_type, column.nullable)
    };
    let build = || {
        Arc::new(Schema::new(
            table.columns().iter().map(field).collect::<Vec<_>>(),
        ))
    };
    SCHEMAS[table as usize].get_or_init(build).clone()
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
