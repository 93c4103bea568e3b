//! One column of one row group: an optional dictionary page and one data page, compressed.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt8Type};
use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding as PageEncoding};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::delta::{self, Integer};
use super::page::Pages;
use super::{dictionary, hybrid};
use crate::column::ColumnValues;
use crate::schema::{ColumnDeclaration, Encoding};
use crate::vector::with_avx2;

/// Longer bounds would bloat the footer, and prune nothing that a query asks for.
const MAX_STATISTIC_BYTES: usize = 64;

/// Describes the values that an encoder appended to a data page.
struct EncodedValues {
    encoding: PageEncoding,
    /// The number of entries, and their plain encoding.
    dictionary: Option<(usize, Vec<u8>)>,
    statistics: Statistics,
}

/// Returns the chunk's bytes, and its description for the footer.
pub fn encode(
    values: &ColumnValues,
    column: &ColumnDeclaration,
    descriptor: ColumnDescPtr,
) -> Result<(Bytes, ColumnCloseResult)> {
    let (rows, nulls) = match values {
        ColumnValues::Array(array) => (array.len(), array.nulls()),
        ColumnValues::Lists(lists) => (lists.iter().map(|list| list.len()).sum(), None),
        ColumnValues::Runs(runs) => (runs.iter().map(|&(_, rows)| rows).sum(), None),
    };
    // Room for the usual two bytes a value, so that the page is not moved as it grows.
    let mut page = Vec::with_capacity(2 * rows + rows / 16 + 64);
    if column.nullable {
        hybrid::definition_levels(nulls, rows, &mut page);
    }
    let values = match values {
        ColumnValues::Array(array) => append_array(array, column, &mut page)?,
        ColumnValues::Lists(lists) => integers(lists, column.encoding, Some(0), &mut page),
        ColumnValues::Runs(runs) => match dictionary::encode_runs(runs, &mut page) {
            Some(entries) => integer_dictionary(&entries, Some(0)),
            None => append_array(
                &ColumnValues::Runs(runs.clone()).into_array(),
                column,
                &mut page,
            )?,
        },
    };
    assemble(values, &page, rows, descriptor)
}

fn append_array(
    array: &dyn Array,
    column: &ColumnDeclaration,
    page: &mut Vec<u8>,
) -> Result<EncodedValues> {
    let nulls = Some(array.null_count() as u64);
    // Some readers refuse an empty dictionary.
    let encoding = if array.null_count() == array.len() {
        Encoding::Plain
    } else {
        column.encoding
    };
    Ok(match array.data_type() {
        DataType::Int32 => integers(
            &[&present(array.as_primitive::<Int32Type>())],
            encoding,
            nulls,
            page,
        ),
        DataType::Int64 => integers(
            &[&present(array.as_primitive::<Int64Type>())],
            encoding,
            nulls,
            page,
        ),
        DataType::Float64 => {
            page.extend(
                present(array.as_primitive::<Float64Type>())
                    .iter()
                    .flat_map(|value| value.to_le_bytes()),
            );
            plain(Statistics::double(None, None, None, nulls, false))
        }
        DataType::Boolean => {
            let bits = BooleanBuffer::from_iter(array.as_boolean().iter().flatten());
            page.extend_from_slice(&bits.values()[..bits.len().div_ceil(8)]);
            plain(Statistics::boolean(None, None, None, nulls, false))
        }
        DataType::Utf8 => strings(
            &Vec::from_iter(array.as_string::<i32>().iter().flatten()),
            encoding,
            nulls,
            page,
        ),
        DataType::Dictionary(..) => {
            let array = array.as_dictionary::<UInt8Type>();
            let names = Vec::from_iter(array.values().as_string::<i32>().iter().flatten());
            let keys = present(array.keys());
            hybrid::keys(&keys, names.len(), page);
            // Engines take the bounds for values that occur, so unused names stay out of them.
            let used = names
                .iter()
                .zip(0..=u8::MAX)
                .filter(|&(_, key)| memchr::memchr(key, &keys).is_some());
            let statistics = string_statistics(&Vec::from_iter(used.map(|(&name, _)| name)), nulls);
            EncodedValues {
                statistics,
                ..string_dictionary(&names, nulls)
            }
        }
        other => {
            return Err(ParquetError::General(format!(
                "column {} cannot be of type {other}",
                column.name
            )));
        }
    })
}

