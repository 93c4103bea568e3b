//! Computes a window function. Polars has no frames with SQL's rules for ties and NULLs.

use std::ops::Range;

use polars::chunked_array::ops::sort::arg_sort;
use polars::prelude::*;

use super::operators::OVERFLOW;

/// Where a NULL order key lies in a RANGE frame: further from any value than a distance reaches.
const NULL_COORDINATE: i128 = 1 << 100;

#[derive(Clone)]
pub struct WindowDefinition {
    /// How many of the keys are partition keys.
    pub partition_keys: usize,
    /// For the partition keys, then the order keys.
    pub order: SortMultipleOptions,
    /// RANGE and not ROWS: an offset is a distance in the order key, and ties share a frame.
    pub is_range: bool,
    pub start: FrameBound,
    pub end: FrameBound,
}

#[derive(Clone, Copy)]
pub enum FrameBound {
    /// UNBOUNDED PRECEDING.
    Start,
    /// Negative for PRECEDING, and 0 for CURRENT ROW.
    Offset(i128),
    /// UNBOUNDED FOLLOWING.
    End,
}

#[derive(Clone, Copy)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(usize),
    /// `lag` and `lead`: the first input so many rows on, or the second if there is no such row.
    Shifted(i64),
    Nth(usize),
    Last,
    Least,
    Greatest,
    Sum,
}

/// Where a row lies once the rows are sorted.
struct RowPosition {
    row: usize,
    partition: Range<usize>,
    /// The rows that tie with it.
    peers: Range<usize>,
    dense_rank: usize,
}

impl WindowDefinition {
    /// `columns` are the keys and then the inputs, in any row order. The result is in that order.
    pub fn evaluate(&self, function: WindowFunction, columns: &[Column]) -> PolarsResult<Column> {
        let key_count = self.order.descending.len();
        let columns: Vec<_> = columns.iter().map(Column::rechunk).collect();
        let sorting = arg_sort(&columns[..key_count], self.order.clone())?;
        let sorted = columns
            .iter()
            .map(|column| column.take(&sorting))
            .collect::<PolarsResult<Vec<_>>>()?;
        let (keys, inputs) = sorted.split_at(key_count);
        let positions = row_positions(
            &key_changes(&keys[..self.partition_keys])?,
            &key_changes(keys)?,
        );
        let results = self.compute(function, &positions, &self.coordinates(keys)?, inputs)?;
        Ok(results
            .take(&inverse_permutation(&sorting))?
            .with_name(columns[0].name().clone()))
    }

    fn compute(
        &self,
        function: WindowFunction,
        positions: &[RowPosition],
        coordinates: &[i128],
        inputs: &[Column],
    ) -> PolarsResult<Column> {
        let frames = || positions.iter().map(|at| self.frame(at, coordinates));
        let from_one = |count: &dyn Fn(&RowPosition) -> usize| {
            Ok(Column::new(
                "".into(),
                positions
                    .iter()
                    .map(|at| count(at) as i64 + 1)
                    .collect::<Vec<_>>(),
            ))
        };
        let share = |share: fn(&RowPosition) -> (usize, usize)| {
            let shares = positions
                .iter()
                .map(share)
                .map(|(part, whole)| part as f64 / whole.max(1) as f64);
            Ok(Column::new("".into(), shares.collect::<Vec<_>>()))
        };
        match function {
            WindowFunction::RowNumber => from_one(&|at| at.row - at.partition.start),
            WindowFunction::Rank => from_one(&|at| at.peers.start - at.partition.start),
            WindowFunction::DenseRank => from_one(&|at| at.dense_rank),
            WindowFunction::Ntile(buckets) => {
                from_one(&|at| bucket(at.row - at.partition.start, at.partition.len(), buckets))
            }
            WindowFunction::PercentRank => {
                share(|at| (at.peers.start - at.partition.start, at.partition.len() - 1))
            }
            WindowFunction::CumeDist => {
                share(|at| (at.peers.end - at.partition.start, at.partition.len()))
            }
            WindowFunction::Shifted(rows) => {
                let mut values_then_defaults = inputs[0].clone();
                values_then_defaults.append(&inputs[1])?;
                let source = |at: &RowPosition| {
                    let shifted = at.row.checked_add_signed(rows as isize);
                    shifted
                        .filter(|row| at.partition.contains(row))
                        .or(Some(positions.len() + at.row))
                };
                picked(&values_then_defaults, positions.iter().map(source))
            }
            WindowFunction::Nth(n) => {
                picked(&inputs[0], frames().map(|mut frame| frame.nth(n - 1)))
            }
            WindowFunction::Last => picked(&inputs[0], frames().map(Iterator::last)),
            WindowFunction::Least | WindowFunction::Greatest => {
                let descending = matches!(function, WindowFunction::Greatest);
                let best_first = inputs[0].arg_sort(SortOptions {
                    descending,
                    nulls_last: true,
                    ..Default::default()
                });
                let ranks = inverse_permutation(&best_first).iter().collect();
                let best = fold_frames(ranks, frames(), IdxSize::min);
                picked(
                    &inputs[0].take(&best_first)?,
                    best.map(|rank| rank.map(|rank| rank as usize)),
                )
            }
            WindowFunction::Sum if inputs[0].dtype().is_float() => {
                let sums = fold_frames(inputs[0].f64()?.iter().collect(), frames(), |a, b| a + b);
                Ok(Column::new("".into(), sums.collect::<Vec<_>>()))
            }
            WindowFunction::Sum => {
                let values = inputs[0]
                    .i64()?
                    .iter()
                    .map(|value| value.map(i128::from))
                    .collect();
                let sums = fold_frames(values, frames(), |a, b| a + b)
                    .map(|sum| sum.map(i64::try_from).transpose());
                let sums = sums
                    .collect::<Result<Vec<_>, _>>()
                    .map_err(|_| PolarsError::ComputeError(OVERFLOW.into()))?;
                Ok(Column::new("".into(), sums))
            }
        }
    }

