//! Turns AMD GPU profiler output into Arrow record batches and Parquet tables.

mod error;
mod model;
mod schema;
mod sqtt;

pub use error::{Error, Result};
