//! `waits`: the costly waits, and the memory instructions that each waited for.

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::costs::{self, Costs, PLACE, POSITION, UNKNOWN};
use super::shared::scope::Scope;
use super::shared::screen::View;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::frames::{Joins, cols, count, rows, sorted};
use crate::schema::Table;

const REMEDY: &str =
    "`rocprofv3 --att` records them, for instructions found in the kernel's code object";
const WAIT: [&str; 2] = ["group", "site"];
const PRODUCER: [&str; 4] = [
    "producer_code_id",
    "producer_address",
    "producer_text",
    "producer_source",
];

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::new(
        catalog,
        options,
        &[Table::Waits, Table::Waves, Table::Code],
        REMEDY,
    )?;
    let pairs = collect(pairs(&scope)?)?.lazy();
    let waits = (Costs::read(&scope)?
        .by_instruction(&[])
        .with(of_each_wait(pairs.clone()), &WAIT))
    .filter(
        col("class")
            .str()
            .starts_with(lit("wait_"))
            .or(col("edges").is_not_null()),
    );
    let mut order = costs::order(options, "-total_cycles", &POSITION);
    let (columns, shown) = if options.producers {
        order.extend([
            "-producer_edges",
            "producer_code_id",
            "producer_address",
            "producer_text",
        ]);
        let producer = [
            col("producer_edges").alias("edges"),
            col("producer_address"),
            col("producer_source"),
            col("producer_text"),
        ];
        let columns = [&["producers", "edges"], &PRODUCER[..], &["producer_edges"]].concat();
        (
            columns,
            [&cols(&["address", "share_percent"])[..], &producer].concat(),
        )
    } else {
        let figures = [
            col("address"),
            col("share_percent"),
            col("hits"),
            col("cycles_per_hit").alias("per_hit"),
        ];
        let text = col("text")
            .str()
            .strip_prefix(lit("s_waitcnt "))
            .fill_null(col("class"));
        (
            vec!["producers", "edges", "waits_for", "producer_addresses"],
            [&figures[..], &[text, col("waits_for")]].concat(),
        )
    };
    let waits = if options.producers {
        waits.with(pairs, &WAIT)
    } else {
        waits
    };
    let ranked = scope.ranked(waits.select(costs::figures(&PLACE, &columns)), &order)?;
    if ranked.height() > 0 && rows(&ranked).all(|row| row.integer("edges").is_none()) {
        scope.note(format!(
            "what these waits waited for is not known; {REMEDY}"
        ));
    }
    scope.answer(ranked, View::Sections(shown))
}

/// [`WAIT`], [`PRODUCER`], `producer_mnemonic` and `producer_edges`.
fn pairs(scope: &Scope) -> Result<LazyFrame> {
    let code = costs::described(
        scope,
        scope.table(Table::Code)?.filter(col("hits").gt(lit(0))),
    )?;
    let as_producer = ["code_id", "site", "address", "text", "source"]
        .map(|name| col(name).alias(format!("producer_{name}")));
    let mnemonic =
        coalesce(&[col("mnemonic"), col("class"), lit(UNKNOWN)]).alias("producer_mnemonic");
    let producers = code
        .clone()
        .select([&[col("capture_id"), mnemonic][..], &as_producer].concat());
    let pairs =
        (scope
            .table(Table::Waits)?
            .group_by(cols(&["capture_id", "code_id", "producer_code_id"])))
        .agg([col("count").sum()])
        .with(
            code.select(cols(&["capture_id", "code_id", "site"])),
            &["capture_id", "code_id"],
        )
        .with(producers, &["capture_id", "producer_code_id"]);
    let described = PRODUCER
        .iter()
        .chain(&["producer_mnemonic"])
        .map(|&name| col(name).min());
    let pairs = (scope
        .grouped(pairs)
        .group_by(cols(&["group", "site", "producer_site"])))
    .agg(
        described
            .chain([col("count").sum().alias("producer_edges")])
            .collect::<Vec<_>>(),
    );
    let no_id = lit(NULL).cast(DataType::Int32).alias("producer_code_id");
    Ok(if scope.is_pooled() {
        pairs.with_column(no_id)
    } else {
        pairs
    })
}

/// [`WAIT`], `producers`, `edges`, `producer_addresses` and `waits_for`, such as `4 buffer_load_dword, 1 ds_read_b32`.
fn of_each_wait(pairs: LazyFrame) -> LazyFrame {
    let listed = |item: Expr, separator| item.str().join(separator, true);
    let counted = || {
        [
            count().alias("producers"),
            col("producer_edges").sum().alias("edges"),
        ]
    };
    let kinds = pairs
        .clone()
        .group_by(cols(&["group", "site", "producer_mnemonic"]))
        .agg(counted());
    let kind = concat_str(
        [
            col("producers").cast(DataType::String),
            col("producer_mnemonic"),
        ],
        " ",
        false,
    );
    let kinds = sorted(kinds, &["-edges", "producer_mnemonic"])
        .group_by(cols(&WAIT))
        .agg([listed(kind, ", ").alias("waits_for")]);
    let addresses =
        listed(col("producer_address").cast(DataType::String), " ").alias("producer_addresses");
    (sorted(pairs, &["-producer_edges", "producer_address"]).group_by(cols(&WAIT)))
        .agg([&counted()[..], &[addresses]].concat())
        .with(kinds, &WAIT)
}
