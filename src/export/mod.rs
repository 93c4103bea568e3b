//! A dataset in the formats of other tools: Perfetto traces, folded stacks and Arrow IPC.

pub mod arrow;
pub mod folded;
pub mod perfetto;
mod proto;
mod tracks;

use std::io::{self, Write};

use crate::{Error, Result};

const NO_INSTRUCTIONS: &str = "record a thread trace with `rocprofv3 --att`";

/// Where an export goes, and its name for errors.
pub struct Output<'a> {
    pub stream: &'a mut dyn Write,
    pub name: &'a str,
}

impl Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.stream
            .write_all(bytes)
            .map_err(|cause| failed_to_write(self.name, cause))
    }
}

fn failed_to_write(name: &str, cause: io::Error) -> Error {
    Error::io("write", name)(cause)
}
