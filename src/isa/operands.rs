//! The registers that an instruction's disassembly names.

use std::ops::Range;

use super::text::{class, mnemonic};
use crate::model::Class;

/// A register such as `v3`, or a range such as `s[4:7]`.
struct Register {
    /// `v`, `a` or `s`.
    file: u8,
    /// The number of its last register.
    last: u16,
    /// Where its numbers stand in the text.
    numbers: Range<usize>,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn registers(text: &str) -> impl Iterator<Item = Register> {
    let bytes = text.as_bytes();
    let starts = memchr::memchr3_iter(b'v', b'a', b's', bytes);
    let starts = starts.filter(move |&at| at > 0 && !is_in_word(bytes[at - 1]));
    starts.filter_map(move |at| {
        let (last, length) = last_number(&text[at + 1..])?;
        Some(Register {
            file: bytes[at],
            last,
            numbers: at + 1..at + 1 + length,
        })
    })
}

/// Of a leading `7` or `[4:7]`: the 7, and the length of it all.
fn last_number(text: &str) -> Option<(u16, usize)> {
    const LONGEST_RANGE: usize = "[1000:1001]".len();
    if text.starts_with('[') {
        let end = text.bytes().take(LONGEST_RANGE).position(|it| it == b']')?;
        let numbers = &text[1..end];
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        first.parse::<u16>().ok()?;
        return Some((last.parse().ok()?, end + 1));
    }
    let length = text.bytes().take_while(|&byte| is_in_word(byte)).count();
    Some((text[..length].parse().ok()?, length))
}

/// How many registers some code needs at least: one more than the highest that it names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NamedRegisters {
    pub vector: i64,
    pub accumulation: i64,
}

impl NamedRegisters {
    pub fn add(&mut self, text: &str) {
        for register in registers(text) {
            let count = match register.file {
                b'v' => &mut self.vector,
                b'a' => &mut self.accumulation,
                _ => continue,
            };
            *count = (i64::from(register.last) + 1).max(*count);
        }
    }
}

/// The text without what a new build changes in passing: the numbers of registers, the targets of
/// branches and the counts of waits.
pub fn masked(text: &str) -> String {
    match class(text) {
        Class::Branch => mnemonic(text).unwrap_or_default().to_owned(),
        _ if text.starts_with("s_wait") => without_counts(text),
        _ => without_register_numbers(text),
    }
}

/// Keeps the mnemonic and the names of the counters.
fn without_counts(text: &str) -> String {
    let words = text.split([' ', '\t', ',', '(', ')']);
    let names = words.filter(|word| word.starts_with(char::is_alphabetic));
    Vec::from_iter(names).join(" ")
}

fn without_register_numbers(text: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for register in registers(text) {
        kept += &text[from..register.numbers.start];
        from = register.numbers.end;
    }
    kept + &text[from..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_register_is_found_in_ranges_and_under_modifiers() {
        let mut named = NamedRegisters::default();
        named.add("v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]");
        named.add("v_add_f16 v1.l, -|v40|, 0xa99");
        named.add("s_branch v500_label");
        named.add("v_mov_b32 v2, s99 a[é");
        assert_eq!((named.vector, named.accumulation), (41, 16));
    }

    #[test]
    fn masking_keeps_constants_and_the_kinds_of_registers() {
        for (text, expected) in [
            (
                "v_add_u32_e32 v18, 0x2000, s[2:3]",
                "v_add_u32_e32 v, 0x2000, s",
            ),
            (
                "ds_read_u8 v68, v20 offset:128",
                "ds_read_u8 v, v offset:128",
            ),
            ("s_waitcnt vmcnt(3) lgkmcnt(0)", "s_waitcnt vmcnt lgkmcnt"),
            ("v_mov_b32 v[v1:2]", "v_mov_b32 v[v:2]"),
            ("s_wait_loadcnt 0x2", "s_wait_loadcnt"),
            ("s_cbranch_scc1 65507", "s_cbranch_scc1"),
        ] {
            assert_eq!(masked(text), expected);
        }
    }
}
