//! The tables as SQL definitions for other engines.

mod folder;
mod folder_duckdb;
mod folder_spark;

use self::folder::Folder;
use super::lake::{self, Partition};
use super::layout::MANIFEST;
use super::manifest::Manifest;
use crate::schema::{self, ColumnDeclaration, Table, Type};
use crate::{Error, Result, storage};

/// An engine to write table definitions for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Dialect {
    /// DuckDB
    #[default]
    Duckdb,
    /// Spark SQL
    Spark,
    /// Trino, with the Hive connector
    Trino,
}

/// What [`Dialect::ddl`] wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Ddl {
    /// Each with its semicolon. There is one for each table, but Spark needs more for a folder of
    /// datasets.
    pub statements: Vec<String>,
    /// What the user should know: tables left out, or a schema version that had to be assumed.
    pub warnings: Vec<String>,
}

impl Dialect {
    /// Defines the named tables: as empty ones, or over the files of the dataset at a path or URL.
    ///
    /// Over a dataset they follow its schema version. If that cannot be read, as when the dataset
    /// is yet to be made, they are those of the newest version.
    ///
    /// Over a folder of datasets they are views, with a text column for the key of each
    /// `key=value` folder. Trino cannot read one.
    pub fn ddl(
        self,
        tables: impl IntoIterator<Item = impl AsRef<str>>,
        dataset: Option<&str>,
    ) -> Result<Ddl> {
        let tables = tables.into_iter().map(|name| Table::named(name.as_ref()));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let mut ddl = Ddl::default();
        let (version, partitions) = match dataset {
            Some(location) => version_at(location, &mut ddl.warnings)?,
            None => (schema::VERSION, Vec::new()),
        };
        let root = dataset.map(absolute).transpose()?;
        let root = root.as_deref().map(|root| root.trim_end_matches('/'));
        let (tables, newer): (Vec<_>, _) = tables.into_iter().partition(|it| it.since() <= version);
        ddl.warnings.extend(newer.iter().map(|table| {
            let name = table.name();
            format!("`{name}` is left out, since the dataset has schema version {version}")
        }));
        match root.filter(|_| !partitions.is_empty()) {
            Some(root) => self.over_folder(&Folder::new(root, &partitions), &tables, &mut ddl)?,
            None => {
                let statement = |&table: &Table| self.statement(table, version, root);
                ddl.statements.extend(tables.iter().map(statement));
            }
        }
        Ok(ddl)
    }

    fn over_folder(self, folder: &Folder, tables: &[Table], ddl: &mut Ddl) -> Result<()> {
        let tables = tables.iter().copied();
        let renamed = tables.clone().flat_map(|table| folder.renamed_keys(table));
        ddl.warnings.extend(renamed);
        match self {
            Self::Duckdb => {
                let views = tables.map(|table| folder_duckdb::view(folder, table));
                ddl.statements.extend(views);
                ddl.warnings
                    .extend(folder_duckdb::unreachable_datasets(folder));
            }
            Self::Spark => {
                let views = tables.flat_map(|table| folder_spark::view(folder, table));
                ddl.statements.extend(folder_spark::preamble(folder));
                ddl.statements.extend(views);
                if !folder_spark::is_uniform(folder) {
                    let warning = "the datasets do not all lie in `key=value` folders of the same \
                                   keys. Spark will read them all for any query, and needs new \
                                   statements for a dataset that is added";
                    ddl.warnings.push(warning.to_owned());
                }
            }
            Self::Trino => {
                return Err(Error::dataset(format!(
                    "{} is a folder of datasets, which Trino's Hive connector cannot read. Name \
                     one dataset in it, or publish it to Delta or Iceberg",
                    folder.root
                )));
            }
        }
        Ok(())
    }

    fn statement(self, table: Table, version: u32, root: Option<&str>) -> String {
        let name = self.identifier(table.name());
        let folder = root.map(|root| format!("{root}/{}", table.name()));
        let clause = match (self, folder) {
            (Self::Duckdb, _) => match root {
                Some(root) => return committed_view(table, root),
                None => String::new(),
            },
            (Self::Spark, None) => " USING parquet".to_owned(),
            (Self::Spark, Some(folder)) => {
                format!(" USING parquet LOCATION {}", self.literal(&folder))
            }
            (Self::Trino, None) => " WITH (format = 'PARQUET')".to_owned(),
            (Self::Trino, Some(folder)) => {
                let scheme = if storage::is_url(&folder) {
                    ""
                } else {
                    "file://"
                };
                let url = self.literal(&format!("{scheme}{folder}"));
                format!(" WITH (format = 'PARQUET', external_location = {url})")
            }
        };
        let columns = table
            .columns_in(version)
            .iter()
            .map(|column| self.column(column));
        let columns = Vec::from_iter(columns).join(",\n  ");
        format!("CREATE TABLE IF NOT EXISTS {name} (\n  {columns}\n){clause};")
    }

