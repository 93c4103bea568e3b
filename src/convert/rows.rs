//! One capture through the pipeline: importer, derived values, record batches.

use std::collections::{BTreeMap, BTreeSet};

use chrono::SecondsFormat;
use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::{Converter, Source, identity};
use crate::dataset::{Recipe, RowCounts};
use crate::derive::{Derive, Wanted};
use crate::discover::{Capture, fetch_all};
use crate::model::{Diagnostic, Rows, Severity, Sink};
use crate::schema::Table;
use crate::tables::{BatchReceiver, CaptureRow, TableBatch, Tables};
use crate::{Cancellation, Result};

/// A capture that is identified and about to be read.
pub struct Job<'a> {
    pub capture: &'a Capture,
    pub id: String,
    pub plan: Plan<'a>,
    pub recipe: Recipe,
    pub labels: BTreeMap<String, String>,
    /// Says that its path does not match the pattern for labels.
    pub label_warning: Option<String>,
}

/// What becomes of a capture before it is read.
pub enum Preparation<'a> {
    Ready(Box<Job<'a>>),
    /// It lacks the source that was asked for, as the text explains.
    PassedOver(&'static str),
}

/// What is known of a capture once all its batches are handed on.
pub struct ImportedCapture {
    /// All but its `row_counts`.
    pub row: CaptureRow,
    pub row_counts: RowCounts,
    pub diagnostics: Vec<Diagnostic>,
    /// The job's, with the disassembler if one was used.
    pub recipe: Recipe,
}

impl<'a> Job<'a> {
    /// Chooses the files to read, and works out the capture's id and recipe.
    pub fn prepare(capture: &'a Capture, converter: &Converter) -> Result<Preparation<'a>> {
        converter.monitor.cancellation.check()?;
        // The choice of source reads the end of every file of the folder, and must not take a
        // failed download for a damaged file.
        if let Some(trace) = capture.files.trace()
            && let (Source::Auto, Some(ui), Some(_)) = (converter.source, &trace.ui, &trace.raw)
        {
            fetch_all(ui.files())?;
        }
        let plan = match Plan::new(&capture.files, converter) {
            Ok(plan) => plan,
            Err(reason) => return Ok(Preparation::PassedOver(reason)),
        };
        let (labels, label_warning) = converter.labels_of(capture);
        let job = Self {
            capture,
            id: identity::capture_id(&capture.files)?,
            recipe: plan.recipe(converter),
            plan,
            labels,
            label_warning,
        };
        Ok(Preparation::Ready(job.with_linked_files().into()))
    }

    /// Downloads the files first. An importer would take a failed download for a damaged file, and
    /// the capture would stay partial.
    pub fn fetch(&self) -> Result<()> {
        let linked = self.capture.link.iter().flat_map(|link| link.files());
        fetch_all(self.plan.files().into_iter().chain(linked))
    }

    /// Hands the batches of the `wanted` tables to `receiver`.
    pub fn import(
        &self,
        converter: &Converter,
        wanted: &BTreeSet<Table>,
        receiver: BatchReceiver,
    ) -> Result<ImportedCapture> {
        let cancellation = &converter.monitor.cancellation;
        cancellation.check()?;
        let mut row_counts: RowCounts = wanted
            .iter()
            .map(|table| (table.name().to_owned(), 0))
            .collect();
        let mut counting = |batch: TableBatch| {
            *row_counts.entry(batch.table.name().to_owned()).or_default() += batch.rows as u64;
            receiver(batch)
        };
        let mut tables = Tables::new(&self.id, wanted, &mut counting);
        let derived = Wanted {
            wstates: wanted.contains(&Table::Wstates),
            trace_totals: wanted.contains(&Table::TraceTotals) && self.plan.is_thread_trace(),
            loop_totals: wanted.contains(&Table::LoopTotals),
        };
        let mut derive = Derive::new(&mut tables, derived);
        let mut sink = CancellableSink {
            sink: &mut derive,
            cancellation,
        };
        let raw_options = converter.raw.clone();
        let imported = self
            .import_linked(&raw_options, &mut sink)
            .and_then(|facts| Ok((facts, derive.finish()?)));
        // An importer may have taken the cancellation for a fault of its input.
        cancellation.check()?;
        let (facts, totals) = imported?;

        let mut diagnostics = merge_repeats(totals.diagnostics);
        let has_lost_data = diagnostics
            .iter()
            .any(|it| it.severity == Severity::DataLoss);
        let status = if has_lost_data {
            "partial"
        } else if totals.wave_count == 0 && !totals.has_run_rows {
            let severity = if self.plan.is_usually_empty() {
                Severity::Info
            } else {
                Severity::Warning
            };
            let why_empty = Diagnostic {
                severity,
                ..Diagnostic::info("empty_capture", facts.why_empty.unwrap_or_default())
            };
            // It has the remedy, and only a capture's first warnings are shown.
            diagnostics.insert(0, why_empty);
            "empty"
        } else {
            "complete"
        };
        tables.push(diagnostics.clone().into())?;
        tables.finish()?;
        if totals.lacks_loops {
            // A count of 0 would say that there is no loop.
            row_counts.remove(Table::LoopTotals.name());
        }

        let trace = self.capture.files.trace();
        // Whole seconds give all times one length, so that they sort as text.
        let captured_at = facts
            .captured_at
            .map(|at| at.to_rfc3339_opts(SecondsFormat::Secs, true));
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
            dispatch_id: facts.dispatch_id,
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
            captured_at,
            sibling_fingerprint: (self.recipe.sibling_fingerprint.clone())
                .filter(|it| !it.is_empty()),
        };
        Ok(ImportedCapture {
            row,
            row_counts,
            diagnostics,
            recipe: Recipe {
                disassembler: raw_options.used_disassembler.into_inner(),
                ..self.recipe.clone()
            },
        })
    }
}

/// Stops an importer at its next push once the conversion is cancelled.
struct CancellableSink<'a> {
    sink: &'a mut dyn Sink,
    cancellation: &'a Cancellation,
}

impl Sink for CancellableSink<'_> {
    fn push(&mut self, rows: Rows) -> Result<()> {
        self.cancellation.check()?;
        self.sink.push(rows)
    }
}

/// Makes one row of diagnostics that differ only in their count.
fn merge_repeats(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let (mut merged, mut indices) = (Vec::<Diagnostic>::new(), FxHashMap::default());
    for diagnostic in diagnostics {
        let key = (
            diagnostic.severity,
            diagnostic.kind,
            diagnostic.file.clone(),
            diagnostic.message.clone(),
        );
        let index = *indices.entry(key).or_insert(merged.len());
        match merged.get_mut(index) {
            Some(first) => first.count += diagnostic.count,
            None => merged.push(diagnostic),
        }
    }
    merged
}
