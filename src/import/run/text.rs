//! Text in run files.

use std::io::Read;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustc_hash::FxHashSet;

use crate::model::InputFile;
use crate::{Error, Result};

/// How much is read from a file at a time.
const BUFFER_BYTES: usize = 1 << 16;

/// The file's content, [`as_text`].
pub fn open_text(file: &InputFile) -> Result<Box<dyn Read>> {
    let bytes = file
        .open()
        .map_err(Error::io("read", file.path.display()))?;
    Ok(Box::new(as_text(bytes)))
}

/// The bytes as UTF-8, with whatever is not valid replaced.
pub fn as_text(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build_with_buffer(bytes, vec![0; BUFFER_BYTES])
        .expect("the buffer holds a character")
}

/// The first bytes of a file, which tell its format. Fewer if it is short or unreadable.
pub fn first_bytes(file: &InputFile) -> Vec<u8> {
    const LENGTH: u64 = 4096;
    let mut start = Vec::new();
    // Whoever reads the file reports the failure.
    let _ = file
        .open()
        .and_then(|bytes| bytes.take(LENGTH).read_to_end(&mut start));
    start
}

pub fn non_empty(text: &str) -> Option<Arc<str>> {
    (!text.is_empty()).then(|| text.into())
}

/// Shares one copy among the rows that repeat a name. It forgets all once it is full, so that ever
/// new names take no more memory.
#[derive(Default)]
pub struct Names {
    known: FxHashSet<Arc<str>>,
    bytes: usize,
}

impl Names {
    const MAX_BYTES: usize = 4 << 20;
    /// What the set and the allocator take for a name, besides its text.
    const OVERHEAD_BYTES: usize = 64;

    pub fn get(&mut self, name: &str) -> Arc<str> {
        if let Some(known) = self.known.get(name) {
            return known.clone();
        }
        if self.bytes > Self::MAX_BYTES {
            self.known.clear();
            self.bytes = 0;
        }
        self.bytes += name.len() + Self::OVERHEAD_BYTES;
        let name: Arc<str> = name.into();
        self.known.insert(name.clone());
        name
    }
}
