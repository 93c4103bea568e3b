//! `wavelake schema --format ddl`: the tables as SQL definitions for other engines.

use crate::schema::{Column, Table, Type};
use crate::{Error, Result, storage};

#[derive(clap::Args)]
#[command(next_help_heading = "With --format ddl")]
pub struct DdlArgs {
    /// The engine to write for [default: duckdb]
    #[arg(long, ignore_case = true)]
    dialect: Option<Dialect>,

    /// Define the tables over this dataset's files, in place of empty ones
    #[arg(long, value_name = "DATASET", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    dataset: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Dialect {
    Duckdb,
    Spark,
    /// With the Hive connector
    Trino,
}

impl DdlArgs {
    pub fn is_given(&self) -> bool {
        self.dialect.is_some() || self.dataset.is_some()
    }

    pub fn statements(&self, tables: &[Table]) -> Result<String> {
        let dialect = self.dialect.unwrap_or(Dialect::Duckdb);
        // Spark would look for a relative path in its warehouse.
        let absolute = |dataset: &String| match storage::is_url(dataset) {
            true => Ok(dataset.clone()),
            false => std::path::absolute(dataset)
                .map(|path| path.display().to_string())
                .map_err(Error::io("find", dataset)),
        };
        let dataset = self.dataset.as_ref().map(absolute).transpose()?;
        let folder = |table: Table| {
            Some(format!(
                "{}/{}",
                dataset.as_ref()?.trim_end_matches('/'),
                table.name()
            ))
        };
        Ok(tables
            .iter()
            .map(|&table| dialect.statement(table, folder(table)))
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

impl Dialect {
    fn statement(self, table: Table, folder: Option<String>) -> String {
        let name = self.name(table.name());
        let clause = match (self, folder) {
            (Self::Duckdb, None) => String::new(),
            (Self::Duckdb, Some(folder)) => {
                let literal = |c: char| {
                    if "*?[".contains(c) {
                        format!("[{c}]")
                    } else {
                        c.to_string()
                    }
                };
                let files =
                    self.text(&(folder.chars().map(literal).collect::<String>() + "/*.parquet"));
                return format!(
                    "CREATE OR REPLACE VIEW {name} AS FROM read_parquet({files}, hive_partitioning = false);\n"
                );
            }
            (Self::Spark, None) => " USING parquet".to_owned(),
            (Self::Spark, Some(folder)) => {
                format!(" USING parquet LOCATION {}", self.text(&folder))
            }
            (Self::Trino, None) => " WITH (format = 'PARQUET')".to_owned(),
            (Self::Trino, Some(folder)) => {
                let url = if storage::is_url(&folder) {
                    folder
                } else {
                    format!("file://{folder}")
                };
                format!(
                    " WITH (format = 'PARQUET', external_location = {})",
                    self.text(&url)
                )
            }
        };
        let columns: Vec<_> = table
            .columns()
            .iter()
            .map(|column| self.column(column))
            .collect();
        format!(
            "CREATE TABLE IF NOT EXISTS {name} (\n  {}\n){clause};\n",
            columns.join(",\n  ")
        )
    }

    fn column(self, column: &Column) -> String {
        let sql_type = match column.r#type {
            Type::Int32 => "INTEGER",
            Type::Int64 => "BIGINT",
            Type::Float64 => "DOUBLE",
            Type::Bool => "BOOLEAN",
            Type::String if self == Self::Spark => "STRING",
            Type::String => "VARCHAR",
        };
        // Tables over plain Parquet files have no such constraint in the other two.
        let constraint = if self == Self::Duckdb && !column.nullable {
            " NOT NULL"
        } else {
            ""
        };
        format!("{} {sql_type}{constraint}", self.name(&column.name))
    }

    fn name(self, name: &str) -> String {
        if self == Self::Spark {
            format!("`{name}`")
        } else {
            format!("\"{name}\"")
        }
    }

    fn text(self, text: &str) -> String {
        match self {
            Self::Spark => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
            Self::Duckdb | Self::Trino => format!("'{}'", text.replace('\'', "''")),
        }
    }
}
