//! Finds the code behind the addresses in a trace, and numbers its instructions as waves come to
//! need them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::listing::ListedCode;
use super::objects::{CodeObjects, ObjectState};
use crate::isa::Instruction;
use crate::model::{Class, Diagnostic};
use crate::sqtt::Pc;
use crate::sqtt::stitch::{CodeCursor, Program, ProgramInstruction};

/// In all the functions that one capture runs. The largest kernels of hipBLASLt have some tens of
/// thousands.
pub(super) const MAX_INSTRUCTIONS: usize = 1 << 22;

/// A function read from its code object.
pub(super) struct LoadedFunction {
    pub object: u64,
    pub start: u64,
    /// The `code_id` of its first instruction. The others follow.
    pub first_id: i32,
    pub instructions: Vec<Instruction>,
}

pub(super) struct CodeLibrary {
    pub objects: CodeObjects,
    pub listing: ListedCode,
    pub program: Program,
    pub functions: Vec<LoadedFunction>,
    /// The objects whose code is taken from the listing.
    pub listed: BTreeSet<Option<u64>>,
    /// Added to the listing's line numbers. Not 0 only if code objects were used before the listing
    /// was.
    pub line_shift: i32,
    next_id: i32,
    /// How many more instructions may be loaded.
    room: usize,
    /// Where each function that was looked for starts, whether or not it could be loaded.
    tried: BTreeSet<Pc>,
    /// For each address that a wave stated.
    cursors: FxHashMap<Pc, CodeCursor>,
}

impl CodeLibrary {
    pub fn new(objects: CodeObjects, listing: ListedCode) -> Self {
        Self {
            objects,
            listing,
            program: Program::default(),
            functions: Vec::new(),
            listed: BTreeSet::new(),
            line_shift: 0,
            next_id: 1,
            room: MAX_INSTRUCTIONS,
            tried: BTreeSet::new(),
            cursors: FxHashMap::default(),
        }
    }

    /// Puts a GPU address into its code object, if a known load address covers it.
    pub fn place(&self, pc: Pc) -> Pc {
        if pc.object.is_some() {
            return pc;
        }
        // A graphics pipeline's shaders can lie far apart, with another's in the gap: a symbol goes
        // before a gap.
        let mut places = self.objects.places(pc.address);
        let function = |pc| self.objects.function_at(pc).map(|(_, function)| function);
        let is_known = |&pc: &Pc| {
            function(pc).is_some_and(|it| it.is_named()) || self.listing.row(pc).is_some()
        };
        places
            .clone()
            .find(is_known)
            .or_else(|| places.find(|&pc| function(pc).is_some()))
            .unwrap_or(pc)
    }

    /// Where [`Self::load`] found an address in the program.
    pub fn cursor(&self, stated: Pc) -> CodeCursor {
        self.cursors
            .get(&stated)
            .copied()
            .unwrap_or(CodeCursor::NOWHERE)
    }

    /// Whether an address lies in no known code, for want of a load address.
    pub fn is_unplaced(&self, stated: Pc) -> bool {
        self.cursor(stated) == CodeCursor::NOWHERE && self.place(stated).object.is_none()
    }

    pub fn add_load(&mut self, object: u64, address: u64) {
        self.objects.add_loads(&[(object, address)]);
        // In order, since loading numbers the code.
        let unknown: BTreeSet<_> = self
            .cursors
            .extract_if(|_, at| *at == CodeCursor::NOWHERE)
            .map(|it| it.0)
            .collect();
        unknown.into_iter().for_each(|stated| self.load(stated));
    }

    /// Adds the code at an address that a wave stated to the program.
    pub fn load(&mut self, stated: Pc) {
        if self.cursors.contains_key(&stated) {
            return;
        }
        let pc = self.place(stated);
        if let Some(object) = pc.object.filter(|_| !self.listed.contains(&pc.object)) {
            let mut wanted = vec![pc.address];
            while let Some(address) = wanted.pop() {
                let onward = self.load_function(object, address).unwrap_or_default();
                wanted.extend(onward.into_iter().rev());
            }
        }
        if self.program.find(pc).is_none()
            && self.listing.row(pc).is_some()
            && !self.has_functions_of(pc.object)
        {
            self.load_listed(pc.object);
        }
        self.cursors
            .insert(stated, self.program.find(pc).unwrap_or(CodeCursor::NOWHERE));
    }

    fn has_functions_of(&self, object: Option<u64>) -> bool {
        self.functions
            .iter()
            .any(|function| Some(function.object) == object)
    }

