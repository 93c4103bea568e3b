//! The shape of a window of text, in AVX2. A mask has a bit for each byte, the first byte lowest.

use std::arch::x86_64::*;

/// The digits that are read at once. A long number has more, and a number of over twice as many is
/// not taken.
pub const WORD: usize = 8;
/// The bytes of text that one mask covers. A window starts with an item.
pub const WINDOW: usize = 64;
/// The bytes before a window that the two words of its first number may reach.
pub const MARGIN: usize = 2 * WORD;
pub type Padded = [u8; MARGIN + WINDOW];

/// The masks of a window. They are right below the lowest bit of `odd`.
pub struct Shape {
    /// The byte after each number.
    pub ends: u64,
    /// The ends of long numbers.
    pub long_ends: u64,
    /// The comma after each item.
    pub item_commas: u64,
    /// The bytes that are not what compact items have in their place, and any 17th digit.
    pub odd: u64,
}

/// For items of `N` fields.
#[inline]
#[target_feature(enable = "avx2")]
pub fn shape<const N: usize>(window: &Padded) -> Shape {
    let digits = !mask(window, |bytes| non_digits(bytes));
    let ends = !digits & digits << 1;
    let ninth_digits = after_eight(digits) & digits;
    let commas = byte_mask(window, b',');
    let (item_commas, misplaced) = if N == 1 {
        (ends, !(digits | ends & commas))
    } else {
        let (opening, closing) = (byte_mask(window, b'['), byte_mask(window, b']'));
        // Adding a number's first bit to `digits` carries through to the number's end.
        let next_ends = |before: u64, _| digits.wrapping_add(before << 1) & !digits;
        let row_ends = (0..N).fold(opening, next_ends);
        let expected_commas = ends & !row_ends | row_ends << 1;
        let expected_opening = row_ends << 2 | 1;
        let empty_fields = (opening | ends & commas) << 1 & !digits;
        let misplaced = empty_fields
            | commas ^ expected_commas
            | opening ^ expected_opening
            | closing ^ row_ends;
        (closing << 1, misplaced)
    };
    Shape {
        ends,
        long_ends: ends & ninth_digits << 1,
        item_commas,
        odd: misplaced | ninth_digits & ninth_digits << WORD,
    }
}

/// The bits below the lowest set one, or all if none is set.
#[inline(always)]
pub fn below_first(bits: u64) -> u64 {
    !bits & bits.wrapping_sub(1)
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn non_digits(bytes: __m256i) -> __m256i {
    // Moves '0' to the least signed byte, so that one comparison tests the range.
    let shifted = _mm256_add_epi8(bytes, _mm256_set1_epi8((0x80 - b'0') as i8));
    _mm256_cmpgt_epi8(shifted, _mm256_set1_epi8(i8::MIN + 9))
}

/// The places that follow eight set bits.
#[inline(always)]
fn after_eight(bits: u64) -> u64 {
    let twos = bits & bits << 1;
    let fours = twos & twos << 2;
    (fours & fours << 4) << 1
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
