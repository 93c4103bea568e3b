//! Notes on what an answer cannot include, so that no row is missed unseen.

use super::{Catalog, Snapshot};
use crate::Result;
use crate::schema::Table;

impl Catalog {
    /// Why `table` has no rows for the selected captures, or `None` if it has some.
    /// `remedy` says which profiler option records them.
    pub(crate) fn why_empty(&self, table: Table, remedy: &str) -> Result<Option<String>> {
        let (captures, name) = (self.captures()?, table.name());
        if captures.iter().any(|capture| capture.has_rows(table)) {
            return Ok(None);
        }
        Ok(Some(if captures.is_empty() {
            "the dataset has no captures; add some with `wavelake convert`".to_owned()
        } else if captures
            .iter()
            .any(|capture| capture.row_count(table).is_none())
        {
            format!("`{name}` was left out by --tables; convert again with `--tables {name}`")
        } else {
            format!("no selected capture has rows in `{name}`; {remedy}")
        }))
    }

    /// A warning if `--tables` left `table` out for a selected capture.
    pub(crate) fn left_out(&self, table: Table) -> Result<Option<String>> {
        let (captures, name) = (self.captures()?, table.name());
        let lacking = captures
            .iter()
            .filter(|one| one.row_count(table).is_none())
            .count();
        Ok((lacking > 0).then(|| {
            format!(
                "`{name}` was left out for {lacking} of {} captures; convert again with \
                `--tables {name}`",
                captures.len()
            )
        }))
    }

    /// A warning if captures were begun in the dataset that have no row in `captures`.
    pub(crate) fn uncommitted(&self) -> Result<Option<String>> {
        let Snapshot {
            dataset,
            capture_files,
            uncommitted,
            ..
        } = &*self.snapshot;
        let count = match uncommitted.get() {
            Some(&count) => count,
            None => dataset.uncommitted(capture_files)?.len(),
        };
        Ok((*uncommitted.get_or_init(|| count) > 0).then(|| {
            format!(
                "captures that are not committed are left out: {count}. They are being written, \
                their writer stopped, or their file in captures/ is lost. See `wavelake verify`"
            )
        }))
    }
}
