//! The one error type. Damage inside a capture is no error: it becomes a `diagnostics` row.

use std::fmt::Display;
use std::io;

/// The result of a wavelake operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. The message names the file, the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, folder or object could not be read or written.
    #[error("cannot {action} {path}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What was tried, such as "read".
        action: &'static str,
        /// The path or object key.
        path: String,
        /// What the system answered.
        cause: io::Error,
    },
    /// An input is not something that wavelake can convert.
    #[error("{path}: {reason}")]
    #[non_exhaustive]
    Input {
        /// The input.
        path: String,
        /// What it is instead, and what to do.
        reason: String,
    },
    /// The dataset's state forbids the operation.
    #[error("{0}")]
    #[non_exhaustive]
    Dataset(String),
    /// A query cannot be answered.
    #[error("{0}")]
    #[non_exhaustive]
    Query(String),
    /// The request itself is wrong, whatever the data.
    #[error("{0}")]
    #[non_exhaustive]
    Usage(String),
}

impl Error {
    /// For `map_err`: names the action and path of a failed I/O call.
    pub(crate) fn io(action: &'static str, path: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.to_string(),
            cause,
        }
    }

    pub(crate) fn input(path: impl Display, reason: impl Display) -> Self {
        Self::Input {
            path: path.to_string(),
            reason: reason.to_string(),
        }
    }
}
