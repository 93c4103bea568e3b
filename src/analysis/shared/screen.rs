//! The form that a summary takes on a terminal: the columns worth reading, within 100 characters.

use std::collections::HashMap;

use polars::prelude::*;

use super::scope::{Group, Scope};
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::engine::{collect, failed};
use crate::catalog::frames::{integers, only_if, over};
use crate::render::table;

pub const WIDTH: usize = 100;
/// What is shown when `--top` is not given.
const ROWS_OF_ONE_GROUP: usize = 30;
const ROWS_OF_EACH_GROUP: usize = 10;
pub const GROUPS: usize = 40;
const NAME_WIDTH: usize = 36;
/// Enough for `dispatch_100`.
const NAME_END_WIDTH: usize = 12;
/// The last column keeps at least this much of its text.
const LAST_TEXT_WIDTH: usize = 12;

pub enum View {
    /// These columns, under a heading for each group.
    Sections(Vec<Expr>),
    /// These columns, after the name of the row's group.
    Rows(Vec<Expr>),
}

pub fn table(scope: &Scope, ranked: &DataFrame, view: &View) -> Result<Vec<String>> {
    let top = scope.options.top;
    let (shown, mut lines) = match view {
        View::Rows(columns) => {
            let shown = ranked.head(Some(top.unwrap_or(GROUPS)));
            let lines = named_rows(scope, &shown, columns)?;
            (shown, lines)
        }
        View::Sections(columns) => {
            let usual = if scope.groups.len() == 1 {
                ROWS_OF_ONE_GROUP
            } else {
                ROWS_OF_EACH_GROUP
            };
            let shown = first_of_each(
                ranked,
                top.unwrap_or(usual),
                top.map_or(GROUPS, |_| usize::MAX),
            )?;
            let lines = sections(scope, &shown, columns)?;
            (shown, lines)
        }
    };
    if top.is_none() && ranked.height() > shown.height() {
        let each = if matches!(view, View::Sections(_)) && scope.groups.len() > 1 {
            " of each"
        } else {
            ""
        };
        let more = counted(ranked.height() - shown.height(), "more row");
        lines.push(format!(
            "({more}: --top N shows N{each}, --format csv shows all rows and columns)"
        ));
    }
    Ok(lines)
}

/// The first `rows` rows of each of the first `groups` groups.
pub fn first_of_each(ranked: &DataFrame, rows: usize, groups: usize) -> Result<DataFrame> {
    let positions: Vec<_> = integers(ranked, "group")?.iter().collect();
    let runs = positions.chunk_by(|a, b| a == b).enumerate();
    let keep =
        runs.flat_map(|(group, run)| (0..run.len()).map(move |row| group < groups && row < rows));
    ranked.filter(&keep.collect()).map_err(failed)
}

fn named_rows(scope: &Scope, shown: &DataFrame, columns: &[Expr]) -> Result<Vec<String>> {
    let names: Vec<_> = integers(shown, "group")?
        .iter()
        .flatten()
        .map(|at| &*scope.groups[at as usize].name)
        .collect();
    let names = if scope.is_pooled() {
        names.iter().map(|&name| name.to_owned()).collect()
    } else {
        short(&names)
    };
    let title = scope
        .options
        .by
        .as_ref()
        .map_or("capture".to_owned(), |key| format!("{key}="));
    let shown = shown
        .hstack(&[Column::new(title.as_str().into(), names)])
        .map_err(failed)?;
    aligned(&shown, &[&[nth(-1).as_expr()], columns].concat())
}

/// What tells `names` apart: below the folders that all share, a capture's own folder, and else the end of its name too.
pub fn short(names: &[&str]) -> Vec<String> {
    let first = names.first().copied().unwrap_or_default();
    let mut folders = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
    let start = folders
        .find(|folder| names.iter().all(|name| name.starts_with(folder)))
        .map_or(0, str::len);
    let folder_of = |name: &str| name.rfind('/').map(|at| name[..=at].to_owned());
    let mut sharing = HashMap::<_, usize>::new();
    names
        .iter()
        .for_each(|name| *sharing.entry(folder_of(&name[start..])).or_default() += 1);
    let shorten = |name: &&str| {
        let name = &name[start..];
        let is_long = |name: &str| name.chars().count() > NAME_WIDTH;
        let own_folder =
            folder_of(name).filter(|_| is_long(name) && sharing[&folder_of(name)] == 1);
        let name = own_folder.as_deref().unwrap_or(name);
        let end = name
            .char_indices()
            .nth_back(NAME_END_WIDTH - 1)
            .filter(|_| is_long(name));
        end.map_or(name.to_owned(), |(at, _)| {
            cut(name, NAME_WIDTH - NAME_END_WIDTH) + &name[at..]
        })
    };
    names.iter().map(shorten).collect()
}

