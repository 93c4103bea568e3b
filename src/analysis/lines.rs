//! `lines`: the cost of each source line, beside its text.

use polars::prelude::*;

use super::answer::Answer;
use super::causes::blamed_code;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::{Inlined, SummaryOptions};
use super::shared::costs::{self, COSTS, Costs, SUMMABLE, UNKNOWN};
use super::shared::frames::{FrameSteps, is_all_null, only_if, over, percent, sums};
use super::shared::groups::group_columns;
use super::shared::scope::Scope;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::schema::Table;

pub const LINES: Summary = Summary {
    name: "lines",
    question: "Cost by source line, with its text",
    operands: &[],
    flags: &["--by", "--sort", "--inlined"],
    columns: |options| [group_columns(options), LINE, COSTS, TEXT, BLAME].concat(),
    run,
};

const LINE: SummaryColumns = columns! {
    /// `file:line` without the file's folder, or `unknown` for code without a line.
    source: String,
    /// The file.
    source_file: String,
    /// The line in that file.
    source_line: Int32,
};

const TEXT: SummaryColumns = columns! {
    /// The line's text, if the capture has a copy of the file.
    source_text: String,
};

const BLAME: SummaryColumns = columns! {
    /// The stall of the waits that the line's memory instructions ended, as in `blame`. Null
    /// without the table `instructions`.
    blamed_cycles: Int64,
    /// Blamed cycles, as a share of the traced waves' lifetime.
    blamed_percent: Float64,
};

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    answer(&costs::scope(catalog, options)?, blamed_code)
}

/// `blamed` gives the rows of [`blamed_code`] for some of the scope's captures.
pub fn answer(scope: &Scope, blamed: impl Fn(&Scope) -> Result<DataFrame>) -> Result<Answer> {
    let options = scope.options;
    let order = costs::order(options, "-total_cycles", &["source_file", "source_line"]);
    let plan = |batch: &Scope| costs_of_lines(batch, blamed(batch)?);
    let ranked = scope.ranked_in_batches(&[Table::Code], &order, plan)?;

    note_what_is_missing(scope, &ranked)?;
    if options.inlined == Inlined::Every {
        scope.note(
            "inlined code is charged to every frame, so the rows add up to more than the whole",
        );
    }
    let text = col("source_text").str().strip_chars(lit(NULL));
    let mut shown = [vec![col("source")], costs::shown_costs(), vec![text]].concat();
    // Beside the line's own share.
    shown.insert(2, col("blamed_percent"));
    scope.answer(ranked, Layout::TablePerGroup(shown))
}

fn costs_of_lines(scope: &Scope, blamed: DataFrame) -> Result<LazyFrame> {
    let costs = Costs::read(scope)?;
    let instructions = with_blame(scope, costs.rows.clone(), blamed)?;
    let charged = match scope.options.inlined {
        Inlined::Innermost => instructions,
        Inlined::Every => every_frame(instructions),
    };
    let texts = numbered_lines(scope.table(Table::SourceFiles)?)?;
    let totals = [sums(&SUMMABLE), sums(&["blamed_cycles"])].concat();
    let figures = [totals.clone(), vec![col("source_text").min()]].concat();
    let lines = charged
        .aggregate(
            &["group", "capture_id", "source_file", "source_line"],
            totals,
        )
        .left_join_using(texts, &["capture_id", "source_file", "source_line"])
        .aggregate(&["group", "source_file", "source_line"], figures)
        .with_column(costs::source().fill_null(lit(UNKNOWN)));
    let blamed_share = percent("blamed_cycles", "lifetime_cycles").alias("blamed_percent");
    Ok(costs.with_ratios(lines).with_column(blamed_share))
}

/// Adds `blamed_cycles`, which is null in a capture without executed instructions to follow.
fn with_blame(scope: &Scope, instructions: LazyFrame, blamed: DataFrame) -> Result<LazyFrame> {
    let captures = scope.catalog.captures()?.iter();
    let followed = captures.filter(|capture| capture.has_rows(Table::Instructions));
    let ids = Vec::from_iter(followed.map(|capture| capture.id.as_str()));
    let zeros = df!("no_blame" => vec![0_i64; ids.len()], "capture_id" => ids).map_err(failed)?;
    let blamed = blamed.lazy();
    let blamed = blamed.select_named(&["capture_id", "code_id", "blamed_cycles"]);
    Ok(instructions
        .left_join_using(blamed, &["capture_id", "code_id"])
        .left_join_using(zeros.lazy(), &["capture_id"])
        .with_column(col("blamed_cycles").fill_null(col("no_blame"))))
}

fn note_what_is_missing(scope: &Scope, lines: &DataFrame) -> Result<()> {
    if lines.height() == 0 {
        return Ok(());
    }
    if is_all_null(lines, "source_file")? {
        scope.note(
            "no instruction has a source line; compile the kernel with -g (or -gline-tables-only) \
            and trace it again",
        );
    } else if is_all_null(lines, "source_text")? {
        scope.note(
            "no source text was saved: rocprofv3 copies the files that it finds where the debug \
            information says",
        );
    }
    Ok(())
}

/// Gives an inlined instruction a row for each distinct frame of its chain.
fn every_frame(instructions: LazyFrame) -> LazyFrame {
    const FILE_AND_LINE: &str = r"^(.*?)(?::(\d+|\?))?$";
    let chain = || col("source_chain");
    let frames = chain()
        .str()
        .split(lit(" -> "))
        .list()
        .eval(element().unique());
    let [file, line] = [1, 2].map(|group| chain().str().extract(lit(FILE_AND_LINE), group));
    // Line 0 is how debug information says that there is none.
    let line = only_if(line.clone().neq(lit("0")), line.cast(DataType::Int32));
    let of_frame = |name, value| {
        when(chain().is_null())
            .then(col(name))
            .otherwise(value)
            .alias(name)
    };
    instructions
        .with_column(frames)
        .unnest_list("source_chain")
        .with_columns([of_frame("source_file", file), of_frame("source_line", line)])
}

/// `capture_id`, `source_file`, `source_line` and `source_text`, from the rows of `source_files`.
fn numbered_lines(files: LazyFrame) -> Result<LazyFrame> {
    let position = || col("position").cast(DataType::Int64);
    let line = position() - over(position().min(), &["capture_id", "path"])? + lit(1);
    Ok(files
        .with_column(col("content").str().split(lit("\n")))
        .unnest_list("content")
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
