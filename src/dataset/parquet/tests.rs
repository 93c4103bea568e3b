//! The `parquet` crate's reader is the judge of the encoders.

mod encoding_speed;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, StringArray,
};

use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::checksum::{Checksum, check, check_file};
use super::*;
use crate::schema::VERSION;

/// The file that holds these columns.
fn written(table: Table, rows: usize, columns: Columns) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let storage = crate::storage::open(folder.path().to_str().unwrap()).unwrap();
    let mut writer = TableWriter::new(table, VERSION, &*storage, String::new()).unwrap();
    writer.write_columns(rows, columns).unwrap();
    std::fs::read(writer.finish().unwrap().1.path()).unwrap()
}

fn read(content: Vec<u8>) -> ParquetResult<Vec<RecordBatch>> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(content))?.build()?;
    reader.map(|batch| Ok(batch?)).collect()
}

/// Values shaped to reach each encoder's branches: constant, runs, ramps, small, wide and extreme.
fn integers(rng: &mut fastrand::Rng, rows: usize) -> Vec<i64> {
    let (shape, start, bits) = (rng.u8(..6), rng.i64(-9..1 << 20), rng.u32(1..63));
    let value = |row| match shape {
        0 => start,
        1 => start + row / 100,
        2 => start + row * 4 + rng.i64(..4).rem_euclid(4),
        3 => rng.i64(-3..300),
        4 => rng.i64(0..1 << bits),
        _ => [i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into(), 0][rng.usize(..5)],
    };
    (0..rows as i64).map(value).collect()
}

fn random_column(rng: &mut fastrand::Rng, column: &ColumnDeclaration, rows: usize) -> ArrayRef {
    let null_share = if column.nullable {
        [0.0, 0.3, 1.1][rng.usize(..3)]
    } else {
        0.0
    };
    let values = integers(rng, rows)
        .into_iter()
        .map(|value| (rng.f64() >= null_share).then_some(value));
    match column.r#type {
        Type::Int32 => Arc::new(
            values
                .map(|value| value.map(|n| n as i32))
                .collect::<Int32Array>(),
        ),
        Type::Int64 => Arc::new(values.collect::<Int64Array>()),
        Type::Float64 => Arc::new(
            values
                .map(|value| value.map(|n| n as f64 / 3.0))
                .collect::<Float64Array>(),
        ),
        Type::Bool => Arc::new(
            values
                .map(|value| value.map(|n| n % 2 == 0))
                .collect::<BooleanArray>(),
        ),
        Type::String => Arc::new(
            values
                .map(|value| value.map(|n| format!("é{n}")))
                .collect::<StringArray>(),
        ),
    }
}

fn assert_round_trip(table: Table, rows: usize, rng: &mut fastrand::Rng) {
    let columns = table
        .columns()
        .iter()
        .map(|c| (c.name.clone(), random_column(rng, c, rows + 3), c.nullable));
    let batch = RecordBatch::try_from_iter_with_nullable(columns)
        .unwrap()
        .slice(3, rows);
    let column = |index| ColumnValues::Array(batch.column(index).clone());
    let content = written(table, rows, &column);
    assert_eq!(check(&content), Checksum::Right);
    assert_eq!(
        check_file(io::Cursor::new(&content)).unwrap(),
        Checksum::Right
    );
    let mut at = 0;
    for read in read(content).unwrap() {
        assert_eq!(
            read.columns(),
            batch.slice(at, read.num_rows()).columns(),
            "{table:?}, {rows} rows"
        );
        at += read.num_rows();
    }
    assert_eq!(at, rows);
}

#[test]
fn every_table_reads_back_at_the_edges_of_blocks() {
    let mut rng = fastrand::Rng::with_seed(1);
    for &table in Table::ALL {
        for rows in [0, 1, 2, 9, 129, 1024, 1025, 1026, 2100] {
            assert_round_trip(table, rows, &mut rng);
        }
    }
}