fn sections(scope: &Scope, shown: &DataFrame, columns: &[Expr]) -> Result<Vec<String>> {
    let table = aligned(shown, columns)?;
    if scope.groups.len() == 1 && !scope.is_pooled() || shown.height() == 0 {
        return Ok(table);
    }
    let (header, body) = table.split_at(2);
    let (mut lines, mut previous) = (Vec::new(), None);
    for (group, line) in integers(shown, "group")?.iter().flatten().zip(body) {
        if previous != Some(group) {
            lines.extend(previous.map(|_| String::new()));
            lines.push(heading(scope, &scope.groups[group as usize]));
            lines.extend_from_slice(header);
        }
        previous = Some(group);
        lines.push(line.clone());
    }
    Ok(lines)
}

pub fn heading(scope: &Scope, group: &Group) -> String {
    match &scope.options.by {
        Some(key) => format!(
            "{key}={} ({})",
            group.name,
            counted(group.captures.len(), "capture")
        ),
        None => format!("{} ({})", group.name, group.captures[0].id),
    }
}

/// Two lines of header and one for each row. Columns without a value are left out, and units are abbreviated.
pub fn aligned(rows: &DataFrame, columns: &[Expr]) -> Result<Vec<String>> {
    let rows = collect(rows.clone().lazy().select(columns))?;
    let kept = rows
        .columns()
        .iter()
        .filter(|column| column.is_empty() || column.null_count() < column.len());
    let titled = kept.map(|column| {
        let name = column.name();
        let title = name
            .strip_suffix("_cycles")
            .unwrap_or(name)
            .replace("_percent", "%");
        match column.str() {
            Ok(text) => Column::new(
                title.into(),
                text.iter()
                    .map(Option::unwrap_or_default)
                    .collect::<Vec<_>>(),
            ),
            Err(_) => column.clone().with_name(title.into()),
        }
    });
    let shown = DataFrame::new(rows.height(), titled.collect()).map_err(failed)?;
    let ends_in_text = shown
        .columns()
        .last()
        .is_some_and(|column| column.dtype().is_string());
    let lines = table::lines(&Answer::new(shown)?.top(rows.height())?)?;
    let last_column = lines[1].rfind(' ').unwrap_or(0);
    let width = if ends_in_text {
        WIDTH.max(last_column + LAST_TEXT_WIDTH)
    } else {
        usize::MAX
    };
    let rule = lines[1].chars().take(width).collect();
    Ok([cut(&lines[0], width), rule]
        .into_iter()
        .chain(lines[2..].iter().map(|line| cut(line, width)))
        .collect())
}

pub fn cut(text: &str, width: usize) -> String {
    match text.chars().nth(width) {
        Some(_) => text.chars().take(width - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// `text` after `label`, on as many lines as it takes.
pub fn labelled(label: &str, indent: usize, text: &str) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), format!("{label:<0$}", indent - 1));
    for (position, word) in text.split(' ').enumerate() {
        if position > 0 && line.chars().count() + 1 + word.chars().count() > WIDTH {
            lines.push(std::mem::replace(&mut line, " ".repeat(indent - 1)));
        }
        line.extend([" ", word]);
    }
    lines.push(line);
    lines
}

/// The start of `kernel_name`, where a group's rows are of several kernels.
pub fn kernel_if_several() -> Result<Expr> {
    let name = || col("kernel_name");
    let several = over(name().min().neq(name().max()), &["group"])?;
    Ok(only_if(several, name().str().head(lit(12))).alias("kernel"))
}

pub fn counted(number: impl std::fmt::Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_keep_what_tells_them_apart() {
        let names = [
            "größer/ui_output_agent_41234_dispatch_20",
            "b/ui_output_agent_1234567_dispatch_100",
            "b/c",
        ];
        let names = names.map(|name| format!("runs/{name}"));
        assert_eq!(
            short(&names.each_ref().map(String::as_str)),
            ["größer/", "b/ui_output_agent_12345…dispatch_100", "b/c"]
        );
    }
}
