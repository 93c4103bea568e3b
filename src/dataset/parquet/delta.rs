//! Parquet's DELTA_BINARY_PACKED, laid out so that a loop's deltas are the same bytes at each
//! repeat: widths are half or whole bytes, and a block's base is the same wherever it can be.

use std::hash::Hash;

use parquet::file::statistics::Statistics;

use super::hybrid::{append_varint, append_zigzag, pack_halves};

const MINIBLOCK: usize = 128;
const MINIBLOCKS: usize = 8;
const BLOCK: usize = MINIBLOCK * MINIBLOCKS;

pub trait Integer: Copy + Ord + Hash + Into<i64> {
    /// Deltas wrap at the width of the type.
    const MASK: u64;

    fn delta_from(self, previous: Self) -> i64;
    fn append_plain(self, out: &mut Vec<u8>);
    fn statistics(lists: &[&[Self]], nulls: Option<u64>) -> Statistics;
}

macro_rules! integer {
    ($type:ty, $statistics:path) => {
        impl Integer for $type {
            const MASK: u64 = u64::MAX >> (64 - <$type>::BITS);

            fn delta_from(self, previous: Self) -> i64 {
                self.wrapping_sub(previous).into()
            }

            fn append_plain(self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            #[inline(always)]
            fn statistics(lists: &[&[Self]], nulls: Option<u64>) -> Statistics {
                let (mut min, mut max) = (Self::MAX, Self::MIN);
                for &list in lists {
                    for &value in list {
                        (min, max) = (min.min(value), max.max(value));
                    }
                }
                let (min, max) = (min <= max).then_some((min, max)).unzip();
                $statistics(min, max, None, nulls, false)
            }
        }
    };
}

integer!(i32, Statistics::int32);
integer!(i64, Statistics::int64);

#[inline(always)]
pub fn encode<T: Integer>(lists: &[&[T]], out: &mut Vec<u8>) {
    for header in [BLOCK, MINIBLOCKS, lists.iter().map(|list| list.len()).sum()] {
        append_varint(header as u64, out);
    }
    append_zigzag(
        lists
            .iter()
            .find_map(|list| list.first())
            .map_or(0, |&first| first.into()),
        out,
    );
    let (mut deltas, mut filled, mut last) = ([0; BLOCK], 0, None);
    for mut list in lists.iter().copied().filter(|list| !list.is_empty()) {
        if let Some(previous) = last.replace(list[list.len() - 1]) {
            deltas[filled] = list[0].delta_from(previous);
            filled += 1;
        }
        loop {
            let count = (BLOCK - filled).min(list.len() - 1);
            for (delta, (&previous, &current)) in
                deltas[filled..].iter_mut().zip(list.iter().zip(&list[1..]))
            {
                *delta = current.delta_from(previous);
            }
            (filled, list) = (filled + count, &list[count..]);
            if filled < BLOCK {
                break;
            }
            append_block(&deltas, T::MASK, out);
            filled = 0;
        }
    }
    if filled > 0 {
        append_block(&deltas[..filled], T::MASK, out);
    }
}

#[inline(always)]
fn append_block(deltas: &[i64], mask: u64, out: &mut Vec<u8>) {
    let (any_bits, common_bits) = deltas.iter().fold((0, -1), |(any, common), delta| {
        (any | delta, common & delta)
    });
    let is_constant = any_bits == common_bits;
    let base = if is_constant {
        any_bits
    } else if any_bits < 0 {
        // From -8 on, a count that moves by a few either way fits half a byte. As a power of two,
        // the base is mostly the same wherever a wave's cycles begin anew.
        let least = deltas.iter().copied().fold(-8, i64::min);
        -1 << (i64::BITS - least.leading_ones())
    } else {
        0
    };
    append_zigzag(base, out);
    let widths_at = out.len();
    out.extend_from_slice(&[0; MINIBLOCKS]);
    if is_constant {
        return;
    }
    let offset = |delta: &i64| delta.wrapping_sub(base) as u64 & mask;
    for (n, miniblock) in deltas.chunks(MINIBLOCK).enumerate() {
        let bits = u64::BITS
            - miniblock
                .iter()
                .fold(0, |any, delta| any | offset(delta))
                .leading_zeros();
        let width = bits.next_multiple_of(if bits <= 4 { 4 } else { 8 }) as usize;
        out[widths_at + n] = width as u8;
        let start = out.len();
        out.resize(start + MINIBLOCK * width / 8, 0);
        let (packed, offsets) = (&mut out[start..], miniblock.iter().map(offset));
        match width {
            0 => {}
            4 => {
                let mut bytes = [0; MINIBLOCK];
                pack(&mut bytes, offsets, 1);
                pack_halves(&bytes, |byte| byte, packed);
            }
            8 => pack(packed, offsets, 1),
            16 => pack(packed, offsets, 2),
            24 => pack(packed, offsets, 3),
            _ => pack(packed, offsets, width / 8),
        }
    }
}

/// Inlined so that the usual widths become constants.
#[inline(always)]
fn pack(packed: &mut [u8], offsets: impl Iterator<Item = u64>, width: usize) {
    for (bytes, offset) in packed.chunks_exact_mut(width).zip(offsets) {
        bytes.copy_from_slice(&offset.to_le_bytes()[..width]);
    }
}
