//! Words, in AVX2. A word is the eight bytes before the end of a number, the last byte lowest.

use std::arch::x86_64::*;

use super::masks::{MARGIN, Padded, WINDOW, WORD, non_digits};

/// For each pattern of ends in eight bytes, the shuffle that picks their words out of those bytes
/// and the eight before them. There are at most four ends, since no two are neighbours.
static SHUFFLES: [[u8; 4 * WORD]; 256] = {
    let mut shuffles = [[0; _]; _];
    let mut pattern = 0;
    while pattern < shuffles.len() {
        let (mut ends, mut byte) = (pattern as u8, 0);
        while ends != 0 && byte < 4 * WORD {
            let last_digit = WORD - 1 + ends.trailing_zeros() as usize;
            shuffles[pattern][byte] = (last_digit - byte % WORD) as u8;
            byte += 1;
            if byte % WORD == 0 {
                ends &= ends - 1;
            }
        }
        pattern += 1;
    }
    shuffles
};

/// Copies the word before each of the `ends` to the start of `words`. Later ones get nonsense.
#[inline]
#[target_feature(enable = "avx2,popcnt")]
pub fn copy_words(window: &Padded, ends: u64, words: &mut [i64; WINDOW]) {
    for (eighth, pattern) in ends.to_le_bytes().into_iter().enumerate() {
        let first_byte = eighth * WORD;
        let earlier = (ends & ((1 << first_byte) - 1)).count_ones() as usize;
        let bytes = &window[MARGIN + first_byte - WORD..][..2 * WORD];
        let (shuffle, four) = (&SHUFFLES[usize::from(pattern)], &mut words[earlier..][..4]);
        // SAFETY: each unaligned load or store covers just the slice that it is given.
        unsafe {
            let bytes = _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes.as_ptr().cast()));
            let picked = _mm256_shuffle_epi8(bytes, _mm256_loadu_si256(shuffle.as_ptr().cast()));
            _mm256_storeu_si256(four.as_mut_ptr().cast(), picked);
        }
    }
}

/// The word before the last one of a long number.
#[inline(always)]
pub fn high_word(window: &Padded, end: usize) -> i64 {
    let start = MARGIN + end - 2 * WORD;
    i64::from_be_bytes(std::array::from_fn(|n| window[start + n]))
}

/// The numbers that the words end with.
#[inline]
#[target_feature(enable = "avx2")]
pub fn numbers(a: i64, b: i64, c: i64, d: i64) -> [i64; 4] {
    let bytes = _mm256_setr_epi64x(a, b, c, d);
    // Subtracting one sets all bytes below the lowest that is no digit.
    let others = non_digits(bytes);
    let own = _mm256_andnot_si256(others, _mm256_sub_epi64(others, _mm256_set1_epi64x(1)));
    let digits = _mm256_and_si256(own, _mm256_and_si256(bytes, _mm256_set1_epi8(0x0f)));

    let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 << 8 | 1));
    let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(100 << 16 | 1));
    let high = _mm256_mul_epu32(_mm256_srli_epi64::<32>(fours), _mm256_set1_epi64x(10_000));
    let low = _mm256_and_si256(fours, _mm256_set1_epi64x(0xffff));
    // SAFETY: any 32 bytes are four integers.
    unsafe { std::mem::transmute(_mm256_add_epi64(high, low)) }
}
