//! The screen of `compare`.

use polars::prelude::{DataFrame, Expr, IntoLazy, col, lit};

use super::grid::Grid;
use super::text::heading;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::layout::ComparisonDetails;
use crate::analysis::shared::words::counted;
use crate::catalog::engine::collect;

/// The classes and opcodes shown when `--top` is not given.
const ITEMS: usize = 8;

pub fn lines(answer: &Answer, details: &ComparisonDetails) -> Result<Vec<String>> {
    let [a, b] = details.sides.each_ref().map(heading);
    let mut lines = vec![format!("a: {a}"), format!("b: {b}")];
    lines.extend(changes(&answer.frame, answer.top)?);
    Ok(lines)
}

/// A table for each level of one kernel's rows.
fn changes(rows: &DataFrame, top: Option<usize>) -> Result<Vec<String>> {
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
        Grid::narrow(&measured, &columns("kernel", &[col("change_percent")]))?.into_lines(),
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
        let shown = items.head(Some(top.unwrap_or(ITEMS)));
        lines.push(String::new());
        lines.extend(Grid::narrow(&shown, &columns(title, &parts))?.into_lines());
        if let (None, left_out @ 1..) = (top, items.height() - shown.height()) {
            lines.push(format!(
                "({}: --top N shows N)",
                counted(left_out, "smaller change")
            ));
        }
    }
    Ok(lines)
}
