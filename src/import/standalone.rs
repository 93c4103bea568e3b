//! The formats in which one file is one capture. Discovery and conversion know them only from here.

use super::raw::RawOptions;
use super::rgp;
use crate::Result;
use crate::model::{Facts, InputFile, Sink};

/// The first format that claims a file gets it.
pub const FORMATS: &[StandaloneFormat] = &[StandaloneFormat {
    source: "rgp",
    has_name: rgp::has_rgp_name,
    shared_extensions: &[".rdf", ".rmv"],
    recognise: |file| Recognition::from_check(rgp::recognise(file)),
    import: rgp::import,
    decodes_tokens: true,
    why_empty: "its SQTT data is absent, empty or has no wave traced in detail. Capture with \
                instruction timing on",
}];

#[derive(Debug)]
pub struct StandaloneFormat {
    /// The value of `captures.source`. It is part of the `capture_id`, so it never changes.
    pub source: &'static str,
    /// Whether the name alone makes a file a capture.
    pub has_name: fn(&InputFile) -> bool,
    /// A walk passes the local files with these endings to `recognise`.
    pub shared_extensions: &'static [&'static str],
    /// Judges a file of any name by its content.
    pub recognise: fn(&InputFile) -> Recognition,
    pub import: fn(&InputFile, &RawOptions, &mut dyn Sink) -> Result<Facts>,
    /// Whether its rows depend on the [`RawOptions`].
    pub decodes_tokens: bool,
    /// The likely cause of a capture without rows, and its remedy.
    pub why_empty: &'static str,
}

/// What a format makes of a file's content.
pub enum Recognition {
    Capture,
    /// The file is in the format's container but is no capture. The error says what it is.
    LookAlike(crate::Error),
    Unrelated,
}

impl Recognition {
    fn from_check(check: Option<Result<()>>) -> Self {
        match check {
            Some(Ok(())) => Self::Capture,
            Some(Err(explanation)) => Self::LookAlike(explanation),
            None => Self::Unrelated,
        }
    }
}

/// A file that is a capture by itself.
#[derive(Clone, Debug)]
pub struct StandaloneFile {
    pub format: &'static StandaloneFormat,
    pub file: InputFile,
}
