//! `wavelake verify`: a dataset in, its damage and leftovers out.

use std::process::ExitCode;

use super::text::{count, print, printable};
use crate::Result;
use crate::dataset::{Dataset, Finding};

const EXAMPLES: &str = "\
It reads every row. It exits with 1 if there is damage; leftovers alone are no failure.

Examples:
  wavelake verify lake
  wavelake verify s3://bucket/lake --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The dataset to check; it is not changed
    dataset: String,

    /// Print one line of JSON for each finding, and no summary
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let report = Dataset::open(&args.dataset)?.verify()?;
    let line = |finding: &Finding| match args.json {
        true => format!("{}\n", serde_json::json!(finding)),
        false => format!("{}: {}\n", finding.kind, printable(&finding.message)),
    };
    let mut text: String = report.findings.iter().map(line).collect();
    let damaged = report
        .findings
        .iter()
        .filter(|finding| finding.is_damage())
        .count();
    if !args.json {
        text += &format!(
            "Checked {} with {} in {}: {}, {}.\n",
            count(report.captures as u64, "capture"),
            count(report.rows, "row"),
            count(report.files as u64, "file"),
            count(damaged as u64, "damaged file"),
            count((report.findings.len() - damaged) as u64, "leftover"),
        );
    }
    print(&text).map(|()| {
        if damaged == 0 {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        }
    })
}
