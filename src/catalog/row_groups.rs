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

/// Row groups under way for each thread.
const GROUPS_PER_THREAD: u64 = 4;

/// Takes some columns of a row group.
pub type Reduce<'a> = &'a (dyn Fn(&[Column]) -> PolarsResult<DataFrame> + Sync);

impl Catalog {
    /// For each file, what `reduce` makes of the `columns` of its row groups, end to end.
    ///
    /// `None` says to scan the table instead. A scan also takes an empty table, remote and compacted
    /// files and those that lack a column, and it explains damage.
    pub(crate) fn reduce_row_groups(
        &self,
        table: Table,
        columns: &[&str],
        reduce: Reduce,
    ) -> Result<Option<Vec<DataFrame>>> {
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
        let groups = files.iter().flat_map(RowGroup::all_of);
        let groups = groups.take_while(|_| !has_given_up.get());
        let reduce_group = |group: PolarsResult<RowGroup>| -> PolarsResult<_> {
            let group = group?;
            let result = reduce(&group.read(columns)?)?;
            Ok((group.rows, result))
        };
        let weighted = groups.map(|group| (1, group));
        make_ahead(weighted, GROUPS_PER_THREAD, reduce_group, |results| {
            for result in results {
                let added = result.and_then(|(rows, result)| reduced.add(rows, result));
                if added.is_err() || reduced.has_too_many() {
                    has_given_up.set(true);
                }
            }
            self.check_cancellation()
        })?;
        let is_whole = !has_given_up.get() && reduced.rows_read == reduced.table_rows;
        Ok(Some(reduced.of_files).filter(|of_files| is_whole && !of_files.is_empty()))
    }
}

/// The results of the row groups so far.
#[derive(Default)]
struct ReducedRows {
    of_files: Vec<DataFrame>,
    count: usize,
    rows_read: u64,
    table_rows: u64,
}

impl ReducedRows {
    /// Takes the result for these `rows` of a file.
    fn add(&mut self, rows: Range<usize>, result: DataFrame) -> PolarsResult<()> {
        self.rows_read += rows.len() as u64;
        self.count += result.height();
        match self.of_files.last_mut().filter(|_| rows.start > 0) {
            Some(of_file) => _ = of_file.vstack_mut_owned(result)?,
            None => self.of_files.push(result),
        }
        Ok(())
    }

    /// The rows read may use their share of the limit and a little more. So a table that will pass
    /// it is given up early.
    fn has_too_many(&self) -> bool {
        let share = self.rows_read as f64 / self.table_rows as f64;
        self.count as f64 > (share + 0.05).min(1.0) * MAX_REDUCED_ROWS
    }
}

struct RowGroup<'a> {
    file: &'a TableFile,
    footer: FileMetadataRef,
    /// Within the file.
    rows: Range<usize>,
}

impl<'a> RowGroup<'a> {
    fn all_of(file: &'a TableFile) -> Vec<PolarsResult<Self>> {
        let footer = match reader(file).and_then(|mut reader| reader.get_metadata().cloned()) {
            Ok(footer) => footer,
            Err(error) => return vec![Err(error)],
        };
        let mut rows = 0..0;
        let groups = footer.row_groups.iter().map(|group| {
            rows = rows.end..rows.end + group.num_rows();
            let (footer, rows) = (footer.clone(), rows.clone());
            Ok(Self { file, footer, rows })
        });
        groups.collect()
    }

    /// A name may come twice. `capture_id` is not decoded, since the file has only one.
    fn read(&self, columns: &[&str]) -> PolarsResult<Vec<Column>> {
        let stored = columns.iter().filter(|&&name| name != "capture_id");
        let stored = BTreeSet::from_iter(stored.map(|&name| name.to_owned()));
        let mut reader = reader(self.file)?
            .read_parallel(ParallelStrategy::None)
            .with_slice(Some((self.rows.start, self.rows.len())))
            .with_columns(Some(stored.into_iter().collect()));
        reader.set_metadata(self.footer.clone());
        let decoded = reader.finish()?;

        let column = |&name: &&str| match &self.file.capture_id {
            Some(id) if name == "capture_id" => {
                let id = Scalar::from(PlSmallStr::from(id));
                Ok(Column::new_scalar(name.into(), id, self.rows.len()))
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
            let last = |columns: &[Column]| Ok(columns[columns.len() - 1].clone().into_frame());
            let of_files = catalog.reduce_row_groups(table, columns, &last).unwrap()?;
            Some(Vec::from_iter(
                of_files.iter().map(|rows| rows.height() as u64),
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
                count,
                rows_read,
                table_rows: 100_000_000,
                ..ReducedRows::default()
            };
            reduced.has_too_many()
        };
        assert!(has_too_many(131_072, 131_072));
        assert!(!has_too_many(2_000, 131_072));
        assert!(!has_too_many(1_000_000, 100_000_000));
        assert!(has_too_many(1_000_001, 100_000_000));
    }
}
