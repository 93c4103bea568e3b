//! A table's Parquet files as one lazy frame with the declared schema.

use std::path::Path;
use std::sync::Arc;

use polars::io::HiveOptions;
#[cfg(feature = "cloud")]
use polars::io::cloud::CloudOptions;
use polars::prelude::*;

use super::engine::{collect, failed};
use crate::Result;
use crate::cancel::Cancellation;
use crate::dataset::TableFile;
use crate::schema::{Table, Type};

/// The column that Polars fills with the path of each row's file.
const PATH: &str = "path of the file";

/// Where the `capture_id` of a file that holds one capture is taken from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IdSource {
    /// Its statistics let a condition on it skip whole files.
    Column,
    /// Nothing is decoded, and a batch holds the id once and not for each row.
    FileName,
}

/// The rows in `files` of the captures `ids`, or of all captures. Loose files are always read whole.
pub fn table(
    table: Table,
    files: &[TableFile],
    ids: Option<&[&str]>,
    id_source: IdSource,
) -> Result<LazyFrame> {
    let schema = Arc::new(declared_schema(table));
    if files.is_empty() {
        return Ok(DataFrame::empty_with_schema(&schema).lazy());
    }
    if files.iter().any(|file| file.capture_id.is_none()) {
        let rows = scan(files, schema, None)?;
        return Ok(if let Some(ids) = ids {
            rows.filter(is_one_of(ids))
        } else {
            rows
        });
    }
    match id_source {
        IdSource::Column => scan(files, schema, None),
        IdSource::FileName => Ok(scan(files, schema, Some(PATH))?
            .with_column(id_in_path())
            .drop(cols([PATH]))),
    }
}

/// Whether Polars fails to decode the file.
pub fn is_damaged(table: Table, file: &TableFile) -> bool {
    let rows = scan(
        std::slice::from_ref(file),
        Arc::new(declared_schema(table)),
        None,
    );
    rows.and_then(|rows| collect(rows.max())).is_err()
}

fn id_in_path() -> Expr {
    let stems = |paths: &Series| {
        let stems = paths
            .str()?
            .iter()
            .map(|path| Path::new(path?).file_stem()?.to_str());
        Ok(stems
            .collect::<StringChunked>()
            .with_name(PATH.into())
            .into_series())
    };
    col(PATH)
        .map(
            move |paths| paths.try_apply_unary_elementwise(stems),
            |_, field| Ok(field.clone()),
        )
        .alias("capture_id")
}

/// Makes `rows` fail at their next batch once `cancellation` is cancelled.
pub fn cancellable(rows: LazyFrame, cancellation: Cancellation) -> LazyFrame {
    let check = move |batch| {
        polars_ensure!(!cancellation.is_cancelled(), ComputeError: "cancelled");
        Ok(batch)
    };
    let transparent =
        OptFlags::PROJECTION_PUSHDOWN | OptFlags::PREDICATE_PUSHDOWN | OptFlags::STREAMING;
    rows.map(check, transparent, None, Some("CHECK CANCELLATION"))
}

pub fn polars_type(declared: Type) -> DataType {
    match declared {
        Type::Int32 => DataType::Int32,
        Type::Int64 => DataType::Int64,
        Type::Float64 => DataType::Float64,
        Type::Bool => DataType::Boolean,
        Type::String => DataType::String,
    }
}

fn declared_schema(table: Table) -> Schema {
    let columns = table.columns().iter();
    columns
        .map(|column| Field::new(column.name.as_str().into(), polars_type(column.r#type)))
        .collect()
}

fn scan(files: &[TableFile], schema: SchemaRef, path_column: Option<&str>) -> Result<LazyFrame> {
    let args = ScanArgsParquet {
        schema: Some(schema),
        // A path may hold `*`, `[` or `key=value` and mean nothing by it.
        glob: false,
        hive_options: HiveOptions::new_disabled(),
        // Files of an older schema version lack the columns appended since.
        allow_missing_columns: true,
        include_file_paths: path_column.map(Into::into),
        #[cfg(feature = "cloud")]
        cloud_options: files.first().and_then(s3_options),
        ..ScanArgsParquet::default()
    };
    LazyFrame::scan_parquet_files(
        files
            .iter()
            .map(|file| PlRefPath::new(file.uri.as_str()))
            .collect(),
        args,
    )
    .map_err(failed)
}

/// Makes Polars sign as the client that opened the dataset does. By itself it would take the first
/// region and keys in `~/.aws`, from whatever profile.
#[cfg(feature = "cloud")]
fn s3_options(file: &TableFile) -> Option<CloudOptions> {
    use polars::io::cloud::credential_provider::{ObjectStoreCredential, PlCredentialProvider};

    /// The client caches and renews its credential, so Polars is told to ask every time.
    const EXPIRED: u64 = 0;

    let access = file.s3_access()?;
    let options = CloudOptions::default().with_aws(access.settings.clone());
    let provider = PlCredentialProvider::from_func(move || {
        let credential = access.credential();
        Box::pin(async move { Ok((ObjectStoreCredential::Aws(credential.await?), EXPIRED)) })
    });
    Some(options.with_credential_provider(Some(provider)))
}

/// The range lets Polars pass over row groups by their statistics.
fn is_one_of(ids: &[&str]) -> Expr {
    let id = || col("capture_id");
    let (first, last) = (ids.iter().min(), ids.iter().max());
    match first.zip(last) {
        None => lit(false),
        Some((first, last)) if first == last => id().eq(lit(*first)),
        Some((first, last)) => {
            let is_listed = id().is_in(lit(Series::new("ids".into(), ids)).implode(false), false);
            id().gt_eq(lit(*first))
                .and(id().lt_eq(lit(*last)))
                .and(is_listed)
        }
    }
}
