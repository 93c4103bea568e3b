//! The aggregate functions.

use polars::prelude::{DataType, Expr, QuantileMethod, RoundMode, SortOptions, lit};
use sqlparser::ast::OrderByOptions;

use super::call::FunctionCall;
use super::errors::{invalid, unsupported};
use super::expression::Binder;
use super::function_names::wrong_arguments;
use super::functions::nan_if;
use super::order::sort_options;
use super::reductions::Reductions;
use super::row_functions::per_row;
use super::sql_type::SqlType;
use super::value::{TypedExpr, integer};
use crate::Result;

/// One aggregate call whose input has been computed as columns.
struct Aggregation<'a> {
    call: &'a FunctionCall<'a>,
    /// The first argument. It is NULL in the rows that FILTER leaves out.
    input: Expr,
    kind: SqlType,
    /// The call's own ORDER BY.
    order: Vec<(Expr, OrderByOptions)>,
    reductions: &'a mut Reductions,
}

impl Binder<'_> {
    /// The call's result, in terms of the `reductions` that it adds.
    pub fn aggregate(
        &mut self,
        call: &FunctionCall,
        reductions: &mut Reductions,
    ) -> Result<TypedExpr> {
        let name = call.name.as_str();
        let mut arguments = self.bind_all(call.arguments.iter().copied())?;
        if name == "count" && arguments.is_empty() && !call.distinct {
            if call.filter.is_none() {
                let count = reductions.row_count.expr().fill_null(integer(0));
                return Ok(TypedExpr::new(count, SqlType::Int64));
            }
            arguments.push(TypedExpr::boolean(lit(true)));
        }
        let Some((first, rest)) = arguments.split_first() else {
            return wrong_arguments(name);
        };

        let mut input = input_of(name, first.clone())?;
        if let Some(filter) = call.filter {
            // They would take a row that is left out for one that holds NULL.
            if matches!(name, "first" | "last") {
                return unsupported(
                    format!("FILTER on {name}"),
                    "use arg_min, arg_max or any_value",
                );
            }
            input = input.only_if(self.condition(filter)?);
        }
        let input = self.rows.store(input);
        let keys = self.store_all(call.order.iter().map(|key| &key.expr))?;
        let order = keys.iter().zip(call.order);
        let mut aggregation = Aggregation {
            call,
            input: input.expr(),
            kind: input.kind,
            order: order.map(|(key, by)| (key.expr(), by.options)).collect(),
            reductions,
        };

        match (name, rest) {
            ("arg_min" | "min_by" | "arg_max" | "max_by", [by]) => {
                let by = by.clone().only_if(input.expr().is_not_null());
                Ok(aggregation.at_extreme(self.rows.store(by).expr()))
            }
            ("quantile_cont" | "quantile_disc", [fraction]) => aggregation.quantile(fraction),
            ("string_agg", []) => aggregation.joined(",", first.kind),
            ("string_agg", [separator]) => {
                aggregation.joined(&separator.constant_text()?, first.kind)
            }
            (_, []) => aggregation.of_one_argument(),
            _ => wrong_arguments(name),
        }
    }
}

/// The first argument in the type that the aggregate works in.
fn input_of(name: &str, value: TypedExpr) -> Result<TypedExpr> {
    let is_decimal = matches!(value.kind, SqlType::Decimal(_));
    match name {
        "count_if" | "bool_and" | "bool_or" if value.kind > SqlType::Bool => invalid(format!(
            "{name} takes a condition, such as x > 0, and not {}",
            value.kind.noun()
        )),
        "bool_and" | "bool_or" => Ok(value.widened(SqlType::Bool)),
        "sum" if value.kind == SqlType::Int32 => Ok(value),
        "sum" | "count_if" if value.kind <= SqlType::Int64 => Ok(value.widened(SqlType::Int64)),
        "sum" | "median" | "quantile_cont" if is_decimal => Ok(value),
        "sum" | "median" | "quantile_cont" | "avg" | "mean" => value.coerced(SqlType::Float),
        "stddev" | "stddev_samp" | "stddev_pop" => value.coerced(SqlType::Float),
        "variance" | "var_samp" | "var_pop" => value.coerced(SqlType::Float),
        "string_agg" => Ok(value.cast(SqlType::Text)),
        _ => Ok(value),
    }
}

