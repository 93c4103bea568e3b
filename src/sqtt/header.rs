//! The first eight bytes of a stream, which tell the generation and the unit traced in detail.

use crate::isa::{BitField, Generation};

const MAGIC: BitField = BitField::new(6, 0);
const HEADER_MAGIC: u64 = 0x11;

/// The version of the token format. ROCm's header for gfx9 has 0 here.
const VERSION: BitField = BitField::new(12, 7);
const GFX9_VERSION: u64 = 0;

/// The product that a gfx9 header names. They all have the same tokens.
const GFX9_PRODUCT: BitField = BitField::new(15, 13);
const MI200: u64 = 4;
const MI350: u64 = 6;

const GFX9_TRACED_CU_SHIFT: u32 = 20;
const GFX9_TRACED_CU: BitField = BitField::new(24, GFX9_TRACED_CU_SHIFT);
const GFX12_OMITS_BARRIER_WAITS: BitField = BitField::bit(59);

/// Why some bytes are not a thread trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotATrace {
    #[error("it has {0} bytes, fewer than a thread trace's header; capture it again")]
    TooShort(usize),
    #[error(
        "it starts with zeros, as when the GPU never wrote to the trace buffer; capture it again"
    )]
    Blank,
    #[error("it starts with {0:#018x}, which is no thread-trace header of gfx9 to gfx12")]
    Unknown(u64),
    #[error(
        "its header has format version {0}, which is of a GPU newer than this release knows; \
        convert the ui_output folder, or use a later wavelake"
    )]
    UnknownVersion(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub generation: Generation,
    pub(super) word: u64,
    /// Bytes before the first token that follows the header.
    pub(super) length: usize,
}

impl Header {
    /// How many bytes [`Header::read`] needs.
    pub const BYTES: usize = 8;

    /// Recognises a stream by its first bytes.
    pub fn read(start: &[u8]) -> Result<Self, NotATrace> {
        let word = u64::from_le_bytes(
            *start
                .first_chunk()
                .ok_or(NotATrace::TooShort(start.len()))?,
        );
        let generation = match (MAGIC.of(word), VERSION.of(word), GFX9_PRODUCT.of(word)) {
            (0 | HEADER_MAGIC, GFX9_VERSION, MI200..=MI350) => Generation::Gfx9,
            (HEADER_MAGIC, version, _) if version != GFX9_VERSION => {
                Generation::with_trace_version(version).ok_or(NotATrace::UnknownVersion(version))?
            }
            _ if word == 0 => return Err(NotATrace::Blank),
            _ => return Err(NotATrace::Unknown(word)),
        };
        Ok(Self {
            generation,
            word,
            length: Self::BYTES,
        })
    }

    /// For gfx9 tokens that come without ROCm's header, as in `.rgp` files. `cu` is the unit traced
    /// in detail.
    pub fn bare_gfx9(cu: u8) -> Self {
        Self {
            generation: Generation::Gfx9,
            word: u64::from(cu & 31) << GFX9_TRACED_CU_SHIFT,
            length: 0,
        }
    }

    /// The compute unit that a gfx9 stream traces in detail.
    pub(super) fn gfx9_traced_cu(self) -> u8 {
        GFX9_TRACED_CU.of(self.word) as u8
    }

    /// Whether `s_barrier_wait` may leave no token, so that stitching has to insert its record.
    pub fn omits_barrier_waits(self) -> bool {
        self.generation.may_omit_barrier_waits() && GFX12_OMITS_BARRIER_WAITS.is_set(self.word)
    }
}
