//! Writes answers: as text for a terminal, as CSV, JSON or Parquet, and as an HTML report.

mod cell;
mod machine;
mod names;
pub mod report;
mod summary_rows;
mod terminal;

use std::io::{self, BufWriter, Write};

use crate::analysis::Answer;

/// How an [`Answer`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// Aligned text for people. The only format that rounds numbers and cuts text or rows.
    Table,
    /// A header and one line per row.
    /// Text that a spreadsheet would run as a formula gets a leading `'`.
    Csv,
    /// An array of row objects.
    Json,
    /// One Parquet file.
    Parquet,
}

impl Format {
    /// The most rows of a statement that [`Format::Table`] shows without [`Answer::top`].
    pub const TABLE_ROWS: usize = terminal::TABLE_ROWS;
}

impl Answer {
    /// Writes the rows, without the notes.
    pub fn write(&self, format: Format, out: impl Write + Send) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        let rows = || self.to_reader().map_err(io::Error::other);
        match format {
            Format::Table => terminal::write(self, &mut out),
            Format::Csv => machine::write_csv(rows()?, &mut out),
            Format::Json => machine::write_json(rows()?, &mut out),
            Format::Parquet => machine::write_parquet(rows()?, &mut out),
        }?;
        out.flush()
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
