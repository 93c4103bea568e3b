//! A Polars expression with its SQL type.
//!
//! Polars is never left to choose a type, since it wraps and truncates.

use polars::prelude::*;

use super::errors::invalid;
use super::sql_type::SqlType;
use crate::Result;

#[derive(Clone)]
pub struct TypedExpr {
    pub expr: Expr,
    pub kind: SqlType,
}

impl TypedExpr {
    pub fn new(expr: Expr, kind: SqlType) -> Self {
        Self { expr, kind }
    }

    pub fn constant(value: impl Into<AnyValue<'static>>, kind: SqlType) -> Self {
        Self::new(lit(Scalar::new(kind.data_type(), value.into())), kind)
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, SqlType::Bool)
    }

    pub fn null(kind: SqlType) -> Self {
        Self::constant(AnyValue::Null, kind)
    }

    pub fn string(text: &str) -> Self {
        Self::constant(AnyValue::StringOwned(text.into()), SqlType::Text)
    }

    pub fn as_constant(&self) -> Option<AnyValue<'_>> {
        if let Expr::Literal(literal) = &self.expr {
            literal.to_any_value()
        } else {
            None
        }
    }

    pub fn constant_text(&self) -> Result<String> {
        let text = self
            .as_constant()
            .and_then(|value| value.get_str().map(str::to_owned));
        text.map_or_else(|| invalid("expected text in quotes"), Ok)
    }

    pub fn constant_integer(&self) -> Option<i64> {
        self.as_constant()
            .filter(|_| self.kind.is_integer())?
            .extract()
    }

    /// A constant that counts something: rows, digits, buckets.
    pub fn constant_count(&self) -> Result<u64> {
        match self.constant_integer().map(u64::try_from) {
            Some(Ok(count)) => Ok(count),
            _ => invalid("expected a whole number, written out and not negative"),
        }
    }

    /// Widens to `kind`, which the caller knows to hold it.
    pub fn widen(self, kind: SqlType) -> Expr {
        if self.kind.data_type() == kind.data_type() {
            self.expr
        } else {
            self.expr.cast(kind.data_type())
        }
    }

    /// The value as `kind`, if SQL converts it without being asked.
    pub fn coerce(self, kind: SqlType) -> Result<Expr> {
        let fits = match kind {
            SqlType::Text => matches!(self.kind, SqlType::Null | SqlType::Text),
            SqlType::Bool => self.kind != SqlType::Text,
            _ => self.kind != SqlType::Bool && self.kind <= kind,
        };
        let wanted = if kind == SqlType::Float {
            "a number"
        } else {
            kind.noun()
        };
        if fits {
            Ok(self.widen(kind))
        } else {
            invalid(format!(
                "expected {wanted}, not {}; CAST it",
                self.kind.noun()
            ))
        }
    }

    /// Like `coerce`, and keeps the type with it.
    pub fn coerced(self, kind: SqlType) -> Result<Self> {
        Ok(Self::new(self.coerce(kind)?, kind))
    }

    /// Like `widen`, and keeps the type with it.
    pub fn widened(self, kind: SqlType) -> Self {
        Self::new(self.widen(kind), kind)
    }

    /// The value where `condition` holds, and NULL elsewhere.
    pub fn only_if(self, condition: Expr) -> Self {
        Self::new(
            when(condition)
                .then(self.expr)
                .otherwise(Self::null(self.kind).expr),
            self.kind,
        )
    }
}

/// A constant of 64 bits.
pub fn integer(value: i64) -> Expr {
    TypedExpr::constant(value, SqlType::Int64).expr
}
