//! The inputs of `convert` and `list`: arguments, a file that lists more, and this process's
//! share of them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::failure::{Failure, Result};
use super::text::complain;
use crate::{Input, Search, Shard};

/// A million lines of `wavelake list` take about a third of this.
const MAX_LIST_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct InputArgs {
    /// Profiler output: files, folders, archives (.tar, .tar.gz, .tar.zst, .zip) or s3://, gs://
    /// and az:// URLs
    #[arg(value_name = "INPUT", required_unless_present = "inputs_from")]
    inputs: Vec<PathBuf>,

    /// Read more inputs from this file (- for stdin). Each line is a path, or JSON as from
    /// `wavelake list`: {"path": "run1", "labels": {"commit": "4f2a"}}
    #[arg(long, value_name = "FILE")]
    inputs_from: Option<PathBuf>,

    /// Split the captures into N shares, and take only share I. Count I from 0 or from 1
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
}

/// A line of `wavelake list`.
#[derive(Deserialize, Serialize)]
pub struct Listed {
    pub name: Option<String>,
    pub path: String,
    #[serde(skip_deserializing)]
    pub input_bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labels: Option<BTreeMap<String, Value>>,
    /// The keys that are not read, such as a misspelt `labels`.
    #[serde(flatten, skip_serializing)]
    pub others: BTreeMap<String, IgnoredAny>,
}

impl Listed {
    fn into_input(self) -> Result<Input, String> {
        let mut input = match self.name {
            Some(name) => Input::named(self.path, name),
            None => Input::new(self.path),
        };
        for (key, value) in self.labels.unwrap_or_default() {
            // A number with a fraction is refused, since 1.10 would become 1.1.
            let value = match value {
                Value::String(text) => text,
                Value::Number(number) if !number.is_f64() => number.to_string(),
                _ => String::new(),
            };
            if key.is_empty() {
                return Err("a label has an empty key".to_owned());
            }
            if value.is_empty() {
                return Err(format!(
                    "the label `{key}` needs text in quotes, or a whole number, as its value"
                ));
            }
            input = input.label(key, value);
        }
        Ok(input)
    }
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    let shard = text
        .split_once('/')
        .and_then(|(index, count)| Shard::new(index.parse().ok()?, count.parse().ok()?));
    shard.ok_or("a shard is I/N, such as 3/16, with I from 0 to N-1 or from 1 to N")
}

impl InputArgs {
    pub fn search(&self) -> Result<Search> {
        let mut inputs: Vec<_> = self.inputs.iter().map(Input::new).collect();
        if let Some(file) = &self.inputs_from {
            inputs.extend(read_list(file)?);
            if inputs.is_empty() {
                return Err(Failure::input(file.display(), "it lists no input"));
            }
        }
        Ok(Search::new(inputs, self.shard.unwrap_or(Shard::WHOLE)))
    }
}

fn read_list(file: &Path) -> Result<Vec<Input>> {
    let mut content = Vec::new();
    let mut read =
        |source: &mut dyn Read| source.take(MAX_LIST_BYTES + 1).read_to_end(&mut content);
    let length = if file == "-" {
        read(&mut io::stdin())
    } else {
        std::fs::File::open(file).and_then(|mut file| read(&mut file))
    };
    if length.map_err(Failure::io("read", file.display()))? as u64 > MAX_LIST_BYTES {
        return Err(Failure::input(
            file.display(),
            "a list of inputs is limited to 1 GiB. Split it",
        ));
    }
    let text = encoding_rs::UTF_8.decode(&content).0;
    let (mut inputs, mut ignored_keys) = (Vec::new(), BTreeSet::new());
    for (line, number) in text.lines().map(str::trim).zip(1_u64..) {
        if line.starts_with('{') {
            let malformed =
                |cause| Failure::input(file.display(), format!("line {number}: {cause}"));
            inputs.push(parse_json_line(line, &mut ignored_keys).map_err(malformed)?);
        } else if !line.is_empty() {
            inputs.push(Input::new(line));
        }
    }
    if !ignored_keys.is_empty() {
        let (file, keys) = (file.display(), Vec::from_iter(ignored_keys).join("`, `"));
        let warning = format!("{file}: ignored `{keys}`. A line has `path`, `name` and `labels`");
        complain("warning", warning);
    }
    Ok(inputs)
}

fn parse_json_line(line: &str, ignored_keys: &mut BTreeSet<String>) -> Result<Input, String> {
    let mut listed: Listed = serde_json::from_str(line)
        .map_err(|cause| format!(r#"it is not JSON such as {{"path": "run1"}} ({cause})"#))?;
    listed.others.remove("input_bytes");
    ignored_keys.extend(std::mem::take(&mut listed.others).into_keys());
    listed.into_input()
}
