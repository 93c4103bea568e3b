//! What each static instruction cost, from the totals in `code`.

use polars::prelude::*;

use super::frames::{FrameSteps, col_list, null_id, percent, ratio, sums, union_by_name};
use super::scope::{Scope, TRACE_REMEDY};
use crate::Result;
use crate::analysis::column::{SummaryColumns, columns, names};
use crate::analysis::options::{Sort, SummaryOptions};
use crate::catalog::engine::{collect, failed};
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

/// Stands for the text, mnemonic and class of instructions whose address was not found.
pub const UNKNOWN: &str = "unknown";

/// What tells a reader which instruction a row is about.
pub(in crate::analysis) const INSTRUCTION: SummaryColumns = columns! {
    /// The instruction's row in the table `code`. Null with `--by`, since ids are local to a
    /// capture.
    code_id: Int32,
    /// The kernel or function that holds it.
    kernel_name: String,
    /// Its address in its code object.
    address: Int64,
    /// Its disassembly, or `unknown` for all instructions whose address was not found.
    text: String,
    /// Its class, as in the table `code`.
    class: String,
    /// `file:line`, without the file's folder.
    source: String,
    /// The file that it was written in.
    source_file: String,
    /// Its line in that file.
    source_line: Int32,
};

/// The figures of every ranking by cost.
pub(in crate::analysis) const COSTS: SummaryColumns = columns! {
    /// Times executed.
    hits: Int64,
    /// Stall plus issue on gfx9; stall plus execution on RDNA.
    duration_cycles: Int64,
    /// From the first attempt to issue until the issue.
    stall_cycles: Int64,
    /// The gap before the instruction.
    idle_cycles: Int64,
    /// Duration plus idle.
    total_cycles: Int64,
    /// Total, as a share of the traced waves' lifetime.
    share_percent: Float64,
    /// Stall, as a share of that lifetime.
    stall_percent: Float64,
    /// Total / hits.
    cycles_per_hit: Float64,
};

/// Those of [`COSTS`] that can be added up.
pub const SUMMABLE: [&str; 5] = [
    "hits",
    "duration_cycles",
    "stall_cycles",
    "idle_cycles",
    "total_cycles",
];

/// Orders instructions as they stand in the program.
pub const PROGRAM_ORDER: [&str; 4] = ["code_id", "kernel_name", "address", "text"];

/// The captures that have costs.
pub fn scope<'a>(catalog: &Catalog, options: &'a SummaryOptions) -> Result<Scope<'a>> {
    Scope::of_traces(catalog, options, &[Table::Waves, Table::Code], TRACE_REMEDY)
}

pub struct Costs {
    /// A row for each executed instruction of each capture, and one for all that are unknown:
    /// the columns of [`described`], [`SUMMABLE`] and `group`.
    pub rows: LazyFrame,
    /// `group` and `lifetime_cycles`.
    lifetimes: LazyFrame,
    is_pooled: bool,
}

impl Costs {
    pub fn read(scope: &Scope) -> Result<Self> {
        let others = OtherCosts::read(scope)?;
        // Stored totals answer this without another scan of `code`.
        note_overlap(scope, Self::of_classes(scope, &others)?.by(&[]))?;
        let traced = executed(scope, &scope.catalog, Totals::Traced)?;
        Self::of_parts(scope, vec![traced], &others)
    }

    /// Costs that serve only for [`Self::by`] class. Stored totals spare reading `code`.
    pub fn read_classes(scope: &Scope) -> Result<Self> {
        let costs = Self::of_classes(scope, &OtherCosts::read(scope)?)?;
        note_overlap(scope, costs.by(&[]))?;
        Ok(costs)
    }

    /// A row for each group and class, the costliest first, in one scan.
    pub fn ranked_classes(scope: &Scope) -> Result<DataFrame> {
        let costs = Self::of_classes(scope, &OtherCosts::read(scope)?)?;
        let classes = scope.ranked_totals(costs.by(&["class"]), &["-total_cycles", "class"])?;
        let shares = [col("share_percent").sum()];
        note_overlap(scope, classes.clone().lazy().aggregate(&["group"], shares))?;
        Ok(classes)
    }

    fn of_classes(scope: &Scope, others: &OtherCosts) -> Result<Self> {
        let has_stored = |one: &StoredCapture| one.has_stored_totals() && one.has_waves_and_code();
        let stored = scope.catalog.only(has_stored)?.table(Table::ClassTotals)?;
        let stored = stored
            .filter(col("has_address"))
            .with_column(total_cycles());
        let unstored = scope.catalog.only(|capture| !has_stored(capture))?;
        let traced = vec![executed(scope, &unstored, Totals::Traced)?, stored];
        Self::of_parts(scope, traced, others)
    }

