//! The code objects of a capture: each is opened when the trace first points into it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use bytes::Bytes;

use crate::isa::{CodeObject, Function, Isa};
use crate::model::InputFile;
use crate::sqtt::Pc;

/// The largest of ROCm's own libraries hold code objects of a few hundred MiB.
const MAX_BYTES: u64 = 2 << 30;

/// An ELF file that the trace may run.
pub struct CodeSource {
    /// The id in the trace's markers. Where it has none, any number that is unique in the capture.
    pub id: u64,
    /// For diagnostics: a file's name without its folder.
    pub name: String,
    pub content: CodeLocation,
    /// Each address at which the ELF's address 0 lay on the GPU, where the trace has no markers to tell.
    pub load_addresses: Vec<u64>,
    /// Added to its kernels' names after an `@`, where the symbols alone would not tell objects apart.
    pub label: Option<String>,
}

pub enum CodeLocation {
    File(InputFile),
    Memory(Bytes),
}

struct LazyObject {
    source: CodeSource,
    /// The error says why it cannot be used.
    opened: OnceLock<Result<CodeObject, String>>,
}

pub(super) struct CodeObjects {
    pub isa: Isa,
    slots: BTreeMap<u64, LazyObject>,
    /// Load address and id, highest address first.
    loads: Vec<(u64, u64)>,
}

impl CodeObjects {
    /// `given` are ids and load addresses from the user, which replace those of the sources.
    pub fn new(isa: Isa, sources: Vec<CodeSource>, given: &[(u64, u64)]) -> Self {
        let mut objects = Self {
            isa,
            slots: BTreeMap::new(),
            loads: Vec::new(),
        };
        for source in sources {
            if given.iter().all(|&(id, _)| id != source.id) {
                objects.loads.extend(
                    source
                        .load_addresses
                        .iter()
                        .map(|&address| (address, source.id)),
                );
            }
            objects.slots.entry(source.id).or_insert(LazyObject {
                source,
                opened: OnceLock::new(),
            });
        }
        objects.add_loads(given);
        objects
    }

    pub fn add_loads(&mut self, loads: &[(u64, u64)]) {
        self.loads
            .extend(loads.iter().map(|&(id, address)| (address, id)));
        self.loads.sort_by_key(|&(address, _)| Reverse(address));
    }

    pub fn source(&self, id: u64) -> Option<&CodeSource> {
        self.slots.get(&id).map(|slot| &slot.source)
    }

    /// `None` if there is no such file.
    pub fn open(&self, id: u64) -> Option<Result<&CodeObject, &str>> {
        let LazyObject { source, opened } = self.slots.get(&id)?;
        Some(
            opened
                .get_or_init(|| self.read(source))
                .as_ref()
                .map_err(String::as_str),
        )
    }

    fn read(&self, source: &CodeSource) -> Result<CodeObject, String> {
        let bytes = match &source.content {
            CodeLocation::File(file) => file
                .read(MAX_BYTES)
                .map_err(|error| error.to_string())?
                .into(),
            CodeLocation::Memory(bytes) => bytes.clone(),
        };
        let object = CodeObject::parse(bytes).map_err(|error| error.to_string())?;
        match (object.target, object.isa()) {
            (Some(target), Some(isa)) if isa != self.isa => {
                Err(format!("it is for {target}, but the trace is not"))
            }
            _ => Ok(object),
        }
    }

    /// Stops using a code object that has turned out to be the wrong one.
    pub fn reject(&mut self, id: u64, reason: &str) {
        if let Some(slot) = self.slots.get_mut(&id) {
            slot.opened = OnceLock::from(Err(reason.to_owned()));
        }
    }

    /// Those that were needed, in order of id.
    pub fn opened(&self) -> impl Iterator<Item = (&CodeSource, &Result<CodeObject, String>)> {
        self.slots
            .values()
            .filter_map(|slot| Some((&slot.source, slot.opened.get()?)))
    }

    /// The ids of those whose load address is not known.
    pub fn unplaced(&self) -> impl Iterator<Item = u64> {
        self.slots
            .keys()
            .copied()
            .filter(|&id| self.loads.iter().all(|load| load.1 != id))
    }

    pub fn function_at(&self, pc: Pc) -> Option<(&CodeObject, &Function)> {
        let object = self.open(pc.object?)?.ok()?;
        Some((object, object.function_at(pc.address)?))
    }

    /// What a GPU address would be in each object loaded at or below it, nearest first.
    pub fn places(&self, address: u64) -> impl Iterator<Item = Pc> + Clone {
        let below = self.loads.iter().filter(move |load| load.0 <= address);
        below.map(move |&(load, id)| Pc {
            object: Some(id),
            address: address - load,
        })
    }
}
