//! Brings values that meet, as in a comparison or a CASE, to one type.

use polars::prelude::Expr;

use super::sql_type::SqlType;
use super::value::TypedExpr;
use crate::Result;

/// The values in one type. Quoted constants among numbers are read as numbers.
pub fn unify(values: Vec<TypedExpr>) -> Result<(Vec<Expr>, SqlType)> {
    let is_quoted =
        |value: &TypedExpr| value.kind == SqlType::Text && value.as_constant().is_some();
    let kind = values
        .iter()
        .filter(|value| !is_quoted(value))
        .try_fold(SqlType::Null, |kind, value| kind.common(value.kind))?;
    let kind = if kind == SqlType::Null && values.iter().any(is_quoted) {
        SqlType::Text
    } else {
        kind
    };
    let convert = |value: TypedExpr| {
        if is_quoted(&value) {
            value.cast(kind).expr
        } else {
            value.widen(kind)
        }
    };
    Ok((values.into_iter().map(convert).collect(), kind))
}

pub fn unify_pair(left: TypedExpr, right: TypedExpr) -> Result<(Expr, Expr, SqlType)> {
    let (mut both, kind) = unify(vec![left, right])?;
    Ok((both.remove(0), both.remove(0), kind))
}
