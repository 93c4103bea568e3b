//! `counters`: the counters sampled in the trace, summed and set against the busy cycles of each compute unit.

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::scope::Scope;
use super::shared::screen::View;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::frames::{Joins, cols, count, only_if, percent, rows, stacked, sums};
use crate::schema::Table;

const BUSY: &str = "SQ_BUSY_CU_CYCLES";
/// Each of a compute unit's SIMDs adds its own cycles to this one.
const MATRIX_BUSY: &str = "SQ_VALU_MFMA_BUSY_CYCLES";
const SIMDS_PER_CU: f64 = 4.0;
const REMEDY: &str = "on gfx9, `rocprofv3 --att --att-activity 8` records them, \
    as does --att-perfcounter-ctrl with --att-perfcounters";
const CU: [&str; 3] = ["capture_id", "se", "cu"];

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::new(catalog, options, &[Table::Perfcounters], REMEDY)?;
    // Banks are sampled in different cycles, so only sums can be divided.
    let totals = (scope
        .table(Table::Perfcounters)?
        .group_by(cols(&[&CU[..], &["counter_index", "counter"]].concat())))
    .agg([count().alias("samples"), col("value").sum().alias("total")]);
    let totals = collect(totals)?.lazy();
    let busy = totals
        .clone()
        .filter(col("counter").eq(lit(BUSY)))
        .group_by(cols(&CU));
    let totals =
        scope.grouped(totals.with(busy.agg([col("total").max().alias("busy_cycles")]), &CU));
    let totals = totals
        .with_column(only_if(col("counter").is_null(), col("counter_index")).alias("nameless"));

    let add_up = |place: &[&str]| {
        let keys = cols(&[&["group", "counter", "nameless"], place].concat());
        let figures = [
            vec![col("counter_index").min(), count().alias("cus")],
            sums(&["samples", "total", "busy_cycles"]),
        ];
        totals.clone().group_by(keys).agg(figures.concat())
    };
    let units = when(col("counter").eq_missing(lit(MATRIX_BUSY)))
        .then(lit(SIMDS_PER_CU))
        .otherwise(lit(1.0));
    let both = stacked(vec![add_up(&[]), add_up(&["se", "cu"])])?
        .with_columns([
            (percent("total", "busy_cycles") / units).alias("busy_percent"),
            col("se").is_null().alias("all_cus"),
        ])
        .select(cols(&[
            "group",
            "all_cus",
            "se",
            "cu",
            "cus",
            "counter_index",
            "counter",
            "samples",
            "total",
            "busy_cycles",
            "busy_percent",
        ]));
    let ranked = scope.ranked(both, &["-all_cus", "se", "cu", "counter_index", "counter"])?;
    if rows(&ranked).any(|row| row.integer("busy_cycles").is_none()) {
        scope.note(format!(
            "`busy_percent` needs {BUSY} among the counters of --att-perfcounters"
        ));
    }
    let text = |name| col(name).cast(DataType::String);
    let place = when(col("all_cus")).then(concat_str([lit("all"), text("cus")], " ", false));
    let place = place.otherwise(concat_str(
        [lit("se"), text("se"), lit("cu"), text("cu")],
        " ",
        false,
    ));
    let name = col("counter").fill_null(text("counter_index"));
    scope.answer(
        ranked,
        View::Sections(
            [
                vec![place.alias("cus"), name],
                cols(&["samples", "total", "busy_percent"]),
            ]
            .concat(),
        ),
    )
}
