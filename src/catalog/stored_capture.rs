//! What is known of a dataset's captures without running a query.

use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::dataset::{Dataset, TableFile, counts_in};
use crate::schema::Table;

/// A capture of a dataset. Its other facts are in the table `captures`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoredCapture {
    /// Its `capture_id`.
    pub id: String,
    /// Its name, which is its path below the input that it was found in.
    pub name: String,
    /// The position of its dataset, in a folder of them.
    pub(super) partition: usize,
    is_trace: bool,
    is_partial: bool,
    row_counts: Arc<RowCounts>,
}

/// `captures.row_counts`, in the order of [`Table::ALL`].
type RowCounts = [Option<u64>; Table::ALL.len()];

impl StoredCapture {
    /// Whether it is a thread trace, and not the other files of a run.
    pub fn is_trace(&self) -> bool {
        self.is_trace || self.has_rows(Table::Waves)
    }

    /// Whether some of its input was lost. The table `diagnostics` says what.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// Each table that it was converted with, and its number of rows there.
    pub fn row_counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Table::ALL
            .iter()
            .filter_map(|&table| Some((table.name(), self.row_count(table)?)))
    }

    /// `None` if the table was left out of the conversion.
    pub(crate) fn row_count(&self, table: Table) -> Option<u64> {
        match table {
            Table::Captures => Some(1),
            _ => self.row_counts[table as usize],
        }
    }

    /// Whether it may have had rows for a table that it was converted without.
    pub(crate) fn lacks(&self, table: Table) -> bool {
        let has_none = self.is_trace() && Table::ACTIVITY.contains(&table);
        self.row_count(table).is_none() && !has_none
    }

    pub(crate) fn has_rows(&self, table: Table) -> bool {
        self.row_count(table) > Some(0)
    }

    /// Sorts captures as their rows lie in compacted files.
    pub(crate) fn file_order(&self) -> (usize, &str) {
        (self.partition, &self.id)
    }

    /// Whether its totals were stored at conversion. Otherwise they are worked out from its rows.
    pub(crate) fn has_stored_totals(&self) -> bool {
        let tables = Table::TOTALS;
        tables
            .into_iter()
            .all(|table| self.row_count(table).is_some())
    }

    /// Whether its costs can be compared with another capture's.
    pub(crate) fn has_waves_and_code(&self) -> bool {
        self.has_rows(Table::Waves) && self.row_count(Table::Code).is_some()
    }
}

/// Takes a capture's id and name.
pub type Filter<'a> = &'a (dyn Fn(&str, &str) -> bool + Sync);

const COLUMNS: [&str; 5] = ["capture_id", "name", "source", "status", "row_counts"];

/// The wanted captures in some `files` of one partition's table `captures`.
pub fn read(
    dataset: &Dataset,
    partition: usize,
    files: &[TableFile],
    is_wanted: Filter,
) -> Result<Vec<StoredCapture>> {
    let read_file = |file| -> Result<Vec<StoredCapture>> {
        let mut captures = Vec::new();
        for batch in dataset.read(file, &COLUMNS)? {
            let damaged = || file.damaged("it is not a file of the table `captures`");
            captures.extend(captures_in(&batch, partition, is_wanted).ok_or_else(damaged)?);
        }
        Ok(captures)
    };
    let of_files: Vec<_> = files.par_iter().map(read_file).collect::<Result<_>>()?;
    let mut captures: Vec<_> = of_files.into_iter().flatten().collect();
    captures.sort_by(|a, b| a.id.cmp(&b.id));
    captures.dedup_by(|a, b| a.id == b.id);
    Ok(captures)
}

/// `None` if the batch lacks one of [`COLUMNS`].
fn captures_in(
    batch: &RecordBatch,
    partition: usize,
    is_wanted: Filter,
) -> Option<Vec<StoredCapture>> {
    let [ids, names, sources, statuses, row_counts] =
        COLUMNS.map(|name| batch.column_by_name(name)?.as_string_opt::<i32>());
    let (ids, names, sources, statuses, row_counts) =
        (ids?, names?, sources?, statuses?, row_counts?);
    let capture = |row| StoredCapture {
        id: ids.value(row).to_owned(),
        name: names.value(row).to_owned(),
        partition,
        is_trace: matches!(sources.value(row), "ui" | "raw" | "rgp"),
        is_partial: statuses.value(row) == "partial",
        row_counts: by_table(row_counts.value(row)).into(),
    };
    let wanted = (0..batch.num_rows()).filter(|&row| is_wanted(ids.value(row), names.value(row)));
    Some(wanted.map(capture).collect())
}

fn by_table(json: &str) -> RowCounts {
    static POSITIONS: LazyLock<FxHashMap<&str, usize>> = LazyLock::new(|| {
        Table::ALL
            .iter()
            .map(|table| table.name())
            .zip(0..)
            .collect()
    });
    let mut counts = [None; Table::ALL.len()];
    for (name, rows) in counts_in(json) {
        if let Some(&position) = POSITIONS.get(name) {
            counts[position] = Some(rows);
        }
    }
    counts
}
