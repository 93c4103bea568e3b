//! Lets another engine read exactly the rows that a catalog sees.

use std::collections::BTreeMap;

use super::Catalog;
use super::files::FileSet;
use super::labels::Label;
use crate::Result;
use crate::dataset::{duckdb_literal, duckdb_select, duckdb_view};
use crate::schema::{Table, VERSION};

/// Where the rows of one table are, from [`Catalog::table_files`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableFiles {
    /// The rows are those of all groups. Of `labels` they lack the labels that folders give.
    pub groups: Vec<FileGroup>,
    /// A DuckDB statement that defines a view of all the rows, under the table's name.
    pub duckdb_view: String,
    /// What the user should know about rows that are not there.
    pub notes: Vec<String>,
}

/// Parquet files that can be read as one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileGroup {
    /// Their paths or URLs. Files of an older dataset lack the newer columns.
    pub uris: Vec<String>,
    /// The captures whose rows to keep, or `None` if the files hold no others.
    pub capture_ids: Option<Vec<String>>,
}

impl FileGroup {
    fn of(set: FileSet) -> Self {
        let owned = |ids: Vec<&str>| ids.into_iter().map(str::to_owned).collect();
        Self {
            uris: set.files.into_iter().map(|file| file.uri).collect(),
            capture_ids: set.capture_ids.map(owned),
        }
    }
}

impl Catalog {
    /// The files with the selected captures' rows of a table, checked as for a query.
    pub fn table_files(&self, name: &str) -> Result<TableFiles> {
        let table = Table::named(name)?;
        let sets = self
            .files(table)?
            .into_iter()
            .filter(|set| !set.files.is_empty());
        Ok(TableFiles {
            groups: sets.map(FileGroup::of).collect(),
            duckdb_view: duckdb_view(table, &self.duckdb_query(table)?),
            notes: self
                .left_out(table)?
                .into_iter()
                .chain(self.omissions()?)
                .collect(),
        })
    }

    fn duckdb_query(&self, table: Table) -> Result<String> {
        // This one has no row. It gives the columns their names and types.
        let mut queries = vec![duckdb_select(table, VERSION, &[], None)];
        if table == Table::Labels {
            let row = |label: &Label| {
                let cells = [label.capture_id, label.key, label.value].map(duckdb_literal);
                format!("({})", cells.join(", "))
            };
            let rows: Vec<_> = self.labels()?.rows()?.iter().map(row).collect();
            queries.extend((!rows.is_empty()).then(|| format!("VALUES {}", rows.join(", "))));
        } else {
            for (partition, set) in self.files_by_partition(table)? {
                let version = self.snapshot.partitions[partition].dataset.version();
                let FileGroup { uris, capture_ids } = FileGroup::of(set);
                queries.push(duckdb_select(table, version, &uris, capture_ids.as_deref()));
            }
        }
        Ok(queries.join(" UNION ALL "))
    }

    /// For a dataset on S3, the settings and the current credential with which wavelake reaches it,
    /// under the names that the `object_store` crate gives them. Otherwise it is empty.
    pub fn storage_options(&self) -> Result<BTreeMap<String, String>> {
        #[cfg(feature = "cloud")]
        if let Some(file) = self.snapshot.capture_files.iter().flatten().next()
            && let Some(access) = file.s3_access()
        {
            return access
                .options()
                .map_err(crate::Error::io("sign a request for", &file.uri));
        }
        Ok(BTreeMap::new())
    }
}
