//! Reduces each row group of a table on the thread that decoded it.
//!
//! Polars' scan decodes dozens of row groups ahead, each into fresh memory. For a few million rows,
//! getting that memory can take as long as the rest of a query.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::File;
use std::ops::Range;

use polars::io::parquet::metadata::FileMetadataRef;
use polars::prelude::*;

use super::Catalog;
use crate::Result;
use crate::ahead::make_ahead;
use crate::dataset::TableFile;
use crate::schema::Table;
use crate::storage::is_url;

/// The reduced rows are all held, so a table that would give more is left to a scan.
const MAX_REDUCED_ROWS: f64 = 1e6;

/// A table is also left to a scan if one task holds more rows than this before it merges them.
const MAX_TASK_ROWS: usize = 1 << 18;

/// One thread reduces up to this many row groups of a file, and merges their results.
const TASK_GROUPS: usize = 16;

const TASKS_PER_THREAD: u64 = 4;

/// How the rows of a table become fewer.
pub struct RowGroupReducer<'a> {
    pub columns: &'a [&'a str],
    /// Takes those columns of a row group.
    pub reduce: &'a (dyn Fn(&[Column]) -> PolarsResult<DataFrame> + Sync),
    /// Takes the results of several row groups of one file, end to end.
    pub merge: &'a (dyn Fn(&DataFrame) -> PolarsResult<DataFrame> + Sync),
}

impl Catalog {
    /// What `reducer` makes of the table's row groups, end to end.
    ///
    /// `None` says to scan the table instead. A scan also takes an empty table, remote and compacted
    /// files and those that lack a column, and it explains damage.
    pub(crate) fn reduce_row_groups(
        &self,
        table: Table,
        reducer: &RowGroupReducer,
    ) -> Result<Option<DataFrame>> {
        let files = Vec::from_iter(self.files(table)?.into_iter().flat_map(|set| set.files));
        let is_plain = |file: &TableFile| file.capture_id.is_some() && !is_url(&file.uri);
        // Folders give labels too.
        if table == Table::Labels || !files.iter().all(is_plain) {
            return Ok(None);
        }
        let captures = self.captures()?.iter();
        let mut reduced = ReducedRows {
            table_rows: captures.filter_map(|it| it.row_count(table)).sum(),
            ..ReducedRows::default()
        };

        let has_given_up = Cell::new(false);
        let tasks = files.iter().flat_map(ReadTask::all_of);
        let tasks = tasks.take_while(|_| !has_given_up.get());
        let run = |task: PolarsResult<ReadTask>| task?.run(reducer);
        let weighted = tasks.map(|task| (1, task));
        make_ahead(weighted, TASKS_PER_THREAD, run, |results| {
            for result in results {
                let added = result.and_then(|(rows_read, result)| reduced.add(rows_read, result));
                if added.is_err() || reduced.has_too_many() {
                    has_given_up.set(true);
                }
            }
            self.check_cancellation()
        })?;
        let is_whole = !has_given_up.get() && reduced.rows_read == reduced.table_rows;
        Ok(reduced.rows.filter(|_| is_whole))
    }
}

/// The results of the row groups so far.
#[derive(Default)]
struct ReducedRows {
    rows: Option<DataFrame>,
    rows_read: u64,
    table_rows: u64,
}

impl ReducedRows {
    fn add(&mut self, rows_read: u64, result: DataFrame) -> PolarsResult<()> {
        self.rows_read += rows_read;
        match &mut self.rows {
            Some(rows) => _ = rows.vstack_mut_owned(result)?,
            None => self.rows = Some(result),
        }
        Ok(())
    }

    fn count(&self) -> usize {
        self.rows.as_ref().map_or(0, DataFrame::height)
    }

    /// The rows read may use their share of the limit and a little more. So a table that will pass
    /// it is given up early.
    fn has_too_many(&self) -> bool {
        let share = self.rows_read as f64 / self.table_rows as f64;
        self.count() as f64 > (share + 0.05).min(1.0) * MAX_REDUCED_ROWS
    }
}

/// Consecutive row groups of a file.
struct ReadTask<'a> {
    file: &'a TableFile,
    footer: FileMetadataRef,
    /// The rows of each, within the file.
    groups: Vec<Range<usize>>,
}

