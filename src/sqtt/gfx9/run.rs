//! Scans the three tokens that make up nearly all of a busy gfx9 stream: issue, kind and time.
//!
//! Only an issue token is longer than two bytes, so each pair of bytes can be judged from itself
//! and the pair before, with vector instructions. One running sum then gives each token its place
//! and time, and drops the time tokens.

use super::tokens::{Gfx9Token, ISSUE, KIND, misc};
use crate::vector::with_avx2;

/// Pairs of bytes scanned at a time: as many as the fields of a mark can count.
const PAIRS: usize = 128;

/// What a run is cut from. A token is read as four bytes, from any offset that a mark can hold.
pub type RunBytes = [u8; 2 * PAIRS + 4];

// A mark is three sums over the pairs so far: the tokens kept, the steps of four cycles, and the
// offset in bytes.
const ONE_KEPT: u16 = 1;
const STEPS_SHIFT: u32 = 8;
const OFFSET_SHIFT: u32 = 24;
const ONE_PAIR: u32 = 2 << OFFSET_SHIFT;

/// In place of [`ONE_KEPT`], for a pair that ends the run.
const STOP: u16 = 2;

/// Consecutive issue, kind and time tokens.
pub struct TokenRun {
    /// One for each issue or kind token.
    marks: [u32; 256],
    count: u8,
}

#[inline(always)]
fn offset(mark: u32) -> usize {
    (mark >> OFFSET_SHIFT) as usize
}

#[inline(always)]
fn cycles(mark: u32) -> i64 {
    4 * i64::from((mark >> STEPS_SHIFT) as u16)
}

#[inline(always)]
fn is(r#type: u64, pair: u16) -> bool {
    pair & 15 == r#type as u16
}

/// What `pair` adds to a mark, but for the offset. It is written with masks, so that it compiles to
/// vector instructions.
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
            marks: [0; _],
            count: 0,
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
        let (mut terms, mut any_bits) = ([0; PAIRS], 0);
        for (index, later) in terms.iter_mut().enumerate() {
            let term = term(pair(index), pair(index + 1));
            (*later, any_bits) = (u32::from(term) | ONE_PAIR, any_bits | term);
        }
        let mut sum = u32::from(term(0, pair(0)));
        self.marks[0] = sum;
        // A mark that is not kept is overwritten by the next.
        let mut add = |term: &u32| {
            let kept = sum as u8;
            sum += term;
            self.marks[usize::from(kept)] = sum;
        };
        let terms = &terms[..PAIRS - 1];
        if any_bits & STOP == 0 {
            terms.iter().for_each(&mut add);
        } else {
            terms
                .iter()
                .take_while(|&&term| term as u16 & STOP == 0)
                .for_each(&mut add);
        }
        self.count = sum as u8;
        let last = offset(self.marks[usize::from(self.count - 1)]);
        let last_end = last + if is(ISSUE, pair(last / 2)) { 4 } else { 2 };
        (last_end.max(offset(sum) + 2), cycles(sum))
    }

    /// The issue and kind tokens of the latest scan, which began at cycle `start`.
    #[inline(always)]
    pub fn tokens(&self, bytes: &RunBytes, start: i64) -> impl Iterator<Item = Gfx9Token> {
        self.marks[..self.count.into()].iter().map(move |&mark| {
            let word = bytes[offset(mark)..]
                .first_chunk()
                .map_or(0, |&word| u32::from_le_bytes(word));
            Gfx9Token {
                word: word.into(),
                time: start + cycles(mark),
            }
        })
    }
}
