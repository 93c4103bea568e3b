//! The code objects of a capture: each is opened when the trace first points into it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use bytes::Bytes;

use crate::isa::{CodeObject, Function, Generation};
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
    /// Each address at which the ELF's address 0 lay on the GPU, where the trace has no markers to
    /// tell.
    pub load_addresses: Vec<u64>,
    /// Added to its kernels' names after an `@`, where the symbols alone would not tell objects
    /// apart.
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

pub(super) enum ObjectState<'a> {
    Missing,
    Unusable,
    Usable(&'a CodeObject),
}

pub(super) struct CodeObjects {
    pub generation: Generation,
    by_id: BTreeMap<u64, LazyObject>,
    /// Load address and id, highest address first.
    loads: Vec<(u64, u64)>,
}

impl CodeObjects {
    /// `given` are ids and load addresses from the user, which replace those of the sources.
    pub fn new(generation: Generation, sources: Vec<CodeSource>, given: &[(u64, u64)]) -> Self {
        let mut objects = Self {
            generation,
            by_id: BTreeMap::new(),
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
            objects.by_id.entry(source.id).or_insert(LazyObject {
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
        self.by_id.get(&id).map(|object| &object.source)
    }

    pub fn open(&self, id: u64) -> ObjectState<'_> {
        let Some(LazyObject { source, opened }) = self.by_id.get(&id) else {
            return ObjectState::Missing;
        };
        match opened.get_or_init(|| self.read(source)) {
            Ok(object) => ObjectState::Usable(object),
            Err(_) => ObjectState::Unusable,
        }
    }

    pub fn usable(&self, id: u64) -> Option<&CodeObject> {
        match self.open(id) {
            ObjectState::Usable(object) => Some(object),
            ObjectState::Missing | ObjectState::Unusable => None,
        }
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
        match object.chip {
            Some(chip) if chip.generation != self.generation => {
                Err(format!("it is for {}, but the trace is not", chip.name))
            }
            _ => Ok(object),
        }
    }

    /// As much as is known of the name of the GPU that ran an object: `gfx942`, or only `gfx9`.
    pub fn gpu_name(&self, id: Option<u64>) -> String {
        let chip = |id| {
            // Graphics drivers, whose objects are the labelled ones, name a stand-in for the chip.
            let object = self.by_id.get(&id).filter(|it| it.source.label.is_none())?;
            object.opened.get()?.as_ref().ok()?.target()
        };
        match id.and_then(chip) {
            Some(name) => name.to_owned(),
            None => format!("gfx{}", self.generation.gfx_ip()),
        }
    }

    /// Stops using a code object that has turned out to be the wrong one.
    pub fn reject(&mut self, id: u64, reason: &str) {
        if let Some(object) = self.by_id.get_mut(&id) {
            object.opened = OnceLock::from(Err(reason.to_owned()));
        }
    }

    /// Those that were needed, in order of id.
    pub fn opened(&self) -> impl Iterator<Item = (&CodeSource, &Result<CodeObject, String>)> {
        self.by_id
            .values()
            .filter_map(|object| Some((&object.source, object.opened.get()?)))
    }

    /// The ids of those whose load address is not known.
    pub fn unplaced(&self) -> impl Iterator<Item = u64> {
        self.by_id
            .keys()
            .copied()
            .filter(|&id| self.loads.iter().all(|load| load.1 != id))
    }

    pub fn function_at(&self, pc: Pc) -> Option<(&CodeObject, &Function)> {
        let object = self.usable(pc.object?)?;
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
