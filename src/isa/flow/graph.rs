//! Finds loops in the graph of which block followed which. A node is a block's position.

use std::collections::{BTreeMap, BTreeSet};

use super::Run;
use super::blocks::{Block, blocks};
use crate::isa::sums::SumsByCode;
use crate::model::{Code, LoopTotal};

const CALLS: [&str; 3] = ["s_swappc", "s_swap_pc", "s_call"];

/// They jump to an address in registers, as a return does.
const INDIRECT_JUMPS: [&str; 2] = ["s_setpc", "s_set_pc"];

/// The work grows with loops times blocks, so it is limited to this many steps.
const MAX_STEPS: usize = 1 << 30;

/// What following one edge costs, in steps.
const STEPS_PER_EDGE: usize = 32;

/// For one node: where control went, and how often.
type Edges = BTreeMap<usize, i64>;

/// The nodes from `head` to `tail`, and how often control went back to `head`.
struct Extent {
    head: usize,
    tail: usize,
    back_edges: i64,
}

/// The steps that are left.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }
}

/// The loops without their figures of single waves and iterations. `None` if they take too many steps.
pub fn loops<'a>(
    runs: &[(Run, i64)],
    cycles: &SumsByCode,
    describe: impl Fn(i32) -> &'a Code,
) -> Option<Vec<LoopTotal>> {
    let blocks = blocks(
        runs.iter()
            .map(|(run, count)| (run.first, run.last, *count)),
    );
    let cycles = Vec::from_iter(blocks.iter().map(|it| cycles.sum(it.first, it.last)));
    let mut budget = Budget(MAX_STEPS);
    let extents = extents(&edges(runs, &blocks, &describe), &mut budget)?;

    // Heads ascend, so the innermost loop claims a block last.
    let mut innermost_head = vec![None; blocks.len()];
    for (position, extent) in extents.iter().enumerate() {
        budget.spend(position + extent.tail - extent.head)?;
        innermost_head[extent.head..=extent.tail].fill(Some(extent.head));
    }
    let totals = |(position, extent): (usize, &Extent)| {
        let (head, tail) = (extent.head, extent.tail);
        let own_nodes = (head..=tail).filter(|&node| innermost_head[node] == Some(head));
        let earlier = extents[..position].iter();
        let (first, last) = (describe(blocks[head].first), describe(blocks[tail].last));
        LoopTotal {
            head_code_id: blocks[head].first,
            tail_code_id: blocks[tail].last,
            kernel_id: first.kernel_id,
            head_address: first.address,
            tail_address: last.address,
            // The closing branch carries the line of the loop statement.
            source_file: last.source_file.clone(),
            source_line: last.source_line,
            depth: earlier.filter(|outer| outer.tail >= tail).count() as i64,
            back_edges: extent.back_edges,
            iterations: blocks[head].hits,
            loop_cycles: total(cycles[head..=tail].iter().copied()),
            self_cycles: total(own_nodes.map(|node| cycles[node])),
            ..LoopTotal::default()
        }
    };
    Some(extents.iter().enumerate().map(totals).collect())
}

fn total(terms: impl Iterator<Item = i64>) -> i64 {
    terms.fold(0, i64::saturating_add)
}

fn is_one_of(starts: &[&str], instruction: &Code) -> bool {
    let mnemonic = instruction.mnemonic.as_deref().unwrap_or_default();
    starts.iter().any(|start| mnemonic.starts_with(start))
}

/// The edges from each node. A call leads to the node after it, and a return nowhere.
fn edges<'a>(
    runs: &[(Run, i64)],
    blocks: &[Block],
    describe: impl Fn(i32) -> &'a Code,
) -> Vec<Edges> {
    let node_of = |code_id| blocks.partition_point(|block| block.last < code_id);
    let mut edges = vec![Edges::new(); blocks.len()];
    let mut fall_throughs = Vec::from_iter(blocks.iter().map(|block| block.hits));
    for &(run, count) in runs {
        let from = node_of(run.last);
        fall_throughs[from] -= count;
        if let Some(next) = run.next {
            *edges[from].entry(node_of(next)).or_default() += count;
        }
    }

    let exits = Vec::from_iter(blocks.iter().map(|block| describe(block.last)));
    let function_of = |node: usize| describe(blocks[node].first).kernel_id;
    for (from, (edges, exit)) in edges.iter_mut().zip(&exits).enumerate() {
        // Without disassembly, a call is a jump to another function whose next instruction ran too.
        let is_unnamed_call = exit.mnemonic.is_none()
            && edges.keys().any(|&to| function_of(to) != exit.kernel_id)
            && blocks.get(from + 1).is_some_and(|next| {
                next.first - 1 == blocks[from].last && function_of(from + 1) == exit.kernel_id
            });
        if is_unnamed_call || is_one_of(&CALLS, exit) {
            edges.clear();
            edges.extend((from + 1 < blocks.len()).then_some((from + 1, blocks[from].hits)));
            continue;
        }
        if fall_throughs[from] > 0 {
            *edges.entry(from + 1).or_default() += fall_throughs[from];
        }
        let is_indirect = is_one_of(&INDIRECT_JUMPS, exit);
        edges.retain(|&to, _| {
            let is_return = is_indirect && to > 0 && is_one_of(&CALLS, exits[to - 1]);
            let is_to_other_function = to <= from && function_of(to) != exit.kernel_id;
            !is_return && !is_to_other_function
        });
    }
    edges
}

/// A loop for each node that back edges lead to, in the order of those heads.
fn extents(edges: &[Edges], budget: &mut Budget) -> Option<Vec<Extent>> {
    let mut back_edges_by_head = BTreeMap::<usize, Edges>::new();
    for (from, edges) in edges.iter().enumerate() {
        for (&to, &count) in edges.range(..=from) {
            let sources = back_edges_by_head.entry(to).or_default();
            sources.insert(from, count);
        }
    }
    let mut extents = Vec::new();
    for (head, back_edges) in back_edges_by_head {
        let closing = closing_edges(edges, head, back_edges, budget)?;
        if let Some((&tail, _)) = closing.last_key_value() {
            extents.push(Extent {
                head,
                tail,
                back_edges: total(closing.into_values()),
            });
        }
    }
    Some(extents)
}

/// Keeps the back edges, by their source, that control can reach from `head` without passing before
/// it. The others only rejoin the main path from code that the compiler put out of line.
fn closing_edges(
    edges: &[Edges],
    head: usize,
    mut back_edges: Edges,
    budget: &mut Budget,
) -> Option<Edges> {
    let (mut seen, mut pending) = (BTreeSet::from([head]), BTreeSet::from([head]));
    let mut closing = Edges::new();
    // Lowest first, so that the search seldom leaves the loop's body.
    while !back_edges.is_empty()
        && let Some(node) = pending.pop_first()
    {
        budget.spend(STEPS_PER_EDGE * edges[node].len())?;
        closing.extend(back_edges.remove_entry(&node));
        let targets = edges[node].keys().copied();
        pending.extend(targets.filter(|&to| to > head && seen.insert(to)));
    }
    Some(closing)
}
