//! GROUP BY and the aggregate functions.

use std::ops::ControlFlow;

use polars::prelude::{DataType, Expr, JoinType, QuantileMethod, SortOptions, lit};
use sqlparser::ast::{self, Query, VisitMut, VisitorMut};

use super::expression::{Binder, Call};
use super::functions::{nan_if, unknown};
use super::names::{contains, identifier, same};
use super::query::sort_options;
use super::reductions::Reductions;
use super::relation::{Column, Reach, Relation};
use super::value::{Kind, Value, integer};
use super::{invalid, unsupported};
use crate::Result;

#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    "any_value", "arg_max", "arg_min", "avg", "bool_and", "bool_or", "count", "count_if", "first", "last", "max", "max_by",
    "mean", "median", "min", "min_by", "quantile_cont", "quantile_disc", "stddev", "stddev_pop", "stddev_samp",
    "string_agg", "sum", "var_pop", "var_samp", "variance",
];

pub fn is_call(expr: &ast::Expr) -> bool {
    matches!(expr, ast::Expr::Function(call) if call.over.is_none() && NAMES.iter().any(|name| same(name, &call.name.to_string())))
}

impl Binder<'_> {
    /// Groups the rows, and rewrites the expressions of the `later` clauses to read the groups.
    pub fn group(
        &mut self,
        keys: &[ast::Expr],
        later: Vec<&mut ast::Expr>,
        outer: Option<Relation>,
    ) -> Result<()> {
        let mut columns = self.rows.with_reach(Reach::Outer);
        let mut lifter = Lifter {
            keys: Vec::new(),
            calls: Vec::new(),
            subqueries: 0,
        };
        for key in keys {
            let value = self.bind(key)?;
            let stored = self.rows.store(value);
            // A subquery in a later clause may name a key column in any way that the FROM clause allowed.
            columns.extend(
                self.rows
                    .columns
                    .iter()
                    .filter(|column| column.id == stored.id)
                    .cloned(),
            );
            lifter.keys.push((key.clone(), stored));
        }
        later
            .into_iter()
            .for_each(|expr| _ = expr.visit(&mut lifter));

        let (mut reductions, mut results) = (Reductions::new(), Vec::new());
        for (function, column) in lifter.calls {
            let call = Call::of(&function)?;
            let reads = |outer: bool| {
                let mut columns = self
                    .rows
                    .columns
                    .iter()
                    .filter(|column| (column.reach == Reach::Outer) == outer);
                columns.any(|column| {
                    call.arguments
                        .iter()
                        .any(|argument| contains(argument, |part| *part == identifier(column)))
                })
            };
            if outer.is_some() && reads(true) && !reads(false) {
                return unsupported(
                    "an aggregate of only the outer query's columns",
                    "compute it in the outer query",
                );
            }
            let value = self.aggregate(&call, &mut reductions)?;
            results.push((
                Column {
                    kind: value.kind,
                    ..column
                },
                value.expr,
            ));
        }
        // A frame needs a column, even if no clause reads one.
        let kept = [
            columns.as_slice(),
            std::slice::from_ref(&reductions.row_count),
        ]
        .concat();
        reductions.run(&mut self.rows, &columns);
        // Without GROUP BY there is always a row, even for outer values that no row matched.
        if let Some(outer) = outer.filter(|_| keys.is_empty()) {
            self.rows = outer.join_same(self.rows.clone(), JoinType::Left, &columns)?;
        }
        results.extend(kept.iter().map(|column| (column.clone(), column.expr())));
        self.rows.project(results);
        Ok(())
    }

    /// The call's result, in terms of the `reductions` that it adds.
    pub fn aggregate(&mut self, call: &Call, reductions: &mut Reductions) -> Result<Value> {
        let name = call.name.as_str();
        let mut arguments = self.bind_all(call.arguments.iter().copied())?;
        let filter = call
            .filter
            .map(|filter| self.condition(filter))
            .transpose()?;
        if name == "count" && arguments.is_empty() && !call.distinct {
            if filter.is_none() {
                return Ok(Value::new(
                    reductions.row_count.expr().fill_null(integer(0)),
                    Kind::Int64,
                ));
            }
            arguments.push(Value::new(lit(true), Kind::Bool));
        }
        let Some((first, rest)) = arguments.split_first() else {
            return unknown(name);
        };
        let mut input = first.clone();
        input = match name {
            "sum" | "count_if" if input.kind <= Kind::Int64 => {
                Value::new(input.widen(Kind::Int64), Kind::Int64)
            }
            "sum" => Value::new(input.clone().expect(Kind::Float)?, input.kind),
            "bool_and" | "bool_or" => Value::new(input.expect(Kind::Bool)?, Kind::Bool),
            "string_agg" => input.cast(Kind::Text, false),
            "avg" | "mean" | "median" | "quantile_cont" | "stddev" | "stddev_samp"
            | "stddev_pop" | "variance" | "var_samp" | "var_pop" => {
                Value::new(input.expect(Kind::Float)?, Kind::Float)
            }
            _ => input,
        };
        if let Some(filter) = filter {
            if matches!(name, "first" | "last") {
                return unsupported(
                    format!("FILTER on {name}"),
                    "use arg_min, arg_max or any_value",
                );
            }
            input = input.only_if(filter);
        }
        let (kind, column) = (input.kind, self.rows.store(input).expr());
        let ordered = self.ordered(column.clone(), call)?;
        let values = if call.distinct {
            column.clone().unique()
        } else {
            column.clone()
        };
        let present =
            |reductions: &mut Reductions| reductions.count(column.clone().count()).gt(integer(0));

        Ok(match (name, rest) {
            ("count", []) if call.distinct => {
                let has_null = reductions.count(column.clone().null_count()).gt(integer(0));
                Value::new(
                    reductions.count(column.n_unique()) - has_null.cast(DataType::Int64),
                    Kind::Int64,
                )
            }
            ("count", []) => Value::new(reductions.count(column.count()), Kind::Int64),
            ("sum" | "count_if", []) if kind == Kind::Int64 => {
                reductions.sum(column, call.distinct)
            }
            ("sum", []) => reductions
                .add(values.sum(), Kind::Float)
                .cast(kind, false)
                .only_if(present(reductions)),
            ("avg" | "mean", []) => reductions.add(values.mean(), kind),
            ("min" | "bool_and", []) => reductions.add(column.min(), kind),
            ("max", []) if kind == Kind::Float => {
                let any_nan = reductions.add(column.clone().is_nan().any(true), Kind::Bool);
                Value::new(
                    nan_if(reductions.add(column.max(), kind).expr, any_nan.expr),
                    kind,
                )
            }
            ("max" | "bool_or", []) => reductions.add(column.max(), kind),
            ("stddev" | "stddev_samp", []) => reductions.add(values.std(1), kind),
            ("stddev_pop", []) => reductions.add(values.std(0), kind),
            ("variance" | "var_samp", []) => reductions.add(values.var(1), kind),
            ("var_pop", []) => reductions.add(values.var(0), kind),
            ("median", []) => reductions.add(values.median(), kind),
            ("quantile_cont", [at]) => {
                reductions.add(values.quantile(fraction(at)?, QuantileMethod::Linear), kind)
            }
            ("quantile_disc", [at]) => {
                let sorted = values.drop_nulls().sort(Default::default());
                let rank = (sorted.clone().len().cast(DataType::Float64) * fraction(at)?)
                    .ceil()
                    .cast(DataType::Int64);
                reductions.add(
                    sorted
                        .slice((rank - integer(1)).clip_min(integer(0)), lit(1))
                        .first(),
                    kind,
                )
            }
            ("first", []) => reductions.add(ordered.first(), kind),
            ("last", []) => reductions.add(ordered.last(), kind),
            ("any_value", []) => reductions.add(ordered.first_non_null(), kind),
            ("arg_min" | "min_by" | "arg_max" | "max_by", [by]) => {
                let by = self
                    .rows
                    .store(by.clone().only_if(column.clone().is_not_null()))
                    .expr();
                let options = [ast::OrderByOptions {
                    asc: Some(name.contains("min")),
                    nulls_first: None,
                }];
                let best = reductions.add(
                    column
                        .sort_by([by.clone()], sort_options(options.iter()))
                        .first(),
                    kind,
                );
                best.only_if(reductions.count(by.count()).gt(integer(0)))
            }
            ("string_agg", [] | [_]) => {
                let separator = rest
                    .first()
                    .map_or(Ok(",".to_owned()), Value::constant_text)?;
                // Polars is built without an order-keeping `unique`, but the values' own order is the only one allowed.
                let parts = match call.order {
                    _ if !call.distinct => ordered,
                    [] => values,
                    [key] if key.expr == *call.arguments[0] && first.kind == Kind::Text => values
                        .sort(
                            SortOptions::default()
                                .with_order_descending(key.options.asc == Some(false)),
                        ),
                    _ => {
                        return unsupported(
                            "DISTINCT in an order other than the text's",
                            "use a subquery",
                        );
                    }
                };
                reductions
                    .add(parts.str().join(&separator, true), kind)
                    .only_if(present(reductions))
            }
            _ => return unknown(name),
        })
    }

    /// `values` in the order that the call's own ORDER BY gives.
    fn ordered(&mut self, values: Expr, call: &Call) -> Result<Expr> {
        let keys = self.bind_all(call.order.iter().map(|key| &key.expr))?;
        let keys: Vec<_> = keys
            .into_iter()
            .map(|key| self.rows.store(key).expr())
            .collect();
        Ok(if keys.is_empty() {
            values
        } else {
            values.sort_by(
                keys,
                sort_options(call.order.iter().map(|key| &key.options)),
            )
        })
    }
}

