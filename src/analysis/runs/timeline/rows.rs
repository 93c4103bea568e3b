//! Follows each run's time, and gathers the rows of its GPUs and gaps.

use std::collections::HashSet;

use super::gaps::{GapRow, LongestGaps};
use super::gpu::{Gpu, GpuRow, gpus, sort_kernels};
use crate::Result;
use crate::analysis::runs::events::{Run, RunReader};
use crate::analysis::shared::words::counted;
use crate::schema::Table;

#[derive(Default)]
pub struct Rows {
    pub gpus: Vec<GpuRow>,
    pub gaps: Vec<GapRow>,
    /// The ids of captures whose times are not those of one run.
    unreal: HashSet<String>,
    stray_copies: usize,
    kernels_without_call: usize,
    kernels_before_call: usize,
}

impl Rows {
    pub fn without(unreal: HashSet<String>) -> Self {
        Self {
            unreal,
            ..Self::default()
        }
    }

    /// Adds the GPUs of some runs, and the `gap_count` longest gaps of each.
    pub fn add(&mut self, batch: &mut RunReader, gap_count: usize) -> Result<()> {
        let mut runs = batch.runs()?;
        for run in &mut runs {
            if self.unreal.contains(&run.capture.id) {
                run.kernels.clear();
            }
            sort_kernels(&mut run.kernels);
        }
        let of_runs: Vec<_> = runs.iter().map(|run| self.add_gpus(run)).collect();
        if gap_count == 0 {
            return Ok(());
        }

        let longest = |gpu| LongestGaps::of(gpu, gap_count);
        let of_runs = of_runs
            .iter()
            .map(|gpus| gpus.iter().map(longest).collect());
        let mut gaps: Vec<Vec<_>> = of_runs.collect();
        batch.each_event(Table::ApiCalls, |run, call| {
            gaps[run].iter_mut().for_each(|gaps| gaps.add_call(&call));
        })?;
        batch.each_event(Table::Ranges, |run, range| {
            gaps[run].iter_mut().for_each(|gaps| gaps.add_range(&range));
        })?;
        for of_gpu in gaps.iter().flatten() {
            self.gaps.extend(of_gpu.rows(&batch.names));
        }
        Ok(())
    }

    fn add_gpus<'a>(&mut self, run: &'a Run) -> Vec<Gpu<'a>> {
        let (gpus, stray_copies) = gpus(run);
        self.gpus.extend(gpus.iter().map(Gpu::row));
        self.stray_copies += stray_copies;
        let delays = gpus.iter().flat_map(Gpu::launch_delays);
        self.kernels_before_call += delays.filter(|&delay| delay < 0).count();
        if run.capture.has_rows(Table::ApiCalls) {
            let kernels = run.kernels.iter();
            self.kernels_without_call += kernels.filter(|one| one.call().is_none()).count();
        }
        gpus
    }

    /// Notes on what the rows leave out, or may have wrong.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let stray = self.stray_copies;
        let unknown = counted(self.kernels_without_call, "kernel");
        let early = counted(self.kernels_before_call, "kernel");
        let doubts = [
            (stray > 0).then(|| {
                format!("left out {stray} of the copies, which involved no GPU that ran a kernel")
            }),
            (self.kernels_without_call > 0).then(|| {
                format!("launch delays and host waits leave out {unknown} without a traced call")
            }),
            (self.kernels_before_call > 0).then(|| {
                format!(
                    "warning: the clocks of host and GPU disagree: {early} began before being \
                    launched"
                )
            }),
        ];
        doubts.into_iter().flatten()
    }
}
