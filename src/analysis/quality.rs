//! `quality`: what each capture traced, what it lacks, and why.

use polars::prelude::*;
use serde::Deserialize;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::options::SummaryOptions;
use super::shared::facts::{Coverage, facts};
use super::shared::frames::{FrameSteps, count};
use super::shared::groups::{Group, group_columns};
use super::shared::scope::{Scope, left_out};
use super::shared::words::{NO_CLOCK, counted};
use super::summary::Summary;
use crate::Result;
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

pub const QUALITY: Summary = Summary {
    name: "quality",
    question: "What was traced, what is missing, and why",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), CHECK].concat(),
    run,
};

const CHECK: SummaryColumns = columns! {
    /// What was checked, or a kind of row in the table `diagnostics`.
    check: String,
    /// `ok`, `partial` or `missing`. For `capture` it is the status, and for a diagnostic its
    /// severity.
    result: String,
    /// How many were found, where that applies.
    count: Int64,
    /// Out of how many.
    out_of: Int64,
    /// The finding, with its remedy.
    message: String,
};

/// What a trace holds only if asked to or able to, and what to say when it does not.
const OPTIONAL: [(Table, &str); 3] = [
    (
        Table::Occupancy,
        "no wave's start or end was recorded; check --att-shader-engine-mask",
    ),
    (
        Table::Waits,
        "no wait is tied to its loads; that needs traced waves and their code object",
    ),
    (
        Table::Perfcounters,
        "no counters were sampled; on gfx9, `rocprofv3 --att-activity 8` adds them",
    ),
];

/// A row of the answer.
struct Check<'a> {
    name: &'a str,
    result: &'a str,
    count: Option<i64>,
    out_of: Option<i64>,
    message: String,
}

impl<'a> Check<'a> {
    fn new(name: &'a str, result: &'a str, message: impl Into<String>) -> Self {
        Self {
            name,
            result,
            count: None,
            out_of: None,
            message: message.into(),
        }
    }

    fn counting(self, count: Option<i64>, out_of: Option<i64>) -> Self {
        Self {
            count,
            out_of,
            ..self
        }
    }
}

/// What is known of one group.
#[derive(Deserialize)]
struct GroupFacts<'a> {
    status: Option<&'a str>,
    source: Option<&'a str>,
    producer: Option<&'a str>,
    waves: i64,
    waves_started: Option<i64>,
    instructions: Option<i64>,
    stitched_instructions: Option<i64>,
    hits_with_text: Option<i64>,
    hits_with_line: Option<i64>,
    recorded_hits: Option<i64>,
    span_ns: Option<f64>,
    clock_assumed: Option<bool>,
}

/// A group's rows of `diagnostics` that are of one kind.
#[derive(Deserialize)]
struct DiagnosticKind<'a> {
    group: usize,
    severity: &'a str,
    kind: &'a str,
    count: i64,
    rows: i64,
    message: &'a str,
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::of_all(catalog, options)?;
    let hits_with = |name| (col("hits") * col(name).is_not_null().cast(DataType::Int64)).sum();
    let of_code = [
        hits_with("text").alias("hits_with_text"),
        hits_with("source_line").alias("hits_with_line"),
        col("recorded_hits").sum(),
    ];
    let code = scope.per_group(scope.table(Table::Code)?, of_code);
    let groups = scope.ranked(facts(&scope)?.left_join_using(code, &["group"]), &[])?;
    let diagnostics = diagnostic_kinds(&scope)?;

    let facts = records::<GroupFacts>(&groups)?
        .into_iter()
        .zip(records::<Coverage>(&groups)?);
    let mut checks: Vec<_> = facts
        .zip(&scope.groups)
        .map(|((facts, coverage), group)| facts.checks(&coverage, group))
        .collect();
    for kind in records::<DiagnosticKind>(&diagnostics)? {
        checks[kind.group].push(kind.check());
    }
    let answer = scope.answer(to_frame(&checks)?, Layout::Checks)?;
    Ok(answer.with_top_per(scope.group_key()))
}

fn to_frame(checks_of_groups: &[Vec<Check>]) -> Result<DataFrame> {
    let numbered = (0_i32..).zip(checks_of_groups);
    let groups = numbered.flat_map(|(group, checks)| checks.iter().map(move |_| group));
    let checks = || checks_of_groups.iter().flatten();
    df!(
        "group" => groups.collect::<Vec<_>>(),
        "check" => checks().map(|check| check.name).collect::<Vec<_>>(),
        "result" => checks().map(|check| check.result).collect::<Vec<_>>(),
        "count" => checks().map(|check| check.count).collect::<Vec<_>>(),
        "out_of" => checks().map(|check| check.out_of).collect::<Vec<_>>(),
        "message" => checks().map(|check| check.message.as_str()).collect::<Vec<_>>(),
    )
    .map_err(failed)
}

