//! The table declarations in `schemas/`. Arrow schemas, Parquet files, queries and the docs all follow from them.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The version of the declarations, which a dataset records. Columns are only ever appended, as nullable.
pub const VERSION: u32 = 1;

macro_rules! tables {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Table {
            $($variant,)*
        }

        impl Table {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            fn source(self) -> &'static str {
                [$(include_str!(concat!("../../schemas/", $name, ".toml")),)*][self as usize]
            }
        }
    };
}

tables! {
    Captures = "captures",
    Labels = "labels",
    Diagnostics = "diagnostics",
    Waves = "waves",
    Instructions = "instructions",
    WaveStates = "wave_states",
    Wstates = "wstates",
    Perfcounters = "perfcounters",
    Clocks = "clocks",
    Timebases = "timebases",
    Occupancy = "occupancy",
    Kernels = "kernels",
    Code = "code",
    Waits = "waits",
    SourceFiles = "source_files",
    ShaderData = "shader_data",
    OtherSimd = "other_simd",
    Events = "events",
    Agents = "agents",
    Dispatches = "dispatches",
    DeviceCounters = "device_counters",
    StackSamples = "stack_samples",
    StackFrames = "stack_frames",
}

impl Table {
    /// The table of that name, in any letter case, or an error with the near names.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL
            .iter()
            .find(|table| table.name().eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| {
            let hint = suggest(name, Self::ALL.iter().map(|table| table.name()));
            Error::Usage(format!("there is no table `{name}`. {hint}"))
        })
    }

    /// Parsed on first use, since most commands need few tables.
    pub fn declaration(self) -> &'static Declaration {
        static PARSED: [OnceLock<Declaration>; Table::ALL.len()] =
            [const { OnceLock::new() }; Table::ALL.len()];
        PARSED[self as usize]
            .get_or_init(|| toml::from_str(self.source()).expect("a test parses every declaration"))
    }

    pub fn columns(self) -> &'static [Column] {
        &self.declaration().columns
    }
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    pub description: String,
    /// Columns that identify a row. Empty where rows can repeat.
    pub key: Vec<String>,
    pub columns: Vec<Column>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    pub name: String,
    pub r#type: Type,
    #[serde(default)]
    pub nullable: bool,
    pub encoding: Encoding,
    /// `table.column`. Every join also matches `capture_id`.
    pub joins: Option<String>,
    pub meaning: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Int32,
    Int64,
    Float64,
    Bool,
    String,
}

impl Type {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Plain,
    Dictionary,
    Delta,
}

/// A sentence that offers the known names nearest to a wrong one, or all of them if none is near.
pub fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = wrong.to_lowercase();
    let likeness =
        |name: &str| strsim::jaro_winkler(&wrong, name) + f64::from(name.contains(&wrong));
    let mut known: Vec<_> = known
        .into_iter()
        .map(|name| (likeness(name), name))
        .collect();
    let all = known
        .iter()
        .map(|&(_, name)| name)
        .collect::<Vec<_>>()
        .join(", ");
    known.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    known.dedup();
    let near: Vec<_> = known
        .iter()
        .take_while(|(score, _)| *score > 0.8)
        .take(3)
        .map(|&(_, name)| name)
        .collect();
    if near.is_empty() {
        format!("Choose from: {all}")
    } else {
        format!("Did you mean {}?", near.join(" or "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has_column(table: Table, name: &str) -> bool {
        table.columns().iter().any(|column| column.name == name)
    }

    #[test]
    fn keys_and_joins_name_real_columns() {
        for &table in Table::ALL {
            assert_eq!(table.columns()[0].name, "capture_id");
            assert!(
                table
                    .declaration()
                    .key
                    .iter()
                    .all(|name| has_column(table, name)),
                "{table:?}"
            );
            for target in table
                .columns()
                .iter()
                .filter_map(|column| column.joins.as_deref())
            {
                let (other, name) = target.split_once('.').unwrap();
                assert!(
                    has_column(Table::named(other).unwrap(), name),
                    "{table:?} joins {target}"
                );
            }
        }
    }

    #[test]
    fn a_wrong_name_gets_the_near_ones() {
        assert_eq!(Table::named("WAVES").unwrap(), Table::Waves);
        assert!(
            Table::named("instruction")
                .unwrap_err()
                .to_string()
                .contains("Did you mean instructions")
        );
        assert!(
            Table::named("zzz")
                .unwrap_err()
                .to_string()
                .contains("Choose from: captures, labels")
        );
    }
}
