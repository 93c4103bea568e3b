//! Speeds up the commonest statement, sums and counts by ids.
//!
//! Ids are small consecutive numbers and a batch comes from one capture, so a batch can be added up
//! in a plain array, with no hashing. Polars then groups a few partial rows. A batch that does not
//! suit is passed on row by row.

use std::borrow::Cow;
use std::sync::Arc;

use polars::prelude::*;

use super::relation::{SqlColumn, references};
use super::sql_type::SqlType;
use crate::vector::with_avx2;

/// Even a small batch may use this many array slots.
const MIN_SLOTS: usize = 4096;

/// One `sum` of a statement.
pub struct IntegerSum {
    /// Integers of 32 or 64 bits.
    values: Expr,
    /// Their count, their wrapping sum, and their sum as a float.
    pub results: [SqlColumn; 3],
}

impl IntegerSum {
    pub fn of(values: Expr) -> Self {
        Self {
            values,
            results: [SqlType::Int64, SqlType::Int64, SqlType::Float].map(SqlColumn::internal),
        }
    }

    /// The same results, straight from all rows.
    pub fn reductions(&self) -> [Expr; 3] {
        let values = || self.values.clone();
        [
            values().count().cast(DataType::Int64),
            values().cast(DataType::Int64).sum(),
            values().cast(DataType::Float64).sum(),
        ]
    }
}

/// Partial rows of `keys`, `row_count` and the results of `sums`, still to be summed by `keys`.
pub fn preaggregated(
    rows: LazyFrame,
    keys: &[SqlColumn],
    row_count: &SqlColumn,
    sums: Vec<IntegerSum>,
) -> LazyFrame {
    let keys = references(keys);
    let key_count = keys.len();
    let results = [row_count]
        .into_iter()
        .chain(sums.iter().flat_map(|sum| &sum.results));
    let fields: Vec<_> = results
        .map(|column| Field::new(column.id.clone(), column.kind.data_type()))
        .collect();
    let names: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
    // An input only needs a name of its own, and borrows that of its first result.
    let inputs = sums
        .into_iter()
        .map(|sum| sum.values.alias(sum.results[0].id.clone()));

    let schema = move |input: &Schema| {
        Ok(Arc::new(
            input
                .iter_fields()
                .take(key_count)
                .chain(fields.clone())
                .collect(),
        ))
    };
    let add_up = move |batch: DataFrame| {
        let (keys, inputs) = batch.columns().split_at(key_count);
        let (mut columns, partials) = partial_rows(keys, inputs)?;
        columns.extend(
            partials
                .into_iter()
                .zip(&names)
                .map(|(partial, name)| partial.with_name(name.clone())),
        );
        DataFrame::new(columns[0].len(), columns)
    };
    let selected = rows.select(keys.into_iter().chain(inputs).collect::<Vec<_>>());
    selected.map(
        add_up,
        OptFlags::STREAMING,
        Some(Arc::new(schema)),
        Some("preaggregate"),
    )
}

/// The keys of the partial rows, and their counts and sums.
fn partial_rows(keys: &[Column], inputs: &[Column]) -> PolarsResult<(Vec<Column>, Vec<Column>)> {
    let keys = Vec::from_iter(keys.iter().map(Column::rechunk));
    let slots = Slots::of(&keys)?;
    let add_up = |input: &Column| match input.i32() {
        Ok(values) => Ok(slots.add_up(values)),
        Err(_) => input.i64().map(|values| slots.add_up(values)),
    };
    let totals: Vec<_> = inputs.iter().map(add_up).collect::<PolarsResult<_>>()?;
    let tallies = match totals.first() {
        Some(first) => &first.tallies,
        None => &slots.tally(std::iter::repeat(0)).tallies,
    };
    let used = Vec::from_iter((0..slots.count).filter(|&slot| tallies[slot].rows > 0));
    let integers = |of: &dyn Fn(usize) -> i64| {
        Column::new("".into(), Vec::from_iter(used.iter().copied().map(of)))
    };

    let mut partials = vec![integers(&|slot| tallies[slot].rows.into())];
    for total in &totals {
        let floats = Vec::from_iter(used.iter().map(|&slot| total.float_sum(slot)));
        partials.push(integers(&|slot| {
            (tallies[slot].rows - total.nulls[slot]).into()
        }));
        partials.push(integers(&|slot| total.tallies[slot].sum));
        partials.push(Column::new("".into(), floats));
    }
    let example = |&slot: &usize| IdxSize::from(tallies[slot].example);
    let examples = Vec::from_iter(used.iter().map(example));
    let keys = keys.iter().map(|key| key.take_slice(&examples));
    Ok((keys.collect::<PolarsResult<_>>()?, partials))
}

