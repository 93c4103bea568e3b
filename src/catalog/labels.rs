//! What captures can be selected and grouped by: their labels, and a few facts from `captures`.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering;

use polars::prelude::*;
use serde::Deserialize;

use super::Catalog;
use super::engine::{collect, failed};
use super::records::records;
use crate::dataset::condition::FACTS;
pub use crate::dataset::condition::order as value_order;
use crate::schema::{Table, suggest};
use crate::{Error, Result};

/// One key's value for each capture that has one, by the capture's id.
pub type Values = HashMap<String, String>;

/// A row of `labels`.
#[derive(Deserialize)]
pub struct Label<'a> {
    pub capture_id: &'a str,
    pub key: &'a str,
    pub value: &'a str,
}

/// The labels of a catalog's captures.
pub struct Labels<'a> {
    catalog: &'a Catalog,
    rows: DataFrame,
}

impl Catalog {
    pub(crate) fn labels(&self) -> Result<Labels<'_>> {
        Ok(Labels {
            catalog: self,
            rows: collect(self.table(Table::Labels)?)?,
        })
    }

    /// Adds the labels of `key=value` folders to the `stored` ones, and lets them win, as they do
    /// in other engines.
    pub(super) fn with_folder_labels(&self, stored: LazyFrame) -> Result<LazyFrame> {
        let mut rows = Vec::new();
        for capture in self.captures()? {
            let labels = self.snapshot.partitions[capture.partition].labels.iter();
            rows.extend(labels.map(|(key, value)| (&*capture.id, &**key, &**value)));
        }
        if rows.is_empty() {
            return Ok(stored);
        }
        let (ids, keys, values): (Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().collect();
        let of_folders = df!("capture_id" => ids, "key" => keys, "value" => values);
        let of_folders = of_folders.map_err(failed)?.lazy();
        let key = [col("capture_id"), col("key")];
        let stored = collect(stored)?.lazy();
        let both = stored.clone().join(
            of_folders.clone(),
            &key,
            &key,
            JoinArgs::new(JoinType::Inner),
        );
        let overruled = collect(both.filter(col("value").neq(col("value_right"))))?;
        self.snapshot
            .overruled_labels
            .fetch_max(overruled.height(), Ordering::Relaxed);

        let others = stored.join(
            of_folders.clone(),
            &key,
            &key,
            JoinArgs::new(JoinType::Anti),
        );
        let all = concat([others, of_folders], UnionArgs::default()).map_err(failed)?;
        Ok(all.sort(["capture_id", "key"], SortMultipleOptions::default()))
    }
}

impl Labels<'_> {
    pub fn rows(&self) -> Result<Vec<Label<'_>>> {
        records(&self.rows)
    }

    /// The values of a label or, where a capture has no such label, of the fact of that name.
    /// `None` if the key is no fact, and no capture has it as a label.
    pub fn find(&self, key: &str) -> Result<Option<Values>> {
        let mut found = None;
        if let Some(&(_, column)) = FACTS.iter().find(|(name, _)| *name == key) {
            let captures = self.catalog.table(Table::Captures)?;
            found = Some(values(captures.with_column(col(column).alias("value")))?);
        }
        let labelled = values(self.rows.clone().lazy().filter(col("key").eq(lit(key))))?;
        if !labelled.is_empty() {
            found.get_or_insert_default().extend(labelled);
        }
        Ok(found)
    }

    /// Like [`find`](Self::find), but an unknown key is an error.
    pub fn values(&self, key: &str) -> Result<Values> {
        if let Some(values) = self.find(key)? {
            return Ok(values);
        }
        let keys: BTreeSet<_> = self.rows()?.iter().map(|label| label.key).collect();
        let hint = if keys.is_empty() {
            format!("Add it with `convert --label {key}=VALUE`")
        } else {
            suggest(key, keys.into_iter().chain(FACTS.map(|(name, _)| name)))
        };
        Err(Error::Query(format!(
            "no selected capture has the label `{key}`. {hint}"
        )))
    }
}

/// From rows with `capture_id` and `value`.
fn values(rows: LazyFrame) -> Result<Values> {
    #[derive(Deserialize)]
    struct Entry {
        capture_id: String,
        value: String,
    }

    let known = rows.filter(col("value").is_not_null());
    let entries: Vec<Entry> = records(&collect(known.select([col("capture_id"), col("value")]))?)?;
    Ok(entries
        .into_iter()
        .map(|entry| (entry.capture_id, entry.value))
        .collect())
}
