//! `waits`: the costly waits, and the memory instructions that each waited for.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::costs::{self, COSTS, Costs, INSTRUCTION, PROGRAM_ORDER, UNKNOWN};
use super::shared::frames::{FrameSteps, count, is_all_null, null_id, ratio};
use super::shared::groups::group_columns;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::schema::Table;

pub const WAITS: Summary = Summary {
    name: "waits",
    question: "The costly waits, and the loads that each waits for",
    operands: &[],
    flags: &["--by", "--sort", "--producers"],
    columns: |options| {
        let producers = if options.producers {
            PRODUCER
        } else {
            PRODUCER_LISTS
        };
        [
            group_columns(options),
            INSTRUCTION,
            COSTS,
            PRODUCER_COUNTS,
            producers,
        ]
        .concat()
    },
    run,
};

const PRODUCER_COUNTS: SummaryColumns = columns! {
    /// The distinct memory instructions that the wait retired.
    producers: Int64,
    /// How many executions of them it retired.
    edges: Int64,
};

const PRODUCER_LISTS: SummaryColumns = columns! {
    /// What one execution of the wait retired on average, by mnemonic, such as
    /// `4 buffer_load_dword, 0.5 ds_read_b32`.
    waits_for: String,
    /// Their addresses in decimal, commonest first, with spaces between.
    producer_addresses: String,
};

const PRODUCER: SummaryColumns = columns! {
    /// The producer's row in the table `code`. Null with `--by`.
    producer_code_id: Int32,
    /// Its address.
    producer_address: Int64,
    /// Its disassembly.
    producer_text: String,
    /// Its `file:line`.
    producer_source: String,
    /// How many executions of it the wait retired.
    producer_edges: Int64,
};

const REMEDY: &str =
    "`rocprofv3 --att` records them, for instructions found in the kernel's code object";
const WAIT_KEY: [&str; 2] = ["group", "site"];

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let tables = [Table::Waits, Table::Waves, Table::Code];
    let scope = Scope::of_traces(catalog, options, &tables, REMEDY)?;
    let mut order = costs::order(options, "-total_cycles", &PROGRAM_ORDER);
    if options.producers {
        order.extend([
            "-producer_edges",
            "producer_code_id",
            "producer_address",
            "producer_text",
        ]);
    }
    let ranked = scope.ranked_in_batches(&[Table::Code, Table::Waits], &order, waits)?;
    if ranked.height() > 0 && is_all_null(&ranked, "edges")? {
        scope.note(format!(
            "the memory instructions that these waits waited for are not known; {REMEDY}"
        ));
    }
    scope.answer(ranked, Layout::TablePerGroup(shown(options)))
}

fn waits(scope: &Scope) -> Result<LazyFrame> {
    let pairs = collect(wait_producer_pairs(scope)?)?.lazy();
    let is_wait = col("class")
        .str()
        .starts_with(lit("wait_"))
        .or(col("edges").is_not_null());
    let instructions = Costs::read(scope)?.by_instruction(&[]);
    let hits = instructions.clone();
    let hits = hits.select_named(&["group", "site", "hits"]);
    let mut waits = instructions
        .left_join_using(producers_of_each_wait(pairs.clone(), hits), &WAIT_KEY)
        .filter(is_wait);
    if scope.options.producers {
        waits = waits.left_join_using(pairs, &WAIT_KEY);
    }
    Ok(waits)
}

fn shown(options: &SummaryOptions) -> Vec<Expr> {
    let mut shown = vec![col("address"), col("share_percent")];
    shown.extend(if options.producers {
        [
            col("producer_edges").alias("edges"),
            col("producer_address"),
            col("producer_source"),
            col("producer_text"),
        ]
    } else {
        [
            col("hits"),
            col("cycles_per_hit").alias("per_hit"),
            col("text")
                .str()
                .strip_prefix(lit("s_waitcnt "))
                .fill_null(col("class")),
            col("waits_for"),
        ]
    });
    shown
}

/// A row for each wait and producer: [`WAIT_KEY`], [`PRODUCER`] and `producer_mnemonic`.
fn wait_producer_pairs(scope: &Scope) -> Result<LazyFrame> {
    let executed = scope.table(Table::Code)?.filter(col("hits").gt(lit(0)));
    let code = costs::described(scope, executed)?;
    let sites = code
        .clone()
        .select_named(&["capture_id", "code_id", "site"]);

    let as_producer = |name| col(name).alias(format!("producer_{name}"));
    let mnemonic = coalesce(&[col("mnemonic"), col("class"), lit(UNKNOWN)]);
    let mut producers = vec![col("capture_id"), mnemonic.alias("producer_mnemonic")];
    producers.extend(["code_id", "site", "address", "text", "source"].map(as_producer));

    let pairs = scope
        .table(Table::Waits)?
        .aggregate(
            &["capture_id", "code_id", "producer_code_id"],
            [col("count").sum()],
        )
        .left_join_using(sites, &["capture_id", "code_id"])
        .left_join_using(code.select(producers), &["capture_id", "producer_code_id"]);

    let description = ["code_id", "address", "text", "source", "mnemonic"];
    let mut figures = description
        .map(|name| col(format!("producer_{name}")).min())
        .to_vec();
    figures.push(col("count").sum().alias("producer_edges"));
    let pairs = scope
        .with_group(pairs)
        .aggregate(&["group", "site", "producer_site"], figures);
    Ok(if scope.is_pooled() {
        pairs.with_column(null_id("producer_code_id"))
    } else {
        pairs
    })
}

/// [`WAIT_KEY`], [`PRODUCER_COUNTS`] and [`PRODUCER_LISTS`]. `hits` has those of each wait.
fn producers_of_each_wait(pairs: LazyFrame, hits: LazyFrame) -> LazyFrame {
    let mut figures = vec![
        count().alias("producers"),
        col("producer_edges").sum().alias("edges"),
    ];
    let kind = concat_str([edges_per_hit(), col("producer_mnemonic")], " ", false);
    let kinds = pairs
        .clone()
        .aggregate(&["group", "site", "producer_mnemonic"], &figures)
        .left_join_using(hits, &WAIT_KEY)
        .order_by(&["-edges", "producer_mnemonic"])
        .aggregate(&WAIT_KEY, [kind.str().join(", ", true).alias("waits_for")]);

    let address = col("producer_address").cast(DataType::String);
    figures.push(address.str().join(" ", true).alias("producer_addresses"));
    pairs
        .order_by(&["-producer_edges", "producer_address"])
        .aggregate(&WAIT_KEY, figures)
        .left_join_using(kinds, &WAIT_KEY)
}

/// As text with at most one decimal, such as `4`, `9.7` or `<0.1`.
fn edges_per_hit() -> Expr {
    let mean = ratio("edges", "hits").round(1, RoundMode::HalfToEven);
    let text = mean
        .clone()
        .cast(DataType::String)
        .str()
        .strip_suffix(lit(".0"));
    when(mean.eq(lit(0.0))).then(lit("<0.1")).otherwise(text)
}
