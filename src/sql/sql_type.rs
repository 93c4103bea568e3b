//! The types of SQL values, and how they combine.

use polars::prelude::DataType;

use super::errors::invalid;
use crate::Result;
use crate::schema::Type;

/// Beyond this many decimals a float has nothing left to round away.
const MAX_SCALE: u32 = 12;

/// Up to `Float`, each type converts to those after it without being asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SqlType {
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

impl SqlType {
    pub fn of(declared: Type) -> Self {
        match declared {
            Type::Int32 => Self::Int32,
            Type::Int64 => Self::Int64,
            Type::Float64 => Self::Float,
            Type::Bool => Self::Bool,
            Type::String => Self::Text,
        }
    }

    /// A DECIMAL with `scale` decimals, or a float if that is too many.
    pub fn decimal(scale: u32) -> Self {
        if scale <= MAX_SCALE {
            Self::Decimal(scale)
        } else {
            Self::Float
        }
    }

    /// How Polars holds it.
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
                "cannot compare or combine text with {}; CAST one to the type of the other",
                narrower.noun()
            )),
            (_, wider) => Ok(wider),
        }
    }

    /// The type of a result's column, which holds a decimal as a float.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "BOOLEAN",
            Self::Null | Self::Int32 => "INTEGER",
            Self::Int64 => "BIGINT",
            Self::Decimal(_) | Self::Float => "DOUBLE",
            Self::Text => "VARCHAR",
        }
    }

    /// What a message calls a value of this type.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Null => "NULL",
            Self::Bool => "a boolean",
            Self::Int32 | Self::Int64 => "an integer",
            Self::Decimal(_) | Self::Float => "a fraction",
            Self::Text => "text",
        }
    }
}
