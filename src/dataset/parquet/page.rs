//! Compressed pages with their headers.
//!
//! The `parquet` crate cannot write a page's CRC, so the header is written here. It is the struct
//! `PageHeader` of `parquet.thrift`, in Thrift's compact protocol.

use std::cell::RefCell;

use parquet::basic::{Encoding, PageType};
use parquet::errors::Result;
use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

use super::hybrid::append_zigzag;

pub const ZSTD_LEVEL: i32 = 1;

/// Pages have few distinct bytes, so a shorter match costs more than the bytes that it saves.
const ZSTD_MIN_MATCH: u32 = 7;

// Types in a field's first byte. Its upper half is the distance from the previous field's id.
const THRIFT_STOP: u8 = 0;
const THRIFT_FALSE: u8 = 2;
const THRIFT_I32: u8 = 5;
const THRIFT_STRUCT: u8 = 12;

// Field ids of `PageHeader`. Before `crc` come `type` and the two sizes.
const CRC_FIELD: u8 = 4;
const DATA_PAGE_HEADER_FIELD: u8 = 5;
const DICTIONARY_PAGE_HEADER_FIELD: u8 = 7;

/// The pages of one column chunk, end to end.
#[derive(Default)]
pub struct Pages {
    pub bytes: Vec<u8>,
    /// With the headers, as the footer counts it.
    pub uncompressed_size: usize,
}

impl Pages {
    pub fn append_dictionary(&mut self, content: &[u8], entries: usize) -> Result<()> {
        let mut details = vec![field(
            DICTIONARY_PAGE_HEADER_FIELD - CRC_FIELD,
            THRIFT_STRUCT,
        )];
        append_fields(&[entries.try_into()?, Encoding::PLAIN as i32], &mut details);
        let is_sorted = field(1, THRIFT_FALSE);
        details.extend([is_sorted, THRIFT_STOP]);
        self.append(PageType::DICTIONARY_PAGE, &details, content)
    }

    pub fn append_data(&mut self, content: &[u8], rows: usize, encoding: Encoding) -> Result<()> {
        let levels = Encoding::RLE as i32;
        let mut details = vec![field(DATA_PAGE_HEADER_FIELD - CRC_FIELD, THRIFT_STRUCT)];
        append_fields(
            &[rows.try_into()?, encoding as i32, levels, levels],
            &mut details,
        );
        details.push(THRIFT_STOP);
        self.append(PageType::DATA_PAGE, &details, content)
    }

    /// `details` is the header's last field, which depends on the type of page.
    fn append(&mut self, page_type: PageType, details: &[u8], content: &[u8]) -> Result<()> {
        let compressed = compress(content)?;
        let common = [
            page_type as i32,
            content.len().try_into()?,
            compressed.len().try_into()?,
            crc32fast::hash(&compressed).cast_signed(),
        ];
        let start = self.bytes.len();
        append_fields(&common, &mut self.bytes);
        self.bytes.extend_from_slice(details);
        self.bytes.push(THRIFT_STOP);
        self.uncompressed_size += self.bytes.len() - start + content.len();
        self.bytes.extend_from_slice(&compressed);
        Ok(())
    }
}

fn field(id_distance: u8, thrift_type: u8) -> u8 {
    id_distance << 4 | thrift_type
}

/// Appends the fields with the ids 1, 2 and so on.
fn append_fields(values: &[i32], out: &mut Vec<u8>) {
    for &value in values {
        out.push(field(1, THRIFT_I32));
        append_zigzag(value.into(), out);
    }
}

fn compress(content: &[u8]) -> Result<Vec<u8>> {
    thread_local! {
        // Setting up a context costs more than compressing a small page.
        static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    }
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(ZSTD_LEVEL)?;
        compressor.set_parameter(CParameter::MinMatch(ZSTD_MIN_MATCH))?;
        Ok(compressor.compress(content)?)
    })
}