/// The values that are not null.
fn present<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>) -> Cow<'_, [T::Native]> {
    if array.null_count() == 0 {
        Cow::Borrowed(array.values())
    } else {
        array.iter().flatten().collect()
    }
}

fn plain(statistics: Statistics) -> EncodedValues {
    EncodedValues {
        encoding: PageEncoding::PLAIN,
        dictionary: None,
        statistics,
    }
}

fn integers<T: Integer>(
    lists: &[&[T]],
    encoding: Encoding,
    nulls: Option<u64>,
    page: &mut Vec<u8>,
) -> EncodedValues {
    if encoding == Encoding::Dictionary
        && let Some(entries) = dictionary::encode_integers(lists, page)
    {
        return integer_dictionary(&entries, nulls);
    }
    let statistics = with_avx2(
        #[inline(always)]
        || T::statistics(lists, nulls),
    );
    if encoding == Encoding::Plain {
        lists
            .iter()
            .copied()
            .flatten()
            .for_each(|value| value.append_plain(page));
        return plain(statistics);
    }
    with_avx2(
        #[inline(always)]
        || delta::encode(lists, page),
    );
    EncodedValues {
        encoding: PageEncoding::DELTA_BINARY_PACKED,
        dictionary: None,
        statistics,
    }
}

fn integer_dictionary<T: Integer>(entries: &[T], nulls: Option<u64>) -> EncodedValues {
    let mut content = Vec::new();
    entries
        .iter()
        .for_each(|entry| entry.append_plain(&mut content));
    let dictionary = Some((entries.len(), content));
    EncodedValues {
        encoding: PageEncoding::RLE_DICTIONARY,
        dictionary,
        statistics: T::statistics(&[entries], nulls),
    }
}

fn strings(
    values: &[&str],
    encoding: Encoding,
    nulls: Option<u64>,
    page: &mut Vec<u8>,
) -> EncodedValues {
    if encoding == Encoding::Dictionary
        && let Some(entries) = dictionary::encode_strings(values, page)
    {
        return string_dictionary(&entries, nulls);
    }
    append_strings(values, page);
    plain(string_statistics(values, nulls))
}

fn string_dictionary(entries: &[&str], nulls: Option<u64>) -> EncodedValues {
    let mut content = Vec::new();
    append_strings(entries, &mut content);
    let dictionary = Some((entries.len(), content));
    EncodedValues {
        encoding: PageEncoding::RLE_DICTIONARY,
        dictionary,
        statistics: string_statistics(entries, nulls),
    }
}

fn append_strings(values: &[&str], out: &mut Vec<u8>) {
    for value in values {
        out.extend_from_slice(&(value.len() as u32).to_le_bytes());
        out.extend_from_slice(value.as_bytes());
    }
}

fn string_statistics(values: &[&str], nulls: Option<u64>) -> Statistics {
    let bounds = values.iter().min().zip(values.iter().max());
    let bounds = bounds.filter(|(min, max)| min.len().max(max.len()) <= MAX_STATISTIC_BYTES);
    let (min, max) = bounds
        .map(|(&min, &max)| (ByteArray::from(min), ByteArray::from(max)))
        .unzip();
    Statistics::byte_array(min, max, None, nulls, false)
}

fn assemble(
    values: EncodedValues,
    data: &[u8],
    rows: usize,
    column: ColumnDescPtr,
) -> Result<(Bytes, ColumnCloseResult)> {
    let EncodedValues {
        encoding,
        dictionary,
        statistics,
    } = values;
    let mut pages = Pages::default();
    let mut encodings = vec![PageEncoding::RLE, encoding];
    if let Some((entries, content)) = &dictionary {
        pages.append_dictionary(content, *entries)?;
        encodings.push(PageEncoding::PLAIN);
    }
    let data_offset = pages.bytes.len();
    pages.append_data(data, rows, encoding)?;
    let content = Bytes::from(pages.bytes);
    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(Compression::ZSTD(Default::default()))
        .set_encodings(encodings)
        .set_num_values(rows as i64)
        .set_total_compressed_size(content.len() as i64)
        .set_total_uncompressed_size(pages.uncompressed_size as i64)
        .set_dictionary_page_offset(dictionary.map(|_| 0))
        .set_data_page_offset(data_offset as i64)
        .set_statistics(statistics)
        .build()?;
    let (bytes_written, rows_written) = (content.len() as u64, rows as u64);
    let summary = ColumnCloseResult {
        bytes_written,
        rows_written,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((content, summary))
}
