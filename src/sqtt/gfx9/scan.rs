//! Cuts a gfx9 stream into tokens and gives each its time. [`TokenRun`] does so faster for the
//! three most common types.

use super::run::TokenRun;
use super::tokens::{Gfx9Token, MISC, STEP, TIMESTAMP, TYPE, length, misc};
use crate::isa::bits;
use crate::sqtt::block::{LATEST_CYCLE, LOOK_AHEAD_BYTES, StreamBlock};
use crate::sqtt::engine::EngineState;
use crate::sqtt::trouble::Trouble;

/// The clock that timestamps read is at least this wide.
const TIMESTAMP_BITS: u32 = 46;

/// The first time reset moves the clock back a little. A timestamp that goes much further back is
/// damaged.
const MAX_STEP_BACK: i64 = 1024;

#[derive(Default)]
pub struct Gfx9Scanner {
    clock: i64,
    /// The timestamp that stands for cycle 0.
    origin: Option<i64>,
    /// A reset has already read the next timestamp or reset, so that one is to be skipped.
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
fn is_timestamp(word: u64) -> bool {
    TYPE.of(word) == TIMESTAMP
}

#[inline(always)]
fn is_reset(word: u64) -> bool {
    word as u16 & misc::TYPE_AND_SUBTYPE == misc::TIME_RESET
}

impl Gfx9Scanner {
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
        let steps = if TYPE.of(word) == MISC {
            misc::STEPS.of(word)
        } else {
            STEP.of(word)
        };
        let (clock, step) = (self.clock.min(LATEST_CYCLE), 4 * steps as i64);
        self.clock = self.synchronise(block, *offset, word, clock, step, engine);
        if *offset > block.end {
            engine.count(Trouble::CutFile);
            return None;
        }
        Some(Gfx9Token {
            word,
            time: self.clock,
        })
    }

    /// Takes a run of common tokens from `offset` on, and advances that. `None` unless the first
    /// is an issue token.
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
        Some(run.tokens(start))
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
    use crate::isa::Generation;
    use crate::sqtt::DecodeOptions;
    use crate::sqtt::block::PADDING_BYTES;

    /// Returns the bits and time of each token that carries more than time, and how many of
    /// them came from runs.
    fn scan(stream: &[u8], in_runs: bool) -> (Vec<(u64, i64)>, usize) {
        let bytes = [stream, &[0; PADDING_BYTES]].concat();
        let block = StreamBlock {
            bytes: &bytes,
            stop: stream.len(),
            end: stream.len(),
        };
        let (mut scanner, mut run) = (Gfx9Scanner::default(), TokenRun::new());
        let mut engine = EngineState::new(Generation::Gfx9, DecodeOptions::default());
        let (mut tokens, mut offset, mut from_runs) = (Vec::new(), 0, 0);
        while offset < block.stop {
            if in_runs && let Some(found) = scanner.run(&block, &mut offset, &mut run) {
                tokens.extend(found.inspect(|_| from_runs += 1));
            } else {
                tokens.extend(
                    scanner
                        .token(&block, &mut offset, &mut engine)
                        .filter(|it| it.word as u16 & misc::TYPE_AND_SUBTYPE != 0),
                );
            }
        }
        let own_bits = |word: u64| bits(word, 8 * length(word) as u32 - 1, 0);
        (
            tokens
                .into_iter()
                .map(|Gfx9Token { word, time }| (own_bits(word), time))
                .collect(),
            from_runs,
        )
    }

    #[test]
    fn runs_give_the_tokens_that_come_one_by_one() {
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
            let (tokens, from_runs) = scan(&stream, true);
            assert!(
                from_runs > 0 && tokens == scan(&stream, false).0,
                "round {round}"
            );
        }
    }
}
