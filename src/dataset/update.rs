//! Updates: how a compacted capture gains tables although compacted files never change.
//!
//! A table in which the capture has no compacted rows takes a loose file, which every engine reads.
//! A second row of `captures` there would double the capture. So the new row and the new
//! diagnostics lie under `_wavelake/`, and wavelake reads them in place of the compacted ones. The
//! new row commits the update, and `compact` folds it in.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{capture_id_of, key, update_folder, update_key};
use super::row::{CaptureCounts, CommittedRow};
use super::{Dataset, TableFile};
use crate::Result;
use crate::schema::Table;

/// The tables whose compacted rows an update replaces.
const REPLACED: [Table; 2] = [Table::Captures, Table::Diagnostics];

/// Whether a capture's rows of `table` are those of its update, if it has `compacted_rows` there.
pub fn comes_from_update(table: Table, compacted_rows: u64) -> bool {
    compacted_rows == 0 || REPLACED.contains(&table)
}

/// The counts of updates, by capture id.
#[derive(Default)]
pub struct Updates(BTreeMap<String, CaptureCounts>);

impl Updates {
    /// The update of `capture`, if that holds its rows of `table`.
    pub fn of(&self, capture: &CaptureCounts, table: Table) -> Option<&CaptureCounts> {
        let applies = capture.is_compacted && comes_from_update(table, capture.rows(table));
        self.0.get(&capture.id).filter(|_| applies)
    }
}

impl Extend<CaptureCounts> for Updates {
    fn extend<I: IntoIterator<Item = CaptureCounts>>(&mut self, updates: I) {
        let by_id = updates.into_iter().map(|it| (it.id.clone(), it));
        self.0.extend(by_id);
    }
}

impl Dataset {
    /// The ids of the updated captures, as they were when they were first asked for.
    pub(super) fn updated_ids(&self) -> Result<&BTreeSet<String>> {
        if let Some(ids) = self.cache.updated_ids.get() {
            return Ok(ids);
        }
        let names = if self.manifest.compacted.is_empty() {
            Vec::new()
        } else {
            self.storage.list(&update_folder(Table::Captures))?
        };
        let ids = names.iter().filter_map(|name| capture_id_of(name));
        let ids = ids.map(str::to_owned).collect();
        Ok(self.cache.updated_ids.get_or_init(|| ids))
    }

    /// The files with the updated rows of `captures`.
    pub fn updated_capture_files(&self) -> Result<Vec<TableFile>> {
        let ids = self.updated_ids()?.iter();
        Ok(Vec::from_iter(
            ids.map(|id| self.update_file(Table::Captures, id)),
        ))
    }

    /// The ids of the captures whose rows in the compacted files of `table` no longer count.
    #[cfg(feature = "query")]
    pub fn replaced_in(&self, table: Table) -> Result<&BTreeSet<String>> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        if REPLACED.contains(&table) {
            self.updated_ids()
        } else {
            Ok(&NONE)
        }
    }

    /// The file of a capture's update, which may not exist.
    pub(super) fn update_file(&self, table: Table, capture_id: &str) -> TableFile {
        let key = if REPLACED.contains(&table) {
            update_key(table, capture_id)
        } else {
            key(table, capture_id)
        };
        TableFile {
            is_of_update: true,
            ..TableFile::new(&self.storage, key, Some(capture_id))
        }
    }

    /// The row of a compacted capture's update, or else its compacted row.
    pub(super) fn updated_row(&self, compacted: CommittedRow) -> Result<CommittedRow> {
        // A capture that has every table was never updated, which saves a request.
        if compacted.row_counts.len() == self.tables().len() {
            return Ok(compacted);
        }
        let file = self.update_file(Table::Captures, compacted.text("capture_id"));
        let updated = self.snapshot_of(Table::Captures, file)?.committed()?;
        Ok(updated.unwrap_or(compacted))
    }
}
