//! `wavelake list`: the captures that `convert` would find, for a scheduler to hand out.

use std::process::ExitCode;

use super::failure::Result;
use super::inputs::{InputArgs, Listed, captures_of};
use super::text::print;
use crate::Capture;

const EXAMPLES: &str = "\
Examples:
  wavelake list traces/ s3://bucket/nightly > captures.jsonl
  wavelake convert --inputs-from captures.jsonl --shard 3/16 -o lake";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut all_found = true;
    for found in args.inputs.search()? {
        all_found &= found.failures.is_empty();
        print(&captures_of(found).iter().map(line).collect::<String>())?;
    }
    Ok(if all_found {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn line(capture: &Capture) -> String {
    let (name, path) = (
        Some(capture.name().to_owned()),
        capture.path().to_string_lossy().into_owned(),
    );
    format!(
        "{}\n",
        serde_json::json!(Listed {
            name,
            path,
            input_bytes: capture.input_bytes()
        })
    )
}
