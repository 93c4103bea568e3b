//! Steps through a results JSON, and hands each record of the wanted lists to the [`Reader`].

use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::records::CodeObject;
use super::{ROOT_KEY, Reader};
use crate::Result;
use crate::import::output::Output;

/// The objects and lists that are entered. Everything else is skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    File,
    Processes,
    Process,
    Agents,
    Symbols,
    CodeObjects,
    Counters,
    Records,
    Launches,
    Collections,
}

pub(super) struct Walk<'a, 'sink> {
    pub(super) reader: &'a mut Reader,
    pub(super) out: Option<&'a mut Output<'sink>>,
    pub(super) process: usize,
    pub(super) at: Place,
}

impl<'sink> Walk<'_, 'sink> {
    fn enter(&mut self, at: Place) -> Walk<'_, 'sink> {
        Walk {
            reader: self.reader,
            out: self.out.as_deref_mut(),
            process: self.process,
            at,
        }
    }

    fn each<'de, A: SeqAccess<'de>, T: Deserialize<'de>>(
        self,
        mut list: A,
        add: impl Fn(&mut Reader, T, &mut Output) -> Result<()>,
    ) -> Result<(), A::Error> {
        let Some(out) = self.out else { return Ok(()) };
        while let Some(element) = list.next_element()? {
            if let Err(error) = add(self.reader, element, out) {
                self.reader.output_error = Some(error);
                return Err(de::Error::custom("the output failed"));
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.at {
            Place::File | Place::Process | Place::Records => deserializer.deserialize_map(self),
            _ => deserializer.deserialize_seq(self),
        }
    }
}

impl<'de> Visitor<'de> for Walk<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the layout that rocprofv3 writes")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            let wants_tables = self.at == Place::Process && !self.reader.tables_are_final;
            let place = match (self.at, key.as_str()) {
                (Place::File, ROOT_KEY) => Place::Processes,
                (Place::Process, "metadata") => {
                    self.reader.metadata = object.next_value()?;
                    continue;
                }
                (_, "agents") if wants_tables && self.out.is_some() => Place::Agents,
                (_, "kernel_symbols") if wants_tables => Place::Symbols,
                (_, "code_objects") if self.out.is_none() => Place::CodeObjects,
                (_, "counters") if wants_tables => Place::Counters,
                (Place::Process, "buffer_records" | "callback_records")
                    if self.out.is_some() && self.reader.takes_records() =>
                {
                    Place::Records
                }
                (Place::Records, "kernel_dispatch") => Place::Launches,
                (Place::Records, "counter_collection") => Place::Collections,
                _ => {
                    object.next_value::<IgnoredAny>()?;
                    continue;
                }
            };
            object.next_value_seed(self.enter(place))?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        match self.at {
            Place::Launches => return self.each(list, Reader::add_launch),
            Place::Collections => return self.each(list, Reader::add_collection),
            Place::Agents => return self.each(list, Reader::add_agent),
            Place::Symbols => {
                while let Some(symbol) = list.next_element()? {
                    self.reader.add_symbol(symbol);
                }
            }
            Place::CodeObjects => {
                while let Some(CodeObject {
                    code_object_id,
                    load_delta,
                }) = list.next_element()?
                {
                    self.reader
                        .load_deltas
                        .extend(load_delta.map(|delta| (code_object_id.get(), delta)));
                }
            }
            Place::Counters => {
                self.reader.counters.get_or_insert_default();
                while let Some(counter) = list.next_element()? {
                    self.reader.add_counter(counter);
                }
            }
            _ => loop {
                self.reader.has_root = true;
                let found = if self.reader.process_count == self.process {
                    list.next_element_seed(self.enter(Place::Process))?
                } else {
                    list.next_element::<IgnoredAny>()?.map(drop)
                };
                let Some(()) = found else { break };
                self.reader.process_count += 1;
            },
        }
        Ok(())
    }
}
