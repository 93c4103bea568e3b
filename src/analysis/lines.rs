//! `lines`: the cost of each source line, beside its text.

use polars::prelude::*;

use super::options::{Inlined, SummaryOptions};
use super::shared::costs::{self, Costs, SUMS, UNKNOWN};
use super::shared::screen::View;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::frames::{EACH_ITEM, Joins, cols, only_if, over, sums};
use crate::schema::Table;

const LINE: [&str; 2] = ["source_file", "source_line"];

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = costs::scope(catalog, options)?;
    let costs = Costs::read(&scope)?;
    let charged = match options.inlined {
        Inlined::Innermost => costs.rows.clone(),
        Inlined::Every => every_frame(costs.rows.clone()),
    };
    let lines = (charged
        .group_by(cols(&["group", "capture_id", "source_file", "source_line"]))
        .agg(sums(&SUMS)))
    .with(
        numbered(scope.table(Table::SourceFiles)?)?,
        &["capture_id", "source_file", "source_line"],
    )
    .group_by(cols(&["group", "source_file", "source_line"]))
    .agg([sums(&SUMS), vec![col("source_text").min()]].concat())
    .with_column(costs::source().fill_null(lit(UNKNOWN)));
    let rows = costs.with_ratios(lines).select(costs::figures(
        &["source", "source_file", "source_line"],
        &["source_text"],
    ));
    let ranked = scope.ranked(rows, &costs::order(options, "-total_cycles", &LINE))?;

    let lacks = |name| {
        ranked
            .column(name)
            .is_ok_and(|column| !column.is_empty() && column.null_count() == column.len())
    };
    if lacks("source_file") {
        scope.note(
            "no instruction has a source line; compile the kernel with -g (or -gline-tables-only) and trace it again",
        );
    } else if lacks("source_text") {
        scope.note(
            "no source text was saved: rocprofv3 copies the files that it finds where the debug information says",
        );
    }
    if options.inlined == Inlined::Every {
        scope.note(
            "inlined code is charged to every frame, so the rows add up to more than the whole",
        );
    }
    let view = [
        cols(&["source"]),
        costs::shown(),
        vec![col("source_text").str().strip_chars(lit(NULL))],
    ];
    scope.answer(ranked, View::Sections(view.concat()))
}

/// An inlined instruction gets a row for each distinct frame of its chain.
fn every_frame(instructions: LazyFrame) -> LazyFrame {
    let chain = || col("source_chain");
    let part = |group| chain().str().extract(lit(r"^(.*?)(?::(\d+|\?))?$"), group);
    // Line 0 is how debug information says that there is none.
    let line = only_if(part(2).neq(lit("0")), part(2).cast(DataType::Int32));
    let of_frame = |name, value| {
        when(chain().is_null())
            .then(col(name))
            .otherwise(value)
            .alias(name)
    };
    instructions
        .with_column(
            chain()
                .str()
                .split(lit(" -> "))
                .list()
                .eval(element().unique()),
        )
        .explode(by_name(["source_chain"], true, false), EACH_ITEM)
        .with_columns([
            of_frame("source_file", part(1)),
            of_frame("source_line", line),
        ])
}

/// `capture_id`, `source_file`, `source_line` and `source_text`.
fn numbered(files: LazyFrame) -> Result<LazyFrame> {
    let position = || col("position").cast(DataType::Int64);
    let line = position() - over(position().min(), &["capture_id", "path"])? + lit(1);
    Ok(files
        .with_column(col("content").str().split(lit("\n")))
        .explode(by_name(["content"], true, false), EACH_ITEM)
        .with_row_index("position", None)
        .select([
            col("capture_id"),
            col("path").alias("source_file"),
            line.cast(DataType::Int32).alias("source_line"),
            col("content")
                .str()
                .strip_chars_end(lit(NULL))
                .alias("source_text"),
        ]))
}
