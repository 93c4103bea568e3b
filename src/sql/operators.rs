//! Arithmetic, comparison and logic. Integers are 64 bits wide, and an overflow is an error.

use polars::chunked_array::ops::arity::broadcast_try_binary_elementwise;
use polars::prelude::*;
use sqlparser::ast::BinaryOperator as Op;

use super::cast::decimal;
use super::value::{Kind, Value, per_column, per_row, unify, unify_pair};
use super::{text, unsupported};
use crate::Result;

pub const OVERFLOW: &str = "an integer result does not fit in 64 bits; CAST an operand to DOUBLE";

pub fn binary(left: Value, op: &Op, right: Value) -> Result<Value> {
    let truth = |expr| Ok(Value::new(expr, Kind::Bool));
    let comparison: fn(Expr, Expr) -> Expr = match op {
        Op::Eq => Expr::eq,
        Op::NotEq => Expr::neq,
        Op::Lt => Expr::lt,
        Op::LtEq => Expr::lt_eq,
        Op::Gt => Expr::gt,
        Op::GtEq => Expr::gt_eq,
        Op::And => return truth(left.expect(Kind::Bool)?.and(right.expect(Kind::Bool)?)),
        Op::Or => return truth(left.expect(Kind::Bool)?.or(right.expect(Kind::Bool)?)),
        Op::StringConcat => return Ok(text::concatenated(vec![left, right], "", false)),
        Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::DuckIntegerDivide | Op::Modulo => {
            return arithmetic(left, op, right);
        }
        Op::BitwiseAnd => return checked(left, right, |a, b| Some(a & b)),
        Op::BitwiseOr => return checked(left, right, |a, b| Some(a | b)),
        Op::PGBitwiseShiftLeft => {
            return checked(left, right, |a, b| {
                a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?)
            });
        }
        Op::PGBitwiseShiftRight => {
            return checked(left, right, |a, b| {
                Some(if (0..64).contains(&b) { a >> b } else { 0 })
            });
        }
        _ => {
            return unsupported(
                format!("the operator {op}"),
                "use a function such as pow, xor or regexp_matches",
            );
        }
    };
    let (left, right, _) = unify_pair(left, right)?;
    truth(comparison(left, right))
}

fn arithmetic(left: Value, op: &Op, right: Value) -> Result<Value> {
    if left.kind.is_integer() && right.kind.is_integer() {
        let divisor = |right: Value| right.clone().only_if(right.expr.neq(lit(0)));
        match op {
            Op::Plus => return checked(left, right, i64::checked_add),
            Op::Minus => return checked(left, right, i64::checked_sub),
            Op::Multiply => return checked(left, right, i64::checked_mul),
            // Polars evaluates every branch of a CASE, so a zero divisor gives NULL and no error.
            Op::DuckIntegerDivide => return checked(left, divisor(right), i64::checked_div),
            Op::Modulo => return checked(left, divisor(right), i64::checked_rem),
            _ => {}
        }
    }
    let scale = |value: &Value| match value.kind {
        Kind::Decimal(scale) => Some(scale),
        kind => kind.is_integer().then_some(0),
    };
    let kind = match (scale(&left).zip(scale(&right)), op) {
        (Some((a, b)), Op::Multiply) => decimal(a + b),
        (Some((a, b)), Op::Plus | Op::Minus | Op::Modulo) => decimal(a.max(b)),
        _ => Kind::Float,
    };
    let (left, right) = (left.expect(Kind::Float)?, right.expect(Kind::Float)?);
    let result = match (op, kind) {
        (Op::Plus, _) => left + right,
        (Op::Minus, _) => left - right,
        (Op::Multiply, _) => left * right,
        (Op::Modulo, Kind::Decimal(scale)) => {
            let unit = 10_f64.powi(scale as i32);
            let remainder = move |a: f64, b: f64| (a * unit).round() % (b * unit).round() / unit;
            per_row(vec![left, right], kind, move |row| {
                Ok(Some(remainder(row.float(0), row.float(1))))
            })
            .expr
        }
        (Op::Modulo, _) => {
            per_row(vec![left, right], kind, |row| {
                Ok(Some(row.float(0) % row.float(1)))
            })
            .expr
        }
        _ => divided(left, right),
    };
    Ok(Value::new(result, Kind::Float).cast(kind, false))
}

/// Polars multiplies by the reciprocal of a constant divisor, which makes `49 / 49` less than 1.
pub fn divided(dividend: Expr, divisor: Expr) -> Expr {
    let quotient = per_column(vec![dividend, divisor], Kind::Float, |columns| {
        let divide =
            |a: Option<f64>, b: Option<f64>| PolarsResult::Ok(a.zip(b).map(|(a, b)| a / b));
        let quotients: Float64Chunked =
            broadcast_try_binary_elementwise(columns[0].f64()?, columns[1].f64()?, divide)?;
        Ok(quotients.into_column())
    });
    quotient.expr
}

/// `operation` gives `None` on overflow.
pub fn checked(
    left: Value,
    right: Value,
    operation: impl Fn(i64, i64) -> Option<i64> + Send + Sync + 'static,
) -> Result<Value> {
    Ok(per_column(
        vec![left.expect(Kind::Int64)?, right.expect(Kind::Int64)?],
        Kind::Int64,
        move |columns| {
            let apply =
                |(a, b)| operation(a, b).ok_or_else(|| PolarsError::ComputeError(OVERFLOW.into()));
            let apply = |a: Option<i64>, b: Option<i64>| a.zip(b).map(apply).transpose();
            let results: Int64Chunked =
                broadcast_try_binary_elementwise(columns[0].i64()?, columns[1].i64()?, apply)?;
            Ok(results.into_column())
        },
    ))
}

/// `needle IN (...)`: NULL when nothing matches but a NULL might have.
pub fn in_list(needle: Value, list: Vec<Value>) -> Result<Value> {
    let constants: Option<Vec<_>> = list.iter().map(Value::as_constant).collect();
    let kind = list
        .iter()
        .try_fold(needle.kind, |kind, item| kind.common(item.kind));
    if let (Some(constants), Ok(kind)) = (constants, kind) {
        let set =
            Series::from_any_values_and_dtype("set".into(), &constants, &kind.data_type(), false);
        return Ok(in_set(
            needle.widen(kind),
            set.map_err(crate::catalog::engine::failed)?,
        ));
    }
    let (items, _) = unify([vec![needle], list].concat())?;
    let matches = items[1..]
        .iter()
        .map(|item| items[0].clone().eq(item.clone()));
    Ok(Value::new(
        any_horizontal(matches.collect::<Vec<_>>()).map_err(crate::catalog::engine::failed)?,
        Kind::Bool,
    ))
}

pub fn in_set(needle: Expr, set: Series) -> Value {
    if set.is_empty() {
        return Value::new(lit(false), Kind::Bool);
    }
    let found = needle.is_in(lit(set.drop_nulls()).implode(false), false);
    Value::new(
        if set.has_nulls() {
            found.or(Value::null(Kind::Bool).expr)
        } else {
            found
        },
        Kind::Bool,
    )
}
