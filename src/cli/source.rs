//! What `query`, `report` and `export` read: a dataset, or profiler output converted for the occasion.

use std::process::ExitCode;

use crate::Result;
use crate::query::Catalog;

/// Keep it alive while its catalog is in use: dropping it removes a temporary dataset.
pub struct Source {
    pub catalog: Catalog,
}

impl Source {
    /// `captures` are the texts of `--capture`; none selects all.
    pub fn open(location: &str, captures: &[String]) -> Result<Self> {
        let catalog = Catalog::open(location)?;
        Ok(Self { catalog: if captures.is_empty() { catalog } else { catalog.select(captures)? } })
    }

    /// The exit status once the command's own work has succeeded.
    pub fn status(&self) -> ExitCode {
        ExitCode::SUCCESS
    }
}
