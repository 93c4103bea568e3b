//! `wavelake verify`: a dataset in, its damage and leftovers out.

use std::process::ExitCode;

use super::failure::Result;
use super::progress::Bar;
use super::signals::cancellable;
use super::text::{complain, count, exit_code, print, printable};
use crate::{Finding, FindingKind, Verification, Verifier};

const EXAMPLES: &str = "\
It reads every row. It exits with 1 if there is damage; leftovers alone are no failure.

Examples:
  wavelake verify lake
  wavelake verify lake --clean
  wavelake verify s3://bucket/lake --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The dataset, or folder of datasets, to check; only --clean changes it
    dataset: String,

    /// Remove what stopped writers left behind; this is safe while others run
    #[arg(long)]
    clean: bool,

    /// Print one line of JSON for each finding, and no summary
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let report = cancellable(|cancellation| {
        let bar = Bar::new("rows");
        let verifier = Verifier::new().clean(args.clean).cancellation(cancellation);
        verifier.progress(bar.listener()).verify(&args.dataset)
    })?;
    let line = |finding: &Finding| {
        if args.json {
            format!("{}\n", serde_json::json!(finding))
        } else {
            format!("{}: {}\n", finding.kind.name(), printable(&finding.message))
        }
    };
    let mut text: String = report.findings.iter().map(line).collect();
    if !args.json {
        text += &summary(&report, args.clean);
    }
    print(&text)?;
    if report.files_without_checksum > 0 {
        let files = count(report.files_without_checksum as u64, "file");
        let note = format!(
            "no checksums in {files}, so a flipped bit there can go unnoticed. The first release \
             wrote none; `wavelake compact` makes a copy that has them"
        );
        complain("note", note);
    }
    if report.repeated_captures > 0 {
        let captures = count(report.repeated_captures as u64, "capture");
        let note = format!("in more than one dataset, and counted once: {captures}");
        complain("note", note);
    }
    if !args.clean && !args.json && report.count(FindingKind::Leftover) > 0 {
        complain(
            "note",
            "--clean removes the leftovers that no writer can need",
        );
    }
    Ok(exit_code(report.count(FindingKind::Damage) == 0))
}

fn summary(report: &Verification, clean: bool) -> String {
    let datasets = match report.datasets {
        1 => String::new(),
        many => format!(" of {}", count(many as u64, "dataset")),
    };
    let mut text = format!(
        "Checked {} with {} in {}{datasets}: {}, {}",
        count(report.captures as u64, "capture"),
        count(report.rows, "row"),
        count(report.files as u64, "file"),
        count(report.count(FindingKind::Damage) as u64, "damaged file"),
        count(report.count(FindingKind::Leftover) as u64, "leftover"),
    );
    if clean {
        text += &format!(", {} removed", report.count(FindingKind::Removed));
    }
    text + ".\n"
}
