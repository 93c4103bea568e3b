//! `wavelake convert`: profiler output in, a dataset and a short account out.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use super::inputs::{InputArgs, captures_of};
use super::text::{complain, count, print, printable, shell_word};
use crate::discover::Search;
use crate::{Action, Converter, Outcome, Result, Source};

const EXAMPLES: &str = "\
Examples:
  wavelake convert traces/ -o lake
  wavelake convert run1/ run2/ -o lake --label commit=4f2a --label gpu=mi300x
  wavelake convert traces/ -o lake --source raw --tables waves,code --force
  wavelake convert nightly/*.tar.zst -o s3://bucket/lake --shard 3/16 --json";

/// Of each capture's warnings. A folder without its wave files would give thousands.
const WARNINGS_SHOWN: usize = 3;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,

    /// The dataset to create or add to: a folder, or an s3://, gs:// or az:// URL
    #[arg(short, long, value_name = "DATASET", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    output: String,

    /// Which files of a thread trace to read
    #[arg(long, default_value = "auto", ignore_case = true)]
    source: Source,

    /// Label each capture, also one that is there already; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse_label)]
    labels: Vec<(String, String)>,

    /// Fill only these tables, besides captures, labels and diagnostics; a later run can add the others
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Option<Vec<String>>,

    /// Threads that read and encode [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,

    /// Replace captures that the dataset has already
    #[arg(long)]
    force: bool,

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
        let converter = Converter::new()
            .source(self.source)
            .force(self.force)
            .jobs(self.jobs.map_or(0, Into::into));
        let converter = self
            .labels
            .iter()
            .fold(converter, |converter, (key, value)| {
                converter.label(key, value)
            });
        self.tables
            .iter()
            .try_fold(self.raw.apply(converter), Converter::tables)
    }
}

/// A virtual machine often hands free huge pages back to its host, and fetching them anew slows a conversion.
fn prefer_small_pages() {
    // SAFETY: the call takes only numbers, and changes no memory. If it fails, the pages stay as they are.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1usize, 0usize, 0usize, 0usize);
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    prefer_small_pages();
    let (converter, started) = (args.converter()?, Instant::now());
    let (outcomes, is_success) =
        convert(&converter, args.inputs.search()?, &args.output, args.json)?;
    if !args.json && (is_success || !outcomes.is_empty()) {
        print(&summary(&outcomes, &args.output, started.elapsed()))?;
    }
    Ok(if is_success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Finds and converts captures, with progress, warnings and errors on stderr. Also says whether all went well.
pub fn convert(
    converter: &Converter,
    search: Search,
    dataset: &str,
    json: bool,
) -> Result<(Vec<Outcome>, bool)> {
    // It draws on stderr, and only if that is a terminal. Its length grows as archives are opened.
    let progress = ProgressBar::new(0);
    let print_failure = std::sync::OnceLock::new();
    let print_json = |outcome: &Outcome| {
        if json && let Err(error) = print(&format!("{}\n", serde_json::json!(outcome))) {
            let _ = print_failure.set(error);
        }
    };
    let mut all_found = true;
    let found = search.flat_map(|found| {
        all_found &= found.failures.is_empty();
        let captures = progress.suspend(|| {
            found
                .failures
                .iter()
                .for_each(|failure| print_json(&Outcome::of_failure(failure)));
            captures_of(found)
        });
        progress.inc_length(captures.len() as u64);
        captures
    });
    let mut found = found.peekable();
    // No dataset is made for nothing. A shard may well have nothing to do.
    let outcomes = if found.peek().is_none() {
        drop(found);
        Ok(Vec::new())
    } else {
        if let Ok(style) =
            ProgressStyle::with_template("{spinner} {pos}/{len} captures {wide_bar} {elapsed}")
            && !progress.is_hidden()
        {
            progress.set_style(style);
            progress.enable_steady_tick(Duration::from_millis(100));
        }
        converter.convert_each(found, dataset, |outcome| {
            progress.suspend(|| {
                warn_about(outcome);
                print_json(outcome);
            });
            progress.inc(1);
        })
    };
    progress.finish_and_clear();
    let outcomes = print_failure.into_inner().map_or(outcomes, Err)?;
    let is_success = all_found
        && outcomes
            .iter()
            .all(|outcome| outcome.action != Action::Failed)
        && (outcomes.is_empty()
            || outcomes
                .iter()
                .any(|outcome| outcome.action != Action::PassedOver));
    Ok((outcomes, is_success))
}

fn warn_about(outcome: &Outcome) {
    let name = &outcome.name;
    for warning in outcome.warnings.iter().take(WARNINGS_SHOWN) {
        complain("warning", format_args!("{name}: {warning}"));
    }
    if let more @ 1.. = outcome.warnings.len().saturating_sub(WARNINGS_SHOWN) {
        complain(
            "warning",
            format_args!("{name}: {more} more in the table `diagnostics`"),
        );
    }
    if let Some(error) = &outcome.error {
        complain("error", format_args!("{name}: {error}"));
    }
}

fn summary(outcomes: &[Outcome], dataset: &str, took: Duration) -> String {
    let with = |action| {
        outcomes
            .iter()
            .filter(move |outcome| outcome.action == action)
    };
    let converted_as = |status| {
        with(Action::Converted)
            .filter(|o| o.status.as_deref() == Some(status))
            .count()
    };
    let total = |amount: &dyn Fn(&Outcome) -> u64| outcomes.iter().map(amount).sum::<u64>();

    let mut text = format!(
        "Converted {}",
        count(with(Action::Converted).count() as u64, "capture")
    );
    let others = [
        (converted_as("partial"), "of them partial"),
        (converted_as("empty"), "of them empty"),
        (with(Action::Updated).count(), "updated"),
        (with(Action::Skipped).count(), "already there"),
        (with(Action::PassedOver).count(), "passed over"),
        (with(Action::Failed).count(), "failed"),
    ];
    text.extend(
        others
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!(", {number} {what}")),
    );
    text += &format!(", in {:.2} s.\n", took.as_secs_f64());

    let nouns = [
        ("waves", "wave"),
        ("instructions", "instruction"),
        ("dispatches", "kernel launch record"),
        ("device_counters", "counter value"),
        ("stack_samples", "stack sample"),
    ];
    let rows = nouns.map(|(table, noun)| {
        (
            total(&|outcome| outcome.row_counts.get(table).copied().unwrap_or(0)),
            noun,
        )
    });
    let rows: Vec<_> = rows
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|&(number, noun)| count(number, noun))
        .collect();
    if !rows.is_empty() {
        text += &format!("  {}\n", rows.join(", "));
    }
    if let (read @ 1.., written) = (
        total(&|outcome| outcome.input_bytes),
        total(&|outcome| outcome.output_bytes),
    ) {
        text += &format!(
            "  {} read, {} written to {}\n",
            DecimalBytes(read),
            DecimalBytes(written),
            printable(dataset)
        );
    }
    if cfg!(feature = "query") && outcomes.iter().any(|outcome| outcome.status.is_some()) {
        text += &format!("Next: wavelake query {}\n", shell_word(dataset));
    }
    text
}