    /// The order key as a number that grows along a partition, if the frame has a distance in it.
    fn coordinates(&self, keys: &[Column]) -> PolarsResult<Vec<i128>> {
        let is_distance = |bound| matches!(bound, FrameBound::Offset(offset) if offset != 0);
        if !self.is_range || !(is_distance(self.start) || is_distance(self.end)) {
            return Ok(Vec::new());
        }
        let key = self.partition_keys;
        let sign = if self.order.descending[key] { -1 } else { 1 };
        let far = if self.order.nulls_last[key] {
            NULL_COORDINATE
        } else {
            -NULL_COORDINATE
        };
        Ok(keys[key]
            .cast(&DataType::Int64)?
            .i64()?
            .iter()
            .map(|key| key.map_or(far, |key| sign * i128::from(key)))
            .collect())
    }

    fn frame(&self, at: &RowPosition, coordinates: &[i128]) -> Range<usize> {
        let Range { start, end } = at.partition;
        let edge = |bound, is_end: bool| match bound {
            FrameBound::Start => start,
            FrameBound::End => end,
            FrameBound::Offset(rows) if !self.is_range => {
                (at.row as i128 + rows + i128::from(is_end)).clamp(start as i128, end as i128)
                    as usize
            }
            // The frame of a row with a NULL key is the rows with a NULL key.
            FrameBound::Offset(distance)
                if distance == 0 || coordinates[at.row].abs() == NULL_COORDINATE =>
            {
                if is_end {
                    at.peers.end
                } else {
                    at.peers.start
                }
            }
            FrameBound::Offset(distance) => {
                let limit = coordinates[at.row] + distance + i128::from(is_end);
                start + coordinates[start..end].partition_point(|&coordinate| coordinate < limit)
            }
        };
        edge(self.start, false)..edge(self.end, true)
    }
}

/// Where each row stands in `order`.
fn inverse_permutation(order: &IdxCa) -> IdxCa {
    let mut positions = vec![0; order.len()];
    order
        .into_no_null_iter()
        .zip(0..)
        .for_each(|(row, position)| positions[row as usize] = position);
    IdxCa::from_vec("".into(), positions)
}

/// For each row, whether any key differs from the row before.
fn key_changes(keys: &[Column]) -> PolarsResult<Vec<bool>> {
    let mut changes = vec![false; keys[0].len()];
    for key in keys.iter().map(Column::as_materialized_series) {
        let differs = key.not_equal_missing(&key.shift(1))?;
        changes
            .iter_mut()
            .zip(differs.iter())
            .for_each(|(change, differs)| *change |= differs == Some(true));
    }
    Ok(changes)
}

fn row_positions(partition_starts: &[bool], peer_starts: &[bool]) -> Vec<RowPosition> {
    let mut positions = Vec::with_capacity(peer_starts.len());
    for partition in partition_starts.chunk_by(|_, starts| !starts) {
        let partition = positions.len()..positions.len() + partition.len();
        for (dense_rank, peers) in peer_starts[partition.clone()]
            .chunk_by(|_, starts| !starts)
            .enumerate()
        {
            let peers = positions.len()..positions.len() + peers.len();
            positions.extend(peers.clone().map(|row| RowPosition {
                row,
                partition: partition.clone(),
                peers: peers.clone(),
                dense_rank,
            }));
        }
    }
    positions
}

/// The first `rows % buckets` buckets hold one row more than the others.
fn bucket(position: usize, rows: usize, buckets: usize) -> usize {
    let (size, larger) = (rows / buckets, rows % buckets);
    if position < larger * (size + 1) {
        position / (size + 1)
    } else {
        (position - larger) / size
    }
}

/// The values at `rows`, and NULL for `None`.
fn picked(values: &Column, rows: impl Iterator<Item = Option<usize>>) -> PolarsResult<Column> {
    values.take(&rows.map(|row| row.map(|row| row as IdxSize)).collect())
}

/// Combines the values that each frame has, through a segment tree.
fn fold_frames<T: Copy>(
    values: Vec<Option<T>>,
    frames: impl Iterator<Item = Range<usize>>,
    combine: impl Fn(T, T) -> T,
) -> impl Iterator<Item = Option<T>> {
    let merge = move |a: Option<T>, b: Option<T>| a.zip(b).map(|(a, b)| combine(a, b)).or(a).or(b);
    let leaves = values.len();
    let mut tree = [vec![None; leaves], values].concat();
    for node in (1..leaves).rev() {
        tree[node] = merge(tree[2 * node], tree[2 * node + 1]);
    }
    frames.map(move |frame| {
        let (mut start, mut end, mut total) = (frame.start + leaves, frame.end + leaves, None);
        while start < end {
            total = merge(total, tree[start].filter(|_| start % 2 == 1));
            total = merge(total, tree[end - 1].filter(|_| end % 2 == 1));
            (start, end) = (start.div_ceil(2), end / 2);
        }
        total
    })
}
