//! `wavelake export`: a dataset in, a file for another tool out.

use std::fs;
use std::io::ErrorKind::BrokenPipe;
use std::io::{self, IsTerminal};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::failure::{Failure, Result};
use super::source::{OpenedCatalog, SelectionArgs};
use super::text::{complain, count};
use crate::{ArrowFraming, Export, PerfettoOptions, StackWeight};
use crate::{Catalog, Error};

const EXAMPLES: &str = "\
Examples:
  wavelake export lake --capture gemm -o gemm.pftrace
  wavelake export lake --capture gemm --se 0 --cycles 50000..60000 -o loop.pftrace
  wavelake export lake --format folded --weight stall | flamegraph.pl > stalls.svg
  wavelake export lake --table instructions -o instructions.arrow
  wavelake export lake --format arrow -o tables/";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ExportFormat {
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
    /// A dataset, a folder of datasets, or profiler output, which is converted for this one export
    dataset: String,

    /// What to write [default: by the extension of FILE]
    #[arg(long, ignore_case = true)]
    format: Option<ExportFormat>,

    /// Write to this file in place of stdout. For Arrow without --table, a folder for all tables
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    selection: SelectionArgs,

    /// perfetto: keep the cycles from FROM up to but not including TO; either may be left out
    #[arg(long, value_name = "FROM..TO", value_parser = cycle_range)]
    cycles: Option<Range<i64>>,

    /// perfetto: keep these shader engines
    #[arg(long = "se", value_name = "N", value_delimiter = ',')]
    engines: Vec<u16>,

    /// folded: what to add up [default: cycles]
    #[arg(long, ignore_case = true)]
    weight: Option<StackWeight>,

    /// arrow: the table to write
    #[arg(long)]
    table: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // Wrong usage is reported before a trace folder is converted.
    let format = args.format()?;
    args.check_flags(format)?;

    super::pages::prefer_small();
    let source = OpenedCatalog::open(&args.dataset, &args.selection)?;
    match args.export(&source.catalog, format) {
        Err(Failure::Library(Error::Io { cause, .. })) if cause.kind() == BrokenPipe => {}
        notes => notes?.iter().for_each(|note| complain("note", note)),
    }
    Ok(source.status())
}

impl Args {
    fn format_of_output(&self) -> Option<ExportFormat> {
        self.output.as_deref().and_then(format_of)
    }

    fn format(&self) -> Result<ExportFormat> {
        self.format.or(self.format_of_output()).ok_or_else(|| {
            let advice = "choose --format perfetto, folded, arrow or arrow-stream, \
                          or name a .pftrace, .folded, .arrow or .arrows file with -o";
            Failure::Usage(advice.to_owned())
        })
    }

    fn check_flags(&self, format: ExportFormat) -> Result<()> {
        let is_perfetto = format == ExportFormat::Perfetto;
        let is_folded = format == ExportFormat::Folded;
        let is_arrow = matches!(format, ExportFormat::Arrow | ExportFormat::ArrowStream);
        let names_a_folder = self.output.is_some() && self.format_of_output().is_none();
        let mistake = if self.cycles.is_some() && !is_perfetto {
            "--cycles is for --format perfetto"
        } else if !self.engines.is_empty() && !is_perfetto {
            "--se is for --format perfetto"
        } else if self.weight.is_some() && !is_folded {
            "--weight is for --format folded"
        } else if self.table.is_some() && !is_arrow {
            "--table is for --format arrow and arrow-stream"
        } else if is_arrow && self.table.is_none() && !names_a_folder {
            "an Arrow file holds one table; choose it with --table, \
             or name a folder for all tables with -o"
        } else if !is_folded && self.output.is_none() && io::stdout().is_terminal() {
            "this format is not text; name a file with -o"
        } else {
            let mut table = self.table.iter();
            return Ok(table.try_for_each(|name| crate::schema(name).map(drop))?);
        };
        Err(Failure::Usage(mistake.to_owned()))
    }

    /// Returns the notes for the user.
    fn export(&self, catalog: &Catalog, format: ExportFormat) -> Result<Vec<String>> {
        match format {
            ExportFormat::Perfetto => self.write(catalog.export_perfetto(&PerfettoOptions {
                cycles: self.cycles.clone(),
                engines: self.engines.clone(),
            })?),
            ExportFormat::Folded => {
                self.write(catalog.export_folded(self.weight.unwrap_or_default())?)
            }
            ExportFormat::Arrow => self.export_arrow(catalog, ArrowFraming::File, "arrow"),
            ExportFormat::ArrowStream => self.export_arrow(catalog, ArrowFraming::Stream, "arrows"),
        }
    }

    /// Writes the table that was named, or else a file with this extension for each that has rows.
    fn export_arrow(
        &self,
        catalog: &Catalog,
        framing: ArrowFraming,
        extension: &str,
    ) -> Result<Vec<String>> {
        if let Some(table) = &self.table {
            return self.write(catalog.export_arrow(table, framing)?);
        }
        let folder = self.output.as_deref().unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(Failure::io("create the folder", folder.display()))?;
        let mut written = 0;
        for table in crate::table_names() {
            // A table that cannot be read has an item too, and its export then gives the error.
            let is_empty = catalog.read_table(table)?.next().is_none();
            let file = folder.join(table).with_extension(extension);
            // The rows of an earlier export would pass for part of this one.
            if !is_empty || file.exists() {
                catalog.export_arrow(table, framing)?.save(file)?;
                written += 1;
            }
        }
        let tables = count(written, "table");
        Ok(vec![format!("wrote {tables} to {}", folder.display())])
    }

    fn write(&self, export: Export) -> Result<Vec<String>> {
        Ok(match &self.output {
            Some(file) => export.save(file)?,
            None => export.write(io::stdout().lock())?,
        })
    }
}

fn format_of(file: &Path) -> Option<ExportFormat> {
    match file.extension()?.to_str()?.to_lowercase().as_str() {
        "pftrace" | "perfetto" | "perfetto-trace" => Some(ExportFormat::Perfetto),
        "folded" => Some(ExportFormat::Folded),
        "arrow" | "feather" => Some(ExportFormat::Arrow),
        "arrows" => Some(ExportFormat::ArrowStream),
        _ => None,
    }
}

fn cycle_range(text: &str) -> Result<Range<i64>, &'static str> {
    const FORMS: &str = "write it as 50000..60000, 50000.. or ..60000";
    let cycle = |digits: &str, if_left_out| match digits.trim().replace([',', '_'], "").as_str() {
        "" => Ok(if_left_out),
        digits => digits.parse().ok().filter(|&cycle| cycle >= 0).ok_or(FORMS),
    };
    let (from, to) = text.split_once("..").ok_or(FORMS)?;
    let range = cycle(from, 0)?..cycle(to, i64::MAX)?;
    if range.is_empty() {
        return Err("TO must be greater than FROM");
    }
    Ok(range)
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
