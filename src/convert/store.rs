//! Brings one capture into a dataset: skips what is there, adds what is missing, or starts again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray};
use rayon::ThreadPool;

use super::rows::{Job, RowCounts};
use super::{Action, Converter, Outcome};
use crate::dataset::{Dataset, Recipe};
use crate::model::{Label, Severity};
use crate::schema::Table;
use crate::{Error, Result, tables};

/// A capture's row of `captures`.
struct Committed(RecordBatch);

impl Committed {
    fn text(&self, column: &str) -> &str {
        self.0.column_by_name(column).and_then(|array| array.as_string_opt::<i32>()).map_or("", |texts| texts.value(0))
    }

    fn row_counts(&self) -> RowCounts {
        serde_json::from_str(self.text("row_counts")).unwrap_or_default()
    }

    fn with_row_counts(&self, row_counts: &RowCounts) -> Result<RecordBatch> {
        let mut columns = self.0.columns().to_vec();
        let replaced = self.0.schema().index_of("row_counts").and_then(|at| {
            columns[at] = Arc::new(StringArray::from(vec![serde_json::json!(row_counts).to_string()]));
            RecordBatch::try_new(self.0.schema(), columns)
        });
        replaced.map_err(|cause| Error::Dataset(format!("a row of `captures` is damaged ({cause}). Add --force")))
    }
}

impl Job<'_> {
    /// Fills in `outcome`. Only the reading and encoding run in `pool`, so that waiting for a disk holds no core.
    pub fn store(
        &self,
        converter: &Converter,
        dataset: &Dataset,
        pool: &ThreadPool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if converter.force {
            dataset.remove(&self.id)?;
        }
        let earlier = dataset.rows_of(Table::Captures, &self.id)?.into_iter().next().map(Committed);
        let mut row_counts = earlier.as_ref().map(Committed::row_counts).unwrap_or_default();
        let missing: BTreeSet<_> = converter.wanted().filter(|table| !row_counts.contains_key(table.name())).collect();
        if let Some(earlier) = &earlier {
            outcome.status = Some(earlier.text("status").to_owned());
            self.compare_with(earlier, dataset, !missing.is_empty(), outcome)?;
        }
        let old_labels = labels_of(dataset, &self.id)?;
        let labels: BTreeMap<_, _> = old_labels.clone().into_iter().chain(converter.labels.clone()).collect();
        // The count tells of a crash between the labels and the row of `captures`.
        let has_labels = labels == old_labels && row_counts.get(Table::Labels.name()) == Some(&(labels.len() as u64));
        if missing.is_empty() && has_labels {
            outcome.action = Action::Skipped;
            return Ok(());
        }

        let mut transaction = dataset.transaction(&self.id);
        let action = if earlier.is_some() { Action::Updated } else { Action::Converted };
        let committed = match earlier {
            Some(earlier) if missing.is_empty() => earlier,
            earlier => {
                dataset.claim(&self.id, &self.recipe)?;
                let write = &mut |table, batch| transaction.write(table, &batch);
                let imported = pool.install(|| self.import(converter, &missing, write))?;
                let serious = imported.diagnostics.iter().filter(|diagnostic| diagnostic.severity > Severity::Info);
                outcome.warnings.extend(serious.map(|diagnostic| match diagnostic.count {
                    1 => diagnostic.message.clone(),
                    count => format!("{} ({count} times)", diagnostic.message),
                }));
                outcome.status = Some(imported.row.status.clone());
                outcome.input_bytes = self.plan.files().iter().map(|file| file.size).sum();
                outcome.row_counts.clone_from(&imported.row_counts);
                row_counts.extend(imported.row_counts);
                earlier.unwrap_or_else(|| Committed(tables::to_batch(&self.id, &[imported.row])))
            }
        };
        if !labels.is_empty() {
            transaction.write(Table::Labels, &label_batch(&self.id, &labels))?;
        }
        add_own_counts(&mut row_counts, labels.len());
        outcome.output_bytes = transaction.commit(&committed.with_row_counts(&row_counts)?)?;
        outcome.action = action;
        Ok(())
    }

    /// Warns if the capture was converted from something else, and refuses to mix tables of two recipes.
    fn compare_with(
        &self,
        earlier: &Committed,
        dataset: &Dataset,
        adds_tables: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let recipe = Recipe {
            source: earlier.text("source").to_owned(),
            fingerprint: earlier.text("input_fingerprint").to_owned(),
            options: dataset
                .claimed_recipe(&self.id)?
                .map_or_else(|| self.recipe.options.clone(), |claim| claim.options),
            // A capture that an earlier release converted is no cause for a warning.
            version: if adds_tables { earlier.text("converter_version") } else { &self.recipe.version }.to_owned(),
        };
        let Some(change) = self.recipe.change_from(&recipe) else { return Ok(()) };
        let message = format!("already in the dataset as {}, converted {change}. Add --force to replace it", self.id);
        if adds_tables {
            return Err(Error::Dataset(message));
        }
        outcome.warnings.push(message);
        Ok(())
    }
}

fn labels_of(dataset: &Dataset, capture_id: &str) -> Result<BTreeMap<String, String>> {
    let mut labels = BTreeMap::new();
    for batch in dataset.rows_of(Table::Labels, capture_id)? {
        let texts =
            |name| batch.column_by_name(name).and_then(|array| array.as_string_opt::<i32>()).into_iter().flatten();
        labels.extend(texts("key").zip(texts("value")).filter_map(|(key, value)| Some((key?.into(), value?.into()))));
    }
    Ok(labels)
}

pub fn label_batch(capture_id: &str, labels: &BTreeMap<String, String>) -> RecordBatch {
    let rows = labels.iter().map(|(key, value)| Label { key: key.clone(), value: value.clone() });
    tables::to_batch(capture_id, &rows.collect::<Vec<_>>())
}

/// Counts the two tables that no importer fills.
pub fn add_own_counts(row_counts: &mut RowCounts, labels: usize) {
    row_counts.insert(Table::Captures.name().to_owned(), 1);
    row_counts.insert(Table::Labels.name().to_owned(), labels as u64);
}
