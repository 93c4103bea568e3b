//! What `query`, `report` and `export` read: a dataset, or profiler output converted for the occasion.

use std::path::Path;
use std::process::ExitCode;

use tempfile::TempDir;

use super::convert::convert;
use super::text::shell_word;
use crate::catalog::Catalog;
use crate::dataset::Dataset;
use crate::discover::{Input, Search, Shard};
use crate::{Converter, Error, Result};

/// Keep it alive while its catalog is in use: dropping it removes a temporary dataset.
pub struct Source {
    pub catalog: Catalog,
    all_converted: bool,
    _temporary: Option<TempDir>,
}

impl Source {
    /// `captures` are the texts of `--capture`; none selects all.
    pub fn open(location: &str, captures: &[String]) -> Result<Self> {
        // A bucket is never converted unasked: it may hold terabytes.
        let mut source = if location.contains("://") || Dataset::exists(location) {
            Self {
                catalog: Catalog::open(location)?,
                all_converted: true,
                _temporary: None,
            }
        } else {
            Self::converted(location)?
        };
        if !captures.is_empty() {
            source.catalog = source.catalog.select(captures)?;
        }
        Ok(source)
    }

    fn converted(input: &str) -> Result<Self> {
        Path::new(input)
            .metadata()
            .map_err(Error::io("read", input))?;
        let folder = TempDir::with_prefix("wavelake-")
            .map_err(Error::io("create", "a temporary dataset"))?;
        let dataset = folder.path().to_string_lossy();
        let (outcomes, all_converted) = convert(
            &Converter::new(),
            Search::new([Input::new(input)], Shard::WHOLE),
            &dataset,
            false,
        )?;
        if outcomes.iter().all(|outcome| outcome.status.is_none()) {
            let reason = "is neither a dataset nor profiler output that could be converted";
            return Err(Error::dataset(format!("{} {reason}", shell_word(input))));
        }
        Ok(Self {
            catalog: Catalog::open(&dataset)?,
            all_converted,
            _temporary: Some(folder),
        })
    }

    /// The exit status once the command's own work has succeeded: 1 if it had to do without some input.
    pub fn status(&self) -> ExitCode {
        if self.all_converted {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        }
    }
}
