//! How long single iterations took: from one start of a loop's head to the next.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::{LoopTotal, percentile};

/// An iteration that ended with a jump from `source` back to `head`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Iteration {
    head: i32,
    source: i32,
    cycles: i64,
}

#[derive(Default)]
pub struct IterationCounts {
    /// Equal iterations are counted, so there are far fewer entries than iterations.
    counts: FxHashMap<Iteration, i64>,
    /// When each instruction last started in the wave's earlier pieces. Any may yet prove a head.
    earlier_starts: FxHashMap<i32, i64>,
    /// The last instruction of those pieces.
    earlier_id: Option<i32>,
}

impl IterationCounts {
    /// `run_ends` cut a wave, or a piece of one, into runs of consecutive ids. `heads` are the ids
    /// that it jumped back to, in rising order.
    pub fn add_runs(
        &mut self,
        code_ids: &[i32],
        cycles: &[i64],
        run_ends: &[usize],
        heads: &[i32],
    ) {
        let mut last_starts = Vec::from_iter(
            heads
                .iter()
                .map(|head| self.earlier_starts.get(head).copied()),
        );
        let mut start = 0;
        for &end in run_ends {
            let (first, last) = (code_ids[start], code_ids[end - 1]);
            let source = code_ids[..start].last().copied().or(self.earlier_id);
            let source = source.filter(|&source| source >= first);
            let from = heads.partition_point(|&head| head < first);
            let passed = heads[from..].iter().take_while(|&&head| head <= last);
            for (&head, last_start) in passed.zip(&mut last_starts[from..]) {
                let now = cycles[start + (head - first) as usize];
                if let Some(before) = last_start.replace(now)
                    && let Some(source) = source.filter(|_| head == first)
                {
                    let iteration = Iteration {
                        head,
                        source,
                        cycles: now.wrapping_sub(before),
                    };
                    *self.counts.entry(iteration).or_default() += 1;
                }
            }
            start = end;
        }
    }

    /// Notes what the wave's next piece needs to know of these instructions.
    pub fn carry_over(&mut self, code_ids: &[i32], cycles: &[i64]) {
        for (&id, &cycle) in code_ids.iter().zip(cycles) {
            self.earlier_starts.insert(id, cycle);
            self.earlier_id = Some(id);
        }
    }

    pub fn end_wave(&mut self) {
        (self.earlier_starts, self.earlier_id) = Default::default();
    }

    /// `loops` are in the order of their heads.
    pub fn set_percentiles(&self, loops: &mut [LoopTotal]) {
        let mut histograms = vec![BTreeMap::<i64, i64>::new(); loops.len()];
        for (iteration, count) in &self.counts {
            if let Ok(index) = loops.binary_search_by_key(&iteration.head, |it| it.head_code_id)
                && iteration.source <= loops[index].tail_code_id
            {
                *histograms[index].entry(iteration.cycles).or_default() += count;
            }
        }
        for (found, histogram) in loops.iter_mut().zip(&histograms) {
            found.iteration_p50_cycles = percentile(histogram, 50);
            found.iteration_p90_cycles = percentile(histogram, 90);
            found.iteration_p99_cycles = percentile(histogram, 99);
            found.iteration_max_cycles = percentile(histogram, 100);
        }
    }
}
