//! Cuts a gfx9 stream into tokens and gives each its time.
//!
//! Two tokens in five only carry time, in no order that a processor can predict. This pass drops them without a
//! branch, which leaves the next pass far fewer wrong guesses to pay for.

use crate::sqtt::{Block, Engine, LATEST_CYCLE, LOOK_AHEAD_BYTES, Trouble, bits};

/// Tokens scanned at a time, at most: few enough to stay in the first-level cache.
pub const BATCH: usize = 1024;

/// A token's length follows from its type, in its low four bits. This holds the sixteen lengths, four bits each.
const LENGTHS: u64 = 0x6846_8222_2262_4882;

/// For each type, a mask for its time step, and for the bits of [`RARE`] that apply to it.
const STEP_MASKS: [u16; 16] =
    [0xeff0, 0x11, 0x12, 0x10, 0x10, 0x10, 0x10, 0x10, 0x10, 0x10, 0x10, 0x13, 0x10, 0x10, 0x12, 0x10];

/// The subtype of a miscellaneous token, and the type of any eight-byte one.
const RARE: u64 = 0xe003;

/// The clock that timestamps read is at least this wide.
const TIMESTAMP_BITS: u32 = 46;

/// The first time reset moves the clock back a little. A timestamp that goes much further back is damaged.
const MAX_STEP_BACK: i64 = 1024;

#[derive(Clone, Copy, Default)]
pub struct Token {
    /// The token in the low bits, followed by whatever came after it.
    pub word: u64,
    pub time: i64,
}

#[derive(Default)]
pub struct Scanner {
    clock: i64,
    /// The timestamp that stands for cycle 0.
    origin: Option<i64>,
    /// A reset has looked ahead to the next timestamp or reset, and used it up.
    next_sync_is_spent: bool,
}

#[inline(always)]
fn word_at(bytes: &[u8], offset: usize) -> u64 {
    bytes.get(offset..offset + 8).and_then(|word| word.try_into().ok()).map_or(0, u64::from_le_bytes)
}

#[inline(always)]
fn length(word: u64) -> usize {
    (LENGTHS >> (4 * (word & 15)) & 15) as usize
}

#[inline(always)]
fn is_timestamp(word: u64) -> bool {
    word & 15 == 1
}

#[inline(always)]
fn is_reset(word: u64) -> bool {
    word & 0xe00f == 0x2000
}

impl Scanner {
    pub fn clock(&self) -> i64 {
        self.clock
    }

    /// Fills `tokens` from `offset` on, advances it, and returns how many there are.
    #[inline(always)]
    pub fn scan(
        &mut self,
        block: &Block,
        offset: &mut usize,
        tokens: &mut [Token; BATCH],
        engine: &mut Engine,
    ) -> usize {
        let (mut at, mut clock, mut count) = (*offset, self.clock.min(LATEST_CYCLE), 0);
        let window = &block.bytes[..block.stop.min(at + 2 * BATCH) + 7];
        // The next token's type is read from this token's word, so that its length need not wait for another load.
        let (mut word, mut r#type) = (0, word_at(block.bytes, at) & 15);
        while let Some(&bytes) = window.get(at..).and_then(<[u8]>::first_chunk) {
            word = u64::from_le_bytes(bytes);
            let (length, step) = (length(r#type), word & u64::from(STEP_MASKS[r#type as usize]));
            at += length;
            if step & RARE == 0 {
                clock += (step / 4) as i64;
                tokens[count % BATCH] = Token { word, time: clock };
                count += usize::from(r#type != 0);
                r#type = word >> (8 * length) & 15;
            } else {
                std::hint::cold_path();
                clock = self.synchronise(block, at, word, clock, (step & !RARE) as i64 / 4, engine);
                tokens[count % BATCH] = Token { word, time: clock };
                count += 1;
                r#type = word_at(block.bytes, at) & 15;
            }
        }
        if at > block.end {
            engine.count(Trouble::CutFile);
            count -= usize::from(word & 0xe00f != 0);
        }
        (*offset, self.clock) = (at, clock);
        count
    }

    /// Returns the clock after a rare token. A reset's time is told by a timestamp a few tokens later.
    #[inline(never)]
    fn synchronise(
        &mut self,
        block: &Block,
        next: usize,
        word: u64,
        clock: i64,
        step: i64,
        engine: &mut Engine,
    ) -> i64 {
        if !is_timestamp(word) && !is_reset(word) {
            return clock + step;
        }
        if std::mem::take(&mut self.next_sync_is_spent) {
            return clock;
        }
        let clock = clock + step;
        if is_timestamp(word) {
            return clock;
        }
        let (mut at, horizon) = (next, block.end.min(next + LOOK_AHEAD_BYTES - 8));
        loop {
            let word = word_at(block.bytes, at);
            at += length(word);
            if at > horizon {
                return clock;
            }
            self.next_sync_is_spent = is_timestamp(word) | is_reset(word);
            if self.next_sync_is_spent {
                return if is_reset(word) { clock } else { self.read_timestamp(word, clock, engine) };
            }
        }
    }

    fn read_timestamp(&mut self, word: u64, clock: i64, engine: &mut Engine) -> i64 {
        let stamp = bits(word, 63, 16) as i64;
        let origin = *self.origin.get_or_insert(stamp - clock + 4);
        // Signed and as narrow as the counter, so that one that wraps during the trace is carried.
        let elapsed = (stamp - origin) << (64 - TIMESTAMP_BITS) >> (64 - TIMESTAMP_BITS);
        if elapsed < clock - MAX_STEP_BACK {
            engine.count(Trouble::BadTimestamp);
            return clock;
        }
        if elapsed > 0 { elapsed & !3 } else { clock }
    }
}
