//! What a file in `schemas/` holds.

use serde::{Deserialize, Serialize};

/// A table as it is declared. Serialised, it is an item of `wavelake schema --format json`.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TableDeclaration {
    /// The table's name, and that of its folder.
    #[serde(skip_deserializing)]
    pub name: String,
    /// What one row is.
    pub description: String,
    /// The first schema version that has the table.
    #[serde(default = "first_version")]
    pub since: u32,
    /// Columns that identify a row. Empty where rows can repeat.
    pub key: Vec<String>,
    /// In the order of the files. Those of a later version come after those of an earlier one.
    pub columns: Vec<ColumnDeclaration>,
}

/// A column as it is declared.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ColumnDeclaration {
    /// The column's name.
    pub name: String,
    /// The type of its values.
    pub r#type: Type,
    /// Whether a value can be null.
    #[serde(default)]
    pub nullable: bool,
    /// The first schema version that has the column. In an older dataset it reads as null.
    #[serde(default = "first_version")]
    pub since: u32,
    pub(crate) encoding: Encoding,
    /// The `table.column` that it refers to. Every join also matches `capture_id`.
    pub joins: Option<String>,
    /// What a value says.
    pub meaning: String,
}

fn first_version() -> u32 {
    1
}

impl TableDeclaration {
    pub(super) fn parse(name: &str, text: &str) -> Self {
        let mut table: Self = toml::from_str(text).expect("a test parses every declaration");
        table.name = name.to_owned();
        for column in &mut table.columns {
            column.since = column.since.max(table.since);
        }
        table
    }
}

/// The type of a column's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Type {
    /// Ids and positions.
    Int32,
    /// Whole numbers that can be summed.
    Int64,
    /// Other numbers.
    Float64,
    /// True or false.
    Bool,
    /// Text in UTF-8.
    String,
}

impl Type {
    /// As `wavelake schema` prints it, such as `int64`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Float64 => "float64",
            Self::Bool => "bool",
            Self::String => "string",
        }
    }
}

/// How a column is stored in Parquet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Plain,
    Dictionary,
    Delta,
}
