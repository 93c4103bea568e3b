//! Changes by window of time: some in memory, and the rest in a temporary file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use super::change::PackedChange;

/// Past this many changes in memory, some are written out.
pub const HELD_CHANGES: usize = 1 << 21;

#[derive(Default)]
pub struct Windows {
    held: BTreeMap<i64, Vec<PackedChange>>,
    held_changes: usize,
    /// Windows are written out in turn, so that each has grown long when its turn comes.
    next_to_spill: i64,
    spilled: Vec<WindowPart>,
    file: Option<BufWriter<File>>,
    file_bytes: u64,
}

/// Some of one window's changes.
pub struct WindowPart {
    pub window: i64,
    storage: PartStorage,
}

enum PartStorage {
    Held(Vec<PackedChange>),
    Spilled { offset: u64, changes: usize },
}

pub struct SpillFile(Option<Mutex<File>>);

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
    pub fn hold_at_most(&mut self, changes: usize) -> io::Result<()> {
        while self.held_changes > changes {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(BufWriter::with_capacity(1 << 16, tempfile::tempfile()?)),
            };
            let Some((window, held)) = self
                .held
                .extract_if(self.next_to_spill.., |_, _| true)
                .next()
            else {
                self.next_to_spill = i64::MIN;
                continue;
            };
            file.write_all(held.as_flattened())?;
            let storage = PartStorage::Spilled {
                offset: self.file_bytes,
                changes: held.len(),
            };
            self.spilled.push(WindowPart { window, storage });
            self.file_bytes += size_of_val(&*held) as u64;
            (self.held_changes, self.next_to_spill) = (self.held_changes - held.len(), window + 1);
        }
        Ok(())
    }

    /// Returns all parts in the order of their windows, and the file that has the spilled ones.
    pub fn finish(self) -> io::Result<(Vec<WindowPart>, SpillFile)> {
        let mut parts = self.spilled;
        parts.extend(self.held.into_iter().map(|(window, held)| WindowPart {
            window,
            storage: PartStorage::Held(held),
        }));
        parts.sort_unstable_by_key(|part| part.window);
        let file = self.file.map(BufWriter::into_inner).transpose()?;
        Ok((parts, SpillFile(file.map(Mutex::new))))
    }
}

impl WindowPart {
    pub fn len(&self) -> usize {
        match self.storage {
            PartStorage::Held(ref held) => held.len(),
            PartStorage::Spilled { changes, .. } => changes,
        }
    }

    /// The changes, which are read into `buffer` if they were spilled.
    pub fn changes<'a>(
        &'a self,
        file: &SpillFile,
        buffer: &'a mut Vec<PackedChange>,
    ) -> io::Result<&'a [PackedChange]> {
        match self.storage {
            PartStorage::Held(ref held) => Ok(held),
            PartStorage::Spilled { offset, changes } => {
                buffer.resize(changes, PackedChange::default());
                let mut file = file
                    .0
                    .as_ref()
                    .and_then(|file| file.lock().ok())
                    .ok_or(io::ErrorKind::NotFound)?;
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(buffer.as_flattened_mut())?;
                Ok(buffer)
            }
        }
    }
}
