//! Steps through a results JSON, and hands each element of the wanted lists to the reader.

use std::collections::BTreeSet;
use std::io::Read;

use serde::de::DeserializeOwned;

use super::activity::PcSampleRecord;
use super::reader::JsonReader;
use super::records::{ROOT_KEY, not_results};
use super::stream::{JsonStream, Mismatch, Step, Stop};
use crate::Result;
use crate::import::run::activity::HostCategory;
use crate::import::run::pc_samples::{HOST_TRAP, STOCHASTIC};
use crate::import::run::text::open_text;
use crate::model::{Diagnostic, InputFile};

/// The keys of a process that explain its records, and so are needed first.
const LOOKUPS: [&str; 5] = [
    "agents",
    "counters",
    "strings",
    "code_objects",
    "kernel_symbols",
];

type Json = JsonStream<Box<dyn Read>>;

/// Which records are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    All,
    /// The agents are already known from another format.
    PcSamples,
    Nothing,
}

/// A pass over the file takes all records or none. The first list of records decides.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// No list of records has come yet.
    Lookups,
    Records,
    /// The keys were reordered, so that records came before a lookup.
    RecordsCameEarly,
    SecondPass,
}

/// Reads the process at that position, and reports any damage. Returns the number of processes.
pub fn read(
    file: &InputFile,
    process: usize,
    wanted: Wanted,
    reader: &mut JsonReader,
) -> Result<usize> {
    let mut walk = Walk {
        file,
        reader,
        process,
        wanted,
        process_count: None,
        stage: Stage::Lookups,
        lookups_seen: BTreeSet::new(),
    };
    let mut damage = walk.pass()?;
    if walk.stage == Stage::RecordsCameEarly {
        walk.stage = Stage::SecondPass;
        damage = walk.pass()?;
    }
    let Some(process_count) = walk.process_count else {
        let cause = damage.unwrap_or_else(|| format!("it has no key \"{ROOT_KEY}\""));
        return Err(not_results(file, cause));
    };
    if let Some(cause) = damage {
        let message = format!("the JSON is damaged or cut off, and was read up to there: {cause}");
        walk.report(Diagnostic::data_loss("damaged_json", message));
    }
    Ok(process_count)
}

struct Walk<'w, 'a, 'sink> {
    file: &'w InputFile,
    reader: &'w mut JsonReader<'a, 'sink>,
    process: usize,
    wanted: Wanted,
    /// `None` until their list is found.
    process_count: Option<usize>,
    stage: Stage,
    lookups_seen: BTreeSet<&'static str>,
}

