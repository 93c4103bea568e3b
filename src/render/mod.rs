//! Writes an answer as a table for people, or as CSV, JSON or Parquet for programs.

mod records;
pub mod report;
pub(crate) mod table;

use std::io::{self, BufWriter, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use serde::Serialize;

use crate::analysis::Answer;

/// How an [`Answer`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// Aligned text for people. The only format that rounds numbers and cuts text or rows.
    Table,
    /// A header and one line per row. Text that a spreadsheet would run as a formula gets a leading `'`.
    Csv,
    /// An array of row objects.
    Json,
    /// One Parquet file.
    Parquet,
}

impl Answer {
    /// Writes the rows, without the notes.
    pub fn write(&self, format: Format, out: impl Write + Send) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        let rows = || self.to_record_batch().map_err(io::Error::other);
        match format {
            Format::Table => table::write(self, &mut out),
            Format::Csv => records::write_csv(&rows()?, &mut out),
            Format::Json => records::write_json(&rows()?, &mut out),
            Format::Parquet => records::write_parquet(&rows()?, &mut out),
        }?;
        out.flush()
    }
}

/// One value of an answer.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    fn of(column: &'a ArrayRef, row: usize) -> Self {
        match column.data_type() {
            _ if column.is_null(row) => Self::Null,
            DataType::Boolean => Self::Bool(column.as_boolean().value(row)),
            DataType::Int32 => Self::Integer(column.as_primitive::<Int32Type>().value(row).into()),
            DataType::Int64 => Self::Integer(column.as_primitive::<Int64Type>().value(row)),
            DataType::Float64 => Self::Float(column.as_primitive::<Float64Type>().value(row)),
            _ => Self::Text(column.as_string::<i64>().value(row)),
        }
    }
}

#[cfg(test)]
mod tests {
    use polars::df;
    use polars::prelude::DataFrame;

    use super::*;

    fn written(frame: DataFrame, format: Format) -> String {
        let mut bytes = Vec::new();
        Answer::new(frame)
            .unwrap()
            .write(format, &mut bytes)
            .unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn csv_text_cannot_become_a_formula_but_numbers_keep_their_sign() {
        let frame =
            df!("=a" => ["=1+1", " @x", "a,\"b\""], "n" => [Some(-1), None, Some(2)]).unwrap();
        assert_eq!(
            written(frame, Format::Csv),
            "'=a,n\n'=1+1,-1\n' @x,\n\"a,\"\"b\"\"\",2\n"
        );
    }

    #[test]
    fn json_keeps_all_64_bits_and_the_column_order() {
        let frame = df!("z" => [i64::MAX], "a" => [None::<f64>]).unwrap();
        assert_eq!(
            written(frame, Format::Json),
            "[\n{\"z\":9223372036854775807,\"a\":null}\n]\n"
        );
    }

    #[test]
    fn a_table_shows_addresses_in_hex_and_escapes_control_characters() {
        let frame = df!("address" => [255_i64, -1], "text" => ["a\x1b[2J", "b"]).unwrap();
        let text = written(frame, Format::Table);
        assert!(
            text.contains(" 0xff ")
                && text.contains("0xffffffffffffffff")
                && !text.contains('\x1b'),
            "{text}"
        );
    }

    #[test]
    fn only_a_table_cuts_rows_and_it_says_how_many() {
        let frame = df!("n" => (0..100).collect::<Vec<i32>>()).unwrap();
        assert!(written(frame.clone(), Format::Table).contains("60 more rows"));
        assert_eq!(written(frame, Format::Csv).lines().count(), 101);
    }
}
