//! The table declarations in `schemas/`. Arrow schemas, Parquet files, queries and the docs all
//! follow from them.

mod declaration;
mod suggest;

use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Field, Schema, SchemaRef};

pub use self::declaration::{ColumnDeclaration, Encoding, TableDeclaration, Type};
pub use self::suggest::suggest;
use crate::{Error, Result};

/// The newest schema version. A version adds tables, and appends nullable columns to older ones.
pub const VERSION: u32 = 2;

macro_rules! tables {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Table {
            $($variant,)*
            #[cfg(test)]
            Test,
        }

        impl Table {
            pub const ALL: &[Self] = &[$(Self::$variant,)* #[cfg(test)] Self::Test];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    #[cfg(test)]
                    Self::Test => "test_table",
                }
            }

            fn toml(self) -> &'static str {
                match self {
                    $(Self::$variant => include_str!(concat!("../../schemas/", $name, ".toml")),)*
                    #[cfg(test)]
                    Self::Test => include_str!("test_table.toml"),
                }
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
    TraceTotals = "trace_totals",
    ClassTotals = "class_totals",
    LoopTotals = "loop_totals",
    ApiCalls = "api_calls",
    Ranges = "ranges",
    MemoryCopies = "memory_copies",
    PcSamples = "pc_samples",
    PcSampleTotals = "pc_sample_totals",
}

impl Table {
    /// The tables that sum up a thread trace. They are filled whenever `waves` is.
    pub const TOTALS: [Self; 3] = [Self::TraceTotals, Self::ClassTotals, Self::LoopTotals];

    /// The tables of what a run did besides its kernels. A thread trace has no rows in them.
    pub const ACTIVITY: [Self; 5] = [
        Self::ApiCalls,
        Self::Ranges,
        Self::MemoryCopies,
        Self::PcSamples,
        Self::PcSampleTotals,
    ];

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

    /// The tables of a schema version.
    pub fn all_in(version: u32) -> impl Iterator<Item = Self> {
        // The first test spares parsing every declaration.
        let exists = move |table: &Self| version >= VERSION || table.since() <= version;
        Self::ALL.iter().copied().filter(exists)
    }

    /// Parsed on first use, since most commands need few tables.
    pub fn declaration(self) -> &'static TableDeclaration {
        static PARSED: [OnceLock<TableDeclaration>; Table::ALL.len()] =
            [const { OnceLock::new() }; Table::ALL.len()];
        PARSED[self as usize].get_or_init(|| TableDeclaration::parse(self.name(), self.toml()))
    }

    /// The first schema version that has the table.
    pub fn since(self) -> u32 {
        self.declaration().since
    }

    /// The columns of the newest version.
    pub fn columns(self) -> &'static [ColumnDeclaration] {
        &self.declaration().columns
    }

    /// The columns of a schema version, which are the first of [`Table::columns`].
    pub fn columns_in(self, version: u32) -> &'static [ColumnDeclaration] {
        let columns = self.columns();
        &columns[..columns.partition_point(|column| column.since <= version)]
    }

    /// The columns of the newest version, as Arrow has them.
    pub fn arrow_schema(self) -> SchemaRef {
        static SCHEMAS: [OnceLock<SchemaRef>; Table::ALL.len()] =
            [const { OnceLock::new() }; Table::ALL.len()];
        let build = || {
            Arc::new(Schema::new(Vec::from_iter(
                self.columns().iter().map(field),
            )))
        };
        SCHEMAS[self as usize].get_or_init(build).clone()
    }
}

fn field(column: &ColumnDeclaration) -> Field {
    let data_type = match column.r#type {
        Type::Int32 => DataType::Int32,
        Type::Int64 => DataType::Int64,
        Type::Float64 => DataType::Float64,
        Type::Bool => DataType::Boolean,
        Type::String => DataType::Utf8,
    };
    Field::new(&column.name, data_type, column.nullable)
}

/// What later versions have added to this one: tables as `name`, and columns as `table.name`.
pub fn added_after(version: u32) -> Vec<String> {
    let mut added = Vec::new();
    for &table in Table::ALL {
        if table.since() > version {
            added.push(table.name().to_owned());
            continue;
        }
        let later = &table.columns()[table.columns_in(version).len()..];
        added.extend(
            later
                .iter()
                .map(|column| format!("{}.{}", table.name(), column.name)),
        );
    }
    added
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
            for name in &table.declaration().key {
                assert!(has_column(table, name), "{table:?} has the key {name}");
            }
            for target in table.columns().iter().flat_map(|column| &column.joins) {
                let (other, name) = target.split_once('.').unwrap();
                let other = Table::named(other).unwrap();
                assert!(has_column(other, name), "{table:?} joins {target}");
            }
        }
    }

    #[test]
    fn a_later_column_comes_last_and_is_nullable() {
        for &table in Table::ALL {
            assert!(table.columns().is_sorted_by_key(|column| column.since));
            for column in table.columns() {
                assert!(column.since <= VERSION, "{column:?}");
                assert!(
                    column.nullable || column.since == table.since(),
                    "{column:?}"
                );
            }
        }
    }

    #[test]
    fn a_wrong_name_gets_the_near_ones() {
        assert_eq!(Table::named("WAVES").unwrap(), Table::Waves);
        let refusal = |name| Table::named(name).unwrap_err().to_string();
        assert!(refusal("instruction").contains("Did you mean instructions"));
        assert!(refusal("zzz").contains("Choose from: captures, labels"));
    }
}
