//! The fast reading of compact lists of integers, which are nearly all the bytes of a capture.
//!
//! Vector comparisons turn 64 bytes of text into masks with a bit for each byte. The masks tell
//! where numbers end, and how far the text has the usual shape. Shuffles copy the eight bytes before
//! each end, and a second pass turns four such words of one column into numbers at once. Neither
//! pass branches on the length of a number.
//!
//! Only items that a comma follows are taken. All others are left to the plain reading, and so is
//! every item on a processor without AVX2.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod block;
#[cfg(target_arch = "x86_64")]
mod masks;
#[cfg(target_arch = "x86_64")]
mod words;

use self::block::{Column, Taken};

/// Holds the columns of the latest rows.
#[derive(Default)]
pub struct CompactReader {
    columns: Vec<Column>,
    words: Vec<i64>,
}

impl CompactReader {
    /// Takes items from `text[start..]`, and returns their bytes and their columns. An item is
    /// `[1,2,3],` with `N` fields, or `1,` if `N` is 1.
    pub fn read<const N: usize>(&mut self, text: &[u8], start: usize) -> (usize, [&[i64]; N]) {
        if self.columns.len() < N {
            self.columns.resize(N, [0; _]);
        }
        let columns: &mut [Column; N] = self.columns.first_chunk_mut().expect("it has N");
        let Taken { bytes, rows } = fill(text, start, &mut self.words, columns).unwrap_or_default();
        (bytes, columns.each_ref().map(|column| &column[..rows]))
    }
}

#[cfg(target_arch = "x86_64")]
fn fill<const N: usize>(
    text: &[u8],
    start: usize,
    words: &mut Vec<i64>,
    columns: &mut [Column; N],
) -> Option<Taken> {
    use std::arch::is_x86_feature_detected as has;
    let is_supported = has!("avx2") && has!("bmi1") && has!("lzcnt") && has!("popcnt");
    // SAFETY: the processor has each feature that the function enables.
    is_supported.then(|| unsafe { avx2::fill(text, start, words, columns) })
}

#[cfg(not(target_arch = "x86_64"))]
fn fill<const N: usize>(
    _: &[u8],
    _: usize,
    _: &mut Vec<i64>,
    _: &mut [Column; N],
) -> Option<Taken> {
    None
}

#[cfg(target_arch = "x86_64")]
#[cfg(test)]
mod tests {
    use super::*;

    /// Digits before the items must not become part of the first.
    const BEFORE: &str = "123456789012345678 ";

    fn written<const N: usize>(rows: impl Iterator<Item = [i64; N]>) -> String {
        let item = |row: [i64; N]| match row[..] {
            [value] => format!("{value},"),
            _ => format!("{row:?},").replace(' ', ""),
        };
        rows.map(item).collect()
    }

    /// The bytes that are taken. They must be just what the rows that were read look like.
    fn checked_length<const N: usize>(items: &[u8]) -> usize {
        let text = [BEFORE.as_bytes(), items, &[b' '; 64]].concat();
        let mut reader = CompactReader::default();
        let (length, columns) = reader.read::<N>(&text, BEFORE.len());
        let rows = (0..columns[0].len()).map(|row| columns.map(|column| column[row]));
        assert_eq!(written(rows).as_bytes(), &items[..length]);
        length
    }

    /// Its digits are not 0, so that no damage gives it a leading zero.
    fn number(rng: &mut fastrand::Rng, digits: usize) -> i64 {
        (0..digits).fold(0, |value, _| 10 * value + rng.i64(1..10))
    }

    fn check_lengths<const N: usize>(rng: &mut fastrand::Rng) {
        for digits in 1..=17 {
            let mut row = |long_field: usize| {
                std::array::from_fn(|field| match rng.usize(1..4) {
                    _ if field == long_field % N => number(rng, digits),
                    few => number(rng, few),
                })
            };
            let items = written::<N>((0..40).map(&mut row));
            let is_taken = digits <= 16 && is_x86_feature_detected!("avx2");
            let expected = if is_taken { items.len() } else { 0 };
            assert_eq!(checked_length::<N>(items.as_bytes()), expected, "{items}");
        }
    }

    #[test]
    fn numbers_of_up_to_16_digits_are_taken_in_any_field() {
        let rng = &mut fastrand::Rng::with_seed(1);
        check_lengths::<1>(rng);
        check_lengths::<2>(rng);
        check_lengths::<5>(rng);
        check_lengths::<7>(rng);
    }

    fn check_damage<const N: usize>(rng: &mut fastrand::Rng) {
        let mut field = || {
            let digits = [1, 1, 2, 5, 8, 9][rng.usize(..6)];
            number(rng, digits)
        };
        let items = written((0..30 / N).map(|_| [(); N].map(|()| field())));
        for at in 0..items.len() {
            for byte in *b",[]7/: -.\0\xb7" {
                let mut damaged = items.clone().into_bytes();
                damaged[at] = byte;
                checked_length::<N>(&damaged);
            }
        }
    }

    #[test]
    fn an_item_with_any_odd_byte_is_not_taken() {
        let rng = &mut fastrand::Rng::with_seed(2);
        check_damage::<1>(rng);
        check_damage::<2>(rng);
        check_damage::<5>(rng);
    }
}
