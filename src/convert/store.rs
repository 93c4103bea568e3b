//! Brings one capture into a dataset: skips what is there, adds what is missing, or starts again.

use std::collections::BTreeSet;
use std::time::Instant;

use super::commit_groups::CommitGroups;
use super::rows::{ImportedCapture, Job};
use super::workers::Workers;
use super::{Action, Converter, Outcome};
use crate::dataset::{CommittedRow, Dataset, Recipe, Transaction};
use crate::model::{Diagnostic, Severity};
use crate::progress::Meter;
use crate::schema::Table;
use crate::tables::{self, TableBatch};
use crate::{Error, Result};

/// A dataset, and the means to convert into it.
pub struct TargetDataset<'a> {
    pub converter: &'a Converter,
    pub dataset: &'a Dataset,
    /// Only reading and encoding run on them, so that waiting for a disk holds no core.
    pub workers: &'a Workers,
    pub meter: &'a Meter<'a>,
    pub commit_groups: CommitGroups,
}

impl TargetDataset<'_> {
    pub fn store(&self, job: &Job) -> Result<Outcome> {
        // What --force replaces is not read, since it may be damaged.
        let earlier = if self.converter.force {
            self.dataset.compacted(&job.id)?
        } else {
            self.dataset.committed(&job.id)?
        };
        let mut missing = self.converter.wanted(self.dataset.version());
        let Some(earlier) = earlier else {
            return self.convert(job, &missing);
        };
        missing.retain(|table| !earlier.row_counts.contains_key(table.name()));
        if earlier.is_compacted {
            return self.store_compacted(job, &earlier, missing);
        }

        let mut outcome = Outcome::skipped(job.capture, &earlier);
        let adds_tables = !missing.is_empty();
        if let Some(change) = self.change_from(job, &earlier, adds_tables)? {
            let message = format!("{change}. Add --force to replace it");
            // Tables of two recipes would not fit together.
            if adds_tables {
                return Err(Error::dataset(message));
            }
            outcome.warnings.push(message);
        }
        if adds_tables {
            return self.convert(job, &missing);
        }
        if !self.has_labels(job, &earlier)? {
            let commit = self.dataset.label(&job.id, &job.labels)?;
            outcome.action = Action::Updated;
            outcome.output_bytes = commit.bytes;
            outcome.replaced_labels = commit.replaced_labels;
        }
        Ok(outcome)
    }

    fn convert(&self, job: &Job, wanted: &BTreeSet<Table>) -> Result<Outcome> {
        let mut transaction = self.dataset.transaction(&job.id, self.converter.force);
        let (imported, read_seconds) = self.import(job, wanted, &mut transaction, &|_| true)?;
        // Waiting costs nothing while the cores have other work.
        self.commit_groups.join(self.workers.has_backlog());
        self.commit(job, transaction, imported, read_seconds)
    }

    /// Counts the rows of the `wanted` tables, and writes some of them. Also returns the seconds
    /// that it took.
    pub fn import(
        &self,
        job: &Job,
        wanted: &BTreeSet<Table>,
        transaction: &mut Transaction,
        is_written: &(dyn Fn(Table) -> bool + Sync),
    ) -> Result<(ImportedCapture, f64)> {
        job.fetch()?;
        let write = &mut |batch: TableBatch| {
            self.meter.add_rows(batch.rows)?;
            if !is_written(batch.table) {
                return Ok(());
            }
            transaction.write(batch.table, batch.rows, &|index| batch.column(index))
        };
        self.workers.run(|| {
            let started = Instant::now();
            let imported = job.import(self.converter, wanted, write)?;
            Ok((imported, started.elapsed().as_secs_f64()))
        })
    }

    pub fn commit(
        &self,
        job: &Job,
        transaction: Transaction,
        imported: ImportedCapture,
        read_seconds: f64,
    ) -> Result<Outcome> {
        let is_run = job.plan.is_run();
        let mut outcome = Outcome {
            status: Some(imported.row.status.clone()),
            warnings: imported.diagnostics.iter().filter_map(warning_of).collect(),
            read_seconds,
            run_fingerprint: is_run.then(|| job.recipe.fingerprint.clone()),
            ..Outcome::of(job.capture)
        };
        let row = tables::to_batch(&job.id, &[imported.row]);
        let row_counts = imported.row_counts.clone();
        let commit = transaction.commit(&imported.recipe, row, row_counts, &job.labels)?;
        outcome.action = match commit.bytes {
            _ if commit.is_first => Action::Converted,
            0 => Action::Skipped,
            _ => Action::Updated,
        };
        if outcome.action != Action::Skipped {
            outcome.input_bytes = job.plan.files().iter().map(|file| file.size).sum();
            outcome.output_bytes = commit.bytes;
            outcome.row_counts = imported.row_counts;
            outcome.replaced_labels = commit.replaced_labels;
        }
        Ok(outcome)
    }

    /// Whether the capture has the job's labels already.
    pub fn has_labels(&self, job: &Job, earlier: &CommittedRow) -> Result<bool> {
        let wanted = &job.labels;
        if wanted.is_empty() {
            return Ok(true);
        }
        let labels = self.dataset.labels(earlier)?;
        // A crash between the labels and the row of `captures` leaves the count behind.
        let is_counted = earlier.rows(Table::Labels) == labels.len() as u64;
        Ok(is_counted
            && wanted
                .iter()
                .all(|(key, value)| labels.get(key) == Some(value)))
    }

    /// Says how the capture was converted, if that is not how it would be now.
    pub fn change_from(
        &self,
        job: &Job,
        earlier: &CommittedRow,
        adds_tables: bool,
    ) -> Result<Option<String>> {
        // Only the claim has the options and the disassembler.
        let claimed = if earlier.is_compacted {
            None
        } else {
            self.dataset.claimed_recipe(&job.id)?
        };
        // Another release's capture is no cause for a warning, but takes no further tables.
        let version = if adds_tables {
            earlier.text("converter_version")
        } else {
            &job.recipe.version
        };
        let then = Recipe {
            source: earlier.text("source").to_owned(),
            fingerprint: earlier.text("input_fingerprint").to_owned(),
            sibling_fingerprint: (earlier.has_activity())
                .then(|| earlier.text("sibling_fingerprint").to_owned()),
            version: version.to_owned(),
            ..claimed.unwrap_or_else(|| job.recipe.clone())
        };
        // The same files need a disassembler now only if they did then.
        let used_disassembler = then.disassembler.is_some();
        let now = Recipe {
            disassembler: used_disassembler.then(|| self.converter.raw.disassembler()),
            ..job.recipe.clone()
        };
        let change = now.change_from(&then);
        Ok(
            change
                .map(|change| format!("already in the dataset as {}, converted {change}", job.id)),
        )
    }
}

fn warning_of(diagnostic: &Diagnostic) -> Option<String> {
    (diagnostic.severity > Severity::Info).then(|| match diagnostic.count {
        1 => diagnostic.message.clone(),
        count => format!("{} ({count} times)", diagnostic.message),
    })
}
