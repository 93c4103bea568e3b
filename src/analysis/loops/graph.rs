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

/// `steps` are those of one capture, ordered by `code_id`.
pub fn loops(steps: &[Step]) -> Vec<Loop> {
    let nodes: Vec<_> = steps.chunk_by(|a, b| a.code_id == b.code_id).collect();
    let edges = edges(&nodes);
    let mut sources = BTreeMap::<usize, BTreeMap<usize, i64>>::new();
    for (from, edges) in edges.iter().enumerate() {
        for &(to, count) in edges.iter().filter(|&&(to, _)| to <= from) {
            sources.entry(to).or_default().insert(from, count);
        }
    }
    let extents = sources.into_iter().filter_map(|(head, sources)| {
        let closing = reached(&edges, head, sources);
        Some((
            head,
            closing.last()?.0,
            total(closing.iter().map(|&(_, count)| count)),
        ))
    });
    let extents: Vec<_> = extents.collect();

    // Heads ascend, so the innermost loop claims an instruction last.
    let mut owners = vec![None; nodes.len()];
    extents
        .iter()
        .for_each(|&(head, tail, _)| owners[head..=tail].fill(Some(head)));
    let measure = |(position, &(head, tail, back_edges)): (usize, &(usize, usize, i64))| {
        let body = || nodes[head..=tail].iter().copied().flatten();
        let own = (head..=tail)
            .filter(|&node| owners[node] == Some(head))
            .flat_map(|node| nodes[node]);
        let matrix = || body().filter(|step| step.is_matrix);
        Loop {
            head_code_id: nodes[head][0].code_id,
            tail_code_id: nodes[tail][0].code_id,
            depth: extents[..position]
                .iter()
                .filter(|outer| outer.1 >= tail)
                .count() as i64,
            back_edges,
            iterations: total(nodes[head].iter().map(|step| step.count)),
            cycles: total(body().map(|step| step.cycles)),
            self_cycles: total(own.map(|step| step.cycles)),
            matrix_instructions: total(matrix().map(|step| step.count)),
            matrix_cycles: matrix().try_fold(0_i64, |sum, step| {
                sum.checked_add(step.count.checked_mul(step.nominal_cycles?)?)
            }),
        }
    };
    extents.iter().enumerate().map(measure).collect()
}

fn total(terms: impl Iterator<Item = i64>) -> i64 {
    terms.fold(0, i64::saturating_add)
}

/// For each node, where control went and how often. A call leads to the instruction after it, and a return nowhere.
fn edges(nodes: &[&[Step]]) -> Vec<Vec<(usize, i64)>> {
    let edge = |from: usize, step: &Step| {
        if step.is_call {
            return (from + 1 < nodes.len()).then_some((from + 1, step.count));
        }
        let to = nodes
            .binary_search_by_key(&step.next_code_id?, |node| node[0].code_id)
            .ok()?;
        let is_return = to > 0 && nodes[to - 1][0].is_call && step.is_indirect;
        let is_to_other_function = to <= from && nodes[to][0].kernel_id != step.kernel_id;
        (!is_return && !is_to_other_function).then_some((to, step.count))
    };
    nodes
        .iter()
        .enumerate()
        .map(|(from, steps)| steps.iter().filter_map(|step| edge(from, step)).collect())
        .collect()
}

/// The `sources` to which control can get from `head` without passing before it. The others only rejoin the main
/// path from code that the compiler put out of line.
fn reached(
    edges: &[Vec<(usize, i64)>],
    head: usize,
    mut sources: BTreeMap<usize, i64>,
) -> Vec<(usize, i64)> {
    let (mut seen, mut pending, mut found) =
        (BTreeSet::from([head]), BTreeSet::from([head]), Vec::new());
    // Lowest first, so that the search seldom leaves the loop's body.
    while let Some(node) = pending.pop_first().filter(|_| !sources.is_empty()) {
        found.extend(sources.remove_entry(&node));
        pending.extend(
            edges[node]
                .iter()
                .map(|&(to, _)| to)
                .filter(|&to| to > head && seen.insert(to)),
        );
    }
    found.sort_unstable();
    found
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
