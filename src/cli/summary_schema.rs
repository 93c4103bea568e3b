//! `wavelake schema summary` and `schema summary.NAME`: the summaries' columns as text.

use serde_json::{Value, json};

use super::failure::{Failure, Result};
use super::schema::SchemaFormat;
use crate::{Summary, SummaryColumn, SummaryOptions, summaries};

/// A flag that gives some summaries further columns, and a way to set it.
type ColumnFlag = (&'static str, fn(&mut SummaryOptions));

const COLUMN_FLAGS: [ColumnFlag; 3] = [
    ("--by", |options| options.by = Some(String::new())),
    ("--producers", |options| options.producers = true),
    ("--folded", |options| options.folded = true),
];

/// A column, and the flag without which the summary does not have it.
struct Described {
    column: SummaryColumn,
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

fn columns(summary: &Summary) -> Vec<Described> {
    let usual = summary.columns(&SummaryOptions::default());
    let mut all: Vec<_> = usual
        .iter()
        .map(|&column| Described { column, flag: None })
        .collect();
    for (flag, set) in COLUMN_FLAGS
        .iter()
        .filter(|(flag, _)| summary.flags().contains(flag))
    {
        let mut options = SummaryOptions::default();
        set(&mut options);
        for column in summary.columns(&options) {
            if usual.iter().all(|other| other.name() != column.name()) {
                all.push(Described {
                    column,
                    flag: Some(flag),
                });
            }
        }
    }
    all
}

impl Described {
    fn meaning(&self) -> String {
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
