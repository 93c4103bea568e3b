//! Reads one JSON file of a folder.

use super::fault::Parsed;
use crate::model::{Diagnostic, InputFile};

/// Files are read whole. The largest seen in use are tens of megabytes.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// Hands the file's text to `parse`. Any failure becomes the diagnostic for a lost file.
pub fn parse_file<T>(
    file: &InputFile,
    parse: impl FnOnce(&str) -> Parsed<T>,
) -> Result<T, Diagnostic> {
    let lost = |kind, cause| {
        let message = format!(
            "{cause}, so what it held is left out. Copy it again, or convert the .att files"
        );
        Diagnostic::data_loss(kind, message).in_file(&file.name())
    };
    let content = file
        .read(MAX_FILE_BYTES)
        .map_err(|cause| lost("unreadable_file", format!("unreadable ({cause})")))?;
    parse(&encoding_rs::UTF_8.decode(&content).0)
        .map_err(|fault| lost("malformed_file", fault.to_string()))
}
