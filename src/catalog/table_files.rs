//! Lets another engine read exactly the rows that a catalog sees.

use std::collections::BTreeMap;

use super::Catalog;
use crate::Result;
use crate::dataset::duckdb_view;
use crate::schema::Table;

/// Where the rows of one table are, from [`Catalog::table_files`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableFiles {
    /// The paths or URLs of Parquet files. Those of an older dataset lack the newer columns.
    pub uris: Vec<String>,
    /// The captures whose rows to keep, or `None` if the files hold no others.
    pub capture_ids: Option<Vec<String>>,
    /// A DuckDB statement that defines a view of just those rows, under the table's name.
    pub duckdb_view: String,
    /// What the user should know about rows that are not there.
    pub notes: Vec<String>,
}

impl Catalog {
    /// The files with the selected captures' rows of a table, checked as for a query.
    pub fn table_files(&self, name: &str) -> Result<TableFiles> {
        let table = Table::named(name)?;
        let files = self.files(table)?;
        let is_shared = files.iter().any(|file| file.capture_id.is_none());
        let selection = self.selection.as_ref().filter(|_| is_shared);
        let capture_ids: Option<Vec<_>> =
            selection.map(|captures| captures.iter().map(|one| one.id.clone()).collect());
        let uris: Vec<_> = files.into_iter().map(|file| file.uri).collect();
        let version = self.snapshot.dataset.version();
        Ok(TableFiles {
            duckdb_view: duckdb_view(table, version, &uris, capture_ids.as_deref()),
            uris,
            capture_ids,
            notes: self
                .left_out(table)?
                .into_iter()
                .chain(self.uncommitted()?)
                .collect(),
        })
    }

    /// For a dataset on S3, the settings and the current credential with which wavelake reaches it,
    /// under the names that the `object_store` crate gives them. Otherwise it is empty.
    pub fn storage_options(&self) -> Result<BTreeMap<String, String>> {
        #[cfg(feature = "cloud")]
        if let Some(file) = self.snapshot.capture_files.first()
            && let Some(access) = file.s3_access()
        {
            return access
                .options()
                .map_err(crate::Error::io("sign a request for", &file.uri));
        }
        Ok(BTreeMap::new())
    }
}
