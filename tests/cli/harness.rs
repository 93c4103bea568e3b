//! Runs the binary in a folder of its own, and reads datasets with the `parquet` crate.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Value, json};

pub const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sample");

/// A temporary working folder. Relative paths in commands and in these methods start there.
pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// On stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavelake"));
        command.args(args).current_dir(self.0.path());
        command.env_remove("COLUMNS");
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Run {
        self.run(args).exits(0)
    }

    /// A table's rows as JSON objects, file by file.
    pub fn rows(&self, dataset: &str, table: &str) -> Vec<Value> {
        let mut rows = Vec::new();
        for name in files_under(&self.path(dataset).join(table)).keys() {
            let file = File::open(self.path(dataset).join(table).join(name)).unwrap();
            for batch in ParquetRecordBatchReaderBuilder::try_new(file)
                .unwrap()
                .build()
                .unwrap()
                .map(Result::unwrap)
            {
                let columns = || batch.schema_ref().fields().iter().zip(batch.columns());
                let object = |row| {
                    columns()
                        .map(|(field, array)| (field.name().clone(), cell(array, row)))
                        .collect()
                };
                rows.extend((0..batch.num_rows()).map(|row| Value::Object(object(row))));
            }
        }
        rows
    }

    /// Some columns of a table, as a JSON list of lists. `columns` are separated by spaces.
    pub fn select(&self, dataset: &str, table: &str, columns: &str) -> Value {
        let pick = |row: &Value| {
            columns
                .split(' ')
                .map(|name| row.get(name).expect(name).clone())
                .collect::<Value>()
        };
        self.rows(dataset, table).iter().map(pick).collect()
    }
}

fn cell(array: &dyn Array, row: usize) -> Value {
    match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Int32 => json!(array.as_primitive::<Int32Type>().value(row)),
        DataType::Int64 => json!(array.as_primitive::<Int64Type>().value(row)),
        DataType::Float64 => json!(array.as_primitive::<Float64Type>().value(row)),
        DataType::Boolean => json!(array.as_boolean().value(row)),
        _ => json!(array.as_string::<i32>().value(row)),
    }
}

/// The content of every file below a folder, by relative path.
pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut files, mut pending) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else {
            files.insert(
                path.strip_prefix(folder).unwrap().to_owned(),
                fs::read(path).unwrap(),
            );
        }
    }
    files
}
