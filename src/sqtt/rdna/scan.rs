//! Cuts an RDNA stream into tokens and gives each its time. Tokens may start in the middle of a byte.
//!
//! As on gfx9, tokens that only carry time are dropped here without a branch.

use super::tokens::{Formats, STEPS, Step, Type};
use crate::sqtt::{Block, Engine, Generation, LATEST_CYCLE, Trouble, bits};
use crate::vector::widened;

/// Tokens scanned at a time, at most: few enough to stay in the first-level cache.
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
    tokens: Box<[Token]>,
    count: usize,
    /// The tokens from here on are of the present cycle, and are held back: a ready token may yet go before them.
    held_from: usize,
}

#[inline(always)]
fn word_at(bytes: &[u8], position: usize) -> u64 {
    let wide = bytes.get(position / 8..position / 8 + 16).and_then(|wide| wide.try_into().ok());
    (wide.map_or(0, u128::from_le_bytes) >> (position % 8)) as u64
}

impl Scanner {
    pub fn new(generation: Generation) -> Self {
        let (formats, tokens) = (Formats::of(generation), vec![Token::default(); BATCH].into());
        Self { generation, formats, clock: 0, position: 0, in_extension: false, tokens, count: 0, held_from: 0 }
    }

    pub fn clock(&self) -> i64 {
        self.clock
    }

    /// The next tokens of the block, in the order in which they take effect.
    pub fn scan(&mut self, block: &Block, engine: &mut Engine) -> Option<&[Token]> {
        if self.position >= 8 * block.stop {
            return None;
        }
        self.tokens.copy_within(self.held_from..self.count, 0);
        (self.count, self.clock) = (self.count - self.held_from, self.clock.min(LATEST_CYCLE));
        // Any token that is kept has at least eight bits, so these fit.
        let stop = block.stop.min(self.position / 8 + BATCH - MAX_PASSED - 1);
        while self.position < 8 * stop {
            if self.in_extension {
                self.skip_extension(block.bytes, stop);
            } else {
                widened(
                    #[inline(always)]
                    || self.scan_up_to(stop, block, engine),
                );
            }
        }
        let latest_first = self.tokens[..self.count].iter().rev().take(MAX_PASSED);
        self.held_from = self.count - latest_first.take_while(|token| token.time == self.clock).count();
        Some(&self.tokens[..self.held_from])
    }

    /// Returns early where extension bytes may come.
    #[inline(always)]
    fn scan_up_to(&mut self, stop: usize, block: &Block, engine: &mut Engine) {
        let words = &block.bytes[..block.end.min(stop + 7)];
        let load = |at: usize| Some(u64::from_le_bytes(words.get(at / 8..at / 8 + 8)?.try_into().ok()?) >> (at % 8));
        let steps = &self.formats.steps;
        while self.position < 8 * stop && !self.in_extension {
            let (mut at, mut clock, mut count) = (self.position, self.clock, self.count);
            let tokens = &mut self.tokens[..BATCH];
            // The next token's first bits come from this token's word, so that its length need not wait for a load.
            let mut first = load(at).unwrap_or(0);
            while let Step { format, filler_bits } = &steps[first as usize % STEPS]
                && format.bits != 0
                && let Some(word) = load(at)
            {
                (at, first) = (at + usize::from(format.bits), word >> format.bits);
                clock += format.delta(word);
                tokens[count % BATCH] = Token { word: word >> filler_bits, time: clock, r#type: format.r#type };
                count += usize::from(format.r#type != Type::Filler);
            }
            (self.position, self.clock, self.count) = (at, clock, count);
            if at < 8 * stop {
                self.scan_one(block, engine);
            }
        }
    }

    #[inline(always)]
    fn scan_one(&mut self, block: &Block, engine: &mut Engine) {
        let word = word_at(block.bytes, self.position);
        let format = self.formats.by_first_byte[word as usize & 255];
        self.position += usize::from(format.bits);
        if self.position > 8 * block.end {
            return engine.count(Trouble::CutToken);
        }
        self.clock += format.delta(word);
        let (mut token, mut index) = (Token { word, time: self.clock, r#type: format.r#type }, self.count);
        match format.r#type {
            Type::Filler if word & 0xff == 0 => {
                let padding = usize::from(format.bits);
                self.position += word.trailing_zeros() as usize / padding * padding - padding;
            }
            Type::LateReady => {
                while index > self.count.saturating_sub(MAX_PASSED) && self.tokens[index - 1].time == self.clock {
                    self.tokens[index] = self.tokens[index - 1];
                    index -= 1;
                }
                (token.time, token.r#type) = (self.clock - 1, Type::Ready);
            }
            Type::ExtendedWaveStart => (token.r#type, self.in_extension) = (Type::WaveStart, true),
            Type::Timestamp => {
                token = timestamp(self.generation, word, self.clock, engine);
                self.clock = token.time;
            }
            Type::Unknown => return engine.count(Trouble::UnknownToken),
            _ => {}
        }
        self.tokens[index] = token;
        self.count += usize::from(token.r#type != Type::Filler);
    }

    /// Extension bytes have their lowest bit set. Padding may lie between them.
    fn skip_extension(&mut self, bytes: &[u8], stop: usize) {
        while self.in_extension && self.position < 8 * stop {
            match word_at(bytes, self.position) {
                word if word & 1 == 1 => self.position += 8,
                word if word & 15 == 0 => self.position += usize::from(self.formats.by_first_byte[0].bits),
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
        &self.tokens[self.held_from..self.count]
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
