//! What `query`, `report` and `export` read: a dataset, or profiler output converted for the
//! occasion.

use std::process::ExitCode;

use super::convert::convert;
use super::failure::Result;
use super::text::exit_code;
use crate::{Catalog, Condition, Converter};

/// The flags that choose captures.
#[derive(clap::Args)]
pub struct SelectionArgs {
    /// Keep the captures whose id starts with, or whose name contains, this text; may be repeated
    #[arg(long = "capture", value_name = "ID_OR_NAME")]
    pub captures: Vec<String>,

    /// Keep the captures for which this holds, such as 'date>=2026-12-10'; may be repeated
    ///
    /// The key is a label, or kernel, host, gfx_target, status or captured_at. The operator is one
    /// of = != < <= > >= and ~ (contains).
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
}

impl SelectionArgs {
    /// The same flags for another command, or those that narrow it to one capture.
    pub fn words(&self, capture_id: Option<&str>) -> Vec<String> {
        let captures = match capture_id {
            Some(id) => vec![id.to_owned()],
            None => self.captures.clone(),
        };
        let captures = captures.into_iter().map(|text| ("--capture", text));
        let conditions = self.conditions.iter().map(|it| ("--where", it.to_string()));
        let words = |(flag, value): (&str, String)| match value.starts_with('-') {
            true => vec![format!("{flag}={value}")],
            false => vec![flag.to_owned(), value],
        };
        captures.chain(conditions).flat_map(words).collect()
    }
}

pub struct OpenedCatalog {
    pub catalog: Catalog,
    all_converted: bool,
}

impl OpenedCatalog {
    pub fn open(location: &str, selection: &SelectionArgs) -> Result<Self> {
        let SelectionArgs {
            captures,
            conditions,
        } = selection;
        let convert = |search, dataset: &str| convert(Converter::new(), search, dataset, false);
        let (mut catalog, conversion) = Catalog::open_or_convert(location, conditions, convert)?;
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
