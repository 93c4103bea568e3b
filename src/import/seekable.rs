//! Formats that are read out of order need a plain local file.

use std::io::{self, Read};
use std::path::PathBuf;

use tempfile::NamedTempFile;

use crate::model::InputFile;

const MAX_UNPACKED_BYTES: u64 = 64 << 30;

/// The path of the content with gzip undone, and the temporary copy, if one was needed, to keep meanwhile.
pub fn seekable(file: &InputFile) -> io::Result<(PathBuf, Option<NamedTempFile>)> {
    if !file.is_gzipped() {
        return Ok((file.local_path()?.into(), None));
    }
    let mut copy = NamedTempFile::new()?;
    if io::copy(&mut file.open()?.take(MAX_UNPACKED_BYTES + 1), &mut copy)? > MAX_UNPACKED_BYTES {
        return Err(io::Error::other(
            "it unpacks to more than the limit of 64 GiB. Unpack it yourself",
        ));
    }
    Ok((copy.path().into(), Some(copy)))
}
