//! `wavelake list`: the captures that `convert` would find, for a scheduler to hand out.

use std::collections::BTreeMap;
use std::process::ExitCode;

use super::failure::Result;
use super::inputs::{InputArgs, Listed};
use super::text::{complain, exit_code, print};
use super::warnings::Warnings;
use crate::{Capture, LabelPath};

const EXAMPLES: &str = "\
Examples:
  wavelake list traces/ s3://bucket/nightly > captures.jsonl
  wavelake convert --inputs-from captures.jsonl --shard 3/16 -o lake";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,

    /// Give each line the labels in its path below the INPUT, as in '{date}/*/{config}'
    #[arg(long, value_name = "PATTERN")]
    label_path: Option<LabelPath>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (mut all_found, mut warnings) = (true, Warnings::default());
    for found in args.inputs.search()? {
        all_found &= found.failures.is_empty();
        for explanation in &found.passed_over {
            warnings.add_passed_over(explanation);
        }
        for failure in &found.failures {
            complain("error", failure);
        }
        let mut lines = String::new();
        for capture in &found.captures {
            let of_path = args.label_path.as_ref().and_then(|pattern| {
                let labels = pattern.labels(capture);
                if labels.is_none() {
                    warnings.add("capture", capture.name(), &pattern.mismatch());
                }
                labels
            });
            lines += &line(capture, of_path.unwrap_or_default());
        }
        print(&lines)?;
    }
    warnings.print();
    Ok(exit_code(all_found))
}

fn line(capture: &Capture, mut labels: BTreeMap<String, String>) -> String {
    labels.extend(capture.labels().clone());
    let labels = BTreeMap::from_iter(labels.into_iter().map(|(key, value)| (key, value.into())));
    let listed = Listed {
        name: Some(capture.name().to_owned()),
        path: capture.path().to_string_lossy().into_owned(),
        input_bytes: capture.input_bytes(),
        labels: (!labels.is_empty()).then_some(labels),
        others: BTreeMap::new(),
    };
    format!("{}\n", serde_json::json!(listed))
}
