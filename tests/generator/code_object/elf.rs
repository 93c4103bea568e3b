//! Writes a code object as an ELF shared object, with a descriptor for each kernel.

use super::{CodeObject, TEXT_ADDRESS, dwarf};

const DESCRIPTORS_ADDRESS: u64 = 0x200;
const DESCRIPTOR_BYTES: u64 = 64;

/// Appends each value as a little-endian number of the given width.
pub(super) fn put(bytes: &mut Vec<u8>, fields: &[(u64, usize)]) {
    fields
        .iter()
        .for_each(|&(value, width)| bytes.extend(&value.to_le_bytes()[..width]));
}

#[derive(Default)]
struct Section {
    name: &'static str,
    kind: u64,
    flags: u64,
    address: u64,
    content: Vec<u8>,
}

pub(super) fn write(object: &CodeObject) -> Vec<u8> {
    // Positions in the section table, whose entry 0 is empty.
    const TEXT: u64 = 1;
    const RODATA: u64 = 2;
    const STRTAB: u64 = 4;
    const SYMTAB_KIND: u64 = 2;

    let mut text = Vec::new();
    for instruction in &object.instructions {
        while TEXT_ADDRESS + (text.len() as u64) < instruction.address {
            text.extend(0xBF80_0000_u32.to_le_bytes());
        }
        text.extend(instruction.words.iter().flat_map(|word| word.to_le_bytes()));
    }
    let text_bytes = text.len() as u64;

    let (mut strings, mut symbols, mut descriptors) = (vec![0], vec![0; 24], Vec::new());
    let mut intern = |name: &str| {
        strings.extend(name.bytes().chain([0]));
        (strings.len() - name.len() - 1) as u64
    };
    for symbol in &object.symbols {
        let (start, size) = (
            symbol.addresses.start,
            symbol.addresses.end - symbol.addresses.start,
        );
        put(
            &mut symbols,
            &[
                (intern(&symbol.name), 4),
                (0x12, 2),
                (TEXT, 2),
                (start, 8),
                (size, 8),
            ],
        );
        if symbol.is_kernel {
            let (name, address) = (
                intern(&format!("{}.kd", symbol.name)),
                DESCRIPTORS_ADDRESS + descriptors.len() as u64,
            );
            put(
                &mut symbols,
                &[
                    (name, 4),
                    (0x11, 2),
                    (RODATA, 2),
                    (address, 8),
                    (DESCRIPTOR_BYTES, 8),
                ],
            );
            let [lds, resources, properties] = symbol.descriptor;
            put(
                &mut descriptors,
                &[lds, 0, start - address, 0, 0, 0, resources, properties].map(|word| (word, 8)),
            );
        }
    }

    let mut sections = vec![
        Section {
            name: ".text",
            kind: 1,
            flags: 6,
            address: TEXT_ADDRESS,
            content: text,
        },
        Section {
            name: ".rodata",
            kind: 1,
            flags: 2,
            address: DESCRIPTORS_ADDRESS,
            content: descriptors,
        },
        Section {
            name: ".symtab",
            kind: SYMTAB_KIND,
            content: symbols,
            ..Section::default()
        },
        Section {
            name: ".strtab",
            kind: 3,
            ..Section::default()
        },
    ];
    sections.extend(dwarf::sections(object).map(|(name, content)| Section {
        name,
        kind: 1,
        content,
        ..Section::default()
    }));
    let names: Vec<_> = sections
        .iter()
        .map(|section| intern(section.name))
        .collect();
    sections[STRTAB as usize - 1].content = strings;

    // The code comes first, at a file offset that is not its address, as in real files.
    let text_offset = TEXT_ADDRESS % 0x1000;
    let (mut file, mut table) = (vec![0; text_offset as usize], vec![0; 64]);
    for (
        Section {
            kind,
            flags,
            address,
            content,
            ..
        },
        name,
    ) in sections.iter().zip(names)
    {
        let (link, info, entry_bytes) = if *kind == SYMTAB_KIND {
            (STRTAB, 1, 24)
        } else {
            (0, 0, 0)
        };
        put(
            &mut table,
            &[
                (name, 4),
                (*kind, 4),
                (*flags, 8),
                (*address, 8),
                (file.len() as u64, 8),
            ],
        );
        put(
            &mut table,
            &[
                (content.len() as u64, 8),
                (link, 4),
                (info, 4),
                (1, 8),
                (entry_bytes, 8),
            ],
        );
        file.extend(content);
        file.resize(file.len().next_multiple_of(8), 0);
    }

    let machine = [0x4f, 0x36, 0x41, 0x48][object.target as usize];
    let mut header = b"\x7fELF\x02\x01\x01\x40\x03\0\0\0\0\0\0\0".to_vec();
    put(
        &mut header,
        &[
            (3, 2),
            (224, 2),
            (1, 4),
            (0, 8),
            (64, 8),
            (file.len() as u64, 8),
            (machine, 4),
        ],
    );
    put(
        &mut header,
        &[64, 56, 1, 64, sections.len() as u64 + 1, STRTAB].map(|field| (field, 2)),
    );
    put(&mut header, &[(1, 4), (5, 4)]);
    put(
        &mut header,
        &[
            text_offset,
            TEXT_ADDRESS,
            TEXT_ADDRESS,
            text_bytes,
            text_bytes,
            0x1000,
        ]
        .map(|field| (field, 8)),
    );
    file[..header.len()].copy_from_slice(&header);
    file.extend(table);
    file
}
