//! What the statements over a folder of datasets must know of it.

use std::collections::BTreeSet;

use crate::dataset::lake::{Partition, hive};
use crate::schema::Table;

/// Goes before a key that is also a column's name.
const KEY_PREFIX: &str = "label_";

/// Matches the names of a table's files, and not those that Spark and Delta give theirs.
pub const FILE_GLOB: &str = "[0-9a-f]*.parquet";

pub struct Folder {
    /// Absolute, and without a slash at the end.
    pub root: String,
    /// For each dataset, the names of the folders from the root to it.
    pub paths: Vec<Vec<String>>,
    /// The keys of the `key=value` folders as they are written, outermost first.
    pub keys: Vec<String>,
}

impl Folder {
    pub fn new(root: &str, partitions: &[Partition]) -> Self {
        let names = |it: &Partition| Vec::from_iter(it.path.split('/').map(str::to_owned));
        let paths = Vec::from_iter(partitions.iter().map(names));
        let mut seen = BTreeSet::new();
        let keys = paths.iter().flatten().filter_map(|name| hive::key(name));
        let keys = keys.filter(|key| seen.insert(*key)).map(str::to_owned);
        Self {
            root: root.to_owned(),
            keys: keys.collect(),
            paths,
        }
    }

    /// Each key, and the name of its column in `table`. Engines ignore the letter case of names.
    pub fn key_columns(&self, table: Table) -> Vec<(&str, String)> {
        let mut taken = BTreeSet::from_iter(table.columns().iter().map(|it| it.name.clone()));
        let with_column = self.keys.iter().map(|key| {
            let mut column = hive::unescape(key);
            while !taken.insert(column.to_lowercase()) {
                column.insert_str(0, KEY_PREFIX);
            }
            (key.as_str(), column)
        });
        with_column.collect()
    }

    pub fn has_only_dates_or_numbers(&self, key: &str) -> bool {
        let names = self.paths.iter().flatten();
        let values = names.filter_map(|name| name.strip_prefix(key)?.strip_prefix('='));
        let mut characters = values.flat_map(str::chars);
        characters.all(|c| c.is_ascii_digit() || "-.".contains(c))
    }

    /// Names the keys whose column in `table` has another name.
    pub fn renamed_keys(&self, table: Table) -> impl Iterator<Item = String> {
        let columns = self.key_columns(table).into_iter();
        let renamed = columns.filter(|(key, column)| hive::unescape(key) != *column);
        renamed.map(move |(key, column)| {
            format!(
                "`{}` already has a column `{key}`, so the folders' key is the column `{column}`",
                table.name()
            )
        })
    }
}
