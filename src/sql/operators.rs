//! Arithmetic, comparison and logic. Integers are 64 bits wide, and an overflow is an error.

use polars::chunked_array::ops::arity::broadcast_try_binary_elementwise;
use polars::prelude::*;
use sqlparser::ast::BinaryOperator as Op;

use super::errors::unsupported;
use super::row_functions::{per_column, per_row};
use super::sql_type::SqlType;
use super::text;
use super::unify::{unify, unify_pair};
use super::value::TypedExpr;
use crate::Result;
use crate::catalog::engine::failed;

pub const OVERFLOW: &str = "an integer result does not fit in 64 bits; CAST an operand to DOUBLE";

pub fn binary(left: TypedExpr, op: &Op, right: TypedExpr) -> Result<TypedExpr> {
    let truth = |expr| Ok(TypedExpr::boolean(expr));
    let comparison: fn(Expr, Expr) -> Expr = match op {
        Op::Eq => Expr::eq,
        Op::NotEq => Expr::neq,
        Op::Lt => Expr::lt,
        Op::LtEq => Expr::lt_eq,
        Op::Gt => Expr::gt,
        Op::GtEq => Expr::gt_eq,
        Op::And => {
            return truth(
                left.coerce(SqlType::Bool)?
                    .and(right.coerce(SqlType::Bool)?),
            );
        }
        Op::Or => return truth(left.coerce(SqlType::Bool)?.or(right.coerce(SqlType::Bool)?)),
        Op::StringConcat => return Ok(text::concatenated(vec![left, right], "", false)),
        Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::DuckIntegerDivide | Op::Modulo => {
            return arithmetic(left, op, right);
        }
        Op::BitwiseAnd => return checked(left, right, |a, b| Some(a & b)),
        Op::BitwiseOr => return checked(left, right, |a, b| Some(a | b)),
        Op::PGBitwiseShiftLeft => {
            return shifted_left(left, right);
        }
        Op::PGBitwiseShiftRight => {
            return checked(left, right, |a, b| {
                Some(if (0..64).contains(&b) { a >> b } else { 0 })
            });
        }
        _ => {
            return unsupported(
                format!("the operator {op}"),
                "use a function such as pow, xor, regexp_matches or json_extract_string",
            );
        }
    };
    let (left, right, _) = unify_pair(left, right)?;
    truth(comparison(left, right))
}

fn shifted_left(value: TypedExpr, bits: TypedExpr) -> Result<TypedExpr> {
    checked(value, bits, |value, bits| {
        match u32::try_from(bits).ok()? {
            _ if value == 0 => Some(0),
            bits => value.checked_mul(2_i64.checked_pow(bits)?),
        }
    })
}

fn arithmetic(left: TypedExpr, op: &Op, right: TypedExpr) -> Result<TypedExpr> {
    if left.kind.is_integer() && right.kind.is_integer() {
        let divisor = |right: TypedExpr| right.clone().only_if(right.expr.neq(lit(0)));
        match op {
            Op::Plus => return checked(left, right, i64::checked_add),
            Op::Minus => return checked(left, right, i64::checked_sub),
            Op::Multiply => return checked(left, right, i64::checked_mul),
            // A zero divisor gives NULL and no error, since Polars evaluates every CASE branch.
            Op::DuckIntegerDivide => return checked(left, divisor(right), i64::checked_div),
            Op::Modulo => return checked(left, divisor(right), i64::checked_rem),
            _ => {}
        }
    }
    let scale = |value: &TypedExpr| match value.kind {
        SqlType::Decimal(scale) => Some(scale),
        kind => kind.is_integer().then_some(0),
    };
    let kind = match (scale(&left).zip(scale(&right)), op) {
        (Some((a, b)), Op::Multiply) => SqlType::decimal(a + b),
        (Some((a, b)), Op::Plus | Op::Minus | Op::Modulo) => SqlType::decimal(a.max(b)),
        _ => SqlType::Float,
    };
    let (left, right) = (left.coerce(SqlType::Float)?, right.coerce(SqlType::Float)?);
    let result = match (op, kind) {
        (Op::Plus, _) => left + right,
        (Op::Minus, _) => left - right,
        (Op::Multiply, _) => left * right,
        (Op::Modulo, SqlType::Decimal(scale)) => {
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
    Ok(TypedExpr::new(result, SqlType::Float).cast(kind))
}

/// Polars multiplies by the reciprocal of a constant divisor, which makes `49 / 49` less than 1.
pub fn divided(dividend: Expr, divisor: Expr) -> Expr {
    let quotient = per_column(vec![dividend, divisor], SqlType::Float, |columns| {
        let divide =
            |a: Option<f64>, b: Option<f64>| PolarsResult::Ok(a.zip(b).map(|(a, b)| a / b));
        let quotients: Float64Chunked =
            broadcast_try_binary_elementwise(columns[0].f64()?, columns[1].f64()?, divide)?;
        Ok(quotients.into_column())
    });
    quotient.expr
}

/// An operation on integers, which gives `None` on overflow.
pub fn checked(
    left: TypedExpr,
    right: TypedExpr,
    operation: impl Fn(i64, i64) -> Option<i64> + Send + Sync + 'static,
) -> Result<TypedExpr> {
    let operands = vec![left.coerce(SqlType::Int64)?, right.coerce(SqlType::Int64)?];
    Ok(per_column(operands, SqlType::Int64, move |columns| {
        let overflow = || PolarsError::ComputeError(OVERFLOW.into());
        let apply = |(a, b)| operation(a, b).ok_or_else(overflow);
        let apply = |a: Option<i64>, b: Option<i64>| a.zip(b).map(apply).transpose();
        let results: Int64Chunked =
            broadcast_try_binary_elementwise(columns[0].i64()?, columns[1].i64()?, apply)?;
        Ok(results.into_column())
    }))
}

/// `needle IN (...)`: NULL when nothing matches but a NULL might have.
pub fn in_list(needle: TypedExpr, list: Vec<TypedExpr>) -> Result<TypedExpr> {
    let constants: Option<Vec<_>> = list.iter().map(TypedExpr::as_constant).collect();
    let kind = list
        .iter()
        .try_fold(needle.kind, |kind, item| kind.common(item.kind));
    if let (Some(constants), Ok(kind)) = (constants, kind) {
        let set =
            Series::from_any_values_and_dtype("set".into(), &constants, &kind.data_type(), false);
        return Ok(in_set(needle.widen(kind), set.map_err(failed)?));
    }
    let (items, _) = unify([vec![needle], list].concat())?;
    let matches = items[1..]
        .iter()
        .map(|item| items[0].clone().eq(item.clone()));
    Ok(TypedExpr::new(
        any_horizontal(matches.collect::<Vec<_>>()).map_err(failed)?,
        SqlType::Bool,
    ))
}

/// IN for a set of constants.
pub fn in_set(needle: Expr, set: Series) -> TypedExpr {
    if set.is_empty() {
        return TypedExpr::boolean(lit(false));
    }
    let mut found = needle.is_in(lit(set.drop_nulls()).implode(false), false);
    if set.has_nulls() {
        found = found.or(TypedExpr::null(SqlType::Bool).expr);
    }
    TypedExpr::boolean(found)
}