    fn sql_type(self, column: &ColumnDeclaration) -> &'static str {
        match column.r#type {
            Type::Int32 => "INTEGER",
            Type::Int64 => "BIGINT",
            Type::Float64 => "DOUBLE",
            Type::Bool => "BOOLEAN",
            Type::String if self == Self::Spark => "STRING",
            Type::String => "VARCHAR",
        }
    }

    fn column(self, column: &ColumnDeclaration) -> String {
        let sql_type = self.sql_type(column);
        // The other engines have no such constraint on tables over plain Parquet files.
        let is_constrained = self == Self::Duckdb && !column.nullable;
        let constraint = if is_constrained { " NOT NULL" } else { "" };
        format!("{} {sql_type}{constraint}", self.identifier(&column.name))
    }

    fn identifier(self, name: &str) -> String {
        match self {
            Self::Spark => format!("`{}`", name.replace('`', "``")),
            Self::Duckdb | Self::Trino => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    fn literal(self, text: &str) -> String {
        match self {
            Self::Spark => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
            Self::Duckdb | Self::Trino => format!("'{}'", text.replace('\'', "''")),
        }
    }
}

/// A DuckDB view of whatever captures are committed when it is read.
fn committed_view(table: Table, root: &str) -> String {
    let rows_of = |table: Table| {
        let pattern = format!("{}/{}/*.parquet", escape_glob(root), table.name());
        read_parquet(&duckdb_literal(&pattern))
    };
    let mut query = format!("FROM {}", rows_of(table));
    if table != Table::Captures {
        let committed = rows_of(Table::Captures);
        query += &format!("\nWHERE capture_id IN (SELECT capture_id FROM {committed})");
    }
    duckdb_view(table, &query)
}

/// A DuckDB query of some files of a schema version, with today's columns. With `capture_ids` it
/// has only the rows of those captures.
#[cfg(feature = "query")]
pub fn duckdb_select(
    table: Table,
    version: u32,
    files: &[String],
    capture_ids: Option<&[String]>,
) -> String {
    let duckdb = Dialect::Duckdb;
    let column = |column: &ColumnDeclaration| {
        let name = duckdb.identifier(&column.name);
        if files.is_empty() || column.since > version {
            format!("NULL::{} AS {name}", duckdb.sql_type(column))
        } else {
            name
        }
    };
    let columns = Vec::from_iter(table.columns().iter().map(column)).join(", ");
    if files.is_empty() {
        return format!("SELECT {columns} WHERE false");
    }
    let files = Vec::from_iter(files.iter().map(|file| duckdb.literal(&escape_glob(file))));
    let rows = read_parquet(&format!("[{}]", files.join(", ")));
    let mut query = format!("SELECT {columns} FROM {rows}");
    if let Some(ids) = capture_ids {
        let ids = Vec::from_iter(ids.iter().map(|id| duckdb.literal(id)));
        query += &format!(" WHERE capture_id IN ({})", ids.join(", "));
    }
    query
}

pub fn duckdb_literal(text: &str) -> String {
    Dialect::Duckdb.literal(text)
}

fn read_parquet(files: &str) -> String {
    format!("read_parquet({files}, hive_partitioning = false)")
}

pub fn duckdb_view(table: Table, query: &str) -> String {
    let name = Dialect::Duckdb.identifier(table.name());
    format!("CREATE OR REPLACE VIEW {name} AS {query};")
}

/// The newest schema version at `location`, and its datasets if it is a folder of them.
///
/// The statements are often for another machine, so it is only a warning if this one cannot reach
/// the dataset.
fn version_at(location: &str, warnings: &mut Vec<String>) -> Result<(u32, Vec<Partition>)> {
    let read = |storage: std::sync::Arc<dyn storage::Storage>| {
        Ok((storage.read(MANIFEST)?, storage.uri(MANIFEST), storage))
    };
    let cause = match storage::open(location).and_then(read) {
        Ok((Some(content), uri, _)) => {
            return Ok((Manifest::parse(&content, &uri)?.schema_version, Vec::new()));
        }
        Ok((None, uri, storage)) => {
            let partitions = lake::all_below(&*storage)?.into_iter().map(|(_, it)| it);
            let partitions = partitions.collect::<Result<Vec<_>>>()?;
            match partitions.iter().map(|it| it.dataset.version()).max() {
                Some(version) => return Ok((version, partitions)),
                None => format!("there is no {uri}"),
            }
        }
        Err(error) => error.to_string(),
    };
    warnings.push(format!(
        "the dataset is taken to have schema version {}: {cause}",
        schema::VERSION
    ));
    Ok((schema::VERSION, Vec::new()))
}

/// Spark would look for a relative path in its warehouse.
fn absolute(location: &str) -> Result<String> {
    if storage::is_url(location) {
        return Ok(location.to_owned());
    }
    let path = std::path::absolute(location).map_err(Error::io("find", location))?;
    Ok(path.display().to_string())
}

fn escape_glob(path: &str) -> String {
    let escape = |c: char| {
        if "*?[".contains(c) {
            format!("[{c}]")
        } else {
            c.to_string()
        }
    };
    path.chars().map(escape).collect()
}
