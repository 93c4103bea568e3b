//! `wavelake query`: a summary or a SQL statement in, rows out.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;

use super::failure::{Failure, Result};
use super::source::{OpenedCatalog, SelectionArgs};
use super::summary_help;
use super::summary_options::SummaryFlags;
use super::text::{self, complain, printable, shell_word};
use crate::{Answer, Catalog, Format, NextCommand, Summary, SummaryOptions, summaries};

const EXAMPLES: &str = "\
Examples:
  wavelake query lake
  wavelake query lake hotspots --capture gemm --top 5
  wavelake query traces/ui_output_agent_1_dispatch_1 states
  wavelake query lake overview --where 'date>=2026-12-10' --by kernel --by date
  wavelake query lake regressions --order-by date --by config --fail-above 5
  wavelake query lake --sql 'SELECT name, wave_count FROM captures' --format csv";

#[derive(clap::Args)]
#[command(after_help = after_help())]
pub struct Args {
    /// A dataset, a folder of datasets, or profiler output, which is converted for this one question
    dataset: String,

    /// The summary to print [default: overview]
    #[arg(conflicts_with = "sql")]
    summary: Option<String>,

    /// What the summary works on, such as the two captures of `compare A B`
    #[arg(value_name = "OPERAND")]
    operands: Vec<String>,

    /// Run one SELECT statement over the tables that `wavelake schema` lists
    #[arg(long, value_name = "STATEMENT", allow_hyphen_values = true)]
    sql: Option<String>,

    #[command(flatten)]
    selection: SelectionArgs,

    /// Keep the first N rows (of each capture, where a summary lists several)
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// How to write the rows [default: by the extension of FILE, else table]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,

    /// Write to this file in place of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    summary_flags: SummaryFlags,
}

fn after_help() -> String {
    let mut help = "Summaries (`wavelake query SUMMARY --help` explains one):\n".to_owned();
    for of_topic in summaries().chunk_by(|a, b| a.topic() == b.topic()) {
        let _ = writeln!(help, "\n{}", of_topic[0].topic());
        for summary in of_topic {
            let usage = summary_help::with_operands(summary);
            let _ = writeln!(help, "  {usage:<17}{}", summary.question());
        }
    }
    format!("{help}\n{EXAMPLES}")
}

enum Question<'a> {
    Statement(&'a str),
    Summary(&'a str, SummaryOptions),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let format = args.format.or_else(|| format_of(args.output.as_deref()?));
    let format = format.unwrap_or(Format::Table);
    if format == Format::Parquet && args.output.is_none() && io::stdout().is_terminal() {
        return Err(Failure::Usage(
            "Parquet is not text; name a file with -o".to_owned(),
        ));
    }
    let question = match &args.sql {
        Some(statement) => {
            super::pages::prefer_small_at_first();
            Question::Statement(statement)
        }
        None => {
            let name = args.summary.as_deref().unwrap_or("overview");
            let options = args.summary_flags.into_options(args.operands, args.top);
            // Wrong usage is reported before a trace folder is converted.
            Summary::named(name)?.check(&options)?;
            super::pages::prefer_small();
            Question::Summary(name, options)
        }
    };

    let source = OpenedCatalog::open(&args.dataset, &args.selection)?;
    let answer = without_panic_messages(|| ask(&source.catalog, &question, args.top, format))?;
    let is_screen = format == Format::Table && args.output.is_none();
    let answer = match terminal_width().filter(|_| is_screen) {
        Some(columns) => answer.width(columns),
        None => answer,
    };
    let (written, target) = match &args.output {
        Some(path) => {
            let written = File::create(path).and_then(|file| answer.write(format, file));
            (written, path.display().to_string())
        }
        None => (print(&answer, format), "stdout".to_owned()),
    };
    match written {
        Ok(()) => answer
            .notes()
            .iter()
            .for_each(|note| complain("note", note)),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        Err(error) => return Err(Failure::io("write", target)(error)),
    }
    if let Some(next) = answer.next_command().filter(|_| is_screen) {
        // A selection of one capture needs no narrowing.
        let has_several = source.catalog.captures()?.len() > 1;
        let capture_id = next.capture_id.as_deref().filter(|_| has_several);
        let line = command_line(&args.dataset, next, args.selection.words(capture_id));
        text::print(&format!("\nNext: {line}\n"))?;
    }
    match answer.failure() {
        Some(reason) => Err(Failure::Other(reason.to_owned())),
        None => Ok(source.status()),
    }
}

/// `COLUMNS` also holds in a pipe.
fn terminal_width() -> Option<usize> {
    let stated = std::env::var("COLUMNS").ok().and_then(|it| it.parse().ok());
    let measured =
        || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
    stated.filter(|&columns| columns > 0).or_else(measured)
}

/// The command as a shell takes it.
fn command_line(dataset: &str, next: &NextCommand, selection: Vec<String>) -> String {
    let arguments = next.words.iter().chain(&selection).map(String::as_str);
    let words = ["wavelake", "query", dataset].into_iter().chain(arguments);
    Vec::from_iter(words.map(shell_word)).join(" ")
}

fn ask(
    catalog: &Catalog,
    question: &Question,
    top: Option<usize>,
    format: Format,
) -> crate::Result<Answer> {
    match (question, top) {
        (Question::Summary(name, options), _) => catalog.summary(name, options),
        (Question::Statement(statement), Some(count)) => catalog.sql_top(statement, count),
        (Question::Statement(statement), None) if format == Format::Table => {
            catalog.sql_preview(statement, Format::TABLE_ROWS)
        }
        (Question::Statement(statement), None) => catalog.sql(statement),
    }
}

/// The library turns a panic of the query engine into an error, which should be the only report.
fn without_panic_messages<T>(work: impl FnOnce() -> T) -> T {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let outcome = work();
    std::panic::set_hook(report_panic);
    outcome
}

fn format_of(file: &Path) -> Option<Format> {
    Format::from_str(file.extension()?.to_str()?, true).ok()
}

/// CSV and JSON keep text as it is, except on a terminal, which would obey its control characters.
fn print(answer: &Answer, format: Format) -> io::Result<()> {
    let mut stdout = io::stdout();
    if !stdout.is_terminal() {
        return answer.write(format, stdout);
    }
    let mut bytes = Vec::new();
    answer.write(format, &mut bytes)?;
    String::from_utf8_lossy(&bytes)
        .lines()
        .try_for_each(|line| writeln!(stdout, "{}", printable(line)))
}
