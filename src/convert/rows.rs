//! One capture through the pipeline: importer, derived values, record batches.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Converter;
use super::plan::Plan;
use crate::Result;
use crate::dataset::{Recipe, RowCounts};
use crate::derive::Derive;
use crate::discover::Capture;
use crate::model::{CaptureRow, Diagnostic, Severity, Sink};
use crate::schema::Table;
use crate::tables::{Batch, Receiver, Tables};

/// A capture that is identified and about to be read.
pub struct Job<'a> {
    pub capture: &'a Capture,
    pub id: String,
    pub plan: Plan<'a>,
    pub recipe: Recipe,
}

pub struct Imported {
    /// All but its `row_counts`.
    pub row: CaptureRow,
    pub row_counts: RowCounts,
    pub diagnostics: Vec<Diagnostic>,
}

impl Job<'_> {
    /// Hands the batches of the `wanted` tables to `receiver`, except those of `captures` and `labels`.
    pub fn import(
        &self,
        converter: &Converter,
        wanted: &BTreeSet<Table>,
        receiver: Receiver,
    ) -> Result<Imported> {
        let mut row_counts: RowCounts = wanted
            .iter()
            .map(|table| (table.name().to_owned(), 0))
            .collect();
        let mut counting = |batch: Batch| {
            *row_counts.entry(batch.table.name().to_owned()).or_default() += batch.rows as u64;
            receiver(batch)
        };
        let mut tables = Tables::new(&self.id, wanted, &mut counting);
        let mut derive = Derive::new(&mut tables, wanted.contains(&Table::Wstates));
        let facts = self.import_linked(converter, &mut derive)?;
        let totals = derive.finish()?;

        let mut diagnostics = merge_repeats(totals.diagnostics);
        let status = if diagnostics
            .iter()
            .any(|diagnostic| diagnostic.severity == Severity::DataLoss)
        {
            "partial"
        } else if totals.wave_count == 0 && !totals.has_run_rows {
            let severity = if self.plan.is_usually_empty() {
                Severity::Info
            } else {
                Severity::Warning
            };
            diagnostics.push(Diagnostic {
                severity,
                ..Diagnostic::info("empty_capture", self.plan.why_empty())
            });
            "empty"
        } else {
            "complete"
        };
        tables.push(diagnostics.clone().into())?;
        tables.finish()?;

        let trace = self.capture.files.trace();
        let row = CaptureRow {
            name: self.capture.name().to_owned(),
            path: self.capture.path().to_string_lossy().into_owned(),
            source: self.recipe.source.clone(),
            status: status.to_owned(),
            run_id: facts.run_id,
            host: facts.host,
            pid: facts.pid,
            agent_handle: trace.and_then(|trace| trace.agent_handle),
            agent_id: facts.agent_id,
            dispatch_id: trace.and_then(|trace| trace.dispatch_id),
            gfx_target: facts
                .gfx_target
                .or_else(|| trace?.raw.as_ref()?.gfx_target()),
            gfx_ip: facts.gfx_ip,
            kernel_name: totals.kernel_name.or(facts.kernel_name),
            wave_count: totals.wave_count.into(),
            span_cycles: totals.span_cycles,
            shader_hz: totals.shader_hz,
            span_ns: totals.span_ns,
            producer: facts.producer,
            converter_version: self.recipe.version.clone(),
            input_fingerprint: self.recipe.fingerprint.clone(),
            row_counts: String::new(),
        };
        Ok(Imported {
            row,
            row_counts,
            diagnostics,
        })
    }
}

/// One row for diagnostics that differ only in their count.
fn merge_repeats(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let (mut merged, mut places) = (Vec::<Diagnostic>::new(), FxHashMap::default());
    for diagnostic in diagnostics {
        let key = (
            diagnostic.severity,
            diagnostic.kind,
            diagnostic.file.clone(),
            diagnostic.message.clone(),
        );
        let place = *places.entry(key).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(first) => first.count += diagnostic.count,
            None => merged.push(diagnostic),
        }
    }
    merged
}
