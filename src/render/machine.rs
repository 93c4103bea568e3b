//! The formats for programs: every row, and every value in full.

use std::borrow::Cow;
use std::io::{self, Write};

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use serde::Serializer;

use super::cell::Cell;

pub fn write_csv(rows: &RecordBatch, out: impl Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let mut write = || -> csv::Result<()> {
        csv.write_record(
            rows.schema_ref()
                .fields()
                .iter()
                .map(|field| inert(field.name()).into_owned()),
        )?;
        for row in 0..rows.num_rows() {
            for column in rows.columns() {
                match Cell::of(column, row) {
                    Cell::Null => csv.write_field(""),
                    Cell::Bool(value) => csv.write_field(value.to_string()),
                    Cell::Integer(value) => csv.write_field(value.to_string()),
                    Cell::Float(value) => csv.write_field(format!("{value:?}")),
                    Cell::Text(text) => csv.write_field(inert(text).as_bytes()),
                }?;
            }
            csv.write_record(None::<&[u8]>)?;
        }
        Ok(())
    };
    // The caller tells a closed pipe from other failures by the error's kind.
    write().map_err(|error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })?;
    csv.flush()
}

/// Spreadsheets show a cell that starts with `'` as text.
fn inert(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

pub fn write_json(rows: &RecordBatch, mut out: impl Write) -> io::Result<()> {
    out.write_all(b"[")?;
    for row in 0..rows.num_rows() {
        out.write_all(if row == 0 { b"\n" } else { b",\n" })?;
        let names = rows.schema_ref().fields().iter().map(|field| field.name());
        let cells = rows.columns().iter().map(|column| Cell::of(column, row));
        serde_json::Serializer::new(&mut out).collect_map(names.zip(cells))?;
    }
    out.write_all(if rows.num_rows() == 0 {
        b"]\n"
    } else {
        b"\n]\n"
    })
}

pub fn write_parquet(rows: &RecordBatch, mut out: impl Write) -> io::Result<()> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .build();
    let options = ArrowWriterOptions::new()
        .with_properties(properties)
        .with_skip_arrow_metadata(true);
    // The file is made in memory, since the Parquet writer would hide the kind of an I/O error.
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options)?;
    writer.write(rows)?;
    out.write_all(&writer.into_inner()?)
}
