//! `wavelake query SUMMARY --help`: one summary's options and columns.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command};

use super::summary_schema;
use crate::{Summary, summaries};

/// clap aligns and wraps a list of subcommands, so the columns are given to it as such.
const TEMPLATE: &str = "\
{about}

{usage-heading} {usage}

Columns:
{subcommands}

A terminal shows the main ones under shorter names; --format csv or json has them all.

Options:
{options}
";

/// The help of the summary that a command line with `--help` names, with or without a dataset.
pub fn for_arguments(wavelake: Command, arguments: &[OsString]) -> Option<String> {
    let query = wavelake.find_subcommand("query")?.clone();
    let plain_flag = Arg::new("help")
        .short('h')
        .long("help")
        .action(ArgAction::Count);
    let matches = wavelake
        .mut_subcommand("query", |query| {
            query.disable_help_flag(true).arg(plain_flag)
        })
        .ignore_errors(true)
        .try_get_matches_from(arguments)
        .ok()?;
    let words = matches.subcommand_matches("query")?;
    let name: &String = words.get_one("summary").or(words.get_one("dataset"))?;
    Some(help(Summary::named(name).ok()?, &query))
}

/// Such as `compare A B`.
pub fn with_operands(summary: &Summary) -> String {
    [&[summary.name()], summary.operands()].concat().join(" ")
}

fn help(summary: &Summary, query: &Command) -> String {
    let options = query
        .get_arguments()
        .filter_map(|it| own_option(summary, it));
    let columns = summary_schema::columns(summary).into_iter();
    let columns = columns.map(|it| Command::new(it.column.name()).about(it.meaning()));
    let usage = format!(
        "wavelake query <DATASET> {} [OPTIONS]",
        with_operands(summary)
    );
    Command::new("query")
        .about(summary.question())
        .override_usage(usage)
        .help_template(TEMPLATE)
        .disable_help_subcommand(true)
        .disable_help_flag(true)
        .args(options)
        .subcommands(columns)
        .render_help()
        .to_string()
}

/// The option as the summary's help shows it. `None` if it does not take it.
fn own_option(summary: &Summary, option: &Arg) -> Option<Arg> {
    let flag = format!("--{}", option.get_long()?);
    let is_listed = |it: &Summary| {
        it.flags()
            .iter()
            .any(|own| own.split(' ').next() == Some(&flag))
    };
    let is_for_all = match flag.as_str() {
        "--sql" => false,
        // A summary lists it only if it gives it a meaning of its own.
        "--order-by" => true,
        _ => !summaries().iter().any(is_listed),
    };
    let mut own = option
        .clone()
        .conflicts_with(clap::builder::Resettable::Reset);
    if flag == "--level" {
        let levels = summary
            .flags()
            .iter()
            .filter_map(|it| it.strip_prefix("--level "));
        own = own.value_parser(Vec::from_iter(levels));
    }
    (is_for_all || is_listed(summary)).then_some(own)
}
