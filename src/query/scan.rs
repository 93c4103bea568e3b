//! A table's Parquet files as one lazy frame with the declared schema.

use std::sync::Arc;

use polars::io::HiveOptions;
use polars::prelude::*;

use super::engine::failed;
use crate::Result;
use crate::dataset::TableFile;
use crate::schema::{Table, Type};

/// The rows of the captures `ids` in `files`.
pub fn table(table: Table, files: &[TableFile], ids: &[&str]) -> Result<LazyFrame> {
    let schema = Arc::new(declared_schema(table));
    if files.is_empty() {
        return Ok(DataFrame::empty_with_schema(&schema).lazy());
    }
    let rows = scan(files, schema)?;
    if files.iter().all(|file| file.capture_id.is_some()) { Ok(rows) } else { Ok(rows.filter(is_one_of(ids))) }
}

fn declared_schema(table: Table) -> Schema {
    let data_type = |declared| match declared {
        Type::Int32 => DataType::Int32,
        Type::Int64 => DataType::Int64,
        Type::Float64 => DataType::Float64,
        Type::Bool => DataType::Boolean,
        Type::String => DataType::String,
    };
    table.columns().iter().map(|column| Field::new(column.name.as_str().into(), data_type(column.r#type))).collect()
}

fn scan(files: &[TableFile], schema: SchemaRef) -> Result<LazyFrame> {
    let args = ScanArgsParquet {
        schema: Some(schema),
        // A path may hold `*`, `[` or `key=value` and mean nothing by it.
        glob: false,
        hive_options: HiveOptions::new_disabled(),
        // Files of an older schema version lack the columns appended since.
        allow_missing_columns: true,
        ..ScanArgsParquet::default()
    };
    LazyFrame::scan_parquet_files(files.iter().map(|file| PlRefPath::new(file.uri.as_str())).collect(), args)
        .map_err(failed)
}

fn is_one_of(ids: &[&str]) -> Expr {
    col("capture_id").is_in(lit(Series::new("ids".into(), ids)).implode(false), false)
}
