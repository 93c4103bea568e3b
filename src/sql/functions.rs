//! Functions of numbers and of NULL.

use polars::lazy::dsl::{max_horizontal, min_horizontal};
use polars::prelude::{Expr, RoundMode, coalesce, lit, when};
use sqlparser::ast::BinaryOperator as Op;

use super::cast::round_decimal;
use super::function_names::{SCALAR_FUNCTIONS, wrong_arguments};
use super::operators::{binary, checked};
use super::row_functions::per_row;
use super::sql_type::SqlType;
use super::text;
use super::unify::{unify, unify_pair};
use super::value::TypedExpr;
use crate::catalog::engine::failed;
use crate::{Error, Result};

/// `round` goes no further either way, so that its unit stays a finite float.
const MAX_DIGITS: i64 = 290;

/// Translates a call of any function that works on single rows.
pub fn call(name: &str, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
    let result = if SCALAR_FUNCTIONS.contains(&name) {
        apply(name, arguments)
    } else {
        text::call(name, &arguments)
    };
    match result.map_err(|error| Error::Query(format!("{name}: {error}")))? {
        Some(value) => Ok(value),
        None => wrong_arguments(name),
    }
}

/// `None` if the function does not take so many arguments.
fn apply(name: &str, arguments: Vec<TypedExpr>) -> Result<Option<TypedExpr>> {
    let float = |index: usize| arguments[index].clone().coerce(SqlType::Float);
    let of_float = |function: fn(f64) -> f64| {
        Ok::<_, Error>(per_row(vec![float(0)?], SqlType::Float, move |row| {
            Ok(Some(function(row.float(0))))
        }))
    };
    Ok(Some(match (name, arguments.as_slice()) {
        ("pi", []) => TypedExpr::constant(std::f64::consts::PI, SqlType::Float),
        ("abs", [x]) if x.kind.is_integer() => {
            checked(x.clone(), x.clone(), |x, _| x.checked_abs())?
        }
        ("abs", [x]) => TypedExpr::new(float(0)?.abs(), x.kind),
        ("sign", [_]) => per_row(vec![float(0)?], SqlType::Int32, |row| {
            Ok(Some(
                i32::from(row.float(0) > 0.0) - i32::from(row.float(0) < 0.0),
            ))
        }),
        ("floor", [x]) => TypedExpr::new(float(0)?.floor(), without_fraction(x.kind)),
        ("ceil" | "ceiling", [x]) => TypedExpr::new(float(0)?.ceil(), without_fraction(x.kind)),
        ("round" | "trunc", [x]) if x.kind.is_integer() => x.clone(),
        ("trunc", [x]) => TypedExpr::new(of_float(f64::trunc)?.expr, without_fraction(x.kind)),
        ("round", [x]) => TypedExpr::new(
            float(0)?.round(0, RoundMode::HalfAwayFromZero),
            without_fraction(x.kind),
        ),
        ("round", [x, digits]) => rounded(x.clone(), digits.clone())?,
        ("sqrt", [_]) => of_float(f64::sqrt)?,
        ("cbrt", [_]) => of_float(f64::cbrt)?,
        ("exp", [_]) => of_float(f64::exp)?,
        ("ln", [_]) => of_float(f64::ln)?,
        ("log2", [_]) => of_float(f64::log2)?,
        ("log" | "log10", [_]) => of_float(f64::log10)?,
        ("sin", [_]) => of_float(f64::sin)?,
        ("cos", [_]) => of_float(f64::cos)?,
        ("tan", [_]) => of_float(f64::tan)?,
        ("log", [_, _]) => per_row(vec![float(0)?, float(1)?], SqlType::Float, |row| {
            Ok(Some(row.float(1).log10() / row.float(0).log10()))
        }),
        ("pow" | "power", [_, _]) => per_row(vec![float(0)?, float(1)?], SqlType::Float, |row| {
            Ok(Some(row.float(0).powf(row.float(1))))
        }),
        ("isnan", [_]) => TypedExpr::new(float(0)?.is_nan(), SqlType::Bool),
        ("isinf", [_]) => TypedExpr::new(float(0)?.is_infinite(), SqlType::Bool),
        ("isfinite", [_]) => TypedExpr::new(float(0)?.is_finite(), SqlType::Bool),
        ("mod", [a, b]) => binary(a.clone(), &Op::Modulo, b.clone())?,
        ("xor", [a, b]) => checked(a.clone(), b.clone(), |a, b| Some(a ^ b))?,
        ("nullif", [a, b]) => {
            let differ = binary(a.clone(), &Op::NotEq, b.clone())?;
            a.clone().only_if(differ.expr.fill_null(lit(true)))
        }
        ("if", [condition, a, b]) => {
            let (a, b, kind) = unify_pair(a.clone(), b.clone())?;
            TypedExpr::new(
                when(condition.clone().coerce(SqlType::Bool)?)
                    .then(a)
                    .otherwise(b),
                kind,
            )
        }
        ("coalesce", [_, ..]) | ("ifnull", [_, _]) => {
            let (values, kind) = unify(arguments)?;
            TypedExpr::new(coalesce(&values), kind)
        }
        ("least", [_, ..]) => {
            let (values, kind) = unify(arguments)?;
            TypedExpr::new(min_horizontal(values).map_err(failed)?, kind)
        }
        ("greatest", [_, ..]) => greatest(arguments)?,
        _ => return Ok(None),
    }))
}

