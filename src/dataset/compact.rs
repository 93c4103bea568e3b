//! Copies the captures of a dataset into a new one, in few large files in the order of their ids.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use rayon::prelude::*;

use super::commit::size_of_staged;
use super::create::refuse_delta_tables;
use super::layout::{MANIFEST, Manifest, Part};
use super::read::{Batches, Entry, rows_while};
use super::{Dataset, TableFile, TableWriter, json_line, parse_manifest};
use crate::schema::Table;
use crate::storage::{Storage, concurrently};
use crate::{Error, Result};

/// A file ends with the capture that takes it past this size.
pub const FILE_BYTES: u64 = 256_000_000;

/// A question about one capture decodes the row groups that hold it, and every question parses a line for each group.
const GROUP_ROWS: usize = 1 << 17;

/// Ends a row group of long texts.
const GROUP_BYTES: usize = 32 << 20;

/// Files opened ahead, since an object store takes long to answer.
const FILES_AHEAD: usize = 32;

/// Each holds a row group in memory, and a file on disk.
const TABLES_AT_ONCE: usize = 8;

#[derive(Debug, Default)]
pub struct Compaction {
    pub captures: usize,
    pub dropped: usize,
    pub files: usize,
    pub bytes: u64,
}

impl Dataset {
    /// Copies the captures that are committed now, except those whose ids start with one of `drop`.
    pub fn compact(
        &self,
        target: Arc<dyn Storage>,
        drop: &[String],
        file_bytes: u64,
    ) -> Result<Compaction> {
        let (entries, dropped) = self.entries_except(drop)?;
        let target = Self::with(
            target,
            Manifest {
                unfinished: Some(format!("{:016x}", fastrand::u64(..))),
                ..Manifest::new()
            },
        );
        target.reserve()?;

        let copy = |&table: &Table| {
            Ok((
                table,
                self.copy(table, &entries, Output::new(&target, table, file_bytes))?,
            ))
        };
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads().min(TABLES_AT_ONCE));
        let pool = threads
            .build()
            .map_err(|cause| Error::dataset(format!("cannot start the threads ({cause})")))?;
        let others = Table::ALL
            .par_iter()
            .with_max_len(1)
            .filter(|&&table| table != Table::Captures);
        let mut copied = pool.install(|| others.map(copy).collect::<Result<Vec<_>>>())?;
        // Last, so that a capture that was replaced or updated meanwhile is noticed.
        copied.push(copy(&Table::Captures)?);

