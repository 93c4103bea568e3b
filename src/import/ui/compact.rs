//! The fast reading of compact integer lists, which are nearly all the bytes of a capture.
//!
//! A vector comparison finds where the digits of a stretch of text end, and multiplications turn up
//! to eight digits into a number at once, without a branch on its length. Each function takes only
//! items of the usual shape that are followed by a comma, and returns the bytes taken.

const WINDOW: usize = 32;

/// A window, and room to load eight bytes from any place in it.
type Padded = [u8; WINDOW + 16];

/// Takes one `[1,2,3],`.
#[inline(always)]
pub fn row<const N: usize>(text: &[u8]) -> Option<([i64; N], usize)> {
    let text: &Padded = text.first_chunk()?;
    if N == 2
        && let Some((pair, length)) = short_pair(text)
    {
        return Some((std::array::from_fn(|n| pair[n].into()), length));
    }
    let (non_digits, commas) = classify(text);
    let mut ends = non_digits & !1;
    let (mut row, mut start, mut is_odd) = ([0; N], 1, text[0] != b'[');
    for (n, field) in row.iter_mut().enumerate() {
        let end = ends.trailing_zeros() as usize;
        ends &= ends.wrapping_sub(1);
        let length = end.wrapping_sub(start);
        // Only the first field is a time, and only times grow past eight digits.
        if n == 0 && (9..=14).contains(&length) {
            *field = long_number(text, start, length);
        } else {
            is_odd |= length.wrapping_sub(1) >= 8;
            *field = number(text, start, length);
        }
        start = end + 1;
    }
    // Every stop before the closing bracket is a comma, and so is the one after it.
    let close = start - 1;
    let stops = (u64::from(non_digits) & ((1 << close) - 1) & !1) | 1 << start;
    is_odd |= u64::from(commas) & stops != stops || text[close] != b']';
    (!is_odd).then_some((row, start + 1))
}

/// Takes `[1,2],` or `[1,23],`, which are most of a timeline. These branches are well predicted,
/// so the next row need not wait for this one's length.
#[inline(always)]
fn short_pair(text: &Padded) -> Option<([u8; 2], usize)> {
    let digit = |byte: u8| byte.is_ascii_digit().then(|| byte - b'0');
    match *text {
        [b'[', first, b',', ones, b']', b',', ..] => Some(([digit(first)?, digit(ones)?], 6)),
        [b'[', first, b',', tens, ones, b']', b',', ..] => {
            Some(([digit(first)?, 10 * digit(tens)? + digit(ones)?], 7))
        }
        _ => None,
    }
}

/// Takes `1,` again and again.
#[inline(always)]
pub fn integers(text: &[u8], out: &mut Vec<i64>) -> usize {
    let mut at = 0;
    while let Some(window) = text[at..].first_chunk() {
        let (non_digits, mut commas) = classify(window);
        if non_digits != commas || commas == 0 {
            break;
        }
        let mut start = 0;
        while commas != 0 {
            let end = commas.trailing_zeros() as usize;
            out.push(match end - start {
                length @ 1..=8 => number(window, start, length),
                length @ 9..=16 => long_number(window, start, length),
                _ => return at + start,
            });
            (start, commas) = (end + 1, commas & (commas - 1));
        }
        at += start;
    }
    at
}

/// The number of 1 to 8 digits at `start`. Other lengths give nonsense, but no panic.
#[inline(always)]
fn number(text: &Padded, start: usize, length: usize) -> i64 {
    let start = start.min(WINDOW);
    let bytes = u64::from_le_bytes(std::array::from_fn(|n| text[start + n]));
    let digits =
        bytes.wrapping_shl(length.wrapping_mul(8).wrapping_neg() as u32) & 0x0f0f_0f0f_0f0f_0f0f;
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64
}

#[inline(always)]
fn long_number(text: &Padded, start: usize, length: usize) -> i64 {
    number(text, start, length - 8) * 100_000_000 + number(text, start + length - 8, 8)
}

/// A bit for each byte of the window that is no digit, and one for each comma.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn classify(text: &Padded) -> (u32, u32) {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2, and both unaligned 16-byte loads lie within `text`.
    let [low, high] = [0, 16].map(|offset| unsafe {
        let bytes = _mm_loadu_si128(text.as_ptr().add(offset).cast());
        // Moves '0' to the least signed byte, so that one comparison tests the range.
        let shifted = _mm_add_epi8(bytes, _mm_set1_epi8((0x80 - b'0') as i8));
        let non_digits = _mm_cmpgt_epi8(shifted, _mm_set1_epi8(i8::MIN + 9));
        let commas = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b',' as i8));
        (
            _mm_movemask_epi8(non_digits) as u32,
            _mm_movemask_epi8(commas) as u32,
        )
    });
    (low.0 | high.0 << 16, low.1 | high.1 << 16)
}

#[cfg(not(target_arch = "x86_64"))]
use classify_portably as classify;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn classify_portably(text: &Padded) -> (u32, u32) {
    let mask =
        |test: fn(u8) -> bool| (0..WINDOW).fold(0, |mask, n| mask | u32::from(test(text[n])) << n);
    (
        mask(|byte| !byte.is_ascii_digit()),
        mask(|byte| byte == b','),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_classified_as_the_portable_code_does() {
        for first in 0..=u8::MAX {
            let text = std::array::from_fn(|n| first.wrapping_add(n as u8));
            assert_eq!(classify(&text), classify_portably(&text));
        }
    }

    #[test]
    fn usual_rows_take_the_fast_path() {
        let text = format!(
            "[27288,1,0,4,1],[12345678901234,9,244,244,2],[5,6]{}",
            " ".repeat(48)
        );
        let found = [0, 16, 45].map(|at| row(&text.as_bytes()[at..]));
        assert_eq!(
            found,
            [
                Some(([27288, 1, 0, 4, 1], 16)),
                Some(([12_345_678_901_234, 9, 244, 244, 2], 29)),
                None
            ]
        );
    }
}
