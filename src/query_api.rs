//! The part of the public API that needs the feature `query`.

pub use crate::analysis::column::SummaryColumn;
pub use crate::analysis::options::{Inlined, Sort, SummaryOptions};
pub use crate::analysis::summary::Summary;
pub use crate::analysis::{Answer, summaries};
pub use crate::catalog::{Catalog, StoredCapture};
pub use crate::render::Format;
pub use crate::render::report::{Report, ReportOptions};
