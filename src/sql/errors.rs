//! The two ways in which a statement is refused.

use std::fmt::Display;

use crate::{Error, Result};

/// Ends every refusal of something that DuckDB may have.
pub const USE_DUCKDB: &str = "DuckDB has more of SQL, and reads the same files; \
    `wavelake schema --format ddl --dataset DATASET` prints its views";

/// Refuses a statement that is wrong in itself.
pub fn invalid<T>(reason: impl Display) -> Result<T> {
    Err(Error::Query(reason.to_string()))
}

/// Refuses valid SQL that has no translation, and names a form that has one.
pub fn unsupported<T>(what: impl Display, instead: &str) -> Result<T> {
    invalid(format!("{what} is not supported; {instead}. {USE_DUCKDB}"))
}

/// Refuses valid SQL that nothing here can stand in for.
pub fn only_in_duckdb<T>(what: impl Display) -> Result<T> {
    invalid(format!("{what} is not supported. {USE_DUCKDB}"))
}
