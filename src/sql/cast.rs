//! Literals and CAST.

use polars::prelude::{AnyValue, RoundMode};
use sqlparser::ast::{self, DataType, ExactNumberInfo};

use super::value::{Kind, Value, per_row};
use super::{invalid, unsupported};
use crate::Result;

/// Beyond this many decimals a float has nothing left to round away.
pub const MAX_SCALE: u32 = 12;

pub fn literal(value: &ast::Value) -> Result<Value> {
    match value {
        ast::Value::Null => Ok(Value::null(Kind::Null)),
        ast::Value::Boolean(value) => Ok(Value::constant(AnyValue::Boolean(*value), Kind::Bool)),
        ast::Value::SingleQuotedString(text) => Ok(Value::string(text)),
        ast::Value::Number(digits, _) => number(digits),
        // An address keeps its 64 bits, so the highest ones are negative.
        ast::Value::HexStringLiteral(digits) => match u64::from_str_radix(digits, 16) {
            Ok(bits) => Ok(Value::constant(bits.cast_signed(), Kind::Int64)),
            Err(_) => invalid(format!("0x{digits} is not a number of at most 64 bits")),
        },
        other => unsupported(
            format!("the literal {other}"),
            "write a number, or text in single quotes",
        ),
    }
}

pub fn number(digits: &str) -> Result<Value> {
    let digits = digits.replace('_', "");
    if let Ok(small) = digits.parse::<i32>() {
        return Ok(Value::constant(small, Kind::Int32));
    }
    if let Ok(large) = digits.parse::<i64>() {
        return Ok(Value::constant(large, Kind::Int64));
    }
    match (digits.parse::<f64>(), digits.split_once('.')) {
        (Ok(float), _) if digits.contains(['e', 'E']) => Ok(Value::constant(float, Kind::Float)),
        (Ok(float), Some((_, decimals))) => {
            Ok(Value::constant(float, decimal(decimals.len() as u32)))
        }
        _ => invalid(format!(
            "{digits} is not an integer of 64 bits; for a larger number write a float, such as 1e20"
        )),
    }
}

pub fn decimal(scale: u32) -> Kind {
    if scale <= MAX_SCALE {
        Kind::Decimal(scale)
    } else {
        Kind::Float
    }
}

pub fn kind_named(name: &DataType) -> Result<Kind> {
    use DataType as T;
    Ok(match name {
        T::Bool | T::Boolean => Kind::Bool,
        T::TinyInt(_) | T::SmallInt(_) | T::Int(_) | T::Integer(_) | T::Int4(_) | T::Int32 => {
            Kind::Int32
        }
        T::BigInt(_) | T::Int8(_) | T::Int64 | T::HugeInt => Kind::Int64,
        T::Double(_)
        | T::DoublePrecision
        | T::Float8
        | T::Float64
        | T::Float(_)
        | T::Real
        | T::Float4 => Kind::Float,
        T::Decimal(size) | T::Numeric(size) => decimal(match size {
            ExactNumberInfo::None => 3,
            ExactNumberInfo::Precision(_) => 0,
            ExactNumberInfo::PrecisionAndScale(_, scale) => {
                u32::try_from(*scale).unwrap_or(u32::MAX)
            }
        }),
        T::Varchar(_) | T::Text | T::String(_) | T::Char(_) => Kind::Text,
        _ => {
            return unsupported(
                format!("the type {name}"),
                "use BOOLEAN, INTEGER, BIGINT, DECIMAL, DOUBLE or VARCHAR",
            );
        }
    })
}

impl Value {
    /// A value that does not convert is NULL if `lenient`, and else an error.
    pub fn cast(self, to: Kind, lenient: bool) -> Self {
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
            (from, _) if from == to || from == Kind::Null => Self::new(self.widen(to), to),
            (Kind::Text, Kind::Bool) => self.parsed(to, lenient, boolean_in),
            (Kind::Text, Kind::Int32 | Kind::Int64) => {
                narrow(self.parsed(Kind::Int64, lenient, integer_in).expr)
            }
            (Kind::Text, _) => self
                .parsed(Kind::Float, lenient, |text| text.parse::<f64>().ok())
                .cast(to, lenient),
            (Kind::Float, Kind::Text) => per_row(vec![self.expr], to, |row| {
                Ok(Some(float_text(row.float(0))))
            }),
            (Kind::Decimal(scale), Kind::Text) => per_row(vec![self.expr], to, move |row| {
                Ok(Some(format!("{:.*}", scale as usize, row.float(0))))
            }),
            (Kind::Float, Kind::Int32 | Kind::Int64) => {
                narrow(self.expr.round(0, RoundMode::HalfToEven))
            }
            (Kind::Decimal(_), Kind::Int32 | Kind::Int64) => {
                narrow(self.expr.round(0, RoundMode::HalfAwayFromZero))
            }
            (_, Kind::Decimal(scale)) => {
                Self::new(self.widen(to).round(scale, RoundMode::HalfAwayFromZero), to)
            }
            _ => narrow(self.expr),
        }
    }

    fn parsed<T: 'static>(self, to: Kind, lenient: bool, parse: fn(&str) -> Option<T>) -> Self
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
