//! A capture's row of `captures`, as read from a dataset.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;

use super::read::texts;
use super::{Dataset, TableFile};
use crate::Result;
use crate::schema::Table;

/// Rows by table, as `captures.row_counts` has them.
pub type RowCounts = BTreeMap<String, u64>;

/// The whole row.
pub struct CommittedRow {
    pub(super) row: RecordBatch,
    pub row_counts: RowCounts,
    /// The files of a compacted capture never change. This may be the row of its update.
    pub is_compacted: bool,
}

impl CommittedRow {
    pub(super) fn new(row: RecordBatch, file: &TableFile) -> Result<Self> {
        let row_counts = serde_json::from_str(first_text(&row, "row_counts"))
            .map_err(|cause| file.damaged(format!("row_counts: {cause}")))?;
        Ok(Self {
            row,
            row_counts,
            is_compacted: file.is_compacted() || file.is_of_update,
        })
    }

    /// The value of a string column. Empty for null.
    pub fn text(&self, column: &str) -> &str {
        first_text(&self.row, column)
    }

    /// 0 also for a table that the capture was converted without.
    pub fn rows(&self, table: Table) -> u64 {
        self.row_counts.get(table.name()).copied().unwrap_or(0)
    }

    /// Whether it was converted with one of [`Table::ACTIVITY`].
    pub fn has_activity(&self) -> bool {
        let has = |table: &Table| self.row_counts.contains_key(table.name());
        Table::ACTIVITY.iter().any(has)
    }
}

fn first_text<'a>(batch: &'a RecordBatch, column: &str) -> &'a str {
    texts(batch, column).flatten().next().unwrap_or_default()
}

/// The part of the row that `compact` and `verify` keep in memory for every capture.
#[derive(Debug, PartialEq, Eq)]
pub struct CaptureCounts {
    pub id: String,
    /// Whether the rows that it counts are in compacted files.
    pub is_compacted: bool,
    is_update: bool,
    rows: [u64; Table::ALL.len()],
    /// Tells a capture from its replacement.
    fingerprint: String,
}

impl CaptureCounts {
    /// 0 also for a table that the capture was converted without.
    pub fn rows(&self, table: Table) -> u64 {
        self.rows[table as usize]
    }

    pub fn total_rows(&self) -> u64 {
        self.rows
            .iter()
            .fold(0, |sum, &rows| sum.saturating_add(rows))
    }

    /// Of one row of a batch from `file`.
    pub fn new(batch: &RecordBatch, index: usize, file: &TableFile) -> Result<Self> {
        let row = CommittedRow::new(batch.slice(index, 1), file)?;
        let id = row.text("capture_id").to_owned();
        if file.capture_id.as_ref().is_some_and(|named| *named != id) {
            return Err(file.damaged(format!("it holds capture {id}")));
        }
        // Without this count, `compact` would leave the capture's row behind.
        if row.rows(Table::Captures) != 1 {
            return Err(file.damaged("its row_counts does not count one row of `captures`"));
        }
        Ok(Self {
            id,
            is_compacted: file.is_compacted(),
            is_update: file.is_of_update,
            rows: std::array::from_fn(|table| row.rows(Table::ALL[table])),
            fingerprint: row.text("input_fingerprint").to_owned(),
        })
    }
}

impl Dataset {
    /// The capture's row, if it is in a compacted file. An update may have replaced it.
    pub fn compacted(&self, capture_id: &str) -> Result<Option<CommittedRow>> {
        let Some(file) = self.compacted_file_with(Table::Captures, capture_id) else {
            return Ok(None);
        };
        let row = self.compacted_rows(Table::Captures, capture_id)?.pop();
        row.map(|row| CommittedRow::new(row, &file)).transpose()
    }

    /// The file that holds the rows which `capture` counts in `table`.
    pub(super) fn file_of(&self, table: Table, capture: &CaptureCounts) -> TableFile {
        match self.compacted_file_with(table, &capture.id) {
            Some(file) if capture.is_compacted => file,
            _ if capture.is_update => self.update_file(table, &capture.id),
            _ => self.file(table, &capture.id),
        }
    }

    /// The captures in one file of `captures`.
    pub(super) fn captures_in(&self, file: &TableFile) -> Result<Vec<CaptureCounts>> {
        let mut captures = Vec::new();
        for batch in self.batches(Table::Captures, file)? {
            let batch = batch?;
            for index in 0..batch.num_rows() {
                captures.push(CaptureCounts::new(&batch, index, file)?);
            }
        }
        if captures.is_empty() {
            return Err(file.damaged("it has no row"));
        }
        Ok(captures)
    }
}