impl<'a> GroupFacts<'a> {
    fn checks(&self, coverage: &Coverage, group: &Group) -> Vec<Check<'a>> {
        let mut checks = vec![self.origin()];
        let tables = Table::ALL
            .iter()
            .copied()
            // Later tables hold totals, which can be worked out if they are missing.
            .filter(|table| table.since() == 1);
        if let Some(remedy) = left_out(&group.captures, &tables.collect::<Vec<_>>()) {
            checks.push(Check::new("tables", "partial", remedy));
        }
        if !group.captures.iter().any(StoredCapture::is_trace) {
            let message = "this is no thread trace; `rocprofv3 --att` records one";
            checks.push(Check::new("waves", "missing", message));
            return checks;
        }
        checks.push(self.waves(coverage));
        if group.row_count(Table::Code).is_some() {
            checks.extend(self.code());
        }
        checks.push(self.clocks());
        for (table, why_none) in OPTIONAL {
            let check = match group.row_count(table) {
                None => continue,
                Some(0) => Check::new(table.name(), "missing", why_none),
                Some(rows) => Check::new(table.name(), "ok", counted(rows, "row")),
            };
            let rows = group.row_count(table).and_then(|rows| rows.try_into().ok());
            checks.push(check.counting(rows, None));
        }
        checks
    }

    fn origin(&self) -> Check<'a> {
        let source = self.source.unwrap_or("several sources");
        let message = match self.producer {
            Some(producer) => format!("read from {source} ({producer})"),
            None => format!("read from {source}"),
        };
        Check::new("capture", self.status.unwrap_or("mixed"), message)
    }

    fn waves(&self, coverage: &Coverage) -> Check<'a> {
        let (result, remark) = match (self.waves, self.recorded_hits) {
            (1.., _) => ("ok", ""),
            (_, Some(1..)) => (
                "missing",
                "; the wave files are lost, but code.json still has each instruction's totals",
            ),
            _ => (
                "missing",
                "; a wave must run on the compute unit of --att-target-cu",
            ),
        };
        Check::new(
            "waves",
            result,
            format!("{coverage} traced in detail{remark}"),
        )
        .counting(Some(self.waves), self.waves_started)
    }

    /// How many of the executed instructions have an address, a text and a source line.
    fn code(&self) -> impl Iterator<Item = Check<'a>> {
        let addresses = share(
            "addresses",
            [self.stitched_instructions, self.instructions],
            "executed instructions have an address",
            "keep the code objects beside the .att files",
        );
        let texts = share(
            "disassembly",
            [self.hits_with_text, self.stitched_instructions],
            "with an address have their text",
            "convert the ui_output folder, which has it",
        );
        let lines = share(
            "source_lines",
            [self.hits_with_line, self.stitched_instructions],
            "with an address have a source line",
            "compile with -g",
        );
        [addresses, texts, lines].into_iter().flatten()
    }

    fn clocks(&self) -> Check<'a> {
        let (result, message) = match (self.span_ns, self.clock_assumed) {
            (None, _) => ("missing", NO_CLOCK),
            (_, Some(true)) => (
                "partial",
                "the tick rate was not recorded, so 100 MHz is assumed",
            ),
            _ => ("ok", "cycles convert to time"),
        };
        Check::new("clocks", result, message)
    }
}

/// Checks that `part` is all of `whole`. `remedy` is for a part of 0. `None` if the whole is empty.
fn share(
    name: &'static str,
    [part, whole]: [Option<i64>; 2],
    what: &str,
    remedy: &str,
) -> Option<Check<'static>> {
    let (part, whole) = (part.unwrap_or(0), whole.filter(|&whole| whole > 0)?);
    let message = format!("{part} of {whole} {what}");
    let check = match part {
        0 => Check::new(name, "missing", format!("{message}; {remedy}")),
        _ if part < whole => Check::new(name, "partial", message),
        _ => Check::new(name, "ok", message),
    };
    Some(check.counting(Some(part), Some(whole)))
}

/// The fields of [`DiagnosticKind`], gravest first. A lost folder can have thousands of rows.
fn diagnostic_kinds(scope: &Scope) -> Result<DataFrame> {
    let figures = [
        col("count").sum(),
        count().alias("rows"),
        col("message").min(),
    ];
    let kinds = scope
        .with_group(scope.table(Table::Diagnostics)?)
        .aggregate(&["group", "severity", "kind"], figures)
        .with_column(col("severity").eq(lit("info")).alias("is_info"));
    collect(kinds.order_by(&["group", "is_info", "severity", "kind"]))
}

impl<'a> DiagnosticKind<'a> {
    fn check(&self) -> Check<'a> {
        let mut message = self.message.to_owned();
        if let more @ 1.. = self.rows - 1 {
            message += &format!(" (and {more} more like it in the table `diagnostics`)");
        }
        Check::new(self.kind, self.severity, message).counting(Some(self.count), None)
    }
}
