//! Finds the files that are captures by themselves.

use super::capture::{CaptureFiles, Find};
use crate::import::standalone::{FORMATS, Recognition, StandaloneFile, StandaloneFormat};
use crate::model::InputFile;

pub fn by_name(file: &InputFile) -> Option<Find> {
    let format = FORMATS.iter().find(|format| (format.has_name)(file))?;
    Some(capture(format, file))
}

pub fn by_content(file: &InputFile) -> Option<Find> {
    FORMATS.iter().find_map(|format| recognise(format, file))
}

/// For a walk, which opens only local files with a telling extension.
pub fn in_walk(file: &InputFile) -> Option<Find> {
    let is_worth_opening = |format: &&StandaloneFormat| {
        let name = file.plain_name();
        let mut extensions = format.shared_extensions.iter();
        file.fetch.is_none() && extensions.any(|extension| name.ends_with(extension))
    };
    by_name(file).or_else(|| {
        let mut formats = FORMATS.iter().filter(is_worth_opening);
        formats.find_map(|format| recognise(format, file))
    })
}

fn recognise(format: &'static StandaloneFormat, file: &InputFile) -> Option<Find> {
    match (format.recognise)(file) {
        Recognition::Capture => Some(capture(format, file)),
        Recognition::LookAlike(explanation) => Some(Find::LookAlike(explanation)),
        Recognition::Unrelated => None,
    }
}

fn capture(format: &'static StandaloneFormat, file: &InputFile) -> Find {
    let file = file.clone();
    Find::Capture(CaptureFiles::Standalone(StandaloneFile { format, file }))
}
