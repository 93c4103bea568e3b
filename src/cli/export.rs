//! `wavelake export`: a dataset in, a file for another tool out.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::source::Source;
use super::text::{complain, count};
use crate::catalog::Catalog;
use crate::catalog::engine::guarded;
use crate::export::Output;
use crate::export::arrow::{self, Framing};
use crate::export::folded::{Stacks, Weight};
use crate::export::perfetto::{Selection, Trace};
use crate::schema::Table;
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  wavelake export lake --capture gemm -o gemm.pftrace
  wavelake export lake --capture gemm --se 0 --cycles 50000..60000 -o loop.pftrace
  wavelake export lake --format folded --weight stall | flamegraph.pl > stalls.svg
  wavelake export lake --table instructions -o instructions.arrow
  wavelake export lake --format arrow -o tables/";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A trace of one capture for ui.perfetto.dev (.pftrace)
    Perfetto,
    /// Stacks of source lines for flame-graph tools (.folded)
    Folded,
    /// Arrow IPC files, also called Feather (.arrow)
    Arrow,
    /// Arrow IPC streams (.arrows)
    ArrowStream,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A dataset, or profiler output, which is converted for this one export
    dataset: String,

    /// What to write [default: by the extension of FILE]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,

    /// Write to this file in place of stdout. For Arrow without --table, a folder for all tables
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Keep the captures whose id starts with, or whose name contains, this text; may be repeated
    #[arg(long = "capture", value_name = "ID_OR_NAME")]
    captures: Vec<String>,

    /// perfetto: keep the cycles from FROM up to but not including TO; either may be left out
    #[arg(long, value_name = "FROM..TO", value_parser = cycle_range)]
    cycles: Option<Range<i64>>,

    /// perfetto: keep these shader engines
    #[arg(long = "se", value_name = "N", value_delimiter = ',')]
    engines: Vec<u16>,

    /// folded: what to add up [default: cycles]
    #[arg(long, ignore_case = true)]
    weight: Option<Weight>,

    /// arrow: the table to write
    #[arg(long)]
    table: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // Wrong usage is reported before a trace folder is converted.
    let format = args.format()?;
    let table = args.table.as_deref().map(Table::named).transpose()?;
    let source = Source::open(&args.dataset, &args.captures)?;
    let (catalog, file) = (&source.catalog, args.output.as_deref());
    let exported = guarded(|| match format {
        Format::Perfetto => {
            let engines = args.engines.iter().map(|&se| se.into()).collect();
            let trace = Trace::select(
                catalog,
                Selection {
                    cycles: args.cycles.clone(),
                    engines,
                },
            )?;
            write_to(file, |output| trace.write(output))
        }
        Format::Folded => {
            let stacks = Stacks::of(catalog, args.weight.unwrap_or_default())?;
            write_to(file, |output| stacks.write(output)).map(|()| Vec::new())
        }
        Format::Arrow => write_tables(catalog, table, file, Framing::File, "arrow"),
        Format::ArrowStream => write_tables(catalog, table, file, Framing::Stream, "arrows"),
    });
    match exported {
        Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => {}
        notes => notes?.iter().for_each(|note| complain("note", note)),
    }
    Ok(source.status())
}

