//! `wavelake report`: a dataset in, one HTML file out.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::DecimalBytes;

use super::failure::{Failure, Result};
use super::source::{OpenedCatalog, SelectionArgs};
use super::summary_options::matrix_cycles;
use super::text::complain;
use crate::ReportOptions;

const EXAMPLES: &str = "\
Examples:
  wavelake report lake -o report.html
  wavelake report traces/ui_output_agent_1_dispatch_1
  wavelake report lake --capture before --capture after --baseline before
  wavelake report nights --order-by date --by config";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A dataset, a folder of datasets, or profiler output, which is converted for this one report
    dataset: String,

    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,

    #[command(flatten)]
    selection: SelectionArgs,

    /// Compare the other captures with this one [default: each with the earliest, or else the
    /// slowest, that ran the same kernel]
    #[arg(long, value_name = "ID_OR_NAME")]
    baseline: Option<String>,

    /// The label that puts the captures in order, for trends and regressions [default: date]
    #[arg(long, value_name = "LABEL")]
    order_by: Option<String>,

    /// Give each value of this label a trend of its own; may be repeated
    #[arg(long, value_name = "LABEL")]
    by: Vec<String>,

    /// Set the nominal cycles of a matrix instruction; may be repeated
    #[arg(long, value_name = "MNEMONIC=N", value_parser = matrix_cycles, value_delimiter = ',')]
    matrix_cycles: Vec<(String, i64)>,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    if !args.selection.captures.is_empty() {
        args.selection.captures.extend(args.baseline.clone());
    }
    super::pages::prefer_small();
    let source = OpenedCatalog::open(&args.dataset, &args.selection)?;
    let report = source.catalog.report(&ReportOptions {
        baseline: args.baseline,
        matrix_cycles: args.matrix_cycles,
        order_by: args.order_by,
        by: args.by,
        dataset: Some(args.dataset),
    })?;
    fs::write(&args.output, &report.html).map_err(Failure::io("write", args.output.display()))?;
    report.notes.iter().for_each(|note| complain("note", note));
    complain(
        "note",
        format_args!(
            "wrote {} ({})",
            args.output.display(),
            DecimalBytes(report.html.len() as u64)
        ),
    );
    Ok(source.status())
}