impl<'a> ReadTask<'a> {
    fn all_of(file: &'a TableFile) -> Vec<PolarsResult<Self>> {
        let footer = match reader(file).and_then(|mut reader| reader.get_metadata().cloned()) {
            Ok(footer) => footer,
            Err(error) => return vec![Err(error)],
        };
        let mut rows = 0..0;
        let groups = Vec::from_iter(footer.row_groups.iter().map(|group| {
            rows = rows.end..rows.end + group.num_rows();
            rows.clone()
        }));
        let task = |groups: &[Range<usize>]| Self {
            file,
            footer: footer.clone(),
            groups: groups.to_vec(),
        };
        groups.chunks(TASK_GROUPS).map(task).map(Ok).collect()
    }

    /// Returns the number of rows read, and their result.
    fn run(&self, reducer: &RowGroupReducer) -> PolarsResult<(u64, DataFrame)> {
        let mut reduced = ReducedRows::default();
        for rows in &self.groups {
            let result = (reducer.reduce)(&self.read(rows, reducer.columns)?)?;
            reduced.add(rows.len() as u64, result)?;
            polars_ensure!(reduced.count() <= MAX_TASK_ROWS, ComputeError: "too many rows");
        }
        let results = reduced.rows.unwrap_or_default();
        let merged = match self.groups.len() {
            1 => results,
            _ => (reducer.merge)(&results)?,
        };
        Ok((reduced.rows_read, merged))
    }

    /// A name may come twice. `capture_id` is not decoded, since the file has only one.
    fn read(&self, rows: &Range<usize>, columns: &[&str]) -> PolarsResult<Vec<Column>> {
        let stored = columns.iter().filter(|&&name| name != "capture_id");
        let stored = BTreeSet::from_iter(stored.map(|&name| name.to_owned()));
        let mut reader = reader(self.file)?
            .read_parallel(ParallelStrategy::None)
            .with_slice(Some((rows.start, rows.len())))
            .with_columns(Some(stored.into_iter().collect()));
        reader.set_metadata(self.footer.clone());
        let decoded = reader.finish()?;

        let column = |&name: &&str| match &self.file.capture_id {
            Some(id) if name == "capture_id" => {
                let id = Scalar::from(PlSmallStr::from(id));
                Ok(Column::new_scalar(name.into(), id, rows.len()))
            }
            _ => decoded.column(name).cloned(),
        };
        columns.iter().map(column).collect()
    }
}

fn reader(file: &TableFile) -> PolarsResult<ParquetReader<File>> {
    Ok(ParquetReader::new(File::open(&file.uri)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Converter;

    const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sample");

    #[test]
    fn a_loose_table_is_reduced_unless_a_group_fails() {
        let convert =
            |search, dataset: &str| Converter::new().convert_found(search, dataset, |_| {});
        let (catalog, _) = Catalog::open_or_convert(SAMPLE, &[], convert).unwrap();
        let table = Table::Instructions;
        let reduced = |columns: &[&str]| {
            let reducer = RowGroupReducer {
                columns,
                reduce: &|columns| df!("rows" => [columns[columns.len() - 1].len() as u64]),
                merge: &|results| df!("rows" => [results["rows"].u64()?.sum()]),
            };
            let results = catalog.reduce_row_groups(table, &reducer).unwrap()?;
            Some(Vec::from_iter(
                results["rows"].u64().unwrap().into_no_null_iter(),
            ))
        };
        let mut captures = catalog.captures().unwrap().to_vec();
        captures.sort_by(|a, b| a.id.cmp(&b.id));
        let rows = captures.iter().filter_map(|it| it.row_count(table));
        let rows = Vec::from_iter(rows.filter(|&rows| rows > 0));

        for columns in [
            &["capture_id"][..],
            &["seq", "capture_id", "code_id", "seq"],
        ] {
            assert_eq!(reduced(columns).as_ref(), Some(&rows));
        }
        assert_eq!(reduced(&["absent"]), None);
    }

    #[test]
    fn too_many_rows_are_seen_before_they_are_all_there() {
        let has_too_many = |count, rows_read| {
            let reduced = ReducedRows {
                rows: Some(DataFrame::empty_with_height(count)),
                rows_read,
                table_rows: 100_000_000,
            };
            reduced.has_too_many()
        };
        assert!(has_too_many(131_072, 131_072));
        assert!(!has_too_many(2_000, 131_072));
        assert!(!has_too_many(1_000_000, 100_000_000));
        assert!(has_too_many(1_000_001, 100_000_000));
    }
}
