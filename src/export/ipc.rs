//! A table as Arrow IPC.

use std::io;

use arrow_array::{RecordBatchReader, RecordBatchWriter};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::ArrowError;

use super::destination::Destination;
use super::table_reader::TableReader;
use crate::{Error, Result};

/// The two forms of Arrow IPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArrowFraming {
    /// With a footer, for random access and memory mapping. Also called Feather.
    File,
    /// For a reader at the other end of a pipe.
    Stream,
}

pub fn write(rows: TableReader, framing: ArrowFraming, to: &mut Destination) -> Result<()> {
    let (stream, schema) = (&mut to.stream, rows.schema());
    let written = match framing {
        ArrowFraming::File => FileWriter::try_new(stream, &schema).and_then(|to| copy(rows, to)),
        ArrowFraming::Stream => {
            StreamWriter::try_new(stream, &schema).and_then(|to| copy(rows, to))
        }
    };
    written.map_err(|error| {
        let cause = match error {
            ArrowError::IoError(_, cause) => cause,
            ArrowError::ExternalError(external) => match external.downcast::<Error>() {
                Ok(unreadable_table) => return *unreadable_table,
                Err(other) => io::Error::other(other),
            },
            other => io::Error::other(other),
        };
        Error::io("write", to.name)(cause)
    })
}

fn copy(rows: TableReader, mut writer: impl RecordBatchWriter) -> Result<(), ArrowError> {
    for batch in rows {
        writer.write(&batch?)?;
    }
    writer.close()
}
