//! When each wave held its slot, also where its start or end was not traced.

use polars::prelude::*;

use super::Catalog;
use crate::Result;
use crate::schema::Table;

const SLOT: [&str; 5] = ["capture_id", "se", "cu", "simd", "slot"];

impl Catalog {
    /// The rows of `occupancy`, with `from` and `to`.
    ///
    /// A slot holds one wave at a time. So a wave without a start counts from the slot's previous
    /// event, and one without an end up to the slot's next. Without such an event it is null.
    pub(crate) fn slot_stays(&self) -> Result<LazyFrame> {
        let first_event = || col("begin_cycle").fill_null(col("end_cycle"));
        let last_event = || col("end_cycle").fill_null(col("begin_cycle"));
        let of_neighbour = |event: Expr, offset: i64| {
            let is_same = SLOT.map(|name| col(name).eq_missing(col(name).shift(lit(offset))));
            let is_same_slot = is_same.into_iter().fold(lit(true), Expr::and);
            when(is_same_slot)
                .then(event.shift(lit(offset)))
                .otherwise(lit(NULL))
        };
        let from = col("begin_cycle").fill_null(of_neighbour(last_event(), 1));
        let to = col("end_cycle").fill_null(of_neighbour(first_event(), -1));
        let order = [&SLOT.map(col)[..], &[first_event(), last_event()]].concat();
        Ok(self
            .table(Table::Occupancy)?
            .sort_by_exprs(order, SortMultipleOptions::default())
            .with_columns([from.alias("from"), to.alias("to")])
            // A neighbour can overlap the wave in a damaged trace.
            .with_column(
                when(col("begin_cycle").is_null().and(col("from").gt(col("to"))))
                    .then(col("to"))
                    .otherwise(col("from"))
                    .alias("from"),
            ))
    }
}
