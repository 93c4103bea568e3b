//! Cuts an RDNA stream into tokens and gives each its time. Tokens may start in the middle of a
//! byte.
//!
//! Tokens that only carry time are dropped here without a branch.

use std::hint::select_unpredictable;

use super::layout::{StreamLayout, TimestampFields};
use super::tokens::{STEPS, ScanStep, TokenType};
use crate::sqtt::block::{LATEST_CYCLE, StreamBlock};
use crate::sqtt::engine::EngineState;
use crate::sqtt::trouble::Trouble;
use crate::vector::with_avx2;

/// Tokens scanned at a time, at most: few enough to stay in the first-level cache.
const BATCH: usize = 256;

/// How many tokens of its own cycle a late ready token may pass.
const MAX_PASSED: usize = 64;

const REGISTER_PREFIX: u64 = 0b1001;
const REGISTER_BITS: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct RdnaToken {
    /// The token in the low bits, followed by whatever came after it.
    pub word: u64,
    pub time: i64,
    pub kind: TokenType,
}

pub struct RdnaScanner {
    layout: &'static StreamLayout,
    clock: i64,
    /// Where the next token starts in the block, in bits.
    position: usize,
    /// Extension bytes of a wave start may come next.
    in_extension: bool,
    tokens: Box<[RdnaToken]>,
    count: usize,
    /// The tokens from here on are of the present cycle, and are held back: a ready token may yet
    /// go before them.
    held_from: usize,
}

/// The 64 bits from bit `position` on.
#[inline(always)]
fn word_at(bytes: &[u8], position: usize) -> u64 {
    let wide = bytes
        .get(position / 8..position / 8 + 16)
        .and_then(|wide| wide.try_into().ok());
    (wide.map_or(0, u128::from_le_bytes) >> (position % 8)) as u64
}

/// Like [`word_at`] and faster, but the top four bits may be missing.
#[inline(always)]
fn short_word_at(bytes: &[u8], position: usize) -> Option<u64> {
    Some(
        u64::from_le_bytes(bytes.get(position / 8..position / 8 + 8)?.try_into().ok()?)
            >> (position % 8),
    )
}

impl RdnaScanner {
    pub fn new(layout: &'static StreamLayout) -> Self {
        Self {
            layout,
            clock: 0,
            position: 0,
            in_extension: false,
            tokens: vec![RdnaToken::default(); BATCH].into(),
            count: 0,
            held_from: 0,
        }
    }

    /// The next tokens of the block, in the order in which they take effect.
    pub fn scan(&mut self, block: &StreamBlock, engine: &mut EngineState) -> Option<&[RdnaToken]> {
        if self.position >= 8 * block.stop {
            return None;
        }
        self.tokens.copy_within(self.held_from..self.count, 0);
        (self.count, self.clock) = (self.count - self.held_from, self.clock.min(LATEST_CYCLE));
        while self.position < 8 * block.stop && self.count < BATCH {
            if self.in_extension {
                self.skip_extension(block.bytes, block.stop);
            } else {
                with_avx2(
                    #[inline(always)]
                    || self.scan_batch(block, engine),
                );
            }
        }
        let latest_first = self.tokens[..self.count].iter().rev().take(MAX_PASSED);
        self.held_from = self.count
            - latest_first
                .take_while(|token| token.time == self.clock)
                .count();
        Some(&self.tokens[..self.held_from])
    }

