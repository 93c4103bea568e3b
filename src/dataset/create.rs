//! Creating a dataset. It is safe to repeat and to race: every writer writes the same files, and
//! the manifest last.

use std::panic::resume_unwind;
use std::sync::{Arc, PoisonError};

use super::layout::{MANIFEST, PLACEHOLDER_ID, file_name, key};
use super::manifest::Manifest;
use super::{Dataset, ask_about_each};
use crate::schema::Table;
use crate::storage::Storage;
use crate::{Error, Result};

impl Dataset {
    /// Opens a dataset and calls `write` with it. A new one is created while `write` runs, since
    /// creating is mostly waiting for syncs.
    pub fn write_to<T: Send>(
        storage: Arc<dyn Storage>,
        write: impl FnOnce(&Self) -> T + Send,
    ) -> Result<T> {
        refuse_delta_tables(&*storage)?;
        if let Some(dataset) = Self::existing(storage.clone())? {
            return Ok(write(&dataset));
        }
        let dataset = Self {
            is_new: true,
            ..Self::new(storage.clone(), Manifest::new())
        };
        if let Err(refusal) = dataset.refuse_foreign_files() {
            // They may be the files of a faster writer.
            return Ok(write(&Self::existing(storage)?.ok_or(refusal)?));
        }
        std::thread::scope(|scope| {
            let mut exists = dataset
                .exists
                .write()
                .unwrap_or_else(PoisonError::into_inner);
            let writing = scope.spawn(|| write(&dataset));
            let created = dataset.create();
            *exists = created.is_ok();
            drop(exists);
            let written = writing.join().unwrap_or_else(|panic| resume_unwind(panic));
            created.map(|()| written)
        })
    }

    /// Waits while the dataset is being created, and says whether it is there.
    pub fn await_creation(&self) -> bool {
        self.exists.read().is_ok_and(|exists| *exists)
    }

    fn create(&self) -> Result<()> {
        self.publish_placeholders()?;
        let manifest = self.stage_json(MANIFEST, &*self.manifest)?;
        if self.storage.publish_if(MANIFEST, None, manifest)? {
            return Ok(());
        }
        // Another writer was faster. The captures under way here are of the newest version, and
        // were not looked for in compacted files.
        match Self::existing(self.storage.clone())? {
            Some(first)
                if first.version() == self.version() && first.manifest.compacted.is_empty() =>
            {
                Ok(())
            }
            _ => Err(self.contended(MANIFEST)),
        }
    }

    pub(super) fn refuse_foreign_files(&self) -> Result<()> {
        let placeholder = file_name(PLACEHOLDER_ID);
        for (table, names) in self.list_tables()? {
            if let Some(name) = names.iter().find(|name| **name != placeholder) {
                return Err(Error::dataset(format!(
                    "{} is in the way: a dataset needs that folder for a table. \
                     Choose another output folder",
                    self.storage.uri(&format!("{}/{name}", table.name()))
                )));
            }
        }
        Ok(())
    }

    pub(super) fn publish_placeholders(&self) -> Result<()> {
        let placeholder = |table| self.writer(table, key(table, PLACEHOLDER_ID))?.finish();
        let placeholders = self.tables().into_iter().map(placeholder);
        self.storage.publish(placeholders.collect::<Result<_>>()?)
    }
}

/// A Delta table would not see files added beside its log, and its `VACUUM` would delete them.
pub(super) fn refuse_delta_tables(storage: &dyn Storage) -> Result<()> {
    let of_tables = Table::ALL
        .iter()
        .map(|table| format!("{}/_delta_log", table.name()));
    let logs = Vec::from_iter(of_tables.chain(["_delta_log".to_owned()]));
    let found = ask_about_each(storage, &logs, |log| storage.has_folder(log))?;
    match found.iter().position(|&is_there| is_there) {
        Some(index) => Err(Error::dataset(format!(
            "{} belongs to a Delta table, whose files only Delta may change. \
             Write to another dataset",
            storage.uri(&logs[index])
        ))),
        None => Ok(()),
    }
}
