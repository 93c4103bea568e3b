//! `wavelake schema`: the table declarations as text.

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;

use super::failure::{Failure, Result};
use super::text::{complain, print};
use crate::{ColumnDeclaration, Dialect, TableDeclaration, declaration, table_names};

const EXAMPLES: &str = "\
Examples:
  wavelake schema
  wavelake schema instructions
  wavelake schema summary.hotspots
  wavelake schema --format json
  wavelake schema --format ddl --dialect spark --dataset s3a://bucket/lake";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The table to describe, `summary.NAME` for a summary, or `summary` for all of those
    /// [default: all tables]
    table: Option<String>,

    /// How to write it
    #[arg(long, default_value = "table", ignore_case = true)]
    format: SchemaFormat,

    #[command(flatten)]
    ddl: DdlArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "With --format ddl")]
struct DdlArgs {
    /// The engine to write for [default: duckdb]
    #[arg(long, ignore_case = true)]
    dialect: Option<Dialect>,

    /// Define the tables over the files of this dataset, or folder of datasets
    #[arg(long, value_name = "DATASET", value_parser = NonEmptyStringValueParser::new())]
    dataset: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum SchemaFormat {
    Table,
    Json,
    Markdown,
    Ddl,
}

pub fn run(args: Args) -> Result<ExitCode> {
    #[cfg(feature = "query")]
    if let Some(name) = &args.table
        && let Some(paragraphs) = super::summary_schema::paragraphs(name, args.format)?
    {
        return print(&paragraphs.join("\n")).map(|()| ExitCode::SUCCESS);
    }
    let tables = match &args.table {
        Some(name) => vec![declaration(name)?],
        None => table_names().map(declaration).collect::<Result<_, _>>()?,
    };
    let has_ddl_options = args.ddl.dialect.is_some() || args.ddl.dataset.is_some();
    if has_ddl_options && args.format != SchemaFormat::Ddl {
        return Err(Failure::Usage(
            "--dialect and --dataset need --format ddl".to_owned(),
        ));
    }
    let paragraphs = match args.format {
        SchemaFormat::Table => tables.into_iter().map(as_text).collect(),
        SchemaFormat::Json => vec![format!("{:#}\n", serde_json::json!(tables))],
        SchemaFormat::Markdown => tables.into_iter().map(as_markdown).collect(),
        SchemaFormat::Ddl => as_ddl(&tables, &args.ddl)?,
    };
    print(&paragraphs.join("\n")).map(|()| ExitCode::SUCCESS)
}

fn as_ddl(tables: &[&TableDeclaration], args: &DdlArgs) -> Result<Vec<String>> {
    let names = tables.iter().map(|table| &table.name);
    let ddl = args
        .dialect
        .unwrap_or_default()
        .ddl(names, args.dataset.as_deref())?;
    for warning in &ddl.warnings {
        complain("warning", warning);
    }
    Ok(ddl
        .statements
        .into_iter()
        .map(|statement| statement + "\n")
        .collect())
}

fn as_text(table: &TableDeclaration) -> String {
    let width = table
        .columns
        .iter()
        .map(|column| column.name.len())
        .max()
        .unwrap_or(0);
    let mut text = format!("{}: {}\n", table.name, description_of(table));
    for column in &table.columns {
        let (name, meaning) = (&column.name, meaning_of(column, table));
        text += &format!("  {name:width$}  {:8}  {meaning}\n", type_of(column));
    }
    text
}

fn as_markdown(table: &TableDeclaration) -> String {
    let mut text = format!("## {}\n\n{}\n\n", table.name, description_of(table));
    text += "| column | type | meaning |\n|---|---|---|\n";
    for column in &table.columns {
        let (name, meaning) = (&column.name, meaning_of(column, table));
        text += &format!("| `{name}` | {} | {meaning} |\n", type_of(column));
    }
    text
}

fn type_of(column: &ColumnDeclaration) -> String {
    let mark = if column.nullable { "?" } else { "" };
    format!("{}{mark}", column.r#type.name())
}

fn description_of(table: &TableDeclaration) -> String {
    let mut text = table.description.clone();
    if !table.key.is_empty() {
        text += &format!(" Key: `{}`.", table.key.join("`, `"));
    }
    if table.since > 1 {
        text += &format!(" Since schema version {}.", table.since);
    }
    text
}

fn meaning_of(column: &ColumnDeclaration, table: &TableDeclaration) -> String {
    let mut text = column.meaning.clone();
    if let Some(target) = &column.joins
        && column.name != "capture_id"
    {
        text += &format!(" Joins `{target}`.");
    }
    if column.since > table.since {
        text += &format!(" Since schema version {}.", column.since);
    }
    text
}
