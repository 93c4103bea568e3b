//! CAST and TRY_CAST.

use polars::prelude::RoundMode;
use sqlparser::ast::{DataType, ExactNumberInfo};

use super::errors::unsupported;
use super::row_functions::per_row;
use super::sql_type::SqlType;
use super::value::TypedExpr;
use crate::Result;

pub fn type_named(name: &DataType) -> Result<SqlType> {
    use DataType as T;
    Ok(match name {
        T::Bool | T::Boolean => SqlType::Bool,
        T::TinyInt(_) | T::SmallInt(_) | T::Int(_) | T::Integer(_) | T::Int4(_) | T::Int32 => {
            SqlType::Int32
        }
        T::BigInt(_) | T::Int8(_) | T::Int64 | T::HugeInt => SqlType::Int64,
        T::Double(_)
        | T::DoublePrecision
        | T::Float8
        | T::Float64
        | T::Float(_)
        | T::Real
        | T::Float4 => SqlType::Float,
        T::Decimal(size) | T::Numeric(size) => SqlType::decimal(match size {
            ExactNumberInfo::None => 3,
            ExactNumberInfo::Precision(_) => 0,
            ExactNumberInfo::PrecisionAndScale(_, scale) => {
                u32::try_from(*scale).unwrap_or(u32::MAX)
            }
        }),
        T::Varchar(_) | T::Text | T::String(_) | T::Char(_) => SqlType::Text,
        _ => {
            return unsupported(
                format!("the type {name}"),
                "use BOOLEAN, INTEGER, BIGINT, DECIMAL, DOUBLE or VARCHAR",
            );
        }
    })
}

impl TypedExpr {
    /// A value that does not convert is an error.
    pub fn cast(self, to: SqlType) -> Self {
        self.convert(to, false)
    }

    /// A value that does not convert is NULL if `lenient`, and else an error.
    pub fn convert(self, to: SqlType, lenient: bool) -> Self {
        let narrow = |expr: polars::prelude::Expr| {
            Self::new(
                if lenient {
                    expr.cast(to.data_type())
                } else {
                    expr.strict_cast(to.data_type())
                },
                to,
            )
        };
        match (self.kind, to) {
            (from, _) if from == to || from == SqlType::Null => Self::new(self.widen(to), to),
            (SqlType::Text, SqlType::Bool) => self.parsed(to, lenient, boolean_in),
            (SqlType::Text, SqlType::Int32 | SqlType::Int64) => {
                narrow(self.parsed(SqlType::Int64, lenient, integer_in).expr)
            }
            (SqlType::Text, _) => self
                .parsed(SqlType::Float, lenient, |text| text.parse::<f64>().ok())
                .convert(to, lenient),
            (SqlType::Float, SqlType::Text) => per_row(vec![self.expr], to, |row| {
                Ok(Some(float_text(row.float(0))))
            }),
            (SqlType::Decimal(scale), SqlType::Text) => per_row(vec![self.expr], to, move |row| {
                Ok(Some(format!("{:.*}", scale as usize, row.float(0))))
            }),
            (SqlType::Float, SqlType::Int32 | SqlType::Int64) => {
                narrow(self.expr.round(0, RoundMode::HalfToEven))
            }
            (SqlType::Decimal(_), SqlType::Int32 | SqlType::Int64) => {
                narrow(self.expr.round(0, RoundMode::HalfAwayFromZero))
            }
            (_, SqlType::Decimal(scale)) => {
                Self::new(self.widen(to).round(scale, RoundMode::HalfAwayFromZero), to)
            }
            _ => narrow(self.expr),
        }
    }

    fn parsed<T: 'static>(self, to: SqlType, lenient: bool, parse: fn(&str) -> Option<T>) -> Self
    where
        polars::prelude::Series: polars::prelude::NamedFrom<Vec<Option<T>>, [Option<T>]>,
    {
        per_row(vec![self.expr], to, move |row| {
            match parse(row.text(0).trim()) {
                None if !lenient => Err(format!(
                    "cannot convert '{}' to {}; TRY_CAST gives NULL",
                    row.text(0),
                    to.data_type()
                )),
                parsed => Ok(parsed),
            }
        })
    }
}

fn boolean_in(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn integer_in(text: &str) -> Option<i64> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return i64::from_str_radix(digits, 16).ok();
    }
    let rounded = || {
        text.parse::<f64>()
            .ok()
            .filter(|float| float.abs() < 9e18)
            .map(|float| float.round() as i64)
    };
    text.parse().ok().or_else(rounded)
}

/// As DuckDB prints it: `1.0`, `1e+20`, `1e-05`, `nan`.
fn float_text(value: f64) -> String {
    let text = format!("{value:?}").to_lowercase();
    match text
        .split_once('e')
        .map(|(digits, exponent)| (digits, exponent.parse::<i32>()))
    {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}
