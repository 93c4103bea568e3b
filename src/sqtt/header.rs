//! The first eight bytes of a stream, which tell the generation and the unit traced in detail.

use super::bits;

/// The token format. gfx9 covers MI200, MI300 and MI350, and gfx11 covers gfx11.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

impl Generation {
    /// The major version, as in `captures.gfx_ip`.
    pub fn gfx_ip(self) -> i32 {
        match self {
            Self::Gfx9 => 9,
            Self::Gfx10 => 10,
            Self::Gfx11 => 11,
            Self::Gfx12 | Self::Gfx1250 => 12,
        }
    }
}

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
        let generation = match (bits(word, 6, 0), bits(word, 12, 7), bits(word, 15, 13)) {
            (0 | 0x11, 0, 4..=6) => Generation::Gfx9,
            (0x11, 1 | 2, _) => Generation::Gfx10,
            (0x11, 3, _) => Generation::Gfx11,
            (0x11, 4, _) => Generation::Gfx12,
            (0x11, 5, _) => Generation::Gfx1250,
            _ if word == 0 => return Err(NotATrace::Blank),
            _ => return Err(NotATrace::Unknown(word)),
        };
        Ok(Self {
            generation,
            word,
            length: Self::BYTES,
        })
    }

    /// For gfx9 tokens that come without ROCm's header, as in `.rgp` files. `cu` is the unit traced in detail.
    pub fn bare_gfx9(cu: u8) -> Self {
        Self {
            generation: Generation::Gfx9,
            word: u64::from(cu & 31) << 20,
            length: 0,
        }
    }

    /// Whether `s_barrier_wait` may leave no token, so that stitching has to insert its record.
    pub fn omits_barrier_waits(self) -> bool {
        self.generation == Generation::Gfx12 && bits(self.word, 59, 59) == 1
    }
}
