//! `wavelake compact`: a dataset in, a copy with few large files out.

use std::process::ExitCode;
use std::time::Instant;

use clap::builder::NonEmptyStringValueParser;
use indicatif::DecimalBytes;

use super::failure::Result;
use super::progress::Bar;
use super::signals::cancellable;
use super::text::{complain, count, print, printable};
use crate::{Compactor, Condition};

const EXAMPLES: &str = "\
Examples:
  wavelake compact lake -o lake-2
  wavelake compact incoming -o lake/date=2026-12-18 --drop-where status=partial
  wavelake compact s3://bucket/incoming -o s3://bucket/2026-12 --drop 3f2a91c0";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The dataset to copy; it is not changed
    dataset: String,

    /// The dataset to create, of the newest schema version and with files of about 256 MB
    #[arg(short, long, value_name = "NEW", value_parser = NonEmptyStringValueParser::new())]
    output: String,

    /// Leave out the one capture whose id starts with this; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    drop: Vec<String>,

    /// Leave out the captures for which this holds, such as 'date<2026-12-10'; if repeated, all
    /// must hold. It takes a label, kernel, host, gfx_target, status or captured_at
    #[arg(long, value_name = "CONDITION")]
    drop_where: Vec<Condition>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let started = Instant::now();
    let done = cancellable(|cancellation| {
        let bar = Bar::new("rows");
        let compactor = Compactor::new()
            .cancellation(cancellation)
            .progress(bar.listener());
        let compactor = args.drop.iter().fold(compactor, Compactor::drop_capture);
        let conditions = args.drop_where.iter().cloned();
        let compactor = conditions.fold(compactor, Compactor::drop_where);
        compactor.compact(&args.dataset, &args.output)
    })?;
    let mut text = format!("Compacted {}", count(done.captures as u64, "capture"));
    if done.dropped > 0 || !args.drop_where.is_empty() {
        text += &format!(", {} dropped", done.dropped);
    }
    text += &format!(
        ", in {:.2} s.\n  {} in {} written to {}\n",
        started.elapsed().as_secs_f64(),
        DecimalBytes(done.bytes),
        count(done.files as u64, "file"),
        printable(&args.output),
    );
    if let Some(version) = done.upgraded_from {
        text += &format!("  upgraded from schema version {version}\n");
    }
    print(&text)?;
    if done.uncommitted > 0 {
        let (captures, dataset) = (count(done.uncommitted as u64, "capture"), &args.dataset);
        let warning = format!(
            "the copy lacks {captures} that a writer began in {dataset} but did not commit. \
             Before you delete {dataset}, run `wavelake verify` on it"
        );
        complain("warning", warning);
    }
    Ok(ExitCode::SUCCESS)
}
