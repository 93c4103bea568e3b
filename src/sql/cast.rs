//! CAST and TRY_CAST.

use std::ops::Range;

use polars::prelude::{DataType, IdxCa, IntoColumn, NamedFrom, PolarsError, RoundMode, Series};
use sqlparser::ast::{self, ExactNumberInfo};

use super::errors::{invalid, unsupported};
use super::number_text::{
    decimal_text, float_text, parse_boolean, parse_decimal, parse_float, parse_integer,
};
use super::row_functions::{per_column, per_row};
use super::sql_type::SqlType;
use super::value::TypedExpr;
use crate::Result;

const MAX_PRECISION: u64 = 38;
/// The precision and scale of a DECIMAL that names neither.
const DEFAULT_DECIMAL: (u64, i64) = (18, 3);

/// What becomes of a value that does not convert.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Error,
    Null,
}

pub struct CastTarget {
    kind: SqlType,
    /// For messages.
    name: String,
    /// The numbers that the type holds, if it does not hold all.
    range: Option<Range<f64>>,
    on_failure: OnFailure,
}

impl CastTarget {
    /// The type as a statement names it.
    pub fn named(name: &ast::DataType, on_failure: OnFailure) -> Result<Self> {
        use ast::DataType as T;
        let (kind, range) = match name {
            T::Bool | T::Boolean => (SqlType::Bool, None),
            T::TinyInt(_) => (SqlType::Int32, Some(signed_range(8))),
            T::SmallInt(_) => (SqlType::Int32, Some(signed_range(16))),
            T::Int(_) | T::Integer(_) | T::Int4(_) | T::Int32 => {
                (SqlType::Int32, Some(signed_range(32)))
            }
            // It would give NULL for numbers that DuckDB holds.
            T::HugeInt if on_failure == OnFailure::Null => {
                return unsupported("TRY_CAST to HUGEINT", "use BIGINT or DOUBLE");
            }
            T::BigInt(_) | T::Int8(_) | T::Int64 | T::HugeInt => {
                (SqlType::Int64, Some(signed_range(64)))
            }
            T::Double(_) | T::DoublePrecision | T::Float8 | T::Float64 => (SqlType::Float, None),
            T::Float(_) | T::Real | T::Float4 => (SqlType::Float, None),
            T::Decimal(size) | T::Numeric(size) => {
                let (kind, range) = decimal_type(size)?;
                (kind, Some(range))
            }
            T::Varchar(_) | T::Text | T::String(_) | T::Char(_) => (SqlType::Text, None),
            _ => {
                let instead = "use BOOLEAN, INTEGER, BIGINT, DECIMAL, DOUBLE or VARCHAR";
                return unsupported(format!("the type {name}"), instead);
            }
        };
        Ok(Self {
            kind,
            name: name.to_string(),
            range,
            on_failure,
        })
    }

    /// Converts `value`, and then checks that the result is in range.
    pub fn convert(self, value: TypedExpr) -> TypedExpr {
        use SqlType::{Bool, Decimal, Float, Int32, Int64, Null, Text};
        let to = self.kind;
        let converted = match (value.kind, to) {
            (Null, _) | (Bool | Int32 | Int64, Int64) => return value.widened(to),
            (Text, Bool) => self.parsed(value, Bool, parse_boolean),
            (Text, Int64) => return self.parsed(value, Int64, parse_integer),
            (Text, Int32) => self.parsed(value, Int64, parse_integer),
            (Text, Decimal(scale)) => {
                self.parsed(value, to, move |text| parse_decimal(text, scale))
            }
            (Text, Float) => self.parsed(value, Float, parse_float),
            (Float, Text) => per_row(vec![value.expr], to, |row| {
                Ok(Some(float_text(row.float(0))))
            }),
            (Decimal(scale), Text) => per_row(vec![value.expr], to, move |row| {
                Ok(Some(decimal_text(row.float(0), scale)))
            }),
            (Int64, Int32) => value,
            (Float, Int32 | Int64) => {
                TypedExpr::new(value.expr.round(0, RoundMode::HalfToEven), Float)
            }
            (Decimal(_), Int32 | Int64) => {
                TypedExpr::new(value.expr.round(0, RoundMode::HalfAwayFromZero), Float)
            }
            (Decimal(from), Decimal(scale)) if scale < from => {
                per_row(vec![value.expr], to, move |row| {
                    Ok(Some(round_decimal(row.float(0), from, scale as i32)))
                })
            }
            (Float, Decimal(scale)) => {
                TypedExpr::new(value.expr.round(scale, RoundMode::HalfAwayFromZero), to)
            }
            _ => value.widened(to),
        };
        self.within_range(converted)
    }

