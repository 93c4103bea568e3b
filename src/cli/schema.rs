//! `wavelake schema`: the table declarations as text.

use std::process::ExitCode;

use super::text::print;
use crate::Result;
use crate::schema::{Column, Table};

const EXAMPLES: &str = "\
Examples:
  wavelake schema
  wavelake schema instructions
  wavelake schema --format json
  wavelake schema --format ddl --dialect spark --dataset s3a://bucket/lake";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The table to describe [default: all]
    table: Option<String>,

    /// How to write it
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,

    #[command(flatten)]
    ddl: super::ddl::DdlArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Markdown,
    Ddl,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let tables = match &args.table {
        Some(name) => vec![Table::named(name)?],
        None => Table::ALL.to_vec(),
    };
    if args.ddl.is_given() && !matches!(args.format, Format::Ddl) {
        return Err(crate::Error::Usage(
            "--dialect and --dataset need --format ddl".to_owned(),
        ));
    }
    let each = |describe: fn(Table) -> String| {
        tables
            .iter()
            .map(|&table| describe(table))
            .collect::<Vec<_>>()
            .join("\n")
    };
    print(&match args.format {
        Format::Table => each(as_text),
        Format::Json => format!(
            "{:#}\n",
            serde_json::Value::from_iter(tables.iter().map(|&table| as_json(table)))
        ),
        Format::Markdown => each(as_markdown),
        Format::Ddl => args.ddl.statements(&tables)?,
    })?;
    Ok(ExitCode::SUCCESS)
}

fn type_of(column: &Column) -> String {
    format!(
        "{}{}",
        column.r#type.name(),
        if column.nullable { "?" } else { "" }
    )
}

fn meaning_of(column: &Column) -> String {
    match &column.joins {
        Some(target) if column.name != "capture_id" => {
            format!("{} Joins `{target}`.", column.meaning)
        }
        _ => column.meaning.clone(),
    }
}

fn description_of(table: Table) -> String {
    let declaration = table.declaration();
    match &declaration.key[..] {
        [] => declaration.description.clone(),
        key => format!("{} Key: `{}`.", declaration.description, key.join("`, `")),
    }
}

fn as_text(table: Table) -> String {
    let width = table
        .columns()
        .iter()
        .map(|column| column.name.len())
        .max()
        .unwrap_or(0);
    let line = |column: &Column| {
        format!(
            "  {:width$}  {:8}  {}\n",
            column.name,
            type_of(column),
            meaning_of(column)
        )
    };
    format!(
        "{}: {}\n{}",
        table.name(),
        description_of(table),
        table.columns().iter().map(line).collect::<String>()
    )
}

fn as_markdown(table: Table) -> String {
    let line = |column: &Column| {
        format!(
            "| `{}` | {} | {} |\n",
            column.name,
            type_of(column),
            meaning_of(column)
        )
    };
    let lines: String = table.columns().iter().map(line).collect();
    format!(
        "## {}\n\n{}\n\n| column | type | meaning |\n|---|---|---|\n{lines}",
        table.name(),
        description_of(table)
    )
}

fn as_json(table: Table) -> serde_json::Value {
    let mut declaration = serde_json::json!(table.declaration());
    declaration["name"] = table.name().into();
    declaration
}
