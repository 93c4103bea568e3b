//! What becomes of a capture that is in compacted files. A run gains the tables that it lacks, and
//! nothing else can change.

use std::collections::BTreeSet;

use super::rows::{ImportedCapture, Job};
use super::store::TargetDataset;
use super::{Converter, Outcome};
use crate::dataset::{CommittedRow, comes_from_update};
use crate::model::{Diagnostic, Severity};
use crate::schema::Table;
use crate::tables;
use crate::{Error, Result};

impl TargetDataset<'_> {
    /// What was asked for outright and cannot be done is refused, and the rest is a warning.
    pub fn store_compacted(
        &self,
        job: &Job,
        earlier: &CommittedRow,
        mut missing: BTreeSet<Table>,
    ) -> Result<Outcome> {
        let explain = |what: &str| {
            let remedy = remedy(&job.id);
            format!("{what}: it is in compacted files, which never change. {remedy}")
        };
        if self.converter.force {
            return Err(Error::dataset(explain("--force cannot replace it")));
        }
        if !self.has_labels(job, earlier)? {
            return Err(Error::dataset(explain("--label cannot label it")));
        }

        let change = self.change_from(job, earlier, false)?;
        let named = self.converter.tables.as_ref();
        if !job.plan.is_run() {
            // A trace that was upgraded from version 1 has no totals, and queries do without.
            let is_named = |table: &Table| named.is_some_and(|named| named.contains(table));
            missing.retain(|table| !Table::TOTALS.contains(table) || is_named(table));
            missing.retain(|table| !Table::ACTIVITY.contains(table));
        } else if !missing.is_empty() && (change.is_none() || has_only_gained_files(job, earlier)) {
            return self.update(job, earlier);
        }

        if !missing.is_empty() && named.is_some() {
            return Err(Error::dataset(explain("--tables cannot add to it")));
        }
        let lacks_tables = "it keeps only the tables that it was converted with";
        let warning = (change.as_deref()).or((!missing.is_empty()).then_some(lacks_tables));
        Ok(Outcome {
            warnings: Vec::from_iter(warning.map(explain)),
            ..Outcome::skipped(job.capture, earlier)
        })
    }

    /// Reads the run again, and writes the tables in which it has no compacted rows.
    fn update(&self, job: &Job, earlier: &CommittedRow) -> Result<Outcome> {
        let compacted = self.dataset.compacted(&job.id)?;
        let compacted = compacted.expect("the capture is compacted");
        let is_written = |table| comes_from_update(table, compacted.rows(table));
        let mut transaction = self.dataset.update(&compacted);
        // The kept tables are counted whatever `--tables` says, so the diagnostics are the same.
        let mut kept = Converter::new().wanted(self.dataset.version());
        kept.retain(|&table| !is_written(table));
        let wanted = &self.converter.wanted(self.dataset.version()) | &kept;
        let (mut imported, seconds) = self.import(job, &wanted, &mut transaction, &is_written)?;

        // The capture may have been moved since, and is still known by its first name.
        imported.row.name = earlier.text("name").to_owned();
        imported.row.path = earlier.text("path").to_owned();
        let notes = kept
            .into_iter()
            .filter_map(|table| keep_rows(table, &compacted, &mut imported));
        let notes = Vec::from_iter(notes);
        if !notes.is_empty() {
            transaction.write_batch(Table::Diagnostics, &tables::to_batch(&job.id, &notes))?;
            let count = imported.row_counts.entry(Table::Diagnostics.name().into());
            *count.or_default() += notes.len() as u64;
            imported.diagnostics.extend(notes);
        }
        self.commit(job, transaction, imported, seconds)
    }
}

fn remedy(id: &str) -> String {
    format!("Run `wavelake compact DATASET -o NEW --drop {id}` and convert it into NEW")
}

/// Whether the run differs from the capture only by files that the first release did not read.
fn has_only_gained_files(job: &Job, earlier: &CommittedRow) -> bool {
    earlier.text("source") == job.recipe.source
        && !earlier.has_activity()
        && job.plan.first_release_fingerprint().as_deref()
            == Some(earlier.text("input_fingerprint"))
}

/// Leaves `table` as it is. Returns a diagnostic if the run now gives another number of rows there.
fn keep_rows(
    table: Table,
    compacted: &CommittedRow,
    imported: &mut ImportedCapture,
) -> Option<Diagnostic> {
    let (name, kept) = (table.name(), compacted.rows(table));
    let now = imported.row_counts.remove(name).unwrap_or(0);
    let message = format!(
        "`{name}` keeps the {kept} compacted rows of the first conversion, where this one gives \
         {now}. {}",
        remedy(compacted.text("capture_id"))
    );
    let severity = if now > kept {
        imported.row.status = "partial".to_owned();
        Severity::DataLoss
    } else {
        Severity::Warning
    };
    (now != kept).then(|| Diagnostic {
        severity,
        ..Diagnostic::info("older_rows", message)
    })
}
