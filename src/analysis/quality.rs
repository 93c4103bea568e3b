//! `quality`: what each capture traced, what it lacks, and why.

use polars::prelude::*;

use super::options::SummaryOptions;
use super::shared::facts::{NO_CLOCK, coverage, facts};
use super::shared::scope::{Group, Scope, is_trace, left_out};
use super::shared::screen::{GROUPS, counted, first_of_each, heading, labelled};
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::frames::{Joins, Row, cols, count, rows, sorted};
use crate::schema::Table;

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

/// The check, the columns of its count and of what that is out of, what is counted, and the remedy for a count of 0.
#[rustfmt::skip]
const SHARES: [[&str; 5]; 3] = [
    ["addresses", "stitched_instructions", "instructions", "executed instructions have an address",
        "; keep the code objects beside the .att files"],
    ["disassembly", "disassembled", "stitched_instructions", "with an address have their text",
        "; convert the ui_output folder, which has it"],
    ["source_lines", "mapped", "stitched_instructions", "with an address have a source line", "; compile with -g"],
];

struct Finding {
    check: String,
    result: String,
    count: Option<i64>,
    out_of: Option<i64>,
    message: String,
}

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = Scope::all(catalog, options)?;
    let hits_with = |name| (col("hits") * col(name).is_not_null().cast(DataType::Int64)).sum();
    let code = scope
        .grouped(scope.table(Table::Code)?)
        .group_by([col("group")])
        .agg([
            hits_with("text").alias("disassembled"),
            hits_with("source_line").alias("mapped"),
            col("recorded_hits").sum(),
        ]);
    let groups = scope.ranked(facts(&scope)?.with(code, &["group"]), &[])?;
    let mut findings: Vec<_> = rows(&groups)
        .zip(&scope.groups)
        .map(|(facts, group)| checks(facts, group))
        .collect();
    for row in rows(&diagnostics(&scope)?) {
        findings[row.integer("group").unwrap_or(0) as usize].push(diagnosed(row));
    }

    let all = (0_i32..)
        .zip(findings)
        .flat_map(|(group, findings)| findings.into_iter().map(move |found| (group, found)));
    let all = all.map(|(group, found)| {
        (
            group,
            found.check,
            found.result,
            found.count,
            found.out_of,
            found.message,
        )
    });
    let (group, check, result, count, out_of, message): (
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
    ) = all.collect();
    let frame = df!("group" => group, "check" => check, "result" => result, "count" => count, "out_of" => out_of, "message" => message);
    let frame = frame.map_err(failed)?;
    let lines = screen(&scope, &frame)?;
    Ok(scope
        .rows_as_answer(frame)?
        .with_screen(lines)
        .per(scope.key()))
}