    /// Scans until the batch is full, the block ends, or extension bytes may come. The state
    /// is kept in locals, since each step waits for the one before.
    #[inline(always)]
    fn scan_batch(&mut self, block: &StreamBlock, engine: &mut EngineState) {
        let (mut at, mut clock, mut count) = (self.position, self.clock, self.count);
        let (tokens, formats, stop) = (&mut self.tokens[..BATCH], self.layout.formats, block.stop);
        // A word that lies within these holds a whole step, which starts before `stop`.
        let words = &block.bytes[..block.end.min(stop + 7)];
        // Whole bytes of padding take a step, like any filler.
        let padding_mask = if self.layout.pads_with_bytes {
            u64::MAX
        } else {
            15
        };
        loop {
            let mut first = short_word_at(block.bytes, at).unwrap_or(0);
            let mut after_padding = first >> 4;
            while count < BATCH
                && let Some(word) = short_word_at(words, at)
            {
                // Most cycles end with a nibble of padding, which is not worth a step.
                let is_padded = first & padding_mask == 0;
                let start = select_unpredictable(is_padded, after_padding, first);
                let ScanStep {
                    format,
                    filler_bits,
                } = &formats.steps[start as usize % STEPS];
                if format.bits == 0 {
                    break;
                }
                let padding = 4 * usize::from(is_padded);
                let word = word >> padding;
                // The next token's first bits come from this token's word, so that its length need
                // not wait for a load.
                (first, after_padding) = (word >> format.bits, word >> 4 >> format.bits);
                at += padding + usize::from(format.bits);
                clock += format.delta(word);
                tokens[count] = RdnaToken {
                    word: word >> filler_bits,
                    time: clock,
                    kind: format.kind,
                };
                count += usize::from(format.kind != TokenType::Filler);
            }
            // Register writes come by the hundred, and fit a short word if they start with a byte.
            while first & 15 == REGISTER_PREFIX
                && at % 8 == 0
                && count < BATCH
                && let Some(word) = short_word_at(words, at)
            {
                at += REGISTER_BITS;
                clock += formats.by_first_byte[REGISTER_PREFIX as usize].delta(word);
                tokens[count] = RdnaToken {
                    word,
                    time: clock,
                    kind: TokenType::Register,
                };
                (count, first) = (count + 1, short_word_at(block.bytes, at).unwrap_or(0));
            }
            if at >= 8 * stop || count >= BATCH {
                break;
            }
            let word = word_at(block.bytes, at);
            let format = &formats.by_first_byte[first as usize & 255];
            at += usize::from(format.bits);
            if at > 8 * block.end {
                engine.count(Trouble::CutToken);
                break;
            }
            clock += format.delta(word);
            let mut token = RdnaToken {
                word,
                time: clock,
                kind: format.kind,
            };
            let mut index = count;
            match format.kind {
                TokenType::Timestamp => {
                    token = timestamp(&self.layout.timestamp, word, clock, engine);
                    clock = token.time;
                }
                // All padding in the word is passed at once. Its tokens have 4 or 8 bits.
                TokenType::Filler if word & 0xff == 0 => {
                    let padding = usize::from(format.bits);
                    at += (word.trailing_zeros() as usize & padding.wrapping_neg()) - padding;
                }
                TokenType::LateReady => {
                    index = make_room_before_cycle(tokens, count, clock);
                    (token.time, token.kind) = (clock - 1, TokenType::Ready);
                }
                TokenType::ExtendedWaveStart => {
                    tokens[count] = RdnaToken {
                        kind: TokenType::WaveStart,
                        ..token
                    };
                    (count, self.in_extension) = (count + 1, true);
                    break;
                }
                TokenType::Unknown => {
                    engine.count(Trouble::UnknownToken);
                    token.kind = TokenType::Filler;
                }
                _ => {}
            }
            tokens[index] = token;
            count += usize::from(token.kind != TokenType::Filler);
        }
        (self.position, self.clock, self.count) = (at, clock, count);
    }

    /// Extension bytes have their lowest bit set. Padding may lie between them.
    fn skip_extension(&mut self, bytes: &[u8], stop: usize) {
        while self.in_extension && self.position < 8 * stop {
            match word_at(bytes, self.position) {
                word if word & 1 == 1 => self.position += 8,
                word if word & 15 == 0 => {
                    self.position += usize::from(self.layout.formats.by_first_byte[0].bits)
                }
                _ => self.in_extension = false,
            }
        }
    }

    /// Returns how many whole bytes of the block are consumed. The next block starts after them.
    pub fn leave_block(&mut self) -> usize {
        let bytes = self.position / 8;
        self.position %= 8;
        bytes
    }

    /// The tokens still held back when the stream ends.
    pub fn rest(&self) -> &[RdnaToken] {
        &self.tokens[self.held_from..self.count]
    }
}

/// Moves those of the first `count` tokens that are of cycle `clock` up by one, and returns the
/// place that they free.
#[inline(always)]
fn make_room_before_cycle(tokens: &mut [RdnaToken], count: usize, clock: i64) -> usize {
    let mut index = count;
    while index > count.saturating_sub(MAX_PASSED) && tokens[index - 1].time == clock {
        tokens[index] = tokens[index - 1];
        index -= 1;
    }
    index
}

/// A timestamp is a long delta, perhaps over lost packets, or else a reading of the constant-rate
/// clock.
fn timestamp(
    fields: &TimestampFields,
    word: u64,
    clock: i64,
    engine: &mut EngineState,
) -> RdnaToken {
    const DELTA_KIND: u64 = 1;
    const REALTIME_KIND: u64 = 2;
    let (value, is_delta, is_realtime, lost) = match *fields {
        TimestampFields::Typed { kind, value } => {
            let kind = kind.of(word);
            (
                value.of(word),
                kind == DELTA_KIND,
                kind == REALTIME_KIND,
                false,
            )
        }
        TimestampFields::Flagged {
            is_realtime,
            packets_lost,
            value,
        } => {
            let (realtime, lost) = (is_realtime.is_set(word), packets_lost.is_set(word));
            (
                value.of(word),
                !realtime,
                realtime && !lost,
                lost && !realtime,
            )
        }
    };
    let mut time = if is_delta {
        clock + value as i64
    } else {
        clock
    };
    if time > LATEST_CYCLE.max(clock) {
        engine.count(Trouble::BadTimestamp);
        time = clock;
    }
    let kind = match (is_realtime && value != 0, lost) {
        (true, _) => TokenType::Realtime,
        (_, true) => TokenType::Loss,
        _ => TokenType::Filler,
    };
    RdnaToken {
        word: value,
        time,
        kind,
    }
}
