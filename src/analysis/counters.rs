//! `counters`: the counters sampled in the trace, set against each compute unit's busy cycles.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::{FrameSteps, any_row, count, only_if, percent, sums, union_by_name};
use super::shared::groups::group_columns;
use super::shared::residency::COMPUTE_UNIT;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::schema::Table;

pub const COUNTERS: Summary = Summary {
    name: "counters",
    question: "Counters sampled in the trace, as utilisation of each compute unit",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), COUNTER].concat(),
    run,
};

const COUNTER: SummaryColumns = columns! {
    /// Whether the row is over all compute units.
    all_cus: Bool,
    /// Otherwise, the shader engine.
    se: Int32,
    /// And the compute unit in it.
    cu: Int32,
    /// How many compute units the row covers.
    cus: Int64,
    /// The counter's position in the recorded list.
    counter_index: Int32,
    /// Its name, where known.
    counter: String,
    /// Samples taken.
    samples: Int64,
    /// Their sum.
    total: Int64,
    /// The sum of `SQ_BUSY_CU_CYCLES` on the same units.
    busy_cycles: Int64,
    /// Total, as a share of the busy cycles. `SQ_VALU_MFMA_BUSY_CYCLES` is also divided by the 4
    /// SIMDs.
    busy_percent: Float64,
};

const BUSY: &str = "SQ_BUSY_CU_CYCLES";
/// Each of a compute unit's SIMDs adds its own cycles to this one.
const MATRIX_BUSY: &str = "SQ_VALU_MFMA_BUSY_CYCLES";
const SIMDS_PER_CU: f64 = 4.0;
const REMEDY: &str = "on gfx9, `rocprofv3 --att --att-activity 8` records them, \
    as does --att-perfcounter-ctrl with --att-perfcounters";

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_traces(catalog, options, &[Table::Perfcounters], REMEDY)?;
    let totals = totals_of_each_unit(&scope)?;
    let add_up = |unit: &[&str]| {
        let keys = [&["group", "counter", "index_if_unnamed"], unit].concat();
        let mut figures = sums(&["samples", "total", "busy_cycles"]);
        figures.extend([col("counter_index").min(), count().alias("cus")]);
        totals.clone().aggregate(&keys, figures)
    };
    let contributors = when(col("counter").eq_missing(lit(MATRIX_BUSY)))
        .then(lit(SIMDS_PER_CU))
        .otherwise(lit(1.0));
    let rows = union_by_name(vec![add_up(&[]), add_up(&["se", "cu"])])?.with_columns([
        (percent("total", "busy_cycles") / contributors).alias("busy_percent"),
        col("se").is_null().alias("all_cus"),
    ]);
    let ranked = scope.ranked(rows, &["-all_cus", "se", "cu", "counter_index", "counter"])?;
    if any_row(&ranked, col("busy_cycles").is_null())? {
        scope.note(format!(
            "`busy_percent` needs {BUSY} among the counters of --att-perfcounters"
        ));
    }
    scope.answer(ranked, Layout::TablePerGroup(shown()))
}

/// A row for each compute unit and counter. Banks of counters are sampled in different cycles, so
/// only their sums can be divided.
fn totals_of_each_unit(scope: &Scope) -> Result<LazyFrame> {
    let keys = [&COMPUTE_UNIT[..], &["counter_index", "counter"]].concat();
    let figures = [count().alias("samples"), col("value").sum().alias("total")];
    let totals = collect(scope.table(Table::Perfcounters)?.aggregate(&keys, figures))?.lazy();
    let busy = totals
        .clone()
        .filter(col("counter").eq(lit(BUSY)))
        .aggregate(&COMPUTE_UNIT, [col("total").max().alias("busy_cycles")]);
    let index = only_if(col("counter").is_null(), col("counter_index"));
    Ok(scope
        .with_group(totals.left_join_using(busy, &COMPUTE_UNIT))
        .with_column(index.alias("index_if_unnamed")))
}

fn shown() -> Vec<Expr> {
    let text = |name| col(name).cast(DataType::String);
    let units = when(col("all_cus"))
        .then(concat_str([lit("all"), text("cus")], " ", false))
        .otherwise(concat_str(
            [lit("se"), text("se"), lit("cu"), text("cu")],
            " ",
            false,
        ));
    vec![
        units.alias("cus"),
        col("counter").fill_null(text("counter_index")),
        col("samples"),
        col("total"),
        col("busy_percent"),
    ]
}
