//! Turns AMD GPU profiler output, above all thread traces, into Arrow record batches and Parquet
//! tables.
//!
//! [`discover()`] finds captures. A [`Converter`] writes them to a dataset, or streams their rows
//! without one:
//!
//! ```
//! let found = wavelake::discover(["examples/sample"]);
//! let mut instructions = 0;
//! for capture in &found.captures {
//!     wavelake::Converter::new().read(capture, |table, batch| {
//!         if table == "instructions" {
//!             instructions += batch.num_rows();
//!         }
//!     })?;
//! }
//! assert!(instructions > 0);
//! # Ok::<(), wavelake::Error>(())
//! ```
//!
//! A [`Verifier`] checks a dataset, and a [`Compactor`] copies it into few large files. With the
//! default feature `query`, a `Catalog` answers SQL and summaries over it.

mod ahead;
#[cfg(feature = "query")]
mod analysis;
mod cancel;
#[cfg(feature = "query")]
mod catalog;
#[doc(hidden)]
pub mod cli;
mod column;
mod convert;
mod dataset;
mod derive;
mod discover;
mod error;
#[cfg(feature = "query")]
mod export;
#[cfg(fuzzing)]
pub mod fuzzing;
mod import;
mod isa;
mod model;
#[cfg(feature = "query")]
mod open;
mod printable;
mod progress;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "query")]
mod render;
mod schema;
mod scratch;
mod spill;
#[cfg(feature = "query")]
mod sql;
mod sqtt;
mod storage;
mod tables;
mod vector;

pub use arrow_array;
pub use arrow_schema;
pub use cancel::Cancellation;
pub use convert::{
    Action, CaptureBatches, CaptureTableReader, Conversion, Converter, Outcome, Source,
};
pub use dataset::{
    Compaction, Compactor, Condition, Ddl, Dialect, Finding, FindingKind, TemporaryDataset,
    Verification, Verifier, is_dataset,
};
pub use discover::{Capture, Discovery, Input, LabelPath, Search, Shard, discover};
pub use error::{Error, ErrorKind, Result};
pub use printable::printable;
pub use progress::Progress;
pub use schema::{ColumnDeclaration, TableDeclaration, Type as ColumnType};
pub use scratch::remove_temporary_files;
pub use sqtt::Timing;
#[cfg(feature = "query")]
pub use {
    analysis::column::SummaryColumn,
    analysis::next::NextCommand,
    analysis::options::{Inlined, Level, Sort, SummaryOptions},
    analysis::summary::Summary,
    analysis::{Answer, summaries},
    catalog::{Catalog, FileGroup, StoredCapture, TableFiles},
    export::{ArrowFraming, Export, PerfettoOptions, StackWeight, TableReader},
    render::Format,
    render::report::{Report, ReportOptions},
};

/// The names of all tables.
pub fn table_names() -> impl Iterator<Item = &'static str> {
    schema::Table::ALL.iter().map(|table| table.name())
}

/// The Arrow schema of a table. Later releases may append nullable columns.
pub fn schema(table: &str) -> Result<arrow_schema::SchemaRef> {
    schema::Table::named(table).map(schema::Table::arrow_schema)
}

/// What a table and its columns mean, and since which schema version they exist.
pub fn declaration(table: &str) -> Result<&'static TableDeclaration> {
    schema::Table::named(table).map(schema::Table::declaration)
}
