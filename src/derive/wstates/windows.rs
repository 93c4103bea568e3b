//! Changes by window of time: some in memory, and the rest in a temporary file.

use std::collections::BTreeMap;

use super::change::PackedChange;
use crate::Result;
use crate::spill::{Extent, SpillFile};

/// Past this many changes in memory, some are written out.
pub const HELD_CHANGES: usize = 1 << 21;

#[derive(Default)]
pub struct Windows {
    held: BTreeMap<i64, Vec<PackedChange>>,
    held_changes: usize,
    /// Windows are written out in turn, so that each has grown long when its turn comes.
    next_to_spill: i64,
    spilled: Vec<WindowPart>,
    file: SpillFile,
}

/// Some of one window's changes.
pub struct WindowPart {
    pub window: i64,
    storage: PartStorage,
}

enum PartStorage {
    Held(Vec<PackedChange>),
    Spilled(Extent),
}

impl Windows {
    pub fn add(&mut self, window: i64, changes: &[PackedChange]) {
        self.held
            .entry(window)
            .or_default()
            .extend_from_slice(changes);
        self.held_changes += changes.len();
    }

    /// Spills until at most `changes` are in memory, and no further: the other threads would run
    /// out of work during one long write.
    pub fn hold_at_most(&mut self, changes: usize) -> Result<()> {
        while self.held_changes > changes {
            let Some((window, held)) = self
                .held
                .extract_if(self.next_to_spill.., |_, _| true)
                .next()
            else {
                self.next_to_spill = i64::MIN;
                continue;
            };
            let storage = PartStorage::Spilled(self.file.append(held.as_flattened()));
            self.spilled.push(WindowPart { window, storage });
            (self.held_changes, self.next_to_spill) = (self.held_changes - held.len(), window + 1);
        }
        self.file.check()
    }

    /// Returns all parts in the order of their windows, and the file that has the spilled ones.
    pub fn finish(self) -> (Vec<WindowPart>, SpillFile) {
        let mut parts = self.spilled;
        parts.extend(self.held.into_iter().map(|(window, held)| WindowPart {
            window,
            storage: PartStorage::Held(held),
        }));
        parts.sort_unstable_by_key(|part| part.window);
        (parts, self.file)
    }
}

impl WindowPart {
    pub fn len(&self) -> usize {
        match self.storage {
            PartStorage::Held(ref held) => held.len(),
            PartStorage::Spilled(extent) => extent.bytes / size_of::<PackedChange>(),
        }
    }

    /// Hands the changes to `take`, unless the file has failed.
    pub fn read(&self, file: &SpillFile, take: impl FnOnce(&[PackedChange])) {
        match self.storage {
            PartStorage::Held(ref held) => take(held),
            PartStorage::Spilled(extent) => {
                take(file.read(extent).unwrap_or_default().as_chunks().0)
            }
        }
    }
}
