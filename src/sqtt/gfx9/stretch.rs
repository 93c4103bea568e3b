//! Scans the three tokens that make up nearly all of a busy gfx9 stream: issue, kind and time.
//!
//! Only an issue token is longer than two bytes, so each pair of bytes can be judged from itself and the pair before,
//! all at once and with vector instructions. One running sum then gives every token its place and its time.

use super::scan::Token;
use super::{ISSUE, KIND};
use crate::vector::widened;

/// Pairs of bytes scanned at a time. Their count fits a byte, and their time steps together fit two.
const PAIRS: usize = 128;

/// What a stretch is cut from. A token is read as four bytes, from any place that a byte can name.
pub type Bytes = [u8; 2 * PAIRS + 4];

/// Bits of a pair that are all 0 in a token that only carries time.
const NOT_TIME: u16 = 0xe00f;

const STOP: u16 = 2;

/// Tokens that follow one another.
pub struct Stretch {
    /// For each issue or kind token, from the low end: a byte to ignore, a byte for its place, and its time in steps.
    marks: [u32; 256],
    count: u8,
}

#[inline(always)]
fn is(r#type: u64, pair: u16) -> bool {
    pair & 15 == r#type as u16
}

#[inline(always)]
fn all_if(condition: bool) -> u16 {
    u16::from(condition).wrapping_neg()
}

impl Stretch {
    pub fn new() -> Self {
        Self { marks: [0; _], count: 0 }
    }

    /// Scans up to the first token of another type. Returns the bytes and cycles covered, or `None` unless the first
    /// token is an issue, since other tokens mostly come in company.
    #[inline(always)]
    pub fn scan(&mut self, bytes: &Bytes) -> Option<(usize, i64)> {
        if !is(ISSUE, bytes[0].into()) {
            return None;
        }
        Some(widened(
            #[inline(always)]
            || self.scan_from_issue(bytes),
        ))
    }

    #[inline(always)]
    fn scan_from_issue(&mut self, bytes: &Bytes) -> (usize, i64) {
        let pairs = bytes.as_chunks().0;
        let pair = |index: usize| u16::from_le_bytes(pairs[index]);
        let (mut terms, mut any_bits) = ([0; PAIRS], 0);
        for (index, term) in terms.iter_mut().enumerate() {
            let (is_first_half, pair) = (!all_if(is(ISSUE, pair(index))), pair(index + 1));
            let (is_issue, is_time) = (all_if(is(ISSUE, pair)), all_if(pair & NOT_TIME == 0));
            let is_kept = is_issue | all_if(is(KIND, pair));
            let steps = pair << 4 & (is_time & 0xff00 | 0x100);
            // A second half that looks like an issue token would have the next pair misjudged.
            *term =
                is_first_half & (steps | is_kept & 1 | !(is_kept | is_time) & STOP) | !is_first_half & is_issue & STOP;
            any_bits |= *term;
        }
        let mut sum = u32::from(pair(0) << 4 & 0x100);
        (self.marks[0], sum) = (sum, sum + 1);
        let mut add = |&term: &u16| {
            let count = sum as u8;
            sum += u32::from(term) + (2 << 24);
            self.marks[usize::from(count)] = sum;
        };
        if any_bits & STOP == 0 {
            terms[..PAIRS - 1].iter().for_each(&mut add);
        } else {
            terms[..PAIRS - 1].iter().take_while(|&term| term & STOP == 0).for_each(&mut add);
        }
        self.count = sum as u8;
        let last = (self.marks[usize::from(self.count - 1)] >> 24) as usize;
        let last_end = last + if is(ISSUE, pair(last / 2)) { 4 } else { 2 };
        (last_end.max((sum >> 24) as usize + 2), 4 * i64::from((sum >> 8) as u16))
    }

    /// The issue and kind tokens of the latest scan, which began at cycle `start`.
    #[inline(always)]
    pub fn tokens(&self, bytes: &Bytes, start: i64) -> impl Iterator<Item = Token> {
        self.marks[..self.count.into()].iter().map(move |&mark| {
            let word = bytes[(mark >> 24) as usize..].first_chunk().map_or(0, |&word| u32::from_le_bytes(word));
            Token { word: word.into(), time: start + 4 * i64::from((mark >> 8) as u16) }
        })
    }
}