fn checks(facts: Row, group: &Group) -> Vec<Finding> {
    let finding = |check: &str, result: &str, message: String| Finding {
        check: check.into(),
        result: result.into(),
        count: None,
        out_of: None,
        message,
    };
    let rows = |table| {
        group
            .captures
            .iter()
            .map(|capture| capture.row_count(table))
            .sum::<Option<u64>>()
    };
    let status = facts.text("status").unwrap_or("mixed");
    let source = facts.text("source").unwrap_or("several sources");
    let producer = facts
        .text("producer")
        .map(|producer| format!(" ({producer})"))
        .unwrap_or_default();
    let mut found = vec![finding(
        "capture",
        status,
        format!("read from {source}{producer}"),
    )];

    let tables: Vec<_> = Table::ALL
        .iter()
        .copied()
        .filter(|&table| table != Table::Captures)
        .collect();
    found.extend(
        left_out(&group.captures, &tables).map(|remedy| finding("tables", "partial", remedy)),
    );
    let waves = facts.integer("waves").unwrap_or(0);
    if !is_trace(facts) {
        found.push(finding(
            "waves",
            "missing",
            "this is no thread trace; `rocprofv3 --att` records one".into(),
        ));
        return found;
    }
    let (result, more) = match (waves, facts.integer("recorded_hits")) {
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
    let traced = finding(
        "waves",
        result,
        format!("{} traced in detail{more}", coverage(facts)),
    );
    found.push(Finding {
        count: Some(waves),
        out_of: facts.integer("waves_started"),
        ..traced
    });

    found.extend(
        SHARES
            .iter()
            .filter(|_| rows(Table::Code).is_some())
            .filter_map(|&[check, part, whole, what, remedy]| {
                let (count, all) = (
                    facts.integer(part).unwrap_or(0),
                    facts.integer(whole).filter(|&all| all > 0)?,
                );
                let (result, remedy) = match count {
                    0 => ("missing", remedy),
                    _ if count < all => ("partial", ""),
                    _ => ("ok", ""),
                };
                let message = format!("{count} of {all} {what}{remedy}");
                Some(Finding {
                    count: Some(count),
                    out_of: Some(all),
                    ..finding(check, result, message)
                })
            }),
    );
    found.push(
        match (facts.number("span_ns"), facts.integer("clock_assumed")) {
            (None, _) => finding("clocks", "missing", NO_CLOCK.into()),
            (_, Some(1)) => finding(
                "clocks",
                "partial",
                "the tick rate was not recorded, so 100 MHz is assumed".into(),
            ),
            _ => finding("clocks", "ok", "cycles convert to time".into()),
        },
    );
    found.extend(OPTIONAL.iter().filter_map(|&(table, lack)| {
        let count = rows(table)?;
        let (result, message) = if count == 0 {
            ("missing", lack.into())
        } else {
            ("ok", counted(count, "row"))
        };
        Some(Finding {
            count: count.try_into().ok(),
            ..finding(table.name(), result, message)
        })
    }));
    found
}

/// One row for each kind of trouble, gravest first: a lost folder can have thousands of rows.
fn diagnostics(scope: &Scope) -> Result<DataFrame> {
    let kinds = (scope
        .grouped(scope.table(Table::Diagnostics)?)
        .group_by(cols(&["group", "severity", "kind"])))
    .agg([
        col("count").sum(),
        count().alias("rows"),
        col("message").min(),
    ])
    .with_column(col("severity").eq(lit("info")).alias("is_info"));
    collect(sorted(kinds, &["group", "is_info", "severity", "kind"]))
}

fn diagnosed(row: Row) -> Finding {
    let [check, result, message] =
        ["kind", "severity", "message"].map(|name| row.text(name).unwrap_or_default().to_owned());
    let message = match row.integer("rows") {
        Some(rows @ 2..) => format!(
            "{message} (and {} more like it in the table `diagnostics`)",
            rows - 1
        ),
        _ => message,
    };
    Finding {
        check,
        result,
        count: row.integer("count"),
        out_of: None,
        message,
    }
}

/// Messages are the point here, so they are wrapped and not cut.
fn screen(scope: &Scope, findings: &DataFrame) -> Result<Vec<String>> {
    let top = scope.options.top;
    let shown = first_of_each(
        findings,
        top.unwrap_or(usize::MAX),
        top.map_or(GROUPS, |_| usize::MAX),
    )?;
    let width = rows(&shown)
        .filter_map(|row| row.text("check"))
        .map(str::len)
        .max()
        .unwrap_or(0);
    let (mut lines, mut previous) = (Vec::new(), None);
    for row in rows(&shown) {
        let group = row.integer("group").unwrap_or(0) as usize;
        if previous != Some(group) {
            lines.extend(previous.map(|_| String::new()));
            lines.push(heading(scope, &scope.groups[group]));
        }
        previous = Some(group);
        let [check, result, message] =
            ["check", "result", "message"].map(|name| row.text(name).unwrap_or_default());
        lines.extend(labelled(
            &format!("  {check:<width$}  {result}"),
            width + "    data_loss  ".len(),
            message,
        ));
    }
    if top.is_none() && shown.height() < findings.height() {
        lines.push(format!(
            "({}: --format csv shows all)",
            counted(findings.height() - shown.height(), "more row")
        ));
    }
    Ok(lines)
}