fn fraction(value: &Value) -> Result<Expr> {
    let fraction = value
        .as_constant()
        .and_then(|value| value.extract::<f64>())
        .filter(|at| (0.0..=1.0).contains(at));
    fraction.map_or_else(
        || invalid("a quantile is a number from 0 to 1, written out"),
        |at| Ok(lit(at)),
    )
}

/// Replaces each group key and aggregate call, outermost first, by the column that will hold it.
struct Lifter {
    keys: Vec<(ast::Expr, Column)>,
    calls: Vec<(ast::Function, Column)>,
    subqueries: usize,
}

impl VisitorMut for Lifter {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<()> {
        // A constant stays one, even if it is a key too: it may be an argument that must be written out.
        if self.subqueries > 0 || matches!(expr, ast::Expr::Value(_)) {
            return ControlFlow::Continue(());
        }
        if let Some((_, column)) = self.keys.iter().find(|(key, _)| key == expr) {
            *expr = identifier(column);
        } else if let (true, ast::Expr::Function(call)) = (is_call(expr), &*expr) {
            let index = self
                .calls
                .iter()
                .position(|(known, _)| known == call)
                .unwrap_or_else(|| {
                    self.calls
                        .push((call.clone(), Column::internal(Kind::Null)));
                    self.calls.len() - 1
                });
            *expr = identifier(&self.calls[index].1);
        }
        ControlFlow::Continue(())
    }
}
