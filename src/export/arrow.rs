//! A table as Arrow IPC, with its declared schema.

use std::io;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, SchemaRef};
use polars::prelude::{DataFrame, PolarsResult};

use super::{Output, failed_to_write};
use crate::Result;
use crate::analysis::answer::to_arrow;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::stream::each_batch;
use crate::schema::Table;

/// The two framings of Arrow IPC.
#[derive(Clone, Copy)]
pub enum Framing {
    /// With a footer, for random access and memory mapping.
    File,
    /// For a reader at the other end of a pipe.
    Stream,
}

/// The tables in which the selected captures have rows.
pub fn filled_tables(catalog: &Catalog) -> Result<Vec<Table>> {
    let mut filled = Vec::new();
    for &table in Table::ALL {
        if collect(catalog.table(table)?.limit(1))?.height() > 0 {
            filled.push(table);
        }
    }
    Ok(filled)
}

pub fn write(catalog: &Catalog, table: Table, framing: Framing, output: Output) -> Result<()> {
    let (schema, plan) = (crate::schema(table.name())?, catalog.table(table)?);
    let unwritten = |error| match error {
        ArrowError::IoError(_, cause) => failed_to_write(output.name, cause),
        error => failed_to_write(output.name, io::Error::other(error)),
    };
    let copy = |write: &mut dyn FnMut(&RecordBatch) -> Result<(), ArrowError>| {
        each_batch(plan, |rows| {
            let columns = columns_of(&rows, &schema).map_err(failed)?;
            RecordBatch::try_new(Arc::clone(&schema), columns)
                .and_then(|batch| write(&batch))
                .map_err(unwritten)
        })
    };
    match framing {
        Framing::File => {
            let mut writer = FileWriter::try_new(output.stream, &schema).map_err(unwritten)?;
            copy(&mut |batch| writer.write(batch))?;
            writer.finish().map_err(unwritten)
        }
        Framing::Stream => {
            let mut writer = StreamWriter::try_new(output.stream, &schema).map_err(unwritten)?;
            copy(&mut |batch| writer.write(batch))?;
            writer.finish().map_err(unwritten)
        }
    }
}

fn columns_of(rows: &DataFrame, schema: &SchemaRef) -> PolarsResult<Vec<ArrayRef>> {
    schema
        .fields()
        .iter()
        .map(|field| to_arrow::<i32>(rows.column(field.name())?))
        .collect()
}
