//! Reads a whole dataset, and checks each file against its checksum, the schema and `row_counts`.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::layout::{CLAIMS, PLACEHOLDER_ID, capture_id_of, claim_key, is_id};
use super::leftovers::{Cleaner, Leftover, Removal};
use super::read::texts;
use super::row::CaptureCounts;
use super::update::Updates;
use super::{Dataset, TableFile, is_dataset, lake};
use crate::cancel::checkpoint;
use crate::progress::{Meter, Monitor};
use crate::schema::Table;
use crate::{Cancellation, Error, Progress, Result, storage};

/// Checks datasets. Its methods mirror the options of `wavelake verify`.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    clean: bool,
    monitor: Monitor,
}

/// What [`Verifier::verify`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// The datasets: 1, or those of a folder of datasets.
    pub datasets: usize,
    /// The distinct captures in them.
    pub captures: usize,
    /// The captures that are in more than one dataset. A query counts each once.
    pub repeated_captures: usize,
    /// The files that should hold their rows.
    pub files: usize,
    /// The rows in the sound files.
    pub rows: u64,
    /// Sound files in which a flipped bit can go unnoticed, such as those of the first release.
    pub files_without_checksum: usize,
    /// For each dataset the damage, and then the leftovers.
    pub findings: Vec<Finding>,
}

/// A file that is not as it should be. Serialised, it is a line of `wavelake verify --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub kind: FindingKind,
    /// The file's path or URL.
    pub path: String,
    /// Names the file, what is wrong, and what to do.
    pub message: String,
}

/// The class of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FindingKind {
    /// Answers may be wrong.
    Damage,
    /// No committed capture needs it.
    Leftover,
    /// A leftover that [`Verifier::clean`] has removed.
    Removed,
}

impl FindingKind {
    /// As `wavelake verify` prints it, such as `damage`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Damage => "damage",
            Self::Leftover => "leftover",
            Self::Removed => "removed",
        }
    }
}

impl Verification {
    /// The number of findings of one kind.
    pub fn count(&self, kind: FindingKind) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.kind == kind)
            .count()
    }
}

impl Verifier {
    /// A verifier that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also removes the leftovers that no running writer can need.
    #[must_use]
    pub fn clean(self, clean: bool) -> Self {
        Self { clean, ..self }
    }

    /// Lets another thread stop the verification.
    #[must_use]
    pub fn cancellation(mut self, cancellation: Cancellation) -> Self {
        self.monitor.cancellation = cancellation;
        self
    }

    /// Calls `listener`, on any thread, as rows are checked.
    #[must_use]
    pub fn progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.monitor.listen(listener);
        self
    }

    /// Reads every row of the dataset, or folder of datasets, at a path or URL.
    ///
    /// Damage is a [`Finding`]. It is an error only if it hides the list of captures of a single
    /// dataset, or the list of datasets of a folder.
    pub fn verify(&self, dataset: &str) -> Result<Verification> {
        let partitions = match is_dataset(dataset)? {
            true => Vec::new(),
            false => lake::all_below(&*storage::open(dataset)?)?,
        };
        if partitions.is_empty() {
            return self.verify_dataset(&Dataset::open(dataset)?);
        }
        let (meter, mut report) = (self.monitor.meter(), Verification::default());
        let mut copies = BTreeMap::<String, usize>::new();
        report.datasets = partitions.len();
        for (location, partition) in partitions {
            match partition.and_then(|it| self.inspect(&it.dataset, &meter, &mut report)) {
                Ok(ids) => ids
                    .into_iter()
                    .for_each(|id| *copies.entry(id).or_default() += 1),
                Err(error) => report.findings.push(Finding {
                    kind: FindingKind::Damage,
                    path: location,
                    message: error.to_string(),
                }),
            }
            self.monitor.cancellation.check()?;
        }
        report.captures = copies.len();
        report.repeated_captures = copies.values().filter(|&&count| count > 1).count();
        Ok(report)
    }

    pub(crate) fn verify_dataset(&self, dataset: &Dataset) -> Result<Verification> {
        let mut report = Verification {
            datasets: 1,
            ..Verification::default()
        };
        report.captures = self
            .inspect(dataset, &self.monitor.meter(), &mut report)?
            .len();
        Ok(report)
    }

    /// Adds a dataset's files and findings to `report`, and returns the ids of its captures.
    fn inspect(
        &self,
        dataset: &Dataset,
        meter: &Meter,
        report: &mut Verification,
    ) -> Result<BTreeSet<String>> {
        let mut inspection = Inspection {
            dataset,
            meter,
            captures: Vec::new(),
            updates: Updates::default(),
            unreadable: BTreeSet::new(),
            leftovers: Vec::new(),
            report,
        };
        let inspected = self.monitor.pool(0)?.install(|| inspection.run(self.clean));
        // A file whose reading was cancelled looks damaged.
        self.monitor.cancellation.check()?;
        inspected.map(|()| inspection.captures.into_iter().map(|it| it.id).collect())
    }
}

