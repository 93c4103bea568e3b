//! Writes Parquet files. The `parquet` crate writes the footers. The pages are encoded here,
//! because laying them out for zstd makes a trace both smaller and several times faster to write.

pub mod checksum;
mod chunk;
mod delta;
mod dictionary;
mod hybrid;
mod page;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;

use arrow_array::RecordBatch;
use parquet::basic::{LogicalType, Repetition, Type as PhysicalType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as ParquetType;
use rayon::prelude::*;
use tempfile::NamedTempFile;

use self::checksum::ChecksumWriter;
use crate::column::{ColumnValues, Columns};
use crate::schema::{ColumnDeclaration, Table, Type};
use crate::storage::Storage;
use crate::{Error, Result};

/// A longer batch becomes several row groups.
const MAX_GROUP_ROWS: usize = 1 << 20;

/// Below this, handing columns to other threads costs more than it saves.
const PARALLEL_ROWS: usize = 1 << 12;

/// Streams row groups of one table into a staged file.
pub struct TableWriter {
    columns: &'static [ColumnDeclaration],
    key: String,
    uri: String,
    file: SerializedFileWriter<ChecksumWriter<NamedTempFile>>,
}

impl TableWriter {
    /// The file gets the columns of `version`. Later ones are left out of what is written.
    pub(super) fn new(
        table: Table,
        version: u32,
        storage: &dyn Storage,
        key: String,
    ) -> Result<Self> {
        let staged = ChecksumWriter::new(storage.stage()?);
        let uri = storage.uri(&key);
        let properties = WriterProperties::builder()
            .set_offset_index_disabled(true)
            .set_created_by(checksum::created_by())
            .set_key_value_metadata(Some(vec![checksum::blank_entry()]))
            .build();
        let columns = table.columns_in(version);
        let file = message_type(table, columns)
            .and_then(|schema| SerializedFileWriter::new(staged, schema, properties.into()));
        Ok(Self {
            file: file.map_err(write_error(&uri))?,
            columns,
            key,
            uri,
        })
    }

    /// Appends `batch` as a row group.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.write_columns(batch.num_rows(), &|index| {
            ColumnValues::Array(batch.column(index).clone())
        })
    }

    /// Appends a row group, asking for each column once.
    pub fn write_columns(&mut self, rows: usize, column: Columns) -> Result<()> {
        self.write_groups(rows, column)
            .map_err(write_error(&self.uri))
    }

    fn write_groups(&mut self, rows: usize, column: Columns) -> ParquetResult<()> {
        let (declared, descriptors) = (self.columns, self.file.schema_descr().columns());
        let encode = |index: usize| {
            let groups = into_groups(column(index), rows).into_iter();
            let chunks = groups
                .map(|group| chunk::encode(&group, &declared[index], descriptors[index].clone()));
            chunks
                .collect::<ParquetResult<Vec<_>>>()
                .map(Vec::into_iter)
        };
        let mut columns: Vec<_> = if rows < PARALLEL_ROWS {
            (0..declared.len())
                .map(encode)
                .collect::<ParquetResult<_>>()?
        } else {
            (0..declared.len())
                .into_par_iter()
                .with_max_len(1)
                .map(encode)
                .collect::<ParquetResult<_>>()?
        };
        for _ in 0..rows.div_ceil(MAX_GROUP_ROWS) {
            let mut row_group = self.file.next_row_group()?;
            for (content, summary) in columns.iter_mut().filter_map(Iterator::next) {
                row_group.append_column(&content, summary)?;
            }
            row_group.close()?;
        }
        Ok(())
    }

    /// The bytes written so far.
    pub(super) fn size(&self) -> u64 {
        self.file.bytes_written() as u64
    }

    /// The finished file and its key, ready to publish.
    pub(super) fn finish(mut self) -> Result<(String, NamedTempFile)> {
        self.file.inner_mut().begin_footer();
        let written = self.file.into_inner().map_err(write_error(&self.uri))?;
        let staged = written.finish().map_err(Error::io("write", &self.uri))?;
        Ok((self.key, staged))
    }
}

/// Cuts a column into row groups.
fn into_groups(values: ColumnValues, rows: usize) -> Vec<ColumnValues> {
    if (1..=MAX_GROUP_ROWS).contains(&rows) {
        return vec![values];
    }
    let (array, starts) = (values.into_array(), (0..rows).step_by(MAX_GROUP_ROWS));
    starts
        .map(|start| ColumnValues::Array(array.slice(start, MAX_GROUP_ROWS.min(rows - start))))
        .collect()
}

fn write_error(uri: &str) -> impl FnOnce(ParquetError) -> Error {
    move |error| {
        let cause = match error {
            ParquetError::External(cause) => io::Error::other(cause),
            other => io::Error::other(other),
        };
        Error::io("write", uri)(cause)
    }
}

fn message_type(table: Table, columns: &[ColumnDeclaration]) -> ParquetResult<Arc<ParquetType>> {
    let field = |column: &ColumnDeclaration| {
        let physical = match column.r#type {
            Type::Int32 => PhysicalType::INT32,
            Type::Int64 => PhysicalType::INT64,
            Type::Float64 => PhysicalType::DOUBLE,
            Type::Bool => PhysicalType::BOOLEAN,
            Type::String => PhysicalType::BYTE_ARRAY,
        };
        ParquetType::primitive_type_builder(&column.name, physical)
            .with_logical_type((column.r#type == Type::String).then_some(LogicalType::String))
            .with_repetition(if column.nullable {
                Repetition::OPTIONAL
            } else {
                Repetition::REQUIRED
            })
            .build()
            .map(Arc::new)
    };
    let fields = columns.iter().map(field).collect::<ParquetResult<_>>()?;
    ParquetType::group_type_builder(table.name())
        .with_fields(fields)
        .build()
        .map(Arc::new)
}
