//! Changes by window of time: some in memory, and the rest in a temporary file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use super::change::Change;

/// Past this many changes in memory, some are written out.
pub const HELD_CHANGES: usize = 1 << 21;

#[derive(Default)]
pub struct Windows {
    held: BTreeMap<i64, Vec<Change>>,
    held_changes: usize,
    /// Windows are written out in turn, so that each has grown long when its turn comes.
    next_to_spill: i64,
    spilled: Vec<Piece>,
    file: Option<BufWriter<File>>,
    file_bytes: u64,
}

/// Some of one window's changes.
pub struct Piece {
    pub window: i64,
    content: Content,
}

enum Content {
    Held(Vec<Change>),
    Spilled { offset: u64, changes: usize },
}

pub struct SpillFile(Option<Mutex<File>>);

impl Windows {
    pub fn add(&mut self, window: i64, changes: &[Change]) {
        self.held
            .entry(window)
            .or_default()
            .extend_from_slice(changes);
        self.held_changes += changes.len();
    }

    /// Writes out no more than it must: the other threads would run out of work during one long write.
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
            let content = Content::Spilled {
                offset: self.file_bytes,
                changes: held.len(),
            };
            self.spilled.push(Piece { window, content });
            self.file_bytes += size_of_val(&*held) as u64;
            (self.held_changes, self.next_to_spill) = (self.held_changes - held.len(), window + 1);
        }
        Ok(())
    }

    /// The pieces come in the order of their windows.
    pub fn finish(self) -> io::Result<(Vec<Piece>, SpillFile)> {
        let mut pieces = self.spilled;
        pieces.extend(self.held.into_iter().map(|(window, held)| Piece {
            window,
            content: Content::Held(held),
        }));
        pieces.sort_unstable_by_key(|piece| piece.window);
        let file = self.file.map(BufWriter::into_inner).transpose()?;
        Ok((pieces, SpillFile(file.map(Mutex::new))))
    }
}

impl Piece {
    pub fn len(&self) -> usize {
        match self.content {
            Content::Held(ref held) => held.len(),
            Content::Spilled { changes, .. } => changes,
        }
    }

    /// Reads them into `buffer` if need be.
    pub fn changes<'a>(
        &'a self,
        file: &SpillFile,
        buffer: &'a mut Vec<Change>,
    ) -> io::Result<&'a [Change]> {
        match self.content {
            Content::Held(ref held) => Ok(held),
            Content::Spilled { offset, changes } => {
                buffer.resize(changes, Change::default());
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
