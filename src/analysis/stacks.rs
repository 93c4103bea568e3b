//! `stacks`: self and total time of each host function, or the folded stacks of a flame graph.
//!
//! The timer and the overflow sampler cover the same time, so their samples are never added up.

use polars::prelude::*;

use super::options::SummaryOptions;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::named::percent;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::schema::Table;

const REMEDY: &str =
    "record them with `rocprof-sys-sample`, which takes its first sample after half a second";

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let samples = catalog
        .table(Table::StackSamples)?
        .with_column((col("end_ns") - col("begin_ns")).alias("time_ns"));
    let mut frames = catalog
        .table(Table::StackFrames)?
        .with_column(col("function").fill_null(lit("unknown")));
    if !options.profiler_frames {
        frames = frames.filter(col("is_profiler").not());
    }
    // A sample with no frame left keeps its time.
    let frames = samples
        .clone()
        .join(frames, sample(), sample(), JoinArgs::new(JoinType::Left));
    let frames = frames.with_columns([
        col("function").fill_null(lit("(profiler)")),
        col("depth").fill_null(lit(0)),
    ]);
    let answer = if options.folded {
        folded(catalog, frames, options.top)
    } else {
        functions(catalog, samples, frames)
    };
    Ok(answer?.with_notes(catalog.why_empty(Table::StackSamples, REMEDY)?))
}

fn sample() -> [Expr; 2] {
    [col("capture_id"), col("sample_id")]
}

fn sampler() -> [Expr; 2] {
    [col("capture_id"), col("trigger")]
}

fn functions(catalog: &Catalog, samples: LazyFrame, frames: LazyFrame) -> Result<Answer> {
    let innermost = col("depth").eq(col("depth").max().over(sample()).map_err(failed)?);
    let sampled = samples
        .group_by(sampler())
        .agg([col("time_ns").sum().alias("sampled_ns")]);
    let rows = frames
        .with_column((col("time_ns") * innermost.cast(DataType::Int64)).alias("self_ns"))
        // A recursive function counts once in a sample.
        .group_by(["capture_id", "trigger", "function", "sample_id"].map(col))
        .agg([col("self_ns").max(), col("time_ns").max()])
        .group_by(["capture_id", "trigger", "function"].map(col))
        .agg([
            len().alias("samples"),
            col("self_ns").sum(),
            col("time_ns").sum().alias("total_ns"),
        ])
        .join(
            sampled,
            sampler(),
            sampler(),
            JoinArgs::new(JoinType::Inner),
        )
        .with_columns([
            percent(col("self_ns"), col("sampled_ns")).alias("self_percent"),
            percent(col("total_ns"), col("sampled_ns")).alias("total_percent"),
        ])
        .drop(cols(["sampled_ns"]));
    let order = [
        "name",
        "capture_id",
        "-trigger",
        "-self_ns",
        "-total_ns",
        "function",
    ];
    Ok(catalog
        .named(rows, &order)?
        .in_sections(["name", "capture_id"]))
}

fn folded(catalog: &Catalog, frames: LazyFrame, top: Option<usize>) -> Result<Answer> {
    let frame = col("function").str().replace_all(lit(";"), lit(":"), true);
    let stacks = frames
        .group_by(["capture_id", "trigger", "sample_id"].map(col))
        .agg([
            frame
                .sort_by([col("depth")], Default::default())
                .str()
                .join(";", true)
                .alias("stack"),
            col("time_ns").max(),
        ])
        .group_by(["capture_id", "trigger", "stack"].map(col))
        .agg([len().alias("samples"), col("time_ns").sum()]);
    let mut answer = catalog
        .named(
            stacks,
            &["name", "capture_id", "-trigger", "-time_ns", "stack"],
        )?
        .per("capture_id");
    if let Some(count) = top {
        answer = answer.top(count)?;
    }

    // Where there are several captures or samplers, each gets a root frame of its own.
    let root = |key, label: Expr| {
        when(col(key).n_unique().gt(lit(1)))
            .then(label)
            .otherwise(lit(NULL))
    };
    let capture = concat_str(
        [
            col("name").str().replace_all(lit(";"), lit(":"), true),
            col("capture_id"),
        ],
        " ",
        true,
    );
    let stack = concat_str(
        [
            root("capture_id", capture),
            root("trigger", col("trigger")),
            col("stack"),
        ],
        ";",
        true,
    );
    let lines = collect(answer.rows().select([concat_str(
        [stack, col("time_ns").cast(DataType::String)],
        " ",
        true,
    )]))?;
    let lines = lines.columns()[0]
        .str()
        .map_err(failed)?
        .iter()
        .flatten()
        .map(str::to_owned)
        .collect();
    Ok(answer.with_screen(lines))
}