impl<'a, 'sink> Walk<'_, 'a, 'sink> {
    /// One pass over the file. Returns what stopped it, if the file is damaged.
    fn pass(&mut self) -> Result<Option<String>> {
        let mut json = JsonStream::new(open_text(self.file)?);
        let outcome = json.object(|json, key| match key {
            ROOT_KEY if json.peek()? == b'[' => self.processes(json),
            _ => json.skip(),
        });
        match outcome.and_then(|()| json.finish()) {
            Ok(()) => Ok(None),
            Err(Stop::Damage(cause)) => Ok(Some(cause)),
            Err(Stop::Output(error)) => Err(error),
        }
    }

    /// Enters the wanted process, and counts all.
    fn processes(&mut self, json: &mut Json) -> Step {
        let mut count = 0;
        let outcome = json.list(|json| {
            if count == self.process {
                json.object(|json, key| self.process_member(json, key))?;
            } else {
                json.skip()?;
            }
            count += 1;
            Ok(())
        });
        self.process_count = Some(count);
        outcome
    }

    fn process_member(&mut self, json: &mut Json, key: &str) -> Step {
        if ["buffer_records", "callback_records"].contains(&key) {
            if !self.takes_records() {
                return json.skip();
            }
            return json.object(|json, key| self.records(json, key));
        }
        if self.stage == Stage::SecondPass {
            return json.skip();
        }
        self.lookups_seen
            .extend(LOOKUPS.iter().find(|lookup| **lookup == key));
        match key {
            "strings" if json.peek()? == b'{' => json.object(|json, key| self.strings(json, key)),
            "code_objects" => self.each(json, key, JsonReader::add_code_object),
            _ if self.wanted == Wanted::PcSamples => json.skip(),
            "metadata" => self.one(json, key, JsonReader::add_metadata),
            "agents" => self.each(json, key, JsonReader::add_agent),
            "counters" => self.each(json, key, JsonReader::add_counter),
            "kernel_symbols" => self.each(json, key, JsonReader::add_kernel),
            // These describe or sum up the records, and hold no measurement of their own.
            "host_functions" | "summary" => json.skip(),
            _ => self.count_unread(json, key),
        }
    }

    /// Called at the start of a group of records. Says whether to read them.
    fn takes_records(&mut self) -> bool {
        if self.wanted == Wanted::Nothing {
            return false;
        }
        if self.stage == Stage::Lookups {
            let has_all = self.lookups_seen.len() == LOOKUPS.len();
            self.stage = if has_all {
                Stage::Records
            } else {
                Stage::RecordsCameEarly
            };
        }
        self.stage != Stage::RecordsCameEarly
    }

    fn strings(&mut self, json: &mut Json, key: &str) -> Step {
        match key {
            "pc_sample_instructions" => {
                self.texts(json, |reader, text| reader.activity.add_instruction(text))
            }
            "pc_sample_comments" => {
                self.texts(json, |reader, text| reader.activity.add_comment(text))
            }
            _ if self.wanted != Wanted::All => json.skip(),
            "buffer_records" => self.one(json, key, |reader, kinds| {
                reader.activity.kinds = kinds;
                Ok(())
            }),
            "marker_api" => self.each(json, key, |reader, text| {
                reader.activity.add_marker_text(text)
            }),
            "correlation_id" if json.peek()? == b'{' => json.object(|json, key| match key {
                "external" => self.each(json, key, JsonReader::add_range_name),
                _ => json.skip(),
            }),
            _ => json.skip(),
        }
    }

    fn records(&mut self, json: &mut Json, key: &str) -> Step {
        let sample_of = |method| {
            move |reader: &mut JsonReader, record: PcSampleRecord| {
                reader.add_pc_sample(method, record)
            }
        };
        match key {
            "pc_sample_host_trap" => self.each(json, key, sample_of(HOST_TRAP)),
            "pc_sample_stochastic" => self.each(json, key, sample_of(STOCHASTIC)),
            _ if self.wanted == Wanted::PcSamples => json.skip(),
            "kernel_dispatch" => self.each(json, key, JsonReader::add_launch),
            "counter_collection" => self.each(json, key, JsonReader::add_totals),
            "spm_counter_collection" => self.each(json, key, JsonReader::add_streamed),
            _ if !self.reader.out.wants_activity() => json.skip(),
            "memory_copy" => self.each(json, key, |reader, copy| {
                reader.activity.add_copy(copy, reader.out)
            }),
            _ => match HostCategory::of(key) {
                Some(category) => self.each(json, key, |reader, record| {
                    reader
                        .activity
                        .add_host_record(&category, record, reader.out)
                }),
                None => self.count_unread(json, key),
            },
        }
    }

    fn count_unread(&mut self, json: &mut Json, key: &str) -> Step {
        let length = json.count()?;
        self.reader.out.unread().add(key, length);
        Ok(())
    }

    /// Reads a list whose elements are known by their position, so that none may be left out.
    fn texts(&mut self, json: &mut Json, add: impl Fn(&mut JsonReader, &str)) -> Step {
        self.each(json, "strings", |reader, text: serde_json::Value| {
            add(reader, text.as_str().unwrap_or_default());
            Ok(())
        })
    }

    /// Reads each element of the list under `key`.
    fn each<T: DeserializeOwned + Send>(
        &mut self,
        json: &mut Json,
        key: &str,
        add: impl Fn(&mut JsonReader<'a, 'sink>, T) -> Result<()>,
    ) -> Step {
        if json.peek()? != b'[' {
            // Null stands for an empty list. Anything else is reported.
            return self.one(json, key, |_, _: Option<[(); 0]>| Ok(()));
        }
        json.values(self.reader.out.parsing(), |value| {
            self.take(value, key, &add)
        })
    }

    /// Reads the value under `key`.
    fn one<T: DeserializeOwned>(
        &mut self,
        json: &mut Json,
        key: &str,
        add: impl Fn(&mut JsonReader<'a, 'sink>, T) -> Result<()>,
    ) -> Step {
        Ok(self.take(json.value()?, key, add)?)
    }

    /// A value of another shape costs only itself.
    fn take<T>(
        &mut self,
        value: Result<T, Mismatch>,
        key: &str,
        add: impl Fn(&mut JsonReader<'a, 'sink>, T) -> Result<()>,
    ) -> Result<()> {
        match value {
            Ok(value) => add(self.reader, value),
            Err(Mismatch(cause)) => {
                let message = format!("a record in `{key:.64}` is left out: {cause}");
                self.report(Diagnostic::data_loss("bad_record", message));
                Ok(())
            }
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.reader
            .out
            .report(diagnostic.in_file(&self.file.name()));
    }
}
