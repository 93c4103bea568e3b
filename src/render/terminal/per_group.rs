//! Narrow tables of a summary whose rows belong to captures, or to pools of them.

use polars::prelude::{BooleanChunked, Column, DataFrame, Expr, nth};

use super::text::Screen;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::layout::GroupName;
use crate::analysis::shared::words::counted;
use crate::catalog::engine::failed;
use crate::render::names::{cut, short_names};

// What is shown when `--top` is not given.
const GROUPS: usize = 40;
const ROWS_OF_ONLY_GROUP: usize = 30;
const ROWS_OF_EACH_GROUP: usize = 10;

/// One table, in which each row starts with the name of its group.
pub fn rows(answer: &Answer, columns: &[Expr]) -> Result<Vec<String>> {
    let shown = answer.frame.head(Some(answer.top.unwrap_or(GROUPS)));
    let groups = &answer.groups;
    let of_row = groups.of_row.iter().take(shown.height());
    let names: Vec<_> = of_row.map(|&group| groups.names[group].text()).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let names = match &groups.label_keys[..] {
        [] => Column::new("capture".into(), short_names(&names)),
        keys => {
            let of_row = groups.of_row.iter().take(shown.height());
            let values: Vec<_> = of_row
                .map(|&group| short_values(&groups.names[group]))
                .collect();
            Column::new(format!("{}=", keys.join("/")).into(), values)
        }
    };
    // The new column is taken by its position, since a label's key could read as a pattern.
    let named = shown.hstack(&[names]).map_err(failed)?;
    let mut lines = Screen::of(answer)
        .narrow_table(&named, &[&[nth(-1).as_expr()], columns].concat())?
        .into_lines();
    lines.extend(more_rows(answer, &shown, ""));
    Ok(lines)
}

/// Cuts each value by itself, so that a long kernel name does not push out the others.
fn short_values(group: &GroupName) -> String {
    const VALUE_WIDTH: usize = 40;
    let labels = group.labels();
    let width = (VALUE_WIDTH / labels.len().max(1)).max(12);
    Vec::from_iter(labels.iter().map(|(_, value)| cut(value, width))).join("/")
}

/// One table of some columns.
pub fn narrow(answer: &Answer, columns: &[Expr]) -> Result<Vec<String>> {
    let shown = answer.frame.head(Some(answer.top.unwrap_or(GROUPS)));
    let mut lines = Screen::of(answer)
        .narrow_table(&shown, columns)?
        .into_lines();
    lines.extend(more_rows(answer, &shown, ""));
    Ok(lines)
}

/// A table for each group, under its heading. A single capture needs none.
pub fn tables(answer: &Answer, columns: &[Expr]) -> Result<Vec<String>> {
    let names = &answer.groups.names;
    let (usual_rows, each) = match names.len() {
        0 | 1 => (ROWS_OF_ONLY_GROUP, ""),
        _ => (ROWS_OF_EACH_GROUP, " of each"),
    };
    let (shown, of_row) = first_rows_of_groups(answer, usual_rows)?;
    let grid = Screen::of(answer).narrow_table(&shown, columns)?;
    let mut lines = if shown.height() == 0 || matches!(names[..], [GroupName::Capture { .. }]) {
        grid.into_lines()
    } else {
        under_headings(names, &grid.header, of_row.into_iter().zip(grid.rows))
    };
    lines.extend(more_rows(answer, &shown, each));
    Ok(lines)
}

/// The rows to show, and the group of each: what `--top` keeps, or else `usual_rows` of each of the
/// first groups.
pub fn first_rows_of_groups(answer: &Answer, usual_rows: usize) -> Result<(DataFrame, Vec<usize>)> {
    let (most_rows, most_groups) = answer
        .top
        .map_or((usual_rows, GROUPS), |top| (top, usize::MAX));
    let (mut mask, mut of_row) = (Vec::new(), Vec::new());
    for (position, group) in answer.groups.of_row.chunk_by(|a, b| a == b).enumerate() {
        let count = if position < most_groups {
            most_rows.min(group.len())
        } else {
            0
        };
        mask.extend((0..group.len()).map(|row| row < count));
        of_row.extend(&group[..count]);
    }
    let mask: BooleanChunked = mask.into_iter().collect();
    Ok((answer.frame.filter(&mask).map_err(failed)?, of_row))
}

/// Puts each group's heading and the `header` above its rows. A row can take several lines.
pub fn under_headings(
    names: &[GroupName],
    header: &[String],
    rows: impl Iterator<Item = (usize, Vec<String>)>,
) -> Vec<String> {
    let (mut lines, mut last_group) = (Vec::new(), None);
    for (group, row) in rows {
        if last_group != Some(group) {
            lines.extend(last_group.map(|_| String::new()));
            lines.push(names[group].heading());
            lines.extend_from_slice(header);
            last_group = Some(group);
        }
        lines.extend(row);
    }
    lines
}

fn more_rows(answer: &Answer, shown: &DataFrame, each: &str) -> Vec<String> {
    let left_out = answer.frame.height() - shown.height();
    if answer.top.is_some() || left_out == 0 {
        return Vec::new();
    }
    let rows = counted(left_out, "more row");
    let hint = format!("({rows}: --top N shows N{each}, --format csv shows all rows and columns)");
    Screen::of(answer).labelled("", 0, &hint)
}
