//! Where a dataset's captures were read from.

use std::cmp::Reverse;

use super::layout::capture_id_of;
use super::read::texts;
use super::{Dataset, TableFile, read_each};
use crate::Result;
use crate::schema::Table;

/// Each loose capture costs a read, so only this many are looked at.
const MAX_LOOSE_CAPTURES: usize = 1000;

pub struct CaptureOrigin {
    pub id: String,
    pub path: String,
    pub fingerprint: String,
}

impl Dataset {
    /// The origins of the captures whose id is wanted: of all compacted ones, and of the newest
    /// [`MAX_LOOSE_CAPTURES`] others. A file that cannot be read is left to `verify`.
    pub fn origins(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<CaptureOrigin>> {
        if self.is_new {
            return Ok(Vec::new());
        }
        let mut listed = self.storage.list_with_times(Table::Captures.name())?;
        listed.sort_by_key(|&(_, written)| Reverse(written));
        let ids = listed.iter().filter_map(|(name, _)| capture_id_of(name));
        let newest = ids.filter(|id| is_wanted(id)).take(MAX_LOOSE_CAPTURES);
        let loose = newest.map(|id| self.file(Table::Captures, id));
        let files = Vec::from_iter(loose.chain(self.compacted_files(Table::Captures)));
        let origins = read_each(&*self.storage, &files, |file| Ok(self.origins_in(file)))?;
        let origins = origins.into_iter().flatten();
        Ok(origins.filter(|origin| is_wanted(&origin.id)).collect())
    }

    fn origins_in(&self, file: &TableFile) -> Vec<CaptureOrigin> {
        let batches = self.read(file, &["capture_id", "path", "input_fingerprint"]);
        let mut origins = Vec::new();
        for batch in batches.unwrap_or_default() {
            let (ids, paths) = (texts(&batch, "capture_id"), texts(&batch, "path"));
            let fingerprints = texts(&batch, "input_fingerprint");
            origins.extend(
                ids.zip(paths)
                    .zip(fingerprints)
                    .map(|((id, path), fingerprint)| CaptureOrigin {
                        id: id.unwrap_or_default().to_owned(),
                        path: path.unwrap_or_default().to_owned(),
                        fingerprint: fingerprint.unwrap_or_default().to_owned(),
                    }),
            );
        }
        origins
    }
}
