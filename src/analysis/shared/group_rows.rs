//! Puts together the rows that a summary makes for a few groups at a time.

use std::collections::BTreeMap;

use polars::prelude::DataFrame;

use super::frames::integers;
use crate::Result;
use crate::catalog::engine::failed;

#[derive(Default)]
pub struct GroupRows {
    /// It has the columns, for an answer without rows.
    empty: DataFrame,
    of_groups: BTreeMap<i64, DataFrame>,
}

impl GroupRows {
    /// `rows` have the column `group`, and hold all rows of a group side by side.
    pub fn append(&mut self, rows: &DataFrame) -> Result<()> {
        let groups = Vec::from_iter(integers(rows, "group")?.into_no_null_iter());
        let mut first = 0;
        for run in groups.chunk_by(|a, b| a == b) {
            self.of_groups.insert(run[0], rows.slice(first, run.len()));
            first += run.len() as i64;
        }
        self.empty = rows.clear();
        Ok(())
    }

    /// In the order of the groups. The slices are strung together, and not copied.
    pub fn into_frame(self) -> Result<DataFrame> {
        let mut all = self.empty;
        for rows in self.of_groups.values() {
            all.vstack_mut(rows).map_err(failed)?;
        }
        Ok(all)
    }
}