fn greatest(arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
    let (values, kind) = unify(arguments)?;
    let mut greatest = max_horizontal(&values).map_err(failed)?;
    if kind == SqlType::Float {
        let any_nan = values
            .into_iter()
            .map(Expr::is_nan)
            .fold(lit(false), Expr::or);
        greatest = nan_if(greatest, any_nan);
    }
    Ok(TypedExpr::new(greatest, kind))
}

/// SQL counts NaN as the greatest number, where Polars skips it.
pub fn nan_if(greatest: Expr, any_nan: Expr) -> Expr {
    when(any_nan).then(lit(f64::NAN)).otherwise(greatest)
}

/// The type of a value of this type once it is rounded to a whole number.
fn without_fraction(kind: SqlType) -> SqlType {
    if matches!(kind, SqlType::Decimal(_)) {
        SqlType::Decimal(0)
    } else {
        SqlType::Float
    }
}

/// Halves go away from zero. Negative `digits` round to tens, hundreds and so on.
fn rounded(value: TypedExpr, digits: TypedExpr) -> Result<TypedExpr> {
    if value.kind.is_integer() {
        return checked(value, digits, |value, digits| {
            let unit = 10_i128.pow(digits.clamp(-20, 0).unsigned_abs() as u32);
            ((i128::from(value) + i128::from(value.signum()) * (unit / 2)) / unit * unit)
                .try_into()
                .ok()
        });
    }
    if let (SqlType::Decimal(scale), Some(digits)) = (value.kind, digits.constant_integer()) {
        let digits = digits.clamp(-MAX_DIGITS, scale.into()) as i32;
        let kind = SqlType::Decimal(digits.max(0).unsigned_abs());
        return Ok(per_row(vec![value.expr], kind, move |row| {
            Ok(Some(round_decimal(row.float(0), scale, digits)))
        }));
    }
    let arguments = vec![
        value.coerce(SqlType::Float)?,
        digits.coerce(SqlType::Int64)?,
    ];
    Ok(per_row(arguments, SqlType::Float, |row| {
        let (value, digits) = (row.float(0), row.integer(1).clamp(-MAX_DIGITS, MAX_DIGITS));
        let unit = 10_f64.powi(digits.abs() as i32);
        let rounded = if digits < 0 {
            (value / unit).round() * unit
        } else {
            (value * unit).round() / unit
        };
        Ok(Some(if rounded.is_finite() { rounded } else { value }))
    }))
}
