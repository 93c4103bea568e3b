//! A Polars expression with its SQL type. Polars is never left to choose a type, since it wraps and truncates.

use polars::prelude::*;

use super::invalid;
use crate::Result;
use crate::schema::Type;

/// In widening order, up to `Float`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A bare NULL, which fits any type.
    Null,
    Bool,
    Int32,
    Int64,
    /// A float kept to this many decimals, so that `0.1 + 0.2 = 0.3`.
    Decimal(u32),
    Float,
    Text,
}

impl Kind {
    pub fn of(declared: Type) -> Self {
        match declared {
            Type::Int32 => Self::Int32,
            Type::Int64 => Self::Int64,
            Type::Float64 => Self::Float,
            Type::Bool => Self::Bool,
            Type::String => Self::Text,
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Bool => DataType::Boolean,
            Self::Null | Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Decimal(_) | Self::Float => DataType::Float64,
            Self::Text => DataType::String,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Null | Self::Int32 | Self::Int64)
    }

    /// The type that holds the values of both.
    pub fn common(self, other: Self) -> Result<Self> {
        match (self.min(other), self.max(other)) {
            (Self::Null | Self::Text, wider) => Ok(wider),
            (narrower, Self::Text) => invalid(format!(
                "text meets {}; CAST one to the other",
                narrower.noun()
            )),
            (_, wider) => Ok(wider),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Null => "NULL",
            Self::Bool => "a boolean",
            Self::Int32 | Self::Int64 => "an integer",
            Self::Decimal(_) | Self::Float => "a fraction",
            Self::Text => "text",
        }
    }
}

#[derive(Clone)]
pub struct Value {
    pub expr: Expr,
    pub kind: Kind,
}

impl Value {
    pub fn new(expr: Expr, kind: Kind) -> Self {
        Self { expr, kind }
    }

    pub fn constant(value: impl Into<AnyValue<'static>>, kind: Kind) -> Self {
        Self::new(lit(Scalar::new(kind.data_type(), value.into())), kind)
    }

    pub fn null(kind: Kind) -> Self {
        Self::constant(AnyValue::Null, kind)
    }

    pub fn string(text: &str) -> Self {
        Self::constant(AnyValue::StringOwned(text.into()), Kind::Text)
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

    /// A constant that counts something: rows, digits, buckets.
    pub fn constant_count(&self) -> Result<u64> {
        let count = self
            .as_constant()
            .filter(|_| self.kind.is_integer())
            .and_then(|value| value.extract::<u64>());
        count.map_or_else(
            || invalid("expected a whole number, written out and not negative"),
            Ok,
        )
    }

    /// Widens to `kind`, which the caller knows to hold it.
    pub fn widen(self, kind: Kind) -> Expr {
        if self.kind.data_type() == kind.data_type() {
            self.expr
        } else {
            self.expr.cast(kind.data_type())
        }
    }

    /// The value as `kind`, if SQL converts it without being asked.
    pub fn expect(self, kind: Kind) -> Result<Expr> {
        let fits = match kind {
            Kind::Text => matches!(self.kind, Kind::Null | Kind::Text),
            Kind::Bool => self.kind != Kind::Text,
            _ => self.kind != Kind::Bool && self.kind <= kind,
        };
        let wanted = if kind == Kind::Float {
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

pub fn integer(value: i64) -> Expr {
    Value::constant(value, Kind::Int64).expr
}

/// The values in one type. Quoted constants among numbers are read as numbers.
pub fn unify(values: Vec<Value>) -> Result<(Vec<Expr>, Kind)> {
    let quoted = |value: &Value| value.kind == Kind::Text && value.as_constant().is_some();
    let kind = values
        .iter()
        .filter(|value| !quoted(value))
        .try_fold(Kind::Null, |kind, value| kind.common(value.kind))?;
    let kind = if kind == Kind::Null && values.iter().any(quoted) {
        Kind::Text
    } else {
        kind
    };
    let convert = |value: Value| {
        if quoted(&value) {
            value.cast(kind, false).expr
        } else {
            value.widen(kind)
        }
    };
    Ok((values.into_iter().map(convert).collect(), kind))
}

pub fn unify_pair(left: Value, right: Value) -> Result<(Expr, Expr, Kind)> {
    let (mut both, kind) = unify(vec![left, right])?;
    Ok((both.remove(0), both.remove(0), kind))
}

/// The arguments of a function in one row, none of them NULL.
pub struct Row<'a>(&'a [AnyValue<'a>]);

impl Row<'_> {
    pub fn text(&self, index: usize) -> &str {
        self.0[index].get_str().unwrap_or_default()
    }

    pub fn integer(&self, index: usize) -> i64 {
        self.0[index].extract().unwrap_or_default()
    }

    pub fn float(&self, index: usize) -> f64 {
        self.0[index].extract().unwrap_or_default()
    }
}

/// A function that Polars lacks or defines differently. NULL in gives NULL out; an `Err` ends the query.
pub fn per_row<T>(
    arguments: Vec<Expr>,
    kind: Kind,
    function: impl Fn(Row) -> Result<Option<T>, String> + Send + Sync + 'static,
) -> Value
where
    Series: NamedFrom<Vec<Option<T>>, [Option<T>]>,
{
    per_column(arguments, kind, move |columns| {
        // A constant comes as a column of one row.
        let height = columns
            .iter()
            .map(Column::len)
            .find(|&height| height != 1)
            .unwrap_or(1);
        let columns: Vec<_> = columns.iter().map(Column::rechunk).collect();
        let (mut cells, mut results) = (Vec::new(), Vec::with_capacity(height));
        for row in 0..height {
            cells.clear();
            for column in &columns {
                cells.push(column.get(row.min(column.len() - 1))?);
            }
            let result = if cells.iter().any(AnyValue::is_null) {
                Ok(None)
            } else {
                function(Row(&cells))
            };
            results.push(result.map_err(|reason| PolarsError::ComputeError(reason.into()))?);
        }
        Ok(Series::new(columns[0].name().clone(), results).into())
    })
}

/// Like `per_row`, for a function that takes a batch of rows at a time.
pub fn per_column(
    mut arguments: Vec<Expr>,
    kind: Kind,
    function: impl Fn(&mut [Column]) -> PolarsResult<Column> + Send + Sync + 'static,
) -> Value {
    let field = move |_: &Schema, inputs: &[Field]| {
        Ok(Field::new(inputs[0].name.clone(), kind.data_type()))
    };
    Value::new(
        arguments.remove(0).map_many(function, &arguments, field),
        kind,
    )
}
