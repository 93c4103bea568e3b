//! Source lines and inline chains from a code object's DWARF.

use addr2line::{Context, gimli};
use object::{Object, ObjectKind, ObjectSection};

use super::code_object::{CodeObject, Elf};

/// Inlining deeper than this is cut off. Template libraries reach about a hundred frames.
const MAX_FRAMES: usize = 1000;

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: Option<u32>,
}

pub struct LineTable<'a>(Context<gimli::EndianSlice<'a, gimli::LittleEndian>>);

impl<'a> LineTable<'a> {
    /// `None` if the object has no debug information. The error says why what it has cannot be
    /// read.
    pub fn of(object: &'a CodeObject) -> Result<Option<Self>, String> {
        let elf = Elf::parse(object.bytes()).map_err(|error| error.to_string())?;
        if !elf.has_debug_symbols() {
            return Ok(None);
        }
        if elf.kind() == ObjectKind::Relocatable {
            return Err("the file is not linked".into());
        }
        let dwarf = gimli::Dwarf::load(|id| {
            let section = elf
                .section_by_name(id.name())
                .map(|section| section.compressed_data());
            match section.transpose().map_err(|error| error.to_string())? {
                Some(section) if section.format != object::CompressionFormat::None => {
                    Err("it is compressed; build without -gz".to_owned())
                }
                section => Ok(gimli::EndianSlice::new(
                    section.map_or(&[], |it| it.data),
                    gimli::LittleEndian,
                )),
            }
        })?;
        Context::from_dwarf(dwarf)
            .map(|context| Some(Self(context)))
            .map_err(|error| error.to_string())
    }

    /// The instruction's own line, then each call site that it was inlined into.
    pub fn at(&self, address: u64) -> Result<Vec<SourceLine>, String> {
        let mut frames = self
            .0
            .find_frames(address)
            .skip_all_loads()
            .map_err(|error| error.to_string())?;
        let mut chain = Vec::new();
        while let Some(frame) = frames
            .next()
            .map_err(|error| error.to_string())?
            .filter(|_| chain.len() < MAX_FRAMES)
        {
            if let Some(addr2line::Location {
                file: Some(file),
                line,
                ..
            }) = frame.location
            {
                chain.push(SourceLine {
                    file: file.to_owned(),
                    line,
                });
            }
        }
        Ok(chain)
    }
}
