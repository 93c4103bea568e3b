//! An AMD GPU ELF file: its target, its functions and their bytes.

use std::ops::Range;

use bytes::Bytes;
use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind,
};
use rustc_hash::FxHashMap;

use super::descriptor::{DESCRIPTOR_BYTES, Descriptor};
use super::encoding::{Instruction, instructions};
use super::generation::{Chip, Generation};

use crate::model::Class;

pub(super) type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// Longest symbol kept whole. Heavily templated kernels reach some ten thousand bytes.
const MAX_NAME_BYTES: usize = 1 << 20;

/// Hardware that preloads kernel arguments skips this much of the kernel's code.
const PRELOAD_BYTES: u64 = 256;

const S_CODE_END: u32 = 0xBF9F_0000;

/// Why some bytes cannot be used as a code object.
#[derive(Debug, thiserror::Error)]
pub enum NotACodeObject {
    #[error("it is not a 64-bit ELF file, or its header is blank or damaged ({0})")]
    Unreadable(#[from] object::Error),
    #[error("it is an ELF file, but not for an AMD GPU")]
    OtherMachine,
    #[error("it holds no code")]
    NoCode,
}

/// A function, or the code between two functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub addresses: Range<u64>,
    /// Where the symbol's name lies in the file. Empty if there is none.
    name: Range<usize>,
    /// Whether it has a kernel descriptor.
    is_kernel: bool,
    /// `None` also if it lies outside the file.
    pub descriptor: Option<Descriptor>,
    /// Whether the end is the symbol's own, and not just where the next thing starts.
    is_sized: bool,
}

impl Function {
    pub fn is_named(&self) -> bool {
        !self.name.is_empty()
    }

    fn unnamed(addresses: Range<u64>) -> Self {
        Self {
            addresses,
            name: 0..0,
            is_kernel: false,
            descriptor: None,
            is_sized: false,
        }
    }
}

pub struct CodeObject {
    bytes: Bytes,
    /// `None` for a chip that this release does not know.
    pub chip: Option<Chip>,
    /// Each stretch of code with its address, in rising order.
    code: Vec<(u64, Bytes)>,
    /// In rising order. They cover all the code, and do not overlap.
    functions: Vec<Function>,
}