/// What each row changes in its slot. It is small, so that this takes little time.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// It wraps around.
    sum: i64,
    rows: u32,
    /// One of those rows.
    example: u32,
}

/// One input, added up by slot.
struct Totals {
    tallies: Vec<Tally>,
    /// How often each sum wrapped upwards, less how often it did downwards.
    wraps: Vec<i32>,
    nulls: Vec<u32>,
}

impl Totals {
    fn float_sum(&self, slot: usize) -> f64 {
        self.tallies[slot].sum as f64 + f64::from(self.wraps[slot]) * 2_f64.powi(64)
    }
}

/// Where in an array each row of a batch is added up.
struct Slots<'a> {
    /// A row's slot is its number here, minus `first`.
    numbers: Cow<'a, [i32]>,
    first: i32,
    count: usize,
}

impl<'a> Slots<'a> {
    /// Rows with equal keys share a slot, if the keys are constant or lie close together.
    fn of(keys: &'a [Column]) -> PolarsResult<Self> {
        let height = keys[0].len();
        let one_for_each_row = || Self {
            numbers: (0..height as i32).collect(),
            first: 0,
            count: height,
        };
        let mut slots: Option<Self> = None;
        for key in keys.iter().filter(|key| key.as_scalar_column().is_none()) {
            let Ok(ids) = key.i32() else {
                if key.equal_missing(&key.head(Some(1)))?.all() {
                    continue;
                }
                return Ok(one_for_each_row());
            };
            let others = slots.as_ref().map_or(1, |slots| slots.count);
            let Some(own) = Self::of_ids(ids, height.max(MIN_SLOTS) / others) else {
                return Ok(one_for_each_row());
            };
            slots = Some(match slots {
                Some(slots) => slots.combined(&own),
                None => own,
            });
        }
        Ok(slots.unwrap_or_else(|| Self {
            numbers: vec![0; height].into(),
            first: 0,
            count: 1,
        }))
    }

    /// A slot for each id from the least to the greatest, and a last one for NULL. `None` if that
    /// takes more than `most`.
    fn of_ids(ids: &'a Int32Chunked, most: usize) -> Option<Self> {
        let (low, high) = match ids.cont_slice() {
            Ok(ids) => bounds(ids),
            Err(_) => ids.min_max(),
        }
        .unwrap_or_default();
        let null_slot = high.abs_diff(low) as usize + 1;
        if null_slot >= most {
            return None;
        }
        let slot = |id: Option<i32>| id.map_or(null_slot as i32, |id| id - low);
        let (numbers, first) = match ids.cont_slice() {
            Ok(ids) => (ids.into(), low),
            Err(_) => (ids.iter().map(slot).collect(), 0),
        };
        Some(Self {
            numbers,
            first,
            count: null_slot + 1,
        })
    }

    /// A slot for each pair of slots.
    fn combined(&self, other: &Self) -> Self {
        let pair = |(own, other): (usize, usize)| (own + other * self.count) as i32;
        Self {
            numbers: self.iter().zip(other.iter()).map(pair).collect(),
            first: 0,
            count: self.count * other.count,
        }
    }

    fn iter(&self) -> impl Iterator<Item = usize> {
        let first = self.first;
        let slot = move |&number: &i32| (number - first) as usize;
        self.numbers.iter().map(slot)
    }

