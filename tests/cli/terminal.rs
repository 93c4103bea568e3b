//! Help, and tables on a terminal.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use wavelake::{SummaryOptions, summaries};

use crate::generator::known::{self, MFMA};
use crate::generator::trace::{Gemm, Trace};
use crate::harness::{Run, Sandbox};
use crate::summaries::Lake;
use crate::summaries_across::add_run;

impl Lake {
    /// What a terminal of so many columns shows.
    pub fn screen(&self, words: &str, columns: usize) -> String {
        let mut command = self.0.command(&["query", "lake"]);
        command.args(words.split_whitespace());
        Run::of(command.env("COLUMNS", columns.to_string()))
            .exits(0)
            .stdout
    }

    /// Runs a line as a user does who pastes it.
    fn paste(&self, line: &str) -> Run {
        let folder = Path::new(env!("CARGO_BIN_EXE_wavelake")).parent().unwrap();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).env("PATH", folder);
        Run::of(shell.current_dir(self.0.path("")))
    }
}

/// The next command stays whole, to be copied.
#[track_caller]
pub fn assert_fits(screen: &str, columns: usize) {
    let mut lines = screen.lines().filter(|line| !line.starts_with("Next: "));
    assert!(
        lines.all(|line| line.chars().count() <= columns),
        "{screen}"
    );
}

#[test]
fn help_lists_each_summary_once_under_a_question() {
    let help = Sandbox::new().ok(&["query", "--help"]).stdout;
    for summary in summaries() {
        let (_, rest) = help
            .split_once(&format!("\n{}\n", summary.topic()))
            .unwrap();
        let of_topic = rest.split("\n\n").next().unwrap().lines();
        let names = of_topic.filter_map(|line| line.split_whitespace().next());
        assert_eq!(names.filter(|&name| name == summary.name()).count(), 1);
        assert!(summary.topic().ends_with('?'));
    }
}

#[test]
fn a_summary_s_help_explains_its_columns_and_only_its_options() {
    let sandbox = Sandbox::new();
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    for summary in summaries() {
        let help = words(&sandbox.ok(&["query", summary.name(), "--help"]).stdout);
        for column in summary.columns(&SummaryOptions::default()) {
            let entry = words(&format!("{} {}", column.name(), column.meaning()));
            assert!(help.contains(&entry), "no `{entry}` in {help}");
        }
        assert!(help.contains("--order-by <") && !help.contains("--sql"));
        let takes_wave = summary.flags().contains(&"--wave");
        assert_eq!(help.contains("--wave <N>"), takes_wave, "{help}");
    }
    let with_dataset = ["query", "absent", "compare", "a", "b", "--top", "3", "-h"];
    let help = words(&sandbox.ok(&with_dataset).stdout);
    assert!(help.contains("Only with `--level instruction`"), "{help}");
    sandbox
        .ok(&["query", "absent", "--help"])
        .prints("hotspots");
}

#[test]
fn a_table_of_any_width_keeps_line_numbers_and_operands() {
    const SOURCE: &str = "a_kernel_with_a_rather_long_file_name.hip:1234";
    let mut trace = known::nested_loops(MFMA);
    for line in &mut trace.code {
        line.source = format!("/src/{SOURCE}");
    }
    let lake = Lake::of(&[("a", &trace)]);
    for summary in ["hotspots", "isa", "isa --wave 0", "loops"] {
        for columns in [50, 80, 100, 120] {
            let screen = lake.screen(summary, columns);
            assert_fits(&screen, columns);
            let words = Vec::from_iter(screen.split_whitespace()).join(" ");
            assert!(words.contains(":1234"), "{screen}");
            assert!(summary == "loops" || words.contains(MFMA), "{screen}");
        }
    }
    for whole in [lake.screen("hotspots", 200), lake.query("hotspots").stdout] {
        assert!(whole.contains(&format!("{SOURCE}  {MFMA}\n")), "{whole}");
    }
}