impl Aggregation<'_> {
    fn of_one_argument(mut self) -> Result<TypedExpr> {
        let (name, input, values) = (self.call.name.as_str(), self.input.clone(), self.values());
        let reduction = match name {
            "count" => return Ok(self.count()),
            "sum" | "count_if" => return Ok(self.sum()),
            "median" => return Ok(self.interpolated(0.5)),
            "max" if self.kind == SqlType::Float => return Ok(self.greatest_float()),
            "min" | "bool_and" => input.min(),
            "max" | "bool_or" => input.max(),
            "avg" | "mean" => values.mean(),
            "stddev" | "stddev_samp" => values.std(1),
            "stddev_pop" => values.std(0),
            "variance" | "var_samp" => values.var(1),
            "var_pop" => values.var(0),
            "first" => self.ordered().first(),
            "last" => self.ordered().last(),
            "any_value" => self.ordered().first_non_null(),
            _ => return wrong_arguments(name),
        };
        Ok(self.reductions.add(reduction, self.kind))
    }

    /// The input, and with DISTINCT each value once.
    fn values(&self) -> Expr {
        let input = self.input.clone();
        if self.call.distinct {
            input.unique()
        } else {
            input
        }
    }

    /// The input in the call's own order.
    fn ordered(&self) -> Expr {
        let input = self.input.clone();
        if self.order.is_empty() {
            return input;
        }
        let keys: Vec<_> = self.order.iter().map(|(key, _)| key.clone()).collect();
        input.sort_by(keys, sort_options(self.order.iter().map(|(_, it)| it)))
    }

    fn null_without_values(&mut self, result: TypedExpr) -> TypedExpr {
        result.only_if(self.reductions.has_value(self.input.clone()))
    }

    fn count(&mut self) -> TypedExpr {
        let input = || self.input.clone();
        let count = if self.call.distinct {
            // Polars counts NULL as one more value.
            let has_null = self.reductions.count(input().null_count()).gt(integer(0));
            self.reductions.count(input().n_unique()) - has_null.cast(DataType::Int64)
        } else {
            self.reductions.count(input().count())
        };
        TypedExpr::new(count, SqlType::Int64)
    }

    fn sum(&mut self) -> TypedExpr {
        if matches!(self.kind, SqlType::Int32 | SqlType::Int64) {
            return self.reductions.sum(self.input.clone(), self.call.distinct);
        }
        let sum = self.reductions.add(self.values().sum(), SqlType::Float);
        self.null_without_values(sum.cast(self.kind))
    }

    fn greatest_float(&mut self) -> TypedExpr {
        let input = || self.input.clone();
        let any_nan = self
            .reductions
            .add(input().is_nan().any(true), SqlType::Bool);
        let greatest = self.reductions.add(input().max(), SqlType::Float);
        TypedExpr::new(nan_if(greatest.expr, any_nan.expr), SqlType::Float)
    }

    /// `arg_min` or `arg_max`. The call's ORDER BY decides among rows that tie in `by`.
    fn at_extreme(&mut self, by: Expr) -> TypedExpr {
        let direction = OrderByOptions {
            asc: Some(self.call.name.contains("min")),
            nulls_first: None,
        };
        self.order.insert(0, (by.clone(), direction));
        let best = self.reductions.add(self.ordered().first(), self.kind);
        best.only_if(self.reductions.has_value(by))
    }

    fn quantile(&mut self, written: &TypedExpr) -> Result<TypedExpr> {
        let fraction = written
            .as_constant()
            .filter(|_| written.kind != SqlType::Text);
        let fraction = fraction.and_then(|fraction| fraction.extract::<f64>());
        let Some(fraction) = fraction.filter(|it| (0.0..=1.0).contains(it)) else {
            return invalid("a quantile is a number from 0 to 1, written out");
        };
        // DuckDB then counts from the greatest value, whatever the key.
        if self.order.iter().any(|(_, it)| it.asc == Some(false)) {
            let instead = "leave it out, and write 0.1 for 0.9 from the top";
            return unsupported("ORDER BY ... DESC in a quantile", instead);
        }
        Ok(if self.call.name == "quantile_cont" {
            self.interpolated(fraction)
        } else {
            self.nearest_rank(fraction, written.kind)
        })
    }

    fn interpolated(&mut self, fraction: f64) -> TypedExpr {
        let quantile = |values: Expr| values.quantile(lit(fraction), QuantileMethod::Linear);
        let SqlType::Decimal(scale) = self.kind else {
            return self.reductions.add(quantile(self.values()), self.kind);
        };
        // DuckDB interpolates a DECIMAL in units of its last digit, and cuts off the rest.
        let units_in_one = 10_f64.powi(scale as i32);
        let units = (self.values() * lit(units_in_one)).round(0, RoundMode::HalfAwayFromZero);
        let units = self.reductions.add(quantile(units), SqlType::Float);
        per_row(vec![units.expr], self.kind, move |row| {
            Ok(Some(row.float(0).trunc() / units_in_one))
        })
    }

    fn nearest_rank(&mut self, fraction: f64, written_as: SqlType) -> TypedExpr {
        let count = self.values().count().cast(DataType::Int64);
        let index = per_row(vec![count], SqlType::Int64, move |row| {
            Ok(Some(quantile_index(row.integer(0), fraction, written_as)))
        });
        let sorted = self.values().drop_nulls().sort(SortOptions::default());
        self.reductions
            .add(sorted.slice(index.expr, lit(1)).first(), self.kind)
    }

    /// `string_agg` of an argument that had the type `written_as`.
    fn joined(&mut self, separator: &str, written_as: SqlType) -> Result<TypedExpr> {
        // Polars is built without a `unique` that keeps the order, so the text is sorted after it.
        let parts = match self.call.order {
            _ if !self.call.distinct => self.ordered(),
            [] => self.values(),
            [key] if key.expr == *self.call.arguments[0] && written_as == SqlType::Text => {
                let descending = key.options.asc == Some(false);
                self.values()
                    .sort(SortOptions::default().with_order_descending(descending))
            }
            _ => {
                return unsupported(
                    "DISTINCT in an order other than the text's",
                    "use a subquery",
                );
            }
        };
        let joined = self
            .reductions
            .add(parts.str().join(separator, true), self.kind);
        Ok(self.null_without_values(joined))
    }
}

/// The index of the first of `count` sorted values that has `fraction` of them at or below it.
///
/// In floats 25 * 0.28 is above 7, so rounding it up would skip a value. Like DuckDB, this is exact
/// for a decimal fraction, and counts from the end for a float.
fn quantile_index(count: i64, fraction: f64, written_as: SqlType) -> i64 {
    let values_after = if let SqlType::Decimal(scale) = written_as {
        let units_in_one = 10_i128.pow(scale);
        let units = (fraction * units_in_one as f64).round() as i128;
        (i128::from(count) * (units_in_one - units) / units_in_one) as i64
    } else {
        (count as f64 - count as f64 * fraction).floor() as i64
    };
    (count - values_after - 1).max(0)
}
