//! Errors as the exceptions of `wavelake._errors`.

use clap::ValueEnum;
use pyo3::prelude::*;

use crate::{Error, ErrorKind};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        exception(error.kind(), &error.to_string())
    }
}

pub fn exception(kind: ErrorKind, message: &str) -> PyErr {
    let class = match kind {
        ErrorKind::Usage => "UsageError",
        ErrorKind::Input => "InputError",
        ErrorKind::Io => "StorageError",
        ErrorKind::Busy => "BusyError",
        ErrorKind::Damaged => "DamagedError",
        ErrorKind::Dataset => "DatasetError",
        ErrorKind::Query => "QueryError",
        ErrorKind::Cancelled => "Error",
    };
    Python::attach(|py| {
        let message = py
            .import("wavelake._messages")?
            .call_method1("in_python_terms", (message,))?;
        let exception = py
            .import("wavelake._errors")?
            .call_method1(class, (message,))?;
        Ok(PyErr::from_value(exception))
    })
    .unwrap_or_else(|failure: PyErr| failure)
}

/// The choice that `text` names, as on the command line. `keyword` is the argument's name.
pub fn choice<T: ValueEnum>(keyword: &str, text: &str) -> PyResult<T> {
    T::from_str(&text.replace('_', "-"), true).map_err(|_| {
        let choices = T::value_variants().iter().filter_map(T::to_possible_value);
        let names: Vec<_> = choices.map(|it| format!("{:?}", it.get_name())).collect();
        let message = format!("{keyword} is one of {}, and not {text:?}", names.join(", "));
        exception(ErrorKind::Usage, &message)
    })
}