#[test]
fn a_column_has_one_notation() {
    let lake = Lake::of(&[("a", &known::unstitched())]);
    let cells = |values: &str| {
        let statement = format!("SELECT x::DOUBLE AS x FROM (VALUES {values}) AS t(x)");
        let table = lake.0.ok(&["query", "lake", "--sql", &statement]).stdout;
        Vec::from_iter(table.split_whitespace().skip(2)).join(" ")
    };
    assert_eq!(cells("(0.03), (12.5)"), "0.03 12.50");
    assert_eq!(cells("(0.03), (0.00342)"), "0.03000 0.00342");
    assert_eq!(cells("(0.03), (3.42e-12)"), "3.00e-2 3.42e-12");
}

/// Follows the last line of every screen, until it names a command that has run already.
fn follow_next_commands(lake: &Lake, first_lines: Vec<String>) -> BTreeSet<String> {
    let (mut named, mut pending) = (BTreeSet::new(), first_lines);
    let mut done = BTreeSet::new();
    while let Some(line) = pending.pop() {
        if !done.insert(line.clone()) {
            continue;
        }
        let screen = lake.paste(&line).exits(0).stdout;
        let next = screen
            .lines()
            .last()
            .and_then(|it| it.strip_prefix("Next: "));
        let next = next.unwrap_or_else(|| panic!("`{line}` names no command:\n{screen}"));
        assert_ne!(next, line);
        named.insert(next.to_owned());
        pending.push(next.to_owned());
    }
    for line in &named {
        let rows = lake.paste(&format!("{line} --format json")).exits(0).stdout;
        let rows: Vec<Value> = serde_json::from_str(&rows).unwrap();
        assert!(!rows.is_empty(), "`{line}` leads to nothing");
    }
    named
}

fn every_summary(selection: &str) -> Vec<String> {
    let all = summaries().iter();
    let plain = all.filter(|it| it.operands().is_empty() && it.name() != "regressions");
    let line = |name| format!("wavelake query lake {name}{selection}");
    plain.map(|summary| line(summary.name())).collect()
}

#[test]
fn every_screen_ends_with_a_command_that_has_something_to_show() {
    let lake = Lake::of(&[]);
    for (dispatch, memory_latency) in [(1, 400), (2, 800)] {
        let gemm = Gemm {
            memory_latency,
            ..Gemm::default()
        };
        let date = format!("date={dispatch}");
        let labels = ["--label", "note=it's a; test", "--label", &date];
        lake.add(&format!("v{dispatch}"), &gemm.trace(), dispatch, &labels);
    }
    let selection = r" --where 'note=it'\''s a; test'";
    let mut lines = every_summary(selection);
    for words in ["compare v1 v2", "regressions", "loops --by kernel"] {
        lines.push(format!("wavelake query lake {words}{selection}"));
    }
    let named = follow_next_commands(&lake, lines);
    assert!(
        named.iter().all(|line| line.ends_with(selection)),
        "{named:#?}"
    );
    assert!(
        named
            .iter()
            .any(|line| line.contains("--level instruction"))
    );
}

#[test]
fn a_capture_with_little_in_it_leads_to_no_empty_screen() {
    for trace in [Some(known::unstitched()), Some(Trace::default()), None] {
        let lake = Lake::of(&[]);
        match trace {
            Some(trace) => lake.add("a", &trace, 1, &[]),
            None => add_run(&lake, "run"),
        }
        follow_next_commands(&lake, every_summary(""));
    }
}

#[test]
fn only_a_screen_names_the_next_command() {
    let lake = Lake::of(&[("a", &known::ping_pong(72))]);
    let csv = lake.query("hotspots --format csv").exits(0);
    assert!(!(csv.stdout + &csv.stderr).contains("Next"));
    assert_eq!(lake.query("hotspots -o rows.txt").exits(0).stdout, "");
    let written = std::fs::read_to_string(lake.0.path("rows.txt")).unwrap();
    assert!(written.contains("s_barrier") && !written.contains("Next"));
}
