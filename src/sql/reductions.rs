//! What is computed for each group. Each reduction is kept simple, so that the streaming engine can run it.

use polars::prelude::{DataType, Expr, len};

use super::condense::{Totals, condensed};
use super::operators::OVERFLOW;
use super::relation::{Column, Relation, references};
use super::value::{Kind, Value, integer, per_row};

pub struct Reductions {
    pub row_count: Column,
    totals: Vec<Totals>,
    others: Vec<(Column, Expr)>,
}

impl Reductions {
    pub fn new() -> Self {
        Self {
            row_count: Column::internal(Kind::Int64),
            totals: Vec::new(),
            others: Vec::new(),
        }
    }

    pub fn add(&mut self, reduction: Expr, kind: Kind) -> Value {
        let column = Column::internal(kind);
        self.others.push((column.clone(), reduction));
        column.value()
    }

    /// Polars counts in unsigned integers, which wrap below zero. A group that it never saw has a count of 0.
    pub fn count(&mut self, reduction: Expr) -> Expr {
        self.add(reduction.cast(DataType::Int64), Kind::Int64)
            .expr
            .fill_null(integer(0))
    }

    /// The sum of 64-bit integers: NULL if there are none, and an error if it does not fit.
    pub fn sum(&mut self, values: Expr, distinct: bool) -> Value {
        let parts = if distinct {
            let values = values.unique();
            let float_sum = self
                .add(values.clone().cast(DataType::Float64).sum(), Kind::Float)
                .expr;
            vec![
                self.count(values.clone().count()),
                self.add(values.sum(), Kind::Int64).expr,
                float_sum,
            ]
        } else {
            let totals = Totals::of(values);
            let parts = totals.results.iter().map(Column::expr).collect();
            self.totals.push(totals);
            parts
        };
        per_row(parts, Kind::Int64, |row| {
            match (row.integer(0), row.integer(1), row.float(2)) {
                (0, ..) => Ok(None),
                // The integer sum wraps silently, by a multiple of 2⁶⁴.
                (_, sum, float_sum) if (float_sum - sum as f64).abs() > 1e19 => {
                    Err(OVERFLOW.to_owned())
                }
                (_, sum, _) => Ok(Some(sum)),
            }
        })
    }

    /// Replaces `rows` by one row for each value of `keys`.
    pub fn run(self, rows: &mut Relation, keys: &[Column]) {
        let results = self.totals.iter().flat_map(|totals| &totals.results);
        let mut reduced: Vec<_> = [&self.row_count]
            .into_iter()
            .chain(results)
            .cloned()
            .collect();
        let is_id = |key: &Column| key.kind == Kind::Int32 || key.name == "capture_id";
        let exprs: Vec<_> = if self.others.is_empty() && !keys.is_empty() && keys.iter().all(is_id)
        {
            rows.apply(|frame| condensed(frame, keys, &self.row_count, self.totals));
            reduced.iter().map(|partial| partial.expr().sum()).collect()
        } else {
            let (columns, exprs): (Vec<_>, Vec<_>) = self.others.into_iter().unzip();
            reduced.extend(columns);
            // The cast also keeps Polars from a shortcut for a bare count, which needs types it is built without.
            [len().cast(DataType::Int64)]
                .into_iter()
                .chain(self.totals.iter().flat_map(Totals::reductions))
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
        rows.volatile = true;
    }
}
