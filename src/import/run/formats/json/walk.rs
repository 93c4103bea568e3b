//! Steps through a results JSON, and hands each element of the wanted lists to the reader.

use std::fmt;
use std::io::BufReader;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::reader::{JsonReader, LookupList};
use super::records::{ListLength, ROOT_KEY, not_results};
use crate::import::run::text::open_text;
use crate::model::InputFile;
use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;

/// One pass over the file. Returns what stopped it, if the file is damaged.
pub fn read(file: &InputFile, reader: &mut JsonReader) -> Result<Option<String>> {
    let text = BufReader::with_capacity(BUFFER_BYTES, open_text(file)?);
    let mut json = serde_json::Deserializer::from_reader(text);
    let mut state = PassState::default();
    let root = SectionVisitor {
        reader,
        state: &mut state,
        section: Section::File,
    };
    let outcome = root.deserialize(&mut json).and_then(|()| json.end());
    if let Some(error) = state.output_error {
        return Err(error);
    }
    let damage = outcome.err().map(|cause| cause.to_string());
    if state.has_root {
        Ok(damage)
    } else {
        let cause = damage.unwrap_or_else(|| format!("it has no key \"{ROOT_KEY}\""));
        Err(not_results(file, cause))
    }
}

#[derive(Default)]
struct PassState {
    has_root: bool,
    /// serde's errors cannot carry it.
    output_error: Option<Error>,
}

/// The objects and lists that are entered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    File,
    Processes,
    Process,
    Agents,
    Kernels,
    CodeObjects,
    Counters,
    /// An object with a list for each kind of record.
    Records,
    Launches,
    Totals,
    Streamed,
}

/// What is done with the value of a key.
enum Handling {
    Enter(Section),
    Metadata,
    Strings,
    /// It is not read, and if it is a list, its length is reported.
    Count,
    Skip,
}

struct SectionVisitor<'v, 'a, 'sink> {
    reader: &'v mut JsonReader<'a, 'sink>,
    state: &'v mut PassState,
    section: Section,
}

impl<'a, 'sink> SectionVisitor<'_, 'a, 'sink> {
    fn enter(&mut self, section: Section) -> SectionVisitor<'_, 'a, 'sink> {
        SectionVisitor {
            reader: self.reader,
            state: self.state,
            section,
        }
    }

    fn handling(&mut self, key: &str) -> Handling {
        let reader = &mut *self.reader;
        let enter_if = |is_wanted, section| {
            if is_wanted {
                Handling::Enter(section)
            } else {
                Handling::Skip
            }
        };
        match self.section {
            Section::Process => match key {
                "metadata" => Handling::Metadata,
                "strings" => Handling::Strings,
                "agents" => enter_if(reader.takes_list(LookupList::Agents), Section::Agents),
                "counters" => enter_if(reader.takes_list(LookupList::Counters), Section::Counters),
                "kernel_symbols" => {
                    enter_if(reader.takes_list(LookupList::Kernels), Section::Kernels)
                }
                "code_objects" => enter_if(reader.takes_code_objects(), Section::CodeObjects),
                "buffer_records" | "callback_records" => {
                    enter_if(reader.takes_records(), Section::Records)
                }
                // These describe or sum up the records, and hold no measurement of their own.
                "host_functions" | "summary" => Handling::Skip,
                _ => Handling::Count,
            },
            Section::Records => match key {
                "kernel_dispatch" => Handling::Enter(Section::Launches),
                "counter_collection" => Handling::Enter(Section::Totals),
                "spm_counter_collection" => Handling::Enter(Section::Streamed),
                _ => Handling::Count,
            },
            _ => enter_if(key == ROOT_KEY, Section::Processes),
        }
    }

    fn each<'de, A: SeqAccess<'de>, T: Deserialize<'de>>(
        self,
        mut list: A,
        add: impl Fn(&mut JsonReader<'a, 'sink>, T) -> Result<()>,
    ) -> Result<(), A::Error> {
        while let Some(element) = list.next_element()? {
            if let Err(error) = add(self.reader, element) {
                self.state.output_error = Some(error);
                return Err(de::Error::custom("the output failed"));
            }
        }
        Ok(())
    }

    /// Enters the wanted process, and counts all.
    fn processes<'de, A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        self.state.has_root = true;
        loop {
            let next = if self.reader.process_count == self.reader.process {
                list.next_element_seed(self.enter(Section::Process))?
            } else {
                list.next_element::<IgnoredAny>()?.map(|_| ())
            };
            if next.is_none() {
                return Ok(());
            }
            self.reader.process_count += 1;
        }
    }
}

impl<'de> DeserializeSeed<'de> for SectionVisitor<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.section {
            Section::File | Section::Process | Section::Records => {
                deserializer.deserialize_map(self)
            }
            _ => deserializer.deserialize_seq(self),
        }
    }
}

impl<'de> Visitor<'de> for SectionVisitor<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the layout that rocprofv3 writes")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            match self.handling(&key) {
                Handling::Enter(section) => object.next_value_seed(self.enter(section))?,
                Handling::Metadata => self.reader.metadata = object.next_value()?,
                Handling::Strings => self.reader.add_strings(object.next_value()?),
                Handling::Count => {
                    let ListLength(length) = object.next_value()?;
                    if self.section == Section::Records {
                        self.reader.out.unread().add(&key, length);
                    } else {
                        self.reader.add_unknown_list(key, length);
                    }
                }
                Handling::Skip => {
                    object.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<(), A::Error> {
        match self.section {
            Section::Processes => self.processes(list),
            Section::Agents => self.each(list, JsonReader::add_agent),
            Section::Kernels => self.each(list, JsonReader::add_kernel),
            Section::CodeObjects => self.each(list, JsonReader::add_code_object),
            Section::Counters => self.each(list, JsonReader::add_counter),
            Section::Launches => self.each(list, JsonReader::add_launch),
            Section::Totals => self.each(list, JsonReader::add_totals),
            Section::Streamed => self.each(list, JsonReader::add_streamed),
            Section::File | Section::Process | Section::Records => {
                Err(de::Error::invalid_type(de::Unexpected::Seq, &self))
            }
        }
    }
}
