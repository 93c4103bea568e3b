//! Which captures the gate can judge.

use std::collections::HashSet;

use serde::Deserialize;

use crate::Result;
use crate::analysis::shared::frames::FrameSteps;
use crate::analysis::shared::words::counted;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

/// Some captures, by what they can be judged by.
pub struct Candidates {
    /// The thread traces that have waves and code.
    pub traces: Vec<StoredCapture>,
    /// How many lack them.
    pub empty_traces: usize,
    /// The runs that have launches. Tracing slows kernels, so a trace's own run is not among them.
    pub runs: Vec<StoredCapture>,
    /// How many are left out for that.
    pub traced_runs: usize,
}

impl Candidates {
    /// Sorts the selected captures.
    pub fn of(catalog: &Catalog) -> Result<Self> {
        let all = catalog.captures()?.iter().cloned();
        let (mut traces, mut runs): (Vec<_>, Vec<_>) = all.partition(StoredCapture::is_trace);
        runs.retain(|run| run.has_rows(Table::Dispatches));
        let all_runs = runs.len();
        if !traces.is_empty() && !runs.is_empty() {
            let traced = traced_captures(catalog, &traces)?;
            runs.retain(|run| !traced.contains(&run.id));
        }
        let all_traces = traces.len();
        traces.retain(StoredCapture::has_waves_and_code);
        Ok(Self {
            empty_traces: all_traces - traces.len(),
            traced_runs: all_runs - runs.len(),
            traces,
            runs,
        })
    }
}

/// The ids of the captures that come from the same process as one of `traces`.
fn traced_captures(catalog: &Catalog, traces: &[StoredCapture]) -> Result<HashSet<String>> {
    #[derive(Deserialize)]
    struct Origin<'a> {
        capture_id: &'a str,
        run_id: Option<&'a str>,
    }

    let rows = catalog.table(Table::Captures)?;
    let rows = collect(rows.select_named(&["capture_id", "run_id"]))?;
    let origins: Vec<Origin> = records(&rows)?;
    let traces: HashSet<_> = traces.iter().map(|trace| trace.id.as_str()).collect();
    let of_traces = origins.iter().filter(|one| traces.contains(one.capture_id));
    let processes: HashSet<_> = of_traces.filter_map(|one| one.run_id).collect();
    let is_traced = |one: &&Origin| one.run_id.is_some_and(|id| processes.contains(id));
    let traced = origins.iter().filter(is_traced);
    Ok(traced.map(|one| one.capture_id.to_owned()).collect())
}

pub fn note_on_empty_traces(count: usize) -> Option<String> {
    let captures = counted(count, "capture");
    (count > 0).then(|| format!("left out, with no traced waves and code: {captures}"))
}
