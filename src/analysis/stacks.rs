//! `stacks`: self and total time of each host function, or the folded stacks of a flame graph.
//!
//! The timer and the overflow sampler cover the same time, so their samples are never added up.

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::frames::{FrameSteps, count, over, percent};
use super::shared::groups::CAPTURE_COLUMNS;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::schema::Table;

pub const STACKS: Summary = Summary {
    name: "stacks",
    question: "Self and total time of each host function, or folded stacks",
    operands: &[],
    flags: &["--profiler-frames", "--folded"],
    columns: |options| {
        let figures = if options.folded {
            FOLDED_STACK
        } else {
            FUNCTION
        };
        [CAPTURE_COLUMNS, TRIGGER, figures].concat()
    },
    run,
};

const TRIGGER: SummaryColumns = columns! {
    /// The sampler: `timer` or `overflow`. Both cover the same time, so they are never added up.
    trigger: String,
};

const FUNCTION: SummaryColumns = columns! {
    /// The function. `unknown` stands for frames without a name, and `(profiler)` for samples that
    /// have only the profiler's frames.
    function: String,
    /// Samples in which it appears. Recursion counts once.
    samples: Int64,
    /// The time of the samples in which it is the innermost frame shown.
    self_ns: Int64,
    /// The time of all samples in which it appears.
    total_ns: Int64,
    /// Self time, as a share of the sampler's time.
    self_percent: Float64,
    /// Total time, as a share of the sampler's time.
    total_percent: Float64,
};

const FOLDED_STACK: SummaryColumns = columns! {
    /// The functions of a stack, outermost first, with `;` between.
    stack: String,
    /// Samples that have this stack.
    samples: Int64,
    /// Their time.
    time_ns: Int64,
};

const REMEDY: &str =
    "record them with `rocprof-sys-sample`, which takes its first sample after half a second";
const SAMPLE: [&str; 2] = ["capture_id", "sample_id"];
const SAMPLER: [&str; 2] = ["capture_id", "trigger"];

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_runs(catalog, options, Table::StackSamples, REMEDY)?;
    let time = (col("end_ns") - col("begin_ns")).alias("time_ns");
    let samples = scope.table(Table::StackSamples)?.with_column(time);
    let function = col("function").fill_null(lit("unknown"));
    let mut frames = scope.table(Table::StackFrames)?.with_column(function);
    if !options.profiler_frames {
        frames = frames.filter(col("is_profiler").not());
    }
    // A sample with no frame left keeps its time.
    let frames = samples
        .clone()
        .left_join_using(frames, &SAMPLE)
        .with_columns([
            col("function").fill_null(lit("(profiler)")),
            col("depth").fill_null(lit(0)),
        ]);

    let answer = if options.folded {
        let stacks = scope.with_group(folded(frames));
        let ranked = scope.ranked(stacks, &["-trigger", "-time_ns", "stack"])?;
        scope.answer(ranked, Layout::FoldedStacks)?
    } else {
        let functions = scope.with_group(functions(samples, frames)?);
        let ranked = scope.ranked(
            functions,
            &["-trigger", "-self_ns", "-total_ns", "function"],
        )?;
        scope.answer(ranked, Layout::TITLED_BY_CAPTURE)?
    };
    Ok(answer.with_top_per(scope.group_key()))
}

fn functions(samples: LazyFrame, frames: LazyFrame) -> Result<LazyFrame> {
    let is_innermost = col("depth").eq(over(col("depth").max(), &SAMPLE)?);
    let sampled = samples.aggregate(&SAMPLER, [col("time_ns").sum().alias("sampled_ns")]);
    let figures = [
        count().alias("samples"),
        col("self_ns").sum(),
        col("time_ns").sum().alias("total_ns"),
    ];
    Ok(frames
        .with_column((col("time_ns") * is_innermost.cast(DataType::Int64)).alias("self_ns"))
        // A recursive function counts once in a sample.
        .aggregate(
            &["capture_id", "trigger", "function", "sample_id"],
            [col("self_ns").max(), col("time_ns").max()],
        )
        .aggregate(&["capture_id", "trigger", "function"], figures)
        .inner_join_using(sampled, &SAMPLER)
        .with_columns([
            percent("self_ns", "sampled_ns").alias("self_percent"),
            percent("total_ns", "sampled_ns").alias("total_percent"),
        ]))
}

fn folded(frames: LazyFrame) -> LazyFrame {
    let function = col("function").str().replace_all(lit(";"), lit(":"), true);
    let stack = function
        .sort_by([col("depth")], Default::default())
        .str()
        .join(";", true);
    let of_sample = [stack.alias("stack"), col("time_ns").max()];
    let of_stack = [count().alias("samples"), col("time_ns").sum()];
    frames
        .aggregate(&["capture_id", "trigger", "sample_id"], of_sample)
        .aggregate(&["capture_id", "trigger", "stack"], of_stack)
}
