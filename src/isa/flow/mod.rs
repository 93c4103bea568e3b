//! Finds loops from the order in which waves executed instructions.
//!
//! A wave is cut into runs of consecutive `code_id`s, so the work for each instruction is one
//! addition, and only jumps are looked up. Memory follows the program, not the trace.

mod blocks;
mod graph;
mod iterations;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use self::blocks::{Block, blocks};
use self::iterations::IterationCounts;
use super::sums::{SumsByCode, run_length};
use crate::model::{Code, LoopTotal, NO_CODE};

/// Instructions with consecutive ids that ran one after the other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Run {
    first: i32,
    last: i32,
    /// Where control went then. `None` at the end of a wave.
    next: Option<i32>,
}

#[derive(Default)]
struct RunCount {
    in_all_waves: i64,
    in_this_wave: i64,
}

/// A jump back that a wave took. Only the whole graph tells whether it closes a loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct JumpBack {
    head: i32,
    source: i32,
    /// The next higher instruction from which the same wave jumped to `head`.
    higher_source: Option<i32>,
}

/// The control flow of one capture, added up wave by wave.
#[derive(Default)]
pub struct Flow {
    runs: FxHashMap<Run, RunCount>,
    cycles: SumsByCode,
    /// By first and last id: the waves that had this block.
    waves: FxHashMap<(i32, i32), i64>,
    /// The least and most cycles from head to source that a wave took for each hit of the head.
    cycles_per_iteration: FxHashMap<JumpBack, (f64, f64)>,
    /// All zero between waves.
    wave_cycles: SumsByCode,
    /// The distinct runs of the wave that is being added.
    wave_runs: Vec<Run>,
    /// Its ids and cycles that are not yet counted. After a piece that is its last run, which may
    /// go on in the next.
    held: (Vec<i32>, Vec<i64>),
    /// Where each run of the latest piece ends.
    run_ends: Vec<usize>,
    iterations: IterationCounts,
}

impl Flow {
    /// Adds a part of a long wave. Further parts follow, the last through [`Self::add_wave`].
    pub fn add_piece(&mut self, code_ids: &[i32], cycles: &[i64]) {
        let (mut code_ids, mut cycles) = self.after_held(code_ids, cycles);
        let counted = self.count_runs(&code_ids, &cycles, true);
        let heads = heads_of(&jumps_back(&self.wave_runs));
        self.iterations
            .add_runs(&code_ids, &cycles, &self.run_ends, &heads);
        self.iterations
            .carry_over(&code_ids[..counted], &cycles[..counted]);
        self.held = (code_ids.split_off(counted), cycles.split_off(counted));
    }

    /// Adds a wave, or the rest of one: each instruction's id and starting cycle, in order. The time
    /// of one with [`NO_CODE`] goes to the one before. The last has none.
    pub fn add_wave(&mut self, code_ids: &[i32], cycles: &[i64]) {
        // A search that cannot end early is vectorised.
        let has_unknown = code_ids
            .iter()
            .fold(false, |any, &id| any | (id == NO_CODE));
        if has_unknown || code_ids.len() != cycles.len() || !self.held.0.is_empty() {
            let (code_ids, cycles) = self.after_held(code_ids, cycles);
            return self.add_wave(&code_ids, &cycles);
        }
        self.count_runs(code_ids, cycles, false);
        let jumps = jumps_back(&self.wave_runs);
        let runs = self.take_wave_runs();
        let blocks = blocks(
            runs.iter()
                .map(|(run, count)| (run.first, run.last, *count)),
        );
        let mut cycles_before = Vec::with_capacity(blocks.len() + 1);
        let mut sum = 0_i64;
        for &Block { first, last, .. } in &blocks {
            cycles_before.push(sum);
            let totals = self.cycles.range(first, last).iter_mut();
            for (total, own) in totals.zip(self.wave_cycles.range(first, last)) {
                sum = sum.wrapping_add(*own);
                *total = total.wrapping_add(std::mem::take(own));
            }
            *self.waves.entry((first, last)).or_default() += 1;
        }
        cycles_before.push(sum);

        self.note_jumps_back(&jumps, &blocks, &cycles_before);
        self.iterations
            .add_runs(code_ids, cycles, &self.run_ends, &heads_of(&jumps));
        self.iterations.end_wave();
    }

    /// Takes what is held, and appends the instructions that have an id.
    fn after_held(&mut self, code_ids: &[i32], cycles: &[i64]) -> (Vec<i32>, Vec<i64>) {
        let pairs = code_ids.iter().copied().zip(cycles.iter().copied());
        let mut joined = std::mem::take(&mut self.held);
        joined.extend(pairs.filter(|&(id, _)| id != NO_CODE));
        joined
    }

