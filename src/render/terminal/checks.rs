//! The rows of `quality`. Their messages are the point, so they are wrapped and not cut.

use serde::Deserialize;

use super::per_group::{first_rows_of_groups, under_headings};
use super::text::Screen;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::shared::words::counted;
use crate::catalog::records::records;

/// The longest result, with the spaces around the check and the result.
const RESULT_WIDTH: usize = "    data_loss  ".len();

#[derive(Deserialize)]
struct CheckRow<'a> {
    check: &'a str,
    result: &'a str,
    message: &'a str,
}

pub fn lines(answer: &Answer) -> Result<Vec<String>> {
    let (shown, of_row) = first_rows_of_groups(answer, usize::MAX)?;
    let checks: Vec<CheckRow> = records(&shown)?;
    let width = checks.iter().map(|row| row.check.len()).max().unwrap_or(0);
    let rows = checks.iter().map(
        |CheckRow {
             check,
             result,
             message,
         }| {
            Screen::of(answer).labelled(
                &format!("  {check:<width$}  {result}"),
                width + RESULT_WIDTH,
                message,
            )
        },
    );
    let mut lines = under_headings(&answer.groups.names, &[], of_row.into_iter().zip(rows));
    if let (None, left_out @ 1..) = (answer.top, answer.frame.height() - shown.height()) {
        lines.push(format!(
            "({}: --format csv shows all)",
            counted(left_out, "more row")
        ));
    }
    Ok(lines)
}
