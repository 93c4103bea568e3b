//! Claims and commits: how a capture appears whole or not at all, among crashes and other writers.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::{Dataset, TableWriter, key};
use crate::schema::Table;
use crate::{Error, Result};

/// All that decides a capture's rows. Writers with equal recipes write equal files, so they need no lock.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Recipe {
    pub source: String,
    pub version: String,
    pub fingerprint: String,
    /// The options that change rows of this source, as text.
    #[serde(default)]
    pub options: String,
}

impl Recipe {
    /// How `self` departs from an earlier recipe, in words. `None` if it does not.
    pub fn change_from(&self, earlier: &Self) -> Option<String> {
        if self.source != earlier.source {
            Some(format!("from its {} files, not its {} files", earlier.source, self.source))
        } else if self.fingerprint != earlier.fingerprint {
            Some("from files with other names or sizes".to_owned())
        } else if self.options != earlier.options {
            Some(format!("with other options ({})", earlier.options))
        } else {
            (self.version != earlier.version).then(|| format!("by wavelake {}", earlier.version))
        }
    }
}

fn claim_key(capture_id: &str) -> String {
    format!("_wavelake/claims/{capture_id}")
}

impl Dataset {
    /// The recipe that the capture was claimed with. `None` if there is no readable claim.
    pub fn claimed_recipe(&self, capture_id: &str) -> Result<Option<Recipe>> {
        Ok(self.storage.read(&claim_key(capture_id))?.and_then(|content| serde_json::from_slice(&content).ok()))
    }

    /// Claims a capture for writing with `recipe`.
    pub fn claim(&self, capture_id: &str, recipe: &Recipe) -> Result<()> {
        let content = format!("{}\n", serde_json::json!(recipe));
        if self.storage.create_if_absent(&claim_key(capture_id), content.as_bytes())? {
            return Ok(());
        }
        let change = match self.claimed_recipe(capture_id)? {
            Some(earlier) => recipe.change_from(&earlier),
            None => Some("by a run whose claim is unreadable".to_owned()),
        };
        change.map_or(Ok(()), |change| {
            Err(Error::Dataset(format!(
                "capture {capture_id} was begun {change}. If that run is over, add --force to start again"
            )))
        })
    }

    /// Removes a capture, its row in `captures` first, and its claim last. Its labels stay for its next conversion.
    pub fn remove(&self, capture_id: &str) -> Result<()> {
        const { assert!(matches!(Table::ALL[0], Table::Captures)) };
        for &table in Table::ALL.iter().filter(|&&table| table != Table::Labels) {
            self.storage.delete(&key(table, capture_id))?;
        }
        self.storage.delete(&claim_key(capture_id))
    }

    pub fn transaction<'a>(&'a self, capture_id: &'a str) -> Transaction<'a> {
        Transaction { dataset: self, capture_id, writers: BTreeMap::new() }
    }
}

/// Files of one capture on their way into the dataset. Dropping it leaves no trace.
pub struct Transaction<'a> {
    dataset: &'a Dataset,
    capture_id: &'a str,
    writers: BTreeMap<Table, TableWriter>,
}

impl Transaction<'_> {
    /// Appends a row group.
    pub fn write(&mut self, table: Table, batch: &RecordBatch) -> Result<()> {
        match self.writers.entry(table) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.dataset.writer(table, self.capture_id)?),
        }
        .write(batch)
    }

    /// Publishes the files, and then the row of `captures` that makes them count. Returns the bytes written.
    pub fn commit(self, capture: &RecordBatch) -> Result<u64> {
        let mut last = self.dataset.writer(Table::Captures, self.capture_id)?;
        last.write(capture)?;
        let files = self.writers.into_values().map(TableWriter::finish).collect::<Result<Vec<_>>>()?;
        let last = last.finish()?;
        let sizes = files.iter().chain([&last]).filter_map(|(_, file)| file.as_file().metadata().ok());
        let bytes = sizes.map(|metadata| metadata.len()).sum();
        self.dataset.storage.publish(files)?;
        self.dataset.storage.publish(vec![last])?;
        Ok(bytes)
    }
}
