//! Thread-trace streams: bytes to tokens to waves. One stream is one shader engine. Nothing here touches a file.
//!
//! ```text
//! let mut decoder = Decoder::new(Header::read(first_bytes)?, options);
//! for chunk in stream { decoder.feed(chunk); consume(decoder.drain()); }   // from byte 0, header included
//! consume(decoder.finish());
//! ```
//!
//! Joined end to end, each list of the [`DecodedRecords`]s is the same however the stream was cut into chunks. The timing
//! style is applied here, so waves are final but for what only the code can tell: addresses, the width of scaled
//! MFMAs, and gfx12's barrier waits.

mod code_map;
mod draft;
mod engine;
mod gfx9;
mod header;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod markers;
mod output;
mod rdna;
pub mod stitch;
#[cfg(test)]
pub(crate) mod tests;
mod trouble;

pub use header::{Generation, Header};
pub use output::*;

use engine::EngineState;
use trouble::Trouble;

/// How barriers and wave ends are reported, named after the release of AMD's decoder that does so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Timing {
    /// One record per executed instruction: a barrier is a single IMMED.
    #[default]
    V016,
    /// A gfx9 barrier is a MESSAGE and an IMMED; one on gfx10 and gfx11 is a MESSAGE that includes the wait.
    V017,
}

/// Who wrote to the user-data registers, whose words mean different things to each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Producer {
    /// A `.att` file: the words announce code objects and clocks.
    #[default]
    Rocm,
    /// An `.rgp` file: the words go to [`DecodedRecords::user_data`] unread, and every [`Pc`] is absolute.
    GraphicsDriver,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DecodeOptions {
    /// The shader engine, copied into every record.
    pub se: i32,
    pub timing: Timing,
    pub producer: Producer,
}

/// Streams are decoded in blocks of this size, wherever the caller cut them.
const BLOCK_BYTES: usize = 64 << 10;

/// How far past a token decoding may look. So much of each block is left for the next.
const LOOK_AHEAD_BYTES: usize = 4 << 10;

/// Zeros after the stream's end, so that any token can be fetched with one wide load.
const PADDING_BYTES: usize = 16;

/// Keeps the clock, and what is added to it between two checks, within `MAX_CYCLE`.
const LATEST_CYCLE: i64 = crate::model::MAX_CYCLE / 2;

/// Records and timeline entries that the running waves of one stream may hold together: up to 4 GiB.
const MAX_HELD_ROWS: usize = 1 << 27;

/// Part of a stream.
struct StreamBlock<'a> {
    /// At least [`PADDING_BYTES`] longer than `stop`.
    bytes: &'a [u8],
    /// Tokens that start before this offset are to be decoded.
    stop: usize,
    /// Where the stream's own bytes end, as far as it is known.
    end: usize,
}

/// The decoder of one family of GPUs.
trait TokenDecoder: Send {
    /// Returns how many of the block's bytes are done with.
    fn decode(&mut self, block: &StreamBlock, engine: &mut EngineState) -> usize;

    /// The rows that each slot's wave holds.
    fn held_rows(&self) -> Vec<usize>;

    /// Hands over what a slot's wave holds, and goes on with it as a new wave.
    fn split(&mut self, slot: usize, engine: &mut EngineState);

    fn finish(&mut self, engine: &mut EngineState);
}

/// Decodes one stream. It accepts any bytes: damage is counted in [`DecodedRecords::diagnostics`].
pub struct Decoder {
    family: Box<dyn TokenDecoder>,
    engine: EngineState,
    pending: Vec<u8>,
    header_bytes_left: usize,
    max_held_rows: usize,
}

impl Decoder {
    pub fn new(header: Header, options: DecodeOptions) -> Self {
        Self {
            family: match header.generation {
                Generation::Gfx9 => Box::new(gfx9::Gfx9::new(header, options.timing)),
                _ => Box::new(rdna::Rdna::new(header, options.timing)),
            },
            engine: EngineState::new(header.generation, options),
            pending: Vec::new(),
            header_bytes_left: header.length,
            max_held_rows: MAX_HELD_ROWS,
        }
    }

    /// Takes the next bytes, of any length. The first call starts at the stream's first byte.
    pub fn feed(&mut self, chunk: &[u8]) {
        let (header, mut chunk) = chunk.split_at(self.header_bytes_left.min(chunk.len()));
        self.header_bytes_left -= header.len();
        self.pending.reserve(
            BLOCK_BYTES
                .saturating_sub(self.pending.len())
                .min(chunk.len() + PADDING_BYTES),
        );
        while let Some((filling, rest)) = chunk.split_at_checked(BLOCK_BYTES - self.pending.len()) {
            self.pending.extend_from_slice(filling);
            let block = StreamBlock {
                bytes: &self.pending,
                stop: BLOCK_BYTES - LOOK_AHEAD_BYTES,
                end: BLOCK_BYTES,
            };
            let done = self.family.decode(&block, &mut self.engine);
            self.pending.drain(..done);
            self.limit_held_rows();
            chunk = rest;
        }
        self.pending.extend_from_slice(chunk);
    }

    fn limit_held_rows(&mut self) {
        let held = self.family.held_rows();
        if held.iter().sum::<usize>() > self.max_held_rows
            && let Some(longest) = (0..held.len()).max_by_key(|&slot| held[slot])
        {
            self.family.split(longest, &mut self.engine);
            self.engine.count(Trouble::WaveSplit);
        }
    }

    /// What has been finished since the last call.
    pub fn drain(&mut self) -> DecodedRecords {
        std::mem::take(&mut self.engine.output)
    }

    /// Ends the stream: what is not yet drained, the waves still open, and the diagnostics.
    pub fn finish(mut self) -> DecodedRecords {
        let end = self.pending.len();
        self.pending.resize(end + PADDING_BYTES, 0);
        self.family.decode(
            &StreamBlock {
                bytes: &self.pending,
                stop: end,
                end,
            },
            &mut self.engine,
        );
        self.family.finish(&mut self.engine);
        self.engine.finish()
    }
}

/// Bits `high` down to `low` of a token, both included.
#[inline(always)]
const fn bits(token: u64, high: u32, low: u32) -> u64 {
    (token >> low) & (u64::MAX >> (63 - (high - low)))
}

/// The places of the bits that are set, from the lowest up.
#[inline(always)]
fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(place)
    })
}
