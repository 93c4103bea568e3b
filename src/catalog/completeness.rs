//! Notes on what an answer cannot include, so that no row is missed unseen.

use std::sync::atomic::Ordering;

use super::Catalog;
use super::snapshot::Census;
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
        } else if captures.iter().any(|capture| capture.lacks(table)) {
            let cause = if table.since() == 1 {
                " by --tables"
            } else {
                ""
            };
            format!("`{name}` was left out{cause}; {}", how_to_add(&[table]))
        } else {
            format!("no selected capture has rows in `{name}`; {remedy}")
        }))
    }

    /// A warning if `--tables` left `table` out for a selected capture.
    pub(crate) fn left_out(&self, table: Table) -> Result<Option<String>> {
        let (captures, name) = (self.captures()?, table.name());
        let lacking = captures.iter().filter(|one| one.lacks(table)).count();
        let (all, remedy) = (captures.len(), how_to_add(&[table]));
        Ok((lacking > 0)
            .then(|| format!("`{name}` was left out for {lacking} of {all} captures; {remedy}")))
    }

    /// Warnings about what no answer includes: uncommitted captures, second copies, and labels that
    /// a folder overrules.
    pub(crate) fn omissions(&self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if let count @ 1.. = self.snapshot.uncommitted()? {
            notes.push(format!(
                "captures that are not committed are left out: {count}. They are being written, \
                their writer stopped, or their file in captures/ is lost. See `wavelake verify`"
            ));
        }
        if let Some(count @ 1..) = self.snapshot.known_census().map(Census::duplicates) {
            notes.push(format!(
                "a capture that is in several datasets counts once, in the first of them; copies \
                left out: {count}"
            ));
        }
        if let count @ 1.. = self.snapshot.overruled_labels.load(Ordering::Relaxed) {
            notes.push(format!(
                "where a capture's own label disagrees with its `key=value` folder, the folder's \
                value is used; labels that disagree: {count}"
            ));
        }
        Ok(notes)
    }
}

/// How captures that were converted without `tables` get them.
pub fn how_to_add(tables: &[Table]) -> String {
    let names = Vec::from_iter(tables.iter().map(|table| table.name())).join(",");
    match tables.iter().map(|table| table.since()).max() {
        Some(since @ 2..) => format!(
            "for `{names}`, convert again without --tables, into a new dataset or one of schema \
            version {since}"
        ),
        _ => format!("convert again with `--tables {names}`"),
    }
}
