//! The two ways in which a statement is refused.

use std::fmt::Display;

use crate::{Error, Result};

pub const USE_DUCKDB: &str =
    "leave it out, or run the statement in DuckDB on 'DATASET/<table>/*.parquet'";

/// Refuses a statement that is wrong in itself.
pub fn invalid<T>(reason: impl Display) -> Result<T> {
    Err(Error::Query(reason.to_string()))
}

/// Refuses valid SQL that has no translation, and names a form that has one.
pub fn unsupported<T>(what: impl Display, instead: &str) -> Result<T> {
    invalid(format!("{what} is not supported; {instead}"))
}