    fn parsed<T>(
        &self,
        text: TypedExpr,
        kind: SqlType,
        parse: impl Fn(&str) -> Option<T> + Send + Sync + 'static,
    ) -> TypedExpr
    where
        Series: NamedFrom<Vec<Option<T>>, [Option<T>]>,
    {
        let (name, on_failure) = (self.name.clone(), self.on_failure);
        per_row(vec![text.expr], kind, move |row| match parse(row.text(0)) {
            None if on_failure == OnFailure::Error => Err(failure(row.text(0), &name)),
            parsed => Ok(parsed),
        })
    }

    fn within_range(self, number: TypedExpr) -> TypedExpr {
        let Some(range) = self.range else {
            return number;
        };
        per_column(vec![number.expr], self.kind, move |columns| {
            let mut numbers = columns[0].as_materialized_series().clone();
            let floats = numbers.cast(&DataType::Float64)?;
            let floats = floats.f64()?;
            match floats.iter().flatten().find(|it| !range.contains(it)) {
                None => {}
                Some(misfit) if self.on_failure == OnFailure::Error => {
                    let message = failure(&misfit.to_string(), &self.name);
                    return Err(PolarsError::ComputeError(message.into()));
                }
                Some(_) => {
                    let fitting_rows: IdxCa = (floats.iter().zip(0..))
                        .map(|(number, row)| range.contains(&number?).then_some(row))
                        .collect();
                    numbers = numbers.take(&fitting_rows)?;
                }
            }
            Ok(numbers.cast(&self.kind.data_type())?.into_column())
        })
    }
}

impl TypedExpr {
    /// A conversion that the statement does not ask for by name. A failure is an error.
    pub fn cast(self, kind: SqlType) -> Self {
        if self.kind == kind {
            return self;
        }
        let range = match kind {
            SqlType::Int32 => Some(signed_range(32)),
            SqlType::Int64 => Some(signed_range(64)),
            _ => None,
        };
        let name = kind.name().to_owned();
        CastTarget {
            kind,
            name,
            range,
            on_failure: OnFailure::Error,
        }
        .convert(self)
    }
}

/// Rounds a decimal of that `scale` to `digits` decimals, with halves away from zero.
/// It first makes the decimal a whole number, because the float nearest to a half may lie below it.
pub fn round_decimal(value: f64, scale: u32, digits: i32) -> f64 {
    let whole = (value * 10_f64.powi(scale as i32)).round();
    let dropped_digits = (scale as i32 - digits).max(0);
    let unit = 10_f64.powi(dropped_digits);
    (whole / unit).round() * unit / 10_f64.powi(scale as i32)
}

fn failure(value: &str, type_name: &str) -> String {
    format!("cannot convert '{value}' to {type_name}; TRY_CAST gives NULL")
}

fn signed_range(bits: i32) -> Range<f64> {
    let limit = 2_f64.powi(bits - 1);
    -limit..limit
}

fn decimal_type(size: &ExactNumberInfo) -> Result<(SqlType, Range<f64>)> {
    let (precision, scale) = match *size {
        ExactNumberInfo::None => DEFAULT_DECIMAL,
        ExactNumberInfo::Precision(precision) => (precision, 0),
        ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
    };
    if !(1..=MAX_PRECISION).contains(&precision) || !(0..=precision as i64).contains(&scale) {
        return invalid(format!(
            "a DECIMAL has 1 to {MAX_PRECISION} digits, and no more decimals than digits"
        ));
    }
    let limit = 10_f64.powi(precision as i32 - scale as i32);
    Ok((SqlType::decimal(scale as u32), (-limit).next_up()..limit))
}
