//! A dataset for the occasion.

use crate::Result;
use crate::scratch::Scratch;

/// A place under `TMPDIR` to convert into, for asking about profiler output without keeping a
/// dataset. It is removed when dropped, so keep it for as long as the dataset is read.
#[derive(Debug)]
pub struct TemporaryDataset {
    location: String,
    _folder: Scratch,
}

impl TemporaryDataset {
    /// Makes the place. The first conversion into it creates the dataset.
    pub fn new() -> Result<Self> {
        let folder = Scratch::new()?;
        Ok(Self {
            location: folder.path().to_string_lossy().into_owned(),
            _folder: folder,
        })
    }

    /// The path to give where a dataset is asked for.
    pub fn location(&self) -> &str {
        &self.location
    }
}
