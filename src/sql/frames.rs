//! Computes a window function. Polars has no frames with SQL's rules for ties, NULLs and distances.

use std::ops::Range;

use polars::chunked_array::ops::sort::arg_sort;
use polars::prelude::*;

use super::operators::OVERFLOW;

#[derive(Clone)]
pub struct Window {
    pub partition_keys: usize,
    /// For the partition keys, then the order keys.
    pub order: SortMultipleOptions,
    /// RANGE and not ROWS: an offset is a distance in the order key, and rows that tie share a frame.
    pub by_value: bool,
    pub start: Bound,
    pub end: Bound,
}

#[derive(Clone, Copy)]
pub enum Bound {
    Start,
    Offset(i128),
    End,
}

#[derive(Clone, Copy)]
pub enum Computation {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumulativeShare,
    Bucket(usize),
    /// The first input so many rows on, or the second where the partition has no such row.
    Shifted(i64),
    Nth(usize),
    Last,
    Least,
    Greatest,
    Sum,
}

/// Where a row lies once the rows are sorted.
struct Place {
    row: usize,
    partition: Range<usize>,
    /// The rows that tie with it.
    peers: Range<usize>,
    dense_rank: usize,
}

impl Window {
    /// `columns` are the keys and then the inputs, in any row order. The result is in that order.
    pub fn evaluate(&self, computation: Computation, columns: &[Column]) -> PolarsResult<Column> {
        let key_count = self.order.descending.len();
        let columns: Vec<_> = columns.iter().map(Column::rechunk).collect();
        let sorting = arg_sort(&columns[..key_count], self.order.clone())?;
        let sorted = columns
            .iter()
            .map(|column| column.take(&sorting))
            .collect::<PolarsResult<Vec<_>>>()?;
        let (keys, inputs) = sorted.split_at(key_count);
        let places = places(&changes(&keys[..self.partition_keys])?, &changes(keys)?);
        let results = self.compute(computation, &places, &self.coordinates(keys)?, inputs)?;
        Ok(results
            .take(&inverse(&sorting))?
            .with_name(columns[0].name().clone()))
    }

    fn compute(
        &self,
        what: Computation,
        places: &[Place],
        at: &[i128],
        inputs: &[Column],
    ) -> PolarsResult<Column> {
        let frames = || places.iter().map(|place| self.frame(place, at));
        let counted = |count: &dyn Fn(&Place) -> usize| {
            Ok(Column::new(
                "".into(),
                places
                    .iter()
                    .map(|place| count(place) as i64 + 1)
                    .collect::<Vec<_>>(),
            ))
        };
        let share = |share: fn(&Place) -> (usize, usize)| {
            let shares = places
                .iter()
                .map(share)
                .map(|(part, whole)| part as f64 / whole.max(1) as f64);
            Ok(Column::new("".into(), shares.collect::<Vec<_>>()))
        };
        match what {
            Computation::RowNumber => counted(&|place| place.row - place.partition.start),
            Computation::Rank => counted(&|place| place.peers.start - place.partition.start),
            Computation::DenseRank => counted(&|place| place.dense_rank),
            Computation::Bucket(buckets) => {
                counted(&|p| bucket(p.row - p.partition.start, p.partition.len(), buckets))
            }
            Computation::PercentRank => {
                share(|p| (p.peers.start - p.partition.start, p.partition.len() - 1))
            }
            Computation::CumulativeShare => {
                share(|p| (p.peers.end - p.partition.start, p.partition.len()))
            }
            Computation::Shifted(rows) => {
                let mut values_then_defaults = inputs[0].clone();
                values_then_defaults.append(&inputs[1])?;
                let source = |place: &Place| {
                    let shifted = place.row.checked_add_signed(rows as isize);
                    shifted
                        .filter(|row| place.partition.contains(row))
                        .or(Some(places.len() + place.row))
                };
                picked(&values_then_defaults, places.iter().map(source))
            }
            Computation::Nth(n) => picked(&inputs[0], frames().map(|mut frame| frame.nth(n - 1))),
            Computation::Last => picked(&inputs[0], frames().map(Iterator::last)),
            Computation::Least | Computation::Greatest => {
                let descending = matches!(what, Computation::Greatest);
                let best_first = inputs[0].arg_sort(SortOptions {
                    descending,
                    nulls_last: true,
                    ..Default::default()
                });
                let ranks = inverse(&best_first).iter().collect();
                let best = fold_frames(ranks, frames(), IdxSize::min);
                picked(
                    &inputs[0].take(&best_first)?,
                    best.map(|rank| rank.map(|rank| rank as usize)),
                )
            }
            Computation::Sum if inputs[0].dtype().is_float() => {
                let sums = fold_frames(inputs[0].f64()?.iter().collect(), frames(), |a, b| a + b);
                Ok(Column::new("".into(), sums.collect::<Vec<_>>()))
            }
            Computation::Sum => {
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
        let is_distance = |bound| matches!(bound, Bound::Offset(offset) if offset != 0);
        if !self.by_value || !(is_distance(self.start) || is_distance(self.end)) {
            return Ok(Vec::new());
        }
        let key = self.partition_keys;
        let sign = if self.order.descending[key] { -1 } else { 1 };
        let far = if self.order.nulls_last[key] {
            1 << 100
        } else {
            -1 << 100
        };
        Ok(keys[key]
            .cast(&DataType::Int64)?
            .i64()?
            .iter()
            .map(|key| key.map_or(far, |key| sign * i128::from(key)))
            .collect())
    }

    fn frame(&self, place: &Place, coordinates: &[i128]) -> Range<usize> {
        let Range { start, end } = place.partition;
        let edge = |bound, is_end: bool| match bound {
            Bound::Start => start,
            Bound::End => end,
            Bound::Offset(rows) if !self.by_value => {
                (place.row as i128 + rows + i128::from(is_end)).clamp(start as i128, end as i128)
                    as usize
            }
            // NULL is no distance from NULL.
            Bound::Offset(distance) if distance == 0 || coordinates[place.row].abs() > 1 << 64 => {
                if is_end {
                    place.peers.end
                } else {
                    place.peers.start
                }
            }
            Bound::Offset(distance) => {
                let limit = coordinates[place.row] + distance + i128::from(is_end);
                start + coordinates[start..end].partition_point(|&coordinate| coordinate < limit)
            }
        };
        edge(self.start, false)..edge(self.end, true)
    }
}

/// Where each row stands in `order`.
fn inverse(order: &IdxCa) -> IdxCa {
    let mut positions = vec![0; order.len()];
    order
        .into_no_null_iter()
        .zip(0..)
        .for_each(|(row, position)| positions[row as usize] = position);
    IdxCa::from_vec("".into(), positions)
}

/// For each row, whether any key differs from the row before.
fn changes(keys: &[Column]) -> PolarsResult<Vec<bool>> {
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

fn places(partition_starts: &[bool], peer_starts: &[bool]) -> Vec<Place> {
    let mut places = Vec::with_capacity(peer_starts.len());
    for partition in partition_starts.chunk_by(|_, starts| !starts) {
        let partition = places.len()..places.len() + partition.len();
        for (dense_rank, peers) in peer_starts[partition.clone()]
            .chunk_by(|_, starts| !starts)
            .enumerate()
        {
            let peers = places.len()..places.len() + peers.len();
            places.extend(peers.clone().map(|row| Place {
                row,
                partition: partition.clone(),
                peers: peers.clone(),
                dense_rank,
            }));
        }
    }
    places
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
