//! Parquet's hybrid of runs and bit-packing, for dictionary keys and nulls.
//!
//! Keys take 4, 8 or 16 bits. Other widths would shift each repeat of a loop by a few bits and
//! hide it from zstd.

use arrow_buffer::NullBuffer;

pub fn append_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends a signed number as a varint whose lowest bit is the sign.
pub fn append_zigzag(value: i64, out: &mut Vec<u8>) {
    append_varint((value << 1 ^ value >> 63) as u64, out);
}

/// The runs of equal values as (value, length), unless they are short.
pub fn long_runs<T: Copy + PartialEq>(mut values: &[T]) -> Option<Vec<(T, usize)>> {
    const STRIDE: usize = 32;
    let (mut runs, mut covered) = (Vec::new(), 0);
    while let Some(&first) = values.first() {
        // No early exit within a stride, so that it compiles to vector instructions.
        let is_uniform = |stride: &&[T; STRIDE]| {
            stride
                .iter()
                .fold(true, |all, &value| all & (value == first))
        };
        let whole = values
            .as_chunks::<STRIDE>()
            .0
            .iter()
            .take_while(is_uniform)
            .count()
            * STRIDE;
        let length = whole
            + values[whole..]
                .iter()
                .take_while(|&&value| value == first)
                .count();
        runs.push((first, length));
        covered += length;
        if runs.len() > 8 + covered / STRIDE {
            return None;
        }
        values = &values[length..];
    }
    Some(runs)
}

fn key_bits(dictionary_len: usize) -> usize {
    [4, 8]
        .into_iter()
        .find(|bits| dictionary_len <= 1 << bits)
        .unwrap_or(16)
}

/// Appends dictionary keys, given as (key, run length).
pub fn key_runs(
    runs: impl IntoIterator<Item = (u16, usize)>,
    dictionary_len: usize,
    out: &mut Vec<u8>,
) {
    let bits = key_bits(dictionary_len);
    out.push(bits as u8);
    for (key, length) in runs {
        append_varint((length as u64) << 1, out);
        out.extend_from_slice(&key.to_le_bytes()[..bits.div_ceil(8)]);
    }
}

/// Appends dictionary keys.
pub fn keys<K: Copy + PartialEq + Into<u16>>(keys: &[K], dictionary_len: usize, out: &mut Vec<u8>) {
    if let Some(runs) = long_runs(keys) {
        return key_runs(
            runs.into_iter().map(|(key, length)| (key.into(), length)),
            dictionary_len,
            out,
        );
    }
    let (bits, groups) = (key_bits(dictionary_len), keys.len().div_ceil(8));
    out.push(bits as u8);
    append_varint((groups as u64) << 1 | 1, out);
    let start = out.len();
    match bits {
        4 => {
            out.resize(start + keys.len().div_ceil(2), 0);
            pack_halves(keys, |key| key.into() as u8, &mut out[start..]);
        }
        8 => out.extend(keys.iter().map(|&key| key.into() as u8)),
        _ => out.extend(keys.iter().flat_map(|&key| key.into().to_le_bytes())),
    }
    // The last group is whole too.
    out.resize(start + groups * bits, 0);
}

/// Packs two values below 16 into each byte.
#[inline(always)]
pub fn pack_halves<T: Copy>(values: &[T], byte: impl Fn(T) -> u8, packed: &mut [u8]) {
    let (pairs, odd) = values.as_chunks();
    for (both, pair) in packed.iter_mut().zip(pairs) {
        // As one number, so that it compiles to vector instructions.
        let wide = u16::from_le_bytes(pair.map(&byte));
        *both = (wide | wide >> 4) as u8;
    }
    odd.iter()
        .for_each(|&last| packed[pairs.len()] = byte(last));
}

/// Appends which of `rows` values are present.
pub fn definition_levels(nulls: Option<&NullBuffer>, rows: usize, out: &mut Vec<u8>) {
    let mut levels = Vec::new();
    match nulls.filter(|nulls| nulls.null_count() > 0) {
        None => {
            append_varint((rows as u64) << 1, &mut levels);
            levels.push(1);
        }
        // Arrow's validity bitmap is Parquet's packing at one bit a value.
        Some(nulls) => {
            append_varint((rows.div_ceil(8) as u64) << 1 | 1, &mut levels);
            levels.extend_from_slice(&nulls.inner().sliced()[..rows.div_ceil(8)]);
        }
    }
    out.extend_from_slice(&(levels.len() as u32).to_le_bytes());
    out.extend_from_slice(&levels);
}
