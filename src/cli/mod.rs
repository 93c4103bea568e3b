//! The `wavelake` command: one file per subcommand, arguments in and text out.

mod compact;
mod convert;
#[cfg(feature = "query")]
mod export;
mod failure;
mod inputs;
mod list;
mod pages;
mod progress;
#[cfg(feature = "query")]
mod query;
mod raw_options;
#[cfg(feature = "query")]
mod report;
mod schema;
mod signals;
#[cfg(feature = "query")]
mod source;
#[cfg(feature = "query")]
mod summary_help;
#[cfg(feature = "query")]
mod summary_options;
#[cfg(feature = "query")]
mod summary_schema;
mod text;
mod verify;
mod warnings;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::failure::Result;

const EXAMPLES: &str = "\
Examples:
  wavelake convert traces/ -o lake
  wavelake query lake
  wavelake query lake hotspots --top 5
  wavelake query lake --sql 'SELECT name, wave_count FROM captures'
  wavelake schema instructions";

const COMPLETIONS_EXAMPLE: &str = "\
Example:
  wavelake completions bash > ~/.local/share/bash-completion/completions/wavelake";

/// Turns AMD GPU profiler output into Parquet tables, and answers questions about them
#[derive(Parser)]
#[command(name = "wavelake", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Convert profiler output to a Parquet dataset
    Convert(convert::Args),
    /// Print a summary of a dataset, or run SQL on it
    #[cfg(feature = "query")]
    Query(query::Args),
    /// Write an HTML report with plots, annotated code and comparisons
    #[cfg(feature = "query")]
    Report(report::Args),
    /// Write a Perfetto trace, folded stacks or Arrow files
    #[cfg(feature = "query")]
    Export(export::Args),
    /// Print the captures that convert would find, one line of JSON each
    List(list::Args),
    /// Check a dataset's files, and list or remove what stopped writers left behind
    Verify(verify::Args),
    /// Copy a dataset into a new one with few large files
    Compact(compact::Args),
    /// Describe the tables
    Schema(schema::Args),
    /// Print a shell's completion script
    #[command(after_help = COMPLETIONS_EXAMPLE)]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    run(std::env::args_os())
}

/// Runs a command line, which starts with the program's name. It takes over the process's signals.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let arguments = Vec::from_iter(arguments);
    let command = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli.command,
        Err(error) => return answer_usage(&error, &arguments),
    };
    signals::handle();
    let outcome = match command {
        Command::Convert(args) => convert::run(args),
        #[cfg(feature = "query")]
        Command::Query(args) => query::run(args),
        #[cfg(feature = "query")]
        Command::Report(args) => report::run(args),
        #[cfg(feature = "query")]
        Command::Export(args) => export::run(args),
        Command::List(args) => list::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Compact(args) => compact::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Completions { shell } => completions(shell),
    };
    signals::stop_if_signalled();
    outcome.unwrap_or_else(|failure| {
        text::complain("error", &failure);
        failure.exit_code()
    })
}

/// Prints the help or the version that was asked for, or what is wrong with the arguments.
#[cfg_attr(not(feature = "query"), expect(unused_variables))]
fn answer_usage(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    #[cfg(feature = "query")]
    if error.kind() == clap::error::ErrorKind::DisplayHelp
        && let Some(help) = summary_help::for_arguments(Cli::command(), arguments)
    {
        return text::exit_code(text::print(&help).is_ok());
    }
    error.exit()
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "wavelake", &mut script);
    text::print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
}
