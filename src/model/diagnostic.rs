//! Trouble with the input, as data.

use std::fmt::Display;

use super::input::InputFile;
use crate::Error;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    #[default]
    Info,
    Warning,
    /// Makes the capture `partial`.
    DataLoss,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::DataLoss => "data_loss",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub kind: &'static str,
    pub file: Option<String>,
    pub count: i64,
    pub message: String,
}

impl Diagnostic {
    pub fn info(kind: &'static str, message: impl Display) -> Self {
        Self {
            severity: Severity::Info,
            kind,
            file: None,
            count: 1,
            message: message.to_string(),
        }
    }

    pub fn warning(kind: &'static str, message: impl Display) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::info(kind, message)
        }
    }

    pub fn data_loss(kind: &'static str, message: impl Display) -> Self {
        Self {
            severity: Severity::DataLoss,
            ..Self::info(kind, message)
        }
    }

    /// For one of a capture's files that cannot be read, while others can.
    pub fn unreadable(file: &InputFile, error: &Error) -> Self {
        let reason = match error {
            Error::Input { reason, .. } => reason.clone(),
            Error::Io { cause, .. } => cause.to_string(),
            other => other.to_string(),
        };
        Self::data_loss("unreadable_file", reason).in_file(&file.name())
    }

    /// Adds it to the list, or only its count if the list has one of the same kind and file.
    pub fn merge_into(self, list: &mut Vec<Self>) {
        let is_alike = |known: &&mut Self| known.kind == self.kind && known.file == self.file;
        match list.iter_mut().find(is_alike) {
            Some(known) => known.count += self.count,
            None => list.push(self),
        }
    }

    /// Names the file, without its folder: rows must not depend on where a capture lies.
    pub fn in_file(self, name: &str) -> Self {
        Self {
            file: Some(name.to_owned()),
            message: format!("{name}: {}", self.message),
            ..self
        }
    }

    pub fn times(self, count: usize) -> Self {
        Self {
            count: count as i64,
            ..self
        }
    }
}
