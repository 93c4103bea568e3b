//! Speeds up the commonest statement, sums and counts by ids.
//!
//! Ids are small consecutive numbers and a batch comes from one capture, so a batch can be added up
//! in a plain array, with no hashing. Polars then groups a few partial rows. A batch that does not
//! suit is passed on row by row.

use std::sync::Arc;

use polars::prelude::*;

use super::relation::{SqlColumn, references};
use super::sql_type::SqlType;

/// Even a small batch may use this many array slots.
const MIN_SLOTS: usize = 4096;

/// One `sum` of a statement.
pub struct IntegerSum {
    /// 64-bit integers.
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
            values().sum(),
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
    let height = keys[0].len();
    let (slots, slot_count) =
        slots(keys)?.unwrap_or_else(|| ((0..height as u32).collect(), height));
    // How many rows each slot has, and one of them.
    let mut members = vec![(0_u32, 0_u32); slot_count];
    for (&slot, row) in slots.iter().zip(0..) {
        members[slot as usize] = (members[slot as usize].0 + 1, row);
    }
    let used: Vec<_> = (0..slot_count)
        .filter(|&slot| members[slot].0 > 0)
        .collect();
    let integers = |of: &dyn Fn(usize) -> i64| {
        Column::new(
            "".into(),
            used.iter().map(|&slot| of(slot)).collect::<Vec<_>>(),
        )
    };

    let mut partials = vec![integers(&|slot| members[slot].0.into())];
    for input in inputs {
        let (values, mut sums, mut nulls) = (
            input.i64()?.rechunk(),
            vec![0_i128; slot_count],
            vec![0; slot_count],
        );
        match values.cont_slice() {
            Ok(values) => slots
                .iter()
                .zip(values)
                .for_each(|(&slot, &value)| sums[slot as usize] += i128::from(value)),
            Err(_) => slots
                .iter()
                .zip(values.iter())
                .for_each(|(&slot, value)| match value {
                    Some(value) => sums[slot as usize] += i128::from(value),
                    None => nulls[slot as usize] += 1,
                }),
        }
        partials.push(integers(&|slot| (members[slot].0 - nulls[slot]).into()));
        partials.push(integers(&|slot| sums[slot] as i64));
        partials.push(Column::new(
            "".into(),
            used.iter()
                .map(|&slot| sums[slot] as f64)
                .collect::<Vec<_>>(),
        ));
    }
    let examples: Vec<IdxSize> = used.iter().map(|&slot| members[slot].1.into()).collect();
    Ok((
        keys.iter()
            .map(|key| key.take_slice(&examples))
            .collect::<PolarsResult<_>>()?,
        partials,
    ))
}

/// Each row's array slot and the number of slots, if the keys are constant or lie close together.
fn slots(keys: &[Column]) -> PolarsResult<Option<(Vec<u32>, usize)>> {
    let height = keys[0].len();
    let (mut slots, mut slot_count) = (vec![0; height], 1);
    for key in keys.iter().filter(|key| key.as_scalar_column().is_none()) {
        let Ok(ids) = key.i32() else {
            if key.equal_missing(&key.head(Some(1)))?.all() {
                continue;
            }
            return Ok(None);
        };
        let (low, high) = ids.min_max().unwrap_or_default();
        // The last slot is for NULL.
        let (stride, null_slot) = (slot_count as u32, high.abs_diff(low) as usize + 1);
        slot_count *= null_slot + 1;
        if slot_count > height.max(MIN_SLOTS) {
            return Ok(None);
        }
        let (ids, offset) = (ids.rechunk(), |id: i32| id.abs_diff(low) * stride);
        match ids.cont_slice() {
            Ok(ids) => slots
                .iter_mut()
                .zip(ids)
                .for_each(|(slot, &id)| *slot += offset(id)),
            Err(_) => slots
                .iter_mut()
                .zip(ids.iter())
                .for_each(|(slot, id)| *slot += id.map_or(null_slot as u32 * stride, offset)),
        }
    }
    Ok(Some((slots, slot_count)))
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
