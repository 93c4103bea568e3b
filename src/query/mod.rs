//! Questions about a dataset, as SQL or as named summaries. This is the only user of Polars.

pub(crate) mod answer;
pub(crate) mod catalog;
pub(crate) mod engine;
mod named;
pub(crate) mod output;
mod scan;
pub(crate) mod sql;
pub(crate) mod summaries;

pub use answer::Answer;
pub use catalog::Catalog;
pub use output::Format;
pub use summaries::options::{Inlined, Sort, SummaryOptions};
