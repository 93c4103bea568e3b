//! Functions of numbers and of NULL.

use polars::lazy::dsl::{max_horizontal, min_horizontal};
use polars::prelude::{Expr, RoundMode, coalesce, lit, when};
use sqlparser::ast::BinaryOperator as Op;

use super::operators::{binary, checked};
use super::value::{Kind, Value, per_row, unify, unify_pair};
use super::{aggregate, invalid, text, window};
use crate::catalog::engine::failed;
use crate::schema::suggest;
use crate::{Error, Result};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "abs", "cbrt", "ceil", "ceiling", "coalesce", "cos", "exp", "floor", "greatest", "if", "ifnull", "isfinite", "isinf",
    "isnan", "least", "ln", "log", "log10", "log2", "mod", "nullif", "pi", "pow", "power", "round", "sign", "sin", "sqrt",
    "tan", "trunc", "xor",
];

pub fn call(name: &str, arguments: Vec<Value>) -> Result<Value> {
    let result = if NAMES.contains(&name) {
        apply(name, arguments)
    } else {
        text::call(name, &arguments)
    };
    match result.map_err(|error| Error::Query(format!("{name}: {error}")))? {
        Some(value) => Ok(value),
        None => unknown(name),
    }
}

/// The error for a call that matches no function.
pub fn unknown<T>(name: &str) -> Result<T> {
    let mut known = [NAMES, text::NAMES, aggregate::NAMES, window::NAMES].concat();
    known.sort_unstable();
    invalid(if window::NAMES.contains(&name) {
        format!("{name} needs OVER (...), and its usual arguments")
    } else if known.contains(&name) {
        format!("{name} does not take these arguments")
    } else {
        format!("there is no function `{name}`. {}", suggest(name, known))
    })
}

fn apply(name: &str, arguments: Vec<Value>) -> Result<Option<Value>> {
    let float = |index: usize| arguments[index].clone().expect(Kind::Float);
    let of_float = |function: fn(f64) -> f64| {
        Ok::<_, Error>(per_row(vec![float(0)?], Kind::Float, move |row| {
            Ok(Some(function(row.float(0))))
        }))
    };
    Ok(Some(match (name, arguments.as_slice()) {
        ("pi", []) => Value::constant(std::f64::consts::PI, Kind::Float),
        ("abs", [x]) if x.kind.is_integer() => {
            checked(x.clone(), x.clone(), |x, _| x.checked_abs())?
        }
        ("abs", [x]) => Value::new(float(0)?.abs(), x.kind),
        ("sign", [_]) => per_row(vec![float(0)?], Kind::Int32, |row| {
            Ok(Some(
                i32::from(row.float(0) > 0.0) - i32::from(row.float(0) < 0.0),
            ))
        }),
        ("floor", [x]) => Value::new(float(0)?.floor(), whole(x.kind)),
        ("ceil" | "ceiling", [x]) => Value::new(float(0)?.ceil(), whole(x.kind)),
        ("round" | "trunc", [x]) if x.kind.is_integer() => x.clone(),
        ("trunc", [x]) => Value::new(of_float(f64::trunc)?.expr, whole(x.kind)),
        ("round", [x]) => Value::new(
            float(0)?.round(0, RoundMode::HalfAwayFromZero),
            whole(x.kind),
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
        ("log", [_, _]) => per_row(vec![float(0)?, float(1)?], Kind::Float, |row| {
            Ok(Some(row.float(1).log10() / row.float(0).log10()))
        }),
        ("pow" | "power", [_, _]) => per_row(vec![float(0)?, float(1)?], Kind::Float, |row| {
            Ok(Some(row.float(0).powf(row.float(1))))
        }),
        ("isnan", [_]) => Value::new(float(0)?.is_nan(), Kind::Bool),
        ("isinf", [_]) => Value::new(float(0)?.is_infinite(), Kind::Bool),
        ("isfinite", [_]) => Value::new(float(0)?.is_finite(), Kind::Bool),
        ("mod", [a, b]) => binary(a.clone(), &Op::Modulo, b.clone())?,
        ("xor", [a, b]) => checked(a.clone(), b.clone(), |a, b| Some(a ^ b))?,
        ("nullif", [a, b]) => a.clone().only_if(
            binary(a.clone(), &Op::NotEq, b.clone())?
                .expr
                .fill_null(lit(true)),
        ),
        ("if", [condition, a, b]) => {
            let (a, b, kind) = unify_pair(a.clone(), b.clone())?;
            Value::new(
                when(condition.clone().expect(Kind::Bool)?)
                    .then(a)
                    .otherwise(b),
                kind,
            )
        }
        ("coalesce", [_, ..]) | ("ifnull", [_, _]) => {
            let (values, kind) = unify(arguments)?;
            Value::new(coalesce(&values), kind)
        }
        ("least" | "greatest", [_, ..]) => {
            let (values, kind) = unify(arguments)?;
            let extreme = if name == "least" {
                min_horizontal(&values)
            } else {
                max_horizontal(&values)
            };
            let extreme = extreme.map_err(failed)?;
            let nans = values.into_iter().map(Expr::is_nan).reduce(Expr::or);
            Value::new(
                nans.filter(|_| name == "greatest" && kind == Kind::Float)
                    .into_iter()
                    .fold(extreme, nan_if),
                kind,
            )
        }
        _ => return Ok(None),
    }))
}

/// SQL counts NaN as the greatest number, where Polars skips it.
pub fn nan_if(greatest: Expr, any_nan: Expr) -> Expr {
    when(any_nan).then(lit(f64::NAN)).otherwise(greatest)
}

fn whole(kind: Kind) -> Kind {
    if matches!(kind, Kind::Decimal(_)) {
        Kind::Decimal(0)
    } else {
        Kind::Float
    }
}

/// Halves go away from zero. Negative `digits` round to tens, hundreds and so on.
fn rounded(value: Value, digits: Value) -> Result<Value> {
    if value.kind.is_integer() {
        return checked(value, digits, |value, digits| {
            let unit = 10_i128.pow(digits.clamp(-20, 0).unsigned_abs() as u32);
            ((i128::from(value) + i128::from(value.signum()) * (unit / 2)) / unit * unit)
                .try_into()
                .ok()
        });
    }
    let (kind, exact_unit) = match (value.kind, digits.constant_count()) {
        (Kind::Decimal(scale), Ok(count)) => (
            Kind::Decimal(count.min(scale.into()) as u32),
            Some(10_f64.powi(scale as i32)),
        ),
        _ => (Kind::Float, None),
    };
    Ok(per_row(
        vec![value.expect(Kind::Float)?, digits.expect(Kind::Int64)?],
        kind,
        move |row| {
            let (value, digits) = (row.float(0), row.integer(1).clamp(-308, 308) as i32);
            let unit = 10_f64.powi(digits.abs());
            let rounded = match exact_unit {
                // The float nearest to a decimal half may lie just below it.
                Some(exact) => ((value * exact).round() * unit / exact).round() / unit,
                None if digits < 0 => (value / unit).round() * unit,
                None => (value * unit).round() / unit,
            };
            Ok(Some(if rounded.is_finite() { rounded } else { value }))
        },
    ))
}
