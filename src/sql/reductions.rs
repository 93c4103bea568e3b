//! What is computed for each group.
//!
//! Each reduction is kept simple, so that the streaming engine can run it.

use polars::prelude::{
    Column, DataType, Expr, Int64Chunked, IntoColumn, PolarsResult, len, polars_ensure,
};

use super::operators::OVERFLOW;
use super::preaggregate::{IntegerSum, preaggregate};
use super::relation::{Relation, SqlColumn, references};
use super::row_functions::per_column;
use super::sql_type::SqlType;
use super::value::{TypedExpr, integer};
use crate::Result;
use crate::catalog::Catalog;

/// An integer sum wraps silently, by a multiple of 2⁶⁴. The float sum is far closer than this.
const WRAPPED_DISTANCE: f64 = 1e19;

pub struct Reductions {
    pub row_count: SqlColumn,
    sums: Vec<IntegerSum>,
    others: Vec<(SqlColumn, Expr)>,
}

impl Reductions {
    pub fn new() -> Self {
        Self {
            row_count: SqlColumn::internal(SqlType::Int64),
            sums: Vec::new(),
            others: Vec::new(),
        }
    }

    pub fn add(&mut self, reduction: Expr, kind: SqlType) -> TypedExpr {
        let column = SqlColumn::internal(kind);
        self.others.push((column.clone(), reduction));
        column.value()
    }

    /// A count as a signed integer, since Polars' unsigned ones wrap below zero.
    /// A group without rows has a count of 0.
    pub fn count(&mut self, reduction: Expr) -> Expr {
        self.add(reduction.cast(DataType::Int64), SqlType::Int64)
            .expr
            .fill_null(integer(0))
    }

    /// Whether the group has a value that is not NULL.
    pub fn has_value(&mut self, values: Expr) -> Expr {
        self.count(values.count()).gt(integer(0))
    }

    /// The 64-bit sum of integers: NULL if there are none, and an error if it does not fit.
    pub fn sum(&mut self, values: Expr, distinct: bool) -> TypedExpr {
        let parts = if distinct {
            let values = values.unique().cast(DataType::Int64);
            let float_sum = self
                .add(values.clone().cast(DataType::Float64).sum(), SqlType::Float)
                .expr;
            vec![
                self.count(values.clone().count()),
                self.add(values.sum(), SqlType::Int64).expr,
                float_sum,
            ]
        } else {
            let sum = IntegerSum::of(values);
            let parts = sum.results.iter().map(SqlColumn::expr).collect();
            self.sums.push(sum);
            parts
        };
        per_column(parts, SqlType::Int64, checked_sums)
    }

    /// Replaces `rows` by one row for each value of `keys`.
    pub fn run(self, catalog: &Catalog, rows: &mut Relation, keys: &[SqlColumn]) -> Result<()> {
        let results = self.sums.iter().flat_map(|sum| &sum.results);
        let mut reduced: Vec<_> = [&self.row_count]
            .into_iter()
            .chain(results)
            .cloned()
            .collect();
        let is_id = |key: &SqlColumn| key.kind == SqlType::Int32 || key.name == "capture_id";
        let exprs: Vec<_> = if self.others.is_empty() && !keys.is_empty() && keys.iter().all(is_id)
        {
            preaggregate(catalog, rows, keys, &self.row_count, &self.sums)?;
            reduced.iter().map(|partial| partial.expr().sum()).collect()
        } else {
            let (columns, exprs): (Vec<_>, Vec<_>) = self.others.into_iter().unzip();
            reduced.extend(columns);
            // The cast also keeps Polars from its shortcut for a bare count, which needs types
            // that it is built without.
            [len().cast(DataType::Int64)]
                .into_iter()
                .chain(self.sums.iter().flat_map(IntegerSum::reductions))
                .chain(exprs)
                .collect()
        };
        let exprs: Vec<_> = exprs
            .into_iter()
            .zip(&reduced)
            .map(|(expr, to)| expr.alias(to.id.clone()))
            .collect();
        rows.apply(|frame| {
            if keys.is_empty() {
                frame.select(exprs)
            } else {
                frame.group_by(references(keys)).agg(exprs)
            }
        });
        rows.columns = [keys, &reduced].concat();
        rows.is_nondeterministic = true;
        Ok(())
    }
}

/// Takes the counts of the values, their wrapping sums, and their sums as floats.
fn checked_sums(parts: &mut [Column]) -> PolarsResult<Column> {
    let (counts, sums, float_sums) = (parts[0].i64()?, parts[1].i64()?, parts[2].f64()?);
    let check = |((count, sum), float_sum): ((Option<i64>, Option<i64>), Option<f64>)| {
        let (Some(1..), Some(sum), Some(float_sum)) = (count, sum, float_sum) else {
            return Ok(None);
        };
        let distance = (float_sum - sum as f64).abs();
        polars_ensure!(distance <= WRAPPED_DISTANCE, ComputeError: "{OVERFLOW}");
        Ok(Some(sum))
    };
    let rows = counts.iter().zip(sums.iter()).zip(float_sums.iter());
    let checked: Int64Chunked = rows.map(check).collect::<PolarsResult<_>>()?;
    Ok(checked.with_name(counts.name().clone()).into_column())
}