/// The rows that a file has or should have, by capture id.
type RowsByCapture = BTreeMap<String, u64>;

/// The check of one dataset.
struct Inspection<'a> {
    dataset: &'a Dataset,
    meter: &'a Meter<'a>,
    /// In the order of their ids.
    captures: Vec<CaptureCounts>,
    updates: Updates,
    /// The ids of the captures whose row is damaged. Their other files cannot be judged.
    unreadable: BTreeSet<String>,
    leftovers: Vec<Leftover>,
    report: &'a mut Verification,
}

impl Inspection<'_> {
    fn run(&mut self, clean: bool) -> Result<()> {
        self.read_captures()?;
        for table in self.dataset.tables() {
            let rows = self.counts(table).map(|capture| capture.rows(table));
            self.meter.add_to_total(rows.fold(0, u64::saturating_add));
        }
        for table in self.dataset.tables() {
            let names = self.dataset.storage.list(table.name())?;
            let expected = self.expected_files(table);
            self.check_files(table, &expected);
            self.check_placeholder(table);
            checkpoint()?;
            self.find_leftover_files(table, names, &expected);
        }
        self.find_leftover_claims()?;
        self.leftovers.extend(self.dataset.temporary_leftovers()?);
        self.report_leftovers(clean)
    }

    fn read_captures(&mut self) -> Result<()> {
        let mut files = self.dataset.capture_files()?;
        files.extend(self.dataset.updated_capture_files()?);
        let read = |file| checkpoint().and_then(|()| self.dataset.captures_in(file));
        let results: Vec<_> = files.par_iter().map(read).collect();
        for (file, result) in files.iter().zip(results) {
            match result {
                Ok(updates) if file.is_of_update => self.updates.extend(updates),
                Ok(captures) => self.captures.extend(captures),
                // Nothing else can be judged without it.
                Err(error) if file.is_compacted() => return Err(error),
                Err(error) => {
                    self.report_damage(file, &error);
                    self.unreadable.extend(file.capture_id.clone());
                }
            }
        }
        self.captures.sort_by(|a, b| a.id.cmp(&b.id));
        let repeats = self
            .captures
            .windows(2)
            .filter(|pair| pair[0].id == pair[1].id);
        let repeats = repeats.map(|pair| self.dataset.file(Table::Captures, &pair[0].id));
        for file in Vec::from_iter(repeats) {
            let message = format!("{} repeats a capture. Delete its files", file.uri);
            self.report_damage(&file, &Error::damaged(message));
        }
        Ok(())
    }

    fn is_committed(&self, id: &str) -> bool {
        let found = self
            .captures
            .binary_search_by(|capture| capture.id.as_str().cmp(id));
        found.is_ok() || self.unreadable.contains(id)
    }

    /// The counts of each capture, and of each update that holds rows of `table`.
    fn counts(&self, table: Table) -> impl Iterator<Item = &CaptureCounts> {
        let captures = self.captures.iter();
        let updates = captures.clone();
        captures.chain(updates.filter_map(move |capture| self.updates.of(capture, table)))
    }

    /// The files that the table should have, the compacted ones first.
    fn expected_files(&self, table: Table) -> Vec<(TableFile, RowsByCapture)> {
        let compacted = self.dataset.compacted_files(table);
        let mut expected = Vec::from_iter(compacted.map(|file| (file, RowsByCapture::new())));
        for capture in self.counts(table).filter(|capture| capture.rows(table) > 0) {
            let rows = (capture.id.clone(), capture.rows(table));
            match self.dataset.manifest.index_of(table, &capture.id) {
                Some(index) if capture.is_compacted => expected[index].1.extend([rows]),
                _ => expected.push((self.dataset.file_of(table, capture), [rows].into())),
            }
        }
        expected
    }

    fn check_files(&mut self, table: Table, expected: &[(TableFile, RowsByCapture)]) {
        let check = |(file, rows): &(_, _)| self.check_file(table, file, rows);
        let results: Vec<_> = expected.par_iter().map(check).collect();
        self.report.files += expected.len();
        for ((file, rows), result) in expected.iter().zip(results) {
            match result {
                Ok(has_checksum) => {
                    self.report.rows += rows.values().sum::<u64>();
                    self.report.files_without_checksum += usize::from(!has_checksum);
                }
                Err(error) => self.report_damage(file, &error),
            }
        }
    }

    /// Returns whether the file has a checksum.
    fn check_file(&self, table: Table, file: &TableFile, expected: &RowsByCapture) -> Result<bool> {
        checkpoint()?;
        let mut batches = self.dataset.batches(table, file)?;
        let mut runs = Vec::<(String, u64)>::new();
        for batch in &mut batches {
            let batch = batch?;
            for id in texts(&batch, "capture_id").flatten() {
                match runs.last_mut() {
                    Some((last, rows)) if last == id => *rows += 1,
                    Some((last, _)) if last.as_str() > id => {
                        return Err(file.damaged("its captures are out of order"));
                    }
                    _ => runs.push((id.to_owned(), 1)),
                }
            }
            self.meter.finish_rows(batch.num_rows())?;
        }
        let found = RowsByCapture::from_iter(runs);
        for id in found.keys().chain(expected.keys()) {
            let [found, expected] = [&found, expected].map(|rows| *rows.get(id).unwrap_or(&0));
            if found != expected {
                return Err(file.damaged(format!(
                    "it has {found} rows of capture {id}, where row_counts says {expected}"
                )));
            }
        }
        Ok(batches.has_checksum)
    }

    fn check_placeholder(&mut self, table: Table) {
        let file = self.dataset.file(table, PLACEHOLDER_ID);
        if self
            .check_file(table, &file, &RowsByCapture::new())
            .is_err()
        {
            let message = format!(
                "{} is missing or damaged. Copy {} from any other dataset of schema version {}",
                file.uri,
                file.key,
                self.dataset.version()
            );
            self.report_damage(&file, &Error::damaged(message));
        }
    }

    /// `names` are those in the table's folder.
    fn find_leftover_files(
        &mut self,
        table: Table,
        mut names: Vec<String>,
        expected: &[(TableFile, RowsByCapture)],
    ) {
        let placeholder = self.dataset.file(table, PLACEHOLDER_ID);
        let expected = expected.iter().map(|(file, _)| file).chain([&placeholder]);
        let expected_keys = BTreeSet::from_iter(expected.map(|file| &file.key));
        names.sort();
        for name in names {
            let key = format!("{}/{name}", table.name());
            let leftover = match capture_id_of(&name) {
                _ if expected_keys.contains(&key) => continue,
                Some(id) if self.unreadable.contains(id) => continue,
                Some(id) if self.is_committed(id) => Leftover::Uncounted(table, id.to_owned()),
                Some(id) => Leftover::Uncommitted(table, id.to_owned()),
                None => Leftover::Foreign(key),
            };
            self.leftovers.push(leftover);
        }
    }

    fn find_leftover_claims(&mut self) -> Result<()> {
        for name in BTreeSet::from_iter(self.dataset.storage.list(CLAIMS)?) {
            if !is_id(&name) {
                self.leftovers.push(Leftover::Foreign(claim_key(&name)));
            } else if !self.is_committed(&name) {
                self.leftovers.push(Leftover::Claim(name));
            }
        }
        Ok(())
    }

    fn report_leftovers(&mut self, clean: bool) -> Result<()> {
        let cleaner = clean.then(|| Cleaner::new(self.dataset));
        for leftover in &self.leftovers {
            checkpoint()?;
            let removal = match &cleaner {
                Some(cleaner) => cleaner.remove(leftover)?,
                None => Removal::Kept(None),
            };
            let (path, what) = (
                self.dataset.storage.uri(&leftover.key()),
                leftover.description(),
            );
            let (kind, message) = match removal {
                Removal::Removed => (FindingKind::Removed, path.clone()),
                Removal::Kept(None) => (FindingKind::Leftover, format!("{path} {what}")),
                Removal::Kept(Some(reason)) => (
                    FindingKind::Leftover,
                    format!("{path} {what}. It was kept: {reason}"),
                ),
            };
            self.report.findings.push(Finding {
                kind,
                path,
                message,
            });
        }
        Ok(())
    }

    fn report_damage(&mut self, file: &TableFile, error: &Error) {
        self.report.findings.push(Finding {
            kind: FindingKind::Damage,
            path: file.uri.clone(),
            message: error.to_string(),
        });
    }
}
