//! Brings one capture into a dataset: skips what is there, adds what is missing, or starts again.

use std::collections::BTreeSet;

use super::rows::Job;
use super::workers::Workers;
use super::{Action, Converter, Outcome};
use crate::dataset::{Committed, Dataset, Recipe, RowCounts};
use crate::discover::fetch_all;
use crate::model::Severity;
use crate::schema::Table;
use crate::{Error, Result, tables};

impl Job<'_> {
    /// Fills in `outcome`. Only the reading and encoding run on `workers`, so that waiting for a disk holds no core.
    pub fn store(
        &self,
        converter: &Converter,
        dataset: &Dataset,
        workers: &Workers,
        outcome: &mut Outcome,
    ) -> Result<()> {
        // What --force replaces is not read, since it may be damaged.
        let earlier = if converter.force {
            dataset.compacted(&self.id)?
        } else {
            dataset.committed(&self.id)?
        };
        let is_missing = |table: &Table| {
            earlier
                .as_ref()
                .is_none_or(|row| !row.row_counts.contains_key(table.name()))
        };
        let missing: BTreeSet<_> = converter.wanted().filter(is_missing).collect();
        let Some(earlier) = earlier else {
            return self.convert(converter, &missing, dataset, workers, outcome);
        };

        outcome.status = Some(earlier.text("status").to_owned());
        outcome.action = Action::Skipped;
        let has_labels = converter.labels.is_empty() || {
            let labels = dataset.labels(&earlier)?;
            // The count tells of a crash between the labels and the row of `captures`.
            converter
                .labels
                .iter()
                .all(|(key, value)| labels.get(key) == Some(value))
                && earlier.row_counts.get(Table::Labels.name()) == Some(&(labels.len() as u64))
        };
        let adds_tables = !missing.is_empty() && !earlier.is_compacted;
        let change = self.change_from(&earlier, dataset, adds_tables)?;
        let changed = change
            .map(|change| format!("already in the dataset as {}, converted {change}", self.id));
        if earlier.is_compacted {
            return self.leave_compacted(
                converter,
                changed,
                !missing.is_empty(),
                has_labels,
                outcome,
            );
        }
        match changed.map(|changed| format!("{changed}. Add --force to replace it")) {
            // Tables of two recipes would not fit together.
            Some(refusal) if adds_tables => return Err(Error::dataset(refusal)),
            warning => outcome.warnings.extend(warning),
        }
        if adds_tables {
            self.convert(converter, &missing, dataset, workers, outcome)?;
        } else if !has_labels {
            outcome.output_bytes = dataset.label(&self.id, &converter.labels)?;
            outcome.action = Action::Updated;
        }
        Ok(())
    }

    /// To an importer, a download that fails would look like a damaged file, and the capture would stay partial.
    pub fn fetch(&self) -> Result<()> {
        fetch_all(
            self.plan
                .files()
                .into_iter()
                .chain(self.capture.link.iter().flat_map(|link| link.files())),
        )
    }

    fn convert(
        &self,
        converter: &Converter,
        wanted: &BTreeSet<Table>,
        dataset: &Dataset,
        workers: &Workers,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let mut transaction = dataset.transaction(&self.id, &self.recipe, converter.force);
        self.fetch()?;
        let write = &mut |batch: tables::Batch| {
            transaction.write(batch.table, batch.rows, &|place| batch.column(place))
        };
        let imported = workers.run(|| self.import(converter, wanted, write))?;
        let serious = imported
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.severity > Severity::Info);
        outcome
            .warnings
            .extend(serious.map(|diagnostic| match diagnostic.count {
                1 => diagnostic.message.clone(),
                count => format!("{} ({count} times)", diagnostic.message),
            }));
        outcome.status = Some(imported.row.status.clone());

        let row = tables::to_batch(&self.id, &[imported.row]);
        let commit = transaction.commit(row, imported.row_counts.clone(), &converter.labels)?;
        outcome.action = match commit.bytes {
            _ if commit.is_first => Action::Converted,
            0 => Action::Skipped,
            _ => Action::Updated,
        };
        if outcome.action != Action::Skipped {
            outcome.input_bytes = self.plan.files().iter().map(|file| file.size).sum();
            (outcome.output_bytes, outcome.row_counts) = (commit.bytes, imported.row_counts);
        }
        Ok(())
    }

    /// How the capture was converted, if otherwise than it would be now.
    fn change_from(
        &self,
        earlier: &Committed,
        dataset: &Dataset,
        adds_tables: bool,
    ) -> Result<Option<String>> {
        let claimed = if earlier.is_compacted {
            None
        } else {
            dataset.claimed_recipe(&self.id)?
        };
        Ok(self.recipe.change_from(&Recipe {
            source: earlier.text("source").to_owned(),
            fingerprint: earlier.text("input_fingerprint").to_owned(),
            options: claimed.map_or_else(|| self.recipe.options.clone(), |claim| claim.options),
            // A capture that an earlier release converted is no cause for a warning.
            version: if adds_tables {
                earlier.text("converter_version")
            } else {
                &self.recipe.version
            }
            .to_owned(),
        }))
    }

    /// A compacted capture can only be skipped. What was asked for outright is refused; the rest is a warning.
    fn leave_compacted(
        &self,
        converter: &Converter,
        changed: Option<String>,
        lacks_tables: bool,
        has_labels: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let explain = |what: &str| {
            format!(
                "{what}: it is in compacted files, which never change. \
                 Run `wavelake compact DATASET -o NEW --drop {}` and convert it into NEW",
                self.id
            )
        };
        let refusals = [
            (converter.force, "--force cannot replace it"),
            (!has_labels, "--label cannot label it"),
            (
                lacks_tables && converter.tables.is_some(),
                "--tables cannot add to it",
            ),
        ];
        if let Some((_, refusal)) = refusals.iter().find(|(applies, _)| *applies) {
            return Err(Error::dataset(explain(refusal)));
        }
        let warning = changed
            .as_deref()
            .or(lacks_tables.then_some("it keeps only the tables that --tables gave it"));
        outcome.warnings.extend(warning.map(explain));
        Ok(())
    }
}

/// Counts the two tables that no importer fills.
pub fn add_own_counts(row_counts: &mut RowCounts, labels: usize) {
    row_counts.insert(Table::Captures.name().to_owned(), 1);
    row_counts.insert(Table::Labels.name().to_owned(), labels as u64);
}
