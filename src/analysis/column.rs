//! The declaration of a summary's columns.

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

    /// The type of its values.
    pub fn column_type(&self) -> Type {
        self.r#type
    }

    /// What it holds, in a sentence or two.
    pub fn meaning(&self) -> &'static str {
        self.meaning.trim_start()
    }
}

pub(super) type SummaryColumns = &'static [SummaryColumn];

/// Declares [`SummaryColumns`] like the fields of a struct. A column's doc comment is its meaning.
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

pub(super) fn names(columns: SummaryColumns) -> Vec<&'static str> {
    columns.iter().map(SummaryColumn::name).collect()
}