        let mut done = Compaction {
            captures: entries.len(),
            dropped,
            ..Compaction::default()
        };
        let mut manifest = Manifest::new();
        for (table, (parts, bytes)) in copied
            .into_iter()
            .filter(|(_, (parts, _))| !parts.is_empty())
        {
            (done.files, done.bytes) = (done.files + parts.len(), done.bytes + bytes);
            manifest.compacted.insert(table.name().to_owned(), parts);
        }
        let finished = target.stage_json(MANIFEST, &manifest)?;
        let is_ours =
            target
                .storage
                .publish_if(MANIFEST, Some(&json_line(&*target.manifest)), finished)?;
        if is_ours {
            Ok(done)
        } else {
            Err(target.taken_over())
        }
    }

    /// In the order of their ids, with the number left out.
    fn entries_except(&self, drop: &[String]) -> Result<(Vec<Entry>, usize)> {
        let (compacted, single): (Vec<_>, Vec<_>) = self
            .capture_files()?
            .into_iter()
            .partition(|f| f.capture_id.is_none());
        let mut entries: Vec<_> = concurrently(&compacted, |file| self.entries(file))?
            .into_iter()
            .flatten()
            .collect();
        let ids = || {
            entries
                .iter()
                .map(|entry| &entry.id)
                .chain(single.iter().flat_map(|file| &file.capture_id))
        };
        let mut dropped = BTreeSet::new();
        for start in drop {
            let lower = start.to_ascii_lowercase();
            match ids()
                .filter(|id| id.starts_with(&lower))
                .collect::<Vec<_>>()[..]
            {
                [id] => dropped.insert(id.clone()),
                [] => {
                    return Err(Error::dataset(format!(
                        "--drop: no capture has an id that starts with `{start}`"
                    )));
                }
                ref ids => {
                    return Err(Error::dataset(format!(
                        "--drop: {} ids start with `{start}`. Give more digits",
                        ids.len()
                    )));
                }
            };
        }
        // A capture may be dropped because its files are damaged, so they are not read.
        let kept: Vec<_> = single
            .iter()
            .filter(|file| !file.capture_id.iter().any(|id| dropped.contains(id)))
            .collect();
        entries.retain(|entry| !dropped.contains(&entry.id));
        entries.extend(
            concurrently(&kept, |file| self.entries(file))?
                .into_iter()
                .flatten(),
        );
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        entries.dedup_by(|a, b| a.id == b.id);
        Ok((entries, dropped.len()))
    }

    /// Marks the target as unfinished, so that nothing reads it or adds to it. An earlier attempt is taken over.
    fn reserve(&self) -> Result<()> {
        refuse_delta_tables(&*self.storage)?;
        let earlier = self.storage.read(MANIFEST)?;
        match &earlier {
            None => self.refuse_strays()?,
            Some(content)
                if parse_manifest(content, &*self.storage)?
                    .unfinished
                    .is_some() => {}
            Some(_) => {
                let uri = self.storage.uri("");
                return Err(Error::dataset(format!(
                    "{uri} is a dataset already. Give compact a new folder"
                )));
            }
        }
        if !self.storage.publish_if(
            MANIFEST,
            earlier.as_deref(),
            self.stage_json(MANIFEST, &*self.manifest)?,
        )? {
            return Err(self.taken_over());
        }
        for (table, names) in self.list_tables()? {
            for part in names.into_iter().flat_map(Part::try_from) {
                self.hold_reservation()?;
                self.storage.delete(&part.key(table))?;
            }
        }
        self.publish_placeholders()
    }

    fn hold_reservation(&self) -> Result<()> {
        let is_ours = self
            .storage
            .read(MANIFEST)?
            .is_some_and(|content| content == json_line(&*self.manifest));
        if is_ours {
            Ok(())
        } else {
            Err(self.taken_over())
        }
    }

    fn taken_over(&self) -> Error {
        Error::busy(format!(
            "another run has begun to write {}, so this one stops",
            self.storage.uri("")
        ))
    }

    fn copy(
        &self,
        table: Table,
        entries: &[Entry],
        mut output: Output,
    ) -> Result<(Vec<Part>, u64)> {
        let mut compacted = Cursor {
            files: self.compacted_files(table).collect(),
            batches: None,
            batch: None,
        };
        let with_rows: Vec<_> = entries
            .iter()
            .filter(|entry| entry.rows(table) > 0)
            .collect();
        for some in with_rows.chunks(FILES_AHEAD) {
            let single: Vec<_> = some.iter().filter(|entry| !entry.is_compacted).collect();
            let mut opened = concurrently(&single, |entry| {
                self.batches(table, &self.file(table, &entry.id))
            })?
            .into_iter();
            for entry in some {
                let (file, batches): (_, Box<dyn Iterator<Item = _>>) = match entry.is_compacted {
                    true => (
                        self.part_with(table, &entry.id),
                        Box::new(compacted.rows_of(self, table, &entry.id)),
                    ),
                    false => (None, Box::new(opened.next().into_iter().flatten())),
                };
                let file = file.unwrap_or_else(|| self.file(table, &entry.id));
                let mut rows = 0;
                for batch in batches {
                    let batch = batch?;
                    if table == Table::Captures
                        && Entry::all_in(&batch, &file)?.first() != Some(entry)
                    {
                        break;
                    }
                    rows += batch.num_rows() as u64;
                    output.push(batch)?;
                }
                if rows != entry.rows(table) {
                    return Err(Error::busy(format!(
                        "{} does not hold the rows that capture {id} had when compact began. If the capture was being \
                         changed, run compact again; else see `wavelake verify`, or add --drop {id}",
                        file.uri,
                        id = entry.id
                    )));
                }
                output.end_capture(&entry.id)?;
            }
        }
        output.end_file()?;
        Ok((output.parts, output.bytes))
    }
}

