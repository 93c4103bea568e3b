//! The declaration of a summary's columns.

use arrow_schema::DataType;

use crate::schema::Type;

/// A column of a summary's answer. Any column can be null.
#[derive(Clone, Copy, Debug)]
pub struct SummaryColumn {
    pub(super) name: &'static str,
    pub(super) r#type: Type,
    pub(super) meaning: &'static str,
}

impl SummaryColumn {
    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its type in the answer's record batch.
    pub fn data_type(&self) -> DataType {
        match self.r#type {
            Type::Int32 => DataType::Int32,
            Type::Int64 => DataType::Int64,
            Type::Float64 => DataType::Float64,
            Type::Bool => DataType::Boolean,
            Type::String => DataType::LargeUtf8,
        }
    }

    /// What it holds, in a sentence or two.
    pub fn meaning(&self) -> &'static str {
        self.meaning.trim_start()
    }
}

pub(super) type Columns = &'static [SummaryColumn];

/// Declares [`Columns`] like the fields of a struct. A column's doc comment is its meaning.
macro_rules! columns {
    ($($(#[doc = $meaning:literal])+ $name:ident: $type:ident,)+) => {
        &[$($crate::analysis::column::SummaryColumn {
            name: stringify!($name),
            r#type: $crate::schema::Type::$type,
            meaning: concat!($($meaning),+),
        }),+]
    };
}
pub(super) use columns;

pub(super) fn names(columns: Columns) -> Vec<&'static str> {
    columns.iter().map(SummaryColumn::name).collect()
}
