//! Copies the captures of a dataset into a new one of the newest schema version, in few large files
//! in the order of their ids.

mod reader;
mod reservation;
mod selection;
mod writer;

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use self::reader::CompactedReader;
use self::reservation::Reservation;
use self::writer::{CompactedTable, CompactedWriter};
use super::layout::MANIFEST;
use super::manifest::Manifest;
use super::row::CaptureCounts;
use super::update::Updates;
use super::{Condition, Dataset, TableFile, lake};
use crate::progress::{Meter, Monitor};
use crate::schema::{self, Table};
use crate::storage::{self, Storage, concurrently};
use crate::{Cancellation, Error, Progress, Result};

/// A file ends with the capture that takes it past this size.
const FILE_BYTES: u64 = 256_000_000;

/// Files opened ahead, since an object store takes long to answer.
const FILES_AHEAD: usize = 32;

/// Each table under way holds a row group in memory, and a file on disk.
const TABLES_AT_ONCE: usize = 8;

/// Compacts datasets. Its methods mirror the options of `wavelake compact`.
#[derive(Clone, Debug, Default)]
pub struct Compactor {
    /// The starts of the ids to leave out.
    dropped: Vec<String>,
    conditions: Vec<Condition>,
    monitor: Monitor,
}

/// What [`Compactor::compact`] wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compaction {
    /// The captures in the new dataset.
    pub captures: usize,
    /// The captures left out as asked.
    pub dropped: usize,
    /// The captures left out because they were begun but not committed: their writer is running
    /// or has stopped, or their file in `captures/` is lost.
    pub uncommitted: usize,
    /// The files with rows.
    pub files: usize,
    /// Their size.
    pub bytes: u64,
    /// The old dataset's schema version, if the new one has a later one.
    pub upgraded_from: Option<u32>,
}

impl Compactor {
    /// A compactor that copies every capture.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves out the one capture whose id starts with this.
    #[must_use]
    pub fn drop_capture(mut self, id: impl Into<String>) -> Self {
        self.dropped.push(id.into());
        self
    }

    /// Leaves out the captures for which this condition, and each other one given, holds. A key
    /// that no capture has fails the compaction.
    #[must_use]
    pub fn drop_where(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// Lets another thread stop the compaction. The new dataset then stays unfinished, and
    /// compacting into it again starts over.
    #[must_use]
    pub fn cancellation(mut self, cancellation: Cancellation) -> Self {
        self.monitor.cancellation = cancellation;
        self
    }

    /// Calls `listener`, on any thread, as rows are copied.
    #[must_use]
    pub fn progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.monitor.listen(listener);
        self
    }

    /// Copies the captures that `dataset` has now into a new dataset at `output`, of the newest
    /// schema version. Both are paths or URLs. The old dataset is not changed.
    pub fn compact(&self, dataset: &str, output: &str) -> Result<Compaction> {
        let source = storage::open(dataset)?;
        if !source.exists(MANIFEST)?
            && let Some(inner) = lake::first_below(&*source)?
        {
            return Err(Error::dataset(format!(
                "{dataset} is a folder of datasets. Compact one at a time, such as {inner}"
            )));
        }
        let source = lake::require_whole(Dataset::open(dataset)?, dataset)?;
        self.compact_dataset(&source, lake::open_output(output)?, FILE_BYTES)
    }

    pub(crate) fn compact_dataset(
        &self,
        source: &Dataset,
        target: Arc<dyn Storage>,
        file_bytes: u64,
    ) -> Result<Compaction> {
        let Choice {
            captures,
            dropped,
            uncommitted,
        } = self.choose_captures(source)?;
        self.monitor.cancellation.check()?;
        let copier = Copier {
            source,
            captures: &captures,
            updates: self.read_updates(source, &captures)?,
            target: &Reservation::new(target)?,
            file_bytes,
            meter: self.monitor.meter(),
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = self.monitor.pool(cores.min(TABLES_AT_ONCE))?;
        let tables = pool.install(|| copier.copy_tables());
        self.monitor.cancellation.check()?;

        let mut report = Compaction {
            captures: captures.len(),
            dropped,
            uncommitted,
            upgraded_from: Some(source.version()).filter(|&version| version < schema::VERSION),
            ..Compaction::default()
        };
        let mut manifest = Manifest::new();
        for copied in tables?
            .into_iter()
            .filter(|copied| !copied.files.is_empty())
        {
            report.files += copied.files.len();
            report.bytes += copied.bytes;
            manifest
                .compacted
                .insert(copied.table.name().to_owned(), copied.files);
        }
        copier.target.finish(&manifest)?;
        Ok(report)
    }

    /// Those of dropped captures are not read, since they may be damaged.
    fn read_updates(&self, source: &Dataset, captures: &[CaptureCounts]) -> Result<Updates> {
        let is_copied = |id: &String| captures.binary_search_by(|it| it.id.cmp(id)).is_ok();
        let mut files = source.updated_capture_files()?;
        files.retain(|file| file.capture_id.as_ref().is_some_and(is_copied));
        let mut updates = Updates::default();
        updates.extend(self.read_captures(source, &files)?);
        Ok(updates)
    }

    fn read_captures(&self, source: &Dataset, files: &[TableFile]) -> Result<Vec<CaptureCounts>> {
        let captures = concurrently(files, |file| {
            self.monitor.cancellation.check()?;
            source.captures_in(file)
        })?;
        Ok(captures.into_iter().flatten().collect())
    }

    fn choose_captures(&self, source: &Dataset) -> Result<Choice> {
        let (compacted, mut loose): (Vec<_>, Vec<_>) = source
            .capture_files()?
            .into_iter()
            .partition(TableFile::is_compacted);
        let mut captures = self.read_captures(source, &compacted)?;

        let loose_ids = loose.iter().flat_map(|file| &file.capture_id);
        let ids = BTreeSet::from_iter(captures.iter().map(|capture| &capture.id).chain(loose_ids));
        let claimed = source.claimed_ids()?;
        let uncommitted = claimed.iter().filter(|id| !ids.contains(id)).count();
        let dropped = self.dropped.iter().map(|start| only_id_with(start, &ids));
        let dropped = dropped.collect::<Result<BTreeSet<_>>>()?;

        // A capture may be dropped because its files are damaged, so they are not read.
        loose.retain(|file| !file.capture_id.iter().any(|id| dropped.contains(id)));
        captures.retain(|capture| !dropped.contains(&capture.id));
        captures.extend(self.read_captures(source, &loose)?);
        captures.sort_by(|a, b| a.id.cmp(&b.id));
        captures.dedup_by(|a, b| a.id == b.id);

        let cancellation = &self.monitor.cancellation;
        let matching = selection::matching(source, &captures, &self.conditions, cancellation)?;
        captures.retain(|capture| !matching.contains(&capture.id));
        Ok(Choice {
            captures,
            dropped: dropped.len() + matching.len(),
            uncommitted,
        })
    }
}

/// The captures to copy, and how many are left out for each reason.
struct Choice {
    /// In the order of their ids.
    captures: Vec<CaptureCounts>,
    dropped: usize,
    uncommitted: usize,
}

fn only_id_with(start: &str, ids: &BTreeSet<&String>) -> Result<String> {
    let lower = start.to_ascii_lowercase();
    let matching = Vec::from_iter(ids.iter().filter(|id| id.starts_with(&lower)));
    let refusal = match matching.len() {
        1 => return Ok(matching[0].to_string()),
        0 => format!("no capture has an id that starts with `{start}`"),
        count => format!("{count} ids start with `{start}`. Give more digits"),
    };
    Err(Error::dataset(format!("--drop: {refusal}")))
}

/// Copies the chosen captures, table by table.
struct Copier<'a> {
    source: &'a Dataset,
    captures: &'a [CaptureCounts],
    updates: Updates,
    target: &'a Reservation,
    file_bytes: u64,
    meter: Meter<'a>,
}

