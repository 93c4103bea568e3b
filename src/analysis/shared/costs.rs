//! What each static instruction cost, from the totals in `code`, and the columns of every ranking by cost.

use polars::prelude::*;

use super::scope::{Scope, TRACE_REMEDY};
use crate::Result;
use crate::analysis::Sort;
use crate::analysis::SummaryOptions;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::frames::{Joins, cols, percent, ratio, stacked, sums};
use crate::schema::Table;

/// Stands for the text, mnemonic and class of instructions whose address was not found.
pub const UNKNOWN: &str = "unknown";

pub const SUMS: [&str; 5] = [
    "hits",
    "duration_cycles",
    "stall_cycles",
    "idle_cycles",
    "total_cycles",
];
const RATIOS: [&str; 3] = ["share_percent", "stall_percent", "cycles_per_hit"];
/// What tells a reader which instruction a row is about.
pub const PLACE: [&str; 8] = [
    "code_id",
    "kernel_name",
    "address",
    "text",
    "class",
    "source",
    "source_file",
    "source_line",
];

pub fn scope<'a>(catalog: &Catalog, options: &'a SummaryOptions) -> Result<Scope<'a>> {
    Scope::new(catalog, options, &[Table::Waves, Table::Code], TRACE_REMEDY)
}

pub struct Costs {
    /// A row for each executed instruction of each capture, and one for all that are unknown:
    /// the columns of [`described`], [`SUMS`] and `group`.
    pub rows: LazyFrame,
    /// `group` and `lifetime_cycles`.
    lifetimes: LazyFrame,
    is_pooled: bool,
}

impl Costs {
    pub fn read(scope: &Scope) -> Result<Self> {
        let waves = scope.wave_totals()?;
        let mut parts = vec![
            executed(scope, &scope.catalog, "hits", "total")?,
            unstitched(scope)?,
        ];
        let mut lifetimes = vec![waves.select(cols(&["capture_id", "lifetime_cycles"]))];

        let waveless = collect(
            scope
                .table(Table::Captures)?
                .filter(col("wave_count").eq(lit(0))),
        )?;
        let recorded = collect(executed(
            scope,
            &scope.only(&waveless)?,
            "recorded_hits",
            "recorded",
        )?)?;
        if recorded.height() > 0 {
            scope.note("where no wave file is left, totals are those of code.json, and shares are of their sum");
            let whole = col("total_cycles").sum().alias("lifetime_cycles");
            lifetimes.push(
                recorded
                    .clone()
                    .lazy()
                    .group_by([col("capture_id")])
                    .agg([whole]),
            );
            parts.push(recorded.lazy());
        }
        let known = |name| col(name).fill_null(lit(UNKNOWN));
        Ok(Self {
            rows: scope
                .grouped(stacked(parts)?)
                .with_columns([known("class"), known("mnemonic")]),
            lifetimes: scope
                .grouped(stacked(lifetimes)?)
                .group_by([col("group")])
                .agg(sums(&["lifetime_cycles"])),
            is_pooled: scope.is_pooled(),
        })
    }

    /// A row for each group and value of `keys`, with the columns of [`figures`].
    pub fn by(&self, keys: &[&str]) -> LazyFrame {
        self.with_ratios(
            self.rows
                .clone()
                .group_by(cols(&[&["group"], keys].concat()))
                .agg(sums(&SUMS)),
        )
    }

    /// A row for each group and `site`, with [`PLACE`], the columns of [`figures`] and the sums of `more`.
    pub fn by_instruction(&self, more: &[&str]) -> LazyFrame {
        if !self.is_pooled {
            return self.with_ratios(self.rows.clone());
        }
        let place = PLACE[1..].iter().map(|&name| col(name).min()).collect();
        let pooled = self
            .rows
            .clone()
            .group_by(cols(&["group", "site"]))
            .agg([place, sums(&SUMS), sums(more)].concat());
        self.with_ratios(pooled.with_column(lit(NULL).cast(DataType::Int32).alias("code_id")))
    }

    pub fn with_ratios(&self, rows: LazyFrame) -> LazyFrame {
        rows.with(self.lifetimes.clone(), &["group"]).with_columns([
            percent("total_cycles", "lifetime_cycles").alias("share_percent"),
            percent("stall_cycles", "lifetime_cycles").alias("stall_percent"),
            ratio("total_cycles", "hits").alias("cycles_per_hit"),
        ])
    }
}

