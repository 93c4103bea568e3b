//! Compares the project's Parquet encoders with the `parquet` crate's writer, on one thread.
//!
//! ```text
//! WAVELAKE_TRACES=FOLDER cargo test --release --no-default-features \
//!     --lib encoding_speed -- --ignored --nocapture
//! ```
//!
//! Both get the same Arrow batches and make a row group of each, with the same encodings, zstd
//! level, page sizes and statistics. Footers and disks are left out. Only the project's pages have
//! a checksum and a longer minimum match for zstd, since the crate can set neither.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding as PageEncoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::{ColumnPath, SchemaDescriptor};

use crate::Converter;
use crate::column::ColumnValues;
use crate::dataset::parquet::page::ZSTD_LEVEL;
use crate::dataset::parquet::{chunk, message_type};
use crate::schema::{Encoding, Table, Type};

/// Each batch is encoded this often, and the best time counts.
const ROUNDS: usize = 3;

#[derive(Clone, Copy, Default)]
struct Cost {
    time: Duration,
    bytes: usize,
}

impl Cost {
    fn add_best_of(&mut self, encode: impl Fn() -> Self) {
        let rounds = (0..ROUNDS).map(|_| encode());
        let best = rounds.min_by_key(|cost| cost.time).unwrap();
        self.time += best.time;
        self.bytes += best.bytes;
    }
}

#[derive(Default)]
struct Comparison {
    rows: usize,
    own: Cost,
    of_crate: Cost,
}

fn encode_with_own(table: Table, batch: &RecordBatch) -> Cost {
    let schema = SchemaDescriptor::new(message_type(table, table.columns()).unwrap());
    let (started, mut bytes) = (Instant::now(), 0);
    for (index, column) in table.columns().iter().enumerate() {
        let values = ColumnValues::Array(batch.column(index).clone());
        let (content, _) = chunk::encode(&values, column, schema.column(index)).unwrap();
        bytes += content.len();
    }
    let time = started.elapsed();
    Cost { time, bytes }
}

fn encode_with_crate(table: Table, batch: &RecordBatch) -> Cost {
    let properties = Some(like_own_encoders(table));
    let mut writer = ArrowWriter::try_new(io::sink(), batch.schema(), properties).unwrap();
    let (started, before) = (Instant::now(), writer.bytes_written());
    writer.write(batch).unwrap();
    writer.flush().unwrap();
    Cost {
        time: started.elapsed(),
        bytes: writer.bytes_written() - before,
    }
}

/// One data page for each column, and statistics only for the whole chunk.
fn like_own_encoders(table: Table) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL).unwrap()))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_write_batch_size(1 << 13)
        .set_data_page_row_count_limit(usize::MAX)
        .set_data_page_size_limit(1 << 30)
        .set_dictionary_page_size_limit(1 << 30);
    for column in table.columns() {
        let path = ColumnPath::from(column.name.as_str());
        let is_integer = matches!(column.r#type, Type::Int32 | Type::Int64);
        let encoding = if is_integer && column.encoding != Encoding::Plain {
            PageEncoding::DELTA_BINARY_PACKED
        } else {
            PageEncoding::PLAIN
        };
        // With a dictionary, the encoding is that of a column with too many distinct values.
        properties = properties
            .set_column_dictionary_enabled(path.clone(), column.encoding == Encoding::Dictionary)
            .set_column_encoding(path, encoding);
    }
    properties.build()
}

fn print_row(name: &str, parts: &[&Comparison]) {
    let sum = |cost: fn(&Comparison) -> Cost| {
        let costs = || parts.iter().map(|part| cost(part));
        let time: Duration = costs().map(|cost| cost.time).sum();
        let bytes: usize = costs().map(|cost| cost.bytes).sum();
        (1e3 * time.as_secs_f64(), bytes as f64)
    };
    let rows: usize = parts.iter().map(|part| part.rows).sum();
    let (own_ms, own_bytes) = sum(|part| part.own);
    let (crate_ms, crate_bytes) = sum(|part| part.of_crate);
    println!(
        "{name:18}{rows:11}{own_ms:10.1}{crate_ms:10.1}{:7.2}{own_bytes:12}{crate_bytes:12}{:7.2}",
        crate_ms / own_ms,
        crate_bytes / own_bytes,
    );
}

#[test]
#[ignore = "a measurement, of the captures in WAVELAKE_TRACES"]
fn encoding_speed() {
    let found = crate::discover(std::env::var_os("WAVELAKE_TRACES"));
    assert!(
        !found.captures.is_empty(),
        "WAVELAKE_TRACES names no folder with captures"
    );
    let mut tables = BTreeMap::<&str, Comparison>::new();
    for capture in &found.captures {
        let compare = |name, batch: RecordBatch| {
            let (table, sums) = (Table::named(name).unwrap(), tables.entry(name).or_default());
            sums.rows += batch.num_rows();
            sums.own.add_best_of(|| encode_with_own(table, &batch));
            sums.of_crate
                .add_best_of(|| encode_with_crate(table, &batch));
        };
        Converter::new().jobs(1).read(capture, compare).unwrap();
    }
    println!(
        "{:18}{:>11}{:>10}{:>10}{:>7}{:>12}{:>12}{:>7}",
        "table", "rows", "own ms", "crate ms", "ratio", "own bytes", "crate bytes", "ratio"
    );
    for (name, comparison) in &tables {
        print_row(name, &[comparison]);
    }
    print_row("all", &Vec::from_iter(tables.values()));
}