impl Copier<'_> {
    fn copy_tables(&self) -> Result<Vec<CompactedTable>> {
        let rows = self.counts(Table::Captures).map(CaptureCounts::total_rows);
        self.meter.add_to_total(rows.fold(0, u64::saturating_add));
        let mut tables = self.source.tables();
        tables.retain(|&table| table != Table::Captures);
        let copies = tables
            .par_iter()
            .with_max_len(1)
            .map(|&table| self.copy_table(table));
        let mut copied = copies.collect::<Result<Vec<_>>>()?;
        // Last, so that a capture that was replaced or updated meanwhile is noticed.
        copied.push(self.copy_table(Table::Captures)?);
        Ok(copied)
    }

    /// For each capture, the counts that hold for `table`.
    fn counts(&self, table: Table) -> impl Iterator<Item = &CaptureCounts> {
        let captures = self.captures.iter();
        captures.map(move |capture| self.updates.of(capture, table).unwrap_or(capture))
    }

    fn copy_table(&self, table: Table) -> Result<CompactedTable> {
        let mut writer = CompactedWriter::new(self.target, table, self.file_bytes);
        let mut compacted = CompactedReader::new(self.source, table);
        let with_rows = Vec::from_iter(self.counts(table).filter(|it| it.rows(table) > 0));
        for captures in with_rows.chunks(FILES_AHEAD) {
            let loose = Vec::from_iter(captures.iter().filter(|capture| !capture.is_compacted));
            let open = |capture| {
                self.source
                    .batches(table, &self.source.file_of(table, capture))
            };
            let mut opened = concurrently(&loose, |capture| open(capture))?.into_iter();
            for capture in captures {
                if capture.is_compacted {
                    self.copy_capture(table, capture, compacted.rows_of(&capture.id), &mut writer)?;
                } else {
                    let batches = opened.next().expect("each loose file was opened");
                    self.copy_capture(table, capture, batches, &mut writer)?;
                }
            }
        }
        writer.finish()
    }

    fn copy_capture(
        &self,
        table: Table,
        capture: &CaptureCounts,
        batches: impl Iterator<Item = Result<arrow_array::RecordBatch>>,
        writer: &mut CompactedWriter,
    ) -> Result<()> {
        let mut rows = 0;
        for batch in batches {
            let batch = batch?;
            if table == Table::Captures
                && CaptureCounts::new(&batch, 0, &self.source.file_of(table, capture))? != *capture
            {
                return Err(self.other_rows(table, capture));
            }
            rows += batch.num_rows() as u64;
            self.meter.finish_rows(batch.num_rows())?;
            writer.push(batch)?;
        }
        if rows != capture.rows(table) {
            return Err(self.other_rows(table, capture));
        }
        writer.end_capture(&capture.id)
    }

    /// The error for a capture whose rows are not those that it counted at the start.
    fn other_rows(&self, table: Table, capture: &CaptureCounts) -> Error {
        let (uri, id) = (self.source.file_of(table, capture).uri, &capture.id);
        let message = format!(
            "{uri} does not hold the rows that capture {id} had when compact began. If the capture \
             was being changed, run compact again; else see `wavelake verify`, or add --drop {id}"
        );
        match self
            .source
            .captures_in(&self.source.file_of(Table::Captures, capture))
        {
            Ok(now) if now.contains(capture) => Error::damaged(message),
            _ => Error::busy(message),
        }
    }
}