    /// Adds the function at `address` to the program. Returns the addresses outside it that it
    /// branches, calls or falls through to, or `None` if nothing was added.
    fn load_function(&mut self, object: u64, address: u64) -> Option<Vec<u64>> {
        let (elf, function) = self.objects.function_at(Pc {
            object: Some(object),
            address,
        })?;
        let (start, end) = (function.addresses.start, function.addresses.end);
        let entry = Pc {
            object: Some(object),
            address: start,
        };
        if !self.tried.insert(entry) {
            return None;
        }
        let Some(instructions) = elf.instructions(self.objects.generation, function, self.room)
        else {
            self.room = 0;
            return None;
        };
        if self
            .listing
            .contradicts(self.objects.generation, object, &instructions)
            && !self.has_functions_of(Some(object))
        {
            self.objects.reject(
                object,
                "it holds other code than code.json lists, so it is from another run",
            );
            return None;
        }
        let first_id = self.next_id;
        self.next_id = first_id.checked_add(instructions.len() as i32)?;
        self.room -= instructions.len();

        let mut onward = self
            .program
            .add(Some(object), &program_instructions(first_id, &instructions));
        let last = instructions
            .iter()
            .rfind(|it| !matches!(it.class, Class::Nop | Class::Other));
        if last.is_none_or(|last| !last.op.kind.never_falls_through()) {
            onward.push(end);
        }
        self.functions.push(LoadedFunction {
            object,
            start,
            first_id,
            instructions,
        });
        Some(onward)
    }

    fn load_listed(&mut self, object: Option<u64>) {
        if self.listed.is_empty() {
            self.line_shift = if self.functions.is_empty() {
                0
            } else {
                self.next_id
            };
            let Some(last_id) = self.listing.last_line().checked_add(self.line_shift) else {
                return;
            };
            self.next_id = last_id.saturating_add(1);
        }
        self.listed.insert(object);
        self.program.add(
            object,
            &self
                .listing
                .program_instructions(self.objects.generation, object, self.line_shift),
        );
    }

    /// Why some code was not found, and what to do about it.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for (source, opened) in self.objects.opened() {
            if let Err(reason) = opened {
                let message = format!("this code object is not used: {reason}");
                found.push(
                    Diagnostic::warning("code_object_unusable", message).in_file(&source.name),
                );
            }
        }
        // A load address is of no help while every code object is unusable.
        let is_hopeless =
            !found.is_empty() && self.objects.opened().all(|(_, opened)| opened.is_err());
        for (source, opened) in self.objects.opened() {
            if opened.as_ref().is_ok_and(|object| object.chip.is_none()) {
                let message = "it is for a chip that this release does not know, and is read as \
                               code of the trace's generation, so classes and waits may be wrong";
                found.push(Diagnostic::warning("unknown_chip", message).in_file(&source.name));
            }
        }
        let (mut absolute, mut missing, mut outside) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let unresolved = self
            .cursors
            .iter()
            .filter(|(_, cursor)| **cursor == CodeCursor::NOWHERE);
        for (&stated, _) in unresolved {
            let Some(id) = self.place(stated).object else {
                absolute.insert(stated.address);
                continue;
            };
            match self.objects.open(id) {
                ObjectState::Missing => _ = missing.insert(id),
                ObjectState::Usable(_) => _ = outside.insert(id),
                ObjectState::Unusable => {}
            }
        }

        if let Some(first) = absolute.first().filter(|_| !is_hopeless) {
            let message = format!(
                "the trace does not say which code object holds address {first:#x}, and it could \
                 not be inferred; put the code object beside the trace and give --load-address \
                 ID=ADDRESS"
            );
            found.push(Diagnostic::warning("load_address_unknown", message).times(absolute.len()));
        }
        if let Some(first) = missing.first() {
            let message = format!(
                "code object {first} is missing; put its *_code_object_id_{first}.out file, or the \
                 dispatch's code.json, beside the trace"
            );
            found.push(Diagnostic::warning("code_object_missing", message).times(missing.len()));
        }
        if self.room == 0 {
            let message = format!(
                "the traced functions have more than the limit of {MAX_INSTRUCTIONS} instructions"
            );
            found.push(Diagnostic::warning("code_too_large", message));
        } else {
            let message = "this code object has no instruction at an address where waves ran; it \
                           may be from another run";
            let sources = outside.into_iter().filter_map(|id| self.objects.source(id));
            found.extend(
                sources.map(|it| {
                    Diagnostic::warning("code_object_mismatch", message).in_file(&it.name)
                }),
            );
        }
        found
    }
}

/// Numbers instructions for the program, from `first_id` on.
pub(super) fn program_instructions(
    first_id: i32,
    instructions: &[Instruction],
) -> Vec<ProgramInstruction> {
    let numbered = |(instruction, code_id): (&Instruction, i32)| ProgramInstruction {
        code_id,
        address: instruction.address,
        length: instruction.length,
        op: instruction.op,
    };
    instructions
        .iter()
        .zip(first_id..=i32::MAX)
        .map(numbered)
        .collect()
}
