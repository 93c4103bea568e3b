//! Which files hold the selected captures' rows of a table.

use super::Catalog;
use crate::Result;
use crate::dataset::TableFile;
use crate::schema::Table;

/// Files that can be read as one.
#[derive(Default)]
pub struct FileSet<'a> {
    pub files: Vec<TableFile>,
    /// The captures whose rows to keep, or `None` if the files hold no others.
    pub capture_ids: Option<Vec<&'a str>>,
}

impl Catalog {
    /// The sets of each partition that has selected rows, with the partition's position.
    ///
    /// A file that is missing, or whose rows are not those that `captures.row_counts` promises, is
    /// an error.
    pub(super) fn files_by_partition(&self, table: Table) -> Result<Vec<(usize, FileSet<'_>)>> {
        let mut expected = vec![Vec::new(); self.snapshot.partitions.len()];
        for capture in self.captures()? {
            let rows = capture.row_count(table).unwrap_or(0);
            expected[capture.partition].push((capture.id.as_str(), rows));
        }
        let sizes = self.snapshot.known_census().map(|census| &census.sizes);
        let mut sets = Vec::new();
        for (position, mut expected) in expected.into_iter().enumerate() {
            expected.sort_unstable();
            let dataset = &self.snapshot.partitions[position].dataset;
            // Their compacted rows have to be filtered out, and their updates must not be.
            let replaced = dataset.replaced_in(table)?;
            let (updated, others): (Vec<_>, Vec<_>) = expected
                .into_iter()
                .partition(|&(id, _)| replaced.contains(id));
            for expected in [others, updated] {
                if expected.iter().all(|&(_, rows)| rows == 0) {
                    continue;
                }
                let files = dataset.checked_files(table, &expected)?;
                let is_whole = sizes.is_some_and(|sizes| sizes[position] == expected.len());
                let holds_others = !is_whole && files.iter().any(|file| file.capture_id.is_none());
                let ids = || expected.iter().map(|&(id, _)| id).collect();
                let capture_ids = holds_others.then(ids);
                sets.push((position, FileSet { files, capture_ids }));
            }
        }
        Ok(sets)
    }

    /// As few sets as will do, and at least one. Only a capture whose rows are there twice needs
    /// more.
    pub(super) fn files(&self, table: Table) -> Result<Vec<FileSet<'_>>> {
        let sets = self.files_by_partition(table)?.into_iter();
        let sets: Vec<_> = sets.map(|(_, set)| set).collect();
        let is_filtered = sets.iter().any(|set| set.capture_ids.is_some());
        if is_filtered && (sets.len() == 1 || self.has_rows_twice(table)?) {
            return Ok(sets);
        }
        let ids = self.captures()?.iter().map(|capture| capture.id.as_str());
        Ok(vec![FileSet {
            files: sets.into_iter().flat_map(|set| set.files).collect(),
            capture_ids: is_filtered.then(|| ids.collect()),
        }])
    }

    /// Whether a capture is in two partitions, or has an update that replaces its rows of `table`.
    fn has_rows_twice(&self, table: Table) -> Result<bool> {
        for partition in &self.snapshot.partitions {
            if !partition.dataset.replaced_in(table)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(self.snapshot.census()?.duplicates() > 0)
    }
}
