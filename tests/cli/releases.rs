//! What a release did, every later one does. `tests/releases/README.md` says what is held.

#[path = "../releases/corrections.rs"]
mod corrections;
#[path = "../releases/0.1.0/program.rs"]
mod program_0_1_0;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};

use self::corrections::CORRECTIONS;
use crate::harness::{Sandbox, files_under};

const RELEASES: &[&str] = &["0.1.0"];

/// Floats may be added up in another order.
const RELATIVE_TOLERANCE: f64 = 1e-9;

/// A release's archive, unpacked.
struct Frozen {
    release: &'static str,
    sandbox: Sandbox,
    records: Value,
}

fn releases() -> impl Iterator<Item = Frozen> {
    RELEASES.iter().copied().map(Frozen::unpack)
}

/// The first release's inputs and datasets.
pub fn first_release() -> Sandbox {
    Frozen::unpack(RELEASES[0]).sandbox
}

/// Puts a dataset of the first release at `path`.
#[cfg(feature = "query")]
pub fn unpack_dataset(name: &str, path: &Path) {
    fs::rename(first_release().path(name), path).unwrap();
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

fn arguments(record: &Value) -> Vec<&str> {
    list(&record["arguments"]).iter().map(text).collect()
}

impl Frozen {
    fn unpack(release: &'static str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases");
        let file = File::open(folder.join(release).join("generated.tar.zst")).unwrap();
        let sandbox = Sandbox::new();
        let mut archive = tar::Archive::new(zstd::Decoder::new(file).unwrap());
        archive.unpack(sandbox.path("")).unwrap();
        let records = fs::read(sandbox.path("records.json")).unwrap();
        Self {
            release,
            sandbox,
            records: serde_json::from_slice(&records).unwrap(),
        }
    }

    fn datasets(&self) -> impl Iterator<Item = &str> {
        list(&self.records["datasets"]).iter().map(text)
    }

    /// Each released table with its columns, as lists of name, type and whether it is nullable.
    fn tables(&self) -> impl Iterator<Item = (&str, &[Value])> {
        let tables = self.records["tables"].as_object().unwrap().iter();
        tables.map(|(name, columns)| (name.as_str(), list(columns)))
    }

    /// The corrected records of one section, for the commands that this build has.
    fn commands(&self, section: &str) -> Vec<Value> {
        let is_built = |record: &&Value| {
            let command = arguments(record).first().copied();
            cfg!(feature = "query") || !matches!(command, Some("query" | "report" | "export"))
        };
        let records = list(&self.records[section]).iter().filter(is_built);
        records
            .map(|record| self.corrected(text(&record["command"]), record.clone()))
            .collect()
    }

    fn corrected(&self, subject: &str, mut frozen: Value) -> Value {
        for correction in CORRECTIONS {
            if correction.release == self.release && correction.subjects.contains(&subject) {
                let before = frozen.clone();
                (correction.correct)(subject, &mut frozen);
                let reason = correction.reason;
                assert!(frozen != before, "`{subject}` is not changed by: {reason}");
            }
        }
        frozen
    }

    /// Runs a command, which must exit as the record says. Returns its stdout and stderr.
    fn replay(&self, record: &Value, arguments: &[&str]) -> (String, String) {
        let run = self.sandbox.run(arguments);
        let (command, stderr) = (&record["command"], &run.stderr);
        assert_eq!(json!(run.code), record["status"], "{command}: {stderr}");
        (self.with_frozen_paths(&run.stdout), run.stderr)
    }

    /// Replaces the sandbox by the folder in which the release ran.
    fn with_frozen_paths(&self, output: &str) -> String {
        let sandbox = self.sandbox.path("").canonicalize().unwrap();
        output.replace(sandbox.to_str().unwrap(), text(&self.records["root"]))
    }

    /// A table's rows by capture, and within a capture in the order of its file.
    fn rows(&self, dataset: &str, table: &str) -> Vec<Value> {
        let mut rows = self.sandbox.rows(dataset, table);
        rows.sort_by(|a, b| text(&a["capture_id"]).cmp(text(&b["capture_id"])));
        rows
    }

    /// Compacts a released dataset with this build, and returns the name of the result.
    fn upgrade(&self, dataset: &str) -> String {
        let upgraded = format!("{dataset}-upgraded");
        self.sandbox.ok(&["compact", dataset, "-o", &upgraded]);
        upgraded
    }
}

/// Whether `found` has all that `frozen` has. An object may have further keys.
fn holds(found: &Value, frozen: &Value) -> bool {
    match (found, frozen) {
        (Value::Object(found), Value::Object(frozen)) => frozen
            .iter()
            .all(|(key, frozen)| found.get(key).is_some_and(|found| holds(found, frozen))),
        _ if found.is_f64() && frozen.is_f64() => {
            let [found, frozen] = [found, frozen].map(|number| number.as_f64().unwrap());
            (found - frozen).abs() <= RELATIVE_TOLERANCE * frozen.abs().max(1.0)
        }
        _ => found == frozen,
    }
}

#[track_caller]
fn assert_rows(subject: &str, found: &[Value], frozen: &[Value]) {
    for (number, (found, frozen)) in found.iter().zip(frozen).enumerate() {
        assert!(
            holds(found, frozen),
            "{subject}, row {number}\n  now: {found}\n  was: {frozen}"
        );
    }
    assert_eq!(found.len(), frozen.len(), "rows of {subject}");
}

#[test]
fn a_program_written_for_the_first_release_runs() {
    program_0_1_0::run(&Frozen::unpack("0.1.0").sandbox.path(""));
}

#[test]
fn released_columns_keep_their_place_and_type_and_new_ones_are_nullable() {
    for frozen in releases() {
        for (table, released) in frozen.tables() {
            let schema = frozen.sandbox.ok(&["schema", table, "--format", "json"]);
            let schema: Value = serde_json::from_str(&schema.stdout).unwrap();
            let columns: Vec<_> = list(&schema[0]["columns"])
                .iter()
                .map(|column| json!([column["name"], column["type"], column["nullable"]]))
                .collect();
            let (kept, added) = columns.split_at(released.len());
            assert_eq!(kept, released, "{table}");
            assert!(added.iter().all(|column| column[2] == true), "{table}");
        }
    }
}

#[test]
fn released_datasets_verify_without_a_finding() {
    for frozen in releases() {
        for dataset in frozen.datasets() {
            let findings = frozen.sandbox.ok(&["verify", dataset, "--json"]).stdout;
            assert_eq!(findings, "", "{dataset}");
        }
    }
}

#[test]
fn compaction_upgrades_a_released_dataset_without_loss() {
    for frozen in releases() {
        let sandbox = &frozen.sandbox;
        sandbox.ok(&["convert", "inputs/ui/ping-pong", "-o", "today"]);
        let keys = |row: &Value| row.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        let todays_columns = keys(&frozen.rows("today", "captures")[0]);

        for dataset in frozen.datasets() {
            let upgraded = frozen.upgrade(dataset);
            assert_eq!(sandbox.ok(&["verify", &upgraded, "--json"]).stdout, "");
            assert_eq!(keys(&frozen.rows(&upgraded, "captures")[0]), todays_columns);
            for (table, _) in frozen.tables() {
                let [after, before] = [&upgraded, dataset].map(|name| {
                    let rows = frozen.rows(name, table);
                    rows.into_iter().map(with_parsed_counts).collect::<Vec<_>>()
                });
                assert_rows(&format!("{upgraded}/{table}"), &after, &before);
            }
        }
    }
}

/// Makes `captures.row_counts` an object, which may gain keys for new tables.
fn with_parsed_counts(mut row: Value) -> Value {
    if let Some(counts) = row.get_mut("row_counts") {
        *counts = serde_json::from_str(text(counts)).unwrap();
    }
    row
}

#[test]
fn the_same_inputs_add_nothing_to_a_released_dataset() {
    for frozen in releases() {
        let before = files_under(&frozen.sandbox.path(""));
        for record in frozen.commands("conversions") {
            let mut arguments = arguments(&record);
            frozen.replay(&record, &arguments);
            if let Some(dataset) = arguments.iter_mut().find(|word| **word == "loose") {
                *dataset = "compacted";
                frozen.replay(&record, &arguments);
            }
        }
        let after = files_under(&frozen.sandbox.path(""));
        let changed: Vec<_> = (before.keys().chain(after.keys()))
            .filter(|path| before.get(*path) != after.get(*path))
            .collect();
        assert!(changed.is_empty(), "{changed:?}");
    }
}

#[test]
fn the_same_inputs_give_the_same_ids_and_rows() {
    for frozen in releases() {
        let mut copies = BTreeMap::new();
        for record in frozen.commands("conversions") {
            let mut arguments = arguments(&record);
            let dataset = 1 + arguments.iter().position(|word| *word == "-o").unwrap();
            let copy = format!("{}-again", arguments[dataset]);
            copies.insert(arguments[dataset].to_owned(), copy.clone());
            arguments[dataset] = &copy;
            frozen.replay(&record, &arguments);
        }
        for (dataset, copy) in &copies {
            for (table, _) in frozen.tables() {
                assert_converted_alike(&frozen, dataset, copy, table);
            }
        }
    }
}

fn assert_converted_alike(frozen: &Frozen, dataset: &str, copy: &str, table: &str) {
    let subject = format!("{dataset}/{table}");
    let released = frozen.rows(dataset, table).into_iter().map(promised_part);
    let released = frozen.corrected(&subject, released.collect());
    let found = frozen.with_frozen_paths(&json!(frozen.rows(copy, table)).to_string());
    let found: Vec<Value> = serde_json::from_str(&found).unwrap();
    let found: Vec<_> = found.into_iter().map(with_parsed_counts).collect();
    if table != "diagnostics" {
        return assert_rows(&subject, &found, list(&released));
    }
    // A later release may have more to say about an input, but not less.
    for row in list(&released) {
        let is_kept = found.iter().any(|found| holds(found, row));
        assert!(is_kept, "{subject} has lost {row}");
    }
}

/// A converted row without the converter's version, and the words and number of its diagnostics.
fn promised_part(row: Value) -> Value {
    let mut row = with_parsed_counts(row);
    let columns = row.as_object_mut().unwrap();
    columns.remove("converter_version");
    columns.remove("message");
    if let Some(Value::Object(counts)) = columns.get_mut("row_counts") {
        counts.remove("diagnostics");
    }
    row
}

#[test]
fn lines_of_json_keep_their_keys_and_values() {
    for frozen in releases() {
        for record in frozen.commands("json_lines") {
            let (stdout, _) = frozen.replay(&record, &arguments(&record));
            let lines = stdout.lines().map(serde_json::from_str);
            let mut rows: Vec<Value> = lines.collect::<Result<_, _>>().unwrap();
            rows.sort_by(|a, b| text(&a["path"]).cmp(text(&b["path"])));
            assert_rows(text(&record["command"]), &rows, list(&record["rows"]));
        }
    }
}

#[test]
fn released_flags_are_accepted_and_exit_statuses_stay() {
    for frozen in releases() {
        for record in frozen.commands("statuses") {
            frozen.replay(&record, &arguments(&record));
        }
    }
}

#[test]
fn every_correction_concerns_something_frozen() {
    for correction in CORRECTIONS {
        let frozen = Frozen::unpack(correction.release);
        let sections = frozen.records.as_object().unwrap().values();
        let records: Vec<_> = sections.filter_map(Value::as_array).flatten().collect();
        for &subject in correction.subjects {
            let is_command = records.iter().any(|record| record["command"] == subject);
            let is_table = frozen.sandbox.path(subject).is_dir();
            assert!(is_command || is_table, "nothing frozen is `{subject}`");
        }
    }
}

#[cfg(feature = "query")]
mod answers {
    use std::collections::BTreeSet;

    use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
    use wavelake::{Catalog, Format};

    use super::*;

    /// Asks the record's question, of `dataset` if one is given.
    fn assert_same_answer(frozen: &Frozen, record: &Value, dataset: Option<&str>) {
        const FILE: &str = "answer/rows/answer.parquet";
        let mut arguments = arguments(record);
        arguments[1] = dataset.unwrap_or(arguments[1]);
        let subject = arguments.join(" ");
        fs::create_dir_all(frozen.sandbox.path(FILE).parent().unwrap()).unwrap();
        frozen.replay(record, &[&arguments[..], &["-o", FILE]].concat());

        let file = File::open(frozen.sandbox.path(FILE)).unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        let released = list(&record["columns"]);
        let columns: Vec<_> = (reader.schema().fields().iter())
            .map(|field| json!([field.name(), field.data_type().to_string()]))
            .filter(|column| released.iter().any(|old| old[0] == column[0]))
            .collect();
        assert_eq!(columns, released, "columns of {subject}");
        let rows = frozen.sandbox.rows("answer", "rows");
        assert_rows(&subject, &rows, list(&record["rows"]));
        fs::remove_file(frozen.sandbox.path(FILE)).unwrap();
    }

    fn assert_same_on_every_layout(section: &str) {
        for frozen in releases() {
            let upgraded = frozen.upgrade("loose");
            for record in frozen.commands(section) {
                for dataset in ["loose", "compacted", &upgraded] {
                    assert_same_answer(&frozen, &record, Some(dataset));
                }
            }
        }
    }

    #[test]
    fn released_datasets_open_whole() {
        for frozen in releases() {
            for dataset in frozen.datasets() {
                let path = frozen.sandbox.path(dataset);
                let catalog = Catalog::open(path.to_str().unwrap()).unwrap();
                for table in wavelake::table_names() {
                    let mut json = Vec::new();
                    let answer = catalog.sql(&format!("FROM {table}")).unwrap();
                    answer.write(Format::Json, &mut json).unwrap();
                    let mut rows: Vec<Value> = serde_json::from_slice(&json).unwrap();
                    rows.sort_by(|a, b| text(&a["capture_id"]).cmp(text(&b["capture_id"])));
                    if path.join(table).exists() {
                        let subject = format!("{dataset}/{table}");
                        assert_rows(&subject, &rows, &frozen.rows(dataset, table));
                    }
                }
            }
        }
    }

    #[test]
    fn every_column_keeps_its_count_and_sum() {
        assert_same_on_every_layout("sums");
    }

    #[test]
    fn every_summary_keeps_its_columns_and_values() {
        assert_same_on_every_layout("summaries");
    }

    #[test]
    fn every_option_of_a_summary_keeps_its_meaning() {
        for frozen in releases() {
            for record in frozen.commands("questions") {
                assert_same_answer(&frozen, &record, None);
            }
        }
    }

    #[test]
    fn text_for_programs_keeps_every_byte() {
        for frozen in releases() {
            for record in frozen.commands("texts") {
                let (stdout, _) = frozen.replay(&record, &arguments(&record));
                assert_eq!(stdout, text(&record["text"]), "{}", record["command"]);
            }
        }
    }

    /// The words that start with a digit, such as `12.50` and `0x1600`.
    fn figures(screen: &str) -> BTreeSet<&str> {
        let words = screen.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
        words
            .map(|word| word.trim_end_matches('.'))
            .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()))
            .collect()
    }

    #[test]
    fn the_terminal_still_shows_every_figure() {
        for frozen in releases() {
            for record in frozen.commands("terminal") {
                let (stdout, notes) = frozen.replay(&record, &arguments(&record));
                let (now, was) = (stdout + &notes, text(&record["text"]));
                let lost = &figures(was) - &figures(&now);
                let command = &record["command"];
                assert!(
                    lost.is_empty(),
                    "{command} has lost {lost:?}\nnow:\n{now}\nwas:\n{was}"
                );
            }
        }
    }
}