#[test]
fn a_column_with_too_many_values_for_a_dictionary_reads_back() {
    let mut rng = fastrand::Rng::with_seed(2);
    for table in [Table::Instructions, Table::Kernels, Table::Diagnostics] {
        assert_round_trip(table, 70_000, &mut rng);
    }
}

#[test]
fn lists_give_the_bytes_of_the_array_that_joins_them() {
    let (mut rng, table) = (fastrand::Rng::with_seed(4), Table::Instructions);
    for _ in 0..100 {
        let lengths: Vec<_> = (0..rng.usize(1..6))
            .map(|_| [0, 1, 2, 700, 1023, 1024, 1025][rng.usize(..7)])
            .collect();
        let rows = lengths.iter().sum();
        let arrays: Vec<_> = table
            .columns()
            .iter()
            .map(|column| random_column(&mut rng, column, rows))
            .collect();
        let whole = |index: usize| ColumnValues::Array(arrays[index].clone());
        let cut = |index: usize| match arrays[index].as_primitive_opt::<Int64Type>() {
            Some(array) if array.null_count() == 0 => {
                let mut rest = &array.values()[..];
                ColumnValues::Lists(
                    lengths
                        .iter()
                        .map(|&length| rest.split_off(..length).unwrap())
                        .collect(),
                )
            }
            _ => whole(index),
        };
        assert!(
            written(table, rows, &cut) == written(table, rows, &whole),
            "{lengths:?}"
        );
    }
}

#[test]
fn runs_read_back_even_when_they_are_too_many_for_a_dictionary() {
    let (mut rng, table) = (fastrand::Rng::with_seed(5), Table::WaveStates);
    for (count, longest) in [(3, 9), (300, 200), (140_000, 2)] {
        let runs: Vec<_> = (0..count)
            .map(|id| (id, rng.usize(..=longest)))
            .chain([(-1, 1)])
            .collect();
        let expected =
            Int32Array::from_iter_values(runs.iter().flat_map(|&(id, rows)| vec![id; rows]));
        let arrays: Vec<_> = table
            .columns()
            .iter()
            .map(|it| random_column(&mut rng, it, expected.len()))
            .collect();
        let column = |index: usize| match index {
            1 => ColumnValues::Runs(runs.clone()),
            _ => ColumnValues::Array(arrays[index].clone()),
        };
        let batches = read(written(table, expected.len(), &column)).unwrap();
        let found = batches
            .iter()
            .flat_map(|batch| batch.column(1).as_primitive::<Int32Type>().iter());
        assert_eq!(found.collect::<Int32Array>(), expected);
    }
}

#[test]
fn a_batch_longer_than_a_row_group_reads_back() {
    assert_round_trip(
        Table::Waits,
        MAX_GROUP_ROWS + 5,
        &mut fastrand::Rng::with_seed(3),
    );
}

fn small_file() -> Vec<u8> {
    let (mut rng, table) = (fastrand::Rng::with_seed(6), Table::Waits);
    let random = |column| random_column(&mut rng, column, 50);
    let arrays = Vec::from_iter(table.columns().iter().map(random));
    written(table, 50, &|index| {
        ColumnValues::Array(arrays[index].clone())
    })
}

#[test]
fn every_flipped_bit_makes_the_checksum_wrong() {
    let mut content = small_file();
    for bit in 0..content.len() * 8 {
        content[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(check(&content), Checksum::Wrong, "bit {bit}");
        content[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn another_reader_checks_the_crc_of_a_page() {
    let mut content = small_file();
    let zstd_magic = 0xfd2f_b528_u32.to_le_bytes();
    let first_page = memchr::memmem::find(&content, &zstd_magic).unwrap();
    content[first_page + 12] ^= 1;
    let error = read(content).unwrap_err().to_string();
    assert!(error.contains("CRC checksum mismatch"), "{error}");
}
