//! What captures can be selected and grouped by: their labels, and a few facts from `captures`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::Ordering;

use polars::prelude::*;
use serde::Deserialize;

use super::Catalog;
use super::engine::{collect, failed};
use super::records::records;
use crate::dataset::condition::FACTS;
pub use crate::dataset::label_order::{sort_steps, value_order};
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
        let mut labels = BTreeMap::new();
        for capture in self.captures()? {
            for (key, value) in &self.snapshot.partitions[capture.partition].labels {
                labels.insert((&*capture.id, &**key), &**value);
            }
        }
        if labels.is_empty() {
            return Ok(stored);
        }
        let stored = collect(stored)?;
        let mut overruled = 0;
        for own in records::<Label>(&stored)? {
            let value = labels.entry((own.capture_id, own.key)).or_insert(own.value);
            overruled += usize::from(*value != own.value);
        }
        let most_overruled = &self.snapshot.overruled_labels;
        most_overruled.fetch_max(overruled, Ordering::Relaxed);

        let rows = labels
            .into_iter()
            .map(|((id, key), value)| (id, key, value));
        let (ids, keys, values): (Vec<_>, Vec<_>, Vec<_>) = rows.collect();
        let all = df!("capture_id" => ids, "key" => keys, "value" => values);
        Ok(all.map_err(failed)?.lazy())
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
        for label in self.rows()?.into_iter().filter(|label| label.key == key) {
            let values = found.get_or_insert_default();
            values.insert(label.capture_id.to_owned(), label.value.to_owned());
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
