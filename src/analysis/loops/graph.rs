//! Finds loops in the graph of which instruction followed which.

use std::collections::{BTreeMap, BTreeSet};

/// All the times that one instruction was followed by one other.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub code_id: i64,
    /// `None` at the end of a wave.
    pub next_code_id: Option<i64>,
    pub count: i64,
    /// From the start of the one to the start of the other, summed.
    pub cycles: i64,
    pub kernel_id: Option<i64>,
    pub is_call: bool,
    /// It jumps to an address in registers, as a return does.
    pub is_indirect: bool,
    pub is_matrix: bool,
    pub nominal_cycles: Option<i64>,
}

#[derive(Debug)]
pub struct Loop {
    pub head_code_id: i64,
    pub tail_code_id: i64,
    /// The number of loops that hold it.
    pub depth: i64,
    pub back_edges: i64,
    pub iterations: i64,
    pub cycles: i64,
    /// Those outside the loops that it holds.
    pub self_cycles: i64,
    pub matrix_instructions: i64,
    pub matrix_cycles: Option<i64>,
}

/// The steps from one instruction. A node's position is its place in the program.
type Node<'a> = &'a [Step];

/// Where control went from a node, and how often.
#[derive(Clone, Copy)]
struct Edge {
    to: usize,
    count: i64,
}

/// The nodes from `head` to `tail`, and how often control went back to `head`.
struct Extent {
    head: usize,
    tail: usize,
    back_edges: i64,
}

/// `steps` are those of one capture, ordered by `code_id`.
pub fn loops(steps: &[Step]) -> Vec<Loop> {
    let nodes: Vec<Node> = steps.chunk_by(|a, b| a.code_id == b.code_id).collect();
    let extents = extents(&edges(&nodes));

    // Heads ascend, so the innermost loop claims an instruction last.
    let mut innermost_head = vec![None; nodes.len()];
    for extent in &extents {
        innermost_head[extent.head..=extent.tail].fill(Some(extent.head));
    }
    let mut loops = Vec::new();
    for (
        position,
        &Extent {
            head,
            tail,
            back_edges,
        },
    ) in extents.iter().enumerate()
    {
        let body = || nodes[head..=tail].iter().copied().flatten();
        let own_nodes = (head..=tail).filter(|&node| innermost_head[node] == Some(head));
        let matrix = || body().filter(|step| step.is_matrix);
        let outer_loops = extents[..position]
            .iter()
            .filter(|outer| outer.tail >= tail);
        loops.push(Loop {
            head_code_id: nodes[head][0].code_id,
            tail_code_id: nodes[tail][0].code_id,
            depth: outer_loops.count() as i64,
            back_edges,
            iterations: total(nodes[head].iter().map(|step| step.count)),
            cycles: total(body().map(|step| step.cycles)),
            self_cycles: total(
                own_nodes
                    .flat_map(|node| nodes[node])
                    .map(|step| step.cycles),
            ),
            matrix_instructions: total(matrix().map(|step| step.count)),
            matrix_cycles: matrix().try_fold(0_i64, |sum, step| {
                sum.checked_add(step.count.checked_mul(step.nominal_cycles?)?)
            }),
        });
    }
    loops
}

fn total(terms: impl Iterator<Item = i64>) -> i64 {
    terms.fold(0, i64::saturating_add)
}

/// The edges from each node. A call leads to the instruction after it, and a return nowhere.
fn edges(nodes: &[Node]) -> Vec<Vec<Edge>> {
    let target = |from: usize, step: &Step| {
        if step.is_call {
            return Some(from + 1).filter(|&next| next < nodes.len());
        }
        let to = nodes
            .binary_search_by_key(&step.next_code_id?, |node| node[0].code_id)
            .ok()?;
        let is_return = to > 0 && nodes[to - 1][0].is_call && step.is_indirect;
        let is_to_other_function = to <= from && nodes[to][0].kernel_id != step.kernel_id;
        (!is_return && !is_to_other_function).then_some(to)
    };
    let edges_from = |(from, steps): (usize, &Node)| {
        let edge = |step: &Step| {
            Some(Edge {
                to: target(from, step)?,
                count: step.count,
            })
        };
        steps.iter().filter_map(edge).collect()
    };
    nodes.iter().enumerate().map(edges_from).collect()
}

