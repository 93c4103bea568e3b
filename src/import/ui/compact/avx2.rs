//! The two passes of the fast reading, in AVX2.

use std::arch::x86_64::*;

use super::block::{BLOCK_ROWS, Column, Taken};

/// The bytes of text that one mask covers. A window starts with an item.
const WINDOW: usize = 64;
/// The digits in a word. A long number has more, and a number of over twice as many is not taken.
const WORD: usize = 8;
/// The bytes before a window that the words of its first number may reach.
const MARGIN: usize = 2 * WORD;
type Padded = [u8; MARGIN + WINDOW];

/// Up to this many words are copied from each window, however many numbers it has.
const WINDOW_WORDS: usize = 16;

/// A number of more than [`WORD`] digits.
struct LongNumber {
    row: usize,
    column: usize,
    /// The word before the one in its column.
    high_word: i64,
}

/// Fills the first rows of `columns` from `text[start..]`.
#[target_feature(enable = "avx2,bmi1,lzcnt,popcnt")]
pub fn fill<const N: usize>(text: &[u8], start: usize, columns: &mut [Column; N]) -> Taken {
    let (mut taken, mut long_numbers) = (Taken::default(), Vec::new());
    while taken.rows <= BLOCK_ROWS - WINDOW_WORDS
        && let Some(window) = window_at(text, start + taken.bytes)
    {
        let digits = digit_mask(window);
        let ends = !digits & digits << 1;
        let row_ends = copy_words(window, ends, columns, taken.rows);
        let ninth_digits = after_eight(digits) & digits;
        let too_long = ninth_digits & ninth_digits << WORD;
        let odd = odd_bytes::<N>(window, digits, ends, row_ends) | too_long;
        let row_commas = if N == 1 { row_ends } else { row_ends << 1 };
        let row_commas = row_commas & below_first(odd);
        if row_commas == 0 {
            break;
        }

        let length = WINDOW - row_commas.leading_zeros() as usize;
        let mut long_ends = ends & ninth_digits << 1;
        while let end = long_ends.trailing_zeros() as usize
            && end < length
        {
            let index = (ends & below_first(long_ends)).count_ones() as usize;
            long_numbers.push(LongNumber {
                row: taken.rows + index / N,
                column: index % N,
                high_word: word_before(window, MARGIN + end - WORD),
            });
            long_ends &= long_ends - 1;
        }
        taken.rows += row_commas.count_ones() as usize;
        taken.bytes += length;
    }

    for column in &mut *columns {
        let groups = &mut column.as_chunks_mut().0[..taken.rows.div_ceil(4)];
        groups.iter_mut().for_each(|words| *words = numbers(*words));
    }
    for long in long_numbers {
        columns[long.column][long.row] += 100_000_000 * numbers([long.high_word; 4])[0];
    }
    taken
}

#[inline(always)]
fn window_at(text: &[u8], start: usize) -> Option<&Padded> {
    text.get(start.checked_sub(MARGIN)?..)?.first_chunk()
}

#[inline(always)]
fn word_before(window: &Padded, end: usize) -> i64 {
    i64::from_le_bytes(std::array::from_fn(|n| window[end - WORD + n]))
}

/// Copies the last word of each number to the rows from `first_row` on. Returns the ends of those
/// rows' last numbers. Rows past the window's last number get nonsense.
#[inline(always)]
fn copy_words<const N: usize>(
    window: &Padded,
    mut ends: u64,
    columns: &mut [Column; N],
    first_row: usize,
) -> u64 {
    let mut row_ends = 0;
    for row in 0..WINDOW_WORDS / N {
        let mut end = 0;
        for column in &mut *columns {
            column[first_row + row] = word_before(window, MARGIN + ends.trailing_zeros() as usize);
            end = ends & ends.wrapping_neg();
            ends &= ends.wrapping_sub(1);
        }
        row_ends |= end;
    }
    row_ends
}

/// The bytes that are not what compact items have in their place.
#[inline]
#[target_feature(enable = "avx2")]
fn odd_bytes<const N: usize>(window: &Padded, digits: u64, ends: u64, row_ends: u64) -> u64 {
    let commas = byte_mask(window, b',');
    if N == 1 {
        return !(digits | ends & commas);
    }
    let (opening, closing) = (byte_mask(window, b'['), byte_mask(window, b']'));
    let expected_commas = ends & !row_ends | row_ends << 1;
    let expected_opening = row_ends << 2 | 1;
    !(digits | commas | opening | closing)
        | commas ^ expected_commas
        | opening ^ expected_opening
        | closing ^ row_ends
}

/// The places that follow eight set bits.
#[inline(always)]
fn after_eight(bits: u64) -> u64 {
    let twos = bits & bits << 1;
    let fours = twos & twos << 2;
    (fours & fours << 4) << 1
}

/// The bits below the lowest set one, or all if none is set.
#[inline(always)]
fn below_first(bits: u64) -> u64 {
    !bits & bits.wrapping_sub(1)
}

#[inline]
#[target_feature(enable = "avx2")]
fn digit_mask(window: &Padded) -> u64 {
    !mask(window, |bytes| non_digits(bytes))
}

#[inline]
#[target_feature(enable = "avx2")]
fn byte_mask(window: &Padded, byte: u8) -> u64 {
    let wanted = _mm256_set1_epi8(byte as i8);
    mask(window, |bytes| _mm256_cmpeq_epi8(bytes, wanted))
}

#[inline]
#[target_feature(enable = "avx2")]
fn mask(window: &Padded, test: impl Fn(__m256i) -> __m256i) -> u64 {
    let half = |start: usize| {
        // SAFETY: the unaligned load reads the 32 bytes of this slice.
        let bytes = unsafe { _mm256_loadu_si256(window[start..start + 32].as_ptr().cast()) };
        u64::from(_mm256_movemask_epi8(test(bytes)) as u32)
    };
    half(MARGIN) | half(MARGIN + 32) << 32
}

#[inline]
#[target_feature(enable = "avx2")]
fn non_digits(bytes: __m256i) -> __m256i {
    // Moves '0' to the least signed byte, so that one comparison tests the range.
    let shifted = _mm256_add_epi8(bytes, _mm256_set1_epi8((0x80 - b'0') as i8));
    _mm256_cmpgt_epi8(shifted, _mm256_set1_epi8(i8::MIN + 9))
}

/// The numbers that the words end with.
#[inline]
#[target_feature(enable = "avx2")]
fn numbers([a, b, c, d]: [i64; 4]) -> [i64; 4] {
    let bytes = _mm256_setr_epi64x(a, b, c, d);
    // The last byte that is no digit is cleared, and so is all before it.
    let mut cleared = non_digits(bytes);
    cleared = _mm256_or_si256(cleared, _mm256_srli_epi64::<8>(cleared));
    cleared = _mm256_or_si256(cleared, _mm256_srli_epi64::<16>(cleared));
    cleared = _mm256_or_si256(cleared, _mm256_srli_epi64::<32>(cleared));
    let digits = _mm256_andnot_si256(cleared, _mm256_and_si256(bytes, _mm256_set1_epi8(0x0f)));

    let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    let high = _mm256_mul_epu32(fours, _mm256_set1_epi64x(10_000));
    let eights = _mm256_add_epi64(high, _mm256_srli_epi64::<32>(fours));
    // SAFETY: any 32 bytes are four integers.
    unsafe { std::mem::transmute(eights) }
}
