//! The new dataset while `compact` writes it.

use std::sync::Arc;

use crate::dataset::create::refuse_delta_tables;
use crate::dataset::layout::MANIFEST;
use crate::dataset::manifest::{CompactedFile, Manifest};
use crate::dataset::{Dataset, json_line};
use crate::storage::Storage;
use crate::{Error, Result};

/// A dataset whose manifest says `unfinished`, so that nothing reads it or adds to it. A later run
/// may take it over.
pub struct Reservation {
    pub dataset: Dataset,
}

impl Reservation {
    /// Reserves the location. An unfinished earlier attempt loses it, and its files are deleted.
    pub fn new(storage: Arc<dyn Storage>) -> Result<Self> {
        refuse_delta_tables(&*storage)?;
        let manifest = Manifest {
            unfinished: Some(format!("{:016x}", fastrand::u64(..))),
            ..Manifest::new()
        };
        let reservation = Self {
            dataset: Dataset::new(storage.clone(), manifest),
        };
        let dataset = &reservation.dataset;
        let earlier = storage.read(MANIFEST)?;
        match &earlier {
            None => dataset.refuse_foreign_files()?,
            Some(content) => refuse_finished(content, &*storage)?,
        }
        reservation.replace_manifest(earlier.as_deref(), &dataset.manifest)?;
        for (table, names) in dataset.list_tables()? {
            for file in names.into_iter().flat_map(CompactedFile::try_from) {
                reservation.confirm()?;
                storage.delete(&file.key(table))?;
            }
        }
        dataset.publish_placeholders()?;
        Ok(reservation)
    }

    /// Fails if another run has taken over.
    pub fn confirm(&self) -> Result<()> {
        match self.dataset.storage.read(MANIFEST)? {
            Some(content) if content == json_line(&*self.dataset.manifest) => Ok(()),
            _ => Err(self.taken_over()),
        }
    }

    /// Makes the dataset appear.
    pub fn finish(&self, manifest: &Manifest) -> Result<()> {
        self.replace_manifest(Some(&json_line(&*self.dataset.manifest)), manifest)
    }

    fn replace_manifest(&self, expected: Option<&[u8]>, manifest: &Manifest) -> Result<()> {
        let staged = self.dataset.stage_json(MANIFEST, manifest)?;
        if !self
            .dataset
            .storage
            .publish_if(MANIFEST, expected, staged)?
        {
            return Err(self.taken_over());
        }
        Ok(())
    }

    fn taken_over(&self) -> Error {
        Error::busy(format!(
            "another run has begun to write {}, so this one stops",
            self.dataset.storage.uri("")
        ))
    }
}

fn refuse_finished(manifest: &[u8], storage: &dyn Storage) -> Result<()> {
    match Manifest::parse(manifest, &storage.uri(MANIFEST))?.unfinished {
        Some(_) => Ok(()),
        None => Err(Error::dataset(format!(
            "{} is a dataset already. Give compact a new folder",
            storage.uri("")
        ))),
    }
}
