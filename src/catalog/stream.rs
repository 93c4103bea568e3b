//! Streams a plan's rows to plain Rust, for the code that draws or exports them one by one.

use std::num::NonZeroUsize;
use std::sync::mpsc::sync_channel;

use polars::prelude::*;

use super::engine::{collect, failed};
use crate::Result;

const BATCH_ROWS: Option<NonZeroUsize> = NonZeroUsize::new(1 << 16);

/// Hands over the rows of `plan` in order, a batch at a time, so that memory does not follow their number.
pub fn each_batch(plan: LazyFrame, mut take: impl FnMut(DataFrame) -> Result<()>) -> Result<()> {
    // Polars' own `collect_batches` would end early without a word if the engine panicked.
    let (sender, batches) = sync_channel(1);
    let hand_over = PlanCallback::new(move |batch| Ok(sender.send(batch).is_err()));
    let plan = plan
        .sink_batches(hand_over, true, BATCH_ROWS)
        .map_err(failed)?;
    std::thread::scope(|scope| {
        let engine = scope.spawn(|| collect(plan));
        batches.into_iter().try_for_each(&mut take)?;
        engine
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .map(drop)
    })
}

/// Streams the columns `integers` and `text` of a large table. A null reads as -1, which no id is, or as "".
pub fn each_row<const N: usize>(
    plan: LazyFrame,
    integers: [&str; N],
    text: Option<&str>,
    mut take: impl FnMut([i64; N], &str) -> Result<()>,
) -> Result<()> {
    let columns = integers
        .iter()
        .map(|&name| col(name).cast(DataType::Int64).fill_null(lit(-1_i64)));
    each_batch(
        plan.select(columns.chain(text.map(col)).collect::<Vec<_>>()),
        |mut batch| {
            batch.rechunk_mut();
            let (integers, text) = batch.columns().split_at(N);
            let integers: PolarsResult<Vec<_>> = integers
                .iter()
                .map(|column| column.i64()?.cont_slice())
                .collect();
            let integers = integers.map_err(failed)?;
            let text = text.first().map(Column::str).transpose().map_err(failed)?;
            (0..batch.height()).try_for_each(|row| {
                take(
                    std::array::from_fn(|at| integers[at][row]),
                    text.and_then(|text| text.get(row)).unwrap_or(""),
                )
            })
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    fn many() -> LazyFrame {
        df!("n" => (0..200_000).map(|n| (n != 1).then_some(n)).collect::<Vec<Option<i32>>>())
            .unwrap()
            .lazy()
    }

    #[test]
    fn rows_keep_their_order_across_batches() {
        let mut seen = Vec::new();
        let keep = |[n]: [i64; 1], _: &str| {
            seen.push(n);
            Ok(())
        };
        each_row(many(), ["n"], None, keep).unwrap();
        assert!(seen.into_iter().eq([0, -1].into_iter().chain(2..200_000)));
    }

    #[test]
    fn an_error_on_either_side_stops_the_stream() {
        let refused = each_batch(many(), |_| Err(Error::Query("full".to_owned())));
        assert_eq!(refused.unwrap_err().to_string(), "full");
        assert!(each_row(many(), ["absent"], None, |_, _| Ok(())).is_err());
    }
}
