//! Cuts a stream into blocks for the decoder of its generation.

use super::block::{BLOCK_BYTES, LOOK_AHEAD_BYTES, PADDING_BYTES, StreamBlock, TokenDecoder};
use super::engine::EngineState;
use super::gfx9::Gfx9Decoder;
use super::header::Header;
use super::options::DecodeOptions;
use super::output::DecodedRecords;
use super::rdna::RdnaDecoder;
use super::trouble::Trouble;
use crate::model::PIECE_ROWS;

/// A wave that holds more records, stretches and anchors than this spills them.
const MAX_WAVE_ROWS: usize = 4 * PIECE_ROWS;

/// Decodes one stream. It accepts any bytes: damage is counted in the diagnostics.
pub struct Decoder {
    tokens: Box<dyn TokenDecoder>,
    engine: EngineState,
    pending: Vec<u8>,
    header_bytes_left: usize,
    /// Whether any byte after the header was not 0.
    has_tokens: bool,
    max_held_rows: usize,
}

impl Decoder {
    pub fn new(header: Header, options: DecodeOptions) -> Self {
        let timing = options.timing;
        Self {
            tokens: match RdnaDecoder::new(header, timing) {
                Some(rdna) => Box::new(rdna),
                None => Box::new(Gfx9Decoder::new(header, timing)),
            },
            engine: EngineState::new(header.generation, options),
            pending: Vec::new(),
            header_bytes_left: header.length,
            has_tokens: false,
            max_held_rows: usize::MAX,
        }
    }

    /// Spills the longest waves also when all that are running hold more rows than this.
    pub fn with_max_held_rows(self, max_held_rows: usize) -> Self {
        Self {
            max_held_rows,
            ..self
        }
    }

    /// Takes the next bytes, of any length. The first call starts at the stream's first byte.
    pub fn feed(&mut self, chunk: &[u8]) {
        let (header, mut chunk) = chunk.split_at(self.header_bytes_left.min(chunk.len()));
        self.header_bytes_left -= header.len();
        self.has_tokens = self.has_tokens || chunk.iter().any(|&byte| byte != 0);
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
            let done = self.tokens.decode(&block, &mut self.engine);
            self.pending.drain(..done);
            self.limit_held_rows();
            chunk = rest;
        }
        self.pending.extend_from_slice(chunk);
    }

    fn limit_held_rows(&mut self) {
        let mut held = self.tokens.held_rows();
        while let Some(longest) = (0..held.len()).max_by_key(|&slot| held[slot])
            && (held[longest] > MAX_WAVE_ROWS || held.iter().sum::<usize>() > self.max_held_rows)
        {
            self.tokens.spill(longest, &mut self.engine);
            held[longest] = 0;
        }
    }

    /// Takes the records that have been finished since the last call.
    pub fn drain(&mut self) -> DecodedRecords {
        std::mem::take(&mut self.engine.output)
    }

    /// Ends the stream. Returns what is not yet drained, the open waves, and the diagnostics.
    pub fn finish(mut self) -> DecodedRecords {
        let end = self.pending.len();
        self.pending.resize(end + PADDING_BYTES, 0);
        let block = StreamBlock {
            bytes: &self.pending,
            stop: end,
            end,
        };
        self.tokens.decode(&block, &mut self.engine);
        self.tokens.finish(&mut self.engine);
        if !self.has_tokens {
            self.engine.count(Trouble::NoTokens);
        }
        self.engine.finish()
    }
}
