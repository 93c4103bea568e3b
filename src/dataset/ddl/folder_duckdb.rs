//! DuckDB views of a folder of datasets. They look for the datasets each time they are read.

use std::path::Path;

use super::folder::{FILE_GLOB, Folder};
use super::{Dialect, duckdb_literal as literal, duckdb_view, escape_glob};
use crate::dataset::lake::hive;
use crate::dataset::layout::MANIFEST;
use crate::schema::{ColumnDeclaration, Table};

const DUCKDB: Dialect = Dialect::Duckdb;

/// A view of each capture's rows in the first finished dataset that has committed it.
pub fn view(folder: &Folder, table: Table) -> String {
    let dataset = dataset_of_file(folder);
    let manifests = literal(&format!("{}/**/{MANIFEST}", escape_glob(&folder.root)));
    let captures = files(folder, Table::Captures);
    let columns = table.columns().iter().map(|it| DUCKDB.identifier(&it.name));
    let columns = Vec::from_iter(columns).join(", ");
    let keys = folder.key_columns(table).into_iter().map(|(key, column)| {
        format!(
            ",\n  {} AS {}",
            value_of(folder, key),
            DUCKDB.identifier(&column)
        )
    });
    let keys = String::from_iter(keys);
    let rows = rows(folder, table);
    let mut query = format!(
        "WITH finished AS (
  SELECT {dataset} AS _dataset FROM read_text({manifests})
  WHERE NOT contains(content, '\"unfinished\"')
), owners AS (
  SELECT capture_id, arg_min(_dataset, replace(_dataset, '/', chr(1))) AS _dataset
  FROM (SELECT capture_id, {dataset} AS _dataset FROM {captures})
  SEMI JOIN finished USING (_dataset)
  WHERE NOT regexp_matches(_dataset, '/([._]|ui_output)')
  GROUP BY capture_id
)
SELECT {columns}{keys}
FROM (SELECT *, {dataset} AS _dataset FROM {rows})
SEMI JOIN owners USING (capture_id, _dataset)"
    );
    if table == Table::Labels {
        query += &labels_of_folders(folder, &keys);
    }
    duckdb_view(table, &query)
}

/// Puts the folders' labels in place of the captures' own of the same key.
fn labels_of_folders(folder: &Folder, key_columns: &str) -> String {
    let (mut own, mut added) = ("\nWHERE true".to_owned(), String::new());
    for key in &folder.keys {
        let (name, value) = (literal(&hive::unescape(key)), value_of(folder, key));
        own += &format!(" AND (\"key\" != {name} OR {value} IS NULL)");
        added += &format!(
            "\nUNION ALL SELECT capture_id, {name}, {value}{key_columns}\n\
             FROM owners WHERE {value} IS NOT NULL"
        );
    }
    own + &added
}

/// The path from the root to a file's dataset, with a slash at each end.
fn dataset_of_file(folder: &Folder) -> String {
    let start = folder.root.chars().count() + 1;
    let mut path = format!("filename[{start}:]");
    if cfg!(windows) {
        path = format!(r"replace({path}, '\', '/')");
    }
    format!("regexp_replace({path}, '[^/]+/[^/]+$', '')")
}

fn value_of(folder: &Folder, key: &str) -> String {
    let start = literal(&format!("/{key}="));
    let value = format!("split_part(split_part(_dataset, {start}, 2), '/', 1)");
    let value = format!("nullif(nullif({value}, ''), '{}')", hive::NULL);
    // DuckDB skips no file for a condition on `url_decode`, which dates and numbers do not need.
    match folder.has_only_dates_or_numbers(key) {
        true => value,
        false => format!("url_decode({value})"),
    }
}

fn has_later_columns(table: Table) -> bool {
    table.columns_in(table.since()).len() < table.columns().len()
}

fn files(folder: &Folder, table: Table) -> String {
    let root = escape_glob(&folder.root);
    let glob = literal(&format!("{root}/**/{}/{FILE_GLOB}", table.name()));
    format!(
        "read_parquet({glob}, filename = true, hive_partitioning = false, union_by_name = {})",
        has_later_columns(table)
    )
}

/// The rows of the files, also with the columns that no dataset is new enough to have.
fn rows(folder: &Folder, table: Table) -> String {
    let files = files(folder, table);
    let later = &table.columns()[table.columns_in(table.since()).len()..];
    if later.is_empty() {
        return files;
    }
    let null = |column: &ColumnDeclaration| {
        let name = DUCKDB.identifier(&column.name);
        format!("NULL::{} AS {name}", DUCKDB.sql_type(column))
    };
    let nulls = Vec::from_iter(later.iter().map(null)).join(", ");
    format!("(FROM {files} UNION ALL BY NAME SELECT {nulls} WHERE false)")
}

/// A warning for each dataset that the views miss, since DuckDB's `**` follows no link.
pub fn unreachable_datasets(folder: &Folder) -> impl Iterator<Item = String> {
    folder.paths.iter().filter_map(|names| {
        let path = Path::new(&folder.root).join(names.join("/"));
        let is_linked = path.ancestors().take(names.len()).any(Path::is_symlink);
        is_linked.then(|| {
            format!(
                "the views leave out {}, since DuckDB follows no link to a folder",
                path.display()
            )
        })
    })
}