    fn of_parts(scope: &Scope, traced: Vec<LazyFrame>, others: &OtherCosts) -> Result<Self> {
        let rows = union_by_name([traced, others.rows.clone()].concat())?;
        let or_unknown = ["class", "mnemonic"].map(|name| col(name).fill_null(lit(UNKNOWN)));
        Ok(Self {
            rows: scope.with_group(rows).with_columns(or_unknown),
            lifetimes: others.lifetimes.clone(),
            is_pooled: scope.is_pooled(),
        })
    }

    /// A row for each group and value of `keys`, with [`COSTS`].
    pub fn by(&self, keys: &[&str]) -> LazyFrame {
        let keys = [&["group"], keys].concat();
        self.with_ratios(self.rows.clone().aggregate(&keys, sums(&SUMMABLE)))
    }

    /// A row for each group and `site`, with [`INSTRUCTION`], [`COSTS`] and the sums of `more`.
    pub fn by_instruction(&self, more: &[&str]) -> LazyFrame {
        if !self.is_pooled {
            return self.with_ratios(self.rows.clone());
        }
        let description = names(INSTRUCTION)
            .into_iter()
            .filter(|&name| name != "code_id");
        let description = description.map(|name| col(name).min()).collect();
        let figures = [description, sums(&SUMMABLE), sums(more)].concat();
        let pooled = self.rows.clone().aggregate(&["group", "site"], figures);
        self.with_ratios(pooled.with_column(null_id("code_id")))
    }

    /// Adds `lifetime_cycles` and the rest of [`COSTS`] to rows that have [`SUMMABLE`].
    pub fn with_ratios(&self, rows: LazyFrame) -> LazyFrame {
        rows.left_join_using(self.lifetimes.clone(), &["group"])
            .with_columns([
                percent("total_cycles", "lifetime_cycles").alias("share_percent"),
                percent("stall_cycles", "lifetime_cycles").alias("stall_percent"),
                ratio("total_cycles", "hits").alias("cycles_per_hit"),
            ])
    }
}

/// Says so if the `share_percent` of a group is clearly more than 100%.
fn note_overlap(scope: &Scope, groups: LazyFrame) -> Result<()> {
    // A wave's last instruction can end a few cycles after the wave.
    const OVERLAP_PERCENT: f64 = 100.5;
    let totals = collect(groups.select_named(&["share_percent"]))?;
    let totals = totals.column("share_percent").and_then(Column::f64);
    if totals.map_err(failed)?.max() > Some(OVERLAP_PERCENT) {
        scope.note(
            "shares of lifetime add up to more than 100%, since a wave's instructions overlap: \
            on RDNA a duration includes the execution",
        );
    }
    Ok(())
}

/// What the traced totals of instructions with an address leave out.
struct OtherCosts {
    /// Those of the instructions without an address, and of the captures without waves.
    rows: Vec<LazyFrame>,
    /// `group` and `lifetime_cycles`.
    lifetimes: LazyFrame,
}

impl OtherCosts {
    fn read(scope: &Scope) -> Result<Self> {
        let mut rows = vec![unstitched(scope)?];
        let lifetimes = scope
            .wave_totals()?
            .select_named(&["capture_id", "lifetime_cycles"]);
        let mut lifetimes = vec![lifetimes];

        let without_waves = scope
            .table(Table::Captures)?
            .filter(col("wave_count").eq(lit(0)));
        let without_waves = scope.captures_in(&collect(without_waves)?)?;
        let recorded = collect(executed(scope, &without_waves, Totals::Recorded)?)?;
        if recorded.height() > 0 {
            scope.note(
                "where no wave file is left, totals are those of code.json, and shares are of \
                their sum",
            );
            let whole = col("total_cycles").sum().alias("lifetime_cycles");
            lifetimes.push(recorded.clone().lazy().aggregate(&["capture_id"], [whole]));
            rows.push(recorded.lazy());
        }
        let lifetimes = scope.per_group(union_by_name(lifetimes)?, sums(&["lifetime_cycles"]));
        Ok(Self { rows, lifetimes })
    }
}

/// `group`, [`INSTRUCTION`], [`COSTS`] and `more`. A lake's ranking is long, so it keeps no others.
pub(in crate::analysis) fn ranking_columns(more: SummaryColumns) -> Vec<Expr> {
    col_list(&[vec!["group"], names(INSTRUCTION), names(COSTS), names(more)].concat())
}

/// Those of [`COSTS`] that a terminal shows.
pub fn shown_costs() -> Vec<Expr> {
    let mut shown = col_list(&["share_percent", "hits", "stall_cycles", "idle_cycles"]);
    shown.push(col("cycles_per_hit").alias("per_hit"));
    shown
}

