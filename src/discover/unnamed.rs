//! Finds the runs whose files have no telling name, by a look at each file's start.

use super::folders::is_url;
use crate::import::run::{FileKind, RunFormat, formats};
use crate::model::InputFile;
use crate::storage;

pub struct Recognised<'a> {
    pub format: &'static dyn RunFormat,
    pub kind: &'static FileKind,
    pub file: &'a InputFile,
}

pub fn recognise<'a>(files: impl Iterator<Item = &'a InputFile>) -> Vec<Recognised<'a>> {
    let (remote, local): (Vec<_>, Vec<_>) = files.partition(|file| is_url(&file.path));
    // Each look at an object takes a request.
    let remote = storage::concurrently(&remote, |file| Ok(by_content(file)));
    let local = local.into_iter().map(by_content);
    local.chain(remote.unwrap_or_default()).flatten().collect()
}

fn by_content(file: &InputFile) -> Option<Recognised<'_>> {
    formats::ALL.iter().find_map(|&format| {
        let kind = format.recognise_in_walk(file)?;
        Some(Recognised { format, kind, file })
    })
}
