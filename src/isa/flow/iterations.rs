//! How long single iterations took: from one start of a loop's head to the next.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::LoopTotal;

/// An iteration that ended with a jump from `source` back to `head`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Iteration {
    head: i32,
    source: i32,
    cycles: i64,
}

/// Equal iterations are counted, so there are far fewer entries than iterations.
#[derive(Default)]
pub struct IterationCounts(FxHashMap<Iteration, i64>);

impl IterationCounts {
    /// `run_ends` cut the wave into runs of consecutive ids. `heads` are the ids that it jumped back
    /// to, in rising order.
    pub fn add_wave(
        &mut self,
        code_ids: &[i32],
        cycles: &[i64],
        run_ends: &[usize],
        heads: &[i32],
    ) {
        let mut last_starts = vec![None; heads.len()];
        let mut start = 0;
        for &end in run_ends {
            let (first, last) = (code_ids[start], code_ids[end - 1]);
            let source = code_ids[..start].last().copied();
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
                    *self.0.entry(iteration).or_default() += 1;
                }
            }
            start = end;
        }
    }

    /// `loops` are in the order of their heads.
    pub fn set_percentiles(&self, loops: &mut [LoopTotal]) {
        let mut histograms = vec![BTreeMap::<i64, i64>::new(); loops.len()];
        for (iteration, count) in &self.0 {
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

/// The least value that `percent` of all do not exceed.
fn percentile(counts: &BTreeMap<i64, i64>, percent: i64) -> Option<i64> {
    let all: i64 = counts.values().sum();
    let mut so_far = 0;
    counts.iter().find_map(|(&value, count)| {
        so_far += count;
        (100 * so_far >= percent * all).then_some(value)
    })
}
