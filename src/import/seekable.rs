//! Formats that are read out of order need a plain local file.

use std::io::{self, Read};
use std::path::PathBuf;

use crate::model::InputFile;
use crate::scratch::ScratchFile;

const MAX_UNPACKED_BYTES: u64 = 64 << 30;

/// The path of the content with gzip undone. If that took a temporary copy, it is returned too, and
/// must be kept while the path is used.
pub fn seekable(file: &InputFile) -> io::Result<(PathBuf, Option<ScratchFile>)> {
    if !file.is_gzipped() {
        return Ok((file.local_path()?.into(), None));
    }
    let mut copy = ScratchFile::new()?;
    if io::copy(&mut file.open()?.take(MAX_UNPACKED_BYTES + 1), &mut copy)? > MAX_UNPACKED_BYTES {
        return Err(io::Error::other(
            "it unpacks to more than the limit of 64 GiB. Unpack it yourself",
        ));
    }
    Ok((copy.path().into(), Some(copy)))
}
