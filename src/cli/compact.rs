//! `wavelake compact`: a dataset in, a copy with few large files out.

use std::process::ExitCode;
use std::time::Instant;

use clap::builder::NonEmptyStringValueParser;
use indicatif::DecimalBytes;

use super::text::{count, print, printable};
use crate::dataset::{Dataset, FILE_BYTES};
use crate::{Result, storage};

const EXAMPLES: &str = "\
Examples:
  wavelake compact lake -o lake-2
  wavelake compact s3://bucket/incoming -o s3://bucket/2026-12 --drop 3f2a91c0";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The dataset to copy; it is not changed
    dataset: String,

    /// The dataset to create, with files of about 256 MB in the order of the capture ids
    #[arg(short, long, value_name = "NEW", value_parser = NonEmptyStringValueParser::new())]
    output: String,

    /// Leave out the one capture whose id starts with this; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    drop: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (started, target) = (Instant::now(), storage::open(&args.output)?);
    let done = Dataset::open(&args.dataset)?.compact(target, &args.drop, FILE_BYTES)?;
    print(&format!(
        "Compacted {}{}, in {:.2} s.\n  {} in {} written to {}\n",
        count(done.captures as u64, "capture"),
        if done.dropped > 0 {
            format!(", {} dropped", done.dropped)
        } else {
            String::new()
        },
        started.elapsed().as_secs_f64(),
        DecimalBytes(done.bytes),
        count(done.files as u64, "file"),
        printable(&args.output),
    ))?;
    Ok(ExitCode::SUCCESS)
}
