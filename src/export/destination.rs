//! Where an export's bytes go.

use std::io::{BufWriter, Write};

use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 18;

/// A buffered stream, with the name that errors give it.
pub struct Destination<'a> {
    pub stream: BufWriter<&'a mut dyn Write>,
    pub name: &'a str,
}

impl<'a> Destination<'a> {
    pub fn new(stream: &'a mut dyn Write, name: &'a str) -> Self {
        Self {
            stream: BufWriter::with_capacity(BUFFER_BYTES, stream),
            name,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.stream.write_all(bytes);
        written.map_err(Error::io("write", self.name))
    }

    pub fn finish(mut self) -> Result<()> {
        self.stream.flush().map_err(Error::io("write", self.name))
    }
}