/// The terminal's columns for a ranking of instructions, with `figures` in the middle.
pub fn shown_instructions(scope: &Scope, figures: Vec<Expr>) -> Result<Vec<Expr>> {
    let class = concat_str([lit("("), col("class"), lit(")")], "", false);
    let text = col("text").fill_null(class).alias("text");
    let leading = vec![scope.kernel_if_several()?, col("address")];
    Ok([leading, figures, vec![col("source"), text]].concat())
}

/// The sort keys of a ranking: that of `--sort`, or else `usual`, and then `position`.
pub fn order<'a>(options: &SummaryOptions, usual: &'a str, position: &[&'a str]) -> Vec<&'a str> {
    let first = match options.sort {
        None => usual,
        Some(Sort::Total) => "-total_cycles",
        Some(Sort::Duration) => "-duration_cycles",
        Some(Sort::Stall) => "-stall_cycles",
        Some(Sort::Idle) => "-idle_cycles",
        Some(Sort::Hits) => "-hits",
        Some(Sort::PerHit) => "-cycles_per_hit",
        Some(Sort::Position) => return position.to_vec(),
    };
    [&[first], position].concat()
}

/// The column `source`: `file:line`, without the file's folder.
pub fn source() -> Expr {
    let file = col("source_file")
        .str()
        .replace(lit(r"^.*[/\\]"), lit(""), false);
    let line = col("source_line")
        .cast(DataType::String)
        .fill_null(lit("?"));
    concat_str([file, line], ":", false).alias("source")
}

/// Adds `kernel_name` to rows that have `capture_id` and `kernel_id`.
pub fn with_kernel_name(scope: &Scope, rows: LazyFrame) -> Result<LazyFrame> {
    let kernels = scope.table(Table::Kernels)?.select([
        col("capture_id"),
        col("kernel_id"),
        col("name").alias("kernel_name"),
    ]);
    Ok(rows.left_join_using(kernels, &["capture_id", "kernel_id"]))
}

/// Adds `kernel_name`, `source` and `site` to rows of `code`. The rows of a group that share a
/// `site` are one instruction.
pub fn described(scope: &Scope, code: LazyFrame) -> Result<LazyFrame> {
    // Ids are local to a capture, so pooled captures are matched by what the instruction is.
    let site = if scope.is_pooled() {
        let address = col("address")
            .fill_null(col("code_id"))
            .cast(DataType::String);
        concat_str([col("kernel_name"), address, col("text")], " ", true)
    } else {
        col("code_id")
    };
    Ok(with_kernel_name(scope, code)?.with_columns([source(), site.alias("site")]))
}

/// The two sets of totals in `code`.
#[derive(Clone, Copy)]
enum Totals {
    /// Added up from the waves.
    Traced,
    /// Copied from `code.json`.
    Recorded,
}

fn executed(scope: &Scope, catalog: &Catalog, totals: Totals) -> Result<LazyFrame> {
    let (hits, prefix) = match totals {
        Totals::Traced => ("hits", "total"),
        Totals::Recorded => ("recorded_hits", "recorded"),
    };
    let mut selected = col_list(&["capture_id", "site", "mnemonic", "source_chain"]);
    selected.extend(col_list(&names(INSTRUCTION)));
    selected.push(col(hits).alias("hits"));
    for name in ["duration_cycles", "stall_cycles", "idle_cycles"] {
        selected.push(col(format!("{prefix}_{name}")).alias(name));
    }
    let code = catalog.table(Table::Code)?.filter(col(hits).gt(lit(0)));
    Ok(described(scope, code)?
        .select(selected)
        .with_column(total_cycles()))
}

fn total_cycles() -> Expr {
    // An older `code.json` has no idle time.
    (col("duration_cycles") + col("idle_cycles").fill_null(lit(0))).alias("total_cycles")
}

/// One row for the instructions of a capture whose address was not found. `instructions` is read
/// only for a capture that has some, and no stored totals.
fn unstitched(scope: &Scope) -> Result<LazyFrame> {
    let hits = (col("instructions") - col("stitched_instructions")).alias("hits");
    let counts = scope.wave_totals()?.select([col("capture_id"), hits]);
    let counts = collect(counts.filter(col("hits").gt(lit(0))))?;
    let sums = ["duration_cycles", "stall_cycles", "idle_cycles"].map(|name| col(name).sum());
    let captures = scope.captures_in(&counts)?;
    let stored = captures
        .only(StoredCapture::has_stored_totals)?
        .table(Table::ClassTotals)?;
    let others = captures.only(|capture| !capture.has_stored_totals())?;
    let rows = vec![
        stored.filter(col("has_address").not()),
        others
            .table(Table::Instructions)?
            .filter(col("code_id").is_null()),
    ];
    let cycles = union_by_name(rows)?.aggregate(&["capture_id"], sums);
    Ok(counts
        .lazy()
        .left_join_using(cycles, &["capture_id"])
        .with_columns([total_cycles(), lit(UNKNOWN).alias("text")]))
}
