//! The quick check of the files that a query is about to read. `verify` is the thorough one.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use arrow_array::RecordBatch;
use memchr::memmem::Finder;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::layout::MANIFEST;
use super::parquet::checksum;
use super::read::{guarded, lock, require_intact, rows_between, texts};
use super::{Dataset, TableFile, comes_from_update, read_each};
use crate::schema::Table;
use crate::{Error, Result};

/// A file up to this size is read whole and its checksum is checked, which costs little more than
/// reading its footer.
const WHOLE_FILE_BYTES: u64 = 256 << 10;

/// Read from the end of a larger file, in the hope that its footer is no longer.
const FOOTER_BYTES: u64 = 16 << 10;

/// The tables and their counts in a value of `captures.row_counts`. It is read for each capture of
/// a lake, and a table's name needs no escape, so no JSON parser is used.
pub fn counts_in(row_counts: &str) -> impl Iterator<Item = (&str, u64)> {
    let mut parts = row_counts.split('"').skip(1);
    std::iter::from_fn(move || {
        let (name, rest) = (parts.next()?, parts.next()?);
        let digits = rest.trim_matches(|c: char| !c.is_ascii_digit());
        Some((name, digits.parse().ok()?))
    })
}

impl Dataset {
    /// The files with these captures' rows of `table`: compacted ones, then loose ones in the order
    /// given. Each capture comes as its id and the rows that its `row_counts` gives the table.
    ///
    /// Fails with the name of a file that is missing, or whose footer counts other rows.
    pub fn checked_files(&self, table: Table, captures: &[(&str, u64)]) -> Result<Vec<TableFile>> {
        let counts = self.compacted_row_counts()?;
        let updated = self.updated_ids()?;
        let (mut indices, mut loose) = (BTreeSet::new(), Vec::new());
        for &(id, rows) in captures.iter().filter(|&&(_, rows)| rows > 0) {
            if !has_capture(&counts, id) {
                loose.push((self.file(table, id), rows));
            } else if updated.contains(id)
                && comes_from_update(table, rows_of_range(&counts, table, id, id))
            {
                loose.push((self.update_file(table, id), rows));
            } else {
                let index = self.manifest.index_of(table, id);
                indices.insert(index.ok_or_else(|| self.lacks_compacted_file(table, id))?);
            }
        }
        let compacted = indices.into_iter().map(|index| {
            let file = &self.manifest.files(table)[index];
            (
                self.compacted_file(table, file),
                rows_of_range(&counts, table, &file.first, &file.last),
            )
        });
        let expected = Vec::from_iter(compacted.chain(loose));
        read_each(&*self.storage, &expected, |(file, rows)| {
            if !lock(&self.cache.checked).contains(&file.key) {
                check_file(table, file, *rows)?;
                lock(&self.cache.checked).insert(file.key.clone());
            }
            Ok(())
        })?;
        Ok(expected.into_iter().map(|(file, _)| file).collect())
    }

    /// The ids that have a claim, but none of these files of `captures`. Such a capture is being
    /// written, or its writer stopped, or its row was lost: nothing tells these apart.
    pub fn uncommitted(&self, capture_files: &[TableFile]) -> Result<Vec<String>> {
        let committed: HashSet<_> = capture_files
            .iter()
            .flat_map(|file| &file.capture_id)
            .collect();
        let mut ids = self.claimed_ids()?;
        ids.retain(|id| !committed.contains(id));
        if !ids.is_empty() {
            // A compacted capture has a claim once an update is begun.
            let counts = self.compacted_row_counts()?;
            ids.retain(|id| !has_capture(&counts, id));
        }
        ids.sort();
        Ok(ids)
    }

