//! Writes the compacted files of a table.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_select::concat::concat_batches;

use super::reservation::Reservation;
use crate::dataset::TableWriter;
use crate::dataset::commit::size_of_staged;
use crate::dataset::manifest::CompactedFile;
use crate::schema::Table;
use crate::{Error, Result};

/// Smaller groups make a query about one capture decode less, but every query parse more footer.
const GROUP_ROWS: usize = 1 << 17;

/// Ends a row group of long texts.
const GROUP_BYTES: usize = 32 << 20;

/// About what Arrow spends on an array of no rows.
const ARRAY_BYTES: usize = 256;

/// The published files of a table.
pub struct CompactedTable {
    pub table: Table,
    pub files: Vec<CompactedFile>,
    pub bytes: u64,
}

/// The rows that wait to make the next row group.
#[derive(Default)]
struct PendingGroup {
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes_in_memory: usize,
}

pub struct CompactedWriter<'a> {
    target: &'a Reservation,
    file_bytes: u64,
    group: PendingGroup,
    writer: Option<TableWriter>,
    /// The range of the captures in `writer` and `group`.
    current: Option<CompactedFile>,
    published: CompactedTable,
}

impl<'a> CompactedWriter<'a> {
    pub fn new(target: &'a Reservation, table: Table, file_bytes: u64) -> Self {
        Self {
            target,
            file_bytes,
            group: PendingGroup::default(),
            writer: None,
            current: None,
            published: CompactedTable {
                table,
                files: Vec::new(),
                bytes: 0,
            },
        }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let size =
            |array: &ArrayRef| array.to_data().get_slice_memory_size().unwrap_or(0) + ARRAY_BYTES;
        self.group.rows += batch.num_rows();
        self.group.bytes_in_memory += batch.columns().iter().map(size).sum::<usize>();
        self.group.batches.push(batch);
        let most_bytes = GROUP_BYTES.min(self.file_bytes as usize);
        if self.group.rows >= GROUP_ROWS || self.group.bytes_in_memory >= most_bytes {
            self.end_group()?;
        }
        Ok(())
    }

    /// Says that all rows of this capture were pushed. Only here can a file end.
    pub fn end_capture(&mut self, id: &str) -> Result<()> {
        let first = self
            .current
            .take()
            .map_or_else(|| id.to_owned(), |file| file.first);
        self.current = Some(CompactedFile {
            first,
            last: id.to_owned(),
        });
        if self.writer.as_ref().map_or(0, TableWriter::size) >= self.file_bytes {
            self.end_file()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<CompactedTable> {
        self.end_file()?;
        Ok(self.published)
    }

    fn end_group(&mut self) -> Result<()> {
        let batches = std::mem::take(&mut self.group).batches;
        if batches.is_empty() {
            return Ok(());
        }
        let table = self.published.table;
        let group = concat_batches(&table.arrow_schema(), &batches).map_err(|cause| {
            Error::dataset(format!("cannot merge rows of `{}` ({cause})", table.name()))
        })?;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            // The file's name is known only at its end, so errors name the folder.
            none => none.insert(self.target.dataset.writer(table, table.name().to_owned())?),
        };
        writer.write(&group)
    }

    fn end_file(&mut self) -> Result<()> {
        self.end_group()?;
        let Some((writer, file)) = self.writer.take().zip(self.current.take()) else {
            return Ok(());
        };
        let (_, staged) = writer.finish()?;
        self.published.bytes += size_of_staged(&staged);
        self.target.confirm()?;
        let key = file.key(self.published.table);
        self.target.dataset.storage.publish(vec![(key, staged)])?;
        self.published.files.push(file);
        Ok(())
    }
}
