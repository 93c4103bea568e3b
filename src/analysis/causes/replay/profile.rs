//! What the replay finds in a capture, or in a group of them.

use std::collections::{BTreeMap, HashMap};

use rustc_hash::FxHashMap;

use super::code::Instruction;
use super::histogram::Histogram;
use crate::analysis::causes::activity::Activity;

pub fn add(total: &mut i64, amount: i64) {
    *total = total.saturating_add(amount);
}

/// How the executions of a memory instruction met a wait.
#[derive(Clone, Default)]
pub struct Blame {
    /// The stall of the waits that it ended.
    pub cycles: i64,
    /// From its issue to the wait's first attempt, for each execution that was retired.
    pub lead: Histogram,
    /// From its issue to the wait's release, where it ended a wait that stalled.
    pub latency: Histogram,
    /// [`Access::work_before`](super::queues::Access::work_before), for the same executions.
    pub work_before: Histogram,
}

impl Blame {
    fn merge(&mut self, other: &Self) {
        add(&mut self.cycles, other.cycles);
        self.lead.merge(&other.lead);
        self.latency.merge(&other.latency);
        self.work_before.merge(&other.work_before);
    }
}

/// The barrier episodes whose laggards have one barrier and one cause.
#[derive(Debug, Default, PartialEq)]
pub struct Skew {
    pub episodes: i64,
    /// The waves that met, summed over the episodes.
    pub waves: i64,
    pub cycles: i64,
    /// The same cycles, by the laggard's longest instruction of the cause's class.
    pub by_instruction: BTreeMap<usize, i64>,
}

/// By the laggard's barrier and cause.
pub type Skews = BTreeMap<(usize, Activity), Skew>;

impl Skew {
    pub fn main_instruction(&self) -> Option<usize> {
        let most = self.by_instruction.iter().max_by_key(|&(_, cycles)| cycles);
        most.map(|(&position, _)| position)
    }
}

/// Instructions are named by their position in `code`.
#[derive(Default)]
pub struct Profile {
    /// Whether there were rows in `instructions`. If not, it has only `code`.
    pub is_replayed: bool,
    /// Of all traced waves.
    pub lifetime_cycles: i64,
    /// The executed instructions.
    pub code: Vec<Instruction>,
    /// By memory instruction and wait.
    pub blame: FxHashMap<(usize, usize), Blame>,
    /// By wait: the stall that cannot be put down to one access.
    pub ambiguous_cycles: BTreeMap<usize, i64>,
    /// The few cycles of the waits that had nothing to wait for.
    pub unneeded_wait_cycles: i64,
    pub skews: Skews,
}

/// All the blame of one memory instruction.
#[derive(Default)]
pub struct TotalBlame {
    pub blame: Blame,
    /// The wait at which it got most.
    pub wait: usize,
}

impl Profile {
    /// `cycles` as a percentage of lifetime.
    pub fn share_percent(&self, cycles: i64) -> Option<f64> {
        (self.lifetime_cycles != 0).then(|| 100.0 * cycles as f64 / self.lifetime_cycles as f64)
    }

    /// By memory instruction, for those that a wait retired.
    pub fn blame_by_access(&self) -> BTreeMap<usize, TotalBlame> {
        let mut pairs = Vec::from_iter(&self.blame);
        pairs.sort_by_cached_key(|&(&(_, wait), blame)| (blame.cycles, blame.lead.count(), wait));
        let mut totals = BTreeMap::<_, TotalBlame>::new();
        for (&(access, wait), blame) in pairs {
            let total = totals.entry(access).or_default();
            total.blame.merge(blame);
            total.wait = wait;
        }
        totals
    }

    /// Adds another capture of the group.
    pub fn merge(&mut self, other: Self) {
        self.is_replayed |= other.is_replayed;
        add(&mut self.lifetime_cycles, other.lifetime_cycles);
        let here = self.merge_code(other.code);
        for ((access, wait), blame) in other.blame {
            let pair = (here[access], here[wait]);
            self.blame.entry(pair).or_default().merge(&blame);
        }
        for (wait, cycles) in other.ambiguous_cycles {
            add(self.ambiguous_cycles.entry(here[wait]).or_default(), cycles);
        }
        add(&mut self.unneeded_wait_cycles, other.unneeded_wait_cycles);
        for ((barrier, cause), skew) in other.skews {
            let total = self.skews.entry((here[barrier], cause)).or_default();
            total.episodes += skew.episodes;
            total.waves += skew.waves;
            add(&mut total.cycles, skew.cycles);
            for (position, cycles) in skew.by_instruction {
                add(
                    total.by_instruction.entry(here[position]).or_default(),
                    cycles,
                );
            }
        }
    }

    /// Matches instructions by kernel, address and text, and returns their positions here.
    fn merge_code(&mut self, code: Vec<Instruction>) -> Vec<usize> {
        fn site(one: &Instruction) -> (Option<&str>, i64, Option<&str>) {
            let address = one.address.unwrap_or(one.code_id.into());
            (one.kernel_name.as_deref(), address, one.text.as_deref())
        }
        let known: HashMap<_, _> = self.code.iter().map(site).zip(0_usize..).collect();
        let matches = Vec::from_iter(code.iter().map(|one| known.get(&site(one)).copied()));

        let mut positions = Vec::new();
        for (instruction, position) in code.into_iter().zip(matches) {
            positions.push(position.unwrap_or(self.code.len()));
            let Some(total) = position.map(|position| &mut self.code[position]) else {
                self.code.push(instruction);
                continue;
            };
            add(&mut total.hits, instruction.hits);
            add(
                &mut total.total_duration_cycles,
                instruction.total_duration_cycles,
            );
            add(&mut total.total_idle_cycles, instruction.total_idle_cycles);
        }
        positions
    }
}
