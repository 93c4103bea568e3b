//! Formats that are read out of order need a plain local file.

use std::io;
use std::path::PathBuf;

use tempfile::NamedTempFile;

use crate::model::InputFile;

/// The path of the content with gzip undone, and the temporary copy, if one was needed, to keep meanwhile.
pub fn seekable(file: &InputFile) -> io::Result<(PathBuf, Option<NamedTempFile>)> {
    if !file.is_gzipped() {
        return Ok((file.local_path()?.into(), None));
    }
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut file.open()?, &mut copy)?;
    Ok((copy.path().into(), Some(copy)))
}
