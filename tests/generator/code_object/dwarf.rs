//! DWARF 4 for a code object: a line table, and one function over all the code that holds the
//! inlined calls.

use super::elf::put;
use super::{CodeObject, TEXT_ADDRESS};

/// Abbreviation 1 is the unit (line table, addresses), 2 a function (addresses), 3 an inlined call
/// (addresses, site).
const ABBREVIATIONS: &[u8] = b"\x01\x11\x01\x10\x17\x11\x01\x12\x07\0\0\
                               \x02\x2e\x01\x11\x01\x12\x07\0\0\
                               \x03\x1d\x00\x11\x01\x12\x07\x58\x06\x59\x06\0\0\0";

/// None for a source without `.loc`.
pub(super) fn sections(object: &CodeObject) -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let places = object
        .instructions
        .iter()
        .filter_map(|it| it.place.as_ref());
    let mut files: Vec<&str> = places
        .chain(object.inlined.iter().map(|it| &it.1))
        .map(|it| it.0.as_str())
        .collect();
    files.sort_unstable();
    files.dedup();
    let number = |file: &str| files.binary_search(&file).unwrap() as u64 + 1;
    let end = object
        .instructions
        .last()
        .map_or(TEXT_ADDRESS, |last| last.end());

    let mut info = Vec::new();
    put(
        &mut info,
        &[
            (4, 2),
            (0, 4),
            (8, 1),
            (1, 1),
            (0, 4),
            (TEXT_ADDRESS, 8),
            (end - TEXT_ADDRESS, 8),
        ],
    );
    put(
        &mut info,
        &[(2, 1), (TEXT_ADDRESS, 8), (end - TEXT_ADDRESS, 8)],
    );
    for (addresses, (file, line)) in &object.inlined {
        put(
            &mut info,
            &[
                (3, 1),
                (addresses.start, 8),
                (addresses.end - addresses.start, 8),
            ],
        );
        put(&mut info, &[(number(file), 4), (u64::from(*line), 4)]);
    }
    info.extend([0, 0]);

    // The usual parameters and operand counts, and no directories.
    let mut header = vec![1, 1, 1, 0xfb, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0];
    header.extend(
        files
            .iter()
            .flat_map(|file| file.bytes().chain([0; 4]))
            .chain([0]),
    );
    let mut lines = [&[4, 0][..], &with_length(header)].concat();
    let set_address = |lines: &mut Vec<u8>, address| put(lines, &[(0x02_09_00, 3), (address, 8)]);
    let mut current = 1;
    for (address, (file, line)) in object
        .instructions
        .iter()
        .filter_map(|it| Some((it.address, it.place.as_ref()?)))
    {
        set_address(&mut lines, address);
        // Set the file, advance the line by a two-byte LEB128, and emit the row.
        let step = line.wrapping_sub(std::mem::replace(&mut current, *line));
        lines.extend([
            4,
            number(file) as u8,
            3,
            step as u8 | 0x80,
            (step >> 7) as u8 & 0x7f,
            1,
        ]);
    }
    set_address(&mut lines, end);
    lines.extend([0, 1, 1]);

    let all = [
        (".debug_abbrev", ABBREVIATIONS.to_vec()),
        (".debug_info", with_length(info)),
        (".debug_line", with_length(lines)),
    ];
    (!files.is_empty()).then_some(all).into_iter().flatten()
}

fn with_length(content: Vec<u8>) -> Vec<u8> {
    [&(content.len() as u32).to_le_bytes()[..], &content].concat()
}
