//! `wavelake convert`: profiler output in, a dataset and a short account out.

use std::process::ExitCode;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use clap::builder::NonEmptyStringValueParser;
use indicatif::DecimalBytes;

use super::failure::{Failure, Result};
use super::inputs::InputArgs;
use super::progress::Bar;
use super::signals::cancellable;
use super::text::{complain, count, exit_code, print, printable, shell_word};
use super::warnings::Warnings;
use crate::{Action, Conversion, Converter, Outcome, Search, Source};

const EXAMPLES: &str = "\
Examples:
  wavelake convert traces/ -o lake
  wavelake convert run1/ run2/ -o lake --label commit=4f2a --label gpu=mi300x
  wavelake convert nights/ -o incoming --label-path '{date}/{host}/{config}' --strict
  wavelake convert traces/ -o lake --source raw --tables waves,code --force
  wavelake convert nightly/*.tar.zst -o s3://bucket/lake --shard 3/16 --json";

/// The tables whose new rows the summary counts, and what it calls a row.
const COUNTED_TABLES: [(&str, &str); 5] = [
    ("waves", "wave"),
    ("instructions", "instruction"),
    ("dispatches", "kernel launch record"),
    ("device_counters", "counter value"),
    ("stack_samples", "stack sample"),
];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,

    /// The dataset to create or add to: a folder, or an s3://, gs:// or az:// URL
    #[arg(short, long, value_name = "DATASET", value_parser = NonEmptyStringValueParser::new())]
    output: String,

    /// Which files of a thread trace to read
    #[arg(long, default_value = "auto", ignore_case = true)]
    source: Source,

    /// Label each capture, also one that is there already; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse_label)]
    labels: Vec<(String, String)>,

    /// Take labels from each capture's path below its INPUT, as in '{date}/*/{config}'; --label
    /// and the labels of --inputs-from win over these
    #[arg(long, value_name = "PATTERN")]
    label_path: Option<String>,

    /// Fill only these tables, besides captures, labels and diagnostics; a later run can add
    /// the others
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Option<Vec<String>>,

    /// Threads that read and encode [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,

    /// Replace captures that the dataset has already
    #[arg(long)]
    force: bool,

    /// Exit with 1 if a capture is partial, also one that is there already; it is still converted
    #[arg(long)]
    strict: bool,

    /// Print one line of JSON for each capture in place of the summary
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    raw: super::raw_options::RawArgs,
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => {
            Ok((key.to_owned(), value.to_owned()))
        }
        _ => Err("a label is KEY=VALUE, such as commit=4f2a"),
    }
}

impl Args {
    fn converter(&self) -> Result<Converter> {
        let mut converter = Converter::new()
            .source(self.source)
            .force(self.force)
            .jobs(self.jobs.map_or(0, Into::into));
        for (key, value) in &self.labels {
            converter = converter.label(key, value);
        }
        if let Some(pattern) = &self.label_path {
            converter = converter.label_path(pattern)?;
        }
        if let Some(tables) = &self.tables {
            converter = converter.tables(tables)?;
        }
        Ok(self.raw.apply(converter))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    super::pages::prefer_small();
    let (converter, started) = (args.converter()?, Instant::now());
    let conversion = convert(converter, args.inputs.search()?, &args.output, args.json)?;
    if !args.json && (conversion.is_success() || !conversion.outcomes.is_empty()) {
        print(&summary(&conversion, &args.output, started.elapsed()))?;
    }
    if args.strict
        && let partial @ 1.. = conversion.count_partial()
    {
        let captures = count(partial as u64, "partial capture");
        let message = format!("--strict: {captures}. The table `diagnostics` says what was lost");
        return Err(Failure::Other(message));
    }
    Ok(exit_code(conversion.is_success()))
}

/// Converts what a search finds, with progress, warnings and errors on stderr.
pub fn convert(
    converter: Converter,
    search: Search,
    dataset: &str,
    json: bool,
) -> Result<Conversion> {
    let print_failure = OnceLock::new();
    let print_json = |outcome: &Outcome| {
        if json && let Err(error) = print(&format!("{}\n", serde_json::json!(outcome))) {
            _ = print_failure.set(error);
        }
    };
    let conversion = cancellable(|cancellation| {
        let bar = Bar::new("captures");
        let gathered = Mutex::new(Warnings::default());
        let warnings = || gathered.lock().unwrap_or_else(PoisonError::into_inner);
        let search = search.inspect(|found| {
            bar.suspend(|| {
                for explanation in &found.passed_over {
                    warnings().add_passed_over(explanation);
                }
                for failure in &found.failures {
                    complain("error", failure);
                    print_json(&Outcome::of_failure(failure));
                }
            });
        });
        let converter = converter
            .cancellation(cancellation)
            .progress(bar.listener());
        let conversion = converter.convert_found(search, dataset, |outcome| {
            warnings().add_outcome(outcome);
            bar.suspend(|| {
                if let Some(error) = &outcome.error {
                    complain("error", format_args!("{}: {error}", outcome.name));
                }
                print_json(outcome);
            });
        });
        drop(bar);
        // Also after Ctrl-C, since the next run skips these captures without a word.
        std::mem::take(&mut *warnings()).print();
        conversion
    })?;
    for warning in &conversion.warnings {
        complain("warning", warning);
    }
    print_failure.into_inner().map_or(Ok(conversion), Err)
}

fn summary(conversion: &Conversion, dataset: &str, took: Duration) -> String {
    let outcomes = &conversion.outcomes;
    let total = |amount: &dyn Fn(&Outcome) -> u64| outcomes.iter().map(amount).sum::<u64>();
    let mut text = format!(
        "{}, in {:.2} s.\n",
        headline(conversion),
        took.as_secs_f64()
    );

    let rows = COUNTED_TABLES.iter().filter_map(|&(table, noun)| {
        let rows = total(&|outcome| outcome.row_counts.get(table).copied().unwrap_or(0));
        (rows > 0).then(|| count(rows, noun))
    });
    let rows = Vec::from_iter(rows).join(", ");
    if !rows.is_empty() {
        text += &format!("  {rows}\n");
    }
    let read = DecimalBytes(total(&|outcome| outcome.input_bytes));
    let written = DecimalBytes(total(&|outcome| outcome.output_bytes));
    if read.0 > 0 {
        text += &format!(
            "  {read} read, {written} written to {}\n",
            printable(dataset)
        );
    }
    if cfg!(feature = "query") && outcomes.iter().any(|outcome| outcome.status.is_some()) {
        text += &format!("Next: wavelake query {}\n", shell_word(dataset));
    }
    text
}

/// Such as `Converted 3 captures, 1 of them partial, 2 already there`.
fn headline(conversion: &Conversion) -> String {
    let converted = || {
        conversion
            .outcomes
            .iter()
            .filter(|it| it.action == Action::Converted)
    };
    let converted_as = |status| converted().filter(move |it| it.status.as_deref() == Some(status));
    let details = [
        (converted_as("partial").count(), "of them partial"),
        (converted_as("empty").count(), "of them empty"),
        (conversion.count(Action::Updated), "updated"),
        (conversion.count(Action::Skipped), "already there"),
        (conversion.count(Action::PassedOver), "passed over"),
        (conversion.count(Action::Failed), "failed"),
    ];
    let mut text = format!("Converted {}", count(converted().count() as u64, "capture"));
    for (number, what) in details {
        if number > 0 {
            text += &format!(", {number} {what}");
        }
    }
    text
}
