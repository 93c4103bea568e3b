//! Numbers, text and other constants, as a statement writes them.

use polars::prelude::AnyValue;
use sqlparser::ast;

use super::errors::{invalid, unsupported};
use super::sql_type::SqlType;
use super::value::TypedExpr;
use crate::Result;

pub fn literal(value: &ast::Value) -> Result<TypedExpr> {
    match value {
        ast::Value::Null => Ok(TypedExpr::null(SqlType::Null)),
        ast::Value::Boolean(value) => Ok(TypedExpr::constant(
            AnyValue::Boolean(*value),
            SqlType::Bool,
        )),
        ast::Value::SingleQuotedString(text) => Ok(TypedExpr::string(text)),
        ast::Value::Number(digits, _) => number(digits),
        // An address keeps its 64 bits, so the highest ones are negative.
        ast::Value::HexStringLiteral(digits) => match u64::from_str_radix(digits, 16) {
            Ok(bits) => Ok(TypedExpr::constant(bits.cast_signed(), SqlType::Int64)),
            Err(_) => invalid(format!("0x{digits} is not a number of at most 64 bits")),
        },
        other => unsupported(
            format!("the literal {other}"),
            "write a number, or text in single quotes",
        ),
    }
}

/// In the narrowest type that holds it. With an exponent it is a float.
pub fn number(digits: &str) -> Result<TypedExpr> {
    let digits = digits.replace('_', "");
    if let Ok(small) = digits.parse::<i32>() {
        return Ok(TypedExpr::constant(small, SqlType::Int32));
    }
    if let Ok(large) = digits.parse::<i64>() {
        return Ok(TypedExpr::constant(large, SqlType::Int64));
    }
    match (digits.parse::<f64>(), digits.split_once('.')) {
        (Ok(float), _) if digits.contains(['e', 'E']) => {
            Ok(TypedExpr::constant(float, SqlType::Float))
        }
        (Ok(float), Some((_, decimals))) => Ok(TypedExpr::constant(
            float,
            SqlType::decimal(decimals.len() as u32),
        )),
        _ => invalid(format!(
            "{digits} is not an integer of 64 bits; \
             for a larger number write a float, such as 1e20"
        )),
    }
}
