//! Questions about a dataset, as SQL or as named summaries. This is the only user of Polars.

pub(crate) mod answer;
pub(crate) mod catalog;
pub(crate) mod engine;
pub(crate) mod export;
mod named;
pub(crate) mod output;
pub(crate) mod report;
mod rows;
mod scan;
pub(crate) mod sql;
pub(crate) mod summaries;
mod timeline;

pub use answer::Answer;
pub use catalog::Catalog;
pub use output::Format;
pub use summaries::options::{Inlined, Sort, SummaryOptions};
