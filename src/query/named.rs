//! Puts the capture's name beside its id, in the summaries of a run's files.

use polars::prelude::*;

use super::engine::failed;
use super::{Answer, Catalog};
use crate::Result;

impl Catalog {
    /// `rows` with `capture_id` and `name` first, in the order of `keys`. A key that starts with `-` descends.
    pub(crate) fn named(&self, rows: LazyFrame, keys: &[&str]) -> Result<Answer> {
        let captures = self.captures()?;
        let (ids, names): (Vec<_>, Vec<_>) = captures.iter().map(|c| (c.id.as_str(), c.name.as_str())).unzip();
        let names = df!("capture_id" => ids, "name" => names).map_err(failed)?.lazy();
        let order = SortMultipleOptions::new().with_order_descending_multi(keys.iter().map(|key| key.starts_with('-')));
        let keys: Vec<_> = keys.iter().map(|key| key.trim_start_matches('-')).collect();
        Answer::collect(names.inner_join(rows, "capture_id", "capture_id").sort(keys, order.with_nulls_last(true)))
    }
}

/// 100 × `part` / `whole`, and null where `whole` is 0.
pub fn percent(part: Expr, whole: Expr) -> Expr {
    (lit(100.0) * part.cast(DataType::Float64) / whole.cast(DataType::Float64)).fill_nan(lit(NULL))
}
