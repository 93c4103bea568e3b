//! Puts the capture's name beside its id, in the summaries of a run's files.

use polars::prelude::*;

use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::catalog::frames::sorted;

impl Catalog {
    /// `rows` with `capture_id` and `name` first, in the order of `keys`. A key that starts with `-` descends.
    pub(crate) fn named(&self, rows: LazyFrame, keys: &[&str]) -> Result<Answer> {
        let captures = self.captures()?;
        let (ids, names): (Vec<_>, Vec<_>) = captures
            .iter()
            .map(|c| (c.id.as_str(), c.name.as_str()))
            .unzip();
        let names = df!("capture_id" => ids, "name" => names)
            .map_err(failed)?
            .lazy();
        Answer::collect(sorted(
            names.inner_join(rows, "capture_id", "capture_id"),
            keys,
        ))
    }
}

/// 100 × `part` / `whole`, and null where `whole` is 0.
pub fn percent(part: Expr, whole: Expr) -> Expr {
    (lit(100.0) * part.cast(DataType::Float64) / whole.cast(DataType::Float64)).fill_nan(lit(NULL))
}
