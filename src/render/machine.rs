//! The formats for programs: every row, and every value in full.

use std::borrow::Cow;
use std::io::{self, Write};

use arrow_array::{RecordBatch, RecordBatchReader};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use serde::Serializer;

use super::cell::Cell;

pub fn write_csv(batches: impl RecordBatchReader, out: impl Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let write = |csv: &mut csv::Writer<_>| -> csv::Result<()> {
        let schema = batches.schema();
        csv.write_record(
            schema
                .fields()
                .iter()
                .map(|field| inert(field.name()).into_owned()),
        )?;
        for batch in batches {
            write_csv_rows(&batch.map_err(io::Error::other)?, csv)?;
        }
        Ok(())
    };
    // The caller tells a closed pipe from other failures by the error's kind.
    write(&mut csv).map_err(|error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })?;
    csv.flush()
}

fn write_csv_rows(rows: &RecordBatch, csv: &mut csv::Writer<impl Write>) -> csv::Result<()> {
    // The writer copies a whole record much faster than single fields.
    let mut record = csv::ByteRecord::new();
    for row in 0..rows.num_rows() {
        record.clear();
        for column in rows.columns() {
            match Cell::of(column, row) {
                Cell::Null => record.push_field(b""),
                Cell::Bool(value) => record.push_field(value.to_string().as_bytes()),
                Cell::Integer(value) => record.push_field(value.to_string().as_bytes()),
                Cell::Float(value) => record.push_field(format!("{value:?}").as_bytes()),
                Cell::Text(text) => record.push_field(inert(text).as_bytes()),
            }
        }
        csv.write_byte_record(&record)?;
    }
    Ok(())
}

/// Spreadsheets show a cell that starts with `'` as text.
fn inert(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

pub fn write_json(batches: impl RecordBatchReader, mut out: impl Write) -> io::Result<()> {
    out.write_all(b"[")?;
    let mut is_empty = true;
    for rows in batches {
        let rows = rows.map_err(io::Error::other)?;
        for row in 0..rows.num_rows() {
            out.write_all(if is_empty { b"\n" } else { b",\n" })?;
            is_empty = false;
            let names = rows.schema_ref().fields().iter().map(|field| field.name());
            let cells = rows.columns().iter().map(|column| Cell::of(column, row));
            serde_json::Serializer::new(&mut out).collect_map(names.zip(cells))?;
        }
    }
    out.write_all(if is_empty { b"]\n" } else { b"\n]\n" })
}

pub fn write_parquet(batches: impl RecordBatchReader, mut out: impl Write) -> io::Result<()> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .build();
    let options = ArrowWriterOptions::new()
        .with_properties(properties)
        .with_skip_arrow_metadata(true);
    // The file is made in memory, since the Parquet writer would hide the kind of an I/O error.
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batches.schema(), options)?;
    for rows in batches {
        writer.write(&rows.map_err(io::Error::other)?)?;
    }
    out.write_all(&writer.into_inner()?)
}
