//! The part of the public API that needs the feature `query`.

pub use crate::analysis::{Answer, Inlined, Sort, SummaryOptions};
pub use crate::catalog::Catalog;
pub use crate::render::Format;
