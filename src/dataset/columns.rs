//! Reads some columns of a small file. Each column has a start-up cost, which adds up over thousands of files.

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::errors::Result as ParquetResult;

use super::{Dataset, TableFile};
use crate::Result;
use crate::schema::Table;

impl Dataset {
    /// As [`Dataset::read`], which also decides what a missing or damaged file means.
    pub fn read_columns(&self, table: Table, file: &TableFile, columns: &[&str]) -> Result<Vec<RecordBatch>> {
        match self.storage.read(&file.key)?.map(|content| decode(content, columns)) {
            Some(Ok(batches)) => Ok(batches),
            _ => self.read(table, file),
        }
    }
}

fn decode(content: Bytes, columns: &[&str]) -> ParquetResult<Vec<RecordBatch>> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(content)?;
    let wanted = ProjectionMask::columns(reader.parquet_schema(), columns.iter().copied());
    reader.with_projection(wanted).build()?.map(|batch| Ok(batch?)).collect()
}
