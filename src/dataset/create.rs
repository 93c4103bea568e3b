//! Creating a dataset. It is safe to repeat and to race: every writer writes the same files, the manifest last.

use std::sync::{Arc, PoisonError};

use super::layout::{MANIFEST, Manifest, PLACEHOLDER_ID, file_name};
use super::{Dataset, ask_about_each};
use crate::schema::Table;
use crate::storage::Storage;
use crate::{Error, Result};

impl Dataset {
    /// Opens a dataset for `write`, or creates one while that runs, since creating is mostly waiting for syncs.
    pub fn write_to<T: Send>(
        storage: Arc<dyn Storage>,
        write: impl FnOnce(&Self) -> T + Send,
    ) -> Result<T> {
        refuse_delta_tables(&*storage)?;
        if let Some(dataset) = Self::existing(storage.clone())? {
            return Ok(write(&dataset));
        }
        let dataset = Self::with(storage.clone(), Manifest::new());
        if let Err(refusal) = dataset.refuse_strays() {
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
            let written = writing
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            created.map(|()| written)
        })
    }

    /// Waits while the dataset is being created, and says whether it is there.
    pub fn await_creation(&self) -> bool {
        self.exists.read().is_ok_and(|exists| *exists)
    }

    fn create(&self) -> Result<()> {
        self.publish_placeholders()?;
        if self
            .storage
            .publish_if(MANIFEST, None, self.stage_json(MANIFEST, &*self.manifest)?)?
        {
            return Ok(());
        }
        // The captures under way were not looked for in compacted files.
        let is_alike = Self::existing(self.storage.clone())?
            .is_some_and(|first| first.manifest.compacted.is_empty());
        if is_alike {
            Ok(())
        } else {
            Err(self.busy(MANIFEST))
        }
    }

    pub(super) fn refuse_strays(&self) -> Result<()> {
        for (table, names) in self.list_tables()? {
            if let Some(stray) = names
                .into_iter()
                .find(|name| *name != file_name(PLACEHOLDER_ID))
            {
                let stray = self.storage.uri(&format!("{}/{stray}", table.name()));
                return Err(Error::dataset(format!(
                    "{stray} is in the way: a dataset needs that folder for a table. Choose another output folder"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn publish_placeholders(&self) -> Result<()> {
        let placeholders = Table::ALL
            .iter()
            .map(|&table| self.writer(table, PLACEHOLDER_ID)?.finish());
        self.storage.publish(placeholders.collect::<Result<_>>()?)
    }
}

/// A Delta table would not see files added beside its log, and its `VACUUM` would delete them.
pub(super) fn refuse_delta_tables(storage: &dyn Storage) -> Result<()> {
    let folders = Table::ALL
        .iter()
        .map(|table| format!("{}/_delta_log", table.name()));
    let logs: Vec<_> = folders.chain(["_delta_log".to_owned()]).collect();
    let found = ask_about_each(storage, &logs, |log| storage.has_folder(log))?;
    logs.iter().zip(found).find(|(_, found)| *found).map_or(Ok(()), |(log, _)| {
        Err(Error::dataset(format!(
            "{} belongs to a Delta table, whose files only Delta may change. Write to another dataset",
            storage.uri(log)
        )))
    })
}
