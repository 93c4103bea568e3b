//! Questions to a dataset.

use std::collections::BTreeMap;

use pyo3::prelude::*;

use super::arrow::ArrowBatch;
use super::convert::{account, monitored};
use super::error::choice;
use super::interrupt::Task;
use crate::{Answer, Catalog, Condition, Converter, ReportOptions, SummaryOptions, TableFiles};

/// The keyword arguments of `Dataset.summary`, as a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SummaryArguments {
    operands: Vec<String>,
    top: Option<usize>,
    by: Vec<String>,
    order_by: Option<String>,
    sort: Option<String>,
    inlined: String,
    producers: bool,
    matrix_cycles: BTreeMap<String, i64>,
    fail_above: Option<f64>,
    profiler_frames: bool,
    folded: bool,
    level: Option<String>,
    in_loop: Option<String>,
    wave: Option<u32>,
    iteration: Option<u32>,
}

/// An answer's rows, notes and failure.
type AnswerParts = (ArrowBatch, Vec<String>, Option<String>);

/// The URIs of some files, and the captures to keep of them.
type GroupParts = (Vec<String>, Option<Vec<String>>);

/// The fields of [`TableFiles`], in their order.
type TableFilesParts = (Vec<GroupParts>, String, Vec<String>);

#[pyclass(frozen, name = "Catalog", module = "wavelake._native")]
pub struct NativeCatalog(Catalog);

#[pymethods]
impl NativeCatalog {
    /// Also returns the [`account`] of the conversion, if `location` was profiler output.
    #[staticmethod]
    fn open(
        location: String,
        conditions: Vec<String>,
        show: &Bound<PyAny>,
    ) -> PyResult<(Self, Option<String>)> {
        let task = Task::default();
        let converter = monitored(Converter::new(), &task);
        task.run(show, move || {
            let convert = |search, dataset: &str| converter.convert_found(search, dataset, |_| {});
            let (catalog, conversion) =
                Catalog::open_or_convert(&location, &parsed(&conditions)?, convert)?;
            Ok((Self(catalog), conversion.as_ref().map(account)))
        })
    }

    fn select(
        &self,
        texts: Vec<String>,
        conditions: Vec<String>,
        show: &Bound<PyAny>,
    ) -> PyResult<Self> {
        self.ask(show, move |catalog| {
            let catalog = catalog.filter(&parsed(&conditions)?)?;
            Ok(Self(if texts.is_empty() {
                catalog
            } else {
                catalog.select(&texts)?
            }))
        })
    }

    fn sql(
        &self,
        statement: String,
        top: Option<usize>,
        show: &Bound<PyAny>,
    ) -> PyResult<AnswerParts> {
        self.ask(show, move |catalog| match top {
            Some(rows) => parts(&catalog.sql_top(&statement, rows)?),
            None => parts(&catalog.sql(&statement)?),
        })
    }

    fn summary(
        &self,
        name: String,
        arguments: SummaryArguments,
        show: &Bound<PyAny>,
    ) -> PyResult<AnswerParts> {
        let options = SummaryOptions {
            operands: arguments.operands,
            top: arguments.top,
            by: arguments.by.first().cloned(),
            then_by: arguments.by.into_iter().skip(1).collect(),
            order_by: arguments.order_by,
            sort: arguments
                .sort
                .map(|name| choice("sort", &name))
                .transpose()?,
            inlined: choice("inlined", &arguments.inlined)?,
            producers: arguments.producers,
            matrix_cycles: arguments.matrix_cycles.into_iter().collect(),
            fail_above: arguments.fail_above,
            profiler_frames: arguments.profiler_frames,
            folded: arguments.folded,
            level: arguments
                .level
                .map(|name| choice("level", &name))
                .transpose()?,
            r#loop: arguments.in_loop,
            wave: arguments.wave,
            iteration: arguments.iteration,
        };
        self.ask(show, move |catalog| {
            parts(&catalog.summary(&name, &options)?)
        })
    }

    /// Returns the HTML and the notes.
    fn report(
        &self,
        dataset: String,
        baseline: Option<String>,
        order_by: Option<String>,
        by: Vec<String>,
        matrix_cycles: BTreeMap<String, i64>,
        show: &Bound<PyAny>,
    ) -> PyResult<(String, Vec<String>)> {
        let options = ReportOptions {
            baseline,
            matrix_cycles: matrix_cycles.into_iter().collect(),
            order_by,
            by,
            dataset: Some(dataset),
        };
        let report = self.ask(show, move |catalog| catalog.report(&options))?;
        Ok((report.html, report.notes))
    }

    fn table_files(&self, name: String, show: &Bound<PyAny>) -> PyResult<TableFilesParts> {
        let TableFiles {
            groups,
            duckdb_view,
            notes,
        } = self.ask(show, move |catalog| catalog.table_files(&name))?;
        let groups = groups
            .into_iter()
            .map(|group| (group.uris, group.capture_ids));
        Ok((groups.collect(), duckdb_view, notes))
    }

    fn storage_options(&self, py: Python) -> PyResult<BTreeMap<String, String>> {
        Ok(py.detach(|| self.0.storage_options())?)
    }
}

impl NativeCatalog {
    fn ask<T: Send + 'static>(
        &self,
        show: &Bound<PyAny>,
        question: impl FnOnce(Catalog) -> crate::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let task = Task::default();
        let catalog = self.0.clone().cancellation(task.cancellation.clone());
        task.run(show, move || question(catalog))
    }
}

fn parts(answer: &Answer) -> crate::Result<AnswerParts> {
    let rows = ArrowBatch(answer.to_record_batch()?);
    Ok((
        rows,
        answer.notes().to_vec(),
        answer.failure().map(str::to_owned),
    ))
}

fn parsed(conditions: &[String]) -> crate::Result<Vec<Condition>> {
    conditions.iter().map(|text| text.parse()).collect()
}