impl Args {
    /// The format, if the other flags suit it.
    fn format(&self) -> Result<Format> {
        let named = self.output.as_deref().and_then(format_of);
        let Some(format) = self.format.or(named) else {
            return Err(Error::Usage(
                "choose --format perfetto, folded, arrow or arrow-stream, \
                 or name a .pftrace, .folded, .arrow or .arrows file with -o"
                    .to_owned(),
            ));
        };
        let is_arrow = matches!(format, Format::Arrow | Format::ArrowStream);
        let on_terminal = self.output.is_none() && io::stdout().is_terminal();
        let mistakes = [
            (
                self.cycles.is_some() && format != Format::Perfetto,
                "--cycles is for --format perfetto",
            ),
            (
                !self.engines.is_empty() && format != Format::Perfetto,
                "--se is for --format perfetto",
            ),
            (
                self.weight.is_some() && format != Format::Folded,
                "--weight is for --format folded",
            ),
            (
                self.table.is_some() && !is_arrow,
                "--table is for --format arrow and arrow-stream",
            ),
            (
                is_arrow && self.table.is_none() && (self.output.is_none() || named.is_some()),
                "an Arrow file holds one table; choose it with --table, or name a folder for all tables with -o",
            ),
            (
                on_terminal && format != Format::Folded,
                "this format is not text; name a file with -o",
            ),
        ];
        mistakes
            .iter()
            .find(|(made, _)| *made)
            .map_or(Ok(format), |(_, why)| Err(Error::Usage((*why).to_owned())))
    }
}

fn format_of(file: &Path) -> Option<Format> {
    match file.extension()?.to_str()?.to_lowercase().as_str() {
        "pftrace" | "perfetto" | "perfetto-trace" => Some(Format::Perfetto),
        "folded" => Some(Format::Folded),
        "arrow" | "feather" => Some(Format::Arrow),
        "arrows" => Some(Format::ArrowStream),
        _ => None,
    }
}

fn cycle_range(text: &str) -> Result<Range<i64>, String> {
    let cycle = |digits: &str, open: i64| match digits.trim().replace([',', '_'], "").as_str() {
        "" => Some(open),
        digits => digits.parse().ok().filter(|&cycle| cycle >= 0),
    };
    match text
        .split_once("..")
        .and_then(|(from, to)| Some(cycle(from, 0)?..cycle(to, i64::MAX)?))
    {
        Some(range) if range.is_empty() => Err("TO must be greater than FROM".to_owned()),
        range => range.ok_or_else(|| "write it as 50000..60000, 50000.. or ..60000".to_owned()),
    }
}

fn write_tables(
    catalog: &Catalog,
    table: Option<Table>,
    path: Option<&Path>,
    framing: Framing,
    extension: &str,
) -> Result<Vec<String>> {
    let write = |table, file: Option<&Path>| {
        write_to(file, |output| arrow::write(catalog, table, framing, output))
    };
    if let Some(table) = table {
        return write(table, path).map(|()| Vec::new());
    }
    let (folder, tables) = (
        path.unwrap_or(Path::new(".")),
        arrow::filled_tables(catalog)?,
    );
    fs::create_dir_all(folder).map_err(Error::io("create the folder", folder.display()))?;
    for &table in &tables {
        write(
            table,
            Some(&folder.join(table.name()).with_extension(extension)),
        )?;
    }
    Ok(vec![format!(
        "wrote {} to {}",
        count(tables.len() as u64, "table"),
        folder.display()
    )])
}

/// Writes to `file`, or else to stdout.
pub(super) fn write_to<T>(
    file: Option<&Path>,
    write: impl FnOnce(Output) -> Result<T>,
) -> Result<T> {
    let name = file.map_or("stdout".to_owned(), |file| file.display().to_string());
    let stream: Box<dyn Write> = match file {
        Some(file) => Box::new(File::create(file).map_err(Error::io("write", &name))?),
        None => Box::new(io::stdout().lock()),
    };
    let mut stream = BufWriter::with_capacity(1 << 18, stream);
    let outcome = write(Output {
        stream: &mut stream,
        name: &name,
    })?;
    stream.flush().map_err(Error::io("write", &name))?;
    Ok(outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_may_be_open_and_have_the_separators_that_the_report_shows() {
        assert_eq!(cycle_range("1,000..2_000"), Ok(1000..2000));
        assert_eq!(
            [cycle_range("5.."), cycle_range("..5")],
            [Ok(5..i64::MAX), Ok(0..5)]
        );
        assert!(
            ["5", "5..5", "9..5", "-1..5", "a..b", "1..=2"]
                .iter()
                .all(|text| cycle_range(text).is_err())
        );
    }
}
