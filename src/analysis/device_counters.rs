//! `device-counters`: each counter of each kernel. The passes of a run are captures, and their rows stand together.

use polars::prelude::*;

use super::options::SummaryOptions;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::schema::Table;

const COUNTER: [&str; 6] = [
    "counter",
    "block",
    "counter_index",
    "instance",
    "event_index",
    "unit",
];

pub fn run(catalog: &Catalog, _: &SummaryOptions) -> Result<Answer> {
    let dispatch = || [col("capture_id"), col("dispatch_id")];
    let values = catalog.table(Table::DeviceCounters)?;
    let kernels = catalog
        .table(Table::Dispatches)?
        .group_by(dispatch())
        .agg([col("kernel_name").min()]);

    // A dispatch's value is the sum over the block's instances. Streamed samples have no dispatch, and stay apart.
    let per_dispatch = values
        .clone()
        .filter(col("dispatch_id").is_not_null())
        .with_column(lit(NULL).cast(DataType::Int32).alias("instance"))
        .group_by([&dispatch()[..], &COUNTER.map(col)].concat())
        .agg([col("value").sum()])
        .join(
            kernels,
            dispatch(),
            dispatch(),
            JoinArgs::new(JoinType::Left),
        );
    let streamed = values.filter(col("dispatch_id").is_null());
    let streamed = streamed.with_column(lit(NULL).cast(DataType::String).alias("kernel_name"));

    let statistics = |samples: LazyFrame| {
        samples
            .group_by(
                [
                    &[col("capture_id"), col("kernel_name")][..],
                    &COUNTER.map(col),
                ]
                .concat(),
            )
            .agg([
                len().alias("samples"),
                col("value").sum().alias("total"),
                col("value").mean().alias("mean"),
                col("value").min().alias("min"),
                col("value").max().alias("max"),
            ])
    };
    let rows = concat(
        [per_dispatch, streamed].map(statistics),
        UnionArgs::default(),
    );
    let order = [&["kernel_name"][..], &COUNTER, &["name", "capture_id"]].concat();
    let answer = catalog.named(rows.map_err(failed)?, &order)?;
    let details = [vec!["capture_id"], answer.all_null(&COUNTER[1..])].concat();
    let empty = catalog.why_empty(
        Table::DeviceCounters,
        "record them with `rocprofv3 --pmc COUNTER...`",
    )?;
    Ok(answer
        .in_sections(["kernel_name"])
        .with_details(&details)
        .with_notes(empty))
}
