//! What the gate needs to know of each kernel in each capture.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use polars::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::analysis::loops;
use crate::analysis::runs::doubts::{MERGED_PASSES, note_doubts};
use crate::analysis::runs::durations::{durations, note_bad_times};
use crate::analysis::shared::frames::{FrameSteps, only_if, ratio, sums, union_by_name};
use crate::analysis::shared::groups::Group;
use crate::analysis::shared::scope::Scope;
use crate::catalog::StoredCapture;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::timeline::has_times;
use crate::schema::Table;

/// The rows of so many runs, with a name each, are held until they have become samples.
const RUNS_AT_ONCE: usize = 100;

/// One kernel in one capture. Its waves or launches there are not independent of each other, so
/// this is the unit of all statistics.
#[derive(Clone, Debug)]
pub struct Sample {
    pub capture_id: Rc<str>,
    pub kernel_name: Option<Rc<str>>,
    pub figures: Figures,
}

#[derive(Clone, Debug)]
pub enum Figures {
    Trace(Box<TraceFigures>),
    Run(Launches),
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct TraceFigures {
    pub span_cycles: Option<f64>,
    pub waves: Option<f64>,
    /// The mean number of traced waves on a SIMD at a time.
    pub waves_at_once: Option<f64>,
    pub lifetime_per_wave: Option<f64>,
    pub min_lifetime_cycles: Option<f64>,
    pub max_lifetime_cycles: Option<f64>,

    // These describe the main loop, and are `None` without one.
    pub share_percent: Option<f64>,
    pub iterations_per_wave: Option<f64>,
    pub cycles_per_iteration: Option<f64>,
    pub min_wave_cycles_per_iteration: Option<f64>,
    pub max_wave_cycles_per_iteration: Option<f64>,
    pub matrix_instructions_per_iteration: Option<f64>,
    pub matrix_cycles_per_iteration: Option<f64>,
}

/// A kernel's launches in a run, as far as they have times.
#[derive(Clone, Debug, Deserialize)]
pub struct Launches {
    #[serde(rename = "timed")]
    pub count: f64,
    pub total_ns: Option<f64>,
    /// The sum of their grids. `None` unless all were recorded.
    pub work_items: Option<f64>,
}

impl Sample {
    pub fn name(&self) -> Option<&str> {
        self.kernel_name.as_deref()
    }

    pub fn trace(&self) -> Option<&TraceFigures> {
        match &self.figures {
            Figures::Trace(trace) => Some(trace),
            Figures::Run(_) => None,
        }
    }

    pub fn launches(&self) -> Option<&Launches> {
        match &self.figures {
            Figures::Run(launches) => Some(launches),
            Figures::Trace(_) => None,
        }
    }
}

impl TraceFigures {
    /// The cycles that a wave spends outside the main loop.
    pub fn cycles_outside_loop(&self) -> Option<f64> {
        Some(self.lifetime_per_wave? * (1.0 - self.share_percent? / 100.0))
    }
}

/// A thread trace has one sample, and a run has one for each kernel.
#[derive(Default)]
pub struct Samples {
    by_capture: HashMap<Rc<str>, Vec<Sample>>,
    /// Holds each name and id once, since a lake of runs repeats them many times.
    texts: HashSet<Rc<str>>,
}

impl Samples {
    /// `traces` has a group for each capture, and `loops` are the rows of [`loops::find`].
    pub fn add_traces(&mut self, traces: &Scope, loops: LazyFrame) -> Result<()> {
        let of_loop = loops::main_loops(traces, loops)?.lazy().select([
            col("capture_id"),
            col("share_percent"),
            col("iterations_per_wave"),
            col("cycles_per_iteration"),
            col("min_wave_cycles_per_iteration"),
            col("max_wave_cycles_per_iteration"),
            ratio("matrix_instructions", "iterations").alias("matrix_instructions_per_iteration"),
            ratio("matrix_cycles", "iterations").alias("matrix_cycles_per_iteration"),
        ]);
        let of_waves = traces.wave_totals()?.select([
            col("capture_id"),
            col("waves"),
            col("min_lifetime_cycles"),
            col("max_lifetime_cycles"),
            ratio("lifetime_cycles", "simd_span_cycles").alias("waves_at_once"),
            ratio("lifetime_cycles", "waves").alias("lifetime_per_wave"),
        ]);
        let rows = traces
            .table(Table::Captures)?
            .select_named(&["capture_id", "kernel_name", "span_cycles"])
            .left_join_using(of_waves, &["capture_id"])
            .left_join_using(of_loop, &["capture_id"]);
        let rows = collect(traces.with_group(rows))?;
        self.add(traces, &rows, |trace| Figures::Trace(Box::new(trace)))
    }

    /// `runs` has a group for each capture, and at least one.
    pub fn add_runs(&mut self, runs: &Scope) -> Result<()> {
        let grid = || only_if(has_times(), col("grid_size"));
        let terms = [
            ("work_items", grid().cast(DataType::Float64)),
            ("grids", grid().is_not_null().cast(DataType::Int64)),
        ];
        let work_items = only_if(col("grids").eq(col("timed")), col("work_items"));

        let mut groups = runs.groups.clone();
        groups.sort_by(|a, b| a.captures[0].file_order().cmp(&b.captures[0].file_order()));
        let mut bad_times = Vec::new();
        for groups in groups.chunks(RUNS_AT_ONCE) {
            let batch = Scope::of_groups(&runs.catalog, runs.options, groups.to_vec())?;
            let kernels = durations(&batch, Table::Dispatches, &["kernel_name"], &terms)?;
            let kernels = kernels.with_column(work_items.clone().alias("work_items"));
            let kernels = batch.ranked(kernels, &["kernel_name"])?;
            self.add(&batch, &kernels, Figures::Run)?;
            let counts = kernels.lazy().select(sums(&["untimed", "mistimed"]));
            bad_times.push(collect(counts)?.lazy());
        }
        note_doubts(runs, &[MERGED_PASSES])?;
        let bad_times = collect(union_by_name(bad_times)?)?;
        note_bad_times(runs, &bad_times, "dispatches", "are left out")
    }

    /// Adds a sample for each of `rows`, which have the `group` of one capture in `scope`.
    fn add<'a, T: Deserialize<'a>>(
        &mut self,
        scope: &Scope,
        rows: &'a DataFrame,
        to_figures: impl Fn(T) -> Figures,
    ) -> Result<()> {
        #[derive(Deserialize)]
        struct Key<'a> {
            group: usize,
            kernel_name: Option<&'a str>,
        }

        for (key, figures) in records::<Key>(rows)?.iter().zip(records(rows)?) {
            let sample = Sample {
                capture_id: self.intern(&scope.groups[key.group].captures[0].id),
                kernel_name: key.kernel_name.map(|name| self.intern(name)),
                figures: to_figures(figures),
            };
            let of_capture = self.by_capture.entry(sample.capture_id.clone());
            of_capture.or_default().push(sample);
        }
        Ok(())
    }

    fn intern(&mut self, text: &str) -> Rc<str> {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let text = Rc::<str>::from(text);
            self.texts.insert(text.clone());
            text
        })
    }

    pub fn of(&self, capture: &StoredCapture) -> &[Sample] {
        self.by_capture.get(&*capture.id).map_or(&[], Vec::as_slice)
    }

    pub fn of_group<'a>(&'a self, group: &Group) -> impl Iterator<Item = &'a Sample> {
        group.captures.iter().flat_map(|capture| self.of(capture))
    }
}