    /// Adds to `wave_cycles` and `wave_runs`, and fills `run_ends`. If the wave `continues`, the last
    /// run is left out. Returns how many instructions were counted.
    fn count_runs(&mut self, code_ids: &[i32], cycles: &[i64], continues: bool) -> usize {
        let mut start = 0;
        self.run_ends.clear();
        while start < code_ids.len() {
            let end = start + run_length(&code_ids[start..]);
            if continues && end == code_ids.len() {
                break;
            }
            let run = Run {
                first: code_ids[start],
                last: code_ids[end - 1],
                next: code_ids.get(end).copied(),
            };
            let times = cycles[start..].iter().zip(&cycles[start + 1..]);
            let totals = self.wave_cycles.range(run.first, run.last).iter_mut();
            for (total, (begin, next)) in totals.zip(times) {
                *total = total.wrapping_add(next.wrapping_sub(*begin));
            }
            let count = self.runs.entry(run).or_default();
            if count.in_this_wave == 0 {
                self.wave_runs.push(run);
            }
            count.in_this_wave += 1;
            self.run_ends.push(end);
            start = end;
        }
        start
    }

    /// Ends the count of a wave's runs, and returns them with their counts.
    fn take_wave_runs(&mut self) -> Vec<(Run, i64)> {
        let counted = self.wave_runs.drain(..).map(|run| {
            let count = self.runs.entry(run).or_default();
            count.in_all_waves += count.in_this_wave;
            (run, std::mem::take(&mut count.in_this_wave))
        });
        counted.collect()
    }

    /// `cycles_before` has the wave's cycles below each of its `blocks`, and then in all of them.
    fn note_jumps_back(&mut self, jumps: &[(i32, i32)], blocks: &[Block], cycles_before: &[i64]) {
        for (index, &(head, source)) in jumps.iter().enumerate() {
            let start = blocks.partition_point(|block| block.first < head);
            let end = blocks.partition_point(|block| block.last <= source);
            let cycles = cycles_before[end].wrapping_sub(cycles_before[start]);
            let mean = cycles as f64 / blocks[start].hits as f64;
            let higher = jumps.get(index + 1).filter(|higher| higher.0 == head);
            let jump = JumpBack {
                head,
                source,
                higher_source: higher.map(|higher| higher.1),
            };
            let (least, most) = self
                .cycles_per_iteration
                .entry(jump)
                .or_insert((mean, mean));
            (*least, *most) = (least.min(mean), most.max(mean));
        }
    }

    /// The loops in the order of their heads. `code` is in the order of its ids.
    ///
    /// `None` if the jumps are too tangled to sort out in a few seconds, as only damage makes them.
    pub fn loops(&self, code: &[Code]) -> Option<Vec<LoopTotal>> {
        if self.cycles_per_iteration.is_empty() {
            return Some(Vec::new());
        }
        let undescribed = Code::default();
        let describe = |code_id| {
            let found = code.binary_search_by_key(&code_id, |row| row.code_id);
            found.map_or(&undescribed, |index| &code[index])
        };
        let runs = self.runs.iter();
        let runs = Vec::from_iter(runs.map(|(run, count)| (*run, count.in_all_waves)));
        let mut loops = graph::loops(&runs, &self.cycles, describe)?;

        let waves = self.waves.iter();
        let waves = blocks(waves.map(|(&(first, last), &count)| (first, last, count)));
        for found in &mut loops {
            let head = waves.partition_point(|block| block.last < found.head_code_id);
            found.waves = waves[head].hits;
        }
        for (jump, &(least, most)) in &self.cycles_per_iteration {
            let Ok(index) = loops.binary_search_by_key(&jump.head, |it| it.head_code_id) else {
                continue;
            };
            // A wave counts with its highest jump from within the loop.
            let found = &mut loops[index];
            let is_within = |source| source <= found.tail_code_id;
            if is_within(jump.source) && !jump.higher_source.is_some_and(is_within) {
                let min = found.min_wave_cycles_per_iteration.get_or_insert(least);
                *min = min.min(least);
                let max = found.max_wave_cycles_per_iteration.get_or_insert(most);
                *max = max.max(most);
            }
        }
        self.iterations.set_percentiles(&mut loops);
        Some(loops)
    }
}

/// The distinct (head, source) of the jumps back, in rising order.
fn jumps_back(runs: &[Run]) -> Vec<(i32, i32)> {
    let jumps = runs.iter().filter_map(|run| Some((run.next?, run.last)));
    let mut jumps = Vec::from_iter(jumps.filter(|(head, source)| head <= source));
    jumps.sort_unstable();
    jumps.dedup();
    jumps
}

fn heads_of(jumps: &[(i32, i32)]) -> Vec<i32> {
    let mut heads = Vec::from_iter(jumps.iter().map(|&(head, _)| head));
    heads.dedup();
    heads
}
