//! Cuts an RDNA stream into tokens and gives each its time. Tokens may start in the middle of a byte.
//!
//! As on gfx9, tokens that only carry time are dropped here without a branch.

use super::tokens::{Formats, Type};
use crate::sqtt::{Block, Engine, Generation, LATEST_CYCLE, Trouble, bits};

/// Tokens scanned at a time: few enough to stay in the first-level cache.
const BATCH: usize = 512;

/// How many tokens of its own cycle a late ready token may pass.
const MAX_PASSED: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Token {
    /// The token in the low bits, followed by whatever came after it.
    pub word: u64,
    pub time: i64,
    pub r#type: Type,
}

pub struct Scanner {
    generation: Generation,
    formats: &'static Formats,
    clock: i64,
    /// Where the next token starts in the block, in bits.
    position: usize,
    /// Extension bytes of a wave start may come next.
    in_extension: bool,
    tokens: Vec<Token>,
    /// The tokens of the present cycle are held back, since a ready token may yet have to go before them.
    held: std::ops::Range<usize>,
}

#[inline(always)]
fn word_at(bytes: &[u8], position: usize) -> u64 {
    let wide = bytes.get(position / 8..position / 8 + 16).and_then(|wide| wide.try_into().ok());
    (wide.map_or(0, u128::from_le_bytes) >> (position % 8)) as u64
}

impl Scanner {
    pub fn new(generation: Generation) -> Self {
        let (formats, tokens) = (Formats::of(generation), vec![Token::default(); BATCH]);
        Self { generation, formats, clock: 0, position: 0, in_extension: false, tokens, held: 0..0 }
    }

    pub fn clock(&self) -> i64 {
        self.clock
    }

    /// The next tokens of the block, in the order in which they take effect.
    pub fn scan(&mut self, block: &Block, engine: &mut Engine) -> Option<&[Token]> {
        let (stop, end) = (8 * block.stop, 8 * block.end);
        if self.in_extension {
            self.skip_extension(block);
        }
        if self.position >= stop {
            return None;
        }
        self.tokens.copy_within(self.held.clone(), 0);
        let (formats, tokens) = (&self.formats.0, &mut self.tokens[..BATCH]);
        let (mut at, mut clock, mut count) = (self.position, self.clock.min(LATEST_CYCLE), self.held.len());
        let mut first = word_at(block.bytes, at) as u8;
        while at < stop && count < BATCH {
            let (word, format) = (word_at(block.bytes, at), formats[usize::from(first)]);
            at += usize::from(format.bits);
            clock += (word >> format.delta_shift & u64::from(format.delta_mask)) as i64 + i64::from(format.delta_base);
            tokens[count] = Token { word, time: clock, r#type: format.r#type };
            if (format.r#type < Type::LateReady) & (at <= end) & (word != 0) {
                count += usize::from(format.r#type != Type::Filler);
                // Taken from this token's word where it can be, so that the next length need not wait for a load.
                first = if format.bits <= 56 { word >> format.bits } else { word_at(block.bytes, at) } as u8;
                continue;
            }
            match format.r#type {
                _ if at > end => engine.count(Trouble::CutToken),
                // All 64 bits are padding.
                Type::Filler => at += 64 - usize::from(format.bits),
                Type::LateReady => {
                    let mut index = count;
                    while index > count.saturating_sub(MAX_PASSED) && tokens[index - 1].time == clock {
                        tokens[index] = tokens[index - 1];
                        index -= 1;
                    }
                    tokens[index] = Token { word, time: clock - 1, r#type: Type::Ready };
                    count += 1;
                }
                Type::ExtendedWaveStart => {
                    tokens[count].r#type = Type::WaveStart;
                    (count, self.in_extension) = (count + 1, true);
                    break;
                }
                Type::Timestamp => {
                    tokens[count] = timestamp(self.generation, word, clock, engine);
                    clock = tokens[count].time;
                    count += usize::from(tokens[count].r#type != Type::Filler);
                }
                _ => engine.count(Trouble::UnknownToken),
            }
            first = word_at(block.bytes, at) as u8;
        }
        let held = tokens[..count].iter().rev().take(MAX_PASSED).take_while(|token| token.time == clock).count();
        (self.position, self.clock, self.held) = (at, clock, count - held..count);
        Some(&self.tokens[..count - held])
    }

    /// Extension bytes have their lowest bit set. Padding may lie between them.
    fn skip_extension(&mut self, block: &Block) {
        while self.in_extension && self.position < 8 * block.stop {
            match word_at(block.bytes, self.position) {
                word if word & 1 == 1 => self.position += 8,
                word if word & 15 == 0 => self.position += usize::from(self.formats.0[0].bits),
                _ => self.in_extension = false,
            }
        }
    }

    /// Returns how many whole bytes of the block are done with. The next block starts after them.
    pub fn leave_block(&mut self) -> usize {
        let bytes = self.position / 8;
        self.position %= 8;
        bytes
    }

    /// The tokens still held back when the stream ends.
    pub fn rest(&self) -> &[Token] {
        &self.tokens[self.held.clone()]
    }
}

/// A timestamp is a long delta, perhaps over lost packets, or else a reading of the constant-rate clock.
fn timestamp(generation: Generation, word: u64, clock: i64, engine: &mut Engine) -> Token {
    let (value, is_delta, is_realtime, lost) = match generation {
        Generation::Gfx10 => (word >> 16, bits(word, 15, 14) == 1, bits(word, 15, 14) == 2, false),
        _ => {
            let gfx11 = generation == Generation::Gfx11;
            let (value, realtime) = if gfx11 { (bits(word, 47, 12), word >> 9) } else { (word >> 12, word >> 7) };
            let (realtime, lost) = (realtime & 1 == 1, bits(word, 8, 8) == 1);
            (value, !realtime, realtime && !lost, lost && !realtime)
        }
    };
    let mut time = if is_delta { clock + value as i64 } else { clock };
    if time > LATEST_CYCLE.max(clock) {
        engine.count(Trouble::BadTimestamp);
        time = clock;
    }
    let r#type = match (is_realtime && value != 0, lost) {
        (true, _) => Type::Realtime,
        (_, true) => Type::Loss,
        _ => Type::Filler,
    };
    Token { word: value, time, r#type }
}
