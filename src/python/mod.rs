//! `wavelake._native`: the public API as the Python package in `wavelake/` calls it.
//!
//! Keyword arguments, docstrings and data frames are that package's. Here are only the conversions
//! of arguments and results.

mod arrow;
mod catalog;
mod convert;
mod error;
mod interrupt;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use pyo3::prelude::*;

// As in the binary. Python's own objects are not affected.
#[cfg(not(test))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::python::arrow::{ArrowBatch, empty_table};
    #[pymodule_export]
    use crate::python::catalog::NativeCatalog;
    #[pymodule_export]
    use crate::python::convert::{BatchIterator, NativeConverter};
    #[pymodule_export]
    use crate::python::{main, summaries, table_names};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Runs the command line, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| crate::cli::run(arguments));
    _ = std::io::stdout().flush();
    (0..=u8::MAX)
        .find(|&code| ExitCode::from(code) == status)
        .unwrap_or(1)
}

#[pyfunction]
fn table_names() -> Vec<&'static str> {
    crate::table_names().collect()
}

/// Each summary's name and question.
#[pyfunction]
fn summaries() -> Vec<(&'static str, &'static str)> {
    let summaries = crate::summaries().iter();
    summaries
        .map(|summary| (summary.name(), summary.question()))
        .collect()
}
