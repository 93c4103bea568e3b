//! What `query`, `report` and `export` read: a dataset, or profiler output converted for the
//! occasion.

use std::process::ExitCode;

use super::convert::convert;
use super::failure::Result;
use super::text::exit_code;
use crate::{Catalog, Converter};

pub struct OpenedCatalog {
    pub catalog: Catalog,
    all_converted: bool,
}

impl OpenedCatalog {
    /// `captures` are the texts of `--capture`; none selects all.
    pub fn open(location: &str, captures: &[String]) -> Result<Self> {
        let convert = |search, dataset: &str| convert(Converter::new(), search, dataset, false);
        let (mut catalog, conversion) = Catalog::open_or_convert(location, convert)?;
        if !captures.is_empty() {
            catalog = catalog.select(captures)?;
        }
        Ok(Self {
            catalog,
            all_converted: conversion.is_none_or(|conversion| conversion.is_success()),
        })
    }

    /// The exit status once the command's own work has succeeded: 1 if some input was left out.
    pub fn status(&self) -> ExitCode {
        exit_code(self.all_converted)
    }
}
