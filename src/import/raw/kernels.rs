//! Numbers the kernels of a capture by the addresses at which their waves start, and names them at
//! the end.

use rustc_hash::FxHashMap;

use super::library::CodeLibrary;
use crate::model::{Diagnostic, Kernel};
use crate::sqtt::Pc;
use crate::sqtt::stitch::StitchStats;

#[derive(Default)]
pub(super) struct KernelTable {
    /// Each id is here twice: by the address in the trace, and by that within its code object.
    ids: FxHashMap<Pc, i32>,
    /// The entry of kernel 1, 2 and so on.
    pub entries: Vec<Pc>,
    /// How the waves of each fitted their code, by id.
    pub stitch_stats: FxHashMap<i32, StitchStats>,
}

impl KernelTable {
    pub fn id(&mut self, stated: Pc, library: &CodeLibrary) -> i32 {
        if let Some(&id) = self.ids.get(&stated) {
            return id;
        }
        let id = *self.ids.entry(library.place(stated)).or_insert_with(|| {
            self.entries.push(stated);
            self.entries.len() as i32
        });
        self.ids.insert(stated, id);
        id
    }

    /// Each id with its entry, placed in its code object.
    pub fn placed(&self, library: &CodeLibrary) -> impl Iterator<Item = (i32, Pc)> {
        (1..)
            .zip(&self.entries)
            .map(|(id, &stated)| (id, library.place(stated)))
    }

    /// Whether the kernel's waves did not fit the code at its address, so that this code cannot
    /// name it.
    pub fn is_refuted(&self, id: i32) -> bool {
        self.stitch_stats
            .get(&id)
            .is_some_and(|stats| stats.placed == 0 && stats.stops > 0)
    }

    pub fn diagnostics(&self, library: &CodeLibrary) -> impl Iterator<Item = Diagnostic> {
        let refuted = self.placed(library).filter(|&(id, _)| self.is_refuted(id));
        let message = "its kernel at the traced address does not match what any wave executed; use \
                       the file of the traced run";
        refuted.map(move |(_, entry)| {
            let source = entry.object.and_then(|id| library.objects.source(id));
            let source = source.filter(|_| !library.listed.contains(&entry.object));
            let file = source.map_or("code.json", |source| &source.name);
            Diagnostic::warning("code_object_mismatch", message).in_file(file)
        })
    }

    pub fn rows(&self, library: &CodeLibrary) -> Vec<Kernel> {
        let row = |(kernel_id, entry): (i32, Pc)| {
            let code_object_id = entry.object.map(|id| id as i64);
            let unnamed = Kernel {
                kernel_id,
                code_object_id,
                address: Some(entry.address as i64),
                ..Kernel::default()
            };
            let symbol = library
                .objects
                .function_at(entry)
                .filter(|_| !library.listed.contains(&entry.object));
            if self.is_refuted(kernel_id) {
                unnamed
            } else if let Some((object, function)) = symbol
                && let Some(name) = object.name_of(function)
            {
                let label = entry
                    .object
                    .and_then(|id| library.objects.source(id)?.label.as_ref());
                let name = label.map(|label| format!("{name}@{label}")).unwrap_or(name);
                let descriptor = function.descriptor;
                Kernel {
                    name: Some(name),
                    address: Some(function.addresses.start as i64),
                    vgpr_count: descriptor.zip(object.chip).map(|(it, chip)| it.vgprs(chip)),
                    lds_bytes: descriptor.map(|it| it.lds_bytes.into()),
                    wave_size: descriptor.map(|it| it.wave_size()),
                    ..unnamed
                }
            } else if let Some(listed) = library.listing.kernel_at(entry) {
                Kernel {
                    kernel_id,
                    code_object_id,
                    address: listed.address.or(unnamed.address),
                    ..listed.clone()
                }
            } else {
                unnamed
            }
        };
        self.placed(library).map(row).collect()
    }
}
