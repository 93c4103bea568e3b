//! A temporary file that takes blocks of bytes and gives them back.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;

/// A shared handle. The file is made at the first write, and has no name, so nothing is left behind.
///
/// Writers and readers sit in inner loops that cannot fail. So the first failure is kept, and
/// whoever passes on what was read must call [`SpillFile::check`] first.
#[derive(Clone, Debug, Default)]
pub struct SpillFile(Arc<Mutex<State>>);

/// Where a block lies in its file.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    offset: u64,
    pub bytes: usize,
}

#[derive(Debug, Default)]
struct State {
    file: Option<BufWriter<File>>,
    bytes: u64,
    /// Whether a read has moved the file's position from its end.
    has_moved: bool,
    failure: Option<io::Error>,
}

impl State {
    fn append(&mut self, block: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(BufWriter::with_capacity(
                BUFFER_BYTES,
                tempfile::tempfile()?,
            )),
        };
        if std::mem::take(&mut self.has_moved) {
            file.seek(SeekFrom::End(0))?;
        }
        file.write_all(block)
    }

    fn read(&mut self, offset: u64, block: &mut [u8]) -> io::Result<()> {
        let file = self.file.as_mut().ok_or(io::ErrorKind::NotFound)?;
        self.has_moved = true;
        file.seek(SeekFrom::Start(offset))?;
        file.get_mut().read_exact(block)
    }
}

impl SpillFile {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn append(&self, block: &[u8]) -> Extent {
        let mut state = self.state();
        if state.failure.is_none() {
            state.failure = state.append(block).err();
        }
        let (offset, bytes) = (state.bytes, block.len());
        state.bytes += bytes as u64;
        Extent { offset, bytes }
    }

    /// `None` once the file has failed.
    pub fn read(&self, extent: Extent) -> Option<Vec<u8>> {
        let mut block = vec![0; extent.bytes];
        let mut state = self.state();
        if state.failure.is_none() {
            state.failure = state.read(extent.offset, &mut block).err();
        }
        state.failure.is_none().then_some(block)
    }

    /// Fails if any write or read has.
    pub fn check(&self) -> Result<()> {
        let Some(cause) = &self.state().failure else {
            return Ok(());
        };
        let cause = io::Error::new(cause.kind(), cause.to_string());
        let action = "use a temporary file (set TMPDIR to move it) in";
        Err(Error::io(action, std::env::temp_dir().display())(cause))
    }

    #[cfg(test)]
    pub fn fail(&self) {
        self.state().failure = Some(io::ErrorKind::StorageFull.into());
    }
}
