//! ORDER BY and LIMIT.

use std::collections::BTreeSet;

use polars::prelude::{DataType, Expr, SortMultipleOptions};
use sqlparser::ast::OrderByOptions;

use super::relation::{Relation, SqlColumn, Visibility, references};
use super::value::{TypedExpr, integer};
use crate::Result;
use crate::catalog::engine::failed;

/// Polars reserves memory for a whole LIMIT before it sorts, so a larger one becomes a filter.
const MAX_RESERVED_ROWS: i64 = 1 << 20;

/// Stands for no limit. It is far above any table's size, and two of it can be added.
const ALL_ROWS: u64 = 1 << 60;

/// NULLs come last in either direction, unless the statement says otherwise.
pub fn sort_options<'a>(
    keys: impl Iterator<Item = &'a OrderByOptions> + Clone,
) -> SortMultipleOptions {
    SortMultipleOptions::new()
        .with_order_descending_multi(keys.clone().map(|key| key.asc == Some(false)))
        .with_nulls_last_multi(keys.map(|key| key.nulls_first != Some(true)))
}

impl Relation {
    pub fn sort(&mut self, keys: Vec<(TypedExpr, OrderByOptions)>) {
        let mut keys: Vec<_> = keys
            .into_iter()
            .map(|(key, options)| (self.store(key), options))
            .collect();
        // A repeated key decides nothing, and Polars panics on it.
        let mut seen = BTreeSet::new();
        keys.retain(|(key, _)| seen.insert(key.id.clone()));
        if !keys.is_empty() {
            let options = sort_options(keys.iter().map(|(_, options)| options));
            let columns = references(keys.iter().map(|(key, _)| key));
            self.apply(|frame| frame.sort_by_exprs(columns, options));
        }
    }

    /// Counts from 1 among the rows with the same `keys`.
    pub fn row_number_within(&self, keys: &[SqlColumn]) -> Result<Expr> {
        // Any column will do, once it has no NULL for the count to skip.
        let never_null = self.columns[0].expr().is_null();
        let number = never_null.cum_count(false).cast(DataType::Int64);
        if keys.is_empty() {
            Ok(number)
        } else {
            number.over(references(keys)).map_err(failed)
        }
    }

    /// In a correlated subquery, rows are counted apart for each value of the outer columns.
    pub fn limit(&mut self, offset: Option<u64>, limit: Option<u64>) -> Result<()> {
        if offset.is_none() && limit.is_none() {
            return Ok(());
        }
        let offset = offset.unwrap_or(0).min(ALL_ROWS).cast_signed();
        let limit = limit.unwrap_or(ALL_ROWS).min(ALL_ROWS);
        let last = offset + limit.cast_signed();
        let outer = self.columns_with(Visibility::Outer);
        if outer.is_empty() && last <= MAX_RESERVED_ROWS {
            self.apply(|frame| frame.slice(offset, limit));
        } else {
            let number = self.row_number_within(&outer)?;
            let is_past_offset = number.clone().gt(integer(offset));
            self.filter(is_past_offset.and(number.lt_eq(integer(last))));
        }
        self.is_nondeterministic = true;
        Ok(())
    }
}
