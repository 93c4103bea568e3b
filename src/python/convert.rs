//! Converting, and reading captures without a dataset.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use pyo3::prelude::*;
use serde_json::json;

use super::arrow::ArrowBatch;
use super::error::{choice, exception};
use super::interrupt::Task;
use crate::{
    Capture, CaptureBatches, Conversion, Converter, ErrorKind, Input, Outcome, Search, Shard,
    Timing,
};

/// The keyword arguments of `wavelake.convert`, as a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ConverterOptions {
    labels: BTreeMap<String, String>,
    label_path: Option<String>,
    tables: Option<Vec<String>>,
    source: String,
    jobs: usize,
    force: bool,
    timing: String,
    load_addresses: BTreeMap<u64, u64>,
    objdump: Option<PathBuf>,
    counter_names: Vec<String>,
    shard: (u64, u64),
}

#[pyclass(frozen, name = "Converter", module = "wavelake._native")]
pub struct NativeConverter {
    converter: Converter,
    shard: Shard,
}

#[pymethods]
impl NativeConverter {
    #[new]
    fn new(options: ConverterOptions) -> PyResult<Self> {
        let timing = match options.timing.as_str() {
            "0.1.6" => Timing::V016,
            "0.1.7" => Timing::V017,
            _ => {
                return Err(exception(
                    ErrorKind::Usage,
                    r#"timing is "0.1.6" or "0.1.7""#,
                ));
            }
        };
        let mut converter = Converter::new()
            .source(choice("source", &options.source)?)
            .jobs(options.jobs)
            .force(options.force)
            .timing(timing)
            .counter_names(options.counter_names);
        for (key, value) in options.labels {
            if key.is_empty() || value.is_empty() {
                return Err(exception(
                    ErrorKind::Usage,
                    "a label needs a key and a value",
                ));
            }
            converter = converter.label(key, value);
        }
        for (id, address) in options.load_addresses {
            converter = converter.load_address(id, address);
        }
        if let Some(pattern) = options.label_path {
            converter = converter.label_path(&pattern)?;
        }
        if let Some(tables) = options.tables {
            converter = converter.tables(tables)?;
        }
        if let Some(program) = options.objdump {
            converter = converter.objdump(program);
        }
        let shard = Shard::new(options.shard.0, options.shard.1).ok_or_else(|| {
            exception(
                ErrorKind::Usage,
                "shard is (i, n), with i from 0 to n - 1 or from 1 to n",
            )
        })?;
        Ok(Self { converter, shard })
    }

    /// Returns the JSON of [`account`].
    fn convert(
        &self,
        inputs: Vec<PathBuf>,
        dataset: String,
        show: &Bound<PyAny>,
    ) -> PyResult<String> {
        let task = Task::default();
        let (converter, shard) = (monitored(self.converter.clone(), &task), self.shard);
        task.run(show, move || {
            let search = Search::new(inputs.into_iter().map(Input::new), shard);
            Ok(account(&converter.convert_found(
                search,
                &dataset,
                |_| {},
            )?))
        })
    }

    fn read(&self, py: Python, inputs: Vec<PathBuf>) -> PyResult<BatchIterator> {
        let (task, shard) = (Task::default(), self.shard);
        let search = move || Ok(Search::new(inputs.into_iter().map(Input::new), shard));
        let reading = Reading {
            converter: monitored(self.converter.clone(), &task),
            search: task.run(py.None().bind(py), search)?,
            captures: VecDeque::new(),
            batches: None,
            warnings: Vec::new(),
        };
        Ok(BatchIterator {
            task,
            reading: Arc::new(reading.into()),
        })
    }
}

pub fn monitored(converter: Converter, task: &Task) -> Converter {
    converter
        .cancellation(task.cancellation.clone())
        .progress(task.listener())
}

/// The `outcomes` as `convert --json` prints them, the `warnings` about the whole, `is_success`,
/// and the number of `partial` captures.
pub fn account(conversion: &Conversion) -> String {
    let failures = conversion.failures.iter().map(Outcome::of_failure);
    let outcomes: Vec<_> = failures
        .chain(conversion.outcomes.iter().cloned())
        .collect();
    let passed_over = conversion.passed_over.iter().map(ToString::to_string);
    let warnings: Vec<_> = passed_over
        .chain(conversion.warnings.iter().cloned())
        .collect();
    let account = json!({
        "outcomes": outcomes,
        "warnings": warnings,
        "is_success": conversion.is_success(),
        "partial": conversion.count_partial(),
    });
    account.to_string()
}

/// The batches of all captures that a search finds, one capture after the other.
struct Reading {
    converter: Converter,
    search: Search,
    captures: VecDeque<Capture>,
    batches: Option<CaptureBatches>,
    warnings: Vec<String>,
}

impl Reading {
    fn next(&mut self) -> crate::Result<Option<(&'static str, RecordBatch)>> {
        loop {
            if let Some(batch) = self.batches.as_mut().and_then(Iterator::next) {
                return batch.map(Some);
            }
            if let Some(capture) = self.captures.pop_front() {
                self.batches = Some(self.converter.batches(&capture));
                continue;
            }
            let Some(found) = self.search.next() else {
                return Ok(None);
            };
            if let Some(failure) = found.failures.into_iter().next() {
                return Err(failure);
            }
            self.warnings
                .extend(found.passed_over.iter().map(ToString::to_string));
            self.captures.extend(found.captures);
        }
    }
}

#[pyclass(frozen, module = "wavelake._native")]
pub struct BatchIterator {
    task: Task,
    reading: Arc<Mutex<Reading>>,
}

/// The next table and batch unless all are read, and the warnings since the last call.
type ReadStep = (Option<(&'static str, ArrowBatch)>, Vec<String>);

#[pymethods]
impl BatchIterator {
    fn next(&self, py: Python) -> PyResult<ReadStep> {
        let reading = self.reading.clone();
        self.task.run(py.None().bind(py), move || {
            let mut reading = reading.lock().unwrap_or_else(PoisonError::into_inner);
            let next = reading
                .next()?
                .map(|(table, batch)| (table, ArrowBatch(batch)));
            Ok((next, std::mem::take(&mut reading.warnings)))
        })
    }
}
