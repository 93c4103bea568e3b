//! The aggregate functions.

use polars::prelude::{DataType, Expr, QuantileMethod, SortOptions, lit};
use sqlparser::ast;

use super::call::FunctionCall;
use super::errors::{invalid, unsupported};
use super::expression::Binder;
use super::function_names::unknown_function;
use super::functions::nan_if;
use super::order::sort_options;
use super::reductions::Reductions;
use super::sql_type::SqlType;
use super::value::{TypedExpr, integer};
use crate::Result;

impl Binder<'_> {
    /// The call's result, in terms of the `reductions` that it adds.
    pub fn aggregate(
        &mut self,
        call: &FunctionCall,
        reductions: &mut Reductions,
    ) -> Result<TypedExpr> {
        let name = call.name.as_str();
        let mut arguments = self.bind_all(call.arguments.iter().copied())?;
        let filter = call
            .filter
            .map(|filter| self.condition(filter))
            .transpose()?;
        if name == "count" && arguments.is_empty() && !call.distinct {
            if filter.is_none() {
                return Ok(TypedExpr::new(
                    reductions.row_count.expr().fill_null(integer(0)),
                    SqlType::Int64,
                ));
            }
            arguments.push(TypedExpr::boolean(lit(true)));
        }
        let Some((first, rest)) = arguments.split_first() else {
            return unknown_function(name);
        };
        let mut input = first.clone();
        input = match name {
            "sum" | "count_if" if input.kind <= SqlType::Int64 => {
                TypedExpr::new(input.widen(SqlType::Int64), SqlType::Int64)
            }
            "sum" => TypedExpr::new(input.clone().coerce(SqlType::Float)?, input.kind),
            "bool_and" | "bool_or" => TypedExpr::new(input.coerce(SqlType::Bool)?, SqlType::Bool),
            "string_agg" => input.cast(SqlType::Text),
            "avg" | "mean" | "median" | "quantile_cont" | "stddev" | "stddev_samp"
            | "stddev_pop" | "variance" | "var_samp" | "var_pop" => {
                TypedExpr::new(input.coerce(SqlType::Float)?, SqlType::Float)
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
        let present = |reductions: &mut Reductions| reductions.has_value(column.clone());

        Ok(match (name, rest) {
            ("count", []) if call.distinct => {
                let has_null = reductions.count(column.clone().null_count()).gt(integer(0));
                TypedExpr::new(
                    reductions.count(column.n_unique()) - has_null.cast(DataType::Int64),
                    SqlType::Int64,
                )
            }
            ("count", []) => TypedExpr::new(reductions.count(column.count()), SqlType::Int64),
            ("sum" | "count_if", []) if kind == SqlType::Int64 => {
                reductions.sum(column, call.distinct)
            }
            ("sum", []) => reductions
                .add(values.sum(), SqlType::Float)
                .cast(kind)
                .only_if(present(reductions)),
            ("avg" | "mean", []) => reductions.add(values.mean(), kind),
            ("min" | "bool_and", []) => reductions.add(column.min(), kind),
            ("max", []) if kind == SqlType::Float => {
                let any_nan = reductions.add(column.clone().is_nan().any(true), SqlType::Bool);
                TypedExpr::new(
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
                    .map_or(Ok(",".to_owned()), TypedExpr::constant_text)?;
                // Polars is built without an order-keeping `unique`, but the values' own order is the only one allowed.
                let parts = match call.order {
                    _ if !call.distinct => ordered,
                    [] => values,
                    [key] if key.expr == *call.arguments[0] && first.kind == SqlType::Text => {
                        values.sort(
                            SortOptions::default()
                                .with_order_descending(key.options.asc == Some(false)),
                        )
                    }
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
            _ => return unknown_function(name),
        })
    }

    /// `values` in the order that the call's own ORDER BY gives.
    fn ordered(&mut self, values: Expr, call: &FunctionCall) -> Result<Expr> {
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

fn fraction(value: &TypedExpr) -> Result<Expr> {
    let fraction = value
        .as_constant()
        .and_then(|value| value.extract::<f64>())
        .filter(|at| (0.0..=1.0).contains(at));
    fraction.map_or_else(
        || invalid("a quantile is a number from 0 to 1, written out"),
        |at| Ok(lit(at)),
    )
}