/// A loop for each node that back edges lead to, in the order of those heads.
fn extents(edges: &[Vec<Edge>]) -> Vec<Extent> {
    let mut back_edges_by_head = BTreeMap::<usize, BTreeMap<usize, i64>>::new();
    for (from, edges) in edges.iter().enumerate() {
        for edge in edges.iter().filter(|edge| edge.to <= from) {
            back_edges_by_head
                .entry(edge.to)
                .or_default()
                .insert(from, edge.count);
        }
    }
    let extent = |(head, back_edges)| {
        let closing = closing_edges(edges, head, back_edges);
        let tail = *closing.keys().next_back()?;
        Some(Extent {
            head,
            tail,
            back_edges: total(closing.into_values()),
        })
    };
    back_edges_by_head.into_iter().filter_map(extent).collect()
}

/// Keeps the back edges, by their source, that control can reach from `head` without passing before
/// it. The others only rejoin the main path from code that the compiler put out of line.
fn closing_edges(
    edges: &[Vec<Edge>],
    head: usize,
    mut back_edges: BTreeMap<usize, i64>,
) -> BTreeMap<usize, i64> {
    let (mut seen, mut pending) = (BTreeSet::from([head]), BTreeSet::from([head]));
    let mut closing = BTreeMap::new();
    // Lowest first, so that the search seldom leaves the loop's body.
    while !back_edges.is_empty()
        && let Some(node) = pending.pop_first()
    {
        closing.extend(back_edges.remove_entry(&node));
        let targets = edges[node].iter().map(|edge| edge.to);
        pending.extend(targets.filter(|&to| to > head && seen.insert(to)));
    }
    closing
}

#[cfg(test)]
mod tests {
    use super::*;

    /// (head, tail, depth, iterations) of the loops in one wave's `path`.
    fn found(path: &[i64], calls: &[i64], returns: &[i64]) -> Vec<[i64; 4]> {
        let mut counts = BTreeMap::new();
        for (at, &code_id) in path.iter().enumerate() {
            *counts
                .entry((code_id, path.get(at + 1).copied()))
                .or_default() += 1;
        }
        let steps = counts.into_iter().map(|((code_id, next_code_id), count)| {
            let (is_call, is_indirect) = (calls.contains(&code_id), returns.contains(&code_id));
            Step {
                code_id,
                next_code_id,
                count,
                is_call,
                is_indirect,
                ..Step::default()
            }
        });
        let loops = loops(&steps.collect::<Vec<_>>());
        loops
            .iter()
            .map(|found| {
                [
                    found.head_code_id,
                    found.tail_code_id,
                    found.depth,
                    found.iterations,
                ]
            })
            .collect()
    }

    #[test]
    fn an_instruction_that_follows_itself_is_a_loop() {
        assert_eq!(found(&[1, 5, 5, 5, 9], &[], &[]), [[5, 5, 0, 3]]);
    }

    #[test]
    fn a_jump_back_from_code_out_of_line_is_no_loop() {
        assert_eq!(
            found(&[1, 2, 90, 3, 4, 1, 2, 90, 3, 4, 5], &[], &[]),
            [[1, 4, 0, 2]]
        );
    }

    #[test]
    fn calls_and_returns_are_no_loops_wherever_the_function_lies() {
        assert_eq!(
            found(&[1, 90, 91, 2, 3, 90, 91, 4], &[1, 3], &[91]),
            [[0; 4]; 0]
        );
        assert_eq!(
            found(&[10, 11, 1, 2, 12, 10, 11, 1, 2, 12, 13], &[11], &[2]),
            [[10, 12, 0, 2]]
        );
    }
}