impl CodeObject {
    /// Reads a shared object as ROCm saves it, or a relocatable file as graphics drivers do.
    pub fn parse(bytes: Bytes) -> Result<Self, NotACodeObject> {
        let elf = Elf::parse(&bytes)?;
        let header = elf.elf_header();
        if header.e_machine.get(LittleEndian) != object::elf::EM_AMDGPU {
            return Err(NotACodeObject::OtherMachine);
        }
        let machine = header.e_flags.get(LittleEndian).0 as u8;
        let code: Vec<_> = code_of(&elf)
            .into_iter()
            .map(|(address, code)| (address, bytes.slice_ref(code)))
            .collect();
        if code.is_empty() {
            return Err(NotACodeObject::NoCode);
        }
        let functions = cover(&code, symbols_of(&elf));
        Ok(Self {
            bytes,
            chip: Chip::with_machine(machine),
            code,
            functions,
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The chip's name, such as `gfx942`.
    pub fn target(&self) -> Option<&'static str> {
        self.chip.map(|chip| chip.name)
    }

    pub fn function_at(&self, address: u64) -> Option<&Function> {
        let index = self
            .functions
            .partition_point(|function| function.addresses.end <= address);
        self.functions
            .get(index)
            .filter(|function| function.addresses.contains(&address))
    }

    pub fn name_of(&self, function: &Function) -> Option<String> {
        function
            .is_named()
            .then(|| String::from_utf8_lossy(&self.bytes[function.name.clone()]).into_owned())
    }

    /// The addresses at which a wave can start.
    pub fn entries(&self) -> impl Iterator<Item = u64> {
        let has_descriptors = self.functions.iter().any(|function| function.is_kernel);
        let kernels = self
            .functions
            .iter()
            .filter(move |it| it.is_kernel || (!has_descriptors && it.is_named()));
        kernels.flat_map(|kernel| {
            let start = kernel.addresses.start;
            let after_preload = start.checked_add(PRELOAD_BYTES);
            let preloads = kernel.descriptor.is_some_and(|it| it.preloads_arguments);
            std::iter::once(start).chain(after_preload.filter(|_| preloads))
        })
    }

    /// The function's instructions, or `None` if they are more than `limit`.
    pub fn instructions(
        &self,
        generation: Generation,
        function: &Function,
        limit: usize,
    ) -> Option<Vec<Instruction>> {
        let Range { start, end } = function.addresses;
        let (base, code) =
            &self.code[self.code.partition_point(|(address, _)| *address <= start) - 1];
        let code = &code[(start - base) as usize..(end - base) as usize];
        let mut all: Vec<_> = instructions(generation, start, code)
            .take(limit + 1)
            .collect();
        if all.len() > limit {
            return None;
        }
        if !function.is_sized {
            // Alignment is filled with zeros, `s_nop` or `s_code_end`.
            let is_padding = |it: &Instruction| {
                let word = &code[(it.address - start) as usize..][..4];
                it.class == Class::Nop || word == [0; 4] || word == S_CODE_END.to_le_bytes()
            };
            let last = all.iter().rposition(|it| !is_padding(it));
            if let Some(last) = last
                && all[last].op.kind.never_falls_through()
            {
                all.truncate(last + 1);
            }
        }
        Some(all)
    }
}

/// The executable sections or, in a file without any, segments. One that overlaps an earlier one is
/// left out.
fn code_of<'a>(elf: &Elf<'a>) -> Vec<(u64, &'a [u8])> {
    let sections = elf
        .sections()
        .filter(|section| section.kind() == SectionKind::Text);
    let mut code: Vec<_> = sections
        .filter_map(|section| Some((section.address(), section.data().ok()?)))
        .collect();
    if code.is_empty() {
        let segments = elf
            .segments()
            .filter(|segment| segment.permissions().executable());
        code.extend(segments.filter_map(|segment| Some((segment.address(), segment.data().ok()?))));
    }
    code.sort_by_key(|&(address, _)| address);
    let mut free_from = 0;
    code.retain(|&(address, bytes)| {
        let end = address
            .checked_add(bytes.len() as u64)
            .filter(|&end| address >= free_from && end > address);
        free_from = end.unwrap_or(free_from);
        end.is_some()
    });
    code
}

/// One function for each address that has a symbol, in rising order. Their ends are as stated, and
/// may overlap.
fn symbols_of(elf: &Elf) -> Vec<Function> {
    let named = || {
        let defined = elf
            .symbols()
            .chain(elf.dynamic_symbols())
            .filter(|symbol| !symbol.is_undefined());
        defined.filter_map(|symbol| {
            Some((
                symbol,
                symbol.name_bytes().ok().filter(|name| !name.is_empty())?,
            ))
        })
    };
    let descriptors: FxHashMap<&[u8], Option<Descriptor>> = named()
        .filter_map(|(symbol, name)| {
            let kernel = name.strip_suffix(b".kd")?;
            let section = symbol
                .section_index()
                .and_then(|index| elf.section_by_index(index).ok());
            let bytes = section.and_then(|section| {
                let bytes = section.data_range(symbol.address(), DESCRIPTOR_BYTES as u64);
                bytes.ok()??.first_chunk()
            });
            Some((kernel, bytes.map(Descriptor::parse)))
        })
        .collect();
    let mut functions: Vec<_> = named()
        .filter(|(symbol, name)| {
            symbol.kind() == SymbolKind::Text || descriptors.contains_key(name)
        })
        .map(|(symbol, name)| {
            let offset = name.as_ptr().addr() - elf.data().as_ptr().addr();
            Function {
                addresses: symbol.address()..symbol.address().saturating_add(symbol.size()),
                name: offset..offset + name.len().min(MAX_NAME_BYTES),
                is_kernel: descriptors.contains_key(name),
                descriptor: descriptors.get(name).copied().flatten(),
                is_sized: symbol.size() > 0,
            }
        })
        .collect();
    functions.sort_by_key(|function| {
        (
            function.addresses.start,
            !function.is_kernel,
            !function.is_sized,
        )
    });
    functions.dedup_by_key(|function| function.addresses.start);
    functions
}

/// Divides the code among the symbols. Hand-written assembly often states no sizes.
fn cover(code: &[(u64, Bytes)], symbols: Vec<Function>) -> Vec<Function> {
    let mut symbols = symbols.into_iter().peekable();
    let mut functions = Vec::new();
    for (start, bytes) in code {
        let (mut covered, end) = (*start, start + bytes.len() as u64);
        while let Some(mut function) = symbols.next_if(|symbol| symbol.addresses.start < end) {
            if function.addresses.start < covered {
                continue;
            }
            if function.addresses.start > covered {
                functions.push(Function::unnamed(covered..function.addresses.start));
            }
            let next = symbols
                .peek()
                .map_or(end, |next| next.addresses.start.min(end));
            covered = if function.is_sized {
                function.addresses.end.min(next)
            } else {
                next
            };
            function.addresses.end = covered;
            functions.push(function);
        }
        if covered < end {
            functions.push(Function::unnamed(covered..end));
        }
    }
    functions
}
