//! Why a command failed, and the exit status for it.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use crate::{Error, ErrorKind};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The exit status for wrong usage, as clap has it.
const USAGE_STATUS: u8 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    /// The arguments do not go together.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    /// For `map_err`: names the action and path of a failed I/O call.
    pub fn io(action: &'static str, path: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Other(format!("cannot {action} {path}: {cause}"))
    }

    pub fn input(path: impl Display, reason: impl Display) -> Self {
        Self::Other(format!("{path}: {reason}"))
    }

    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Usage(_) => USAGE_STATUS.into(),
            Self::Library(error) if error.kind() == ErrorKind::Usage => USAGE_STATUS.into(),
            Self::Library(_) | Self::Other(_) => ExitCode::FAILURE,
        }
    }
}
