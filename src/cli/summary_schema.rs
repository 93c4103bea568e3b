//! `wavelake schema summary` and `schema summary.NAME`: the summaries' columns as text.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::failure::{Failure, Result};
use super::schema::SchemaFormat;
use crate::{Level, Summary, SummaryColumn, SummaryOptions, summaries};

/// A column, and the flag without which the summary does not have it.
pub struct Described {
    pub column: SummaryColumn,
    flag: Option<&'static str>,
}

/// A paragraph for each summary that `name` stands for. `None` if it is the name of a table.
pub fn paragraphs(name: &str, format: SchemaFormat) -> Result<Option<Vec<String>>> {
    let named = match name.to_lowercase().strip_prefix("summary") {
        Some("") => summaries(),
        Some(rest) if rest.starts_with('.') => std::slice::from_ref(Summary::named(&rest[1..])?),
        _ => return Ok(None),
    };
    Ok(Some(match format {
        SchemaFormat::Table => named.iter().map(as_text).collect(),
        SchemaFormat::Markdown => named.iter().map(as_markdown).collect(),
        SchemaFormat::Json => vec![format!(
            "{:#}\n",
            named.iter().map(as_json).collect::<Value>()
        )],
        SchemaFormat::Ddl => {
            let reason = "a summary has no files for another engine to read";
            return Err(Failure::Usage(reason.to_owned()));
        }
    }))
}

/// All columns that the summary can have, each once.
pub fn columns(summary: &Summary) -> Vec<Described> {
    let flags = summary.flags().iter().copied().map(Some);
    let mut all = Vec::<Described>::new();
    for flag in std::iter::once(None).chain(flags) {
        for column in summary.columns(&flag.map(options_with).unwrap_or_default()) {
            if all.iter().all(|other| other.column.name() != column.name()) {
                all.push(Described { column, flag });
            }
        }
    }
    all
}

/// Options in which `flag` is set, if it is one that changes columns.
fn options_with(flag: &str) -> SummaryOptions {
    let mut levels = Level::value_variants().iter().copied();
    SummaryOptions {
        by: (flag == "--by").then(String::new),
        producers: flag == "--producers",
        folded: flag == "--folded",
        wave: (flag == "--wave").then_some(0),
        level: levels.find(|level| level.flag() == flag),
        ..SummaryOptions::default()
    }
}

impl Described {
    pub fn meaning(&self) -> String {
        match self.flag {
            Some(flag) => format!("{} Only with `{flag}`.", self.column.meaning()),
            None => self.column.meaning().to_owned(),
        }
    }
}

fn as_text(summary: &Summary) -> String {
    let columns = columns(summary);
    let width = columns
        .iter()
        .map(|it| it.column.name().len())
        .max()
        .unwrap_or(0);
    let mut text = format!("summary.{}: {}.\n", summary.name(), summary.question());
    for described in columns {
        let (name, kind) = (
            described.column.name(),
            described.column.column_type().name(),
        );
        text += &format!("  {name:width$}  {kind:8}  {}\n", described.meaning());
    }
    text
}

fn as_markdown(summary: &Summary) -> String {
    let mut text = format!("## {}\n\n{}.\n\n", summary.name(), summary.question());
    text += "| column | type | meaning |\n|---|---|---|\n";
    for described in columns(summary) {
        let (name, kind) = (
            described.column.name(),
            described.column.column_type().name(),
        );
        text += &format!("| `{name}` | {kind} | {} |\n", described.meaning());
    }
    text
}

fn as_json(summary: &Summary) -> Value {
    let column = |Described { column, flag }| {
        let (name, kind) = (column.name(), column.column_type().name());
        json!({ "name": name, "type": kind, "meaning": column.meaning(), "flag": flag })
    };
    let columns: Value = columns(summary).into_iter().map(column).collect();
    json!({ "name": summary.name(), "description": summary.question(), "columns": columns })
}
