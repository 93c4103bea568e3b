//! Text for terminals and pipes.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use super::failure::{Failure, Result};
pub use crate::printable;

/// Writes to stdout. A reader that has gone away is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::io("write", "stdout")(error))
        }
        _ => Ok(()),
    }
}

/// Writes a line to stderr.
pub fn complain(level: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{level}: {}", printable(&message.to_string()));
}

pub fn exit_code(is_success: bool) -> ExitCode {
    if is_success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// `1 wave`, `1,200 waves`.
pub fn count(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        indicatif::HumanCount(number),
        if number == 1 { "" } else { "s" }
    )
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "/._-:+=@".contains(c));
    if is_plain {
        text.to_owned()
    } else {
        format!("'{}'", printable(text).replace('\'', r"'\''"))
    }
}
