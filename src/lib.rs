//! Turns AMD GPU profiler output into Arrow record batches and Parquet tables.

mod error;
mod model;
#[cfg(feature = "query")]
mod query;
mod schema;
mod sqtt;

pub use error::{Error, Result};
#[cfg(feature = "query")]
pub use query::{Answer, Catalog, Format, SummaryOptions};
