//! Adds up a batch in an array that has a slot for each value of the keys.

use std::borrow::Cow;

use polars::prelude::*;

use crate::vector::with_avx2;

/// Even a small batch may use this many slots.
const MIN_SLOTS: usize = 4096;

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
pub struct Totals {
    tallies: Vec<Tally>,
    /// How often each sum wrapped upwards, less how often it did downwards.
    wraps: Vec<i32>,
    nulls: Vec<u32>,
}

impl Totals {
    /// The slots that have rows.
    pub fn used_slots(&self) -> Vec<usize> {
        let slots = 0..self.tallies.len();
        slots.filter(|&slot| self.tallies[slot].rows > 0).collect()
    }

    /// The keys of some used slots, taken from the `keys` of all rows.
    pub fn keys_of(&self, slots: &[usize], keys: &[Column]) -> PolarsResult<Vec<Column>> {
        let example = |&slot: &usize| IdxSize::from(self.tallies[slot].example);
        let examples = Vec::from_iter(slots.iter().map(example));
        keys.iter().map(|key| key.take_slice(&examples)).collect()
    }

    pub fn row_count(&self, slot: usize) -> i64 {
        self.tallies[slot].rows.into()
    }

    /// The rows that are not NULL.
    pub fn value_count(&self, slot: usize) -> i64 {
        (self.tallies[slot].rows - self.nulls[slot]).into()
    }

    /// It wraps around.
    pub fn sum(&self, slot: usize) -> i64 {
        self.tallies[slot].sum
    }

    pub fn float_sum(&self, slot: usize) -> f64 {
        self.tallies[slot].sum as f64 + f64::from(self.wraps[slot]) * 2_f64.powi(64)
    }
}

/// Where in an array each row of a batch is added up.
pub struct Slots<'a> {
    /// A row's slot is its number here, minus `first`.
    numbers: Cow<'a, [i32]>,
    first: i32,
    count: usize,
}

impl<'a> Slots<'a> {
    /// Rows with equal keys share a slot, if the keys come in runs or lie close together.
    pub fn of(keys: &'a [Column]) -> PolarsResult<Self> {
        let height = keys[0].len();
        let one_for_each_row = || Self {
            numbers: (0..height as i32).collect(),
            first: 0,
            count: height,
        };
        let mut slots: Option<Self> = None;
        for key in keys.iter().filter(|key| key.as_scalar_column().is_none()) {
            let others = slots.as_ref().map_or(1, |slots| slots.count);
            let most = height.max(MIN_SLOTS) / others;
            let own = match key.i32() {
                Ok(ids) => Self::of_ids(ids, most),
                Err(_) if key.equal_missing(&key.head(Some(1)))?.all() => continue,
                Err(_) => Some(Self::of_runs(key)?).filter(|runs| runs.count <= most),
            };
            let Some(own) = own else {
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

    /// A slot for each run of equal keys, such as one capture's rows in a compacted file.
    fn of_runs(key: &Column) -> PolarsResult<Self> {
        let changes = key.not_equal_missing(&key.shift(1))?;
        let mut run = 0;
        let numbers = changes.iter().map(|has_changed| {
            run += i32::from(has_changed == Some(true));
            run
        });
        Ok(Self {
            numbers: numbers.collect(),
            first: 0,
            count: run as usize + 1,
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

    pub fn add_up<T>(&self, values: &ChunkedArray<T>) -> Totals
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

    /// The totals of an input that is always 0.
    pub fn count_rows(&self) -> Totals {
        self.tally(std::iter::repeat(0))
    }

    pub fn add_up_floats(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.count];
        for (slot, value) in self.iter().zip(values) {
            sums[slot] += value;
        }
        sums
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
