//! Reads a whole dataset, and holds each file against the schema and against `captures.row_counts`.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::layout::{CLAIMS, PLACEHOLDER_ID, capture_id_of, claim_key, file_name};
use super::read::{Entry, texts};
use super::{Dataset, TableFile};
use crate::Result;
use crate::schema::Table;
use crate::storage::STAGING_FOLDER;

/// Serialised, it is a line of `wavelake verify --json`.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// `damage` if answers may be wrong, else `leftover`.
    pub kind: &'static str,
    pub path: String,
    pub message: String,
}

impl Finding {
    pub fn is_damage(&self) -> bool {
        self.kind == "damage"
    }
}

#[derive(Debug, Default)]
pub struct Verification {
    pub captures: usize,
    pub files: usize,
    pub rows: u64,
    pub findings: Vec<Finding>,
}

impl Verification {
    fn damage(&mut self, file: &TableFile, error: crate::Error) {
        self.findings.push(Finding {
            kind: "damage",
            path: file.uri.clone(),
            message: error.to_string(),
        });
    }

    fn leftover(&mut self, path: String, what: &str) {
        self.findings.push(Finding {
            kind: "leftover",
            message: format!("{path} {what}"),
            path,
        });
    }
}

impl Dataset {
    /// Changes nothing. The work of a writer that is running shows as leftovers.
    pub fn verify(&self) -> Result<Verification> {
        let (mut report, mut entries, mut unreadable) =
            (Verification::default(), Vec::new(), BTreeSet::new());
        let files = self.capture_files()?;
        for (file, read) in files.iter().zip(
            files
                .par_iter()
                .map(|file| self.entries(file))
                .collect::<Vec<_>>(),
        ) {
            match read {
                Ok(read) => entries.extend(read),
                // Nothing else can be judged without it.
                Err(error) if file.capture_id.is_none() => return Err(error),
                Err(error) => {
                    report.damage(file, error);
                    unreadable.extend(file.capture_id.as_deref());
                }
            }
        }
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        for twice in entries.windows(2).filter(|pair| pair[0].id == pair[1].id) {
            let file = self.file(Table::Captures, &twice[0].id);
            report.damage(
                &file,
                crate::Error::damaged(format!("{} repeats a capture. Delete its files", file.uri)),
            );
        }
        report.captures = entries.len();
        let is_known = |id: &str| {
            unreadable.contains(id) || entries.binary_search_by(|e| e.id.as_str().cmp(id)).is_ok()
        };

        for &table in Table::ALL {
            let mut names = BTreeSet::from_iter(self.storage.list(table.name())?);
            for file in self.verify_table(table, &entries, &mut report) {
                names.remove(file.key.rsplit('/').next().unwrap_or_default());
            }
            for name in names
                .iter()
                .filter(|name| !capture_id_of(name).is_some_and(|id| unreadable.contains(id)))
            {
                let what = match capture_id_of(name) {
                    Some(id) if is_known(id) => {
                        "is not in its capture's row_counts. Run the same convert again"
                    }
                    Some(_) => {
                        "is of no committed capture, but other engines read it. Run the same convert again"
                    }
                    None => {
                        "is not a file of this dataset, and other engines may trip over it. Move it away"
                    }
                };
                report.leftover(self.storage.uri(&format!("{}/{name}", table.name())), what);
            }
        }
        for id in BTreeSet::from_iter(self.storage.list(CLAIMS)?)
            .iter()
            .filter(|id| !is_known(id))
        {
            report.leftover(
                self.storage.uri(&claim_key(id)),
                "claims a capture that was never committed",
            );
        }
        for name in BTreeSet::from_iter(self.storage.list(STAGING_FOLDER)?) {
            let what = "is a temporary file. Delete it when no writer is running";
            report.leftover(self.storage.uri(&format!("{STAGING_FOLDER}/{name}")), what);
        }
        Ok(report)
    }

    /// Returns the files that the table should have.
    fn verify_table(
        &self,
        table: Table,
        entries: &[Entry],
        report: &mut Verification,
    ) -> Vec<TableFile> {
        let mut expected: Vec<_> = self
            .compacted_files(table)
            .map(|file| (file, BTreeMap::new()))
            .collect();
        for entry in entries.iter().filter(|entry| entry.rows(table) > 0) {
            let rows = (entry.id.as_str(), entry.rows(table));
            match self
                .manifest
                .place_of(table, &entry.id)
                .filter(|_| entry.is_compacted)
            {
                Some(place) => expected[place].1.extend([rows]),
                None => expected.push((self.file(table, &entry.id), BTreeMap::from([rows]))),
            }
        }
        let checked: Vec<_> = expected
            .par_iter()
            .map(|(file, rows)| self.verify_file(table, file, rows))
            .collect();
        for ((file, rows), checked) in expected.iter().zip(checked) {
            report.files += 1;
            match checked {
                Ok(()) => report.rows += rows.values().sum::<u64>(),
                Err(error) => report.damage(file, error),
            }
        }
        let placeholder = self.file(table, PLACEHOLDER_ID);
        if self
            .verify_file(table, &placeholder, &BTreeMap::new())
            .is_err()
        {
            let (uri, name) = (&placeholder.uri, file_name(PLACEHOLDER_ID));
            let message = format!(
                "{uri} is missing or damaged. Copy {}/{name} from any other dataset",
                table.name()
            );
            report.damage(&placeholder, crate::Error::damaged(message));
        }
        expected
            .into_iter()
            .map(|(file, _)| file)
            .chain([placeholder])
            .collect()
    }

    fn verify_file(
        &self,
        table: Table,
        file: &TableFile,
        expected: &BTreeMap<&str, u64>,
    ) -> Result<()> {
        let mut runs = Vec::<(String, u64)>::new();
        for batch in self.batches(table, file)? {
            for id in texts(&batch?, "capture_id").flatten() {
                match runs.last_mut() {
                    Some((last, rows)) if last == id => *rows += 1,
                    Some((last, _)) if last.as_str() > id => {
                        return Err(file.damaged("its captures are out of order"));
                    }
                    _ => runs.push((id.to_owned(), 1)),
                }
            }
        }
        let found: BTreeMap<_, _> = runs.iter().map(|(id, rows)| (id.as_str(), *rows)).collect();
        let rows = |counts: &BTreeMap<&str, u64>, id: &str| counts.get(id).copied().unwrap_or(0);
        found
            .keys()
            .chain(expected.keys())
            .find(|id| rows(&found, id) != rows(expected, id))
            .map_or(Ok(()), |id| {
                let (found, expected) = (rows(&found, id), rows(expected, id));
                Err(file.damaged(format!(
                    "it has {found} rows of capture {id}, where row_counts says {expected}"
                )))
            })
    }
}
