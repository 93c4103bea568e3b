//! Scans the three tokens that make up nearly all of a busy gfx9 stream: issue, kind and time.
//!
//! Only an issue token is longer than two bytes, so each pair of bytes can be judged from itself
//! and the pair before, with vector instructions. One running sum then gives each token its place
//! and time, and drops the time tokens.

use super::tokens::{Gfx9Token, ISSUE, KIND, misc};
use crate::vector::with_avx2;

/// Pairs of bytes scanned at a time. Another number would move the ends of blocks, and with them
/// the order of some captures' waves, which `wave_id` follows.
const PAIRS: usize = 128;

/// What a run is cut from. A token is read as four bytes, from any of the pairs.
pub type RunBytes = [u8; 2 * PAIRS + 4];

// The running sum has the tokens kept in its lowest byte, and above that the steps of four cycles.
const ONE_KEPT: u16 = 1;
const STEPS_SHIFT: u32 = 8;

/// In place of [`ONE_KEPT`], for a pair that ends the run.
const STOP: u16 = 2;

/// Consecutive issue, kind and time tokens.
pub struct TokenRun {
    /// The first `count` are the issue and kind tokens. Any byte is a valid index.
    kept: [KeptToken; 256],
    count: u8,
    /// What each pair after the first adds to the running sum.
    terms: [u16; PAIRS],
}

#[derive(Clone, Copy, Default)]
struct KeptToken {
    word: u32,
    /// The running sum up to this token, and with it.
    sum: u32,
}

#[inline(always)]
fn cycles(sum: u32) -> i64 {
    4 * i64::from(sum >> STEPS_SHIFT)
}

#[inline(always)]
fn is(r#type: u64, pair: u16) -> bool {
    pair & 15 == r#type as u16
}

/// What `pair` adds to the running sum. It is written with masks, so that it compiles to vector
/// instructions.
#[inline(always)]
fn term(before: u16, pair: u16) -> u16 {
    let all_if = |condition: bool| u16::from(condition).wrapping_neg();
    let is_issue = all_if(is(ISSUE, pair));
    let is_time = all_if(pair & misc::TYPE_AND_SUBTYPE == 0);
    let is_kept = is_issue | all_if(is(KIND, pair));
    let steps = (pair >> 4 & (is_time & 0xff | 1)) << STEPS_SHIFT;
    let as_token = steps | is_kept & ONE_KEPT | !(is_kept | is_time) & STOP;
    // A second half that looks like an issue token would have the next pair misjudged.
    let (is_second_half, as_second_half) = (all_if(is(ISSUE, before)), is_issue & STOP);
    is_second_half & as_second_half | !is_second_half & as_token
}

impl TokenRun {
    pub fn new() -> Self {
        Self {
            kept: [KeptToken::default(); _],
            count: 0,
            terms: [0; _],
        }
    }

    /// Scans up to the first token of another type, and returns the bytes and cycles covered.
    /// `None` unless the first token is an issue, which spares streams of other tokens the attempt.
    #[inline(always)]
    pub fn scan(&mut self, bytes: &RunBytes) -> Option<(usize, i64)> {
        is(ISSUE, bytes[0].into()).then(|| {
            with_avx2(
                #[inline(always)]
                || self.scan_from_issue(bytes),
            )
        })
    }

    #[inline(always)]
    fn scan_from_issue(&mut self, bytes: &RunBytes) -> (usize, i64) {
        let pairs = bytes.as_chunks().0;
        let pair = |index: usize| u16::from_le_bytes(pairs[index]);
        let word = |index: usize| {
            bytes[2 * index..]
                .first_chunk()
                .map_or(0, |&word| u32::from_le_bytes(word))
        };
        let mut any_bits = 0;
        for (index, later) in self.terms.iter_mut().enumerate() {
            *later = term(pair(index), pair(index + 1));
            any_bits |= *later;
        }
        let mut terms = &self.terms[..PAIRS - 1];
        if any_bits & STOP != 0 {
            let stop = terms.iter().position(|term| term & STOP != 0);
            terms = &terms[..stop.unwrap_or(terms.len())];
        }
        let mut sum = u32::from(term(0, pair(0)));
        self.kept[0] = KeptToken { word: word(0), sum };
        for (index, &term) in terms.iter().enumerate() {
            // A pair that is not kept is overwritten by the next.
            let (place, word) = (usize::from(sum as u8), word(index + 1));
            sum += u32::from(term);
            self.kept[place] = KeptToken { word, sum };
        }
        let last = terms.len();
        self.count = sum as u8;
        // The last pair is an issue token's first half, or else it ends a token.
        let pairs = last + 1 + usize::from(is(ISSUE, pair(last)));
        (2 * pairs, cycles(sum))
    }

    /// The issue and kind tokens of the latest scan, which began at cycle `start`.
    #[inline(always)]
    pub fn tokens(&self, start: i64) -> impl Iterator<Item = Gfx9Token> {
        // With the next token at hand, a mispredicted branch costs less.
        let mut word = self.kept[0].word;
        let with_next = self.kept[..=self.count.into()].array_windows();
        with_next.map(move |[token, next]| Gfx9Token {
            word: std::mem::replace(&mut word, next.word).into(),
            time: start + cycles(token.sum),
        })
    }
}
