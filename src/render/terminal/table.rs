//! One table with all of an answer's columns, as for a statement.

use polars::prelude::DataFrame;

use super::text::Screen;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::shared::words::counted;
use crate::catalog::engine::failed;

/// The rows shown when `--top` is not given.
pub const TABLE_ROWS: usize = 40;
/// Groups share those rows, but each gets at least this many, up to [`MOST_ROWS`] in all.
const LEAST_ROWS_OF_GROUP: usize = 10;
const MOST_ROWS: usize = 400;

/// Long texts go last, where they push no number off the screen.
const LONG_TEXTS: [&str; 3] = ["name", "kernel_name", "function"];

pub fn lines(answer: &Answer, title: &[&str], hidden: &[&str]) -> Result<Vec<String>> {
    let shown = shown_rows(answer)?;
    let unasked = if answer.top.is_some() {
        0
    } else {
        answer.frame.height() - shown.height()
    };
    let shown = shown.drop_many(hidden.iter().copied());
    let mut lines = match title {
        [] => Screen::of(answer).full_table(&shown)?.into_lines(),
        _ => under_titles(Screen::of(answer), &shown, title)?,
    };
    if let left_out @ 1.. = unasked + answer.unfetched {
        let rows = counted(left_out, "more row");
        let each = if answer.top_keys.is_empty() {
            ""
        } else {
            " of each"
        };
        lines.push(format!(
            "({rows}: --top N shows N{each}, --format csv shows all)"
        ));
    }
    Ok(lines)
}

fn shown_rows(answer: &Answer) -> Result<DataFrame> {
    if answer.top.is_some() || answer.frame.height() <= TABLE_ROWS {
        return answer.rows();
    }
    let groups = answer.first_rows(1)?.height();
    let rows = answer.first_rows((TABLE_ROWS / groups).max(LEAST_ROWS_OF_GROUP))?;
    Ok(rows.head(Some(MOST_ROWS)))
}

fn under_titles(screen: Screen, rows: &DataFrame, title: &[&str]) -> Result<Vec<String>> {
    let titles = title.iter().map(|&name| rows.column(name)?.str());
    let titles = titles.collect::<Result<Vec<_>, _>>().map_err(failed)?;
    let mut columns = rows.drop_many(title.iter().copied()).into_columns();
    columns.sort_by_key(|column| LONG_TEXTS.contains(&column.name().as_str()));
    let grid = screen.full_table(&DataFrame::new(rows.height(), columns).map_err(failed)?)?;

    let (mut lines, mut last_title) = (grid.header, String::new());
    for (row, of_row) in grid.rows.into_iter().enumerate() {
        let parts: Vec<_> = titles
            .iter()
            .map(|part| part.get(row).unwrap_or("null"))
            .collect();
        let title = parts.join("  ");
        if title != last_title {
            lines.extend((row > 0).then(String::new));
            lines.push(title.clone());
            last_title = title;
        }
        lines.extend(of_row);
    }
    Ok(lines)
}
