//! Speeds up the commonest statement, sums and counts by ids.
//!
//! Ids are small consecutive numbers and a batch comes from few captures, so a batch can be added
//! up in a plain array, with no hashing. Polars then groups a few partial rows. A batch that does
//! not suit is passed on row by row.

mod slots;

use std::iter::once;
use std::sync::Arc;

use polars::prelude::*;

use self::slots::Slots;
use super::relation::{Relation, SqlColumn, references};
use super::sql_type::SqlType;
use crate::Result;
use crate::catalog::{Catalog, RowGroupReducer};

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

/// Replaces `rows` by partial rows of `keys`, `row_count` and the results of `sums`, which are
/// still to be summed by `keys`.
pub fn preaggregate(
    catalog: &Catalog,
    rows: &mut Relation,
    keys: &[SqlColumn],
    row_count: &SqlColumn,
    sums: &[IntegerSum],
) -> Result<()> {
    let results = once(row_count).chain(sums.iter().flat_map(|sum| &sum.results));
    let field = |column: &SqlColumn| Field::new(column.id.clone(), column.kind.data_type());
    let fields = Vec::from_iter(results.clone().map(field));
    let ids = keys.iter().chain(results).map(|column| column.id.clone());
    let ids = PlIndexSet::from_iter(ids);
    let keys = references(keys);
    let key_count = keys.len();
    let add_up = move |columns: &[Column]| {
        let (keys, inputs) = columns.split_at(key_count);
        let (keys, partials) = partial_rows(keys, inputs)?;
        let height = keys[0].len();
        let columns = keys.into_iter().chain(partials).zip(&ids);
        let named = columns.map(|(column, id)| column.with_name(id.clone()));
        DataFrame::new(height, named.collect())
    };

    let values = sums.iter().map(|sum| sum.values.clone());
    let read = Vec::from_iter(keys.iter().cloned().chain(values));
    if let Some((table, columns)) = rows.stored_columns(&read) {
        let reducer = RowGroupReducer {
            columns: &columns,
            reduce: &add_up,
            merge: &|partials| merged(partials, key_count),
        };
        if let Some(partials) = catalog.reduce_row_groups(table, &reducer)? {
            rows.apply(|_| partials.lazy());
            return Ok(());
        }
    }

    // An input only needs a name of its own, and borrows that of its first result.
    let input = |sum: &IntegerSum| sum.values.clone().alias(sum.results[0].id.clone());
    let selected = Vec::from_iter(keys.into_iter().chain(sums.iter().map(input)));
    let schema = move |input: &Schema| {
        let keys = input.iter_fields().take(key_count);
        Ok(Arc::new(keys.chain(fields.clone()).collect()))
    };
    rows.apply(|frame| {
        frame.select(selected).map(
            move |batch| add_up(batch.columns()),
            OptFlags::STREAMING,
            Some(Arc::new(schema)),
            Some("preaggregate"),
        )
    });
    Ok(())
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
    let rows = match totals.first() {
        Some(first) => first,
        None => &slots.count_rows(),
    };
    let used = rows.used_slots();
    let integers = |of: &dyn Fn(usize) -> i64| {
        Column::new("".into(), Vec::from_iter(used.iter().copied().map(of)))
    };

    let mut partials = vec![integers(&|slot| rows.row_count(slot))];
    for total in &totals {
        let floats = Vec::from_iter(used.iter().map(|&slot| total.float_sum(slot)));
        partials.push(integers(&|slot| total.value_count(slot)));
        partials.push(integers(&|slot| total.sum(slot)));
        partials.push(Column::new("".into(), floats));
    }
    Ok((rows.keys_of(&used, &keys)?, partials))
}

/// Makes one row of the partial rows that have the same keys, where slots allow it.
fn merged(partials: &DataFrame, key_count: usize) -> PolarsResult<DataFrame> {
    let columns = Vec::from_iter(partials.columns().iter().map(Column::rechunk));
    let (keys, results) = columns.split_at(key_count);
    let slots = Slots::of(keys)?;
    let rows = slots.count_rows();
    let used = rows.used_slots();

    let mut merged = rows.keys_of(&used, keys)?;
    for result in results {
        let name = result.name().clone();
        merged.push(match result.f64() {
            Ok(floats) => {
                let sums = slots.add_up_floats(floats.cont_slice()?);
                Column::new(name, Vec::from_iter(used.iter().map(|&slot| sums[slot])))
            }
            Err(_) => {
                let sums = slots.add_up(result.i64()?);
                Column::new(
                    name,
                    Vec::from_iter(used.iter().map(|&slot| sums.sum(slot))),
                )
            }
        });
    }
    DataFrame::new(used.len(), merged)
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
    fn merging_adds_each_result_and_lets_only_the_integers_wrap() {
        let max = i64::MAX;
        let partials = df!(
            "id" => [Some(4), None, Some(4), None, Some(2)],
            "sum" => [max, 1, max, 2, 7],
            "float" => [max as f64, 1.0, max as f64, 2.0, 7.0],
        );
        let expected = df!(
            "id" => [Some(2), Some(4), None],
            "sum" => [7_i64, -2, 3],
            "float" => [7.0, 2.0 * max as f64, 3.0],
        );
        assert_eq!(merged(&partials.unwrap(), 1).unwrap(), expected.unwrap());
    }

    #[test]
    fn each_run_of_a_capture_is_added_up() {
        let captures = [None, Some("a"), Some("a"), Some("a"), Some("b"), Some("b")];
        let keys = [
            Column::new("c".into(), captures),
            Column::new("id".into(), [7, 7, 8, 7, 7, 7]),
        ];
        assert_eq!(row_counts(&keys), [1, 2, 2, 1]);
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
