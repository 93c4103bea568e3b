//! The screen of `compare`.

use polars::prelude::{DataFrame, Expr, IntoLazy, col, lit};
use serde::Deserialize;

use super::text::Screen;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::layout::{ComparisonDetails, GroupName, label_columns};
use crate::analysis::shared::words::counted;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::render::names::cut;
use crate::render::summary_rows::VerdictRow;

/// The classes and opcodes shown when `--top` is not given.
const ITEMS: usize = 8;
const INDENT: usize = 9;

/// The range of one figure on each side.
#[derive(Deserialize)]
struct SpreadRow<'a> {
    item: &'a str,
    a_min: Option<f64>,
    a_max: Option<f64>,
    b_min: Option<f64>,
    b_max: Option<f64>,
}

/// Several kernels get a row each, and the first, which is the worst, gets the details.
pub fn lines(answer: &Answer, details: &ComparisonDetails) -> Result<Vec<String>> {
    let screen = Screen::of(answer);
    let [a, b] = details.sides.each_ref().map(GroupName::heading);
    let mut lines = vec![format!("a: {a}"), format!("b: {b}"), String::new()];

    let rows = || answer.frame.clone().lazy();
    let is_judged = col("level")
        .eq(lit("kernel"))
        .and(col("item").eq(col("measure")));
    let kernels = collect(rows().filter(is_judged))?;
    let worst: &VerdictRow = &records(&kernels)?[0];
    if kernels.height() > 1 {
        lines.extend(
            screen
                .narrow_table(&kernels, &kernel_columns(answer))?
                .into_lines(),
        );
        lines.push(String::new());
        let name = worst.kernel_name.unwrap_or("not known");
        lines.extend(screen.labelled("Worst", INDENT, &cut(name, screen.width() - INDENT)));
    }
    lines.extend(screen.labelled("Verdict", INDENT, &worst.sentence()));
    lines.extend(screen.labelled(
        "Measure",
        INDENT,
        &format!("{}, as {}", worst.measure, worst.reason),
    ));

    let of_worst = answer.frame.head(Some(
        answer.groups.of_row.partition_point(|&group| group == 0),
    ));
    for spread in records::<SpreadRow>(&of_worst)?
        .iter()
        .filter_map(SpreadRow::sentence)
    {
        lines.extend(screen.labelled("Spread", INDENT, &spread));
    }
    lines.extend(changes(screen, &of_worst, answer.top)?);
    Ok(lines)
}

fn kernel_columns(answer: &Answer) -> Vec<Expr> {
    let figures = [
        col("verdict"),
        col("judged_percent").alias("change%"),
        col("low_percent"),
        col("high_percent"),
        col("measure"),
        col("a_captures").alias("in a"),
        col("b_captures").alias("in b"),
    ];
    let labels = label_columns(answer.groups.label_keys.len());
    [
        &figures,
        &labels[..],
        &[col("kernel_name").alias("kernel name")],
    ]
    .concat()
}

impl SpreadRow<'_> {
    /// `None` if there is no range, or each side has just one value.
    fn sentence(&self) -> Option<String> {
        let ranges = [self.a_min.zip(self.a_max)?, self.b_min.zip(self.b_max)?];
        if ranges.iter().all(|(least, greatest)| least == greatest) {
            return None;
        }
        let [a, b] = ranges.map(|(least, greatest)| {
            let apart = 100.0 * (greatest - least) / least.max(1.0);
            format!("{least:.0} to {greatest:.0} ({apart:.0}%)")
        });
        let of = if matches!(self.item, "span_cycles" | "mean_ns" | "total_ns") {
            "captures"
        } else {
            "waves"
        };
        Some(format!("{} of single {of}: {a} in a, {b} in b", self.item))
    }
}

/// A table for each level of one kernel's rows.
fn changes(screen: Screen, rows: &DataFrame, top: Option<usize>) -> Result<Vec<String>> {
    let level = |name: &str| rows.clone().lazy().filter(col("level").eq(lit(name)));
    let columns = |title: &str, trailing: &[Expr]| {
        [
            &[col("item").alias(title), col("a"), col("b"), col("change")],
            trailing,
        ]
        .concat()
    };

    let measured =
        collect(level("kernel").filter(col("a").is_not_null().or(col("b").is_not_null())))?;
    let mut lines = vec![String::new()];
    lines.extend(
        screen
            .narrow_table(&measured, &columns("kernel", &[col("change_percent")]))?
            .into_lines(),
    );

    let parts = [
        col("change_stall_cycles").alias("of it stall"),
        col("change_hits").alias("change in hits"),
    ];
    for (name, title) in [
        ("class", "cycles per wave, by class"),
        ("opcode", "by opcode"),
    ] {
        let items = collect(level(name))?;
        if items.height() == 0 {
            continue;
        }
        let shown = items.head(Some(top.unwrap_or(ITEMS)));
        lines.push(String::new());
        lines.extend(
            screen
                .narrow_table(&shown, &columns(title, &parts))?
                .into_lines(),
        );
        if let (None, left_out @ 1..) = (top, items.height() - shown.height()) {
            lines.push(format!(
                "({}: --top N shows N)",
                counted(left_out, "smaller change")
            ));
        }
    }
    Ok(lines)
}