    fn add_up<T>(&self, values: &ChunkedArray<T>) -> Totals
    where
        T: PolarsIntegerType<Native: Into<i64>>,
    {
        if let Ok(values) = values.rechunk().cont_slice() {
            return self.tally(values.iter().map(|&value| value.into()));
        }
        let mut totals = self.tally(values.iter().map(|value| value.map_or(0, Into::into)));
        for (slot, value) in self.iter().zip(values.iter()) {
            totals.nulls[slot] += u32::from(value.is_none());
        }
        totals
    }

    /// Not inlined, so that the loop keeps its variables in registers.
    #[inline(never)]
    fn tally(&self, values: impl Iterator<Item = i64>) -> Totals {
        let (mut tallies, mut wraps) = (vec![Tally::default(); self.count], vec![0; self.count]);
        let slots = &mut tallies[..];
        for (row, (slot, value)) in self.iter().zip(values).enumerate() {
            let tally = &mut slots[slot];
            let (sum, has_wrapped) = tally.sum.overflowing_add(value);
            if has_wrapped {
                std::hint::cold_path();
                wraps[slot] += value.signum() as i32;
            }
            *tally = Tally {
                sum,
                rows: tally.rows + 1,
                example: row as u32,
            };
        }
        Totals {
            tallies,
            wraps,
            nulls: vec![0; self.count],
        }
    }
}

/// The least and the greatest id. Polars' own search uses no wide vectors.
fn bounds(ids: &[i32]) -> Option<(i32, i32)> {
    let first = *ids.first()?;
    let widen = |(low, high): (i32, i32), &id: &i32| (low.min(id), high.max(id));
    Some(with_avx2(
        #[inline(always)]
        || ids.iter().fold((first, first), widen),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row_counts(keys: &[Column]) -> Vec<i64> {
        partial_rows(keys, &[]).unwrap().1[0]
            .i64()
            .unwrap()
            .into_no_null_iter()
            .collect()
    }

    #[test]
    fn null_is_a_key_of_its_own() {
        let keys = [
            Column::new("id".into(), [Some(-1), None, Some(-1), Some(0)]),
            Column::new("c".into(), ["a"; 4]),
        ];
        assert_eq!(row_counts(&keys), [2, 1, 1]);
    }

    #[test]
    fn two_ids_are_combined_and_narrow_values_do_not_wrap() {
        let keys = [
            Column::new("a".into(), [i32::MAX, i32::MAX - 1, i32::MAX, i32::MAX]),
            Column::new("b".into(), [Some(-7), Some(-7), Some(-7), None]),
        ];
        let values = Column::new("v".into(), [Some(i32::MAX), None, Some(i32::MAX), Some(5)]);
        let (_, partials) = partial_rows(&keys, &[values]).unwrap();
        let integers = |at: usize| Vec::from_iter(partials[at].i64().unwrap().into_no_null_iter());
        assert_eq!(integers(0), [1, 2, 1]);
        assert_eq!(integers(1), [0, 2, 1]);
        assert_eq!(integers(2), [0, 2 * i64::from(i32::MAX), 5]);
    }

    #[test]
    fn the_float_sum_shows_whether_the_integer_sum_wrapped() {
        let keys = [Column::new("id".into(), [0, 0, 1, 1, 2, 2, 2])];
        let (max, min) = (i64::MAX, i64::MIN);
        let values = Column::new("v".into(), [max, max, min, min, max, max, min]);
        let (_, partials) = partial_rows(&keys, &[values]).unwrap();
        let sums = Vec::from_iter(partials[2].i64().unwrap().into_no_null_iter());
        assert_eq!(sums, [-2, 0, max - 1]);
        let floats = Vec::from_iter(partials[3].f64().unwrap().into_no_null_iter());
        assert_eq!(floats, [2.0 * max as f64, 2.0 * min as f64, max as f64]);
    }

    #[test]
    fn ids_far_apart_and_mixed_captures_are_passed_on() {
        assert_eq!(
            row_counts(&[Column::new("id".into(), [i32::MIN, i32::MAX, i32::MIN])]),
            [1, 1, 1]
        );
        assert_eq!(
            row_counts(&[Column::new("c".into(), ["a", "b", "a"])]),
            [1, 1, 1]
        );
    }
}
