//! Cuts a gfx9 stream into tokens and gives each its time. Those of a busy stream are left to [`TokenRun`].

use super::run::TokenRun;
use crate::sqtt::{EngineState, LATEST_CYCLE, LOOK_AHEAD_BYTES, StreamBlock, Trouble, bits};

/// A token's length follows from its type, in its low four bits. This holds the sixteen lengths, four bits each.
const LENGTHS: u64 = 0x6846_8222_2262_4882;

/// The clock that timestamps read is at least this wide.
const TIMESTAMP_BITS: u32 = 46;

/// The first time reset moves the clock back a little. A timestamp that goes much further back is damaged.
const MAX_STEP_BACK: i64 = 1024;

#[derive(Clone, Copy)]
pub struct Gfx9Token {
    /// The token in the low bits, followed by whatever came after it.
    pub word: u64,
    pub time: i64,
}

#[derive(Default)]
pub struct Gfx9Scanner {
    clock: i64,
    /// The timestamp that stands for cycle 0.
    origin: Option<i64>,
    /// A reset has looked ahead to the next timestamp or reset, and used it up.
    next_sync_is_spent: bool,
}

#[inline(always)]
fn word_at(bytes: &[u8], offset: usize) -> u64 {
    bytes
        .get(offset..offset + 8)
        .and_then(|word| word.try_into().ok())
        .map_or(0, u64::from_le_bytes)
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

impl Gfx9Scanner {
    pub fn clock(&self) -> i64 {
        self.clock
    }

    /// Takes the token at `offset`, and advances that. `None` if the stream ends within it.
    #[inline(always)]
    pub fn token(
        &mut self,
        block: &StreamBlock,
        offset: &mut usize,
        engine: &mut EngineState,
    ) -> Option<Gfx9Token> {
        let word = word_at(block.bytes, *offset);
        *offset += length(word);
        let step = 4 * if word & 15 == 0 {
            bits(word, 11, 4)
        } else {
            bits(word, 4, 4)
        } as i64;
        self.clock = self.synchronise(
            block,
            *offset,
            word,
            self.clock.min(LATEST_CYCLE),
            step,
            engine,
        );
        if *offset > block.end {
            engine.count(Trouble::CutFile);
            return None;
        }
        Some(Gfx9Token {
            word,
            time: self.clock,
        })
    }

    /// Takes the common tokens from `offset` on, and advances that. `None` unless an issue token leads the way.
    #[inline(always)]
    pub fn run<'a, 'b>(
        &mut self,
        block: &StreamBlock<'a>,
        offset: &mut usize,
        run: &'b mut TokenRun,
    ) -> Option<impl Iterator<Item = Gfx9Token> + use<'a, 'b>> {
        let bytes = block.bytes[..block.end].get(*offset..)?.first_chunk()?;
        let (length, cycles) = run.scan(bytes)?;
        let start = self.clock.min(LATEST_CYCLE);
        (*offset, self.clock) = (*offset + length, start + cycles);
        Some(run.tokens(bytes, start))
    }

    /// Returns the clock after a token. A reset's time is told by a timestamp a few tokens later.
    #[inline(always)]
    fn synchronise(
        &mut self,
        block: &StreamBlock,
        next: usize,
        word: u64,
        clock: i64,
        step: i64,
        engine: &mut EngineState,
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
                return if is_reset(word) {
                    clock
                } else {
                    self.read_timestamp(word, clock, engine)
                };
            }
        }
    }

    fn read_timestamp(&mut self, word: u64, clock: i64, engine: &mut EngineState) -> i64 {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sqtt::{DecodeOptions, Generation, PADDING_BYTES};

    /// Each token's own bits and its time, but for those that only carry time. Also how many came from stretches.
    fn scan(stream: &[u8], in_stretches: bool) -> (Vec<(u64, i64)>, usize) {
        let bytes = [stream, &[0; PADDING_BYTES]].concat();
        let block = StreamBlock {
            bytes: &bytes,
            stop: stream.len(),
            end: stream.len(),
        };
        let (mut scanner, mut run) = (Gfx9Scanner::default(), TokenRun::new());
        let mut engine = EngineState::new(Generation::Gfx9, DecodeOptions::default());
        let (mut tokens, mut offset, mut stretched) = (Vec::new(), 0, 0);
        while offset < block.stop {
            if in_stretches && let Some(found) = scanner.run(&block, &mut offset, &mut run) {
                tokens.extend(found.inspect(|_| stretched += 1));
            } else {
                tokens.extend(
                    scanner
                        .token(&block, &mut offset, &mut engine)
                        .filter(|it| it.word & 0xe00f != 0),
                );
            }
        }
        let own_bits = |word: u64| bits(word, 8 * length(word) as u32 - 1, 0);
        (
            tokens
                .into_iter()
                .map(|Gfx9Token { word, time }| (own_bits(word), time))
                .collect(),
            stretched,
        )
    }

    #[test]
    fn stretches_give_the_tokens_that_come_one_by_one() {
        let mut rng = fastrand::Rng::with_seed(9);
        for round in 0..300 {
            // Long runs of one type reach the limits of a mark's fields.
            let usual: &[u16] = [
                &[0, 10, 13][..],
                &[0, 0, 0, 0, 0, 0, 0, 0, 13],
                &[10],
                &[13],
            ][round % 4];
            let odd_one_in = [3, 40, 1000][round % 3];
            let mut pairs = Vec::new();
            while pairs.len() < 2000 {
                match if pairs.len() % 300 == 0 {
                    13
                } else {
                    usual[rng.usize(..usual.len())]
                } {
                    _ if rng.u32(..odd_one_in) == 0 => pairs.push(rng.u16(..)),
                    0 => pairs.push([0xff0, rng.u16(..) & 0x1ff0][round / 4 % 2]),
                    10 => pairs.push(rng.u16(..) << 4 | 10),
                    _ => pairs.extend([
                        rng.u16(..) << 4 | 13,
                        rng.u16(..) & [0xffff, 0xfffe][round / 8 % 2],
                    ]),
                }
            }
            let stream: Vec<_> = pairs.into_iter().flat_map(u16::to_le_bytes).collect();
            let (tokens, stretched) = scan(&stream, true);
            assert!(
                stretched > 0 && tokens == scan(&stream, false).0,
                "round {round}"
            );
        }
    }
}