    /// `capture_id` and `row_counts` of all compacted captures.
    fn compacted_row_counts(&self) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        for file in self.compacted_files(Table::Captures) {
            let cached = lock(&self.cache.row_counts).get(&file.key).map(Arc::clone);
            match cached {
                Some(cached) => batches.extend_from_slice(&cached),
                None => batches.extend(self.read(&file, &["capture_id", "row_counts"])?),
            }
        }
        Ok(batches)
    }

    fn lacks_compacted_file(&self, table: Table, capture_id: &str) -> Error {
        Error::damaged(format!(
            "{} names no file of `{}` for capture {capture_id}. Restore it from a copy",
            self.storage.uri(MANIFEST),
            table.name()
        ))
    }
}

fn has_capture(counts: &[RecordBatch], id: &str) -> bool {
    let has_it = |batch| !rows_between(batch, id, id).is_empty();
    counts.iter().any(has_it)
}

/// The compacted rows that the captures from `first` to `last` should have.
fn rows_of_range(counts: &[RecordBatch], table: Table, first: &str, last: &str) -> u64 {
    let quoted_name = format!("\"{}\"", table.name());
    let finder = Finder::new(&quoted_name);
    let mut total = 0u64;
    for batch in counts {
        let rows = rows_between(batch, first, last);
        let captures = batch.slice(rows.start, rows.len());
        for row_counts in texts(&captures, "row_counts").flatten() {
            let entry = finder.find(row_counts.as_bytes());
            let count = entry.and_then(|start| counts_in(&row_counts[start..]).next());
            total = total.saturating_add(count.map_or(0, |(_, rows)| rows));
        }
    }
    total
}

fn check_file(table: Table, file: &TableFile, expected: u64) -> Result<()> {
    let footer = read_footer(file)?;
    // Engines go by either count.
    let group_rows = footer.row_groups().iter().map(|group| group.num_rows());
    let counts = [
        footer.file_metadata().num_rows(),
        group_rows.fold(0, i64::saturating_add),
    ];
    // A writer adds labels first, and counts them afterwards.
    let may_grow = table == Table::Labels && !file.is_compacted();
    let agrees =
        |rows: &i64| u64::try_from(*rows).is_ok_and(|n| n == expected || may_grow && n > expected);
    if let Some(rows) = counts.iter().find(|rows| !agrees(rows)) {
        return Err(file.damaged(format!(
            "it has {rows} rows, where row_counts says {expected}"
        )));
    }
    match (&file.capture_id, lowest_capture_id(&footer)) {
        (Some(named), Some(found)) if named.as_bytes() != found => Err(file.damaged(format!(
            "it holds capture {}",
            String::from_utf8_lossy(found)
        ))),
        _ => Ok(()),
    }
}

fn lowest_capture_id(footer: &ParquetMetaData) -> Option<&[u8]> {
    let ids = footer.row_groups().first()?.columns().first()?;
    ids.statistics()?.min_bytes_opt()
}

/// Also checks the checksum of a small file.
fn read_footer(file: &TableFile) -> Result<ParquetMetaData> {
    let mut end_bytes = FOOTER_BYTES;
    loop {
        let length = |size| {
            if size <= WHOLE_FILE_BYTES {
                size
            } else {
                end_bytes
            }
        };
        let end = file.storage.read_end(&file.key, &length)?;
        let end = end.ok_or_else(|| file.missing())?;
        if end.bytes.len() as u64 == end.size {
            require_intact(file, checksum::check(&end.bytes))?;
        }
        let options = ParquetMetaDataOptions::new()
            .with_column_stats_policy(ParquetStatisticsPolicy::skip_except(&[0]));
        let mut reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
        let footer = guarded(file, || {
            match reader.try_parse_sized(&end.bytes, end.size) {
                Err(ParquetError::NeedMoreData(needed)) if needed as u64 > end_bytes => {
                    end_bytes = needed as u64;
                    Ok(None)
                }
                parsed => parsed.and_then(|()| reader.finish()).map(Some),
            }
        })?;
        if let Some(footer) = footer {
            return Ok(footer);
        }
    }
}
