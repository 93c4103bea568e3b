//! The two passes of the fast reading, in AVX2.

use super::block::{BLOCK_ROWS, Column, Taken};
use super::masks::{MARGIN, Padded, WINDOW, below_first, shape};
use super::words::{copy_words, high_word, numbers};

/// A byte that is no digit follows each number.
const MAX_WINDOW_NUMBERS: usize = WINDOW / 2;

/// A number with more digits than its word holds.
struct LongNumber {
    /// Its place among the words.
    index: usize,
    high_word: i64,
}

/// Fills the first rows of `columns` from `text[start..]`. `words` is room to work in.
#[target_feature(enable = "avx2,bmi1,lzcnt,popcnt")]
pub fn fill<const N: usize>(
    text: &[u8],
    start: usize,
    words: &mut Vec<i64>,
    columns: &mut [Column; N],
) -> Taken {
    let room = BLOCK_ROWS * N + WINDOW;
    if words.len() < room {
        words.resize(room, 0);
    }
    let words = &mut words[..room];

    let (mut at, mut rows, mut long_numbers) = (start, 0, Vec::new());
    while rows < BLOCK_ROWS - MAX_WINDOW_NUMBERS / N
        && let Some(window) = window_at(text, at)
    {
        let (shape, first) = (shape::<N>(window), rows * N);
        let unset = words[first..].first_chunk_mut().expect("there is room");
        copy_words(window, shape.ends, unset);

        let item_commas = shape.item_commas & below_first(shape.odd);
        let length = WINDOW - item_commas.leading_zeros() as usize;
        let mut long_ends = shape.long_ends;
        while let end = long_ends.trailing_zeros() as usize
            && end < length
        {
            long_numbers.push(LongNumber {
                index: first + (shape.ends & below_first(long_ends)).count_ones() as usize,
                high_word: high_word(window, end),
            });
            long_ends &= long_ends - 1;
        }
        if length == 0 {
            break;
        }
        rows += item_commas.count_ones() as usize;
        at += length;
    }

    let fours_of_rows = words.as_chunks::<N>().0.as_chunks::<4>().0;
    for (group, [a, b, c, d]) in fours_of_rows[..rows.div_ceil(4)].iter().enumerate() {
        for (field, column) in columns.iter_mut().enumerate() {
            column.as_chunks_mut().0[group] = numbers(a[field], b[field], c[field], d[field]);
        }
    }
    for LongNumber { index, high_word } in long_numbers {
        columns[index % N][index / N] += 100_000_000 * numbers(high_word, 0, 0, 0)[0];
    }
    Taken {
        bytes: at - start,
        rows,
    }
}

#[inline(always)]
fn window_at(text: &[u8], start: usize) -> Option<&Padded> {
    text.get(start.checked_sub(MARGIN)?..)?.first_chunk()
}
