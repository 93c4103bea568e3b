//! The blocks in which a stream is decoded, and what the decoder of a token format does with them.

use super::engine::EngineState;

/// Streams are decoded in blocks of this size, wherever the caller cut them.
pub const BLOCK_BYTES: usize = 64 << 10;

/// How far past a token decoding may look. This much of each block is left for the next.
pub const LOOK_AHEAD_BYTES: usize = 4 << 10;

/// Zeros after the stream's end, so that any token can be fetched with one wide load.
pub const PADDING_BYTES: usize = 16;

/// Keeps the clock, and what is added to it between two checks, within `MAX_CYCLE`.
pub const LATEST_CYCLE: i64 = crate::model::MAX_CYCLE / 2;

/// Part of a stream.
pub struct StreamBlock<'a> {
    /// At least [`PADDING_BYTES`] longer than `stop`.
    pub bytes: &'a [u8],
    /// Tokens that start before this offset are to be decoded.
    pub stop: usize,
    /// Where the stream's own bytes end, as far as it is known.
    pub end: usize,
}

/// The decoder of one token format.
pub trait TokenDecoder: Send {
    /// Decodes a block, and returns how many of its bytes were consumed.
    fn decode(&mut self, block: &StreamBlock, engine: &mut EngineState) -> usize;

    /// The number of rows that each slot's wave holds in memory.
    fn held_rows(&self) -> Vec<usize>;

    /// Moves all but the latest rows of a slot's wave to the engine's temporary file.
    fn spill(&mut self, slot: usize, engine: &mut EngineState);

    /// Outputs the waves that are still open when the stream ends.
    fn finish(&mut self, engine: &mut EngineState);
}
