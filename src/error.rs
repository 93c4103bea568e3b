//! The one error type. Damage inside a capture is no error: it becomes a `diagnostics` row.

use std::fmt::Display;
use std::io;

/// The result of a wavelake operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. The message names the file, the cause and any remedy.
///
/// To react to a failure, match on [`Error::kind`].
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
    /// The dataset's state forbids the operation. The kind tells busy from damaged from the rest.
    #[error("{0}")]
    #[non_exhaustive]
    Dataset(String, ErrorKind),
    /// A query cannot be answered.
    #[error("{0}")]
    #[non_exhaustive]
    Query(String),
    /// The request itself is wrong, whatever the data.
    #[error("{0}")]
    #[non_exhaustive]
    Usage(String),
    /// A [`Cancellation`](crate::Cancellation) stopped the work.
    #[error("cancelled")]
    #[non_exhaustive]
    Cancelled,
}

/// The class of an [`Error`], by what the caller can do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request itself is wrong, whatever the data.
    Usage,
    /// An input is not something that wavelake can convert.
    Input,
    /// A file, folder or object could not be read or written.
    Io,
    /// Another writer is in the way. The same request may succeed later.
    Busy,
    /// A file of the dataset is missing, or is not what was written.
    Damaged,
    /// A [`Cancellation`](crate::Cancellation) stopped the work.
    Cancelled,
    /// There is no dataset, or it is sound but does not allow the operation.
    Dataset,
    /// A query cannot be answered.
    Query,
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Io { .. } => ErrorKind::Io,
            Self::Input { .. } => ErrorKind::Input,
            Self::Dataset(_, kind) => *kind,
            Self::Query(_) => ErrorKind::Query,
            Self::Usage(_) => ErrorKind::Usage,
            Self::Cancelled => ErrorKind::Cancelled,
        }
    }

    pub(crate) fn dataset(message: impl Into<String>) -> Self {
        Self::Dataset(message.into(), ErrorKind::Dataset)
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::Dataset(message.into(), ErrorKind::Damaged)
    }

    pub(crate) fn busy(message: impl Into<String>) -> Self {
        Self::Dataset(message.into(), ErrorKind::Busy)
    }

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
