//! Spark's temporary views of a folder of datasets. A table of its catalog cannot have the
//! partitions above its own folder.

use std::collections::BTreeSet;

use super::Dialect;
use super::folder::{FILE_GLOB, Folder};
use crate::dataset::lake::hive;
use crate::schema::Table;

const SPARK: Dialect = Dialect::Spark;

/// The view with each capture's id and the first dataset that has committed it.
const OWNERS: &str = "wavelake_owners";

/// The statements that define [`OWNERS`].
pub fn preamble(folder: &Folder) -> Vec<String> {
    let captures = rows(folder, Table::Captures);
    let owners = format!(
        "CREATE OR REPLACE TEMPORARY VIEW {OWNERS} AS
SELECT capture_id, min_by(_dataset, replace(_dataset, '/', char(1))) AS _dataset
FROM {captures}
GROUP BY capture_id;"
    );
    vec![files_view(folder, Table::Captures), owners]
}

/// The statements for a view of each capture's rows in the first dataset that has committed it.
pub fn view(folder: &Folder, table: Table) -> Vec<String> {
    let own = table.columns().iter().map(|column| column.name.clone());
    let keys = folder.key_columns(table).into_iter().map(|(_, name)| name);
    let columns = Vec::from_iter(own.chain(keys).map(|name| SPARK.identifier(&name)));
    let view = format!(
        "CREATE OR REPLACE TEMPORARY VIEW {} AS
SELECT {}
FROM {}
LEFT SEMI JOIN {OWNERS} USING (capture_id, _dataset);",
        SPARK.identifier(table.name()),
        columns.join(", "),
        rows(folder, table),
    );
    let files = (table != Table::Captures).then(|| files_view(folder, table));
    files.into_iter().chain([view]).collect()
}

/// Whether the path to each dataset is one `key=value` folder for each key, in one order.
pub fn is_uniform(folder: &Folder) -> bool {
    let keys = || folder.keys.iter().map(|key| Some(key.as_str()));
    let mut paths = folder.paths.iter();
    paths.all(|names| names.iter().map(|name| hive::key(name)).eq(keys()))
}

/// Spark's own partitions let it skip folders. But they need a uniform layout, and their values
/// overwrite a column of the same name.
fn has_partitions(folder: &Folder, table: Table) -> bool {
    is_uniform(folder) && folder.renamed_keys(table).next().is_none()
}

fn files_view(folder: &Folder, table: Table) -> String {
    let mut columns = Vec::from_iter(table.columns().iter().map(|it| SPARK.column(it)));
    let mut layout = "recursiveFileLookup 'true'".to_owned();
    if has_partitions(folder, table) {
        let keys = folder.key_columns(table).into_iter();
        columns.extend(keys.map(|(_, name)| format!("{} STRING", SPARK.identifier(&name))));
        layout = format!("basePath {}", SPARK.literal(&folder.root));
    }
    format!(
        "CREATE OR REPLACE TEMPORARY VIEW wavelake_files_{} (\n  {}\n) \
         USING parquet OPTIONS (path {}, pathGlobFilter '{FILE_GLOB}', {layout});",
        table.name(),
        columns.join(",\n  "),
        SPARK.literal(&format!("{}/{}", datasets_glob(folder), table.name())),
    )
}

/// A subquery with the table's columns, those of the keys, and `_dataset`.
fn rows(folder: &Folder, table: Table) -> String {
    let keys = folder.key_columns(table);
    let mut rows = format!("wavelake_files_{}", table.name());
    if !has_partitions(folder, table) {
        let column = |(key, name): &(&str, String)| {
            format!(", {} AS {}", value_of(key), SPARK.identifier(name))
        };
        rows = format!(
            "(SELECT *{} FROM (SELECT *, {} AS _path FROM {rows}))",
            String::from_iter(keys.iter().map(column)),
            path_of_file(folder)
        );
    }
    let dataset = if is_uniform(folder) {
        let value = |(_, name): &(_, String)| format!("coalesce({}, '')", SPARK.identifier(name));
        let values = Vec::from_iter(keys.iter().map(value));
        format!("concat_ws('/', {})", values.join(", "))
    } else {
        "_path".to_owned()
    };
    format!("(SELECT *, {dataset} AS _dataset FROM {rows})")
}

/// The path from the root to a file's dataset, with a slash at each end.
fn path_of_file(folder: &Folder) -> String {
    let root = folder.root.as_str();
    let without_scheme = root.split_once("://").map_or(root, |(_, rest)| rest);
    let depth = without_scheme
        .split('/')
        .filter(|it| !it.is_empty())
        .count();
    let pattern = format!("^[^/]*(?:/+[^/]+){{{depth}}}(.*/)[^/]+/[^/]+$");
    unescaped(&format!(
        "regexp_extract(input_file_name(), '{pattern}', 1)"
    ))
}

fn value_of(key: &str) -> String {
    let start = SPARK.literal(&format!("/{key}="));
    let value = format!("split_part(split_part(_path, {start}, 2), '/', 1)");
    unescaped(&format!("nullif(nullif({value}, ''), '{}')", hive::NULL))
}

/// `url_decode` alone would make a space of `+`, and fail on a `%` that starts no escape.
fn unescaped(text: &str) -> String {
    let text = format!("regexp_replace({text}, '%(?![0-9A-Fa-f]{{2}})', '%25')");
    format!("url_decode(replace({text}, '+', '%2B'))")
}

/// Hadoop has no `**`, so this lists the layouts that there are, with any value for each key.
fn datasets_glob(folder: &Folder) -> String {
    let step = |name: &String| match hive::key(name) {
        Some(key) => format!("{}=*", escape_glob(key)),
        None => escape_glob(name),
    };
    let layout = |names: &Vec<String>| Vec::from_iter(names.iter().map(step)).join("/");
    let layouts = Vec::from_iter(BTreeSet::from_iter(folder.paths.iter().map(layout)));
    let root = escape_glob(&folder.root);
    match &layouts[..] {
        [only] => format!("{root}/{only}"),
        _ => format!("{root}/{{{}}}", layouts.join(",")),
    }
}

fn escape_glob(text: &str) -> String {
    let escape = |c: char| {
        r"\*?[]{},"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    text.chars().flat_map(escape).collect()
}
