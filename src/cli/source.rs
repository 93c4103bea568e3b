//! What `query`, `report` and `export` read: a dataset, or profiler output converted for the
//! occasion.

use std::path::Path;
use std::process::ExitCode;

use super::convert::convert;
use super::text::{exit_code, shell_word};
use crate::{
    Catalog, Converter, Error, Input, Result, Search, Shard, TemporaryDataset, is_dataset,
};

/// Keep it alive while its catalog is in use: dropping it removes a temporary dataset.
pub struct OpenedCatalog {
    pub catalog: Catalog,
    all_converted: bool,
    _temporary: Option<TemporaryDataset>,
}

pub type Source = OpenedCatalog;

impl OpenedCatalog {
    /// `captures` are the texts of `--capture`; none selects all.
    pub fn open(location: &str, captures: &[String]) -> Result<Self> {
        // A bucket is never converted unasked: it may hold terabytes.
        let mut opened = if location.contains("://") || is_dataset(location)? {
            Self {
                catalog: Catalog::open(location)?,
                all_converted: true,
                _temporary: None,
            }
        } else {
            Self::converted(location)?
        };
        if !captures.is_empty() {
            opened.catalog = opened.catalog.select(captures)?;
        }
        Ok(opened)
    }

    fn converted(input: &str) -> Result<Self> {
        Path::new(input)
            .metadata()
            .map_err(Error::io("read", input))?;
        let dataset = TemporaryDataset::new()?;
        let search = Search::new([Input::new(input)], Shard::WHOLE);
        let conversion = convert(Converter::new(), search, dataset.location(), false)?;
        if conversion
            .outcomes
            .iter()
            .all(|outcome| outcome.status.is_none())
        {
            let reason = "is neither a dataset nor profiler output that could be converted";
            return Err(Error::dataset(format!("{} {reason}", shell_word(input))));
        }
        Ok(Self {
            catalog: Catalog::open(dataset.location())?,
            all_converted: conversion.is_success(),
            _temporary: Some(dataset),
        })
    }

    /// The exit status once the command's own work has succeeded: 1 if some input was left out.
    pub fn status(&self) -> ExitCode {
        exit_code(self.all_converted)
    }
}