/// A place in the compacted files of a table. It only moves forward.
struct Cursor {
    files: VecDeque<TableFile>,
    batches: Option<Batches>,
    /// What is left of the current batch.
    batch: Option<RecordBatch>,
}

impl Cursor {
    fn rows_of(
        &mut self,
        dataset: &Dataset,
        table: Table,
        id: &str,
    ) -> impl Iterator<Item = Result<RecordBatch>> {
        let mut next = move || loop {
            let Some(batch) = self.batch.take() else {
                self.batch = self.batches.as_mut().and_then(Iterator::next).transpose()?;
                if self.batch.is_none() {
                    let Some(file) = self.files.pop_front() else {
                        return Ok(None);
                    };
                    self.batches = Some(dataset.batches(table, &file)?);
                }
                continue;
            };
            let (start, end) = (
                rows_while(&batch, |other| other < id),
                rows_while(&batch, |other| other <= id),
            );
            self.batch = (end < batch.num_rows()).then(|| batch.slice(end, batch.num_rows() - end));
            if start < end || self.batch.is_some() {
                return Ok((start < end).then(|| batch.slice(start, end - start)));
            }
        };
        std::iter::from_fn(move || next().transpose())
    }
}

/// The compacted files of one table, as they are written.
struct Output<'a> {
    target: &'a Dataset,
    table: Table,
    file_bytes: u64,
    /// The next row group, with its rows and its size in memory.
    group: (Vec<RecordBatch>, usize, usize),
    writer: Option<TableWriter>,
    /// The captures in `writer` and `group`.
    current: Option<Part>,
    parts: Vec<Part>,
    bytes: u64,
}

impl<'a> Output<'a> {
    fn new(target: &'a Dataset, table: Table, file_bytes: u64) -> Self {
        let group = Default::default();
        Self {
            target,
            table,
            file_bytes,
            group,
            writer: None,
            current: None,
            parts: Vec::new(),
            bytes: 0,
        }
    }

    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        /// About what Arrow spends on an array of no rows.
        const ARRAY_BYTES: usize = 256;
        let (batches, rows, bytes) = &mut self.group;
        let size = |array: &arrow_array::ArrayRef| {
            array.to_data().get_slice_memory_size().unwrap_or(0) + ARRAY_BYTES
        };
        *rows += batch.num_rows();
        *bytes += batch.columns().iter().map(size).sum::<usize>();
        batches.push(batch);
        if *rows >= GROUP_ROWS || *bytes >= GROUP_BYTES.min(self.file_bytes as usize) {
            self.end_group()
        } else {
            Ok(())
        }
    }

    fn end_group(&mut self) -> Result<()> {
        let (batches, ..) = std::mem::take(&mut self.group);
        let Some(first) = batches.first() else {
            return Ok(());
        };
        let name = self.table.name();
        let group = concat_batches(first.schema_ref(), &batches)
            .map_err(|cause| Error::dataset(format!("cannot merge rows of `{name}` ({cause})")))?;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            // Its name is known only at its end.
            none => none.insert(TableWriter::new(
                self.table,
                &*self.target.storage,
                name.to_owned(),
            )?),
        };
        writer.write(&group)
    }

    fn end_capture(&mut self, id: &str) -> Result<()> {
        let first = self
            .current
            .take()
            .map_or_else(|| id.to_owned(), |part| part.first);
        self.current = Some(Part {
            first,
            last: id.to_owned(),
        });
        if self
            .writer
            .as_ref()
            .is_some_and(|writer| writer.size() >= self.file_bytes)
        {
            self.end_file()
        } else {
            Ok(())
        }
    }

    fn end_file(&mut self) -> Result<()> {
        self.end_group()?;
        let Some((writer, part)) = self.writer.take().zip(self.current.take()) else {
            return Ok(());
        };
        let (_, file) = writer.finish()?;
        self.bytes += size_of_staged(&file);
        self.target.hold_reservation()?;
        self.target
            .storage
            .publish(vec![(part.key(self.table), file)])?;
        self.parts.push(part);
        Ok(())
    }
}