/// `group`, then `leading`, the sums, the ratios and `trailing`.
pub fn figures(leading: &[&str], trailing: &[&str]) -> Vec<Expr> {
    cols(&[&["group"], leading, &SUMS, &RATIOS, trailing].concat())
}

/// The figures that a terminal shows.
pub fn shown() -> Vec<Expr> {
    let per_hit = col("cycles_per_hit").alias("per_hit");
    [
        cols(&["share_percent", "hits", "stall_cycles", "idle_cycles"]),
        vec![per_hit],
    ]
    .concat()
}

/// The keys of `--sort`, or else `usual`. `place` settles ties, and is the whole order of `--sort position`.
pub fn order<'a>(options: &SummaryOptions, usual: &'a str, place: &[&'a str]) -> Vec<&'a str> {
    let first = options.sort.map_or(Some(usual), |sort| match sort {
        Sort::Total => Some("-total_cycles"),
        Sort::Duration => Some("-duration_cycles"),
        Sort::Stall => Some("-stall_cycles"),
        Sort::Idle => Some("-idle_cycles"),
        Sort::Hits => Some("-hits"),
        Sort::PerHit => Some("-cycles_per_hit"),
        Sort::Position => None,
    });
    first.into_iter().chain(place.iter().copied()).collect()
}

/// Orders instructions as they stand in the program.
pub const POSITION: [&str; 4] = ["code_id", "kernel_name", "address", "text"];

/// `file:line`, without the file's folder.
pub fn source() -> Expr {
    let file = col("source_file")
        .str()
        .replace(lit(r"^.*[/\\]"), lit(""), false);
    let line = col("source_line")
        .cast(DataType::String)
        .fill_null(lit("?"));
    concat_str([file, line], ":", false).alias("source")
}

/// `code` with `kernel_name`, `source` and `site`. Within a group, rows of one `site` are one instruction.
pub fn described(scope: &Scope, code: LazyFrame) -> Result<LazyFrame> {
    let kernels = scope.table(Table::Kernels)?.select([
        col("capture_id"),
        col("kernel_id"),
        col("name").alias("kernel_name"),
    ]);
    // Ids are local to a capture.
    let place = [
        col("kernel_name"),
        col("address")
            .fill_null(col("code_id"))
            .cast(DataType::String),
        col("text"),
    ];
    let site = if scope.is_pooled() {
        concat_str(place, " ", true)
    } else {
        col("code_id")
    };
    Ok(code
        .with(kernels, &["capture_id", "kernel_id"])
        .with_columns([source(), site.alias("site")]))
}

fn executed(scope: &Scope, catalog: &Catalog, hits: &str, prefix: &str) -> Result<LazyFrame> {
    let cycles = ["duration", "stall", "idle"]
        .map(|part| col(format!("{prefix}_{part}_cycles")).alias(format!("{part}_cycles")));
    let code = described(
        scope,
        catalog.table(Table::Code)?.filter(col(hits).gt(lit(0))),
    )?;
    let kept = cols(
        &[
            &["capture_id", "site", "mnemonic", "source_chain"][..],
            &PLACE,
        ]
        .concat(),
    );
    Ok(code
        .select([&kept[..], &[col(hits).alias("hits")], &cycles].concat())
        .with_column(total()))
}

/// An older `code.json` has no idle time.
fn total() -> Expr {
    (col("duration_cycles") + col("idle_cycles").fill_null(lit(0))).alias("total_cycles")
}

/// Only the captures that have such instructions have their `instructions` read.
fn unstitched(scope: &Scope) -> Result<LazyFrame> {
    let hits = (col("instructions") - col("stitched_instructions")).alias("hits");
    let counts = collect(
        scope
            .wave_totals()?
            .select([col("capture_id"), hits])
            .filter(col("hits").gt(lit(0))),
    )?;
    let cycles = (scope
        .only(&counts)?
        .table(Table::Instructions)?
        .filter(col("code_id").is_null()))
    .group_by([col("capture_id")])
    .agg(["duration_cycles", "stall_cycles", "idle_cycles"].map(|name| col(name).sum()));
    let text = lit(UNKNOWN).alias("text");
    Ok(counts
        .lazy()
        .with(cycles, &["capture_id"])
        .with_columns([total(), text]))
}
